"""The versions that a result is made by."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path

__version__ = "0.1.0"

_PACKAGE = Path(__file__).parents[1]


def versions() -> dict[str, str]:
    """Fingerprints can be compared only where all three are equal."""
    resolver = code_checksum("data", "sql", "resolve", "analyze")
    return {"dbt-lineagex": __version__, "resolver": resolver, "sqlglot": sqlglot_version()}


@cache
def sqlglot_version() -> str:
    """Empty if it isn't installed. Importing it would take longer than all else in a cached run."""
    if (spec := find_spec("sqlglot")) and spec.origin:
        with suppress(OSError):
            return str(run_path(str(Path(spec.origin).with_name("_version.py")))["__version__"])
    return ""


@cache
def code_checksum(*folders: str) -> str:
    """Of these folders of ours, which an install from git changes without a new version."""
    paths = [
        os.path.join(parent, name)
        for folder in folders
        for parent, _, names in os.walk(_PACKAGE / folder)
        for name in names
        if not parent.endswith("__pycache__") and not name.startswith(".")
    ]
    checksum = 0
    for path in sorted(paths):
        with open(path, "rb") as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"
