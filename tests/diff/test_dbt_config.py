"""What a build does beside its compiled SQL, on real dbt. One project holds every case, each in a model."""

import json
import shutil

import pytest
from click.testing import CliRunner

from dbt_lineagex.cli.main import main
from tests.diff.support import commit, diff_json, edit, run_diff, write
from tests.support.dbt import run_dbt

ROWS = "select id, email from {{ ref('raw') }}"
PROJECT = {
    ".gitignore": "target\nlogs\n.user.yml\n*.duckdb\ndbt_packages\n",
    "profiles.yml": """
p:
  target: prod
  outputs:
    prod: {type: duckdb, path: db.duckdb, schema: prod}
    ci: {type: duckdb, path: db.duckdb, schema: ci}
""",
    "dbt_project.yml": """
name: p
profile: p
flags: {use_colors: false, require_explicit_package_overrides_for_builtin_materializations: true}
dispatch: [{macro_namespace: kit, search_order: [patches, kit]}]
on-run-start: ["create or replace macro vat(x) as x * {{ var('rate') }}"]
on-run-end: ["{{ tidy() }}"]
vars: {cut: 5, keep: 1, rate: 1.19, spare: 1, api_key: hunter2, least: 0, window: 7, vault: old,
  most: "{{ 55 if target.name == 'main' else 1 }}"}
models:
  p:
    +materialized: view
    by_target: {+grants: {select: "{{ 'bi' if target.name == 'prod' else 'dev' }}"}}
""",
    "packages.yml": "packages: [{local: kit}, {local: patches}]",
    "kit/dbt_project.yml": "name: kit\nvars: {depth: 1}",
    "kit/macros/m.sql": """
{% macro sweep() %}{{ adapter.dispatch('sweep', 'kit')() }}{% endmacro %}
{% macro default__sweep() %}select 'shadowed'{% endmacro %}
{% macro dig() %}select {{ var('depth') }}{% endmacro %}
""",
    "kit/models/packaged.sql": "{{ config(post_hook='{{ dig() }}') }} select 1 as id",
    "patches/dbt_project.yml": "name: patches",
    "patches/macros/m.sql": """
{% macro duckdb__sweep() %}select 'patched'{% endmacro %}
{% macro snowflake__sweep() %}select 'elsewhere'{% endmacro %}
""",
    "macros/m.sql": """
{% macro purge() %}delete from {{ this }} where {{ rule() }}{% endmacro %}
{% macro rule() %}id = 1{% endmacro %}
{% macro in_live() %}{% if target.name == 'main' %}where id > {{ var('cut') }}{% endif %}{% endmacro %}
{% macro top() %}{% if var('vip', false) %}limit 33{% endif %}{% endmacro %}
{% macro header() %}set threads = 1;{% endmacro %}
{% macro tidy() %}checkpoint{% endmacro %}
{% macro unused() %}select 'unused'{% endmacro %}
{% macro label() %}comment on view {{ this }} is '{{ model.config.meta.label }}'{% endmacro %}
{% macro note(n) %}{% if false %}{% do run_query('delete from log where n = ' ~ n) %}{% endif %}{% endmacro %}
{% macro duckdb__create_table_as(temporary, relation, code, language='sql') %}
  create table {{ relation }} as ({{ code }}) limit 10
{% endmacro %}
{% macro duckdb__dateadd(datepart, interval, from_date) %}'never called'{% endmacro %}
{% macro generate_schema_name(custom, node) %}
  {{ 'live' if target.name == 'x' else target.schema }}
{% endmacro %}
{% macro is_incremental() %}{{ return(false) }}{% endmacro %}
{% macro get_incremental_latest_sql(given) %}select 'latest'{% endmacro %}
{% macro snapshot_daily_strategy(node, old, new, config, exists) %}{{ return('daily') }}{% endmacro %}
{% materialization sample, adapter='duckdb' %}{{ return('sample') }}{% endmaterialization %}
{% test positive(model, column_name) %}select * from {{ model }} where {{ column_name }} < 0{% endtest %}
""",
    "seeds/raw.csv": "id,email\r\n1,a@example.com\r\n",
    "jan.csv": "id\n1\n",
    "functions/half.sql": "n / 2",
    "functions/f.yml": """
functions:
  - {name: half, description: Halves, arguments: [{name: n, data_type: int}], returns: {data_type: int}}
""",
    "models/hooked.sql": "{{ config(post_hook='{{ purge() }}') }}" + ROWS,
    "models/with_var.sql": "{{ config(pre_hook=\"select {{ var('keep') }}\") }}" + ROWS,
    "models/with_secret.sql": "{{ config(password='hunter2', pre_hook=\"select {{ var('api_key') }}\") }}"
    + ROWS,
    "models/headed.sql": "{{ config(sql_header='{{ header() }}') }}" + ROWS,
    "models/dispatched.sql": "{{ config(post_hook='{{ kit.sweep() }}') }}" + ROWS,
    "models/labelled.sql": "{{ config(post_hook='{{ label() }}', meta={'label': 'draft'}) }}" + ROWS,
    "models/noting.sql": "{{ note(1) }}" + ROWS,
    "models/live.sql": ROWS + "{% if target.name == 'main' %} where id > 0{% endif %}",
    "models/switched.sql": ROWS + "{% if var('vip', false) %} where id > 7{% else %} where id > 8{% endif %}",
    "models/widened.sql": "select 1 as id{% if var('vip', true) %}, 2 as a{% else %}, 2 as b{% endif %}",
    "models/sized.sql": "{{ config(size='wide' if var('vip', false) else 'slim') }}" + ROWS,
    "models/elsewhere.sql": "{{ config(enabled=target.name == 'main') }} select 41 as id",
    "models/nowhere.sql": "{{ config(enabled=false) }} select 41 as id",
    "models/capped.sql": ROWS + " limit {{ var('most') }}",
    "models/topped.sql": ROWS + " {{ top() }}",
    "models/cut.sql": "{{ config(materialized='ephemeral') }}" + ROWS + " {{ in_live() }}",
    "models/stored.sql": "{{ config(materialized='table') }}" + ROWS,
    "models/sampled.sql": "{{ config(materialized='sample') }}" + ROWS,
    "models/grown.sql": "{{ config(materialized='incremental', incremental_strategy='latest') }}" + ROWS,
    "models/by_target.sql": "{{ config(size='big' if target.name == 'prod' else 'small', id=invocation_id) }}"
    + ROWS,
    "models/gross.sql": "select vat(id) as total from {{ ref('raw') }}",
    "models/halved.sql": "select {{ function('half') }}(id) as id from {{ ref('raw') }}",
    "models/loaded.sql": "select id from {{ source('files', 'f') }}",
    "models/forecast.py": """def model(dbt, session):
    return dbt.ref('raw').limit(dbt.config.get('days'))
""",
    "models/guarded.sql": ROWS,
    "models/promised.sql": ROWS,
    "models/stg_old.sql": "select id, id * 2 as doubled from {{ ref('raw') }}",
    "models/mart.sql": "select id, doubled from {{ ref('stg_old') }}",
    "snapshots/s.yml": """
snapshots: [{name: history, relation: ref('raw'), config: {unique_key: id, strategy: daily}}]
""",
    "tests/is_small.sql": "select * from {{ ref('guarded') }} where id > 100",
    "tests/is_doubled.sql": "select * from {{ ref('stg_old') }} where doubled < id",
    "models/s.yml": """
sources:
  - name: files
    tables:
      - {name: f, config: {meta: {external_location: "{month}.csv", month: jan, owner: Ann}}}
      - {name: named, identifier: "{{ 'v1' if target.name == 'main' else 'named' }}"}
      - {name: lake, external: {location: "s3://lake/2024"}}
      - name: fresh
        config: {loaded_at_field: at, freshness: {error_after: {count: 1, period: day}}}
  - name: zone
    schema: "{{ 'eu' if target.name == 'main' else 'raw' }}"
    tables: [{name: zoned}]
  - name: vault
    database: "{{ var('vault') if target.name == 'main' else 'db' }}"
    tables: [{name: locked}]
models:
  - name: guarded
    description: Old words
    config: {access: public, tags: [nightly], grants: {select: [bi]}, meta: {owner: Ann}}
    columns:
      - name: id
        data_type: int
        data_tests:
          - unique
          - positive
          - not_null: {config: {severity: error}}
          - accepted_values: {arguments: {values: [1, 2]}}
          - relationships: {arguments: {to: ref('stg_old'), field: id}}
      - name: email
        config: {tags: [pii]}
        data_tests:
          - not_null: {config: {enabled: true}}
          - accepted_values: {name: listed, arguments: {values: ["{{ var('least') }}"]}}
  - {name: forecast, config: {days: "{{ var('window') }}"}}
  - name: promised
    config: {contract: {enforced: true}}
    columns:
      - {name: id, data_type: int, constraints: [{type: not_null}]}
      - {name: email, data_type: text}
  - {name: stg_old, columns: [{name: id, data_tests: [unique]}]}
unit_tests:
  - {name: keeps, model: guarded, given: [{input: ref('raw'), rows: [{id: 1}]}], expect: {rows: [{id: 1}]}}
  - {name: doubles, model: stg_old, given: [{input: ref('raw'), rows: [{id: 2}]}], expect: {rows: [{id: 2}]}}
""",
}

