"""Parse and resolve one query. Importing this module imports sqlglot and the resolver."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dbt_lineagex.analyze.queries import Query, RecordingCatalog
from dbt_lineagex.analyze.second_tries import with_certain_errors
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.resolve.core.catalog import Catalog
from dbt_lineagex.resolve.statement import resolve_query
from dbt_lineagex.sql.guard import guarded
from dbt_lineagex.sql.parse import Parsed, parse
from dbt_lineagex.sql.traits import Traits


def resolved(query: Query, traits: Traits, catalog: RecordingCatalog[Any]) -> Resolution | Diagnostic:
    def by_itself(parsed: Parsed, known: Catalog) -> Resolution:
        return resolve_query(parsed, parsed.tree, known, query.names, query.inlined)

    def in_context(parsed: Parsed, known: Catalog) -> Resolution:
        return query.in_context(parsed, known, by_itself) if query.in_context else by_itself(parsed, known)

    def resolve() -> Resolution:
        query.parsed = query.parsed or parse(query.sql, traits, skipped_ctes=query.inlined)
        parsed = replace(query.parsed, verbatim=True) if query.verbatim else query.parsed
        return with_certain_errors(parsed, catalog, catalog.tables, in_context)

    return guarded(resolve)
