"""What kind of thing a function is, and how its author spelled it."""

from __future__ import annotations

import re
from collections.abc import Container

from sqlglot import exp

from dbt_lineagex.resolve.core.scope import Walk
from dbt_lineagex.sql.call_names import name_span
from dbt_lineagex.sql.dialects.builtins import may_be_built_in
from dbt_lineagex.sql.parser.versions import call_arguments

STRICT = frozenset(
    (
        *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Not, exp.Abs, exp.Round),
        *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.Floor, exp.Ceil),
        *(exp.Cast, exp.TryCast, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.MD5),
        *(exp.Extract, exp.DateTrunc, exp.TimestampTrunc),
    )
)
"""Null whenever an operand is, in every dialect."""

SYMMETRIC = frozenset((exp.EQ, exp.NEQ))

KEEPS_TYPE = frozenset(
    (
        *(exp.Coalesce, exp.AnyValue, exp.Max, exp.Min, exp.First, exp.Last, exp.FirstValue, exp.LastValue),
        *(exp.Lag, exp.Lead, exp.IgnoreNulls, exp.RespectNulls, exp.Distinct, exp.Limit, exp.HavingMax),
        *(exp.ArrayConcat, exp.ArrayConcatAgg, exp.ArrayFilter, exp.ArrayDistinct, exp.PropertyEQ, exp.Kwarg),
    )
)

_NAVIGATES = (
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Ntile, exp.Grouping),
    *(exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist),
)
_AGGREGATE_NAMES = re.compile(
    r".+_?agg|every|total|wm_concat|product|histogram|collect|count_big|stdevp?|varp?|geomean|mul"
    r"|(uniq|quantile|group(array|uniq|bit)).*|(approx|regr|stddev|bool)_(?!length).+|bit_(and|or|xor)"
    r"|(sum|avg|min|max|count|any|arg_?m(in|ax)(_null)?|median)(if|array|map|state|merge|ornull|ordefault|distinct)*"
    r"|try_(sum|avg)|mean|some|std|f(sum|avg)|kahan_sum|sumkahan|mad|entropy|sem|count_star|arbitrary|checksum"
    r"|weighted_avg|wavg|geometric_mean|reservoir_quantile|histogram_(exact|numeric)|numeric_histogram|percentile"
    r"|map_union|set_union|hll(_accumulate|_combine|_create_sketch)?|minhash|stats_.+|sys_xmlagg"
)
_WORDS = re.compile(
    r"(iso_?)?(year|quarter|month|week|day|hour|minute|(milli|micro|nano)?second)s?|dayof\w+|weekday|do[wy]|epoch"
    r"|y+|yrs?|qq?|qtrs?|mm?|mons?|w[wk]?|dd?|hh?|hrs?|mi(ns?)?|n|ss?|secs?|[mun]s|nfk?[cd]|date|time|datetime"
    r"|(big|small|tiny)?int",
    re.IGNORECASE,
)
_VOLATILE_NAMES = frozenset(
    ("nextval", "clock_timestamp", "newid", "sys_guid", "uuid_generate_v4", "uniform")
)
_UNPLACED: dict[type, str] = {exp.Cast: "cast", exp.Unnest: "unnest", exp.Transform: "transform"}
"""The names of `a::int`, and of the calls that sqlglot reads as keywords."""


def is_aggregate(node: exp.Expr, name: str, schema: str = "") -> bool:
    if isinstance(node, exp.AggFunc):
        # SQLite's max(a, b) is a scalar function.
        return not isinstance(node, _NAVIGATES) and not (
            type(node) in (exp.Max, exp.Min) and node.expressions
        )
    if isinstance(node, (exp.List, exp.JSONArrayAgg)) and name:
        return True
    if not isinstance(node, exp.Anonymous):
        return False
    if name.startswith("bit_") and len(node.expressions) > 1:
        return False  # Exasol's BIT_AND(a, b) is a scalar function.
    modified = node.arg_key == "this" and isinstance(node.parent, (exp.Filter, exp.WithinGroup))
    keyed = any(isinstance(argument, (exp.Distinct, exp.Order)) for argument in node.expressions)
    if schema in ("hll_count", "kll_quantiles"):
        return name.startswith(("init", "merge"))
    return modified or keyed or names_aggregate(name)


def names_aggregate(name: str) -> bool:
    """For a function that sqlglot has no node for, or that is only named, as after APPLY or `SAFE.`."""
    return bool(_AGGREGATE_NAMES.fullmatch(name))


def arguments_of(call: exp.Expr) -> list[exp.Expr]:
    return call.expressions if isinstance(call, exp.Anonymous) else list(call.iter_expressions())


def conditions_of(call: exp.Expr, name: str) -> Container[int]:
    """The positions of the arguments that only choose, in a call that sqlglot has no node for."""
    last = len(call.expressions) - 1
    if name == "multiif":
        return range(0, last, 2)
    if name == "choose":
        return (0,)
    return (last,) if name.endswith("if") and last > 0 and is_aggregate(call, name) else ()


def note_word(call: exp.Expr, position: int, walk: Walk) -> None:
    arguments = arguments_of(call)
    word = arguments[position] if position < len(arguments) else None
    if type(word) is exp.Column and not word.table and _WORDS.fullmatch(word.name):
        walk.words.add(id(word))


def is_user_aggregate(node: exp.Expr, name: str, walk: Walk) -> bool:
    """It is declared as one, or Flink would reject it otherwise: it reads a column that isn't grouped by."""
    if walk.catalog.aggregates(name):
        return True
    if not walk.traits.infers_aggregates or may_be_built_in(name, walk.traits):
        return False
    part = node
    while part.parent and not isinstance(part.parent, (exp.Query, exp.AggFunc)):
        part = part.parent
    group = part.parent.args.get("group") if part.parent else None
    if not group or part.arg_key not in ("expressions", "having"):
        return False
    keys = {word.name for word in group.find_all(exp.Identifier)}
    # In `f(g(a))` either may be the one, and the outer is as good as the inner for the edge.
    inner = node.walk(prune=lambda one: isinstance(one, (exp.AggFunc, exp.Query)))
    return any(type(one) is exp.Column and one.name not in keys for one in inner)


def is_volatile(node: exp.Expr, name: str) -> bool:
    return isinstance(node, (exp.Rand, exp.Randn, exp.Uuid, exp.NextValueFor)) or name in _VOLATILE_NAMES


def returns_rows(node: exp.Expr, name: str, walk: Walk) -> bool:
    """In a select list it multiplies the rows, as `unnest(a)` does."""
    if isinstance(node, (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)):
        return True
    if call_arguments("stack", node):
        return True
    return isinstance(node, exp.Anonymous) and (name in walk.traits.table_functions or name == "inline_outer")


def spelling(node: exp.Expr, walk: Walk) -> str:
    """A function's name as written, in lower case. Empty for operators and for calls that sqlglot adds."""
    if isinstance(node, (exp.Anonymous, exp.AnonymousAggFunc)):
        return node.name.lower()
    if span := name_span(node):
        return walk.sql[span[0] : span[1]].lower()
    return _UNPLACED.get(type(node), "")
