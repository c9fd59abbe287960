"""The tokenizer for all but parsing: to split scripts, read DDL, and lay out or compare text.

It knows each dialect's quotes and comments, never raises, and doesn't import sqlglot.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from dbt_lineagex.sql.syntax import VARIABLE, Syntax

_DOLLAR_TAG = r"\$(?:[^\W\d]\w*)?\$"
_WORD = rf"(?:[\w@#]|{VARIABLE})[\w@#]*(?:(?:{VARIABLE}|\$)[\w@#]*)*"
_COMMENT_MARKS = re.compile(r"/\*|\*/")
GO = r"go(?:[ \t]+\d+)?;?"
_SEPARATOR = rf"\n[ \t]*(?:{GO}|/)(?=[ \t]*(?:--.*)?$)"
_NEW_STATEMENT = r"\n(?=create\s+(?:or\s+\w+\s+)?(?:temp\w*\s+|materialized\s+)?(?:table|view)\b)"
_LIKELY_STATEMENT = (
    r"\n(?=[ \t]*(?:(?:insert|merge)\s+(?:into|overwrite)\b|delete\s+from\b|update\s+\S+\s+set\b|select\b"
    r"|with\s+\w+\s+as\s*\(|(?:alter|drop|truncate)\s+(?:table|view)\b))"
)


class Token(NamedTuple):
    kind: str
    """`word`, `name` (quoted), `string`, `symbol`, `comment`, `jinja`, `unclosed`, a boundary or `end`."""
    word: str
    """A bare word in upper case, a symbol itself, and otherwise empty: what keywords are compared with."""
    start: int
    end: int


def _opaque(syntax: Syntax) -> str:
    """What may hold a semicolon that ends nothing."""
    kinds = {
        "comment": f"(?:{syntax.line_comment}).*",
        "block": r"/\*",
        "string": "|".join(syntax.strings),
        "name": "|".join(syntax.names),
        "dollar": rf"(?<![\w$]){_DOLLAR_TAG}" if syntax.dollar_quotes else "(?!)",
        "unclosed": f"[{re.escape(syntax.quotes)}]",
        # DuckDB's {{'a': 1}: 2} is rare enough to be taken for Jinja.
        "jinja": r"\{[{%#]",
    }
    return "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())


@cache
def every_token(syntax: Syntax, separators: bool = False) -> re.Pattern[str]:
    separator = f"(?P<separator>{_SEPARATOR})|" if separators else ""
    pattern = rf"{separator}(?=\S)(?:{_opaque(syntax)}|(?P<word>{_WORD})|(?P<symbol>\S))"
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


@cache
def quotes_and_comments(syntax: Syntax) -> re.Pattern[str]:
    first = re.escape("-/#$" + syntax.quotes)
    return re.compile(rf"(?=[{first}])(?:{_opaque(syntax)})", re.IGNORECASE)


@cache
def landmarks(syntax: Syntax, delimiter: str) -> re.Pattern[str]:
    """Only the tokens that may end a statement or hide its end. The words between are never looked at."""
    first = re.escape("-/#${\\\n" + syntax.quotes + delimiter[0])
    restart = _NEW_STATEMENT if delimiter == ";" else "(?!)"
    verb = _LIKELY_STATEMENT if delimiter == ";" else "(?!)"
    pattern = (
        rf"(?=[{first}])(?:(?P<delimiter>{re.escape(delimiter)})|(?P<separator>{_SEPARATOR})"
        rf"|(?P<restart>{restart})|(?P<verb>{verb})|(?P<client>\\(?:g[a-z]*|echo|set)\b.*)|{_opaque(syntax)})"
    )
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


class Lexer:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text = text
        self.syntax = syntax
        self._unbalanced_from = len(text)

    def scan(
        self, position: int, pattern: re.Pattern[str] | None = None, *, comments: bool = False
    ) -> Iterator[Token]:
        """The tokens from a position on, with comments only if asked. The last is of the kind `end`."""
        search = (pattern or every_token(self.syntax)).search
        while match := search(self.text, position):
            kind, (start, position) = match.lastgroup or "", match.span()
            if kind == "block" or kind == "dollar":
                end = self._comment_end(position) if kind == "block" else self._dollar_end(match)
                kind = "unclosed" if end < 0 else "comment" if kind == "block" else "string"
                position = max(position, end)
            if comments or kind != "comment":
                yield Token(kind, match[0].upper() if kind in ("word", "symbol") else "", start, position)
        yield Token("end", "", len(self.text), len(self.text))

    def _comment_end(self, position: int) -> int:
        if position > self._last_comment_end:
            return -1
        first_end = self.text.find("*/", position) + 2
        if not self.syntax.nested_comments or position > self._unbalanced_from:
            return first_end
        depth = 1
        for mark in _COMMENT_MARKS.finditer(self.text, position):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        # No end balances it, as in `/* see jobs/*.sql */`, so from here on comments don't nest.
        self._unbalanced_from = position
        return first_end

    @cached_property
    def _last_comment_end(self) -> int:
        return self.text.rfind("*/")

    def _dollar_end(self, opener: re.Match[str]) -> int:
        tag = opener[0]
        if self._last_tags[tag] < opener.end():
            return -1
        return self.text.index(tag, opener.end()) + len(tag)

    @cached_property
    def _last_tags(self) -> dict[str, int]:
        """Where each dollar tag last stands, so that many unclosed ones don't each search to the end."""
        return {match[1]: match.start() for match in re.finditer(f"(?=({_DOLLAR_TAG}))", self.text)}


def open_versioned_comments(text: str, syntax: Syntax) -> str:
    """Blank the marks of `/*!50001 CREATE VIEW ... */`, in which mysqldump writes all of its views."""
    if not syntax.versioned_comments or not re.search(r"/\*M?!", text):
        return text
    pieces, done, inside = [], 0, False
    marks = re.compile(rf"(?P<open>/\*M?!\d*)|(?P<close>\*/(?!\*))|{_opaque(syntax)}")
    for token in Lexer(text, syntax).scan(0, marks):
        if token.kind == "open" or (token.kind == "close" and inside):
            pieces += [text[done : token.start], " " * (token.end - token.start)]
            done, inside = token.end, token.kind == "open"
        elif token.kind == "unclosed":
            break
    return "".join([*pieces, text[done:]])
