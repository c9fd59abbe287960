"""A call of the user's SQL function is traced through its body.

create function net(a, b) as a * 0.8;   select net(t.x, t.y)   ->   t.x
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.resolve.core.embedded import can_embed, embedded_query, embedding, unread
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.members import with_names_of, without_members
from dbt_lineagex.resolve.core.scope import Sources, Walk
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.types import Type, type_from_text
from dbt_lineagex.resolve.core.values import Around, Value, computed
from dbt_lineagex.resolve.expressions.function_roles import arguments_of
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.script.cursor import Cursor
from dbt_lineagex.sql.traits import Traits

if TYPE_CHECKING:
    from dbt_lineagex.resolve.expressions.reader import ExpressionReader

_NAMED_ARGUMENTS = (exp.Kwarg, exp.PropertyEQ)


def with_bodies(name: str, call: exp.Expr, walk: Walk) -> list[Function]:
    """The SQL functions that a call may mean. A later one of the same signature replaces an earlier."""
    declared = {(one.name.lower(), one.signatures): one for one in walk.catalog.functions(name)}
    count = len(arguments_of(call)) if declared else 0
    possible = [one for one in declared.values() if len(one.parameters) >= count]
    exact = [one for one in possible if len(one.parameters) == count] or possible
    meant = [one for one in exact if one.name.lower() == name] or exact
    return (
        meant
        if all(one.body and by_parameter(one, call).keys() <= {*one.parameters} for one in meant)
        else []
    )


def by_parameter(function: Function, call: exp.Expr) -> dict[str, exp.Expr]:
    """The arguments that a call passes, by position or by name."""
    passed = {}
    for parameter, argument in zip(function.parameters, arguments_of(call), strict=False):
        if isinstance(argument, _NAMED_ARGUMENTS):
            passed[argument.this.name.lower()] = argument.expression
        else:
            passed[parameter] = argument
    return passed


def parameter_values(
    reader: ExpressionReader, function: Function, passed: dict[str, exp.Expr]
) -> dict[str, Value]:
    """By name, and by position with `@1` for `$1`. One that is left out has a constant default."""
    values, types = {}, _parameter_types(function, reader.scope.walk.traits)
    for position, name in enumerate(function.parameters, 1):
        value = passed_value(reader, name, passed[name]) if name in passed else Value(Term("default"))
        values[name] = values[f"@{position}"] = _as_declared(value, types.get(position))
    return values


@lru_cache(maxsize=1024)
def _parameter_types(function: Function, traits: Traits) -> dict[int, Type | None]:
    """By position, from a signature such as `(a INT64, b STRUCT<x INT64>) -> INT64`."""
    types = {}
    for signature in function.signatures[:1]:
        for position, item in enumerate(Cursor(signature, traits).bracketed().items(), 1):
            item.skip()
            types[position] = type_from_text(item.skip_to(("DEFAULT", "=")), traits)
    return types


def _as_declared(value: Value, declared: Type | None) -> Value:
    """A declared struct names the fields, by their positions."""
    return with_names_of(declared, value).with_term(value.term.typed(declared)) if declared else value


def passed_value(reader: ExpressionReader, name: str, node: exp.Expr) -> Value:
    """It is a step of its own, which the caller uses only as far as the body does."""
    inner = type(reader)(reader.scope, reader.each)
    inner.hidden = reader.hidden
    value = inner.step(inner.read(node), name, Place(node))
    reader.calls += inner.calls
    _pass_on(inner, reader)
    return value


def _pass_on(inner: ExpressionReader, outer: ExpressionReader) -> None:
    """Aggregates, windows and the like count for the query that has the call."""
    outer.aggregates |= inner.aggregates
    outer.windowed |= inner.windowed
    outer.expands += inner.expands
    outer.matched = outer.matched or inner.matched


def read_through_bodies(
    reader: ExpressionReader,
    call: exp.Expr,
    name: str,
    functions: Sequence[Function],
    kind: Kind,
    around: Around,
) -> Term:
    """Only types tell some overloads apart, so each of them counts."""
    walk, terms = reader.scope.walk, []
    for function in functions:
        values = parameter_values(reader, function, by_parameter(function, call))
        terms.append(apply(f"call {name!r}", [values[one].term for one in function.parameters]))
        result = _result(reader, call, function, values)
        if result is None or result.unknown:
            for parameter in function.parameters:
                reader.use(without_members(values[parameter]), computed(kind), around)
        if result:
            terms.append(reader.use(result, computed(kind), around))
        elif _has_query(function, walk) and not isinstance(call.parent, exp.Table):
            # In FROM, the rule for table functions reports it, under its qualified name.
            reader.use(unread(name, call, walk), computed(kind), around)
    return apply("function", terms).typed(terms[-1].type if len(functions) == 1 else None)


def _has_query(function: Function, walk: Walk) -> bool:
    return {"SELECT", "FROM"} <= {one.word for one in Lexer(function.body, walk.traits.syntax).scan(0)}


def _result(
    reader: ExpressionReader, call: exp.Expr, function: Function, values: dict[str, Value]
) -> Value | None:
    """None if the body is more than one expression or query."""
    walk, name = reader.scope.walk, function.name.rpartition(".")[2].lower()
    is_query = next(Lexer(function.body, walk.traits.syntax).scan(0)).word in ("SELECT", "WITH", "VALUES")
    sql = f"SELECT ({function.body}\n)" if is_query else f"SELECT {function.body}"
    parsed = embedded_query(sql, walk.traits)
    if parsed is None or not _is_one_value(parsed.tree) or not can_embed(parsed, walk):
        return None
    with embedding(parsed, call, name, walk, parameters=values) as scope:
        # A macro's aggregates and windows see the caller's rows.
        inner = type(reader)(scope.with_sources(Sources(reader.scope.sources.rows)))
        body = parsed.tree.expressions[0]
        result = inner.step(inner.read(body), name, body)
    _pass_on(inner, reader)
    declared = "".join(function.signatures[:1]).partition(") -> ")[2]
    return _as_declared(result, type_from_text(declared, walk.traits))


def _is_one_value(select: exp.Expr) -> bool:
    parts = [*select.iter_expressions()]
    return len(parts) == 1 and not isinstance(parts[0], exp.Alias)
