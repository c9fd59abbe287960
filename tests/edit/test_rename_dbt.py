"""`references` and `rename` on a project that names one column in every way, with real dbt."""

import json
import re
import shutil

import pytest

from tests.diff.support import write
from tests.edit.marked import MARK, after, before, run
from tests.support.dbt import run_dbt
from tests.support.fuzz import one_damaged, rounds

PROJECT = {
    "profiles.yml": "p: {target: d, outputs: {d: {type: duckdb, path: shop.duckdb}}}",
    "dbt_project.yml": """\
name: shop
profile: p
packages-install-path: installed
models:
  shop:
    marts:
      +materialized: incremental
      +merge_exclude_columns: [«total|amount»]
    rest:
      +post-hook: select max(sold) from {{ this }}
      +pre-hook: select {{ last_sale() }} from {{ ref('stg') }}
""",
    "packages.yml": "packages: [{local: vendor}]",
    "vendor/dbt_project.yml": "name: vendor",
    "vendor/models/vendored.sql": "select note as remark from {{ ref('stg') }}",
    "seeds/raw.csv": "id,total,kind,note,sold\n1,5,a,x,2025-01-01\n2,7,b,y,2025-01-02\n",
    "macros/own.sql": """\
{% macro cents(value) %}cast({{ value }} * 100 as int){% endmacro %}
{% macro last_sale() %}max(sold){% endmacro %}{% macro is_first() %}kind = 'a'{% endmacro %}
{% macro all_but(relation, except) %}
{% for c in adapter.get_columns_in_relation(relation) if c.name not in except %}
"{{ c.name }}", {% endfor %} 1 as one
{% endmacro %}
{% test above(model, column_name, other_column) %}
select 1 from {{ model }} where {{ column_name }} > {{ other_column }}
{% endtest %}
{% test holds(model, expression) %}select 1 from {{ model }} where not ({{ expression }}){% endtest %}
""",
    "models/stg.sql": "\ufeff\r\n-- total\r\nselect id, total + 0 as «total|amount», kind, note, sold\r\n"
    "from {{ ref('raw') }}\r\n",
    "models/thin.sql": "\ufeff{{ config(materialized='ephemeral') }}"
    "select * from {{ ref('stg') }} where «total|amount» > 0",
    "models/marts/fct.sql": """\
{{ config(unique_key=['id', "«total|amount»"], tags=['total'], indexes=[{'columns': ['«total|amount»']}]) }}
select id, «total|amount», sold, {# total #} {{ cents('«total|amount»') }} as cents,
{{ is_first() }} as is_first from {{ ref('thin') }}
{% if is_incremental() %}
where «total|amount» > (select max(«total|amount») from {{ this }})
{% else %}
where «total|amount» is not null
{% endif %}
""",
    "models/other.sql": "select id, total from {{ ref('raw') }}",
    "models/rest.sql": "select {{ all_but(ref('stg'), except=['«total|amount»', 'note', 'kind']) }}"
    " from {{ ref('stg') }}",
    "models/looped.sql": """\
{% set summed = ['id', '«total|amount»'] %}
select {% for name in summed %} sum({{ name }}) as sum_{{ loop.index }}, {% endfor %} 1 as one
from {{ ref('stg') }} {% if var('recent', false) %} where sold > '2025-01-01' {% endif %}
""",
    "models/days.sql": "select date '2025-01-01' as date_day",
    "snapshots/history.sql": """\
{% snapshot of_other %}
{{ config(unique_key='id', strategy='check', check_cols=['total']) }}
select id, total from {{ ref('other') }}
{% endsnapshot %}
{% snapshot of_stg %}
{{ config(unique_key='id', strategy='check', check_cols=['«total|amount»']) }}
select id, «total|amount» from {{ ref('stg') }}
{% endsnapshot %}
""",
    "tests/positive.sql": "select «total|amount» from {{ ref('fct') }} where «total|amount» < 0",
    "tests/fixtures/some.csv": 'id,"«total|amount»",kind\r\n1,5,total\r\n',
    "models/models.YML": """\
models:
  - name: stg  # total
    description: The total.
    access: public
    data_tests:
      - holds:
          arguments:
            expression: >
              «total|amount» > 0 and kind <> 'total'
              and "«total|amount»" < 100
    columns:
      - name: "«total|amount»"
        description: total
        data_tests:
          - not_null: {config: {where: «total|amount» is not null}}
          - accepted_values: {arguments: {values: [5, 7]}}
      - name: id
        data_tests:
          - above: {arguments: {other_column: «total|amount»}}
  - name: other
    columns:
      - name: total
        data_tests:
          - relationships: {arguments: {to: ref('stg'), field: «total|amount»}}
  - name: fct
    config: {contract: {enforced: true}, on_schema_change: append_new_columns}
    constraints: [{type: check, expression: «total|amount» >= 0}]
    columns:
      - {name: id, data_type: int}
      - {name: «total|amount», data_type: int}
      - {name: sold, data_type: date}
      - {name: cents, data_type: int}
      - {name: is_first, data_type: boolean}
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]
unit_tests:
  - name: from_a_file
    model: rest
    given: [{input: ref('stg'), format: csv, fixture: some}]
    expect: {rows: [{one: 1}]}
  - name: from_rows
    model: looped
    given: [{input: ref('stg'), rows: [{id: 1, «total|amount»: 5}]}]
    expect: {rows: [{sum_2: 5}]}
  - name: from_sql
    model: stg
    given:
      - input: ref('raw')
        format: sql
        rows: select 1 as id, 5 as total, 'a' as kind, 'x' as note, null as sold
    expect:
      format: csv
      rows: |
        id,«total|amount»
        1,5
semantic_models:
  - name: sales
    model: ref('fct')
    defaults: {agg_time_dimension: sold}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions:
      - {name: sold, type: time, type_params: {time_granularity: day}}
    measures:
      - name: «total»  # Metrics go by this.«|
        expr: amount»
        agg: sum
      - {name: doubled, agg: sum, expr: 2 * «total|amount»}
metrics:
  - {name: revenue, label: Revenue, type: simple, type_params: {measure: total}}
  - {name: cents, label: Cents, type: simple, type_params: {measure: doubled}}
exposures:
  - {name: board, type: dashboard, owner: {name: Finance}, depends_on: [ref('fct')]}
""",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rename")
    write(folder, {name: before(text) for name, text in PROJECT.items()})
    for command in ("deps", "build", "compile"):
        run_dbt(folder, command, forked=True)
    assert run(folder, "build").exit_code == 0
    return folder


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "shop", symlinks=True)


