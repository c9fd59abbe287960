"""Lay SQL text out for reading, without a parser."""

from __future__ import annotations

import re

STRING = r"'(?:[^'\\]|\\.)*'(?=[^\w']|\Z)|'[^']*'|\$\$.*?\$\$"
"""A string literal. A backslash escapes a quote only where that leaves a sensible end."""

_LAYOUT = re.compile(rf"""({STRING}|"[^"]*"|`[^`]*`)|(?! [^\s/-])(?:\s|--[^\n]*|/\*.*?\*/)+""", re.DOTALL)
_NEEDS_CARE = re.compile(r"""['"`$]|--|/\*""")


def one_line(text: str) -> str:
    """SQL without its comments, and with single spaces between its words."""
    if not _NEEDS_CARE.search(text):
        return " ".join(text.split())
    if text.isprintable() and not any(mark in text for mark in ("  ", "--", "/*")):
        return text.strip()
    return _LAYOUT.sub(lambda match: match[1] or " ", text).strip()
