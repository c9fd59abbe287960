"""The lineage of a dbt project: from the run that has just ended, or from the artefacts of the last one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.analyze.standby import expect_dialect, resolver_on_standby
from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.answers import newer_files_note
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.project import Name, Project, StoredTable
from dbt_lineagex.inputs.dbt.catalog_refresh import LookUp, Refresh
from dbt_lineagex.inputs.dbt.catalog_tables import tables_in_file
from dbt_lineagex.inputs.dbt.compiled_files import modified
from dbt_lineagex.inputs.dbt.folder import ProjectFolder
from dbt_lineagex.inputs.dbt.history import History, is_same_target, with_own_names
from dbt_lineagex.inputs.dbt.lock import locked
from dbt_lineagex.inputs.dbt.manifest_index import ManifestIndex
from dbt_lineagex.inputs.dbt.parsed_files import parsed_stamps
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.dbt.state import (
    NOTHING,
    State,
    read_state,
    state_file,
    state_files,
    write_state,
)
from dbt_lineagex.inputs.file_stamps import FileStamps
from dbt_lineagex.jobs.output_folder import includes_sql, state_folder
from dbt_lineagex.jobs.publish import Job, Say, publish
from dbt_lineagex.jobs.receipt import Published
from dbt_lineagex.jobs.stamp_file import last_stamps, write_stamps
from dbt_lineagex.sql.secrets import mask


def after_run(
    run: Run, target: str, out: Path, look_up: LookUp, *, include_sql: bool, compiled_files: bool = False
) -> Job:
    """The hooks' job. This asks the warehouse, and what it gives does the rest.

    With `compiled_files`, the run's SQL is in `target/compiled`, not its manifest.
    """
    folder, project_id = state_folder(out), run.manifest.project_id
    path = state_file(folder, project_id, target)
    written, first_read = modified(path), read_state(path)
    run = with_own_names(run, first_read)
    index = ManifestIndex(run.manifest)
    # The warehouse may be slow, so other runs aren't kept waiting for it.
    refresh = Refresh(first_read.tables, run, index, look_up)

    def write(say: Say) -> Published:
        with locked(folder, say):
            before = first_read if written and modified(path) == written else read_state(path)
            since = _last_written(state_files(project_id, folder)) if compiled_files else None
            history = History(before, run, index, since)
            tables = refresh.applied_to(before.tables)
            state = msgspec.structs.replace(
                history.state(), target=target, include_sql=include_sql, tables=tables
            )
            cache, unkept = Cache(folder), ""
            try:
                write_state(path, state, index.traits, cache)
            except InputError as error:
                unkept = f"warning: {error} A later partial run won't know this run's SQL."
            project = _project(run, index, history, state, _by_name(tables), cache, refresh.diagnostics())
            published = publish(project, out, cache=cache, include_sql=include_sql, say=say)
            write_stamps(parsed_stamps(run, last_stamps(out)), out)
            if unkept:  # Not said earlier: if nothing at all can be written, one error is enough.
                say(unkept)
            return published

    return write


@dataclass(frozen=True)
class BuildOptions:
    project_dir: Path = Path()
    manifest: Path | None = None
    catalog: Path | None = None
    out: Path | None = None
    cache: bool = True
    include_sql: bool | None = None
    """None follows the project's var, or else what was last written to the folder."""


def build(options: BuildOptions, say: Say = print, progress: Progress | None = None) -> Published:
    """The command's job. It starts from what the hook or an earlier build knew of the same target."""
    with resolver_on_standby(), ExitStack() as lock:
        job = _prepared(options, lock, say)
        cache = options.cache and job.cache
        published = publish(
            job.project, job.out, cache=cache, include_sql=job.include_sql, say=say, progress=progress
        )
        write_stamps(job.stamps, job.out)
        if job.stamps and (newer := job.stamps.newer()):
            say(f"warning: {newer_files_note(newer)} Run `dbt compile` first.")
        # The result is whole without it, and the folder around `out` may well be read-only.
        with suppress(InputError):
            job.keep_state()
        return published


class _Prepared(NamedTuple):
    """All that is left of the artefacts, whose memory the analysis can then use."""

    project: Project
    out: Path
    include_sql: bool
    stamps: FileStamps | None
    cache: Cache
    keep_state: Callable[[], None]


