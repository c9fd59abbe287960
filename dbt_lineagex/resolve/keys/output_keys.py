"""The keys of a query's rows, as sets of its output columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from msgspec.structs import replace

from dbt_lineagex.data.grain import BEHIND_FLAG, UniqueKey
from dbt_lineagex.resolve.core.key_facts import MOST_KEYS, Decided, KeyFacts, TermKey, deciding_terms
from dbt_lineagex.resolve.core.relations import Field
from dbt_lineagex.resolve.core.terms import number_behind
from dbt_lineagex.resolve.keys.filters import facts_of, picks_one_row, without_constants

_MOST_SEARCHES = 60
_MOST_RUNS = 100


def output_keys(facts: KeyFacts, fields: Sequence[Field]) -> tuple[UniqueKey, ...]:
    """Each is minimal. `select id, id as order_id` has two."""
    if not facts.keys:
        return ()
    useful, columns = deciding_terms(facts), dict[str, list[str]]()
    for field in fields:
        if (name := field.value.term.exact) in useful and not field.value.unknown:
            columns.setdefault(name, []).append(field.name)

    def covered(given: Sequence[str], not_null: Sequence[str] | None = None) -> TermKey | None:
        return next(
            filter(Decided(facts, given, given if not_null is None else not_null).covers, facts.keys), None
        )

    keys = []
    for terms in _minimal_sets(list(columns), lambda given: covered(given) is not None):
        nullable = _minimal(terms, lambda not_null, terms=terms: covered(terms, not_null) is not None)  # type: ignore[misc]
        key = covered(terms, nullable)
        assert key
        for names in islice(product(*map(columns.__getitem__, terms)), MOST_KEYS):
            may_be_null = tuple(name for name, term in zip(names, terms, strict=True) if term in nullable)
            keys.append(UniqueKey(names, may_be_null, tuple(sorted(set(key.rests_on)))))
    return tuple(sorted(keys, key=lambda key: len(key.columns))[:MOST_KEYS])


def flag_keys(facts: KeyFacts, fields: Sequence[Field]) -> Iterator[UniqueKey]:
    """Those of the rows in which a flag is set: `k` for `row_number() over (partition by k) = 1`."""
    if not any(basis.kind == "row_number" for key in facts.keys for basis in key.rests_on):
        return
    useful = deciding_terms(facts)
    for field in fields:
        flag = field.value.term
        if number_behind(flag).exact in useful or (flag.operands and picks_one_row([flag])):
            others = [one for one in fields if one is not field]
            for key in output_keys(without_constants(facts + facts_of([flag])), others):
                yield replace(key, columns=(*key.columns, BEHIND_FLAG + field.name))


def _minimal_sets(terms: list[str], suffices: Callable[[Sequence[str]], bool]) -> Iterator[list[str]]:
    """Any other such set lacks a member of each one that is found, so the search leaves those out in turn."""
    found: list[list[str]] = []
    searches: list[frozenset[str]] = [frozenset()]
    for left_out in islice(searches, _MOST_SEARCHES):  # The list grows during this loop.
        known = next((one for one in found if left_out.isdisjoint(one)), None)
        if known is None:
            if not suffices(rest := [term for term in terms if term not in left_out]):
                continue
            found.append(known := _minimal(rest, suffices))
            yield known
        if len(known) + len(left_out) < len(terms):
            wider = (left_out | {term} for term in known[:_MOST_SEARCHES])
            searches += [more for more in wider if more not in searches]


def _minimal(terms: list[str], suffices: Callable[[Sequence[str]], bool]) -> list[str]:
    """Later columns go first, since a model usually begins with its key.

    Very many are dropped in runs, which keeps the work in proportion. If no run can go, they all stay.
    """
    if suffices(()):
        return []
    while True:
        size, before = len(terms) // _MOST_RUNS + 1, len(terms)
        for start in reversed(range(0, before, size)):
            if (fewer := terms[:start] + terms[start + size :]) and suffices(fewer):
                terms = fewer
        if size == 1 or len(terms) == before:
            return terms
