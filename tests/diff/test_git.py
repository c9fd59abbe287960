"""Which commits and files a review reads, with real git and plain SQL."""

import json
import os

import pytest

from dbt_lineagex.jobs.publish import publish
from dbt_lineagex.jobs.sql import read_project
from tests.diff.support import commit, diff_json, git, run_diff, write
from tests.support.page import unpacked_blocks

FILES = {
    ".gitignore": "target/\n",
    "sql/tables.sql": "create table raw.t (x int, y int);\n",
    "sql/a.sql": "create view s.a as select x, y from raw.t;\n",
    "sql/b.sql": "-- the report\ncreate view s.b as\nselect x\nfrom s.a\nwhere y > 0;\n",
}
DOUBLED = {"sql/a.sql": "create view s.a as select x * 2 as x, y from raw.t;\n"}
NEW_VIEW = {"sql/c.sql": "create view s.c as select x from s.a;\n"}

needs_links = pytest.mark.skipif(os.name == "nt", reason="Windows needs a privilege to make links")


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path / "work", FILES)
    git(tmp_path / "work", "switch", "--create", "branch")
    return tmp_path / "work"


def changed(diff):
    return [node["id"] for node in diff["nodes_changed"]]


def test_one_ref_is_compared_from_the_merge_base_and_two_exactly(repository):
    fork = git(repository, "rev-parse", "HEAD")
    git(repository, "switch", "main")
    ahead = commit(repository, NEW_VIEW)
    git(repository, "switch", "branch")
    tip = commit(repository, DOUBLED)

    diff = diff_json(repository, "main", "--sql", "sql")
    assert (diff["base_ref"], diff["base_commit"], changed(diff), diff["nodes_removed"]) == (
        "main",
        fork,
        ["s.a"],
        [],
    )

    write(repository, {"sql/b.sql": "not read"})
    diff = diff_json(repository, "main", "branch", "--sql", "sql")
    assert (diff["base_commit"], diff["head_commit"], changed(diff)) == (ahead, tip, ["s.a"])
    assert [node["id"] for node in diff["nodes_removed"]] == ["s.c"]


def test_uncommitted_and_untracked_files_count_and_ignored_ones_dont(repository):
    write(
        repository,
        {**DOUBLED, **NEW_VIEW, ".gitignore": "target/\nscratch*", "sql/scratch.sql": "select 1 as a"},
    )
    diff = diff_json(repository, "main", "--sql", "sql")
    assert (changed(diff), [node["id"] for node in diff["nodes_added"]]) == (["s.a"], ["s.c"])
    assert "scratch.sql" in diff["notes"][0]


def test_a_rebase_in_progress_is_left_as_it_is(repository):
    commit(repository, {**DOUBLED, "notes.txt": "ours"})
    git(repository, "switch", "main")
    commit(repository, {"notes.txt": "theirs"})
    git(repository, "rebase", "main", "branch", check=False)
    assert (repository / ".git" / "rebase-merge").is_dir()

    def snapshot():
        files = (path for path in repository.rglob("*") if path.is_file() and "target" not in path.parts)
        return {path: path.read_bytes() for path in files}

    before = snapshot()
    assert changed(diff_json(repository, "main", "--sql", "sql")) == ["s.a"]
    assert snapshot() == before


@needs_links
def test_links_are_followed_within_each_sides_own_commit(repository):
    write(repository, {"shared/é v.sql": "create view s.v as select x from raw.t"})
    (repository / "sql" / "linked").symlink_to("../shared")
    (repository / "sql" / "round").symlink_to(".")
    (repository / "sql" / "self.sql").symlink_to("self.sql")
    commit(repository)
    write(repository, {"shared/é v.sql": "create view s.v as select y as x from raw.t"})
    [change] = diff_json(repository / "sql", "HEAD", "--sql", ".")["nodes_changed"]
    assert (change["id"], change["path"]) == ("s.v", "linked/é v.sql")


