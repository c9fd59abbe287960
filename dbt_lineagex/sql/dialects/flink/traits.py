from dbt_lineagex.sql.syntax import Syntax
from dbt_lineagex.sql.traits import NILADIC, Traits, words

FLINK = Traits(
    "flink",
    other_names=("confluent",),
    syntax=Syntax(
        unknown_statements_fail=True,
        shared_temporaries=True,
        temporaries_in_current_schema=True,
        empty_databases=("", "default_catalog"),
        brackets_end_computed=False,
        watermarks=True,
        checked_tables=True,
        adds_query_columns=True,
        functions_are_classes=True,
        models=True,
    ),
    exact_columns=True,
    exact_tables=True,
    default_schema="default_database",
    pseudo_columns=NILADIC | words("$rowtime pi"),
    dotted_fields=True,
    alias_in_group="never",
    alias_in_order="alias",
    group_ordinals=False,
    infers_aggregates=True,
    one_row_tables=frozenset(),
    unnest_structs=True,
    unnamed="numbered",
    unnamed_pattern="EXPR${0}",
    values_pattern="EXPR${0}",
    partitions_are_columns=True,
)