WORDS = [
    ("dbt_project.yml", "spare: 1", "spare: 2"),
    ("dbt_project.yml", "use_colors: false", "use_colors: true"),
    ("kit/macros/m.sql", "'shadowed'", "'still shadowed'"),
    ("patches/macros/m.sql", "'elsewhere'", "'still elsewhere'"),
    ("macros/m.sql", "'unused'", "'still unused'"),
    ("macros/m.sql", "'never called'", "'not ever'"),
    (
        "macros/m.sql",
        "delete from {{ this }} where",
        "\n  {# why #}\n  -- don't\n  delete\n  from {{this}}\n  where",
    ),
    ("models/with_var.sql", "select {{ var('keep') }}", "select  {{var( 'keep' )}} /* why */"),
    ("tests/is_small.sql", " where id > 100", "\n-- why\nwhere id>100"),
    ("models/live.sql", " where id > 0", "\n  where id>0 -- why\n"),
    ("functions/f.yml", "Halves", "Divides by two"),
    ("models/s.yml", "Old words", "New words"),
    ("models/s.yml", "owner: Ann", "owner: Bob"),
    ("models/s.yml", "[nightly]", "[nightly, core]"),
    ("models/s.yml", "values: [1, 2]", "values: [2, 1]"),
    ("models/s.yml", "        data_type: int\n", "        data_type: bigint\n"),
]
EDITS = [
    ("dbt_project.yml", "keep: 1, rate: 1.19", "keep: 2, rate: 1.07"),
    ("dbt_project.yml", "hunter2, least: 0, window: 7", "hunter3, least: 1, window: 8"),
    ("dbt_project.yml", "materializations: true", "materializations: false"),
    ("kit/dbt_project.yml", "depth: 1", "depth: 2"),
    ("patches/macros/m.sql", "'patched'", "'patched again'"),
    ("macros/m.sql", "id = 1", "id > 0"),
    ("macros/m.sql", "threads = 1", "threads = 2"),
    ("macros/m.sql", "checkpoint", "vacuum"),
    ("macros/m.sql", "limit 10", "limit 1"),
    ("macros/m.sql", "'live'", "'dead'"),
    ("macros/m.sql", "'latest'", "'earliest'"),
    ("macros/m.sql", "'daily'", "'weekly'"),
    ("macros/m.sql", "'sample'", "'all'"),
    ("macros/m.sql", "< 0", "< -1"),
    ("functions/half.sql", "2", "3"),
    ("models/with_secret.sql", "hunter2", "hunter3"),
    ("models/labelled.sql", "draft", "final"),
    ("models/noting.sql", "note(1)", "note(2)"),
    ("models/live.sql", "id > 0", "id > 1"),
    ("dbt_project.yml", "cut: 5", "cut: 6"),
    ("models/switched.sql", "id > 7", "id > 8"),
    ("models/widened.sql", "2 as a", "2 as a, 3 as c"),
    ("models/elsewhere.sql", "41", "42"),
    ("models/nowhere.sql", "41", "42"),
    ("dbt_project.yml", "55 if", "56 if"),
    ("models/sized.sql", "wide", "vast"),
    ("macros/m.sql", "limit 33", "limit 34"),
    ("models/by_target.sql", "small", "tiny"),
    ("tests/is_small.sql", "100", "1000"),
    ("models/s.yml", "month: jan", "month: feb"),
    ("models/s.yml", "'eu' if", "'us' if"),
    ("dbt_project.yml", "vault: old", "vault: new"),
    ("models/s.yml", "lake/2024", "lake/2025"),
    ("models/s.yml", "count: 1", "count: 9"),
    ("models/s.yml", "access: public, tags: [nightly], grants: {select: [bi]}", "grants: {select: [all]}"),
    ("models/s.yml", "          - unique\n", ""),
    ("models/s.yml", "severity: error", "severity: warn"),
    ("models/s.yml", "values: [1, 2]", "values: [1, 2, 3]"),
    ("models/s.yml", "config: {tags: [pii]}", "description: Private"),
    (
        "models/s.yml",
        "not_null: {config: {enabled: true}}",
        "not_null: {config: {enabled: false}}\n          - unique",
    ),
    ("models/s.yml", "contract: {enforced: true}", "contract: {enforced: false}"),
    ("models/s.yml", ", constraints: [{type: not_null}]", ""),
    ("models/s.yml", "expect: {rows: [{id: 1}]}", "expect: {rows: [{}]}"),
    *((name, "stg_old", "stg_new") for name in ("models/s.yml", "models/mart.sql", "tests/is_doubled.sql")),
]
BY_TARGET = "code that depends on the target, environment or vars"
OVERRIDE = "macro duckdb__create_table_as"
CHANGED = {
    "hooked": ["macro rule"],
    "with_var": ["var keep"],
    "with_secret": ["password", "var api_key"],
    "headed": ["macro header"],
    "dispatched": ["macro patches.duckdb__sweep"],
    "packaged": ["var kit.depth"],
    "labelled": ["meta.label"],
    "noting": ["code that writes as it compiles"],
    "live": [BY_TARGET],
    "switched": [BY_TARGET],
    "widened": [],
    "sized": ["size as written"],
    "capped": ["var most"],
    "topped": ["macro top"],
    "cut": ["var cut"],
    "stored": [OVERRIDE],
    "sampled": ["macro materialization_sample_duckdb"],
    "grown": [OVERRIDE, "macro get_incremental_latest_sql"],
    "history": [OVERRIDE, "macro snapshot_daily_strategy"],
    "by_target": ["size as written"],
    "gross": ["var rate"],
    "halved": ["function half"],
    "forecast": ["days", OVERRIDE],
    "f": ["external_location"],
    "lake": ["external"],
    "zoned": ["schema as written"],
    "locked": ["var vault"],
    "stg_new": ["name", "path", "relation"],
}


