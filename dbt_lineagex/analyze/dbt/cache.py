"""Results of earlier runs, by SQL. An entry holds only while all that it read has the same shape.

It is plain data, since it travels between CI jobs, and anything wrong with the file empties it.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import msgspec

from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.files import replace_files
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.data.version import __version__

_PACKAGE = Path(__file__).parents[2]
_UNSAVED_SHARE = 0.005
_CODE_SUFFIXES = (".py", ".txt", ".html")


class Lookup(Data, frozen=True, array_like=True):
    """A name that the SQL asked for, and a digest of the table that it got."""

    parts: tuple[str, ...]
    shape: bytes


class Entry(Data, frozen=True, array_like=True):
    lookups: tuple[Lookup, ...]
    resolution: Resolution


_encode = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(Entry).decode
_decode_entries = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw]).decode


def digest(value: Table | tuple[object, ...]) -> bytes:
    return sha256(_encode(value)).digest()[:12]


@cache
def code_signature(*folders: str) -> bytes:
    """Of sqlglot's version and these folders of ours, which a git install changes without a new version."""
    spec = find_spec("sqlglot")
    paths = [str(Path(spec.origin).with_name("_version.py"))] if spec and spec.origin else []
    for folder in folders:
        for parent, _, names in os.walk(_PACKAGE / folder):
            paths += (os.path.join(parent, name) for name in names if name.endswith(_CODE_SUFFIXES))
    checksums = []
    for path in sorted(paths):
        with suppress(OSError), open(path, "rb") as file:
            checksums.append(zlib.crc32(file.read()))
    return digest((__version__, *checksums))


def _signature() -> bytes:
    return code_signature("data", "sql", "resolve", "analyze")


class Cache:
    """Entries stay encoded until they are asked for."""

    def __init__(self) -> None:
        self._entries: dict[bytes, msgspec.Raw] = {}
        self._saved: dict[bytes, msgspec.Raw] = {}

    @classmethod
    def read(cls, path: Path) -> Cache:
        loaded = cls()
        with suppress(OSError):
            loaded.absorb(path.read_bytes())
        loaded._saved = dict(loaded._entries)
        return loaded

    def __contains__(self, key: bytes) -> bool:
        return key in self._entries

    def get(self, key: bytes) -> Entry | None:
        try:
            return _decode_entry(self._entries[key]) if key in self._entries else None
        except DAMAGED:
            return None

    def put(self, key: bytes, entry: Entry) -> Entry:
        """The entry as `get` gives it. msgspec omits defaults by identity, so equal isn't enough."""
        self._entries[key] = encoded = msgspec.Raw(_encode(entry))
        return _decode_entry(encoded)

    def take(self) -> tuple[bytes, bytes]:
        """Hand over all the entries, for another cache to `absorb`."""
        entries, self._entries = self._entries, {}
        return _dump(entries)

    def absorb(self, data: bytes) -> None:
        body = memoryview(data)[len(_signature()) + 4 :]
        if data.startswith(_header(body)):
            with suppress(*DAMAGED):
                for key, entry in _decode_entries(body).items():
                    self._entries.setdefault(key, entry)

    def save(self, path: Path, keys: Iterable[bytes]) -> None:
        """Keep only these entries. A few new ones are resolved again faster than a large file is written."""
        kept = {key: self._entries[key] for key in keys if key in self._entries}
        new = sum(len(entry) for key, entry in kept.items() if self._saved.get(key) is not entry)
        if new > _UNSAVED_SHARE * sum(map(len, kept.values())):
            with suppress(InputError):  # A run that can't keep its cache is only slower next time.
                replace_files(path.parent, {path.name: _dump(kept)})


def _dump(entries: dict[bytes, msgspec.Raw]) -> tuple[bytes, bytes]:
    body = _encode(entries)
    return _header(body), body


def _header(body: bytes | memoryview) -> bytes:
    return _signature() + zlib.crc32(body).to_bytes(4, "big")
