"""Give relations whose columns are not all known the ones that their readers name, marked as guessed."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.column_lists import unfilled_column
from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.data.edges import Key, upstream_columns
from dbt_lineagex.data.lineage import Column
from dbt_lineagex.data.project import StoredColumn
from dbt_lineagex.data.resolution import Remainder
from dbt_lineagex.sql.traits import Traits


def add_guesses(
    specs: Sequence[NodeSpec], columns: Mapping[str, list[Column]], incomplete: set[str], traits: Traits
) -> dict[tuple[str, str], str]:
    """Extend `columns`. Returns the listed spelling of each guess that some reader spells otherwise."""
    by_id = {spec.id: spec for spec in specs}
    listed = {node: {traits.column_key(c.name): c.name for c in columns[node]} for node in incomplete}
    stars: dict[str, list[tuple[str, Remainder]]] = {}
    for spec in specs:
        for remainder in spec.resolution.remainders if spec.id in incomplete else ():
            stars.setdefault(remainder.node, []).append((spec.id, remainder))

    spellings = {}
    wanted = deque(named for spec in specs for named in _named(spec, columns[spec.id], incomplete))
    while wanted:
        node, name = wanted.popleft()
        key = traits.column_key(name)
        if key in listed[node]:
            if listed[node][key] != name:
                spellings[node, name] = listed[node][key]
            continue
        column = _guess(by_id[node], name, traits)
        listed[node][key] = name
        columns[node].append(column)
        wanted += ((edge.node, name) for edge in column.direct if edge.node in incomplete)
        # A name that one reader knows also passes through the others' stars.
        passing = stars.get(node, ())
        wanted += ((reader, name) for reader, star in passing if not star.rival and key not in star.excluded)
    return spellings


def _guess(spec: NodeSpec, name: str, traits: Traits) -> Column:
    """Readers can name an unlisted column of a complete relation only if they are in a cycle with it."""
    if spec.complete:
        return Column(name, "unknown", reason="cycle", presence="guessed")
    return replace(unfilled_column(spec, StoredColumn(name), traits), presence="guessed")


def _named(spec: NodeSpec, columns: Sequence[Column], incomplete: set[str]) -> list[Key]:
    """The columns of incomplete relations that it reads, in the order of its text."""
    if incomplete.isdisjoint(spec.resolution.tables):
        return []
    read = upstream_columns(replace(spec.resolution, columns=tuple(columns)))
    return [key for key in dict.fromkeys(read) if key[0] in incomplete]
