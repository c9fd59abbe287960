"""A package's files are found wherever `packages-install-path` puts them."""

import hashlib
import os

import pytest

from dbt_lineagex import load
from dbt_lineagex.inputs.dbt.project_file import ProjectFile
from dbt_lineagex.jobs.build import BuildOptions, build
from dbt_lineagex.review.sides.line_ends import with_checksums_of
from dbt_lineagex.review.sides.side import read_side
from tests.dbt.artefacts import manifest, model, save

SQL = "select\n1 as x"
FILE = "lib/kit/models/a.sql"


@pytest.fixture(params=["lib", "{{ env_var('SHELF', 'other') }}"])
def project(request, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELF", "lib")
    save(tmp_path / "dbt_project.yml", {"name": "shop", "packages-install-path": request.param})
    save(tmp_path / "lib/kit/dbt_project.yml", {"name": "kit", "vars": {"days": 3}})
    (tmp_path / FILE).parent.mkdir()
    (tmp_path / FILE).write_bytes(SQL.encode())
    return tmp_path


def saved(path, code=SQL, compiled=SQL):
    checksum = {"name": "sha256", "checksum": hashlib.sha256(code.encode()).hexdigest()}
    _, fields = model("a", compiled, raw_code=code, package_name="kit", checksum=checksum)
    return save(path, manifest(("model.kit.a", fields)))


def built(project, **options):
    saved(project / "target/manifest.json", **options)
    build(BuildOptions(project), say=lambda line: None)
    return load(project / "target/lineage")


def test_its_vars_are_read(project):
    assert ProjectFile.read(project, {}).defaults_of("kit") == {"days": 3}


@pytest.mark.parametrize("path", ["lib", "lib/kit", FILE])
def test_its_path_selects_its_models(project, path):
    assert {one.node for one in built(project).impact(f"path:{path}").changed} == {"s.a"}


@pytest.mark.parametrize(("seconds_later", "freshness"), [(-60, "current"), (60, "stale")])
def test_sql_that_was_compiled_before_its_edit_is_stale(project, seconds_later, freshness):
    compiled = project / "target/compiled/kit/models/a.sql"
    compiled.parent.mkdir(parents=True)
    compiled.write_text(SQL)
    os.utime(project / FILE, (compiled.stat().st_mtime + seconds_later,) * 2)
    assert [node.freshness for node in built(project, compiled=None).lineage.nodes] == [freshness]


def test_its_line_ends_are_no_change(project):
    base, head = (
        read_side(saved(project / name, code), None, None)
        for name, code in (("base.json", SQL.replace("\n", "\r\n")), ("head.json", SQL))
    )
    [before], [after] = with_checksums_of(head, base, project).project.declarations, head.project.declarations
    assert before.about.checksum == after.about.checksum
