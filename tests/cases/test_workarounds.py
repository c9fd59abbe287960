"""Every parser workaround's own example, and how triggers are found."""

import pytest

from dbt_lineagex.sql.dialects import every_dialect, traits_of
from dbt_lineagex.sql.parse import grammar_of
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.triggers import TriggerSearch
from dbt_lineagex.sql.parser.workarounds import declared_in
from tests.support.resolving import always_extended, codes, named, resolve

COMMON = declared_in(CommonWorkarounds)
EXAMPLES = [
    pytest.param(traits.name, workaround, id=f"{traits.name}-{name}")
    for traits in every_dialect()
    if not traits.relative_of
    for name, workaround in grammar_of(traits).workarounds.items()
    if name not in COMMON or traits.name == "ansi"
]


@pytest.mark.parametrize(("dialect", "workaround"), EXAMPLES)
def test_an_example_resolves_as_the_extended_parser_reads_it(dialect, workaround, monkeypatch):
    """If the stock parser accepts the example and misreads it, the workaround lacks a trigger."""
    resolution = resolve(workaround.example, dialect)
    assert codes(resolution) == []
    assert all(column.status != "unknown" for column in resolution.columns)
    always_extended(monkeypatch)
    assert resolve(workaround.example, dialect) == resolution


@pytest.mark.parametrize(("dialect", "workaround"), [one for one in EXAMPLES if one.values[1].triggers])
def test_an_example_holds_its_trigger(dialect, workaround):
    grammar = grammar_of(traits_of(dialect))
    assert workaround in grammar.fired(grammar.tokenize(workaround.example))


@pytest.mark.parametrize(
    ("trigger", "sql", "starts"),
    [
        ("AT LOCAL", "a at\n/* b */ Local", [1]),
        ("AT LOCAL", "/* at local */ 'at' local, \"at\" local, at", []),
        ("F|G ( not[string]", "f('a'), g(a), f(", [5]),
        ("|>", "a |> b | > c", [1]),
        ("not[::] INTERVAL any", "interval a::interval - interval -", [4]),
    ],
)
def test_a_trigger_matches_tokens(trigger, sql, starts):
    tokens = grammar_of(traits_of("postgres")).tokenize(sql)
    assert TriggerSearch([trigger]).find(tokens).get(trigger, []) == starts


@pytest.mark.parametrize("before", ["", "/* @x */", "@ 1 as n,", "'@x' as n,"])
def test_a_workaround_leaves_a_column_that_is_spelled_like_its_phrase(before):
    resolution = resolve(f"select {before} at local, a from t as s (a, at)")
    found = {column.name: [named(edge) for edge in column.direct] for column in resolution.columns}
    assert (found["local"], found["a"]) == (["t.a"], ["t.id"])


@pytest.mark.parametrize("between", ["\n", " -- why\n", "/* why\n */"])
def test_a_keyword_of_two_words_may_span_lines(between):
    resolution = resolve(f"select 1 from t group{between}by\n  a")
    assert [(read.column, read.line, read.offset) for read in resolution.reads] == [("a", 3, 3)]
