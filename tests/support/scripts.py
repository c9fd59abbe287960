"""Trace SQL files through the same steps as `dbt-lineagex sql`, without writing anything."""

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import Column, Lineage, Node
from dbt_lineagex.data.project import Script
from dbt_lineagex.jobs.sql import SqlOptions, read_project


class Traced:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self.nodes: dict[str, Node] = {node.id: node for node in lineage.nodes}
        self._check_links()

    def column(self, name: str) -> Column:
        node, _, column = name.rpartition(".")
        return next(found for found in self.nodes[node].columns if found.name == column)

    def direct(self, node: str) -> dict[str, list[str]]:
        return {
            column.name: sorted(f"{edge.node}.{edge.column}" for edge in column.direct)
            for column in self.nodes[node].columns
        }

    @property
    def problems(self) -> list[tuple[str, str, int]]:
        """The code, file and line of each error and warning."""
        found = [*self.lineage.diagnostics, *(one for node in self.lineage.nodes for one in node.diagnostics)]
        return sorted((one.code, one.path, one.line) for one in found if one.severity != "note")

    def _check_links(self) -> None:
        """Whatever the scripts did, each edge and read ends at a listed column."""
        listed = {(node.id, column.name) for node in self.lineage.nodes for column in node.columns}
        for node in self.lineage.nodes:
            links = [
                *node.referenced,
                *node.reads,
                *(edge for column in node.columns for edge in (*column.direct, *column.referenced)),
                *(edge for clause in node.clauses for edge in clause.sources),
                *(one for step in node.steps for one in step.inputs if one.node),
            ]
            assert {(link.node, link.column) for link in links} <= listed, node.id
            assert set(node.tables) <= self.nodes.keys(), node.id
            assert len({column.name for column in node.columns}) == len(node.columns), node.id


def trace(*inputs: str | Script, **options: object) -> Traced:
    return Traced(analyze(read_project(inputs, SqlOptions(**options))))


def trace_files(files: dict[str, str], **options: object) -> Traced:
    """Files by their paths without `.sql`, in the order given."""
    return trace(
        *(Script(f"{path}.sql", text, path.split("/")[-1]) for path, text in files.items()), **options
    )
