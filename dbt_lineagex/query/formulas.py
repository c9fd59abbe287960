"""Write a column's formula out across the CTEs and subqueries that it is spread over.

with t as (select SUM(id) as n from s) select ABS(n) from t   ->   ABS(SUM(id))
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Column, Input, Node, Step
from dbt_lineagex.data.sql_text import STRING, one_line
from dbt_lineagex.query.traversal import deepest_first, reachable

LONGEST = 2000
"""A step that would take a formula past this many characters keeps its name, and longer text is cut."""

_PART = r'[^\W\d][\w$#]*|"[^"]*"|`[^`]*`|(?<![\w\])])\[[^\]\[]*\]'
_WORD = re.compile(rf"{STRING}|\d\w*|((?:{_PART})(?:\.(?:{_PART}))*)")
_PARTS = re.compile(_PART)
_REFERENCE = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*")
_INERT = re.compile(rf"{STRING}|{_PART}")
# What follows these is a type, a field, a window or a table, whatever it is called.
_NO_VALUE_NEXT = re.compile(r"(?:[:.@]|\b(?:as|over|join) )\Z", re.IGNORECASE)
_NO_VALUE_BEFORE = re.compile(r" ?(?:\(|=>|')| from\b", re.IGNORECASE)


def cut(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def input_name(node: Node, read: Input) -> str:
    return node.steps[read.step].name if read.step >= 0 else read.column


def only_copies(step: Step) -> bool:
    """Whether a step is no more than the name of its one input."""
    if step.role != "expression" or len(step.inputs) != 1 or step.inputs[0].kind != "identity":
        return False
    return not step.text or bool(_REFERENCE.fullmatch(step.text))


class Formulas:
    """The formulas of one node."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._steps = node.steps
        self._plain: dict[int, str] = {}
        self._by_source: dict[Key, dict[int, str]] = {}
        self._forked: set[int] = set()
        self._templates: dict[int, tuple[str, list[tuple[int, int, int]]]] = {}
        earlier = [[read.step for read in step.inputs if read.step >= 0] for step in self._steps]
        # Steps borrowed from views may come before their inputs.
        in_order = all(max(some) < position for position, some in enumerate(earlier) if some)
        order = range(len(earlier)) if in_order else deepest_first(range(len(earlier)), earlier.__getitem__)
        self._ranks = {position: rank for rank, position in enumerate(order)}
        for position in order:
            meeting = self._steps[position].role == "combination"
            if meeting or not self._forked.isdisjoint(earlier[position]):
                self._forked.add(position)
            self._plain[position] = "" if meeting else self._written(position, {})

    def of(self, column: Column, source: Key) -> str:
        """A column's formula. Of a UNION's branches it has those that read the source, joined by `|`."""
        if column.step < 0:
            return source[1]
        if column.step in self._forked:
            return self._from(source).get(column.step, "")
        return self._plain[column.step]

    @cached_property
    def _users(self) -> dict[Key | int, list[int]]:
        users: dict[Key | int, list[int]] = defaultdict(list)
        for position, step in enumerate(self._steps):
            for read in step.inputs:
                users[read.step if read.step >= 0 else (read.node, read.column)].append(position)
        return users

    def _from(self, source: Key) -> dict[int, str]:
        """The text of each step that the source reaches. It visits no other, as a UNION may be very wide."""
        if source in self._by_source:
            return self._by_source[source]
        texts = self._by_source[source] = {}
        first = self._users.get(source, [])
        reached = reachable(first, lambda position: self._users.get(position, ()))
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
            for user in self._users.get(position, ()):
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
            self._templates[position] = self._template(step)
        text, mentions = self._templates[position]
        pieces: list[str] = []
        done, room = 0, LONGEST - len(text)
        for start, end, earlier in mentions:
            inner = texts.get(earlier) or self._plain.get(earlier)
            if not inner:
                continue
            if end - start == len(text):
                return inner
            if not _stands_alone(text, start, end) and not _is_one_term(inner):
                inner = f"({inner})"
            if len(inner) - (end - start) <= room:
                room -= len(inner) - (end - start)
                pieces += (text[done:start], inner)
                done = end
        return cut("".join(pieces) + text[done:])

    def _template(self, step: Step) -> tuple[str, list[tuple[int, int, int]]]:
        text = one_line(step.text)
        return text, list(self._mentions(step, text)) if any(read.step >= 0 for read in step.inputs) else []

    def _mentions(self, step: Step, text: str) -> Iterator[tuple[int, int, int]]:
        """Where the text names an earlier step. A name that may mean several inputs is left alone."""
        spelled = any(read.spelling for read in step.inputs)
        meanings: dict[str, set[int]] = defaultdict(set)
        for read in step.inputs:
            meanings[(read.spelling if spelled else input_name(self._node, read)).lower()].add(read.step)
        last_parts = tuple(name.rpartition(".")[2] for name in meanings)
        for match in _WORD.finditer(text):
            if not match[1] or not match[1].lower().rstrip('"`]').endswith(last_parts):
                continue
            start, end = match.span()
            parts = _parts(match[1])
            found = meanings.get(".".join(parts) if spelled else parts[-1])
            if found and len(found) == 1 and min(found) >= 0 and _is_value(text, start, end):
                yield start, end, min(found)


@lru_cache(4096)
def _parts(reference: str) -> tuple[str, ...]:
    return tuple(part.strip('"`[]') for part in _PARTS.findall(reference.lower()))


def _is_value(text: str, start: int, end: int) -> bool:
    """False for the other things that may share a column's name, as in `date(date)` or `x::date`."""
    if _NO_VALUE_NEXT.search(text, max(start - 6, 0), start):
        return False
    after = _NO_VALUE_BEFORE.match(text, end)
    if after and after[0].lower() == " from":
        return not text[:start].lower().endswith(("extract(", "extract (", "extract( "))
    return not after


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether the stretch is the whole text or a whole argument, so that it needs no brackets."""
    return text[max(start - 2, 0) : start].rstrip()[-1:] in "(," and text[end : end + 2].lstrip()[:1] in "),"


@lru_cache(256)
def _is_one_term(text: str) -> bool:
    """Whether the text is a name, a literal, a call or in brackets."""
    depth = 0
    for character in _INERT.sub("x", text):
        depth += (character == "(") - (character == ")")
        if depth == 0 and not (character.isalnum() or character in ".)"):
            return False
    return True
