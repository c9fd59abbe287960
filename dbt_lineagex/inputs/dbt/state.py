"""What is kept of one target between runs, beside the output folder."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from dbt_lineagex.data.base import DAMAGED, Data
from dbt_lineagex.data.files import replace_files
from dbt_lineagex.data.project import StoredTable
from dbt_lineagex.inputs.dbt.compiled_files import modified
from dbt_lineagex.inputs.dbt.values import digest

STATE_VERSION = 1


class Compiled(Data, frozen=True):
    """A model's last known SQL, and what it was compiled from."""

    sql: str
    ingredients: str
    macros: tuple[str, ...] = ()
    variables: str = ""
    """A key of `State.variables`."""
    doubtful: bool = False
    """It built nothing, and is kept only for want of better."""


class State(Data, frozen=True):
    format_version: int
    target: str = ""
    """Empty if `build` wrote this, as artefacts don't name their target."""
    invocation: str = ""
    include_sql: bool = True
    relations: dict[str, str] = msgspec.field(default_factory=dict)
    """Each node's name, as the SQL here spells it."""
    compiled: dict[str, Compiled] = msgspec.field(default_factory=dict)
    variables: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    """Each set of vars that some SQL here was compiled with, as a digest of each value."""
    latest_variables: str = ""
    tables: tuple[StoredTable, ...] = ()
    """One without columns was looked for and not found."""


NOTHING = State(STATE_VERSION)


def state_file(folder: Path, project: str, *target: str) -> Path:
    return folder / f"dbt-{digest(project)}-{digest(*target)}.json"


def state_files(project: str, *folders: Path) -> list[Path]:
    """Those of every target of this project, the latest first."""
    found = {path.resolve() for folder in folders for path in folder.glob(f"dbt-{digest(project)}-*.json")}
    return sorted(found, key=lambda path: (modified(path), path), reverse=True)


def read_state(path: Path) -> State:
    """A file that is missing, damaged or of another format is as good as none: dbt can compile again."""
    try:
        state = msgspec.json.decode(path.read_bytes(), type=State)
    except DAMAGED:
        return NOTHING
    return state if state.format_version == STATE_VERSION else NOTHING


def write_state(path: Path, state: State) -> None:
    content = msgspec.json.encode(state)
    with suppress(OSError):
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            return path.touch()
    return replace_files(path.parent, {path.name: [content]})


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other runs into this folder. The system releases the lock however a process ends."""
    with ExitStack() as stack:
        # Some file systems have no locks. One that can't be written is reported by the next write.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            _lock(stack.enter_context((folder / "lock").open("ab")))
        yield


if sys.platform == "win32":
    import errno
    import msvcrt

    def _lock(file: BinaryIO) -> None:
        while True:
            try:
                return msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
            except OSError as error:
                # Windows gives up after ten seconds.
                if error.errno != errno.EDEADLOCK:
                    raise

else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX)
