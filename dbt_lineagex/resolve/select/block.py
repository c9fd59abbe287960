"""The rule for SELECT, which is its clauses in the order that they apply."""

from __future__ import annotations

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.key_facts import NO_FACTS, ONE_ROW
from dbt_lineagex.resolve.core.lookup import find, is_outer, note_named
from dbt_lineagex.resolve.core.members import mixed
from dbt_lineagex.resolve.core.relations import Field, Relation
from dbt_lineagex.resolve.core.rows import RowClause, Rows
from dbt_lineagex.resolve.core.scope import AliasLookup, Scope, SelectNotes
from dbt_lineagex.resolve.core.terms import apply
from dbt_lineagex.resolve.expressions import ExpressionReader, item_value
from dbt_lineagex.resolve.from_items.from_clause import from_clause
from dbt_lineagex.resolve.keys.filters import unique_in, with_casts
from dbt_lineagex.resolve.select import clauses
from dbt_lineagex.resolve.select.grouping import check_grouping
from dbt_lineagex.resolve.select.select_list import SelectList
from dbt_lineagex.resolve.select.stars import members

_UNDERSTOOD = clauses.ENDINGS | {
    *("with_", "kind", "expressions", "hint", "distinct", "into", "from_", "operation_modifiers", "exclude"),
    *("match", "laterals", "joins", "connect", "pivots", "prewhere", "where", "group", "having", "qualify"),
    *("windows", "sample", "for_"),
}


def select(node: exp.Select, scope: Scope, ending: exp.Expr | None = None) -> Relation:
    """In `(select a from t) order by b`, `ending` is the brackets: their ORDER BY and LIMIT see t."""
    args, walk, traits = node.args, scope.walk, scope.walk.traits
    walk.expect_only(node, _UNDERSTOOD)
    windows = {walk.key(window.this): window for window in args.get("windows") or ()}
    notes = SelectNotes()
    scope = structs.replace(scope, sources=from_clause(node, scope), windows=windows, notes=notes)
    if args.get("group"):
        scope = _with_time_windows(args["group"], scope)
    items, first_mention = SelectList(node.expressions, scope), len(walk.mentions)

    rows = scope.sources.rows.as_lateral(False)
    if sample := args.get("sample"):
        rows = clauses.plain(rows, "sample", [sample], scope)
    if connect := args.get("connect"):
        rows = clauses.plain(rows, "connect_by", [connect], scope)
    for where in filter(None, (args.get("prewhere"), args.get("where"))):
        rows = clauses.predicate(rows, "where", where, scope.with_aliases(items.alias, traits.alias_in_where))
    output = _shaped(items.relation(rows), node, scope)
    rows = rows.knowing(NO_FACTS) if notes.hides_keys else rows
    scope = scope.with_sources(scope.sources.with_rows(rows))

    keys, ungrouped_scope = None, scope
    if group := args.get("group"):
        grouping = scope.with_aliases(items.alias, traits.alias_in_group)
        rows = clauses.group_by(rows, group, output, items.aggregated, grouping)
        keys = rows.clause
    elif items.aggregates:
        whole = Place(node, label="one group of all rows")
        rows = rows.then(RowClause("group_by", scope.block, whole, (), ())).knowing(ONE_ROW)
    if having := args.get("having"):
        seeing = scope.with_aliases(_ungrouped(items, group, scope), traits.alias_in_having)
        rows = clauses.predicate(rows, "having", having, seeing)
    if group or items.aggregates:
        scope = structs.replace(scope, groups=rows.fingerprint)
        if group and _has_totals(group):
            # ROLLUP pads the keys with nulls, as an outer join does, so `coalesce(k, 0)` before the
            # grouping differs from the same after it.
            scope = scope.with_sources(scope.sources.map_terms(lambda term: term.padded("keys")))
            items, output = _read_again(node, scope)
            output = output.map_terms(lambda term: term if term.placed else term.padded("totals"))
        elif items.windowed:
            items, output = _read_again(node, scope)
    if qualify := args.get("qualify"):
        rows = clauses.predicate(rows, "qualify", qualify, _in_qualify(items, scope))
    for key in notes.row_numbers:
        rows = unique_in(rows, key, "row_number", scope.block)
    rows = _expanded(rows.knowing(NO_FACTS) if notes.hides_keys and not group else rows, items, scope)
    for window in windows.values():
        # An unused window feeds nothing, but what it names must exist.
        with walk.unless_used():
            ExpressionReader(scope.with_aliases(items.alias, traits.alias_in_select)).operands(
                window, Kind.window, ()
            )

    scope = scope.with_aliases(items.output, traits.alias_in_order)
    if distinct := args.get("distinct"):
        rows = clauses.distinct(rows, distinct, output, scope)
    for last in (node, ending) if ending else (node,):
        rows = clauses.order_and_limit(rows, last, output, scope)
    check_grouping(node, output, keys, walk.mentions[first_mention:], ungrouped_scope)
    rows = with_casts(rows, (field.value.term for field in output.fields))
    return output.with_rows(walk.written_rows(node, rows))