def saved(project, folder, target="prod"):
    """As `folder`, the manifest with its dbt_project.yml and packages; in it, the lineage in two forms."""
    run_dbt(
        project,
        "compile",
        "--target",
        target,
        "-s",
        "resource_type:model",
        "resource_type:snapshot",
        forked=True,
    )
    shutil.copytree(project, folder)
    shutil.move(folder / "target/manifest.json", folder)
    shutil.rmtree(folder / "target")
    for name, flag in (("with-sql", "--include-sql"), ("without-sql", "--no-sql")):
        places = ["--project-dir", folder, "--manifest", folder / "manifest.json", "--out", folder / name]
        assert CliRunner().invoke(main, ["build", flag, *map(str, places)]).exit_code == 0
    return folder


def branch(base, name, edits):
    project = shutil.copytree(base.with_name("project"), base.with_name(name), symlinks=True)
    for path, old, new in edits:
        edit(project, {path: [old, new]})
    for package in ("kit", "patches"):
        shutil.copytree(project / package, project / "dbt_packages" / package, dirs_exist_ok=True)
    return project


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    project = tmp_path_factory.mktemp("config") / "project"
    commit(project, PROJECT)
    for package in ("kit", "patches"):
        shutil.copytree(project / package, project / "dbt_packages" / package)
    return saved(project, project.with_name("base"))


