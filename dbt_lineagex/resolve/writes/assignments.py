"""The assignments of a SET."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.relations import Field
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import subquery_value
from dbt_lineagex.resolve.expressions import ExpressionReader
from dbt_lineagex.resolve.from_items.aliases import renamed
from dbt_lineagex.resolve.writes.targets import Target, listed_column, named_column


def all_assigned(target: Target, assignments: Sequence[exp.Expr], scope: Scope) -> list[Field]:
    earlier: dict[str, Field] = {}
    if scope.walk.traits.sequential_assignments:
        scope = scope.with_aliases(earlier.get, "alias")
    fields: list[Field] = []
    for assignment in assignments:
        fields += assigned(target, assignment, scope)
        earlier.update((field.key, field) for field in fields)
    return fields


def assigned(target: Target, node: exp.Expr, scope: Scope) -> list[Field]:
    """`a = x`, `a[i] = x`, `a.field = x`, `(a, b) = (x, y)` and `(a, b) = (select ...)`."""
    if not isinstance(node, exp.EQ) or node.this == exp.Tuple():
        scope.walk.unsupported("this assignment", node)
        return []
    left, right = node.this, node.expression
    if isinstance(left, exp.Parameter):
        # T-SQL's `@v = x` sets only a variable, and `@v = a = x` a column too.
        return assigned(target, right, scope) if isinstance(right, exp.EQ) else []
    if isinstance(left, (exp.Tuple, exp.Paren)):
        names = [listed_column(target, name, scope) for name in left.expressions or [left.this]]
        return _assigned_together(names, right, scope)
    name, partial = named_column(target, left, scope)
    if not partial:
        return [cell(name, right, scope)]
    reader = ExpressionReader(scope)
    term = apply("set part", [reader.read(part, Kind.transformation) for part in (left, right)])
    return [scope.walk.field(name, reader.step(term, name, right))]


def cell(name: str, node: exp.Expr, scope: Scope) -> Field:
    """A value that is written, which may be the word DEFAULT."""
    reader = ExpressionReader(scope)
    term = Term("word 'default'") if is_default(node) else reader.read(node)
    return scope.walk.field(name, reader.step(term, name, node))


def is_default(node: exp.Expr) -> bool:
    bare = type(node) is exp.Column and not node.table and not node.this.args.get("quoted")
    return bare and node.name.lower() == "default"


def _assigned_together(names: Sequence[str], row: exp.Expr, scope: Scope) -> list[Field]:
    if isinstance(row, exp.Query):
        relation = renamed(scope.walk.query(row, scope.nested()), names, row, scope)
        return [field.with_value(subquery_value(field.value, relation.rows)) for field in relation.fields]
    parts = row.expressions if len(names) > 1 or isinstance(row, exp.Tuple) else [row]
    if len(parts) != len(names):
        scope.walk.report("width_mismatch", f"{len(parts)} values are assigned to {len(names)} columns", row)
    return [cell(name, part, scope) for name, part in zip(names, parts, strict=False)]