def test_a_submodule_is_read_at_the_commit_that_each_side_pins(repository):
    library = repository / "sql" / "library"
    commit(library, {"v.sql": "create view s.v as select x from raw.t"})
    commit(repository)
    commit(library, {"v.sql": "create view s.v as select y as x from raw.t"})
    assert changed(diff_json(repository, "HEAD", "--sql", "sql")) == ["s.v"]


def test_files_saved_on_windows_are_no_change(repository):
    (repository / "sql" / "b.sql").write_bytes(FILES["sql/b.sql"].replace("\n", "\r\n").encode("utf-16"))
    assert diff_json(repository, "main", "--sql", "sql")["verdict"] == "none"


def test_a_folder_that_the_base_lacks_is_all_new(repository):
    write(repository, {"more/v.sql": "create view s.v as select 1 as one"})
    diff = diff_json(repository, "main", "--sql", "more", "--dialect", "duckdb")
    assert (diff["verdict"], [node["id"] for node in diff["nodes_added"]]) == ("additive", ["s.v"])


@pytest.mark.parametrize(
    ("files", "line"),
    [({"sql/a.sql": "create view s.a as select x from raw.t;"}, 5), ({"sql/a.sql": ""}, 4)],
    ids=["column", "view"],
)
def test_removing_what_is_still_read_breaks_the_reader_at_its_line(repository, files, line):
    write(repository, files)
    diff = diff_json(repository, "main", "--sql", "sql")
    assert [(each["node"], each["path"], each["line"]) for each in diff["breaks"]] == [
        ("s.b", "sql/b.sql", line)
    ]


def test_a_changed_function_changes_its_callers(repository):
    function = "create function half(n int) returns int language sql as $$ select n / {} $$;"
    caller = "create view s.v as select half(x) as h from raw.t;"
    commit(repository, {"sql/f.sql": function.format(2), "sql/v.sql": caller})
    write(repository, {"sql/f.sql": function.format(3)})
    diff = diff_json(repository, "HEAD", "--sql", "sql")
    assert (diff["verdict"], changed(diff)) == ("changes", ["s.v"])


@pytest.mark.parametrize(
    ("statement", "verdict"), [("call refill({});", "changes"), ("comment on view s.a is '{}';", "none")]
)
def test_a_statement_that_builds_no_node_counts_if_it_may_change_data(repository, statement, verdict):
    commit(repository, {"sql/z.sql": statement.format(1)})
    write(repository, {"sql/z.sql": statement.format(2)})
    assert diff_json(repository, "HEAD", "--sql", "sql")["verdict"] == verdict


@pytest.mark.parametrize(
    ("tables", "verdict"),
    [
        ("-- ours\nCREATE TABLE raw.t (\n  x INT, /* and */ y INT\n);", "none"),
        (FILES["sql/tables.sql"] + "alter table raw.t add column z int;", "additive"),
        ("create table raw.t (x int default 5, y int);", "changes"),
        ("create table raw.t (x text, y int);", "changes"),
        (FILES["sql/tables.sql"] + "drop table raw.t;", "changes"),
        ("create table raw.t (x int);", "breaks"),
    ],
    ids=["layout", "new column", "default", "type", "dropped", "removed column"],
)
def test_a_tables_ddl_is_judged_by_what_it_does(repository, tables, verdict):
    write(repository, {"sql/tables.sql": tables})
    assert diff_json(repository, "main", "--sql", "sql")["verdict"] == verdict


def test_a_saved_lineage_serves_as_the_base_without_git(tmp_path):
    write(tmp_path, FILES)
    publish(read_project(["sql"], root=tmp_path), tmp_path / "saved", cache=False)
    assert diff_json(tmp_path, "--base", "saved", "--sql", "sql")["verdict"] == "none"
    write(tmp_path, DOUBLED)
    assert changed(diff_json(tmp_path, "--base", "saved/lineage.json", "--sql", "sql")) == ["s.a"]


