"""What the resolver is told about a relation, and what it answers for one statement."""

from typing import Literal

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.grain import FanOut, UniqueKey
from dbt_lineagex.data.lineage import Clause, Column, Edge, Function, Read, Step
from dbt_lineagex.data.project import StoredColumn

Domain = Literal["", "int", "bigint", "exact"]
"""As much of a type as decides which casts keep its values apart. An `exact` one loses nothing as text."""


class TableColumn(StoredColumn, frozen=True):
    identity: str = ""
    """What fingerprints call it, if not its name: a diff passes a renamed column's old name."""
    shape: str = ""
    """As in a resolution's `shapes`."""
    domain: Domain = ""


class Table(Data, frozen=True):
    """A relation as its readers see it. This is all of it that a reader's result depends on."""

    id: str
    columns: tuple[TableColumn, ...] = ()
    complete: bool = True
    """If not, a name that it doesn't list may still be its column."""
    identity: str = ""
    """What fingerprints call it, if not its id: a dbt id is the same in every environment."""
    missing: bool = False
    """Nothing defines it, and the engine has no tables but those that its scripts define."""
    keys: tuple[UniqueKey, ...] = ()
    """Its grain. What each key rests on names its node, even where that is this one."""
    lists_constraints: bool = False
    """It has no primary or unique constraint but those among its `keys`."""
    shards: tuple[tuple[str, ...], ...] = ()
    """If it is a wildcard such as `events_*`, the names of the tables to read in its place."""

    @property
    def constrained_columns(self) -> list[str]:
        """Those that may be in a primary or unique constraint."""
        if not self.lists_constraints:
            return [column.name for column in self.columns]
        own = (
            key
            for key in self.keys
            for one in key.rests_on
            if (one.kind, one.node) == ("constraint", self.id)
        )
        return [name for key in own for name in key.columns]


class Remainder(Data, frozen=True):
    """The unlisted columns of an incomplete relation, which a star passes on by name."""

    node: str
    excluded: tuple[str, ...] = ()
    rival: bool = False
    """The star covers other incomplete relations beside it, so a name may belong to any of them."""


class Resolution(Data, frozen=True):
    """One statement's lineage. It can be stored and reloaded by itself."""

    columns: tuple[Column, ...] = ()
    complete: bool = True
    remainders: tuple[Remainder, ...] = ()
    tables: tuple[str, ...] = ()
    referenced: tuple[Edge, ...] = ()
    steps: tuple[Step, ...] = ()
    clauses: tuple[Clause, ...] = ()
    rows: str = ""
    reads: tuple[Read, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    shapes: tuple[tuple[str, str], ...] = ()
    """For each column that is a struct or array which the SQL builds, the names of its fields, as JSON."""
    functions: tuple[Function, ...] = ()
    """Those that its header declares."""
    failure: str = ""
    """The diagnostic code that says why nothing else is known."""
    keys: tuple[UniqueKey, ...] = ()
    """Those that the query guarantees."""
    flag_keys: tuple[UniqueKey, ...] = ()
    """Those that include the row number behind a flag. That is no column, so only readers learn of them."""
    fan_outs: tuple[FanOut, ...] = ()
