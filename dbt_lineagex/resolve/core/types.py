"""Just enough typing to name the fields of structs, and the elements of arrays and maps."""

from __future__ import annotations

import re
from functools import lru_cache

from msgspec import Struct, structs
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.parse import grammar_of
from dbt_lineagex.sql.traits import Traits


class Type(Struct, frozen=True, gc=False):
    """A struct has `fields`, an array an `element`, a map both `element` and `keyed`, a scalar none."""

    fields: tuple[tuple[str, Type | None], ...] = ()
    element: Type | None = None
    keyed: bool = False
    text: str = ""
    """As a catalog spells it, so that a column which passes it on can declare it too."""

    def member(self, name: str) -> Type | None:
        name = name.lower()
        return next((found for field, found in self.fields if field.lower() == name), None)


SCALAR = Type()
_NESTED = re.compile(r"\b(struct|row|array|map|multiset|tuple|nested|record)\s*[<(]|\[\d*\]", re.IGNORECASE)


def type_from_text(text: str, traits: Traits) -> Type | None:
    """A catalog's nested type. None for a scalar, and for one that can't be read."""
    return _parse(text, traits) if text else None


def type_from_schema(text: str) -> Type | None:
    """Spark's `a INT, b STRING`, or a whole type."""
    return _parse(text if _NESTED.match(text.strip()) else f"struct<{text}>", traits_of("spark"))


@lru_cache(maxsize=4096)
def _parse(text: str, traits: Traits) -> Type | None:
    if not _NESTED.search(text):
        return None
    try:
        type_ = type_from_tree(exp.DataType.build(text, dialect=grammar_of(traits).dialect, udt=True))
    except (SqlglotError, ValueError, RecursionError):
        return None
    return type_ and structs.replace(type_, text=text)


def type_from_tree(node: exp.Expr | None) -> Type | None:
    if not isinstance(node, exp.DataType):
        return None
    parts = node.expressions
    if node.this in exp.DataType.STRUCT_TYPES:
        fields = tuple((part.name, type_from_tree(part.args.get("kind"))) for part in parts)
        return Type(fields) if fields else None
    if node.this in exp.DataType.NESTED_TYPES:
        element = type_from_tree(parts[-1]) if parts else None
        return element and Type(element=element, keyed=node.is_type("map"))
    return SCALAR
