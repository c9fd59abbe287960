"""Which columns a relation has: the SQL's, the table's, and failing both the documented ones."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import structs

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.data.lineage import Column, Edge, Presence, Status
from dbt_lineagex.data.resolution import Resolution, Table, TableColumn
from dbt_lineagex.sql.traits import Traits

SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
"""What dbt adds to a snapshot's query."""

_NESTED_TYPE = re.compile(r"<|\(\s*[^\d\s]")


def listed_names(draft: Draft, traits: Traits) -> tuple[list[str], bool]:
    """The columns of a relation that has no readable SQL and no stored list, and whether that is all."""
    if draft.header is not None:
        return list(draft.header), True
    names = (
        traits.stored(column.name, column.quoted) for column in draft.documented if "." not in column.name
    )
    return list({traits.column_key(name): name for name in names}.values()), False


def readable(draft: Draft) -> Resolution | None:
    return draft.resolution if draft.resolution and not draft.resolution.failure else None


def added_by_dbt(draft: Draft, name: str) -> bool:
    return draft.kind == "snapshot" and name.lower().startswith("dbt_")


def shape(draft: Draft, traits: Traits, *, sql_only: bool, old_names: Mapping[str, str]) -> Table:
    """The relation as its readers see it: the table's columns in its order, then the SQL's others."""
    resolution, key = readable(draft), traits.column_key
    types = {column.name: column.type for column in draft.stored or ()}
    if resolution is None:
        names, complete = (list(types), True) if draft.stored is not None else listed_names(draft, traits)
    else:
        own = [column.name for column in resolution.columns] + _snapshot_columns(draft, resolution, traits)
        complete = resolution.complete or draft.stored is not None
        if sql_only and resolution.complete:
            keys = set(map(key, own))
            spelled = {key(name): name for name in types}
            names = [spelled.get(key(name), name) for name in own]
            names += [name for name in types if added_by_dbt(draft, name) and key(name) not in keys]
        else:
            keys = set(map(key, types))
            names = [*types, *(name for name in own if key(name) not in keys)]
    if not draft.stored:
        types = {traits.stored(column.name, column.quoted): column.type for column in draft.documented}
    columns = tuple([_table_column(name, types.get(name, ""), old_names.get(name, "")) for name in names])
    return Table(draft.id, columns, complete, draft.about.dbt_ids[0] if draft.about.dbt_ids else "")


@lru_cache(maxsize=20_000)
def _table_column(name: str, type_: str, old_name: str) -> TableColumn:
    """Readers care about a type only if it is made of others, so no other invalidates their results."""
    return TableColumn(name, type_ if _NESTED_TYPE.search(type_) else "", old_name)


def _snapshot_columns(draft: Draft, resolution: Resolution, traits: Traits) -> list[str]:
    if draft.kind != "snapshot" or draft.stored is not None:
        return []
    own = {column.name.lower() for column in resolution.columns}
    return [traits.stored(name, False) for name in SNAPSHOT_COLUMNS if name not in own]


def columns_of(draft: Draft, traits: Traits) -> tuple[list[Column], bool]:
    """Every listed column with its lineage, and whether there can be no others."""
    resolution, key = readable(draft), traits.column_key
    if resolution is None:
        reason = draft.resolution.failure if draft.resolution else ""
        status: Status = "unknown" if reason else "root"
        if draft.stored is not None:
            return [Column(c.name, status, reason=reason, type=c.type) for c in draft.stored], True
        names, complete = listed_names(draft, traits)
        return [Column(name, status, reason=reason, presence="documented") for name in names], complete
    if draft.stored is None:
        added = [Column(name, "constant") for name in _snapshot_columns(draft, resolution, traits)]
        return [*resolution.columns, *added], resolution.complete

    stored = {key(column.name): column for column in draft.stored}
    columns: dict[str, Column] = {}
    for column in resolution.columns:
        twin = stored.get(column_key := key(column.name))
        columns[column_key] = (
            structs.replace(column, name=twin.name, type=twin.type)
            if twin
            else structs.replace(column, presence="sql")
        )
    for column_key, twin in stored.items():
        if column_key not in columns:
            columns[column_key] = structs.replace(
                _not_in_sql(draft, resolution, twin.name, traits), type=twin.type
            )
    if draft.filled_by_writes or not resolution.complete:
        columns = {column_key: columns[column_key] for column_key in stored} | columns
    return list(columns.values()), True


def _not_in_sql(draft: Draft, resolution: Resolution, name: str, traits: Traits) -> Column:
    if draft.filled_by_writes and resolution.complete:
        return Column(name, "root")
    if added_by_dbt(draft, name):
        return Column(name, "constant", presence="table")
    if not resolution.complete:
        return through_star(resolution, name, traits, "both")
    return Column(name, "unknown", reason="table_only", presence="table")


def through_star(resolution: Resolution, name: str, traits: Traits, presence: Presence) -> Column:
    """A column that can only have come through a star over relations whose columns are not all known."""
    key = traits.column_key(name)
    remainders = [remainder for remainder in resolution.remainders if key not in remainder.excluded]
    rival = any(remainder.rival for remainder in remainders)
    nodes = sorted({remainder.node for remainder in remainders})
    edges = tuple(Edge(node, name, "identity", (), "ambiguous" if rival else "guessed") for node in nodes)
    reason = "unattributed_column" if rival else "" if edges else "unexpanded_star"
    return Column(name, "unknown" if reason else "traced", edges, reason=reason, presence=presence)