@pytest.fixture(scope="module")
def reworded(base):
    """Compiled for another target, from a checkout with other line ends."""
    project = branch(base, "rewording", WORDS)
    write(project, {"seeds/raw.csv": PROJECT["seeds/raw.csv"].replace("\r", "")})
    return saved(project, base.with_name("reworded"), "ci")


@pytest.fixture(scope="module")
def edited(base):
    project = branch(base, "editing", EDITS)
    (project / "models/stg_old.sql").rename(project / "models/stg_new.sql")
    return saved(project, base.with_name("edited"))


@pytest.fixture(scope="module")
def review(edited):
    """With both sides compiled by the review itself."""
    return diff_json(edited.with_name("editing"), "main", "--no-dry-run")


def against(base, head, *options):
    return ("--base", base, "--manifest", head / "manifest.json", *options)


def fields_by_node(diff):
    return {
        each["id"].rpartition(".")[2]: [field["field"] for field in each["fields"]]
        for each in diff["nodes_changed"]
    }


def guards(diff):
    return {
        (g["kind"], g["name"], g["change"], *(field["field"] for field in g["fields"]))
        for g in diff["guards"]
    }


@pytest.mark.parametrize("form", ["manifest.json", "with-sql", "without-sql"])
def test_words_layout_unused_code_line_ends_and_another_target_are_no_change(base, reworded, form):
    diff = diff_json(reworded, *against(base / form, reworded))
    # Without the base's SQL, a call of the other target's function can't be told from an edit.
    assert fields_by_node(diff) == ({"halved": []} if form == "without-sql" else {})
    assert diff["guards"] == diff["project_changes"] == []
    assert diff["verdict"] == "none" or form == "without-sql"


