"""Replace files so that a reader, or a crash, never sees half of one."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dbt_lineagex.data.errors import InputError

_BUFFER_BYTES = 1 << 20
_ABANDONED_AFTER_SECONDS = 600


def replace_files(folder: Path, contents: Mapping[str, Iterable[bytes]]) -> None:
    """Write every file aside, in chunks, and only then move them all into place."""
    drafts = {name: folder / f".{name}.{os.getpid()}.tmp" for name in contents}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in contents.items():
            _remove_abandoned(folder, name)
            with drafts[name].open("wb", buffering=_BUFFER_BYTES) as file:
                file.writelines(chunks)
        with _at_once(folder / name for name in drafts):
            for name, draft in drafts.items():
                draft.replace(folder / name)
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _at_once(targets: Iterable[Path]) -> Iterator[None]:
    """Signals wait until all are replaced. So does freeing the old files, which is most of a move's time."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            for target in targets:
                with suppress(OSError):
                    stack.callback(os.close, os.open(target, os.O_RDONLY | os.O_NONBLOCK))
            before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _remove_abandoned(folder: Path, name: str) -> None:
    """The drafts of runs that were killed. A recent one may belong to a run that is still going."""
    for draft in folder.glob(f".{name}.*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()
