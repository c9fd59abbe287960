"""Read CREATE TABLE and CREATE VIEW, in all their forms."""

from __future__ import annotations

import re

from msgspec.structs import replace
from sqlglot import exp

from dbt_lineagex.sql.normalise import one_line
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.script.actions import (
    Action,
    Create,
    DeclaredColumn,
    LikeTable,
    NameParts,
    Problem,
    RelationKind,
    Write,
)
from dbt_lineagex.sql.script.column_list import read_columns, read_description, read_like, undeclared_columns
from dbt_lineagex.sql.script.cursor import Cursor, blank
from dbt_lineagex.sql.traits import words

QUERY_STARTS = words("SELECT SEL WITH VALUES TABLE FROM PIVOT UNPIVOT")
_TEMPORARY = words("TEMP TEMPORARY VOLATILE")
_AFTER_QUERY = re.compile(
    r"WITH (?:(?:NO )?DATA (?!AS |\( )|(?:CASCADED |LOCAL )?CHECK OPTION |READ ONLY |NO SCHEMA BINDING )"
    r"|DISTRIBUTED (?:BY \( |RANDOMLY |REPLICATED )|COMMENT IS ' $"
)


def read_head(cursor: Cursor, modifiers: list[str]) -> Create:
    """The cursor is at the word TABLE or VIEW, which the modifiers came before."""
    kind: RelationKind = "view" if cursor.word == "VIEW" else "table"
    if kind == "view" and "MATERIALIZED" in modifiers:
        kind = "materialized_view"
    cursor.skip()
    if_absent = bool(cursor.take("IF NOT EXISTS"))
    shared = kind == "table" and cursor.syntax.shared_temporaries
    return named(cursor.name(), kind, bool(_TEMPORARY.intersection(modifiers)) and not shared, if_absent)


def named(name: NameParts, kind: RelationKind, temporary: bool = False, if_absent: bool = False) -> Create:
    temporary = temporary or name[-1].startswith(("#", "@")) or name[:-1] == ("pg_temp",)
    return Create(name, kind, temporary=temporary, if_absent=if_absent)


def read_body(cursor: Cursor, head: Create, recursive: bool = False) -> list[Action]:
    """All that follows the name. If it can't be read, the relation stays, with its columns unknown."""
    try:
        return _Body(cursor, head, recursive).read()
    except Unparsable as error:
        return [replace(head, failure=error.diagnostic)]


def copy_of(cursor: Cursor) -> Parsed:
    """A clone or synonym is `SELECT *` of the name that comes next."""
    first = cursor.index
    cursor.name()
    lines = "\n" * cursor.sql.count("\n", 0, cursor.tokens[first].start)
    return parse(f"{lines}SELECT * FROM {cursor.text_since(first)}", cursor.traits)


def writes_within(query: Parsed | None) -> list[Write]:
    """A query may write too, as in `WITH gone AS (DELETE ... RETURNING *) SELECT ...`."""
    ctes = getattr(query.tree, "ctes", ()) if query else ()
    return [Write((), query)] if any(isinstance(cte.this, exp.DML) for cte in ctes) else []


