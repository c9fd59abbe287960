"""Give spans to the steps of a lineage.json from before they were stored.

Such a file has only each step's text and its inputs, so the inputs are found in the text by name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Span, Step
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.lexer import Lexer, Token
from dbt_lineagex.sql.names import unquote
from dbt_lineagex.sql.syntax import Syntax

_BEFORE_OTHER_NAMES = (":", ".", "AS", "OVER", "JOIN")
"""What follows these is a type, a field, a window or a table."""


def with_spans(lineage: Lineage) -> Lineage:
    inputs = (one for node in lineage.nodes for step in node.steps for one in step.inputs)
    if not lineage.sql_included or any(one.spans is not None for one in inputs):
        return lineage
    syntax = stored_traits(lineage.dialect).syntax
    nodes = (
        replace(node, steps=tuple(_step(step, node.steps, syntax) for step in node.steps))
        for node in lineage.nodes
    )
    return replace(lineage, nodes=tuple(nodes))


def _step(step: Step, steps: Sequence[Step], syntax: Syntax) -> Step:
    if step.role == "combination" or not step.inputs:
        return step
    is_copy = len(step.inputs) == 1 and step.inputs[0].kind == "identity"
    if is_copy and all(part.isidentifier() for part in step.text.split(".")):
        return step  # Most steps are this, and need no lexer.
    names = list(_value_names(step.text, syntax))
    if is_copy and [span for span, _ in names] == [(0, len(step.text))]:
        return step

    spelled = any(one.spelling for one in step.inputs)
    meanings: dict[str, dict[tuple[int, str, str], int]] = defaultdict(dict)
    for position, one in enumerate(step.inputs):
        name = one.spelling if spelled else steps[one.step].name if 0 <= one.step < len(steps) else one.column
        meanings[name.lower()].setdefault((one.step, one.node, one.column), position)
    spans: dict[int, list[Span]] = defaultdict(list)
    for span, parts in names:
        positions = list(meanings[".".join(parts) if spelled else parts[-1]].values())
        if len(positions) == 1:  # A name that may mean several inputs is left alone.
            spans[positions[0]].append(span)
    inputs = (replace(one, spans=tuple(spans[position])) for position, one in enumerate(step.inputs))
    return replace(step, inputs=tuple(inputs))


def _value_names(text: str, syntax: Syntax) -> Iterator[tuple[Span, list[str]]]:
    """Each dotted name that may be a column, with its parts in lower case."""
    tokens = list(Lexer(text, syntax).scan(0))
    first = 0
    while tokens[first].kind != "end":
        last = first
        if _is_name(tokens[first]):
            while tokens[last + 1].word == "." and _is_name(tokens[last + 2]):
                last += 2
            if _is_value(tokens[max(first - 2, 0) : first], tokens[last + 1 : last + 3]):
                parts = [
                    unquote(text[one.start : one.end])[0].lower() for one in tokens[first : last + 1 : 2]
                ]
                yield (tokens[first].start, tokens[last].end), parts
        first = last + 1


def _is_name(token: Token) -> bool:
    return token.kind == "name" or (token.kind == "word" and token.word[0] not in "0123456789@#")


def _is_value(before: Sequence[Token], after: Sequence[Token]) -> bool:
    """False for the other things that may share a column's name, as in `date(date)` or `x::date`."""
    if before and before[-1].word in _BEFORE_OTHER_NAMES:
        return False
    if after[0].word == "FROM":
        return [token.word for token in before] != ["EXTRACT", "("]
    return not (after[0].kind == "string" or after[0].word == "(" or [t.word for t in after] == ["=", ">"])
