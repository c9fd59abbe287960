import re

from msgspec.structs import replace

from dbt_lineagex.resolve.statement import resolve_query
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.parse import parse
from tests.oracle.compare import Catalog, first_difference
from tests.oracle.generator import generate
from tests.oracle.server import Flow
from tests.oracle.shrink import shrink
from tests.oracle.survey import examples, survey

QUERIES = 600


def test_generated_queries_have_the_lineage_that_postgres_gives_them(oracle):
    result = survey(oracle, QUERIES)
    assert not result.differing, "\n".join(examples(oracle, result, each=1))
    assert result.refused < QUERIES / 5


def test_the_quick_run_meets_every_hard_construct():
    queries = "\n".join(generate(seed) for seed in range(QUERIES))
    constructs = (
        *("full join", "right join", "natural", r"using \([^)]*\) as", r"lateral \(", "with recursive"),
        *("intersect", "except", "distinct on", r"window \w+ as", "rollup", "grouping sets", "within group"),
        *("with ordinality", "rows from", "values", "exists", r"to_jsonb\(", r"order by \d", r"\.\*"),
    )
    assert [construct for construct in constructs if len(re.findall(construct, queries)) < 5] == []


def test_the_server_tells_values_from_what_decides_the_rows(oracle):
    answer = oracle.answer("select id, (select e from u where e > a) as most from r right join s using (id)")
    keys = {"public.r.id", "public.s.id"}
    assert answer.names == ["id", "most"]
    assert answer.columns == [
        Flow({"public.s.id"}, keys),
        Flow({"public.u.e"}, keys | {"public.u.e", "public.r.a"}),
    ]


def test_a_wrong_answer_is_noticed(oracle):
    sql = "select a from r where b > 0"
    parsed = parse(sql, traits_of("postgres"))
    right = resolve_query(parsed, parsed.tree, Catalog())
    assert first_difference(right, oracle.answer(sql)) is None
    assert first_difference(replace(right, referenced=()), oracle.answer(sql)).kind == "referenced missing"
    assert first_difference(right, oracle.answer("select b as a from r where b > 0")).kind == "direct missing"


def test_a_failing_query_is_cut_down_to_its_cause():
    sql = "select a from (select 1, nullif(b, 2) from r where a > 0) as x order by 1"
    assert shrink(sql, lambda cut: cut.strip().startswith("select") and "(b" in cut) == "select(b)"
