"""`dbt-lineagex diff`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from dbt_lineagex.cli.options import (
    PATH,
    dbt_options,
    format_option,
    include_sql_option,
    one_result_option,
    sql_options,
)
from dbt_lineagex.cli.printing import print_json, progress_bar, warn
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.jobs.output_folder import DIFF_PAGE, USUAL_FOLDER, state_folder
from dbt_lineagex.jobs.sql import SqlOptions
from dbt_lineagex.outputs.terminal import show, write
from dbt_lineagex.review.findings import VERDICTS, Verdict
from dbt_lineagex.review.report.markdown import markdown
from dbt_lineagex.review.report.terminal_text import text_lines


@click.command("diff")
@click.argument("refs", nargs=-1, metavar="[REF [REF]]")
@click.option("--base", type=PATH, help="Saved artefacts or a saved lineage.json, in place of a ref.")
@one_result_option("--manifest", help="With --base: the head's manifest.json, in place of compiling.")
@click.option(
    "--catalog", type=PATH, help="The catalog.json for both sides, in place of asking the warehouse."
)
@click.option("--project-dir", type=PATH, default=".", envvar="DBT_PROJECT_DIR", help="The dbt project.")
@dbt_options
@click.option(
    "--sql",
    type=PATH,
    multiple=True,
    help="A file or folder of plain SQL to review, without dbt. May be repeated.",
)
@sql_options
@click.option(
    "--downstream",
    metavar="RESULT",
    type=PATH,
    multiple=True,
    help="Another project's result, to see what the branch reaches and breaks there. May be repeated.",
)
@click.option("--fail-on", type=click.Choice(VERDICTS[:0:-1]), help="Exit 1 at this verdict or a worse one.")
@click.option(
    "--fail-on-tag",
    metavar="TAG",
    multiple=True,
    help="Exit 1 if values with this tag newly reach a column that lacks it, unhashed. May be repeated.",
)
@click.option(
    "--out",
    type=PATH,
    help="Where lineage_diff.json and diff.html go.  [default: the project's target/lineage]",
)
@include_sql_option
@click.option("--no-cache", is_flag=True, help="Compile both sides even if an earlier review has.")
@click.option("--no-dry-run", is_flag=True, help="Don't ask the warehouse whether the branch would build.")
@format_option("markdown", "selector")
def diff_command(
    refs: tuple[str, ...],
    base: Path | None,
    manifest: Path | None,
    catalog: Path | None,
    project_dir: Path,
    sql: tuple[Path, ...],
    options: SqlOptions,
    downstream: tuple[Path, ...],
    fail_on: Verdict | None,
    fail_on_tag: tuple[str, ...],
    out: Path | None,
    include_sql: bool | None,
    no_cache: bool,
    no_dry_run: bool,
    form: str,
    **for_dbt: Any,
) -> None:
    """Review a branch by meaning: what changes, and what breaks.

    With one REF, compare the working tree with the commit where it left REF. With two, compare those
    commits. Nothing is checked out and no model is built. --dialect, --conn, --target-schema and
    --search-path are only for --sql.

    \b
        dbt-lineagex diff main --fail-on breaks
        dbt-lineagex diff --base prod --manifest target/manifest.json
        dbt-lineagex diff main --sql etl/ --dialect snowflake
    """
    from dbt_lineagex.inputs.dbt.folder import ProjectFolder
    from dbt_lineagex.inputs.text import parse_yaml
    from dbt_lineagex.jobs.combine import read_result
    from dbt_lineagex.review.compare.tagged import leaks
    from dbt_lineagex.review.job import run_diff
    from dbt_lineagex.review.sides.dbt_program import Dbt
    from dbt_lineagex.review.sides.request import Request

    if len(refs) > 2 or bool(refs) == bool(base):
        raise InputError("Say what to compare with: one or two git refs, as in `diff main`, or `--base DIR`.")
    if manifest and not base:
        raise InputError("--manifest needs --base; against a git ref, both sides are compiled alike.")
    if sql and any((manifest, catalog, *for_dbt.values())):
        raise InputError("--sql doesn't use dbt, so it takes none of dbt's options or artefacts.")
    if not sql and options != SqlOptions():
        raise InputError("--dialect, --conn and the other options for plain SQL need --sql.")
    dbt = Dbt(project_dir.resolve(), **for_dbt)
    if out is None and not sql:
        project = ProjectFolder(project_dir)
        out = project.settings(parse_yaml(dbt.vars or "", "--vars")).out(project_dir, project.target_dir)
    out = out or USUAL_FOLDER
    request = Request(
        dbt, refs, base, manifest, catalog, sql, options, state_folder(out), not no_cache, not no_dry_run
    )
    results, tags = list(map(read_result, downstream)), {tag.lower() for tag in fail_on_tag}
    with progress_bar("Dry run") as progress:
        diff = run_diff(
            request,
            out,
            warn,
            include_sql=include_sql,
            progress=progress,
            downstream=results,
            watched_tags=tags,
        )
    if form == "json":
        print_json(diff)
    elif form == "markdown":
        write(markdown(diff))
    elif form == "selector":
        write(diff.selector and diff.selector + "\n")
    else:
        show(text_lines(diff))
    if diff.verdict != "none":
        warn(f"the changes are drawn in {out / DIFF_PAGE}")
    if leaked := leaks(diff.tagged, tags):
        places = {f"{one.node}.{one.column}" for one in leaked}
        warn(f"tagged values newly reach {some_names(places)}. Hash them, or give those columns the tag.")
    if leaked or (fail_on and VERDICTS.index(diff.verdict) >= VERDICTS.index(fail_on)):
        raise click.exceptions.Exit(1)
