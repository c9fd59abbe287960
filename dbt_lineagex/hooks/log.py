"""Speak through dbt's log, and turn every failure of ours into a line there."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from dbt_lineagex.data.errors import InputError


def say(line: str, *, debug: bool = False) -> None:
    """Log through dbt, for `--quiet` and JSON logs. Never as a warning, which `--warn-error` would raise."""
    from dbt_lineagex.sql.secrets import mask

    line = mask(line)
    for package in ("dbt_common", "dbt"):
        try:
            events = import_module(f"{package}.events.functions")
            levels = import_module(f"{package}.events.base_types").EventLevel
            note = import_module(f"{package}.events.types").Note(msg=line)
            events.fire_event(note, level=levels.DEBUG if debug else levels.INFO)
        except (ImportError, AttributeError, TypeError):
            continue
        return
    if not debug:
        print(line, file=sys.stderr)


@contextmanager
def harmless(*, debug: bool = False) -> Iterator[None]:
    """Whatever goes wrong costs the user the lineage, and never the run."""
    try:
        yield
    except InputError as error:
        say(f"lineagex: {error}")
    except Exception as error:  # noqa: BLE001
        import traceback

        from dbt_lineagex.sql.installation import sqlglot_fault

        say(traceback.format_exc(), debug=True)
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        advice = sqlglot_fault() or f"no lineage from this run ({cause}); run `dbt-lineagex build` instead"
        say(f"lineagex: {advice}", debug=debug)


@contextmanager
def after_the_run() -> Iterator[None]:
    """The run's outcome is settled, so Ctrl-C too only stops the lineage."""
    try:
        with harmless():
            yield
    except KeyboardInterrupt:
        with suppress(KeyboardInterrupt):
            say("lineagex: interrupted; run `dbt-lineagex build` for the lineage of this run")
