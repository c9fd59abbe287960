"""Resolve statements, each once the relations that it reads are known. It serves dbt and scripts alike.

The caller says what a name means (`Find`), and gives each relation a task that works out its columns.
The methods that return a generator are parts of such tasks, to be run with `yield from`.

sqlglot is imported only when SQL must be parsed. That takes longer than a run that finds all in the cache.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import count, filterfalse
from typing import TYPE_CHECKING

from msgspec import structs

from dbt_lineagex.analyze.queries import Find, Query, RecordingCatalog
from dbt_lineagex.analyze.scheduler import R, Scheduler, T
from dbt_lineagex.analyze.standby import ask_standby
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.sql.secrets import holds_secret
from dbt_lineagex.sql.traits import Traits

if TYPE_CHECKING:
    from dbt_lineagex.sql.parse import Parsed

_OBJECTS_PER_COLLECTION = 5_000
"""So few are still in the processor's cache, and freeing them costs no more than leaving them."""
_QUERIES_BEFORE_COLLECTING = 10
"""The first collection has to look at the whole project, which the trees of one edit don't repay."""


class _Entry(Data, frozen=True, array_like=True):
    """A cached resolution. It holds only while all that it read has the same columns."""

    lookups: dict[tuple[str, ...], bytes]
    """Each name that the SQL asked for, and a digest of the table that it got."""
    resolution: Resolution


class Engine(Scheduler[R]):
    def __init__(
        self, task_of: Callable[[R], Iterator[R]], traits: Traits, functions: Sequence[Function], cache: Cache
    ) -> None:
        super().__init__(task_of)
        self._traits = traits
        self._functions = DeclaredFunctions(functions)
        self._cache = cache
        self._digests: dict[str, tuple[Table, bytes]] = {}
        self._parsed = count()

    def query(self, query: Query, find: Find[R], take: Callable[[Resolution], None]) -> Iterator[R]:
        """Give the query's lineage to `take`.

        An incremental model reads itself before its columns are known, and so does a cycle. The query is
        then resolved again once they are, and `take` gets the better result too.
        """
        resolution, catalog = (yield from self._cached(query, find)) or (yield from self._fresh(query, find))
        take(resolution)

        def again() -> Iterator[R]:
            if not catalog.is_current():
                query.key = query.key and digest((query.key, "again"))
                yield from self.query(query, find, take)

        self.after_unfinished(catalog.relations, again())

    def writes(
        self, statement: Parsed, find: Find[R], script: str
    ) -> Generator[R, None, dict[str, Resolution] | Diagnostic]:
        """The lineage of each table that the statement writes, by its id."""
        from dbt_lineagex.resolve.statement import resolve_writes
        from dbt_lineagex.sql.guard import guarded

        found, _ = yield from self._when_ready(
            lambda known: guarded(resolve_writes, statement, known), find, script
        )
        return found

    def _cached(
        self, query: Query, find: Find[R]
    ) -> Generator[R, None, tuple[Resolution, RecordingCatalog[R]] | None]:
        if (entry := self._cache.get(query.key, _Entry)) is None:
            return None
        _, catalog = yield from self._when_ready(lambda known: list(map(known.table, entry.lookups)), find)
        return (entry.resolution, catalog) if self._lookups(catalog) == entry.lookups else None

    def _fresh(
        self, query: Query, find: Find[R]
    ) -> Generator[R, None, tuple[Resolution, RecordingCatalog[R]]]:
        result, catalog = yield from self._when_ready(partial(self._resolve, query), find, query.script)
        resolution = failed(result) if isinstance(result, Diagnostic) else _with_file_lines(result, query)
        if query.key:
            secret = self._cache.holds_secret(query.sql, self._traits) or self._names_secret(catalog)
            entry = _Entry(self._lookups(catalog), resolution)
            resolution = self._cache.put(query.key, entry, _Entry, secret=secret).resolution
        return resolution, catalog

    def _resolve(self, query: Query, catalog: RecordingCatalog[R]) -> Resolution | Diagnostic:
        if answer := ask_standby(query, catalog, self._functions):
            return answer
        from dbt_lineagex.analyze.resolving import resolved

        # The entry points pause the collector, but only it can free the trees of earlier queries.
        is_due = not query.parsed and next(self._parsed) >= _QUERIES_BEFORE_COLLECTING
        if is_due and gc.get_count()[0] > _OBJECTS_PER_COLLECTION:
            gc.collect(0)
        return resolved(query, self._traits, catalog)

    def _lookups(self, catalog: RecordingCatalog[R]) -> dict[tuple[str, ...], bytes]:
        return {parts: self._digest(table) for parts, table in catalog.tables.items()}

    def _digest(self, table: Table) -> bytes:
        """Many statements read the same table."""
        if self._digests.get(table.id, (None,))[0] is not table:
            self._digests[table.id] = table, digest(table)
        return self._digests[table.id][1]

    def _names_secret(self, catalog: RecordingCatalog[R]) -> bool:
        """A table may be named by its URL, and a column without an alias by its expression."""
        tables = catalog.tables.values()
        names = [column.name for table in tables for column in table.columns]
        odd = [*(table.id for table in tables), *filterfalse(str.isidentifier, names)]
        return any(holds_secret(name, self._traits) for name in odd)

    def _when_ready(
        self, work: Callable[[RecordingCatalog[R]], T], find: Find[R], script: str = ""
    ) -> Generator[R, None, tuple[T, RecordingCatalog[R]]]:
        """Do the work, and wait for the relations that it read. If that changes them, do it again."""
        while True:
            catalog = RecordingCatalog(find, self._functions, script)
            result = work(catalog)
            needed = self.not_begun(catalog.relations)
            yield from needed
            if not needed or catalog.is_current():
                return result, catalog


def failed(diagnostic: Diagnostic) -> Resolution:
    return Resolution(complete=False, diagnostics=(diagnostic,), failure=diagnostic.code)


def _with_file_lines(resolution: Resolution, query: Query) -> Resolution:
    """Lining a template up with its SQL is slow enough to be worth the cache and the workers."""
    lines = SourceMap(query.sql, "", template=query.template).with_file_lines
    return structs.replace(resolution, steps=lines(resolution.steps), clauses=lines(resolution.clauses))
