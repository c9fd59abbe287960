"""The files that a lineage was made from, to tell later which of them have changed."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from dbt_lineagex.data.answers import NewerFile
from dbt_lineagex.data.base import Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PACKAGES_FOLDER, PROJECT_FILE
from dbt_lineagex.inputs.sql_files import files_under


class Stamp(Data, frozen=True, array_like=True):
    """A file that has this size and time is not read again. Without them, only its content counts."""

    digest: str
    size: int = -1
    modified: int = 0


class FileStamps(Data, frozen=True):
    root: str
    """The folder that the paths start from."""
    files: dict[str, Stamp]
    folders: dict[str, tuple[str, ...]]
    """Where a new file would be part of the project, with the suffixes that count there."""

    @property
    def packages_folder(self) -> str:
        """Where dbt has installed the packages, as their own project files tell."""
        found = (posixpath.dirname(path) for path in self.files if path.endswith(f"/{PROJECT_FILE}"))
        return next(map(posixpath.dirname, found), PACKAGES_FOLDER)

    def newer(self) -> tuple[NewerFile, ...]:
        """Those that differ now. Another time, other line ends or space at either end is no difference."""
        changes = [NewerFile(path, "added") for path in listed(self.root, self.folders) - self.files.keys()]
        for path, then in self.files.items():
            if (now := stamp(os.path.join(self.root, path), then)) is None:
                changes.append(NewerFile(path, "deleted"))
            elif now.digest != then.digest:
                changes.append(NewerFile(path, "edited"))
        return tuple(sorted(changes, key=lambda file: file.path))


def file_checksum(content: bytes) -> str:
    """For a file with plain line ends, this is the checksum that dbt gives it."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()


def stamp(file: str, earlier: Stamp | None = None) -> Stamp | None:
    """None if there is no such file to read."""
    with suppress(OSError, ValueError):
        stat = os.stat(file)
        if earlier and (earlier.size, earlier.modified) == (stat.st_size, stat.st_mtime_ns):
            return earlier
        if os.path.isfile(file):  # Reading a pipe would use it up.
            with open(file, "rb") as opened:
                return Stamp(file_checksum(opened.read()), stat.st_size, stat.st_mtime_ns)
    return None


def stamps_of(root: str, paths: Iterable[str], earlier: Mapping[str, Stamp]) -> dict[str, Stamp]:
    found = ((path, stamp(os.path.join(root, path), earlier.get(path))) for path in sorted(paths))
    return {path: one for path, one in found if one}


def listed(root: str, folders: Mapping[str, tuple[str, ...]]) -> set[str]:
    paths: set[str] = set()
    for folder, suffixes in folders.items():
        top = Path(root, folder)
        with suppress(InputError):  # It isn't there, or can't be read.
            inside = (file.parts[len(top.parts) :] for file in files_under(top, suffixes))
            paths.update("/".join(parts if folder == "." else (folder, *parts)) for parts in inside)
    return paths


def relative(path: str | Path, root: str | Path) -> str:
    """With forward slashes. Raises `ValueError` if they are on different drives."""
    return os.path.relpath(path, root).replace(os.sep, "/")
