"""A parser that gives up where trying one reading after another would take exponential time."""

from __future__ import annotations

from dbt_lineagex.sql.parser.grammar.interpreted import Parser
from dbt_lineagex.sql.parser.limits import TooMuchBacktracking, budget


class Bounded(Parser):
    _read_again = 0

    def _retreat(self, index: int) -> None:
        if index < self._index:
            self._read_again += self._index - index
            if self._read_again > budget(self._tokens):
                raise TooMuchBacktracking
        super()._retreat(index)
