"""Find classes in JARs, within limits that a damaged or inflated archive can't get past."""

from __future__ import annotations

import lzma
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.inputs.jar.class_file import ClassFile, Malformed, read_class

_MEGABYTE = 1024 * 1024
MAX_JAR_BYTES = 512 * _MEGABYTE
MAX_UNPACKED_BYTES = 2048 * _MEGABYTE
MAX_CLASS_BYTES = 8 * _MEGABYTE

# What zipfile raises for damage, encryption and unknown kinds of compression.
_ZIP_ERRORS = (
    BadZipFile,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
    zlib.error,
    lzma.LZMAError,
)


class ClassPath:
    """Several JARs, of which the first that has a class wins."""

    def __init__(self, jars: Sequence[tuple[Path, ZipFile]]) -> None:
        self._entries = {
            entry.removesuffix(".class").replace("/", "."): (path, jar, entry)
            for path, jar in reversed(jars)
            for entry in jar.namelist()
            if entry.endswith(".class") and not entry.startswith("META-INF/")
        }
        self._classes: dict[str, ClassFile] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._entries)

    def jar_of(self, name: str) -> Path:
        return self._entries[name][0]

    def find(self, name: str) -> ClassFile | None:
        if name in self._entries and name not in self._classes:
            path, jar, entry = self._entries[name]
            try:
                with jar.open(entry) as file:
                    self._classes[name] = read_class(file.read(MAX_CLASS_BYTES))
            except (Malformed, *_ZIP_ERRORS) as error:
                raise damaged(path, name, error) from None
        return self._classes.get(name)


def damaged(path: Path, name: str, error: Exception) -> InputError:
    return InputError(
        f"{path} is corrupt: the class file of {name!r} can't be read ({error}). Build it again."
    )


@contextmanager
def open_jars(paths: Sequence[Path]) -> Iterator[ClassPath]:
    with ExitStack() as stack:
        jars = [(path, stack.enter_context(_open(path))) for path in paths]
        for path, jar in jars:
            for entry in jar.infolist():
                if entry.filename.endswith(".class"):
                    _check_size(path, f"{entry.filename!r} unpacks to", entry.file_size, MAX_CLASS_BYTES)
            _check_size(path, "it unpacks to", sum(e.file_size for e in jar.infolist()), MAX_UNPACKED_BYTES)
        yield ClassPath(jars)


def _open(path: Path) -> ZipFile:
    try:
        if not path.is_file():
            raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}; name a JAR.")
        _check_size(path, "it has", path.stat().st_size, MAX_JAR_BYTES)
        return ZipFile(path)
    except PermissionError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except _ZIP_ERRORS as error:
        raise InputError(f"{path} is corrupt, or is not a JAR ({error}).") from None


def _check_size(path: Path, what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} is too large: {what} {-(-size // _MEGABYTE):,} MB, and the limit is"
            f" {limit // _MEGABYTE:,} MB. Use a JAR with only the functions' classes."
        )
