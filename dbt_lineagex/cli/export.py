"""`dbt-lineagex export`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from importlib.util import find_spec, module_from_spec
from pathlib import Path

import click
from msgspec.structs import astuple

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import print_chart, print_json, warn_of_gaps, warn_of_newer_files
from dbt_lineagex.data.answers import CountedEdgeRow
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.jobs.load import open_graph
from dbt_lineagex.jobs.output_folder import lineage_file
from dbt_lineagex.outputs.graphml import graphml_lines
from dbt_lineagex.outputs.mermaid import lineage_chart
from dbt_lineagex.outputs.project_names import projects_by_id, with_project_columns
from dbt_lineagex.outputs.spreadsheet import Cell, to_csv
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.query.edge_rows import counted_edge_rows, edge_rows
from dbt_lineagex.query.gaps import doubt, in_order, lost_statements
from dbt_lineagex.query.index import Index
from dbt_lineagex.query.tags import hashed_edges
from dbt_lineagex.query.views import without_views

_FORMATS = ("openlineage", "csv", "mermaid", "graphml", "json")


@click.command("export", short_help="Print the whole graph, for other tools.")
@click.argument("form", metavar="FORMAT", type=click.Choice(_FORMATS, case_sensitive=False))
@options.through_views_option
@click.option("--namespace", help="The OpenLineage namespace of the datasets.  [default: the dialect]")
@options.lineage_option
def export_command(form: str, through_views: bool, namespace: str | None, lineage_path: Path) -> None:
    """Print the whole graph in FORMAT.

    \b
    openlineage  one event a line, with the columnLineage facet
    csv, json    one row per edge, with its kind and formula
    mermaid      a flowchart of the columns
    graphml      for Gephi, yEd or networkx

    \b
        dbt-lineagex export csv > edges.csv
    """
    graph = open_graph(lineage_path, show_projects=form == "mermaid")
    lineage = graph.lineage
    index = Index(lineage)
    gaps = in_order([*map(doubt, lineage.nodes), *lost_statements(index)])
    if through_views:
        index = Index(without_views(index))
    if form == "openlineage":
        for event in _events(index, namespace or lineage.dialect, lineage_path):
            write(event + "\n")
    elif form == "csv":
        write(to_csv(_edge_table(index)))
    elif form == "json":
        header, *rows = _edge_table(index)
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif form == "mermaid":
        print_chart(lineage_chart(index.lineage, edge_rows(index, formulas=False)))
    else:
        show(graphml_lines(index.lineage, edge_rows(index)))
    warn_of_gaps(gaps)
    warn_of_newer_files(graph.newer_files())


def _edge_table(index: Index) -> Iterable[Iterable[Cell]]:
    rows = [CountedEdgeRow.__struct_fields__, *map(astuple, counted_edge_rows(index))]
    return with_project_columns(rows, projects_by_id(index.lineage))


def _skip_transports() -> None:
    """Its `__init__` loads every transport, which takes a third of the command. Its classes need none."""
    name = "openlineage.client"
    if name not in sys.modules and (spec := find_spec(name)):
        sys.modules[name] = module_from_spec(spec)


def _events(index: Index, namespace: str, path: Path) -> Iterator[str]:
    try:
        _skip_transports()
        from dbt_lineagex.outputs.openlineage import event_lines
    except ImportError as error:
        raise InputError(
            f"This export needs OpenLineage's client ({error}); pip install 'dbt-lineagex[openlineage]'."
        ) from None
    # Dated by the file, so that exporting it twice gives the same events and not two runs.
    time = datetime.fromtimestamp(int(lineage_file(path).stat().st_mtime), timezone.utc)
    return event_lines(index.lineage, edge_rows(index), hashed_edges(index), namespace, time)
