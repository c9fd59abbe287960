"""Look a lineage up by name, and downstream as well as upstream."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Column, Edge, EdgeKind, Lineage, Node

ROWS = ""
"""As the column of a `Key`, it stands for the node's rows."""

EdgeEnd = tuple[Key, EdgeKind]
"""The downstream end of an edge, and the edge's kind."""


def sources_of(node: Node, column: Column) -> tuple[Edge, ...]:
    """All that decides a column's values: direct sources, its own references, and `computed_from`."""
    if not column.computed_from:
        return column.direct + column.referenced
    generating = tuple(Edge(node.id, name, "transformation") for name in column.computed_from)
    return column.direct + generating + column.referenced


def edges_of(node: Node) -> Iterator[tuple[Edge, str]]:
    """Every edge into a node, with the name of the column that it ends at, or `ROWS`."""
    for column in node.columns:
        for edge in sources_of(node, column):
            yield edge, column.name
    for edge in node.referenced:
        yield edge, ROWS


class Index:
    """Each table of look-ups is built when it is first needed, so a small question stays quick."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self.nodes = {node.id: node for node in lineage.nodes}
        self._columns: dict[str, dict[str, Column]] = {}

    def columns(self, node: str) -> dict[str, Column]:
        if node not in self._columns:
            self._columns[node] = {column.name: column for column in self.nodes[node].columns}
        return self._columns[node]

    def column(self, key: Key) -> Column:
        return self.columns(key[0])[key[1]]

    def links(self, key: Key) -> list[EdgeEnd]:
        """The columns, and the nodes' rows, that are one edge downstream of a column."""
        return self._links.get(key, [])

    def readers(self, node: str) -> list[Node]:
        """The nodes whose SQL reads this one. An incremental model is among its own."""
        return self._readers.get(node, [])

    def dependants(self, node: str) -> list[Node]:
        """The nodes that declare this one as a parent, though their SQL doesn't name it."""
        return self._dependants.get(node, [])

    def namers(self, key: Key) -> list[str]:
        """The nodes whose SQL names a column, whether or not it feeds anything there."""
        return self._namers.get(key, [])

    @cached_property
    def _links(self) -> dict[Key, list[EdgeEnd]]:
        links = defaultdict(list)
        for node in self.lineage.nodes:
            for edge, column in edges_of(node):
                links[edge.node, edge.column].append(((node.id, column), edge.kind))
        return links

    @cached_property
    def _readers(self) -> dict[str, list[Node]]:
        readers = defaultdict(list)
        for node in self.lineage.nodes:
            for table in node.tables:
                readers[table].append(node)
        return readers

    @cached_property
    def _dependants(self) -> dict[str, list[Node]]:
        dependants = defaultdict(list)
        for node in self.lineage.nodes:
            for parent in node.also_depends_on:
                dependants[parent].append(node)
        return dependants

    @cached_property
    def _namers(self) -> dict[Key, list[str]]:
        namers = defaultdict(list)
        for node in self.lineage.nodes:
            for read in node.reads:
                namers[read.node, read.column].append(node.id)
        return namers
