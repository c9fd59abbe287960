"""A script's statements, each read by its verb. All that needs them gets them here.

One that can't carry lineage is skipped. One that might, in a way that we don't follow, is reported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import structs

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.project import Script
from dbt_lineagex.sql.guard import guarded
from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.parse import Unparsable
from dbt_lineagex.sql.parser.limits import too_long
from dbt_lineagex.sql.script import alter, bulk_moves, objects, pipeline_flows, session
from dbt_lineagex.sql.script.actions import Action, Create, DefineRoutine, Evaluate, Problem, Write
from dbt_lineagex.sql.script.create import QUERY_STARTS
from dbt_lineagex.sql.script.cursor import Cursor
from dbt_lineagex.sql.script.declare_function import read_function_or_jar
from dbt_lineagex.sql.script.dml import WRITE_VERBS, read_query_or_write
from dbt_lineagex.sql.script.flow import Block, Flow, Variable
from dbt_lineagex.sql.script.routines.current_statement import CurrentStatement
from dbt_lineagex.sql.script.routines.declare_statements import declare_parameters
from dbt_lineagex.sql.script.routines.heads import Head, read_routine_head
from dbt_lineagex.sql.script.routines.pieces import part_of, pieces_of
from dbt_lineagex.sql.script.routines.plain_sql import Assignee, names_in, plain_sql
from dbt_lineagex.sql.script.routines.procedural import BUILT_IN_VARIABLES, may_be_procedural, read_procedural
from dbt_lineagex.sql.script.split import StatementText, is_bare_block, split
from dbt_lineagex.sql.script.unreadable import flaw_of, read_failure
from dbt_lineagex.sql.traits import Traits, words

_HARMLESS = words(
    "ABORT ADD ANALYSE ANALYZE ASSERT ATTACH AUDIT BACKUP BREAK BULK CHECKPOINT CLOSE CLUSTER COLLECT"
    " COMMIT COMPUTE CONTINUE DBCC DEALLOCATE DENY DESC DESCRIBE DETACH DISABLE DISCARD ENABLE END"
    " EXPLAIN FETCH FLUSH GOTO GRANT IMPORT INSTALL ITERATE LEAVE LISTEN LOAD LOCK MSCK NOTIFY"
    " OPTIMIZE PRAGMA PRINT PURGE RAISE RAISERROR REASSIGN RECOMPRESS REFRESH REINDEX RELEASE REMOVE"
    " REORGANIZE RETURN REVOKE ROLLBACK SAVE SAVEPOINT SECURITY SHOW START STOP THROW UNCACHE UNLISTEN"
    " UNLOCK UNSET VACUUM WAITFOR"
    # Left of Flink's `COMPILE PLAN ... FOR` and `STATEMENT SET BEGIN` once their INSERTs are split off.
    " COMPILE STATEMENT"
)
_DEEPEST_BODY = 8
"""Dynamic SQL may run a string that runs itself."""
_CLIENT_COMMANDS = words("CLEAR EXIT HELP QUIT")

_READERS: dict[str, Callable[[Cursor], Iterable[Action]]] = {
    "ALTER": objects.read_alter,
    "CACHE": objects.read_cache,
    "COMMENT": alter.read_comment,
    "COPY": bulk_moves.read_copy,
    "CREATE": objects.read_create,
    "DROP": alter.read_drop,
    "EXEC": objects.read_execute,
    "EXECUTE": objects.read_execute,
    "EXPORT": bulk_moves.read_export,
    "OPEN": session.read_open,
    "RENAME": alter.read_rename,
    "RESET": session.read_reset,
    "SET": session.read_set,
    "TRUNCATE": alter.read_truncate,
    "UNLOAD": bulk_moves.read_unload,
    "USE": session.read_use,
}
"""Each gets a cursor that is after the verb."""


class ScriptStatement(NamedTuple):
    source: StatementText
    actions: tuple[Action, ...]
    """Empty if it has no bearing on lineage, like GRANT."""
    body: tuple[ScriptStatement, ...] = ()
    """The statements of a routine or a block, or those of dynamic SQL."""
    head: str | None = None
    """A routine's or block's text without its body."""

    def with_body(self) -> Iterator[ScriptStatement]:
        yield self
        for statement in self.body:
            yield from statement.with_body()


# Listing functions, analysing and reviewing all ask for the same scripts. An entry goes when its script does.
_ALREADY_READ: WeakKeyDictionary[Script, dict[Traits, list[ScriptStatement]]] = WeakKeyDictionary()


ReadStatement = Callable[[StatementText, Traits], list[Action]]


def statements_of(script: Script, traits: Traits, read: ReadStatement | None = None) -> list[ScriptStatement]:
    """`read` is a quicker `read_statement`, for the statements outside of routines."""
    by_dialect = _ALREADY_READ.setdefault(script, {})
    if traits not in by_dialect:
        by_dialect[traits] = _ScriptReader(traits, read=read).script(script.text)
    return by_dialect[traits]


class _ScriptReader:
    """Reads the statements of one script or routine, in their order."""

    def __init__(
        self, traits: Traits, flow: Flow | None = None, depth: int = 0, read: ReadStatement | None = None
    ) -> None:
        self.read = read or read_statement
        self.traits = traits
        self.flow = flow or Flow()
        self.depth = depth
        """How many bodies it is inside of."""

    def script(self, text: str) -> list[ScriptStatement]:
        return [self._statement(source) for source in split(text, self.traits)]

    def _statement(self, source: StatementText, into: Sequence[Assignee] = ()) -> ScriptStatement:
        blocks = len(self.flow.blocks)
        found = guarded(self._unguarded, source, into)
        if len(self.flow.blocks) <= blocks:
            self.flow.end_statement()
        if isinstance(found, Diagnostic):
            return ScriptStatement(source._replace(point=self.flow.point()), (Problem(found),))
        return found

    def _unguarded(self, source: StatementText, into: Sequence[Assignee]) -> ScriptStatement:
        head = Cursor.head(source.text, self.traits)
        if not source.flaw and not too_long(source.text) and self.depth < _DEEPEST_BODY:
            if routine := read_routine_head(head.copy()):
                return self._routine(source, routine, read_function_or_jar(head))
            if not self.depth and is_bare_block(head.tokens, head.syntax):
                return ScriptStatement(source, (), self._body(source), "")
            if self.depth or self.flow.has_variables or may_be_procedural(head):
                return self._procedural(source, head.whole(), into)
        return ScriptStatement(source._replace(point=self.flow.point()), (*self.read(source, self.traits),))

    def _procedural(self, source: StatementText, cursor: Cursor, into: Sequence[Assignee]) -> ScriptStatement:
        point = self.flow.point(names_in(cursor))
        statement = CurrentStatement(source, self.flow, point, in_body=bool(self.depth))
        try:
            if (sql := plain_sql(cursor, point.variables)) != source.text:
                cursor = Cursor(sql, self.traits)
            actions = read_procedural(cursor.copy(), statement, into)
            if actions is None:
                actions = read_statement(source._replace(text=sql), self.traits)
        except Unparsable as error:
            actions = [read_failure(cursor, error.diagnostic)]
        body = (one for run in statement.dynamic for one in self._body(run.text, run.parameters, run.into))
        return ScriptStatement(source._replace(point=point), tuple(actions), tuple(body))

    def _routine(self, source: StatementText, head: Head, declared: list[Action]) -> ScriptStatement:
        flow = Flow(head.routine) if head.routine else self.flow
        statement = CurrentStatement(source, flow, flow.point(), in_body=True)
        actions = [*head.actions, *declared]
        if head.routine:
            parameters = ", ".join(normalised(one.copy().skip_to(), one.syntax) for one in head.parameters)
            actions += declare_parameters(head.parameters, statement, head.routine.parameters)
            if self.flow.point().routine is None:
                actions.insert(0, DefineRoutine(parameters))
        for name in head.rows:
            row = flow.declare(name)
            row.is_record = row.is_trigger_row = True
            actions.append(Evaluate(None, statement.assign([Assignee(name)])))
        text = source.text[head.start :] if head.quoted is None else head.quoted
        reader = _ScriptReader(self.traits, flow, self.depth)
        body = reader._body(part_of(source, head.start, text), declaring=head.declaring)
        is_function = head.routine and head.routine.kind == "function" and not head.rows
        if is_function and not any(map(_may_change_data, body)):
            # What looked like a write is in a string, as for `dblink_exec`.
            actions += read_statement(source, self.traits)[:1]
        around = source.text[: head.start] + source.text[head.end - 1 :] * (head.quoted is not None)
        return ScriptStatement(source._replace(point=statement.point), tuple(actions), body, around)

    def _body(
        self,
        text: StatementText,
        parameters: dict[str, Variable] | None = None,
        into: Sequence[Assignee] = (),
        *,
        declaring: bool = False,
    ) -> tuple[ScriptStatement, ...]:
        flow, outside = self.flow, list(self.flow.blocks)
        built_in = {name: Variable(name) for name in BUILT_IN_VARIABLES if not self.depth}
        flow.enter(Block(declaring=declaring, variables=built_in | (parameters or {})))
        reader = _ScriptReader(self.traits, flow, self.depth + 1)
        is_routine = parameters is not None and read_routine_head(Cursor.head(text.text, self.traits))
        pieces = (
            [text] if is_routine else pieces_of(text, self.traits.syntax, lambda: flow.blocks[-1].declaring)
        )
        body = tuple(reader._statement(piece, into) for piece in pieces)
        flow.blocks = outside
        return body


def _may_change_data(statement: ScriptStatement) -> bool:
    return bool(statement.body) or any(
        not isinstance(one, Evaluate) or one.failure for one in statement.actions
    )


def with_parsed(action: Action, **fields: Any) -> Action:
    """With these fields set in the query or the write that it holds, if it holds one."""
    if isinstance(action, Create) and action.query:
        return structs.replace(action, query=replace(action.query, **fields))
    if isinstance(action, Write) and action.statement:
        return structs.replace(action, statement=replace(action.statement, **fields))
    return action


def read_statement(source: StatementText, traits: Traits) -> list[Action]:
    """Positions in diagnostics are within the statement."""
    head = Cursor.head(source.text, traits)
    # A function is listed even if its body can't be read.
    declared = read_function_or_jar(head)
    if source.flaw:
        return [read_failure(head, flaw_of(source, traits)), *declared]
    try:
        return [*_by_verb(head.copy()), *declared]
    except Unparsable as error:
        return [read_failure(head, error.diagnostic), *declared]


def _by_verb(head: Cursor) -> Iterable[Action]:
    verb = head.word
    # In `SELECT :id` the colon begins a bind variable.
    is_label = head.peek(1).word == ":" and not (verb in WRITE_VERBS or verb in QUERY_STARTS)
    if verb in _HARMLESS or head.at("UPDATE STATISTICS") or is_label:
        return []
    if problem := too_long(head.sql):
        raise Unparsable(problem)
    if verb in _READERS or head.at("REPLACE TABLE", "REPLACE VIEW"):
        cursor = head.whole()
        cursor.skip()
        return _READERS.get(verb, objects.read_create)(cursor)
    if head.at(*pipeline_flows.CHANGE_CAPTURES):
        return pipeline_flows.read_changes(head.whole())
    if head.at(*bulk_moves.INTO_DIRECTORY):
        return bulk_moves.read_directory(head.whole())
    if verb in WRITE_VERBS or verb in QUERY_STARTS or verb == "(":
        setting = session.read_set_config(head.copy())
        return [setting] if setting else read_query_or_write(head)
    if verb == "BEGIN":
        return session.untraced_if_it_queries(head.whole())
    if head.syntax.unknown_statements_fail and verb != "CALL":
        return [] if verb in _CLIENT_COMMANDS else [Problem(head.error("a statement").diagnostic)]
    return [head.untraced()]
