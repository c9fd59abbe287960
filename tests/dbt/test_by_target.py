"""Which of a model's Jinja may compile to something else in another target. It stands between « and »."""

import re

import pytest

from dbt_lineagex.inputs.dbt.by_target import code_by_target

TEMPLATES = """
select a from {{ ref('t') }} «{% if target.name == 'prod' %}where a > {{ n }}{% else %}limit 1{% endif %}»
select «{%- if x -%} a {% elif env_var('P', '') %} {% if y %}b{% endif %} c {%- endif %}», {{ d }}
select {% for c in cs %}{{ c }}, «{{ 1 if target['name'] == 'prod' else 2 }}»{% endfor %}
«{% set live = target.name == 'prod' %}»{% set x = 1 %} select «{% if live %}a{% endif %}»
«{% set m = 2 %}»«{% set n = m * 5 %}» select «{% if flags.WHICH == 'run' %}{{ n }}{% endif %}»
«{% set w %}where a > 1{% endset %}» select a «{% if should_full_refresh() %}{{ w }}{% endif %}»
«{% set c = [] %}»«{% if target.name == 'p' %}{% do c.append('a') %}{% endif %}» select «{{ c | join }}»
select a from t «{{ limit_in_dev(10) }}»
{{ config(schema=target.name) }} select {% if target.type == 'duckdb' %}a{% endif %}
select target.a, {% for target in targets %}{{ target }} {{ x.target.name }}{% endfor %} {# target.name #}
select {% if is_incremental() %}a{% endif %} «{% if var('b') %}b{% endif %}»
select «{% for c in var('cs', []) %}{{ c }},{% endfor %}» «{{ var('a') if x else 1 }}» from {{ var('t', 5) }}
«{% set ks = dbt_utils.get_column_values(t, 'k') %}» select «{% for k in ks %}{{ k }}{% endfor %}»
select «{% if load_relation(this) %}a{% endif %}» «{% if run_started_at.day == 1 %}b{% endif %}»
select '{{ run_started_at }}', {% for statement in all %}{{ statement }}{% endfor %}
«{% set t = target %}» select «{% if t.name == 'p' %}a{% endif %}» «{{ cap(target) }}» {{ f(target=1) }}
«{% set a, b = 1, target.name %}» select «{% if b == 'p' %}a{% endif %}»
select «{% if this.schema == 'p' %}a{% endif %}» from {{ this.schema }}.{{ f(this) }}
{{ config(enabled=var('on')) }}«{% set n = var('n') %}» select «{{ top(n) }}», «{{ pick(var('k')) }}», var(x)
"""


@pytest.mark.parametrize("marked", TEMPLATES.strip().splitlines())
def test_what_depends_on_the_target_is_kept_and_nothing_else(marked):
    template = marked.replace("«", "").replace("»", "")
    assert code_by_target(template, ["limit_in_dev"]).splitlines() == re.findall("«(.*?)»", marked)
