"""Expand `*`, `t.*` and `COLUMNS(...)`, with their modifiers.

select * except (a) replace (b + 1 as b) rename (c as d) from t   ->   b, d
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.catalog import result_columns
from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.lookup import find, look_up, note_unlisted, relation_named
from dbt_lineagex.resolve.core.members import read_field, rewrapped, without_members
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.types import Type
from dbt_lineagex.resolve.core.values import PendingStep, Value, ValueUse, derive, unknown_value
from dbt_lineagex.resolve.expressions.function_roles import spelling
from dbt_lineagex.resolve.select.column_patterns import NameTest, name_test, predicate_test
from dbt_lineagex.resolve.select.elements import with_elements

Compute = Callable[[exp.Expr, str, Scope], Value]
"""Gives an expression's value under a name."""

_UNDERSTOOD = frozenset(("except_", "replace", "rename", "ilike"))


def is_star(node: exp.Expr) -> bool:
    match = node.this if type(node) is exp.Not else node
    if isinstance(match, (exp.Like, exp.ILike, exp.SimilarTo, exp.Glob)):
        return is_star(match.this)
    inner = node.expression if type(node) is exp.Dot else node.this if type(node) is exp.Column else node
    return type(inner) is exp.Star


def star_relation(node: exp.Expr, scope: Scope, compute: Compute) -> Relation:
    """The fields that a star stands for."""
    if type(node) is exp.Star:
        spreads = scope.walk.traits.spreads_elements
        inputs = with_elements(node, scope) if spreads else scope.sources.flattened()
        everything = _modified(inputs, node, scope, compute)
        return _qualified(everything, scope) if scope.walk.traits.qualifies_duplicates else everything
    if type(node) is exp.Column:
        relation = None if _is_own_struct(node, scope) else relation_named(node.parts[:-1], scope)
        if relation and relation.row and scope.walk.traits.spreads_elements:
            relation = members(relation.row, scope)
        return _modified(relation or _struct_named(node.parts[:-1], scope), node.this, scope, compute)
    if type(node) is exp.Dot:
        owner = node.this.unnest()
        if is_star(owner):
            return _modified(star_relation(owner, scope, compute), node.expression, scope, compute)
        is_call = isinstance(owner, exp.Func) and scope.walk.traits.whole_row
        if is_call and (outputs := _outputs(owner, scope, compute)):
            return outputs
        row = find(owner.parts, scope, guess=False) if type(owner) is exp.Column else None
        relation = row.row if row and row.row else members(compute(node.this, "*", scope), scope)
        return _modified(relation, node.expression, scope, compute)
    star = node.this.this if type(node) is exp.Not else node.this
    return _filtered(star_relation(star, scope, compute), predicate_test(node), node, scope)


def _is_own_struct(star: exp.Column, scope: Scope) -> bool:
    """In `s.*`, a struct of this query's hides a table `s` of the query around it."""
    key, sources = scope.walk.key(star.parts[0]), scope.sources
    types = (field.value.term.type for field in sources.fields_named(key))
    is_struct = scope.walk.traits.dotted_fields and any(type_ and type_.fields for type_ in types)
    return is_struct and not sources.relation_named([key])


def _outputs(call: exp.Expr, scope: Scope, compute: Compute) -> Relation | None:
    """`(jsonb_each(a)).*` gives the columns that the function has in FROM."""
    name = spelling(call, scope.walk)
    names = scope.walk.functions.get(name).columns or result_columns(scope.walk.catalog.functions(name))
    if not names:
        return None
    value = without_members(compute(call, name, scope))
    return members(value.with_term(value.term.typed(Type(tuple((one, None) for one in names)))), scope)


def columns_matching(node: exp.Columns, scope: Scope, compute: Compute) -> Relation:
    pattern = node.this
    if is_star(pattern):
        return star_relation(pattern, scope, compute)
    everything = scope.sources.flattened()
    if isinstance(pattern, exp.Array) and all(name.is_string for name in pattern.expressions):
        keys = {scope.walk.key(name) for name in pattern.expressions}
        return everything.with_fields([field for field in everything.fields if field.key in keys])
    test = predicate_test(pattern.this) if isinstance(pattern, exp.Lambda) else name_test(pattern, "regexp")
    return _filtered(everything, test, pattern, scope)


def members(value: Value, scope: Scope, path: Sequence[str] = ()) -> Relation:
    """A struct's fields. If its type is unknown, so is their list.

    In `a.b.*` the struct is at the `path` `b` inside the value `a`.
    """
    value = reduce(_member, path, value)
    type_, rows = value.term.type, scope.sources.rows
    if not (type_ and type_.fields):
        struct = rewrapped(value, [ValueUse(value, Kind.transformation)])
        return Relation((), rows, [Rest(value.term, value=struct, is_struct=True)])
    return Relation([scope.walk.field(name, _member(value, name)) for name, _ in type_.fields], rows)


def _member(struct: Value, name: str) -> Value:
    use = read_field(ValueUse(struct, Kind.transformation), name, struct.term.type)
    assert use  # A use of the whole struct fills every field.
    return derive(struct.term.member(name), [use], use.value.step)


