"""PIVOT and UNPIVOT.

t pivot (sum(v) for k in ('a', 'b'))   ->   t's other columns, then a and b, each from v and k
t unpivot (v for k in (a, b))          ->   t's other columns, then k (constant) and v, from a and b
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, product

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope, Sources
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import Value, combination
from dbt_lineagex.resolve.expressions import ExpressionReader, item_field
from dbt_lineagex.resolve.from_items.aliases import aliased
from dbt_lineagex.resolve.select.stars import unsupported_relation


def pivoted(sources: Sources, pivots: Sequence[exp.Pivot] | None, scope: Scope) -> Sources:
    for node in pivots or ():
        rule = _without_keys if not _keys(node) else _unpivot if node.args.get("unpivot") else _pivot
        name = sources.named[0].name if len(sources.named) == 1 else ()
        sources = aliased(rule(node, scope.with_sources(sources)), node, scope, name)
    return sources


def _keys(node: exp.Pivot) -> Sequence[exp.Expr]:
    """What follows FOR, or ON in DuckDB's own form."""
    return node.expressions if node.this else node.args.get("fields") or []


def _without_keys(node: exp.Pivot, scope: Scope) -> Relation:
    return unsupported_relation("a PIVOT or UNPIVOT without ON or FOR", node, scope)


def _kept(scope: Scope, used: Sequence[Value]) -> tuple[list[Field], list[Rest]]:
    """The input's columns that the operator doesn't consume."""
    source, consumed = scope.sources.flattened(), set(used)
    columns = (column for value in used if not value.step for _, column, _ in value.direct)
    guessed = frozenset(map(scope.walk.traits.column_key, columns))
    fields = [field for field in source.fields if field.value not in consumed]
    return fields, [rest.without(guessed) for rest in source.rest]


def _pivot(node: exp.Pivot, scope: Scope) -> Relation:
    # DuckDB's own form is PIVOT t ON keys USING aggregates.
    simplified = node.this is not None
    keys = _keys(node)
    aggregates = (node.args.get("using") or [exp.Count(this=exp.Star())]) if simplified else node.expressions
    cells, used = [], []
    for aggregate in aggregates:
        reader = ExpressionReader(scope)
        terms = [reader.read(aggregate)]
        terms += (reader.read(key.this if isinstance(key, exp.In) else key, Kind.conditional) for key in keys)
        if default := node.args.get("default_on_null"):
            terms.append(reader.read(default))
        cells.append(reader.step(apply("pivot", terms), aggregate.alias or "pivot", aggregate))
        used += reader.values
    kept, rest = _kept(scope, used)
    if group := node.args.get("group"):
        kept = [item_field(key, key.name, scope) for key in group.expressions]
        rest = []
    reader = ExpressionReader(scope)
    terms = reader.use_fields(kept)
    listed = (value for key in keys for value in (*key.expressions, key.args.get("query")))
    terms += (reader.read(value) for value in listed if isinstance(value, exp.Query))
    rows = scope.sources.rows.then(reader.clause("pivot", Place(node), terms))

    fields = []
    names = _pivot_names(node, keys, aggregates, scope)
    for (name, label), cell in zip(names or (), cycle(cells)):
        fields.append(scope.walk.field(name, cell.with_term(apply(f"cell {label!r}", [cell.term]))))
    if names is None:
        any_cell = combination("pivot", scope.block, "PIVOT", apply("any", [c.term for c in cells]), cells)
        rest = [*rest, Rest(any_cell.term, value=any_cell)]
    return Relation([*kept, *fields], rows, rest, gap=0 if scope.sources.rest else len(kept))


