"""A relation's grain, and how many rows its joins match. What isn't proved is simply not known."""

from typing import Literal, get_args

from dbt_lineagex.data.base import Data

DeclaredBasis = Literal["test", "constraint", "unique_key"]
ClauseBasis = Literal["group_by", "distinct", "row_number", "limit", "set_operation", "one_row"]
"""`one_row` is an aggregate without GROUP BY, or a SELECT without FROM."""

BEHIND_FLAG = "\0row number behind "
"""Before a flag's name, it stands in a key for the `row_number()` that the flag tests."""


class KeyBasis(Data, frozen=True, order=True):
    """What a key rests on."""

    kind: Literal[DeclaredBasis, ClauseBasis]
    node: str = ""
    """Where that is upstream. Empty if it is the node's own."""
    name: str = ""
    """A test's name, a constraint's type, or the CTE or subquery that holds a clause."""


class UniqueKey(Data, frozen=True):
    """Columns in which no two rows are the same. With no columns, there is at most one row."""

    columns: tuple[str, ...]
    nullable: tuple[str, ...] = ()
    """Rows in which one of these is null may repeat, as they may under a `unique` test."""
    rests_on: tuple[KeyBasis, ...] = ()

    @property
    def declared_by(self) -> tuple[KeyBasis, ...]:
        """The node's own tests, constraints and `unique_key` among what it rests on."""
        return tuple(one for one in self.rests_on if not one.node and one.kind in get_args(DeclaredBasis))


class FanOut(Data, frozen=True):
    """What becomes of a node if the rows of one of its tables or joins are repeated."""

    table: str = ""
    """Empty for a join's."""
    rows: bool = False
    """Its own rows are repeated too."""
    columns: tuple[str, ...] = ()
    """Its sums and counts over those rows, and what is computed from them."""


class Join(Data, frozen=True):
    to_one: bool = False
    """Each row before the join matches at most one row of what it brings in."""
    from_one: bool = False
    """Each row that it brings in matches at most one of the rows before it."""
    rests_on: tuple[KeyBasis, ...] = ()
    """Of the key that makes it `to_one`. A semi, anti or as-of join needs none."""
    tables: tuple[str, ...] = ()
    """The nodes behind what it brings in."""
    fan_out: FanOut = FanOut()
    costs_key: bool = False
    """The rows before it had a known key, and it isn't to one."""
    absorbed: bool = False
    """It isn't to one, but a DISTINCT, EXISTS or IN leaves no trace of the rows that it repeats."""
