"""What follows from a walk's mentions: the columns that it reads, spans within steps, and references."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from sqlglot import exp

from dbt_lineagex.data.lineage import Read, Span
from dbt_lineagex.data.references import Binding, Reference, References
from dbt_lineagex.resolve.core.excerpts import position
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.values import Mention, NameSource, Value
from dbt_lineagex.sql.call_names import name_span
from dbt_lineagex.sql.parser.versions import meta_get

_START = itemgetter(0)


def first_reads(mentions: Iterable[Mention]) -> tuple[Read, ...]:
    """Each upstream column that the SQL names, where it first does."""
    first: dict[tuple[str, str], tuple[int, int]] = {}
    for mention in mentions:
        value = mention.value
        if value and value.step is None and mention.role in ("read", "using_key"):
            at = position(mention.parts[0])
            for table, column, _ in value.direct:
                if first.setdefault((table, column), at) > at:
                    first[table, column] = at
    return tuple(Read(*source, *at) for source, at in sorted(first.items()))


class ReadValues:
    """The values that the SQL reads by name, by where it does."""

    def __init__(self, mentions: Iterable[Mention]) -> None:
        placed = [
            (start, mention)
            for mention in mentions
            if mention.role == "read" and (start := meta_get(mention.parts[-1], "start")) is not None
        ]
        self._placed = sorted(placed, key=_START)

    def within(self, start: int, end: int) -> Iterator[tuple[Span, Value]]:
        """The spans count from `start`."""
        first, last = (bisect_left(self._placed, offset, key=_START) for offset in (start, end))
        for _, mention in self._placed[first:last]:
            if mention.value and (span := _dotted_span(mention.parts[0], mention.parts[-1])):
                yield (span[0] - start, span[1] - start), mention.value


def _dotted_span(first: exp.Expr, last: exp.Expr) -> Span | None:
    """The whole of `t.a`. None for `t['a']` and `IDENTIFIER('a')`, which a formula can't replace."""
    if meta_get(first, "start") is None:
        first = last  # MySQL's `VALUES(a)` is read as `excluded.a`.
    is_dotted = last.parent is not None and first.parent is last.parent
    return (first.meta["start"], last.meta["end"] + 1) if is_dotted else None


def references(mentions: Sequence[Mention], output: Relation) -> References:
    """The walk reads some text more than once, as it does a recursive CTE. Each reference is listed once."""
    found: dict[tuple[Span, str, Binding], Reference] = {}
    for mention in mentions:
        if span := name_span(mention.parts[-1]):
            binding, step = _binding(mention.named_by), mention.value and mention.value.step
            found[span, mention.role, binding] = Reference(
                span, mention.role, mention.name, binding, (step.block, step.name) if step else None
            )
    return References(
        tuple(sorted(found.values(), key=lambda reference: reference.span)),
        tuple((field.name, _binding(field.named_by)) for field in output.fields),
    )


def _binding(source: NameSource) -> Binding:
    if isinstance(source, Value):
        return Binding(tuple(sorted({(table, column) for table, column, _ in source.direct})))
    return Binding(definition=name_span(source) if source else None)
