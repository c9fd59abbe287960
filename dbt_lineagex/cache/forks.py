"""Copies of this process, which start with all that it has in memory."""

from __future__ import annotations

import gc
import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress


def spare_cores() -> int:
    """How many copies could run beside this process. Windows has no `fork`."""
    if not hasattr(os, "fork"):
        return 0
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1) - 1


def forked(work: Callable[[], object]) -> int:
    """The id of a copy that does the work.

    It ends without a word, and runs no finaliser of this process's, such as would close a connection.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # That a fork beside threads may get stuck.
        process = os.fork()
    if process:
        return process
    try:
        gc.freeze()
        work()
    finally:
        os._exit(0)


def end(process: int, *, may_tidy_up: bool = False) -> None:
    """Stop a copy, if it is still at work, and wait until it is gone."""
    with suppress(OSError):
        os.kill(process, signal.SIGTERM if may_tidy_up else signal.SIGKILL)
        os.waitpid(process, 0)