def _prepared(options: BuildOptions, lock: ExitStack, say: Say) -> _Prepared:
    project_folder = ProjectFolder(options.project_dir)
    manifest_path = options.manifest or project_folder.target_dir / "manifest.json"
    if manifest_path.is_dir():
        manifest_path /= "manifest.json"
    run, settings = project_folder.last_run(manifest_path)
    out = options.out or settings.out(project_folder.path, project_folder.target_dir)
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder for the output.")
    hook_out = settings.out(project_folder.path, manifest_path.parent)

    lock.enter_context(locked(state_folder(out), say))
    files = state_files(run.manifest.project_id, state_folder(out), state_folder(hook_out))
    states = _of_this_target(files, run)
    before = next(iter(states.values()), NOTHING)
    hook_file, by_hook = next(((f, s) for f, s in states.items() if s.target), (None, NOTHING))
    if by_hook.invocation == run.manifest.metadata.invocation_id:
        run = replace(run, variables=None)
    run = with_own_names(run, before)
    index = ManifestIndex(run.manifest)
    expect_dialect(index.traits)
    history = History(before, run, index, _last_written(files))
    state = msgspec.structs.replace(history.state(), target="", tables=())
    index.require_sql(state.compiled, manifest_path)

    cache = Cache(state_folder(out) if options.cache else None)
    catalog_path = options.catalog or manifest_path.with_name("catalog.json")
    has_catalog = options.catalog or catalog_path.exists()
    tables = tables_in_file(catalog_path, index.names, index.traits, cache) if has_catalog else {}
    if hook_file and not options.catalog:
        fetched = _still_true(by_hook, state, index)
        tables = tables | fetched if modified(hook_file) >= modified(catalog_path) else fetched | tables

    # A var that only the hook saw, as with `--vars`, holds until the var is set here.
    seen_by_hook = None if by_hook.include_sql else False
    var = seen_by_hook if settings.include_sql is None else settings.include_sql
    include_sql = includes_sql(out, options.include_sql, var, project_dir=None)
    project = _project(run, index, history, state, tables, cache)
    path = state_file(state_folder(out), run.manifest.project_id, "", *index.places())
    keep_state = partial(write_state, path, state, index.traits, cache)
    return _Prepared(project, out, include_sql, parsed_stamps(run, last_stamps(out)), cache, keep_state)


def _of_this_target(files: list[Path], run: Run) -> dict[Path, State]:
    """The state that the hook wrote in this very run, if any, and then the latest first."""
    states = {file: read_state(file) for file in files}
    invocation = run.manifest.metadata.invocation_id
    if own := {
        file: state for file, state in states.items() if state.target and state.invocation == invocation
    }:
        return own
    return {file: state for file, state in states.items() if is_same_target(state, run)}


def _still_true(by_hook: State, state: State, index: ManifestIndex) -> dict[Name, StoredTable]:
    """The tables that the hook saw, less those of models that have had other SQL since."""
    then = {key: known.sql for key, known in by_hook.compiled.items()}
    now = {key: known.sql for key, known in state.compiled.items() if known.sql != then.get(key, known.sql)}
    rebuilt = {index.names[key] for key, sql in now.items() if mask(sql, index.traits) != then[key]}
    return _by_name(table for table in by_hook.tables if table.name not in rebuilt)


def _last_written(files: list[Path]) -> float:
    return max(map(modified, files), default=0)


def _by_name(tables: Iterable[StoredTable]) -> dict[Name, StoredTable]:
    return {table.name: table for table in tables if table.columns}


def _project(
    run: Run,
    index: ManifestIndex,
    history: History,
    state: State,
    tables: dict[Name, StoredTable],
    cache: Cache,
    diagnostics: Iterable[Diagnostic] = (),
) -> Project:
    sql = {key: known.sql for key, known in state.compiled.items()}
    test_sql = {key: known.sql for key, known in state.tests.items()}
    stale = history.stale(state.compiled)
    return index.project(
        sql,
        tables,
        test_sql=test_sql,
        stale=stale,
        project_dir=run.project_dir,
        project_file=run.project_file,
        diagnostics=diagnostics,
        cache=cache,
    )
