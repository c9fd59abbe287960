"""How many rows a join matches, and which keys its result has.

orders o join customers c on c.id = o.customer_id   ->   to one, so o.id is still a key
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product

from dbt_lineagex.data.grain import KeyBasis
from dbt_lineagex.resolve.core.key_facts import NO_FACTS, Decided, Dependency, KeyFacts, TermKey, Terms
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.rows import Rows
from dbt_lineagex.resolve.core.scope import Sources
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import Value
from dbt_lineagex.resolve.keys.filters import EQUALS, facts_of, null_terms, without_constants
from dbt_lineagex.sql.traits import Traits

Padding = Callable[[Term], Term]
"""What an outer join makes of a side's terms."""


class JoinSide:
    def __init__(self, sources: Sources, facts: KeyFacts, padding: Padding | None) -> None:
        self.facts = facts
        self.padding = padding
        self.scans = sources.rows.scans
        self._sources = sources

    @cached_property
    def terms(self) -> Terms:
        """Those of its columns. Unknown values may have equal terms, and so tell nothing."""
        relations: set[Relation] = {*self._sources.parts, *(one.relation for one in self._sources.named)}
        listed = [field.value.term for one in relations for field in one.fields if not field.value.unknown]
        return (*listed, *(rest.term for one in relations for rest in one.rest if rest.tables))

    @cached_property
    def names(self) -> set[str]:
        return {term.exact for term in self.terms}

    def after(self, *, is_repeated: bool) -> KeyFacts:
        """Its facts among the joined rows. If its rows are repeated, a key only decides its own columns."""
        facts = self.facts
        if is_repeated and facts.keys:
            decided = (Dependency(key.terms, key.nullable, self.terms) for key in facts.keys)
            facts = KeyFacts(
                (), (*facts.dependencies, *decided), facts.equal, facts.not_null, facts.is_lateral
            )
        if self.padding is None:
            return facts
        # The padded rows are null in everything, so they are left aside.
        return KeyFacts(
            tuple(TermKey(key.terms, key.terms, key.rests_on) for key in facts.keys if key.terms),
            tuple(Dependency(one.terms, one.terms, one.decided) for one in facts.dependencies if one.terms),
            facts.equal,
            is_lateral=facts.is_lateral,
        ).map_terms(self.padding)


