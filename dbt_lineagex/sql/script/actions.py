"""What a statement does, with its names folded but not yet looked up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.sql.parse import Parsed

NameParts = tuple[str, ...]
RelationKind = Literal["table", "view", "materialized_view", "query"]


@dataclass(frozen=True)
class DeclaredColumn:
    """A column as DDL describes it."""

    name: str
    type: str = ""
    description: str = ""
    origin: Literal["stored", "computed", "metadata"] = "stored"
    expression: str = ""
    computed_from: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    insertable: bool = True
    """It takes a position in an INSERT."""


@dataclass(frozen=True)
class LikeTable:
    """The columns of another relation, in a column list."""

    name: NameParts
    without: frozenset[str] = frozenset()
    """The origins of the columns that are left out."""
    chosen: tuple[tuple[str, str], ...] = ()
    """Only these columns, each with its new name."""
    inherits: bool = False
    """Later changes to the other's columns apply too."""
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
    """Add a column, or else replace what is said of it."""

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
    """Change where names are looked for. None changes nothing; an empty path is the default one."""

    database: str | None = None
    path: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Problem:
    """A problem that belongs to no relation."""

    diagnostic: Diagnostic


Action = Create | Write | Truncate | Alter | Describe | Rename | Drop | DropSchema | SetSearchPath | Problem
