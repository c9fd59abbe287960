"""The edges that a node gained, lost, or has of another kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from dbt_lineagex.data.edges import REFERENCED, surest
from dbt_lineagex.data.lineage import Edge, Node
from dbt_lineagex.query.index import edges_of
from dbt_lineagex.review.findings import Link

Ends = tuple[str, str, str]
"""The source's node and column, then the column that it feeds."""


def links_of(node: Node | None) -> dict[Ends, Link]:
    return joined(node.id, edges_of(node)) if node else {}


def joined(node: str, edges: Iterable[tuple[Edge, str]]) -> dict[Ends, Link]:
    groups: dict[Ends, list[Edge]] = defaultdict(list)
    for edge, column in edges:
        groups[edge.node, edge.column, column].append(edge)
    return {
        ends: Link(
            source_node=ends[0],
            source_column=ends[1],
            node=node,
            column=ends[2],
            kinds=tuple(sorted({edge.kind for edge in group})),
            direct=any(edge.kind not in REFERENCED for edge in group),
            certainty=surest(edge.certainty for edge in group),
        )
        for ends, group in sorted(groups.items())
    }