def files(project):
    return {name: (project / name).read_bytes().decode() for name in PROJECT}


def rename(project, *arguments):
    done = run(project, "rename", *arguments, "--write", "--format", "json")
    return done.exit_code, json.loads(done.stdout)


def places(references):
    return [(one["path"], one["line"]) for one in references]


def test_references_lists_every_place_and_no_other(built):
    answer = json.loads(run(built, "references", "stg.total", "--format", "json").stdout)

    marked = []
    for name, text in sorted(PROJECT.items()):
        leads = (before(text[: mark.start()]).lstrip("\ufeff") for mark in MARK.finditer(text) if mark[1])
        marked += ((name, lead.count("\n") + 1, len(lead) - lead.rfind("\n")) for lead in leads)
    typed = [(one["path"], one["line"], one["column"]) for one in answer["references"] if not one["by_macro"]]
    calls = [one for one in answer["references"] if one["by_macro"]]
    # The argument of `cents` is shown as its call.
    assert typed == [place for place in marked if place != ("models/marts/fct.sql", 2, 47)]
    assert [one["text"][one["column"] - 1 :][:8] for one in calls] == ["{{ name ", "{{ cents"]
    assert answer["passed_on_by"] == ["main.fct", "main.of_stg", "main.thin"]


def test_a_metric_s_name_does_not_hide_a_column_s(built):
    assert "main.fct.cents is named in" in run(built, "references", "cents").stdout
    assert "a part of the semantic layer" in run(built, "references", "revenue").stderr


