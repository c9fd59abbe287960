"""After any edit of a dbt project, a build that has the cache writes the same files as one that has none."""

import random

import pytest

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.inputs.dbt import build_inputs
from dbt_lineagex.jobs.build import BuildOptions, build
from dbt_lineagex.jobs.output_folder import state_folder
from dbt_lineagex.outputs import chunks
from tests.analyze.test_same_bytes import COLUMNS, FILES, random_sql
from tests.dbt.artefacts import catalog, manifest, model, node, save

MODELS = ("m0", "m1", "m2", "m3")
MACROS = ("shop.purge", "shop.since", "utils.purge", "utils.keep", "shop.materialization_table_default")
SECRET = "hunter22"


def jinja(chance):
    column, name = chance.choice(COLUMNS), chance.choice(("days", "keep"))
    return chance.choice(
        [
            "",
            "{{ purge() }}",
            "{{ since() }} {{ utils.keep() }}",
            f"{{{{ var('{name}') }}}}",
            f"{{{{ context['{name}']() }}}} {{{{ log('{name}') }}}}",
            f"{{% if is_incremental() %}} where {column} > (select max(b) from {{{{ this }}}}) {{% endif %}}",
            f"{{% if target.name == 'prod' %}} {column} {{% endif %}}",
            f"{{% do run_query('delete from t where {column} = 1') %}}",
            "{{ model.meta }}",
            f"{{{{ fetch('{column}', password='{SECRET}') }}}}",
        ]
    )


def config(chance):
    column = chance.choice(COLUMNS)
    choices = {
        "materialized": chance.choice(("table", "view", "incremental")),
        "incremental_strategy": chance.choice(("merge", "microbatch")),
        "unique_key": column,
        "event_time": column,
        "post-hook": [{"sql": f"update t set {column} = 1 {jinja(chance)}"}],
        "meta": {"owner": column},
        "contract": {"enforced": True},
        "options": {"api_key": SECRET},
        "lookback": 10**30,
    }
    return {key: value for key, value in choices.items() if chance.random() < 0.4}


def columns(chance):
    def described(name):
        said = {
            "description": chance.choice(COLUMNS),
            "tags": ["pii"],
            "meta": {"owner": name},
            "quote": True,
        }
        said["constraints"] = [{"type": chance.choice(("not_null", "primary_key"))}]
        return {"name": name, **dict(chance.sample(sorted(said.items()), 2))}

    return {name: described(name) for name in chance.sample(COLUMNS, 2)}


class Shop:
    """A project's artefacts and files. Each `edit_` method changes one thing at random."""

    def __init__(self, chance):
        self.chance = chance
        self.nodes = dict(model(name, "select 1 as a, 2 as b") for name in MODELS)
        self.macros, self.variables, self.defaults, self.tables = {}, {}, {}, {}

    def _model(self):
        return self.nodes[self.chance.choice([key for key in self.nodes if key.startswith("model.")])]

    def edit_sql(self):
        tables = [f"db.s.{name}" for name in (*MODELS, "raw")]
        self._model()["compiled_code"] = random_sql(self.chance, tables)

    def edit_file(self):
        self._model()["raw_code"] = f"select a\nfrom t {jinja(self.chance)}"

    def edit_parents(self):
        parents = [f"model.shop.{name}" for name in self.chance.sample(MODELS, 2)]
        self._model()["depends_on"] = {"nodes": parents, "macros": [f"macro.{name}" for name in MACROS]}

    def edit_models(self):
        key, fields = model("m3", "select 1 as c")
        if not self.nodes.pop(key, None):
            self.nodes[key] = fields

    def edit_config(self):
        self._model()["config"] = config(self.chance)

    def edit_yaml(self):
        self._model()["columns"] = columns(self.chance)

    def edit_test(self):
        chance = self.chance
        tested, kind = f"model.shop.{chance.choice(MODELS[:3])}", chance.choice(("unique", "not_null", "own"))
        key, self.nodes[key] = node(
            "test",
            chance.choice(("t0", "t1")),
            None,
            attached_node=tested,
            depends_on={"nodes": [tested]},
            test_metadata={"name": kind, "kwargs": {"column_name": chance.choice(COLUMNS)}},
            config=chance.choice([{}, {"severity": "warn"}, {"where": f"a > {jinja(chance) or 1}"}]),
        )

    def edit_macro(self):
        name, called = self.chance.choice(MACROS), self.chance.choice(MACROS)
        self.macros[f"macro.{name}"] = {
            "package_name": name.partition(".")[0],
            "macro_sql": f"{self.chance.choice(COLUMNS)} {jinja(self.chance)}",
            "depends_on": {"macros": [f"macro.{called}"]},
        }

    def edit_project_hook(self):
        key, self.nodes[key] = node("operation", "shop-on-run-end-0", None, raw_code=jinja(self.chance))

    def edit_var(self):
        scope, name = (
            self.chance.choice((self.variables, self.defaults)),
            self.chance.choice(("days", "keep")),
        )
        if scope.pop(name, None) is None:
            scope[name] = jinja(self.chance)

    def edit_catalog(self):
        name = self.chance.choice(MODELS)
        self.tables[f"model.shop.{name}"] = name, " ".join(self.chance.sample(COLUMNS, 3))

    def save(self, folder):
        save(folder / "dbt_project.yml", {"name": "shop", "vars": self.variables})
        save(folder / "dbt_packages/utils/dbt_project.yml", {"name": "utils", "vars": self.defaults})
        save(folder / "target/manifest.json", manifest(*self.nodes.items(), macros=self.macros))
        save(folder / "target/catalog.json", catalog(self.tables))


