"""The resolver's catalog. It notes each table that it gives out, since a result depends on nothing else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic

from dbt_lineagex.analyze.scheduler import R
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.resolution import Table

Find = Callable[[tuple[str, ...]], tuple[Table, R | None]]
"""From a name in one statement to its table as known so far, and the relation to wait for, if any."""


class RecordingCatalog(Generic[R]):
    def __init__(self, find: Find[R], functions: DeclaredFunctions) -> None:
        self._find = find
        self._functions = functions
        self.tables: dict[tuple[str, ...], Table] = {}
        self.relations: list[R] = []

    def table(self, parts: tuple[str, ...]) -> Table:
        if parts not in self.tables:
            self.tables[parts], relation = self._find(parts)
            if relation is not None:
                self.relations.append(relation)
        return self.tables[parts]

    def functions(self, name: str) -> Sequence[Function]:
        return self._functions.named(name)

    def is_current(self) -> bool:
        """Whether it would still give the same tables."""
        return all(self._find(parts)[0] == table for parts, table in self.tables.items())
