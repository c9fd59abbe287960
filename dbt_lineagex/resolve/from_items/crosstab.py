"""PostgreSQL's crosstab, which pivots the rows of a query: its name, any extras, a category and a value.

crosstab('select k, c, v from t', 'values (1), (2)') as x (k, a, b)   ->   k: t.k; a and b: t.v, t.c
"""

from __future__ import annotations

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.relations import Relation, Rest
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import apply
from dbt_lineagex.resolve.core.values import PendingStep, ValueUse, derive
from dbt_lineagex.resolve.from_items.aliases import column_list


def crosstab(
    source: Relation, categories: Relation | None, call: exp.Expr, holder: exp.Expr, scope: Scope
) -> Relation | None:
    """Without `categories` the values fill the columns in their order, whatever their category."""
    if source.rest or len(source.fields) < 3:
        return None
    *kept, category, value = source.fields
    uses = [ValueUse(value.value, Kind.transformation, keeps_fields=False)]
    if categories:
        uses.append(ValueUse(category.value, Kind.conditional, keeps_fields=False))
    step = PendingStep("crosstab", scope.block, Place(call), uses, "table_function")
    cell = derive(apply("crosstab", [use.value.term for use in uses]), uses, step)
    keys = [field.value for field in (kept[0], *(categories.fields if categories else ()))]
    clause = RowClause("pivot", scope.block, Place(call), [key.term for key in keys], keys)
    rows = source.rows.then(clause, *([categories.rows] if categories else []))
    if not column_list(holder):
        kept = [scope.walk.field("row_name", kept[0].value)]  # As `crosstab2` and its like call it.
    return Relation(kept, rows, [Rest(cell.term, value=cell)], gap=len(kept))
