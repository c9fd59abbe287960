"""The questions that can be asked of a lineage, by name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from dbt_lineagex.data.answers import (
    Check,
    ColumnName,
    CountedEdgeRow,
    ImpactAnswer,
    NewerFile,
    Tagged,
    Trace,
    Unused,
    full_name,
)
from dbt_lineagex.data.edges import FieldKey, Key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.query.check import check
from dbt_lineagex.query.edge_rows import counted_edge_rows
from dbt_lineagex.query.impact import impact
from dbt_lineagex.query.index import ROWS, Index, edges_of
from dbt_lineagex.query.name_search import NameSearch, noting_newer_files
from dbt_lineagex.query.narrowed import Selection
from dbt_lineagex.query.python_models import possible_edges
from dbt_lineagex.query.tags import tagged
from dbt_lineagex.query.trace import trace
from dbt_lineagex.query.unused import unused
from dbt_lineagex.query.views import without_views

if TYPE_CHECKING:
    import networkx

    from dbt_lineagex.query.resources import ProjectOnDisk
    from dbt_lineagex.query.selectors import Selectors

_Answer = TypeVar("_Answer", Trace, ImpactAnswer, Tagged, Unused)


class LineageGraph:
    """A lineage that answers what the commands of the same names do.

    A name can be short (`orders.total`), in any letter case, or a dbt id, and can go on to a nested field
    (`orders.address.city`). A path or a dbt selector can stand in its place.
    An unknown or ambiguous one raises `InputError` with the nearest matches.
    """

    def __init__(self, lineage: Lineage, files: ProjectOnDisk | None = None) -> None:
        self._index = Index(lineage)
        self._files = files

    def __repr__(self) -> str:
        return f"<LineageGraph of {len(self.lineage.nodes):,} nodes>"

    @property
    def lineage(self) -> Lineage:
        """All that lineage.json holds."""
        return self._index.lineage

    @cached_property
    def _names(self) -> NameSearch:
        return NameSearch(self._index)

    @cached_property
    def _selectors(self) -> Selectors:
        from dbt_lineagex.query.selectors import Selectors

        return Selectors(self._index, self._names, self._files)

    def newer_files(self) -> tuple[NewerFile, ...]:
        """The project's files that have changed since the lineage was made. Each answer has them too."""
        return self._files.newer() if self._files else ()

    def trace(self, column: str, *, through_views: bool = False) -> Trace:
        """The way back to the sources, formula by formula, from a column or from all that are selected."""
        with noting_newer_files(self.newer_files):
            columns = self._traced(column)
        return self._dated(trace(self._index, columns, through_views=through_views))

    def impact(self, column_or_node: str, *others: str) -> ImpactAnswer:
        """All that a change to these columns, or to anything in these nodes, reaches."""
        with noting_newer_files(self.newer_files):
            keys = [key for text in (column_or_node, *others) for key in self._changed(text)]
        in_nodes = [key for key in keys if key[0] in self._index.nodes]
        changed = (each for key in in_nodes for each in (key, *self._columns(key)))
        answer = impact(self._index, dict.fromkeys(changed))
        # Nothing reads a test or an exposure.
        ends = (ColumnName(*key) for key in dict.fromkeys(keys) if key[0] not in self._index.nodes)
        return self._dated(replace(answer, changed=(*answer.changed, *ends)))

    def check(self, *, select: Iterable[str] = ()) -> Check:
        """What will not build, what is amiss, and what could not be checked."""
        selection, answer = self._selection(select), check(self._index)
        return replace(selection.check(answer) if selection else answer, newer_files=self.newer_files())

    def tagged(self, tag: str, *, select: Iterable[str] = ()) -> Tagged:
        """Where the values of the columns with this tag or `meta` key end up, and what they steer."""
        with noting_newer_files(self.newer_files):
            answer = tagged(self._index, tag)
        selection = self._selection(select)
        return self._dated(selection.tagged(answer) if selection else answer)

    def unused(self, *, select: Iterable[str] = ()) -> Unused:
        """The columns that nothing in the project reads."""
        selection, answer = self._selection(select), unused(self._index)
        return self._dated(selection.unused(answer) if selection else answer)

    def _traced(self, text: str) -> Sequence[Key | FieldKey]:
        """A column's name wins over a node's. A bare source is likely a column's name left unfinished."""
        named = [self._index.nodes[node] for node, _ in self._names.matches(text)]
        is_bare_source = named and not any(n.sql_hash or n.tables or text in n.about.dbt_ids for n in named)
        if is_bare_source or self._names.matches(text, nodes=False):
            return [self._names.column(text)]
        if not named and (field := self._names.field(text)):
            return [field]
        keys = self._selectors.read_by(self._selectors.select(text, asked="upstream"))
        if columns := list(dict.fromkeys(column for key in keys for column in self._columns(key))):
            return columns
        raise InputError(f"{text!r} has no known columns.")

    def _changed(self, text: str) -> Sequence[Key | FieldKey]:
        if self._names.matches(text):
            return [self._names.column_or_node(text)]
        if field := self._names.field(text):
            return [field]
        return self._selectors.select(text, asked="downstream")

    def _columns(self, key: Key | FieldKey) -> list[Key | FieldKey]:
        """A column, or all those of a whole node."""
        return [key] if key[1] else [(key[0], column) for column in self._index.columns(key[0])]

    def _selection(self, select: Iterable[str]) -> Selection | None:
        if not (texts := [select] if isinstance(select, str) else list(select)):
            return None
        with noting_newer_files(self.newer_files):
            keys = [key for text in texts for key in self._selectors.select(text)]
        return Selection(self._index, self._selectors.read_by(keys))

    def _dated(self, answer: _Answer) -> _Answer:
        files = self.newer_files()
        return replace(answer, newer_files=files, may_be_incomplete=True) if files else answer

    def edges(self) -> list[CountedEdgeRow]:
        """Every edge, with its kind, its formula and the counts downstream of its source."""
        return counted_edge_rows(self._index)

    def through_views(self) -> LineageGraph:
        """The graph of stored tables, without tests and exposures. Views that nothing reads stay."""
        return LineageGraph(without_views(self._index), self._files)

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
            for edge, name in (*edges_of(node), *possible_edges(self._index, node)):
                ends = full_name(edge.node, edge.column), full_name(node.id, name)
                graph.add_edge(*ends, kinds=(*graph.get_edge_data(*ends, {}).get("kinds", ()), edge.kind))
        return graph
