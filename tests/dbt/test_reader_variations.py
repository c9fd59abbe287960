"""Readers on manifests alone: other adapters, tests that are not compiled, partial runs and reviews."""

import json

import pytest
from msgspec.structs import replace

from dbt_lineagex import LineageGraph, load
from dbt_lineagex.analyze import resolving
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.outputs.answer_text import impact_lines
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.side import read_side
from tests.dbt.artefacts import catalog, manifest, model, node, save
from tests.dbt.support import build

A = "model.shop.a"
ABC = "select 1 as x, 2 as y, 3 as z"


def a(sql=ABC, **fields):
    return model("a", sql, relation="db.s.a", **fields)


def generic(name, sql=None, namespace=None, config=None, parents=(A,), **kwargs):
    arguments = {"model": "{{ get_where_subquery(ref('a')) }}", **kwargs}
    metadata = {"name": name, "namespace": namespace, "kwargs": arguments}
    fields = {"depends_on": {"nodes": list(parents)}, "config": config or {}, "compiled_code": sql}
    return node("test", "t", None, test_metadata=metadata, **fields)


def singular(sql, *parents):
    return node("test", "t", None, compiled_code=sql, raw_code=sql or "", depends_on={"nodes": [A, *parents]})


@pytest.fixture
def side(tmp_path):
    def side_of(*nodes, tables=None, **options):
        listed = tables and save(tmp_path / "catalog.json", catalog(tables))
        return read_side(save(tmp_path / "manifest.json", manifest(*nodes, **options)), listed, None)

    return side_of


@pytest.fixture
def graph(side):
    return lambda *nodes, **options: LineageGraph(analyze(side(*nodes, **options).project))


def unused_of_a(graph):
    answer = graph.unused()
    found = (one for one in (*answer.unused, *answer.final) if one.node.lower() == "s.a")
    return " ".join(column.lower() for one in found for column in one.columns)


@pytest.mark.parametrize(
    ("test", "unused"),
    [
        (singular("select * from db.s.a where y > 0"), "x z"),
        (singular("select count(*) from db.s.a having count(*) = 0"), "x y z"),
        (singular("select * from db.s.a except select 1, 2, 3"), ""),
        (singular("select * from db.s.a union all select 1, 2, 3"), ""),
        (singular("select row_to_json(a) from db.s.a"), ""),
        (singular("select o.k from db.s.a join elsewhere.o on o.k = a.x"), "y z"),
        (singular("select x from db.s.a where x frobnicates y z"), ""),
        (singular(None), ""),
        (generic("not_null", column_name="x", config={"where": "z > 0"}), "y"),
        (generic("not_null", column_name="x", config={"fail_calc": "sum(y)"}), "z"),
        (generic("not_null", column_name="{{ var('c') }}"), ""),
        (generic("expression_is_true", namespace="dbt_utils", column_name="x", expression="> y"), "z"),
        (generic("expression_is_true", namespace="dbt_utils", expression="x > 'y'"), "y z"),
        (generic("equality", namespace="dbt_utils", config={"where": "x > 0"}), ""),
        (generic("mine", column_name="x", at_most="y + 1", label="free text"), "z"),
        (generic("relationships", column_name="x", to="elsewhere.o", field="k"), "y z"),
        (generic("relationships", column_name="k", to="ref('a')", config={"enabled": False}), "x y z"),
        (generic("mine", "select z from db.s.a", column_name="x"), "x y"),
        (generic("expect_column_to_exist", "select 1 where false", column_name="x"), "y z"),
    ],
)
def test_what_a_data_test_leaves_unused(graph, test, unused):
    found = graph(a(), test)
    assert unused_of_a(found) == unused
    assert found.check().errors == ()
    assert [each.id for each in found.lineage.nodes] == ["s.a"]


def test_an_answer_says_when_only_a_custom_tests_arguments_are_known(graph):
    assert [gap.code for gap in graph(a(), generic("mine", column_name="x")).unused().gaps] == [
        "arguments_only"
    ]
    assert graph(a(), generic("mine", column_name="x")).impact("a.y").may_be_incomplete
    assert graph(a(), generic("not_null", column_name="x")).unused().gaps == ()


