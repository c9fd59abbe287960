"""Paths and dbt selectors, in every question."""

import json
from contextlib import suppress

import pytest
from msgspec.structs import replace

import dbt_lineagex
from dbt_lineagex import InputError, LineageGraph
from dbt_lineagex.data.lineage import About
from tests.support.fuzz import damaged_text, rounds
from tests.support.questions import ask, saved, small, with_node

STAGING = "stg_customers stg_orders stg_payments"


@pytest.fixture(scope="module")
def folder(shop):
    return shop / "target" / "lineage"


@pytest.fixture(scope="module")
def graph(folder):
    return dbt_lineagex.load(folder)


def changed(graph, text):
    return " ".join(sorted({one.node.rpartition(".")[2] for one in graph.impact(text).changed}))


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("source:raw.orders", "orders"),
        ("source:shop.raw.orders", "orders"),
        ("source:raw.c*", "coupons customers"),
        ("source:raw", "coupons customers orders payments"),
        ("stg_*", STAGING),
        ("shop.stg_*", STAGING),
        ("models/stg_*.sql", STAGING),
        ("path:models/stg_orders.sql", "stg_orders"),
        ("./models/../models/stg_orders.sql", "stg_orders"),
        ("models\\stg_orders.sql", "stg_orders"),
        ("stg_orders.sql", "stg_orders"),
        ("file:stg_orders", "stg_orders"),
        ("model.shop.stg_orders rpt_revenue", "rpt_revenue stg_orders"),
        ("package:shop,config.materialized:ephemeral", "eph_contacts"),
        ("+stg_orders", "orders stg_orders"),
        ("1+rpt_revenue", "fct_orders rpt_revenue"),
        ("stg_orders+", "stg_orders"),
        ("stg_orders+,rpt_*", "rpt_revenue"),
        ("+exposure:revenue_dashboard,stg_*", "stg_orders stg_payments"),
        ("@mailing_list,resource_type:source", "customers"),
    ],
)
def test_what_a_selector_stands_for(graph, text, nodes):
    assert changed(graph, text) == nodes


def test_a_path_may_start_in_the_project_in_the_current_folder_or_at_the_root(graph, shop, monkeypatch):
    whole = graph.impact("stg_orders")
    monkeypatch.chdir(shop / "models")
    for path in ("models/stg_orders.sql", "../models/stg_orders.sql", shop / "models/stg_orders.sql"):
        assert graph.impact(str(path)) == whole
    assert changed(graph, ".") == changed(graph, "models/") == changed(graph, "package:shop")


def test_a_yaml_file_stands_for_what_it_defines_or_describes(graph):
    assert changed(graph, "models/schema.yml") == "coupons customers dim_customers orders payments stg_orders"


def test_folders_tags_and_packages():
    lineage = replace(small({"s.t": "select a from raw.x", "s.u": "select a from s.t"}), project="shop")
    own = About(("model.shop.t",), "shop", "models/my marts/t.sql", tags=("daily",))
    lineage = with_node(lineage, "s.t", about=own)
    graph = LineageGraph(with_node(lineage, "s.u", about=About(("model.ads.u",), "ads", "models/stg/u.sql")))
    for text in ("tag:daily", "models", "models/my marts", "models/**/t.sql", "package:this"):
        assert changed(graph, text) == "t", text
    for text in ("package:ads", "ads", "stg", "ads.stg.*", "dbt_packages/ads", "models/stg/u.sql"):
        assert changed(graph, text) == "u", text


def test_a_column_s_tag_selects_the_column(graph):
    assert graph.impact("tag:pii") == graph.impact("raw.customers.email")


