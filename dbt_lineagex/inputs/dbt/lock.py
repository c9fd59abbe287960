"""Runs that share an output folder take turns at it."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dbt_lineagex.data.errors import InputError

SILENT_SECONDS = 2
MOST_SECONDS = 45
_RETRY_SECONDS = 0.05


@contextmanager
def locked(folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Wait for other runs into this folder. The system releases the lock however a process ends."""
    with ExitStack() as stack:
        # Some file systems have no locks. One that can't be written is reported by the next write.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context((folder / "lock").open("ab"))
            if not _lock_within(file, SILENT_SECONDS):
                say(f"waiting for another run, which holds {file.name}")
                if not _lock_within(file, MOST_SECONDS - SILENT_SECONDS):
                    raise InputError(
                        f"another run still holds {file.name} after {MOST_SECONDS} s, so no lineage was"
                        " written; run `dbt-lineagex build` once it has ended."
                    )
        yield


def _lock_within(file: BinaryIO, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError, PermissionError):
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(_RETRY_SECONDS)
