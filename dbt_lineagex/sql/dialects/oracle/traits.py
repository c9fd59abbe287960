from dbt_lineagex.sql.syntax import SINGLE_QUOTES, Syntax
from dbt_lineagex.sql.traits import NILADIC, Traits, words

_Q_QUOTES = r"(?<=q)'(?:\[[\s\S]*?\]|\{[\s\S]*?\}|\([\s\S]*?\)|<[\s\S]*?>|(?P<q>\S)[\s\S]*?(?P=q))'"
"""`q'[it's]'`"""
SQLPLUS_LINES = (
    r"@|(?:rem|remark|pro|prompt|spool|whenever|show|define|undefine|column|variable|connect|exit|quit"
    r"|set(?![^;\n]*;)|ttitle|btitle|break|clear|timing|pause|accept)\b"
)
HIERARCHY_COLUMNS = words("level connect_by_isleaf connect_by_iscycle rownum rowid sysdate systimestamp")

ORACLE = Traits(
    "oracle",
    syntax=Syntax(
        strings=(_Q_QUOTES, rf"(?<!\Wq)(?<!\Wnq){SINGLE_QUOTES}"),
        client_lines=SQLPLUS_LINES,
        body_end="slash",
        shared_temporaries=True,
        positional_generated=True,
        select_into=False,
        declare_sections=True,
        bare_blocks=True,
    ),
    fold="upper",
    exact_columns=True,
    exact_tables=True,
    dbt_quotes_names=False,
    has_databases=False,
    default_schema="PUBLIC",
    pseudo_columns=NILADIC
    | HIERARCHY_COLUMNS
    | words("ora_rowscn uid nextval currval sessiontimezone dbtimezone"),
    dotted_fields=True,
    exact_fields=True,
    lossy_text_casts=True,
    packages=("dbms_", "utl_", "fnd_global", "apex_"),
    alias_in_order="alias",
    group_ordinals=False,
    method_calls=True,
    pivot_names="quoted",
    implicit_recursion=True,
    intersect_first=False,
    unnamed="packed_text",
    synonyms="INT = INTEGER",
    truth_values=False,
)
