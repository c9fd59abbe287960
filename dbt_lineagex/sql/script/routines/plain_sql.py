"""Take what is procedural out of a statement, so that the parser gets plain SQL with names in place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dbt_lineagex.sql.script.cursor import Cursor, blank
from dbt_lineagex.sql.script.flow import Variable
from dbt_lineagex.sql.traits import words

_CURSOR_STATES = words("FOUND NOTFOUND ROWCOUNT ISOPEN")
_BEFORE_ITEM = words("SELECT DISTINCT ALL PERCENT TIES , )")
_OPERATORS = words("+ - * / % & | ^")


class Assignee(NamedTuple):
    """What an assignment sets."""

    name: str
    member: str = ""
    replaces: bool = True


def name_at(cursor: Cursor, ahead: int = 0) -> str:
    """The token as a variable's name. Empty if it can't be one."""
    token = cursor.peek(ahead)
    if token.kind == "name":
        return cursor.unquoted(token).lower()
    return token.word.lower() if token.kind == "word" else ""


def names_in(cursor: Cursor) -> set[str]:
    """All that may name a variable. `$1` and Snowflake's `$day` go by `@1` and `@day`."""
    names = {name_at(cursor, ahead) for ahead in range(len(cursor.tokens) - cursor.index)}
    return names | {f"@{name}" for name in names} if "$" in cursor.sql else names


def read_target(cursor: Cursor) -> Assignee:
    """`v`, `:v`, `@v`, `row.field`, `list(i)` and `list[i].field`."""
    cursor.take(":")
    name, member, replaces = name_at(cursor), "", True
    cursor.skip()
    while cursor.word in (".", "(", "["):
        if cursor.take("."):
            replaces, member = replaces and not member, member or name_at(cursor)
        else:
            replaces = False
        cursor.skip()
    return Assignee(name, member, replaces)


def read_targets(cursor: Cursor) -> list[Assignee]:
    cursor.take("STRICT")
    targets = [read_target(cursor)]
    while cursor.take(","):
        targets.append(read_target(cursor))
    return targets


def written_over(sql: str, start: int, end: int, text: str = "") -> str:
    return sql[:start] + text + blank(sql[start:end])[len(text) :] + sql[end:]


def as_select(sql: str, start: int, end: int, head: str = "SELECT ") -> str:
    """A stretch as a query. Only on a first line that lacks room for the head does it move to the right."""
    first, newline, rest = blank(sql[:start]).partition("\n")
    return head + first[len(head) :] + newline + rest + sql[start:end]


def _outside_brackets(cursor: Cursor) -> Iterator[Cursor]:
    cursor = cursor.copy()
    while not cursor.done:
        yield cursor.copy()
        cursor.skip()


def without_into(cursor: Cursor) -> tuple[str, list[Assignee]]:
    """Without the `INTO a, b` of a SELECT or RETURNING, and with those targets. They may name a table."""
    gives_rows = False
    for at in _outside_brackets(cursor):
        start, previous = at.peek().start, at.tokens[at.index - 1].word
        gives_rows = gives_rows or at.word in ("SELECT", "RETURNING")
        if gives_rows and previous not in ("INSERT", "MERGE") and at.take("BULK COLLECT INTO", "INTO"):
            targets = read_targets(at)
            return written_over(cursor.sql, start, at.tokens[at.index - 1].end), targets
    return cursor.sql, []


def without_item_targets(cursor: Cursor) -> tuple[str, list[Assignee]]:
    """T-SQL's `SELECT @a = x, @b += y` as `SELECT x, y`."""
    sql, targets = cursor.sql, []
    for at in _outside_brackets(cursor):
        if at.word in ("FROM", "WHERE", "INSERT", "UPDATE", "MERGE"):
            break
        before = [token.word for token in at.tokens[max(at.index - 2, 0) : at.index]]
        adds = at.peek(1).word in _OPERATORS
        begins_item = before and (before[-1] in _BEFORE_ITEM or before[0] == "TOP")
        if begins_item and at.word.startswith("@") and (sign := at.peek(1 + adds)).word == "=":
            targets.append(Assignee(name_at(at), replaces=not adds))
            sql = written_over(sql, sign.start if adds else at.peek().start, sign.end)
    return sql, targets


def updated_variables(cursor: Cursor) -> list[Assignee]:
    """Those of T-SQL's `UPDATE t SET @total = a = @total + b`."""
    found = []
    for at in _outside_brackets(cursor) if cursor.word == "UPDATE" else ():
        if at.word in ("FROM", "WHERE", "OUTPUT"):
            break
        if at.word in ("SET", ",") and at.peek(1).word.startswith("@"):
            found.append(Assignee(name_at(at, 1)))
    return found


def assigned_in_expressions(cursor: Cursor) -> list[str]:
    """The variables of MySQL's `@v := a`."""
    words = [token.word for token in cursor.tokens] if ":=" in cursor.sql else []
    found = (one for i, one in enumerate(words) if one.startswith("@") and words[i + 1 : i + 3] == [":", "="])
    return list(dict.fromkeys(map(str.lower, found)))


def plain_sql(statement: Cursor, variables: Mapping[str, Variable]) -> str:
    """`:NEW.a` as `NEW.a`, `list(i).a` as `list.a`, `c%FOUND` as `c`, and a record's VALUES as a SELECT."""
    sql, has_collections = statement.sql, bool(statement.traits.packages)
    for index, token in enumerate(statement.tokens if variables else ()):
        cursor = Cursor(statement.sql, statement.traits, statement.tokens, index)
        variable, following = variables.get(name_at(cursor)), variables.get(name_at(cursor, 1))
        if token.word == ":" and following and cursor.peek(2).word == "." and following.is_record:
            sql = written_over(sql, token.start, token.end)
        elif has_collections and token.word == "%" and cursor.peek(1).word in _CURSOR_STATES:
            sql = written_over(sql, token.start, cursor.peek(1).end)
        elif has_collections and variable and not variable.parameters and cursor.peek(1).word == "(":
            if variable.assignments and index and cursor.peek(-1).word not in ("INTO", "."):
                cursor.skip()
                cursor.skip()
                sql = written_over(sql, token.end, cursor.tokens[cursor.index - 1].end)
        elif token.word == "VALUES":
            sql = _values_as_select(cursor, sql, following is not None)
    return sql


def _values_as_select(cursor: Cursor, sql: str, has_record: bool) -> str:
    """In `VALUES row` and `VALUES (now(), NEW.*)` one item fills several columns."""
    verb = cursor.peek()
    cursor.skip()
    first = cursor.peek()
    if has_record:
        star = f"SELECT {sql[first.start : first.end]}.*"
        read_target(cursor)
        return written_over(sql, verb.start, len(sql), star) if cursor.done else sql
    if first.word != "(":
        return sql
    row = cursor.bracketed()
    has_star = any([one.word for one in item.tokens[1:-1]] == [".", "*"] for item in row.items())
    if not has_star or cursor.word == ",":
        return sql
    sql = written_over(sql, row.tokens[-1].start, row.tokens[-1].end)
    return written_over(sql, verb.start, first.end, "SELECT")
