"""What the cache depends on, and what it must not store."""

import pytest
from msgspec.structs import replace

from dbt_lineagex.analyze import resolving
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.sql.secrets import mask
from tests.support.build import project_of

URL = "https://example.com/t.csv?token=hunter22"


def test_a_function_that_becomes_an_aggregate_is_one_despite_the_cache(tmp_path):
    project = project_of({"s.m": "select s.blend(a) as x from raw.t"}, {"raw.t": "a"})
    for declared, kind in (("scalar", "transformation"), ("aggregate", "aggregation")):
        lineage = analyze(replace(project, functions=(Function("s.blend", kind=declared),)), cache=tmp_path)
        assert lineage.nodes[1].columns[0].direct[0].kind == kind


def test_models_that_read_themselves_or_each_other_are_cached_too(tmp_path, monkeypatch):
    project = project_of(
        {
            "s.own": "select a as b from raw.t where a > (select max(b) from s.own)",
            "s.x": "select a from s.y",
            "s.y": "select a from s.x",
        }
    )
    first = analyze(project, cache=tmp_path)
    monkeypatch.delattr(resolving, "parse")
    assert analyze(project, cache=tmp_path) == first


@pytest.mark.parametrize(
    "sql",
    [
        "select fetch_it(a, token := 'hunter22') as x from raw.t",
        "select fetch_it(a, token := 'hunter22') from raw.t",
        f"select a from '{URL}'",
        f"select * from '{URL}'",
    ],
)
def test_no_secret_is_written_to_the_cache(sql, tmp_path):
    models = {
        "s.x": sql,
        "s.y": "select * from s.x",
        "s.z": "select * from s.y",
        "s.plain": "select 1 as one",
    }
    project = project_of(models, {"raw.t": "a"}, "duckdb")
    assert analyze(project, cache=tmp_path) == analyze(project, cache=tmp_path) == analyze(project)
    saved = (tmp_path / "models.cache").read_bytes()
    assert b"one" in saved
    assert b"hunter22" not in saved


@pytest.mark.parametrize("kept", [str, mask], ids=["as compiled", "masked"])
def test_a_source_is_found_by_its_file_whether_or_not_the_sql_is_masked(kept):
    project = project_of({"s.m": kept(f"select a from '{URL}'")}, {"raw.t": "a"}, "duckdb")
    model, source = project.declarations
    lineage = analyze(replace(project, declarations=(model, replace(source, files=(URL,)))))
    assert lineage.nodes[1].tables == ("raw.t",)
