"""The edges that a node gained, lost, or has of another kind."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from dbt_lineagex.data.edges import REFERENCED, surest
from dbt_lineagex.data.lineage import Edge, Node
from dbt_lineagex.query.index import edges_of, grouped
from dbt_lineagex.review.findings import Diff, Link, LinkChange

Ends = tuple[str, str, str, str]
"""The source's node and column, then the node and column that it feeds."""


def with_links(diff: Diff, old: Iterable[Node], new: Iterable[Node]) -> Diff:
    """With the differences between the edges of these nodes of the base, and those of the head."""
    before, after = (
        {ends: link for node in nodes for ends, link in links(node.id, edges_of(node)).items()}
        for nodes in (old, new)
    )
    changed = (LinkChange(before[ends], now) for ends, now in after.items() if before.get(ends, now) != now)
    return replace(
        diff,
        edges_added=tuple(link for ends, link in after.items() if ends not in before),
        edges_removed=tuple(link for ends, link in before.items() if ends not in after),
        edges_changed=tuple(changed),
    )


def links(node: str, edges: Iterable[tuple[Edge, str]]) -> dict[Ends, Link]:
    """One link for each pair of columns. Each edge comes with the column of `node` that it feeds."""
    groups = grouped(((edge.node, edge.column, node, column), edge) for edge, column in edges)
    return {
        ends: Link(
            *ends,
            kinds=tuple(sorted({edge.kind for edge in group})),
            direct=any(edge.kind not in REFERENCED for edge in group),
            certainty=surest(edge.certainty for edge in group),
        )
        for ends, group in sorted(groups.items())
    }
