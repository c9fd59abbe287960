"""Resolve one model's SQL, and note which relations it asked for."""

from __future__ import annotations

from collections.abc import Callable

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.resolve.statement import resolve_query
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.parser.limits import too_large
from dbt_lineagex.sql.traits import Traits

Parts = tuple[str, ...]


class ModelQuery:
    """Parsed once, though it is resolved again if it turns out to read a model that wasn't ready."""

    def __init__(self, sql: str, traits: Traits, inlined: frozenset[str]) -> None:
        self._sql = sql
        self._traits = traits
        self._inlined = inlined
        self._parsed: Parsed | None = None

    def resolve(self, find: Callable[[Parts], Table]) -> tuple[Resolution, list[Parts]]:
        catalog = _Recorder(find)
        try:
            self._parsed = self._parsed or parse(self._sql, self._traits, skipped_ctes=self._inlined)
            resolution = resolve_query(self._parsed, self._parsed.tree, catalog, inlined=self._inlined)
        except Unparsable as problem:
            resolution = _failed(problem.diagnostic)
        except RecursionError:
            resolution = _failed(too_large())
        except Exception as error:  # noqa: BLE001 - one model must not cost the others their lineage
            resolution = _failed(diagnose("internal_error", f"{type(error).__name__}: {error}"[:300], line=1))
        return resolution, list(catalog.asked)

    def release(self) -> None:
        """Take the tree apart. It is all cycles, and the collector takes far longer to free it."""
        if parsed := self._parsed:
            self._parsed = None
            parsed.tokens.clear()
            for node in list(parsed.tree.dfs()):
                node.parent = None


def _failed(diagnostic: Diagnostic) -> Resolution:
    return Resolution(complete=False, diagnostics=(diagnostic,), failure=diagnostic.code)


class _Recorder:
    def __init__(self, find: Callable[[Parts], Table]) -> None:
        self._find = find
        self.asked: dict[Parts, Table] = {}

    def table(self, parts: Parts) -> Table:
        if parts not in self.asked:
            self.asked[parts] = self._find(parts)
        return self.asked[parts]

    def function_columns(self, name: str) -> None:
        """A dbt project declares no table functions."""

    def aggregates(self, name: str) -> bool:
        return False
