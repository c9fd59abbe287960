"""What the state folder remembers of the three files, so that the next build can keep all or most."""

from __future__ import annotations

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from dbt_lineagex.analyze.dbt.edits import Digests
from dbt_lineagex.cache.store import digest
from dbt_lineagex.data.atomic_write import replace_files
from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.jobs.output_folder import DIFF_FILE, LINEAGE_FILE, OUTPUT_FILE, PAGE, state_folder

_NAME = "written.cache"


class Published(Data, frozen=True):
    """What to tell the user."""

    summary: str
    warnings: list[str]
    clean: bool
    """Whether all the SQL could be parsed and resolved."""


class Receipt(Data, frozen=True):
    published: Published
    digests: Digests
    sketch: Lineage | None
    """None if the next build must analyse everything."""
    chunks: list[bytes]
    """The digest of each run of nodes in the files."""
    cache_size: int
    """After the last build that analysed everything."""


def read_receipt(out: Path, inputs: bytes) -> Receipt | None:
    """None unless the files are untouched, and were made with the same `inputs`."""
    with suppress(*DAMAGED):
        content = memoryview((state_folder(out) / _NAME).read_bytes())
        seal, body = content[: len(inputs)], content[len(inputs) :]
        if seal == _seal(out, inputs, body):
            return msgspec.msgpack.decode(body, type=Receipt)
    return None


def write_receipt(out: Path, inputs: bytes, receipt: Receipt) -> None:
    """Without it the next run is only slower."""
    with suppress(OSError, InputError):
        body = msgspec.msgpack.encode(receipt)
        replace_files(state_folder(out), {_NAME: [_seal(out, inputs, body), body]})


def _seal(out: Path, inputs: bytes, body: bytes | memoryview) -> bytes:
    files = (out / name for name in (OUTPUT_FILE, LINEAGE_FILE, PAGE, DIFF_FILE))
    stats = (file.stat() for file in files if file.exists())
    untouched = [f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}" for stat in stats]
    return digest((inputs, sha256(body).digest(), untouched))
