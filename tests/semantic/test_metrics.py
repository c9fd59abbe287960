"""The semantic layer of shop/, which real dbt parses once in each YAML spec. Variations edit the manifest."""

import copy
import json
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from dbt_lineagex import LineageGraph
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import SEMANTIC_KINDS
from dbt_lineagex.inputs.dbt.artefacts import Manifest
from dbt_lineagex.inputs.dbt.manifest_index import ManifestIndex
from dbt_lineagex.outputs.json_files import output_dict
from dbt_lineagex.outputs.summary import summary_line
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import every_dialect
from tests.support.build import without_sql
from tests.support.dbt import ROOT, run_dbt
from tests.support.fuzz import damaged_json, internal_errors, rounds
from tests.support.questions import ask, saved, with_column

SHOP = Path(__file__).parent / "shop"


def parsed(spec, folder, venv=None):
    """The models have no Jinja, so their code is their compiled SQL."""
    project = shutil.copytree(SHOP, folder / "shop")
    run_dbt(project, "parse", venv=venv, env={"SPEC": spec}, forked=not venv)
    manifest = json.loads((project / "target/manifest.json").read_bytes())
    for node in manifest["nodes"].values():
        node["compiled_code"] = node["raw_code"]
    return manifest | {"macros": {}, "docs": {}}


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    return parsed("older", tmp_path_factory.mktemp("older"))


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    return parsed("newer", tmp_path_factory.mktemp("newer"), ROOT / ".venvs/dbt-1.12")


def project_of(manifest):
    index = ManifestIndex(msgspec.convert(manifest, Manifest))
    return index.project({key: node.compiled_code for key, node in index.nodes.items()}, {}, project_dir=SHOP)


@pytest.fixture(scope="module")
def shop(older):
    return analyze(project_of(older))


def edited(manifest, name, old, new):
    """`name` is as in `metric.revenue`. The edit is made in its JSON."""
    kind, _, name = name.partition(".")
    part = {"model": "nodes", "saved_query": "saved_queries"}.get(kind, f"{kind}s")
    key = f"{kind}.shop.{name}"
    text = json.dumps(manifest[part][key])
    assert old in text
    return manifest | {part: manifest[part] | {key: json.loads(text.replace(old, new))}}


def diff_of(base, head):
    return review(Side(project_of(base)) if isinstance(base, dict) else base, Side(project_of(head))).diff


def reached(diff):
    nodes = {one.id for one in diff.nodes_changed} | {r.node for one in diff.impacts for r in one.reaches}
    return {node.partition(":")[2] for node in nodes if node.startswith(("metric:", "saved_query:"))}


def columns_behind(lineage, name):
    """The models' columns that make its values, and the others that it needs."""
    trace = LineageGraph(lineage).trace(name)
    values = {f"{step.node}.{step.name}" for step in trace.steps if step.is_column}
    return tuple(
        " ".join(sorted(column[2:].lower() for column in columns if column.lower().startswith("s.")))
        for columns in (values, set(map(str, trace.row_columns)) - values)
    )


TO_CUSTOMERS = "customers.id customers.segment orders.customer_id orders.ordered_at"
READS = {
    "revenue": ("orders.amount", "orders.ordered_at"),
    "spend": ("orders.cost", "orders.ordered_at"),
    "order_count": ("", "orders.ordered_at"),
    "large_order": ("orders.amount", "orders.ordered_at"),
    "balance": ("balances.balance", "balances.counted_on balances.customer_id"),
    "paid_revenue": ("orders.amount", "days.date_day orders.id orders.ordered_at orders.status"),
    "european_revenue": (
        "orders.amount",
        "countries.code countries.continent customers.country_code customers.id orders.customer_id"
        " orders.ordered_at",
    ),
    "gold_revenue": (
        "orders.amount",
        "orders.customer_id orders.ordered_at tiers.customer_id tiers.tier tiers.valid_from tiers.valid_to",
    ),
    "recent_revenue": ("orders.amount", "days.date_day days.fiscal_year orders.ordered_at"),
    "regulars_revenue": (
        "orders.amount",
        "orders.customer_id orders.ordered_at visits.customer_id visits.id visits.seen_at",
    ),
    "paid_share": ("orders.amount", "orders.ordered_at orders.status"),
    "revenue_per_visit": ("orders.amount visits.id", f"{TO_CUSTOMERS} visits.customer_id visits.seen_at"),
    "profit": ("orders.amount orders.cost", "orders.ordered_at"),
    "growth": ("orders.amount orders.cost", "days.date_day orders.ordered_at"),
    "weekly_revenue": ("orders.amount", "days.date_day orders.ordered_at"),
    "visit_to_order": (
        "visits.id",
        "orders.channel orders.customer_id orders.ordered_at visits.channel visits.customer_id"
        " visits.seen_at",
    ),
}


