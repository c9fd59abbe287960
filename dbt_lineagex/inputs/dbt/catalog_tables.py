"""Catalog entries -> the tables of a project's relations."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.project import Name, StoredColumn, StoredTable
from dbt_lineagex.inputs.dbt.artefact_files import catalog_bytes, read_catalog
from dbt_lineagex.inputs.dbt.artefacts import CatalogEntry, CatalogFile
from dbt_lineagex.sql.traits import Traits

_UNNAMED_COLUMN = "<unknown>"
"""dbt-bigquery lists this for a table whose columns it can't see, such as an external one."""


def stored_table(entry: CatalogEntry, name: Name, traits: Traits) -> StoredTable:
    ordered = sorted(entry.columns.items(), key=lambda item: item[1].index)
    columns = [StoredColumn(column.name or key, column.type) for key, column in ordered]
    if traits.dotted_fields:
        # BigQuery lists each field of a struct as a column too.
        names = {column.name for column in columns}
        columns = [c for c in columns if "." not in c.name or c.name.partition(".")[0] not in names]
    return StoredTable(name, tuple(columns), "view" in entry.metadata.type.lower())


def tables_in(catalog: CatalogFile, names: Mapping[str, Name], traits: Traits) -> dict[Name, StoredTable]:
    """Each entry under the name of its dbt node, so that production's catalog serves any target."""
    tables = {}
    for key, entry in sorted((catalog.sources | catalog.nodes).items()):
        listed = entry.metadata
        name = names.get(key)
        if name is None or (listed.name and not _is_table(listed.name, name, traits)):
            name = Name((listed.database or "") if traits.has_databases else "", listed.schema, listed.name)
        if entry.columns and name.table and _UNNAMED_COLUMN not in entry.columns:
            tables[name] = stored_table(entry, name, traits)
    return tables


def tables_in_file(
    path: Path, names: Mapping[str, Name], traits: Traits, cache: Cache
) -> dict[Name, StoredTable]:
    """A catalog is written far less often than a manifest, and its tables are quicker to read than it is."""
    data = catalog_bytes(path)
    tables = cache.remembered(
        ("catalog", sha256(data).digest(), names, traits.name),
        list[StoredTable],
        lambda: list(tables_in(read_catalog(path, data), names, traits).values()),
    )
    return {table.name: table for table in tables}


def _is_table(listed: str, name: Name, traits: Traits) -> bool:
    """dbt pairs entries with nodes whatever their case, and shards with their wildcard."""
    listed, table = traits.table_key(listed), traits.table_key(name.table)
    if traits.may_fold_quoted and listed == table.upper():
        return True
    return listed == table or covers(table, listed) or covers(listed, table)


def covers(wildcard: str, table: str) -> bool:
    """`events*` covers `events_eu`, and both it and `events_2024*` cover the shards listed as `events_*`."""
    prefix, shards = wildcard.removesuffix("*"), table.removesuffix("*")
    by_date = table != shards and prefix.startswith(shards) and prefix[len(shards) :].isdigit()
    return wildcard != prefix and (table.startswith(prefix) or by_date)
