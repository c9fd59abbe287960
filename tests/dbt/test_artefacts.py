"""What is read from a manifest and a catalog."""

import json

import pytest

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.project import Name
from dbt_lineagex.review.sides.side import read_side
from tests.dbt.artefacts import catalog, manifest, model, node, save


def load_project(manifest, catalog=None, project_dir=None):
    return read_side(manifest, catalog, project_dir).project


@pytest.fixture
def load(tmp_path):
    def load(*nodes, tables=None, **parts):
        written = save(tmp_path / "manifest.json", manifest(model("any", "select 1"), *nodes, **parts))
        project = load_project(
            written, tables and save(tmp_path / "c.json", catalog(tables)), project_dir=tmp_path
        )
        return project, {
            declaration.key.split(".", 2)[2]: declaration for declaration in project.declarations
        }

    return load


@pytest.mark.parametrize(
    ("adapter", "written", "stored"),
    [
        ("postgres", '"db"."Raw"."a.""b"', ("db", "Raw", 'a."b')),
        ("postgres", 'db.Raw."Orders"', ("db", "raw", "Orders")),
        ("snowflake", 'db.raw."orders"', ("DB", "RAW", "orders")),
        ("bigquery", "`my-project`.`Raw`.`events_*`", ("my-project", "Raw", "events_*")),
        ("trino", '"db"."raw"."ORDERS"', ("db", "raw", "orders")),
        ("oracle", "shop.orders", ("", "SHOP", "ORDERS")),
        ("clickhouse", "`raw`.`Orders`", ("", "raw", "Orders")),
        ("sqlserver", "[db].[dbo].[Order Lines]", ("db", "dbo", "Order Lines")),
        ("duckdb", "read_csv('orders.csv')", ("db", "s", "t")),
    ],
)
def test_a_relation_is_named_as_its_warehouse_stores_it(load, adapter, written, stored):
    _, declared = load(node("source", "t", written), adapter=adapter)
    assert declared["t"].name == Name(*stored)


def test_an_ephemeral_model_is_named_like_the_others_and_found_in_its_descendants(load):
    ephemeral = {"relation": None, "config": {"materialized": "ephemeral"}}
    _, declared = load(
        model(
            "any", "with __dbt__cte__a as (), __dbt__cte__b as () select", "model.shop.b", relation="db.s.any"
        ),
        model("a", "select 1", **ephemeral),
        model("b", "select 1", "model.shop.a", alias="other", **ephemeral),
        adapter="snowflake",
    )
    assert declared["b"].name == Name("DB", "S", "OTHER")
    assert declared["any"].inlined == (("__dbt__cte__a", "model.shop.a"), ("__dbt__cte__b", "model.shop.b"))


def test_a_structs_fields_are_not_columns_and_keep_their_own_words(load):
    columns = {"address.city": {"name": "address.city", "description": "A town.", "config": {"tags": "pii"}}}
    project, declared = load(
        node("source", "e", "`db`.`s`.`events_*`", columns=columns),
        tables={"source.shop.e": ("events_20240101", "id address address.city address.geo.lat")},
        adapter="bigquery",
    )
    (table,) = project.catalog
    assert (table.name, [column.name for column in table.columns]) == (declared["e"].name, ["id", "address"])
    [address] = declared["e"].documented
    assert (address.name, address.tags, address.description) == ("address", (), "")
    assert [(one.path, one.tags, one.description) for one in address.fields] == [
        ("city", ("pii",), "A town.")
    ]


def test_another_targets_catalog_describes_the_same_models_but_never_another_table(load):
    project, _ = load(
        model("a", "select 1", relation='"db"."dev"."a"'),
        model("b", "select 1"),
        tables={"model.shop.a": ("a", "x"), "model.shop.b": ("B", "y")},
    )
    assert [table.name for table in project.catalog] == [Name("db", "dev", "a"), Name("db", "s", "B")]


@pytest.mark.parametrize(
    ("content", "config", "header"),
    [
        (b"\xef\xbb\xbfId,Name\r\n1,a\r\n", {}, ("Id", "Name")),
        (b'Id;"a;b"\n', {"delimiter": ";"}, ("Id", "a;b")),
        (b"Id,Name", {"quote_columns": False}, ("id", "name")),
        ("né,b\n1,2\n".encode("utf-16"), {}, ("né", "b")),
        (b"", {}, None),
    ],
)
def test_a_seeds_header_names_its_columns(load, tmp_path, content, config, header):
    (tmp_path / "s.csv").write_bytes(content)
    _, declared = load(node("seed", "s", '"db"."s"."s"', original_file_path="s.csv", config=config))
    assert declared["s"].header == header


