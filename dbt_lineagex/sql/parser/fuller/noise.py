"""Phrases that sqlglot doesn't know and that say nothing about lineage."""

from __future__ import annotations

import re

from sqlglot.tokenizer_core import Token

_PHRASES = (
    r"overriding (?:system|user) value",
    r"with schema evolution",
    r"(by position)\s*(?:select|from|values|with|\()",
    r"at local",
    r"delete \S+(\.\*)",
    r"where current of \w+",
    r"update (or \w+)",
    r"(?:insert|replace|update|delete) ((?:(?:low_priority|high_priority|delayed|quick|ignore) )+)",
    r"(?:insert|update|delete|merge) (top\s*\([^()]*\)(?: percent)?)",
    r"with\s*\(\s*(?:tab|row|pag|hold|upd)lock[^()]*\)",
    r"(using (?:n?char_cs|'[\w-]+'))\s*\)",
    r"(returning [bc]lob)\s*\)",
    r"log errors (?:into|reject)\b.*",
)
"""Of a phrase with a group, only the group goes."""
_NOISE = re.compile("|".join(rf"\b{phrase}".replace(" ", r"\s+") for phrase in _PHRASES), re.I | re.S)


def without_noise(tokens: list[Token], sql: str) -> list[Token]:
    starts = {token.start for token in tokens}
    # A match that starts at no token is inside a string or a comment.
    spans = [
        range(*match.span(match.lastindex or 0)) for match in _NOISE.finditer(sql) if match.start() in starts
    ]
    return [token for token in tokens if not any(token.start in span for span in spans)]
