from dbt_lineagex.sql.dialects.oracle.traits import HIERARCHY_COLUMNS, SQLPLUS_LINES
from dbt_lineagex.sql.syntax import Syntax
from dbt_lineagex.sql.traits import NILADIC, Traits, words

EXASOL = Traits(
    "exasol",
    syntax=Syntax(client_lines=SQLPLUS_LINES, body_end="slash", opens_new_schema=True),
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    dbt_quotes_names=False,
    has_databases=False,
    default_schema="PUBLIC",
    system_schemas={"exa_": "SYS"},
    pseudo_columns=NILADIC
    | HIERARCHY_COLUMNS
    | words("current_session current_statement current_cluster scope_user sessiontimezone dbtimezone dummy"),
    alias_in_order="alias",
    forward_aliases=True,
    alias_qualifier="local",
    emitting_scripts=True,
    lossy_text_casts=True,
    unnamed="upper_text",
    target_in_from=True,
    synonyms="INT = INTEGER",
)
