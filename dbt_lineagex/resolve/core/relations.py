"""A relation: ordered fields that already carry their origins, and the rows behind them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct, structs

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.data.grain import BEHIND_FLAG
from dbt_lineagex.data.lineage import Certainty
from dbt_lineagex.data.resolution import Table
from dbt_lineagex.resolve.core.key_facts import KeyFacts, TermKey
from dbt_lineagex.resolve.core.members import may_be_struct, member
from dbt_lineagex.resolve.core.rows import Rows, scan
from dbt_lineagex.resolve.core.terms import Term, apply, leaf, number_behind
from dbt_lineagex.resolve.core.types import Type, is_scalar, type_from_shape, type_from_text
from dbt_lineagex.resolve.core.values import Around, NameSource, Value, ValueUse, derive, unknown_value
from dbt_lineagex.sql.traits import Traits


class Field(Struct, frozen=True, eq=False):
    name: str
    key: str
    """Equal for names that the dialect takes as the same."""
    value: Value
    named_by: NameSource = None
    hidden: bool = False
    """A star leaves it out."""

    def with_value(self, value: Value) -> Field:
        return self if value is self.value else Field(self.name, self.key, value, self.named_by, self.hidden)


class Rest(Struct, frozen=True, eq=False):
    """The columns that a relation may have besides its fields, as when a star covers an undescribed table."""

    term: Term
    tables: tuple[str, ...] = ()
    """The undescribed tables. With several, as after a UNION of stars, a name is a column of each."""
    value: Value | None = None
    """Without tables, the value of every such column: in `from f(a)` each comes from `a`."""
    excluded: frozenset[str] = frozenset()
    is_struct: bool = False
    """The columns are the fields of `value`."""

    def guess(self, name: str, key: str, certainty: Certainty = "guessed") -> Value:
        term = apply(f"column {key!r}", [self.term], strict=True, pure=not self.value)
        if self.value:
            return (member(self.value, name) if self.is_struct else self.value.output(key)).with_term(term)
        return Value(term, {(table, name, certainty): Kind.identity for table in self.tables})

    def without(self, keys: frozenset[str]) -> Rest:
        return structs.replace(self, excluded=self.excluded | keys) if keys else self


class Relation:
    __slots__ = ("_index", "fields", "gap", "rest", "row", "rows")

    def __init__(
        self,
        fields: Sequence[Field],
        rows: Rows,
        rest: Sequence[Rest] = (),
        *,
        gap: int | None = None,
        row: Value | None = None,
    ) -> None:
        self.fields = fields
        self.rows = rows
        self.rest = rest
        self.gap = (0 if gap is None else gap) if rest else len(fields)
        """How many leading fields have a sure position: unlisted columns may stand before the others."""
        self.row = row
        """The value of its bare alias, where that is not the whole row: `e` in `unnest(a) as e`."""
        self._index: dict[str, list[Field]] | None = None

    def named(self, key: str) -> Sequence[Field]:
        if self._index is None:
            self._index = {}
            for field in self.fields:
                self._index.setdefault(field.key, []).append(field)
        return self._index.get(key, ())

    def value_of(self, name: str, key: str) -> Value | None:
        """The first field of this name, or else an unlisted column."""
        fields = self.named(key)
        return fields[0].value if fields else guess_among(self.rest, name, key)

    def with_rows(self, rows: Rows) -> Relation:
        """The same fields over other rows."""
        return Relation(self.fields, rows, self.rest, gap=self.gap, row=self.row)

    def with_fields(self, fields: Sequence[Field]) -> Relation:
        return Relation(fields, self.rows, self.rest, gap=self.gap, row=self.row)

    def map_terms(self, change: Callable[[Term], Term]) -> Relation:
        """The same origins, with each field's term changed."""
        fields = [field.with_value(field.value.with_term(change(field.value.term))) for field in self.fields]
        rest = [structs.replace(rest, term=change(rest.term)) for rest in self.rest]
        row = self.row and self.row.with_term(change(self.row.term))
        return Relation(fields, self.rows, rest, gap=self.gap, row=row)


