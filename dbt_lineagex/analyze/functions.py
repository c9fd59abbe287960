"""List the user-defined functions, each with the nodes, columns and clauses that call it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Clause, ClauseKind, Function, Node, Step, Use
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.dialects.function_table import function_table

_CALL = re.compile(r"""'[^']*'|--.*|/\*.*?\*/|([\w$."`]+)\s*\(""")

_Call = tuple[str, str]
"""A function's name as it is called, and the path of the file that calls it."""


@dataclass
class _Places:
    columns: dict[str, None] = field(default_factory=dict)
    clauses: dict[ClauseKind, None] = field(default_factory=dict)


class DeclaredFunctions:
    """What the resolver needs to know of the declared functions, by their lower-case names."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._by_name = _by_last_part(functions)

    def _fitting(self, name: str) -> list[Function]:
        return _fitting(name, self._by_name.get(_last_part(name), ()))

    def columns(self, name: str) -> tuple[str, ...] | None:
        """Namesakes that disagree tell nothing."""
        results = {function.result_columns for function in self._fitting(name)}
        return (results.pop() or None) if len(results) == 1 else None

    def aggregates(self, name: str) -> bool:
        return any(function.kind == "aggregate" for function in self._fitting(name))


def list_functions(project: Project, nodes: Sequence[Node]) -> tuple[Function, ...]:
    traits = traits_of(project.dialect)
    functions = _without_repeats(project.functions)
    by_name = _by_last_part(functions)
    # The parser takes a function for a built-in if any dialect has one of its name, so look in the text too.
    unseen = set(by_name) - {
        _last_part(call) for node in nodes for part in _parts(node) for call in part.calls
    }

    uses: dict[Function, dict[tuple[str, str], _Places]] = {function: {} for function in functions}
    for node in nodes:
        for (name, path), column, clause in _calls(node, unseen):
            called = _meant(name, path, node, by_name.get(_last_part(name), []), project)
            if not called and not function_table(traits).may_be_built_in(name):
                called = [Function(traits.stored(name, False), declared=False)]
            for function in called:
                places = uses.setdefault(function, {}).setdefault((node.id, path), _Places())
                places.columns.update({column: None} if column else {})
                places.clauses.update({clause: None} if clause else {})
    listed = (
        replace(
            function,
            uses=tuple(Use(id_, (*at.columns,), (*at.clauses,), path) for (id_, path), at in used.items()),
        )
        for function, used in uses.items()
    )
    return tuple(sorted(listed, key=lambda function: (function.name.lower(), function.path, function.line)))


def _without_repeats(declarations: Sequence[Function]) -> list[Function]:
    """Overloads are one function, and so is the same class where each job declares it again."""
    merged: dict[tuple[str, str], Function] = {}
    for function in declarations:
        key = function.name.lower(), function.implementation
        first = merged.get(key, function)
        signatures = tuple(dict.fromkeys((*first.signatures, *function.signatures)))
        merged[key] = replace(
            first if first.kind else function if function.kind else first, signatures=signatures
        )
    return list(merged.values())


def _last_part(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _by_last_part(functions: Sequence[Function]) -> dict[str, list[Function]]:
    by_name: dict[str, list[Function]] = {}
    for function in functions:
        by_name.setdefault(_last_part(function.name), []).append(function)
    return by_name


def _fitting(name: str, namesakes: Sequence[Function]) -> list[Function]:
    """`f`, `s.f` and `catalog.s.f` all fit each other."""
    parts = name.split(".")[::-1]
    return [
        function
        for function in namesakes
        if all(a == b for a, b in zip(parts, function.name.lower().split(".")[::-1], strict=False))
    ]


def _meant(name: str, path: str, node: Node, namesakes: list[Function], project: Project) -> list[Function]:
    """Of the declarations that fit the call, the nearest: in the same file, else in the same schema."""
    fitting = _fitting(name, namesakes)
    if len(fitting) < 2:
        return fitting
    classes = {one.implementation for one in project.functions if one.path == path and one.implementation}
    in_file = [function for function in fitting if function.implementation in classes]
    in_schema = [function for function in fitting if node.schema in function.name.split(".")[-2:-1]]
    return in_file or in_schema or fitting


def _parts(node: Node) -> tuple[Step | Clause, ...]:
    return (*node.steps, *node.clauses)


def _called_in(part: Step | Clause, node: Node, unseen: set[str]) -> set[_Call]:
    names = set(part.calls)
    if unseen:
        written = (re.sub('["`]', "", name).lower() for name in _CALL.findall(part.text))
        names.update(name for name in written if _last_part(name) in unseen)
    if not names:
        return set()
    path = SourceMap.of(node).position(part.line).path if part.line else node.about.path
    return {(name, path) for name in names}


def _calls(node: Node, unseen: set[str]) -> Iterator[tuple[_Call, str, ClauseKind | None]]:
    """Each call, with a column whose formula holds it or else a kind of clause that does."""
    if not (unseen or any(part.calls for part in _parts(node))):
        return
    in_steps: list[set[_Call]] = []
    for step in node.steps:
        earlier = (in_steps[source.step] for source in step.inputs if 0 <= source.step < len(in_steps))
        in_steps.append(_called_in(step, node, unseen).union(*earlier))
    in_clauses = [_called_in(clause, node, unseen) for clause in node.clauses]
    for column in node.columns:
        own = in_steps[column.step] if column.step >= 0 else set()
        for call in sorted(own.union(*(in_clauses[index] for index in column.clauses))):
            yield call, column.name, None
    for clause, calls in zip(node.clauses, in_clauses, strict=True):
        for call in sorted(calls):
            yield call, "", clause.kind
