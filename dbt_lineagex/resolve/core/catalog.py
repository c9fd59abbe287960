"""What the resolver asks of its surroundings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from dbt_lineagex.data.lineage import Function
from dbt_lineagex.data.resolution import Table


class Catalog(Protocol):
    def table(self, parts: tuple[str, ...]) -> Table:
        """The relation of this (already folded) name; an incomplete one if nothing is known of it."""

    def functions(self, name: str) -> Sequence[Function]:
        """The user's declarations that a call may mean, by its lower-case name, qualified as written."""


def result_columns(declared: Sequence[Function]) -> tuple[str, ...]:
    """Those of a user's table function. Empty if they are not known, or if its declarations disagree."""
    results = {function.result_columns for function in declared}
    return results.pop() if len(results) == 1 else ()
