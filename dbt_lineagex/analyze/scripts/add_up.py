"""Add up the statements that fill a table, into one resolution of their joined text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.edges import merge
from dbt_lineagex.data.lineage import Clause, Column, Input, Read, Step
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.resolve.core.terms import digest
from dbt_lineagex.sql.traits import Traits

_Lines = TypeVar("_Lines", Step, Clause)


def added_up(parts: Sequence[tuple[int, Resolution]], traits: Traits) -> Resolution:
    """Each part comes with the number of lines before its statement, and in the order of the statements."""
    if len(parts) == 1 and parts[0][0] == 0:
        return parts[0][1]
    steps: list[Step] = []
    clauses: list[Clause] = []
    writers: dict[str, list[tuple[int, Column]]] = {}
    reads: dict[tuple[str, str], Read] = {}
    for position, (lines, part) in enumerate(parts):
        for column in part.columns:
            moved = _moved_column(column, len(steps), len(clauses))
            writers.setdefault(traits.column_key(column.name), []).append((position, moved))
        steps += [_moved_step(step, lines, len(steps)) for step in part.steps]
        clauses += [_moved_lines(clause, lines) for clause in part.clauses]
        for read in part.reads:
            reads.setdefault((read.node, read.column), replace(read, line=read.line and read.line + lines))
    columns = tuple(_combined(written, steps) for written in writers.values())
    every = [part for _, part in parts]
    filling = [part for part in every if part.columns]
    return Resolution(
        columns=columns,
        complete=all(part.complete for part in every),
        remainders=tuple(dict.fromkeys(remainder for part in every for remainder in part.remainders)),
        tables=tuple(sorted({table for part in every for table in part.tables})),
        referenced=merge(edge for part in every for edge in part.referenced),
        steps=tuple(steps),
        clauses=tuple(clauses),
        rows=_fingerprint(part.rows for part in every),
        reads=tuple(reads.values()),
        diagnostics=_without_repeats(
            replace(found, line=max(found.line, 1) + lines, sql_line=max(found.line, 1) + lines)
            for lines, part in parts
            for found in part.diagnostics
        ),
        failure=every[0].failure if all(part.failure for part in every) else "",
        keys=filling[0].keys if len(filling) == 1 else (),
        flag_keys=filling[0].flag_keys if len(filling) == 1 else (),
        fan_outs=tuple(dict.fromkeys(one for part in every for one in part.fan_outs)),
    )


def _without_repeats(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """A script of rows may call one unknown function in each of thousands of statements."""
    first: dict[object, Diagnostic] = {}
    for position, found in enumerate(diagnostics):
        first.setdefault(found.subject if found.code == "unknown_function" else position, found)
    return tuple(first.values())


def _moved_lines(item: _Lines, lines: int) -> _Lines:
    return replace(item, line=item.line + lines, end_line=item.end_line + lines) if item.line else item


def _moved_step(step: Step, lines: int, steps: int) -> Step:
    inputs = tuple(replace(one, step=one.step + steps) if one.step >= 0 else one for one in step.inputs)
    return replace(_moved_lines(step, lines), inputs=inputs)


def _moved_column(column: Column, steps: int, clauses: int) -> Column:
    step = column.step + steps if column.step >= 0 else -1
    return replace(column, step=step, clauses=tuple(index + clauses for index in column.clauses))


def _combined(written: list[tuple[int, Column]], steps: list[Step]) -> Column:
    """One column from all that write it. A later write overwrites an earlier, so their order counts."""
    columns = [column for _, column in written]
    context = _fingerprint(f"{position} {column.context}" for position, column in written)
    if len(columns) == 1:
        return replace(columns[0], context=context)
    inputs = [
        one
        for column in columns
        for one in (
            [Input(step=column.step)]
            if column.step >= 0
            else [Input(node=edge.node, column=edge.column) for edge in column.direct]
        )
    ]
    steps.append(Step(columns[0].name, inputs=tuple(inputs), role="combination"))
    direct = merge(edge for column in columns for edge in column.direct)
    reason = next((column.reason for column in columns if column.status == "unknown"), "")
    return replace(
        columns[0],
        status="unknown" if reason else "traced" if direct else "constant",
        reason=reason,
        direct=direct,
        referenced=merge(edge for column in columns for edge in column.referenced),
        step=len(steps) - 1,
        clauses=tuple(index for column in columns for index in column.clauses),
        fields=(),
        formula=_fingerprint(column.formula for column in columns),
        context=context,
    )


def _fingerprint(parts: Iterable[str]) -> str:
    return digest("\0".join(parts))
