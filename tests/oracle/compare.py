"""The resolver's answer beside the server's."""

from collections.abc import Iterable
from dataclasses import dataclass

import psycopg

from dbt_lineagex.data.lineage import Edge
from dbt_lineagex.data.resolution import Resolution, Table, TableColumn
from dbt_lineagex.resolve.statement import resolve_query
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.parse import Unparsable, parse
from tests.oracle.generator import TABLES
from tests.oracle.server import Answer, Oracle

SCHEMA = "create schema other; " + "; ".join(
    f"create table {table} ({' bigint, '.join(columns)} bigint)" for table, columns in TABLES.items()
)


class Catalog:
    def table(self, parts: tuple[str, ...]) -> Table:
        name = ".".join(("public", *parts)[-2:])
        columns = tuple(TableColumn(column.strip('"'), "bigint") for column in TABLES.get(name, ()))
        return Table(name, columns, complete=name in TABLES)

    def functions(self, name: str) -> tuple[()]:
        return ()


@dataclass(frozen=True)
class Difference:
    kind: str
    detail: str


class Refused(Exception):
    """The server doesn't accept the query, so there is nothing to compare."""


def compare(oracle: Oracle, sql: str) -> Difference | None:
    try:
        truth = oracle.answer(sql)
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError) as error:
        raise Refused from error
    try:
        parsed = parse(sql, traits_of("postgres"))
    except Unparsable as error:
        return Difference(error.diagnostic.message, "the server accepts it")
    return first_difference(resolve_query(parsed, parsed.tree, Catalog()), truth)


def first_difference(ours: Resolution, truth: Answer) -> Difference | None:
    # The SQL is valid and every table is known, so there is nothing to warn of.
    for diagnostic in ours.diagnostics:
        if diagnostic.severity != "note":
            return Difference(diagnostic.code, diagnostic.message)
    names = [column.name for column in ours.columns]
    if names != truth.names:
        return Difference("names", f"{names}, not {truth.names}")
    for column, flow in zip(ours.columns, truth.columns, strict=True):
        for kind, found, wanted in (
            ("direct", sources(column.direct), flow.direct),
            ("referenced", sources((*ours.referenced, *column.referenced)), flow.referenced),
        ):
            if missing := wanted - found:
                return Difference(f"{kind} missing", f"{column.name} lacks {sorted(missing)}")
            if extra := found - wanted:
                return Difference(f"{kind} extra", f"{column.name} should not have {sorted(extra)}")
        if column.status != ("traced" if flow.direct else "constant"):
            return Difference("status", f"{column.name} is {column.status}")
    # Ours may list more: the tables of an unused CTE feed nothing, but the SQL needs them.
    if missing := truth.tables - set(ours.tables):
        return Difference("tables", f"lacks {sorted(missing)}")
    return None


def sources(edges: Iterable[Edge]) -> set[str]:
    """A guess is marked, so that it never counts as right."""
    return {f"{edge.node}.{edge.column}{'' if edge.certainty == 'certain' else '?'}" for edge in edges}