@pytest.mark.parametrize(
    ("kwargs", "config", "reads"),
    [
        ({"column_name": '"Id"'}, {}, "a.Id"),
        ({"column_name": "x", "to": "source('raw', 'a')", "field": "id"}, {}, "a.x raw.id"),
        ({"column_name": "x", "to": "ref('a')", "field": "y"}, {}, "a.x a.y"),
        ({"combination_of_columns": ["x", "y"]}, {}, "a.x a.y"),
        ({"column_name": "concat(x, 'y')"}, {}, "a.x"),
        ({"column_name": "x"}, {"where": "y is not null"}, "a.x a.y"),
        ({"threshold": 3}, {"where": "y is not null"}, "a.y"),
    ],
)
def test_a_test_lists_the_columns_that_it_reads(load, kwargs, config, reads):
    generic = {"name": "check", "kwargs": {"model": "{{ get_where_subquery(ref('a')) }}", **kwargs}}
    parents = {"nodes": ["source.shop.raw", "model.shop.a"]}
    project, _ = load(
        model("a", 'select 1 as x, 2 as y, 3 as "Id"'),
        ("source.shop.raw", {**node("source", "a", "db.raw.a")[1], "source_name": "raw"}),
        node("test", "t", None, test_metadata=generic, depends_on=parents, config=config),
        tables={"model.shop.a": ("a", "x y")},
    )
    (test,) = analyze(project).tests
    assert test.node == "s.a"
    assert [f"{'raw' if node == 'raw.a' else 'a'}.{column}" for node, column in test.columns] == reads.split()


def test_an_exposure_hangs_on_its_metric_and_one_that_cannot_be_read_on_its_parents(load):
    metric, semantic_model = "metric.shop.m", "semantic_model.shop.s"
    exposure = {"name": "e", "owner": {"email": ["a@x", "b@x"]}, "depends_on": {"nodes": [metric]}}
    project, _ = load(
        exposures={"e": exposure},
        metrics={metric: {"type_params": 1, "depends_on": {"nodes": [semantic_model, metric]}}},
        semantic_models={semantic_model: {"measures": 2, "depends_on": {"nodes": ["model.shop.any"]}}},
    )
    lineage = analyze(project)
    assert [(e.nodes, e.owner) for e in lineage.exposures] == [(("metric:m",), "a@x, b@x")]
    parents = {node.id: node.tables for node in lineage.nodes if not node.resolved}
    assert parents == {"metric:m": ("metric:m", "semantic_model:s"), "semantic_model:s": ("s.any",)}


def test_a_model_named_like_a_folder_is_selected_by_its_path(load):
    _, declared = load(model("marts", "select 1"), model("b", "select 1", fqn=["shop", "marts", "b"]))
    assert [declared[name].about.selector for name in ("marts", "b")] == ["shop.marts", "b"]


def test_the_settings_that_decide_what_is_stored_are_kept(load):
    config = {"unique_key": ["a", "b"], "lookback": 1, "post-hook": [{"sql": "grant select to bob"}]}
    settings = load(model("a", "select 1", config=config))[1]["a"].about.settings
    assert settings == {"unique_key": '["a", "b"]', "post-hook": '["grant select to bob"]'}


def test_a_number_in_meta_that_is_too_large_to_store_becomes_text(load):
    meta = load(model("a", "select 1", meta={"n": [2**70, 7]}))[1]["a"].about.meta
    assert meta == {"n": [str(2**70), 7]}


def test_an_unknown_adapter_is_read_as_ansi_sql_with_a_warning(load):
    project, _ = load(adapter="newdb")
    assert (project.dialect, [d.code for d in project.diagnostics]) == ("ansi", ["unknown_dialect"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_manifest_in_any_encoding_with_null_and_unknown_fields_reads_like_a_clean_one(tmp_path, encoding):
    document = manifest(model("a", "select 'é' as x", meta={"owner": None}))
    clean = load_project(save(tmp_path / "clean.json", document))
    document["metadata"]["dbt_schema_version"] = "https://schemas.getdbt.com/dbt/manifest/v20.json"
    document.update(exposures=None, macros=None, novelty={"a": [1]})
    document["nodes"]["model.shop.a"].update(columns=None, config=None, language=None, cost=float("nan"))
    text = json.dumps(document, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "odd.json").write_bytes(text.encode(encoding))
    assert load_project(tmp_path / "odd.json") == clean


def test_a_snapshot_whose_renamed_columns_are_no_mapping_keeps_the_usual_names(load):
    config = {"materialized": "snapshot", "snapshot_meta_column_names": "since"}
    _, found = load(
        node("snapshot", "history", "db.s.history", compiled_code="select 1 as id", config=config)
    )
    assert ("dbt_valid_from", "dbt_valid_from") in found["history"].snapshot.meta_columns
