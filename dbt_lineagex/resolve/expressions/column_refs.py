"""Names in an expression, and the paths that go on into their values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from sqlglot import exp

from dbt_lineagex.data.edges import Kind, through
from dbt_lineagex.resolve.core.lookup import find, look_up, spelled_name
from dbt_lineagex.resolve.core.members import mixed, read_field
from dbt_lineagex.resolve.core.relations import guess_among
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.types import Type
from dbt_lineagex.resolve.core.values import Around, Value, computed
from dbt_lineagex.resolve.core.variable_values import variable_value
from dbt_lineagex.resolve.expressions import function_roles
from dbt_lineagex.resolve.expressions.calls import read_call
from dbt_lineagex.resolve.expressions.function_bodies import passed_value
from dbt_lineagex.resolve.expressions.nesting import ACCESSES, accessed_path, accessed_type, keys_of
from dbt_lineagex.resolve.expressions.path_labels import path_of

if TYPE_CHECKING:
    from dbt_lineagex.resolve.expressions.reader import ExpressionReader


def read_column(reader: ExpressionReader, node: exp.Column, kind: Kind, around: Around) -> Term:
    args = node.args
    if type(args["this"]) is exp.Star:
        return reader.use_star(node, kind, around)
    if type(args["this"]) is not exp.Identifier:
        return read_positional(reader, node, kind, around)
    parts = node.parts if args.get("table") else [args["this"]]
    if id(node) in reader.scope.walk.words:
        return Term(f"word {node.name.lower()!r}", operands=())
    if reader.hidden and reader.scope.walk.key(parts[0]) in reader.hidden:
        element = Term("").typed(reader.hidden[reader.scope.walk.key(parts[0])])
        type_ = reduce(Term.member, (part.name for part in parts[1:]), element).type
        return Term(f"local {parts[0].name.lower()} {[part.name for part in parts[1:]]}").typed(type_)
    term = _reference(reader, parts, kind, around)
    if not args.get("join_mark"):
        return term
    if reader.scope.notes:
        reader.scope.notes.hides_keys = True
    return apply("outer join mark", [term])


def _reference(reader: ExpressionReader, parts: Sequence[exp.Expr], kind: Kind, around: Around) -> Term:
    found = look_up(parts, reader.scope)
    if found.row:
        return reader.use_row(found.row, parts[0], kind, around)
    if not found.path:
        return reader.use(found.value, kind, around)
    term = reader.use(found.value, computed(kind), around)
    _narrow(reader, len(reader.uses) - 1, ".".join(found.path), term.type)
    typed = (part.name for part in parts[-len(found.path) :])
    return reduce(Term.member, typed if reader.scope.walk.traits.exact_fields else found.path, term)


def _narrow(
    reader: ExpressionReader, first_use: int, path: str, type_: Type | None, *, is_whole: bool = True
) -> None:
    """Keep only this path of the latest uses. It is for the paths that no node of their own reads."""
    uses = reader.uses[first_use:]
    parts = filter(None, (read_field(use, path, type_) for use in uses)) if path else uses
    reader.uses[first_use:] = parts if is_whole else map(mixed, parts)


def read_positional(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """Snowflake's `$1` and `t.$1`, DuckDB's `#1`, and ClickHouse's `tuple.1`."""
    scope, number = reader.scope, node.find(exp.Literal)
    qualifier = node.parts[:-1] if isinstance(node, exp.Column) else []
    keys = [scope.walk.key(part) for part in qualifier]
    relation = scope.sources.relation_named(keys) if keys else None
    if qualifier and not relation:
        first_use, term = len(reader.uses), _reference(reader, qualifier, computed(kind), around)
        path = accessed_path([number], term.type)[0] if number else ""
        _narrow(reader, first_use, path, term.type, is_whole=bool(path))
        return term.member(node.name).typed(term.type and term.type.member(path))
    relation = relation or scope.sources.flattened()
    if number and number.is_int and 0 < int(number.name) <= relation.gap:
        return reader.use(relation.fields[int(number.name) - 1].value, kind, around)
    name = f"${number.name}" if number else ""
    staged = any("@" in table for rest in relation.rest for table in rest.tables)
    if name and staged and (value := guess_among(relation.rest, name, name)):
        return reader.use(value, kind, around)  # A staged file's columns have no other names.
    return reader.use_unsupported("a column that is named by an unknown position", node, kind, around)


