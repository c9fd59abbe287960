"""What is remembered of a published lineage, so that the next build needn't read lineage.json."""

from __future__ import annotations

from msgspec.structs import replace

from dbt_lineagex.data.lineage import About, Column, Lineage, Node


def sketch(lineage: Lineage) -> Lineage:
    """Of each node, just what the summary, the page's numbering and `analyze/dbt/edits.py` need."""
    return replace(lineage, nodes=tuple(map(_sketch, lineage.nodes)))


def _sketch(node: Node) -> Node:
    return Node(
        node.id,
        node.kind,
        node.database,
        node.schema,
        node.name,
        About(node.about.dbt_ids, project=node.about.project),
        node.freshness,
        tuple(Column(column.name, column.status) for column in node.columns),
        node.complete,
        node.tables,
        node.also_depends_on,
        node.referenced,
        sql_hash=node.sql_hash,
        resolved=node.resolved,
        diagnostics=node.diagnostics,
    )
