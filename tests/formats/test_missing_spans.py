"""A lineage.json from before spans were stored gives the formulas that it gave."""

import json

import pytest

import dbt_lineagex


def stored_without_spans(folder, inner, outer, spellings=()):
    ctes = f"q as (select {inner} from s.t), p as (select abs(b) as n from s.t)"
    tables = "q, p" if "p." in outer else "q"
    (folder / "v.sql").write_text(f"create view s.v as with {ctes} select {outer} as v from {tables}")
    dbt_lineagex.lineagex(sql=str(folder / "v.sql"), output_dir=folder)
    document = json.loads((folder / "lineage.json").read_text())
    steps = [step for node in document["nodes"] for step in node.get("steps", ())]
    for one in (one for step in steps for one in step["inputs"]):
        one.pop("spans", None)
    for one, spelling in zip(steps[-1]["inputs"], spellings, strict=False):
        one["spelling"] = spelling
    (folder / "lineage.json").write_text(json.dumps(document))
    return dbt_lineagex.load(folder)


@pytest.mark.parametrize(
    ("inner", "outer", "formula"),
    [
        ("SUM(a) as n", "ABS(q.n)", "ABS(SUM(a))"),
        ("a + 1 as n", "N", "a + 1"),
        ("a + 1 as n", "(n)", "(a + 1)"),
        ('a + 1 as "N 1"', '"N 1"', "a + 1"),
        ("a + 1 as n", "n || 'n' -- n\n || /* n */ 'x'", "(a + 1) || 'n' || 'x'"),
        ("-a as date", "date(date)::date", "date(-a)::date"),
        ("-a as date", "date - date '2020-01-01'", "(-a) - date '2020-01-01'"),
        ("-a as year", "extract(year from year)", "extract(year from (-a))"),
        ("-a as days", "make_interval(days => days)", "make_interval(days => (-a))"),
    ],
)
def test_inputs_are_found_by_their_names(tmp_path, inner, outer, formula):
    assert [edge.formula for edge in stored_without_spans(tmp_path, inner, outer).edges()] == [formula]


@pytest.mark.parametrize(("spellings", "formula"), [(("q.n", "p.n"), "(-a) / abs(b)"), ((), "q.n / p.n")])
def test_two_inputs_of_one_name_need_their_spellings(tmp_path, spellings, formula):
    graph = stored_without_spans(tmp_path, "-a as n", "q.n / p.n", spellings)

    assert {edge.formula for edge in graph.edges()} == {formula}
