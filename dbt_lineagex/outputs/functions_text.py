"""User-defined functions, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dbt_lineagex.data.lineage import Function, Use
from dbt_lineagex.outputs.terminal import counted, paint, table


def function_lines(functions: Sequence[Function]) -> Iterator[str]:
    for function in functions:
        facts = [function.kind.replace("_", " "), function.language]
        if not function.declared and not function.implementation:
            facts.append("called, but not declared in the project")
        yield f"{paint(function.name, 'bold')}  {paint(', '.join(filter(None, facts)), 'dim')}".rstrip()
        rows = [[paint(label, "dim"), paint(text)] for label, text in _details(function) if text]
        yield from table(rows, indent="  ")
        yield ""
    yield counted(len(functions), "user-defined function") + "."


def _details(function: Function) -> Iterator[tuple[str, str]]:
    yield "declared", f"{function.path}:{function.line}" if function.line else function.path
    yield "class", function.implementation
    yield "jar", function.jar + (" (not read)" if function.jar and not function.kind else "")
    for signature in function.signatures:
        yield "signature", signature
    yield "columns", ", ".join(function.result_columns)
    for use in function.uses:
        yield "used by", _use(use)
    if function.declared and not function.uses:
        yield "used by", "nothing"


def _use(use: Use) -> str:
    clauses = ", ".join(kind.replace("_", " ") for kind in use.clauses)
    places = "; ".join(filter(None, (", ".join(use.columns), clauses and f"in {clauses}")))
    return f"{use.node}{use.path and f' ({use.path})'}{places and ': '}{places}"
