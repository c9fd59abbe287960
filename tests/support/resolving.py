"""Resolve one statement against a few tables, with nothing else around it."""

from sqlglot import exp

from dbt_lineagex.data.resolution import Table, TableColumn
from dbt_lineagex.resolve.statement import resolve_query, resolve_writes
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.parse import parse
from dbt_lineagex.sql.parser.grammar import Grammar

TABLES = {"t": "id a b c", "u": "id x y"}


class Tables:
    """`t` and `u` are described, and any other table is not."""

    def __init__(self, traits):
        self.traits = traits

    def table(self, parts):
        name = ".".join(parts).lower()
        columns = tuple(TableColumn(self.traits.stored(one, False)) for one in TABLES.get(name, "").split())
        return Table(name, columns, complete=name in TABLES)

    def functions(self, name):
        return ()


def resolve(sql, dialect="postgres"):
    """A query's result, or that of the table `t` for a write."""
    parsed = parse(sql, traits_of(dialect))
    if isinstance(parsed.tree, exp.DML):
        return resolve_writes(parsed, Tables(parsed.traits))["t"]
    return resolve_query(parsed, parsed.tree, Tables(parsed.traits))


def always_extended(monkeypatch):
    parse = Grammar.parse
    monkeypatch.setattr(
        Grammar, "parse", lambda self, tokens, sql, watched: parse(self, tokens, sql, watched=True)
    )


def named(edge):
    return f"{edge.node}.{edge.column}".lower()


def codes(resolution):
    return [diagnostic.code for diagnostic in resolution.diagnostics]
