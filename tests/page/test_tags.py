"""The view of a tag."""

from msgspec.structs import replace
from playwright.sync_api import expect

from tests.page import parity
from tests.support.questions import small, with_column, with_node

MODELS = {
    "s.open": "select a, lower(a) as lowered, md5(a) as hashed, case a when 0 then 1 end as band from raw.x",
    "s.last": "select max(lowered) as latest, count(hashed) as n from s.open where a > 0",
    "s.apart": "select d from raw.y",
}


def listed(viewer, title):
    links = viewer.panel.get_by_role("region", name=title, exact=True).get_by_role("link")
    return sorted(links.evaluate_all("all => all.map(each => each.title)"))


def test_a_meta_key_is_followed_and_hashed_and_steered_are_told_apart(viewer):
    lineage = with_column(small(MODELS), "raw.x.a", meta={"PII": True})
    lineage = with_column(lineage, "raw.y.d", meta={"pii": False})
    viewer.open(lineage)
    viewer.click("pii", "link", viewer.panel)
    assert listed(viewer, "Tagged") == ["raw.x.a"]
    assert listed(viewer, "Readable") == ["s.last.latest", "s.open.a", "s.open.lowered"]
    assert listed(viewer, "Hidden") == ["s.open.hashed"]
    assert listed(viewer, "Steered") == ["s.last.n", "s.open.band"]
    assert listed(viewer, "Rows that they decide") == ["s.last"]
    parity.check_tag(viewer, lineage, "pii")
    for column, words in {"hashed": "pii hashed from x.a", "band": "pii only steered by x.a"}.items():
        viewer.go(column=f"s.open.{column}")
        expect(viewer.panel.locator(".facts")).to_contain_text(words)


def test_a_nodes_tag_and_a_keys_value_are_followed_and_an_unknown_tag_says_so(viewer):
    lineage = with_column(small(MODELS), "raw.x.a", meta={"class": ["Secret", "old"]})
    source = next(node for node in lineage.nodes if node.id == "raw.y")
    lineage = with_node(lineage, "raw.y", about=replace(source.about, tags=("hr",), meta={"gdpr": "yes"}))
    viewer.open(lineage)
    for tag in ("hr", "gdpr", "class=secret"):
        assert parity.check_tag(viewer, lineage, tag)
    viewer.go(tagged="class=public")
    expect(viewer.panel).to_contain_text("No column or node has this tag")


def test_a_saved_place_never_becomes_a_formula_and_a_gap_is_named(viewer):
    lineage = small({"s.t": 'select a as "=1+1" from raw.x', "s.unread": "select a from raw.x"})
    lineage = with_node(with_column(lineage, "raw.x.a", tags=("pii",)), "s.unread", freshness="stale")
    viewer.open(lineage, tagged="pii")
    assert "'=1+1" in {row[1] for row in parity.check_tag(viewer, lineage, "pii")}
    expect(viewer.panel.locator(".notice")).to_contain_text("not fully known:unread")


def test_unreadable_sql_may_read_a_tagged_table_that_is_no_known_parent(viewer):
    lineage = small(MODELS | {"s.unread": "select a frm raw.x ("})
    lineage = with_column(with_node(lineage, "s.unread", tables=()), "raw.x.a", tags=("pii",))
    viewer.open(lineage, tagged="pii")
    expect(viewer.panel).to_contain_text("This may be incomplete")