@pytest.mark.parametrize("metric", READS)
def test_a_metric_reads_just_its_own_columns(shop, metric):
    assert columns_behind(shop, metric) == READS[metric]


def test_the_newer_spec_reads_the_same(newer):
    lineage = analyze(project_of(newer))
    shared = [node.id[7:] for node in lineage.nodes if node.kind == "metric" and node.id[7:] in READS]
    assert len(shared) == 10
    assert {name: columns_behind(lineage, name) for name in shared} == {name: READS[name] for name in shared}
    # This one has the name of a dimension.
    assert columns_behind(lineage, "status") == ("orders.status", "orders.ordered_at")
    assert "metric:weekly_revenue" in {one.node for one in LineageGraph(lineage).impact("revenue").nodes}


def test_moving_a_metric_to_the_newer_spec_does_not_change_it(older, newer):
    changed = {one.id for one in diff_of(older, newer).nodes_changed if one.verdict != "additive"}
    same = {"revenue", "spend", "order_count", "balance", "profit", "growth", "revenue_per_visit"}
    assert changed.isdisjoint(f"metric:{name}" for name in same)


@pytest.mark.parametrize("dialect", [traits.name for traits in every_dialect()])
def test_the_sql_is_read_alike_in_every_dialect(older, dialect):
    lineage = analyze(project_of(older | {"metadata": older["metadata"] | {"adapter_type": dialect}}))
    assert [
        found for node in lineage.nodes if node.kind in SEMANTIC_KINDS for found in node.diagnostics
    ] == []
    assert lineage.functions == () or dialect == "flink"  # It has no date_trunc, and no MetricFlow.
    month = next(n for n in lineage.nodes if n.kind == "saved_query").columns[0]
    assert [edge.column.lower() for edge in month.direct] == ["ordered_at", "seen_at"]


def test_trace_shows_the_formula_and_the_lines_of_the_yaml(shop, tmp_path):
    lines = ask(saved(shop, tmp_path), "trace", "profit", "--rows").stdout.splitlines()
    assert [" ".join(line.strip("├└─│ ").split()) for line in lines[:3]] == [
        "metric:profit.profit = revenue - spend older/semantics.yml:110",
        "metric:revenue.revenue = sum(revenue) older/semantics.yml:61",
        "semantic_model:orders.revenue = amount older/semantics.yml:15",
    ]
    assert "raw.all_orders.amount" in lines[4]
    assert not any("cross join" in line for line in lines)


def test_a_name_means_the_model_before_the_metric_and_the_semantic_model(shop):
    graph = LineageGraph(shop)
    names = (
        "orders",
        "revenue",
        "orders.status",
        "orders.spend",
        "semantic_model:orders",
        "metric.shop.profit",
    )
    assert [graph.impact(name).changed[0].node for name in names] == [
        *("s.orders", "metric:revenue", "s.orders"),
        *("semantic_model:orders", "semantic_model:orders", "metric:profit"),
    ]


def test_an_exposure_reads_only_its_metric_and_no_metric_is_built(shop):
    amount, cost = (LineageGraph(shop).impact(f"s.orders.{column}") for column in ("amount", "cost"))
    assert ([one.name for one in amount.exposures], cost.exposures) == (["board"], ())
    assert {one.column for one in cost.columns} == {"spend", "profit", "growth"}
    assert amount.selector == "orders"


def test_unused_lists_only_what_the_semantic_layer_leaves(shop):
    unused = LineageGraph(shop).unused()
    assert {one.node: one.columns for one in (*unused.unused, *unused.final)} == {
        "s.customers": ("email",),
        "s.days": ("weekday",),
        "s.orders": ("note",),
    }


