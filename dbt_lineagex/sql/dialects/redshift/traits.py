from msgspec.structs import replace

from dbt_lineagex.sql.dialects.postgres.traits import POSTGRES
from dbt_lineagex.sql.syntax import escaped
from dbt_lineagex.sql.traits import NILADIC, words

REDSHIFT = replace(
    POSTGRES,
    name="redshift",
    other_names=(),
    inherits_functions_of=("postgres",),
    syntax=replace(
        POSTGRES.syntax,
        strings=(escaped("'"),),
        use_sets_database=True,
        search_path_in_string=True,
        skips_identity=True,
    ),
    exact_columns=False,
    exact_tables=False,
    folds_quoted_tables=True,
    max_name_bytes=127,
    pseudo_columns=NILADIC
    | words(
        "sysdate oid level current_user_id current_aws_account current_namespace $path $size $spectrum_oid"
    ),
    whole_row=False,
    dotted_fields=True,
    exact_fields=True,
    composite_types=False,
    alias_in_select="column",
    alias_in_where="column",
    alias_in_having="column",
    alias_in_order="column",
    alias_in_group_expressions=True,
    lossy_text_casts=True,
    loose_comma=False,
    path_unnest=True,
    synonyms=(
        "INT = INTEGER = INT4, BIGINT = INT8, SMALLINT = INT2, DECIMAL = NUMERIC, BOOLEAN = BOOL, "
        "VARCHAR = CHARACTER VARYING, TIMESTAMP = TIMESTAMP WITHOUT TIME ZONE, "
        "TIMESTAMPTZ = TIMESTAMP WITH TIME ZONE, COALESCE = NVL, CEIL = CEILING, POWER = POW"
    ),
)
