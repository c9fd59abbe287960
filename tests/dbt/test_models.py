"""Kinds of model whose SQL isn't simply in the manifest."""

import shutil

from tests.dbt.support import Project


def test_an_incremental_model_has_the_lineage_of_its_latest_form(project, dbt):
    project.write(
        "models/log.sql",
        """{{ config(materialized='incremental') }} select id, amount from {{ source('raw', 'orders') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    )
    dbt(project, "run", "-s", "log")
    assert project.output()["dev.log"]["columns"]["amount"] == [["raw.orders.amount"], []]
    dbt(project, "run", "-s", "log")
    dbt(project, "seed")
    assert project.output()["dev.log"]["columns"]["amount"][1] == ["dev.log.id", "raw.orders.id"]


def test_a_microbatch_model_has_the_lineage_of_its_batches(tmp_path, postgres, dbt):
    project = Project.on_postgres(
        tmp_path, postgres, models={"shop": {"stg_orders": {"+event_time": "placed_at"}}}
    )
    project.write(
        "models/daily.sql",
        """{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
                     event_time='placed_at', batch_size='day', begin='2024-01-01') }}
        select id, placed_at, amount * 2 as twice from {{ ref('stg_orders') }}""",
    )
    twice = [["dev.stg_orders.amount"], ["dev.stg_orders.placed_at"]]
    dbt(project, "build", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-03")
    whole = project.output()
    assert whole["dev.daily"]["columns"]["twice"] == twice
    shutil.rmtree(project.path / "target/lineage.state")
    project.build()
    assert project.output()["dev.daily"] == whole["dev.daily"]


def test_sampling_adds_no_filter_to_the_lineage(tmp_path, dbt):
    project = Project.on_duckdb(tmp_path, models={"shop": {"stg_orders": {"+event_time": "placed_at"}}})
    dbt(project, "build")
    whole = project.output()
    dbt(project, "run", "--sample", "3 days")
    assert "placed_at >=" in (project.path / "target/compiled/shop/models/revenue.sql").read_text()
    assert project.output() == whole


def test_python_versioned_and_aliased_ephemeral_models_are_nodes(project, dbt):
    project.write("models/scored.py", "def model(dbt, session):\n    return dbt.ref('customers')\n")
    project.write("models/people_v1.sql", "select id from {{ ref('hidden') }}")
    project.write("models/people_v2.sql", "select id, name from {{ ref('hidden') }}")
    project.write(
        "models/hidden.sql",
        "{{ config(materialized='ephemeral', alias='veiled') }} select * from {{ ref('customers') }}",
    )
    project.write(
        "models/people.yml",
        "models: [{name: people, meta: {since: 2024-01-01, most: .inf}, versions: [{v: 1}, {v: 2}]}]",
    )
    dbt(project, "build", "-s", "customers+", "--exclude", "revenue+")
    nodes = project.nodes()
    assert nodes["dev.people_v1"].about.meta == {"since": "2024-01-01", "most": "Infinity"}
    assert nodes["dev.scored"].tables == ("dev.customers",)
    assert [(c.name, c.status) for c in nodes["dev.scored"].columns] == [
        ("id", "unknown"),
        ("name", "unknown"),
    ]
    assert project.output()["dev.people_v2"]["columns"]["name"] == [["dev.veiled.name"], []]
    assert (nodes["dev.people_v1"].about.version, nodes["dev.people_v1"].about.selector) == ("1", "people.v1")


def test_a_function_of_the_project_is_listed_with_its_callers(tmp_path, postgres, dbt):
    project = Project.on_postgres(tmp_path, postgres)
    project.write("functions/twice.sql", "select n * 2")
    project.write(
        "functions/twice.yml",
        "functions: [{name: twice, arguments: [{name: n, data_type: int}], returns: {data_type: int}}]",
    )
    project.write(
        "models/doubled.sql", "select {{ function('twice') }}(id) as id from {{ ref('customers') }}"
    )
    dbt(project, "build", "-s", "+doubled")
    (function,) = project.lineage()["functions"]
    assert (function["name"], function["signatures"]) == ("dev.twice", ["(n int) -> int"])
    assert [use["node"] for use in function["uses"]] == ["dev.doubled"]
