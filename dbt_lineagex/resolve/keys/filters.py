"""What a filter says of the rows that pass it, and the keys that clauses start."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dbt_lineagex.data.grain import ClauseBasis, KeyBasis
from dbt_lineagex.resolve.core.key_facts import (
    MOST_KEYS,
    NO_FACTS,
    Decided,
    KeyFacts,
    TermKey,
    deciding_terms,
)
from dbt_lineagex.resolve.core.rows import Rows
from dbt_lineagex.resolve.core.terms import ROW_NUMBER, Term, number_behind
from dbt_lineagex.resolve.keys import casts

EQUALS = "eq expression"
_NULL, _TRUE, _FALSE = "null", "boolean this=True", "boolean"
_ONE = Term("1", operands=())
_ONLY_THE_FIRST = {"lte expression": "1", "lt expression": "2"}


def facts_of(conditions: Iterable[Term]) -> KeyFacts:
    """A condition may be a CTE's column, such as `row_number() over (...) = 1 as is_latest`.

    Any other column that stands as a condition is taken for a boolean, which is then pinned to one value.
    """
    equal: list[tuple[Term, Term]] = []
    not_null: list[Term] = []
    pending = list(conditions)
    while pending:
        term = pending.pop()
        match term.operator, term.operands:
            case "and", tuple(parts):
                pending += parts
            case "is expression", (a, b):
                equal += [(a, b)] if b.operator in (_NULL, _FALSE) else []
                not_null += (a,) if b.operator == _FALSE else ()
                pending += (a,) if b.operator == _TRUE else ()
            case "eq expression", (a, b) if a.operator == b.operator and a.operator.startswith("tuple "):
                # In some engines, tuples with a null in the same place are equal.
                equal += zip(a.operands or (), b.operands or (), strict=True)
            case "eq expression" | "nullsafeeq expression", (a, b):
                equal += ((a, b), *casts.with_columns((a, b)))
                not_null += (a, b) if term.operator == EQUALS else ()
                pending += (a,) if _constant(b) in (_TRUE, "1") else ()
            case "case ifs" | "case ifs default", (arm, *otherwise) if _are_unset(otherwise):
                pending.append(arm)
            case "if this true" | "if this true false", (test, _, *otherwise) if _are_unset(otherwise):
                pending.append(test)
            case "cast this to", (test, _) if test.operator == EQUALS:
                pending.append(test)
            case "in this expressions1", (a, Term(operands=(Term(operands=()) as constant,))):
                equal.append((a, constant))
                not_null.append(a)
            case "lte expression" | "lt expression", (a, b) if a.operator == ROW_NUMBER:
                equal += [(a, _ONE)] if _constant(b) == _ONLY_THE_FIRST[term.operator] else []
            case "not this", (Term(operator="is expression", operands=(a, b)),) if b.operator == _NULL:
                not_null.append(a)
            case "is expression negate='true'", (a, b) if b.operator == _NULL:
                not_null.append(a)
            case "not this", (Term(operands=None) as flag,):
                equal.append((flag, Term(_FALSE, operands=())))
                not_null.append(flag)
            case _, None:
                number = number_behind(term)
                equal += (term, Term(_TRUE, operands=())), (number, _ONE)
                not_null += term, number
    return KeyFacts(equal=tuple(equal), not_null=tuple(not_null)) if equal or not_null else NO_FACTS


def _constant(term: Term) -> str:
    return term.operator or term.formula  # Taken verbatim, a number has its value as its operator.


def _are_unset(flags: Sequence[Term]) -> bool:
    """If a CASE gives nothing else but these, its one condition holds wherever it is true or 1."""
    return len(flags) <= 1 and all(_constant(flag) in (_NULL, _FALSE, "0") for flag in flags)


def filtered(rows: Rows, conditions: Sequence[Term]) -> Rows:
    said = facts_of(conditions)
    return rows if said is NO_FACTS else rows.knowing(without_constants(rows.facts + said))


def with_casts(rows: Rows, outputs: Iterable[Term]) -> Rows:
    """Note the outputs that are lossless casts of what may be in a key."""
    if not (rows.facts.keys and (pairs := casts.with_columns(outputs))):
        return rows
    useful = deciding_terms(rows.facts)
    return rows.knowing(rows.facts + KeyFacts(equal=tuple(one for one in pairs if one[1].exact in useful)))


def unique_in(rows: Rows, terms: Sequence[Term], kind: ClauseBasis, block: str) -> Rows:
    key = TermKey(tuple(terms), (), (KeyBasis(kind, name=block),))
    return rows.knowing(without_constants(rows.facts.with_keys([key, *rows.facts.keys[: MOST_KEYS - 1]])))


def without_constants(facts: KeyFacts) -> KeyFacts:
    """`where rn = 1` makes `k` of the key `k, rn`. That lasts even where `rn` later becomes null."""
    if not facts.keys:
        return facts
    always, keys = Decided(facts), []
    for key in facts.keys:
        nullable = tuple(term for term in key.nullable if not always.is_not_null(term))
        kept = {term.exact for term in nullable}
        terms = tuple(term for term in key.terms if term.exact in kept or not always.has(term))
        keys.append(TermKey(terms, nullable, key.rests_on))
    return facts.with_keys(keys)


def null_terms(facts: KeyFacts) -> list[Term]:
    """Those that a condition asks to be null."""
    return [term for term, value in facts.equal if value.operator == _NULL]


def picks_one_row(conditions: Sequence[Term]) -> bool:
    """Whether they ask for a row number, and so keep one row of each partition."""
    return any(term.operator == ROW_NUMBER for pair in facts_of(conditions).equal for term in pair)
