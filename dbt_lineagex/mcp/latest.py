"""The lineage as it is now, for a server that outlives many dbt runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from dbt_lineagex.data.layout import enclosing_project
from dbt_lineagex.inputs.file_stamps import Stamp, stamps_of
from dbt_lineagex.jobs.load import open_graph
from dbt_lineagex.jobs.output_folder import lineage_file
from dbt_lineagex.jobs.stamp_file import stamp_file, stamps_for
from dbt_lineagex.query.graph import LineageGraph


class LatestLineage:
    def __init__(self, place: Callable[[], Path]) -> None:
        """`place` gives the output folder or its lineage.json, which need not exist yet."""
        self._place = place
        self._stamps: dict[str, Stamp] = {}
        self._graph: LineageGraph | None = None

    @property
    def file(self) -> Path:
        return lineage_file(self._place())

    def graph(self) -> LineageGraph:
        """It is read again if its file has changed, or the record of the project's files has."""
        files = self.file, stamp_file(self.file.resolve().parent)
        stamps = stamps_of(".", map(str, files), self._stamps)
        if self._graph is None or stamps != self._stamps:
            self._graph = open_graph(self._place(), show_projects=True)
            self._stamps = stamps
        return self._graph

    def project_dir(self) -> Path:
        """A client may start the server in any folder, so the lineage's own place says more."""
        if self.file.is_file() and (stamps := stamps_for(self.file, self.graph().lineage)):
            return Path(stamps.root)
        return enclosing_project(self.file) or Path.cwd()
