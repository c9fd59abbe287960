"""What a stretch of SQL is part of. `password = 'x'` is a secret among options, and data in a query."""

from __future__ import annotations

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from dbt_lineagex.data.lineage import Span
from dbt_lineagex.sql.lexer import Lexer, Token
from dbt_lineagex.sql.traits import Traits

ContextKind = Literal["options", "query", "argument", "pair", "text", "data"]
"""The first four are code. `argument` is the first word of a call's argument, and `pair` the same in a call
that builds a dictionary, as `map('password', 'x')` does.

`text` is the inside of a string or comment, and `data` that of a string which a query compares.
"""

_QUERY_WORDS = frozenset(("SELECT", "JOIN", "WHERE", "UPDATE", "DELETE", "MERGE", "CHECK"))
_COMPARES = frozenset(("=", "<", ">", "~", "LIKE", "ILIKE", "RLIKE", "WHEN"))
_TAKES_OPTIONS = re.compile(r"OPTIONS|CREDENTIALS|ENCRYPTION|\w*PROPERTIES")
_TAKES_PAIRS = re.compile(r"\w*(MAP|OBJECT|NAMED_STRUCT|HEADER)\w*")
_TAKES_DATA = re.compile(r"IN|REGEXP_\w+")
_TAKES_CONDITIONS = re.compile(
    r"\W?|AND|OR|NOT|ON|WHERE|HAVING|QUALIFY|CASE|WHEN|THEN|ELSE|SELECT|BY|CHECK|\w*IFF?|COALESCE|IFNULL|\w*CAST"
    r"|SUM|MIN|MAX|COUNT|EVERY|(BOOL|LOGICAL)\w+"
)


class Context(NamedTuple):
    kind: ContextKind
    end: int = sys.maxsize
    """Where its string or comment ends."""


class Contexts:
    def __init__(self, text: str, traits: Traits | None) -> None:
        """Without `traits` the text is not SQL. The text is read only once a context is asked for."""
        self._text = text
        self._traits = traits

    @cached_property
    def _tokens(self) -> list[tuple[Token, ContextKind, bool]]:
        tokens = list(Lexer(self._text, self._traits.syntax).scan(0)) if self._traits else []
        # After a quote that is never closed, strings can't be told from code.
        return [] if any(token.kind == "unclosed" for token in tokens) else list(_classed(tokens))

    def at(self, start: int, end: int) -> Context:
        """The context of the name between these offsets."""
        if not self._tokens:
            return Context("text")
        index = bisect_right(self._tokens, end - 1, key=lambda classed: classed[0].start) - 1
        token, kind, is_data = self._tokens[index]
        if index < 0 or token.end < end:
            ends = (self._text.find(closer, end) for closer in ("\n", "*/"))
            return Context("text", min((at for at in ends if at >= 0), default=len(self._text)))
        # In `'password' = 'x'` the string is only a name.
        if token.kind not in ("string", "name") or (token.start + 1, token.end - 1) == (start, end):
            return Context(kind)
        return Context("data" if is_data else "text", self._inside(token)[1])

    def whole_string(self, part: Span) -> Span:
        """All between the quotes of the string that this starts in. Only the dialect knows where it ends."""
        index = bisect_right(self._tokens, part[0] - 1, key=lambda classed: classed[0].start) - 1
        token = self._tokens[index][0] if index >= 0 else None
        return self._inside(token) if token and token.kind == "string" and part[0] < token.end else part

    def _inside(self, token: Token) -> Span:
        is_dollar_quoted = self._text[token.start] == "$"
        quote = self._text.index("$", token.start + 1) + 1 - token.start if is_dollar_quoted else 1
        return token.start + quote, token.end - quote


def _classed(tokens: list[Token]) -> Iterator[tuple[Token, ContextKind, bool]]:
    """Each token with the kind of code that it is in, and whether a string there is a query's data."""
    brackets: list[ContextKind] = ["options"]
    kinds: list[ContextKind] = ["options", "options"]
    words = ["", ";"]
    for token, following in pairwise(tokens):
        word, inside = token.word, brackets[-1]
        if word in (";", "CREATE"):
            brackets = ["options"]
        elif word in _QUERY_WORDS or (word == "FROM" and words[-1] in (";", "(")):
            brackets[-1] = "query"
        elif word == "(":
            brackets.append(_opened(words[-2] if words[-1] == "=" else words[-1], following, inside))
        elif word == ")" and len(brackets) > 1:
            brackets.pop()
        starts_argument = inside in ("argument", "pair") and words[-1] in ("(", ",")
        kind: ContextKind = inside if inside == "options" or starts_argument else "query"
        is_passed = kinds[-2] in ("argument", "pair") or (words[-2], words[-1]) in (("=", ">"), (":", "="))
        is_compared = kind == "query" and words[-1] in _COMPARES and not is_passed
        yield token, kind, is_compared or inside == "data"
        kinds, words = [kinds[-1], kind], [words[-1], word]


def _opened(word: str, first: Token, around: ContextKind) -> ContextKind:
    """What a bracket holds, by the word before it and its first token."""
    if around == "options" or _TAKES_OPTIONS.fullmatch(word) or (word == "WITH" and first.kind == "string"):
        return "options"
    if _TAKES_DATA.fullmatch(word):
        return "data"
    if _TAKES_PAIRS.fullmatch(word):
        return "pair"
    return "query" if _TAKES_CONDITIONS.fullmatch(word) else "argument"
