"""Tell what a statement does. One that can't carry lineage is skipped; one that might is reported."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from sqlglot import exp

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.parser.limits import too_long
from dbt_lineagex.sql.script import alter
from dbt_lineagex.sql.script.actions import Action, Create, NameParts, Problem, SetSearchPath, Write
from dbt_lineagex.sql.script.boundaries import CONDITIONS, condition_end, words
from dbt_lineagex.sql.script.create import (
    QUERY_STARTS,
    copy_of,
    named,
    read_body,
    read_head,
    writes_within,
)
from dbt_lineagex.sql.script.cursor import Cursor, blank, problem_at
from dbt_lineagex.sql.script.split import StatementText
from dbt_lineagex.sql.traits import Traits

_MUTATION = re.compile(r"(?i)(alter\s+table)(\s+\S+\s+)(on\s+cluster\s+\S+\s+)?(update|delete)\b")
_WRITES = words("INSERT UPDATE DELETE MERGE REPLACE UPSERT")
_HARMLESS = words(
    "ABORT ADD ANALYSE ANALYZE ASSERT ATTACH AUDIT BACKUP BREAK BULK CHECKPOINT CLOSE CLUSTER COLLECT"
    " COMMIT COMPUTE CONTINUE COPY DBCC DEALLOCATE DENY DESC DESCRIBE DETACH DISABLE DISCARD ENABLE END"
    " EXPLAIN EXPORT FETCH FLUSH GOTO GRANT IMPORT INSTALL ITERATE LEAVE LISTEN LOAD LOCK MSCK NOTIFY"
    " OPTIMIZE PRAGMA PRINT PURGE RAISE RAISERROR REASSIGN RECOMPRESS REFRESH REINDEX RELEASE REMOVE"
    " REORGANIZE RETURN REVOKE ROLLBACK SAVE SAVEPOINT SECURITY SHOW START STOP THROW UNCACHE UNLISTEN"
    " UNLOAD UNLOCK UNSET VACUUM WAITFOR"
)
_HARMLESS_OBJECTS = words(
    "ACCESS AGGREGATE CAST CATALOG COLLATION CONFIGURATION CONNECTION CONVERSION DATABASE DEFAULT DOMAIN"
    " EXTENSION FORMAT GROUP INDEX INTEGRATION LANGUAGE LOGIN MACRO MAPPING OPERATOR POLICY PUBLICATION ROLE"
    " SCHEMA SCHEME SEARCH SECRET SEQUENCE SERVER STAGE STATISTICS SUBSCRIPTION TABLESPACE TAG TRANSFORM TYPE"
    " USER VOLUME WAREHOUSE WRAPPER"
)
_PROGRAMS = words("EVENT PACKAGE PIPE PROC PROCEDURE RULE SCRIPT STREAM TASK TRIGGER")
_OBJECTS = _HARMLESS_OBJECTS | _PROGRAMS | words("FUNCTION SYNONYM TABLE VIEW")
_WRITING = re.compile(
    r"\b(?:(?:insert|merge)\s+(?:into|overwrite)|update\s[^;]{1,200}?\sset|delete\s+from|execute"
    r"|create\s+(?:\w+\s+){0,3}?(?:table|view))\b",
    re.IGNORECASE,
)
_READING = re.compile(r"\b(?:select|insert|update|merge|delete|create|call|execute)\b", re.IGNORECASE)
_TOP = re.compile(r"\s+top\s*\(\s*@?\w+\s*\)(?:\s*percent\b)?", re.IGNORECASE)
"""The parser doesn't know T-SQL's `UPDATE TOP (5) t`, which names no column."""
_HEAD_TOKENS = 24


def read_statement(piece: StatementText, traits: Traits) -> list[Action]:
    """Positions in diagnostics are within the statement."""
    head = _head(piece.text, traits)
    try:
        if piece.flaw:
            return _failed(head, _flaw(piece))
        return list(_read(head))
    except Unparsable as error:
        return _failed(_head(piece.text, traits), error.diagnostic)


def _head(sql: str, traits: Traits) -> Cursor:
    """The first tokens, which are enough to tell most statements and the name of their target."""
    tokens = list(islice(Lexer(sql, traits.syntax).scan(0), _HEAD_TOKENS))
    return Cursor(sql, traits, [*tokens[:-1], tokens[-1]._replace(kind="end", word="")])


def _flaw(piece: StatementText) -> Diagnostic:
    if piece.flaw == "jinja":
        message = (
            "this is unrendered Jinja; for a dbt project, run `dbt compile` and then `dbt-lineagex build`"
        )
    else:
        what = "comment" if piece.text.startswith("/*", piece.flaw_offset) else "quote"
        message = f"syntax error: this {what} is never closed"
    return problem_at(piece.text, piece.flaw_offset, "parse_error", message)


def _failed(head: Cursor, problem: Diagnostic) -> list[Action]:
    """Where its first words tell the target of an unreadable statement, that relation is kept."""
    try:
        if head.take("CREATE"):
            modifiers = _modifiers(head)
            if head.word in ("TABLE", "VIEW"):
                create = read_head(head, modifiers)
                if head.peek().kind != "jinja" or head.peek().start > head.tokens[head.index - 1].end:
                    return [replace(create, failure=problem)]
        elif head.word in _WRITES:
            target = _target(head)
            # T-SQL calls the target by an alias that FROM gives it.
            if not re.search(rf"(?i)\b(?:from|join)\s+\S+\s+(?:as\s+)?{re.escape(target[-1])}\b", head.sql):
                return [Write(target, failure=problem)]
        elif _is_bare_query(head):
            return [Create((), "query", failure=problem)]
    except Unparsable:
        pass
    return [Problem(problem)]


def _is_bare_query(head: Cursor) -> bool:
    opens = head.word in ("SELECT", "WITH", "(") or head.peek().kind == "jinja"
    return opens and not _WRITING.search(head.sql) and not re.search(r"(?i)\binto\b", head.sql)


def _target(head: Cursor) -> NameParts:
    head.skip()
    while head.take(
        *("OR REPLACE", "OR IGNORE", "OR ABORT", "OR FAIL", "OR ROLLBACK", "LOW_PRIORITY", "IGNORE"),
        *("OVERWRITE", "INTO", "FROM", "TABLE", "ONLY"),
    ):
        continue
    if head.word in ("ALL", "FIRST", "WHEN", "TOP", "SELECT", "SET", "DIRECTORY", "LOCAL"):
        raise head.error("a table")
    return head.name()


def _read(head: Cursor) -> Iterable[Action]:
    verb = head.word
    # In `SELECT :id` the colon begins a bind variable.
    is_label = head.peek(1).word == ":" and not (verb in _WRITES or verb in QUERY_STARTS)
    if verb in _HARMLESS or head.at("UPDATE STATISTICS") or is_label:
        return []
    if problem := too_long(head.sql):
        raise Unparsable(problem)
    if verb in _READERS or head.at("REPLACE TABLE") or head.at("REPLACE VIEW"):
        cursor = Cursor(head.sql, head.traits)
        cursor.skip()
        return _READERS.get(verb, _create)(cursor)
    if verb in _WRITES or verb in QUERY_STARTS or verb == "(":
        return _query_or_write(head)
    if verb in CONDITIONS and (
        head.syntax.optional_semicolons or condition_end(Lexer(head.sql, head.syntax).scan(0))
    ):
        return []  # Only the condition: the statements that it governs come by themselves.
    if head.syntax.unknown_statements_fail and verb not in ("BEGIN", "CALL"):
        return (
            []
            if verb in ("CLEAR", "EXIT", "HELP", "QUIT")
            else [Problem(head.error("a statement").diagnostic)]
        )
    return _unless_harmless(head) if verb == "BEGIN" else [_untraced(head.sql)]


def _untraced(sql: str, what: str = "") -> Problem:
    what = what or f"`{' '.join(sql[:200].split()[:3])[:60]} ...`"
    return Problem(diagnose("unsupported", f"{what} is not traced", line=1, column=1))


def _unless_harmless(cursor: Cursor) -> list[Action]:
    """Without a query or a write in it, a statement such as SET or DECLARE moves no data."""
    found = [
        token for token in Cursor(cursor.sql, cursor.traits).tokens[1:] if _READING.fullmatch(token.word)
    ]
    return [_untraced(cursor.sql)] if found else []


def _query_or_write(head: Cursor) -> Iterator[Action]:
    sql = head.sql
    if match := re.match(r"(?i)select\s+(?:pg_catalog\.)?set_config\(\s*'search_path'\s*,\s*'([^']*)'", sql):
        yield SetSearchPath(path=_schemas(Cursor(match[1], head.traits)))
        return
    if head.word in ("REPLACE", "UPSERT"):
        sql = "INSERT".ljust(len(head.word)) + sql[len(head.word) :]
    if head.word in _WRITES and (top := _TOP.match(sql, head.peek().end)):
        sql = sql[: top.start()] + blank(top[0]) + sql[top.end() :]
    parsed = parse(sql, head.traits)
    tree = parsed.tree
    if isinstance(tree, exp.Command):
        raise Unparsable(_untraced(head.sql).diagnostic)
    if head.word in ("REPLACE", "UPSERT"):
        tree.set("alternative", head.word)
    if isinstance(tree, exp.MultitableInserts) and isinstance(tree.expressions[0], exp.Insert):
        yield from _inserts_from(parsed)
        return
    if isinstance(tree, (exp.DML, exp.MultitableInserts)):
        yield Write(_first_target(head), parsed)
        return
    yield from writes_within(parsed)
    yield _query(parsed)


def _inserts_from(parsed: Parsed) -> Iterator[Write]:
    """Hive's `FROM t INSERT ... SELECT a INSERT ... SELECT b` is an INSERT for each branch."""
    for branch in parsed.tree.expressions:
        insert = branch.copy()
        insert.expression.set("from_", exp.From(this=parsed.tree.args["source"].copy()))
        if ctes := parsed.tree.args.get("with_"):
            insert.set("with_", ctes.copy())
        yield Write((), replace(parsed, tree=insert))


