"""`dbt-lineagex functions` lists what users defined, and where it is called."""

from pathlib import Path

import pytest

from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.dialects.function_table import function_table
from tests.engines.commands import answer, run
from tests.support.build import lineage_of
from tests.support.scripts import trace, trace_files


def uses(lineage):
    return {one.name: [(use.node, use.columns, use.clauses) for use in one.uses] for one in lineage.functions}


def test_a_function_is_found_in_every_clause():
    sql = """
        CREATE TABLE s.t (a INT, b INT, c AS computes(a));
        CREATE VIEW s.v AS WITH w AS (SELECT UPPER(inner_(a)) AS x, sifts(b) AS y, a FROM s.t)
        SELECT x, x || 'z' AS more, piece, (SELECT MAX(b) FROM s.t WHERE picks(b)) AS top
        FROM w JOIN s.t ON pairs(w.a) = t.a, LATERAL TABLE(cuts(t.b)) AS p (piece)
        WHERE keeps(x) AND y > 0 GROUP BY x, piece, groups_(y) HAVING sums(t.b) > 1 ORDER BY sorts(x)
    """
    assert uses(trace(sql, dialect="flink").lineage) == {
        "computes": [("s.t", ("c",), ())],
        "cuts": [("s.v", ("piece",), ("table_function", "group_by"))],
        "groups_": [("s.v", (), ("group_by",))],
        "inner_": [("s.v", ("x", "more"), ("where", "group_by", "order_by"))],
        "keeps": [("s.v", (), ("where",))],
        "pairs": [("s.v", (), ("join",))],
        "picks": [("s.v", ("top",), ("where",))],
        "sifts": [("s.v", (), ("where", "group_by"))],
        "sorts": [("s.v", (), ("order_by",))],
        "sums": [("s.v", (), ("having",))],
    }


def test_in_a_grouped_flink_query_a_call_on_an_ungrouped_column_aggregates():
    traced = trace(
        "CREATE VIEW s.v AS SELECT tidy(k) AS x, mean(a) AS y FROM s.t GROUP BY k", dialect="flink"
    )
    assert [traced.column(f"s.v.{name}").direct[0].kind for name in "xy"] == ["transformation", "aggregation"]


def test_each_job_that_fills_a_sink_is_listed_with_its_own_function():
    job = "CREATE TEMPORARY FUNCTION f AS '{}';\nINSERT INTO s.sink SELECT F(a) FROM s.t;"
    files = {"ddl": "CREATE TABLE s.t (a INT); CREATE TABLE s.sink (x INT)"}
    files |= {"one": job.format("a.Old"), "two": job.format("a.New"), "zwei": job.format("a.New")}
    functions = trace_files(files, dialect="flink").lineage.functions
    assert [(one.implementation, [use.path for use in one.uses]) for one in functions] == [
        ("a.Old", ["one.sql"]),
        ("a.New", ["two.sql", "zwei.sql"]),
    ]


def test_a_dbt_model_s_calls_are_listed_without_the_built_ins():
    sql = "select util.mask(a) as m, tidy(b) as n, pg_typeof(a), btrim(b), pg_catalog.age(a) from raw.x"
    lineage = lineage_of({"s.t": sql}, tables={"raw.x": "a b"})
    assert uses(lineage) == {"tidy": [("s.t", ("n",), ())], "util.mask": [("s.t", ("m",), ())]}
    assert not any(function.declared for function in lineage.functions)


@pytest.mark.parametrize(
    ("dialect", "calls"),
    [
        ("flink", "SPLIT_INDEX(a, ',', 1), PROCTIME(), TUMBLE_START(a, b), JSON_VALUE(a, '$'), COLLECT(a)"),
        ("exasol", "ZEROIFNULL(a), HASHTYPE_MD5(a), ST_AREA(a), SYS_CONNECT_BY_PATH(a, '/'), MUL(a)"),
        ("duckdb", "list_cosine_similarity(a, b), bar(a, 1, 2)"),
        ("snowflake", "system$typeof(a), ratio_to_report(a) over (), snowflake.cortex.sentiment(a)"),
        ("bigquery", "safe.log(a), st_area(a), net.ip_from_string(a)"),
    ],
)
def test_built_ins_that_the_parser_lacks_are_not_user_defined(dialect, calls):
    lineage = trace(f"CREATE VIEW s.v AS SELECT {calls}, mine(a) FROM s.t", dialect=dialect).lineage
    assert [function.name.lower() for function in lineage.functions] == ["mine"]


def test_without_a_list_of_built_ins_only_sure_functions_are_listed():
    sql = "CREATE FUNCTION twice AS (x) -> 2 * x; CREATE VIEW s.v AS SELECT twice(a), intHash32(a) FROM s.t"
    assert list(uses(trace(sql, dialect="clickhouse").lineage)) == ["twice"]


