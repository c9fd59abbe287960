"""The table that a statement writes, and the rows that it returns."""

from __future__ import annotations

from collections.abc import Container, Sequence

from msgspec import Struct, structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.data.resolution import Table
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.lookup import spelled_name
from dbt_lineagex.resolve.core.members import with_names_of
from dbt_lineagex.resolve.core.relations import Field, Relation
from dbt_lineagex.resolve.core.rows import Rows
from dbt_lineagex.resolve.core.scope import NO_SOURCES, Scope, Source, Sources
from dbt_lineagex.resolve.core.terms import Term
from dbt_lineagex.resolve.core.types import type_from_text
from dbt_lineagex.resolve.core.values import UNNAMED, Mention, Value, unknown_value
from dbt_lineagex.resolve.expressions import ExpressionReader, item_value
from dbt_lineagex.resolve.expressions.nesting import pairs_by_position
from dbt_lineagex.resolve.from_items.aliases import alias_of, column_list, renamed
from dbt_lineagex.resolve.from_items.from_clause import beside, from_item
from dbt_lineagex.resolve.from_items.stored_tables import table_name
from dbt_lineagex.resolve.select.select_list import SelectList
from dbt_lineagex.resolve.select.stars import star_relation


class Target(Struct, frozen=True):
    table: Table
    name: tuple[str, ...]
    """What the statement calls it, as keys."""
    indirect: bool = False
    """The statement names a CTE or subquery over it."""
    view: Relation | None = None
    """That query's columns, once they are resolved."""

    def column(self, name: str, node: exp.Expr, scope: Scope) -> str:
        """The stored name of a column that the statement names."""
        found = self.find(name, scope)
        if found is None and (self.table.complete or self.view):
            message = f"there is no column {name} in {self.table.id}"
            scope.walk.report("missing_column", message, node, (self.table.id, name))
        return found or name

    def find(self, name: str, scope: Scope) -> str | None:
        traits = scope.walk.traits
        key = traits.column_key(name)
        if self.view is None:
            return next((one.name for one in self.table.columns if traits.column_key(one.name) == key), None)
        value = self.view.value_of(name, key)
        origins = value.direct if value else ()
        return next((column for table, column, _ in origins if table == self.table.id), None)

    def relation(self, scope: Scope) -> Relation:
        return scope.walk.relation(self.table)

    def sources(self, scope: Scope) -> Sources:
        return Sources.of(self.relation(scope), self.name)


def target_of(node: exp.Table, scope: Scope) -> Target:
    return Target(scope.walk.table(table_name(node, scope), node), _keys(node, scope))


def _keys(node: exp.Table, scope: Scope) -> tuple[str, ...]:
    name = [alias_of(node, scope)] if node.alias else table_name(node, scope)
    return tuple(map(scope.walk.traits.column_key, name))


def listed_column(target: Target, node: exp.Expr, scope: Scope) -> str:
    """The stored name of the column in `a`, `t.a`, `a.field`, `a[1]` and `a int`."""
    return named_column(target, node, scope)[0]


def named_column(target: Target, node: exp.Expr, scope: Scope) -> tuple[str, bool]:
    """A column's stored name, and whether only a part of it is meant."""
    whole = node
    while not isinstance(node, (exp.Column, exp.Identifier)) and isinstance(node.this, exp.Expr):
        node = node.this
    is_name = isinstance(whole, (exp.Column, exp.Dot)) and not whole.find(exp.Bracket)
    parts = whole.parts if is_name else node.parts if isinstance(node, exp.Column) else [node]  # type: ignore[attr-defined]
    names = [scope.walk.name(part) for part in parts]
    if dotted := len(names) > 1 and target.find(".".join(names), scope):
        return dotted, False
    keys = [scope.walk.traits.column_key(name) for name in names[:-1]]
    if target.name and target.name[-1] in keys:
        start = keys.index(target.name[-1]) + 1
    else:
        start = next((i for i, name in enumerate(names) if target.find(name, scope)), len(keys))
    partial = start < len(keys) or whole.find(exp.Bracket) is not None
    name = target.column(names[start], parts[start], scope)
    column = Value(Term(name), {(target.table.id, name, "certain"): Kind.identity})
    scope.walk.mentions.append(Mention("written", name, [parts[start]], None, column))
    return name, partial


