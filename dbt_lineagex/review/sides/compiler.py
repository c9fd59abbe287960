"""Have dbt compile a copy of a project's files, and read the result as a side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.project import Project
from dbt_lineagex.outputs.terminal import counted
from dbt_lineagex.review.sides.column_answers import OwnColumns
from dbt_lineagex.review.sides.compile_cache import CompileCache
from dbt_lineagex.review.sides.compile_log import Answers, CompileLog, read_log
from dbt_lineagex.review.sides.compile_rounds import (
    CATALOG,
    MANIFEST,
    CompileRounds,
    WholeCompiles,
    start_compiling,
)
from dbt_lineagex.review.sides.copy import Copies, cant_compile
from dbt_lineagex.review.sides.dbt_program import DbtFailed
from dbt_lineagex.review.sides.disabled import disabled_models
from dbt_lineagex.review.sides.faults import faults_in, is_of_the_environment, refusal
from dbt_lineagex.review.sides.project_files import ProjectFiles
from dbt_lineagex.review.sides.side import Fault, Side, Unanswered, side_of, sql_of
from dbt_lineagex.review.sides.source_names import source_names
from dbt_lineagex.sql.dialects import traits_of

WithCatalog = Callable[[Project], Project]
"""Gives a project the catalog that the review will use."""


class ProjectRefused(InputError):
    """dbt gave up on a project, and its files are to blame."""

    def __init__(self, message: str, fault: Fault) -> None:
        super().__init__(message)
        self.fault = fault


def compile_side(
    sources: ProjectFiles,
    copies: Copies,
    say: Callable[[str], None],
    with_catalog: WithCatalog,
    cache: CompileCache | None,
    *,
    install: bool,
    catalog: bool,
) -> Side:
    """With `install` dbt fetches the packages, and with `catalog` it lists the warehouse's columns too."""
    copy = copies.of(sources, install=install)
    try:
        rounds = start_compiling(copy, copies, cache, catalog=catalog)
        side = _Compilation(
            copy, rounds, say, with_catalog, Cache(cache.folder / "columns" if cache else None)
        ).side()
        return replace(side, disabled=disabled_models(sources, side), source_names=source_names(sources))
    except DbtFailed as failure:
        message, fault = cant_compile(sources, failure), refusal(str(failure), copy)
        raise (ProjectRefused(message, fault) if fault else InputError(message)) from None


@dataclass
class _Compilation:
    copy: Path
    rounds: CompileRounds | WholeCompiles
    say: Callable[[str], None]
    with_catalog: WithCatalog
    resolved: Cache
    """Apart from the review's own, in which the same models read tables that the catalog has typed."""
    answers: Answers = field(default_factory=dict)
    """What macros that ask for columns are told, in place of the warehouse's."""

    def side(self) -> Side:
        self.rounds.compile_all()
        side = self._read()
        # Each round settles one more link in a chain of such models, so no chain needs more than this.
        for _ in side.project.declarations:
            if not (askers := self._answer(side)):
                break
            self.say(f"compiling {counted(len(askers), 'model')} again, with this side's columns")
            self.rounds.compile_again(askers, self.answers)
            side = self._read()
        side = self._with_incremental_forms(self._with_faults(side))
        self.rounds.keep(traits_of(side.project.dialect))
        if self.resolved.added:
            self.resolved.save()
        return side

    def _read(self) -> Side:
        manifest, listing = self.copy / MANIFEST, self.copy / CATALOG
        return side_of(*self.rounds.run(), manifest, listing if listing.is_file() else None, self.copy)

    def _own_columns(self, side: Side) -> OwnColumns | None:
        compiled = read_log(self.copy).compiled
        if not any(each.questions for each in compiled.values()):
            return None
        return OwnColumns(self.with_catalog(side.project), compiled, self.resolved)

    def _answer(self, side: Side) -> set[str]:
        """Bring the answers up to date, and return the nodes that were given another."""
        own = self._own_columns(side)
        before, self.answers = self.answers, own.answers() if own else {}
        return {
            key
            for key, each in read_log(self.copy).compiled.items()
            if any(before.get(parent) != self.answers.get(parent) for parent in each.questions)
        }

    def _with_faults(self, side: Side) -> Side:
        log, own = read_log(self.copy), self._own_columns(side)
        if said := next((each.error for each in log.compiled.values() if is_of_the_environment(each)), ""):
            raise DbtFailed(said)
        unanswered = (*(own.unanswered() if own else ()), *_asked_for_rows(log))
        faults = faults_in(log, self.copy, {each.asker for each in unanswered})
        return replace(side, unanswered=unanswered, faults=tuple(faults))

    def _with_incremental_forms(self, side: Side) -> Side:
        if not (keys := side.incremental_models - side.uncompiled):
            return side
        try:
            run = self.rounds.incremental_forms(keys, self.answers)
            if self._answer(side) & keys:
                run = self.rounds.incremental_forms(keys, self.answers)
            log = read_log(self.copy)
            if errors := [each.error for key, each in log.compiled.items() if each.error and key in keys]:
                raise DbtFailed(errors[0])
        except DbtFailed as failure:
            # dbt's words may quote SQL, so they stay out of the review.
            self.say(f"dbt can't compile the incremental forms: {' '.join(str(failure).split())}")
            return replace(side, notes=("Incremental models were compiled only as for a full refresh.",))
        sql = sql_of(run)
        orphans = (each for each in faults_in(log, self.copy, ()) if each.target)
        return replace(
            side,
            incremental={key: sql[key] for key in sorted(keys & sql.keys())},
            faults=tuple(dict.fromkeys((*side.faults, *orphans))),
        )


def _asked_for_rows(log: CompileLog) -> Iterator[Unanswered]:
    """Only a build can give a model its parents' rows. A source is the same then as now."""
    for asker, each in sorted(log.compiled.items()):
        unbuilt = (key for key in each.unbuilt if not key.startswith("source."))
        yield from (Unanswered(asker, key, "no_table") for key in unbuilt)
        yield from (Unanswered(asker, key, "stored_rows") for key in each.queried)
