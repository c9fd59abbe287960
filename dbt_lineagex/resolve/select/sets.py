"""UNION, INTERSECT and EXCEPT. A chain of them can be thousands long, so it is a loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.key_facts import NO_FACTS, Decided, KeyFacts
from dbt_lineagex.resolve.core.lookup import note_named
from dbt_lineagex.resolve.core.members import with_names_of
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope, Sources
from dbt_lineagex.resolve.core.terms import Term, frames, leaf, shorten
from dbt_lineagex.resolve.core.values import Value, combination, unknown_value
from dbt_lineagex.resolve.expressions.nesting import pairs_by_position
from dbt_lineagex.resolve.keys.filters import unique_in
from dbt_lineagex.resolve.select import clauses

_UNDERSTOOD = clauses.ENDINGS | {"with_", "this", "expression", "distinct", "by_name", "side", "kind", "on"}
_ABSENT = Value(Term("null()"))

Arm = tuple[exp.SetOperation, Relation]
"""A relation, and the operator before it."""


def set_operation(node: exp.SetOperation, scope: Scope) -> Relation:
    scope.walk.expect_only(node, _UNDERSTOOD)
    operators = [node]
    while isinstance(inner := operators[-1].this, exp.SetOperation) and not inner.args.get("with_"):
        operators.append(inner)
    first = scope.walk.query(operators[-1].this, scope)
    arms = [(operator, scope.walk.query(operator.expression, scope)) for operator in reversed(operators)]
    if scope.walk.traits.intersect_first:
        first, arms = _intersections_first(first, arms, scope)
    result = _chain(first, arms, scope)
    if node.args.get("order"):
        scope = structs.replace(
            scope.with_aliases(_arms_names(node, result, scope).get, "column"), any_qualifier=True
        )
    result = ended(result, node, scope)
    return result.with_rows(scope.walk.written_rows(node, result.rows))


def union_by_name(arms: Sequence[Relation], item: exp.Expr, scope: Scope) -> Relation:
    """All the rows of the tables that one FROM item stands for, as BigQuery's `events_*` does."""
    operator = exp.Union(expression=item.copy(), by_name=True)
    return _combined(arms, operator, _variant(operator), scope)


def _arms_names(node: exp.Expr, result: Relation, scope: Scope) -> dict[str, Field]:
    """Some engines let ORDER BY name a column as any arm's select list does, or spells it."""
    names: dict[str, Field] = {}
    pending = [node]
    while pending:
        arm = pending.pop().unnest()
        if isinstance(arm, exp.SetOperation):
            pending += (arm.expression, arm.this)
        elif isinstance(arm, exp.Select) and not arm.is_star:
            for item, field in zip(arm.expressions, result.fields, strict=False):
                column = item.unalias()
                names_of_item = (item.args.get("alias"), type(column) is exp.Column and column.this)
                for name in filter(None, names_of_item):
                    names.setdefault(scope.walk.key(name), field)
    return names


def ended(relation: Relation, node: exp.Expr, scope: Scope) -> Relation:
    """Apply the ORDER BY and LIMIT of a UNION or VALUES, which can sort only by its output."""
    rows = clauses.ordering(relation.rows, node, relation, scope.with_sources(Sources.of(relation)))
    # A name in LIMIT is an outer query's, never the output's.
    return relation.with_rows(clauses.limit(rows, node, scope))


def _intersections_first(first: Relation, arms: Sequence[Arm], scope: Scope) -> tuple[Relation, list[Arm]]:
    """sqlglot reads `a union b intersect c` from left to right, and databases don't."""
    relations, operators = [first], []
    for intersects, run in groupby(arms, lambda arm: isinstance(arm[0], exp.Intersect)):
        if intersects:
            relations[-1] = _chain(relations[-1], list(run), scope)
        else:
            for operator, relation in run:
                operators.append(operator)
                relations.append(relation)
    return relations[0], list(zip(operators, relations[1:], strict=True))


def _chain(result: Relation, arms: Sequence[Arm], scope: Scope) -> Relation:
    for variant, group in groupby(arms, lambda arm: _variant(arm[0])):
        run = list(group)
        result = _combined([result, *(relation for _, relation in run)], run[0][0], variant, scope)
    return result


def _variant(node: exp.SetOperation) -> str:
    words = (node.side, node.kind, node.key, "" if node.args.get("distinct") else "all")
    by_name = " by name" if node.args.get("by_name") else ""
    listed = f" on ({', '.join(name.name for name in node.args['on'])})" if node.args.get("on") else ""
    return " ".join(filter(None, words)).lower() + by_name + listed


