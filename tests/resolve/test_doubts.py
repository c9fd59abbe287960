"""What is guessed, ambiguous or wrong is said so."""

import pytest

from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.parser.versions import MINOR
from tests.support.resolving import codes, named, resolve


def certainties(column):
    return {named(edge): edge.certainty for edge in column.direct}


def test_a_column_of_an_undescribed_table_is_guessed():
    result = resolve("select a, v, r.w from t, raw r")

    assert list(map(certainties, result.columns)) == [
        {"t.a": "certain"},
        {"raw.v": "guessed"},
        {"raw.w": "guessed"},
    ]
    assert codes(result) == []


def test_a_name_that_two_undescribed_tables_may_have_is_unknown():
    result = resolve("select v from one, two")

    assert certainties(result.columns[0]) == {"one.v": "ambiguous", "two.v": "ambiguous"}
    assert (result.columns[0].status, codes(result)) == ("unknown", ["unattributed_column"])


def test_a_bare_name_belongs_to_the_undescribed_table_that_the_query_qualifies_it_with():
    result = resolve("select v, w from one, two t where t.v > 0 and exists (select t.w from three t)")

    assert certainties(result.columns[0]) == {"two.v": "guessed"}
    assert certainties(result.columns[1]) == {"one.w": "ambiguous", "two.w": "ambiguous"}


def test_a_name_passes_through_a_star_over_an_undescribed_table():
    result = resolve("with q as (select * from raw) select v from q")

    assert (certainties(result.columns[0]), result.complete) == ({"raw.v": "guessed"}, True)


def test_a_star_over_an_undescribed_table_invents_no_column():
    result = resolve("select * except (v), 1 as one from raw", "bigquery")

    assert ([column.name for column in result.columns], result.complete) == (["one"], False)
    assert [(rest.node, rest.excluded) for rest in result.remainders] == [("raw", ("v",))]


@pytest.mark.parametrize(
    ("dialect", "sql", "columns"),
    [
        ("tsql", "select date_bucket(week, 1, at) as r from raw", ["at"]),
        ("snowflake", "select dateadd(day, 1, trunc(seen, month)), s.nextval from raw", ["seen"]),
        ("duckdb", "select list_transform(xs, x -> x + 1), note.upper() from raw", ["note", "xs"]),
        ("oracle", "select rownum, sysdate - seen from raw", ["seen"]),
        ("databricks", "select key, value from raw lateral view explode(m) e", ["m"]),
        ("bigquery", "select i.sku, _table_suffix from raw, unnest(items) i", ["items"]),
    ],
)
def test_a_word_is_not_guessed_to_be_a_column(dialect, sql, columns):
    result = resolve(sql, dialect)

    assert ([read.column.lower() for read in result.reads], codes(result)) == (columns, [])


