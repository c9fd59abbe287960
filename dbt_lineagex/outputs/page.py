"""index.html: the viewer, with a lineage packed into it."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.outputs.chunks import Chunk, KeptChunk, chunks_of
from dbt_lineagex.outputs.page_data import details, outline, project_outline, sources_of

TEMPLATE = Path(__file__).with_name("page.html")
"""Built from viewer/ by `npm run build`."""

_SLOT = b"<!--lineage-->"
_ELEMENT = b'<script type="text/plain" id="%b">%b</script>\n'
_GZIP = 31
# This runs after every dbt command, and the next level takes a quarter longer to save a twenty-fifth.
_LEVEL = 5
_CHUNKS_FOR_THREADS = 8
"""With fewer to compress, as after an edit, threads cost more than they save."""


def render_page(lineage: Lineage, diff: Data | None = None, chunks: Sequence[Chunk] = ()) -> Iterator[bytes]:
    """The page, in pieces. With a review, its changes are marked on the graph."""
    head, _, tail = TEMPLATE.read_bytes().partition(_SLOT)
    chunks = chunks or chunks_of(lineage)
    columns = {node.id: [column.name for column in node.columns] for node in lineage.nodes}
    blocks: dict[str, Callable[[], bytes]] = {"project": lambda: _packed(project_outline(lineage, chunks))}
    for number, chunk in enumerate(chunks):
        blocks[f"outline-{number}"] = partial(_outline, chunk, columns)
        blocks[f"details-{number}"] = partial(_details, chunk)
    if diff is not None:
        blocks["diff"] = partial(_packed, diff)
    has_much_to_pack = sum(not isinstance(chunk, KeptChunk) for chunk in chunks) >= _CHUNKS_FOR_THREADS
    texts = (_in_two_threads if has_much_to_pack else _in_turn)(blocks.values())
    yield head
    for name, text in zip(blocks, texts, strict=True):
        yield _ELEMENT % (name.encode(), text)
    yield tail


def _in_two_threads(blocks: Collection[Callable[[], bytes]]) -> Iterator[bytes]:
    """While one compresses, the other can run Python."""
    try:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(max_workers=2).map(lambda pack: pack(), blocks)
    except RuntimeError:  # fal's hook runs as Python exits, when no executor can be had.
        return _in_turn(blocks)


def _in_turn(blocks: Collection[Callable[[], bytes]]) -> Iterator[bytes]:
    return (pack() for pack in blocks)


def _outline(chunk: Chunk, columns: Mapping[str, list[str]]) -> bytes:
    sources = {
        node: columns[node]
        for node in chunk.remembered(("sources",), list[str], sources_of)
        if node in columns
    }
    return chunk.remembered(("outline", sources), bytes, lambda nodes: _packed(outline(nodes, sources)))


def _details(chunk: Chunk) -> bytes:
    return chunk.remembered(("details",), bytes, lambda nodes: _packed(list(map(details, nodes))))


def _packed(part: object) -> bytes:
    """JSON, gzipped and in base64, so that no text of the user's is ever read as markup."""
    packer = zlib.compressobj(_LEVEL, wbits=_GZIP)
    return base64.b64encode(packer.compress(msgspec.json.encode(part)) + packer.flush())
