"""Which clauses make one node's rows differ."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from functools import partial

from dbt_lineagex.data.lineage import Clause, Node
from dbt_lineagex.review.findings import ClauseState, RowChange
from dbt_lineagex.sql.normalise import normalised, normalised_tokens

_Pairs = list[tuple[Clause, Clause]]

_MOST_RIVALS = 40
"""Clauses keep their order far more often than not, so an edited one's old form is among the next few."""


def row_changes(old: Node, new: Node) -> list[RowChange]:
    """At least one if the rows may differ. The fingerprint decides that; the clauses only explain it."""
    if old.rows == new.rows and set(old.referenced) == set(new.referenced):
        return []
    before, after = row_clauses(old), row_clauses(new)
    equal = _take(before, after, lambda clause: (clause.fingerprint, clause.block))
    equal += _take(before, after, lambda clause: clause.fingerprint)
    # Such a clause reads something that has changed, which is better shown where it has.
    alike = _take(before, after, lambda clause: clause.text and (clause.variant, normalised(clause.text)))
    edited = _take_closest(before, after)
    changes = [RowChange(b.kind, "changed", _state(a), _state(b)) for a, b in edited]
    changes += [RowChange(clause.kind, "added", after=_state(clause)) for clause in after]
    changes += [RowChange(clause.kind, "removed", before=_state(clause)) for clause in before]
    return (
        sorted(changes, key=_line)
        or [RowChange(b.kind, "changed", _state(a), _state(b)) for a, b in alike]
        or [RowChange(b.kind, "moved", _state(a), _state(b)) for a, b in _moved(equal)]
        or [RowChange("other", "changed")]
    )


def row_clauses(node: Node) -> list[Clause]:
    return [clause for clause in node.clauses if not clause.local]


def _take(before: list[Clause], after: list[Clause], key: Callable[[Clause], Hashable]) -> _Pairs:
    """Take the clauses of one kind and key out of both lists, in pairs."""
    waiting: dict[Hashable, list[Clause]] = {}
    for clause in before:
        waiting.setdefault((clause.kind, key(clause)), []).append(clause)
    pairs = [(twins.pop(0), c) for c in after if key(c) and (twins := waiting.get((c.kind, key(c))))]
    return _removing(pairs, before, after)


def _take_closest(before: list[Clause], after: list[Clause]) -> _Pairs:
    pairs: _Pairs = []
    unpaired: dict[str, list[Clause]] = {}
    for old in before:
        unpaired.setdefault(old.kind, []).append(old)
    for clause in after:
        if rivals := unpaired.get(clause.kind):
            closest = max(rivals[:_MOST_RIVALS], key=partial(_likeness, clause))
            pairs.append((rivals.pop(rivals.index(closest)), clause))
    return _removing(pairs, before, after)


def _removing(pairs: _Pairs, before: list[Clause], after: list[Clause]) -> _Pairs:
    for side, clauses in enumerate((before, after)):
        taken = {id(pair[side]) for pair in pairs}
        clauses[:] = [clause for clause in clauses if id(clause) not in taken]
    return pairs


def _likeness(new: Clause, old: Clause) -> float:
    matcher = SequenceMatcher(None, normalised_tokens(old.text), normalised_tokens(new.text))
    return matcher.quick_ratio() + (old.block == new.block) / 4


def _moved(equal: _Pairs) -> _Pairs:
    """Those in another block, or else those that have changed places."""
    if elsewhere := [(old, new) for old, new in equal if old.block != new.block]:
        return elsewhere
    old_order = sorted(equal, key=lambda pair: pair[0].line)
    new_order = sorted(equal, key=lambda pair: pair[1].line)
    return [new for old, new in zip(old_order, new_order, strict=True) if old is not new]


def _state(clause: Clause) -> ClauseState:
    return ClauseState(clause.text, clause.variant, clause.block, clause.line)


def _line(change: RowChange) -> int:
    return next(state.line for state in (change.after, change.before) if state)
