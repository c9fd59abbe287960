"""Write a column's formula out across the CTEs and subqueries that it is spread over.

with t as (select SUM(id) as n from s) select ABS(n) from t   ->   ABS(SUM(id))
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, lru_cache

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Column, Input, Node, Step
from dbt_lineagex.data.traversal import deepest_first, reachable
from dbt_lineagex.query.index import step_readers
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.normalise import one_line
from dbt_lineagex.sql.syntax import Syntax

LONGEST = 2000
"""A step that would take a formula past this many characters keeps its name, and longer text is cut."""

_Template = tuple[str, list[tuple[int, int, int]]]
"""A step's text on one line, and the start, end and number of each earlier step that it names."""


def cut(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def only_copies(step: Step) -> bool:
    """Whether a step is no more than the name of its one input."""
    if step.role != "expression" or len(step.inputs) != 1 or step.inputs[0].kind != "identity":
        return False
    return not step.text or step.inputs[0].spans is None


class Formulas:
    """The formulas of one node."""

    def __init__(self, node: Node, syntax: Syntax) -> None:
        self._syntax = syntax
        self._node, self._steps = node, node.steps
        self._plain: dict[int, str] = {}
        self._by_source: dict[Key, dict[int, str]] = {}
        self._forked: set[int] = set()
        """The steps with a UNION behind them, whose formula depends on the source that is asked about."""
        self._templates: dict[int, _Template] = {}
        earlier = [[read.step for read in step.inputs if read.step >= 0] for step in self._steps]
        # Steps borrowed from views may come before their inputs.
        in_order = all(max(some) < position for position, some in enumerate(earlier) if some)
        order = range(len(earlier)) if in_order else deepest_first(range(len(earlier)), earlier.__getitem__)
        self._ranks = {position: rank for rank, position in enumerate(order)}
        for position in order:
            combines = self._steps[position].role == "combination"
            if combines or not self._forked.isdisjoint(earlier[position]):
                self._forked.add(position)
            self._plain[position] = "" if combines else self._written(position, {})

    def of(self, column: Column, source: Key) -> str:
        """A column's formula. Of a UNION's branches it has those that read the source, joined by `|`."""
        if column.step < 0:
            return source[1]
        if column.step in self._forked:
            return self._from(source).get(column.step, "")
        return self._plain[column.step]

    @cached_property
    def _readers(self) -> dict[Key | int, list[tuple[int, Input]]]:
        return step_readers(self._node)

    def _users(self, item: Key | int) -> list[int]:
        return [position for position, _ in self._readers[item]]

    def _from(self, source: Key) -> dict[int, str]:
        """The text of each step that the source reaches. It visits no other, as a UNION may be very wide."""
        if source in self._by_source:
            return self._by_source[source]
        texts = self._by_source[source] = {}
        first = self._users(source)
        reached = reachable(first, self._users)
        copied = set(first)
        branches: dict[int, list[str]] = defaultdict(list)
        for position in sorted(reached, key=self._ranks.__getitem__):
            if position not in self._forked:
                text = self._plain[position]
            elif self._steps[position].role == "combination":
                options = [source[1]] * (position in copied) + branches[position]
                text = cut(" | ".join(dict.fromkeys(filter(None, options))))
            else:
                text = self._written(position, texts)
            texts[position] = text
            for user in self._users(position):
                branches[user].append(text)
        return texts

    def _written(self, position: int, texts: Mapping[int, str]) -> str:
        """A step's text, with each earlier step that it names in that name's place."""
        step = self._steps[position]
        if len(step.inputs) == 1 and step.inputs[0].step < 0 and step.text == step.inputs[0].column:
            return step.text  # Most steps only name a column.
        if only_copies(step):
            read = step.inputs[0]
            return texts.get(read.step) or self._plain.get(read.step) or cut(step.text or read.column)
        if position not in self._templates:
            self._templates[position] = _template(step, self._syntax)
        text, mentions = self._templates[position]
        pieces: list[str] = []
        done, room = 0, LONGEST - len(text)
        for start, end, earlier in mentions:
            inner = texts.get(earlier) or self._plain.get(earlier)
            if not inner:
                continue
            if end - start == len(text):
                return inner
            if not _stands_alone(text, start, end) and not _is_one_term(inner, self._syntax):
                inner = f"({inner})"
            if len(inner) - (end - start) <= room:
                room -= len(inner) - (end - start)
                pieces += (text[done:start], inner)
                done = end
        return cut("".join(pieces) + text[done:])


def _template(step: Step, syntax: Syntax) -> _Template:
    mentions = sorted((*span, one.step) for one in step.inputs if one.step >= 0 for span in one.spans or ())
    text = one_line(step.text, syntax)
    if text == step.text or not mentions:
        return text, mentions
    text, done, moved = "", 0, []
    for start, end, earlier in mentions:
        text += _between(step.text[done:start], syntax)
        name = one_line(step.text[start:end], syntax)
        moved.append((len(text), len(text) + len(name), earlier))
        text, done = text + name, end
    return text + _between(step.text[done:], syntax), moved


def _between(text: str, syntax: Syntax) -> str:
    """The text between two names, on one line. The brackets keep a space at either end of it."""
    return one_line(f"({text})", syntax)[1:-1]


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether the stretch is the whole text or a whole argument, so that it needs no brackets."""
    return text[max(start - 2, 0) : start].rstrip()[-1:] in "(," and text[end : end + 2].lstrip()[:1] in "),"


@lru_cache(256)
def _is_one_term(text: str, syntax: Syntax) -> bool:
    """Whether the text is a name, a literal, a call or in brackets."""
    depth = end = 0
    for token in Lexer(text, syntax).scan(0):
        if depth == 0 and token.kind != "end":
            continues = token.kind != "symbol" or token.word in ("(", ".") or (token.word, end) == ("[", 0)
            if token.start > end or not continues:
                return False
        depth += (token.word in ("(", "[")) - (token.word in (")", "]"))
        end = token.end
    return True