def test_the_copy_that_a_review_compiles_equals_the_project_itself(base):
    done = run_diff(base.with_name("project"), "--base", base / "with-sql")
    assert "Verdict: none" in done.stdout, done.output


def test_each_node_names_the_key_macro_or_var_that_changed_it(review):
    assert fields_by_node(review) == CHANGED
    assert [each["id"] for each in review["nodes_changed"] if each["columns"]] == [
        "prod.halved",
        "prod.widened",
    ]
    assert {"half", "loaded", "mart", "promised", *CHANGED} - {"f", "lake", "zoned", "locked", "cut"} <= set(
        review["selector"].split()
    )


def test_an_edit_of_a_model_that_only_another_target_builds_is_a_change(base, review):
    assert [note.split()[0] for note in review["notes"] if "disabled" in note] == ["models/elsewhere.sql"]
    project = branch(base, "disabled", [("models/elsewhere.sql", "41", "42")])
    assert diff_json(project, "main", "--no-dry-run")["verdict"] == "changes"


def test_an_edit_of_the_identifier_that_a_source_has_in_another_target_is_a_change(base):
    diff = diff_json(branch(base, "identifier", [("models/s.yml", "'v1'", "'v2'")]), "main", "--no-dry-run")
    assert (diff["verdict"], fields_by_node(diff)) == ("changes", {"named": ["identifier as written"]})


def test_what_belongs_to_no_node_is_listed_for_the_project(review):
    assert [each["field"] for each in review["project_changes"]] == [
        "function half",
        "macro generate_schema_name",
        "macro tidy, behind on-run-end,",
        "var rate, behind on-run-start,",
        "setting flags.require_explicit_package_overrides_for_builtin_materializations",
    ]


def test_guards_are_listed_apart_and_those_of_a_renamed_model_are_not(review):
    assert guards(review) == {
        ("test", "unique_guarded_id", "removed"),
        ("test", "not_null_guarded_email", "removed"),
        ("test", "unique_guarded_email", "added"),
        ("test", "not_null_guarded_id", "changed", "severity"),
        ("test", "accepted_values_guarded_id__1__2__3", "changed", "arguments.values"),
        ("test", "positive_guarded_id", "changed", "macro test_positive"),
        ("test", "listed", "changed", "var least"),
        ("test", "is_small", "changed", "SQL"),
        ("test", "keeps", "changed", "expect"),
        ("freshness", "", "changed", "freshness"),
        ("tag", "pii", "removed"),
        ("tag", "nightly", "removed"),
        ("contract", "", "removed"),
        ("constraint", "not_null", "removed"),
        ("access", "", "changed", "access"),
        ("grants", "", "changed", "grants"),
    }


