"""A value and where it comes from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, structs

from dbt_lineagex.data.edges import Kind as Kind
from dbt_lineagex.data.edges import through as through
from dbt_lineagex.data.lineage import Certainty
from dbt_lineagex.resolve.core.terms import Term, shorten

if TYPE_CHECKING:
    from dbt_lineagex.resolve.core.mentions import Mention
    from dbt_lineagex.resolve.core.quoting import Place
    from dbt_lineagex.resolve.core.rows import Rows

Origin = tuple[str, str, Certainty]
"""A node's id, its column, and how sure that is."""
Path = tuple[str, ...]
"""The functions around the node in hand, outermost first."""
Role = Literal["expression", "combination", "table_function"]


def computed(kind: Kind) -> Kind:
    return Kind.transformation if kind is Kind.identity else kind


class Value(Struct, frozen=True, eq=False):
    term: Term
    direct: dict[Origin, Kind] = {}
    step: Formula | None = None
    """None for a table's column that no select item has named yet."""
    rows: tuple[Rows, ...] = ()
    """Of the subqueries in its expression."""
    paths: tuple[tuple[Origin, str], ...] = ()
    unknown: str = ""
    """A diagnostic code, if some of its origins are not known."""

    def meaning(self, term: Term) -> Value:
        return self if term is self.term else structs.replace(self, term=term)


class Use(Struct, frozen=True, eq=False):
    """A value as an expression uses it."""

    value: Value
    kind: Kind = Kind.identity
    functions: tuple[str, ...] = ()
    path: str = ""


class Formula(Struct, frozen=True, eq=False):
    """A step, before it is known whether any output needs its text."""

    name: str
    block: str
    place: Place | str
    uses: Sequence[Use]
    role: Role = "expression"
    calls: Sequence[Mention] = ()


def derive(term: Term, uses: Iterable[Use], step: Formula | None = None) -> Value:
    """The value computed from these uses."""
    direct: dict[Origin, Kind] = {}
    rows: dict[Rows, None] = {}
    paths: dict[tuple[Origin, str], None] = {}
    unknown = ""
    for use in uses:
        value, outer = use.value, use.kind
        for origin, inner in value.direct.items():
            kind = inner if outer is Kind.identity else through(outer, inner)
            if direct.setdefault(origin, kind) < kind:
                direct[origin] = kind
        if value.rows:
            rows.update(dict.fromkeys(value.rows))
        if value.paths:
            paths.update(dict.fromkeys(value.paths))
        elif use.path:
            paths.update({(o, use.path): None for o, kind in value.direct.items() if kind is Kind.identity})
        unknown = unknown or value.unknown
    return Value(term, direct, step, tuple(rows), tuple(paths), unknown)


def combination(name: str, block: str, label: str, term: Term, values: Sequence[Value]) -> Value:
    """The value that is any one of these, as the column of a UNION is."""
    uses = [Use(value) for value in values]
    type_ = next((value.term.type for value in values if value.term.type), None)
    return derive(term.typed(type_), uses, Formula(name, block, label, uses, "combination"))


def with_rows(value: Value, rows: Rows) -> Value:
    """A subquery's column, as a value of the query around it."""
    term = Term(shorten(f"subquery({rows.fingerprint},{value.term.exact})"), ())
    return structs.replace(value, term=term, rows=(*value.rows, rows))


def unknown_value(code: str, name: str) -> Value:
    return Value(Term(f"unknown({name!r})", ()), unknown=code)
