"""A query that is to be resolved, and the catalog that notes which tables it reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic

from dbt_lineagex.analyze.scheduler import R
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.resolution import Resolution, Table

if TYPE_CHECKING:
    from dbt_lineagex.resolve.core.catalog import Catalog
    from dbt_lineagex.sql.parse import Parsed

    Resolve = Callable[[Parsed, Catalog], Resolution]

Find = Callable[[tuple[str, ...]], tuple[Table, R | None]]
"""From a name in one statement to its table as known so far, and the relation to wait for, if any."""


@dataclass
class Query:
    """A SELECT. `names` and `inlined` are as for `resolve_query`."""

    sql: str
    names: Sequence[str] = ()
    inlined: frozenset[str] = frozenset()
    parsed: Parsed | None = None
    verbatim: bool = False
    in_context: Callable[[Parsed, Catalog, Resolve], Resolution] | None = None
    """Resolves it after the statements that run ahead of it."""
    template: str = ""
    """The file that dbt compiled it from."""
    script: str = ""
    """The path of the script that it is in, whose temporary functions it sees."""
    key: bytes = b""
    """A digest of all that the result depends on, apart from its tables. Without one it is not cached."""


class RecordingCatalog(Generic[R]):
    """The resolver's catalog. It notes each table that it gives out, since a result depends on no other."""

    def __init__(self, find: Find[R], functions: DeclaredFunctions, path: str) -> None:
        self._find = find
        self._functions = functions
        self._path = path
        self.tables: dict[tuple[str, ...], Table] = {}
        self.relations: list[R] = []

    def table(self, parts: tuple[str, ...]) -> Table:
        if parts not in self.tables:
            self.tables[parts], relation = self._find(parts)
            if relation is not None:
                self.relations.append(relation)
        return self.tables[parts]

    def functions(self, name: str) -> Sequence[Function]:
        return self._functions.called_from(self._path, name)

    def is_current(self) -> bool:
        """Whether it would still give the same tables."""
        return all(self._find(parts)[0] == table for parts, table in self.tables.items())
