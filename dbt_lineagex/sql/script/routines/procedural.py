"""Choose the reader of a procedural statement. Plain SQL is left to the script reader's own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dbt_lineagex.sql.script.actions import Action, Evaluate
from dbt_lineagex.sql.script.cursor import Cursor
from dbt_lineagex.sql.script.dml import WRITE_VERBS
from dbt_lineagex.sql.script.routines import call_statements, declare_statements, set_statements
from dbt_lineagex.sql.script.routines.control import CONTROLS
from dbt_lineagex.sql.script.routines.current_statement import (
    QUERY_VERBS,
    CurrentStatement,
    VerbRule,
    evaluation,
)
from dbt_lineagex.sql.script.routines.plain_sql import Assignee, as_select, name_at
from dbt_lineagex.sql.traits import words

BUILT_IN_VARIABLES = words(
    "found sql sqlcode sqlerrm sqlstate sqlrowcount sqlfound sqlnotfound sqlid inserting updating deleting"
    " tg_name tg_when tg_level tg_op tg_relid tg_relname tg_table_name tg_table_schema tg_nargs tg_argv"
)
_ONLY_STEER = words("GET MOVE NULL RAISE_APPLICATION_ERROR RESIGNAL REVERT SIGNAL")


def read_procedural(
    cursor: Cursor, statement: CurrentStatement, into: Sequence[Assignee]
) -> Iterable[Action] | None:
    """`into` takes the result of a query, as after EXECUTE IMMEDIATE. None for plain SQL."""
    verb, flow = cursor.word, statement.flow
    if cursor.at("< <") or (cursor.peek(1).word == ":" and cursor.peek(2).kind == "end"):
        return []  # A label.
    if verb in ("DECLARE", "LET"):
        return declare_statements.read_declare(cursor, statement)
    if flow.blocks[-1].declaring and verb not in ("BEGIN", "END"):
        return declare_statements.read_in_section(cursor, statement)
    if verb in CONTROLS:
        return CONTROLS[verb](cursor, statement)
    if verb in QUERY_VERBS or verb in WRITE_VERBS:
        return set_statements.read_query(cursor, statement, into)
    if statement.in_body and (found := set_statements.read_assignment(cursor.copy(), statement)) is not None:
        return found
    if verb in _READERS:
        return _READERS[verb](cursor, statement)
    return _call_or_nothing(cursor, statement) if statement.in_body else None


def _call_or_nothing(cursor: Cursor, statement: CurrentStatement) -> list[Action] | None:
    """PL/SQL calls a procedure by its bare name."""
    packages = cursor.traits.packages
    is_method = cursor.peek(1).word == "." and name_at(cursor, 2) in ("delete", "extend", "trim")
    if cursor.word in _ONLY_STEER or is_method or name_at(cursor) == "dbms_output":
        return []
    is_call = cursor.peek(1).word in ("(", ".") or cursor.peek(1).kind == "end"
    if packages and is_call and cursor.word not in ("COMMIT", "ROLLBACK", "RAISE"):
        return call_statements.read_call(cursor, statement)
    return None


def _execute(cursor: Cursor, statement: CurrentStatement) -> list[Action] | None:
    if cursor.peek(1).word == "AS":
        return []
    if (
        cursor.at("EXECUTE IMMEDIATE")
        or call_statements.callee(cursor) == "sp_executesql"
        or cursor.peek(1).word == "("
    ):
        return call_statements.read_execute(cursor, statement)
    if not cursor.syntax.optional_semicolons:
        return call_statements.read_execute(cursor, statement) if statement.in_body else None
    name = call_statements.callee(cursor)
    changes_schema = name in ("sp_rename", "sp_refreshview") or name.endswith("extendedproperty")
    return None if changes_schema or not name else call_statements.read_call(cursor, statement)


def _open(cursor: Cursor, statement: CurrentStatement) -> list[Action] | None:
    cursor.skip()
    return None if cursor.word == "SCHEMA" else set_statements.read_open(cursor, statement)


def _perform(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    ahead = cursor.copy()
    ahead.skip_to(("(",))
    ahead.skip()
    if ahead.done and name_at(cursor, 1) and not cursor.holds("FROM"):
        return call_statements.read_call(cursor, statement)
    return [evaluation(cursor, as_select(cursor.sql, cursor.peek().end, len(cursor.sql)))]


def _return(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    cursor.skip()
    if cursor.take("QUERY") and cursor.word == "EXECUTE":
        return call_statements.read_execute(cursor, statement)
    cursor.take("NEXT", "TABLE")
    actions = statement.evaluate(cursor) if cursor.holds("SELECT") else []
    return [replace(one, returns=True) if isinstance(one, Evaluate) else one for one in actions]


def _exit(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    """`EXIT WHEN done`. A labelled block that is left early may skip the rest of its statements."""
    if cursor.peek(1).kind == "word" and cursor.peek(1).word != "WHEN":
        for block in statement.flow.blocks[1:]:
            block.optional = True
    cursor.skip_to(("WHEN",))
    return statement.test(cursor) if cursor.take("WHEN") else []


def _goto(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    statement.flow.blocks[0].has_goto = True
    return []


_READERS: dict[str, VerbRule] = {
    "CALL": call_statements.read_call,
    "EXEC": _execute,
    "EXECUTE": _execute,
    "FETCH": set_statements.read_fetch,
    "GOTO": _goto,
    "OPEN": _open,
    "PERFORM": _perform,
    "RETURN": _return,
    "SET": set_statements.read_set,
    **dict.fromkeys(("BREAK", "CONTINUE", "EXIT", "LEAVE"), _exit),
}


def may_be_procedural(head: Cursor) -> bool:
    """Most statements of a script need no second look, which saves lexing them."""
    verb = head.word
    is_label = verb == "<" or head.peek(1).word == ":"
    return (
        verb in CONTROLS
        or verb in _READERS
        or verb == "DECLARE"
        or is_label
        or (verb in QUERY_VERBS and "@" in head.sql)
    )
