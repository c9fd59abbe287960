"""Load what a review compares: commits, the working tree, or saved artefacts."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PROJECT_FILE
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Project, Script
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.inputs.dbt.artefact_files import read_catalog
from dbt_lineagex.inputs.sql_files import SUFFIXES, as_scripts
from dbt_lineagex.jobs.sql import SqlOptions, read_project
from dbt_lineagex.review.sides.copy import Copies
from dbt_lineagex.review.sides.dbt_program import Dbt
from dbt_lineagex.review.sides.dbt_session import DbtSession
from dbt_lineagex.review.sides.git.repository import Repository
from dbt_lineagex.review.sides.git.trees import CommitTree, Tree
from dbt_lineagex.review.sides.line_ends import with_checksums_of
from dbt_lineagex.review.sides.project_files import LOCK_FILE, gather
from dbt_lineagex.review.sides.saved.reading import (
    read_artefacts,
    read_saved,
    saved_catalogs,
    with_catalog_file,
)
from dbt_lineagex.review.sides.shared_catalog import with_catalog
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.review.sides.side_cache import Compiler
from dbt_lineagex.review.sides.stand_ins import with_stand_ins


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
    dry_run: bool = True
    tree: Tree = field(default_factory=Tree)
    """The head's files, where there are no refs."""

    @property
    def cache_folder(self) -> Path | None:
        return self.state / "diff" if self.state and self.cache else None


@dataclass(frozen=True)
class Sides:
    base: Side | Lineage
    head: Side
    commits: tuple[str, str]
    """Empty for whatever is not a commit."""
    dbt_on_head: Callable[[], DbtSession] | None
    """Gives a dbt that has loaded the head, if the head was compiled here."""


def load_sides(request: Request, copies: Copies, say: Callable[[str], None]) -> Sides:
    places = [path.resolve() for path in request.sql] or [request.dbt.project_dir]
    saved = read_saved(request.base, want_lineage=bool(request.sql)) if request.base else None
    if request.catalog:
        read_catalog(request.catalog)  # A wrong file is better found before compiling.
    old, new = _trees(request.refs, places) if request.refs else (None, request.tree)
    if request.sql:
        (base, head), dbt_on_head = _sql_sides(request, places, old, new), None
    else:
        base, head, dbt_on_head = _dbt_sides(request, saved, old, new, copies, say)
    if head.refusal and not (saved or base):
        raise InputError(f"dbt can't compile {new.label}: {head.refusal.message}")
    loaded = (
        saved or base or Side(replace(head.project, declarations=(), scripts=(), readers=(), exposures=()))
    )
    loaded = with_checksums_of(head, loaded, request.dbt.project_dir)
    if not (request.sql or head.refusal):
        loaded, head = _share_catalog(request, *with_stand_ins(loaded, head))
    return Sides(loaded, head, (old.commit if old else "", new.commit), dbt_on_head)


def _trees(refs: Sequence[str], places: Sequence[Path]) -> tuple[CommitTree, Tree]:
    repository = Repository.holding(places[0])
    for place in places:
        if not place.is_relative_to(repository.root) or repository.ignores(place):
            raise InputError(f"git doesn't keep {place} in {repository.root}, so no commit has it.")
    if len(refs) == 1:
        return CommitTree(repository, repository.merge_base(refs[0]), refs[0]), Tree()
    old, new = (CommitTree(repository, repository.commit(ref), ref) for ref in refs)
    return old, new


def _noting_ignored(side: Side, ignored: Iterable[Path]) -> Side:
    paths = sorted(ignored)
    if not paths:
        return side
    names = some_names(map(os.path.relpath, paths), 1)
    note = f"git ignores {names}, so both sides have the working tree's copy."
    return replace(side, notes=(*side.notes, note))


def _sql_sides(
    request: Request, places: Sequence[Path], old: CommitTree | None, new: Tree
) -> tuple[Side | None, Side]:
    before, after = _sql_files(old, places) if old else {}, _sql_files(new, places)
    for place in places:
        if not any(path.is_relative_to(place) for path in before | after):
            raise InputError(f"There is no .sql file at {place}.")
    head = read_project(_scripts(after, places), request.sql_options)
    if not old:
        return None, Side(head)
    # The database is asked only once, so that both sides have the same catalog.
    offline = dataclasses.replace(request.sql_options, conn=None, dialect=head.dialect)
    own = read_project(_scripts(before, places), offline)
    base = replace(head, scripts=own.scripts, functions=own.functions)
    return Side(base), _noting_ignored(Side(head), filter(_is_sql, old.borrowed))


def _sql_files(tree: Tree, places: Sequence[Path]) -> dict[Path, bytes]:
    return {path: data for place in places for path, data in tree.files(place, _is_sql).items()}


def _scripts(files: dict[Path, bytes], places: Sequence[Path]) -> list[Script]:
    top = scripts_root(places)
    return as_scripts({path.relative_to(top): data for path, data in files.items()})


def scripts_root(places: Sequence[Path]) -> Path:
    """Scripts' paths start at the working directory or, if some are outside it, at their common parent."""
    top, places = Path.cwd().resolve(), [place.resolve() for place in places]
    if all(place.is_relative_to(top) for place in places):
        return top
    return Path(os.path.commonpath([place.parent for place in places]))


def _is_sql(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _dbt_sides(
    request: Request,
    saved: Side | Lineage | None,
    old: CommitTree | None,
    new: Tree,
    copies: Copies,
    say: Callable[[str], None],
) -> tuple[Side | None, Side, Callable[[], DbtSession] | None]:
    if request.manifest:
        earlier = request.base if isinstance(saved, Side) else None
        return None, read_artefacts(request.manifest, request.dbt.project_dir, earlier), None

    def described(project: Project) -> Project:
        others = [saved.project] if isinstance(saved, Side) else []
        return with_catalog(project, _catalogs(request, [project, *others]))

    compiler = Compiler(copies, request.catalog is None, request.cache_folder, say, described)
    folder = request.dbt.project_dir
    if not (after := gather(new, folder)):
        raise InputError(
            f"In {new.label} there is no {PROJECT_FILE} in {folder}; name the project with --project-dir,"
            " or a folder of plain SQL with --sql."
        )
    before = gather(old, folder) if old else None
    working = gather(Tree(), folder) if new.commit else after
    dbt_on_head = partial(compiler.dbt_on_head, before, after, working)
    if not (old and before):
        return None, compiler.one(after, working), dbt_on_head
    base, head = compiler.pair(before, after, working)
    ignored = (path for path in old.borrowed & before.files.keys() if path.name != LOCK_FILE)
    return base, _noting_ignored(head, ignored), dbt_on_head


def _catalogs(request: Request, projects: Sequence[Project]) -> list[Project]:
    """Each relation's columns come from the newest catalog that has it: this run's, then earlier runs'."""
    if request.catalog:
        return [with_catalog_file(project, request.catalog) for project in projects]
    return [*projects, *saved_catalogs(projects[0], request.dbt.project_dir, request.state)]


def _share_catalog(request: Request, base: Side | Lineage, head: Side) -> tuple[Side | Lineage, Side]:
    donors = _catalogs(request, [head.project, base.project] if isinstance(base, Side) else [head.project])
    if isinstance(base, Side):
        base = replace(base, project=with_catalog(base.project, donors))
    return base, replace(head, project=with_catalog(head.project, donors))