@pytest.mark.parametrize(
    ("dialect", "sql", "code"),
    [
        ("postgres", "select nope from t", "missing_column"),
        ("postgres", "select a as v from t where v > 0", "missing_column"),
        ("postgres", "select a from t order by 2", "missing_column"),
        ("postgres", "select 1 from t join u using (a)", "missing_column"),
        ("postgres", "update t set nope = 1", "missing_column"),
        ("postgres", "insert into t (nope) values (1)", "missing_column"),
        ("duckdb", "select * exclude (nope) from t", "missing_column"),
        ("duckdb", "select * from t unpivot (v for k in (a, nope))", "missing_column"),
        ("snowflake", 'select "a" from t', "missing_column"),
        ("snowflake", "select trunc(a, nope) from t", "missing_column"),
        ("tsql", "with q as (select a from t) update q set b = 1", "missing_column"),
        ("postgres", "select q.a from t", "missing_relation"),
        ("postgres", "select t.a from t as q", "missing_relation"),
        ("postgres", "select q.* from t", "missing_relation"),
        ("postgres", "select sum(a) over w from t", "missing_relation"),
        ("postgres", "select id from t, u", "ambiguous_column"),
        ("snowflake", "select id from (select * from t, u)", "ambiguous_column"),
        ("postgres", "select a from t union select x, y from u", "width_mismatch"),
        ("postgres", "select * from u as q (p, q, r, s)", "width_mismatch"),
        ("postgres", "insert into t (a) select x, y from u", "width_mismatch"),
        ("postgres", "update t set (a, b) = (1, 2, 3)", "width_mismatch"),
        ("postgres", "select * from raw", "unexpanded_star"),
        ("postgres", "select to_json(raw) from raw", "unexpanded_star"),
        ("postgres", "select 1 from t natural join raw", "unexpanded_star"),
        ("postgres", "insert into t select * from raw", "unexpanded_star"),
        ("duckdb", "select columns('a') from raw", "unexpanded_star"),
        ("databricks", "select inline(a) from t", "unexpanded_star"),
        ("duckdb", "select unnest(a, recursive := true) from t", "unexpanded_star"),
        ("duckdb", "select unnest(a) from t where a.k > 0", "unexpanded_star"),
        ("hive", "select ${columns} from t", "unsupported"),
        ("hive", "select a_${suffix} from t", "unsupported"),
        ("hive", "select a from t ${filter}", "unsupported"),
        ("tsql", "select typo.name from raw", "missing_relation"),
        ("snowflake", "select * from t pivot (sum(a) for b in (any))", "unexpanded_star"),
        ("snowflake", "select identifier($name) from t", "unsupported"),
        ("snowflake", "select a from identifier($name)", "unsupported"),
        ("duckdb", "select columns(c -> length(c) > 1) from t", "unsupported"),
        ("duckdb", "select * replace (a) from t", "unsupported"),
        ("duckdb", "select 1 from (describe t)", "unsupported"),
        ("postgres", "select * from t, u", "duplicate_column"),
    ],
)
def test_a_problem_is_a_diagnostic(dialect, sql, code):
    assert code in codes(resolve(sql, dialect))


def test_a_missing_column_is_reported_where_it_stands_with_the_tables_searched():
    [problem] = resolve("select a,\n  nope from t join u on x = a").diagnostics

    assert (problem.severity, problem.line, problem.column) == ("error", 2, 3)
    assert (problem.message, problem.subject) == ("there is no column nope in t or u", ("t", "u", "nope"))


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "bigquery", "databricks", "athena", "tsql"])
def test_a_syntax_error_is_still_one_after_the_extended_parser_has_tried(dialect):
    with pytest.raises(Unparsable) as caught:
        resolve("select a\nfrom t where (", dialect)

    assert (caught.value.diagnostic.code, caught.value.diagnostic.line) == ("parse_error", 2)


def test_a_fingerprint_is_the_same_whichever_parser_has_read_the_statement():
    stock = resolve("select date_trunc('day', a) as r from t")
    extended = resolve("select date_trunc('day', a) as r, date_trunc(b, c) from t")

    assert stock.columns[0].formula == extended.columns[0].formula


@pytest.mark.parametrize(
    "sql",
    [
        "select upper(-> 'a' -> 'b') from t",
        pytest.param(
            "select var_map(a, b, c) from t",
            marks=pytest.mark.skipif(MINOR > 30, reason="it trips no newer sqlglot"),
        ),
    ],
)
def test_broken_sql_that_trips_the_parser_is_a_syntax_error(sql):
    with pytest.raises(Unparsable, match="syntax error"):
        resolve(sql, "duckdb")


@pytest.mark.parametrize(
    "sql",
    [
        "select unnest(a) from t",
        "select unnest(a, recursive := true) as x from t",
        "select * from (select unnest(a) from t)",
        "select x from (select unnest(a) from t) q (x)",
        'select "unnest(a)" from (select unnest(a) from t)',
        "select b from t where b in (select unnest(a))",
    ],
)
def test_unnest_is_one_column_where_nothing_suggests_a_struct(sql):
    result = resolve(sql, "duckdb")

    assert (len(result.columns), result.complete, codes(result)) == (1, True, [])


@pytest.mark.parametrize("sql", ["insert into t (a, z) select x, y from u", "update t set a = b, z = c"])
def test_writing_a_column_that_the_table_lacks_does_not_add_it(sql):
    result = resolve(sql)

    assert ([column.name for column in result.columns], codes(result)) == (["a"], ["missing_column"])


def test_a_syntax_error_deep_in_calls_is_found_at_once():
    with pytest.raises(Unparsable, match="syntax error"):
        resolve(f"select {'abs(' * 25}a b c{')' * 25} from t")
