"""`dbt-lineagex rename`."""

from __future__ import annotations

import dataclasses
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import patch_folder, print_json, print_patch, warn
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import enclosing_project
from dbt_lineagex.inputs.dbt.folder import ProjectFolder
from dbt_lineagex.jobs.output_folder import lineage_file, state_folder
from dbt_lineagex.jobs.sql import SqlOptions
from dbt_lineagex.outputs.terminal import show

if TYPE_CHECKING:
    from dbt_lineagex.review.sides.request import Request


@click.command("rename", short_help="Rename a column in every file, once a review finds that harmless.")
@click.argument("column", shell_complete=options.complete_column)
@click.argument("new_name")
@click.option("--write", is_flag=True, help="Change the files, all of them or none.")
@options.lineage_option
@click.option(
    "--project-dir",
    type=options.PATH,
    envvar="DBT_PROJECT_DIR",
    help="The dbt project.  [default: the one here, or that of --lineage]",
)
@options.dbt_options
@click.option(
    "--sql",
    type=options.PATH,
    multiple=True,
    help="A file or folder of plain SQL to edit, without dbt. May be repeated.",
)
@options.sql_options
@click.option("--no-dry-run", is_flag=True, help="Don't ask the warehouse whether the result would build.")
@options.format_option()
def rename_command(
    column: str,
    new_name: str,
    write: bool,
    lineage_path: Path,
    project_dir: Path | None,
    sql: tuple[Path, ...],
    options: SqlOptions,
    no_dry_run: bool,
    form: str,
    **for_dbt: Any,
) -> None:
    """Print a patch that renames COLUMN, in its model and in all that pass it on, with their YAML.

    The patched project is compiled in a copy and reviewed first, and anything but a pure rename is refused.
    It exits 1 if it is refused, or if places are left for you to edit.

    \b
        dbt-lineagex rename stg_orders.total order_total --write
    """
    from dbt_lineagex.edit.rename.job import Renamer, check_name
    from dbt_lineagex.edit.rename.text import renaming_lines
    from dbt_lineagex.review.sides.dbt_program import Dbt
    from dbt_lineagex.review.sides.request import Request

    check_name(new_name)
    state = _state(lineage_path, project_dir)
    dbt = Dbt((project_dir or Path()).resolve(), **for_dbt)
    request = Request(dbt, sql=sql, sql_options=options, state=state, dry_run=not no_dry_run)
    renamer = Renamer(request if project_dir or sql else _of_project(request, lineage_path), warn)
    renaming, patch = renamer.rename(column, new_name)
    if written := write and renaming.reviewed:
        patch.write()
    if form == "json":
        diff = patch.diff(patch_folder(renamer.root)).decode(errors="replace")
        print_json({**msgspec.structs.asdict(renaming), "written": written, "patch": diff})
    else:
        print_patch(patch, renamer.root)
        with redirect_stdout(sys.stderr):
            show(renaming_lines(renaming, written=written))
    if renaming.outcome != "whole":
        raise click.exceptions.Exit(1)


def _state(lineage_path: Path, project_dir: Path | None) -> Path:
    """Where earlier runs have left their catalogs and caches."""
    if project_dir and not options.lineage_was_given():
        return state_folder(ProjectFolder(project_dir).out)
    return state_folder(lineage_file(lineage_path).parent)


def _of_project(request: Request, lineage_path: Path) -> Request:
    """For the dbt project around the working directory, or else for the files that the lineage is of."""
    from dbt_lineagex.edit.references.search import lineage_with_files

    if not options.lineage_was_given() and (project := enclosing_project()):
        return dataclasses.replace(request, dbt=dataclasses.replace(request.dbt, project_dir=project))
    if not options.lineage_is_at_hand(lineage_path):
        raise InputError("There is no dbt project here; name it with --project-dir, or plain SQL with --sql.")
    lineage, stamps = lineage_with_files(lineage_path)
    root = Path(stamps.root)
    if any(node.about.dbt_ids for node in lineage.nodes):
        return dataclasses.replace(request, dbt=dataclasses.replace(request.dbt, project_dir=root))
    places = [root / path for path in (*stamps.folders, *stamps.files) if (root / path).exists()]
    dialect = request.sql_options.dialect or lineage.dialect
    return dataclasses.replace(
        request, sql=places, sql_options=dataclasses.replace(request.sql_options, dialect=dialect)
    )
