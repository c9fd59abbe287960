"""What kind of thing a function is, and how its author spelled it."""

from __future__ import annotations

import re

from sqlglot import exp

from dbt_lineagex.resolve.core.scope import Walk
from dbt_lineagex.sql.call_names import name_span
from dbt_lineagex.sql.dialects.function_table import NO_TRAITS, FunctionTraits
from dbt_lineagex.sql.names import unquote
from dbt_lineagex.sql.parser.versions import Stack

STRICT_OPERATORS = frozenset(
    (
        *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Not),
        *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike),
    )
)
"""Null whenever an operand is, in every dialect."""

ANONYMOUS = (exp.Anonymous, exp.AnonymousAggFunc)
"""The calls that sqlglot has no node of their own for."""

_WORDS = re.compile(
    r"(iso_?)?(year|quarter|month|week|day|hour|minute|(milli|micro|nano)?second)s?|dayof\w+|weekday|do[wy]|epoch"
    r"|y+|yrs?|qq?|qtrs?|mm?|mons?|w[wk]?|dd?|hh?|hrs?|mi(ns?)?|n|ss?|secs?|[mun]s|nfk?[cd]|date|time|datetime"
    r"|(big|small|tiny)?int|c|cents?|centur(y|ies)|dec(ade)?s?|mils?|millenni(um|a)|d[wy]|h|timezone(_\w+)?"
    r"|(m|u|milli|micro)sec(ond)?s?|(milli|micro)secon",
    re.IGNORECASE,
)
_UNPLACED: dict[type, str] = {
    exp.Cast: "cast",
    exp.Unnest: "unnest",
    exp.Transform: "transform",
    exp.Map: "map",
}
"""The names of `a::int`, and of the calls that sqlglot reads as keywords."""


def call_traits(node: exp.Expr, name: str, walk: Walk, schema: str = "") -> FunctionTraits:
    """What the dialect's table says of a call with this spelling. Of a user's function it says nothing."""
    table = walk.functions
    if schema and schema != walk.traits.default_schema.lower():
        qualified = f"{schema}.{name}"
        return table.get(name, qualified) if table.may_be_built_in(qualified) else NO_TRAITS
    if isinstance(node, ANONYMOUS):
        return table.get(name) if table.may_be_built_in(name) else NO_TRAITS
    # `nvl` has the traits of `coalesce` too, since sqlglot makes one node of them.
    return table.get(node.sql_name().lower(), name) if isinstance(node, exp.Func) else table.get(name)


def is_aggregate(node: exp.Expr, function: FunctionTraits) -> bool:
    """By its table, or else by the parser or by the call's own syntax."""
    if function.role:
        return function.role == "aggregate" and not (function.scalar_overload and arguments_of(node)[1:])
    if not isinstance(node, exp.Anonymous):
        return isinstance(node, exp.AggFunc)
    modified = node.arg_key == "this" and isinstance(node.parent, (exp.Filter, exp.WithinGroup))
    return modified or any(isinstance(argument, (exp.Distinct, exp.Order)) for argument in node.expressions)


def is_user_aggregate(node: exp.Expr, name: str, walk: Walk) -> bool:
    """It is declared as one, or Flink would reject it otherwise: it reads a column that isn't grouped by."""
    if any(declared.kind == "aggregate" for declared in walk.catalog.functions(name)):
        return True
    if not walk.traits.infers_aggregates or walk.functions.may_be_built_in(name):
        return False

    def ends_search(other: exp.Expr) -> bool:
        if not isinstance(other, exp.Func):
            return isinstance(other, exp.Query)
        role = call_traits(other, spelling(other, walk), walk).role
        return role == "aggregate" or isinstance(other, exp.AggFunc)

    part = node
    while part.parent and not ends_search(part.parent):
        part = part.parent
    group = part.parent.args.get("group") if part.parent else None
    if not group or part.arg_key not in ("expressions", "having"):
        return False
    keys = {word.name for word in group.find_all(exp.Identifier)}
    # In `f(g(a))` either may be the aggregate. The edge's kind is the same, so the outer one is taken.
    return any(type(one) is exp.Column and one.name not in keys for one in node.walk(prune=ends_search))


def returns_rows(node: exp.Expr, function: FunctionTraits) -> bool:
    """In a select list it multiplies the rows, as `unnest(a)` does, but not DuckDB's `range(a)`."""
    if isinstance(node, (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries, Stack)):
        return True
    return isinstance(node, exp.Anonymous) and function.role == "table" and not function.passes_table


def arguments_of(call: exp.Expr) -> list[exp.Expr]:
    return call.expressions if isinstance(call, exp.Anonymous) else list(call.iter_expressions())


def note_date_part(call: exp.Expr, position: int, walk: Walk) -> None:
    """In `date_bucket(day, 1, a)`, `day` is no column. The position counts from 1."""
    arguments = arguments_of(call)
    word = arguments[position - 1] if position <= len(arguments) else None
    if type(word) is exp.Column and not word.table and _WORDS.fullmatch(word.name):
        walk.words.add(id(word))


def spelling(node: exp.Expr, walk: Walk) -> str:
    """A function's name as written, in lower case. Empty for operators and for calls that sqlglot adds."""
    if isinstance(node, ANONYMOUS):
        return node.name.lower()
    if span := name_span(node):
        return unquote(walk.sql[span[0] : span[1]])[0].lower()
    return _UNPLACED.get(type(node), "")


def exact_name(call: exp.Expr, qualified: str, walk: Walk) -> str:
    """What the case of a call's name adds to its meaning, as in BigQuery's `sales.Net(a)`. Often nothing."""
    span = name_span(call)
    owner = call.parent.this if "." in qualified and isinstance(call.parent, exp.Dot) else None
    schema = [part.name for part in owner.find_all(exp.Identifier, bfs=False)] if owner else []
    typed = ".".join((*schema, walk.sql[slice(*span)] if span else ""))
    if typed == typed.lower():
        return ""
    plain, anonymous = qualified.removeprefix("safe."), isinstance(call, ANONYMOUS)
    if walk.traits.exact_functions == "most":
        counts = anonymous or not typed.isupper()
    else:
        counts = (anonymous or "." in plain) and not walk.functions.may_be_built_in(plain)
    return f" {typed!r}" if counts or walk.catalog.functions(plain) else ""
