"""The keys of config that name columns, in dbt and its adapters. A new one is a row of `KEYS`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dbt_lineagex.data.lineage import Reader, ReaderKind
from dbt_lineagex.data.project import (
    META_COLUMNS,
    OWN_RELATION,
    Fragment,
    FragmentForm,
    IfMissing,
    ReaderDeclaration,
    Snapshot,
)
from dbt_lineagex.inputs.dbt.artefacts import ManifestNode
from dbt_lineagex.inputs.dbt.config import texts_in
from dbt_lineagex.inputs.dbt.documentation import path_of, yaml_path
from dbt_lineagex.inputs.dbt.project_file import as_mapping
from dbt_lineagex.sql.names import is_identifier


class ConfigKey(NamedTuple):
    """A missing column is an error where both `used_by` and `adapters` hold. Elsewhere dbt still builds."""

    used_by: str = ""
    """Materializations, incremental strategies, and the other uses that `_uses` finds."""
    adapters: str = ""
    """All of them, if it is empty."""
    inside: str = ""
    """Where the value is a mapping, its keys that hold columns. Without any, its keys are the columns."""
    form: FragmentForm = "expression"
    keywords: str = ""
    """The values that are no column."""
    otherwise: IfMissing = "warning"


_STORED = "table incremental snapshot materialized_view dynamic_table streaming_table"
_TABLES = "table incremental"
_UPSERTS = "merge delete+insert"
_SPARKS = "spark databricks"

KEYS = {
    # dbt
    "unique_key": ConfigKey(f"{_UPSERTS} snapshot"),
    "updated_at": ConfigKey("snapshot"),
    "check_cols": ConfigKey("check", keywords="all"),
    "event_time": ConfigKey("batches"),
    "incremental_predicates": ConfigKey(_UPSERTS),
    "predicates": ConfigKey(_UPSERTS),
    "merge_update_columns": ConfigKey("merge"),
    "merge_exclude_columns": ConfigKey(),
    "column_types": ConfigKey(form="name", otherwise="ignore"),
    "loaded_at_field": ConfigKey(),
    "loaded_at_query": ConfigKey(),
    "freshness": ConfigKey(inside="filter"),
    # Several adapters
    "partition_by": ConfigKey(_TABLES, f"bigquery clickhouse {_SPARKS}", inside="field columns"),
    "partitioned_by": ConfigKey(_TABLES, "athena"),
    "cluster_by": ConfigKey(_STORED, "bigquery snowflake"),
    "clustered_by": ConfigKey(),
    "indexes": ConfigKey(_STORED, "postgres duckdb sqlserver", inside="columns included_columns definition"),
    "primary_key": ConfigKey(_TABLES, "clickhouse"),
    "distributed_by": ConfigKey(),
    # Athena
    "bucketed_by": ConfigKey(_TABLES, "athena"),
    "delete_condition": ConfigKey("merge", "athena"),
    "insert_condition": ConfigKey("merge", "athena"),
    "update_condition": ConfigKey("merge", "athena"),
    # ClickHouse
    "order_by": ConfigKey(_TABLES, "clickhouse"),
    "sharding_key": ConfigKey("distributed_table distributed_incremental", "clickhouse"),
    "engine": ConfigKey(form="ddl"),
    "ttl": ConfigKey(form="ddl"),
    "projections": ConfigKey(inside="query", form="ddl"),
    # Databricks
    "liquid_clustered_by": ConfigKey(_STORED, "databricks"),
    "zorder": ConfigKey(_TABLES, "databricks"),
    "matched_condition": ConfigKey("merge", "databricks"),
    "not_matched_condition": ConfigKey("merge", "databricks"),
    "not_matched_by_source_condition": ConfigKey("merge", "databricks"),
    "not_matched_by_source_action": ConfigKey(form="ddl"),
    "row_filter": ConfigKey(_STORED, "databricks", inside="columns"),
    # DuckDB
    "merge_on_using_columns": ConfigKey("merge", "duckdb"),
    "merge_update_condition": ConfigKey("merge", "duckdb"),
    "merge_insert_condition": ConfigKey("merge", "duckdb"),
    "merge_update_set_expressions": ConfigKey(form="ddl"),
    "merge_returning_columns": ConfigKey(form="ddl"),
    "merge_clauses": ConfigKey(form="ddl"),
    "options": ConfigKey("external", "duckdb", inside="partition_by"),
    "sorted_by": ConfigKey(),
    "sort_by": ConfigKey(),
    # Exasol
    "distribute_by_config": ConfigKey(_TABLES, "exasol"),
    "partition_by_config": ConfigKey(_TABLES, "exasol"),
    "primary_key_config": ConfigKey(_TABLES, "exasol"),
    # Oracle, Teradata and Trino
    "partition_config": ConfigKey(inside="clause", form="ddl"),
    "index": ConfigKey(form="ddl"),
    "properties": ConfigKey(inside="partitioning partitioned_by bucketed_by sorted_by", form="ddl"),
    # Redshift
    "sort": ConfigKey(_STORED, "redshift", keywords="auto"),
    "dist": ConfigKey(_STORED, "redshift", keywords="all even auto"),
    # Snowflake
    "immutable_where": ConfigKey("dynamic_table", "snowflake"),
    "row_access_policy": ConfigKey(form="ddl"),
}

_MERGE_ALIASES = ("DBT_INTERNAL_SOURCE", "DBT_INTERNAL_DEST", "src", "tgt", "target")
_APPEND_BY_DEFAULT = ("spark", "trino", "athena", "teradata")
_MERGE_BY_DEFAULT = ("snowflake", "bigquery", "databricks", "oracle")
_BATCH_BY_MERGE = ("postgres", "bigquery", "spark")
"""These write a microbatch without naming the model's own `event_time`."""


