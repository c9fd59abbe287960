"""Read the statements that go to the parser whole: queries, and writes such as INSERT and UPDATE."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.diagnostics import diagnose
from dbt_lineagex.sql.normalise import one_line
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.script.actions import Action, Create, NameParts, Write
from dbt_lineagex.sql.script.bulk_moves import with_directory_as_table
from dbt_lineagex.sql.script.create import named, writes_within
from dbt_lineagex.sql.script.cursor import Cursor, blank, phrases
from dbt_lineagex.sql.traits import words

WRITE_VERBS = words("INSERT UPDATE DELETE MERGE REPLACE UPSERT")
_BEFORE_TARGET = phrases(
    "OR REPLACE, OR IGNORE, OR ABORT, OR FAIL, OR ROLLBACK, LOW_PRIORITY, IGNORE, OVERWRITE, INTO, FROM,"
    " TABLE, ONLY"
)
_WRITING = re.compile(
    r"\b(?:(?:insert|merge)\s+(?:into|overwrite)|update\s[^;]{1,200}?\sset|delete\s+from|execute(?!\s+as\b)"
    r"|create\s+(?:\w+\s+){0,3}?(?:table|view))\b",
    re.IGNORECASE,
)


def may_write(cursor: Cursor) -> bool:
    """Whether the rest of a statement holds a write, in its own words or in a quoted body after AS."""
    said = []
    for previous, token in pairwise(cursor.tokens[cursor.index :]):
        if token.kind == "string" and (previous.word == "AS" or cursor.sql[token.start] == "$"):
            # The body's own strings are kept, since they may be dynamic SQL.
            said.append(one_line(cursor.unquoted(token), cursor.syntax))
        else:
            said.append(token.word or "?")
    return bool(_WRITING.search(" ".join((cursor.word, *said))))


def read_target(head: Cursor) -> NameParts:
    """The table that a write names first. The cursor is at the verb."""
    head.skip()
    while head.take(*_BEFORE_TARGET):
        continue
    if head.word in ("ALL", "FIRST", "WHEN", "TOP", "SELECT", "SET", "DIRECTORY", "LOCAL"):
        raise head.error("a table")
    return head.name()


def read_query_or_write(head: Cursor) -> Iterator[Action]:
    parsed = parse(_for_parser(head), head.traits)
    tree = parsed.tree
    if isinstance(tree, exp.Command):
        raise Unparsable(head.untraced().diagnostic)
    if head.word in ("REPLACE", "UPSERT"):
        tree.set("alternative", head.word)
    if isinstance(tree, exp.MultitableInserts) and isinstance(tree.expressions[0], exp.Insert):
        yield from _inserts_from(parsed)
    elif isinstance(tree, (exp.DML, exp.MultitableInserts)):
        yield Write(with_directory_as_table(tree) or _first_target(head), parsed)
    else:
        yield from writes_within(parsed)
        yield _query(parsed)


def _for_parser(head: Cursor) -> str:
    """The statement in words that the parser knows, with every name at its own offset."""
    is_insert = head.word in ("REPLACE", "UPSERT")
    return "INSERT".ljust(len(head.word)) + head.sql[len(head.word) :] if is_insert else head.sql


def mutation_as_write(cursor: Cursor) -> str | None:
    """ClickHouse's `ALTER TABLE t UPDATE a = b` is `UPDATE t SET a = b`. Every name keeps its offset."""
    if not cursor.take("TABLE"):
        return None
    sql, first = cursor.sql, cursor.index
    cursor.name()
    start, end = cursor.tokens[first].start, cursor.tokens[cursor.index - 1].end
    if cursor.take("ON CLUSTER"):
        cursor.identifier()
    if cursor.word not in ("UPDATE", "DELETE"):
        return None
    verb = cursor.peek()
    before, after = ("UPDATE", "SET") if verb.word == "UPDATE" else ("DELETE FROM", "")
    table = before + blank(sql[:start])[len(before) :] + sql[start:end] + blank(sql[end : verb.start])
    return table + after.ljust(len(verb.word)) + sql[verb.end :]


def _inserts_from(parsed: Parsed) -> Iterator[Write]:
    """Hive's `FROM t INSERT ... SELECT a INSERT ... SELECT b` is an INSERT for each branch."""
    for branch in parsed.tree.expressions:
        if not isinstance(branch.expression, exp.Query):
            raise Unparsable(
                diagnose("parse_error", "syntax error: an INSERT after FROM has no SELECT", line=1)
            )
        insert = branch.copy()
        insert.expression.set("from_", exp.From(this=parsed.tree.args["source"].copy()))
        if ctes := parsed.tree.args.get("with_"):
            insert.set("with_", ctes.copy())
        yield Write(with_directory_as_table(insert), parsed.with_tree(insert))


def _first_target(head: Cursor) -> NameParts:
    try:
        return read_target(head) if head.word in WRITE_VERBS else ()
    except Unparsable as error:
        if error.diagnostic.code == "unsupported":  # The name is computed.
            raise
        return ()


def _query(parsed: Parsed) -> Action:
    """A bare query, or SELECT INTO."""
    select = parsed.tree
    while isinstance(select, (exp.SetOperation, exp.Subquery)):
        select = select.this
    into = select.args.get("into")
    assigns = isinstance(select, exp.Select) and any(
        isinstance(item, exp.EQ) and isinstance(item.this, exp.Parameter) for item in select.expressions
    )
    if not into and not assigns:
        return Create((), "query", query=parsed)
    cursor = Cursor(parsed.sql, parsed.traits)
    while cursor.take("("):
        continue
    cursor.skip_to(("INTO",))
    cursor.skip()
    temporary = bool(cursor.take("TEMPORARY", "TEMP", "LOCAL TEMPORARY", "LOCAL TEMP", "GLOBAL TEMPORARY"))
    cursor.take("UNLOGGED")
    cursor.take("TABLE")
    if assigns or cursor.word.startswith(("@", ":")) or not cursor.syntax.select_into:
        return cursor.untraced("a SELECT into variables")
    return structs.replace(named(cursor.name(), "table", temporary), query=parsed)
