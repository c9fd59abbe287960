"""`dbt-lineagex columns`."""

from __future__ import annotations

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from dbt_lineagex.cli.options import format_option, lineage_option, print_json, warn
from dbt_lineagex.cli.sql import conn_option, dialect_option
from dbt_lineagex.data.project import Script
from dbt_lineagex.inputs.text import decode
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.jobs.sql import SqlOptions
from dbt_lineagex.outputs.spreadsheet import Cell, to_csv
from dbt_lineagex.outputs.terminal import paint, show, table, write
from dbt_lineagex.query.column_table import HEADER


# SQL that begins with a comment looks like an option.
@click.command("columns", context_settings={"ignore_unknown_options": True})
@click.argument("sql_or_file")
@dialect_option
@click.option(
    "--schema",
    metavar="SCHEMA",
    default="",
    help="The current schema.  [default: the connection's, else public]",
)
@click.option(
    "--ddl",
    type=click.Path(path_type=Path),
    multiple=True,
    help="A file or folder of SQL that defines the tables. May be repeated.",
)
@conn_option
@lineage_option
@click.option("--referenced", is_flag=True, help="Add a row for each column of ON, USING and WHERE.")
@format_option("csv", "table")
def command(
    sql_or_file: str,
    dialect: str | None,
    schema: str,
    ddl: tuple[Path, ...],
    conn: str | None,
    lineage_path: Path,
    referenced: bool,
    form: str,
) -> None:
    """List the sources of each column of one SELECT or CREATE VIEW.

    SQL_OR_FILE is the SQL itself, a file, or - for standard input. The tables come from --ddl or --conn,
    or else from a saved lineage, which then gives the default dialect too. The SQL is not run.
    """
    from dbt_lineagex.jobs.trace_query import read_query, trace_columns

    if sql_or_file == "-":
        query = Script("<stdin>", decode(sys.stdin.buffer.read()))
    else:
        query = read_query(sql_or_file)
    asked = click.get_current_context().get_parameter_source("lineage_path") is not ParameterSource.DEFAULT
    found = not ddl and not conn and (lineage_path / "lineage.json").is_file()
    saved = open_lineage(lineage_path) if asked or found else None
    options = SqlOptions(dialect or (saved.dialect if saved else None), conn, search_path=schema)
    rows, warnings = trace_columns(query, options, ddl, saved, referenced=referenced)
    if form == "json":
        print_json([dict(zip(HEADER, row, strict=True)) for row in rows])
    elif form == "csv":
        write(to_csv(HEADER, rows))
    else:
        show(
            table(
                [[paint(name, "bold") for name in HEADER], *([_cell(value) for value in row] for row in rows)]
            )
        )
    for warning in warnings:
        warn(warning)


def _cell(value: Cell) -> str:
    if value is None:
        return paint("(null)", "dim")
    return paint(value if isinstance(value, str) else str(value).lower())
