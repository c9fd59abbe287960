"""index.html: the viewer, with a lineage packed into it."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.outputs.page_data import NODES_PER_CHUNK, details, outline

TEMPLATE = Path(__file__).with_name("page.html")
"""Built from viewer/ by `npm run build`."""

_SLOT = b"<!--lineage-->"
_ELEMENT = b'<script type="text/plain" id="%b">%b</script>\n'
_GZIP = 31
# This runs after every dbt command, and higher levels take twice the time to save a tenth.
_LEVEL = 4


def render_page(lineage: Lineage, diff: Data | None = None) -> Iterator[bytes]:
    """The page, in chunks. With a review, its changes are marked on the graph.

    Compression starts at once on other threads, so it overlaps with whatever the caller does next.
    """
    head, _, tail = TEMPLATE.read_bytes().partition(_SLOT)
    blocks = [(name, msgspec.json.encode(part)) for name, part in _parts(lineage, diff)]
    try:
        from concurrent.futures import ThreadPoolExecutor

        elements = ThreadPoolExecutor(max_workers=2).map(_element, blocks)
    except RuntimeError:  # fal's hook runs as Python exits, when no executor can be had.
        elements = map(_element, blocks)
    return chain([head], elements, [tail])


def _parts(lineage: Lineage, diff: Data | None) -> Iterator[tuple[str, object]]:
    for number, start in enumerate(range(0, len(lineage.nodes), NODES_PER_CHUNK)):
        yield f"details-{number}", [details(node) for node in lineage.nodes[start : start + NODES_PER_CHUNK]]
    yield "outline", outline(lineage)
    if diff is not None:
        yield "diff", diff


def _element(block: tuple[str, bytes]) -> bytes:
    """JSON, gzipped and in base64, so that no text of the user's is ever read as markup."""
    name, json = block
    packer = zlib.compressobj(_LEVEL, wbits=_GZIP)
    return _ELEMENT % (name.encode(), base64.b64encode(packer.compress(json) + packer.flush()))
