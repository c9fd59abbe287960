"""The questions that can be asked of a lineage, by name."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from dbt_lineagex.data.answers import Check, CountedEdgeRow, ImpactAnswer, Tagged, Trace, Unused, full_name
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.query.check import check
from dbt_lineagex.query.edge_rows import counted_edge_rows
from dbt_lineagex.query.impact import impact
from dbt_lineagex.query.index import ROWS, Index, edges_of
from dbt_lineagex.query.name_search import NameSearch
from dbt_lineagex.query.tags import tagged
from dbt_lineagex.query.trace import trace
from dbt_lineagex.query.unused import unused
from dbt_lineagex.query.views import without_views

if TYPE_CHECKING:
    import networkx


class LineageGraph:
    """A lineage that answers what the commands of the same names do.

    A name can be short (`orders.total`), in any letter case, or a dbt id. An unknown or ambiguous one
    raises `InputError` with the nearest matches.
    """

    def __init__(self, lineage: Lineage) -> None:
        self._index = Index(lineage)

    def __repr__(self) -> str:
        return f"<LineageGraph of {len(self.lineage.nodes):,} nodes>"

    @property
    def lineage(self) -> Lineage:
        """All that lineage.json holds."""
        return self._index.lineage

    @cached_property
    def _names(self) -> NameSearch:
        return NameSearch(self._index)

    def trace(self, column: str, *, through_views: bool = False) -> Trace:
        """The way back from a column to its sources, with the formula at every step."""
        return trace(self._index, self._names.column(column), through_views=through_views)

    def impact(self, column_or_node: str, *others: str) -> ImpactAnswer:
        """All that a change to these columns, or to anything in these nodes, reaches."""
        changed = []
        for node, column in map(self._names.column_or_node, (column_or_node, *others)):
            changed += [(node, name) for name in ([column] if column else [ROWS, *self._index.columns(node)])]
        return impact(self._index, dict.fromkeys(changed))

    def check(self) -> Check:
        """What will not build, what is amiss, and what could not be checked."""
        return check(self._index)

    def tagged(self, tag: str) -> Tagged:
        """Everywhere that the values of the columns with this tag or `meta` key end up."""
        return tagged(self._index, tag)

    def unused(self) -> Unused:
        """The columns that no model, test or exposure reads."""
        return unused(self._index)

    def edges(self) -> list[CountedEdgeRow]:
        """Every edge, with its kind, its formula and the counts downstream of its source."""
        return counted_edge_rows(self._index)

    def through_views(self) -> LineageGraph:
        """The graph of stored tables, without tests and exposures. Views that nothing reads stay."""
        return LineageGraph(without_views(self._index))

    def to_networkx(self, *, columns: bool = True) -> networkx.DiGraph[str]:
        """A graph whose edges point downstream, from each node to its readers.

        With `columns`, each column is a vertex too. Its edges lead to the columns that it feeds and to
        the nodes whose rows it decides, and have a tuple of `kinds`.
        """
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for node in self.lineage.nodes:
            graph.add_node(node.id, node=node.id, column=ROWS, kind=node.kind)
            graph.add_edges_from(((table, node.id) for table in node.tables), kinds=("reads",))
            if not columns:
                continue
            for column in node.columns:
                name = full_name(node.id, column.name)
                graph.add_node(name, node=node.id, column=column.name, kind="column", status=column.status)
            for edge, name in edges_of(node):
                ends = full_name(edge.node, edge.column), full_name(node.id, name)
                graph.add_edge(*ends, kinds=(*graph.get_edge_data(*ends, {}).get("kinds", ()), edge.kind))
        return graph