def _has_totals(group: exp.Group) -> bool:
    return group.find(exp.Rollup, exp.Cube, exp.GroupingSets) is not None


def _read_again(node: exp.Select, scope: Scope) -> tuple[SelectList, Relation]:
    """GROUP BY needs the select list first, and the list's meaning may depend on the groups."""
    items = SelectList(node.expressions, scope)
    if scope.notes:
        scope.notes.row_numbers.clear()
    return items, _shaped(items.relation(scope.sources.rows), node, scope)


def _ungrouped(items: SelectList, group: exp.Group | None, scope: Scope) -> AliasLookup:
    """The outputs that HAVING sees."""
    if not (group and scope.walk.traits.grouped_first):
        return items.output
    names = {scope.walk.key(key.this) for key in group.expressions if type(key) is exp.Column}
    grouped = {name for name in names if len(scope.sources.fields_named(name)) == 1}
    return lambda key: None if key in grouped else items.output(key)


def _in_qualify(items: SelectList, scope: Scope) -> Scope:
    """With the outputs that QUALIFY sees. In DuckDB even a column of the query around wins over them."""
    traits = scope.walk.traits

    def output(key: str) -> Field | None:
        if traits.retries_outward and is_outer([exp.to_identifier(key)], scope):
            return None
        field = items.output(key)
        is_plain = traits.window_alias_wins and field is not None and field.value not in items.aggregated
        return None if is_plain and scope.sources.fields_named(key) else field

    return scope.with_aliases(output, "alias" if traits.window_alias_wins else traits.alias_in_qualify)


def _with_time_windows(group: exp.Group, scope: Scope) -> Scope:
    """Spark's `GROUP BY window(at, '1 hour')` adds a column `window`."""
    sources, fields = scope.sources, []
    for key in group.expressions:
        if type(key) is exp.Anonymous and scope.walk.functions.get(name := key.name.lower()).time_window:
            fields.append(Field(name, name, item_value(key, name, scope), hidden=True))
    parts = [*sources.parts, Relation(fields, sources.rows)]
    return scope.with_sources(structs.replace(sources, parts=parts)) if fields else scope


def _shaped(output: Relation, node: exp.Select, scope: Scope) -> Relation:
    """Redshift's EXCLUDE after the list, T-SQL's FOR XML and FOR JSON, and BigQuery's AS VALUE."""
    if (form := node.args.get("for_")) and (name := form.text("kind").lower()) in ("xml", "json"):
        reader = ExpressionReader(scope)
        row = reader.use_row(output, node, Kind.aggregation, ())
        options = {word for one in form.find_all(exp.Var, exp.Anonymous) for word in one.name.lower().split()}
        if not options.isdisjoint(("auto", "root")):  # The columns are then no fields of the top level.
            reader.uses[:] = map(mixed, reader.uses)
        # AUTO names and nests the elements after the FROM items, so no rewrite is sure to keep them.
        typed = printed(form).lower(), [item.output_name for item in node.expressions if not item.is_star]
        label = repr(printed(node) if "auto" in options else typed)
        term = apply(label, [row], place=output.rows.fingerprint)
        value = reader.step(term, name, Place(form, label=f"FOR {name.upper()}"))
        return Relation([scope.walk.field(name, value)], output.rows)
    if excluded := node.args.get("exclude"):
        keys = frozenset(scope.walk.key(name.this if type(name) is exp.Column else name) for name in excluded)
        fields = [field for field in output.fields if field.key not in keys]
        note_named(excluded, [output], scope)
        return Relation(fields, output.rows, [rest.without(keys) for rest in output.rest])
    if node.args.get("kind") == "VALUE" and len(output.fields) == 1:
        item, value = node.expressions[0], output.fields[0].value
        found = find(item.parts, scope, guess=False) if type(item) is exp.Column else None
        if found and found.row:
            return found.row.with_rows(output.rows)
        if not isinstance(node.parent, exp.Array):
            parts = members(value, scope)
            return Relation(parts.fields, output.rows, parts.rest, row=value)
    return output


def _expanded(rows: Rows, items: SelectList, scope: Scope) -> Rows:
    """`select unnest(a)` multiplies the rows. `a` is a direct source there, and not a reference."""
    for item, term in dict.fromkeys(items.expansions):
        rows = rows.then(RowClause("table_function", scope.block, Place(item, ("item",)), (term,), ()))
    return rows
