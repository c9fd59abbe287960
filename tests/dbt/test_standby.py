"""`build` leaves importing sqlglot to a second process, and writes the same files whatever becomes of that.

Each build has an interpreter of its own, since this one has imported sqlglot already.
"""

import subprocess
import sys

import pytest

from dbt_lineagex.cache.forks import spare_cores
from tests.analyze.test_same_bytes import FILES
from tests.dbt.artefacts import manifest, model, node, save
from tests.dbt.test_cached_builds import built

pytestmark = pytest.mark.skipif(not spare_cores(), reason="There is no second core.")

BUILD = """
import os, signal, sys
from pathlib import Path
from dbt_lineagex.analyze import queries
from dbt_lineagex.jobs.build import BuildOptions, build

first, started, fork, table = os.getpid(), [], os.fork, queries.RecordingCatalog.table
os.fork = lambda: started.append(fork()) or started[-1]
{mishap}
build(BuildOptions(Path(), out=Path("out")), say=print)
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("imported" if "sqlglot" in sys.modules else "not imported")
"""
KILL_IN_A_QUERY = """
def killing(*given):
    if os.getpid() == first:
        os.kill({victim}, signal.SIGKILL)
    return table(*given)

queries.RecordingCatalog.table = killing
"""

HEADER = "create temp function twice(x int64) as (x * 2);"
ONLY_YAML = {"a": {"name": "a"}, "b": {"name": "b"}}
NODES = [
    node("source", "left_side", "db.s.left_side", columns=ONLY_YAML),
    node("source", "right_side", "db.s.right_side", columns=ONLY_YAML),
    model("base", "select 1 as a, struct(2 as x) as s", config={"cluster_by": ["a + 1"]}),
    model("doubled", "select twice(a) as a2, s.x from db.s.base", config={"sql_header": HEADER}),
    model("ambiguous_by_yaml", "select a from db.s.left_side, db.s.right_side"),
    model("undeclared", "select * from db.s.doubled join elsewhere.t using (a2)"),
    model("missing_column", "select gone from db.s.base"),
    model("unparsable", "select a from where"),
]


def build_alone(folder, nodes=NODES, mishap=""):
    save(folder / "target/manifest.json", manifest(*nodes, adapter="bigquery"))
    command = [sys.executable, "-c", BUILD.format(mishap=mishap)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    assert [(folder / "out" / name).read_bytes() for name in FILES] == built(folder, "here", cache=False)
    return done.stdout.strip()


def test_the_first_process_needs_no_sqlglot_for_a_few_queries(tmp_path):
    assert build_alone(tmp_path) == "not imported"
    assert build_alone(tmp_path, [*NODES, model("base", "select 3 as a, 4 as gone")]) == "not imported"


def test_it_gives_way_to_the_workers(tmp_path):
    many = [model(f"m{number}", f"select a + {number} as b from db.s.base") for number in range(300)]
    assert build_alone(tmp_path, [*NODES, *many]) == "imported"


@pytest.mark.parametrize(
    "mishap",
    [
        "os.fork = lambda: os.close(-1)",
        "os.fork = lambda: fork() or os._exit(1)",
        KILL_IN_A_QUERY.format(victim="started[0]"),
    ],
    ids=["cannot start", "dies at once", "dies in the middle of a query"],
)
def test_without_it_the_first_process_does_the_work(mishap, tmp_path):
    assert build_alone(tmp_path, mishap=mishap) == "imported"


def test_it_ends_when_the_first_process_is_killed(tmp_path):
    """It holds the pipe for the output too, so that is read to its end only once both are gone."""
    mishap = KILL_IN_A_QUERY.format(victim="first")
    save(tmp_path / "target/manifest.json", manifest(*NODES, adapter="bigquery"))
    command = [sys.executable, "-c", BUILD.format(mishap=mishap)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (-9, b"", b"")
