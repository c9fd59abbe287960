"""Keep the part of an answer that `--select` asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from dbt_lineagex.data.answers import Check, CheckFinding, Gap, Tagged, Unused, UnusedColumns
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.check import is_checked
from dbt_lineagex.query.index import ROWS, Index


class Selection:
    def __init__(self, index: Index, keys: Iterable[Key]) -> None:
        """`keys` are columns, and whole nodes with the column `ROWS`."""
        self._index = index
        self._keys = set(keys)
        self._nodes = {node for node, _ in self._keys}

    def _has(self, node: str, column: str) -> bool:
        return (node, ROWS) in self._keys or (node, column) in self._keys

    def check(self, check: Check) -> Check:
        """With the nodes' tests, and with what is unknown of their parents, as that limits their check."""
        own = self._nodes
        nodes = [self._index.nodes[node] for node in own]
        of_readers = {
            d.message for node in own for one in self._index.attached[node] for d in one.diagnostics
        }
        paths = {statement.path for node in nodes for statement in node.statements}
        parents = {parent for node in nodes for parent in node.tables}

        def is_own(finding: CheckFinding) -> bool:
            return finding.node in own or (
                finding.path in paths if not finding.node else finding.message in of_readers
            )

        return replace(
            check,
            errors=tuple(filter(is_own, check.errors)),
            warnings=tuple(filter(is_own, check.warnings)),
            unchecked=tuple(
                one for one in check.unchecked if one.node in own or one.node in parents or not one.node
            ),
            nodes_checked=sum(map(is_checked, nodes)),
        )

    def unused(self, unused: Unused) -> Unused:
        """A reader outside of the selection is a reader all the same."""

        def kept(groups: Iterable[UnusedColumns]) -> tuple[UnusedColumns, ...]:
            some = (replace(g, columns=tuple(c for c in g.columns if self._has(g.node, c))) for g in groups)
            return tuple(group for group in some if group.columns)

        readers = {reader.id for node in self._nodes for reader in self._index.readers[node]}
        gaps = _of(unused.gaps, readers | self._nodes)
        return replace(
            unused,
            unused=kept(unused.unused),
            final=kept(unused.final),
            fields=tuple(field for field in unused.fields if self._has(field.node, field.column)),
            may_be_incomplete=bool(gaps),
            gaps=gaps,
        )

    def tagged(self, tagged: Tagged) -> Tagged:
        """What arrives in the selection, from wherever it is tagged."""
        places = tuple(place for place in tagged.places if self._has(place.node, place.column))
        upstream = set(reachable(self._nodes, lambda node: self._index.nodes[node].tables))
        gaps = _of(tagged.gaps, upstream)
        return replace(
            tagged,
            columns=tuple(column for column in tagged.columns if column.node in upstream),
            places=places,
            named_by=tuple(one for one in tagged.named_by if self._has(one.node, one.column)),
            places_elsewhere=len(tagged.places) - len(places),
            row_uses=tuple(use for use in tagged.row_uses if use.node in self._nodes),
            may_be_incomplete=bool(gaps),
            gaps=gaps,
        )


def _of(gaps: Iterable[Gap], nodes: Collection[str]) -> tuple[Gap, ...]:
    """A gap that belongs to no node may concern any."""
    return tuple(gap for gap in gaps if gap.node in nodes or not gap.node)
