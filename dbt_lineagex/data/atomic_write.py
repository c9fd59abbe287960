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
_STOPPING_SIGNALS: list[int] = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


def replace_files(folder: Path, contents: Mapping[str, Iterable[bytes]]) -> None:
    """Write every file aside, in chunks, and only then move them all into place."""
    drafts = {name: folder / f".{name}.{os.getpid()}.tmp" for name in contents}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in contents.items():
            _remove_abandoned(folder, name)
            with drafts[name].open("wb", buffering=_BUFFER_BYTES) as file:
                file.writelines(chunks)
        with _kept_open(folder / name for name in drafts), _signals_deferred():
            for name, draft in drafts.items():
                draft.replace(folder / name)
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _kept_open(targets: Iterable[Path]) -> Iterator[None]:
    """Put off freeing the old files, which is most of a move's time. Windows can't replace an open file."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            for target in targets:
                with suppress(OSError):
                    stack.callback(os.close, os.open(target, os.O_RDONLY | os.O_NONBLOCK))
        yield


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """By handlers, since a signal that one thread blocks is delivered to another."""
    received: list[int] = []
    try:
        with ExitStack() as stack:
            with suppress(ValueError):  # Only the main thread may set a handler.
                for number in _STOPPING_SIGNALS:
                    before = signal.signal(number, lambda caught, _: received.append(caught))
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


def _remove_abandoned(folder: Path, name: str) -> None:
    """The drafts of runs that were killed. A recent one may belong to a run that is still going."""
    for draft in folder.glob(f".{name}.*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()
