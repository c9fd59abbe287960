"""`dbt-lineagex check`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.outputs.answer_csv import check_csv
from dbt_lineagex.outputs.answer_text import check_lines
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.query.graph import LineageGraph


@click.command("check", short_help="Find what will not build, with file and line.")
@options.lineage_option
@options.format_option("csv")
def command(lineage_path: Path, form: str) -> None:
    """Find what will not build: missing columns, ambiguous names, set operations of unequal width.

    It warns where the SQL, the YAML and the tables disagree, and lists what it could not check.
    It exits 1 on an error.
    """
    check = LineageGraph(open_lineage(lineage_path)).check()
    if form == "text":
        show(check_lines(check))
    elif form == "json":
        options.print_json(check)
    else:
        write(check_csv(check))
    if check.errors:
        click.get_current_context().exit(1)
