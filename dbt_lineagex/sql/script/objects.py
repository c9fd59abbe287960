"""Tell what a CREATE, ALTER, CACHE or EXECUTE is about, and hand tables and views on to their readers."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from dbt_lineagex.sql.script import alter
from dbt_lineagex.sql.script.actions import Action, AttachTrigger, DefineTableType, SetSearchPath
from dbt_lineagex.sql.script.bulk_moves import read_copy, read_moved_rows
from dbt_lineagex.sql.script.column_list import read_columns
from dbt_lineagex.sql.script.create import copy_of, named, read_body, read_head
from dbt_lineagex.sql.script.cursor import HEAD_TOKENS, Cursor
from dbt_lineagex.sql.script.dml import may_write, mutation_as_write, read_query_or_write
from dbt_lineagex.sql.script.pipeline_flows import read_flow
from dbt_lineagex.sql.script.semantic_views import with_semantic_query
from dbt_lineagex.sql.script.session import read_schemas
from dbt_lineagex.sql.traits import words

_HARMLESS_OBJECTS = words(
    "ACCESS AGGREGATE CAST CATALOG COLLATION CONFIGURATION CONNECTION CONVERSION DATABASE DEFAULT DOMAIN"
    " EXTENSION FORMAT GROUP INDEX INTEGRATION LANGUAGE LOGIN MACRO MAPPING OPERATOR POLICY PUBLICATION ROLE"
    " SCHEMA SCHEME SEARCH SECRET SEQUENCE SERVER STAGE STATISTICS SUBSCRIPTION TABLESPACE TAG TRANSFORM TYPE"
    " USER VOLUME WAREHOUSE WRAPPER"
)
_PROGRAMS = words("EVENT PACKAGE PIPE PROC PROCEDURE RULE SCRIPT STREAM TASK TRIGGER")
_OBJECTS = _HARMLESS_OBJECTS | _PROGRAMS | words("FUNCTION SYNONYM TABLE VIEW")


def step_to_object(cursor: Cursor) -> list[str]:
    """Step from CREATE to the word that says what is created, and return the words passed."""
    first = cursor.index
    while not cursor.done and cursor.index - first < HEAD_TOKENS:
        is_value = cursor.tokens[cursor.index - 1].word in ("=", "@")
        is_modifier = cursor.at("TABLE FUNCTION", "AGGREGATE FUNCTION")
        if cursor.at("AS", "ON") or (cursor.word in _OBJECTS and not is_value and not is_modifier):
            break
        cursor.index += 1
    return [token.word for token in cursor.tokens[first : cursor.index]]


def read_create(cursor: Cursor) -> Iterable[Action]:
    if cursor.syntax.models and cursor.take("MODEL", "TEMPORARY MODEL"):
        return []
    if cursor.take("FLOW"):
        return read_flow(cursor)
    modifiers = step_to_object(cursor)
    kind = cursor.word
    if kind in ("TABLE", "VIEW"):
        head = read_head(cursor, modifiers)
        if "SEMANTIC" in modifiers or cursor.holds("WITH METRICS"):
            return [with_semantic_query(head, cursor)]
        return read_body(cursor, head, recursive="RECURSIVE" in modifiers)
    if kind == "STREAM" and not cursor.holds("ON STAGE"):
        return [_stream(cursor)]
    if kind == "PIPE" and cursor.holds("AS COPY"):
        cursor.skip_to(("AS",))
        cursor.take("AS COPY")
        return read_copy(cursor)
    if cursor.take("SYNONYM"):
        synonym = named(cursor.name(), "view")
        cursor.take("FOR")
        return [replace(synonym, query=copy_of(cursor))]
    if kind in _PROGRAMS or kind == "FUNCTION" or cursor.at("TYPE BODY"):
        return _program(cursor, modifiers)
    if cursor.syntax.opens_new_schema and cursor.take("SCHEMA IF NOT EXISTS", "SCHEMA"):
        return [SetSearchPath(path=cursor.name())]
    if cursor.holds("AS TABLE (") and cursor.take("TYPE"):
        name = cursor.name()
        cursor.take("AS TABLE")
        return [DefineTableType(name, tuple(read_columns(cursor.bracketed(), typed=True)))]
    nested = kind == "SCHEMA" and cursor.holds("CREATE", "CLONE")
    return [] if kind in _HARMLESS_OBJECTS and not nested else [cursor.untraced()]


def _stream(cursor: Cursor) -> Action:
    """Snowflake's stream is a view of its table's changed rows."""
    cursor.take("STREAM IF NOT EXISTS", "STREAM")
    stream = named(cursor.name(), "view")
    cursor.skip_to(("ON", "CLONE"))
    if cursor.take("ON"):
        cursor.take("DYNAMIC", "EXTERNAL", "EVENT", "ICEBERG")
    cursor.skip()
    return replace(stream, query=copy_of(cursor))


def _program(cursor: Cursor, modifiers: list[str]) -> list[Action]:
    kind = cursor.word
    if kind == "SCRIPT" and {"SCALAR", "SET", "ADAPTER"}.intersection(modifiers):
        return []  # Exasol's user-defined functions.
    if kind == "FUNCTION" and not may_write(cursor):
        return []
    if cursor.holds("EXECUTE FUNCTION", "EXECUTE PROCEDURE"):
        return [_trigger_call(cursor)]
    cursor.take("TYPE BODY", "PACKAGE BODY", kind)
    cursor.take("IF NOT EXISTS")
    noun = "procedure" if kind == "PROC" else kind.lower()
    return [cursor.untraced(f"what the {noun} {'.'.join(cursor.name())} does")]


def _trigger_call(cursor: Cursor) -> AttachTrigger:
    """PostgreSQL's `TRIGGER g AFTER INSERT ON t REFERENCING NEW TABLE AS n ... EXECUTE FUNCTION f()`."""
    cursor.skip_to(("ON",))
    cursor.skip()
    table, transition_tables = cursor.name(), []
    while not cursor.take("EXECUTE FUNCTION", "EXECUTE PROCEDURE") and not cursor.done:
        if cursor.take("TABLE AS", "TABLE"):
            transition_tables.append(cursor.identifier().lower())
        else:
            cursor.skip()
    return AttachTrigger(table, tuple(transition_tables), cursor.name())


