"""Functions in FROM. Their outputs come from their arguments, which also decide the rows.

from t, unnest(a, b) with ordinality as u (x, y, n)   ->   x: a; y: b; n: a, b
"""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.catalog import result_columns
from dbt_lineagex.resolve.core.embedded import unread
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.members import member, without_members
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.rows import RowClause, Rows, scan
from dbt_lineagex.resolve.core.scope import Scope, Sources
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.types import Type
from dbt_lineagex.resolve.core.values import Value
from dbt_lineagex.resolve.expressions import ExpressionReader
from dbt_lineagex.resolve.expressions.function_roles import spelling
from dbt_lineagex.resolve.from_items.aliases import alias_node, alias_of, aliased, column_list, renamed
from dbt_lineagex.resolve.select.stars import members
from dbt_lineagex.sql.dialects.function_table import NO_TRAITS, FunctionTraits
from dbt_lineagex.sql.parser.versions import Stack, call_arguments

_GENERATORS = (exp.Explode, exp.Inline, Stack, exp.QueryTransform, exp.Anonymous)
_COLUMN_DEFINITIONS = (exp.ColumnDef, exp.JSONColumnDef, exp.OpenJSONColumnDef)


def table_function(call: exp.Expr, holder: exp.Expr, scope: Scope) -> Sources:
    """`holder` is the FROM item, which has the alias. It may be the call itself."""
    if isinstance(call, exp.Unnest):
        return unnest(call, call.expressions, holder if holder.args.get("alias") else call, scope)
    name, value = _name(call, scope), _called(call, scope)
    relation = _outputs(call, holder, value, scope)
    if holder.args.get("ordinality"):
        relation = _numbered(relation, value, holder, scope)
    return aliased(relation, holder, scope, (scope.walk.traits.column_key(name),))


def rows_from(node: exp.Table, scope: Scope) -> Sources:
    """Postgres's ROWS FROM (f(a), g(b)): each function's outputs come from its own arguments."""
    parts: list[Relation] = []
    values = []
    for item in node.args["rows_from"]:
        call = item.this if isinstance(item, exp.Table) else item
        values.append(_called(call, scope))
        parts += table_function(call, item, scope).parts
    everything = _together(values, node, scope)
    relation = Sources(_rows(everything, node, scope), (), parts).flattened()
    if node.args.get("ordinality"):
        relation = _numbered(relation, everything, node, scope)
    return aliased(relation, node, scope)


def unnest(node: exp.Expr, arrays: Sequence[exp.Expr], holder: exp.Expr, scope: Scope) -> Sources:
    walk, traits = scope.walk, scope.walk.traits
    elements = [_element(array, node, scope) for array in arrays]
    everything = elements[0] if len(elements) == 1 else _together(elements, node, scope)
    rows = _rows(everything, node, scope)
    alias, names = alias_of(holder, scope), column_list(holder)
    offset = node.args.get("offset") or holder.args.get("ordinality")
    counter = offset if isinstance(offset, exp.Expr) else "offset" if traits.path_unnest else "ordinality"
    numbered = [walk.field(counter, everything.output("position"))] if offset else []

    if traits.path_unnest and len(elements) == 1 and not (alias and names):
        # The alias is the element itself, and a struct's fields are columns beside it.
        name = names[0] if names else alias_node(holder)
        type_ = elements[0].term.type
        parts = members(elements[0], scope) if (type_ and type_.fields) or not name else Relation((), rows)
        own = [walk.field(name, elements[0])] if name and not parts.fields else []
        relation = Relation([*own, *parts.fields, *numbered], rows, parts.rest, row=elements[0])
        return Sources.of(relation, (walk.key(name),) if name else ())

    fields = _unnested_fields(elements, len(names), alias, scope)
    is_composite = traits.composite_types and any(_is_user_defined(element) for element in elements)
    named_apart = isinstance(offset, exp.Expr)  # sqlglot has taken the counter's name off the list.
    if len(names) > len(fields) + (0 if named_apart else len(numbered)) or (not names and not fields):
        # Structs or maps of unknown type: the names can't be divided among the arrays.
        rest = Relation((), rows, [Rest(everything.term, value=everything)])
        relation = renamed(rest, names, holder, scope)
        relation = Relation([*relation.fields, *numbered], rows, relation.rest)
    else:
        row = elements[0] if len(fields) == 1 and not numbered else None
        rests = (
            [Rest(everything.term, value=everything, is_struct=len(elements) == 1)] if is_composite else []
        )
        listed = Relation([*fields, *numbered], rows, rests, gap=len(fields) + len(numbered), row=row)
        relation = renamed(listed, names, holder, scope)
    return Sources.of(relation, (traits.column_key(alias or "unnest"),))


def _is_user_defined(element: Value) -> bool:
    return element.term.type is not None and element.term.type.user_defined


