"""The resolver's entry points. A problem in the SQL is a diagnostic of the result."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from dbt_lineagex.data.references import References
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.resolve.bindings import references
from dbt_lineagex.resolve.core.catalog import Catalog
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.relations import Field, Relation
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope, Walk
from dbt_lineagex.resolve.core.terms import apply
from dbt_lineagex.resolve.core.values import Value, combination
from dbt_lineagex.resolve.core.variable_values import outermost_scope, variable_value
from dbt_lineagex.resolve.from_items.aliases import renamed
from dbt_lineagex.resolve.result import resolution_of
from dbt_lineagex.resolve.select.ctes import with_ctes
from dbt_lineagex.resolve.select.queries import query as any_query
from dbt_lineagex.sql.parse import Parsed, Unparsable
from dbt_lineagex.sql.parser import syntax_errors
from dbt_lineagex.sql.parser.grammar import MISSING_PART
from dbt_lineagex.sql.parser.limits import deep_stack
from dbt_lineagex.sql.syntax import VARIABLE


def resolve_query(
    parsed: Parsed,
    query: exp.Expr,
    catalog: Catalog,
    names: Sequence[str] = (),
    inlined: frozenset[str] = frozenset(),
) -> Resolution:
    """The lineage of a query in the statement.

    `names` rename its first columns, as a view's list does. `inlined` are the lower-case names of
    CTEs that the catalog answers for, as it does for dbt's ephemeral models.
    """
    scope = outermost_scope(_walk(parsed, query, catalog, inlined), parsed.tree)
    with _walking(parsed):
        output = renamed(_output(parsed, query, scope), names, query, scope)
        effects = _side_effects([written for _, written in scope.walk.writes], scope.walk)
        return resolution_of(_with_text(output, effects), scope.walk)


def find_references(
    parsed: Parsed, query: exp.Expr, catalog: Catalog, inlined: frozenset[str] = frozenset()
) -> References:
    """Every name of a column or function in a query or a write, with what it is bound to."""
    scope = outermost_scope(_walk(parsed, query, catalog, inlined), parsed.tree)
    with _walking(parsed):
        output = _output(parsed, query, scope)
    return references(scope.walk.mentions, output, parsed.sql)


def resolve_writes(parsed: Parsed, catalog: Catalog) -> dict[str, Resolution]:
    """For each table that the statement writes, by id, the lineage of the columns that it writes."""
    tree = parsed.tree
    write = tree.expression if isinstance(tree, exp.Create) else tree
    walk = _walk(parsed, write, catalog)
    with _walking(parsed):
        returned = any_query(write, outermost_scope(walk, tree))
        effects = _side_effects([returned] if returned.fields or returned.rest else [], walk)
        branches: dict[str, list[Relation]] = {}
        for table, relation in walk.writes:
            branches.setdefault(table.id, []).append(relation)
        return {
            table: resolution_of(_with_text(_added_up(written, tree), effects), walk)
            for table, written in branches.items()
        }


@contextmanager
def _walking(parsed: Parsed) -> Iterator[None]:
    """Rules count on a node's required parts. Checking that sqlglot gave them is left until one fails."""
    try:
        with deep_stack():
            yield
    except (AttributeError, *MISSING_PART):
        if syntax_errors.lacks_a_part(parsed.tree):
            raise Unparsable(syntax_errors.INCOMPLETE) from None
        raise


def _side_effects(others: Sequence[Relation], walk: Walk) -> str:
    """What a verbatim statement says beside its result: a query's writes, or what a write returns."""
    if not walk.verbatim:
        return ""
    terms = (f"{field.key}={field.value.term.exact}" for other in others for field in other.fields)
    return " ".join((*(other.rows.fingerprint for other in others), *terms, walk.verbatim.rest()))


def _with_text(relation: Relation, text: str) -> Relation:
    return relation.with_rows(relation.rows.qualified(text)) if text else relation


def _output(parsed: Parsed, query: exp.Expr, scope: Scope) -> Relation:
    return any_query(query, scope if query is parsed.tree else with_ctes(parsed.tree, scope))


def _walk(parsed: Parsed, query: exp.Expr, catalog: Catalog, inlined: frozenset[str] = frozenset()) -> Walk:
    """In `from t ${filter}` the variable is parsed as an alias, but is likelier a clause."""
    walk = Walk(parsed, catalog, any_query, inlined)
    if ":=" in parsed.sql:
        walk.parameters = _assigned_variables(parsed, query, walk)
    if mistake := syntax_errors.in_accepted(parsed.outline, parsed.traits):
        walk.diagnostics[mistake] = None
    for alias in parsed.tree.find_all(exp.TableAlias) if "${" in parsed.sql else ():
        if re.fullmatch(VARIABLE, alias.name) and not isinstance(alias.parent, exp.CTE):
            walk.unsupported(f"the variable {alias.name}", alias)
    return walk


def _assigned_variables(parsed: Parsed, query: exp.Expr, walk: Walk) -> dict[str, Value]:
    """In `select @v, @v := a from t` the first item is the `a` of the row before.

    So a variable holds all that the statement assigns it anywhere, which takes trial walks to find.
    """
    targets = (one.this for one in parsed.tree.find_all(exp.PropertyEQ) if type(one.this) is exp.Parameter)
    earlier = {(name := f"@{one.name.lower()}"): variable_value(name, one, walk) for one in targets}
    held: dict[str, Value] = {}
    for _ in earlier:  # Each round takes a value at least one variable further.
        trial = Walk(parsed, walk.catalog, any_query, walk.inlined)
        trial.parameters = before = held
        with _walking(parsed):
            _output(parsed, query, outermost_scope(trial, parsed.tree))
        held = {}
        for name, assigned in trial.assigned.items():
            values = [*filter(None, [earlier.get(name)]), *assigned]
            term = apply(f"variable {name!r}", [value.term for value in values]).as_column()
            held[name] = combination(name, "", "", term, values)
        if [(v.direct, v.unknown) for v in held.values()] == [(v.direct, v.unknown) for v in before.values()]:
            break
    return held


def _added_up(branches: Sequence[Relation], tree: exp.Expr) -> Relation:
    """Each column is any of the values that the statement's branches give it."""
    writers: dict[str, list[tuple[int, Field]]] = {}
    for number, branch in enumerate(branches):
        for field in branch.fields:
            writers.setdefault(field.key, []).append((number, field))
    fields = []
    for written in writers.values():
        first = written[0][1]
        if len(branches) > 1 or len(written) > 1:
            term = apply(
                f"branches {[number for number, _ in written]}", [field.value.term for _, field in written]
            )
            values = [field.value for _, field in written]
            value = (
                combination(first.name, "", tree.key.upper(), term, values) if len(values) > 1 else values[0]
            )
            first = first.with_value(value.with_term(term))
        fields.append(first)
    rows = branches[0].rows
    if len(branches) > 1:
        together = RowClause("write", "", Place(tree, label=tree.key.upper()), (), (), "branches")
        rows = rows.then(together, *(branch.rows for branch in branches[1:]))
    return Relation(fields, rows)
