"""The options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dbt_lineagex.cli.printing import warn
from dbt_lineagex.data.base import DAMAGED
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import enclosing_project
from dbt_lineagex.inputs.dbt.folder import ProjectFolder
from dbt_lineagex.inputs.text import decode_json
from dbt_lineagex.jobs.output_folder import LINEAGE_FILE, USUAL_FOLDER, lineage_file

Command = Callable[..., None]

PATH = click.Path(path_type=Path)


def latest_folder() -> Path:
    """A project may have moved its output, and an old result left in the usual place must not answer."""
    folders, project = [USUAL_FOLDER], enclosing_project()
    # A result right here comes before that of a project further up.
    if project and (project == Path.cwd() or not (USUAL_FOLDER / LINEAGE_FILE).is_file()):
        # A project file that is being edited doesn't spoil the last result.
        with suppress(InputError):
            folders.insert(0, ProjectFolder(Path(os.path.relpath(project))).out)
    return max(folders, key=_written_at)


def _written_at(folder: Path) -> float:
    try:
        return (folder / LINEAGE_FILE).stat().st_mtime
    except OSError:
        return 0


def one_result_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that takes one project's file. Someone who repeats it expects them all to count."""

    def last(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> Path | None:
        if paths[1:] and not context.resilient_parsing:
            warn(
                f"warning: only the last {names[0]} is used, {paths[-1]}."
                " To join several projects, pass each one's result to `dbt-lineagex combine`."
            )
        return paths[-1] if paths else None

    return click.option(*names, type=PATH, multiple=True, callback=last, **settings)


lineage_option = one_result_option(
    "--lineage",
    "lineage_path",
    default=lambda: [latest_folder()],
    help="The folder that holds lineage.json, or that file.  [default: the project's target/lineage]",
)


def complete_column(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """A `shell_complete` for the name of a node or of a column."""
    return _completions(context, typed, columns=True)


def _complete_node(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _completions(context, typed, columns=False)


def _completions(context: click.Context, typed: str, *, columns: bool) -> list[str]:
    """Nothing where there is no usable lineage: an error would spoil the line that is being typed."""
    from dbt_lineagex.query.completion import NodeNames

    with suppress(*DAMAGED):
        path = (context.params.get("lineage_path") or latest_folder()).expanduser()
        return decode_json(lineage_file(path).read_bytes(), NodeNames).completions(typed, columns=columns)
    return []


select_option = click.option(
    "--select",
    "-s",
    metavar="SELECTOR",
    multiple=True,
    shell_complete=_complete_node,
    help="Only these: a name, a path or a dbt selector such as tag:daily or package:shop. May be repeated.",
)

jar_option = click.option(
    "--jar",
    "jars",
    type=PATH,
    multiple=True,
    help="A JAR of Flink functions, whose classes are read and never run. May be repeated.",
)

include_sql_option = click.option(
    "--include-sql/--no-sql",
    default=None,
    help="Whether to write SQL text, formulas and predicates.  [default: a dbt project's"
    " lineagex_include_sql var, or else as the folder was last written]",
)
through_views_option = click.option(
    "--through-views", is_flag=True, help="Collapse views and ephemeral models down to stored tables."
)
dialect_option = click.option(
    "--dialect", metavar="NAME", help="The SQL dialect.  [default: the connection's, else postgres]"
)
conn_option = click.option(
    "--conn", metavar="URL", help="A database to read tables' columns from, by its SQLAlchemy URL."
)


def lineage_was_given() -> bool:
    return click.get_current_context().get_parameter_source("lineage_path") is not ParameterSource.DEFAULT


def lineage_is_at_hand(path: Path) -> bool:
    """For a command that can do without. One that was named counts, so that its absence is reported."""
    return lineage_was_given() or lineage_file(path).is_file()


def format_option(*others: str) -> Callable[[Command], Command]:
    """`--format`, passed as `form`: text, JSON, or one of these."""
    return click.option(
        "--format",
        "form",
        type=click.Choice(["text", "json", *others], case_sensitive=False),
        default="text",
        show_default=True,
        help="How to print the answer.",
    )


def dbt_options(command: Command) -> Command:
    """Add the options that are dbt's own, for a command that starts it."""
    for name in ("--vars", "--target", "--profile"):  # The help lists the last one added first.
        command = click.option(name, help="Passed to dbt.")(command)
    return click.option("--profiles-dir", type=PATH, help="Passed to dbt.")(command)


def sql_options(command: Command) -> Command:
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
        from dbt_lineagex.jobs.sql import SqlOptions

        command(options=SqlOptions(dialect, conn, target_schema, search_path), **rest)

    return gather