def config_readers(
    key: str, node: ManifestNode, config: Mapping[str, Any], adapter: str, read_in_batches: bool
) -> Iterator[ReaderDeclaration]:
    """A node is `read_in_batches` if it is the parent of a microbatch model."""
    if node.resource_type == "source":
        config = {**config, **{name: value for name, value in _freshness(node).items() if value}}
    if snapshot := snapshot_of(node):
        yield _meta_column_reader(key, node, snapshot)
    names = sorted(name for name in KEYS.keys() & config.keys() if config[name])
    uses = _uses(node, config, adapter, read_in_batches) if names else set()
    for name in names:
        row = KEYS[name]
        applies = adapter in (row.adapters.split() or [adapter]) and not uses.isdisjoint(row.used_by.split())
        if_missing = "error" if applies else row.otherwise
        fragments = tuple(
            Fragment(key, text, row.form, if_missing, _aliases(text, node, config))
            for text in _texts(name, config[name])
        )
        reads_all = name == "check_cols" and "check" in uses and not fragments
        if fragments or reads_all:
            path = path_of(node) if name in node.raw_code else yaml_path(node)
            yield ReaderDeclaration(reader_of(key, node, "config", name, path, not reads_all), fragments)


def _meta_column_reader(key: str, node: ManifestNode, snapshot: Snapshot) -> ReaderDeclaration:
    """Each run of a snapshot reads the columns that dbt added in the earlier ones."""
    fragments = tuple(Fragment(key, name, "name", "ignore") for _, name in snapshot.meta_columns)
    return ReaderDeclaration(reader_of(key, node, "config", "strategy", path_of(node)), fragments)


def reader_of(
    key: str, node: ManifestNode, kind: ReaderKind, word: str, path: str, complete: bool = True
) -> Reader:
    """One that is part of a node's declaration, and so has no id or name of its own."""
    version = "" if node.version is None else f"v{node.version}"
    owner = ".".join(filter(None, (node.source_name, node.name, version)))
    return Reader(
        f"{key}:{word}", f"{word} of {owner}", word, path, key, (key,), kind=kind, complete=complete
    )


def snapshot_of(node: ManifestNode) -> Snapshot | None:
    if node.resource_type != "snapshot":
        return None
    config, renamed = node.config, as_mapping(node.config.snapshot_meta_column_names)
    usual = (*META_COLUMNS, *["dbt_is_deleted"] * (config.hard_deletes == "new_record"))
    names = tuple((name, str(renamed.get(name) or name)) for name in usual)
    return Snapshot(tuple(texts_in(config.unique_key)), next(texts_in(config.updated_at), ""), names)


def _freshness(source: ManifestNode) -> dict[str, Any]:
    """dbt 1.10 moved these under `config`, and still fills in the old places."""
    return {name: getattr(source, name) for name in ("freshness", "loaded_at_field", "loaded_at_query")}


def _uses(node: ManifestNode, config: Mapping[str, Any], adapter: str, read_in_batches: bool) -> set[str]:
    uses = {str(config.get("materialized")), str(config.get("strategy"))}
    if "incremental" in uses and config.get("unique_key"):
        uses.add(strategy_of(config.get("incremental_strategy"), adapter))
    if read_in_batches or (node.is_microbatch and adapter not in _BATCH_BY_MERGE):
        uses.add("batches")
    return uses


def strategy_of(configured: Any, adapter: str) -> str:
    if configured in (None, "default"):
        merges = adapter in _MERGE_BY_DEFAULT
        return "merge" if merges else "append" if adapter in _APPEND_BY_DEFAULT else "delete+insert"
    if configured == "microbatch" and adapter == "postgres":
        return "merge"
    return str(configured).replace("_insert", "+insert")


def _texts(name: str, value: Any) -> Iterator[str]:
    row = KEYS[name]
    if isinstance(value, dict) and value.get("time_ingestion_partitioning") and value.get("field"):
        value = {} if str(value["field"]).startswith("_") else value  # BigQuery's own `_PARTITIONTIME`.
    for text in texts_in(value, row.inside.split(), whole=row.form == "ddl"):
        if name == "loaded_at_query":
            yield f"({text.replace('{{ this }}', OWN_RELATION).replace('{{this}}', OWN_RELATION)}\n)"
        elif name == "properties":
            yield text.replace("'", " ")  # Trino has them in strings: `ARRAY['day(placed_at)']`.
        elif text.lower() not in row.keywords.split():
            yield text


def _aliases(text: str, node: ManifestNode, config: Mapping[str, Any]) -> tuple[str, ...]:
    """What a merge calls the model's table and its new rows. Both have the model's columns."""
    aliases = (
        *_MERGE_ALIASES,
        *texts_in([node.alias, config.get("source_alias"), config.get("target_alias")]),
    )
    used = (alias for alias in aliases if f"{alias.lower()}." in text.lower() and is_identifier(alias))
    return tuple(dict.fromkeys(used))
