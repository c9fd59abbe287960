"""`dbt-lineagex impact`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.outputs.answer_csv import impact_csv
from dbt_lineagex.outputs.answer_text import impact_lines
from dbt_lineagex.outputs.mermaid import impact_chart
from dbt_lineagex.outputs.terminal import safe, show, write
from dbt_lineagex.query.graph import LineageGraph


@click.command("impact", short_help="Show all that a change to a column or node reaches.")
@click.argument("names", metavar="COLUMN_OR_NODE...", nargs=-1, required=True)
@options.lineage_option
@options.format_option("csv", "mermaid", "selector")
def command(names: tuple[str, ...], lineage_path: Path, form: str) -> None:
    """List every column, node, test and exposure that a change reaches, with the distance and the reason.

    A name can be short (orders.total), in any letter case, or a dbt id. To rebuild just what is reached:

    \b
        dbt build -s "$(dbt-lineagex impact orders.total --format selector)"
    """
    impact = LineageGraph(open_lineage(lineage_path)).impact(*names)
    if form == "text":
        show(impact_lines(impact))
    elif form == "json":
        options.print_json(impact)
    else:
        if form == "csv":
            write(impact_csv(impact))
        elif form == "mermaid":
            options.print_chart(impact_chart(impact))
        elif impact.selector:
            show([safe(impact.selector)])
        else:
            options.warn("It reaches no dbt model, so there is nothing to select.")
        options.warn_of_gaps(impact.gaps)
