"""Read an expression: which values it uses and how, and what it means.

case when a > 0 then sum(b) end   ->   a (conditional), b (aggregation, inside `sum`)
"""

from dbt_lineagex.resolve.expressions.reader import Reader, conjuncts, item_field, item_value

__all__ = ["Reader", "conjuncts", "item_field", "item_value"]