def note_write(
    target: Target, fields: Sequence[Field], rows: Rows, action: str, node: exp.Expr, scope: Scope
) -> None:
    """The action goes into the rows' fingerprint, so that a DELETE differs from an UPDATE of them."""
    on_conflict = "ignore" if node.args.get("ignore") else node.text("alternative").lower()
    if on_conflict:
        action += f" or {on_conflict}"
    clause = ExpressionReader(scope).clause(
        "write", Place(node, label=action.upper()), [Term(action)], action
    )
    if target.table.complete:
        # A column that the table lacks has been reported, and writing to it doesn't make it exist.
        own = {scope.walk.traits.column_key(column.name) for column in target.table.columns}
        fields = [field for field in fields if field.key in own]
    fields = [_as_stored(field, target.table, scope) if field.value.term.type else field for field in fields]
    written = rows.then(clause).knowing(rows.facts) if action == "insert" else rows.then(clause)
    scope.walk.writes.append((target.table, Relation(fields, written)))


def _as_stored(field: Field, table: Table, scope: Scope) -> Field:
    """A struct's fields take the names that the table's column gives them."""
    traits = scope.walk.traits
    declared = next((one.type for one in table.columns if traits.column_key(one.name) == field.key), "")
    if not pairs_by_position(field.value.term.type, traits):
        return field
    type_ = type_from_text(declared, traits)
    value = with_names_of(type_, field.value)
    return field if value is field.value else field.with_value(value.with_term(value.term.typed(type_)))


def returned(node: exp.Expr, target: Target, sources: Sources, scope: Scope) -> Relation:
    """RETURNING sees the table as it is after the write, so its columns are the table's own."""
    returning = node.args.get("returning")
    if not returning:
        return Relation((), sources.rows)
    own = target.view or target.relation(scope)
    versions = [Source((name,), own) for name in ("inserted", "deleted", "old", "new")]
    sources = Sources(sources.rows, [*sources.named, *versions], sources.parts)
    relation = SelectList(returning.expressions, scope.with_sources(sources)).relation(sources.rows)
    into = returning.args.get("into")
    if into and scope.walk.traits.output_into_table:
        other, listed = target_and_list(into, scope)
        note_write(
            other, filled(other, listed, relation, returning, scope), sources.rows, "insert", into, scope
        )
    return relation


def target_and_list(node: exp.Expr, scope: Scope) -> tuple[Target, Sequence[exp.Expr]]:
    """`t (a, b)`"""
    table = node.this if isinstance(node, exp.Schema) else node
    listed = node.expressions if isinstance(node, exp.Schema) else column_list(table)
    return target_of(table if isinstance(table, exp.Table) else exp.Table(this=table.copy()), scope), listed


def filled(
    target: Target,
    listed: Sequence[exp.Expr],
    source: Relation,
    node: exp.Expr,
    scope: Scope,
    taken: Container[str] = (),
) -> list[Field]:
    """The target's columns that a relation fills by position. Those `taken` have their values already."""
    walk, table = scope.walk, target.table
    if listed and (table.complete or type(listed[0]) is not exp.Star):
        names = [name for item in listed for name in _listed_columns(target, item, scope)]
    elif table.complete:
        names = [column.name for column in table.columns if not column.generated and column.name not in taken]
        if not source.rest and walk.traits.short_inserts:
            names = names[: len(source.fields)]
    else:
        message = f"the columns of {table.id} are not known, so they are taken to have the query's names"
        walk.report("unexpanded_star", message, node, (table.id,))
        return filled_by_name(target, source, node, scope)
    if source.rest:
        return list(renamed(source, names, node, scope).fields[: len(names)])
    if len(names) != len(source.fields):
        needed = "1 value" if len(names) == 1 else f"{len(names)} values"
        message = f"each row inserted into {table.id} needs {needed}, but has {len(source.fields)}"
        walk.report("width_mismatch", message, node, (table.id,))
    values = [field.value for field in source.fields]
    values += (unknown_value("width_mismatch", name) for name in names[len(values) :])
    return list(map(walk.field, names, values))