def built(folder, name, **options):
    build(BuildOptions(folder, out=folder / name, **options), say=lambda line: None)
    return [(folder / name / file).read_bytes() for file in FILES]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edit_the_cache_changes_nothing_and_holds_no_secret(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "NODES_PER_CHUNK", 2)
    chance = random.Random(seed)
    shop = Shop(chance)
    edits = [getattr(shop, name) for name in dir(shop) if name.startswith("edit_")]
    for edit in chance.choices(edits, k=60):
        edit()
    for edit in chance.choices(edits, k=60):
        edit()
        shop.save(tmp_path)
        with_sql = chance.random() < 0.8
        cached = built(tmp_path, "cached", include_sql=with_sql)
        assert cached == built(tmp_path, "fresh", include_sql=with_sql, cache=False), edit.__name__
        assert SECRET.encode() not in (state_folder(tmp_path / "cached") / "models.cache").read_bytes()


@pytest.mark.parametrize(
    "added",
    [
        model("new", "select 1 as a"),
        model(
            "batches",
            "select 1 as c",
            "model.shop.m0",
            config={"materialized": "incremental", "incremental_strategy": "microbatch"},
        ),
    ],
    ids=["a parent", "a reader in batches"],
)
def test_a_new_neighbour_changes_what_a_nodes_config_and_jinja_read(added, tmp_path):
    shop = Shop(None)
    shop.nodes["model.shop.m0"] |= {
        "raw_code": "{% if x %} a {% endif %}",
        "config": {"event_time": "gone"},
        "depends_on": {"nodes": ["model.shop.new"]},
    }
    shop.save(tmp_path)
    built(tmp_path, "cached")
    shop.nodes.update([added])
    shop.save(tmp_path)
    assert built(tmp_path, "cached") == built(tmp_path, "fresh", cache=False)


@pytest.mark.parametrize(
    "column",
    [
        {"name": "a", "description": f"From postgres://etl:{SECRET}@db/shop"},
        {"name": "a", "meta": {"api_key": SECRET}},
        {"name": "a", "config": {"tags": [f"password={SECRET}"]}},
        {"name": "a.inner", "meta": {"api_key": SECRET}},
        {"name": "a", "constraints": [{"type": "check", "expression": f"f(a, token => '{SECRET}')"}]},
    ],
    ids=["description", "meta", "tag", "a field's meta", "constraint"],
)
def test_a_secret_in_a_columns_yaml_is_not_cached(column, tmp_path):
    nodes = model("m", "select 1 as a", columns={column["name"]: column})
    save(tmp_path / "target/manifest.json", manifest(nodes, adapter="bigquery"))
    built(tmp_path, "out")
    assert not any(SECRET.encode() in file.read_bytes() for file in (tmp_path / "out.state").iterdir())


def test_the_same_catalog_follows_a_model_to_another_schema(tmp_path):
    save(tmp_path / "target/catalog.json", catalog({"model.shop.m": ("m", "a only_stored")}))
    for schema in ("s", "moved"):
        save(
            tmp_path / "target/manifest.json",
            manifest(model("m", "select 1 as a", relation=f"db.{schema}.m")),
        )
        assert b"only_stored" in built(tmp_path, "out")[0]


def test_the_catalog_alone_can_turn_a_documented_field_into_a_column(tmp_path):
    source = node("source", "t", "db.s.t", columns={"a.b": {"name": "a.b", "description": "Dotted"}})
    save(tmp_path / "target/manifest.json", manifest(source, adapter="bigquery"))
    for stored in ("a", "a.b"):
        save(tmp_path / "target/catalog.json", catalog({"source.shop.t": ("t", stored)}))
        assert built(tmp_path, "cached") == built(tmp_path, "fresh", cache=False)


def test_only_an_edited_nodes_config_is_read_again(tmp_path, monkeypatch):
    shop, read, settings = Shop(None), [], build_inputs.relation_settings
    shop.save(tmp_path)
    built(tmp_path, "out")
    monkeypatch.setattr(build_inputs, "relation_settings", lambda n, w: read.append(n.name) or settings(n, w))
    shop.nodes["model.shop.m1"]["config"] = {"unique_key": "a"}
    # dbt writes these anew whenever it parses or compiles a node.
    shop.nodes["model.shop.m2"] |= {"created_at": 1.5, "compiled_code": "select 3 as a"}
    shop.save(tmp_path)
    built(tmp_path, "out")
    assert read == ["m1"]


def test_the_file_grows_by_what_is_new_and_sheds_what_is_unused(tmp_path):
    def run(*names):
        cache, made = Cache(tmp_path), []
        for name in names:
            assert (
                cache.remembered(("x", name), str, lambda n=name: made.append(n) or n * 1000) == name * 1000
            )
        cache.save()
        return "".join(made), (tmp_path / "models.cache").read_bytes()

    first = run(*"abcdefgh")[1]
    made, second = run(*"abcdefgi")
    assert (made, second[: len(first)]) == ("i", first)
    made, third = run(*"ab")
    assert (made, len(third) < 3000) == ("", True)
    assert run(*"abc")[0] == "c"