def read_parameter(reader: ExpressionReader, node: exp.Parameter, kind: Kind, around: Around) -> Term:
    if reader.scope.walk.traits.dollar_columns and node.this.is_int:
        return read_positional(reader, node, kind, around)
    walk, name = reader.scope.walk, f"@{node.name.lower()}"
    value = walk.parameters.get(name) or variable_value(name, node, walk)
    return reader.use(value or Value(Term(f"parameter {node.name!r}"), passed_in=True), kind, around)


def read_assignment(reader: ExpressionReader, node: exp.PropertyEQ, kind: Kind, around: Around) -> Term:
    """MySQL's `@v := a` gives `a`, and leaves it in the variable."""
    name = f"@{node.this.name.lower()}"
    value = passed_value(reader, name, node.expression)
    reader.scope.walk.assigned.setdefault(name, []).append(value)
    return apply(f"assign {name!r}", [reader.use(value, computed(kind), around)])


def read_placeholder(reader: ExpressionReader, node: exp.Placeholder, kind: Kind, around: Around) -> Term:
    """Snowflake's `:v` is a variable. Any other is bound by the client."""
    value = variable_value(node.name.lower(), node, reader.scope.walk)
    return reader.use(value, kind, around) if value else apply(*reader.operands(node, kind, around))