class _Body:
    def __init__(self, cursor: Cursor, head: Create, recursive: bool) -> None:
        self.cursor = cursor
        self.create = head
        self.recursive = recursive
        self.column_list: Cursor | None = None
        self.before: list[DeclaredColumn | LikeTable] = []
        self.after: list[DeclaredColumn | LikeTable] = []
        self.destination: NameParts = ()
        self.destination_text = ""
        self.format = ""
        self.partition_columns: list[str] = []

    def read(self) -> list[Action]:
        cursor = self.cursor
        self._before_column_list()
        if cursor.word == "(" and cursor.word_after_brackets() not in QUERY_STARTS:
            self.column_list = cursor.bracketed()
        query = self._options()
        if query is None and self.create.kind != "table":
            raise cursor.error("AS and a query")
        typed = query is None and not self.before
        own = read_columns(self.column_list, typed) if self.column_list else []
        create = replace(self.create, columns=(*self.before, *own, *self.after), query=query)
        if self.format in cursor.syntax.partitions_last:
            create = replace(create, last_columns=tuple(self.partition_columns))
        if query and self.destination:
            return [create, self._feed(query)]
        return [*writes_within(query), create, *self._syntax_errors(query)]

    def _before_column_list(self) -> None:
        cursor = self.cursor
        while True:
            if cursor.take("ON CLUSTER", "UUID", "SHARING ="):
                cursor.skip()
            elif cursor.take("TO"):
                first = cursor.index
                self.destination, self.destination_text = cursor.name(), cursor.text_since(first)
            elif cursor.word == ",":
                # Teradata's options, as in `CREATE TABLE t, NO FALLBACK (...)`.
                cursor.skip_to(("(", "AS"))
            elif not (self._description() or cursor.take("COPY GRANTS")):
                return

    def _options(self) -> Parsed | None:
        """Step through the options, up to the query if there is one."""
        cursor = self.cursor
        while not cursor.done:
            if cursor.word == "AS" and cursor.word_after_brackets(1) in QUERY_STARTS:
                cursor.skip()
                return self._query()
            if cursor.at("SELECT", "( SELECT", "WITH RECURSIVE") or self._at_bare_cte():
                return self._query()
            if cursor.take("COPY GRANTS", "COPY TAGS"):
                continue
            if cursor.take("CLONE", "COPY"):
                return copy_of(cursor)
            if cursor.at("USING", "STORED AS"):
                self.format = cursor.peek(1).word if cursor.word == "USING" else "HIVE"
            if cursor.take("STORED AS", "DEFINED AS", "STORE AS", "VALUES FROM"):
                cursor.skip()
            elif cursor.take("AS"):
                self._as_another_table()
            elif not (self._more_columns() or self._description()):
                cursor.skip()
        return None

    def _at_bare_cte(self) -> bool:
        """MySQL needs no AS before the query."""
        cursor = self.cursor
        return cursor.syntax.optional_as and cursor.word == "WITH" and cursor.peek(2).word == "AS"

    def _description(self) -> bool:
        if (description := read_description(self.cursor)) is not None:
            self.create = replace(self.create, description=description)
        return description is not None

    def _as_another_table(self) -> None:
        cursor = self.cursor
        if cursor.word == "EXECUTE":
            raise Unparsable(cursor.unsupported("a prepared statement is not traced"))
        if self.create.kind != "table" or not cursor.syntax.as_copies_table:
            if cursor.take("NODE", "EDGE", "FILETABLE"):
                return
            raise cursor.error("a query")
        name = cursor.name()
        if cursor.word != "(":
            self.before.append(LikeTable(name))

    def _more_columns(self) -> bool:
        cursor = self.cursor
        if cursor.take("LIKE"):
            self.before.append(read_like(cursor))
        elif cursor.take("PARTITION OF"):
            self.before.append(LikeTable(cursor.name(), inherits=True))
        elif cursor.take("INHERITS"):
            self.before += [LikeTable(parent.name(), inherits=True) for parent in cursor.listed()]
        elif cursor.at("PARTITIONED BY ("):
            # Hive declares partition columns here, with types. Others only name columns or expressions.
            cursor.take("PARTITIONED BY")
            for item in cursor.bracketed().items():
                if item.peek(1).kind == "word":
                    self.after += read_columns(item, typed=True)
                elif item.peek(1).kind == "end":
                    self.partition_columns.append(item.identifier())
        else:
            return False
        return True

    def _query(self) -> Parsed:
        cursor = self.cursor
        start, end = cursor.peek().start, self._query_end()
        if not self.recursive:
            return cursor.parse(start, end)
        # PostgreSQL's RECURSIVE VIEW is short for a recursive CTE of the same name.
        name = '"{}"'.format(self.create.name[-1].replace('"', '""'))
        columns = one_line(self.column_list.copy().skip_to(), cursor.syntax) if self.column_list else ""
        body = blank(cursor.sql[:start]) + cursor.sql[start:end]
        return parse(f"WITH RECURSIVE {name} ({columns}) AS ({body}) SELECT * FROM {name}", cursor.traits)

    def _query_end(self) -> int:
        """The offset at which the query ends: before any WITH NO DATA, WITH CHECK OPTION or the like."""
        cursor = self.cursor
        first, depth = cursor.index, 0
        for index, token in enumerate(cursor.tokens[first + 1 :], first + 1):
            depth += (cursor.tokens[index - 1].word == "(") - (token.word == ")")
            if depth or token.word not in ("WITH", "DISTRIBUTED", "COMMENT"):
                continue
            ahead = cursor.tokens[index : index + 5]
            said = "".join(
                "' " if one.kind == "string" else f"{one.word} " for one in ahead if one.kind != "end"
            )
            if _AFTER_QUERY.match(said) or (said == "COMMENT ' " and cursor.syntax.comment_after_query):
                cursor.index = index
                self._description()
                return cursor.tokens[index - 1].end
        return len(cursor.sql)

    def _feed(self, query: Parsed) -> Write:
        """ClickHouse's `MATERIALIZED VIEW v TO t` inserts into t, by the names of the query's columns."""
        selects = getattr(query.tree, "selects", [])
        names = ", ".join(f"`{select.alias_or_name}`" for select in selects)
        listed = f"({names})" if all(select.alias_or_name not in ("", "*") for select in selects) else ""
        statement = parse(f"INSERT INTO {self.destination_text} {listed} {query.sql}", query.traits)
        return Write(self.destination, statement)

    def _syntax_errors(self, query: Parsed | None) -> list[Problem]:
        if query is None and self.cursor.syntax.checked_tables:
            try:
                table = parse(self.cursor.sql, self.cursor.traits).tree
            except Unparsable as error:
                return [Problem(error.diagnostic)]
            if not self.before:
                return [Problem(problem) for problem in undeclared_columns(table, self.cursor)]
        return []
