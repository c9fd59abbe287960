"""While another run holds the state's lock, and when the user loses patience."""

import fcntl
import os
import signal
import subprocess

import pytest

from dbt_lineagex.cache.forks import spare_cores
from dbt_lineagex.inputs.dbt import lock
from tests.dbt.support import TOTAL, build, our_lines, patched
from tests.support.dbt import program


@pytest.fixture
def held(project):
    project.write("target/lineage.state/lock", "")
    with (project.path / "target/lineage.state/lock").open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def waiting_dbt(project, *arguments):
    """A dbt process, once its hook has said that it waits."""
    process = subprocess.Popen(
        [program("dbt"), *arguments],
        cwd=project.path,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    assert any("lineagex: waiting for another run" in line for line in process.stdout)
    return process


def test_the_hook_says_that_it_waits_and_goes_on_when_it_is_its_turn(project, held):
    with waiting_dbt(project, "seed") as process:
        held.close()
        (line,) = our_lines(process.stdout.read())
    assert (process.returncode, line.endswith("index.html")) == (0, True)


@pytest.mark.parametrize(("selected", "status"), [("stg_orders", 0), ("top", 1)])
def test_ctrl_c_in_the_hook_keeps_the_runs_status(project, held, selected, status):
    with waiting_dbt(project, "run", "-s", selected) as process:
        process.send_signal(signal.SIGINT)
        rest = process.stdout.read()
    assert process.returncode == status
    assert "lineagex: interrupted" in rest and "Traceback" not in rest


@pytest.mark.parametrize(
    "moment", ["hooks.adapter_catalog.AdapterCatalog.look_up", "jobs.publish.analyze", "jobs.publish.write"]
)
def test_so_does_ctrl_c_at_any_other_moment_of_the_hook(project, dbt, moment):
    with patched(dbt, f"dbt_lineagex.{moment}", "side_effect=KeyboardInterrupt"):
        (line,) = our_lines(dbt(project, "seed"))
    assert line.startswith("lineagex: interrupted")


def test_the_hook_and_build_give_up_within_a_minute(project, dbt, held, monkeypatch):
    assert (lock.SILENT_SECONDS, lock.MOST_SECONDS < 60) == (2, True)
    with patched(dbt, "dbt_lineagex.inputs.dbt.lock.MOST_SECONDS", "2"):
        waits, gives_up = our_lines(dbt(project, "compile"))
    assert "lineage.state/lock" in waits and "no lineage was written" in gives_up
    monkeypatch.setattr(lock, "MOST_SECONDS", 2)
    assert "no lineage was written" in build("--project-dir", project.path, exit_code=2).stderr
    assert not project.out.exists()


@pytest.mark.skipif(not spare_cores(), reason="with one core, there is no head start")
@pytest.mark.parametrize("copy_dies", [False, True])
def test_a_copy_writes_the_lineage_while_dbt_writes_its_artefacts(project, dbt, tmp_path, copy_dies):
    log = tmp_path / "writers"
    dbt.python(f"""
import os
from unittest import mock
from dbt_lineagex.jobs import publish
def noted(*arguments, write=publish.write, dbts=os.getpid()):
    with open({str(log)!r}, "a") as file:
        print("dbt" if os.getpid() == dbts else "copy", file=file)
    if {copy_dies} and os.getpid() != dbts:
        os.kill(os.getpid(), 9)
    return write(*arguments)
patch = mock.patch.object(publish, "write", noted); patch.start()
""")
    try:
        (line,) = our_lines(dbt(project, "build"))
    finally:
        dbt.python("patch.stop()")
    assert log.read_text().split() == (["copy", "dbt"] if copy_dies else ["copy"])
    assert line.endswith("index.html")
    assert project.output()["dev.revenue"]["columns"]["total"] == TOTAL
    assert (project.path / "target/run_results.json").exists()
