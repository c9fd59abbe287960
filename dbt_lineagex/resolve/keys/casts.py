"""The casts that merge no two values, so that a key stays one: `id::bigint`, but not `amount::int`."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.terms import Term
from dbt_lineagex.sql.traits import Traits

_LOSSLESS = "lossless cast"
_TYPE = exp.DataType.Type
_HOLDING_INTEGERS = {"int": (_TYPE.INT, _TYPE.BIGINT, _TYPE.DECIMAL), "bigint": (_TYPE.BIGINT,)}
_TEXTS = (_TYPE.TEXT, _TYPE.VARCHAR, _TYPE.NVARCHAR)
_LONGEST_INTEGER = 20


def noted_if_lossless(cast: exp.Expr, term: Term, traits: Traits) -> Term:
    """The term of a cast, marked if its target holds every value of the column's declared type."""
    domain, target = term.operands[0].domain if term.operands else "", cast.args.get("to")
    if not (domain and isinstance(target, exp.DataType)) or cast.args.get("format"):
        return term
    sizes, is_text = [size.name for size in target.expressions], target.this in _TEXTS
    if domain not in _HOLDING_INTEGERS:
        is_lossless = is_text and not (sizes or traits.lossy_text_casts)
    elif is_text:
        is_lossless = all(not size.isdigit() or int(size) >= _LONGEST_INTEGER for size in sizes)
    else:
        is_lossless = target.this in _HOLDING_INTEGERS[domain] and not sizes
    return structs.replace(term, operator=_LOSSLESS) if is_lossless else term


def with_columns(terms: Iterable[Term]) -> list[tuple[Term, Term]]:
    """Each lossless cast among these, and the column that it stands for."""
    return [(term, term.operands[0]) for term in terms if term.operator == _LOSSLESS and term.operands]
