"""Reviews of plain SQL, where statements' order and options decide what is stored."""

import pytest

from tests.diff.support import commit, diff_json, diff_of, run_diff, write

TABLES = "create table t (x int, y int);\ncreate table w (x int, y int);\n"
COPY = "create table c as select x from t"
FILL = "insert into w select x, y from t"

DIFFERENT = {
    "a function on its caller's line": (
        "postgres",
        "create function f(a int) returns int language sql as $$select a + 1$$;"
        " create table c as select f(x) as k from t",
        "a + 1",
        "a + 2",
    ),
    "a variable on its reader's line": (
        "tsql",
        "declare @k int = 1; insert into w select x, @k from t",
        "= 1",
        "= 2",
    ),
    "no data": ("postgres", COPY, "from t", "from t with no data"),
    "an engine": (
        "clickhouse",
        "create table c engine = MergeTree order by x as select x from t",
        "MergeTree",
        "ReplacingMergeTree",
    ),
    "a copy taken after an update": (
        "postgres",
        f"{COPY};\nupdate t set x = 1",
        f"{COPY};\nupdate t set x = 1",
        f"update t set x = 1;\n{COPY}",
    ),
    "a copy taken after an update on its line": (
        "postgres",
        f"{COPY}; update t set x = 1",
        f"{COPY}; update t set x = 1",
        f"update t set x = 1; {COPY}",
    ),
    "insert ignore": ("mysql", FILL, "insert", "insert ignore"),
    "update ignore": ("mysql", "update t set x = y", "update", "update ignore"),
    "update or ignore": ("sqlite", "update or replace t set x = y", "replace", "ignore"),
    "a top": ("tsql", "update top (5) t set x = y", "5", "6"),
    "a hint that skips rows": ("tsql", f"{FILL} with (updlock)", "updlock", "updlock, readpast"),
    "a character set": ("mysql", "update t set x = convert(y using 'utf8')", "utf8", "ascii"),
    "a cursor's row": ("postgres", "update t set x = y", "= y", "= y where current of c"),
    "replace": ("mysql", FILL, "insert", "replace"),
    "insert or replace": ("duckdb", FILL, "insert", "insert or replace"),
    "settings": ("clickhouse", COPY, "from t", "from t settings final = 1"),
    "a finer clock": ("tsql", "create view v as select getdate() as k", "getdate", "sysdatetime"),
    "a time's format": ("postgres", "create view v as select to_char(now(), 'YYYY') as k", "YYYY", "%Y"),
    "a quoted function": ("postgres", "create view v as select f(x) as k from t", "f(", '"F"('),
    "a struct's key": ("duckdb", "create view v as select {'k': x} as s from t", "'k'", "'K'"),
    "a struct's field": (
        "bigquery",
        "create view v as select struct(k) as s from (select x as k from t)",
        "(k) as s from (select x as k",
        "(j) as s from (select x as j",
    ),
}

SAME = {
    "or replace": (COPY, "CREATE OR REPLACE TABLE c AS (SELECT t.x FROM t)"),
    "a list of columns": (COPY, "create table c (x) as select x from t"),
    "independent statements": (f"{COPY};\n{FILL}", f"{FILL};\n{COPY}"),
    "statements on one line": (f"{COPY};\n{FILL}", f"{COPY}; {FILL}"),
    "a view before its table's rows": (
        f"{FILL};\ncreate view v as select x from w",
        f"create view v as select x from w;\n{FILL}",
    ),
}


def verdict(folder, before, after, dialect):
    commit(folder, {"job.sql": TABLES + before})
    write(folder, {"job.sql": TABLES + after})
    return diff_json(folder, "main", "--sql", "job.sql", "--dialect", dialect)["verdict"]


@pytest.mark.parametrize("case", DIFFERENT)
def test_an_edit_that_changes_what_is_stored_is_a_change(case, tmp_path):
    dialect, before, old, new = DIFFERENT[case]
    assert verdict(tmp_path, before, before.replace(old, new), dialect) == "changes"


@pytest.mark.parametrize("case", SAME)
def test_a_rewritten_script_is_no_change(case, tmp_path):
    assert verdict(tmp_path, *SAME[case], "duckdb") == "none"


def test_a_table_that_nothing_declares_is_not_explained_by_a_star(tmp_path):
    commit(tmp_path, {"job.sql": f"{TABLES}insert into z select x from t"})
    write(tmp_path, {"job.sql": f"{TABLES}insert into z select t.x from t"})
    said = run_diff(tmp_path, "main", "--sql", "job.sql").stdout
    assert "nothing defines" in said
    assert "star" not in said


def test_a_node_can_be_removed_with_its_reader():
    kept = {"k": "select x from raw.t"}
    diff = diff_of({**kept, "a": "select x from raw.t", "b": "select x from s.a"}, kept)
    assert (diff.verdict, [node.id for node in diff.nodes_removed]) == ("changes", ["s.a", "s.b"])


def test_a_formula_that_reads_the_same_says_why_it_is_listed(tmp_path):
    view = "create view v as select sum(x) over o as k from t window o as (order by y)"
    commit(tmp_path, {"job.sql": TABLES + view})
    write(tmp_path, {"job.sql": TABLES + view.replace("by y", "by y desc")})
    assert "the text is the same, but not" in run_diff(tmp_path, "main", "--sql", "job.sql").stdout
