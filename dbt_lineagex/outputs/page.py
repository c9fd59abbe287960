"""index.html: the viewer, with a lineage packed into it."""

from __future__ import annotations

import base64
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from threading import Thread

import msgspec

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.outputs.page_data import NODES_PER_CHUNK, details, outline

TEMPLATE = Path(__file__).with_name("page.html")
"""Built from viewer/ by `npm run build`."""

_SLOT = b"<!--lineage-->"
_ELEMENT = b'<script data-seal="%b" type="text/plain" id="%b">%b</script>\n'
_OPENING = re.compile(rb'<script data-seal="(\w+)" type="text/plain" id="([\w-]+)">')
_GZIP = 31
# This runs after every dbt command, and higher levels take twice the time to save a tenth.
_LEVEL = 4


def render_page(lineage: Lineage, diff: Data | None = None, *, before: bytes = b"") -> Iterator[bytes]:
    """The page, in chunks. With a diff, its changes are marked on the graph.

    Compression starts at once on other threads, so it overlaps with whatever the caller does next.
    Blocks that haven't changed are taken from the page as it was `before`.
    """
    head, _, tail = TEMPLATE.read_bytes().partition(_SLOT)
    old = {
        tag[2].decode(): (tag[1], before[tag.end() : before.find(b"<", tag.end())])
        for tag in _OPENING.finditer(before)
    }
    blocks = [_Block(name, msgspec.json.encode(part), old.get(name)) for name, part in _parts(lineage, diff)]
    return chain([head], (block.element() for block in blocks), [tail])


def _parts(lineage: Lineage, diff: Data | None) -> Iterator[tuple[str, object]]:
    for number, start in enumerate(range(0, len(lineage.nodes), NODES_PER_CHUNK)):
        yield f"details-{number}", [details(node) for node in lineage.nodes[start : start + NODES_PER_CHUNK]]
    yield "outline", outline(lineage)
    if diff is not None:
        yield "diff", diff


class _Block:
    """JSON, gzipped and in base64, so that no text of the user's is ever read as markup.

    Its seal is a hash of the JSON and of that content, so an old block passes only if it is right and whole.
    It has a thread of its own because fal's hook runs as Python exits, when executors refuse work.
    """

    def __init__(self, name: str, json: bytes, old: tuple[bytes, bytes] | None) -> None:
        self._name = name
        self._hash = sha256(json)
        reusable = old if old and self._sealed(old[1]) == old else None
        self._done = reusable
        self._json = b"" if reusable else json
        self._thread = Thread(target=self._pack)
        if not reusable:
            with suppress(RuntimeError):
                self._thread.start()

    def _sealed(self, content: bytes) -> tuple[bytes, bytes]:
        both = self._hash.copy()
        both.update(content)
        return both.hexdigest()[:24].encode(), content

    def _pack(self) -> tuple[bytes, bytes]:
        packer = zlib.compressobj(_LEVEL, wbits=_GZIP)
        self._done = self._sealed(base64.b64encode(packer.compress(self._json) + packer.flush()))
        self._json = b""
        return self._done

    def element(self) -> bytes:
        if self._thread.is_alive():
            self._thread.join()
        # If the thread didn't start or failed, trying here lets the caller see why.
        seal, content = self._done or self._pack()
        return _ELEMENT % (seal, self._name.encode(), content)
