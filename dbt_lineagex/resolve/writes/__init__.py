"""INSERT, UPDATE, MERGE and DELETE. Each notes what it writes, and gives the rows that it returns."""

from __future__ import annotations

from sqlglot import exp

from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.writes.inserts import insert, insert_into_several
from dbt_lineagex.resolve.writes.merges import merge
from dbt_lineagex.resolve.writes.updates import delete, update

WRITES = (exp.Insert, exp.Update, exp.Merge, exp.Delete, exp.MultitableInserts)


def write(node: exp.Expr, scope: Scope) -> Relation:
    if isinstance(node, exp.Insert):
        return insert(node, scope)
    if isinstance(node, exp.Update):
        return update(node, scope)
    if isinstance(node, exp.Merge):
        return merge(node, scope)
    if isinstance(node, exp.Delete):
        return delete(node, scope)
    return insert_into_several(node, scope)