def _unnested_fields(elements: Sequence[Value], named: int, alias: str, scope: Scope) -> list[Field]:
    walk, traits = scope.walk, scope.walk.traits
    fields: list[Field] = []
    for element in elements:
        type_ = element.term.type
        spreads = traits.composite_types or (traits.unnest_structs and named != len(elements))
        if type_ and type_.fields and spreads:
            fields += members(element, scope).fields
        elif named or not traits.unnest_structs:
            lone = len(elements) == 1 and traits.alias_names_unnest
            fields.append(walk.field(alias if lone and alias else "unnest", element))
    return fields


def generator_columns(node: exp.Expr, type_: Type | None, scope: Scope) -> Sequence[str]:
    """The columns that `select explode(m)` and its like give without an alias."""
    if not isinstance(node, _GENERATORS) or not scope.walk.traits.generators:
        return ()
    name = _name(node, scope)
    if isinstance(node, exp.QueryTransform):
        schema = node.args.get("schema")
        return [column.name for column in schema.expressions] if schema else ("key", "value")
    if (stacked := call_arguments("stack", node)) and stacked[0].is_int and (rows := int(stacked[0].name)):
        return [f"col{i}" for i in range(ceil(len(stacked[1:]) / rows))]
    if name == "json_tuple":
        return [f"c{i}" for i in range(len(node.expressions) - 1)]
    if name in ("inline", "inline_outer"):
        return [field for field, _ in type_.fields] if type_ else ()
    names = scope.walk.functions.get(name).columns or ()
    return (*names[:-1], "key", "value") if names and type_ and type_.keyed else names


def output_terms(call: exp.Expr, term: Term, count: int) -> list[Term]:
    """One term for each of a call's columns. A generator's last is its element, and `inline`'s its fields."""
    type_ = term.type
    types: list[Type | None] = [None] * count
    if type_ and not isinstance(call, exp.Explode) and len(type_.fields) == count:
        types = [member for _, member in type_.fields]
    elif type_:
        types[-1] = type_.element if type_.keyed else type_
    return [apply(f"output {i}", [term], strict=True).typed(one) for i, one in enumerate(types)]


def output_value(call: exp.Expr, type_: Type | None, value: Value, position: int, count: int) -> Value:
    """One of a call's columns: a field of each element, the element itself, or something else about it."""
    if type_ and not isinstance(call, exp.Explode) and len(type_.fields) == count:
        return member(value, type_.fields[position][0]).with_term(value.term)
    positions = isinstance(call, (exp.Posexplode, exp.PosexplodeOuter))
    is_array = not (type_ and type_.keyed) and count == 1 + positions
    return value if is_array and position == count - 1 else without_members(value)


def _name(call: exp.Expr, scope: Scope) -> str:
    return spelling(call.expression if isinstance(call, exp.Dot) else call, scope.walk)


def called_name(call: exp.Expr, scope: Scope) -> tuple[str, FunctionTraits]:
    """In lower case and qualified as it is written, with what the dialect's table says of that function."""
    walk, name, holder = scope.walk, _name(call, scope), call.parent
    if isinstance(call, exp.Dot):
        qualifiers = [part.name for part in call.this.find_all(exp.Identifier, bfs=False)]
    else:
        qualifiers = [holder.catalog, holder.db] if isinstance(holder, exp.Table) else []
    qualified = ".".join(filter(None, (*qualifiers, name))).lower()
    # An extension's functions are in whatever schema it was installed in.
    is_users = walk.catalog.functions(qualified)
    return qualified, NO_TRAITS if is_users else walk.functions.get(name)


def runs_outside_sql(name: str, scope: Scope) -> bool:
    """The user's function is a class or a handler, which sees no table but what it is passed."""
    declared = scope.walk.catalog.functions(name)
    return scope.walk.traits.only_class_functions or {bool(one.implementation) for one in declared} == {True}


def _only_generates(call: exp.Expr, has_columns: bool, scope: Scope) -> bool:
    """Whether its rows are surely made from its arguments alone."""
    name, function = called_name(call, scope)
    own = call.expression if isinstance(call, exp.Dot) else call
    if has_columns and runs_outside_sql(name, scope):
        return True
    if scope.walk.catalog.functions(name):
        return False
    if function.generates or not isinstance(own, exp.Func):
        return True  # Oracle's TABLE(t.items) is no call.
    is_qualified = "." in name and not name.startswith("pg_catalog.")
    return not (isinstance(own, exp.Anonymous) or is_qualified or function.reads_file)


def _called(call: exp.Expr, scope: Scope) -> Value:
    reader = ExpressionReader(scope)
    name, function = called_name(call, scope)
    if function.takes_names:
        scope.walk.words.update(map(id, call.find_all(exp.Column)))
    term = reader.read_elements(call)
    if not function.reads and not _only_generates(call, any(value.direct for value in reader.values), scope):
        reader.use(unread(name, call, scope.walk), Kind.transformation)
    return reader.step(term.as_column(), _name(call, scope), Place(call), "table_function")


