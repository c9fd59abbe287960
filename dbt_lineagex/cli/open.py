"""`dbt-lineagex open`."""

from __future__ import annotations

import webbrowser
from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.data.errors import InputError


@click.command("open", short_help="Open the lineage page in your browser.")
@options.lineage_option
def command(lineage_path: Path) -> None:
    """Open the lineage page in your browser, and print its address."""
    page = _page_at(lineage_path)
    if not page.is_file():
        raise InputError(f"{page} doesn't exist; run dbt with the lineagex package, or `dbt-lineagex build`.")
    address = page.resolve().as_uri()
    click.echo(address)
    if not webbrowser.open(address):
        options.warn("no browser could be started here; copy the file to a computer that has one.")


def _page_at(path: Path) -> Path:
    if path.suffix.lower() == ".html":
        return path
    return (path.parent if path.is_file() else path) / "index.html"
