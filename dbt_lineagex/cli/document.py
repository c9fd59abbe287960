"""`dbt-lineagex document`"""

from __future__ import annotations

from pathlib import Path

import click
from msgspec.structs import asdict

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import print_json, print_patch, warn, warn_of_newer_files
from dbt_lineagex.data.answers import full_name
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.jobs.stamp_file import stamps_for
from dbt_lineagex.outputs.terminal import counted


@click.command("document", short_help="Give copied columns their parents' descriptions, tags and meta.")
@options.select_option
@click.option("--prune", is_flag=True, help="Also remove the entries of columns that surely no longer exist.")
@click.option("--write", is_flag=True, help="Apply the patch.")
@options.lineage_option
@options.format_option()
def document_command(
    select: tuple[str, ...], prune: bool, write: bool, lineage_path: Path, form: str
) -> None:
    """Print a patch that gives each copied column the description, tags and meta of what it copies.

    It follows renames, keeps doc() calls as calls, and never overwrites what an author wrote. Where two
    parents disagree, it says so and writes nothing.

    \b
        dbt-lineagex document --select models/marts --prune --write
    """
    from dbt_lineagex.edit.document.job import document

    lineage = open_lineage(lineage_path)
    files = stamps_for(lineage_path, lineage)
    answer, patch = document(lineage, files, select, prune=prune)
    if write:
        patch.write()
    if form == "json":
        print_json(asdict(answer) | {"written": write and bool(patch)})
        return
    assert files, "`document` refuses to go without."
    print_patch(patch, Path(files.root))
    for note in answer.left:
        warn(": ".join(filter(None, (note.path, full_name(note.node, note.column), note.message))) + ".")
    warn_of_newer_files(answer.newer_files)
    totals = f"{counted(len(answer.documented), 'column')} documented"
    totals += f" and {len(answer.pruned):,} pruned" if prune else ""
    totals += f" in {counted(len(patch.contents), 'file')}"
    warn("Nothing to change." if not patch else f"{totals}." if write else f"With --write: {totals}.")
