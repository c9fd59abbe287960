"""The function tables, held against the engines' own catalogs."""

import sqlite3
from contextlib import closing

import duckdb

from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.dialects.function_table import function_table


def wrong_roles(dialect, rows):
    """Each row is a name and a role. The table must give an aggregate or window function one of its own."""
    roles = {}
    for name, role in rows:
        roles.setdefault(name.lower(), set()).add(role)
    table = function_table(traits_of(dialect))
    listed = {
        name: role if (role := table.get(name).role) in ("aggregate", "window") else "" for name in roles
    }
    assert sum(map(bool, listed.values())) > 15
    return {name: role for name, role in listed.items() if role not in (roles[name] - {""} or {""})}


def test_postgresql_s_aggregates_and_window_functions(postgres):
    with postgres.connect(postgres.new_database()) as connection:
        rows = connection.execute(
            "select proname, case prokind when 'a' then 'aggregate' when 'w' then 'window' else '' end"
            " from pg_proc"
        ).fetchall()

    assert wrong_roles("postgres", rows) == {}


def test_duckdb_s_aggregates_and_window_functions():
    """A macro's role isn't in the catalog. DuckDB 1 calls window functions aggregates, but they need OVER."""
    with duckdb.connect() as connection:

        def role(name):
            try:
                connection.sql(f'select "{name}"()')
            except duckdb.Error as error:
                return "window" if isinstance(error, duckdb.CatalogException) else "aggregate"
            return "aggregate"

        listed = connection.execute(
            "select distinct function_name, function_type from duckdb_functions()"
            " where function_type in ('scalar', 'aggregate', 'window')"
        ).fetchall()
        rows = [
            (name, role(name) if kind == "aggregate" else kind.replace("scalar", "")) for name, kind in listed
        ]

    assert wrong_roles("duckdb", rows) == {}


def test_duckdb_s_macros_that_aggregate():
    """Only an aggregate is refused in WHERE."""
    rows = []
    with duckdb.connect() as connection:
        macros = "select function_name, len(parameters) from duckdb_functions() where function_type = 'macro'"
        for name, count in connection.execute(macros).fetchall():
            try:
                connection.sql(
                    f'select 1 from range(1) t (a) where "{name}"({", ".join("a" * count)}) is null'
                )
            except duckdb.Error as error:
                rows += [name] if "cannot contain aggregates" in str(error) else []

    assert "geomean" in rows
    assert [name for name in rows if function_table(traits_of("duckdb")).get(name).role != "aggregate"] == []


def test_sqlite_s_aggregates_and_window_functions():
    """Its catalog gives both the type `w`, but only a window function is refused without OVER."""
    with closing(sqlite3.connect(":memory:")) as connection:

        def role(name, kind, count):
            if kind == "s":
                return ""
            try:
                connection.execute(f"explain select {name}({', '.join('1' * abs(count))})")
            except sqlite3.OperationalError:
                return "window"
            return "aggregate"

        listed = connection.execute("select name, type, narg from pragma_function_list").fetchall()
        rows = [(name, role(name, kind, count)) for name, kind, count in listed]

    assert wrong_roles("sqlite", rows) == {}
