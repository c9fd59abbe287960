"""Terms: what an expression means, in a form that ignores aliases, layout and CTE boundaries.

A term is built from its operands' terms, so `b + 1` over `(select a * 2 as b)` is the term of
`a * 2 + 1`. Equal terms over equal rows give equal values. Three things would break that, and
each has a member of `Term`: a table joined to itself (`instance`), an expression that depends on
where it is evaluated (`placed`), and the nulls of an outer join (`strict`).
"""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b

from msgspec import Struct, structs

from dbt_lineagex.resolve.core.types import Type

_LONGEST_UNHASHED = 160
ROW_NUMBER = "row number"


class Term(Struct, frozen=True, gc=False):
    formula: str
    instance: tuple[str, ...] | None = None
    """Which of several scans of its tables it reads, outermost mark first. None for a constant."""
    strict: bool = False
    """It is null wherever an outer join pads its row with nulls."""
    placed: str = ""
    """The formula with the rows that its aggregates and windows see. Empty if it has none."""
    type: Type | None = None
    frame: Term | None = None
    """The term without the fields of the structs that it builds, so that each can be compared by itself."""
    operator: str = ""
    operands: tuple[Term, ...] | None = None
    """Those that its value follows from: all three of `a or b or c`, and none for a constant.

    None for a column, and for whatever depends on more than its operands, as an aggregate does.
    """
    domain: str = ""
    """Of a table's column, as in `TableColumn`."""

    @property
    def loose(self) -> str:
        return f"{self.instance}{self.formula}" if self.instance else self.formula

    @property
    def exact(self) -> str:
        text = self.placed or self.formula
        return f"{self.instance}{text}" if self.instance else text

    def typed(self, type_: Type | None) -> Term:
        origin = self.operator, self.operands
        return Term(self.formula, self.instance, self.strict, self.placed, type_, self.frame, *origin)

    def as_column(self) -> Term:
        """As the column of VALUES or of a table function, which an outer join pads like a table's."""
        frame = self.frame and self.frame.as_column()
        return Term(self.formula, self.instance or (), True, self.placed, self.type, frame=frame)

    def member(self, name: str) -> Term:
        """A field of a struct."""
        term = apply(f"member {name!r}", [self], strict=True, pure=True)
        return term.typed(self.type and self.type.selected(name))

    def marked(self, mark: str) -> Term:
        """The same expression over another scan of the same tables."""
        if self.instance is None:
            return self
        frame = self.frame and self.frame.marked(mark)
        term = Term(self.formula, (mark, *self.instance), self.strict, self.placed, self.type, frame)
        if self.operands and self.operands[0].operator == ROW_NUMBER:  # `rn = 1 as is_latest`
            operands = tuple(operand.marked(mark) for operand in self.operands)
            return structs.replace(term, operator=self.operator, operands=operands)
        return structs.replace(term, domain=self.domain) if self.domain else term

    def padded(self, rows: str, mark: str = "") -> Term:
        """The term after an outer join has padded its side with nulls.

        `coalesce(x, 0)` from a subquery can now be null, so it differs from `coalesce(q.x, 0)` outside.
        So can a constant, which then needs the `mark` of its side of a self-join like any column.
        """
        if self.strict:
            return self
        placed = shorten(f"padded({rows},{self.placed or self.formula})")
        instance = (mark,) if mark and self.instance is None else self.instance or ()
        frame = self.frame and self.frame.padded(rows, mark)
        return Term(self.formula, instance, True, placed, self.type, frame=frame)


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_UNHASHED else digest(text)


def leaf(name: str, type_: Type | None = None, domain: str = "") -> Term:
    """A column of some relation."""
    return Term(name, (), True, "", type_, None, "", None, domain)


def number_behind(flag: Term) -> Term:
    """The `row_number()` that a flag such as `is_latest` may test upstream. It is 1 where the flag is set."""
    return Term(f"{ROW_NUMBER} behind {flag.placed or flag.formula}", flag.instance, True)


def apply(
    label: str,
    operands: Sequence[Term],
    *,
    strict: bool = False,
    place: str = "",
    unordered: bool = False,
    pure: bool = False,
) -> Term:
    """The term of an operator. `place` identifies the rows it sees, if its value depends on them.

    It is `pure` if equal operands always give an equal value.
    """
    shared, mixed, placed, any_strict, frame = None, False, place, False, None
    for operand in operands:
        if operand.instance is not None:
            if shared is None:
                shared = operand.instance
            elif operand.instance != shared:
                shared, mixed = _common_start(shared, operand.instance), True
        placed = placed or operand.placed
        any_strict = any_strict or operand.strict
        frame = frame or operand.frame
    if frame:
        frame = apply(label, frames(operands), strict=strict, place=place, unordered=unordered)

    # The marks that all operands share move out to the result, so that it is the same term whether
    # the expression stands above the join or below it.
    loose = [operand.formula for operand in operands]
    exact = [operand.placed or operand.formula for operand in operands] if placed else []
    if mixed:
        marks = [(operand.instance or ())[len(shared or ()) :] for operand in operands]
        loose = [f"{mark}{text}" for mark, text in zip(marks, loose, strict=True)]
        exact = [f"{mark}{text}" for mark, text in zip(marks, exact, strict=False)]
    if unordered:
        loose.sort()
        exact.sort()
    return Term(
        shorten(f"{label}({','.join(loose)})"),
        () if shared is None and place else shared,
        strict and any_strict,
        shorten(f"{label}@{place}({','.join(exact)})") if placed else "",
        None,
        frame,
        label if pure else "",
        tuple(operands) if pure else None,
    )


def frames(terms: Sequence[Term]) -> list[Term]:
    return [term.frame or term for term in terms]


def _common_start(a: tuple[str, ...], b: tuple[str, ...]) -> tuple[str, ...]:
    length = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    return a[:length]
