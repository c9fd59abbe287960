"""Keep the stamps of a lineage's files beside its folder, and find them again for a question.

They are not in lineage.json: it is published, and the same input must give it the same bytes.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dbt_lineagex.data.atomic_write import replace_files
from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.inputs.file_stamps import FileStamps, Stamp, listed, relative, stamps_of
from dbt_lineagex.inputs.sql_files import SUFFIXES
from dbt_lineagex.jobs.output_folder import LINEAGE_FILE, lineage_file, state_folder

_NAME = "files.cache"


class _Stored(Data, frozen=True):
    lineage: int
    """A checksum of the lineage.json that they belong to, since another may be copied over it."""
    stamps: FileStamps
    """Its root is relative to the output folder, so that the project can move."""


def stamp_file(out: Path) -> Path:
    return state_folder(out) / _NAME


def script_stamps(inputs: Iterable[object], out: Path) -> FileStamps | None:
    """Of the files and folders among the inputs of `sql`. Take them before the files are read."""
    if Path.cwd().is_relative_to(out.resolve()):
        return None  # They would be stored outside of the user's folder.
    with suppress(ValueError):
        given = (os.path.expanduser(one) for one in inputs if isinstance(one, str | Path))
        paths = [relative(path, ".") for path in given if os.path.exists(path)]
        folders: dict[str, tuple[str, ...]] = {path: SUFFIXES for path in paths if os.path.isdir(path)}
        if files := stamps_of(".", {*paths, *listed(".", folders)}, {}):
            return FileStamps(os.getcwd(), files, folders)
    return None


def write_stamps(stamps: FileStamps | None, out: Path) -> None:
    """Once the lineage is written. It is whole without them, and the folder may well be read-only."""
    with suppress(OSError, ValueError, InputError):
        if stamps:
            root = relative(os.path.realpath(stamps.root), out.resolve())
            stored = _Stored(_checksum(out / LINEAGE_FILE), replace(stamps, root=root))
            replace_files(state_folder(out), {_NAME: [msgspec.msgpack.encode(stored)]})


def last_stamps(out: Path) -> dict[str, Stamp]:
    """They save reading the files again that haven't been written to."""
    stored = _read(out)
    return stored.stamps.files if stored else {}


def stamps_for(path: Path, lineage: Lineage) -> FileStamps | None:
    """Those of this lineage.json, or of this folder's. None if its project isn't at hand."""
    file = lineage_file(path).resolve()
    if not file.is_file():
        return None
    if (stored := _read(file.parent)) and stored.lineage == _checksum(file):
        root, paths = os.path.normpath(file.parent / stored.stamps.root), stored.stamps.files
        # If all of several are gone, it is the result that has been moved.
        if len(paths) == 1 or any(os.path.exists(os.path.join(root, path)) for path in paths):
            return replace(stored.stamps, root=root)
    return None if lineage.projects else _by_time(file, lineage)


def _by_time(file: Path, lineage: Lineage) -> FileStamps | None:
    """With no stamps, the files that it names count as edited if they are newer and lack its checksums."""
    own = [node for node in lineage.nodes if node.about.package in ("", lineage.project)]
    named = [(one.path, "") for node in own for one in node.statements]
    named += [(path, "") for node in own for path in node.about.yaml_paths]
    named += [(node.about.path, node.about.checksum) for node in own]
    checksums = {path: checksum for path, checksum in named if os.path.splitext(path)[1]}
    root = next((one for one in file.parents if any(os.path.isfile(one / path) for path in checksums)), None)
    if root is None:
        return None
    written = file.stat().st_mtime_ns
    older = {
        path: one for path, one in stamps_of(str(root), checksums, {}).items() if one.modified <= written
    }
    return FileStamps(str(root), {path: older.get(path, Stamp(one)) for path, one in checksums.items()}, {})


def _read(out: Path) -> _Stored | None:
    with suppress(*DAMAGED):
        return msgspec.msgpack.decode(stamp_file(out).read_bytes(), type=_Stored)
    return None


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
