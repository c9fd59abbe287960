from dbt_lineagex.sql.syntax import BRACKETS, DOUBLE_QUOTES, Syntax
from dbt_lineagex.sql.traits import NILADIC, Traits, words

TSQL = Traits(
    "tsql",
    other_names=("sqlserver", "mssql", "synapse"),
    syntax=Syntax(
        names=(DOUBLE_QUOTES, BRACKETS),
        quotes="'\"[",
        nested_comments=True,
        client_lines=r":[a-z]|!!",
        body_end="go",
        optional_semicolons=True,
        use_sets_database=True,
        skips_identity=True,
        brackets_end_computed=False,
        inline_indexes=True,
    ),
    default_schema="dbo",
    pseudo_columns=NILADIC | words("$action $identity $rowguid default"),
    properties=words("lat long stx sty z m hasz hasm stsrid"),
    alias_in_group="never",
    alias_in_having="never",
    alias_in_order="never",
    group_ordinals=False,
    method_calls=True,
    unpivot_value_first=True,
    implicit_recursion=True,
    assigns_aliases=True,
    lossy_text_casts=True,
    unnamed="numbered",
    target_in_from=True,
    output_into_table=True,
    synonyms="INT = INTEGER",
    truth_values=False,
)

FABRIC = TSQL.relative("fabric")
