"""UPDATE and DELETE."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.scope import Scope, Sources
from dbt_lineagex.resolve.select import clauses
from dbt_lineagex.resolve.writes.assignments import all_assigned
from dbt_lineagex.resolve.writes.targets import Target, note_write, returned, target_called, write_sources

_UPDATE_PARTS = frozenset(
    ("with_", "this", "expressions", "from_", "where", "returning", "order", "limit", "options", "hint")
)
_DELETE_PARTS = frozenset(
    ("with_", "this", "tables", "using", "where", "returning", "order", "limit", "options", "hint", "cluster")
)


def update(node: exp.Update, scope: Scope) -> Relation:
    scope.walk.expect_only(node, _UPDATE_PARTS)
    others = [node.args["from_"].this] if node.args.get("from_") else []
    targets, sources = write_sources(node.this, others, scope)
    sources = _chosen(node, sources, scope)
    if not targets:
        return Relation((), sources.rows)
    scope = scope.with_sources(sources)
    # MySQL can set columns of any table that it joins, and a join view those of any table in it.
    owners = (
        targets if node.this.args.get("joins") else [one for one in targets if one.name == targets[0].name]
    )
    assignments: dict[int, list[exp.Expr]] = {}
    for assignment in node.expressions:
        assignments.setdefault(_owner(assignment, owners, scope), []).append(assignment)
    for index, own in assignments.items():
        note_write(
            owners[index], all_assigned(owners[index], own, scope), sources.rows, "update", node, scope
        )
    return returned(node, targets[0], sources, scope)


def _owner(assignment: exp.Expr, targets: Sequence[Target], scope: Scope) -> int:
    column = assignment.this.find(exp.Column) if assignment.this and len(targets) > 1 else None
    if column is None:
        return 0
    *qualifier, name = column.parts
    named = [
        i
        for i, one in enumerate(targets)
        if not qualifier or one.name[-1:] == (scope.walk.key(qualifier[-1]),)
    ]
    having = [i for i in named if targets[i].find(scope.walk.name(name), scope)]
    return next(iter(having or named), 0)


def delete(node: exp.Delete, scope: Scope) -> Relation:
    scope.walk.expect_only(node, _DELETE_PARTS)
    named, using = node.args.get("tables") or [], node.args.get("using") or []
    table = node.this or named[0]
    if using and table.args.get("joins") and scope.walk.traits.target_in_from:
        # MySQL's `DELETE FROM a, b USING ...`.
        named = [table, *(join.this for join in table.args["joins"])]
        table, *using = using
    targets, sources = write_sources(table, using, scope)
    sources = _chosen(node, sources, scope)
    called = (target_called(name, targets, scope) for name in named if isinstance(name, exp.Table))
    chosen = list(filter(None, called)) or targets[:1]
    for target in chosen:
        note_write(target, (), sources.rows, "delete", node, scope)
    return returned(node, chosen[0], sources, scope) if chosen else Relation((), sources.rows)


def _chosen(node: exp.Expr, sources: Sources, scope: Scope) -> Sources:
    scope = scope.with_sources(sources)
    rows = clauses.predicate(sources.rows, "where", node.args.get("where"), scope)
    return sources.with_rows(clauses.order_and_limit(rows, node, Relation((), rows), scope))
