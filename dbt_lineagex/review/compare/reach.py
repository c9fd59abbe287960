"""What each change reaches, and what has to be rebuilt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Node
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.impact import selector, spread
from dbt_lineagex.query.index import ROWS, Index
from dbt_lineagex.review.findings import Impact, NodeChange, Reach
from dbt_lineagex.sql.dialects import traits_of


class Downstream:
    """Answers for one side. Each answer costs only what it reaches, as a macro may change thousands."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._tests: dict[str, list[tuple[str, set[str]]]] = defaultdict(list)
        for test in index.lineage.tests:
            for node in test.nodes:
                self._tests[node].append((test.id, {name for owner, name in test.columns if owner == node}))

    def of(self, key: Key, change: Literal["changed", "rows", "removed"]) -> Impact:
        columns: dict[str, list[str]] = defaultdict(list)
        effects: dict[str, set[str]] = defaultdict(set)
        for node, column, effect in spread(self._index, [key]):
            effects[node].add(effect)
            columns[node] += [column] if column else []
        if change == "removed":
            for node in self._index.namers(key):
                effects[node].add("named")
        reaches = [
            Reach(node, tuple(columns[node]), "rows" in found, "possible" in found and "rows" not in found)
            for node, found in effects.items()
        ]
        exposures = (e.id for e in self._index.lineage.exposures if not effects.keys().isdisjoint(e.nodes))
        tests = {
            test
            for reach in reaches
            for test, names in self._tests[reach.node]
            if reach.rows
            or reach.possible
            or (reach.columns and not (names and names.isdisjoint(reach.columns)))
        }
        return Impact(*key, change, tuple(reaches[1:]), tuple(exposures), tuple(sorted(tests)))


def impacts(
    base: Index, head: Index, changed: Iterable[NodeChange], removed: Iterable[Node]
) -> Iterator[Impact]:
    before, after = Downstream(base), Downstream(head)
    for node in removed:
        yield before.of((node.id, ROWS), "removed")
    for change in changed:
        if change.rows:
            yield after.of((change.id, ROWS), "rows")
        elif change.opaque or any(field.field not in ("path", "contract") for field in change.fields):
            yield after.of((change.id, ROWS), "changed")
        for column in change.columns:
            if column.change == "removed":
                yield before.of((change.id, column.column), "removed")
            elif column.aspects:
                yield after.of((change.id, column.column), "changed")


def to_rebuild(
    head: Index, new_or_broken: Iterable[str], changed: Collection[NodeChange], found: Iterable[Impact]
) -> str:
    nodes = set(new_or_broken)
    nodes.update(reach.node for impact in found for reach in impact.reaches)
    for change in changed:
        if change.verdict != "additive" or change.columns or change.dependencies_added:
            nodes.add(change.id)
        # Their values stay, but their SQL has followed the new name.
        for column in (each for each in change.columns if each.change == "renamed"):
            nodes.update(head.namers((change.id, column.column)))

    def goes_with(node: str) -> list[str]:
        if head.nodes[node].about.materialization == "ephemeral" and any(c.id == node for c in changed):
            return [reader.id for reader in head.readers(node)]
        drops_views = traits_of(head.lineage.dialect).replacing_drops_views
        fragile = ("view", "materialized_view", "ephemeral") if drops_views else ()
        return [reader.id for reader in head.readers(node) if reader.about.materialization in fragile]

    built = reachable(sorted(nodes & head.nodes.keys()), goes_with)
    return selector(head, (node for node in built if head.nodes[node].about.materialization != "ephemeral"))
