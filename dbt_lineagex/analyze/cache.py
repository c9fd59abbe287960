"""Results of earlier runs, by SQL. An entry holds only while all that it read has the same columns.

It is plain data, since it travels between CI jobs, and anything wrong with the file empties it.
"""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

import msgspec

from dbt_lineagex.data.atomic_write import replace_files
from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.data.version import versions
from dbt_lineagex.sql.secrets import holds_secret
from dbt_lineagex.sql.traits import Traits

_UNSAVED_SHARE = 0.005

Lookups = dict[tuple[str, ...], bytes]
"""Each name that the SQL asked for, and a digest of the table that it got."""


class Entry(Data, frozen=True, array_like=True):
    lookups: Lookups
    resolution: Resolution


_encode = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(Entry).decode
_decode_entries = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw]).decode


def digest(value: Table | tuple[object, ...]) -> bytes:
    return sha256(_encode(value)).digest()[:12]


def _signature() -> bytes:
    return digest(tuple(versions().values()))


def lookups_of(tables: Mapping[tuple[str, ...], Table]) -> Lookups:
    return {parts: digest(table) for parts, table in tables.items()}


class Cache:
    """Entries stay encoded until they are asked for. Without a path they last only for this run."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._entries: dict[bytes, msgspec.Raw] = {}
        self._used: dict[bytes, tuple[str, Collection[Table]]] = {}
        if path:
            with suppress(OSError):
                self.absorb(path.read_bytes())
        self._saved = dict(self._entries)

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

    def keep(self, key: bytes, sql: str, tables: Collection[Table]) -> None:
        """Mark an entry as one to save. It is the result of this SQL over these tables."""
        self._used[key] = sql, tables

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

    def save(self, traits: Traits) -> None:
        """Write the entries that were used, but none that may hold a secret.

        A few new ones are resolved again faster than a large file is written, so they may wait.
        """
        if not self._path:
            return
        is_secret = cache(partial(holds_secret, traits=traits))
        kept, new = {}, 0
        for key, (sql, tables) in self._used.items():
            entry = self._entries[key]
            if entry is self._saved.get(key):
                kept[key] = entry
            elif not (is_secret(sql) or any(map(is_secret, _names(tables)))):
                kept[key] = entry
                new += len(entry)
        if new > _UNSAVED_SHARE * sum(map(len, kept.values())):
            with suppress(InputError):  # A run that can't keep its cache is only slower next time.
                replace_files(self._path.parent, {self._path.name: _dump(kept)})


def _names(tables: Collection[Table]) -> Iterator[str]:
    """A table may be named by its URL, and a column without an alias by its expression."""
    for table in tables:
        yield table.id
        yield from (column.name for column in table.columns)


def _dump(entries: dict[bytes, msgspec.Raw]) -> tuple[bytes, bytes]:
    body = _encode(entries)
    return _header(body), body


def _header(body: bytes | memoryview) -> bytes:
    return _signature() + zlib.crc32(body).to_bytes(4, "big")
