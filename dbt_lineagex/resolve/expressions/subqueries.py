"""Subqueries inside an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.lookup import find
from dbt_lineagex.resolve.core.members import mixed
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.terms import Term, apply, shorten
from dbt_lineagex.resolve.core.values import Around, Value, computed
from dbt_lineagex.resolve.expressions.calls import read_call

if TYPE_CHECKING:
    from dbt_lineagex.resolve.expressions.reader import ExpressionReader


def read_subquery(
    reader: ExpressionReader, node: exp.Expr, kind: Kind, around: Around, *, values: bool = True
) -> Term:
    """A subquery gives its select list, and its row clauses become the reading column's own."""
    scope = reader.scope
    if scope.walk.traits.alias_in_subqueries and scope.precedence == "never":
        scope = scope.with_aliases(scope.aliases, "column") if _in_select_list(node) else scope
    outer_reads = len(scope.walk.outer_reads)
    relation = scope.walk.query(node, scope.nested(scope.block or "subquery"))
    fields = relation.fields if values else ()
    if fields:
        scope.walk.subquery_names[id(node)] = fields[0].name
    form = _form(node)
    is_struct = form == "STRUCT" or (form == "VALUE" and not relation.row and len(fields) > 1)
    columns = [relation.row] if values and form == "VALUE" and relation.row else [f.value for f in fields]
    terms = [value.term for value in columns]
    if values and is_struct:
        row = reader.use_row(relation, node, kind, around)
        term = _term(relation, [*terms, *(Term(field.name) for field in fields)]).typed(row.type)
        term = structs.replace(term, frame=row.frame and _term(relation, [row.frame]))
    else:
        for value in columns:
            reader.use(value, kind, around)
        if values and relation.rest and not relation.row:
            first_use = len(reader.uses)
            reader.use_row(relation.with_fields(()), node, kind, around)
            reader.uses[first_use:] = map(mixed, reader.uses[first_use:])
        term = _term(relation, terms).typed(terms[0].type if len(terms) == 1 else None)
        if len(terms) == 1 and terms[0].frame:
            term = structs.replace(term, frame=_term(relation, [terms[0].frame]))
    if outer_reads == len(scope.walk.outer_reads):
        term = structs.replace(term, operands=())  # It is the same for every row.
    rows = relation.rows
    if not values or (type(node.parent) is exp.In and not any(one.placed for one in terms)):
        rows = structs.replace(rows, only_tested=True)
    return reader.use(Value(term, rows=(rows,)), kind, around)


def _form(query: exp.Expr) -> str:
    """BigQuery's STRUCT or VALUE after SELECT AS."""
    while isinstance(query, (exp.Subquery, exp.SetOperation)):
        query = query.this
    return query.text("kind") if isinstance(query, exp.Select) else ""


def _term(relation: Relation, columns: Sequence[Term]) -> Term:
    parts = (relation.rows.fingerprint, *(term.exact for term in columns))
    return Term(shorten(f"subquery({','.join(parts)})"), ())


def _in_select_list(node: exp.Expr) -> bool:
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node.arg_key == "expressions"


def read_exists(reader: ExpressionReader, node: exp.Exists, kind: Kind, around: Around) -> Term:
    if not isinstance(node.this, (exp.Query, exp.Values)):
        return read_call(reader, node, kind, around)
    return apply("exists", [read_subquery(reader, node.this, kind, around, values=False)])


def read_in(reader: ExpressionReader, node: exp.In, kind: Kind, around: Around) -> Term:
    table = _table_after(node, reader) if reader.scope.walk.traits.in_table else None
    if table is None:
        label, terms = reader.operands(node, computed(kind), around)
        return apply(label, [terms[0], apply("list", terms[1:], unordered=True, pure=True)], pure=True)
    tested = reader.read(node.this, computed(kind), around)
    return apply("in this query", [tested, read_subquery(reader, table, computed(kind), around)])


def _table_after(node: exp.In, reader: ExpressionReader) -> exp.Table | None:
    """`a IN t` and, for a CTE, `a IN (t)`."""
    scope = reader.scope
    name = node.args.get("field") or (node.expressions[0] if len(node.expressions) == 1 else None)
    if type(name) is not exp.Column or find(name.parts, scope, guess=False):
        return None
    if not node.args.get("field") and not (scope.ctes and scope.ctes.query(scope.walk.key(name.this))):
        return None
    parts = reversed([part.copy() for part in name.parts])
    return exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))