def test_postgresql_s_documented_functions_are_all_known(postgres):
    with postgres.connect(postgres.new_database()) as connection:
        rows = connection.execute(
            "select proname from pg_proc"
            " where prokind in ('a', 'w') or proname ~ '^(regexp|to|make|json)_' and prorettype <> 2281"
        ).fetchall()
    assert len(rows) > 100
    assert [name for (name,) in rows if not function_table(traits_of("postgres")).may_be_built_in(name)] == []


def test_a_declared_function_is_found_even_if_another_engine_has_its_name():
    sql = """
        CREATE FUNCTION s.soundex(t text) RETURNS text LANGUAGE sql AS $$ select t $$;
        CREATE FUNCTION s.soundex(n int) RETURNS text AS 'select 1' LANGUAGE sql;
        CREATE VIEW s.v AS SELECT soundex(a) AS x, 'soundex(a)' AS y FROM s.t;
    """
    lineage = trace(sql).lineage
    assert uses(lineage) == {"s.soundex": [("s.v", ("x",), ())]}
    assert lineage.functions[0].signatures == ("(t text) -> text", "(n int) -> text")


def test_a_function_with_a_built_in_s_name_is_found_wherever_it_is_called():
    sql = """
        CREATE FUNCTION soundex(t text) RETURNS text AS 'select 1' LANGUAGE sql;
        CREATE FUNCTION nvl2(a text, b text, c text) RETURNS text AS 'select 1' LANGUAGE sql;
        CREATE TABLE s.t (a text, g text GENERATED ALWAYS AS (upper(soundex(a))) STORED);
        CREATE VIEW s.v AS SELECT nvl2(a, a, /*
            soundex(a) */ $$soundex(a)$$) AS x FROM (SELECT a, SOUNDEX(a) AS k FROM s.t) q WHERE k > 'A';
    """
    assert uses(trace(sql).lineage) == {
        "nvl2": [("s.v", ("x",), ())],
        "soundex": [("s.t", ("g",), ()), ("s.v", (), ("where",))],
    }


@pytest.mark.parametrize(
    ("dialect", "sql", "facts"),
    [
        ("flink", "CREATE TEMPORARY SYSTEM FUNCTION f AS 'm.f' LANGUAGE PYTHON", ("", "python", "m.f", ())),
        ("spark", "CREATE FUNCTION f AS 'a.B' USING JAR 's3://a/b.jar'", ("", "java", "a.B", ())),
        (
            "exasol",
            "CREATE R SET SCRIPT f (...) EMITS (n INT) AS\nx\n/",
            ("table_aggregate", "r", "", ("N",)),
        ),
        (
            "exasol",
            "CREATE FUNCTION f (n INT) RETURN INT IS\nBEGIN RETURN n; END f;\n/",
            ("scalar", "", "", ()),
        ),
        (
            "postgres",
            "CREATE FUNCTION f() RETURNS TABLE (A int) AS $$ $$ LANGUAGE sql",
            ("table", "sql", "", ("a",)),
        ),
        ("postgres", "CREATE FUNCTION f(OUT a int, OUT b int) AS ''", ("scalar", "", "", ("a", "b"))),
        ("postgres", "CREATE AGGREGATE f (int) (sfunc = g, stype = int)", ("aggregate", "", "", ())),
        ("duckdb", "CREATE MACRO f(n) AS TABLE SELECT n", ("table", "", "", ())),
        ("bigquery", "CREATE TABLE FUNCTION f(n INT64) AS (SELECT n)", ("table", "", "", ())),
        (
            "snowflake",
            "CREATE FUNCTION f() RETURNS INT LANGUAGE JAVA HANDLER = 'A.b'",
            ("scalar", "java", "A.b", ()),
        ),
        (
            "tsql",
            "CREATE FUNCTION f(@n INT) RETURNS @t TABLE (a INT) AS BEGIN RETURN END",
            ("table", "", "", ("a",)),
        ),
    ],
)
def test_a_declaration_tells_what_a_function_is(dialect, sql, facts):
    [found] = trace(sql, dialect=dialect).lineage.functions
    assert (found.kind, found.language, found.implementation, found.result_columns) == facts


def test_the_command_prints_each_function_with_its_uses():
    Path("job.sql").write_text(
        "CREATE FUNCTION hide AS 'a.Hide';\nCREATE FUNCTION spare AS 'a.\x1b[31mSpare';\n"
        "CREATE TABLE s.t (a INT);\nCREATE VIEW s.v AS SELECT hide(a) AS x FROM s.t WHERE hide(a) > other(a);"
    )
    run("sql", "job.sql", "--dialect", "flink")
    assert run("functions").stdout.splitlines() == [
        *(
            "hide  java",
            "  declared  job.sql:1",
            "  class     a.Hide",
            "  used by   s.v (job.sql): x; in where",
            "",
        ),
        *("other  called, but not declared in the project", "  used by  s.v (job.sql): in where", ""),
        *("spare  java", "  declared  job.sql:2", "  class     a.\\x1b[31mSpare", "  used by   nothing", ""),
        "3 user-defined functions.",
    ]
    use = answer("functions")["functions"][0]["uses"][0]
    assert use == {"node": "s.v", "columns": ["x"], "clauses": ["where"], "path": "job.sql"}
