"""How dialects differ outside of queries: in quotes and comments, in their clients, and in DDL."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from dbt_lineagex.sql.dialects.traits import Traits


def _doubled(quote: str, opener: str = "") -> str:
    return rf"{opener or quote}[^{quote}]*(?:{quote}{quote}[^{quote}]*)*{quote}"


def _escaped(quote: str) -> str:
    return rf"{quote}[^{quote}\\]*(?:(?:\\[\s\S]|{quote}{quote})[^{quote}\\]*)*{quote}"


def _tripled(quote: str) -> str:
    return rf"{quote * 3}(?:\\[\s\S]|[^\\])*?{quote * 3}"


def _after(prefix: str, pattern: str) -> str:
    """A string with a one-letter prefix, as in E'\\n'."""
    return rf"(?<={prefix})(?<!\w{prefix}){pattern}"


_SINGLE, _DOUBLE, _BACKTICKS = _doubled("'"), _doubled('"'), _doubled("`")
_BRACKETS = _doubled(r"\]", r"\[")
_ESCAPED = (_escaped("'"), _escaped('"'))
_ORACLE_QUOTES = r"(?<=q)'(?:\[[\s\S]*?\]|\{[\s\S]*?\}|\([\s\S]*?\)|<[\s\S]*?>|(?P<q>\S)[\s\S]*?(?P=q))'"
_SQLPLUS = (
    r"@|(?:rem|remark|pro|prompt|spool|whenever|show|define|undefine|column|variable|connect|exit|quit"
    r"|set(?![^;\n]*;)|ttitle|btitle|break|clear|timing|pause|accept)\b"
)


@dataclass(frozen=True)
class Syntax:
    strings: tuple[str, ...] = (_SINGLE,)
    names: tuple[str, ...] = (_DOUBLE, _BACKTICKS)
    """Both are regular expressions, tried in order."""
    quotes: str = "'\"`"
    line_comment: str = "--"
    nested_comments: bool = False
    versioned_comments: bool = False
    """What stands in `/*!50001 ... */` is run."""
    dollar_quotes: bool = False
    client_lines: str = r"\\"
    """What begins a line that is for the client, and not for the server."""
    body_end: Literal["", "go", "slash"] = ""
    """The line that ends a procedure."""
    optional_semicolons: bool = False

    use_sets_database: bool = False
    """In `USE x`, x is a database and not a schema."""
    opens_new_schema: bool = False
    bare_variables: bool = False
    """DECLARE makes variables that later statements name as they do columns."""
    positional_generated: bool = False
    """A generated column keeps its position in an INSERT."""
    skips_identity: bool = False
    """An identity column has no position in an INSERT."""
    optional_types: bool = False
    inline_indexes: bool = False
    """In a column list, a bare KEY or INDEX begins an index."""
    adds_query_columns: bool = False
    """In `CREATE TABLE t (a int) AS SELECT b`, the list doesn't rename b: the table has both."""
    optional_as: bool = False
    """In CREATE TABLE, the query may come without AS."""
    as_copies_table: bool = False
    """`CREATE TABLE a AS b` gives a the columns of b."""
    select_into: bool = True
    """SELECT INTO creates a table. Elsewhere it sets variables."""
    shared_temporaries: bool = False
    """A temporary table is the same one in every script: Oracle keeps it, and Flink's data is elsewhere."""
    checked_tables: bool = False
    """The grammar knows all of CREATE TABLE, so what it rejects is a syntax error."""
    empty_databases: tuple[str, ...] = ()
    """These start every session with no tables, so one that no script defines is an error."""

    @property
    def backslash_escapes(self) -> bool:
        return self.strings[-1] in _ESCAPED


_POSTGRES = Syntax(
    strings=(_after("e", _escaped("'")), _SINGLE),
    nested_comments=True,
    dollar_quotes=True,
    positional_generated=True,
)
_MYSQL = Syntax(
    strings=_ESCAPED,
    names=(_BACKTICKS,),
    line_comment=r"--(?![^\s-])|#",
    versioned_comments=True,
    positional_generated=True,
    inline_indexes=True,
    adds_query_columns=True,
    optional_as=True,
    select_into=False,
)
_SPARK = Syntax(
    strings=(_after("r", "'[^']*'"), *_ESCAPED),
    names=(_BACKTICKS,),
    nested_comments=True,
    dollar_quotes=True,
    positional_generated=True,
    optional_as=True,
    bare_variables=True,
)
_TSQL = Syntax(
    names=(_DOUBLE, _BRACKETS),
    quotes="'\"[",
    nested_comments=True,
    client_lines=r":[a-z]|!!",
    body_end="go",
    optional_semicolons=True,
    use_sets_database=True,
    skips_identity=True,
    inline_indexes=True,
)
_SYNTAXES = {
    **dict.fromkeys(("postgres", "materialize", "risingwave"), _POSTGRES),
    **dict.fromkeys(("mysql", "starrocks", "doris", "singlestore"), _MYSQL),
    **dict.fromkeys(("databricks", "spark", "hive"), _SPARK),
    **dict.fromkeys(("tsql", "fabric"), _TSQL),
    "redshift": replace(_POSTGRES, strings=(_escaped("'"),), use_sets_database=True, skips_identity=True),
    "duckdb": replace(_POSTGRES, client_lines=r"\.[a-z]", positional_generated=False, optional_types=True),
    "sqlite": Syntax(
        names=(_DOUBLE, _BACKTICKS, _BRACKETS), quotes="'\"`[", client_lines=r"\.[a-z]", optional_types=True
    ),
    "snowflake": Syntax(
        strings=(_escaped("'"),),
        line_comment="--|(?<![:/])//",
        dollar_quotes=True,
        client_lines=r"![a-z]|(?:put|get)\s+(?:'?file:|@)",
        use_sets_database=True,
    ),
    "bigquery": Syntax(
        strings=(_tripled("'"), _tripled('"'), *_ESCAPED),
        names=(_BACKTICKS,),
        line_comment="--|#",
        bare_variables=True,
    ),
    "clickhouse": Syntax(
        strings=(_escaped("'"),),
        line_comment="--|#[ !]",
        nested_comments=True,
        dollar_quotes=True,
        inline_indexes=True,
        optional_types=True,
        as_copies_table=True,
    ),
    "teradata": Syntax(as_copies_table=True, select_into=False),
    "oracle": Syntax(
        strings=(_ORACLE_QUOTES, rf"(?<!\Wq)(?<!\Wnq){_SINGLE}"),
        client_lines=_SQLPLUS,
        body_end="slash",
        positional_generated=True,
        select_into=False,
        shared_temporaries=True,
    ),
    "exasol": Syntax(client_lines=_SQLPLUS, body_end="slash", opens_new_schema=True),
    "flink": Syntax(
        adds_query_columns=True,
        shared_temporaries=True,
        checked_tables=True,
        empty_databases=("", "default_catalog"),
    ),
}
_STANDARD = Syntax()


def syntax_of(traits: Traits) -> Syntax:
    return _SYNTAXES.get(traits.name, _STANDARD)
