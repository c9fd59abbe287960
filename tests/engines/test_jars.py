"""Functions are described from their class files, and a bad JAR gets a clear error."""

import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.inputs.jar.archive import MAX_CLASS_BYTES, MAX_JAR_BYTES
from dbt_lineagex.jobs.udfs import functions_in
from tests.engines.commands import answer, run
from tests.support.fuzz import damaged_bytes, rounds
from tests.support.scripts import trace

PIECES = "eval(STRING) -> ROW<piece STRING 'a, b', `größe 📏` ROW<w INT, h DECIMAL(5, 2)>, pos INT>"
HIDE = ["eval(STRING) -> STRING", "eval(STRING, INT, STRING...) -> STRING"]
HINTED = "eval(TIMESTAMP(3), BYTES, MAP<STRING, ARRAY<BIGINT>>) -> DECIMAL(9, 2)"
JOB = """
CREATE FUNCTION pieces AS 'com.example.Shop$MorePieces' {using};
CREATE TABLE posts (id INT, tags STRING);
CREATE VIEW split AS SELECT * FROM posts, LATERAL TABLE(PIECES(tags));
"""
SPLIT = {"id": ["s.posts.id"], **{name: ["s.posts.tags"] for name in ("tags", "piece", "größe 📏", "pos")}}


def test_each_class_has_its_kind_signatures_and_result_columns(jar):
    found = {
        one["name"]: (one["kind"], one["signatures"], one["result_columns"])
        for one in answer("functions", "--jar", jar)["functions"]
    }
    assert found == {
        "Either": ("table", ["eval(INT) -> ROW<n INT>", "eval(STRING...) -> ROW<s STRING>"], []),
        "Hide": ("scalar", HIDE, []),
        "HideMore": ("scalar", [HIDE[0], HINTED, HIDE[1]], []),
        "Lookup": ("scalar", ["eval(BIGINT) -> DOUBLE"], []),
        "MorePieces": ("table", [PIECES], ["piece", "größe 📏", "pos"]),
        "Numbers": ("table", ["eval(INT) -> BIGINT"], ["EXPR$0"]),
        "Pairs": ("table", ["eval(STRING) -> Tuple2<STRING, INT>"], ["f0", "f1"]),
        "Pieces": ("table", [PIECES], ["piece", "größe 📏", "pos"]),
        "Tags": ("table", ["eval(STRING) -> Tag"], ["name", "heat"]),
        "TopTwo": ("table_aggregate", ["accumulate(INT) -> Tuple2<INT, INT>"], ["f0", "f1"]),
        "Unhinted": ("table", ["eval(STRING) -> ROW"], []),
        "WeightedMean": ("aggregate", ["accumulate(DOUBLE, INT) -> DOUBLE"], []),
    }


@pytest.mark.parametrize(
    ("before", "using"),
    [
        ("", "USING JAR 'my udfs.jar'"),
        ("", "LANGUAGE JAVA USING JAR '{uri}'"),
        ("ADD JAR 'my udfs.jar';", ""),
    ],
)
def test_a_local_jar_names_the_columns_of_a_table_function_without_aliases(jar, folder, before, using):
    Path("jobs").mkdir()
    copy = Path(shutil.copy(jar, folder / "jobs" / "my udfs.jar"))
    Path("jobs/a.sql").write_text(before + JOB.format(using=using.format(uri=copy.as_uri())))
    traced = trace("jobs", dialect="flink", target_schema="s")
    assert traced.direct("s.split") == SPLIT
    assert traced.problems == []


def test_the_jar_option_serves_the_lineage_and_the_list_of_functions(jar):
    Path("a.sql").write_text(JOB.format(using="USING JAR 'hdfs://cluster/udfs.jar'"))
    run("sql", "a.sql", "--dialect", "flink", "--strict", status=1)
    assert "hdfs://cluster/udfs.jar (not read)" in run("functions").stdout
    [late] = answer("functions", "--jar", jar)["functions"]
    assert (late["implementation"], late["signatures"]) == ("com.example.Shop$MorePieces", [PIECES])

    run("sql", "a.sql", "--dialect", "flink", "--strict", "--jar", jar)
    [function] = answer("functions")["functions"]
    assert (function["kind"], function["jar"]) == ("table", "udfs.jar")
    assert function["uses"][0]["columns"] == ["piece", "größe 📏", "pos"]


def test_a_user_defined_aggregate_gives_aggregation_edges(jar):
    sql = """CREATE FUNCTION wm AS 'com.example.Shop$WeightedMean';
        CREATE VIEW s.v AS SELECT wm(a, b) AS m FROM t"""
    edges = trace(sql, dialect="flink", jars=[jar]).column("s.v.m").direct
    assert [edge.kind for edge in edges] == ["aggregation", "aggregation"]


def test_a_parent_class_may_be_in_another_jar(jar):
    entries = entries_of(jar)
    write_jar("child.jar", {name: data for name, data in entries.items() if "MorePieces" in name})
    run("sql", JOB.format(using=""), "--dialect", "flink")
    alone = run("functions", "--jar", "child.jar")
    assert "the JARs have no Flink function com.example.Shop$MorePieces" in alone.stderr
    assert PIECES in run("functions", "--jar", "child.jar", "--jar", jar).stdout


def entries_of(jar):
    with zipfile.ZipFile(jar) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_jar(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


def refusal():
    result = run("sql", JOB.format(using=""), "--dialect", "flink", "--jar", "bad.jar", status=2)
    assert not Path("target").exists()
    return result.stderr


def test_a_missing_or_cut_off_jar_is_refused(jar):
    assert "bad.jar does not exist" in refusal()
    Path("bad.jar").write_bytes(jar.read_bytes()[:2000])
    assert "bad.jar is corrupt, or is not a JAR" in refusal()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:100], "it ends too early"),
        (lambda data: b"text", "it doesn't begin like one"),
        (
            lambda data: data.replace(b"\x17com/example/Shop$Pieces", b"\x1bcom/example/Shop$MorePieces"),
            "itself",
        ),
        (lambda data: bytes(MAX_CLASS_BYTES + 1), "unpacks to 9 MB, and the limit is 8 MB"),
    ],
)
def test_a_damaged_or_inflated_class_is_refused(jar, change, cause):
    entries, name = entries_of(jar), "com/example/Shop$MorePieces.class"
    write_jar("bad.jar", entries | {name: change(entries[name])})
    message = refusal()
    assert "bad.jar is" in message and "MorePieces" in message and cause in message


def test_an_oversized_jar_is_refused_unread():
    with Path("bad.jar").open("wb") as file:
        file.truncate(MAX_JAR_BYTES + 1)
    assert "bad.jar is too large: it has 513 MB, and the limit is 512 MB" in refusal()


def test_a_damaged_jar_is_read_or_refused_with_a_reason(jar):
    entries, read = entries_of(jar), 0
    for attempt, chance in enumerate(rounds(200)):
        name = chance.choice(sorted(entries))
        if attempt % 4:
            write_jar("bad.jar", entries | {name: damaged_bytes(entries[name], chance)})
        else:
            Path("bad.jar").write_bytes(damaged_bytes(jar.read_bytes(), chance))
        with suppress(InputError):
            read += bool(functions_in([Path("bad.jar")]))
    assert 0 < read < attempt
