"""The FROM clause: one rule for each kind of item."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.key_facts import NO_FACTS
from dbt_lineagex.resolve.core.lookup import relation_named, spelled_name
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.rows import RowClause, scan
from dbt_lineagex.resolve.core.scope import NO_SOURCES, Scope, Sources
from dbt_lineagex.resolve.core.terms import Term
from dbt_lineagex.resolve.from_items.aliases import alias_of, aliased, as_subquery, column_list
from dbt_lineagex.resolve.from_items.array_joins import array_join, super_array
from dbt_lineagex.resolve.from_items.joins import join, side_by_side
from dbt_lineagex.resolve.from_items.match_recognize import matched
from dbt_lineagex.resolve.from_items.pivots import pivoted
from dbt_lineagex.resolve.from_items.reading_functions import data_read
from dbt_lineagex.resolve.from_items.semantic_view_queries import semantic_query
from dbt_lineagex.resolve.from_items.sql_functions import through_body
from dbt_lineagex.resolve.from_items.stored_tables import stored_table, table_name
from dbt_lineagex.resolve.from_items.table_arguments import over_tables, table_arguments
from dbt_lineagex.resolve.from_items.table_functions import (
    called_name,
    rows_from,
    table_function,
    unnest,
    with_ordinality,
)
from dbt_lineagex.resolve.select import clauses
from dbt_lineagex.resolve.select.select_list import SelectList
from dbt_lineagex.resolve.select.stars import unsupported_relation
from dbt_lineagex.sql.parser.versions import meta_get

_TABLE_PARTS = frozenset(
    (
        *("this", "alias", "db", "catalog", "laterals", "joins", "pivots", "hints", "system_time", "version"),
        *("format", "pattern", "ordinality", "when", "only", "partition", "changes", "rows_from", "sample"),
        *("indexed", "partition_by"),
    )
)
_NAMES = (exp.Identifier, exp.Dot, exp.Var, exp.Literal, exp.Parameter)
_NARROWING = ("only", "partition", "changes", "pattern")


def from_clause(node: exp.Expr, scope: Scope) -> Sources:
    args = node.args
    sources = from_item(args["from_"].this, NO_SOURCES, scope) if args.get("from_") else NO_SOURCES
    if pattern := args.get("match"):
        sources = matched(sources, pattern, scope)
    return _extended(sources, node, NO_SOURCES, scope, pivots_last=True)


def from_item(node: exp.Expr, left: Sources, scope: Scope) -> Sources:
    """One item, with any joins nested in it. `left` is what stands before it, for LATERAL."""
    sources = _extended(_item(node, left, scope), node, left, scope)
    return sources.with_rows(scope.walk.written_rows(node, sources.rows))


def beside(left: Sources, items: Sequence[exp.Expr], scope: Scope) -> Sources:
    """`left, a, b`, as UPDATE ... FROM and DELETE ... USING mean it."""
    for item in items:
        left = join(left, from_item(item, left, scope), item, scope)
    return left


def _extended(
    sources: Sources, node: exp.Expr, left: Sources, scope: Scope, *, pivots_last: bool = False
) -> Sources:
    args = node.args
    if not pivots_last:
        sources = pivoted(sources, args.get("pivots"), scope)
    additions = [*(args.get("joins") or ()), *(args.get("laterals") or ())]
    if args.get("joins") and args.get("laterals"):
        additions.sort(key=lambda addition: min(_offsets(addition), default=0))
    # A comma binds looser than JOIN: in `a, b join c using (k)`, `a` takes no part in USING.
    done, comma = None, None
    for addition in additions:
        visible = _both(left, _both(done, sources) if done else sources)
        if _is_comma(addition) and scope.walk.traits.loose_comma:
            done = join(done, sources, comma, scope) if done and comma else sources
            sources, comma = from_item(addition.this, visible, scope), addition
        elif scope.walk.traits.implicit_lateral and (done or left is not NO_SOURCES):
            # A join sees what stands before its comma or bracket as it sees an outer query.
            before = scope.with_sources(_both(left, done) if done else left)
            sources = _joined(sources, addition, sources, structs.replace(scope, parent=before))
        else:
            sources = _joined(sources, addition, visible, scope)
    if done and comma:
        sources = join(done, sources, comma, scope)
    return pivoted(sources, args.get("pivots"), scope) if pivots_last else sources


def _offsets(node: exp.Expr) -> list[int]:
    return [start for part in node.find_all(exp.Identifier) if (start := meta_get(part, "start")) is not None]


def _is_comma(node: exp.Expr) -> bool:
    return (
        isinstance(node, exp.Join)
        and not any(v for key, v in node.args.items() if key != "this")
        and node.this.args.get("cross_apply") is None
    )


def _both(left: Sources, right: Sources) -> Sources:
    return right if left is NO_SOURCES else side_by_side(left, right).with_rows(right.rows)


def _joined(sources: Sources, node: exp.Expr, visible: Sources, scope: Scope) -> Sources:
    if not isinstance(node, exp.Join):
        return join(sources, from_item(node, visible, scope), node, scope)
    if node.kind == "PIPE":
        return _piped(sources, node.this, scope)
    if node.kind == "ARRAY":
        return array_join(sources, node, scope)
    joined = join(sources, from_item(node.this, visible, scope), node, scope)
    return pivoted(joined, node.args.get("pivots"), scope)


def _item(node: exp.Expr, left: Sources, scope: Scope) -> Sources:
    if isinstance(node, exp.Table):
        return _table(node, left, scope)
    if isinstance(node, (exp.Subquery, exp.Values, exp.Select, exp.SetOperation)):
        return _derived(node, node, left, scope, lateral=scope.walk.traits.implicit_lateral)
    if isinstance(node, exp.Lateral) and isinstance(node.this, (exp.Query, exp.Values)):
        return _derived(node.this, node, left, scope, lateral=True)
    if isinstance(node, (exp.Lateral, exp.TableFromRows)):
        return _function(node.this, node, left, scope)
    if isinstance(node, exp.Unnest):
        return _function(node, node, left, scope)
    if isinstance(node, exp.MatchRecognize):
        return matched(from_item(node.this, left, scope), node, scope)
    if isinstance(node, exp.Stream):
        return from_item(node.this, left, scope)
    if isinstance(node, exp.Final):
        return _narrowed(from_item(node.this, left, scope), node, "final", scope)
    if isinstance(node, (exp.AtIndex, exp.Alias, exp.Column, exp.Pivot)) and scope.walk.traits.path_unnest:
        return super_array(node, scope.with_sources(left))
    return _unsupported(f"{node.key.upper()} in FROM", node, scope)


def _unsupported(what: str, node: exp.Expr, scope: Scope) -> Sources:
    return aliased(unsupported_relation(what, node, scope).with_rows(scan(printed(node))), node, scope)


def _derived(query: exp.Expr, holder: exp.Expr, left: Sources, scope: Scope, *, lateral: bool) -> Sources:
    inner = query.this if isinstance(query, exp.Subquery) else query
    while isinstance(inner, exp.Subquery) and not inner.args.get("alias") and not inner.args.get("joins"):
        inner = inner.this
    is_query = isinstance(inner, (exp.Select, exp.SetOperation, exp.Values, exp.Pivot, exp.DML))
    is_item = inner is not query and (inner.args.get("alias") or inner.args.get("joins"))
    if not is_query or (isinstance(inner, exp.Values) and is_item):
        # Brackets around joins. An alias on them hides the names inside.
        sources = from_item(inner, left, scope)
        return aliased(sources.flattened(), holder, scope) if holder.args.get("alias") else sources
    named = holder if holder.args.get("alias") else query
    block = alias_of(named, scope) or scope.block
    correlated, outer_reads = lateral and left is not NO_SOURCES, len(scope.walk.outer_reads)
    relation = scope.walk.query(
        query, scope.with_sources(left).nested(block) if correlated else scope.inside(block)
    )
    if correlated and left in scope.walk.outer_reads[outer_reads:]:
        relation = relation.with_rows(relation.rows.as_lateral(True))
    sources = aliased(relation if column_list(named) else as_subquery(relation, scope), named, scope)
    return _sampled(sources, query, left, scope)


def _function(call: exp.Expr, holder: exp.Expr, left: Sources, scope: Scope) -> Sources:
    while isinstance(call, exp.Anonymous) and call.name.lower() == "table" and len(call.expressions) == 1:
        call = call.expressions[0]
    if isinstance(call, exp.TableFromRows):
        holder, call = holder if holder.args.get("alias") else call, call.this
    if call.is_string:  # Snowflake's TABLE('s.t').
        spelled = exp.Anonymous(this="identifier", expressions=[call.copy()])
        return stored_table(table_name(exp.Table(this=spelled), scope), holder, scope)
    if isinstance(call, exp.Anonymous) and call.name.lower() == "view" and call.expressions:
        return _derived(call.expressions[0], holder, left, scope, lateral=False)  # ClickHouse's.
    beside_left = scope.with_sources(left)
    name, function = called_name(call, scope)
    own, bare = call.expression if isinstance(call, exp.Dot) else call, name.rpartition(".")[2]
    relation = through_body(
        own, name, holder, beside_left, lambda table: from_item(table, NO_SOURCES, scope).flattened()
    )
    if not (relation or function.reads):
        relation = data_read(own, bare, function, holder, scope)
    if relation:
        return aliased(
            with_ordinality(relation, call, holder, scope),
            holder,
            scope,
            (scope.walk.traits.column_key(bare),),
        )
    if tables := [from_item(table, NO_SOURCES, scope) for table in table_arguments(own, scope)]:
        return aliased(over_tables(own, tables, beside_left), holder, scope)
    return table_function(call, holder, beside_left)


def _table(node: exp.Table, left: Sources, scope: Scope) -> Sources:
    walk = scope.walk
    walk.expect_only(node, _TABLE_PARTS)
    if node.args.get("rows_from"):
        return rows_from(node, scope.with_sources(left))
    if isinstance(node.this, exp.Values):
        return _derived(node.this, node, left, scope, lateral=False)
    if isinstance(node.this, exp.SemanticView):
        view = from_item(node.this.this, NO_SOURCES, scope)
        return aliased(semantic_query(node.this, view, scope), node, scope)
    is_name = spelled_name(node.this) or isinstance(node.this, _NAMES)
    if isinstance(node.this, exp.Func) and not is_name:
        return _function(node.this, node, left, scope)
    if not is_name:
        return _unsupported("this kind of table", node, scope)
    name = table_name(node, scope)
    keys = tuple(map(walk.traits.column_key, name))
    relation = scope.ctes.relation(keys[0], node) if scope.ctes and len(name) == 1 else None
    if scope.ctes and keys[:-1] == ("recurring",):  # DuckDB's name for all the rounds of a recursion.
        relation = scope.ctes.relation(keys[1], node)
    if relation is None and walk.traits.path_unnest and len(name) > 1 and _is_path(node, left, scope):
        table, column, *path = (part.copy() for part in node.parts)
        array: exp.Expr = exp.Column(this=column, table=table)
        for member in path:
            array = exp.Dot(this=array, expression=member)
        return unnest(node, [array], node, scope.with_sources(left))
    if relation is None and len(name) == 1 and name[0].lower() in walk.traits.one_row_tables:
        relation = Relation((), NO_SOURCES.rows)
    sources = aliased(relation, node, scope, keys) if relation else stored_table(name, node, scope)
    for key in _NARROWING:
        if part := node.args.get(key):
            how = printed(part).lower() if isinstance(part, exp.Expr) else key
            sources = _narrowed(sources, node, how, scope)
    return _sampled(sources, node, left, scope)


def _is_path(node: exp.Table, left: Sources, scope: Scope) -> bool:
    """In `(select 1 from t.items)`, `t` may be an alias of the query around."""
    if relation_named(node.parts[:1], scope.with_sources(left)):
        return True
    # A struct that USING has merged belongs to no table, so it starts a path by itself.
    fields = left.using_keys(scope.walk.key(node.parts[0]))
    return any(one.value.term.type and one.value.term.type.has(node.parts[1].name) for one in fields)


def _sampled(sources: Sources, node: exp.Expr, left: Sources, scope: Scope) -> Sources:
    """TABLESAMPLE, the forms of AS OF, and the keys of Oracle's partitioned outer join."""
    rows = sources.rows
    for key in ("version", "when", "system_time"):
        if isinstance(part := node.args.get(key), exp.Expr):
            rows = clauses.plain(rows, "as_of", [part], scope.with_sources(left))
    if keys := node.args.get("partition_by"):
        rows = clauses.plain(rows, "join", keys, scope.with_sources(sources))
    if sample := node.args.get("sample"):
        rows = clauses.plain(rows, "sample", [sample], scope.with_sources(sources))
    return sources if rows is sources.rows else sources.with_rows(rows)


def _narrowed(sources: Sources, node: exp.Expr, how: str, scope: Scope) -> Sources:
    clause = RowClause("sample", scope.block, Place(node, label=how), [Term(repr(how))], ())
    rows = sources.rows.then(clause)
    # A table's CHANGES have a row for each change of a row.
    return sources.with_rows(rows.knowing(NO_FACTS) if node.args.get("changes") else rows)


def _piped(sources: Sources, step: exp.Select, scope: Scope) -> Sources:
    """After `|> SET a = b` and its like, `a` is the new value, and `t.a` still the old one."""
    if where := step.args.get("where"):
        sources = sources.with_rows(
            clauses.predicate(sources.rows, "where", where, scope.with_sources(sources))
        )
    columns = SelectList(step.expressions, scope.with_sources(sources)).relation(sources.rows)
    return Sources(sources.rows, sources.named, [columns])
