"""Cached, uncached, serial and parallel runs write the same files."""

import gc
import os
import random
import signal

import pytest
from sqlglot import exp

from dbt_lineagex.analyze import engine, resolving
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.cache import workers
from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.jobs.publish import publish, state_folder
from tests.support.build import project_of

FILES = ("output.json", "lineage.json", "index.html")
COLUMNS = ("a", "b", "c", "d")


def random_sql(chance, tables):
    """It may read any model, itself included, and name columns that aren't there."""
    one, other = chance.choice(tables), chance.choice(tables)
    x, y, z = (chance.choice(COLUMNS) for _ in range(3))
    return chance.choice(
        [
            f"select * from {one}",
            f"select * from {one} where {x} > {chance.randrange(9)}",
            f"select {x} + 1 as {y}, {z} from {one}",
            f"select l.*, r.{x} as {y} from {one} l join {other} r using ({z})",
            f"select {x} from {one} union select {y} from {other}",
            f"select {x} from {one} where",
        ]
    )


def edit(chance, sqls, tables):
    names = [f"s.m{i}" for i in range(12)]
    name = chance.choice(names)
    action = chance.random()
    if action < 0.6:
        sqls[name] = random_sql(chance, [*names, "raw.t", "raw.u", "other.raw.t"])
    elif action < 0.7:
        sqls.pop(name, None)
    elif action < 0.9:
        tables[chance.choice([name, "raw.t", "raw.u"])] = " ".join(
            chance.sample(COLUMNS, chance.randint(1, 4))
        )
    else:
        tables.pop(chance.choice([name, "raw.t"]), None)


def written(project, out, **options):
    publish(project, out, **options)
    return [(out / name).read_bytes() for name in FILES]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edit_the_cache_changes_nothing(seed, tmp_path):
    chance, sqls, tables = random.Random(seed), {}, {}
    for _ in range(40):
        edit(chance, sqls, tables)
        current = project_of(sqls, tables)
        assert written(current, tmp_path / "cached") == written(current, tmp_path / "fresh", cache=False)


@pytest.fixture
def parsed(monkeypatch):
    """The SQL that this process parses."""
    texts, parse = [], resolving.parse
    monkeypatch.setattr(resolving, "parse", lambda sql, *a, **k: texts.append(sql) or parse(sql, *a, **k))
    return texts


def test_only_an_edited_model_and_those_that_it_reshapes_are_resolved_again(tmp_path, parsed):
    sqls = {"s.x": "select a from raw.t", "s.y": "select * from s.x", "s.z": "select b from raw.t"}
    publish(project_of(sqls, {"raw.t": "a b"}), tmp_path / "out")
    for sql, expected in (
        ("select a from raw.t", []),
        ("select a + 1 as a from raw.t", ["select a + 1 as a from raw.t"]),
        ("select a, b from raw.t", ["select a, b from raw.t", "select * from s.x"]),
    ):
        parsed.clear()
        publish(project_of(sqls | {"s.x": sql}, {"raw.t": "a b"}), tmp_path / "out")
        assert parsed == expected


def test_files_are_left_alone_only_while_they_and_the_project_are_unchanged(tmp_path):
    out, current = tmp_path / "out", project_of({"s.m": "select a, nope from raw.t"}, {"raw.t": "a"})
    first, files, stamp = publish(current, out), written(current, out), (out / "index.html").stat()
    assert publish(current, out) == first
    assert (out / "index.html").stat().st_mtime_ns == stamp.st_mtime_ns
    (out / "lineage.json").write_text("{}")
    assert written(current, out) == files
    assert written(current, out, include_sql=False) != files


def edited_project(seed):
    chance, sqls, tables = random.Random(seed), {}, {}
    for _ in range(60):
        edit(chance, sqls, tables)
    return project_of(sqls, tables)


@pytest.fixture
def two_workers_first(monkeypatch):
    """Two workers, which end before this process starts, so that it is their results that it uses."""
    started, fork = [], os.fork

    def run_to_the_end():
        if process := fork():
            started.append(process)
            os.waitid(os.P_PID, process, os.WEXITED | os.WNOWAIT)
        return process

    monkeypatch.setattr(workers, "worker_count", lambda misses, done, left: 2)
    monkeypatch.setattr(os, "fork", run_to_the_end)
    return started


