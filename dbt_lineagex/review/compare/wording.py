"""Compare SQL as text, where its meaning isn't known or only has to be pointed at."""

from __future__ import annotations

import re

_WORD = re.compile(r"'(?:[^']|'')*'|\w+|\S")


def words(sql: str) -> list[str]:
    return [word if word.startswith("'") else word.lower() for word in _WORD.findall(sql)]


def plain(sql: str) -> str:
    """Equal whatever the layout and the case of names. It picks what to show, and proves nothing."""
    return " ".join(words(sql))
