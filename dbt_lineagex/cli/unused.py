"""`dbt-lineagex unused`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.outputs.answer_csv import unused_csv
from dbt_lineagex.outputs.answer_text import unused_lines
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.query.graph import LineageGraph


@click.command("unused", short_help="List the columns that nothing reads.")
@options.lineage_option
@options.format_option("csv")
def command(lineage_path: Path, form: str) -> None:
    """List the columns that no model, test or exposure reads.

    Those of final models are listed apart, since someone outside the project may read them.
    """
    unused = LineageGraph(open_lineage(lineage_path)).unused()
    if form == "text":
        show(unused_lines(unused))
    elif form == "json":
        options.print_json(unused)
    else:
        write(unused_csv(unused))
        options.warn_of_gaps(unused.gaps)
