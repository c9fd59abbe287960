"""Columns that only a hook, an analysis or unrendered Jinja names."""

import pytest

from dbt_lineagex import LineageGraph
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.review.report.sentences import reach_words
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.side import read_side
from tests.dbt.artefacts import manifest, model, node, save
from tests.support.fuzz import damaged_text, internal_errors, rounds

A = "model.shop.a"
PARENT = 'select 1 as x, 2 as y, 3 as z, 4 as "Order Date"'
SQL = "select x, 1 as loaded, 2 as spare from db.s.a"
FILE = "select x, 1 as loaded, 2 as spare from {{ ref('a') }}\n"
SINCE = "{% if is_incremental() %} where y > (select max(loaded) from {{ this }}) {% endif %}"
MACROS = {
    "macro.shop.since": {"package_name": "shop", "depends_on": {"macros": ["macro.shop.inner"]}},
    "macro.shop.inner": {
        "package_name": "shop",
        "macro_sql": SINCE,
    },
    "macro.shop.blank": {"package_name": "shop", "macro_sql": "update {{ table }} set spare = null"},
    "macro.utils.values": {"package_name": "utils", "macro_sql": "select y from {{ table }}"},
}


def b(jinja="", sql=SQL, **config):
    key, fields = model("b", sql, A, raw_code=FILE + jinja, config=config)
    return key, {**fields, "depends_on": {"nodes": [A], "macros": list(MACROS)}}


def script(kind, code):
    return node(kind, "look", None, raw_code=code, depends_on={"nodes": [A]})


@pytest.fixture
def side(tmp_path):
    def side_of(*nodes, parent=PARENT):
        saved = save(tmp_path / "manifest.json", manifest(model("a", parent), *nodes, macros=MACROS))
        return read_side(saved, None, None)

    return side_of


@pytest.mark.parametrize(
    ("nodes", "read"),
    [
        ([b()], []),
        ([b(SINCE)], ["a.y", "b.loaded"]),
        ([b("{{ since() }}")], ["a.y", "b.loaded"]),
        ([b("{% if var('v') %} where Y = '{{ v }}' -- z\n {% else %} limit 1 {% endif %}")], ["a.y"]),
        ([b("{% if v %} {% if w %} 1 {% endif %} where z and spare {% endif %} -- y")], ["a.z"]),
        ([b("{% set q %} select max(loaded) from {{ this }} {% endset %}")], ["b.loaded"]),
        ([b("{% set n = run_query('select max(loaded) from ' ~ this) %}")], ["b.loaded"]),
        ([b("{% set v = utils.values(ref('a'), 'z') %}")], ["a.z"]),
        ([b("{% set v = utils.values(ref('a'), 'Order Date') %}")], ["a.Order Date"]),
        ([b("{# y #} {{ config(alias='z', tags=f('y')) }} {{ source('y', 'z') }}")], []),
        ([b(**{"post-hook": [{"sql": "delete from {{ this }} where loaded < 0"}]})], ["b.loaded"]),
        ([b(**{"pre-hook": ["select z from {{ ref('a') }}"]})], ["a.z"]),
        ([b(**{"post-hook": [{"sql": "{{ blank(this) }}"}]})], ["b.spare"]),
        ([b(), script("analysis", "select y from {{ ref('a') }}")], ["a.y"]),
        ([b(), script("operation", "insert into log select max(z) from {{ ref('a') }}")], ["a.z"]),
    ],
)
def test_a_column_that_only_a_template_names_is_read(side, nodes, read):
    graph = LineageGraph(analyze(side(*nodes).project))
    answer = graph.unused()
    unused = {f"{one.node[2:]}.{name}" for one in (*answer.unused, *answer.final) for name in one.columns}
    assert unused == {"a.y", "a.z", "a.Order Date", "b.x", "b.loaded", "b.spare"} - set(read)
    for column in read:
        assert [reader.type for reader in graph.impact(column).other_readers] == ["template"]
    assert (graph.check().errors, graph.check().warnings) == ((), ())


def test_what_the_compiled_sql_names_is_no_read_of_the_jinja(side):
    rendered = f"{SQL} where y > (select max(loaded) from db.s.b)"
    assert analyze(side(b(SINCE, rendered)).project).other_readers == ()


def test_a_review_says_what_read_a_removed_column(side):
    test = node("test", "positive", None, compiled_code="select z from db.s.a", depends_on={"nodes": [A]})
    base = side(b(SINCE), test)
    diff = review(base, side(b(SINCE), test, parent='select 1 as x, 4 as "Order Date"')).diff
    said = {each.column: ["".join(map(str, words)) for words in reach_words(each)] for each in diff.impacts}
    assert said == {"y": ["fed the Jinja of b"], "z": ["fed the test positive"]}


def test_damaged_jinja_is_read_and_every_step_has_a_line_in_its_file(side):
    templates = [
        SINCE,
        "{{ config(alias='z', pre_hook=['{{ since() }}', {'sql': \"select '%}'\"}]) }}\n{# y #}\n",
        "{%- for c in ['x', 'y'] -%}\n  , {{ c }} as spare\n{%+ endfor %} {{- utils.values(ref('a'), 'z') }}",
        "{% set q %} select max(loaded)\r\n from {{ this }} {% endset %} {% call blank() %} x {% endcall %}",
    ]
    for chance in rounds(60):
        code, hook = (
            damaged_text(FILE + one, chance.choice(templates), chance)
            for one in chance.choices(templates, k=2)
        )
        key, fields = b(**{"post-hook": [{"sql": hook}]})
        lineage = analyze(side((key, {**fields, "raw_code": code})).project)
        assert internal_errors(lineage) == [], (code, hook)
        steps = (step for one in lineage.nodes if one.name == "b" for step in one.steps)
        assert all(step.file_line <= code.count("\n") + code.count("\r") + 1 for step in steps), code
