"""Calls: functions, conditionals, aggregates and windows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind, through
from dbt_lineagex.resolve.core.embedded import unread
from dbt_lineagex.resolve.core.excerpts import printed
from dbt_lineagex.resolve.core.members import mixed
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import ROW_NUMBER, Term, apply, shorten
from dbt_lineagex.resolve.core.types import Type, type_from_schema, type_from_tree
from dbt_lineagex.resolve.core.values import Around, Mention, Value, computed
from dbt_lineagex.resolve.expressions import function_roles
from dbt_lineagex.resolve.expressions.constructors import built, field_arguments
from dbt_lineagex.resolve.expressions.function_bodies import read_through_bodies, with_bodies
from dbt_lineagex.resolve.expressions.nesting import accessed_type
from dbt_lineagex.resolve.from_items.reading_functions import data_read
from dbt_lineagex.resolve.keys.casts import noted_if_lossless
from dbt_lineagex.sql.dialects.function_table import FunctionTraits
from dbt_lineagex.sql.parser.versions import call_arguments, meta_get

if TYPE_CHECKING:
    from dbt_lineagex.resolve.expressions.reader import ExpressionReader


_MOST_FUNCTIONS_AROUND = 32
_AROUND_CALLS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_WINDOW_PARTS = ("partition_by", "order", "spec")


def read_call(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around, schema: str = "") -> Term:
    scope, walk = reader.scope, reader.scope.walk
    name = reader.note_call(node, schema)
    function = function_roles.call_traits(node, name, walk, schema)
    anonymous = isinstance(node, function_roles.ANONYMOUS)
    # sqlglot's own nodes reorder arguments, so those can't be matched with a body's parameters.
    qualified = f"{schema}.{name}" if schema else name
    exact = function_roles.exact_name(node, qualified, walk) if walk.traits.exact_functions else ""
    if anonymous and (bodies := with_bodies(qualified, node, walk)) and not is_windowed(node):
        term = read_through_bodies(reader, node, qualified, bodies, kind, (*around, name))
        return apply(exact, [term]).typed(term.type) if exact else term
    place = ""
    if function_roles.is_aggregate(node, function) or (
        anonymous and function_roles.is_user_aggregate(node, name, walk)
    ):
        kind, place = through(kind, Kind.aggregation), scope.sources.rows.fingerprint
        if function.adds_up and not (scope.groups and is_windowed(node)) and not _is_distinct(node):
            walk.sums[id(node)] = scope.sources.rows
        if is_windowed(node):
            place = scope.groups or place
        else:
            reader.aggregates = True
            reader.scope = _inside_aggregate(scope)
    elif function.volatile:
        place = scope.volatile_place()
    if expands := function_roles.returns_rows(node, function):
        place = place or scope.sources.rows.fingerprint
        if scope.notes and not isinstance(node.parent, (exp.In, exp.Any, exp.All)):
            scope.notes.hides_keys = True
    if name and len(around) < _MOST_FUNCTIONS_AROUND:
        around = (*around, name)
    fields = field_arguments(node, function, walk.traits)
    if fields or function.reads_path or function.maps_elements:
        reader.nesting.is_nested = True
    if function.reads_path or function.passes_fields:
        reader.nesting.calls[id(node)] = function
    first_mention = len(walk.mentions)
    label, terms = _arguments(reader, node, function, computed(kind), around)
    if function.reads or function.runs_query:
        terms += _stored_data(reader, node, qualified, function, kind, around)
    if function.shows_names or type(node) is exp.Struct:
        label += _shown_names(node, walk.mentions[first_mention:])
    reader.scope = scope
    if anonymous or schema:
        label += f" {qualified!r}"
    label += _as_written(node, name) + exact
    if node.args.get("format") and (start := meta_get(node, "start")) is not None:
        # sqlglot rewrites a date format, and may make the same of two that print differently.
        label += f" {reader.scope.walk.outline.string_arguments(start)}"
    strict = function.strict or type(node) in function_roles.STRICT_OPERATORS
    # A user's function without arguments is likelier a generator of values than a constant.
    pure = not (place or function.time_window or type(node) is exp.NextValueFor or (anonymous and not terms))
    term = apply(label, terms, strict=strict, place=place, pure=pure)
    if isinstance(node, exp.Cast):
        term = noted_if_lossless(node, term, walk.traits)
    if expands:
        reader.expands.append(term)
    if fields:
        return built(reader, node, fields, term)
    type_ = _result_type(node, function, terms)
    return term.typed(type_) if type_ else term


def _stored_data(
    reader: ExpressionReader, call: exp.Expr, name: str, function: FunctionTraits, kind: Kind, around: Around
) -> list[Term]:
    """What `query_to_xml('select a from t')` reads beside its arguments. It counts as a subquery does."""
    if function.role == "aggregate" and not isinstance(call.parent, exp.Table):
        return []  # DuckDB's `histogram` names a table only in FROM.
    relation = data_read(call, name, function, call, reader.scope)
    if relation is None or function.reads == "some":
        return [reader.use(unread(name, call, reader.scope.walk), computed(kind), around)]
    first_use = len(reader.uses)
    row = reader.use_row(relation, call, through(kind, Kind.aggregation), around)
    reader.uses[first_use:] = map(mixed, reader.uses[first_use:])
    term = Term(shorten(f"read({relation.rows.fingerprint},{row.exact})"), ())
    return [reader.use(Value(term, rows=(relation.rows,)), kind, around)]


def _inside_aggregate(scope: Scope) -> Scope:
    wins = scope.precedence == "alias" and not scope.walk.traits.alias_in_aggregates
    return scope.with_aliases(scope.aliases, "column") if wins else scope


def _is_distinct(call: exp.Expr) -> bool:
    return any(type(argument) is exp.Distinct for argument in function_roles.arguments_of(call))


def _shown_names(call: exp.Expr, mentions: Sequence[Mention]) -> str:
    """A bare column names its field in `struct(a)`: as typed here or, in DuckDB, as its relation has it."""
    bound = {id(one.parts[-1]): one.name for one in mentions}
    parts = (part.unnest() for part in function_roles.arguments_of(call))
    named = (part for part in parts if isinstance(part, (exp.Column, exp.Dot, exp.PropertyEQ)))
    return f" {[(part.name, bound.get(id(part.this))) for part in named]}"


def _as_written(node: exp.Expr, name: str) -> str:
    """What a fingerprint needs from the text, since GETDATE and SYSDATETIME give the same node."""
    is_named = meta_get(node, "start") is not None
    if isinstance(node, function_roles.ANONYMOUS):
        return f" {node.name!r}" if type(node.this) is exp.Identifier and node.name != name else ""
    return f" {name!r}" if is_named and name not in _synonyms(cast(type, type(node))) else ""


@cache
def _synonyms(kind: type) -> frozenset[str]:
    return frozenset(name.lower() for name in kind.sql_names()) if issubclass(kind, exp.Func) else frozenset()


def _arguments(
    reader: ExpressionReader, node: exp.Expr, function: FunctionTraits, kind: Kind, around: Around
) -> tuple[str, list[Term]]:
    """Most arguments carry the value. A few are only words, conditions or the keys of a path."""
    walk = reader.scope.walk
    if function.date_part:
        function_roles.note_date_part(node, function.date_part, walk)
    if function.tests or function.picks:
        reader.tested.update(map(id, function_roles.arguments_of(node)[1 if function.picks else 0 :]))
    if type(node) is exp.NextValueFor:
        return f"next value {printed(node.this).lower()!r}", []
    anonymous = isinstance(node, function_roles.ANONYMOUS)
    if anonymous and function.conditions:
        conditions = function.condition_positions(len(node.expressions))
        return node.key, [
            reader.read(part, through(kind, Kind.conditional) if i in conditions else kind, around)
            for i, part in enumerate(node.expressions)
        ]
    label, terms = reader.operands(node, kind, around, "this" if anonymous else "")
    if type(node) is exp.Count and len(terms) == 1 and node.this and node.this.is_int:
        terms = [Term("*")]  # `count(1)` counts the rows.
    return label, terms


def is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, (*_AROUND_CALLS, exp.Dot)):
        node = node.parent
    window = node.parent
    return type(window) is exp.Window and node.arg_key == "this" and window.args.get("over") != "KEEP"


def first_type(terms: Sequence[Term]) -> Type | None:
    return next((term.type for term in terms if term.type), None)


def _result_type(node: exp.Expr, function: FunctionTraits, terms: Sequence[Term]) -> Type | None:
    if function.keeps_structure:
        return first_type(terms[:1] if function.picks else terms)
    node_type = type(node)
    if node_type in (exp.Cast, exp.TryCast):
        type_ = type_from_tree(node.args.get("to"))
        return type_ if type_ and (type_.fields or type_.element) else None
    if schema := call_arguments("from_json", node)[1:2]:
        return type_from_schema(schema[0].name) if schema[0].is_string else None
    inner = first_type(terms)
    if inner is None:
        return None
    if function.reads_path and terms[0].type:
        return accessed_type(function_roles.arguments_of(node)[1:], terms[0].type)
    if function.maps_elements:
        return terms[-1].type and Type(element=terms[-1].type)
    if function.collects or node_type in (exp.Array, exp.List):
        return Type(element=inner)
    if node_type in (exp.Concat, exp.Reverse, exp.ArraySlice):
        return inner if inner.element and not inner.keyed else None
    is_inline_outer = node_type is exp.Anonymous and node.name.lower() == "inline_outer"
    if is_inline_outer or isinstance(node, (exp.Explode, exp.Inline, exp.ArrayFirst, exp.ArrayLast)):
        return inner if inner.keyed else inner.element
    return None


def read_choice(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """CASE, IF and their like: the conditions steer, and the branches carry."""
    if name := reader.note_call(node):
        around = (*around, name)
    steers, carries = through(kind, Kind.conditional), computed(kind)
    parts = list(node.iter_expressions())
    terms = []
    for i, part in enumerate(parts):
        if isinstance(node, exp.DecodeCase):
            is_condition = i == 0 or (i % 2 == 1 and i < len(parts) - 1)
        else:
            is_condition = part.arg_key == "this"
        terms.append(reader.read(part, steers if is_condition else carries, around))
    if type(node) is exp.Case and type(parts[-1]) is exp.Null:
        del parts[-1], terms[-1]  # ELSE NULL goes without saying.
    label = f"{node.key} {' '.join(dict.fromkeys(part.arg_key or '' for part in parts))}"
    type_ = first_type(terms[1:] if parts[0].arg_key == "this" else terms)
    return apply(label, terms, pure=True).typed(type_)


def read_modified(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """An aggregate's FILTER, ORDER BY, WITHIN GROUP and HAVING MAX."""
    this = node.args.get("this")
    terms = [reader.read(this, kind, around)] if this else []
    role = Kind.conditional if isinstance(node, exp.Filter) else Kind.window
    name = function_roles.spelling(this, reader.scope.walk) if this else ""
    concatenates = reader.scope.walk.functions.get(name).concatenates
    if isinstance(node, exp.WithinGroup) and not concatenates:
        role = Kind.aggregation  # A percentile is of the values that it is ordered by.
    if name and not isinstance(node, (exp.Order, exp.HavingMax)):
        around = (*around, name)
    keys = node.expression if isinstance(node, exp.WithinGroup) else node
    scope = reader.scope
    if isinstance(node, _AROUND_CALLS) and not is_windowed(node):
        reader.scope = _inside_aggregate(scope)
    label, others = reader.operands(keys, through(kind, role), around, skip="this")
    reader.scope = scope
    return apply(f"{node.key} {label}", terms + others).typed(terms[0].type if terms else None)


