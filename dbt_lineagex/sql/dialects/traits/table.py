"""Each dialect's traits, and the names that it goes by."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.sql.dialects.traits.definition import NILADIC, Traits, words

Precedence = Literal["column", "alias", "never"]
"""Which wins when a bare name may be an input column or a select alias. `never` sees no aliases."""


def _columns(**functions: str) -> dict[str, tuple[str, ...]]:
    return {name: tuple(columns.split()) for name, columns in functions.items()}


_POSTGRES = Traits(
    "postgres",
    "postgres",
    fold="lower",
    exact_columns=True,
    exact_tables=True,
    max_name_bytes=63,
    system_schemas={"pg_": "pg_catalog"},
    pseudo_columns=NILADIC | words("ctid xmin xmax cmin cmax tableoid"),
    alias_in_having="never",
    alias_in_order="never",
    whole_row=True,
    json_arrow=True,
    loose_comma=True,
    short_inserts=True,
    one_row_tables=frozenset(),
    unnamed="postgres",
    values_pattern="column{1}",
    table_functions=_columns(
        generate_series="",
        generate_subscripts="",
        regexp_matches="",
        regexp_split_to_table="",
        string_to_table="",
        json_object_keys="",
        jsonb_object_keys="",
        jsonb_path_query="",
        json_array_elements="value",
        json_array_elements_text="value",
        jsonb_array_elements="value",
        jsonb_array_elements_text="value",
        json_each="key value",
        json_each_text="key value",
        jsonb_each="key value",
        jsonb_each_text="key value",
        each="key value",
        aclexplode="grantor grantee privilege_type is_grantable",
        pg_options_to_table="option_name option_value",
    ),
)
_REDSHIFT = replace(
    _POSTGRES,
    name="redshift",
    grammar="redshift",
    exact_columns=False,
    exact_tables=False,
    max_name_bytes=127,
    pseudo_columns=NILADIC | words("sysdate oid level current_user_id $path $size"),
    alias_in_select="column",
    alias_in_where="column",
    alias_in_having="column",
    alias_in_order="column",
    whole_row=False,
    loose_comma=False,
    dotted_fields=True,
    path_unnest=True,
    word_arguments={"pgdate_part": 0},
)
_DUCKDB = Traits(
    "duckdb",
    "duckdb",
    default_schema="main",
    pseudo_columns=NILADIC | words("rowid"),
    alias_in_select="column",
    alias_in_where="column",
    whole_row=True,
    dotted_fields=True,
    using_in_place=True,
    duplicate_pattern="{}_{}",
    json_arrow=True,
    method_calls=True,
    implicit_lateral=True,
    file_readers=("read_", "parquet_scan", "delta_scan", "iceberg_scan", "st_read"),
    alias_in_having="alias",
    grouped_first=True,
    columns_per_item=True,
    unnest_in_select=True,
    unnamed="duckdb",
    loose_comma=True,
    table_functions=_columns(
        range="range",
        generate_series="generate_series",
        json_each="key value type atom id parent fullkey path",
        json_tree="key value type atom id parent fullkey path",
    ),
)
_SNOWFLAKE = Traits(
    "snowflake",
    "snowflake",
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    default_schema="PUBLIC",
    pseudo_columns=NILADIC
    | words(
        "level nextval metadata$action metadata$isupdate metadata$row_id metadata$filename"
        " metadata$file_row_number metadata$file_last_modified metadata$start_scan_time"
    ),
    alias_in_select="column",
    alias_in_where="column",
    alias_in_order="alias",
    implicit_recursion=True,
    unnamed="upper_text",
    dollar_columns=True,
    values_pattern="COLUMN{1}",
    alias_in_join="column",
    word_arguments={"trunc": 1},
    measures_last=True,
    table_functions=_columns(
        generator="-",
        flatten="seq key path index value this",
        split_to_table="seq index value",
        strtok_split_to_table="seq index value",
    ),
)
_BIGQUERY = Traits(
    "bigquery",
    "bigquery",
    exact_tables=True,
    pseudo_columns=NILADIC | words("current_datetime _partitiontime _partitiondate _table_suffix _file_name"),
    alias_in_group="alias",
    alias_in_having="alias",
    alias_in_order="alias",
    whole_row=True,
    dotted_fields=True,
    path_unnest=True,
    unnest_structs=True,
    unnamed="numbered",
    unnamed_pattern="f{0}_",
    counts_unnamed=True,
    alias_in_qualify="alias",
    word_arguments={"normalize_and_casefold": 1},
    unpivot_value_first=True,
    pivot_names="identifiers",
)
_DATABRICKS = Traits(
    "databricks",
    "databricks",
    default_schema="default",
    pseudo_columns=NILADIC | words("_metadata grouping__id"),
    alias_in_select="column",
    alias_in_order="alias",
    dotted_fields=True,
    values_pattern="col{1}",
    partitions_are_columns=True,
    alias_in_having="alias",
    grouped_first=True,
    word_arguments={"timediff": 0, "timeadd": 0},
    identifier_clause=True,
    generators=True,
    unnamed="spark",
    table_functions=_columns(
        range="id", explode="col", posexplode="pos col", variant_explode="pos key value"
    ),
)
_TRINO = Traits(
    "trino",
    "trino",
    fold="lower",
    default_schema="default",
    pseudo_columns=NILADIC | words("current_path $path $file_size $file_modified_time $partition $bucket"),
    alias_in_group="never",
    alias_in_having="never",
    alias_in_order="alias",
    dotted_fields=True,
    unnest_structs=True,
    unnamed="numbered",
    values_pattern="_col{0}",
)
_CLICKHOUSE = Traits(
    "clickhouse",
    "clickhouse",
    exact_columns=True,
    exact_tables=True,
    has_databases=False,
    default_schema="default",
    pseudo_columns=NILADIC
    | words("_part _part_index _part_offset _partition_id _sample_factor _table _file _path _shard_num"),
    alias_in_select="alias",
    alias_in_where="alias",
    alias_in_group="alias",
    alias_in_having="alias",
    alias_in_order="alias",
    dotted_fields=True,
    using_in_place=True,
    first_match=True,
    values_pattern="c{1}",
    alias_in_join="column",
    alias_in_qualify="alias",
    alias_in_aggregates=True,
    semi_join_columns=True,
    in_table=True,
    file_readers=("file", "s3", "url"),
    word_arguments={"age": 0},
    except_patterns=True,
    qualifies_duplicates=True,
    table_functions=_columns(numbers="number", generate_series="generate_series"),
)
_MYSQL = Traits(
    "mysql",
    "mysql",
    has_databases=False,
    pseudo_columns=NILADIC | words("utc_date utc_time utc_timestamp _rowid"),
    json_arrow=True,
    target_in_from=True,
    values_pattern="column_{0}",
    sequential_assignments=True,
    alias_in_having="alias",
    grouped_first=True,
    using_follows_table=True,
    word_arguments={"get_format": 0},
    loose_comma=True,
    alias_in_subqueries=True,
)
_SQLITE = Traits(
    "sqlite",
    "sqlite",
    has_databases=False,
    default_schema="main",
    pseudo_columns=NILADIC | words("rowid oid _rowid_"),
    alias_in_where="column",
    using_in_place=True,
    implicit_recursion=True,
    forward_ctes=True,
    quoted_strings=True,
    duplicate_pattern="{}:{}",
    intersect_first=False,
    json_arrow=True,
    values_pattern="column{1}",
    alias_in_join="column",
    in_table=True,
    table_functions=_columns(
        generate_series="value",
        json_each="key value type atom id parent fullkey path",
        json_tree="key value type atom id parent fullkey path",
    ),
)
_TSQL = Traits(
    "tsql",
    "tsql",
    default_schema="dbo",
    target_in_from=True,
    pseudo_columns=NILADIC | words("$action $identity $rowguid default"),
    properties=words("lat long stx sty z m hasz hasm stsrid"),
    alias_in_group="never",
    alias_in_having="never",
    alias_in_order="never",
    group_ordinals=False,
    implicit_recursion=True,
    unnamed="numbered",
    output_into_table=True,
    method_calls=True,
    word_arguments={"date_bucket": 0, "identity": 0},
    assigns_aliases=True,
    table_functions=_columns(string_split="value", openjson="key value type", generate_series="value"),
)
_HIERARCHY = words("level connect_by_isleaf connect_by_iscycle rownum rowid sysdate systimestamp")
_ORACLE = Traits(
    "oracle",
    "oracle",
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    has_databases=False,
    default_schema="PUBLIC",
    pseudo_columns=NILADIC | _HIERARCHY | words("ora_rowscn uid nextval currval sessiontimezone dbtimezone"),
    alias_in_order="alias",
    group_ordinals=False,
    dotted_fields=True,
    intersect_first=False,
    implicit_recursion=True,
    unnamed="packed_text",
    method_calls=True,
    pivot_names="quoted",
    packages=("dbms_", "utl_", "fnd_global", "apex_"),
)
_EXASOL = Traits(
    "exasol",
    "exasol",
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    has_databases=False,
    default_schema="PUBLIC",
    system_schemas={"exa_": "SYS"},
    pseudo_columns=NILADIC
    | _HIERARCHY
    | words("current_session current_statement current_cluster scope_user sessiontimezone dbtimezone dummy"),
    alias_qualifier="local",
    target_in_from=True,
    alias_in_order="alias",
    unnamed="upper_text",
    emitting_scripts=True,
)
_FLINK = Traits(
    "flink",
    "flink",
    exact_columns=True,
    exact_tables=True,
    default_schema="default_database",
    pseudo_columns=NILADIC | words("$rowtime pi"),
    one_row_tables=frozenset(),
    alias_in_group="never",
    alias_in_order="alias",
    group_ordinals=False,
    dotted_fields=True,
    unnest_structs=True,
    unnamed="numbered",
    unnamed_pattern="EXPR${0}",
    values_pattern="EXPR${0}",
    partitions_are_columns=True,
    infers_aggregates=True,
)


def _like(base: Traits, *names: str) -> list[Traits]:
    return [replace(base, name=name, grammar=name) for name in names]


DIALECTS = {
    traits.name: traits
    for traits in (
        *(_POSTGRES, _REDSHIFT, _DUCKDB, _SNOWFLAKE, _BIGQUERY, _DATABRICKS, _TRINO, _CLICKHOUSE),
        *(_MYSQL, _SQLITE, _TSQL, _ORACLE, _EXASOL, _FLINK),
        *_like(_POSTGRES, "materialize", "risingwave"),
        *_like(_DATABRICKS, "spark", "hive"),
        *_like(_TRINO, "presto", "athena", "dremio"),
        *_like(_MYSQL, "starrocks", "doris", "singlestore"),
        *_like(_TSQL, "fabric"),
        Traits(
            "teradata", "teradata", has_databases=False, alias_in_select="column", alias_in_where="column"
        ),
        Traits("ansi", "", alias_in_select="column", alias_in_where="column", dotted_fields=True),
    )
}

_OTHER_NAMES = {
    "postgres": "postgresql alloydb greenplum timescaledb cratedb",
    "mysql": "mariadb tidb",
    "tsql": "sqlserver mssql synapse",
    "flink": "confluent",
    "spark": "glue fabricspark",
    "duckdb": "motherduck",
    "trino": "starburst",
}
_ALIASES = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}


def find_traits(name: str) -> Traits | None:
    """The dialect that goes by this name, or by this dbt adapter's or database URL's."""
    name = name.strip().lower()
    return DIALECTS.get(_ALIASES.get(name, name))


def traits_of(name: str) -> Traits:
    if traits := find_traits(name):
        return traits
    raise InputError(f"Unknown dialect {name!r}. Choose one of: {', '.join(sorted(DIALECTS))}.")
