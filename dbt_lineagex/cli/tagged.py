"""`dbt-lineagex tagged`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.outputs.answer_csv import tagged_csv
from dbt_lineagex.outputs.answer_text import tagged_lines
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.query.graph import LineageGraph


@click.command("tagged", short_help="Show where the values of tagged columns end up.")
@click.argument("tag")
@options.lineage_option
@options.format_option("csv")
def command(tag: str, lineage_path: Path, form: str) -> None:
    """List where the values of the columns with TAG end up: as a copy, derived, hashed or aggregated.

    TAG is a tag, a meta key, or key=value. The places that lack it themselves come first.
    """
    tagged = LineageGraph(open_lineage(lineage_path)).tagged(tag)
    if form == "text":
        show(tagged_lines(tagged))
    elif form == "json":
        options.print_json(tagged)
    else:
        write(tagged_csv(tagged))
        options.warn_of_gaps(tagged.gaps)
