"""The reader, and its table of one rule for each kind of node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.data.lineage import ClauseKind
from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.members import mixed
from dbt_lineagex.resolve.core.relations import Field, Relation, row_uses, row_value
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.types import Type
from dbt_lineagex.resolve.core.values import (
    Around,
    Mention,
    PendingStep,
    Role,
    Value,
    ValueUse,
    computed,
    derive,
    unknown_value,
)
from dbt_lineagex.resolve.expressions.calls import (
    first_type,
    read_call,
    read_choice,
    read_modified,
    read_window,
)
from dbt_lineagex.resolve.expressions.column_refs import (
    read_access,
    read_anonymous,
    read_assignment,
    read_column,
    read_comprehension,
    read_dynamic,
    read_field_call,
    read_lambda,
    read_parameter,
    read_placeholder,
    read_positional,
)
from dbt_lineagex.resolve.expressions.conditions import binary_term, read_connector
from dbt_lineagex.resolve.expressions.constructors import built, field_arguments
from dbt_lineagex.resolve.expressions.function_roles import ANONYMOUS, STRICT_OPERATORS, spelling
from dbt_lineagex.resolve.expressions.nesting import ACCESSES, Nesting
from dbt_lineagex.resolve.expressions.subqueries import read_exists, read_in, read_subquery
from dbt_lineagex.resolve.select.stars import columns_matching, star_relation
from dbt_lineagex.sql.dialects.function_table import NO_TRAITS
from dbt_lineagex.sql.parser.versions import DynamicIdentifier, meta_get

_MODIFIERS = frozenset(
    (exp.IgnoreNulls, exp.RespectNulls, exp.Distinct, exp.Limit, exp.PropertyEQ, exp.Kwarg, exp.JSONKeyValue)
)
"""What may stand around an argument or a call, and leaves its type as it is."""
_TESTS = (exp.Predicate, exp.RegexpLike, exp.RegexpILike)


class ExpressionReader:
    """Reads any number of expressions in one scope, and collects what they use."""

    __slots__ = (
        *("aggregates", "calls", "each", "expands", "hidden", "keys", "matched", "scope", "tested", "uses"),
        *("nesting", "node", "windowed"),
    )

    def __init__(self, scope: Scope, each: Field | None = None) -> None:
        self.scope = scope
        self.each = each
        """The one column that `COLUMNS(...)` stands for in this reading."""
        self.matched: Sequence[Field] | None = None
        """All the columns that it stands for, where `each` is not set."""
        self.hidden: Mapping[str, Type | None] = {}
        """The local variables in sight, with their types."""
        self.uses: list[ValueUse] = []
        self.calls: list[Mention] = []
        self.expands: list[Term] = []
        """Its calls that multiply the rows."""
        self.keys: list[Field | exp.Expr] = []
        """Those of a GROUP BY or ORDER BY."""
        self.tested: set[int] = set()
        """The ids of the arguments that their functions only test or compare."""
        self.aggregates = False
        self.windowed = False
        self.node: exp.Expr | None = None
        """The one being read."""
        self.nesting = Nesting(scope.walk.traits)

    @property
    def values(self) -> list[Value]:
        return [use.value for use in self.uses]

    def read(self, node: exp.Expr, kind: Kind = Kind.identity, around: Around = ()) -> Term:
        node_type: type = type(node)
        rule = _RULES.get(node_type) or _rule_for(node_type)
        first_use, outer, self.node = len(self.uses), self.node, node
        term = rule(self, node, kind, around)
        self.node = outer
        if _is_test(node_type) or (self.tested and id(node) in self.tested):
            self.only_tested(first_use)
        if verbatim := self.scope.walk.verbatim:
            plain, term = term, verbatim.term(node, term)
            self.expands[:] = [term if one is plain else one for one in self.expands]
            for key in self.scope.notes.row_numbers if self.scope.notes else ():
                key[0] = term if key[0] is plain else key[0]
        if term.type or self.nesting.is_nested:
            self.nesting.is_nested = True
            self.nesting.terms[id(node)] = term
        if outer is None and first_use < len(self.uses):
            placed = self.nesting.placed(self.uses[first_use:], node)
            # With another kind, the caller computes something from the expression.
            self.uses[first_use:] = placed if kind is Kind.identity else map(mixed, placed)
        return term

    def read_elements(self, node: exp.Expr, around: Around = ()) -> Term:
        """Read an array or a table function, whose elements keep their fields."""
        first_use, self.node = len(self.uses), node
        term = self.read(node, Kind.transformation, around)
        self.node = None
        self.uses[first_use:] = self.nesting.placed(self.uses[first_use:], node)
        return term

    def only_tested(self, first_use: int) -> None:
        """Mark the uses from this one on. A condition or a window's key needs no mark: its kind tells."""
        self.uses[first_use:] = [
            use if use.tested or use.kind < Kind.identity else structs.replace(use, tested=True)
            for use in self.uses[first_use:]
        ]

    def step(self, term: Term, name: str, text: exp.Expr | Place, role: Role = "expression") -> Value:
        """All that has been read, as one named value. A node stands for the item that it is."""
        place = text if isinstance(text, Place) else Place(text, ("item",))
        return derive(
            term, self.uses, PendingStep(name, self.scope.block, place, self.uses, role, self.calls)
        )

    def clause(self, kind: ClauseKind, place: Place, terms: Sequence[Term], variant: str = "") -> RowClause:
        """All that has been read, as the references of a clause."""
        return RowClause(kind, self.scope.block, place, terms, self.values, variant, self.calls, self.keys)

    @contextmanager
    def hiding(self, names: Sequence[exp.Expr], array: Type | None = None) -> Iterator[None]:
        """Inside, these names are local variables and no columns. The first is each element of the array."""
        outer = self.hidden
        keys = [self.scope.walk.key(name) for name in names]
        element = array.element if array and not array.keyed else None
        self.hidden = {**outer, **dict.fromkeys(keys), **dict.fromkeys(keys[:1], element)}
        yield
        self.hidden = outer

    def note_call(self, node: exp.Expr, schema: str = "") -> str:
        """Note the mention of a function, and give its bare name. An operator has none."""
        walk = self.scope.walk
        if name := spelling(node, walk):
            # sqlglot takes a user's `soundex` for a built-in, since some other dialect has one.
            users = schema or isinstance(node, ANONYMOUS) or walk.catalog.functions(name)
            qualified = f"{schema}.{name}" if schema else name
            mention = Mention("function", qualified, (node,), None, None, bool(users))
            self.calls.append(mention)
            walk.mentions.append(mention)
        return name

    def use(self, value: Value, kind: Kind = Kind.identity, around: Around = ()) -> Term:
        keeps_fields = self.node is not None or kind is Kind.identity
        self.uses.append(ValueUse(value, kind, around, False, "", keeps_fields, self.node))
        return value.term

    def use_fields(self, fields: Iterable[Field]) -> list[Term]:
        return [self.use(field.value) for field in fields]

    def use_unsupported(self, what: str, node: exp.Expr, kind: Kind, around: Around) -> Term:
        self.scope.walk.unsupported(what, node)
        return self.use(unknown_value("unsupported", printed(node)), kind, around)

    def use_row(self, relation: Relation, node: exp.Expr, kind: Kind, around: Around) -> Term:
        traits, self.nesting.is_nested = self.scope.walk.traits, True
        uses = row_uses(relation, traits, computed(kind), around)
        # Elsewhere, as in `coalesce(*)`, the columns are arguments of their own.
        is_row = type(node) is not exp.Columns and (traits.whole_row or not node.is_star or _is_spliced(node))
        self.uses += (structs.replace(use if is_row else mixed(use), node=self.node) for use in uses)
        for rest in relation.rest:
            if rest.tables:
                message = f"the whole row of {rest.tables[0]} is used, and its columns are not all known"
                self.scope.walk.report("unexpanded_star", message, node, rest.tables)
        return row_value(relation, traits).term

    def use_star(self, node: exp.Expr, kind: Kind, around: Around) -> Term:
        """A star as an argument is a whole row, except in `count(*)` and a pattern's `count(a.*)`."""
        is_bare = type(node) is exp.Star and type(node.parent) is not exp.Distinct
        if is_bare and around and self.scope.walk.functions.get(around[-1]).counts_rows:
            return Term("*")
        if self.scope.any_qualifier:
            return Term(f"rows {printed(node)}")
        return self.use_row(star_relation(node, self.scope, item_value), node, kind, around)

    def operands(self, node: exp.Expr, kind: Kind, around: Around, skip: str = "") -> tuple[str, list[Term]]:
        """The terms of a node's children, and a label that holds all its other arguments."""
        label, terms = node.key, []
        for key, argument in node.args.items():
            if argument is None or argument is False or key == skip:
                continue
            if isinstance(argument, exp.Expr):
                label += f" {key}"
                terms.append(self.read(argument, kind, around))
            elif isinstance(argument, list):
                if argument:
                    label += f" {key}{len(argument)}"
                    terms += [
                        self.read(a, kind, around) if isinstance(a, exp.Expr) else Term(repr(a))
                        for a in argument
                    ]
            else:
                # Outside `this`, text is a keyword as it was typed.
                label += f" {key}={argument!r}" if key == "this" else f" {key}={str(argument).lower()!r}"
        return label, terms


