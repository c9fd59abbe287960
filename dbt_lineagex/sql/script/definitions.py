"""What a review asks of any statement, traced or not: whether it changes data, and what it defines."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.script.create import QUERY_STARTS
from dbt_lineagex.sql.script.cursor import Cursor, phrases
from dbt_lineagex.sql.script.objects import step_to_object
from dbt_lineagex.sql.traits import Traits

_NO_DATA = phrases(
    "COMMENT, GRANT, REVOKE, ANALYSE, ANALYZE, VACUUM, SHOW, EXPLAIN, DESCRIBE, BEGIN, COMMIT, START, END,"
    " USE, OPEN, SET SEARCH_PATH, CREATE SCHEMA, CREATE INDEX, CREATE UNIQUE INDEX, DROP INDEX,"
    " DROP UNIQUE INDEX"
)


class Definition(NamedTuple):
    """The names have no schema, and are in lower case."""

    function: str = ""
    table: str = ""
    options: str = ""
    """What CREATE ... AS says around its query, such as an engine that merges rows, or WITH NO DATA."""


def changes_no_data(sql: str, traits: Traits) -> bool:
    """True if it changes no value, or none that the lineage doesn't show."""
    head = Cursor.head(sql, traits)
    return bool(head.take(*_NO_DATA)) or (head.word == "ALTER" and head.whole().holds("OWNER TO"))


def definition_in(sql: str, traits: Traits) -> Definition:
    """The function that it creates, or the table or view that it creates, alters or drops."""
    head = Cursor.head(sql, traits)
    if head.word not in ("CREATE", "ALTER", "DROP"):
        return Definition()
    cursor = head.whole()
    step_to_object(cursor)
    with suppress(Unparsable):
        if head.word == "CREATE" and cursor.take("FUNCTION", "MACRO", "SCRIPT"):
            return Definition(function=_bare_name(cursor))
        if cursor.take("TABLE", "VIEW"):
            return Definition(table=_bare_name(cursor), options=_options(cursor))
    return Definition()


def _bare_name(cursor: Cursor) -> str:
    cursor.take("IF EXISTS", "IF NOT EXISTS")
    cursor.take("ONLY")
    return cursor.name()[-1].lower()


def _options(cursor: Cursor) -> str:
    # Lineage covers a plain list such as `(a, b)`, but not all that a list with types can say.
    if cursor.word == "(" and all(item.peek(1).kind == "end" for item in cursor.copy().listed()):
        cursor.skip()
    first = cursor.index
    while not cursor.done:
        if cursor.word == "AS" and cursor.word_after_brackets(1) in QUERY_STARTS:
            no_data = [token.word for token in cursor.tokens[-4:-1]] == ["WITH", "NO", "DATA"]
            return normalised(cursor.text_since(first), cursor.syntax) + " WITH NO DATA" * no_data
        cursor.index += 1
    return ""