@pytest.mark.parametrize("form", ["manifest.json", "with-sql", "without-sql"])
def test_a_saved_base_gives_the_same_review(base, edited, review, form):
    diff = diff_json(edited, *against(base / form, edited))
    hidden = () if form == "manifest.json" else ("with_secret",)
    expected = {node: fields for node, fields in CHANGED.items() if node not in hidden}
    expected["widened"] = [] if form == "manifest.json" else [BY_TARGET]  # A lineage has the code's hash.
    # Their SQL names the new file or model, and without the base's SQL any edit counts.
    assert fields_by_node(diff) == expected | ({"loaded": [], "mart": []} if form == "without-sql" else {})
    assert (diff["project_changes"], guards(diff)) == (review["project_changes"], guards(review))


def test_a_manifest_alone_has_no_vars_and_a_lineage_beside_it_does(base, edited, reworded, tmp_path):
    shutil.copy(base / "manifest.json", tmp_path)
    diff = diff_json(reworded, *against(tmp_path, reworded))
    assert diff["verdict"] == "none"
    assert any("The base lacks a dbt_project.yml" in note and "var api_key" in note for note in diff["notes"])
    assert (
        fields_by_node(diff_json(edited, *against(tmp_path, edited)))["dispatched"] == CHANGED["dispatched"]
    )
    shutil.copytree(base / "with-sql", tmp_path / "lineage")
    assert diff_json(reworded, *against(tmp_path, reworded))["verdict"] == "none"
    assert fields_by_node(diff_json(edited, *against(tmp_path, edited)))["with_var"] == ["var keep"]


def test_a_base_from_before_build_inputs_says_what_it_lacks(base, edited, tmp_path):
    lineage = json.loads((base / "with-sql/lineage.json").read_bytes())
    del lineage["build_inputs"], lineage["other_readers"]
    for part in (*lineage["tests"], *(node["about"] for node in lineage["nodes"] if "about" in node)):
        part.pop("build_inputs", None)
        kept = (
            "pre-hook",
            "post-hook",
            "sql_header",
            "contract",
            "incremental_strategy",
            "strategy",
            "unique_key",
        )
        part["settings"] = {name: value for name, value in part.get("settings", {}).items() if name in kept}
    write(tmp_path, {"lineage.json": json.dumps(lineage)})
    same = diff_json(base, *against(tmp_path, base))
    assert same["verdict"] == "none"
    assert any("saved by an earlier release" in note for note in same["notes"])
    assert guards(diff_json(edited, *against(tmp_path, edited))) == {
        ("test", "unique_guarded_id", "removed"),
        ("test", "not_null_guarded_email", "removed"),
        ("test", "unique_guarded_email", "added"),
        ("test", "accepted_values_guarded_id__1__2__3", "changed"),
        ("tag", "pii", "removed"),
        ("tag", "nightly", "removed"),
        ("contract", "", "removed"),
    }


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_report_says_each_in_words(base, edited, form):
    text = run_diff(edited, *against(base / "manifest.json", edited, "--format", form)).stdout
    text = text.replace("`", "").replace("\\", "")
    for words in (
        "Guards\n",
        "macro rule changed",
        "macro tidy, behind on-run-end, changed",
        "password: a masked secret changed",
        "test unique_guarded_id on prod.guarded.id removed or disabled",
        "not_null_guarded_id on prod.guarded.id changed: severity: was unset, is now warn",
        "tag pii on prod.guarded.email removed",
        "renamed from stg_old",
    ):
        assert words in text


def test_no_secret_of_config_or_vars_is_stored(base, review):
    written = [*base.glob("with*/*"), *base.with_name("editing").glob("target/lineage*/**/*.*")]
    assert len(written) > 6
    assert [path for path in written if path.is_file() and b"hunter" in path.read_bytes()] == []
    lineages = (
        json.loads((base.with_name(name) / "with-sql/lineage.json").read_bytes())
        for name in ("base", "edited")
    )
    hashes = {
        i["text"] for each in lineages for i in each["build_inputs"]["items"] if i["name"] == "var api_key"
    }
    assert len(hashes) == 1