def item_value(node: exp.Expr, name: str, scope: Scope) -> Value:
    """The value of an expression that has a name, as a step of its own."""
    reader = ExpressionReader(scope)
    return reader.step(reader.read(node), name, node)


def item_field(node: exp.Expr, name: str | exp.Expr, scope: Scope) -> Field:
    """The same, as a column. Its name is its alias, or else the one that it has by default."""
    walk, before = scope.walk, len(scope.walk.mentions)
    value = item_value(node, walk.name(name), scope)
    return walk.unaliased(walk.field(name, value, walk.name_source(name, before)))


@cache
def _is_test(kind: type) -> bool:
    """`a = b`, `a IS NULL`, `a LIKE b` and their like. ANY and ALL are only parts of one."""
    return issubclass(kind, _TESTS) and not issubclass(kind, exp.SubqueryPredicate)


def _is_spliced(star: exp.Expr) -> bool:
    return isinstance(star.parent, (exp.Struct, exp.StarMap, exp.JSONObject))


def _tuple(reader: ExpressionReader, node: exp.Tuple, kind: Kind, around: Around) -> Term:
    reader.nesting.is_nested = True
    term = _operator(reader, node, kind, around)
    arguments = field_arguments(node, NO_TRAITS, reader.scope.walk.traits)
    return built(reader, node, arguments, term) if arguments else term


