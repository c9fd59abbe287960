from dbt_lineagex.sql.syntax import BACKTICKS, ESCAPED_QUOTES, Syntax
from dbt_lineagex.sql.traits import NILADIC, Traits, words

MYSQL = Traits(
    "mysql",
    other_names=("tidb",),
    syntax=Syntax(
        strings=ESCAPED_QUOTES,
        names=(BACKTICKS,),
        line_comment=r"--(?![^\s-])|#",
        versioned_comments=True,
        positional_generated=True,
        redefines_columns=True,
        inline_indexes=True,
        reserves_index_words=True,
        adds_query_columns=True,
        optional_as=True,
        select_into=False,
    ),
    has_databases=False,
    pseudo_columns=(NILADIC - words("user session_user system_user"))
    | words("utc_date utc_time utc_timestamp _rowid"),
    alias_in_having="alias",
    alias_in_subqueries=True,
    grouped_first=True,
    json_arrow=True,
    lossy_text_casts=True,
    loose_comma=True,
    using_follows_table=True,
    values_pattern="column_{0}",
    target_in_from=True,
    sequential_assignments=True,
    synonyms="COALESCE = IFNULL, SUBSTRING = SUBSTR, CEIL = CEILING, POWER = POW",
    ungrouped_columns="by_dependence",
)

MARIADB = MYSQL.relative("mariadb", parsed_as="mysql", ungrouped_columns="allowed")
STARROCKS = MYSQL.relative("starrocks")
DORIS = MYSQL.relative("doris")
SINGLESTORE = MYSQL.relative("singlestore", ungrouped_columns="allowed")
