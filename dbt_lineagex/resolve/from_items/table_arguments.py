"""Functions over a table: Flink's windows, predictions and searches, BigQuery's ML, and users' own.

from tumble(table t, descriptor(at), interval '1' hour)   ->   t's columns; window_start, ...: t.at
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.catalog import result_columns
from dbt_lineagex.resolve.core.excerpts import Place, printed
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest
from dbt_lineagex.resolve.core.rows import RowClause
from dbt_lineagex.resolve.core.scope import Scope, Sources
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import PendingStep, ValueUse, derive
from dbt_lineagex.resolve.expressions import Reader
from dbt_lineagex.resolve.expressions.function_roles import spelling
from dbt_lineagex.resolve.from_items.aliases import aliased
from dbt_lineagex.sql.parser.versions import meta_get

_OVER_TABLES = (
    *(
        exp.Predict,
        exp.MLForecast,
        exp.MLTranslate,
        exp.GenerateEmbedding,
        exp.GenerateText,
        exp.GenerateTable,
    ),
    *(exp.GapFill, exp.VectorSearch, exp.FeaturesAtTime),
)


def takes_table(call: exp.Expr, scope: Scope) -> bool:
    return type(call) is exp.Anonymous and any(_table_in(one, call, scope) for one in _arguments(call))


def over_table(
    call: exp.Expr, holder: exp.Expr, scope: Scope, read: Callable[[exp.Expr], Sources]
) -> Sources:
    """`holder` is the FROM item, which has the alias. `read` is the rule for a table or subquery."""
    walk, name = scope.walk, call.name.lower()
    arguments = _Arguments(call, scope, read)
    function = walk.functions.get(name)
    if function.passes_table:
        kept, added, uses = arguments.tables[0].flattened(), function.columns or (), arguments.uses
    else:
        # Nothing tells which of its tables' columns a user's function reads.
        arguments.use_whole_rows()
        kept = Relation(arguments.keys, arguments.tables[0].rows)
        added, uses = result_columns(walk.catalog.functions(name)), arguments.reader.uses
    first, *others = (table.rows for table in arguments.tables)
    rows = first.then(arguments.reader.clause("table_function", Place(call), arguments.terms, name), *others)

    step = PendingStep(name, scope.block, Place(call), uses, "table_function", arguments.reader.calls)
    # A fixed window depends on its own row alone, but a session on the rows around it too.
    place = "" if function.per_row else rows.fingerprint
    value = derive(apply(name, arguments.terms, place=place), uses, step)
    fields = [walk.field(one, value.with_term(apply(one, [value.term], strict=True))) for one in added]
    rest = [*kept.rest, *(() if added else [Rest(value.term, value=value)])]
    return aliased(Relation([*kept.fields, *fields], rows, rest, gap=kept.gap), holder, scope)


def has_model_input(call: exp.Expr) -> bool:
    """sqlglot has nodes of their own for BigQuery's ML.PREDICT, GAP_FILL and their like."""
    return type(call) is not exp.Anonymous and bool(_model_inputs(call))


def over_model_input(
    call: exp.Expr, holder: exp.Expr, scope: Scope, read: Callable[[exp.Expr], Sources]
) -> Sources:
    """The table's columns pass through. Any other name comes from all of them."""
    tables = [read(table).flattened() for table in _model_inputs(call)]
    reader, name = Reader(scope), spelling(call, scope.walk) or call.key
    terms = [reader.use_row(table, call, Kind.transformation, (name,)) for table in tables]
    terms.append(Term(repr(printed(call).lower())))
    clause = RowClause("table_function", scope.block, Place(call), terms, (), name)
    rows = tables[0].rows.then(clause, *(table.rows for table in tables[1:]))
    value = reader.step(apply(name, terms), name, call, "table_function")
    return aliased(Relation(tables[0].fields, rows, [Rest(value.term, value=value)]), holder, scope)


def _model_inputs(call: exp.Expr) -> list[exp.Expr]:
    if not isinstance(call, _OVER_TABLES):
        return []
    tables: list[exp.Expr] = [
        one for one in call.iter_expressions() if isinstance(one, (exp.Table, exp.Subquery))
    ]
    names_model = len(tables) > 1 and not isinstance(call, exp.VectorSearch)
    return tables[names_model:]


def _arguments(call: exp.Expr) -> list[exp.Expr]:
    return [one.expression if isinstance(one, exp.Kwarg) else one for one in call.expressions]


def _table_in(argument: exp.Expr, call: exp.Expr, scope: Scope) -> exp.Expr | None:
    """A table with PARTITION BY is parsed as a window over it. A bare subquery may be just a value."""
    if isinstance(argument, exp.Window):
        return argument.this if isinstance(argument.this, (exp.Table, exp.Subquery)) else None
    is_rows = isinstance(argument, exp.Subquery) and (
        meta_get(argument, "is_table")
        or (scope.walk.functions.get(call.name.lower()).passes_table and _has_descriptor(call))
    )
    return argument if is_rows or isinstance(argument, exp.Table) else None


def _has_descriptor(call: exp.Expr) -> bool:
    return any(map(_is_descriptor, _arguments(call)))


def _is_descriptor(argument: exp.Expr) -> bool:
    return type(argument) is exp.Anonymous and argument.name.lower() == "descriptor"


class _Arguments:
    """A call's arguments. Names in DESCRIPTOR, PARTITION BY and ORDER BY are its table's columns."""

    def __init__(self, call: exp.Expr, scope: Scope, read: Callable[[exp.Expr], Sources]) -> None:
        self.call, self.scope, self.reader = call, scope, Reader(scope)
        self.around = (self.reader.note_call(call),)
        self.tables: list[Sources] = []
        self.keys: list[Field] = []
        self.terms: list[Term] = []
        values = []
        for argument in _arguments(call):
            if table := _table_in(argument, call, scope):
                self.tables.append(read(table))
                self._read_keys(argument, self.tables[-1])
            else:
                values.append(argument)
        keys_end = len(self.reader.uses)
        described = Sources(self.tables[0].rows, (), self.tables[0].parts)
        for argument in values:
            if _is_descriptor(argument):
                self._read("descriptor", argument.expressions, described)
            else:
                self._read("value", [argument], scope.sources)
        self.uses: Sequence[ValueUse] = self.reader.uses[keys_end:]
        """The uses in all arguments but PARTITION BY and ORDER BY, which only arrange the rows."""

    def _read(self, label: str, nodes: Sequence[exp.Expr], sources: Sources) -> None:
        self.reader.scope = self.scope.with_sources(sources)
        self.terms.append(
            apply(label, [self.reader.read(node, Kind.transformation, self.around) for node in nodes])
        )

    def _read_keys(self, argument: exp.Expr, table: Sources) -> None:
        if isinstance(argument, exp.Window):
            partition, order = argument.args["partition_by"], argument.args["order"]
            self._read("partition", partition, table)
            self._read("order", order.expressions if order else (), table)
            self.keys += (
                field for key in partition for field in table.fields_named(self.scope.walk.key(key.this))
            )

    def use_whole_rows(self) -> None:
        for table in self.tables:
            self.terms.append(
                self.reader.use_row(table.flattened(), self.call, Kind.transformation, self.around)
            )