def _columns(reader: ExpressionReader, node: exp.Columns, kind: Kind, around: Around) -> Term:
    if reader.each:
        return reader.use(reader.each.value, kind, around)
    relation = columns_matching(node, reader.scope, item_value)
    if reader.scope.walk.traits.columns_per_item and not node.args.get("unpack") and not relation.rest:
        reader.matched = relation.fields
    return reader.use_row(relation, node, kind, around)


def _operator(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    label, terms = reader.operands(node, computed(kind), around)
    term = apply(label, terms, strict=type(node) in STRICT_OPERATORS, pure=True)
    return term.typed(first_type(terms)) if type(node) in _MODIFIERS else term


def _colon_equals(reader: ExpressionReader, node: exp.PropertyEQ, kind: Kind, around: Around) -> Term:
    """It assigns a variable, or else names an argument or a field."""
    return (read_assignment if type(node.this) is exp.Parameter else _operator)(reader, node, kind, around)


def _binary(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    """`a + b + c + ...` leans left and can be thousands long, so this is a loop."""
    if meta_get(node, "start") is not None:
        return read_call(reader, node, kind, around)
    chain = [node]
    while _RULES.get(type(chain[-1].this)) is _binary and meta_get(chain[-1].this, "start") is None:
        chain.append(chain[-1].this)
    kind, first_use = computed(kind), len(reader.uses)
    term = reader.read(chain[-1].this, kind, around)
    for link in reversed(chain):
        label, terms = reader.operands(link, kind, around, skip="this")
        term = binary_term(link, label, [term, *terms], reader.scope.walk.traits)
        if link is not node:
            term = reader.scope.walk.written_term(link, term)
        if _is_test(cast(type, type(link))):
            reader.only_tested(first_use)
    return term


def _collate(reader: ExpressionReader, node: exp.Collate, kind: Kind, around: Around) -> Term:
    """In `a COLLATE pg_catalog."C"` the collation is no column."""
    collated = reader.read(node.this, computed(kind), around)
    return apply(f"collate {node.expression.name!r}", [collated], strict=True)


def _name(reader: ExpressionReader, node: exp.Identifier, kind: Kind, around: Around) -> Term:
    """sqlglot leaves a lambda's parameter as a bare name."""
    key = reader.scope.walk.key(node)
    return Term(f"name {key!r}").typed(reader.hidden.get(key))


def _type(reader: ExpressionReader, node: exp.DataType, kind: Kind, around: Around) -> Term:
    is_plain = not (node.args.get("expressions") or node.args.get("kind"))
    return Term(f"type {node.this if is_plain else printed(node)}".lower(), operands=())


def _misplaced(reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around) -> Term:
    return reader.use_unsupported(f"{node.key.upper()} inside an expression", node, kind, around)


Rule = Callable[[ExpressionReader, Any, Kind, Around], Term]


_RULES: dict[type, Rule] = {
    exp.Column: read_column,
    exp.Pseudocolumn: read_column,
    exp.Literal: lambda reader, node, kind, around: Term(
        repr(node.this) if node.is_string else node.this.lower(), operands=()
    ),
    exp.Paren: lambda reader, node, kind, around: reader.read(node.this, kind, around),
    exp.Alias: lambda reader, node, kind, around: reader.read(node.this, kind, around),
    exp.Var: lambda reader, node, kind, around: Term(f"word {node.name.lower()!r}", operands=()),
    exp.Identifier: _name,
    exp.DataType: _type,
    exp.Collate: _collate,
    exp.Star: ExpressionReader.use_star,
    exp.Columns: _columns,
    exp.Parameter: read_parameter,
    exp.Placeholder: read_placeholder,
    exp.PositionalColumn: read_positional,
    DynamicIdentifier: read_dynamic,
    exp.Anonymous: read_anonymous,
    exp.And: read_connector,
    exp.Or: read_connector,
    exp.In: read_in,
    exp.Window: read_window,
    exp.Exists: read_exists,
    exp.Lambda: read_lambda,
    exp.Comprehension: read_comprehension,
    exp.PropertyEQ: _colon_equals,
    exp.Kwarg: _operator,
    exp.Tuple: _tuple,
    **dict.fromkeys(ACCESSES, read_access),
    **dict.fromkeys((exp.Case, exp.If, exp.Nvl2, exp.DecodeCase), read_choice),
    **dict.fromkeys((exp.Filter, exp.Order, exp.WithinGroup, exp.HavingMax), read_modified),
    **dict.fromkeys((exp.Table, exp.Command), _misplaced),
}


def _rule_for(node_type: type) -> Rule:
    """Any other node computes something from all its children."""
    families: tuple[tuple[Any, Rule], ...] = (
        ((exp.Query, exp.Values), read_subquery),
        (exp.Binary, _binary),
        (exp.Func, read_field_call),
        (object, _operator),
    )
    _RULES[node_type] = next(rule for family, rule in families if issubclass(node_type, family))
    return _RULES[node_type]