@pytest.mark.parametrize(
    ("files", "statuses"),
    [({}, (0, 0, 0)), (NEW_VIEW, (0, 0, 1)), (DOUBLED, (0, 1, 1)), ({"sql/a.sql": ""}, (1, 1, 1))],
    ids=["none", "additive", "changes", "breaks"],
)
def test_the_gate_fails_at_its_verdict_or_a_worse_one(repository, files, statuses):
    write(repository, files)
    gates = ("breaks", "changes", "additive")
    assert (
        tuple(run_diff(repository, "main", "--sql", "sql", "--fail-on", gate).exit_code for gate in gates)
        == statuses
    )


def test_the_same_sides_write_the_same_files_with_every_key(repository):
    def files():
        assert run_diff(repository, "main", "--sql", "sql").exit_code == 0
        return {path.name: path.read_bytes() for path in (repository / "target" / "lineage").iterdir()}

    assert json.loads(files()["lineage_diff.json"]).keys() >= {
        *("format_version", "base_ref", "base_commit", "verdict", "impacts", "breaks"),
        *(f"{thing}_{change}" for thing in ("nodes", "edges") for change in ("added", "removed", "changed")),
    }
    write(repository, DOUBLED)
    first = files()
    assert (first.keys(), first) == ({"lineage_diff.json", "diff.html"}, files())


def test_a_folder_that_is_published_without_sql_gets_none_from_a_review(repository):
    out = repository / "target" / "lineage"
    publish(read_project(["sql"], root=repository), out, cache=False, include_sql=False)
    secret = "create view s.{} as select x * 7654321 as x, y from raw.t where y <> 7654321;"
    commit(repository, {"sql/a.sql": secret.format("a"), "sql/old.sql": secret.format("old")})
    write(
        repository,
        {"sql/a.sql": secret.format("a").replace("21", "210"), "sql/old.sql": secret.format("new")},
    )

    assert "7654321" in run_diff(repository, "HEAD", "--sql", "sql", "--include-sql").stdout
    assert "7654321" not in run_diff(repository, "HEAD", "--sql", "sql").stdout

    stored = [(out / "lineage_diff.json").read_bytes(), *unpacked_blocks((out / "diff.html").read_bytes())]
    # The page's first block is of the project, and names no node.
    assert [b"s.a" in data for data in stored] == [True, False, True, True, True]
    assert not any(b"7654321" in data for data in stored)


def refusal(folder, *arguments):
    done = run_diff(folder, *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert not (folder / "target").exists()
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("nope", "--sql", "sql"), "git knows no commit 'nope'; check the name"),
        (("main...branch", "--sql", "sql"), "two with a space between them"),
        (("--sql", "sql", "--", "--all"), "git knows no commit '--all'"),
        (("main", "--sql", "nowhere"), "There is no .sql file at"),
        (("main",), "name the project with --project-dir, or a folder of plain SQL with --sql"),
        (("main", "--catalog", "nope.json"), "nope.json doesn't exist"),
        ((), "one or two git refs"),
        (("main", "--base", "sql"), "one or two git refs"),
        (("--base", "sql"), "holds no manifest.json and no lineage.json"),
        (("--base", "sql/a.sql"), "isn't a whole lineage.json"),
        (("main", "--dialect", "duckdb"), "need --sql"),
    ],
)
def test_unusable_input_gets_its_remedy(repository, arguments, remedy):
    assert remedy in refusal(repository, *arguments)


def test_a_folder_outside_any_repository_gets_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    write(tmp_path / "loose", FILES)
    assert "isn't in a git repository" in refusal(tmp_path / "loose", "main", "--sql", "sql")


def test_a_shallow_clone_gets_its_remedy(repository, tmp_path):
    commit(repository, DOUBLED)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repository.as_uri(), "clone")
    assert "did you mean origin/main?" in refusal(tmp_path / "clone", "main", "--sql", "sql")
    assert "git fetch --unshallow" in refusal(tmp_path / "clone", "origin/main", "--sql", "sql")
    assert "fetch-depth: 0" in refusal(tmp_path / "clone", "HEAD~1", "--sql", "sql")