def _bare_call(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _AROUND_CALLS):
        node = node.this
    return node


def read_window(reader: ExpressionReader, node: exp.Window, kind: Kind, around: Around) -> Term:
    scope = reader.scope
    function = reader.read(node.this, computed(kind), around)
    reader.windowed = reader.windowed or node.args.get("over") != "KEEP"
    if name := function_roles.spelling(_bare_call(node.this), scope.walk):
        around = (*around, name)
    parts: dict[str, Any] = {}
    window: exp.Expr | None = node
    for _ in range(len(scope.windows) + 1):
        if window is None:
            break
        parts = {key: window.args[key] for key in _WINDOW_PARTS if window.args.get(key)} | parts
        base = window.args.get("alias") if window.args.get("over") != "KEEP" else None
        window = scope.windows.get(scope.walk.key(base)) if base else None
        if base and window is None:
            scope.walk.report("missing_relation", f"there is no window {base.name}", base, (base.name,))
    kind = through(kind, Kind.window)
    partition = [reader.read(key, kind, around) for key in parts.get("partition_by", ())]
    terms = [function, apply("partition", partition, unordered=True)]
    terms += (reader.read(parts[key], kind, around) for key in ("order", "spec") if key in parts)
    label = f"window {node.args.get('first')}"
    term = apply(label, terms, place=scope.groups or scope.sources.rows.fingerprint).typed(function.type)
    if type(node.this) is exp.RowNumber and scope.notes:
        term = structs.replace(term, operator=ROW_NUMBER)
        scope.notes.row_numbers.append([term, *partition])
    return term
