"""Tell which nodes of different results are one relation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Node
from dbt_lineagex.sql.dialects import stored_traits


def is_relation(node: Node) -> bool:
    """Whether another project could read it."""
    return node.kind not in ("query", *SEMANTIC_KINDS) and node.about.materialization != "ephemeral"


def is_built(node: Node) -> bool:
    """Whether its project makes or fills it. Any other node only stands in for a relation."""
    return node.kind in ("model", "seed", "snapshot") or bool(node.sql_hash)


def declares_its_tables(node: Node) -> bool:
    """As in Flink, where a job's CREATE TABLE lists the columns that it wants of a table kept elsewhere."""
    return bool(stored_traits(node.dialect).syntax.empty_databases)


def injected_ids(node: Node) -> list[str]:
    """The dbt ids under which a `ref` reaches it in another project."""
    return [] if is_built(node) else [key for key in node.about.dbt_ids if not key.startswith("source.")]


def _name_key(one: Node, other: Node) -> Callable[[str], str]:
    """Dialects fold names differently, so between two of them case is ignored."""
    return stored_traits(one.dialect).table_key if one.dialect == other.dialect else str.lower


def respelled(column: str, owner: Node, other: Node) -> str:
    """Snowflake's `AMOUNT` is Postgres's `amount`. A name that needs quotes stays as it is."""
    if owner.dialect == other.dialect:
        return column
    is_bare = stored_traits(owner.dialect).stored(column, False) == column
    return stored_traits(other.dialect).stored(column, not is_bare)


def is_same_relation(one: Node, other: Node) -> bool:
    """A name without a database fits any."""
    key = _name_key(one, other)
    in_same_database = not (one.database and other.database) or key(one.database) == key(other.database)
    return in_same_database and (key(one.schema), key(one.name)) == (key(other.schema), key(other.name))


class Relations:
    """The nodes that others may stand in for."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._by_name: dict[str, list[Node]] = defaultdict(list)
        self._by_dbt_id: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            self.add(node)

    def add(self, node: Node) -> None:
        self._by_name[node.name.lower()].append(node)
        for key in node.about.dbt_ids[:1] if is_built(node) else ():
            self._by_dbt_id[key].append(node)

    def namesakes(self, node: Node) -> list[Node]:
        """Those of its name, in any schema."""
        return self._by_name[node.name.lower()]

    def with_dbt_id_of(self, node: Node) -> list[Node]:
        return [other for key in injected_ids(node) for other in self._by_dbt_id[key]]

    def meant_by(self, node: Node, allowed: Callable[[Node], bool] = bool) -> list[Node]:
        """The best fits. A dbt id goes before a name, since it is the same in every target."""
        found = list(filter(allowed, self.with_dbt_id_of(node))) or [
            other for other in self.namesakes(node) if allowed(other) and is_same_relation(node, other)
        ]
        preferences: tuple[Callable[[Node], bool], ...] = (
            is_built,
            lambda other: is_same_relation(node, other),
            lambda other: bool(injected_ids(node)) and other.about.project == node.about.project,
        )
        for is_better in preferences:
            found = list(filter(is_better, found)) or found
        # Of `"Orders"` and `orders`, the one that is spelled alike.
        spelled = [other for other in found if (other.schema, other.name) == (node.schema, node.name)]
        return spelled if spelled and len({other.about.project for other in found}) == 1 else found
