"""Replace files so that a reader, or a crash, never sees half of one."""

from __future__ import annotations

import errno
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

from dbt_lineagex.data.errors import InputError

BUFFER_BYTES = 1 << 20
_ABANDONED_AFTER_SECONDS = 600
_STOPPING_SIGNALS: list[int] = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


def replace_files(folder: Path, contents: Mapping[str, Iterable[bytes]]) -> None:
    """Write every file aside, in chunks, and only then move them all into place."""
    drafts = {name: _draft_of(folder / name) for name in contents}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in contents.items():
            _remove_abandoned(folder, name)
            with drafts[name].open("wb", buffering=BUFFER_BYTES) as file:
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


def rewrite_files(contents: Mapping[Path, tuple[bytes | None, bytes]]) -> None:
    """Change each of the user's files from its first content to its second, or else change none.

    A file keeps its permissions, and a link stays a link. One whose first content is None is created.
    """
    targets = {path: path.resolve() for path in contents}
    replaced: list[Path] = []
    try:
        for path, (old, new) in contents.items():
            if path.exists() and not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, "it is read-only")
            _draft_of(targets[path]).write_bytes(new)
            if old is not None:
                shutil.copymode(path, _draft_of(targets[path]))
        for path, (old, _) in contents.items():
            if (path.read_bytes() if path.exists() else None) != old:
                raise OSError(errno.EBUSY, "it has changed since it was read")
        with _signals_deferred():
            for path, target in targets.items():
                _draft_of(target).replace(target)
                replaced.append(path)
    except OSError as error:
        for earlier in replaced:
            if (old := contents[earlier][0]) is None:
                earlier.unlink()
            else:
                earlier.write_bytes(old)
        raise InputError(f"Can't write {path}: {error.strerror}. No file was changed.") from None
    finally:
        for target in targets.values():
            with suppress(OSError):
                _draft_of(target).unlink()


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.tmp")


@contextmanager
def _kept_open(targets: Iterable[Path]) -> Iterator[None]:
    """A thread frees the old files, which is most of a move's time. Windows can't replace an open file."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            for target in targets:
                with suppress(OSError):
                    stack.callback(os.close, os.open(target, os.O_RDONLY | os.O_NONBLOCK))
        yield
        with suppress(RuntimeError):  # Python is exiting, which closes them too.
            Thread(target=stack.pop_all().close).start()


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
