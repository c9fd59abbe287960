"""Load what a review compares: commits, the working tree, or saved artefacts."""

from __future__ import annotations

import dataclasses
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Project, Script
from dbt_lineagex.inputs.dbt.artefact_files import read_catalog
from dbt_lineagex.inputs.sql_files import SUFFIXES, read_scripts
from dbt_lineagex.jobs.sql import SqlOptions, read_project
from dbt_lineagex.review.sides.dbt_program import Dbt
from dbt_lineagex.review.sides.git.repository import Repository
from dbt_lineagex.review.sides.git.trees import CommitTree, Tree, write_out
from dbt_lineagex.review.sides.project_files import LOCK_FILE, PROJECT_FILE, ProjectFiles, gather
from dbt_lineagex.review.sides.saved.reading import (
    read_artefacts,
    read_saved,
    saved_catalogs,
    with_catalog_file,
)
from dbt_lineagex.review.sides.shared_catalog import with_catalog
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.review.sides.side_cache import Compiler


@dataclass(frozen=True)
class Request:
    dbt: Dbt
    refs: Sequence[str] = ()
    base: Path | None = None
    """Saved artefacts, in place of refs."""
    manifest: Path | None = None
    """The head's, in place of compiling it."""
    catalog: Path | None = None
    sql: Sequence[Path] = ()
    sql_options: SqlOptions = field(default_factory=SqlOptions)
    state: Path | None = None
    cache: bool = True


@dataclass(frozen=True)
class Sides:
    base: Side | Lineage
    head: Side
    commits: tuple[str, str]
    """Empty for whatever is not a commit."""


def load_sides(request: Request, say: Callable[[str], None]) -> Sides:
    places = [path.resolve() for path in request.sql] or [request.dbt.project_dir]
    saved = read_saved(request.base, want_lineage=bool(request.sql)) if request.base else None
    if request.catalog:
        read_catalog(request.catalog)  # A wrong file is better found before compiling.
    commits, old, new = _trees(request.refs, places)
    base, head = _sql_sides(request, places, old, new) if request.sql else _dbt_sides(request, old, new, say)
    loaded = saved or base or Side(replace(head.project, declarations=(), scripts=(), tests=(), exposures=()))
    return Sides(*((loaded, head) if request.sql else _share_catalog(request, loaded, head)), commits)


def _trees(refs: Sequence[str], places: Sequence[Path]) -> tuple[tuple[str, str], Tree | None, Tree]:
    if not refs:
        return ("", ""), None, Tree()
    repository = Repository.holding(places[0])
    for place in places:
        if not place.is_relative_to(repository.root) or repository.ignores(place):
            raise InputError(f"git doesn't keep {place} in {repository.root}, so no commit has it.")
    if len(refs) == 1:
        commit = repository.merge_base(refs[0])
        return (commit, ""), CommitTree(repository, commit, f"{refs[0]} ({commit[:7]})"), Tree()
    first, second = map(repository.commit, refs)
    old, new = (
        CommitTree(repository, c, f"{ref} ({c[:7]})") for ref, c in zip(refs, (first, second), strict=True)
    )
    return (first, second), old, new


def _noting_ignored(side: Side, tree: Tree | None, among: Callable[[Path], bool]) -> Side:
    paths = sorted(filter(among, tree.borrowed)) if isinstance(tree, CommitTree) else []
    if not paths:
        return side
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    note = f"git ignores {os.path.relpath(paths[0])}{more}, so both sides have the working tree's copy."
    return replace(side, notes=(*side.notes, note))


def _sql_sides(
    request: Request, places: Sequence[Path], old: Tree | None, new: Tree
) -> tuple[Side | None, Side]:
    before, after = _scripts(old, places) if old else [], _scripts(new, places)
    for place in places:
        if not any(tree and tree.files(place, _is_sql) for tree in (old, new)):
            raise InputError(f"There is no .sql file at {place}.")
    head = read_project(after, request.sql_options)
    if not old:
        return None, Side(head)
    # Read once, a connection gives both sides the same catalog.
    offline = read_project(before, dataclasses.replace(request.sql_options, conn=None, dialect=head.dialect))
    base = replace(head, scripts=offline.scripts, functions=offline.functions)
    return Side(base), _noting_ignored(Side(head), old, _is_sql)


def _scripts(tree: Tree, places: Sequence[Path]) -> list[Script]:
    files = {path: data for place in places for path, data in tree.files(place, _is_sql).items()}
    here = Path.cwd().resolve()
    inside = all(place.is_relative_to(here) for place in places)
    top = here if inside else Path(os.path.commonpath([place.parent for place in places]))
    with tempfile.TemporaryDirectory(prefix="lineagex-") as scratch:
        write_out(files, top, Path(scratch))
        copies = (place.relative_to(top) for place in places)
        return read_scripts(
            [copy for copy in copies if Path(scratch, copy).exists() and files], Path(scratch)
        )


def _is_sql(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _dbt_sides(
    request: Request, old: Tree | None, new: Tree, say: Callable[[str], None]
) -> tuple[Side | None, Side]:
    if request.manifest:
        return None, read_artefacts(request.manifest, request.dbt.project_dir)
    cache = request.state / "diff" if request.state and request.cache else None
    compiler = Compiler(request.dbt, catalog=request.catalog is None, cache=cache, say=say)
    after = _sources(new, request.dbt.project_dir)
    before = old and gather(old, request.dbt.project_dir)
    working = gather(Tree(), request.dbt.project_dir) if isinstance(new, CommitTree) else after
    if not before:
        return None, compiler.one(after, working)
    base, head = compiler.pair(before, after, working)
    return base, _noting_ignored(head, old, lambda path: path in before.files and path.name != LOCK_FILE)


def _sources(tree: Tree, folder: Path) -> ProjectFiles:
    if sources := gather(tree, folder):
        return sources
    raise InputError(
        f"In {tree.label} there is no {PROJECT_FILE} in {folder}; name the project with --project-dir,"
        " or a folder of plain SQL with --sql."
    )


def _share_catalog(request: Request, base: Side | Lineage, head: Side) -> tuple[Side | Lineage, Side]:
    """The freshest word on each relation counts: the warehouse's now, then what earlier runs saved."""
    projects = [head.project, base.project] if isinstance(base, Side) else [head.project]
    donors: list[Project]
    if request.catalog:
        donors = [with_catalog_file(project, request.catalog) for project in projects]
    else:
        donors = [*projects, *saved_catalogs(head.project, request.dbt.project_dir, request.state)]
    if isinstance(base, Side):
        base = replace(base, project=with_catalog(base.project, donors))
    return base, replace(head, project=with_catalog(head.project, donors))
