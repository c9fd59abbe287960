"""Work on each relation after those that it reads, with no recursion: a chain may be thousands long.

Only the resolver can tell which relations a statement reads, so no order is worked out beforehand.
A task is a generator. It yields each relation that it needs, and goes on once that is finished.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

R = TypeVar("R", bound=Hashable)
"""Whatever stands for a relation."""
T = TypeVar("T")

Progress = Callable[[int, int], None]


class Scheduler(Generic[R]):
    def __init__(self, task_of: Callable[[R], Iterator[R]]) -> None:
        self._task_of = task_of
        self._begun: set[R] = set()
        self._unfinished: dict[R, int] = {}
        """Each waits for the next. The number is its place in that chain."""
        self._postponed: dict[R, list[Iterator[R]]] = {}

    def run(self, task: Iterable[R]) -> None:
        """Run a task, or finish a list of relations. In a cycle, a task goes on without the one it needs."""
        stack = [iter(task)]
        while stack:
            for needed in stack[-1]:
                if needed not in self._begun:
                    self._begun.add(needed)
                    stack.append(self._finish(needed))
                    break
            else:
                stack.pop()

    def not_begun(self, relations: Iterable[R]) -> list[R]:
        return [relation for relation in relations if relation not in self._begun]

    def after_unfinished(self, relations: Iterable[R], task: Iterator[R]) -> None:
        """If any of these are unfinished, run the task as soon as they all are finished."""
        if unfinished := [relation for relation in relations if relation in self._unfinished]:
            last_to_finish = min(unfinished, key=self._unfinished.__getitem__)
            self._postponed.setdefault(last_to_finish, []).append(task)

    def _finish(self, relation: R) -> Iterator[R]:
        self._unfinished[relation] = len(self._unfinished)
        yield from self._task_of(relation)
        del self._unfinished[relation]
        for task in self._postponed.pop(relation, ()):
            yield from task


def with_progress(items: Sequence[T], progress: Progress | None) -> Iterator[T]:
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, len(items))
