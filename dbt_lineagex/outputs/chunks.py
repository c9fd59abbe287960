"""A lineage's nodes in runs of a few. After an edit, the page is made anew only of the runs that differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256
from typing import TypeVar

import msgspec

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.outputs.kept_lines import NO_LINES, KeptLines

T = TypeVar("T")

NODES_PER_CHUNK = 32

_encode = msgspec.json.Encoder().encode


class Chunk:
    """A node that keeps its line of lineage.json may be only a sketch."""

    def __init__(self, nodes: Sequence[Node], cache: Cache, kept: KeptLines) -> None:
        self._nodes = nodes
        self._cache = cache
        self._kept = kept
        self._new = {node.id: _encode(node) for node in nodes if node.id not in kept}

    def lines(self) -> list[bytes]:
        """Those of lineage.json, which say all that there is to the nodes."""
        lines = self._kept.of(self._nodes) | self._new
        return [lines[node.id] for node in self._nodes]

    @cached_property
    def _digest(self) -> bytes:
        return sha256(b"".join(self.lines())).digest()

    @cached_property
    def _whole_nodes(self) -> list[Node]:
        lines = self._kept.of(self._nodes)
        return [
            msgspec.json.decode(lines[one.id], type=Node) if one.id in lines else one for one in self._nodes
        ]

    def remembered(self, inputs: tuple[object, ...], kind: type[T], work: Callable[[list[Node]], T]) -> T:
        """The result of work that depends only on these nodes and on `inputs`."""
        return self._cache.remembered((*inputs, self._digest), kind, lambda: work(self._whole_nodes))


def chunks_of(lineage: Lineage, cache: Cache | None = None, kept: KeptLines = NO_LINES) -> list[Chunk]:
    """A cache is only for a lineage that has been through the `Redactor`."""
    cache = cache or Cache()
    return [Chunk(nodes, cache, kept) for nodes in in_runs(lineage.nodes)]


def in_runs(nodes: Sequence[Node]) -> list[Sequence[Node]]:
    return [nodes[at : at + NODES_PER_CHUNK] for at in range(0, len(nodes), NODES_PER_CHUNK)]
