"""Which nodes a project has, what they are called, and which columns they have."""

import sys

from msgspec.structs import replace

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import About
from dbt_lineagex.data.project import Declaration, DocumentedColumn, Name, Project, StoredColumn, StoredTable
from dbt_lineagex.outputs.json_files import output_dict
from tests.support.build import lineage_of, project_of
from tests.support.scripts import trace


def node(lineage, name):
    return next(node for node in lineage.nodes if node.id == name)


def direct(lineage, name):
    return {column: lists[0] for column, lists in output_dict(lineage)[name]["columns"].items()}


def codes(lineage, name):
    return [diagnostic.code for diagnostic in node(lineage, name).diagnostics]


def declare(key, name, sql=None, columns=None, **fields):
    about = fields.pop("about", About((key,)))
    declaration = Declaration(key, key.partition(".")[0], Name(*name.split(".")), about, sql, **fields)
    return declaration, columns and StoredTable(declaration.name, tuple(map(StoredColumn, columns.split())))


def analyzed(*declared, dialect="postgres"):
    declarations, tables = zip(*declared, strict=True)
    return analyze(
        Project(dialect, database="db", declarations=declarations, catalog=(*filter(None, tables),))
    )


def test_a_source_that_is_also_a_seed_is_one_node_with_the_metadata_of_both():
    lineage = analyzed(
        declare(
            "source.p.raw.t", "db.raw.t", about=About(("source.p.raw.t",), description="Raw", tags=("a",))
        ),
        declare("seed.p.t", "db.raw.t", about=About(("seed.p.t",), tags=("b",)), header=("x", "y")),
    )
    [only] = lineage.nodes
    assert (only.kind, only.about.dbt_ids) == ("seed", ("seed.p.t", "source.p.raw.t"))
    assert (only.about.description, only.about.tags) == ("Raw", ("b", "a"))
    assert [column.name for column in only.columns] == ["x", "y"]


def test_only_relations_that_would_collide_have_their_database_in_front():
    lineage = analyzed(
        declare("source.p.one", "one.raw.t", columns="a"),
        declare("source.p.two", "two.raw.t", columns="b"),
        declare("model.p.m", "db.s.m", "select * from one.raw.t, two.raw.t"),
    )
    assert direct(lineage, "s.m") == {"a": ["one.raw.t.a"], "b": ["two.raw.t.b"]}


def test_a_relation_that_only_sql_names_can_collide_too():
    lineage = analyzed(
        declare("source.p.one", "one.raw.t", columns="a"),
        declare("model.p.m", "db.s.m", "select x.a, y.b, z.c from one.raw.t x, two.raw.t y, three.raw.t z"),
    )
    assert direct(lineage, "s.m") == {"a": ["one.raw.t.a"], "b": ["two.raw.t.b"], "c": ["three.raw.t.c"]}
    assert node(lineage, "two.raw.t").kind == "external"


def test_letter_case_follows_the_warehouse():
    def read(dialect):
        sql = 'select a from db.raw."T"'
        return analyzed(
            declare("source.p.t", "db.raw.t", columns="a"),
            declare("model.p.m", "db.s.m", sql),
            dialect=dialect,
        )

    assert node(read("postgres"), "s.m").tables == ("raw.T",)
    assert node(read("duckdb"), "s.m").tables == ("raw.t",)


def ephemeral(sql, name="db.s.e"):
    child = f"with __dbt__cte__e as (\n{sql}\n) select x, 1 as one from __dbt__cte__e"
    return (
        declare("model.p.e", name, sql, about=About(("model.p.e",), materialization="ephemeral")),
        declare("model.p.m", "db.s.m", child, inlined=(("__dbt__cte__e", "model.p.e"),)),
        declare("source.p.t", "db.raw.t", columns="a"),
    )


def test_an_ephemeral_model_is_a_hop_of_its_own():
    lineage = analyzed(*ephemeral("select (a + 1) as x from db.raw.t"))
    assert direct(lineage, "s.m") == {"x": ["s.e.x"], "one": []}
    assert direct(lineage, "s.e") == {"x": ["raw.t.a"]}


def test_an_ephemeral_model_whose_name_is_taken_goes_by_its_dbt_id():
    lineage = analyzed(*ephemeral("select a as x from db.raw.t", "db.raw.t"))
    assert direct(lineage, "s.m")["x"] == ["model.p.e.x"]


def test_a_relation_that_only_sql_names_can_take_the_name_of_an_ephemeral_model():
    lineage = analyzed(*ephemeral("select a as x from db.s.e"))
    assert direct(lineage, "s.m")["x"] == ["model.p.e.x"]
    assert direct(lineage, "model.p.e") == {"x": ["s.e.a"]}


def test_an_unparsable_ephemeral_model_does_not_cost_its_readers_their_lineage():
    lineage = analyzed(*ephemeral("select a as x from db.raw.t where where"))
    assert (codes(lineage, "s.e"), codes(lineage, "s.m")) == (["parse_error"], [])
    assert direct(lineage, "s.m")["x"] == ["s.e.x"]
    assert [(c.name, c.status) for c in node(lineage, "s.e").columns] == [("x", "unknown")]