def _element(array: exp.Expr, node: exp.Expr, scope: Scope) -> Value:
    reader = ExpressionReader(scope)
    term = reader.read_elements(array, ("unnest",))
    type_ = term.type
    if type_ and type_.keyed:
        type_ = Type(element=Type((("key", None), ("value", type_.element))))
    element = apply("element", [term]).typed(type_ and type_.element)
    place = Place(node if isinstance(node, exp.Unnest) else array)
    value = reader.step(element.as_column(), "unnest", place, "table_function")
    is_keyed = (term.type and term.type.keyed) or isinstance(node.parent, exp.Pivot)
    return without_members(value) if is_keyed else value


def _together(values: Sequence[Value], node: exp.Expr, scope: Scope) -> Value:
    reader = ExpressionReader(scope)
    term = apply("zip", [reader.use(value) for value in values], strict=True)
    return reader.step(term, "unnest", Place(node), "table_function")


def _rows(arguments: Value, node: exp.Expr, scope: Scope) -> Rows:
    calls = arguments.step.calls if arguments.step else ()
    clause = RowClause("table_function", scope.block, Place(node), [arguments.term], [arguments], calls=calls)
    return scan(arguments.term.formula).then(clause)


def _outputs(call: exp.Expr, holder: exp.Expr, value: Value, scope: Scope) -> Relation:
    walk = scope.walk
    rows = _rows(value, call, scope)
    names = _output_names(call, holder, value, scope)
    if names == ():
        return Relation((), rows)
    if names is None or len(column_list(holder)) > len(names) + bool(holder.args.get("ordinality")):
        return Relation(
            (), rows, [Rest(value.term, value=value)], row=value if walk.traits.whole_row else None
        )
    stored = [walk.traits.stored(one, one != one.lower()) if isinstance(one, str) else one for one in names]
    type_, count = value.term.type, len(names)
    values = [
        output_value(call, type_, value.with_term(term), position, count)
        for position, term in enumerate(output_terms(call, value.term, count))
    ]
    if type_ and _flattens_array(call, stored):
        at = stored.index("VALUE")
        values[at] = value.with_term(values[at].term.typed(type_))
    fields = list(map(walk.field, stored, values))
    if isinstance(call, exp.Explode) and value.term.type is None and not column_list(holder):
        # What is exploded may as well be a map.
        fields += (Field(name, name, value.output(name), hidden=True) for name in ("key", "value"))
    is_row = len(fields) == 1 and walk.traits.whole_row and not holder.args.get("ordinality")
    return Relation(fields, rows, row=fields[0].value if is_row else None)


def _flattens_array(call: exp.Expr, names: Sequence[str | exp.Expr]) -> bool:
    """Snowflake's FLATTEN, without a PATH or any other option. Only an array's elements have a type."""
    return isinstance(call, exp.Explode) and not call.expressions and "VALUE" in names


def _output_names(
    call: exp.Expr, holder: exp.Expr, value: Value, scope: Scope
) -> Sequence[str | exp.Expr] | None:
    """None if they are not known."""
    name = _name(call, scope)
    if names := _declared_columns(call) or generator_columns(call, value.term.type, scope):
        return names
    if name == "string_split" and len(call.expressions) > 2:
        return ("value", "ordinal")
    function = scope.walk.functions.get(name)
    if function.one_column:
        return (alias_node(holder) or name,)
    if function.columns is not None and not function.passes_table:
        return function.columns
    qualified = value.step.calls[0].name if value.step and value.step.calls else name
    return result_columns(scope.walk.catalog.functions(qualified)) or None


def _declared_columns(call: exp.Expr) -> list[exp.Expr]:
    """JSON_TABLE, XMLTABLE and OPENJSON list their own."""
    if not isinstance(call, (exp.JSONTable, exp.XMLTable, exp.OpenJSON)):
        return []
    definitions = call.find_all(*_COLUMN_DEFINITIONS, bfs=False)
    return [definition.this for definition in definitions if definition.this]


def _numbered(relation: Relation, value: Value, holder: exp.Expr, scope: Scope) -> Relation:
    """WITH ORDINALITY."""
    if relation.rest and column_list(holder):
        return relation
    counter = scope.walk.field("ordinality", value.output("position"))
    return Relation([*relation.fields, counter], relation.rows, relation.rest, gap=relation.gap)


def with_ordinality(relation: Relation, call: exp.Expr, holder: exp.Expr, scope: Scope) -> Relation:
    """For rows that a function has read, and not made from its arguments."""
    if not holder.args.get("ordinality"):
        return relation
    return _numbered(relation, Value(apply(call.key, [], place=relation.rows.fingerprint)), holder, scope)