def _first_target(head: Cursor) -> NameParts:
    try:
        return _target(head) if head.word in _WRITES else ()
    except Unparsable:
        return ()


def _query(parsed: Parsed) -> Action:
    """A bare query, or SELECT INTO."""
    select = parsed.tree
    while isinstance(select, (exp.SetOperation, exp.Subquery)):
        select = select.this
    into = select.args.get("into")
    assigns = isinstance(select, exp.Select) and any(
        isinstance(item, (exp.EQ, exp.PropertyEQ)) and isinstance(item.this, exp.Parameter)
        for item in select.expressions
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
        return _untraced(parsed.sql, "a SELECT into variables")
    return replace(named(cursor.name(), "table", temporary), query=parsed)


def _modifiers(cursor: Cursor) -> list[str]:
    """Step from CREATE to the word that says what is created."""
    first = cursor.index
    while not cursor.done and cursor.index - first < _HEAD_TOKENS:
        is_value = cursor.tokens[cursor.index - 1].word in ("=", "@")
        if cursor.word == "AS" or (
            cursor.word in _OBJECTS and not is_value and not cursor.at("TABLE FUNCTION")
        ):
            break
        cursor.index += 1
    return [token.word for token in cursor.tokens[first : cursor.index]]


def _create(cursor: Cursor) -> Iterable[Action]:
    if cursor.syntax.models and cursor.take("MODEL", "TEMPORARY MODEL"):
        return []
    modifiers = _modifiers(cursor)
    kind = cursor.word
    if kind in ("TABLE", "VIEW"):
        return read_body(cursor, read_head(cursor, modifiers), recursive="RECURSIVE" in modifiers)
    if cursor.take("SYNONYM"):
        synonym = named(cursor.name(), "view")
        cursor.take("FOR")
        return [replace(synonym, query=copy_of(cursor))]
    if kind in _PROGRAMS or kind == "FUNCTION" or cursor.at("TYPE BODY"):
        return _program(cursor, modifiers)
    if cursor.syntax.opens_new_schema and cursor.take("SCHEMA IF NOT EXISTS", "SCHEMA"):
        return [SetSearchPath(path=cursor.name())]
    nested = kind == "SCHEMA" and any(token.word in ("CREATE", "CLONE") for token in cursor.tokens[1:])
    return [] if kind in _HARMLESS_OBJECTS and not nested else [_untraced(cursor.sql)]


def _program(cursor: Cursor, modifiers: list[str]) -> list[Action]:
    kind = cursor.word
    if kind == "SCRIPT" and {"SCALAR", "SET", "ADAPTER"}.intersection(modifiers):
        return []  # Exasol's user-defined functions.
    if kind == "FUNCTION" and not _WRITING.search(cursor.sql, cursor.peek().end):
        return []
    if re.search(r"(?i)\bexecute\s+(?:function|procedure)\b", cursor.sql):
        return []  # PostgreSQL's triggers only name a function, which is reported if it writes.
    cursor.take("TYPE BODY", "PACKAGE BODY", kind)
    cursor.take("IF NOT EXISTS")
    noun = "procedure" if kind == "PROC" else kind.lower()
    return [_untraced(cursor.sql, f"what the {noun} {'.'.join(cursor.name())} does")]


def _alter(cursor: Cursor) -> Iterable[Action]:
    if cursor.take("SESSION SET CURRENT_SCHEMA ="):
        return [SetSearchPath(path=_schemas(cursor))]
    if cursor.at("SCHEMA") and any(token.word in ("RENAME", "TRANSFER", "SWAP") for token in cursor.tokens):
        return [_untraced(cursor.sql)]
    if mutation := _MUTATION.match(cursor.sql):
        return _query_or_write(Cursor(_as_write(mutation), cursor.traits))
    first = cursor.index
    has_query = "MATERIALIZED" in _modifiers(cursor) or cursor.word != "TABLE"
    cursor.skip_to(("AS", "RENAME", "ADD", "ALTER", "SET", "MODIFY", "OWNER"))
    redefines = cursor.word == "AS" and has_query
    cursor.index = first
    if redefines:
        return _create(cursor)
    return alter.read_alter(cursor) if cursor.take(*alter.RELATIONS) else []


def _as_write(mutation: re.Match[str]) -> str:
    """ClickHouse's `ALTER TABLE t UPDATE a = b` is `UPDATE t SET a = b`, with every name in its place."""
    head, table, cluster, verb = mutation.groups("")
    start, after = ("UPDATE", "SET") if verb.upper() == "UPDATE" else ("DELETE FROM", "")
    rest = mutation.string[mutation.end() :]
    return start + blank(head)[len(start) :] + table + blank(cluster) + after.ljust(len(verb)) + rest


def _schemas(cursor: Cursor) -> tuple[str, ...]:
    """A search path. DuckDB has all of it in one string."""
    if cursor.word == "DEFAULT":
        return ()
    if (
        cursor.peek().kind == "string"
        and cursor.peek(1).kind == "end"
        and cursor.syntax.search_path_in_string
    ):
        cursor = Cursor(cursor.string(), cursor.traits)
    return tuple(name for item in cursor.items() if item.word != "$" and (name := item.name()[-1]) != "$user")


def _set(cursor: Cursor) -> list[Action]:
    cursor.take("SESSION", "LOCAL")
    if cursor.take("SEARCH_PATH", "SCHEMA", "CURRENT_SCHEMA", "CURRENT SCHEMA"):
        cursor.take("TO", "=")
        return [SetSearchPath(path=_schemas(cursor))]
    if cursor.take("CATALOG"):
        return [SetSearchPath(cursor.identifier(), ())]
    return _unless_harmless(cursor)


def _use(cursor: Cursor) -> list[Action]:
    kinds = ("CATALOG", "DATABASE", "SCHEMA", "NAMESPACE", "WAREHOUSE", "ROLE", "SECONDARY", "MODULES")
    kind = cursor.take(*kinds) if cursor.peek(1).kind in ("word", "name", "string") else ""
    if kind in kinds[4:]:
        return []
    name = cursor.name()
    if cursor.word == "(":
        return [_untraced(cursor.sql)]
    if len(name) > 1:
        return [SetSearchPath(name[-2], name[-1:])]
    if kind == "CATALOG" or (kind != "SCHEMA" and cursor.syntax.use_sets_database):
        return [SetSearchPath(name[0], ())]
    return [SetSearchPath(path=name)]


def _declare(cursor: Cursor) -> list[Action]:
    if cursor.word.startswith("@") and "TABLE" in (cursor.peek(1).word, cursor.peek(2).word):
        variable = named(cursor.name(), "table")
        cursor.take("AS TABLE", "TABLE")
        return read_body(cursor, variable)
    return _unless_harmless(cursor)


def _cache(cursor: Cursor) -> list[Action]:
    """With a query, Spark's CACHE TABLE makes a temporary view."""
    if not cursor.take("TABLE", "LAZY TABLE") or not any(token.word == "SELECT" for token in cursor.tokens):
        return []
    return read_body(cursor, named(cursor.name(), "view", temporary=True))


def _execute(cursor: Cursor) -> Iterable[Action]:
    if cursor.done or cursor.take("STATEMENT SET"):
        return []
    name = cursor.name()[-1].lower() if cursor.peek().kind in ("word", "name") else ""
    if name == "sp_rename":
        return alter.read_sp_rename(cursor)
    return [] if name.endswith("extendedproperty") or name == "sp_refreshview" else [_untraced(cursor.sql)]


_READERS: dict[str, Callable[[Cursor], Iterable[Action]]] = {
    "ALTER": _alter,
    "CACHE": _cache,
    "COMMENT": alter.read_comment,
    "COMPILE": lambda cursor: [],
    "CREATE": _create,
    "DECLARE": _declare,
    "DROP": alter.read_drop,
    "EXEC": _execute,
    "EXECUTE": _execute,
    "OPEN": lambda cursor: [SetSearchPath(path=_schemas(cursor))] if cursor.take("SCHEMA") else [],
    "RENAME": alter.read_rename,
    "RESET": lambda cursor: [SetSearchPath(path=())] if cursor.take("SEARCH_PATH", "ALL") else [],
    "SET": _set,
    "STATEMENT": lambda cursor: [],
    "TRUNCATE": alter.read_truncate,
    "USE": _use,
}
"""By a statement's first word. The cursor is after it."""