def _pivot_names(
    node: exp.Pivot, keys: Sequence[exp.Expr], aggregates: Sequence[exp.Expr], scope: Scope
) -> list[tuple[str | exp.Expr, str]] | None:
    """Each new column's name, and the values that it is for. None if the data decides them."""
    lists = [key.expressions if isinstance(key, exp.In) else [] for key in keys]
    if not all(lists) or any(isinstance(v, (exp.PivotAny, exp.Query)) for values in lists for v in values):
        return None
    cells = list(product(product(*lists), aggregates))
    given = [scope.walk.name(name) for name in node.args.get("columns") or ()]
    if len(given) != len(cells) or scope.walk.traits.pivot_names != "plain":
        given = [_cell_name(values, aggregate, scope) for values, aggregate in cells]
    labels = [",".join(printed(value.unalias()) for value in values) for values, _ in cells]
    names = (_defined_by(values[0], name, scope) for (values, _), name in zip(cells, given, strict=True))
    return list(zip(names, labels, strict=True))


def _defined_by(value: exp.Expr, name: str, scope: Scope) -> str | exp.Expr:
    """`n` in `IN ('x' AS n)` and in `IN ([n])` defines a column, if it is the whole of its name."""
    own = value.this if type(value) is exp.Column else value.args.get("alias")
    return own if type(own) is exp.Identifier and scope.walk.name(own) == name else name


def _cell_name(values: Sequence[exp.Expr], aggregate: exp.Expr, scope: Scope) -> str:
    words = [_value_name(value, scope) for value in values]
    alias = [scope.walk.name(aggregate.args["alias"])] if aggregate.alias else []
    if scope.walk.traits.pivot_names != "identifiers":
        return "_".join(words + alias)
    name = "_".join(alias + words)
    return f"_{name}" if name[:1].isdigit() else name


def _value_name(value: exp.Expr, scope: Scope) -> str:
    style = scope.walk.traits.pivot_names
    if alias := value.args.get("alias"):
        return scope.walk.name(alias)
    if isinstance(value, exp.Tuple):
        return "_".join(_value_name(part, scope) for part in value.expressions)
    if style == "quoted":
        return printed(value)
    name = value.name if value.is_string or isinstance(value, exp.Column) else printed(value)
    is_spelled_out = style == "identifiers" and value.is_number
    return name.replace("-", "minus_", 1).replace(".", "_point_") if is_spelled_out else name


def _unpivot(node: exp.Pivot, scope: Scope) -> Relation:
    walk = scope.walk
    if node.this is not None:
        into = node.args.get("into")
        label_names = [into.this.this] if into else ["name"]
        value_names = [column.this for column in into.expressions] if into else ["value"]
        groups = node.expressions
    else:
        listed = node.args["fields"][0]
        label_names = list(listed.this.find_all(exp.Identifier))
        value_names = [name for part in node.expressions for name in part.find_all(exp.Identifier)]
        groups = listed.expressions

    readers = [ExpressionReader(scope) for _ in value_names]
    labels = []
    for group in groups:
        inner = group.this if isinstance(group, (exp.Alias, exp.PivotAlias)) else group
        first_mention = len(walk.mentions)
        columns = inner.expressions if isinstance(inner, exp.Tuple) else [inner]
        for reader, column in zip(readers, columns, strict=False):
            reader.read(column)
        # A label is a column's name: as typed here or, in some engines, as its relation has it.
        names = [one.name for one in walk.mentions[first_mention:]]
        labels.append(group.alias if inner is not group else f"{printed(inner)} {names}")
    used, values = [], []
    for name, reader in zip(value_names, readers, strict=True):
        term = apply("unpivot", [value.term for value in reader.values], strict=True)
        values.append(walk.field(name, reader.step(term, walk.name(name), node)))
        used += reader.values
    label = ExpressionReader(scope).step(Term(f"labels{labels}", (), True), walk.name(label_names[0]), node)
    named = [walk.field(name, label) for name in label_names]
    kept, rest = _kept(scope, used)
    # Rows whose value is null are dropped, unless the statement keeps them.
    drops = not node.args.get("include_nulls")
    terms = [field.value.term for field in values]
    clause = RowClause(
        "pivot", scope.block, Place(node), terms, used if drops else (), "unpivot" if drops else "unpivot all"
    )
    added = [*values, *named] if walk.traits.unpivot_value_first else [*named, *values]
    return Relation([*kept, *added], scope.sources.rows.then(clause), rest)
