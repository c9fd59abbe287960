"""A lineage without SQL text, formulas or predicates, for teams who publish the output folder."""

from __future__ import annotations

from msgspec.structs import replace

from dbt_lineagex.data.diagnostics import CLASSES, CODES, Diagnostic
from dbt_lineagex.data.lineage import Column, Lineage, Node


def without_sql(lineage: Lineage) -> Lineage:
    """Names, edges, fingerprints and the names of functions stay, so every query and diff still works."""
    return replace(
        lineage,
        sql_included=False,
        nodes=tuple(map(_node, lineage.nodes)),
        diagnostics=tuple(map(_diagnostic, lineage.diagnostics)),
    )


def _node(node: Node) -> Node:
    return replace(
        node,
        sql="",
        columns=tuple(map(_column, node.columns)),
        steps=tuple(replace(step, text="") for step in node.steps),
        clauses=tuple(replace(clause, text="") for clause in node.clauses),
        diagnostics=tuple(map(_diagnostic, node.diagnostics)),
    )


def _column(column: Column) -> Column:
    """A JSON path is a literal of the SQL."""
    if not any(edge.paths for edge in column.direct):
        return column
    return replace(column, direct=tuple(replace(edge, paths=()) for edge in column.direct))


def _diagnostic(found: Diagnostic) -> Diagnostic:
    return replace(found, message=CODES[found.code].meaning) if found.code in CLASSES["quotes_sql"] else found
