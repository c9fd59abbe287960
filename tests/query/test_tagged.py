import pytest
from msgspec.structs import replace

from dbt_lineagex import InputError, LineageGraph
from dbt_lineagex.data.lineage import About
from tests.support.questions import small, with_column, with_node


def pii(models, **marks):
    return with_column(small(models), "raw.x.a", **(marks or {"tags": ("pii",)}))


def ways(lineage, tag="pii"):
    return {f"{place.node}.{place.column}": place.way for place in LineageGraph(lineage).tagged(tag).places}


@pytest.mark.parametrize(
    ("expression", "way", "readable"),
    [
        ("a", "copy", True),
        ("lower(a)", "derived", True),
        ("to_jsonb(x)", "derived", True),
        ("lag(a) over (order by b)", "derived", True),
        ("hash_email(a)", "derived", True),
        ("hash(a)", "derived", True),
        ("digest(a, 'sha1')", "hashed", False),
        ("md5(a)", "hashed", False),
        ("encode(sha256(lower(a)::bytea), 'hex')", "hashed", False),
        ("md5(coalesce(a, '') || b)", "hashed", False),
        ("case when a is not null then md5(a) end", "hashed", False),
        ("md5(a) || a", "derived", True),
        ("coalesce(md5(a), a)", "derived", True),
        ("case when b > 0 then a else md5(a) end", "derived", True),
        ("md5(b) || a", "derived", True),
        ("count(distinct a)", "aggregated", False),
        ("string_agg(a, ',')", "aggregated", True),
        ("max(md5(a))", "hashed", False),
        ("max(a) || max(md5(a))", "aggregated", True),
        ("rank() over (order by a)", "derived", False),
    ],
)
def test_the_most_exposed_way_through_an_expression_wins(expression, way, readable):
    (place,) = LineageGraph(pii({"s.t": f"select {expression} as v from raw.x"})).tagged("pii").places
    assert (place.way, place.readable, place.has_tag) == (way, readable, False)


def test_a_hash_holds_across_ctes_and_models_until_a_raw_path_joins_it():
    lineage = pii(
        {
            "s.t": "with h as (select md5(a) as h, a from raw.x) select upper(h) as h, a from h",
            "s.copied": "select h from s.t",
            "s.mixed": "select h from s.t union all select a from s.t",
        }
    )
    assert ways(lineage) == {"s.t.h": "hashed", "s.t.a": "copy", "s.copied.h": "hashed", "s.mixed.h": "copy"}


def test_a_filter_is_a_use_but_no_place():
    tagged = LineageGraph(pii({"s.t": "select b from raw.x where a like '%@x'"})).tagged("pii")
    assert tagged.places == ()
    assert [(use.node, use.kinds) for use in tagged.row_uses] == [("s.t", ("filter",))]


def test_places_that_have_the_tag_are_told_from_those_that_lack_it():
    lineage = with_column(
        pii({"s.t": "select a from raw.x", "s.u": "select a from s.t"}), "s.t.a", tags=("PII",)
    )
    places = LineageGraph(lineage).tagged("Pii").places
    assert [(place.node, place.has_tag) for place in places] == [("s.t", True), ("s.u", False)]


def test_a_meta_key_counts_unless_it_is_switched_off():
    lineage = pii({"s.t": "select a, b, c from raw.x"}, meta={"pii": True, "level": "Secret"})
    lineage = with_column(lineage, "raw.x.b", meta={"pii": False, "level": "public"})
    assert ways(lineage) == ways(lineage, "level=secret") == {"s.t.a": "copy"}
    assert set(ways(lineage, "level")) == {"s.t.a", "s.t.b"}


def test_a_tag_that_only_a_table_has_stands_for_all_its_columns():
    lineage = with_node(small({"s.t": "select d from raw.y"}), "raw.y", about=replace(About(), tags=("pii",)))
    assert ways(lineage) == {"s.t.d": "copy"}


def test_a_misspelt_tag_gets_the_nearest_ones():
    with pytest.raises(InputError, match="The nearest: pii"):
        ways(pii({}), "pi")
    with pytest.raises(InputError, match="Columns have: pii"):
        ways(pii({}), "secret")


def test_a_stale_reader_may_hide_more_places():
    lineage = with_node(pii({"s.t": "select b from raw.x"}), "s.t", freshness="stale")
    assert LineageGraph(lineage).tagged("pii").may_be_incomplete