def read_dynamic(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """IDENTIFIER('a')."""
    if parts := spelled_name(node):
        return _reference(reader, parts, kind, around)
    return reader.use_unsupported("a name that is computed at run time", node, kind, around)


def read_field_call(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """In Postgres `last(t)` is `t.last`, unless there is such a function for a whole row."""
    walk = reader.scope.walk
    arguments = function_roles.arguments_of(node) if walk.traits.composite_types else ()
    row = arguments[0] if len(arguments) == 1 else None
    if (
        type(row) is not exp.Column
        or row.table
        or not reader.scope.sources.relation_named([walk.key(row.this)])
    ):
        return read_call(reader, node, kind, around)
    name, found = function_roles.spelling(node, walk), find(row.parts, reader.scope, guess=False)
    function = walk.functions.get(name)
    takes_rows = function.counts_rows or function.collects or function.keeps_fields or function.builds_row
    if found and found.row and found.row.named(name) and not (takes_rows or walk.catalog.functions(name)):
        word = exp.Identifier(this=name, quoted=False).update_positions(node)
        return _reference(reader, [row.this, word], kind, around)
    return read_call(reader, node, kind, around)


def read_anonymous(reader: ExpressionReader, node: exp.Anonymous, kind: Kind, around: Around) -> Term:
    """Two calls are names: Spark's IDENTIFIER('a'), and MySQL's VALUES(a) for the row that was proposed."""
    name = node.name.lower()
    if name == "identifier" and reader.scope.walk.traits.identifier_clause:
        return read_dynamic(reader, node, kind, around)
    if name in ("values", "value") and len(node.expressions) == 1 and node.find_ancestor(exp.OnConflict):
        column = node.expressions[0]
        if isinstance(column, (exp.Identifier, exp.Column)):
            parts = [exp.Identifier(this="excluded"), column.this if type(column) is exp.Column else column]
            return _reference(reader, parts, kind, around)
    return read_field_call(reader, node, kind, around)


def read_access(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """`a.b`, `a['b']` and `a -> 'b'` use only that path of `a`."""
    chain = []
    while isinstance(node, ACCESSES) and not isinstance(node.args.get("expression"), exp.Func):
        chain.append(node)
        node = node.this.unnest() if type(node.this) is exp.Paren else node.this
    if not chain:
        rule = _dotted_call if type(node) is exp.Dot else read_call
        return rule(reader, node, kind, around)
    around += tuple(filter(None, map(reader.note_call, chain)))
    chain.reverse()
    nesting, outermost = reader.nesting, reader.node
    nesting.is_nested = True
    if parts := _column_of_row(node, chain[0], reader):
        reader.node = chain.pop(0)
        term = _reference(reader, parts, computed(kind) if chain else kind, around)
    elif type(node) is exp.Column and type(node.this) is exp.Identifier:
        reader.node = node
        term = read_column(reader, node, computed(kind), around)
    else:
        term = reader.read(node, computed(kind), around)
    reader.node = outermost
    for link in chain:
        nesting.terms[id(link.this)] = term
        if type(link) is exp.Dot:
            walk = reader.scope.walk
            term = term.member(link.name if walk.traits.exact_fields else walk.name(link.expression))
        else:
            label, keys = reader.operands(link, computed(kind), around, skip="this")
            term = apply(label, [term, *keys], pure=True).typed(
                term.type and accessed_type(keys_of(link), term.type)
            )
        if link is not chain[-1]:
            term = reader.scope.walk.written_term(link, term)
    return term


def _column_of_row(row: exp.Expr, link: exp.Expr, reader: ExpressionReader) -> Sequence[exp.Expr]:
    """`(t).a`, `(t.*).a` and `t['a']` are all `t.a`."""
    if type(row) is not exp.Column or type(link) not in (exp.Dot, exp.Bracket):
        return ()
    key = link.expression if type(link) is exp.Dot else link.expressions[0] if link.expressions else None
    if key is None or not (type(key) is exp.Identifier or key.is_string):
        return ()
    if type(row.this) is exp.Star:
        return [*row.parts[:-1], key]
    found = find(row.parts, reader.scope, guess=False)
    return [*row.parts, key] if found and found.row else ()


def _dotted_call(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """`schema.f(x)`, or a method call `column.f(x)`."""
    owner, call = node.this, node.expression
    pieces = owner.flatten(unnest=False) if isinstance(owner, exp.Dot) else [owner]
    parts = [part for one in pieces for part in (one.parts if isinstance(one, exp.Column) else [one])]
    walk, name = reader.scope.walk, call.name.lower()
    if not all(type(part) is exp.Identifier for part in parts):
        receiver = reader.read(owner, computed(kind), around)
    elif walk.traits.method_calls and find(parts, reader.scope, guess=_is_method(parts, call, reader)):
        if walk.functions.get(name).role == "aggregate":
            kind = through(kind, Kind.aggregation)
        first_use, receiver = len(reader.uses), _reference(reader, parts, computed(kind), (*around, name))
        _narrow(reader, first_use, "", None, is_whole=False)
    else:
        return read_call(reader, call, kind, around, ".".join(part.name.lower() for part in parts))
    return apply("method", [receiver, read_call(reader, call, kind, around)])


def _is_method(owner: Sequence[exp.Expr], call: exp.Expr, reader: ExpressionReader) -> bool:
    """In `a.upper()`, `a` is likelier a column than a schema, since `upper` needs an argument."""
    name = call.name.lower()
    in_schema = owner[0].name.lower() in (reader.scope.walk.traits.default_schema.lower(), "pg_catalog")
    return reader.scope.walk.functions.get(name).method or not (
        in_schema or call.expressions or name.upper() not in exp.FUNCTION_BY_NAME
    )


def read_lambda(reader: ExpressionReader, node: exp.Lambda, kind: Kind, around: Around) -> Term:
    """sqlglot takes JSON's `f(a -> 'b')` for a lambda too."""
    walk, parameters = reader.scope.walk, node.expressions
    may_be_json = walk.traits.json_arrow and len(parameters) == 1 and not node.args.get("colon")
    if may_be_json and not (
        node.parent and walk.functions.get(function_roles.spelling(node.parent, walk)).takes_lambda
    ):
        label, terms = reader.operands(node, kind, around)
        first_use, column = len(reader.uses), _reference(reader, parameters, kind, around)
        path, is_whole = path_of(_lambda_keys(node.this))
        _narrow(reader, first_use, path, column.type, is_whole=is_whole)
        return apply(label, [*terms, column])
    call = node.parent if node.parent and id(node.parent) in reader.nesting.calls else None
    with reader.hiding(
        parameters, reader.nesting.type_of(function_roles.arguments_of(call)[0]) if call else None
    ):
        label, terms = reader.operands(node, kind, around)
    return apply(label, terms).typed(reader.nesting.type_of(node.this))


def _lambda_keys(body: exp.Expr) -> list[exp.Expr]:
    """Of `a -> 'k' ->> 'l'` the body is `'k' ->> 'l'`."""
    keys: list[exp.Expr] = []
    while isinstance(body, ACCESSES):
        keys[:0] = keys_of(body)
        body = body.this
    return [body, *keys]


def read_comprehension(reader: ExpressionReader, node: exp.Comprehension, kind: Kind, around: Around) -> Term:
    reader.nesting.is_nested = True
    source = reader.read(node.args["iterator"], kind, around)
    with reader.hiding([*filter(None, map(node.args.get, ("expression", "position")))], source.type):
        label, terms = reader.operands(node, kind, around, skip="iterator")
    element = reader.nesting.type_of(node.this)
    return apply(label, [source, *terms]).typed(element)
