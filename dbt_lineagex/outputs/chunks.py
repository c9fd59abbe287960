"""A lineage's nodes in runs of a few. After an edit, the page is made anew only of the runs that differ."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from typing import TypeVar

import msgspec

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.lineage import Lineage, Node

T = TypeVar("T")

NODES_PER_CHUNK = 32

_encode = msgspec.json.Encoder().encode


class Chunk:
    def __init__(self, nodes: Sequence[Node], cache: Cache, kept: Mapping[str, bytes]) -> None:
        self._nodes = nodes
        self._kept = kept
        self._cache = cache
        self.lines = [kept.get(node.id) or _encode(node) for node in nodes]
        """Those of lineage.json, which say all that there is to the nodes."""
        hashed = sha256()
        for line in self.lines:
            hashed.update(line)
        self._digest = hashed.digest()

    @cached_property
    def _whole_nodes(self) -> list[Node]:
        lines = zip(self._nodes, self.lines, strict=True)
        return [msgspec.json.decode(line, type=Node) if one.id in self._kept else one for one, line in lines]

    def remembered(self, inputs: tuple[object, ...], kind: type[T], work: Callable[[list[Node]], T]) -> T:
        """The result of work that depends only on these nodes and on `inputs`."""
        return self._cache.remembered((*inputs, self._digest), kind, lambda: work(self._whole_nodes))


def chunks_of(
    lineage: Lineage, cache: Cache | None = None, kept: Mapping[str, bytes] | None = None
) -> list[Chunk]:
    """A cache is only for a lineage that has been through the `Redactor`.

    `kept` has the line of lineage.json for each node that is only a sketch here.
    """
    nodes, cache = lineage.nodes, cache or Cache()
    starts = range(0, len(nodes), NODES_PER_CHUNK)
    return [Chunk(nodes[at : at + NODES_PER_CHUNK], cache, kept or {}) for at in starts]
