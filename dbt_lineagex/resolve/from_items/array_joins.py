"""The ways to unnest an array without calling a function."""

from __future__ import annotations

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.scope import Scope, Source, Sources
from dbt_lineagex.resolve.core.terms import apply
from dbt_lineagex.resolve.expressions import ExpressionReader, item_field
from dbt_lineagex.resolve.from_items.joins import seeing_aliases
from dbt_lineagex.resolve.from_items.table_functions import (
    unnest,
)


def array_join(sources: Sources, node: exp.Join, scope: Scope) -> Sources:
    """ClickHouse's ARRAY JOIN: an alias is a new column, and without one the element hides its array."""
    scope = seeing_aliases(scope.with_sources(sources), node)
    reader = ExpressionReader(scope)
    elements = {}
    for item in (node.this, *node.expressions):
        array = item.this if isinstance(item, exp.Alias) else item
        field = item_field(array, item.args["alias"] if isinstance(item, exp.Alias) else array.name, scope)
        type_ = field.value.term.type
        term = apply("element", [reader.read(array)]).typed(type_ and type_.element)
        elements[field.key] = field.with_value(field.value.with_term(term))
    terms = [field.value.term for field in elements.values()]
    rows = sources.rows.then(
        reader.clause("table_function", Place(node, ("join",)), terms, node.side.lower())
    )
    before = sources.flattened()
    fields = [elements.pop(field.key, field) for field in before.fields]
    fields += (structs.replace(field, hidden=True) for field in elements.values())
    return Sources(rows, sources.named, [Relation(fields, rows, before.rest)])


def super_array(node: exp.Expr, scope: Scope) -> Sources:
    """Redshift's `t.items as i at n` and `unpivot t.object as v at k`."""
    node = node.this if isinstance(node, exp.Pivot) else node
    index = node.expression if isinstance(node, exp.AtIndex) else None
    item = node.this if index else node
    sources = unnest(item, [item.unalias()], item, scope)
    relation = sources.parts[0]
    if not (index and relation.row):
        return sources
    position = scope.walk.field(index, relation.row.output("position"))
    relation = relation.with_fields([*relation.fields, position])
    return Sources(sources.rows, [Source(source.name, relation) for source in sources.named], [relation])
