"""One query's lineage as a flat table: a row for each output column and source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineagex.data.lineage import Column, Function, Input, Node, Step
from dbt_lineagex.sql.dialects.function_table import function_table
from dbt_lineagex.sql.traits import Traits


class ColumnRow(NamedTuple):
    column_name: str | None
    source_schema_name: str | None = None
    source_object_name: str | None = None
    source_column_name: str | None = None
    fname: str | None = None
    is_agg: bool = False
    ordinal_position: int | None = None


HEADER = tuple(name.upper() for name in ColumnRow._fields)


class _Path(NamedTuple):
    """The functions between a value and one of its sources, outermost first."""

    functions: tuple[str, ...] = ()
    aggregates: bool = False

    def merged(self, other: _Path) -> _Path:
        """A source that is reached twice, as in `ABS(a) + SUM(a)`, has the functions of both ways."""
        more = tuple(name for name in other.functions if name not in self.functions)
        return _Path(self.functions + more, self.aggregates or other.aggregates)


_Paths = dict[tuple[str, str], _Path]


def column_rows(
    node: Node, nodes: Mapping[str, Node], traits: Traits, declared: Callable[[str], Sequence[Function]]
) -> Iterator[ColumnRow]:
    """`declared` gives the user's functions of a name."""

    def aggregates(name: str) -> bool:
        return "aggregate" in (function_table(traits).get(name).role, *(one.kind for one in declared(name)))

    by_step: list[_Paths] = []
    for step in node.steps:
        by_step.append(_paths(step, by_step, traits, aggregates))
    outputs = [column for column in node.columns if column.presence != "table"]
    for position, column in enumerate(outputs, 1):
        paths, output = _column_paths(column, by_step), _written_name(column, node)
        for (source, name), path in paths.items():
            schema, table, functions = nodes[source].schema, nodes[source].name, ",".join(path.functions)
            yield ColumnRow(output, schema or None, table, name, functions or None, path.aggregates, position)
        if not paths:
            yield ColumnRow(output, ordinal_position=position)


def referenced_rows(node: Node, nodes: Mapping[str, Node]) -> Iterator[ColumnRow]:
    """The columns of ON, USING and WHERE. They belong to no one output, so that and its position are null."""
    clauses = (clause for clause in node.clauses if clause.kind in ("join", "where"))
    for source, name in dict.fromkeys((edge.node, edge.column) for one in clauses for edge in one.sources):
        yield ColumnRow(None, nodes[source].schema or None, nodes[source].name, name)


def _written_name(column: Column, node: Node) -> str:
    """A node lists a second `id` as `id_1`. Here the position tells the two apart."""
    repeated = {problem.subject[0] for problem in node.diagnostics if problem.code == "duplicate_column"}
    stem = column.name.rpartition("_")[0]
    copied = column.direct[0].column if column.direct else ""
    own = node.steps[column.step].name if column.step >= 0 else copied
    return stem if stem in repeated and stem == own else column.name


def _column_paths(column: Column, by_step: list[_Paths]) -> _Paths:
    """Its direct sources, in the order in which its formula names them."""
    direct = {(edge.node, edge.column): _Path() for edge in column.direct}
    named = by_step[column.step] if column.step >= 0 else {}
    return {source: named.get(source, _Path()) for source in (*named, *direct) if source in direct}


def _paths(step: Step, earlier: list[_Paths], traits: Traits, aggregates: Callable[[str], bool]) -> _Paths:
    paths: _Paths = {}
    for one in step.inputs:
        names = _around(one, step, traits)
        spelled = tuple(_spelled(name, step, traits) for name in names)
        # What only steers a value, as `c` does in `SUM(CASE WHEN c ...)`, has that for its kind.
        steers = one.kind in ("conditional", "window")
        here = any(map(aggregates, names)) if steers else one.kind == "aggregation"
        behind = earlier[one.step] if one.step >= 0 else {(one.node, one.column): _Path()}
        for source, inner in behind.items():
            path = _Path(spelled + inner.functions, here or inner.aggregates)
            paths[source] = paths[source].merged(path) if source in paths else path
    return paths


def _around(one: Input, step: Step, traits: Traits) -> tuple[str, ...]:
    """The functions around an input, without table functions: the step may itself be one, or an EMITS."""
    names = one.functions[1:] if step.role == "table_function" else one.functions
    return tuple(name for name in names if function_table(traits).get(name).role != "table")


def _spelled(name: str, step: Step, traits: Traits) -> str:
    typed = next((typed for typed in step.cased_functions if typed.lower() == name), name)
    return traits.stored(typed, False)
