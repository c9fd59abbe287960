"""`dbt-lineagex open`."""

from __future__ import annotations

import webbrowser
from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import warn
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.jobs.output_folder import PAGE, lineage_file


@click.command("open", short_help="Open the lineage page in your browser.")
@options.lineage_option
def open_command(lineage_path: Path) -> None:
    """Open the lineage page in your browser, and print its address.

    \b
        dbt-lineagex open --lineage target/lineage/diff.html
    """
    is_page = lineage_path.suffix.lower() == ".html"
    page = lineage_path if is_page else lineage_file(lineage_path).with_name(PAGE)
    if not page.is_file():
        raise InputError(f"{page} doesn't exist; run dbt with the lineagex package, or `dbt-lineagex build`.")
    address = page.resolve().as_uri()
    click.echo(address)
    if not webbrowser.open(address):
        warn("no browser could be started here; copy the file to a computer that has one.")