def test_a_projects_own_macros_are_not_taken_for_dbts(graph):
    macros = {
        f"macro.shop.{name}": {"package_name": "shop"}
        for name in ("default__test_unique", "get_where_subquery")
    }
    own = generic("unique", "select x from db.s.a where not y", column_name="x")
    assert unused_of_a(graph(a(), own, macros=macros)) == "z"
    placeholder = generic("not_null", column_name="x", config={"where": "y > __3_days_ago__"})
    assert graph(a(), placeholder, macros=macros).check().errors == ()


def test_plain_tests_and_keys_need_no_parser(side, monkeypatch):
    tests = generic("not_null", "select ((( no SQL", column_name="x")
    project = side(a(config={"materialized": "incremental", "unique_key": ["y"]}), tests).project
    parsed, real = [], resolving.parse
    monkeypatch.setattr(
        resolving, "parse", lambda sql, *more, **named: parsed.append(sql) or real(sql, *more, **named)
    )
    assert unused_of_a(LineageGraph(analyze(project))) == "z"
    assert parsed == [ABC]


MERGE = {"materialized": "incremental", "incremental_strategy": "merge", "unique_key": "x"}


@pytest.mark.parametrize(
    ("adapter", "config", "is_error"),
    [
        ("bigquery", {"partition_by": {"field": "COL", "data_type": "date", "granularity": "z"}}, True),
        ("postgres", {"partition_by": {"field": "COL", "data_type": "date"}}, False),
        ("snowflake", {"cluster_by": ["to_date(COL)"]}, True),
        ("snowflake", {"materialized": "view", "cluster_by": "COL"}, False),
        ("redshift", {"sort": ["COL"], "dist": "even"}, True),
        ("redshift", {"sort": "auto", "dist": "COL"}, True),
        ("postgres", {"indexes": [{"columns": ["COL desc"], "type": "z"}]}, True),
        ("databricks", {"liquid_clustered_by": "COL"}, True),
        ("databricks", {**MERGE, "target_alias": "t", "matched_condition": "t.COL < src.COL"}, True),
        ("postgres", {**MERGE, "incremental_predicates": ["a.COL > 0"]}, True),
        ("clickhouse", {"order_by": "(COL, toDate(COL))"}, True),
        ("clickhouse", {"engine": "ReplacingMergeTree(COL)"}, False),
        ("trino", {"properties": {"partitioning": "ARRAY['day(COL)']", "format": "'z'"}}, False),
        ("duckdb", {**MERGE, "merge_update_set_expressions": {"COL": "1"}}, False),
        ("duckdb", {**MERGE, "incremental_strategy": "microbatch", "event_time": "COL"}, True),
        ("duckdb", {"event_time": "COL"}, False),
        ("snowflake", {"materialized": "incremental", "unique_key": "COL || '-' || COL"}, True),
        ("spark", {"materialized": "incremental", "unique_key": "COL"}, False),
    ],
)
def test_config_reads_its_columns_and_fails_only_where_dbt_uses_it(graph, adapter, config, is_error):
    def naming(column):
        written = json.loads(json.dumps({"materialized": "table", **config}).replace("COL", column))
        return graph(a(config=written), adapter=adapter)

    assert unused_of_a(naming("y")).removeprefix("x ") == "z"
    assert [one.type for one in naming("y").impact("a.y").other_readers] == ["config"]
    assert naming("y").check().errors == naming("y").check().unchecked == ()
    assert len(naming("gone").check().errors) == is_error


def test_a_number_in_config_names_no_column(graph):
    assert unused_of_a(graph(a(config={"materialized": "table", "cluster_by": "5, y"}))) == "x z"


def test_a_microbatch_model_needs_its_parents_event_time(graph):
    batches = {"materialized": "incremental", "incremental_strategy": "microbatch"}
    found = graph(a(config={"event_time": "gone"}), model("b", "select x from db.s.a", A, config=batches))
    assert [(one.node, one.subject) for one in found.check().errors] == [("s.a", "gone")]


