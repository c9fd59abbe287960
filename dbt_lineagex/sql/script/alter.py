"""Read the statements that change, rename, describe or drop a relation."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineagex.sql.names import stored_name
from dbt_lineagex.sql.script.actions import (
    Action,
    Alter,
    Change,
    DeclaredColumn,
    Describe,
    Drop,
    DropColumn,
    DropConstraint,
    DropSchema,
    NameParts,
    Problem,
    PutColumn,
    Rename,
    RenameColumn,
    Truncate,
)
from dbt_lineagex.sql.script.column_list import is_constraint, read_column, read_description, read_key
from dbt_lineagex.sql.script.cursor import Cursor, phrases
from dbt_lineagex.sql.traits import words

RELATIONS = phrases(
    "TABLE, TABLES, VIEW, MATERIALIZED VIEW, MATERIALIZED TABLE, FOREIGN TABLE, EXTERNAL TABLE,"
    " DYNAMIC TABLE, ICEBERG TABLE, TEMPORARY TABLE, TEMPORARY VIEW, SYNONYM"
)

_VERBS = words("ADD ALTER CHANGE DROP MODIFY RENAME")
_HARMLESS = words(
    "ALGORITHM ANALYZE ATTACH AUTO_INCREMENT CHECK CLUSTER COMMENT CONVERT DEFAULT DETACH DISABLE ENABLE"
    " ENGINE FORCE INHERIT LOCK NO NOCHECK ORDER OWNER REPLICA RESET SET UNSET VALIDATE WITH"
)
_MOVES_ROWS = ("EXCHANGE", "REPLACE", "UPDATE", "MODIFY QUERY")
_NO_COLUMN = phrases(
    "PARTITION, SUBPARTITION, IF NOT EXISTS PARTITION, IF EXISTS PARTITION, SYSTEM VERSIONING, ROW ACCESS,"
    " ROW FILTER, ALL ROW, SEARCH OPTIMIZATION, DATA METRIC, CLUSTERING KEY, DISTRIBUTION KEYS, DISTRIBUTED,"
    " UNUSED COLUMNS, CHECK, DEFAULT, TTL, ORDER BY, SETTING, DISTKEY, DISTSTYLE, SORTKEY"
)


def read_changes(cursor: Cursor) -> Iterator[Action]:
    """The cursor is after ALTER TABLE or ALTER VIEW."""
    cursor.take("IF EXISTS")
    cursor.take("ONLY")
    name = cursor.name()
    cursor.take("*")
    if cursor.take("ON CLUSTER"):
        cursor.skip()
    verb = ""
    for item in cursor.items():
        if item.word in _VERBS and not item.at("MODIFY QUERY"):
            verb = item.take(item.word)
        # In `ADD a int, b int` and `DROP COLUMN a, b`, one verb holds for all the items.
        elif verb not in ("ADD", "DROP") or (item.word in _HARMLESS and not _names_column(item)):
            verb = ""
        if verb == "RENAME":
            yield from _rename(name, item)
        elif verb == "DROP" and item.word == "CONSTRAINT":
            verb = ""
            yield Alter(name, _dropped_constraint(item))
        elif verb:
            yield from (Alter(name, change) for change in _changes(verb, item))
        else:
            yield from _other(name, item)


def _names_column(item: Cursor) -> bool:
    """Whether the item is a column, as in `ADD a int, comment text`, and not `COMMENT 'x'`."""
    if item.word not in ("COMMENT", "OWNER", "ENGINE", "CLUSTER", "ALGORITHM"):
        return False
    return item.peek(1).kind != "string" and item.peek(1).word not in ("=", "TO", "ON", "BY")


def _rename(name: NameParts, item: Cursor) -> Iterator[Action]:
    if item.take("TO", "AS"):
        yield Rename(name, item.name())
    elif item.word not in ("CONSTRAINT", "INDEX", "KEY", "PARTITION") or item.peek(1).word == "TO":
        item.take("COLUMN")
        item.take("IF EXISTS")
        first = item.name()
        if not item.take("TO"):
            yield Rename(name, first)
        elif len(first) == 1:
            yield Alter(name, RenameColumn(first[0], item.identifier()))


def _other(name: NameParts, item: Cursor) -> Iterator[Action]:
    if item.take("SET SCHEMA"):
        yield Rename(name, (item.identifier(), name[-1]))
    elif item.take("SWAP WITH"):
        yield Rename(name, item.name(), swap=True)
    elif item.take("SET UNUSED"):
        yield from (Alter(name, change) for change in _changes("DROP", item))
    elif item.at(*_MOVES_ROWS):
        yield Problem(item.unsupported(f"ALTER TABLE ... {item.word} is not traced"))
    else:
        item.take("SET")
        if description := read_description(item):
            yield Describe(name, description)


def _changes(verb: str, item: Cursor) -> Iterator[Change]:
    if not item.take("COLUMN", "COLUMNS") and _is_other_object(item):
        if verb == "ADD" and is_constraint(item):
            key = read_key(item)
            yield from (
                PutColumn(DeclaredColumn(name, keys=(key,)), adds=False) for name in key.columns if name
            )
        elif verb == "DROP" and item.word in ("PRIMARY", "UNIQUE", "INDEX", "KEY"):
            yield DropConstraint("")
        return
    for one in item.listed():
        if_absent = one.take("IF NOT EXISTS", "IF EXISTS") == "IF NOT EXISTS"
        # `DROP COLUMN address.zip` changes a field of a struct, and not the table's columns.
        if one.peek(1).word == "." or (one is not item and is_constraint(one)):
            continue
        if verb == "DROP":
            yield DropColumn(one.identifier())
        elif verb == "ADD":
            added = read_column(one)
            yield PutColumn(added.column) if if_absent else added
        elif verb == "CHANGE" and one.peek(1).word not in ("TYPE", "COMMENT", "FIRST", "AFTER"):
            old, changed = one.identifier(), read_column(one)
            yield RenameColumn(old, changed.column.name)
            yield replace(changed, adds=False)
        else:
            yield from _redefinition(verb, one)


def _dropped_constraint(item: Cursor) -> DropConstraint:
    item.take("CONSTRAINT")
    item.take("IF EXISTS")
    return DropConstraint(item.word)


def _is_other_object(item: Cursor) -> bool:
    if item.word == "WATERMARK":
        return item.syntax.watermarks
    indexes = item.word in ("INDEX", "PROJECTION", "KEY", "UNIQUE") and item.syntax.inline_indexes
    return indexes or is_constraint(item) or bool(item.at(*_NO_COLUMN))


def _redefinition(verb: str, item: Cursor) -> Iterator[Change]:
    """ALTER COLUMN and MODIFY matter for a new type, description or position."""
    first = item.index
    name = item.identifier()
    if item.take("SET DATA TYPE", "TYPE"):
        yield PutColumn(DeclaredColumn(name, item.skip_to(("USING", "COLLATE"))), adds=False)
    elif item.take("SET INVISIBLE", "ADD HIDDEN"):
        yield PutColumn(DeclaredColumn(name, hidden=True), adds=False)
    elif item.take("SET VISIBLE", "DROP HIDDEN", "REMOVE MATERIALIZED", "REMOVE ALIAS"):
        yield PutColumn(DeclaredColumn(name), adds=False, shows=True)
    elif item.take("SET"):
        if description := read_description(item):
            yield PutColumn(DeclaredColumn(name, description=description), adds=False)
    elif item.word not in ("ADD", "DROP", "RESET", "RESTART", "UNSET", "REMOVE") or verb == "CHANGE":
        item.index = first
        yield replace(read_column(item), adds=False)


def read_comment(cursor: Cursor) -> Iterator[Action]:
    """COMMENT ON a relation or a column. The cursor is after COMMENT."""
    cursor.take("IF EXISTS")
    cursor.take("ON")
    if not (subject := cursor.take("COLUMN", *RELATIONS)):
        return
    name = cursor.name()
    if not cursor.take("IS") or cursor.word == "NULL":
        return
    if subject != "COLUMN":
        yield Describe(name, cursor.string())
    elif len(name) > 1:
        yield Alter(name[:-1], PutColumn(DeclaredColumn(name[-1], description=cursor.string()), adds=False))


def read_drop(cursor: Cursor) -> Iterator[Action]:
    subject = cursor.take(*RELATIONS, "SCHEMA", "DATABASE")
    if_present = bool(cursor.take("IF EXISTS"))
    cascade = cursor.tokens[-2].word == "CASCADE"
    if subject in RELATIONS:
        yield from (Drop(item.name(), if_present, cascade) for item in cursor.items())
    elif subject == "SCHEMA" or (subject and not cursor.traits.has_databases):
        yield from (DropSchema(item.name()) for item in cursor.items())


def read_truncate(cursor: Cursor) -> Iterator[Action]:
    cursor.take("TABLE")
    cursor.take("IF EXISTS")
    for item in cursor.items():
        item.take("ONLY")
        yield Truncate(item.name())


def read_rename(cursor: Cursor) -> Iterator[Action]:
    """`RENAME [TABLE] a TO b, c TO d`. The cursor is after RENAME."""
    if cursor.take("USER", "ROLE", "CONNECTION"):
        return
    cursor.take("TABLE", "VIEW", "OBJECT")
    for item in cursor.items():
        name = item.name()
        if not item.take("TO", "AS"):
            raise item.error("TO")
        yield Rename(name, item.name())


def read_sp_rename(cursor: Cursor) -> Iterator[Action]:
    """T-SQL's `sp_rename 's.t.old', 'new', 'COLUMN'`. The cursor is at the arguments."""
    named, positions = {}, ("@OBJNAME", "@NEWNAME", "@OBJTYPE")
    for position, item in zip(positions, cursor.items(), strict=False):
        key = item.take(*(f"{name} =" for name in positions)).removesuffix(" =") or position
        named[key] = item.string()
    if not named.keys() >= set(positions[:2]):
        raise cursor.error("the old name and the new one")
    old, new = stored_name(named["@OBJNAME"], cursor.traits), named["@NEWNAME"]
    kind = named.get("@OBJTYPE", "COLUMN" if len(old) == 3 else "OBJECT").upper()
    if kind == "COLUMN" and len(old) > 1:
        yield Alter(old[:-1], RenameColumn(old[-1], new))
    elif kind == "OBJECT":
        yield Rename(old, (new,))
