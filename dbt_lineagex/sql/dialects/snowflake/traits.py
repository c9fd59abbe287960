from dbt_lineagex.sql.syntax import Syntax, escaped
from dbt_lineagex.sql.traits import NILADIC, Traits, words

SNOWFLAKE = Traits(
    "snowflake",
    syntax=Syntax(
        strings=(escaped("'"),),
        dollar_quotes=True,
        line_comment="--|(?<![:/])//",
        client_lines=r"![a-z]|(?:put|get)\s+(?:'?file:|@)",
        use_sets_database=True,
        declare_sections=True,
        bare_blocks=True,
        colon_variables=True,
        overloads=True,
        temporaries_in_current_schema=True,
    ),
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    may_fold_quoted=True,
    dbt_quotes_names=False,
    default_schema="PUBLIC",
    pseudo_columns=(NILADIC - words("user session_user system_user"))
    | words(
        "level nextval metadata$action metadata$isupdate metadata$row_id metadata$filename"
        " metadata$file_row_number metadata$file_last_modified metadata$start_scan_time"
        " metadata$file_content_key metadata$external_table_partition metadata$partition_id"
        " metadata$row_last_commit_time metadata$row_version metadata$row_position metadata$partition_name"
    ),
    exact_fields=True,
    identifier_clause=True,
    dollar_columns=True,
    alias_in_select="column",
    alias_in_join="column",
    alias_in_where="column",
    alias_in_order="alias",
    measures_last=True,
    pivot_names="quoted",
    implicit_recursion=True,
    unnamed="upper_text",
    values_pattern="COLUMN{1}",
    synonyms=(
        "INT = INTEGER, DECIMAL = NUMERIC = NUMBER, TEXT = STRING, COALESCE = IFNULL = NVL, "
        "SUBSTRING = SUBSTR, POWER = POW"
    ),
    colon_casts=True,
    trailing_commas=True,
    fields_by_name=True,
)