def test_a_sources_freshness_and_a_seeds_types_read_their_columns(graph):
    freshness = {"warn_after": {"count": 1, "period": "day"}, "filter": "y > 0 and gone"}
    _, source = node(
        "source", "a", "db.s.a", source_name="raw", loaded_at_field="x::date", freshness=freshness
    )
    found = graph(("source.shop.raw.a", source), tables={"source.shop.raw.a": ("a", "x y z")})
    assert (unused_of_a(found), [one.subject for one in found.check().warnings]) == ("z", ["gone"])
    seed = node("seed", "a", "db.s.a", config={"column_types": {"x": "int", "of other seeds": "int"}})
    found = graph(seed, tables={"seed.shop.a": ("a", "x y z")})
    assert (unused_of_a(found), found.check().errors, found.check().warnings) == ("y z", (), ())


@pytest.mark.parametrize(
    "constraint",
    [
        {"to": "ref('a')", "to_columns": ["y"]},
        {"to": '"db"."s"."a"', "to_columns": ["y"]},
        {"expression": "{{ ref('a') }} (y)"},
        {"expression": "{{ target.schema }}.a (y)"},
    ],
)
def test_a_foreign_key_reads_the_other_table(graph, constraint):
    columns = {"k": {"name": "k", "constraints": [{"type": "foreign_key", **constraint}]}}
    config = {"materialized": "table", "contract": {"enforced": True}}
    assert unused_of_a(graph(a(), model("b", "select 1 as k", columns=columns, config=config))) == "x z"


@pytest.mark.parametrize(
    ("config", "sources"),
    [
        ({"strategy": "timestamp", "updated_at": "coalesce(at, z)"}, ["s.a.y", "s.a.z"]),
        ({"strategy": "check", "check_cols": ["z"], "updated_at": "at"}, ["s.a.y"]),
        ({"strategy": "check", "check_cols": "all"}, []),
    ],
)
def test_when_a_snapshots_version_begins(graph, config, sources):
    config = {"materialized": "snapshot", "unique_key": ["x"], **config}
    snapshot = node(
        "snapshot", "h", "db.s.h", compiled_code="select x, y as at, z from db.s.a", config=config
    )
    trace = graph(a(), snapshot).trace("h.dbt_valid_from")
    assert sorted(f"{step.node}.{step.name}" for step in trace.steps if step.node == "s.a") == sources


def python_model(stated=None, *parents):
    columns = {"p": {"name": "p", "meta": {} if stated is None else {"lineagex_from": stated}}}
    return model("py", "", A, *parents, language="python", columns=columns)


@pytest.mark.parametrize(
    ("stated", "edges", "error"),
    [
        (None, "x? y? z? x?", ""),
        (["a.X", "z"], "x z", ""),
        ([], "", ""),
        ("a.gone", "x? y? z? x?", "missing_column"),
        ("c.x", "x? y? z? x?", "missing_relation"),
        ("x", "x? y? z? x?", "ambiguous_column"),
    ],
)
def test_a_python_models_sources_are_possible_until_they_are_stated(graph, stated, edges, error):
    found = graph(a(), model("b", "select 1 as x"), python_model(stated, "model.shop.b"))
    rows = [row.source_column + "?" * (row.certainty == "possible") for row in found.edges()]
    assert (rows, [one.code for one in found.check().errors]) == (edges.split(), error.split())
    assert unused_of_a(found) == ""


def test_impact_shows_the_possible_columns_beside_a_stated_one(graph):
    key, fields = python_model(["a.x"])
    fields["columns"]["q"] = {"name": "q"}
    text = "\n".join(impact_lines(graph(a(), (key, fields)).impact("a.x")))
    sure, possible = text.split("Values may change in 1 more column")
    assert ("s.py.p" in sure, "s.py.q" in possible) == (True, True)


def test_a_stray_space_or_an_empty_cell_in_a_fixtures_header_is_shown(graph):
    unit_test = {**UNIT_TEST, "expect": {"rows": [{"x": 1, " y": 2, "": 3}]}}
    errors = graph(a(), unit_tests={"unit_test.shop.a.u": unit_test}).check().errors
    assert sorted(each.message for each in errors) == [
        f"the unit test u reads s.a.{name}, which isn't there" for name in ('" y"', '""')
    ]


def test_a_python_model_may_make_a_column_that_its_table_lacks_so_far(graph):
    test = generic("not_null", column_name="new", parents=["model.shop.py"])
    assert graph(a(), python_model(), test, tables={"model.shop.py": ("py", "p")}).check().errors == ()