def test_an_unparsable_model_keeps_its_parents_and_its_columns_are_unknown():
    about = About(("model.p.bad",), path="models/bad.sql")
    lineage = analyzed(
        declare("source.p.t", "db.raw.t", columns="a"),
        declare(
            "model.p.bad",
            "db.s.bad",
            "\n\n\nselect a\nfrom db.raw.t where where",
            "a",
            depends_on=("source.p.t",),
            about=about,
            template="{{ config() }}\nselect a\nfrom {{ source('raw', 't') }} where where",
        ),
        declare("model.p.next", "db.s.next", "select * from db.s.bad"),
    )
    bad = node(lineage, "s.bad")
    assert (bad.tables, bad.resolved) == (("raw.t",), False)
    assert [(column.status, column.reason) for column in bad.columns] == [("unknown", "parse_error")]
    assert [(found.path, found.line, found.sql_line) for found in bad.diagnostics] == [
        ("models/bad.sql", 3, 5)
    ]
    assert direct(lineage, "s.next") == {"a": ["s.bad.a"]}


def test_columns_are_listed_whether_the_sql_or_the_table_has_them():
    models = {"s.m": "select a, a as new from raw.t", "s.next": "select *, old as again from s.m"}
    tables = {"raw.t": "a", "s.m": "old a"}
    lineage = lineage_of(models, tables)
    listed = [(c.name, c.presence, c.reason) for c in node(lineage, "s.m").columns]
    assert listed == [("a", "both", ""), ("new", "sql", ""), ("old", "table", "table_only")]
    assert list(direct(lineage, "s.next")) == ["old", "a", "new", "again"]
    assert codes(lineage, "s.next") == ["table_only_read"]
    assert codes(lineage_of(models, tables, sql_columns_only=True), "s.next") == ["missing_column"]


def test_the_columns_that_dbt_adds_to_a_snapshot_are_constant():
    for stored in (None, "a dbt_scd_id dbt_updated_at dbt_valid_from dbt_valid_to"):
        lineage = analyzed(
            declare("source.p.t", "db.raw.t", columns="a"),
            declare("snapshot.p.h", "db.s.h", "select * from db.raw.t", stored),
            declare("model.p.m", "db.s.m", "select a from db.s.h where dbt_valid_to is null"),
        )
        assert [column.status for column in node(lineage, "s.h").columns] == ["traced"] + ["constant"] * 4
        assert codes(lineage, "s.m") == []


def test_an_incremental_model_reads_its_own_columns_even_with_no_catalog():
    sql = "select a, b as at from raw.t where b > (select max(at) from s.m)"
    model = node(lineage_of({"s.m": sql}, {"raw.t": "a b"}), "s.m")
    assert [(e.node, e.column, e.certainty) for e in model.referenced] == [
        ("raw.t", "b", "certain"),
        ("s.m", "at", "certain"),
    ]


def test_an_undescribed_source_gets_the_names_that_readers_use_even_through_stars():
    lineage = lineage_of(
        {"s.stg": "select * from raw.t", "s.m": "select a from s.stg", "s.all": "select * from s.stg"}
    )
    assert [(c.name, c.presence, c.status) for c in node(lineage, "raw.t").columns] == [
        ("a", "guessed", "root")
    ]
    assert direct(lineage, "s.stg") == {"a": ["raw.t.a"]}
    assert direct(lineage, "s.all") == {"a": ["s.stg.a"]}
    assert {edge.certainty for n in lineage.nodes for c in n.columns for edge in c.direct} == {"guessed"}
    assert not any(node(lineage, name).complete for name in ("raw.t", "s.stg", "s.all"))


def test_one_guessed_column_spelled_two_ways_is_one_column_where_case_does_not_count():
    lineage = lineage_of({"s.x": "select Aa from raw.t", "s.y": "select AA from raw.t"}, dialect="duckdb")
    assert direct(lineage, "s.y") == {"AA": ["raw.t.Aa"]}
    assert list(direct(lineage, "raw.t")) == ["Aa"]


def test_yaml_columns_stand_in_for_a_catalog_without_ruling_others_out():
    documented = (DocumentedColumn("A", description="The a", tags=("pii",)),)
    lineage = analyzed(
        declare("source.p.t", "db.raw.t", documented=documented),
        declare("model.p.m", "db.s.m", "select a, b from db.raw.t", documented=(DocumentedColumn("gone"),)),
    )
    listed = [(c.name, c.presence, c.tags) for c in node(lineage, "raw.t").columns]
    assert listed == [("a", "documented", ("pii",)), ("b", "guessed", ())]
    assert codes(lineage, "s.m") == ["documented_only"]


def test_models_that_read_each_other_are_reported_and_every_edge_still_ends_at_a_column():
    lineage = lineage_of({"s.x": "select a from s.y", "s.y": "select a, nope from s.x"})
    assert "cycle" in codes(lineage, "s.x") + codes(lineage, "s.y")
    listed = {(n.id, column.name) for n in lineage.nodes for column in n.columns}
    assert {(e.node, e.column) for n in lineage.nodes for c in n.columns for e in c.direct} <= listed


def test_a_declared_parent_that_the_sql_does_not_name_is_kept_apart():
    project = project_of({"s.m": "select 1 as one"}, {"raw.t": "a"})
    model = replace(project.declarations[0], depends_on=("source.raw.t",))
    lineage = analyze(replace(project, declarations=(model, *project.declarations[1:])))
    assert (node(lineage, "s.m").tables, node(lineage, "s.m").also_depends_on) == ((), ("raw.t",))


def test_without_a_cycle_the_slow_search_for_one_is_skipped(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    models = {"s.a": "select x from s.c", "s.b": "select x from s.a", "s.c": "select 1 as x"}
    models["s.b"] += " where x > (select max(x) from s.b)"
    assert direct(analyze(project_of(models)), "s.b") == {"x": ["s.a.x"]}
    views = "create view a as select x from b; create view b as select 1 as x"
    assert trace(views).direct("public.a") == {"x": ["public.b.x"]}
