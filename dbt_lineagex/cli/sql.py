"""`dbt-lineagex sql`, and its options, which `diff --sql` and `columns` share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from dbt_lineagex.cli.options import include_sql_option, jar_option, warn
from dbt_lineagex.data.project import Script
from dbt_lineagex.inputs.text import decode
from dbt_lineagex.jobs.output_folder import includes_sql
from dbt_lineagex.jobs.sql import SqlOptions, read_project

dialect_option = click.option(
    "--dialect", metavar="NAME", help="The SQL dialect.  [default: the connection's, else postgres]"
)
conn_option = click.option(
    "--conn", metavar="URL", help="A database to read tables' columns from, by its SQLAlchemy URL."
)


def sql_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to read SQL. The command gets them as one argument, `options`."""

    @dialect_option
    @conn_option
    @click.option(
        "--target-schema",
        metavar="SCHEMA",
        default="",
        help="Where unqualified names are created.  [default: the first of the search path]",
    )
    @click.option(
        "--search-path",
        metavar="S,S",
        default="",
        help="Where unqualified names are looked for."
        "  [default: the target schema, else the connection's, else public]",
    )
    @wraps(command)
    def gather(
        dialect: str | None, conn: str | None, target_schema: str, search_path: str, **rest: Any
    ) -> None:
        command(options=SqlOptions(dialect, conn, target_schema, search_path), **rest)

    return gather


@click.command("sql")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@sql_options
@jar_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=Path("target/lineage"),
    show_default=True,
    help="The folder for output.json, lineage.json and index.html.",
)
@include_sql_option
@click.option(
    "--strict", is_flag=True, help="Exit 1 if any lineage is unknown or any statement has a problem."
)
def command(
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
    """
    from dbt_lineagex.cli.progress import finish, progress_bar
    from dbt_lineagex.jobs.publish import publish

    options = replace(options, jars=jars)
    project = read_project([_standard_input() if given == "-" else given for given in inputs], options)
    with progress_bar() as progress:
        published = publish(
            project, out, cache=False, include_sql=includes_sql(out, include_sql), say=warn, progress=progress
        )
    finish(published, strict=strict)


def _standard_input() -> Script:
    return Script("<stdin>", decode(sys.stdin.buffer.read()), "stdin")
