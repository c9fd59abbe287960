"""A position in compiled SQL leads to the author's file. Jinja itself compiles the templates."""

import random
import re

import jinja2
import pytest

from dbt_lineagex.data.lineage import Statement
from dbt_lineagex.data.source_map import FilePosition, SourceMap

MACROS = {
    "config": lambda **_: "",
    "ref": lambda name: f"db.s.{name}",
    "one": lambda name: f"abs({name})",
    "tall": lambda name: f"\n  case when {name} > 0\n    then {name}\n  end\n",
    "echo": lambda text: text,
}


def places(text, word):
    return [
        (text.count("\n", 0, found.start()) + 1, found.start() - text.rfind("\n", 0, found.start()))
        for found in re.finditer(rf"\b{word}\b", text)
    ]


def mapped(template, word, sql=None):
    sql = sql or jinja2.Template(template.strip()).render(MACROS)
    source_map = SourceMap(sql, "m.sql", template=template)
    found = [source_map.position(*place, len(word)) for place in places(sql, word)]
    assert found
    return {(one.line, one.column, one.typed) for one in found}


def typed(template, word):
    return {(*place, True) for place in places(template, word)}


@pytest.mark.parametrize(
    "template",
    [
        "select a, {{ one('b') }}, c from {{ ref('x') }}",
        "{{\n  config(materialized='table')\n}}\n\nselect a, {{ tall('b') }} as b2, c\nfrom {{ ref('x') }}",
        "select a,\r\n  {{- one('b') -}}\r\n  , c {# note #} from {{ ref('x') }}\r\n",
        "select {% for n in 'pqr' %}a + {{ tall(n) }} + c as {{ n }}, {% endfor %} 1",
        "select\n{% for n in 'pq' %}\n  a as {{ n }}{% if not loop.last %},{% endif %}\n{% endfor %}\n, c",
        "select a from {{ ref('x') }} {% if false %} where z {% else %} where c {% endif %}",
        "select a, c from {{ ref('x') }}" + " union all select a, c from {{ ref('x') }}" * 3,
        r"select {{ echo('it\'s') }}, a, {{ echo('x') }}, c",
        "select {{ echo('}}') }}, a {% set z = '%}' %}, c",
    ],
)
def test_what_the_author_typed_maps_to_its_line_and_column(template):
    for word in "ac":
        assert mapped(template, word) == typed(template, word)


@pytest.mark.parametrize(
    ("template", "line", "column"),
    [
        ("select a, {{ one('b') }}, c from {{ ref('x') }}", 1, 11),
        ("{{ config() }}\nselect a,\n  {{ tall('b') }}\nfrom {{ ref('x') }}", 3, 3),
        ("{{ config() }}\n{{ tall('b') }}", 2, 1),
        ("select\n{% for n in 'bbb' %}\n  1 + {{ tall(n) }} as x,\n{% endfor %} 1", 3, 7),
        ("select 1\n{% for n in 'bbb' %}\n  , {{ n }} + 1 as x\n{% endfor %}\nfrom t", 3, 5),
        ("{% set body %}b + 1{% endset %}\nselect {{ body }}", 2, 8),
        ("select {% if false %} b, z {% endif %} {{ echo('b') }}", 1, 40),
    ],
)
def test_what_a_macro_made_maps_to_its_call(template, line, column):
    assert mapped(template, "b") == {(line, column, False)}


def test_a_name_that_is_only_partly_typed_is_not_typed():
    assert mapped("select total_{{ echo('x') }} from t", "total_x") == {(1, 8, False)}


def test_text_that_a_macro_may_as_well_have_made_is_not_typed():
    found = mapped("select {{ echo('x') }}, a, {{ echo('y, a, z') }} from t", "a")
    assert not any(is_typed for _, _, is_typed in found)


def test_an_ephemeral_model_in_front_shifts_nothing():
    template = "with mine as (\n  select a from {{ ref('e') }}\n)\nselect c from mine"
    sql = (
        "with __dbt__cte__e as (\n  select a from t\n), mine as (\n  select a from __dbt__cte__e\n)\n"
        "select c from mine"
    )
    assert {one for one in mapped(template, "a", sql) if one[2]} == typed(template, "a")
    assert mapped(template, "mine", sql) == typed(template, "mine")


@pytest.mark.parametrize("seed", range(50))
def test_in_a_random_template_each_name_maps_to_itself_or_to_a_call(seed):
    chance = random.Random(seed)
    forms = [
        "NAME",
        "{{ one('NAME') }}",
        "{{- tall('NAME') -}}",
        "{% if true %}NAME{% else %}never{% endif %}",
        "{%- if false %}never,{% endif %} NAME",
        "{% for n in 'pqr' %}f(NAME, {{ n }}){{ ', ' if not loop.last }}{% endfor %}",
        "{# never #} NAME",
    ]
    items = {f"c{number:02}": chance.choice(forms) for number in range(12)}
    template = "select " + "".join(
        form.replace("NAME", name) + chance.choice([", ", ",\n  "]) for name, form in items.items()
    )
    for name, form in items.items():
        if "'NAME'" in form:
            assert not any(is_typed for _, _, is_typed in mapped(template, name))
        else:
            assert mapped(template, name) == typed(template, name)


def test_a_statement_of_a_script_may_begin_in_the_middle_of_a_line():
    statements = (Statement("one.sql", 3, 1, 11), Statement("two.sql", 7, 4))
    source_map = SourceMap("update u\nset x = 1;\n\ndelete from u", "ddl.sql", statements)
    assert source_map.position(1, 8) == FilePosition("one.sql", 3, 18, typed=True)
    assert source_map.position(2, 5) == FilePosition("one.sql", 4, 5, typed=True)
    assert source_map.position(4, 13) == FilePosition("two.sql", 7, 13, typed=True)
