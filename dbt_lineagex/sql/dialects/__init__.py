"""One folder for each dialect, with its `traits.py`, its `grammar.py` and its table of functions.

Folders are found, not registered. A `traits.py` defines its dialect and that one's close relatives. It
doesn't import sqlglot, and is itself imported only when it is needed. A `grammar.py` defines the class
`Workarounds`, which is laid over sqlglot's parser, or else `OwnDialect`, with a whole parser of ours.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.sql.traits import Traits


def every_dialect(first: str = "") -> Iterator[Traits]:
    """Folder by folder, beginning with the one called `first`."""
    folders = [file.parent.name for file in Path(__file__).parent.glob("*/traits.py")]
    for folder in sorted(folders, key=lambda folder: (folder != first, folder)):
        defined = vars(import_module(f"{__name__}.{folder}.traits")).values()
        yield from (one for one in defined if isinstance(one, Traits) and one.folder == folder)


@cache
def find_traits(name: str) -> Traits | None:
    """The dialect that goes by this name, or by this dbt adapter's or database URL's."""
    name = name.strip().lower()
    return next((one for one in every_dialect(name) if name in (one.name, *one.other_names)), None)


def stored_traits(name: str) -> Traits:
    """For the dialect of a stored result, which a later release may have made."""
    return find_traits(name) or traits_of("ansi")


def traits_of(name: str) -> Traits:
    if traits := find_traits(name):
        return traits
    names = ", ".join(sorted(one.name for one in every_dialect()))
    raise InputError(f"Unknown dialect {name!r}. Choose one of: {names}.")