def filled_by_name(target: Target, source: Relation, node: exp.Expr, scope: Scope) -> list[Field]:
    fields = []
    for field in source.fields:
        # The message about a missing column must not quote the SQL that the engine named it after.
        is_text = field.named_by is None and target.table.complete and not target.find(field.name, scope)
        name = target.column(UNNAMED if is_text else field.name, node, scope)
        fields.append(scope.walk.field(name, field.value))
    if source.rest:
        message = f"{target.table.id} is filled from columns that are not all known"
        scope.walk.report("unexpanded_star", message, node, (target.table.id,))
    return fields


def _listed_columns(target: Target, item: exp.Expr, scope: Scope) -> list[str]:
    if type(item) is not exp.Star:
        return [listed_column(target, item, scope)]
    own = scope.with_sources(Sources.of(target.relation(scope)))
    return [field.name for field in star_relation(item, own, item_value).fields]


def write_sources(table: exp.Expr, others: Sequence[exp.Expr], scope: Scope) -> tuple[list[Target], Sources]:
    """The tables that a write may change, its own first, and all that its expressions see."""
    targets = []
    if others and isinstance(table, exp.Table) and scope.walk.traits.target_in_from:
        candidates = _named_tables(others, scope)
        if own := target_called(table, candidates, scope):
            targets = [own, *candidates]
            table, *others = others
    targets = targets or _named_tables([table], scope)
    if not targets:
        scope.walk.unsupported("a write to something that is no table", table)
    sources = beside(from_item(table, NO_SOURCES, scope), others, scope)

    def with_view(target: Target) -> Target:
        view = sources.relation_named(target.name) if target.name else sources.flattened()
        return structs.replace(target, view=view)

    return [with_view(target) if target.indirect else target for target in targets], sources


def _named_tables(items: Sequence[exp.Expr], scope: Scope, inside: tuple[exp.Expr, ...] = ()) -> list[Target]:
    """The tables among FROM items, their joins and the queries `inside` them, which a write may change."""
    pending, tables = list(items), []
    for item in pending:
        pending += (join.this for join in item.args.get("joins") or ())
        query = item.this if isinstance(item, exp.Subquery) else None
        if isinstance(item, exp.Table) and item.this and spelled_name(item.this):
            tables.append(target_of(item, scope))
        elif isinstance(item, exp.Table) and isinstance(item.this, (exp.Identifier, exp.Parameter)):
            query = scope.ctes.query(scope.walk.key(item.this)) if scope.ctes and not item.db else None
            if query is None or any(query is outer for outer in inside):
                tables.append(target_of(item, scope))
                continue
        if isinstance(query, (exp.Table, exp.Subquery)):
            pending.append(query)
        elif isinstance(query, exp.Select) and query.args.get("from_"):
            alias = alias_of(item, scope) or (scope.walk.name(item.this) if type(item) is exp.Table else "")
            name = (scope.walk.traits.column_key(alias),) if alias else ()
            parts = [part.this for part in (query.args["from_"], *(query.args.get("joins") or ()))]
            tables += (Target(one.table, name, True) for one in _named_tables(parts, scope, (*inside, query)))
    return tables


def target_called(name: exp.Table, tables: Sequence[Target], scope: Scope) -> Target | None:
    """T-SQL and MySQL name the target again in FROM, and call it by that alias or name."""
    keys = _keys(name, scope)
    by_alias = next((table for table in tables if table.name[-len(keys) :] == keys), None)
    if by_alias or name.alias or not scope.walk.traits.target_in_from:
        return by_alias
    same = [table for table in tables if table.table == target_of(name, scope).table and not table.indirect]
    return same[0] if len(same) == 1 else None
