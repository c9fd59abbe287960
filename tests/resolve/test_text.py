"""Steps and clauses keep their author's own words."""

import pytest

from tests.support.resolving import resolve


@pytest.mark.parametrize(
    ("dialect", "sql", "text"),
    [
        ("postgres", "select SUBSTR(a,1, 2)::TEXT as r from t", "SUBSTR(a,1, 2)::TEXT"),
        ("postgres", "select distinct on (b) now()-a r from t", "now()-a"),
        ("postgres", "select 1 + 1 as r", "1 + 1"),
        ("mysql", "select sql_calc_found_rows t . `a` as r from t", "t . `a`"),
        ("postgres", "select a is not distinct from b as r from t", "a is not distinct from b"),
        ("tsql", "select top (3) r = ISNULL(a, 0) from t", "ISNULL(a, 0)"),
        ("tsql", "select 'r' = a+1 from t", "a+1"),
        ("duckdb", "from t select r: a//2", "a//2"),
        ("bigquery", "select * replace (SAFE_CAST(a as int64) as id) from t", "SAFE_CAST(a as int64)"),
        ("bigquery", "select struct<p int64, q int64>(a, b) as r from t", "struct<p int64, q int64>(a, b)"),
        ("postgres", "update t set a = NULLIF(b,0), c = 1", "NULLIF(b,0)"),
        ("postgres", "update t set a = case when b then 1 end where c", "case when b then 1 end"),
        ("tsql", "update t set a += b*2", "a += b*2"),
        ("postgres", "update t set a = b::INT4 from u where x = 1", "b::INT4"),
        ("postgres", "update t set a = b is null", "b is null"),
        ("postgres", "update t set a = b::INT4", "b::INT4"),
        ("postgres", "merge into t using u on true when not matched then insert (a) values (x*2)", "x*2"),
    ],
)
def test_a_step_has_its_text_without_the_alias(dialect, sql, text):
    result = resolve(sql, dialect)

    assert result.steps[result.columns[0].step].text == text


@pytest.mark.parametrize(
    ("dialect", "sql", "text"),
    [
        ("postgres", "select e from t, UNNEST( a ) e", "UNNEST( a )"),
        ("postgres", "select key from t, jsonb_each(a->'k') e", "jsonb_each(a->'k')"),
        ("snowflake", "select value from t, lateral flatten(input=>a:k) f", "flatten(input=>a:k)"),
        ("databricks", "select e from t lateral view EXPLODE(split(a,',')) v as e", "EXPLODE(split(a,','))"),
        ("duckdb", "select p from t pivot (SUM( a ) for b in ('p'))", "SUM( a )"),
        ("duckdb", "select v from t unpivot (v for k in (a,b))", "unpivot (v for k in (a,b))"),
    ],
)
def test_a_table_function_or_pivot_is_a_step_of_its_own(dialect, sql, text):
    assert resolve(sql, dialect).steps[0].text == text


def test_steps_lead_through_ctes_with_their_lines():
    result = resolve("with q as (\n  select a *\n    2 as v from t\n)\nselect abs(v) as r from q")

    assert [(step.name, step.text, step.block, step.line, step.end_line) for step in result.steps] == [
        ("v", "a *\n    2", "q", 2, 3),
        ("r", "abs(v)", "", 5, 5),
    ]
    assert [(one.step, one.column) for step in result.steps for one in step.inputs] == [(-1, "a"), (0, "")]


def test_doubling_a_column_in_each_of_many_ctes_adds_one_step_each():
    ctes = ", ".join(f"q{i + 1} as (select v + v as v from q{i})" for i in range(60))

    assert len(resolve(f"with q0 as (select a as v from t), {ctes} select v from q60").steps) == 61


def test_each_mention_has_the_functions_around_it_as_spelled():
    [step] = resolve("select MD5(substr(a, 1, 2)) || a || trim(nvl(b, '')) as r from t", "snowflake").steps

    assert [(one.column, one.functions) for one in step.inputs] == [
        ("A", ("md5", "substr")),
        ("A", ()),
        ("B", ("trim", "nvl")),
    ]


def test_two_inputs_of_one_name_are_told_apart_by_their_spans():
    result = resolve("select p.v + q.v as r from (select a * 2 as v from t) p, (select x * 3 as v from u) q")

    assert [one.spans for one in result.steps[-1].inputs] == [((0, 3),), ((6, 9),)]


@pytest.mark.parametrize(
    ("item", "spans"),
    [("a", None), ("t.a", None), ("(a)", ((1, 2),)), ("a * /* a */ a", ((0, 1), (12, 13))), ("t['a']", ())],
)
def test_a_step_has_spans_unless_it_is_only_a_name(item, spans):
    [step] = resolve(f"select {item} as r from t", "duckdb").steps

    assert [one.spans for one in step.inputs] == [spans]


