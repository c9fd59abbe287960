"""Where repeated rows would show: in a query's own rows, or in its sums and counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.data.grain import FanOut, Join
from dbt_lineagex.data.traversal import deepest_first, reachable
from dbt_lineagex.resolve.core.relations import Field
from dbt_lineagex.resolve.core.rows import RowClause, Rows
from dbt_lineagex.resolve.core.scope import Walk
from dbt_lineagex.resolve.core.values import PendingStep
from dbt_lineagex.resolve.keys.filters import picks_one_row
from dbt_lineagex.resolve.keys.joins import JoinMatch

_Input = Rows | RowClause
"""A table's rows, or a join."""
_Reached = tuple[Rows, Rows | None]
"""Some rows, and those of the DISTINCT, EXISTS or IN above them that may absorb their repeats."""


class FanOuts:
    def __init__(self, rows: Rows, fields: Sequence[Field], walk: Walk) -> None:
        self._walk = walk
        self._ids = {name: table for table, one in walk.tables.items() for name in one.rows.scans}
        self._behind: dict[Rows, frozenset[_Input]] = {}
        subqueries = (one for field in fields for one in field.value.rows)
        self._roots: list[_Reached] = [(one, None) for one in (rows, *subqueries)]
        self._in_rows = self._inputs(rows)
        self._in_columns: dict[_Input, list[str]] = {}
        summed = self._summed_by_steps(fields) if walk.sums else {}
        for field in fields if summed else ():
            for one in summed.get(field.value.step, ()):
                self._in_columns.setdefault(one, []).append(field.name)

    def of_tables(self) -> tuple[FanOut, ...]:
        found = (self._of(relation.rows, table) for table, relation in sorted(self._walk.tables.items()))
        return tuple(one for one in found if one.rows or one.columns)

    def join(self, clause: RowClause) -> Join | None:
        if (match := clause.match) is None:
            return None
        tables = tuple(sorted(self._ids[name] for name in match.scans if name in self._ids))
        rests_on = tuple(sorted(set(match.to_one or ())))
        to_one = match.to_one is not None
        costs_key, absorbed = match.had_key and not to_one, not to_one and clause not in self._felt
        return Join(to_one, match.from_one, rests_on, tables, self._of(clause), costs_key, absorbed)

    @cached_property
    def _felt(self) -> set[RowClause]:
        """The joins whose repeats may show: all but those that a DISTINCT, EXISTS or IN absorbs."""
        return {
            rows.clause
            for rows, above in reachable(self._roots, _feeding)
            if rows.clause and rows.clause.match and not _absorbs(_nearest(rows, above), rows.clause.match)
        }

    def _of(self, one: _Input, table: str = "") -> FanOut:
        return FanOut(table, one in self._in_rows, tuple(self._in_columns.get(one, ())))

    def _inputs(self, rows: Rows) -> frozenset[_Input]:
        """Those whose repeated rows are repeated in these."""
        if rows not in self._behind:
            found = reachable([rows], _passing_repeats)
            joins = (one.clause for one in found if one.clause and one.clause.match)
            self._behind[rows] = frozenset((*joins, *(one for one in found if not one.parents)))
        return self._behind[rows]

    def _summed_by_steps(self, fields: Sequence[Field]) -> dict[PendingStep | None, frozenset[_Input]]:
        """What each step adds up, itself or by way of the steps that it is computed from."""
        sums, summed = self._walk.sums, dict[PendingStep | None, frozenset[_Input]]()
        for step in deepest_first(filter(None, (field.value.step for field in fields)), _carried):
            parts = [summed[earlier] for earlier in _carried(step) if earlier in summed]
            parts += [
                self._inputs(sums[id(call.parts[0])]) for call in step.calls if id(call.parts[0]) in sums
            ]
            if parts:
                summed[step] = parts[0].union(*parts[1:])
        return summed


def _carried(step: PendingStep) -> list[PendingStep]:
    """`case when total > 0 then 'paid' end` may change with `total`, but is no sum."""
    steering = (Kind.conditional, Kind.window)
    return [
        use.value.step for use in step.uses if use.value.step and not use.tested and use.kind not in steering
    ]


def _nearest(rows: Rows, absorbing: Rows | None) -> Rows | None:
    """The rows that may absorb the repeats in these. A grouping, a limit or a window would count them."""
    clause = rows.clause
    absorbing = rows if rows.only_tested else absorbing
    if clause is None:
        return absorbing
    if any(term.placed for term in clause.terms):
        return None
    if clause.kind == "distinct" and not clause.variant:
        return absorbing if absorbing and absorbing.only_tested else rows
    passes = clause.kind in ("where", "join", "order_by") or clause.variant in ("union", "union all")
    return absorbing if passes else None


def _feeding(reached: _Reached) -> Iterator[_Reached]:
    rows, absorbing = reached[0], _nearest(*reached)
    yield from ((parent, absorbing) for parent in rows.parents)
    for value in rows.clause.values if rows.clause else ():
        yield from ((subquery, None) for subquery in value.rows)


def _absorbs(rows: Rows | None, join: JoinMatch) -> bool:
    if rows is None or rows.only_tested or rows.clause is None:
        return rows is not None
    return join.is_undone_by(rows.clause.terms, rows.facts)


def _passing_repeats(rows: Rows) -> Iterable[Rows]:
    clause = rows.clause
    if clause is None:
        return rows.parents
    if clause.match:
        return rows.parents if clause.match.to_one is None else rows.parents[:1]
    if clause.kind == "set_operation":
        return rows.parents if " all" in clause.variant or clause.variant == "recursive" else ()
    if clause.kind in ("where", "qualify"):
        return () if picks_one_row(clause.terms) else rows.parents
    return () if clause.kind in ("group_by", "distinct", "pivot") else rows.parents
