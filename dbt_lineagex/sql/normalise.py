"""SQL text without its comments and layout, to show it or to compare it. It needs no parser."""

from __future__ import annotations

import re

from dbt_lineagex.sql.lexer import Lexer, quotes_and_comments
from dbt_lineagex.sql.syntax import ANY_SYNTAX, Syntax

_QUOTE_OR_COMMENT = re.compile(r"""['"`$#\[]|--|/[*/]""")
_SPACES = re.compile(r"\s+")


def one_line(text: str, syntax: Syntax) -> str:
    """SQL without its comments, and with single spaces between its words."""
    # An export lays out every formula of a project, and few of them need the lexer.
    if not _QUOTE_OR_COMMENT.search(text):
        return " ".join(text.split())
    if text.isprintable() and not any(mark in text for mark in ("  ", "--", "/*", "//", "#")):
        return text.strip()
    pieces: list[str] = []
    unquoted, done = "", 0
    for kind, _, start, end in Lexer(text, syntax).scan(0, quotes_and_comments(syntax), comments=True):
        unquoted += text[done:start]
        if kind == "comment":
            unquoted += " "
        else:
            pieces += (_SPACES.sub(" ", unquoted), text[start:end])
            unquoted = ""
        done = end
    return "".join(pieces).strip()


def normalised_tokens(text: str, syntax: Syntax = ANY_SYNTAX) -> list[str]:
    """Bare words are in upper case: `sum(a) /* all */ + 'b'` gives `SUM`, `(`, `A`, `)`, `+` and `'b'`."""
    tokens = Lexer(text, syntax).scan(0)
    return [word or text[start:end] for kind, word, start, end in tokens if kind != "end"]


def normalised(text: str, syntax: Syntax = ANY_SYNTAX) -> str:
    """Equal for two texts that differ only in comments, layout and the case of bare words."""
    return " ".join(normalised_tokens(text, syntax))
