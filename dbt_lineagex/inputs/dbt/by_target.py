"""The Jinja that may give other SQL with another target, run or var. A review compiles only for one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from dbt_lineagex.data.template_map import TAG
from dbt_lineagex.sql.jinja import jinja_tokens

_CALLS = ("env_var", "should_full_refresh", "invocation_args_dict", "selected_resources")
_QUERIES = (
    *("run_query", "statement", "load_relation", "get_relation", "get_column_values", "get_single_value"),
    *("get_query_results_as_dict", "get_relations_by_pattern", "get_relations_by_prefix"),
)
"""Another target's warehouse may give these other answers."""
_OBJECTS = ("target", "flags")
_VALUES = ("var", "run_started_at")
"""Where one is only printed, the compiled SQL shows it."""
_NAMES = frozenset((*_CALLS, *_QUERIES, *_OBJECTS, *_VALUES, "this"))
_WORDS = re.compile("|".join((*_CALLS, *_QUERIES, *_OBJECTS, r"var\s*\(", "run_started_at", r"this\.")))
_BLOCKS = ("if", "for", "call", "filter", "macro", "with")


class _Piece(NamedTuple):
    """A tag, or a block with all that is in it."""

    start: int
    end: int
    deciding: tuple[str, ...]
    """The tokens of the tag, or of those that open the block and its branches."""


def asks_for_target(tokens: tuple[str, ...]) -> bool:
    """`target.type` is the same in every target, and the compiled SQL shows all of `{{ var('a') }}`."""
    return any(_asks(tokens, position) for position, token in enumerate(tokens) if token in _NAMES)


def _asks(tokens: tuple[str, ...], position: int) -> bool:
    before, token, after = tokens[position - 1], tokens[position], tokens[position + 1 : position + 3]
    if token in _OBJECTS:
        is_read = after[:1] in ((".",), ("[",))
        is_handed_on = before in ("=", "(", ",") and after[:1] != ("=",)
        return before != "." and after[1:] != ("type",) if is_read else is_handed_on
    if token == "this":
        return after in ((".", "schema"), (".", "database")) and _steers(tokens, position)
    if token in _VALUES:
        return _steers(tokens, position)
    return token in _CALLS or after[:1] == ("(",)


def _steers(tokens: tuple[str, ...], value: int) -> bool:
    """Whether its tag does more than print it."""
    rest = takewhile(lambda token: token not in ("{{", "{%"), tokens[value:])
    return tokens[value - 1] != "{{" or not {"if", "or", "and"}.isdisjoint(rest)


def code_by_target(template: str, macros: Collection[str]) -> str:
    """The tags and blocks that ask for the target, or call one of the `macros` that do.

    With them go the variables that they set, wherever those are used, and the ones that they use.
    """
    if not (_WORDS.search(template) or any(name in template for name in macros)):
        return ""
    pieces = list(_pieces(template))
    depending, used = set(macros), set[str]()
    kept: set[_Piece] = set()

    def belongs(piece: _Piece) -> bool:
        tokens = piece.deciding
        is_config = tokens[:2] == ("{{", "config")  # Each of its keys is a setting already.
        return (asks_for_target(tokens) and not is_config) or not depending.isdisjoint(tokens)

    while further := [each for each in pieces if each not in kept and belongs(each)]:
        kept.update(further)
        for each in further:
            tokens = jinja_tokens(template[each.start : each.end])
            depending.update(_assigned(tokens))
            used.update(tokens)
    while further := [p for p in pieces if p not in kept and not used.isdisjoint(_assigned(p.deciding))]:
        kept.update(further)
        used.update(token for each in further for token in jinja_tokens(template[each.start : each.end]))
    outermost = (p for p in sorted(kept) if not any(o.start < p.start < o.end for o in kept))
    return "\n".join(template[each.start : each.end] for each in outermost)


def _assigned(tokens: tuple[str, ...]) -> Iterator[str]:
    """`{% set a = 1 %}` and `{% do a.append(1) %}` both give `a`, and `{% set a, b = c %}` also `b`."""
    for at, pair in enumerate(pairwise(tokens), 2):
        if pair == ("{%", "set") or (pair == ("{%", "do") and tokens[at + 1 : at + 2] == (".",)):
            yield from tokens[at : at + 1]
            while tokens[(at := at + 2) - 1 : at] == (",",):
                yield from tokens[at : at + 1]


def _pieces(template: str) -> Iterator[_Piece]:
    opened: list[_Piece] = []
    for tag in TAG.finditer(template):
        keyword, piece = tag["keyword"] or "", _Piece(*tag.span(), jinja_tokens(tag[0]))
        if keyword in _BLOCKS or (keyword == "set" and "=" not in piece.deciding):
            opened.append(piece)
        elif keyword == "elif" and opened:
            opened[-1] = opened[-1]._replace(deciding=opened[-1].deciding + piece.deciding)
        elif opened and keyword == f"end{opened[-1].deciding[1]}":
            yield opened.pop()._replace(end=piece.end)
        else:
            yield piece
