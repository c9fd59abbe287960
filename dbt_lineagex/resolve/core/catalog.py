"""What the resolver asks of its surroundings."""

from __future__ import annotations

from typing import Protocol

from dbt_lineagex.data.resolution import Table


class Catalog(Protocol):
    def table(self, parts: tuple[str, ...]) -> Table:
        """The relation of this (already folded) name; an incomplete one if nothing is known of it."""

    def function_columns(self, name: str) -> tuple[str, ...] | None:
        """The result columns of a user-defined table function, by its lower-case name as written."""

    def aggregates(self, name: str) -> bool:
        """Whether a user-defined function, by its bare lower-case name, is declared as an aggregate."""
