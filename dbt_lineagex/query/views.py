"""Collapse views and ephemeral models, so that edges run from one stored table to the next."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from dbt_lineagex.data.edges import REFERENCED, compose, feeds, merge
from dbt_lineagex.data.lineage import Clause, Column, Edge, Input, Lineage, Node, Step
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.data.traversal import Numbering, deepest_first, reachable
from dbt_lineagex.query.index import Index

IN_A_VIEW = "a view"
"""The `block` of the steps and clauses that a reader takes over from a view."""

_Part = TypeVar("_Part", Step, Clause)


def without_views(index: Index, *, upstream_of: Collection[str] = ()) -> Lineage:
    """The lineage with each view's formulas and clauses moved into its readers.

    A view stays if nothing reads it, as it is then a result, or if its own SQL is unknown.
    With `upstream_of`, only those nodes, views or not, and what they read are kept.
    """
    nodes: Iterable[Node] = index.lineage.nodes
    if upstream_of:
        upstream = set(reachable(upstream_of, lambda node: index.nodes[node].tables))
        nodes = [node for node in nodes if node.id in upstream]
    views = {node.id for node in nodes if node.id not in upstream_of and _collapses(index, node)}
    kept = (
        node if views.isdisjoint(node.tables) else _NodeOverViews(index, views, node).collapsed()
        for node in nodes
        if node.id not in views
    )
    return replace(index.lineage, nodes=tuple(kept), tests=(), other_readers=(), exposures=(), functions=())


def _collapses(index: Index, node: Node) -> bool:
    stored_as = node.about.materialization or node.kind
    if stored_as not in ("view", "ephemeral") or not node.resolved:
        return False
    if any(column.status == "root" for column in node.columns):
        return False
    return stored_as == "ephemeral" or any(reader is not node for reader in index.readers[node.id])


def _taken_over(part: _Part, view: Node) -> _Part:
    """It has no line in its reader's SQL, and keeps its place in the view's file."""
    path, line = SourceMap.of(view).place(part)
    return replace(part, block=IN_A_VIEW, line=0, end_line=0, path=path, file_line=line)


class _NodeOverViews:
    """One node that reads views."""

    def __init__(self, index: Index, views: set[str], node: Node) -> None:
        self._index, self._views, self._node = index, views, node
        self._borrowed: Numbering[tuple[str, str | int]] = Numbering()
        self._ends: dict[Edge, tuple[Edge, ...]] = {}

    def collapsed(self) -> Node:
        node, nodes = self._node, self._index.nodes
        read = reachable(node.tables, lambda table: nodes[table].tables if table in self._views else ())
        views = [nodes[table] for table in read if table in self._views]
        columns = tuple(map(self._column, node.columns))
        steps = [replace(step, inputs=self._inputs(node.id, step.inputs)) for step in node.steps]
        # Borrowing a step appends those that it reads to the list.
        steps += (self._step(*item) for item in self._borrowed.listed)
        clauses = [
            *node.clauses,
            *(_taken_over(clause, view) for view in views for clause in view.clauses),
        ]
        return replace(
            node,
            columns=columns,
            tables=tuple(sorted(set(read) - self._views)),
            also_depends_on=tuple(parent for parent in node.also_depends_on if parent not in self._views),
            referenced=self._stored(edge for one in (node, *views) for edge in one.referenced),
            steps=tuple(steps),
            clauses=tuple(replace(clause, sources=self._stored(clause.sources)) for clause in clauses),
            reads=tuple(read for read in node.reads if read.node not in self._views),
        )

    def _column(self, column: Column) -> Column:
        path = reachable(column.direct + column.referenced, self._behind)
        passed = [self._index.column((edge.node, edge.column)) for edge in path if edge.node in self._views]
        if not passed:
            return column
        edges = self._merged(path)
        direct = tuple(edge for edge in edges if edge.kind not in REFERENCED)
        unknown = next((one for one in (column, *passed) if one.status == "unknown"), None)
        return replace(
            column,
            status="unknown" if unknown else "traced" if direct else "constant",
            reason=unknown.reason if unknown else "",
            direct=direct,
            referenced=tuple(edge for edge in edges if edge.kind in REFERENCED),
            step=column.step if column.step >= 0 else self._position(self._node.id, column.name),
        )

    def _behind(self, edge: Edge) -> Iterator[Edge]:
        if edge.node in self._views:
            column = self._index.column((edge.node, edge.column))
            yield from (
                compose(edge, inner) for inner in column.direct + column.referenced if feeds(inner, edge)
            )

    def _stored(self, edges: Iterable[Edge]) -> tuple[Edge, ...]:
        """Where each edge ends is kept, since the clauses along a chain of views all lead the same way."""
        ends, edges = self._ends, list(edges)
        for edge in deepest_first(edges, lambda edge: () if edge in ends else self._behind(edge)):
            if edge not in ends:
                inner = list(self._behind(edge))
                in_cycle = any(each not in ends for each in inner)
                found = reachable(inner, self._behind) if in_cycle else [e for i in inner for e in ends[i]]
                ends[edge] = self._merged([edge, *found])
        return self._merged(end for edge in edges for end in ends[edge])

    def _merged(self, edges: Iterable[Edge]) -> tuple[Edge, ...]:
        """Those that end at stored columns."""
        return merge(edge for edge in edges if edge.node not in self._views)

    def _position(self, node: str, item: str | int) -> int:
        """Where a view's column or step stands among the reader's steps."""
        return len(self._node.steps) + self._borrowed.number((node, item))

    def _inputs(self, owner: str, inputs: Iterable[Input]) -> tuple[Input, ...]:
        moved = []
        for read in inputs:
            if read.step >= 0 and owner != self._node.id:
                read = replace(read, step=self._position(owner, read.step))
            elif read.node in self._views:
                read = replace(read, step=self._position(read.node, read.column), node="", column="")
            moved.append(read)
        return tuple(moved)

    def _step(self, node: str, item: str | int) -> Step:
        if isinstance(item, int):
            view = self._index.nodes[node]
            return replace(
                _taken_over(view.steps[item], view), inputs=self._inputs(node, view.steps[item].inputs)
            )
        column = self._index.column((node, item))
        copies = [Input(node=edge.node, column=edge.column) for edge in column.direct]
        inputs = self._inputs(node, [Input(column.step)] if column.step >= 0 else copies)
        return Step(item, block=IN_A_VIEW, inputs=inputs, role="combination" if inputs[1:] else "expression")
