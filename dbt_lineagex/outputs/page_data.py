"""A lineage as the page stores it: outlines that are read at start, and details decoded on demand.

A chunk's outline numbers the columns of the nodes that it reads, so that an edge is a few integers.
viewer/src/data/embedded.ts reads it all.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import get_args

from msgspec.structs import replace

from dbt_lineagex.data.diagnostics import CLASSES
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Certainty, Edge, EdgeKind, Lineage, Node, Reader
from dbt_lineagex.data.routes import routes_of
from dbt_lineagex.outputs.chunks import Chunk
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.dialects.function_table import function_table

_KINDS = {kind: number for number, kind in enumerate(get_args(EdgeKind))}
_CERTAINTIES = {certainty: number for number, certainty in enumerate(get_args(Certainty))}
_WHOLE_NODE = -1


def project_outline(lineage: Lineage, chunks: Sequence[Chunk]) -> dict[str, object]:
    """All that is of no one node."""
    return {
        "generator": lineage.generator,
        "dialect": ", ".join(sorted({node.dialect for node in lineage.nodes})) or lineage.dialect,
        "project": lineage.project,
        "sql_included": lineage.sql_included,
        "chunks": len(chunks),
        "tests": _without_config(lineage.tests),
        "other_readers": lineage.other_readers and _without_config(lineage.other_readers),
        "exposures": lineage.exposures,
        "functions": lineage.functions,
        "diagnostics": lineage.diagnostics,
        "code_classes": {name: sorted(codes) for name, codes in CLASSES.items()},
        "hiding_functions": _hiding_functions(lineage, chunks),
    }


def _hiding_functions(lineage: Lineage, chunks: Sequence[Chunk]) -> dict[str, dict[str, list[str]]]:
    """By dialect, the built-ins that hash or summarise a tagged value. `ansi` serves an uploaded file."""
    # ClickHouse's table has `sum` and `-if`, but not the `sumif` that a step calls.
    called = {name for one in chunks for name in one.remembered(("calls",), list[str], _called)}
    found = {}
    for dialect in sorted({"ansi", *(node.dialect or lineage.dialect for node in lineage.nodes)}):
        table = function_table(stored_traits(dialect))
        names = sorted(called.union(table))
        found[dialect] = {
            "hashes": [name for name in names if table.get(name).hashes],
            "summarises": [name for name in names if table.get(name).summarises],
        }
    return found


def _called(nodes: Sequence[Node]) -> list[str]:
    steps = (step for node in nodes for step in node.steps)
    return sorted({name for step in steps for read in step.inputs for name in read.functions})


def _without_config(readers: tuple[Reader, ...]) -> list[Reader]:
    return [replace(reader, settings={}, build_inputs=()) for reader in readers]


def sources_of(nodes: Sequence[Node]) -> list[str]:
    """The nodes whose columns their outline may number."""
    edges = {edge.node for node in nodes for _, edge in _edges(node)}
    return sorted(edges.union(read.node for node in nodes for read in node.reads))


def outline(nodes: Sequence[Node], sources: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """All that search, the graph and impact need. `sources` has the names of each one's columns."""
    serial = count()
    numbers = {node: {name: next(serial) for name in names} for node, names in sources.items()}
    return {"sources": list(sources), "nodes": [_outline_node(node, numbers) for node in nodes]}


def _outline_node(node: Node, numbers: Mapping[str, Mapping[str, int]]) -> dict[str, object]:
    about = node.about
    listed = _edges(node)
    read = {numbers[each.node].get(each.column) for each in node.reads if each.node in numbers}
    return {
        "id": node.id,
        "kind": node.kind,
        "database": node.database,
        "schema": node.schema,
        "name": node.name,
        "project": about.project,
        "package": about.package,
        "path": about.path,
        "materialization": about.materialization,
        "dbt_ids": about.dbt_ids,
        "tags": about.tags,
        "meta": about.meta,
        "dialect": node.dialect,
        "freshness": node.freshness,
        "complete": node.complete,
        "resolved": node.resolved,
        "tables": node.tables,
        "also_depends_on": node.also_depends_on,
        "diagnostics": node.diagnostics,
        "names": [column.name for column in node.columns],
        "types": [column.type for column in node.columns],
        "statuses": "".join([column.status[0] for column in node.columns]),
        "notes": {
            position: (column.presence, column.reason, column.tags, column.meta)
            for position, column in enumerate(node.columns)
            if column.presence != "both" or column.reason or column.tags or column.meta
        },
        "starred": [position for position, c in enumerate(node.columns) if c.step < 0 and c.direct],
        "edges": _numbered(listed, numbers),
        "routes": {at: routes_of(edge) for at, (_, edge) in enumerate(listed) if edge.paths or edge.routes},
        "fields": {
            position: [replace(field, formula="") for field in column.fields]
            for position, column in enumerate(node.columns)
            if column.fields
        },
        "reads": sorted(number for number in read if number is not None),
    }


def _edges(node: Node) -> list[tuple[int, Edge]]:
    """Each with the position of the column that it feeds."""
    groups = [node.referenced]
    for column in node.columns:
        groups.append(column.direct + column.referenced)
        for name in column.computed_from:
            if any(other.name == name for other in node.columns):
                groups[-1] += (Edge(node.id, name, "transformation"),)
    return [(position, edge) for position, edges in enumerate(groups, _WHOLE_NODE) for edge in edges]


def _numbered(edges: list[tuple[int, Edge]], numbers: Mapping[str, Mapping[str, int]]) -> list[int]:
    """Four integers an edge: the column's position, the source's number, the kind and the certainty."""
    flat: list[int] = []
    for position, edge in edges:
        flat += position, numbers[edge.node][edge.column], _KINDS[edge.kind], _CERTAINTIES[edge.certainty]
    return flat


def details(node: Node) -> dict[str, object]:
    """What only the side panel shows."""
    about = node.about
    settings = about.settings if node.kind in SEMANTIC_KINDS else {}
    return {
        "about": {"description": about.description, "version": about.version, "settings": settings},
        "sql": node.sql,
        "statements": node.statements,
        "grain": node.grain,
        "steps": node.steps,
        "clauses": node.clauses,
        "columns": [(column.step, column.description, column.clauses) for column in node.columns],
    }
