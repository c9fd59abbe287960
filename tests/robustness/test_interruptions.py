"""Whatever stops a run, the previous result stays whole and the next run works."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from dbt_lineagex import InputError
from dbt_lineagex.cli.main import main
from dbt_lineagex.jobs.publish import publish, state_folder
from tests.support.build import project_of

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

FILES = ("output.json", "lineage.json", "index.html")
OLD = project_of({"s.m": "select a from raw.t"}, {"raw.t": "a b"})
NEW = project_of({"s.m": "select b from raw.t"}, {"raw.t": "a b"})
NOBODY = 65534
REFUSED = 2


def contents(out):
    return {name: (out / name).read_bytes() for name in FILES}


@pytest.fixture
def folder():
    """Not under pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def new(folder):
    publish(NEW, folder / "expected")
    return contents(folder / "expected")


def publish_in_child(out, prepare):
    """The exit status of a process that calls `prepare` and then publishes the new project."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        prepare()
        publish(NEW, out)
        status = 0
    except InputError as error:
        status = REFUSED if str(out) in str(error) else 1
    finally:
        os._exit(status)


def kill_at(moment, number=signal.SIGKILL):
    events = count()

    def hook(event, arguments):
        if event in ("open", "os.rename", "os.remove", "os.mkdir") and next(events) == moment:
            os.kill(os.getpid(), number)

    def prepare():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
        # As under dbt, there is another thread that a signal could be delivered to.
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        sys.addaudithook(hook)

    return prepare


def test_killed_before_any_file_operation(folder, new):
    out = folder / "out"
    for moment in count():
        shutil.rmtree(state_folder(out), ignore_errors=True)
        publish(OLD, out)
        old = contents(out)
        status = publish_in_child(out, kill_at(moment))
        assert all(data in (old[name], new[name]) for name, data in contents(out).items())
        publish(NEW, out)
        assert contents(out) == new
        if status != -signal.SIGKILL:
            break
    assert (status, moment > 8) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_can_wait_leaves_the_three_files_all_old_or_all_new(number, folder, new):
    out, seen = folder / "out", []
    for moment in count():
        shutil.rmtree(state_folder(out), ignore_errors=True)
        publish(OLD, out)
        old = contents(out)
        if publish_in_child(out, kill_at(moment, number)) == 0:
            break
        seen.append([old, new].index(contents(out)))
    assert set(seen) == {0, 1}


def test_drafts_that_a_killed_run_left_behind_are_removed_in_time(folder):
    old, recent = folder / ".lineage.json.1.tmp", folder / ".lineage.json.2.tmp"
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    publish(NEW, folder, cache=False)
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize("room", [0, 400, 20_000])
def test_out_of_space_in_any_of_the_files(room, folder, new):
    out = folder / "out"
    publish(OLD, out)
    old = contents(out)
    assert publish_in_child(out, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))) == REFUSED
    assert contents(out) == old
    assert sorted(path.name for path in out.iterdir()) == sorted(FILES)
    publish(NEW, out)
    assert contents(out) == new


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_an_answer_that_does_not_fit_on_the_disk_is_an_error(unbuffered, folder):
    publish(NEW, folder / "out")
    with (folder / "edges.csv").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-B", "-m", "dbt_lineagex", "export", "csv", "--lineage", folder / "out"],
            stdout=file,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
            check=False,
        )
    assert (done.returncode, done.stderr) == (REFUSED, b"lineagex: Can't finish: File too large.\n")


@pytest.mark.parametrize(
    "command", ["sql {}", "build --manifest {}", "check --lineage {}", "sql 'select 1' --out {}"]
)
def test_a_path_in_a_folder_that_cannot_be_entered_is_unusable_input(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "closed").mkdir(mode=0)
    words = command.format(folder / "closed" / "a.sql")
    CliRunner().invoke(main, shlex.split(words.replace("closed", "open")))  # Imports need the real user.
    user = os.geteuid()
    as_ordinary_user()
    try:
        done = CliRunner().invoke(main, shlex.split(words), catch_exceptions=False)
    finally:
        os.seteuid(user)
        (folder / "closed").rmdir()
    assert done.exit_code == REFUSED
    assert "closed" in done.stderr
    assert "Permission denied" in done.stderr


def as_ordinary_user():
    """Permissions don't bind root."""
    if os.geteuid() == 0:
        os.seteuid(NOBODY)


def test_a_read_only_folder(folder, new):
    out = folder / "out"
    publish(OLD, out)
    old = contents(out)
    out.chmod(0o555)
    assert publish_in_child(out, as_ordinary_user) == REFUSED
    assert contents(out) == old
    out.chmod(0o755)
    publish(NEW, out)
    assert contents(out) == new


def test_a_read_only_cache_only_costs_time(folder, new):
    out = folder / "out"
    publish(OLD, out)
    out.chmod(0o777)
    state_folder(out).chmod(0o555)
    assert publish_in_child(out, as_ordinary_user) == 0
    assert contents(out) == new
