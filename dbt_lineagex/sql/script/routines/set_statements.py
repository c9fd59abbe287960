"""Read the statements that give variables their values."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.script.actions import Action, Create, Evaluate, Write
from dbt_lineagex.sql.script.cursor import Cursor
from dbt_lineagex.sql.script.dml import WRITE_VERBS, read_query_or_write
from dbt_lineagex.sql.script.routines.call_statements import read_call, read_execute
from dbt_lineagex.sql.script.routines.current_statement import (
    QUERY_VERBS,
    CurrentStatement,
    evaluation,
    unbracketed,
    unknown,
    up_to,
)
from dbt_lineagex.sql.script.routines.plain_sql import (
    Assignee,
    assigned_in_expressions,
    name_at,
    read_target,
    read_targets,
    updated_variables,
    without_into,
    without_item_targets,
)
from dbt_lineagex.sql.script.unreadable import read_failure


def assigned_value(
    value: Cursor, targets: Sequence[Assignee], statement: CurrentStatement, *, by_position: bool = True
) -> list[Action]:
    """The rest is an expression, a query, dynamic SQL, or the name of a cursor or a record."""
    inner = unbracketed(value)
    if inner.word == "EXECUTE":
        return read_execute(inner, statement, targets)
    if inner.at("CALL"):
        return read_call(inner, statement)
    source = statement.flow.find(name_at(inner))
    if source and source.parameters and inner.peek(1).word == "(":
        return [*read_open(inner, statement), Evaluate(None, statement.assign(targets), source)]
    is_copy = source and inner.peek(1).kind == "end" and not any(target.member for target in targets)
    literal = statement.literal(inner) if is_copy else None
    assignments = statement.assign(targets, by_position=by_position)
    if is_copy and not literal:
        return [Evaluate(None, assignments, source)]
    if value.holds("FOR UPDATE", "FOR READ ONLY"):
        value = _without_locking(value)
    return [] if value.done else statement.evaluate(value, assignments)


def _without_locking(query: Cursor) -> Cursor:
    first = query.index
    while not query.done and not query.at("FOR UPDATE", "FOR READ ONLY"):
        query.skip()
    return query.part(first, query.index)


def read_assignment(cursor: Cursor, statement: CurrentStatement) -> list[Action] | None:
    """`v := a`, and PL/pgSQL's `v = a`."""
    target = read_target(cursor)
    if not (cursor.take(": =") or (statement.flow.find(target.name) and cursor.take("="))):
        return None
    return assigned_value(cursor, [target], statement)


def read_set(cursor: Cursor, statement: CurrentStatement) -> list[Action] | None:
    """`SET @a += 1`, `SET a = 1, b = 2` and `SET (a, b) = (SELECT ...)`. None if it sets an option."""
    cursor.skip()
    cursor.take("VARIABLE", "VAR")
    name = name_at(cursor, cursor.word == "(")
    # Snowflake's SET makes a variable of the session, which is read as `$name`.
    prefix = "@" if cursor.syntax.colon_variables else ""
    is_variable = prefix or statement.flow.find(name) or (name.startswith("@") and not name.startswith("@@"))
    if not is_variable or not cursor.holds("="):
        return None
    actions = []
    for item in [cursor] if cursor.holds("CURSOR") else cursor.items():
        targets = read_targets(item.bracketed()) if item.word == "(" else [read_target(item)]
        adds = item.word not in ("=", ":")
        up_to(item, "=")
        item.skip()
        if item.word == "CURSOR":
            up_to(item, "FOR")
            item.skip()
        targets = [Assignee(prefix + one.name, one.member, one.replaces and not adds) for one in targets]
        actions += assigned_value(item, targets, statement)
    return actions


def read_open(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    """`c FOR SELECT ...` and `c (a, b)`. The cursor is at the name."""
    variable = statement.variable(name_at(cursor))
    cursor.skip()
    if cursor.word == "(" and variable.parameters:
        statement.flow.blocks[-1].variables.update((one.name, one) for one in variable.parameters)
        targets = [Assignee(one.name) for one in variable.parameters]
        return statement.evaluate(cursor.bracketed(), statement.assign(targets))
    cursor.skip_to(("FOR",))
    if not cursor.take("FOR"):
        return []
    if cursor.peek().kind == "string" or (cursor.traits.packages and statement.flow.find(name_at(cursor))):
        return read_execute(cursor, statement, [Assignee(variable.name)])
    actions = assigned_value(cursor, [Assignee(variable.name)], statement)
    return [replace(one, returns=variable.is_output) if isinstance(one, Evaluate) else one for one in actions]


def read_fetch(cursor: Cursor, statement: CurrentStatement) -> list[Action]:
    cursor.skip_to(("INTO", "BULK"))
    source = statement.flow.find(name_at(cursor, -1))
    if not cursor.take("INTO", "BULK COLLECT INTO"):
        return []
    assignments = statement.assign(read_targets(cursor))
    if source is None:
        return [unknown(assignments, cursor.untraced("a cursor that is declared elsewhere").diagnostic)]
    statement.point.variables[source.name] = source
    return [Evaluate(None, assignments, source)]


def read_query(
    cursor: Cursor, statement: CurrentStatement, into: Sequence[Assignee] = ()
) -> list[Action] | None:
    """A query or write that fills variables, or a routine's result. None for any other."""
    actions = _read_query(cursor.copy(), statement, into)
    if cursor.word not in QUERY_VERBS or not (names := assigned_in_expressions(cursor)):
        return actions
    # Within one statement the resolver follows `@v := a`, so it is asked what the variables hold.
    asking = f"SELECT {', '.join(names)} WHERE EXISTS ({without_into(cursor)[0]}\n)"
    assignments = statement.assign([Assignee(name, replaces=False) for name in names])
    return [*(actions or read_query_or_write(cursor.copy())), evaluation(cursor, asking, assignments)]


def _read_query(cursor: Cursor, statement: CurrentStatement, into: Sequence[Assignee]) -> list[Action] | None:
    if cursor.syntax.optional_semicolons and (updated := updated_variables(cursor)):
        why = cursor.untraced("a variable that UPDATE sets").diagnostic
        return [*read_query_or_write(cursor), unknown(statement.assign(updated), why)]
    if cursor.syntax.optional_semicolons:
        sql, targets = without_item_targets(cursor)
    else:
        sql, targets = without_into(cursor)
    are_variables = all(one.name.startswith("@") or statement.flow.find(one.name) for one in targets)
    if targets and not are_variables and (cursor.syntax.select_into or not statement.in_body):
        return None
    targets = targets or list(into)
    if not targets and (not statement.in_body or cursor.word in WRITE_VERBS):
        return None
    assignments = statement.assign(targets)
    plain = Cursor.head(sql, cursor.traits)
    try:
        actions = list(read_query_or_write(plain.copy()))
    except Unparsable as error:
        lost = [read_failure(plain, error.diagnostic)] if cursor.word in WRITE_VERBS else []
        return [*lost, unknown(assignments, error.diagnostic)]
    last = actions[-1]
    if isinstance(last, Create) and last.kind == "query":
        return [*actions[:-1], Evaluate(last.query, assignments, returns=not targets)]
    return (
        [*actions, Evaluate(last.statement, assignments)] if targets and isinstance(last, Write) else actions
    )
