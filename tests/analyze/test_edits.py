"""A build that analyses only what its edits reach writes the same files as one that analyses everything."""

import pytest
from msgspec.structs import replace

from dbt_lineagex.analyze.dbt import edits
from dbt_lineagex.data.grain import KeyBasis, UniqueKey
from dbt_lineagex.data.lineage import STATED_SOURCES, About, Reader
from dbt_lineagex.data.project import (
    Declaration,
    DocumentedColumn,
    Fragment,
    Name,
    Project,
    ReaderDeclaration,
    Snapshot,
    StoredColumn,
    StoredTable,
)
from dbt_lineagex.jobs import publish as publishing
from dbt_lineagex.jobs.output_folder import state_folder
from dbt_lineagex.jobs.publish import publish
from dbt_lineagex.outputs import chunks
from tests.analyze.test_same_bytes import COLUMNS, FILES, random_sql, written
from tests.support.build import project_of
from tests.support.fuzz import rounds

SOURCES = ("s0", "s1", "s2", "s3")
MODELS = tuple(f"m{number}" for number in range(10))
UNDECLARED = ("x.t", "x.u", "other.x.t")


class Warehouse:
    """A project whose relations stay, and mostly form no cycle. Each `edit_` method changes one thing."""

    def __init__(self, chance):
        self.chance = chance
        self.nodes = {name: self._declared(name, "source") for name in SOURCES}
        self.tables, self.readers = {}, {}
        for name in MODELS:
            self.edit_sql(name)
        self.edit_metrics(None)

    def _declared(self, name, kind, **fields):
        about = About((name,), path=f"{name}.sql", materialization="table")
        return Declaration(name, kind, Name("db", "s", name), about, **fields)

    def _query(self, names):
        chance = self.chance
        parents = chance.sample(names, 2)
        tables = [f"s.{name}" for name in parents] + [chance.choice(UNDECLARED)] * (chance.random() < 0.1)
        column = chance.choice(COLUMNS)
        others = (
            f"select own_function({column}) as a from {tables[0]}",
            f'select "{column.upper()}" from {tables[0]}',
        )
        sql = chance.choice(others) if chance.random() < 0.2 else random_sql(chance, tables)
        # Some SQL names its tables without `ref`.
        return {"sql": sql, "depends_on": tuple(parents) if chance.random() < 0.7 else ()}

    def _change(self, name, **fields):
        self.nodes[name] = replace(self.nodes[name], **fields)

    def edit_sql(self, name):
        earlier = MODELS if self.chance.random() < 0.03 else MODELS[: MODELS.index(name) + 1]
        kind = self.chance.choice(("model",) * 5 + ("snapshot",))
        snapshot = Snapshot(("a",), "b") if kind == "snapshot" else None
        self.nodes[name] = self._declared(name, kind, snapshot=snapshot, **self._query(SOURCES + earlier))

    def edit_freshness(self, name):
        fresh = self.chance.choice(({"freshness": "stale"}, {"freshness": "uncompiled", "sql": None}))
        self._change(name, language="sql", **fresh)

    def edit_language(self, name):
        stated = DocumentedColumn("a", meta={STATED_SOURCES: self.chance.choice(COLUMNS)})
        self._change(
            name, kind="model", language="python", sql=None, freshness="current", documented=(stated,)
        )

    def edit_yaml(self, name):
        described = DocumentedColumn(self.chance.choice(COLUMNS), tags=("pii",), description=name)
        self._change(self.chance.choice((name, *SOURCES[:2])), documented=(described,))

    def edit_keys(self, name):
        key = UniqueKey((self.chance.choice(COLUMNS),), rests_on=(KeyBasis("unique_key"),))
        self._change(self.chance.choice((name, *SOURCES)), keys=(key,))

    def edit_header(self, name):
        header = f"[\"create function own_function(x int) returns int as 'select x + {len(self.readers)}'\"]"
        self._change(name, about=replace(self.nodes[name].about, settings={"sql_header": header}))

    def edit_catalog(self, name):
        name = self.chance.choice((name, self.chance.choice(SOURCES)))
        columns = self.chance.sample(COLUMNS, self.chance.randint(0, 4))
        self.tables[name] = StoredTable(Name("db", "s", name), tuple(map(StoredColumn, columns)))

    def edit_metrics(self, name):
        name, column = name or MODELS[0], self.chance.choice(COLUMNS)
        for key, parent, sql in (
            ("semantic_model.p.facts", name, f"select {column} as a from s.{name}"),
            (
                "metric.p.total",
                "semantic_model.p.facts",
                f'select sum(a) as {column} from "semantic_model:facts"',
            ),
        ):
            if key not in self.nodes or self.chance.random() < 0.5:
                kind, _, short = key.split(".")
                named = Name("", "", f"{kind}:{short}")
                self.nodes[key] = Declaration(key, kind, named, About((key,)), sql, depends_on=(parent,))

    def edit_readers(self, name):
        chance, key = self.chance, f"reader{self.chance.randrange(6)}"
        other, column = chance.choice(SOURCES + MODELS), chance.choice(COLUMNS)
        test, config = Reader(key, key, node=name, nodes=(name,)), Reader(key, key, node=name, kind="config")
        fixture = Fragment(other, f"select 1 as {column}", "given")
        self.readers[key] = chance.choice(
            [
                None,
                ReaderDeclaration(test, (Fragment(name, column, "name"), Fragment(other, f"{column} + 1"))),
                ReaderDeclaration(test, query=self._declared(key, "model", **self._query(SOURCES + MODELS))),
                ReaderDeclaration(replace(test, kind="unit_test"), (fixture,)),
                ReaderDeclaration(replace(config, complete=True), (Fragment(name, column, "ddl", "ignore"),)),
                ReaderDeclaration(
                    replace(config, kind="template", type="Jinja"), (Fragment(other, column, "words"),)
                ),
            ]
        )

    def project(self, dialect):
        return Project(
            dialect,
            database="db",
            declarations=tuple(self.nodes.values()),
            catalog=tuple(self.tables.values()),
            readers=tuple(filter(None, self.readers.values())),
        )


