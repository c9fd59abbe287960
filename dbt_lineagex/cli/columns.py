"""`dbt-lineagex columns`."""

from __future__ import annotations

from pathlib import Path

import click

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import print_json, warn, warn_of_newer_files
from dbt_lineagex.inputs.sql_files import standard_input
from dbt_lineagex.jobs.load import load
from dbt_lineagex.jobs.sql import SqlOptions
from dbt_lineagex.outputs.spreadsheet import Cell, to_csv
from dbt_lineagex.outputs.terminal import paint, show, table, write
from dbt_lineagex.query.column_table import HEADER


# SQL that begins with a comment looks like an option.
@click.command("columns", context_settings={"ignore_unknown_options": True})
@click.argument("sql_or_file")
@options.dialect_option
@click.option(
    "--schema",
    metavar="SCHEMA",
    default="",
    help="The current schema.  [default: the connection's, else public]",
)
@click.option(
    "--ddl",
    type=options.PATH,
    multiple=True,
    help="A file or folder of SQL that defines the tables. May be repeated.",
)
@options.conn_option
@options.lineage_option
@click.option("--referenced", is_flag=True, help="Add a row for each column of ON, USING and WHERE.")
@options.format_option("csv", "table")
def columns_command(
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

    \b
        dbt-lineagex columns "select id from orders" --ddl tables.sql
    """
    from dbt_lineagex.jobs.trace_query import read_query, trace_columns

    query = standard_input() if sql_or_file == "-" else read_query(sql_or_file)
    found = not ddl and not conn and options.lineage_is_at_hand(lineage_path)
    graph = load(lineage_path) if options.lineage_was_given() or found else None
    saved = graph.lineage if graph else None
    sql_options = SqlOptions(dialect or (saved.dialect if saved else None), conn, search_path=schema)
    rows, warnings = trace_columns(query, sql_options, ddl, saved, referenced=referenced)
    if form == "json":
        print_json([dict(zip(HEADER, row, strict=True)) for row in rows])
    elif form == "csv":
        write(to_csv([HEADER, *rows]))
    else:
        header = [paint(name, "bold") for name in HEADER]
        show(table([header, *([_cell(value) for value in row] for row in rows)]))
    for warning in warnings:
        warn(warning)
    warn_of_newer_files(graph.newer_files() if graph else ())


def _cell(value: Cell) -> str:
    if value is None:
        return paint("(null)", "dim")
    return paint(value if isinstance(value, str) else str(value).lower())
