"""Long chains, doubling graphs and awkward names, through every command and format."""

import csv
import io
import json
import subprocess
import sys

import networkx
import pytest
from msgspec.structs import replace

from dbt_lineagex import LineageGraph
from dbt_lineagex.data.lineage import Edge, Input
from tests.support.questions import ask, saved, small, stored_as, with_column, with_node


def questions(last: str) -> list[list[str]]:
    return [
        *(["trace", last, "--format", form] for form in ("text", "json", "csv", "mermaid")),
        ["trace", last, "--through-views"],
        *(["impact", "x.a", "--format", form] for form in ("text", "json", "csv", "mermaid")),
        ["tagged", "pii"],
        ["unused"],
        *(["export", form] for form in ("csv", "mermaid", "graphml")),
        ["export", "csv", "--through-views"],
    ]


def chain_of_models(length):
    """Views that each add 1 to the last, copied from one that was resolved."""
    lineage = stored_as(small({"s.m0": "select a + 1 as a from raw.x"}), "view", "s.m0")
    first = lineage.nodes[-1]
    nodes = [
        replace(
            first,
            id=f"s.m{n}",
            name=f"m{n}",
            tables=(f"s.m{n - 1}",),
            reads=(),
            columns=(replace(first.columns[0], direct=(Edge(f"s.m{n - 1}", "a", "transformation"),)),),
            steps=(replace(first.steps[0], inputs=(Input(-1, f"s.m{n - 1}", "a", "transformation"),)),),
        )
        for n in range(1, length)
    ]
    return replace(lineage, nodes=(*lineage.nodes, *nodes)), f"m{length - 1}.a"


def chain_of_ctes(length, select="a + 1 as a from c{0}"):
    ctes = "".join(f", c{n + 1} as (select {select.format(n)})" for n in range(length))
    return small({"s.t": f"with c0 as (select a from raw.x){ctes} select a from c{length}"}), "t.a"


def doubling_ctes(length):
    return chain_of_ctes(length, "l.a + r.a as a from c{0} l join c{0} r using (a)")


def doubling_models(length):
    models = {f"s.m{n + 1}": f"select a + b as a, a - b as b from s.m{n}" for n in range(length)}
    return stored_as(small({"s.m0": "select a, b from raw.x", **models}), "view", *models), f"m{length}.a"


def wide_union(length):
    return small({"s.t": " union all ".join(f"select a + {n} as a from raw.x" for n in range(length))}), "t.a"


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (chain_of_models, 5000),
        (chain_of_ctes, 1000),
        (doubling_ctes, 40),
        (doubling_models, 40),
        (wide_union, 2000),
    ],
)
def test_every_answer_stays_in_proportion_to_the_project(tmp_path, make, size):
    lineage, last = make(size)
    folder = saved(with_column(lineage, "raw.x.a", tags=("pii",)), tmp_path)
    assert "raw.x.a" in map(str, LineageGraph(lineage).trace(last).sources)
    for question in questions(last):
        done = ask(folder, *question)
        assert done.exit_code == 0, question
        assert 0 < len(done.stdout) < 10_000 + 2000 * size, question


def test_a_deep_trace_goes_on_in_further_trees_and_loses_no_step(tmp_path):
    text = ask(saved(chain_of_ctes(100)[0], tmp_path), "trace", "t.a").stdout
    assert text.count("= a + 1") == 100
    assert max(map(len, text.splitlines())) < 100


AWKWARD = "=[red]\x1b[2J<b>&\u202e|#é名\n" + "w" * 30


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    lineage = small({"s.t": f'select -a || \'\x1b]0;x\x07"\' as "{AWKWARD}" from raw.x'})
    return saved(with_column(lineage, "raw.x.a", tags=("pii",)), tmp_path_factory.mktemp("awkward"))


def test_names_and_formulas_never_steer_the_terminal(awkward):
    shown = "=[red]\\x1b[2J<b>&\\u202e|#é名\\n" + "w" * 30
    for question in (
        ["trace", f"t.{AWKWARD}"],
        ["impact", "x.a"],
        ["tagged", "pii"],
        ["unused"],
        ["trace", "t"],
    ):
        text = ask(awkward, *question, env={"COLUMNS": "20"}).output
        assert "\x1b" not in text
        assert shown in text


def test_no_csv_cell_becomes_a_spreadsheet_formula(awkward):
    for question in (
        ["export", "csv"],
        ["trace", f"t.{AWKWARD}", "--format", "csv"],
        ["unused", "--format", "csv"],
    ):
        cells = [cell for row in csv.reader(io.StringIO(ask(awkward, *question).stdout)) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "-", "+", "@"))]
        assert any(cell.startswith("'=[red]") for cell in cells)


def test_names_stay_text_in_json_graphml_and_mermaid(awkward):
    assert (
        json.loads(ask(awkward, "impact", "x.a", "--format", "json").stdout)["columns"][0]["column"]
        == AWKWARD
    )
    graph = networkx.parse_graphml(ask(awkward, "export", "graphml").stdout)
    assert "s.t." + AWKWARD.replace("\x1b", "\ufffd") in graph
    assert '["=#91;red#93; #91;2J#60;b#62;#38; #124;#35;é名 www' in ask(awkward, "export", "mermaid").stdout


def test_colour_is_for_terminals_that_want_it(awkward):
    assert "\x1b[36m" in ask(awkward, "impact", "x.a", env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b" not in ask(awkward, "impact", "x.a", env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).stdout


def test_a_missing_lineage_is_unusable_input(tmp_path):
    done = ask(tmp_path / "nowhere", "check")
    assert done.exit_code == 2
    assert "dbt-lineagex build" in done.output


def test_a_lineage_that_has_lost_a_node_or_a_column_is_unusable_input(tmp_path):
    lineage = small({"s.t": "select a from raw.x"})
    for cut, lost in (
        (replace(lineage, nodes=lineage.nodes[-1:]), "raw.x"),
        (with_node(lineage, "raw.x", columns=()), "raw.x.a"),
    ):
        done = ask(saved(cut, tmp_path), "trace", "t.a")
        assert done.exit_code == 2
        assert f"it names {lost} but doesn't list it" in done.stderr


def test_filters_along_a_long_chain_of_views_all_lead_to_the_stored_column():
    views = {f"s.m{n + 1}": f"select a, b from s.m{n} where b > {n}" for n in range(3000)}
    lineage = stored_as(small({"s.m0": "select a, b from raw.x", **views}), "view", "s.m0", *views)
    clauses = LineageGraph(lineage).trace("m3000.a", through_views=True).clauses
    assert [list(map(str, clause.sources)) for clause in clauses] == [["raw.x.b"]] * 3000


def test_answers_load_no_sql_parser_and_no_graph_library():
    commands = ", ".join(f"dbt_lineagex.cli.{name}" for name in ("questions", "export"))
    code = (
        f"import sys, {commands}; print(*{{'sqlglot', 'networkx', 'rich', 'openlineage'}} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