def read_alter(cursor: Cursor) -> Iterable[Action]:
    if cursor.take("SESSION SET CURRENT_SCHEMA ="):
        return [SetSearchPath(path=read_schemas(cursor))]
    if cursor.at("SCHEMA") and cursor.holds("RENAME", "TRANSFER", "SWAP"):
        return [cursor.untraced()]
    if write := mutation_as_write(cursor.copy()):
        return read_query_or_write(Cursor(write, cursor.traits))
    if moved := read_moved_rows(cursor.copy()):
        return [moved]
    if _redefines(cursor.copy()):
        return read_create(cursor)
    return alter.read_changes(cursor) if cursor.take(*alter.RELATIONS) else []


def _redefines(cursor: Cursor) -> bool:
    """`ALTER VIEW v AS SELECT ...` does what CREATE does."""
    has_query = "MATERIALIZED" in step_to_object(cursor) or cursor.word != "TABLE"
    cursor.skip_to(("AS", "RENAME", "ADD", "ALTER", "SET", "MODIFY", "OWNER"))
    return cursor.word == "AS" and has_query


def read_cache(cursor: Cursor) -> list[Action]:
    """With a query, Spark's CACHE TABLE makes a temporary view."""
    if not cursor.take("TABLE", "LAZY TABLE") or not cursor.holds("SELECT"):
        return []
    return read_body(cursor, named(cursor.name(), "view", temporary=True))


def read_execute(cursor: Cursor) -> Iterable[Action]:
    if cursor.done or cursor.take("STATEMENT SET"):
        return []
    name = cursor.name()[-1].lower() if cursor.peek().kind in ("word", "name") else ""
    if name == "sp_rename":
        return alter.read_sp_rename(cursor)
    return [] if name.endswith("extendedproperty") or name == "sp_refreshview" else [cursor.untraced()]
