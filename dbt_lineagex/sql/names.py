"""Names that stand outside of a statement: in options, in dbt's manifest, or inside a string.

In every dialect a part is quoted by `"..."`, `` `...` `` or `[...]`, and a closing quote within is doubled.
"""

from __future__ import annotations

import re

from dbt_lineagex.sql.syntax import BACKTICKS, BRACKETS, DOUBLE_QUOTES
from dbt_lineagex.sql.traits import Traits

_QUOTED = f"{DOUBLE_QUOTES}|{BACKTICKS}|{BRACKETS}"
_STRICT_PART = rf"""(?:{_QUOTED}|[^\s."`'\[\](),;]+)"""
DOTTED_NAME = rf"{_STRICT_PART}(?:\.{_STRICT_PART})*"
"""A pattern for a name as dbt writes it into SQL."""

_IDENTIFIER = re.compile(rf"[^\W\d][\w$]*|{_QUOTED}")
_PART = re.compile(rf"\.(\s*(?:{_QUOTED})\s*(?=\.|\Z)|[^.]*)")
_LIST_ITEM = re.compile(rf"(?:{_QUOTED}|[^,])+")


def is_identifier(text: str) -> bool:
    """`total` and `"Net total"` are. `a + b` and `t.a` are not."""
    return bool(_IDENTIFIER.fullmatch(text))


def unquote(identifier: str) -> tuple[str, bool]:
    """The name inside any quotes, and whether there were some."""
    if len(identifier) > 1 and identifier[0] + identifier[-1] in ('""', "``", "[]"):
        quote = identifier[-1]
        return identifier[1:-1].replace(quote * 2, quote), True
    return identifier, False


def split_name(text: str) -> list[tuple[str, bool]]:
    """`"a.b".c` gives `[("a.b", True), ("c", False)]`. The middle part of `shop..orders` is empty."""
    return [unquote(part.strip()) for part in _PART.findall(f".{text}")]


def stored_name(text: str, traits: Traits) -> tuple[str, ...]:
    """The parts of a name as the warehouse stores them."""
    return tuple(traits.stored(part, quoted) for part, quoted in split_name(text))


def split_list(text: str) -> list[str]:
    """The items of `a, "b,c"`."""
    return [item.strip() for item in _LIST_ITEM.findall(text) if item.strip()]


def search_path(text: str, traits: Traits) -> tuple[str, ...]:
    """The schemas of `"$user", sales, shop.public`. Who the user is isn't known, so theirs is left out."""
    schemas = (stored_name(item, traits)[-1] for item in split_list(text))
    return tuple(schema for schema in schemas if schema not in ("", "$user"))
