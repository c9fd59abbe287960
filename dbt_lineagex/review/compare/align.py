"""Give the base side the head's names, so that one node or column goes by one name on both."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from dbt_lineagex.data.diagnostics import CLASSES
from dbt_lineagex.data.edges import Key, rename_upstream
from dbt_lineagex.data.lineage import Column, Lineage, Node
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.traits import Traits

Renames = Mapping[Key, str]
"""The former name of each renamed column of the head."""


def align(base: Lineage, head: Lineage, renames: Renames) -> Lineage:
    traits = traits_of(head.dialect)
    ids = _head_ids(base, head, traits)
    spelled = {(n.id, traits.column_key(c.name)): c.name for n in head.nodes for c in n.columns}
    spelled.update({(node, traits.column_key(old)): new for (node, new), old in renames.items()})
    names = {
        (node.id, column.name): name
        for node in base.nodes
        for column in node.columns
        if (name := spelled.get((ids[node.id], traits.column_key(column.name)), column.name)) != column.name
    }
    return _Names({old: new for old, new in ids.items() if old != new}, names).lineage(base)


def find_renames(base: Lineage, head: Lineage, known: Renames) -> dict[Key, str]:
    """Further columns that went while one of the same meaning came."""
    before = {node.id: node for node in made_only(align(base, head, known)).nodes}
    found = {}
    for node in made_only(head).nodes:
        old_columns = before[node.id].columns if node.id in before else ()
        old_names, new_names = {c.name for c in old_columns}, {c.name for c in node.columns}
        gone = [c for c in old_columns if c.name not in new_names and c.formula and c.status != "unknown"]
        for column in (c for c in node.columns if c.name not in old_names and c.status != "unknown"):
            twin = next((c for c in gone if (c.formula, c.context) == (column.formula, column.context)), None)
            if twin and (node.id, column.name) not in known:
                gone.remove(twin)
                found[node.id, column.name] = twin.name
    return found


def made_only(lineage: Lineage) -> Lineage:
    """Without the columns that only the warehouse or the YAML gives a model, and stars' copies of them."""
    unmade = [
        (node.id, column.name)
        for node in lineage.nodes
        for column in node.columns
        if column.reason in CLASSES["only_described"]
        or (column.presence == "table" and node.kind in ("model", "snapshot"))
    ]
    if not unmade:
        return lineage
    copies: dict[Key, list[Key]] = {}
    for node in lineage.nodes:
        for column in filter(is_star_copy, node.columns):
            copies.setdefault((column.direct[0].node, column.direct[0].column), []).append(
                (node.id, column.name)
            )
    dropped = set(reachable(unmade, lambda key: copies.get(key, ())))
    nodes = (
        replace(node, columns=tuple(c for c in node.columns if (node.id, c.name) not in dropped))
        for node in lineage.nodes
    )
    return replace(lineage, nodes=tuple(nodes))


def is_star_copy(column: Column) -> bool:
    return column.step < 0 and bool(column.direct)


def _head_ids(base: Lineage, head: Lineage, traits: Traits) -> dict[str, str]:
    """A dbt id holds across schemas and aliases; any other node is known by its relation."""
    by_dbt_id = {key: node.id for node in head.nodes for key in node.about.dbt_ids}
    by_relation = {_relation(node, traits): node.id for node in head.nodes}
    by_id = {traits.table_key(node.id): node.id for node in head.nodes}
    candidates = [
        *((n.id, by_dbt_id.get(key)) for n in base.nodes for key in n.about.dbt_ids[:1]),
        *((n.id, by_dbt_id.get(key)) for n in base.nodes for key in n.about.dbt_ids[1:]),
        *((n.id, by_relation.get(_relation(n, traits))) for n in base.nodes),
        *((n.id, by_id.get(traits.table_key(n.id))) for n in base.nodes),
    ]
    ids: dict[str, str] = {}
    free = {node.id for node in head.nodes}
    for old, new in candidates:
        if old not in ids and new in free:
            ids[old] = new
            free.remove(new)
    taken = {node.id for node in head.nodes}
    return {n.id: ids.get(n.id) or (f"{n.id} (removed)" if n.id in taken else n.id) for n in base.nodes}


def _relation(node: Node, traits: Traits) -> tuple[str, ...]:
    return tuple(map(traits.table_key, (node.database, node.schema, node.name)))


def numbered(columns: Iterable[Column]) -> dict[tuple[str, int], Column]:
    """By name and, as a query may have two of one name, by which of them it is."""
    seen: Counter[str] = Counter()
    found = {}
    for column in columns:
        found[column.name, seen[column.name]] = column
        seen[column.name] += 1
    return found


class _Names:
    """Rewrites every mention of a node or column."""

    def __init__(self, nodes: Mapping[str, str], columns: Mapping[Key, str]) -> None:
        self._nodes = nodes
        self._columns = columns
        self._touched = {*nodes, *(node for node, _ in columns)}

    def lineage(self, lineage: Lineage) -> Lineage:
        if not self._touched:
            return lineage
        tests = (
            replace(
                t, node=self._id(t.node), nodes=self._ids(t.nodes), columns=tuple(map(self._key, t.columns))
            )
            for t in lineage.tests
        )
        return replace(
            lineage,
            nodes=tuple(map(self._node, lineage.nodes)),
            tests=tuple(tests),
            exposures=tuple(replace(each, nodes=self._ids(each.nodes)) for each in lineage.exposures),
        )

    def _node(self, node: Node) -> Node:
        if self._touched.isdisjoint((node.id, *node.tables, *node.also_depends_on)):
            return node
        node = rename_upstream(node, self._key)
        columns = (
            replace(
                column,
                name=self._key((node.id, column.name))[1],
                computed_from=tuple(self._key((node.id, name))[1] for name in column.computed_from),
            )
            for column in node.columns
        )
        return replace(
            node,
            id=self._id(node.id),
            columns=tuple(columns),
            tables=self._ids(node.tables),
            also_depends_on=self._ids(node.also_depends_on),
            diagnostics=tuple(replace(found, subject=self._ids(found.subject)) for found in node.diagnostics),
        )

    def _key(self, key: Key) -> Key:
        return self._id(key[0]), self._columns.get(key, key[1])

    def _id(self, node: str) -> str:
        return self._nodes.get(node, node)

    def _ids(self, nodes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(self._id, nodes))
