"""output.json and lineage.json, in pieces: one line per node, so that they diff and grep well."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Edge, Lineage, Node
from dbt_lineagex.outputs.chunks import Chunk, KeptChunk, chunks_of

_encode = msgspec.json.Encoder().encode
_COLUMNS_PER_PIECE = 200
_MOST_REPEATED_REFERENCES = 50_000_000
"""About 1 GB."""


def why_no_output_json(lineage: Lineage) -> str:
    """Empty unless the file would be too large. It repeats a node's references under each of its columns."""
    sizes = {node.id: len(node.columns) * len(node.referenced) for node in lineage.nodes}
    if (total := sum(sizes.values())) <= _MOST_REPEATED_REFERENCES:
        return ""
    return (
        f"output.json is not written: it would list {total:,} references, above the limit of"
        f" {_MOST_REPEATED_REFERENCES:,}. {max(sizes, key=sizes.__getitem__)} has the most."
        " lineage.json has each just once."
    )


def output_dict(lineage: Lineage) -> dict[str, dict[str, Any]]:
    """LineageX's format, which has only relations."""
    if refusal := why_no_output_json(lineage):
        raise InputError(refusal)
    return msgspec.json.decode(b"".join(output_json(lineage)), type=dict[str, dict[str, Any]])


def output_json(lineage: Lineage, chunks: Iterable[Chunk] = ()) -> Iterator[bytes]:
    def entries() -> Iterator[Iterable[bytes]]:
        for chunk in chunks or chunks_of(lineage):
            relations = relations_among(chunk.nodes)
            if relations and isinstance(chunk, KeptChunk):
                yield [chunk.last.output.of(relations)]
            else:
                yield from map(_entry, relations)

    yield b"{"
    yield from _lines(entries())
    yield b"}\n"


def relations_among(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if node.kind not in SEMANTIC_KINDS]


def lineage_json(lineage: Lineage, chunks: Iterable[Chunk] = ()) -> Iterator[bytes]:
    yield _encode(msgspec.structs.replace(lineage, nodes=()))[:-1] + b',"nodes":['
    yield from _lines([chunk.lines()] for chunk in chunks or chunks_of(lineage))
    yield b"]}\n"


def _lines(lines: Iterable[Iterable[bytes]]) -> Iterator[bytes]:
    separator = b"\n"
    for pieces in lines:
        yield separator
        yield from pieces
        separator = b",\n"
    yield b"\n"


def _entry(node: Node) -> Iterator[bytes]:
    """A wide node's entry can be huge, so it comes in pieces."""
    name, shared = _encode(node.id), msgspec.Raw(_encode(_names(node.referenced)))
    yield b'%b:{"tables":%b,"columns":{' % (name, _encode(node.tables))
    for start in range(0, len(node.columns), _COLUMNS_PER_PIECE):
        columns = {
            column.name: (
                _names(column.direct),
                _names(node.referenced + column.referenced) if column.referenced else shared,
            )
            for column in node.columns[start : start + _COLUMNS_PER_PIECE]
        }
        if start:
            yield b","
        yield _encode(columns)[1:-1]
    yield b'},"table_name":%b,"sql":%b}' % (name, _encode(node.sql))


def _names(edges: tuple[Edge, ...]) -> list[str]:
    if len(edges) == 1:
        return [f"{edges[0].node}.{edges[0].column}"]
    return sorted({f"{edge.node}.{edge.column}" for edge in edges}) if edges else []
