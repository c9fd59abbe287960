"""Analyse a project and write its three files, unless they are already the files of this very project."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from dbt_lineagex.analyze.dbt.cache import code_signature, digest
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.files import replace_files
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Project
from dbt_lineagex.outputs.json_files import lineage_json, output_json
from dbt_lineagex.outputs.page import render_page
from dbt_lineagex.outputs.redact import without_sql
from dbt_lineagex.outputs.summary import is_clean, summary_line, warning_lines

PAGE = "index.html"
_FILES = ("output.json", "lineage.json", PAGE)
_RECEIPT = "written.cache"


class Published(Data, frozen=True):
    """What to tell the user."""

    summary: str
    warnings: list[str]
    clean: bool
    """Whether all the SQL could be parsed and resolved."""


class _Receipt(Data, frozen=True):
    inputs: bytes
    files: bytes
    published: Published


def state_folder(out: Path) -> Path:
    """Beside the output folder and not in it, since that is what people publish."""
    out = out if out.name not in ("", "..") else out.resolve()
    return out.with_name(f"{out.name}.state")


def publish(
    project: Project,
    out: Path,
    *,
    cache: bool = True,
    include_sql: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Published:
    with collector_paused():
        if not cache:
            return write(analyze(project, progress=progress), out, include_sql=include_sql)
        state = state_folder(out)
        inputs = digest((code_signature(""), include_sql, _shown(out), project))
        with suppress(*DAMAGED):
            receipt = msgspec.msgpack.decode((state / _RECEIPT).read_bytes(), type=_Receipt)
            if (receipt.inputs, receipt.files) == (inputs, _file_stamps(out)):
                return receipt.published
        lineage = analyze(project, cache=state, progress=progress)
        published = write(lineage, out, include_sql=include_sql, old_page=_old_page(out))
        with suppress(OSError, InputError):  # Without it the next run is only slower.
            receipt = _Receipt(inputs, _file_stamps(out), published)
            replace_files(state, {_RECEIPT: [msgspec.msgpack.encode(receipt)]})
        return published


def write(lineage: Lineage, out: Path, *, include_sql: bool = True, old_page: bytes = b"") -> Published:
    published = Published(
        summary_line(lineage, _shown(out / PAGE)), warning_lines(lineage), is_clean(lineage)
    )
    if not include_sql:
        lineage = without_sql(lineage)
    # The page is compressed in the background while the other two are written.
    contents = (output_json(lineage), lineage_json(lineage), render_page(lineage, before=old_page))
    replace_files(out, dict(zip(_FILES, contents, strict=True)))
    return published


def _old_page(out: Path) -> bytes:
    try:
        return (out / PAGE).read_bytes()
    except OSError:
        return b""


def _file_stamps(out: Path) -> bytes:
    stats = [(out / name).stat() for name in _FILES]
    return digest(tuple(f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}" for stat in stats))


def _shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
