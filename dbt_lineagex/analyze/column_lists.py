"""Which columns a relation has, where both its SQL and a list such as the catalog's have a say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar, cast

from msgspec.structs import replace

from dbt_lineagex.analyze.node_spec import ColumnList, Listed, NodeSpec
from dbt_lineagex.data.lineage import Column, Edge
from dbt_lineagex.data.project import StoredColumn
from dbt_lineagex.data.resolution import Domain, Resolution, TableColumn
from dbt_lineagex.sql.traits import Traits

_Named = TypeVar("_Named", bound=StoredColumn | Column)
_NESTED_TYPE = re.compile(r"[<\[]|\(\s*[^\d\s]")
_DOMAINS = re.compile(
    r"(?P<int>(?:tiny|small)int|int(?:eger|2|4)?|(?:small)?serial)|(?P<bigint>int(?:8|64)|big(?:int|serial))"
    r"|(?P<exact>(?:text|string|n?varchar|character varying|uuid|date|numeric|decimal|number) ?(?:\(.*\))?)",
    re.IGNORECASE,
)


class YamlColumn(TableColumn, frozen=True):
    """Nothing but YAML says that it is there."""

    only_documented: bool = True
    """Part of its table's digest, so that a cached result tells it from a column that is certain."""


def by_key(columns: Iterable[_Named], traits: Traits) -> dict[str, _Named]:
    if traits.exact_columns:  # This saves a call for each column of the project.
        return {column.name: column for column in columns}
    return {traits.column_key(column.name): column for column in columns}


def distinct(columns: Iterable[Listed], traits: Traits) -> tuple[Listed, ...]:
    """A column that is declared again, as by a table that inherits it, keeps its first position."""
    return tuple(by_key(columns, traits).values())


def readable_columns(
    made: ColumnList[Listed], listed: ColumnList[Listed], traits: Traits, *, sql_only: bool
) -> ColumnList[Listed]:
    """What other statements can read: the listed columns in their order, then the SQL's others.

    With `sql_only` the table is taken to be rebuilt, so the list counts only if the SQL's is incomplete.
    Either way the list spells a name, and a type that one of them lacks comes from the other.
    """
    if not (listed.columns or listed.complete):
        return made
    if not (made.columns or made.complete):
        return listed
    of_sql, of_list = by_key(made.columns, traits), by_key(listed.columns, traits)
    columns = of_sql if sql_only and made.complete else of_list | of_sql
    for key, own in of_sql.items():
        if (twin := of_list.get(key)) and sql_only:
            columns[key] = replace(own, name=twin.name, type=own.type or twin.type)
        elif twin:
            columns[key] = replace(twin, type=own.type) if own.type and not twin.type else twin
    return ColumnList(tuple(columns.values()), made.complete or listed.complete)


def table_columns(
    listed: ColumnList[Listed], identities: Mapping[str, str], shapes: Mapping[str, str]
) -> tuple[TableColumn, ...]:
    """For the resolver. `identities` has the name that fingerprints call a renamed column by."""
    columns: Iterable[TableColumn] = map(_table_column, listed.columns)
    if shapes:
        columns = (replace(c, shape=shapes[c.name]) if c.name in shapes else c for c in columns)
    if not identities:
        return tuple(columns)
    return tuple(replace(c, identity=identities[c.name]) if c.name in identities else c for c in columns)


@lru_cache(maxsize=20_000)
def _table_column(column: StoredColumn) -> TableColumn:
    """A reader needs a nested type, but only the domain of another. So most new types keep it cached."""
    found = _DOMAINS.fullmatch(column.type)
    return TableColumn(
        column.name,
        column.type if _NESTED_TYPE.search(column.type) else "",
        column.generated or column.hidden,
        column.hidden,
        domain=cast(Domain, found.lastgroup) if found else "",
    )


def node_columns(spec: NodeSpec, traits: Traits) -> list[Column]:
    """Every column of the SQL and of the list, with its lineage."""
    resolution, listed = spec.resolution, spec.listed
    if not (listed.columns or listed.complete or spec.partial_failure):
        return list(resolution.columns)
    of_sql, of_list = by_key(resolution.columns, traits), by_key(listed.columns, traits)
    columns = []
    for key in {**of_sql, **of_list} if spec.is_model and resolution.complete else {**of_list, **of_sql}:
        column, twin = of_sql.get(key), of_list.get(key)
        if column is None:
            column = unfilled_column(spec, of_list[key], traits)
        elif twin:
            column = replace(column, name=twin.name, type=twin.type or column.type)
        elif listed.complete:
            column = replace(column, presence="sql")
        columns.append(column)
    return [_doubted(column, spec) for column in columns] if spec.partial_failure else columns


def unfilled_column(spec: NodeSpec, column: StoredColumn, traits: Traits) -> Column:
    """A column that the relation has, though its SQL doesn't name it."""
    resolution, name, type_ = spec.resolution, column.name, column.type
    if resolution.failure:
        return Column(name, "unknown", reason=resolution.failure, presence=spec.presence, type=type_)
    if not resolution.complete:
        return _doubted(replace(_through_star(resolution, name, traits), type=type_), spec)
    if spec.is_model:
        return Column(name, "unknown", reason="table_only", presence="table", type=type_)
    return Column(name, "root", presence=spec.presence, type=type_)


def _doubted(column: Column, spec: NodeSpec) -> Column:
    """A statement that couldn't be read may have filled it too."""
    return replace(column, status="unknown", reason=spec.partial_failure) if spec.partial_failure else column


def _through_star(resolution: Resolution, name: str, traits: Traits) -> Column:
    """It can only have come through a star over relations whose columns are not all known."""
    key = traits.column_key(name)
    remainders = [remainder for remainder in resolution.remainders if key not in remainder.excluded]
    rival = any(remainder.rival for remainder in remainders)
    nodes = sorted({remainder.node for remainder in remainders})
    edges = tuple(Edge(node, name, "identity", (), "ambiguous" if rival else "guessed") for node in nodes)
    reason = "unattributed_column" if rival else "" if edges else "unexpanded_star"
    return Column(name, "unknown" if reason else "traced", edges, reason=reason)
