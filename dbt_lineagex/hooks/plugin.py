"""The dbt plugin. dbt loads it on every command, so it imports only what dbt already has.

The package's `on-run-end` macro hands over the run. The work waits until dbt has finished: by then
`compile` has compiled everything, and nothing done here can touch the run's connection or its artefacts.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from typing import Any

import click

from dbt_lineagex.data.errors import InputError

_COMMANDS = ("run", "build", "seed", "snapshot", "clone", "retry", "compile", "generate")
_PACKAGE_MACRO = "macro.lineagex.hook"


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


class _Command:
    """One dbt command in progress."""

    current: _Command | None = None

    def __init__(self, context: click.Context) -> None:
        self.context = context
        self.resolver: Any = None
        self.results: Any = None

    @classmethod
    def watch(cls) -> _Command:
        # The macro is rendered on a worker thread under `compile`, where click has no context.
        context = click.get_current_context(silent=True)
        if cls.current is None or (context and cls.current.context is not context):
            cls.current = cls(context or click.get_current_context())
            cls.current.context.call_on_close(cls.current.finish)
        return cls.current

    def finish(self) -> None:
        _Command.current = None
        aborted = type(sys.exc_info()[1]).__name__ in ("ExceptionExit", "KeyboardInterrupt")
        with after_the_run():
            if self.resolver is not None:
                manifest, config = self.resolver.manifest, self.resolver.config
            else:
                # dbt skips the macro under `compile --select`, `--fail-fast` and an empty selection.
                manifest, config = self.context.obj.get("manifest"), self.context.obj.get("runtime_config")
                if aborted or manifest is None or _PACKAGE_MACRO not in manifest.macros:
                    return
            if config.args.which in _COMMANDS and not getattr(config.args, "inline", None):
                from dbt_lineagex.hooks.live import after_dbt

                after_dbt(manifest, config, self.results)


def _receive(resolver: Any, results: Any) -> str:
    """What the macro calls. `resolver` is dbt's `ref`, which holds the live manifest and configuration."""
    with harmless():
        command = _Command.watch()
        command.resolver, command.results = resolver, results
    return ""


def _offer_to_macros() -> None:
    base: Any = import_module("dbt.context.base")
    modules = base.get_context_modules
    if "lineagex" not in modules():
        base.get_context_modules = wraps(modules)(lambda: {**modules(), "lineagex": _receive})


def _plugins() -> list[type]:
    try:
        from dbt.plugins.manager import dbtPlugin
    except ImportError:
        return []

    class Lineagex(dbtPlugin):
        def initialize(self) -> None:
            # If this fails the macro says so, and only in a project that has the package.
            with harmless(debug=True):
                _offer_to_macros()
                if click.get_current_context(silent=True):
                    _Command.watch()

    return [Lineagex]


plugins = _plugins()