class JoinMatch:
    """One join. The WHERE after it may yet show that it is to one."""

    def __init__(self, left: JoinSide, right: JoinSide, conditions: Sequence[Term], variant: str) -> None:
        self._left, self._right = left, right
        self.scans = right.scans
        self.had_key = bool(left.facts.keys)
        self._conditions = conditions
        self._on = facts_of(conditions)
        self._words = set(variant.split())
        self.to_one: tuple[KeyBasis, ...] | None = None
        """What that rests on. None if it isn't known."""
        self.from_one = False
        if self._words & {"semi", "anti"} or ("asof" in self._words and not left.padding):
            self.to_one = ()
        if not self._words & {"semi", "anti", "positional", "paste"}:
            self._match(self._on)

    def _match(self, conditions: KeyFacts) -> None:
        left, right = self._left, self._right
        if self.to_one is None and (key := _covered_key(right, left, conditions)):
            self.to_one = key.rests_on
        if not (self.from_one or right.facts.is_lateral):
            self.from_one = _covered_key(left, right, conditions) is not None

    def facts(self, read: Sequence[Value], traits: Traits) -> KeyFacts:
        """Those of the joined rows. `read` is what ON reads."""
        left, right = self._left, self._right
        if self._words & {"semi", "anti"}:
            return (right if "right" in self._words else left).facts
        if traits.pads_with_defaults and (left.padding or right.padding):
            return NO_FACTS if left.padding else left.after(is_repeated=self.to_one is None)
        facts = left.after(is_repeated=self.to_one is None)
        if right.facts.is_lateral:
            facts += KeyFacts(is_lateral=True)
        else:
            facts += right.after(is_repeated=not self.from_one)
        if not (left.padding or right.padding):
            facts += self._on
        elif self.to_one and not (left.padding or right.facts.is_lateral):
            facts += self._looked_up(read)
        elif left.padding and right.padding and self.to_one and self.from_one:
            facts += KeyFacts(tuple(self._coalesced_keys()))
        if (self.to_one is None or left.padding) and (not self.from_one or right.padding):
            facts += KeyFacts(tuple(self._paired_keys()))
        return without_constants(facts) if left.padding or right.padding else facts

    def is_undone_by(self, terms: Sequence[Term], facts: KeyFacts) -> bool:
        """Whether a DISTINCT of these terms leaves at most one row for each row of a side."""
        return any(all(map(Decided(facts, side.names).has, terms)) for side in (self._left, self._right))

    def _paired_keys(self) -> Iterator[TermKey]:
        """A key of each side together are one of the join."""
        left, right = self._left, self._right
        for a, b in product(left.facts.keys, right.facts.keys):
            terms = _padded(a.terms, left) + _padded(b.terms, right)
            nullable = _padded(a.nullable, left) + _padded(b.nullable, right)
            if not (left.padding and right.padding):
                yield TermKey(terms, nullable, a.rests_on + b.rests_on)
            elif terms:  # A full join's unmatched rows may be null in all of them.
                yield TermKey(terms, terms, a.rests_on + b.rests_on)

    def _looked_up(self, read: Sequence[Value]) -> KeyFacts:
        """In a left join to one, what ON reads of the left side decides the right side's columns."""
        right = self._right
        given = tuple(value.term for value in read if value.term.exact not in right.names)
        return KeyFacts(dependencies=(Dependency(given, (), _padded(right.terms, right)),))

    def _coalesced_keys(self) -> Iterator[TermKey]:
        """`a full join b using (k)` has one row per `coalesce(a.k, b.k)`, if each side has one per `k`."""
        pairs = [(a, b) if a.exact in self._left.names else (b, a) for a, b in self._on.equal]
        is_plain = all(term.operator == EQUALS for term in self._conditions) and all(
            a.strict and b.strict and a.exact in self._left.names and b.exact in self._right.names
            for a, b in pairs
        )
        if is_plain and pairs:
            for step in (1, -1):
                terms = tuple(apply("coalesce this expressions1", pair[::step]) for pair in pairs)
                yield TermKey(terms, terms, self.to_one or ())

    def narrow(self, where: KeyFacts) -> Sequence[TermKey] | None:
        """Take a WHERE into account. If each left row is now there at most once, give the left's keys."""
        if self._left.padding or self._words & {"positional", "paste"}:
            return None
        if self.to_one is None or not self.from_one:
            # In a row that has a match, a term is the same with its padding as without.
            terms = (term for key in self._right.facts.keys for term in key.terms)
            pad = self._right.padding
            same = tuple((term, pad(term)) for term in terms) if pad else ()
            self._match(self._on + where + KeyFacts(equal=same))
        if self.to_one is None and self._keeps_only_unmatched(where):
            self.to_one = ()
        return None if self.to_one is None else self._left.facts.keys

    def _keeps_only_unmatched(self, where: KeyFacts) -> bool:
        """`left join b on b.k = a.k where b.k is null` is an anti join."""
        pad, asked = self._right.padding, {term.exact for term in null_terms(where)}
        if not (pad and asked):
            return False
        in_a_match = Decided(self._right.facts + self._on)
        return any(in_a_match.is_not_null(term) and pad(term).exact in asked for term in self._right.terms)


def narrowed(rows: Rows, joins: Sequence[JoinMatch], conditions: Sequence[Term]) -> Rows:
    """`from a, b where b.id = a.b_id` is a join to one, and so is `left join b ... where b.rn = 1`."""
    if not joins or not (where := facts_of(conditions)).equal:
        return rows
    known = [join.to_one is not None for join in joins]
    surviving = [join.narrow(where) for join in joins]
    facts = rows.facts
    for was_known, keys in zip(reversed(known), reversed(surviving), strict=True):
        if keys is None:
            break
        facts += NO_FACTS if was_known else KeyFacts(tuple(keys))
    return rows.knowing(facts)


def _covered_key(side: JoinSide, other: JoinSide, conditions: KeyFacts) -> TermKey | None:
    """The key of `side` that a row of the other side settles, under these conditions."""
    if not side.facts.keys:
        return None
    decided = Decided(side.facts + conditions, other.names)
    return next(filter(decided.covers, side.facts.keys), None)


def _padded(terms: Terms, side: JoinSide) -> Terms:
    return tuple(map(side.padding, terms)) if side.padding else terms
