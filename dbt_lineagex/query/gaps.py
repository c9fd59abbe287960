"""Say where an answer may be incomplete."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from dbt_lineagex.data.answers import Gap
from dbt_lineagex.data.diagnostics import CLASSES, CODES
from dbt_lineagex.data.lineage import Column, Node
from dbt_lineagex.query.index import Index


def gap(node: str, code: str) -> Gap:
    return Gap(node, code, CODES[code].meaning if code in CODES else "its lineage is unknown")


def hidden_reads(node: Node) -> Gap | None:
    """Why a node may read more of its parents than its edges show. None if it doesn't."""
    if node.freshness != "current":
        return gap(node.id, "stale" if node.freshness == "stale" else "not_compiled")
    codes = [found.code for found in node.diagnostics if found.code in CLASSES["unread"]]
    codes += [
        c.reason for c in node.columns if c.status == "unknown" and c.reason not in CLASSES["not_computed"]
    ]
    if codes or not node.resolved:
        return gap(node.id, codes[0] if codes else "unknown")
    return None


def doubt(node: Node) -> Gap | None:
    """Why some of a node's edges or columns may be missing or wrong. None if they are certain."""
    if hidden := hidden_reads(node):
        return hidden
    if any(found.code == "unattributed_column" for found in node.diagnostics):
        return gap(node.id, "unattributed_column")
    if node.complete or not node.tables:
        return None
    # After `INSERT INTO t` with no CREATE TABLE, t is incomplete though no star is to blame.
    undeclared = node.statements and not node.about.materialization and node.kind == "table"
    return gap(node.id, "undefined_relation" if undeclared else "unexpanded_star")


def column_doubt(node: Node, column: Column) -> Gap | None:
    """Why a column may have more sources than are listed. None if they are certain."""
    if column.status == "unknown":
        return gap(node.id, column.reason)
    if node.freshness != "current" or not node.resolved:
        return hidden_reads(node)
    if any(edge.certainty == "ambiguous" for edge in column.direct + column.referenced):
        return gap(node.id, "unattributed_column")
    lost = next((found.code for found in node.diagnostics if found.code == "parse_error"), None)
    return gap(node.id, lost) if lost else None


def downstream_gaps(index: Index, nodes: Collection[str]) -> tuple[Gap, ...]:
    """Why these nodes may be out of date, or their readers read more than is known."""
    readers = {reader.id: reader for node in nodes for reader in index.readers[node]}
    stale = [gap(node, "stale") for node in nodes if index.nodes[node].freshness == "stale"]
    return in_order([*lost_statements(index), *failed_joins(index), *stale, *map(doubt, readers.values())])


def lost_statements(index: Index) -> list[Gap]:
    """SQL that could not be read far enough to tell what it builds. It may read or write anything."""
    return [
        Gap("", found.code, f"{found.path}:{found.line}: {found.message}" if found.path else found.message)
        for found in index.lineage.diagnostics
        if found.code in CLASSES["unread"]
    ]


def unknown_readers(index: Index) -> list[Gap]:
    """SQL that isn't understood, or a function that isn't traced, may read any table."""
    found = ((node.id, one.code) for node in index.lineage.nodes for one in node.diagnostics)
    return [gap(node, code) for node, code in found if code in CLASSES["reads_any_table"]]


def failed_joins(index: Index) -> list[Gap]:
    """In a combined result, a relation may have readers that were not joined to it."""
    return [
        Gap(node.id, found.code, found.message)
        for node in (index.lineage.nodes if index.lineage.projects else ())
        for found in node.diagnostics
        if found.code in ("ambiguous_relation", "not_joined")
    ]


def in_order(gaps: Iterable[Gap | None]) -> tuple[Gap, ...]:
    return tuple(sorted({gap for gap in gaps if gap}, key=lambda gap: (gap.node, gap.code, gap.message)))
