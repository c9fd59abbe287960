"""The same SQL has the same lineage as dbt models and as views in a script."""

import pytest
from msgspec.structs import replace

from dbt_lineagex.analyze import resolving
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.project import Script
from tests.support.build import project_of


@pytest.fixture(params=["dbt", "scripts"])
def nodes_of(request):
    def analyzed(models, tables=None, dialect="postgres", functions=()):
        project = replace(project_of(models, tables, dialect), target_schema="s", functions=functions)
        if request.param == "scripts":
            views = (Script(f"{name}.sql", f"create view {name} as {sql}") for name, sql in models.items())
            project = replace(project, declarations=(), scripts=tuple(views))
        return {node.id: node for node in analyze(project).nodes}

    return analyzed


def sources(node):
    return {column.name: [f"{edge.node}.{edge.column}" for edge in column.direct] for column in node.columns}


def test_struct_types_cross_an_uncatalogued_view(nodes_of):
    models = {"s.v": "select p from raw.t", "s.w": "select * from s.v", "s.m": "select p.* from s.w"}
    nodes = nodes_of(models, {"raw.t": {"p": "STRUCT(x INTEGER, y INTEGER)"}}, "duckdb")
    assert sources(nodes["s.m"]) == {"x": ["s.w.p"], "y": ["s.w.p"]}
    assert nodes["s.m"].complete


def test_a_list_type_crosses_a_view(nodes_of):
    nodes = nodes_of({"s.v": "select a from raw.t"}, {"raw.t": {"a": "INTEGER[]"}}, "duckdb")
    assert nodes["s.v"].columns[0].type == "INTEGER[]"


def test_a_declared_aggregate_is_an_aggregate(nodes_of):
    functions = (Function("s.blend", kind="aggregate"),)
    nodes = nodes_of({"s.m": "select s.blend(a) as x from raw.t"}, {"raw.t": "a"}, functions=functions)
    assert [edge.kind for edge in nodes["s.m"].columns[0].direct] == ["aggregation"]


def test_a_system_table_is_meant_only_if_the_project_has_none_of_its_name(nodes_of):
    nodes = nodes_of({"s.pg_mine": "select relname from pg_class", "s.m": "select * from pg_mine"})
    assert nodes["s.pg_mine"].tables == ("pg_catalog.pg_class",)
    assert nodes["s.m"].tables == ("s.pg_mine",)


@pytest.mark.parametrize(
    ("written", "node"), [("'data/x'", "data/x"), ("'x.avro'", "x.avro"), ('"no.file"', "s.no.file")]
)
def test_a_file_is_in_no_schema(nodes_of, written, node):
    assert nodes_of({"s.m": f"select a from {written}"}, dialect="duckdb")["s.m"].tables == (node,)


@pytest.mark.parametrize(
    ("written", "name"), [("d..t", ("d", "dbo", "t")), ("linked.d.x.t", ("linked.d", "x", "t"))]
)
def test_the_parts_of_a_long_name(nodes_of, written, name):
    nodes = nodes_of({"s.m": f"select a from {written}"}, dialect="tsql")
    read = nodes[nodes["s.m"].tables[0]]
    assert (read.database, read.schema, read.name) == name


def test_a_catalog_entry_without_columns_tells_nothing(nodes_of):
    nodes = nodes_of({"s.m": "select a from raw.t"}, {"raw.t": ""})
    assert (sources(nodes["s.m"]), nodes["s.m"].diagnostics) == ({"a": ["raw.t.a"]}, ())


def test_a_stored_column_behind_a_star_that_is_not_expanded_is_unknown(nodes_of):
    nodes = nodes_of({"s.m": "select * from mystery()"}, {"s.m": "a"}, "duckdb")
    assert [(c.name, c.status, c.reason) for c in nodes["s.m"].columns] == [
        ("a", "unknown", "unexpanded_star")
    ]


def test_each_member_of_a_cycle_is_reported_and_still_traced(nodes_of):
    nodes = nodes_of(
        {"s.a": "select x, 1 as y from s.b", "s.b": "select y as x from s.a", "s.c": "select * from s.a"}
    )
    assert {node.id: [found.message for found in node.diagnostics] for node in nodes.values()} == {
        "s.a": ["it reads s.b, which depends on it"],
        "s.b": ["it reads s.a, which depends on it"],
        "s.c": [],
    }
    assert {edge.certainty for n in nodes.values() for c in n.columns for edge in c.direct} == {"certain"}


def test_a_cycle_of_2000_needs_no_recursion(nodes_of):
    nodes = nodes_of({f"s.m{n}": f"select a from s.m{(n + 1) % 2000}" for n in range(2000)})
    assert [found.code for node in nodes.values() for found in node.diagnostics] == ["cycle"] * 2000


def test_a_fault_of_the_resolver_costs_only_its_statement(nodes_of, monkeypatch):
    resolve = resolving.resolve_query
    monkeypatch.setattr(
        resolving,
        "resolve_query",
        lambda parsed, *rest: 1 / 0 if "7" in parsed.sql else resolve(parsed, *rest),
    )
    nodes = nodes_of({"s.bad": "select 7 as a", "s.m": "select a from s.bad"})
    (found,) = nodes["s.bad"].diagnostics
    assert found.code == "internal_error"
    assert found.message.startswith("reading the SQL failed with ZeroDivisionError at test_one_engine.py:")
    assert sources(nodes["s.m"]) == {"a": ["s.bad.a"]}
