"""Where sqlglot's parser falls short of SQLite."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.workarounds import skips, workaround


class Workarounds(CommonWorkarounds):
    conflict_choice = skips("OR any", "update or ignore t set a = b", after="UPDATE")

    @workaround("insert into t (a) values (1) on conflict (id) do nothing on conflict do update set b = c")
    def _parse_on_conflict(self) -> exp.OnConflict | None:
        """The assignments and conditions of several ON CONFLICT clauses add up."""
        first = super()._parse_on_conflict()
        while first and (other := super()._parse_on_conflict()):
            conditions = filter(None, map(other.args.get, ("index_predicate", "where")))
            for key in (*(other.args.get("conflict_keys") or ()), *conditions):
                first.append("conflict_keys", key)
            for assignment in other.expressions:
                first.append("expressions", assignment)
        return first

    @workaround("select a, x from t, u using (id)")
    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        """A comma is a JOIN like any other, and takes ON and USING."""
        if not self._match(TokenType.COMMA):
            return super()._parse_join(*args, **kwargs)
        join = exp.Join(this=self._parse_table(), kind="CROSS")
        if self._match(TokenType.USING):
            join.set("using", self._parse_using_identifiers())
        elif self._next.text.upper() != "CONFLICT" and self._match(TokenType.ON):
            join.set("on", self._parse_disjunction())
        return join
