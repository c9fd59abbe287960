"""The cases have every form that we read: DDL, routines, flows, semantic views and bulk moves too."""

import pytest

from dbt_lineagex.review.reviewer import review
from tests.cases.test_cases import CASES
from tests.diff.one_token_edits import side_of
from tests.support.fuzz import damaged_text, internal_errors, rounds
from tests.support.scripts import trace_files


@pytest.mark.parametrize("dialect", sorted({case["dialect"] for case in CASES}))
def test_a_damaged_script_is_traced_and_reviewed_or_refused_with_a_reason(dialect):
    scripts = [case["sql"] for case in CASES if case["dialect"] == dialect]
    for chance in rounds(len(scripts) // 4 + 5):
        script, other = chance.choices(scripts, k=2)
        sql = damaged_text(script, other, chance)
        assert internal_errors(trace_files({"case": sql}, dialect=dialect).lineage) == [], sql
        assert review(side_of(sql, dialect), side_of(sql, dialect)).diff.verdict == "none", sql
        review(side_of(script, dialect), side_of(sql, dialect))


@pytest.mark.parametrize(
    ("dialect", "sql", "code"),
    [
        ("databricks", "create view v as select 1 from lateral .f(1) as e (n)", "parse_error"),
        ("bigquery", "create view v as from t |> set a = |> drop a", "parse_error"),
        ("bigquery", "create view v as from t |> set = a", "parse_error"),
        ("bigquery", "create view v as select * from t unpivot (n for )", "unsupported"),
        ("snowflake", "create view v as select * from t pivot (sum(a) for )", "unsupported"),
        ("duckdb", "create view v as pivot t using sum(a)", "unsupported"),
        ("tsql", "create view v as select a from t outer apply dbo.", "parse_error"),
        ("trino", "create view v as select a from t for version from group by a", "parse_error"),
        ("duckdb", "create view v as unpivot t on a into", "parse_error"),
        ("clickhouse", "create view v as select columns() apply(max) from t", "unsupported"),
        ("hive", "from t insert into table t select a insert into table t", "parse_error"),
        ("hive", "from t insert into table t values (1)", "parse_error"),
        ("postgres", "update t set () = row(a, a)", "unsupported"),
        ("postgres", "update t set () = (select 1 as a)", "unsupported"),
    ],
)
def test_a_statement_that_lacks_a_part_is_reported(dialect, sql, code):
    traced = trace_files({"case": f"create table t (a int); {sql}"}, dialect=dialect)
    assert {found for found, _, _ in traced.problems} - {"unexpanded_star"} == {code}


def test_a_negated_star_is_an_expression_and_not_a_filter_of_names():
    traced = trace_files({"case": "create table t (a int); create view v as select not * as n from t"})
    assert traced.direct("public.v") == {"n": ["public.t.a"]}


def test_a_delete_that_names_no_table_changes_none():
    traced = trace_files({"case": "create table t (a int); delete * values a where a"}, dialect="exasol")
    assert (traced.problems, [node.referenced for node in traced.lineage.nodes]) == ([], [()])


def test_a_wrong_position_in_a_function_s_body_is_no_sure_error():
    function = "create function f() returns table (a int) as 'select a from t order by 5' language sql"
    traced = trace_files({"case": f"create table t (a int); {function}; create view v as select a from f()"})
    assert "unsupported" in {code for code, _, _ in traced.problems}
    assert internal_errors(traced.lineage) == []