@pytest.mark.parametrize(
    "text",
    ["revenue_dashboard", "+exposure:revenue_dashboard", "exposure.shop.revenue_dashboard", "rpt_revenue"],
)
def test_a_trace_of_an_exposure_or_a_model_has_all_its_columns(graph, text):
    trace = graph.trace(text)
    assert [str(one) for one in trace.traced] == [
        "analytics.rpt_revenue.month",
        "analytics.rpt_revenue.revenue",
    ]
    assert [step.name for step in trace.steps[:2]] == ["month", "revenue"]
    assert set(trace.sources) == {*graph.trace("month").sources, *graph.trace("rpt_revenue.revenue").sources}


@pytest.mark.parametrize("form", ["text", "json", "csv", "mermaid"])
def test_every_format_takes_them(folder, form):
    assert "revenue" in ask(folder, "trace", "models/rpt_revenue.sql", "--format", form).stdout
    assert "is_deleted" in ask(folder, "trace", "source:raw.orders", "--format", form).stdout
    assert ask(folder, "impact", "exposure:revenue_dashboard", "--format", form).exit_code == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("state:modified+", "can't answer `state:`.*use `diff`"),
        ("tag:nope", "Nothing matches 'tag:nope'. There are: pii"),
        ("exposure:nope", "There are: revenue_dashboard"),
        ("models/nope.sql", "is defined in 'models/nope.sql'"),
        ("macros/money.sql", "a change to a macro"),
        ("stg_orders stg_ordrs+", "The nearest names"),
        ("stg_orders,rpt_revenue", "Nothing matches all the parts"),
        ("+stg_orders.order_id", "apply to nodes"),
        *((odd, "No|can't") for odd in ("", " ", "+", ",", "tag:", "path:", "[", "a\0/b", "source:a.b.c.d")),
    ],
)
def test_what_matches_nothing_is_refused(graph, folder, text, said):
    with pytest.raises(InputError, match=said):
        graph.impact(text)
    for command in (["check"], ["unused"], ["tagged", "pii"]):
        done = ask(folder, *command, "--select", text)
        assert (done.exit_code, done.stdout) == (2, "")


def test_a_damaged_selector_selects_something_or_is_refused_with_a_reason(graph):
    selectors = (
        "source:shop.raw.c* 2+stg_orders+1,tag:pii @fct_orders config.materialized:view,package:this",
        "path:~/../models/**/stg_[a-o]?ders.sql file:stg_orders exposure:* fqn:shop.* models\\x\0.sql",
        'analytics."stg_orders".order_id `raw`.[orders].* shop:stg_orders.amount.part resource_type:test',
    )
    answered = 0
    for chance in rounds(300):
        words = chance.choices(" ".join(selectors).split(), k=chance.randint(1, 2))
        text = damaged_text(" ".join(words), chance.choice(selectors), chance)
        text = text.replace(" ", "") if chance.random() < 0.7 else text
        with suppress(InputError):
            assert graph.impact(text).changed, text
            answered += 1
        with suppress(InputError):
            graph.trace(text)
        with suppress(InputError):
            graph.unused(select=[text])
    assert answered


def test_unused_and_tagged_keep_to_the_selection(graph):
    unused = graph.unused(select=["stg_*"])
    assert [(one.node, one.columns) for one in (*unused.unused, *unused.final)] == [
        ("analytics.stg_payments", ("payment_id", "method"))
    ]
    tagged = graph.tagged("pii", select=["models/dim_customers.sql", "mailing_list"])
    assert [place.column for place in tagged.places] == ["email_domain", "contact", "email_hash"]
    assert (tagged.row_uses, tagged.places_elsewhere) == ((), 3)


def test_check_fails_only_on_the_errors_of_the_selection(tmp_path):
    folder = saved(small({"s.bad": "select nope from raw.x", "s.good": "select a from raw.x"}), tmp_path)
    assert ask(folder, "check", "-s", "good").stdout == "Checked 1 node: 0 errors and 0 warnings.\n"
    done = ask(folder, "check", "-s", "good", "-s", "models/bad.sql", "--format", "json")
    assert (done.exit_code, [error["node"] for error in json.loads(done.stdout)["errors"]]) == (1, ["s.bad"])
