from dbt_lineagex.sql.syntax import BACKTICKS, ESCAPED_QUOTES, TRIPLE_QUOTES, Syntax
from dbt_lineagex.sql.traits import Traits, words

BIGQUERY = Traits(
    "bigquery",
    syntax=Syntax(
        strings=(*TRIPLE_QUOTES, *ESCAPED_QUOTES),
        names=(BACKTICKS,),
        dotted_quoted_names=True,
        line_comment="--|#",
        wildcard_tables=True,
    ),
    exact_tables=True,
    exact_functions="users",
    pseudo_columns=words(
        "current_date current_datetime current_time current_timestamp"
        " _partitiontime _partitiondate _table_suffix _file_name"
    ),
    whole_row=True,
    row_hides="columns",
    dotted_fields=True,
    alias_in_group="alias",
    alias_in_having="alias",
    alias_in_qualify="alias",
    alias_in_order="alias",
    alias_in_aggregates=True,
    alias_hides_table=True,
    group_all_skips="dependants",
    path_unnest=True,
    unnest_structs=True,
    unpivot_value_first=True,
    pivot_names="identifiers",
    names_as_written=True,
    unnamed="numbered",
    unnamed_pattern="f{0}_",
    counts_unnamed=True,
    synonyms=(
        "INT = INTEGER, NUMERIC = DECIMAL, BOOLEAN = BOOL, COALESCE = IFNULL, SUBSTRING = SUBSTR, "
        "CEIL = CEILING, POWER = POW"
    ),
    trailing_commas=True,
    seed_load="replace",
)
