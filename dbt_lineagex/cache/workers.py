"""Copies of this process that do the later rounds of a long loop, to fill the cache ahead of it.

They only ever add cache entries, which are checked like any others, and nobody waits for them. So a worker
that is slow, stuck or dead changes nothing but the time. That also makes it safe to fork inside dbt, where
another thread may hold a lock.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from dbt_lineagex.cache.forks import end, forked, spare_cores
from dbt_lineagex.cache.store import Cache

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 8
_MISSES_PER_PROCESS = 100
"""Fewer results than this don't repay a fork."""
_MISSES_TO_JUDGE_BY = 10
_ITEMS_PER_FORK = 1250
"""Workers are replaced after so many, which gives their memory back."""


def helped(work: Callable[[Item], Result], items: Sequence[Item], cache: Cache) -> Iterator[Result]:
    """`map(work, items)`, where `work` keeps its slow part in the cache and has no effect outside memory."""
    for start in range(0, len(items), _ITEMS_PER_FORK):
        yield from _with_workers(work, items[start : start + _ITEMS_PER_FORK], cache)


def _with_workers(work: Callable[[Item], Result], items: Sequence[Item], cache: Cache) -> Iterator[Result]:
    added_before, exchange = len(cache.added), None
    with ExitStack() as stack:
        for done, item in enumerate(items):
            if exchange:
                exchange.update()
            elif count := worker_count(len(cache.added) - added_before, done, len(items) - done):
                with suppress(OSError):  # No temporary folder, or no more processes.
                    files = [stack.enter_context(_temporary_file()) for _ in range(count + 1)]
                    exchange = _Exchange(cache, files[0], files)
                    for share, own in zip(_shares(items[done:], count), files[1:], strict=True):
                        stack.enter_context(_worker(work, share, _Exchange(cache, own, files)))
            yield work(item)


def worker_count(misses: int, done: int, left: int) -> int:
    """By how often the cache has missed so far."""
    if misses < _MISSES_TO_JUDGE_BY:
        return 0
    expected = min(misses, done) * left // done
    return max(min(spare_cores() + 1, MOST_PROCESSES, expected // _MISSES_PER_PROCESS) - 1, 0)


def _shares(items: Sequence[Item], count: int) -> Iterator[Sequence[Item]]:
    """This process goes forwards. Each worker goes backwards, from the end of its own part to the start."""
    return (items[: len(items) * part // (count + 1)][::-1] for part in range(2, count + 2))


class _Exchange:
    """Each process writes its new entries to a file, and reads the others'. A pipe would fill up."""

    def __init__(self, cache: Cache, own: int, files: Sequence[int]) -> None:
        self._cache = cache
        self._own = own
        self._sent = len(cache.added)
        self._received = {file: 0 for file in files if file != own}

    def update(self) -> None:
        with suppress(OSError):
            if new := self._cache.added[self._sent :]:
                self._sent += len(new)
                os.write(self._own, self._cache.batch(new))
            for file, received in self._received.items():
                if unread := os.fstat(file).st_size - received:
                    self._received[file] += self._cache.absorb(os.pread(file, unread, received))


@contextmanager
def _temporary_file() -> Iterator[int]:
    import tempfile

    with tempfile.TemporaryFile() as file:
        yield file.fileno()


@contextmanager
def _worker(work: Callable[[Item], object], share: Sequence[Item], exchange: _Exchange) -> Iterator[None]:
    parent = os.getpid()

    def fill_cache() -> None:
        for item in share:
            if os.getppid() != parent:
                break
            work(item)
            exchange.update()

    process = forked(fill_cache)
    try:
        yield
    finally:
        end(process)