def test_a_csv_fixture_that_is_still_text_reads_its_header(graph):
    unit_test = {**UNIT_TEST, "expect": {"format": "csv", "rows": "x,y\n1,2\n"}}
    assert unused_of_a(graph(a(), unit_tests={"unit_test.shop.a.u": unit_test})) == "z"


def test_a_test_that_listed_the_warehouses_columns_is_no_certain_break(side):
    key, test = generic("equality", "select x, y from db.s.a except select 1, 2")
    test["depends_on"]["macros"] = ["macro.utils.test_equality"]
    macros = {"macro.utils.test_equality": {"macro_sql": "{{ adapter.get_columns_in_relation(model) }}"}}
    base, head = (side(a(sql), (key, test), macros=macros) for sql in (ABC, "select 1 as x"))
    diff = review(base, head, saved=True).diff
    assert (diff.verdict, diff.breaks) == ("changes", ())
    assert any("may not build" in note for note in diff.notes)


def test_nothing_grows_with_the_product_of_a_python_models_widths(graph):
    wide = "select " + ", ".join(f"1 as c{n}" for n in range(50))
    found = graph(
        a(wide), python_model(), tables={"model.shop.py": ("py", " ".join(f"p{n}" for n in range(50)))}
    )
    assert not any(column.direct for each in found.lineage.nodes for column in each.columns)
    assert sum(len(step.inputs) for step in found.trace("py").steps) == 100


def test_a_tests_sql_is_kept_until_its_filter_changes(tmp_path):
    def unused_after(test):
        save(tmp_path / "target/manifest.json", manifest(a(), test))
        build("--project-dir", tmp_path)
        return unused_of_a(load(tmp_path / "target/lineage"))

    assert unused_after(generic("mine", "select x, y from db.s.a", column_name="x")) == "z"
    assert unused_after(generic("mine", column_name="x")) == "z"
    assert unused_after(generic("mine", column_name="x", config={"where": "z > 0"})) == "y"


def test_a_test_that_is_named_after_a_secret_is_not_kept(tmp_path):
    _, test = generic("mine", "select x from db.s.a", column_name="x", api_key="hunter2")
    save(tmp_path / "target/manifest.json", manifest(a(), ("test.shop.mine_hunter2", test)))
    build("--project-dir", tmp_path)
    assert [path for path in tmp_path.glob("target/lineage*/*") if b"hunter2" in path.read_bytes()] == []


UNIT_TEST = {"name": "u", "depends_on": {"nodes": [A]}, "expect": {"rows": [{"y": 1}]}}
READERS_OF_Y = {
    "where": ({}, [generic("not_null", column_name="x", config={"where": "y > 0"})], {}, "test.shop.t"),
    "expression": ({}, [generic("expression_is_true", expression="y > x")], {}, "test.shop.t"),
    "singular": ({}, [singular("select * from db.s.a where y > 0")], {}, "test.shop.t"),
    "unit test": ({}, [], {"unit_test.shop.a.u": UNIT_TEST}, "unit_test.shop.a.u"),
    "config": ({"materialized": "table", "indexes": [{"columns": ["y"]}]}, [], {}, "s.a"),
    "python": ({}, [python_model("a.y")], {}, "s.py"),
}


@pytest.mark.parametrize("head_sql", ["select 1 as x, 3 as z", "select 1 as x, 2 as renamed, 3 as z"])
@pytest.mark.parametrize("name", READERS_OF_Y)
def test_a_review_breaks_on_a_lost_column_and_not_on_an_old_fault(side, name, head_sql):
    config, others, unit_tests, broken = READERS_OF_Y[name]
    base, head = (side(a(sql, config=config), *others, unit_tests=unit_tests) for sql in (ABC, head_sql))

    def as_released(project):
        lineage = analyze(project)
        tests = tuple(replace(test, diagnostics=(), complete=False) for test in lineage.tests)
        return replace(lineage, tests=tests, other_readers=None)

    for before in (base, as_released(base.project)):
        assert [one.node for one in review(before, head, saved=True).diff.breaks] == [broken]
    for before in (head, as_released(head.project)):
        assert review(before, head, saved=True).diff.verdict == "none"
