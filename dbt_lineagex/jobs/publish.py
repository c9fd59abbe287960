"""Analyse a project and write its three files. What they have from the last build is kept where it holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dbt_lineagex.analyze.dbt.edits import Edits
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.data.atomic_write import replace_files
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.version import code_checksum, sqlglot_version
from dbt_lineagex.jobs.output_folder import (
    DIFF_FILE,
    DIFF_PAGE,
    LINEAGE_FILE,
    OUTPUT_FILE,
    PAGE,
    says_too_much,
    state_folder,
)
from dbt_lineagex.jobs.receipt import Published, Receipt, read_receipt, write_receipt
from dbt_lineagex.outputs.chunks import Chunk, LastFiles, chunks_after_edits, chunks_of
from dbt_lineagex.outputs.json_files import lineage_json, output_json, relations_among, why_no_output_json
from dbt_lineagex.outputs.kept_lines import KeptLines
from dbt_lineagex.outputs.page import render_page
from dbt_lineagex.outputs.redaction import Redactor
from dbt_lineagex.outputs.sketch import sketch
from dbt_lineagex.outputs.summary import is_clean, summary_line, warning_lines

Say = Callable[[str], None]
Job = Callable[[Say], Published]

_MOST_CACHE_GROWTH = 1.5
"""Past this, a build analyses everything, so that the cache can shed what is unused."""


class Written(NamedTuple):
    lineage: Lineage
    published: Published
    chunks: list[bytes]
    has_secrets: bool


def publish(
    project: Project,
    out: Path,
    *,
    cache: Cache | bool = True,
    include_sql: bool = True,
    say: Say = print,
    progress: Progress | None = None,
) -> Published:
    """`cache` may be that of the state folder, already open."""
    everything = partial(analyze_and_write, project, out, include_sql=include_sql, say=say, progress=progress)
    if not cache:
        return everything().published
    cache = Cache(state_folder(out)) if cache is True else cache
    edits = Edits(project, cache, progress)
    inputs = digest((code_checksum(""), sqlglot_version(), include_sql, _shown(out), edits.uncovered()))
    last = read_receipt(out, inputs)
    if last and last.digests == edits.digests:
        return last.published
    receipt = last and _write_edits(edits, last, out, cache)
    if not receipt:
        digests = edits.digests
        del edits  # The analysis has use for its memory.
        lineage, published, chunks, has_secrets = everything(cache=cache)
        cache.save()
        # A secret in one node's names is masked in other nodes too.
        kept = sketch(lineage) if project.declarations and not has_secrets else None
        receipt = Receipt(published, digests, kept, chunks, cache.file_size)
    write_receipt(out, inputs, receipt)
    return receipt.published


def _write_edits(edits: Edits, last: Receipt, out: Path, cache: Cache) -> Receipt | None:
    """Analyse only what the edits reach. None if everything must be analysed."""
    has_grown = cache.file_size > _MOST_CACHE_GROWTH * last.cache_size
    if has_grown or not last.sketch or why_no_output_json(last.sketch):
        return None
    if not (update := edits.update(last.sketch, last.digests)):
        return None
    project, include_sql = edits.project, last.sketch.sql_included
    redactor = Redactor(project.dialect, include_sql=include_sql, projects=[project], cache=cache)
    reached = redactor.lineage(update.reached)
    if redactor.has_masked:
        return None
    lineage, files = update.joined(reached), _last_files(out, last.sketch, last.chunks)
    chunks = list(chunks_after_edits(lineage, {node.id for node in reached.nodes}, files, cache))
    published = write(lineage, out, chunks)
    cache.save(is_whole_run=False)
    digests = [chunk.digest() for chunk in chunks]
    return Receipt(published, edits.digests, update.joined(sketch(reached)), digests, last.cache_size)


def _last_files(out: Path, lineage: Lineage, digests: list[bytes]) -> LastFiles:
    output = KeptLines(out / OUTPUT_FILE, relations_among(lineage.nodes))
    return LastFiles(KeptLines(out / LINEAGE_FILE, lineage.nodes), output, digests)


def analyze_and_write(
    project: Project,
    out: Path,
    *,
    include_sql: bool,
    say: Say,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> Written:
    redactor = Redactor(project.dialect, include_sql=include_sql, projects=[project], cache=cache)
    lineage = redactor.lineage(analyze(project, cache=cache, progress=progress))
    if says_too_much(out / DIFF_FILE, include_sql=include_sql, has_secrets=redactor.has_masked):
        say(f"removed the earlier review from {_shown(out)}, since it held SQL or secrets")
        for name in (DIFF_PAGE, DIFF_FILE):
            (out / name).unlink(missing_ok=True)
    chunks = chunks_of(lineage, cache)
    published = write(lineage, out, chunks)
    return Written(lineage, published, [chunk.digest() for chunk in chunks], redactor.has_masked)


def write(lineage: Lineage, out: Path, chunks: Sequence[Chunk] = ()) -> Published:
    """The three files of a lineage that has been through the `Redactor`."""
    chunks = chunks or chunks_of(lineage)
    # lineage.json is first, since writing it gives the digests that the page's data is cached under.
    contents = {
        LINEAGE_FILE: lineage_json(lineage, chunks),
        OUTPUT_FILE: output_json(lineage, chunks),
        PAGE: render_page(lineage, chunks=chunks),
    }
    warnings = warning_lines(lineage)
    if refusal := why_no_output_json(lineage):
        del contents[OUTPUT_FILE]
        (out / OUTPUT_FILE).unlink(missing_ok=True)
        warnings.append(f"lineagex: warning: {refusal}")
    replace_files(out, contents)
    return Published(summary_line(lineage, _shown(out / PAGE)), warnings, is_clean(lineage) and not refusal)


def _shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
