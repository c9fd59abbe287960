"""The results of earlier work, each under a digest of all that it depends on.

They are plain data, since the file travels between CI jobs. It is a row of batches, each with a checksum,
so a run only appends what is new, and whatever is damaged or of another version is worked out again.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from struct import Struct
from typing import TypeVar

import msgspec

from dbt_lineagex.data.atomic_write import replace_files
from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.version import code_checksum, sqlglot_version
from dbt_lineagex.sql.secrets import holds_secret
from dbt_lineagex.sql.traits import Traits

T = TypeVar("T")

_FILE = "models.cache"
_HEADER = Struct(">12sQI")
"""Before each batch: the version that wrote it, its length and its checksum."""
_MOST_UNUSED = 0.25
"""Once this share of the file is of no use, it is written afresh."""
_ENTRIES_PER_BATCH = 1000


class _Batch(Data, frozen=True, array_like=True):
    entries: dict[bytes, memoryview]
    secret: list[bytes]
    """The keys of those that must not be saved."""


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.decode


def digest(value: Data | tuple[object, ...]) -> bytes:
    try:
        encoded = _encode(value)
    except OverflowError:  # A manifest may have a number that MessagePack has no room for.
        encoded = repr(value).encode()
    return sha256(encoded).digest()[:12]


class Cache:
    """Entries stay encoded until they are asked for. Without a folder they last only for this run."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = folder and folder / _FILE
        self._entries: dict[bytes, memoryview] = {}
        self._used: set[bytes] = set()
        self._secret: set[bytes] = set()
        self.added: list[bytes] = []
        """The keys of what this process has worked out, in order."""
        self.file_size = 0
        """0 unless all of the file could be read."""
        if self._file:
            with suppress(OSError):
                content = self._file.read_bytes()
                self.file_size = len(content) if self.absorb(content) == len(content) else 0
        self._saved = dict(self._entries)

    def remembered(
        self,
        inputs: tuple[object, ...],
        kind: type[T],
        work: Callable[[], T],
        is_secret: Callable[[T], bool] | None = None,
    ) -> T:
        """The result of `work`, which depends on nothing but `inputs`. The first of those names the work."""
        key = digest(inputs)
        if (known := self.get(key, kind)) is not None:
            return known
        result = work()
        return self.put(key, result, kind, secret=bool(is_secret and is_secret(result)))

    def holds_secret(self, text: str, traits: Traits | None = None) -> bool:
        """A yes is never saved, since its key would let a reader test guesses."""
        inputs = "secret", traits and traits.name, text
        return bool(text) and self.remembered(inputs, bool, lambda: holds_secret(text, traits), bool)

    def get(self, key: bytes, kind: type[T]) -> T | None:
        if key not in self._entries:
            return None
        self._used.add(key)
        try:
            return _decode(self._entries[key], type=kind)
        except DAMAGED:
            return None

    def put(self, key: bytes, value: T, kind: type[T], *, secret: bool) -> T:
        """The value as `get` gives it. msgspec omits defaults by identity, so equal isn't enough."""
        self._entries[key] = memoryview(_encode(value))
        self._used.add(key)
        self.added.append(key)
        if secret:
            self._secret.add(key)
        return _decode(self._entries[key], type=kind)

    def batch(self, keys: list[bytes]) -> bytes:
        """These entries, for another cache to `absorb`."""
        entries = {key: self._entries[key] for key in keys}
        body = _encode(_Batch(entries, [key for key in keys if key in self._secret]))
        return _HEADER.pack(_version(), len(body), zlib.crc32(body)) + body

    def absorb(self, batches: bytes) -> int:
        """Take in the whole batches that these bytes begin with, and give their length."""
        done = 0
        while (start := done + _HEADER.size) <= len(batches):
            version, length, checksum = _HEADER.unpack_from(batches, done)
            body = memoryview(batches)[start : start + length]
            if (version, length, checksum) != (_version(), len(body), zlib.crc32(body)):
                break
            with suppress(*DAMAGED):
                batch = _decode(body, type=_Batch)
                for key in self._used.intersection(batch.entries):
                    del batch.entries[key]
                self._entries.update(batch.entries)
                self._secret.update(batch.secret)
            done = start + length
        return done

    def save(self, *, is_whole_run: bool = True) -> None:
        """Add what is new. Only a run of the whole project can tell which entries are no longer of use.

        A run that can't save is only slower next time.
        """
        if not self._file:
            return
        kept = [key for key in self._entries if key in self._used and key not in self._secret]
        new = [key for key in kept if self._entries[key] is not self._saved.get(key)]
        unused = self.file_size - self._size(kept) + self._size(new) if is_whole_run else 0
        with suppress(OSError, InputError):
            if unused >= _MOST_UNUSED * self.file_size:
                replace_files(self._file.parent, {self._file.name: self._batches(kept)})
            elif new:
                with self._file.open("ab") as file:
                    file.writelines(self._batches(new))
            self.file_size = self._file.stat().st_size

    def _size(self, keys: Iterable[bytes]) -> int:
        return sum(len(key) + len(self._entries[key]) for key in keys)

    def _batches(self, keys: list[bytes]) -> Iterator[bytes]:
        for start in range(0, len(keys), _ENTRIES_PER_BATCH):
            yield self.batch(keys[start : start + _ENTRIES_PER_BATCH])


@cache
def _version() -> bytes:
    return digest((code_checksum(""), sqlglot_version()))