@pytest.mark.parametrize("seed", range(3))
def test_workers_change_nothing(seed, tmp_path, request, parsed):
    serial = written(edited_project(seed), tmp_path / "serial", cache=False)
    alone = len(parsed)
    parsed.clear()
    started = request.getfixturevalue("two_workers_first")
    assert written(edited_project(seed), tmp_path / "parallel", cache=False) == serial
    assert len(started) >= 2
    assert len(parsed) < alone


@pytest.mark.parametrize(
    "fault",
    [lambda file, data: 1 / 0, lambda file, data: os.pwrite(file, data[:-1], 0) and os._exit(1)],
    ids=["an exception", "cut off"],
)
def test_a_worker_that_dies_changes_nothing(fault, tmp_path, request, monkeypatch, capfd):
    serial = written(edited_project(0), tmp_path / "serial", cache=False)
    started, parent, write = request.getfixturevalue("two_workers_first"), os.getpid(), os.write
    monkeypatch.setattr(os, "write", lambda *given: (write if os.getpid() == parent else fault)(*given))
    assert written(edited_project(0), tmp_path / "parallel", cache=False) == serial
    assert started
    assert capfd.readouterr() == ("", "")


def test_a_worker_that_is_stuck_is_not_waited_for_and_is_ended(tmp_path, monkeypatch):
    serial = written(edited_project(0), tmp_path / "serial", cache=False)
    started, fork = [], os.fork
    monkeypatch.setattr(workers, "worker_count", lambda misses, done, left: 1)
    monkeypatch.setattr(os, "fork", lambda: started.append(fork() or signal.pause()) or started[-1])
    assert written(edited_project(0), tmp_path / "parallel", cache=False) == serial
    with pytest.raises(ProcessLookupError):
        os.kill(started[0], 0)


def test_a_worker_that_cannot_start_changes_nothing(tmp_path, monkeypatch):
    def refused():
        raise BlockingIOError

    serial = written(edited_project(0), tmp_path / "serial", cache=False)
    monkeypatch.setattr(workers, "worker_count", lambda misses, done, left: 1)
    monkeypatch.setattr(os, "fork", refused)
    assert written(edited_project(0), tmp_path / "parallel", cache=False) == serial


def test_what_a_worker_makes_of_a_secret_is_not_saved(tmp_path, two_workers_first):
    sqls = {f"s.m{n}": f"select fetch_it(a, token := 'hunter22') as x{n} from raw.t" for n in range(4)}
    analyze(project_of(sqls | {"s.plain": "select 1 as one"}, {"raw.t": "a"}), cache=tmp_path)
    saved = (tmp_path / "models.cache").read_bytes()
    assert two_workers_first
    assert b"one" in saved
    assert b"hunter22" not in saved


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"raw.t", b"raw.x"),
        lambda data: b"\x80\x04cos\nsystem\n.",
        lambda data: bytes(12) + data[12:],
        lambda data: b"\x81\xa1x" + b"\x91" * 200_000,
    ],
    ids=["empty", "cut off", "altered", "a pickle", "of another version", "deeply nested"],
)
def test_a_corrupt_or_foreign_cache_is_ignored(spoil, tmp_path, parsed):
    out, current = tmp_path / "out", project_of({"s.m": "select a from raw.t"}, {"raw.t": "a"})
    before = written(current, out)
    for cache in state_folder(out).glob("*.cache"):
        cache.write_bytes(spoil(cache.read_bytes()))
    (out / "output.json").unlink()
    assert written(current, out) == before
    assert len(parsed) == 2


def test_a_large_run_frees_its_trees_though_the_collector_is_paused(monkeypatch):
    trees, parse = [], resolving.parse

    def watched(*arguments, **options):
        parsed = parse(*arguments, **options)
        trees.append(id(parsed.tree))
        return parsed

    def live_trees():
        return sum(isinstance(each, exp.Select) and id(each) in trees for each in gc.get_objects())

    monkeypatch.setattr(resolving, "parse", watched)
    monkeypatch.setattr(engine, "_OBJECTS_PER_COLLECTION", 0)
    with collector_paused():
        analyze(project_of({f"s.m{n}": "select a from raw.t" for n in range(20)}, {"raw.t": "a"}))
        assert len(trees) == 20
        assert live_trees() <= 2
