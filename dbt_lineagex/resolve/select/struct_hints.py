"""DuckDB's `unnest(a)` is one column for a list and several for a struct. The SQL may tell which."""

from __future__ import annotations

from sqlglot import exp

from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.from_items.aliases import column_list


def is_deep(call: exp.Expr) -> bool:
    return any(option.name.lower() in ("recursive", "max_depth") for option in call.expressions)


def suggests_struct(call: exp.Expr, scope: Scope) -> bool:
    """For a select item without an alias."""
    select = call.parent
    if not isinstance(select, exp.Select):
        return False
    return is_deep(call) or _has_field_read(call.this, select, scope) or _is_read_by_name(select)


def _has_field_read(argument: exp.Expr, select: exp.Select, scope: Scope) -> bool:
    """`select unnest(s) from t where s.a > 0`"""
    if type(argument) is not exp.Column or scope.sources.relation_named([scope.walk.key(argument.this)]):
        return False
    return any(column.table.lower() == argument.name.lower() for column in select.find_all(exp.Column))


def _is_read_by_name(select: exp.Select) -> bool:
    """`select a from (select unnest(s) from t)`: a list's elements would have needed an alias."""
    holder = select.parent
    if isinstance(holder, exp.CTE):
        name = holder.alias.lower()
        items: list[exp.Expr] = [one for one in select.root().find_all(exp.Table) if one.name.lower() == name]
    elif isinstance(holder, exp.Subquery) and isinstance(holder.parent, (exp.From, exp.Join)):
        items = [holder]
    else:
        return False
    if any(column_list(item) for item in (holder, *items)):
        return False
    readers = [item.parent_select for item in items]
    if any(reader is None or reader.is_star for reader in readers):
        return False
    return not any(
        column.name.lower().startswith("unnest(")
        for reader in filter(None, readers)
        for column in reader.find_all(exp.Column)
    )
