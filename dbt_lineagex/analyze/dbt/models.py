"""Resolve a dbt project's models, each after the ones that its SQL reads.

`depends_on` gives the first order to try. It is incomplete in real projects, so a model that reads
one that isn't ready waits for it and is resolved again.
"""

from __future__ import annotations

import gc
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from dbt_lineagex.analyze.dbt.cache import Cache, Entry, Lookup, digest
from dbt_lineagex.analyze.dbt.directory import Directory
from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.shapes import shape
from dbt_lineagex.data.diagnostics import CODES, diagnose
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.sql.traits import Traits

if TYPE_CHECKING:
    from dbt_lineagex.analyze.dbt.one_model import ModelQuery

OldNames = Mapping[str, Mapping[str, str]]

_SQL_BEFORE_FREEING = 2_500_000
"""Its trees take about 200 MB. Most runs end before that, and save the time."""
_SQL_PER_COLLECTION = 1_500_000


class Models:
    def __init__(
        self, directory: Directory, traits: Traits, cache: Cache, *, sql_only: bool, old_names: OldNames
    ) -> None:
        self._directory = directory
        self._traits = traits
        self._cache = cache
        self._sql_only = sql_only
        self._old_names = old_names
        self._drafts = directory.drafts
        self._shapes: dict[str, tuple[Table, bytes]] = {}
        self._queries: dict[str, ModelQuery] = {}
        self._begun: set[str] = set()
        self._parsed = 0
        """Characters of SQL parsed. Each collection winds it back to `_SQL_BEFORE_FREEING`."""
        self.keys = {node: self._key(node) for node, draft in self._drafts.items() if draft.sql}
        """The cache key of each model that has SQL."""
        self.waiting = set(self.keys)
        for node, builder in directory.builders.items():
            if node not in self.keys and builder.kind in ("model", "snapshot"):
                code = "not_compiled" if builder.language == "sql" else "python_model"
                problem = diagnose(code, CODES[code][1])
                self._finish(node, Resolution(complete=False, diagnostics=(problem,), failure=code))

    def uncached(self) -> dict[str, int]:
        """The length of the SQL of each model that the cache has never seen."""
        return {
            node: len(self._drafts[node].sql)
            for node in sorted(self.keys)
            if self.keys[node] not in self._cache
        }

    def resolve(self, nodes: Iterable[str]) -> None:
        """Resolve these, and whatever they read that is still waiting."""
        for root in nodes:
            stack = [root]
            while stack:
                node = stack[-1]
                if node not in self.waiting:
                    stack.pop()
                    continue
                self._begun.add(node)
                if needed := self._unready(self._drafts[node].depends_on) or self._attempt(node):
                    stack += reversed(needed)

    def _key(self, node: str) -> bytes:
        return digest(
            (self._traits.name, self._sql_only, node, self._drafts[node].sql, *sorted(self._inlined(node)))
        )

    def _inlined(self, node: str) -> frozenset[str]:
        """An ephemeral model whose own SQL is unknown is read from the copy in its child instead."""
        ids = self._directory.ids
        pairs = self._directory.builders[node].inlined
        return frozenset(cte.lower() for cte, key in pairs if key in ids and self._drafts[ids[key]].sql)

    def _unready(self, nodes: Iterable[str]) -> list[str]:
        """One that is begun and still waiting is in a cycle with the model in hand."""
        return [node for node in nodes if node in self.waiting and node not in self._begun]

    def _find(self, node: str, names: Iterable[Sequence[str]]) -> list[str]:
        builder = self._directory.builders[node]
        return [self._directory.find(parts, builder) for parts in names]

    def _shape(self, node: str) -> tuple[Table, bytes]:
        if node not in self._shapes:
            table = self._table(self._drafts[node])
            self._shapes[node] = table, digest(table)
        return self._shapes[node]

    def _table(self, draft: Draft) -> Table:
        return shape(
            draft, self._traits, sql_only=self._sql_only, old_names=self._old_names.get(draft.id, {})
        )

    def _attempt(self, node: str) -> list[str]:
        """Resolve a model, or name the models that must come first."""
        if entry := self._cache.get(self.keys[node]):
            read = self._find(node, (lookup.parts for lookup in entry.lookups))
            if needed := self._unready(read):
                return needed
            if all(
                self._shape(table)[1] == lookup.shape
                for table, lookup in zip(read, entry.lookups, strict=True)
            ):
                self._finish(node, entry.resolution)
                return []

        resolution, asked = self._resolve(node, {})
        read = self._find(node, asked)
        if needed := self._unready(read):
            return needed
        if node in read and not resolution.failure:
            # An incremental model reads itself, and has the columns that it has just been seen to make.
            itself = self._table(structs.replace(self._drafts[node], resolution=resolution))
            if itself != self._shape(node)[0]:
                resolution = self._resolve(node, {node: itself})[0]
        lookups = tuple(
            Lookup(parts, self._shape(table)[1]) for parts, table in zip(asked, read, strict=True)
        )
        self._finish(node, self._cache.put(self.keys[node], Entry(lookups, resolution)).resolution)
        self._free_trees(node)
        return []

    def _resolve(self, node: str, instead: Mapping[str, Table]) -> tuple[Resolution, list[tuple[str, ...]]]:
        def find(parts: Sequence[str]) -> Table:
            table = self._directory.find(parts, self._directory.builders[node])
            return instead.get(table) or self._shape(table)[0]

        return self._query(node).resolve(find)

    def _free_trees(self, node: str) -> None:
        query = self._queries.pop(node)
        self._parsed += len(self._drafts[node].sql)
        if self._parsed > _SQL_BEFORE_FREEING:
            query.release()
            if self._parsed > _SQL_BEFORE_FREEING + _SQL_PER_COLLECTION:
                self._parsed = _SQL_BEFORE_FREEING
                gc.collect(0)

    def _query(self, node: str) -> ModelQuery:
        if node not in self._queries:
            # Importing sqlglot takes longer than all else in a run that finds everything cached.
            from dbt_lineagex.analyze.dbt.one_model import ModelQuery

            self._queries[node] = ModelQuery(self._drafts[node].sql, self._traits, self._inlined(node))
        return self._queries[node]

    def _finish(self, node: str, resolution: Resolution) -> None:
        draft = self._drafts[node]
        if resolution.failure:
            resolution = structs.replace(resolution, tables=tuple(sorted(draft.depends_on)))
        notes = [diagnose("stale", CODES["stale"][1])] if draft.freshness == "stale" else []
        for other in resolution.tables if not resolution.failure else ():
            if other != node and other in self.waiting and other in self._begun:
                notes.append(diagnose("cycle", f"it reads {other}, which depends on it", subject=(other,)))
        self._drafts[node] = structs.replace(draft, resolution=resolution, diagnostics=tuple(notes))
        self._shapes.pop(node, None)
        self.waiting.discard(node)

    def drafts(self) -> list[Draft]:
        """Relations that nothing declares count only if a finished model reads them."""
        read = {
            table for draft in self._drafts.values() if draft.resolution for table in draft.resolution.tables
        }
        return [draft for draft in self._drafts.values() if draft.kind != "external" or draft.id in read]
