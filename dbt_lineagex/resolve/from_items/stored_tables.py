"""A table that is named in FROM, or as the target of a write."""

from __future__ import annotations

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.lookup import spelled_name
from dbt_lineagex.resolve.core.scope import Scope, Source, Sources
from dbt_lineagex.resolve.from_items.aliases import aliased
from dbt_lineagex.resolve.from_items.reading_functions import UNNAMED_SERVER
from dbt_lineagex.resolve.select.sets import union_by_name
from dbt_lineagex.sql.parser.versions import meta_get


def table_name(node: exp.Table, scope: Scope) -> tuple[str, ...]:
    """The parts of a table's name, as the warehouse stores them."""
    this = node.this
    if spelled := this and spelled_name(this):
        return tuple(scope.walk.name(part) for part in spelled)
    *qualifiers, table = [scope.walk.name(part) for part in node.parts] or [""]
    if isinstance(node.args.get("catalog"), exp.Func):  # T-SQL's OPENDATASOURCE(...).shop.dbo.orders.
        return ".".join((UNNAMED_SERVER, *qualifiers[-2:])), table
    if node.args.get("catalog") and not node.db:
        qualifiers.append("")  # T-SQL's `shop..orders`.
    return (*qualifiers, _sigil(this) + table)


def _sigil(name: exp.Expr | None) -> str:
    """The parser takes the marks off T-SQL's `#t`, `##t` and `@t`."""
    if isinstance(name, exp.Parameter):
        return "@"
    marks = name.args if name else {}
    return "##" if marks.get("global_") else "#" if marks.get("temporary") else ""


def stored_table(name: tuple[str, ...], node: exp.Expr, scope: Scope) -> Sources:
    """A table of the catalog. If `t` is found in the schema `s`, `from t` allows `s.t.a` too."""
    walk = scope.walk
    table, keys = walk.table(name, node), tuple(map(walk.traits.column_key, name))
    if table.shards:
        shards = [walk.relation(walk.table(shard, node)) for shard in table.shards]
        return aliased(union_by_name(shards, node, scope), node, scope, keys)
    sources = aliased(walk.relation(table), node, scope, keys)
    if node.args.get("alias"):
        return sources
    if meta_get(node, "quoted_table"):
        return structs.replace(sources, named=[Source(keys, sources.parts[0], in_one_quote=True)])
    path = walk.traits.column_key(table.id)
    if len(name) > 1 or not path.endswith(f".{keys[0]}"):
        return sources
    schema = path.removesuffix(f".{keys[0]}").rpartition(".")[2]
    return structs.replace(sources, named=[Source(keys, sources.parts[0], schema)])
