from msgspec.structs import replace

from dbt_lineagex import LineageGraph
from dbt_lineagex.data.lineage import Exposure, Reader
from tests.support.build import lineage_of
from tests.support.questions import small, with_node


def listed(lineage):
    unused = LineageGraph(lineage).unused()
    return [
        {g.node: " ".join(g.columns) for g in groups if g.node != "raw.y"}
        for groups in (unused.unused, unused.final)
    ]


def test_final_models_are_listed_apart():
    lineage = small({"s.t": "select a, b from raw.x", "s.u": "with t as (select * from s.t) select a from t"})
    assert listed(lineage) == [{"raw.x": "c", "s.t": "b"}, {"s.u": "a"}]


def test_a_filter_a_star_and_a_mere_mention_are_all_reads():
    for sql in (
        "select a from raw.x where b > 0 order by c",
        "select * from raw.x",
        "select to_jsonb(x) as j from raw.x",
        "with idle as (select b, c from raw.x) select a from raw.x",
    ):
        assert listed(small({"s.t": sql}))[0] == {}, sql


def test_tests_and_exposures_read_columns():
    lineage = small(
        {"s.t": "select * from raw.x", "s.u": "select * from raw.x", "s.v": "select * from raw.x"}
    )
    tests = (
        Reader("t.1", "unique", node="s.t", columns=(("s.t", "a"),)),
        Reader("t.2", "singular", nodes=("s.u",)),
    )
    lineage = replace(lineage, tests=tests, exposures=(Exposure("e.1", "board", nodes=("s.v",)),))
    assert listed(lineage) == [{}, {"s.t": "b c"}]


def test_what_a_stale_or_unreadable_model_may_read_is_not_listed():
    lineage = small({"s.t": "select a from raw.x"})
    for changed in (with_node(lineage, "s.t", freshness="stale"), with_node(lineage, "s.t", resolved=False)):
        assert listed(changed)[0] == {}
        assert [gap.node for gap in LineageGraph(changed).unused().gaps] == ["s.t"]


def test_what_an_unexpanded_star_may_read_is_not_listed():
    lineage = lineage_of({"s.t": "select *, 1 as one from ext.x", "s.u": "select * from s.t"})
    assert listed(lineage)[0] == {}


def test_a_whole_row_is_read_although_no_known_column_comes_of_it():
    assert listed(small({"s.t": "select (cleaned(x)).* from raw.x x"}))[0] == {}


def test_a_model_that_only_reads_itself_is_final():
    lineage = small({"s.t": "select a, b, c from raw.x where a > (select max(t.a) from s.t)"})
    assert listed(lineage) == [{}, {"s.t": "b c"}]