@pytest.fixture
def reached(monkeypatch):
    """For each build that kept some of the last, the nodes that it analysed again."""
    found, update = [], edits.Edits.update

    def watched(*arguments):
        if result := update(*arguments):
            found.append([node.id for node in result.reached.nodes])
        return result

    monkeypatch.setattr(edits.Edits, "update", watched)
    monkeypatch.setattr(publishing, "_MOST_CACHE_GROWTH", 1000)
    return found


@pytest.mark.parametrize("chance", list(rounds(4)))
def test_the_short_way_writes_what_the_long_one_does(chance, tmp_path, monkeypatch, reached):
    monkeypatch.setattr(chunks, "NODES_PER_CHUNK", 3)
    warehouse, dialect, with_sql = (
        Warehouse(chance),
        chance.choice(("postgres", "duckdb")),
        chance.random() < 0.7,
    )
    kinds = [getattr(warehouse, name) for name in dir(warehouse) if name.startswith("edit_")]
    kinds += [warehouse.edit_sql, warehouse.edit_catalog, warehouse.edit_readers] * 3
    for _ in range(80):
        for edit in chance.choices(kinds, k=chance.choice((1, 1, 3))):
            edit(chance.choice(MODELS))
        project, results = warehouse.project(dialect), []
        for out, cache in ((tmp_path / "kept", True), (tmp_path / "anew", False)):
            said = publish(project, out, cache=cache, include_sql=with_sql)
            files = [(out / name).read_bytes() for name in FILES]
            results.append((files, said.warnings, said.summary.partition("->")[0], said.clean))
        assert results[0] == results[1]
    assert reached


SQLS = {
    "s.x": "select a from raw.t",
    "s.y": "select * from s.x",
    "s.z": "select b from raw.t",
}


@pytest.mark.parametrize(
    ("listed", "expected"),
    [("a b", ["s.x", "s.y"]), ("", ["raw.t", "s.x", "s.y", "s.z"])],
    ids=["a known source", "one whose columns are guessed"],
)
def test_an_edit_reaches_descendants_and_what_readers_shape(listed, expected, tmp_path, reached):
    publish(project_of(SQLS, {"raw.t": listed}), tmp_path / "out")
    publish(project_of(SQLS | {"s.x": "select a, b from raw.t"}, {"raw.t": listed}), tmp_path / "out")
    assert reached == [expected]


def test_a_secret_is_masked_wherever_it_shows_and_not_remembered(tmp_path):
    publish(project_of(SQLS, {"raw.t": "a b"}), tmp_path / "out")
    for sql in ("select a, fetch_it(a, token := 'hunter22') as b from raw.t", "select b as a from raw.t"):
        edited = project_of(SQLS | {"s.x": sql}, {"raw.t": "a b"})
        assert written(edited, tmp_path / "out") == written(edited, tmp_path / "anew", cache=False)
        assert not any(b"hunter22" in file.read_bytes() for file in tmp_path.glob("*/*"))


def test_many_edits_do_not_grow_the_cache_without_end(tmp_path):
    sizes = []
    for number in range(60):
        publish(
            project_of(SQLS | {"s.z": f"select b + {number} from raw.t"}, {"raw.t": "a b"}), tmp_path / "out"
        )
        sizes.append((state_folder(tmp_path / "out") / "models.cache").stat().st_size)
    assert max(sizes) < 4 * sizes[0]