def _combined(arms: Sequence[Relation], node: exp.SetOperation, variant: str, scope: Scope) -> Relation:
    # In `select * from a union select * from b`, with neither described, we guess that names match.
    all_stars = all(arm.rest and not arm.gap for arm in arms)
    by_name = node.args.get("by_name") or node.side or node.kind or all_stars
    columns = _by_name(arms, node, scope) if by_name else _by_position(arms, node, scope)
    suppliers = 1 if isinstance(node, exp.Except) else len(arms)
    fields, terms = [], []
    for field, values in columns:
        terms.append(_term(variant, [value.term for value in values]))
        value = combination(
            field.name, scope.block, variant.upper(), terms[-1], _paired(values[:suppliers], scope)
        )
        fields.append(scope.walk.unaliased(field.with_value(value)))
    keeps_all = isinstance(node, exp.Union) and not node.args.get("distinct")
    compared = [] if keeps_all else [value for _, values in columns for value in values]
    if not keeps_all and any(rest.tables for arm in arms for rest in arm.rest):
        scope.walk.report(
            "unexpanded_star", f"{node.key.upper()} compares columns that are not all known", node
        )
    place = Place(node.expression, label=variant.upper())
    clause = RowClause("set_operation", scope.block, place, [] if keeps_all else terms, compared, variant)
    rows = arms[0].rows.then(clause, *(arm.rows for arm in arms[1:]))
    if constants := tuple(_shared_constants(terms, columns)):
        rows = rows.knowing(KeyFacts(equal=constants))
    if node.args.get("distinct") and not any(arm.rest for arm in arms):
        rows = unique_in(rows, terms, "set_operation", scope.block)
    return Relation(fields, rows, _rest(arms[:suppliers] if by_name else arms[:1], variant, bool(by_name)))


def _shared_constants(
    terms: Sequence[Term], columns: Sequence[tuple[Field, list[Value]]]
) -> Iterator[tuple[Term, Term]]:
    """The columns that every arm fills with the same constant, each with that constant."""
    for term, (_, values) in zip(terms, columns, strict=True):
        first = values[0].term
        if first.instance is None and all(value.term.exact == first.exact for value in values):
            yield from [(term, first)] if Decided(NO_FACTS).has(first) else ()


def _paired(values: Sequence[Value], scope: Scope) -> Sequence[Value]:
    """Structs take the names of the first one's fields."""
    first = next((value.term.type for value in values if value.term.type), None)
    if first is None:
        return values
    traits = scope.walk.traits
    return [with_names_of(first, one) if pairs_by_position(one.term.type, traits) else one for one in values]


def _term(variant: str, terms: Sequence[Term]) -> Term:
    formula = shorten(f"{variant}({','.join(term.loose for term in terms)})")
    placed = any(term.placed for term in terms)
    exact = shorten(f"{variant}({','.join(term.exact for term in terms)})") if placed else ""
    has_frame = variant.endswith("union all") and any(term.frame for term in terms)
    return Term(formula, (), True, exact, frame=_term(variant, frames(terms)) if has_frame else None)


def _rest(arms: Sequence[Relation], variant: str, by_name: bool) -> list[Rest]:
    rests = [rest for arm in arms for rest in arm.rest]
    if not rests:
        return []
    term = leaf(shorten(f"{variant}({','.join(rest.term.exact for rest in rests)})"))
    if by_name and all(len(arm.rest) <= 1 for arm in arms) and all(rest.tables for rest in rests):
        tables = tuple(dict.fromkeys(table for rest in rests for table in rest.tables))
        return [Rest(term, tables, excluded=frozenset.intersection(*(rest.excluded for rest in rests)))]
    return [Rest(term, value=unknown_value("unexpanded_star", variant))]


def _by_position(arms: Sequence[Relation], node: exp.Expr, scope: Scope) -> list[tuple[Field, list[Value]]]:
    first = arms[0]
    columns: list[tuple[Field, list[Value]]] = [(field, [field.value]) for field in first.fields]
    for arm in arms[1:]:
        code = "unexpanded_star" if first.rest or arm.rest else "width_mismatch"
        if first.rest or arm.rest:
            message = "matches columns by position, and they are not all known"
            scope.walk.report(code, f"{node.key.upper()} {message}", node.expression)
        elif len(arm.fields) != len(first.fields):
            message = f"has {len(first.fields)} columns on one side and {len(arm.fields)} on another"
            scope.walk.report(code, f"{node.key.upper()} {message}", node.expression)
        sure = min(first.gap, arm.gap)
        for position, (field, values) in enumerate(columns):
            values.append(arm.fields[position].value if position < sure else unknown_value(code, field.name))
    return columns


def _by_name(
    arms: Sequence[Relation], node: exp.SetOperation, scope: Scope
) -> list[tuple[Field, list[Value]]]:
    fields: dict[str, Field] = {}
    for arm in arms[:1] if node.side.upper() == "LEFT" else arms:
        for field in arm.fields:
            fields.setdefault(field.key, field)
    if listed := node.args.get("on"):
        note_named(listed, arms, scope)
        keys = (scope.walk.key(name.this if isinstance(name, exp.Column) else name) for name in listed)
        fields = {key: fields[key] for key in keys if key in fields}
    elif node.kind.upper() == "INNER":
        fields = {key: field for key, field in fields.items() if all(arm.named(key) for arm in arms)}
    return [(one, [arm.value_of(one.name, one.key) or _ABSENT for arm in arms]) for one in fields.values()]
