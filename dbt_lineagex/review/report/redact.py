"""A review without SQL text, for an output folder that promises to hold none."""

from __future__ import annotations

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.outputs.redact import without_sql
from dbt_lineagex.review.findings import ClauseState, ColumnState, Diff, NodeChange


def diff_without_sql(diff: Diff, head: Lineage) -> Diff:
    def nodes(found: tuple[Node, ...]) -> tuple[Node, ...]:
        return without_sql(replace(head, nodes=found)).nodes

    return replace(
        diff,
        nodes_added=nodes(diff.nodes_added),
        nodes_removed=nodes(diff.nodes_removed),
        nodes_changed=tuple(map(_change, diff.nodes_changed)),
    )


def _change(change: NodeChange) -> NodeChange:
    return replace(
        change,
        columns=tuple(replace(c, before=_column(c.before), after=_column(c.after)) for c in change.columns),
        rows=tuple(replace(r, before=_clause(r.before), after=_clause(r.after)) for r in change.rows),
        sql_before="",
    )


def _column(state: ColumnState | None) -> ColumnState | None:
    return state and replace(state, steps=(), direct=tuple(replace(edge, paths=()) for edge in state.direct))


def _clause(state: ClauseState | None) -> ClauseState | None:
    return state and replace(state, text="")
