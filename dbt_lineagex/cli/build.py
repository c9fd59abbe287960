"""The commands that write a lineage: `build` for dbt, `sql` for plain SQL, and `combine` for several."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_lineagex.cli.options import PATH, include_sql_option, jar_option, one_result_option, sql_options
from dbt_lineagex.cli.printing import progress_bar, warn
from dbt_lineagex.jobs.output_folder import includes_sql, state_folder
from dbt_lineagex.outputs.terminal import safe

if TYPE_CHECKING:
    from dbt_lineagex.jobs.receipt import Published
    from dbt_lineagex.jobs.sql import SqlOptions


@click.command("build")
@click.option(
    "--project-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(),
    help="The dbt project.  [default: the current folder]",
)
@one_result_option("--manifest", help="[default: the project's target/manifest.json]")
@click.option("--catalog", type=PATH, help="[default: the catalog.json beside the manifest, if any]")
@click.option("--out", type=PATH, help="The folder to write.  [default: the project's target/lineage]")
@include_sql_option
@click.option("--no-cache", is_flag=True, help="Resolve every model again.")
@click.option("--strict", is_flag=True, help="Exit 1 if any model could not be parsed or resolved.")
def build_command(no_cache: bool, strict: bool, **options: Any) -> None:
    """Build the lineage from dbt's artefacts.

    Writes index.html, lineage.json and output.json. It needs neither dbt nor the warehouse.

    \b
        dbt-lineagex build
        dbt-lineagex build --manifest downloads/manifest.json --out lineage
    """
    from dbt_lineagex.jobs.build import BuildOptions, build

    with progress_bar("Tracing") as progress:
        published = build(BuildOptions(cache=not no_cache, **options), warn, progress)
    _finish(published, strict=strict)


@click.command("sql")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@sql_options
@jar_option
@click.option(
    "--out",
    type=PATH,
    default=Path("target/lineage"),
    show_default=True,
    help="The folder for output.json, lineage.json and index.html.",
)
@include_sql_option
@click.option(
    "--strict", is_flag=True, help="Exit 1 if any lineage is unknown or any statement has a problem."
)
def sql_command(
    inputs: tuple[str, ...],
    options: SqlOptions,
    jars: tuple[Path, ...],
    out: Path,
    include_sql: bool | None,
    strict: bool,
) -> None:
    """Trace plain SQL, or a database's views.

    An INPUT is a file, a folder, SQL itself, - for standard input or, with --conn, the name of a view
    or a schema. None of the SQL is run.

    \b
        dbt-lineagex sql etl/ --dialect snowflake
        dbt-lineagex sql mart --conn postgresql://me@localhost/shop
    """
    from dbt_lineagex.cache.store import Cache
    from dbt_lineagex.inputs.sql_files import standard_input
    from dbt_lineagex.jobs.publish import publish
    from dbt_lineagex.jobs.sql import read_project
    from dbt_lineagex.jobs.stamp_file import script_stamps, write_stamps

    given = [standard_input() if one == "-" else one for one in inputs]
    stamps = script_stamps(given, out)
    cache = Cache(state_folder(out))
    project = read_project(given, replace(options, jars=jars), cache=cache)
    include_sql = includes_sql(out, include_sql)
    with progress_bar("Tracing") as progress:
        published = publish(project, out, cache=cache, include_sql=include_sql, say=warn, progress=progress)
    write_stamps(stamps, out)
    _finish(published, strict=strict)


@click.command("combine", short_help="Join the results of several projects into one graph.")
@click.argument("results", metavar="RESULT...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    help="The folder to write.  [default: target/lineage, or target/combined if that is a RESULT]",
)
def combine_command(results: tuple[Path, ...], out: Path | None) -> None:
    """Join dbt projects, plain SQL and Flink jobs into one graph, by their relations.

    A RESULT is an output folder or its lineage.json. It warns where a join fails or two results disagree.

    \b
        dbt-lineagex combine shop/target/lineage finance/target/lineage --out all
    """
    from dbt_lineagex.jobs.combine import combine

    _finish(combine(results, out, warn), strict=False)


def _finish(published: Published, *, strict: bool) -> None:
    """Print the warnings and the summary. Under `--strict`, a result with gaps is a finding."""
    for warning in published.warnings:
        click.echo(safe(warning), err=True)
    click.echo(safe(published.summary))
    if strict and not published.clean:
        raise click.exceptions.Exit(1)
