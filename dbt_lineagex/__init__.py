"""Exact column-level lineage for dbt and SQL.

dbt imports this module on every command, so it imports nothing until a name is asked for.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbt_lineagex.api import lineagex
    from dbt_lineagex.data.errors import InputError
    from dbt_lineagex.hooks.fal import fal_hook
    from dbt_lineagex.jobs.load import load
    from dbt_lineagex.query.graph import LineageGraph

__all__ = ["InputError", "LineageGraph", "fal_hook", "lineagex", "load"]

_HOMES = {
    "InputError": "data.errors",
    "fal_hook": "hooks.fal",
    # Not public: dbt looks for this name in every module called dbt_*.
    "plugins": "hooks.plugin",
    "LineageGraph": "query.graph",
    "lineagex": "api",
    "load": "jobs.load",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
