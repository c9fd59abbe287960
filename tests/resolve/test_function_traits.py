"""A function is what its dialect's table says it is, whatever its name looks like."""

import pytest

from dbt_lineagex.sql.dialects import every_dialect
from dbt_lineagex.sql.dialects.function_table import NO_TRAITS, function_table
from tests.support.resolving import resolve


def kinds(dialect, call):
    [column] = resolve(f"select {call} as r from t", dialect).columns
    return " ".join(edge.kind for edge in column.direct)


@pytest.mark.parametrize("traits", list(every_dialect()), ids=lambda traits: traits.name)
def test_every_row_can_be_read(traits):
    table = function_table(traits)

    assert [name for name in table if name != name.lower() or "*" in name] == []
    assert [name for name in table if table.get(name) == NO_TRAITS] == []
    assert all(table.get(name).condition_positions(9) for name in table if table.get(name).conditions)


@pytest.mark.parametrize(
    ("dialect", "call"),
    [
        *(
            ("postgres", call)
            for call in ("bool_to_int(a)", "my_agg(a)", "total(a)", "unique_id(a)", "s.sum(a)")
        ),
        *(("clickhouse", call) for call in ("my_aggIf(a)", "lowerState(a)", "mapKeys(a)")),
        ("duckdb", "sumIf(a)"),
        ("tsql", "checksum(a)"),
        ("flink", "map_union(a)"),
        ("flink", "median(a)"),
        ("snowflake", "approx_percentile_estimate(a, 0.5)"),
        ("exasol", "bit_and(a, 1)"),
        ("bigquery", "hll_count.extract(a)"),
    ],
)
def test_these_are_no_aggregates(dialect, call):
    assert kinds(dialect, call) == "transformation"


@pytest.mark.parametrize(
    ("dialect", "call"),
    [
        *(("postgres", call) for call in ("pg_catalog.sum(a)", "my_agg(distinct a)", "range_agg(a)")),
        *(
            ("clickhouse", call)
            for call in ("uniqExactState(a)", "sumArrayOrNull(a)", "anyLastSimpleState(a)")
        ),
        ("postgres", "my_agg(a) filter (where true)"),
        ("redshift", "json_agg(a)"),
        ("sqlite", "total(a)"),
        ("duckdb", "max(a, 3)"),
        ("duckdb", "a.product()"),
        ("trino", "checksum(a)"),
        ("starrocks", "bitmap_union_count(a)"),
        ("flink", "json_arrayagg(a null on null)"),
        ("exasol", "group_concat(a separator ',')"),
        ("bigquery", "hll_count.merge(a)"),
        ("bigquery", "safe.sum(a)"),
    ],
)
def test_these_are_aggregates(dialect, call):
    assert kinds(dialect, call) == "aggregation"


@pytest.mark.parametrize(
    ("dialect", "call", "expected"),
    [
        ("clickhouse", "sumIfState(a, b)", "aggregation conditional"),
        ("clickhouse", "multiIf(a, b, c)", "conditional transformation transformation"),
        ("tsql", "choose(a, b)", "conditional transformation"),
        ("postgres", "choose(a, b)", "transformation transformation"),
    ],
)
def test_some_arguments_only_choose(dialect, call, expected):
    assert kinds(dialect, call) == expected


def test_a_star_is_a_whole_row_except_in_a_count():
    assert kinds("tsql", "count_big(*)") == ""
    assert kinds("snowflake", "count_nulls(*)") == " ".join(["transformation"] * 4)
