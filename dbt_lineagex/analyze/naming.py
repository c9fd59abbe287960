"""Node ids: `schema.table`, with the database in front only where that would collide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from dbt_lineagex.data.project import Name


def short_id(name: Name) -> str:
    return f"{name.schema}.{name.table}" if name.schema else name.table


def node_ids(names: Iterable[Name]) -> dict[Name, str]:
    ids = {name: short_id(name) for name in names}
    counts = Counter(ids.values())
    for name, short in ids.items():
        if counts[short] > 1 and name.database:
            ids[name] = f"{name.database}.{short}"
    # Dots inside quoted names can make two different names read the same.
    counts = Counter(ids.values())
    for name, long in ids.items():
        if counts[long] > 1:
            ids[name] = ".".join(
                f'"{p}"' if "." in p else p for p in (name.database, name.schema, name.table) if p
            )
    return ids