def unsupported_relation(what: str, node: exp.Expr, scope: Scope) -> Relation:
    """Report a construct. It may have any columns, and their lineage is unknown.

    It may read all of each table in it, as `SUMMARIZE t` does.
    """
    walk = scope.walk
    walk.unsupported(what, node)
    ctes = {cte.alias.lower() for cte in node.find_all(exp.CTE)}
    for table in node.find_all(exp.Table):
        if type(table.this) is exp.Identifier and (table.db or table.name.lower() not in ctes):
            name = {key: part.copy() for key in ("this", "db", "catalog") if (part := table.args.get(key))}
            walk.query(exp.Table(**name), scope)
    return members(unknown_value("unsupported", printed(node)), scope)


def _struct_named(parts: Sequence[exp.Expr], scope: Scope) -> Relation:
    if scope.walk.traits.dotted_fields and find(parts, scope):
        found = look_up(parts, scope)
        return members(found.value, scope, found.path)
    name = ".".join(part.name for part in parts)
    scope.walk.report("missing_relation", f"{name}.* names {name}, which is not in FROM", parts[0], (name,))
    return members(unknown_value("missing_relation", name), scope)


def _modified(relation: Relation, star: exp.Expr, scope: Scope, compute: Compute) -> Relation:
    if any(field.hidden for field in relation.fields):
        relation = relation.with_fields([field for field in relation.fields if not field.hidden])
    if not any(star.args.values()):
        return relation
    walk = scope.walk
    walk.expect_only(star, _UNDERSTOOD)
    if pattern := star.args.get("ilike"):
        relation = _filtered(relation, name_test(pattern, "ilike"), pattern, scope)
    fields = list(relation.fields)
    taken: set[str] = set()
    for column in star.args.get("except_") or ():
        if column.is_string and scope.walk.traits.except_patterns:
            dropped = list(_filtered(relation, name_test(column, "regexp"), column, scope).fields)
        else:
            dropped = _meant(column, fields, relation, scope)
        fields = [field for field in fields if field not in dropped]
        taken.add(walk.key(_last_part(column)))
    replaced: dict[str, Field] = {}
    for item in _aliased(star, "replace", scope):
        name, mentioned = walk.name(item.args["alias"]), len(walk.mentions)
        old = _meant(item.args["alias"], fields, relation, scope)
        named_by = walk.name_source(name, mentioned)
        replacement = walk.field(name, compute(item.this, name, scope), named_by)
        fields = _swapped(fields, old, replacement)
        replaced[replacement.key] = replacement
    for item in _aliased(star, "rename", scope):
        name = walk.name(item.args["alias"])
        key = walk.key(_last_part(item.this))
        old = _meant(item.this, [replaced[key]] if key in replaced else relation.fields, relation, scope)
        value = old[0].value if old else compute(item.this, name, scope)
        step = PendingStep(name, scope.block, Place(item.this), [ValueUse(value)])
        fields = _swapped(fields, old, walk.field(item.args["alias"], derive(value.term, step.uses, step)))
        taken.add(key)
    taken.update(replaced)
    return Relation(fields, relation.rows, [rest.without(frozenset(taken)) for rest in relation.rest])


def _aliased(star: exp.Expr, modifier: str, scope: Scope) -> Iterator[exp.Alias]:
    for item in star.args.get(modifier) or ():
        if isinstance(item, exp.Alias):
            yield item
        else:
            scope.walk.unsupported(f"{modifier.upper()} without AS", item)


def _qualified(relation: Relation, scope: Scope) -> Relation:
    """Each later column of one name, under its table's alias."""
    owners = {field: source.name[-1] for source in scope.sources.named for field in source.relation.fields}
    return relation.with_fields(
        [
            scope.walk.field(f"{owners[field]}.{field.name}", field.value)
            if field in owners and relation.named(field.key)[0] is not field
            else field
            for field in relation.fields
        ]
    )


def _last_part(node: exp.Expr) -> exp.Expr:
    return node.parts[-1] if isinstance(node, (exp.Column, exp.Dot)) else node


def _meant(name: exp.Expr, fields: Sequence[Field], relation: Relation, scope: Scope) -> list[Field]:
    """The fields that a modifier names. It must name one, unless the star's columns are not all known."""
    parts = name.parts if isinstance(name, exp.Column) else [name]
    owner = relation_named(parts[:-1], scope) if len(parts) > 1 else None
    if len(parts) > 1 and owner is None:
        look_up(parts, scope)  # A field of a struct: the column itself stays.
        return []
    key = scope.walk.key(parts[-1])
    found = list(owner.named(key)) if owner else [field for field in fields if field.key == key]
    for field in found:
        scope.walk.note_read(field, parts)
    if not found and relation.rest:
        note_unlisted(parts, owner or relation, scope)
    elif not found:
        look_up(parts, scope.with_sources(scope.sources.of(relation)).with_aliases(None, "never"))
    return found


def _swapped(fields: list[Field], old: Sequence[Field], new: Field) -> list[Field]:
    return [new if field in old else field for field in fields] if old else [*fields, new]


def _filtered(relation: Relation, test: NameTest | None, node: exp.Expr, scope: Scope) -> Relation:
    if test is None:
        return unsupported_relation("this way of choosing columns", node, scope)
    return relation.with_fields([field for field in relation.fields if test(field.name)])
