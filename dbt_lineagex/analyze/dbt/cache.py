"""Results of earlier runs, by SQL. An entry holds only while all that it read has the same shape.

It is plain data, since it travels between CI jobs, and anything wrong with the file empties it.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.files import replace_files
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.data.version import versions

_UNSAVED_SHARE = 0.005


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


def _signature() -> bytes:
    return digest(tuple(versions().values()))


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
