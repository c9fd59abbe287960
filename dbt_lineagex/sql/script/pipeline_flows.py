"""Databricks' flows, which feed the streaming tables of a pipeline."""

from __future__ import annotations

from collections.abc import Iterable

from dbt_lineagex.sql.normalise import one_line
from dbt_lineagex.sql.parse import parse
from dbt_lineagex.sql.script.actions import Action
from dbt_lineagex.sql.script.bulk_moves import insert_by_name
from dbt_lineagex.sql.script.cursor import Cursor, blank, phrases
from dbt_lineagex.sql.script.dml import read_query_or_write

CHANGE_CAPTURES = phrases("APPLY CHANGES INTO, AUTO CDC INTO, AUTO CDC ONCE INTO")
_CLAUSES = phrases(
    "FROM, KEYS, WHERE, IGNORE NULL UPDATES, APPLY AS DELETE WHEN, APPLY AS TRUNCATE WHEN, SEQUENCE BY,"
    " COLUMNS, STORED AS, TRACK HISTORY ON"
)


def read_flow(cursor: Cursor) -> Iterable[Action]:
    """The cursor is after CREATE FLOW. What follows AS is an INSERT or a change data capture."""
    cursor.skip_to(("AS",))
    cursor.skip()
    if cursor.word != "INSERT":
        return read_changes(cursor)
    sql = blank(cursor.sql[: cursor.peek().start]) + cursor.sql[cursor.peek().start :]
    if cursor.take("INSERT INTO ONCE", "INSERT ONCE"):
        once = cursor.tokens[cursor.index - 1]
        sql = sql[: once.start] + blank("ONCE") + sql[once.end :]
    return read_query_or_write(Cursor(sql, cursor.traits))


def read_changes(cursor: Cursor) -> list[Action]:
    """APPLY CHANGES and AUTO CDC keep each key's latest row, or as type 2 all of them with their times."""
    if not cursor.take(*CHANGE_CAPTURES):
        raise cursor.error("INSERT or AUTO CDC")
    target, said = cursor.name(), _clauses(cursor)
    if not {"FROM", "KEYS", "SEQUENCE BY"} <= said.keys():
        raise cursor.error("FROM, KEYS and SEQUENCE BY")
    keys, sequence = _unbracketed(said["KEYS"]), said["SEQUENCE BY"]
    columns = _unbracketed(said.get("COLUMNS", "*"))
    conditions = [f"NOT ({text})" for clause, text in said.items() if clause.startswith("APPLY")]
    conditions += [f"({said['WHERE']})"] if "WHERE" in said else []
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    window = f"OVER (PARTITION BY {keys} ORDER BY {sequence}"
    if said.get("STORED AS", "").endswith("2"):
        columns += f", {sequence} AS __START_AT, lead({sequence}) {window}) AS __END_AT"
    sql = f"SELECT {columns} FROM {said['FROM']}{where} QUALIFY row_number() {window} DESC) = 1"
    return [insert_by_name(target, parse(sql, cursor.traits))]


def _clauses(cursor: Cursor) -> dict[str, str]:
    said = {}
    while clause := cursor.take(*_CLAUSES):
        first = cursor.index
        while not cursor.done and not (cursor.at(*_CLAUSES) and not _is_distinct_from(cursor)):
            cursor.skip()
        said[clause] = one_line(cursor.text_since(first), cursor.syntax)
    return said


def _is_distinct_from(cursor: Cursor) -> bool:
    return cursor.tokens[cursor.index - 1].word == "DISTINCT"


def _unbracketed(text: str) -> str:
    return text[1:-1] if text.startswith("(") and text.endswith(")") else text
