"""Other tools install sqlglot too, and may leave it in a state that we can't use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.version import sqlglot_version

_OLDEST, _FIRST_UNSUPPORTED = (30, 8), (31, 0)
REQUIREMENT = f"sqlglot>={_OLDEST[0]}.{_OLDEST[1]},<{_FIRST_UNSUPPORTED[0]}"


def sqlglot_fault() -> str:
    """What is wrong with the installed sqlglot, and the cure. Empty if nothing is."""
    version, install = sqlglot_version(), f'pip install "{REQUIREMENT}"'
    if not version:
        return f"sqlglot isn't installed; run `{install}`."
    try:
        import_module("sqlglot")
    except Exception as error:  # noqa: BLE001 - compiled files of another version can raise anything
        return (
            f"sqlglot {version} can't be imported ({type(error).__name__}: {error}), most likely because its"
            " compiled build, sqlglotc, is of another version; run `pip uninstall sqlglotc`, and if that"
            f" isn't enough `{install} --force-reinstall`."
        )
    if not _OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) < _FIRST_UNSUPPORTED:
        return f"sqlglot {version} is installed, which dbt-lineagex can't use; run `{install}`."
    return ""


@contextmanager
def explaining_sqlglot() -> Iterator[None]:
    """A failure becomes an `InputError` with the cure, if sqlglot is at fault."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or not (fault := sqlglot_fault()):
            raise
        raise InputError(fault) from None
