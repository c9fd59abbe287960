"""The commands inside action.yml, on a real project in a real repository."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.dbt.support import FILES, TOTAL, Project
from tests.diff.support import commit, write
from tests.e2e.github import run_action
from tests.support.dbt import ROOT, program, run_dbt

FOLDER = "data team/shop"
SYSTEM = [Path(folder) for folder in os.defpath.split(os.pathsep)]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A job's checkout after `dbt docs generate`, on a branch that drops a column which is still read."""
    workspace = tmp_path_factory.mktemp("runner") / "workspace"
    (workspace / FOLDER).mkdir(parents=True)
    project = Project.on_duckdb(workspace / FOLDER)
    commit(workspace, {".gitignore": "target\nlogs\ndbt_packages\n*.duckdb\n"})
    project.write(
        "models/stg_orders.sql", "select id, customer_id, amount from {{ source('raw', 'orders') }}"
    )
    commit(workspace)
    run_dbt(project.path, "docs", "generate", env={"DBT_LINEAGEX_ENABLED": "false"}, forked=True)
    return workspace


@pytest.fixture
def action(workspace, tmp_path):
    def run(**inputs):
        given = {"project-dir": FOLDER, "out": str(tmp_path / "out")}
        given |= {name.replace("_", "-"): value for name, value in inputs.items()}
        return run_action(ROOT, workspace, given, path=[program("dbt").parent, *SYSTEM])

    return run


def test_in_a_job_without_it_the_action_installs_builds_and_uploads(workspace, repository, tmp_path):
    (tmp_path / "python").symlink_to(Path(sys.executable).resolve())
    job = run_action(repository, workspace, {"project-dir": FOLDER}, path=[tmp_path, *SYSTEM])
    assert job.failed == [], job.log
    assert job.artifacts == {"lineage": sorted(FILES)}
    assert "\n    lineagex: 4 models, " in job.summary
    out = Path(job.outputs["path"])
    assert out == workspace / FOLDER / "target/lineage"
    assert json.loads((out / "output.json").read_bytes())["dev.revenue"]["columns"]["total"] == TOTAL


def test_a_branch_that_breaks_a_model_fails_the_gate_and_is_still_reported(action):
    job = action(diff="HEAD~1", fail_on="breaks", target="dev", vars="{paid_status: 'a b'}", profiles_dir=".")
    assert job.failed == ["diff"], job.log
    assert job.outputs["verdict"] == "breaks"
    assert "stg_orders" in job.outputs["selector"]
    review = Path(job.outputs["review"]).read_text(encoding="utf-8")
    assert "models/paid.sql" in review
    assert job.summary.endswith(review)
    assert (
        f"\n::error title=Will not build%3A dev.paid,file={FOLDER}/models/paid.sql,line=4,col=7::" in job.log
    )
    assert job.artifacts == {"lineage": sorted([*FILES, "diff.html", "lineage_diff.json"])}


def test_a_saved_base_that_is_the_same_passes_the_gate(action):
    job = action(base="target", fail_on="additive", artifact_name="")
    assert (job.failed, job.outputs["verdict"], job.artifacts) == ([], "none", {}), job.log


def test_the_reviews_options_reach_it(action):
    job = action(
        base="target", head_manifest="target/manifest.json", fail_on_tag="pii\n a b\n", include_sql="false"
    )
    assert job.failed == [], job.log
    assert "no column has the tag a b," in job.log and "no column has the tag pii," not in job.log
    diff = json.loads((Path(job.outputs["path"]) / "lineage_diff.json").read_bytes())
    assert (diff["sql_included"], "--manifest" in diff["dry_run"]["skipped"]) == (False, True)
    missing = action(base="target", downstream="no such result", dry_run="false")
    assert (missing.failed, "no such result" in missing.log) == (["diff"], True)


def test_strict_fails_the_job_and_the_lineage_is_still_uploaded(action, workspace, tmp_path):
    manifest = json.loads((workspace / FOLDER / "target/manifest.json").read_bytes())
    manifest["nodes"]["model.shop.top"]["compiled_code"] = "select (1"
    write(tmp_path, {"manifest.json": json.dumps(manifest)})
    job = action(manifest=str(tmp_path / "manifest.json"), catalog="target/catalog.json", strict="true")
    assert (job.failed, list(job.artifacts)) == (["build"], ["lineage"]), job.log
    assert "models/top.sql" in job.summary


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ({"manifest": "nowhere.json"}, "nowhere.json"),
        ({"strict": "yes"}, "strict is true or false"),
        ({"fail_on": "breaks"}, "Set diff or base"),
    ],
)
def test_unusable_inputs_fail_the_job_with_the_cause_and_upload_nothing(action, inputs, says):
    job = action(**inputs)
    assert (job.failed, job.artifacts) == (["build"], {})
    assert says in job.log


def test_an_input_is_text_whatever_it_holds(action, tmp_path):
    odd = '--it\'s "$(echo a)" `echo b`; *'
    job = action(out=str(tmp_path / odd), diff=odd)
    assert job.outputs["path"] == str(tmp_path / odd)
    assert job.failed == ["diff"]
    assert odd in job.log
