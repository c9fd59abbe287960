"""A lineage's nodes in runs of a few. After an edit, the files are made anew only of the runs that differ."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple, TypeVar

import msgspec

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.outputs.kept_lines import KeptLines

T = TypeVar("T")

NODES_PER_CHUNK = 32

_encode = msgspec.json.Encoder().encode


class Chunk:
    def __init__(self, nodes: Sequence[Node], cache: Cache) -> None:
        self.nodes = nodes
        self._cache = cache
        self._digest = b""

    def lines(self) -> bytes:
        """Those of lineage.json, which say all that there is to the nodes. They are too large to hold."""
        lines = b",\n".join(map(_encode, self.nodes))
        self._digest = sha256(lines).digest()
        return lines

    def digest(self) -> bytes:
        if not self._digest:
            self.lines()
        return self._digest

    def whole_nodes(self) -> Sequence[Node]:
        return self.nodes

    def remembered(self, inputs: tuple[object, ...], kind: type[T], work: Callable[[Sequence[Node]], T]) -> T:
        """The result of work that depends only on these nodes and on `inputs`."""
        return self._cache.remembered((*inputs, self.digest()), kind, lambda: work(self.whole_nodes()))


class LastFiles(NamedTuple):
    lineage: KeptLines
    output: KeptLines
    digests: Sequence[bytes]
    """Those of its chunks."""


class KeptChunk(Chunk):
    """No edit has reached it. Its nodes are only sketches, and it keeps its lines in both files."""

    def __init__(self, nodes: Sequence[Node], cache: Cache, last: LastFiles, digest: bytes) -> None:
        super().__init__(nodes, cache)
        self.last = last
        self._digest = digest

    def lines(self) -> bytes:
        return self.last.lineage.of(self.nodes)

    def whole_nodes(self) -> Sequence[Node]:
        return msgspec.json.decode(b"[%b]" % self.lines(), type=list[Node])


def chunks_of(lineage: Lineage, cache: Cache | None = None) -> list[Chunk]:
    """A cache is only for a lineage that has been through the `Redactor`."""
    cache = cache or Cache()
    return [Chunk(nodes, cache) for nodes in _in_runs(lineage.nodes)]


def chunks_after_edits(
    lineage: Lineage, reached: Collection[str], last: LastFiles, cache: Cache
) -> Iterator[Chunk]:
    """The lineage has the same nodes as the last. All but those with the ids `reached` are sketches."""
    for nodes, digest in zip(_in_runs(lineage.nodes), last.digests, strict=True):
        kept = KeptChunk(nodes, cache, last, digest)
        if any(node.id in reached for node in nodes):
            pairs = zip(nodes, kept.whole_nodes(), strict=True)
            yield Chunk([now if now.id in reached else before for now, before in pairs], cache)
        else:
            yield kept


def _in_runs(nodes: Sequence[Node]) -> list[Sequence[Node]]:
    return [nodes[at : at + NODES_PER_CHUNK] for at in range(0, len(nodes), NODES_PER_CHUNK)]
