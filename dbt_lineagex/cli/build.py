"""`dbt-lineagex build`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from dbt_lineagex.cli.options import include_sql_option, warn

_PATH = click.Path(path_type=Path)


@click.command("build")
@click.option(
    "--project-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(),
    help="The dbt project.  [default: the current folder]",
)
@click.option("--manifest", type=_PATH, help="[default: the project's target/manifest.json]")
@click.option("--catalog", type=_PATH, help="[default: the catalog.json beside the manifest, if any]")
@click.option("--out", type=_PATH, help="The folder to write.  [default: the project's target/lineage]")
@include_sql_option
@click.option("--no-cache", is_flag=True, help="Resolve every model again.")
@click.option("--strict", is_flag=True, help="Exit 1 if any model could not be parsed or resolved.")
def command(no_cache: bool, strict: bool, **options: Any) -> None:
    """Build the lineage from dbt's artefacts.

    Writes index.html, lineage.json and output.json. It needs neither dbt nor the warehouse.
    """
    from dbt_lineagex.cli.progress import finish, progress_bar
    from dbt_lineagex.jobs.build import BuildOptions, build

    with progress_bar() as progress:
        published = build(BuildOptions(cache=not no_cache, **options), warn, progress)
    finish(published, strict=strict)
