"""What decides which rows a relation has: a shared graph of clauses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, structs
from sqlglot import exp

from dbt_lineagex.data.lineage import ClauseKind, ReferencedKind
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.key_facts import NO_FACTS, KeyFacts
from dbt_lineagex.resolve.core.terms import Term, digest
from dbt_lineagex.resolve.core.values import Mention, Value

if TYPE_CHECKING:
    from dbt_lineagex.resolve.core.relations import Field
    from dbt_lineagex.resolve.keys.joins import JoinMatch

REFERENCE_KINDS: dict[ClauseKind, ReferencedKind] = {
    "where": "filter",
    "join": "join",
    "group_by": "group_by",
    "having": "filter",
    "qualify": "filter",
    "distinct": "group_by",
    "order_by": "sort",
    "limit": "filter",
    "sample": "filter",
    "set_operation": "group_by",
    "table_function": "join",
    "as_of": "filter",
    "connect_by": "join",
    "pivot": "group_by",
    "match_recognize": "filter",
    "write": "filter",
}

# In these, `a, b` means the same as `b, a`.
_UNORDERED: frozenset[ClauseKind] = frozenset(("where", "join", "group_by", "having", "qualify", "distinct"))
# These only drop, merge or sort rows, so what was unique stays so.
_KEEPING_KEYS: frozenset[ClauseKind] = frozenset(
    ("where", "group_by", "having", "qualify", "distinct", "order_by", "limit", "sample")
)


class RowClause(Struct, frozen=True, eq=False):
    kind: ClauseKind
    block: str
    place: Place
    terms: Sequence[Term]
    values: Sequence[Value]
    """The values that it reads."""
    variant: str = ""
    calls: Sequence[Mention] = ()
    keys: Sequence[Field | exp.Expr] = ()
    """What it groups or sorts by: an output where the SQL has a position or ALL, or else the key itself."""
    match: JoinMatch | None = None

    @property
    def reference_kind(self) -> ReferencedKind:
        removes = self.kind == "set_operation" and not self.variant.startswith("union")
        return "filter" if removes else REFERENCE_KINDS[self.kind]

    def fingerprint(self, *, exact: bool) -> str:
        texts = [term.exact if exact else term.loose for term in self.terms]
        if self.kind in _UNORDERED:
            texts.sort()
        variant = "inner" if self.variant == "cross" else self.variant  # As `JOIN ... ON true` is.
        return digest(f"{self.kind} {variant}({','.join(texts)})")


class Rows(Struct, frozen=True, eq=False):
    shape: str
    """A fingerprint of the rows before `filters`."""
    scans: dict[str, int]
    """How often each table is scanned, to tell the sides of a self-join apart."""
    parents: Sequence[Rows] = ()
    clause: RowClause | None = None
    filters: int = 0
    """The WHERE predicates since `shape`, as a sum of hashes, so that their order doesn't count."""
    facts: KeyFacts = NO_FACTS
    only_tested: bool = False
    """They are those of an EXISTS or an IN, to which a repeated row makes no difference."""

    @property
    def fingerprint(self) -> str:
        return f"{self.shape}+{self.filters:x}" if self.filters else self.shape

    def qualified(self, text: str) -> Rows:
        """These rows under an option, which may change them although it reads no column."""
        return Rows(digest(f"{self.fingerprint} {text}"), self.scans, (self,), facts=self.facts)

    def knowing(self, facts: KeyFacts) -> Rows:
        """The same rows, with these facts. A table's own rows stay what the others lead back to."""
        return Rows(self.shape, self.scans, self.parents or (self,), self.clause, self.filters, facts)

    def as_lateral(self, is_lateral: bool) -> Rows:
        if is_lateral == self.facts.is_lateral:
            return self
        return self.knowing(structs.replace(self.facts, is_lateral=is_lateral))

    def then(self, clause: RowClause, *others: Rows) -> Rows:
        """These rows, with those of `others`, after a clause."""
        # `HAVING 1 = 1` does nothing, unless it is what makes one group of all rows.
        after_groups = clause.kind == "having" and self.clause and self.clause.kind == "group_by"
        if clause.kind == "where" or (not clause.terms and (after_groups or clause.kind == "qualify")):
            filters = self.filters + sum(int(digest(term.exact), 16) for term in clause.terms)
            return Rows(self.shape, self.scans, (self,), clause, filters, self.facts)
        parents = (self, *others)
        shape = digest(f"{clause.fingerprint(exact=True)}({','.join(p.fingerprint for p in parents)})")
        facts = self.facts if clause.kind in _KEEPING_KEYS else NO_FACTS
        return Rows(shape, _total_scans(parents) if others else self.scans, parents, clause, 0, facts)


def scan(name: str, facts: KeyFacts = NO_FACTS) -> Rows:
    """All the rows of a table, or of whatever else this text identifies."""
    return Rows(digest(name), {name: 1}, facts=facts)


def _total_scans(parents: Sequence[Rows]) -> dict[str, int]:
    total = dict(parents[0].scans)
    for parent in parents[1:]:
        for name, count in parent.scans.items():
            total[name] = total.get(name, 0) + count
    return total


def clauses_of(roots: Iterable[Rows]) -> Iterator[RowClause]:
    """Every clause that feeds these rows, those of subqueries in other clauses included."""
    pending = list(roots)
    seen: set[Rows] = set()
    while pending:
        rows = pending.pop()
        if rows in seen:
            continue
        seen.add(rows)
        pending += rows.parents
        if rows.clause:
            yield rows.clause
            for value in rows.clause.values:
                pending += value.rows