def table_relation(table: Table, traits: Traits) -> Relation:
    identity = table.identity or table.id
    fields = []
    for column in table.columns:
        key = traits.column_key(column.name)
        label = traits.column_key(column.identity) if column.identity else key
        type_ = type_from_text(column.type, traits)
        type_ = type_ or type_from_shape(column.shape) if column.shape else type_
        term = leaf(f"{identity}.{label!r}", type_, column.domain)
        scalar = traits.spreads_elements and is_scalar(column.type)
        value = Value(term, {(table.id, column.name, "certain"): Kind.identity}, scalar=scalar)
        fields.append(Field(column.name, key, value, value, column.hidden))
    rest = () if table.complete else (Rest(leaf(identity), (table.id,)),)
    relation = Relation(fields, scan(identity), rest)
    if table.keys:
        relation.rows = scan(identity, KeyFacts(tuple(_term_keys(table, relation, traits))))
    return relation


def _term_keys(table: Table, relation: Relation, traits: Traits) -> Iterator[TermKey]:
    def term_of(name: str) -> Term | None:
        column = name.removeprefix(BEHIND_FLAG)
        if (value := relation.value_of(column, traits.column_key(column))) is None:
            return None
        return value.term if column == name else number_behind(value.term)

    for key in table.keys:
        terms = {name: term for name in key.columns if (term := term_of(name))}
        if len(terms) == len(set(key.columns)):
            yield TermKey(tuple(terms.values()), tuple(terms[name] for name in key.nullable), key.rests_on)


def row_value(relation: Relation, traits: Traits) -> Value:
    """A relation's whole row, with its column names, since `to_json(t)` shows them."""
    if relation.row:
        return relation.row
    terms = [field.value.term for field in relation.fields] + [rest.term for rest in relation.rest]
    term = apply(f"row{[field.name for field in relation.fields]}", terms, place=relation.rows.fingerprint)
    fields = tuple((field.name, field.value.term.type) for field in relation.fields)
    if not relation.rest:
        frame = apply("row", [Term("fields", term.instance)], place=relation.rows.fingerprint)
        term = structs.replace(term, type=Type(fields), frame=frame)
    return derive(term, row_uses(relation, traits, Kind.transformation))


def row_uses(relation: Relation, traits: Traits, kind: Kind, around: Around = ()) -> list[ValueUse]:
    """Each column of a whole row fills the field of its name."""
    uses: list[ValueUse] = []
    for field in relation.fields:
        term = field.value.term
        meaning = Value(Term(f"{field.name!r} {(term.frame or term).exact}"))
        uses += (ValueUse(value, kind, around, fills=field.name) for value in (field.value, meaning))

    def unlisted(name: str) -> Value | None:
        key = traits.column_key(name)
        return None if relation.named(key) else guess_among(relation.rest, name, key)

    for rest in relation.rest:
        whole = rest.value or unknown_value("unexpanded_star", "*")
        value = structs.replace(whole, unlisted=unlisted, nested=True, members={})
        uses.append(ValueUse(value, kind, around))
    return uses


def unlisted_fields(parts: Sequence[Relation]) -> list[Rest]:
    """In `unnest(a) as e` a struct's fields are columns too, and an element of unknown type may be one."""
    elements = (part.row for part in parts if part.row and may_be_struct(part.row))
    return [Rest(element.term, value=element, is_struct=True) for element in elements]


def guess_among(rests: Sequence[Rest], name: str, key: str) -> Value | None:
    """A column that no field lists. If several tables may have it, it comes from each and is unknown."""
    candidates = [rest for rest in rests if key not in rest.excluded]
    if len(candidates) <= 1 or len({rest.value or rest.tables for rest in candidates}) == 1:
        return candidates[0].guess(name, key) if candidates else None
    values = [rest.guess(name, key, "ambiguous") for rest in candidates]
    merged = derive(apply("any of", [value.term for value in values]), [*map(ValueUse, values)])
    return structs.replace(merged, unknown="unattributed_column", uses=())
