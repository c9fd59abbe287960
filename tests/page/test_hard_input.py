"""Odd names and enormous shapes."""

import re
import subprocess
import sys

from msgspec import json
from msgspec.structs import replace
from playwright.sync_api import expect

from dbt_lineagex.data.lineage import About, Column, Edge, Lineage, Node
from dbt_lineagex.outputs.page import render_page
from tests.support.questions import small, with_column, with_node

MARKUP = "</script><!--<b id='injected'>\"&amp;${x}`\\ #%+é.🙂"


def test_markup_in_names_sql_and_descriptions_stays_text(viewer):
    name = MARKUP.replace('"', '""')
    lineage = small({"s.t": f'select a + 1 as "{name}" from raw.x'})
    lineage = with_node(lineage, "s.t", about=About(description=MARKUP, tags=(MARKUP,), path=MARKUP))
    odd = Node(MARKUP, "model", "", MARKUP, MARKUP, tables=("s.t",))
    lineage = replace(
        with_column(lineage, "raw.x.a", description=MARKUP), project=MARKUP, nodes=(odd, *lineage.nodes)
    )
    viewer.open(lineage)
    assert MARKUP in viewer.cards()
    expect(viewer.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    viewer.card("s.t").locator(".row").click()
    viewer.page.reload()
    expect(viewer.panel.get_by_role("heading", level=2)).to_have_text(MARKUP)
    viewer.click("SQL", "tab")
    expect(viewer.panel.locator(".listing")).to_contain_text(name)
    viewer.go(node="s.t")
    expect(viewer.panel.locator(".description")).to_have_text(MARKUP)
    expect(viewer.page.locator("#injected")).to_have_count(0)


def test_names_that_javascript_objects_have_are_ordinary(viewer):
    viewer.open(
        small({"s.constructor": 'select a as __proto__, b as "toString" from raw.x'}),
        column="s.constructor.__proto__",
    )
    assert viewer.wires() == ["raw.x.a > s.constructor.__proto__"]


def test_a_long_name_is_shown_whole(viewer):
    name = "int_revenue__monthly_recurring_by_customer_segment"
    viewer.open(small({f"s.{name}": f"select a as {name} from raw.x"}))
    for label in viewer.card(f"s.{name}").get_by_text(name).all():
        assert label.evaluate("label => label.scrollWidth <= label.clientWidth")


def test_the_page_forbids_itself_the_network_and_is_the_same_every_time():
    lineage = small({"s.t": "select a from raw.x"})
    page = b"".join(render_page(lineage))
    policy = re.search(rb'Content-Security-Policy" content="([^"]*)"', page)[1].decode()
    allowed = {source for rule in policy.split(";") for source in rule.split()[1:] if "sha256" not in source}
    assert policy.startswith("default-src 'none'")
    assert allowed == {"'none'", "'unsafe-inline'", "data:", "blob:"}
    assert page == b"".join(render_page(lineage))


def test_an_empty_project_says_so(viewer):
    viewer.open(replace(small({}), nodes=()))
    expect(viewer.page.get_by_text("There are no nodes to show.")).to_be_visible()


def test_a_formula_that_doubles_at_every_step_is_shown_once_a_step(viewer):
    steps = [
        f"c{n} as (select l.a + r.a as a from c{n - 1} l join c{n - 1} r on l.a = r.a)" for n in range(1, 41)
    ]
    viewer.open(
        small({"s.t": f"with c0 as (select a from raw.x), {', '.join(steps)} select a from c40"}),
        column="s.t.a",
    )
    viewer.click("+32 more", within=viewer.panel)
    expect(viewer.panel.locator(".snippet")).to_have_count(40)


def copy_of(source: str, name: str, columns: list[str]) -> Node:
    copies = tuple(Column(column, "traced", (Edge(source, column, "identity"),)) for column in columns)
    return Node(f"s.{name}", "model", "", "s", name, columns=copies, tables=(source,))


def test_a_chain_of_5000_models_is_traced_from_its_middle(viewer):
    start = small({"s.m0": "select a from raw.x"})
    chain = [copy_of(f"s.m{n - 1}", f"m{n}", ["a"]) for n in range(1, 5001)]
    viewer.open(replace(start, nodes=(*start.nodes, *chain)), column="s.m2500.a")
    expect(viewer.panel).to_contain_text("2,500 columns in 2,500 nodes")
    assert viewer.wires() == ["raw.x.a > s.m2500.a", "s.m2500.a > s.m5000.a"]
    viewer.click("2,500 copies")
    assert {"s.m2490", "s.m5000"} < viewer.cards()
    assert len(viewer.cards()) <= 150


def test_the_last_of_5000_columns_is_found_and_traced(viewer):
    names = [f"c{n}" for n in range(5000)]
    root = Node(
        "raw.wide", "source", "", "raw", "wide", columns=tuple(Column(name, "root") for name in names)
    )
    viewer.open(replace(small({}), nodes=(root, copy_of("raw.wide", "t", names))), node="s.t")
    viewer.panel.get_by_role("searchbox").fill("c4999")
    viewer.click("c4999", "link", viewer.panel)
    assert viewer.wires() == ["raw.wide.c4999 > s.t.c4999"]


def test_models_that_read_each_other_are_drawn(viewer):
    nodes = (copy_of("s.b", "a", ["x"]), copy_of("s.a", "b", ["x"]))
    viewer.open(replace(small({}), nodes=nodes), column="s.a.x")
    assert viewer.wires() == ["s.a.x > s.b.x", "s.b.x > s.a.x"]


def test_the_page_can_be_made_while_python_exits_as_it_is_under_fal():
    """It has enough nodes to want threads."""
    script = """
import atexit, sys

@atexit.register
def write():
    import msgspec
    from dbt_lineagex.data.lineage import Lineage
    from dbt_lineagex.outputs.page import render_page
    sys.stdout.buffer.writelines(render_page(msgspec.json.decode(sys.stdin.read(), type=Lineage)))
"""
    nodes = tuple(Node(f"s.t{number}", "table", "", "s", f"t{number}") for number in range(300))
    lineage = Lineage(1, "test", "postgres", nodes=nodes)
    done = subprocess.run([sys.executable, "-c", script], input=json.encode(lineage), capture_output=True)
    assert (done.stderr, done.stdout) == (b"", b"".join(render_page(lineage)))