def test_a_tag_is_followed_into_a_metric(shop):
    tagged = LineageGraph(with_column(shop, "s.orders.cost", tags=("secret",))).tagged("secret")
    assert {place.column for place in tagged.places} == {"spend", "profit", "growth"}


def test_they_are_no_relations(shop, tmp_path):
    assert not any(":" in name for name in output_dict(shop))
    assert summary_line(shop, "").startswith("lineagex: 7 models,")
    assert "metric:revenue" in ask(saved(shop, tmp_path), "export", "csv").stdout
    assert "metric:revenue" not in ask(tmp_path, "export", "openlineage").stdout


def test_a_relation_in_a_schema_named_metric_stays_itself(older):
    manifest = edited(older, "model.customers", '\\"s\\".\\"customers\\"', '\\"metric\\".\\"revenue\\"')
    kinds = {node.id: node.kind for node in analyze(project_of(manifest)).nodes}
    assert (kinds["metric.revenue"], kinds["metric:revenue"]) == ("model", "metric")


@pytest.mark.parametrize(
    ("name", "old", "new", "broken"),
    [
        ("model.orders", " cost,", "", "orders spend profit growth"),
        ("model.orders", " status,", "", "orders paid_revenue paid_share"),
        ("model.countries", ", continent", "", "countries european_revenue monthly"),
        ("model.days", "date_day, fiscal_year", "date_day", "days recent_revenue"),
        ("model.balances", "id, customer_id", "customer_id", "balances"),
        ("metric.gold_revenue", "customer__tier", "customer__level", "gold_revenue"),
        ("metric.regulars_revenue", "'visit_count'", "'visits'", "regulars_revenue"),
    ],
)
def test_what_is_lost_breaks_only_what_needs_it(older, name, old, new, broken):
    diff = diff_of(older, edited(older, name, old, new))
    assert diff.verdict == "breaks"
    assert {one.node.partition(":")[2] for one in diff.breaks} == set(broken.split())
    assert all(one.path.endswith(".yml") and one.line and not one.column for one in diff.breaks)
    assert ":" not in diff.selector


@pytest.mark.parametrize(
    ("name", "old", "new", "changed"),
    [
        ("semantic_model.orders", '"expr": "cost"', '"expr": "cost * 2"', "spend profit growth"),
        ("semantic_model.orders", '"percentile": 0.9', '"percentile": 0.8', "large_order"),
        (
            "semantic_model.orders",
            'approximate_percentile": false',
            'approximate_percentile": true',
            "large_order",
        ),
        ("semantic_model.balances", '"window_choice": "max"', '"window_choice": "min"', "balance"),
        ("semantic_model.balances", '"time_granularity": "day"', '"time_granularity": "week"', "balance"),
        ("semantic_model.tiers", '"type": "natural"', '"type": "unique"', "gold_revenue"),
        ("semantic_model.tiers", '"name": "tier"', '"name": "tier", "new_key": 1', "gold_revenue"),
        ("metric.paid_revenue", "'paid'", "'sent'", "paid_revenue"),
        ("metric.paid_revenue", '"fill_nulls_with": 0', '"fill_nulls_with": null', "paid_revenue"),
        ("metric.paid_revenue", '"join_to_timespine": true', '"join_to_timespine": false', "paid_revenue"),
        ("metric.recent_revenue", "'month'", "'year'", "recent_revenue"),
        ("metric.recent_revenue", "'month')", "'month').date_part('dow')", "recent_revenue"),
        ("metric.growth", '"count": 1', '"count": 2', "growth"),
        ("metric.growth", "profit - earlier", "earlier - profit", "growth"),
        ("metric.weekly_revenue", '"period_agg": "first"', '"period_agg": "last"', "weekly_revenue"),
        ("metric.weekly_revenue", '"count": 7', '"count": 8', "weekly_revenue"),
        ("metric.visit_to_order", '"conversion_rate"', '"conversions"', "visit_to_order"),
        ("metric.large_order", '"type_params": {', '"type_params": {"new_key": 0, ', "large_order"),
        ("saved_query.monthly", '"limit": 10', '"limit": 11', "monthly"),
        ("saved_query.monthly", '"export_as": "table"', '"export_as": "view"', "monthly"),
    ],
)
def test_a_changed_definition_reaches_only_its_metrics(older, name, old, new, changed):
    diff = diff_of(older, edited(older, name, old, new))
    assert (diff.verdict, reached(diff), diff.selector) == ("changes", set(changed.split()), "")


