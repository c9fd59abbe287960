"""What several commands print: JSON, charts, patches, warnings and progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from dbt_lineagex.data.answers import Gap, NewerFile, newer_files_note
from dbt_lineagex.outputs.terminal import Style, paint, safe, show, write, write_bytes

if TYPE_CHECKING:
    from dbt_lineagex.edit.patch import Patch
    from dbt_lineagex.outputs.mermaid import Flowchart


def print_json(answer: object) -> None:
    write(msgspec.json.format(msgspec.json.encode(answer), indent=2).decode() + "\n")


def print_chart(chart: Flowchart) -> None:
    text = str(chart)
    write(text)
    if chart.edges > chart.MOST_EDGES or len(text) > chart.MOST_CHARACTERS:
        warn(f"To draw {chart.edges:,} edges, Mermaid needs its maxEdges and maxTextSize raised.")


def patch_folder(root: Path) -> Path:
    """Where a patch's paths start: here, unless the project's root is not at or below this folder."""
    return Path.cwd() if root.is_relative_to(Path.cwd()) else root


def print_patch(patch: Patch, root: Path) -> None:
    """A file or a pipe gets the very bytes that `git apply` needs, and a terminal gets safe text."""
    diff = patch.diff(patch_folder(root))
    if not sys.stdout.isatty():
        write_bytes(diff)
        return
    styles: dict[str, Style] = {"-": "red", "+": "green", "@": "cyan"}
    lines = (line.decode(errors="replace").expandtabs(4) for line in diff.replace(b"\0", b"").splitlines())
    show(paint(line, styles.get(line[:1], "")) for line in lines)


def warn(message: str) -> None:
    from dbt_lineagex.sql.secrets import mask

    click.echo(f"lineagex: {safe(mask(message))}", err=True)


def warn_of_newer_files(files: tuple[NewerFile, ...]) -> None:
    if files:
        warn(newer_files_note(files))


def warn_of_gaps(gaps: Sequence[Gap]) -> None:
    """For the formats that have no place to say so themselves."""
    if gaps:
        first = ": ".join(filter(None, (gaps[0].node, gaps[0].message)))
        more = f" (and {len(gaps) - 1:,} more)" if gaps[1:] else ""
        warn(f"This answer may be incomplete. {first}{more}.")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """Something to call with (done, total) if stderr is a terminal. The bar is erased at the end."""

    @cache  # It appears at the first call, so a run with nothing to do doesn't import rich.
    def update() -> Callable[..., None]:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress

        bar = Progress(title, BarColumn(), MofNCompleteColumn(), console=Console(stderr=True), transient=True)
        return partial(stack.enter_context(bar).update, bar.add_task("", total=None))

    with ExitStack() as stack:
        yield (lambda done, total: update()(completed=done, total=total)) if sys.stderr.isatty() else None
