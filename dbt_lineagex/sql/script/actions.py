"""What a statement does, with its names folded but not yet looked up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.project import StoredColumn
from dbt_lineagex.sql.parse import Parsed

NameParts = tuple[str, ...]
RelationKind = Literal["table", "view", "materialized_view", "query"]


class DeclaredColumn(StoredColumn, frozen=True):
    """A column as DDL describes it."""

    description: str = ""
    origin: Literal["stored", "computed", "metadata"] = "stored"
    expression: str = ""
    computed_from: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    """The functions in its expression that the parser doesn't know."""
    known_calls: tuple[str, ...] = ()
    """The others, which the user may have declared all the same."""


@dataclass(frozen=True)
class LikeTable:
    """The columns of another relation, in a column list."""

    name: NameParts
    without: frozenset[str] = frozenset()
    """Columns whose `origin` is one of these are left out."""
    chosen: tuple[tuple[str, str], ...] = ()
    """Only these columns, each with its new name."""
    inherits: bool = False
    """Columns that the other relation gains or loses later are gained or lost here too."""
    offset: int = field(default=0, compare=False)
    """Where the name stands in its statement."""


@dataclass(frozen=True)
class Create:
    name: NameParts
    """Empty for a bare query, until it is named after its file."""
    kind: RelationKind
    columns: tuple[DeclaredColumn | LikeTable, ...] = ()
    query: Parsed | None = None
    temporary: bool = False
    if_absent: bool = False
    description: str = ""
    failure: Diagnostic | None = None
    """Why its columns and their sources are unknown."""


@dataclass(frozen=True)
class Write:
    """INSERT, UPDATE, MERGE or DELETE. The resolver finds all of its targets; `target` is the first."""

    target: NameParts
    statement: Parsed | None = None
    failure: Diagnostic | None = None


@dataclass(frozen=True)
class Truncate:
    name: NameParts


@dataclass(frozen=True)
class PutColumn:
    """Add a column or, without `adds`, change its type, description or position."""

    column: DeclaredColumn
    adds: bool = True
    first: bool = False
    after: str = ""


@dataclass(frozen=True)
class DropColumn:
    name: str


@dataclass(frozen=True)
class RenameColumn:
    name: str
    new_name: str


Change = PutColumn | DropColumn | RenameColumn


@dataclass(frozen=True)
class Alter:
    name: NameParts
    change: Change


@dataclass(frozen=True)
class Describe:
    name: NameParts
    description: str


@dataclass(frozen=True)
class Rename:
    name: NameParts
    new_name: NameParts
    """Without a schema, it stays in its own."""
    swap: bool = False


@dataclass(frozen=True)
class Drop:
    name: NameParts
    if_present: bool
    cascade: bool


@dataclass(frozen=True)
class DropSchema:
    name: NameParts


@dataclass(frozen=True)
class SetSearchPath:
    """USE, OPEN SCHEMA and the like. None changes nothing; an empty path is the default one."""

    database: str | None = None
    path: tuple[str, ...] | None = None


@dataclass(frozen=True)
class DeclareVariables:
    """Later statements name these as they do columns."""

    names: frozenset[str]


@dataclass(frozen=True)
class DeclareFunction:
    function: Function
    """Without its path and line."""
    jars: tuple[str, ...]
    """Those of its USING clause."""


@dataclass(frozen=True)
class AddJar:
    jar: str


@dataclass(frozen=True)
class Problem:
    """A problem that belongs to no relation."""

    diagnostic: Diagnostic


Action = (
    Create
    | Write
    | Truncate
    | Alter
    | Describe
    | Rename
    | Drop
    | DropSchema
    | SetSearchPath
    | DeclareVariables
    | DeclareFunction
    | AddJar
    | Problem
)