def test_references_says_when_it_can_t_read_a_file(project):
    write(project, {"models/models.YML": "models: [total"})

    assert "models/models.YML isn't valid YAML" in run(project, "references", "stg.total").stdout


def test_references_in_damaged_yaml_sql_and_jinja_are_places_in_the_files(project):
    paths = [project / name for name, text in PROJECT.items() if MARK.search(text)]
    for chance in rounds(15):
        with one_damaged(paths, chance) as path:
            done = run(project, "references", "stg.total", "--format", "json")
            assert done.exit_code == 0 or re.search(f"{path.name}|too long", done.stderr), path.read_text()
            for one in json.loads(done.stdout)["references"] if done.stdout else ():
                assert 0 < one["column"] <= len(one["text"]) + 1, path.read_text()


def test_only_the_names_change_and_dbt_builds_the_result(project):
    status, answer = rename(project, "stg.total", "amount")

    assert (status, answer["reasons"], answer["left"], answer["written"]) == (0, [], [], True)
    assert files(project) == {name: after(text) for name, text in PROJECT.items()}
    assert [(one["kind"], one["name"]) for one in answer["attention"]] == [
        ("stored_table", "main.fct"),
        ("stored_table", "main.of_stg"),
        ("public_model", "main.fct"),
        ("public_model", "main.stg"),
        ("exposure", "board"),
    ]
    assert answer["attention"][0]["message"].endswith("alter table main.fct rename column total to amount")
    (project / "shop.duckdb").unlink()
    run_dbt(project, "build", forked=True)
    run_dbt(project, "run", "-s", "fct", forked=True)


@pytest.mark.parametrize(
    ("column", "left"),
    [
        ("stg.kind", [("macros/own.sql", 2), ("models/marts/fct.sql", 3)]),
        ("stg.note", [("installed/vendor/models/vendored.sql", 1)]),
    ],
)
def test_a_patch_that_needs_an_edit_of_a_macro_or_a_package_is_not_written(project, column, left):
    original = files(project)

    status, answer = rename(project, column, "other_name", "--no-dry-run")

    assert (status, answer["outcome"], answer["written"], places(answer["left"])) == (
        1,
        "partial",
        False,
        left,
    )
    assert f"{column.partition('.')[2]} as other_name" in answer["patch"]
    assert files(project) == original


def test_a_seed_s_column_is_aliased_and_code_that_was_not_compiled_is_listed(project):
    status, answer = rename(project, "raw.sold", "sold_on", "--no-dry-run")

    assert (status, answer["written"]) == (1, True)
    assert places(answer["left"]) == [
        ("dbt_project.yml", 10),
        ("models/looped.sql", 3),
        ("models/rest.sql", 1),
    ]
    assert answer["left"][2]["note"] == "the pre-hook of rest may name it"
    now = files(project)
    assert "note, sold as sold_on\r\n" in now["models/stg.sql"]
    assert "{name: sold, expr: sold_on, type: time," in now["models/models.YML"]
    assert now["seeds/raw.csv"] == PROJECT["seeds/raw.csv"]


def test_a_file_that_dbt_can_t_decode_is_named(project):
    (project / "models/days.sql").write_text("select 'été' as season", encoding="cp1252")

    done = run(project, "rename", "stg.total", "amount")

    assert (done.exit_code, "days.sql isn't saved as UTF-8" in done.stderr) == (2, True)


def test_a_name_that_only_the_engine_knows_to_be_reserved_is_refused(project, monkeypatch):
    monkeypatch.setattr("dbt_lineagex.edit.rename.job.is_reserved", lambda *_: False)
    original = files(project)

    done = run(project, "rename", "other.total", "placing", "--write")

    assert (done.exit_code, done.stdout, files(project)) == (1, "", original)
    assert "would not build" in done.stderr