def test_words_order_and_the_target_are_no_change(older):
    head = edited(older, "metric.revenue", '"label": "Revenue"', '"label": "Takings"')
    head = edited(head, "semantic_model.orders", '"description": null', '"description": "Words"')
    head = edited(head, "metric.paid_revenue", "= 'paid'", "=  'paid' -- and not refunded")
    head = copy.deepcopy(edited(head, "saved_query.monthly", '"schema_name": "s"', '"schema_name": "ci"'))
    head = edited(head, "metric.gold_revenue", "{{ Dimension('customer__tier') }}", "customer__tier")
    head["semantic_models"]["semantic_model.shop.orders"]["measures"].reverse()
    assert diff_of(older, head).verdict == "none"


def test_a_definition_that_only_moves_in_its_file_is_no_change(older):
    def upside_down(declaration):
        lines = (replace(each, line=1000 - each.line) for each in declaration.statements)
        return replace(declaration, statements=tuple(lines))

    base = project_of(older)
    head = replace(base, declarations=tuple(map(upside_down, base.declarations)))
    assert review(Side(base), Side(head)).diff.verdict == "none"


def test_a_new_measure_is_additive(older):
    head = edited(
        older, "semantic_model.orders", '"measures": [', '"measures": [{"name": "note", "agg": "max"}, '
    )
    assert diff_of(older, head).verdict == "additive"


def test_a_filter_that_cannot_be_read_is_a_doubt_and_its_edit_a_change(older):
    base = edited(older, "metric.gold_revenue", "= 'gold'", "{% if true %} = 'gold' {% endif %}")
    check = LineageGraph(analyze(project_of(base))).check()
    [doubt] = (one.message for one in check.unchecked if one.node == "metric:gold_revenue")
    assert (check.errors, doubt) == ((), "its definition wasn't read: a filter has a Jinja block")
    assert diff_of(base, base).verdict == "none"
    assert reached(diff_of(base, edited(base, "metric.gold_revenue", "'gold'", "'tin'"))) == {"gold_revenue"}


@pytest.mark.parametrize("publish", [lambda lineage: lineage, without_sql], ids=["with_sql", "without_sql"])
@pytest.mark.parametrize("same_version", [True, False])
def test_a_saved_base_is_compared_like_a_compiled_one(older, shop, publish, same_version):
    base = publish(shop if same_version else replace(shop, versions={}))
    assert diff_of(base, older).verdict == "none"
    assert reached(diff_of(base, edited(older, "metric.growth", '"count": 1', '"count": 2'))) == {"growth"}
    assert reached(diff_of(base, edited(older, "metric.gold_revenue", "'gold'", "'tin'"))) == {"gold_revenue"}


def test_a_base_saved_without_metrics_is_a_note_and_they_can_still_break(older, shop):
    nodes = tuple(node for node in shop.nodes if node.kind not in SEMANTIC_KINDS)
    base = replace(shop, nodes=nodes, exposures=(), versions={}, metrics_included=False)
    diff = diff_of(base, older)
    assert (diff.nodes_added, diff.nodes_changed) == ((), ())
    assert any("saved without its metrics" in note for note in diff.notes)
    assert "metric:spend" in {
        one.node for one in diff_of(base, edited(older, "model.orders", " cost,", "")).breaks
    }


def test_a_metric_whose_path_can_be_no_file_s_is_still_traced(older):
    damaged = edited(older, "metric.revenue", '"original_file_path": "', '"original_file_path": "\\u0000')
    assert next(node for node in analyze(project_of(damaged)).nodes if node.id == "metric:revenue").resolved


@pytest.mark.parametrize("spec", ["older", "newer"])
def test_a_damaged_semantic_layer_is_traced_or_refused_with_a_reason(spec, request):
    manifest = request.getfixturevalue(spec)
    layer = {part: manifest[part] for part in ("metrics", "semantic_models", "saved_queries")}
    for chance in rounds(15):
        with suppress(msgspec.DecodeError):  # Reading the file turns this into a message.
            damaged = msgspec.json.decode(json.dumps(damaged_json(layer, chance)))
            assert internal_errors(analyze(project_of(manifest | damaged))) == []
