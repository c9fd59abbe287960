"""`dbt-lineagex trace`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.outputs.answer_csv import trace_csv
from dbt_lineagex.outputs.mermaid import trace_chart
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.outputs.trace_text import trace_lines
from dbt_lineagex.query.graph import LineageGraph
from dbt_lineagex.query.trace import laid_out


@click.command("trace", short_help="Show where a column comes from, formula by formula.")
@click.argument("column")
@click.option("--rows", is_flag=True, help="Also list the filters, joins and groupings that decide its rows.")
@options.through_views_option
@options.lineage_option
@options.format_option("csv", "mermaid")
def command(column: str, rows: bool, through_views: bool, lineage_path: Path, form: str) -> None:
    """Show the tree from COLUMN back to its sources, with the formula at every step.

    COLUMN can be short (orders.total), in any letter case, or start with a dbt id.
    """
    lineage = open_lineage(lineage_path)
    trace = LineageGraph(lineage).trace(column, through_views=through_views)
    if form == "text":
        show(trace_lines(laid_out(trace, lineage.dialect), rows=rows))
    elif form == "json":
        options.print_json(trace)
    else:
        if form == "csv":
            write(trace_csv(trace))
        else:
            options.print_chart(trace_chart(laid_out(trace, lineage.dialect)))
        options.warn_of_gaps(trace.gaps)
