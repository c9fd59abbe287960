"""What the commands that answer from a stored lineage have in common."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from dbt_lineagex.data.answers import Gap
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.outputs.mermaid import MOST_CHARACTERS, MOST_EDGES, Flowchart
from dbt_lineagex.outputs.terminal import safe, write

F = TypeVar("F", bound=Callable[..., Any])

_USUAL = Path("target/lineage")


def _latest_folder() -> Path:
    """A project may have moved its output, and an old result left in the usual place must not answer."""
    here = Path.cwd()
    above = () if (_USUAL / "lineage.json").is_file() else here.parents
    project = next((folder for folder in (here, *above) if (folder / "dbt_project.yml").is_file()), None)
    folders = [_USUAL]
    if project:
        from dbt_lineagex.inputs.dbt.folder import ProjectFolder

        # A project file that is being edited doesn't spoil the last result.
        with suppress(InputError):
            folders.insert(0, ProjectFolder(Path(os.path.relpath(project))).out)
    return max(folders, key=_written_at)


def _written_at(folder: Path) -> float:
    try:
        return (folder / "lineage.json").stat().st_mtime
    except OSError:
        return 0


lineage_option = click.option(
    "--lineage",
    "lineage_path",
    type=click.Path(path_type=Path),
    default=_latest_folder,
    help="The folder that holds lineage.json, or that file.  [default: the project's target/lineage]",
)

jar_option = click.option(
    "--jar",
    "jars",
    type=click.Path(path_type=Path),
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


def format_option(*others: str) -> Callable[[F], F]:
    """`--format`, passed as `form`: text, JSON, or one of these."""
    return click.option(
        "--format",
        "form",
        type=click.Choice(["text", "json", *others], case_sensitive=False),
        default="text",
        show_default=True,
        help="How to print the answer.",
    )


def print_json(answer: object) -> None:
    write(msgspec.json.format(msgspec.json.encode(answer), indent=2).decode() + "\n")


def warn(message: str) -> None:
    from dbt_lineagex.sql.secrets import mask

    click.echo(f"lineagex: {safe(mask(message))}", err=True)


def print_chart(chart: Flowchart) -> None:
    text = str(chart)
    write(text)
    if chart.edges > MOST_EDGES or len(text) > MOST_CHARACTERS:
        warn(f"To draw {chart.edges:,} edges, Mermaid needs its maxEdges and maxTextSize raised.")


def warn_of_gaps(gaps: Sequence[Gap]) -> None:
    """For the formats that have no place to say so themselves."""
    if gaps:
        first = ": ".join(filter(None, (gaps[0].node, gaps[0].message)))
        more = f" (and {len(gaps) - 1:,} more)" if gaps[1:] else ""
        warn(f"This answer may be incomplete. {first}{more}.")
