"""Follow a column back to its sources, with its author's formula at every step."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineagex.data.answers import ColumnName, Gap, Trace, TraceClause, TraceInput, TraceStep
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Edge, Input, Node
from dbt_lineagex.data.traversal import Numbering, reachable
from dbt_lineagex.query.formulas import only_copies
from dbt_lineagex.query.gaps import column_doubt, hidden_reads, in_order, lost_statements
from dbt_lineagex.query.impact import order_picks_rows
from dbt_lineagex.query.index import Index, sources_of
from dbt_lineagex.query.views import without_views
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.normalise import one_line

_Item = tuple[str, str | int]
"""A node, with the name of one of its columns or the position of one of its steps."""


def trace(index: Index, key: Key, *, through_views: bool = False) -> Trace:
    gaps = _gaps(index, key)
    if through_views:
        index = Index(without_views(index, upstream_of=key[0]))
    steps = _Steps(index).back_from(key)
    nodes = _upstream_nodes(index, key[0])
    deciding = [(edge.node, edge.column) for node in nodes for edge in _row_edges(node)]
    return Trace(
        *key,
        steps=steps,
        sources=tuple(sorted(ColumnName(step.node, step.name) for step in steps if _is_source(step))),
        clauses=tuple(clause for node in nodes for clause in _clauses(node)),
        row_columns=tuple(ColumnName(*key) for key in sorted(_upstream_columns(index, deciding))),
        may_be_incomplete=bool(gaps),
        gaps=gaps,
    )


def _is_source(step: TraceStep) -> bool:
    """A table's generated column is a root too, but its values come from the table's other columns."""
    return step.status == "root" and not step.inputs


def _upstream_nodes(index: Index, node: str) -> list[Node]:
    return [index.nodes[found] for found in reachable([node], lambda one: index.nodes[one].tables)]


def _upstream_columns(index: Index, keys: list[Key]) -> list[Key]:
    def sources(key: Key) -> list[Key]:
        return [(edge.node, edge.column) for edge in sources_of(index.nodes[key[0]], index.column(key))]

    return reachable(keys, sources)


def laid_out(trace: Trace, dialect: str) -> Trace:
    """With each formula and clause on one line, since compiled macros leave ragged text."""
    syntax = stored_traits(dialect).syntax
    return replace(
        trace,
        steps=tuple(replace(step, formula=one_line(step.formula, syntax)) for step in trace.steps),
        clauses=tuple(replace(clause, text=one_line(clause.text, syntax)) for clause in trace.clauses),
    )


def _row_edges(node: Node) -> list[Edge]:
    sorting_counts = order_picks_rows(node)
    return [edge for edge in node.referenced if edge.kind != "sort" or sorting_counts]


def _clauses(node: Node) -> Iterator[TraceClause]:
    for clause in node.clauses:
        if not clause.local:
            sources = tuple(dict.fromkeys(ColumnName(edge.node, edge.column) for edge in clause.sources))
            yield TraceClause(node.id, clause.kind, clause.text, clause.block, clause.line, sources)


def _gaps(index: Index, key: Key) -> tuple[Gap, ...]:
    columns = [
        column_doubt(index.nodes[one[0]], index.column(one)) for one in _upstream_columns(index, [key])
    ]
    unread = [n for n in _upstream_nodes(index, key[0]) if not n.resolved or n.freshness != "current"]
    return in_order([*columns, *map(hidden_reads, unread), *lost_statements(index)])


class _Steps:
    """Numbers the columns and expressions behind a column, each once."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._items: Numbering[_Item] = Numbering()
        self._behind_copies: dict[_Item, _Item] = {}

    def back_from(self, key: Key) -> tuple[TraceStep, ...]:
        self._items.number(key)
        # The list grows during this loop, as each item numbers its inputs.
        return tuple(
            self._column(node, name) if isinstance(name, str) else self._expression(node, name)
            for node, name in self._items.listed
        )

    def _skip_copies(self, item: _Item) -> _Item:
        """Go back past the steps that only copy a column under its own name, as in `SELECT a FROM cte`."""
        passed: dict[_Item, None] = {}
        while item not in self._behind_copies and item not in passed and isinstance(item[1], int):
            node = self._index.nodes[item[0]]
            step = node.steps[item[1]]
            if not only_copies(step):
                break
            [read] = step.inputs
            copied = node.steps[read.step].name if read.step >= 0 else read.column
            if step.text and step.name.lower() != copied.lower():
                break
            passed[item] = None
            item = _item(node.id, read)
        item = self._behind_copies.get(item, item)
        self._behind_copies.update(dict.fromkeys(passed, item))
        return item

    def _expression(self, node: str, position: int) -> TraceStep:
        step = self._index.nodes[node].steps[position]
        inputs = (
            TraceInput(self._items.number(self._skip_copies(_item(node, r))), r.kind, r.functions)
            for r in step.inputs
        )
        return TraceStep(
            node,
            step.name,
            is_column=False,
            formula=step.text,
            branches=step.role == "combination",
            block=step.block,
            line=step.line,
            inputs=tuple(dict.fromkeys(inputs)),
        )

    def _column(self, node: str, name: str) -> TraceStep:
        """A column shows the formula of its last step that is more than a copy."""
        column = self._index.column((node, name))
        edges = sources_of(self._index.nodes[node], column)
        found = TraceStep(node, name, is_column=True)
        if column.step >= 0:
            edges = edges[len(column.direct) :]
            last = self._skip_copies((node, column.step))
            if isinstance(last[1], int):
                found = self._expression(node, last[1])
            else:
                found = replace(found, inputs=(TraceInput(self._items.number(last), "identity"),))
        known = {read.step for read in found.inputs}
        others = [TraceInput(self._items.number((edge.node, edge.column)), edge.kind) for edge in edges]
        return replace(
            found,
            name=name,
            is_column=True,
            status=column.status,
            reason=column.reason or ("undefined_relation" if column.presence == "guessed" else ""),
            inputs=(*found.inputs, *(read for read in others if read.step not in known)),
        )


def _item(node: str, read: Input) -> _Item:
    return (node, read.step) if read.step >= 0 else (read.node, read.column)