@pytest.mark.parametrize(
    ("dialect", "items", "names"),
    [
        ("mysql", "/* listagg( */ group_concat(a), 'string_agg(' || b", [("group_concat",), ()]),
        (
            "duckdb",
            "listagg(a), string_agg(b), group_concat(c)",
            [("listagg",), ("string_agg",), ("group_concat",)],
        ),
        ("postgres", "ceil(ceiling(a)), extract(year from b)", [("ceil", "ceiling"), ("extract",)]),
        (
            "postgres",
            "substr(substring(a from 2), 1), date_part('year', b)",
            [("substr", "substring"), ("date_part",)],
        ),
        (
            "postgres",
            "abs /* sqlglot.meta start=x */ (trim(a) /* sqlglot.meta name_span=0:3 */)",
            [("abs", "trim")],
        ),
        ("tsql", "try_convert(date, convert(varchar, a))", [("try_convert", "convert")]),
        ("databricks", "first(a, true), transform(b, x -> x)", [("first",), ("transform",)]),
    ],
)
def test_each_call_has_the_name_that_was_typed_for_it(dialect, items, names):
    result = resolve(f"select {items} from t", dialect)

    assert [step.inputs[0].functions for step in result.steps] == names


def test_a_clause_lists_the_calls_of_the_steps_that_feed_only_it():
    [where] = resolve("select a from (select a, score(b) as v from t) q where clean(v) > 0").clauses

    assert where.calls == ("clean", "score")


def test_clauses_have_their_text_line_and_variant():
    result = resolve(
        "select distinct a from t\n"
        "LEFT OUTER JOIN u on x = a\n"
        "where b > 0\n  and c > 0\n"
        "group by a\n"
        "having count(*) > 1\n"
        "order by 1 desc\n"
        "limit 3"
    )

    assert [(one.kind, one.text, one.line, one.end_line, one.variant) for one in result.clauses] == [
        ("distinct", "distinct", 1, 1, ""),
        ("join", "LEFT OUTER JOIN u on x = a", 2, 2, "left"),
        ("where", "where b > 0\n  and c > 0", 3, 4, ""),
        ("group_by", "group by a", 5, 5, ""),
        ("having", "having count(*) > 1", 6, 6, ""),
        ("order_by", "order by 1 desc", 7, 7, ""),
        ("limit", "limit 3", 8, 8, ""),
    ]


@pytest.mark.parametrize(
    ("dialect", "sql", "text"),
    [
        ("duckdb", "select a, sum(b) from t GROUP BY ALL", "GROUP BY ALL"),
        (
            "snowflake",
            "select a from t qualify rank() over (order by b)=1",
            "qualify rank() over (order by b)=1",
        ),
        ("tsql", "select top 3 a from t", "top 3"),
        ("tsql", "select a from t outer apply (select 1 as v) q", "outer apply (select 1 as v) q"),
        ("clickhouse", "select e from t left array join a as e", "left array join a as e"),
        (
            "oracle",
            "select a from t connect by prior id=c",
            "connect by prior id=c",
        ),
        ("duckdb", "select * from t PIVOT (sum(a) for b in (1))", "PIVOT (sum(a) for b in (1))"),
        ("postgres", "merge into t using u on a=x when matched then delete", "a=x"),
        ("postgres", "delete from t where a=1", "where a=1"),
        (
            "postgres",
            "merge into t using u on a=x when matched and y>0 then delete",
            "when matched and y>0 then",
        ),
    ],
)
def test_a_dialects_own_clause_has_its_text(dialect, sql, text):
    assert text in [clause.text for clause in resolve(sql, dialect).clauses]


@pytest.mark.parametrize(
    ("dialect", "sql", "texts"),
    [
        (
            "postgres",
            "insert into t (a) select x from u where y>0"
            " on conflict (id) where b do update set a=1 where t.c<5",
            {"where y>0", "on conflict (id) where b do update", "where t.c<5"},
        ),
        ("sqlite", "insert into t (a) values (1) on conflict do update set a=2 where c<5", {"where c<5"}),
        (
            "mysql",
            "insert into t (a) select x from u group by x on duplicate key update a=1",
            {"group by x"},
        ),
        (
            "postgres",
            "merge into t using u on a=x when matched and y>0 then update set a=y"
            " when not matched then insert (a) values (x)",
            {"a=x", "when matched and y>0 then", "WHEN NOT MATCHED"},
        ),
        (
            "oracle",
            "merge into t using u on (a=x) when matched then update set a=y where y>0",
            {"(a=x)", "where y>0"},
        ),
    ],
)
def test_each_condition_of_an_upsert_or_merge_has_its_own_text(dialect, sql, texts):
    actions = {"INSERT", "UPDATE", "MERGE", "ON CONFLICT UPDATE"}

    assert {clause.text for clause in resolve(sql, dialect).clauses} - actions == texts


def test_the_clauses_of_a_subquery_are_not_the_outermost_querys():
    result = resolve("select a from t where b > (select max(x) from u)")

    assert {(one.kind, one.block) for one in result.clauses} == {("where", ""), ("group_by", "subquery")}
