"""Walk graphs of any depth, with cycles, and without recursion."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], after: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        for other in after(item):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def deepest_first(starts: Iterable[T], after: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to. Outside of cycles, an item comes after all that it leads to."""
    found: list[T] = []
    seen: set[T] = set()
    path: list[T] = []
    pending = [iter(starts)]
    while pending:
        for item in pending[-1]:
            if item not in seen:
                seen.add(item)
                path.append(item)
                pending.append(iter(after(item)))
                break
        else:
            pending.pop()
            if path:
                found.append(path.pop())
    return found


class Numbering(Generic[T]):
    """Gives each item the next position when it is first met. `listed` may grow during a loop over it."""

    def __init__(self) -> None:
        self.listed: list[T] = []
        self._positions: dict[T, int] = {}

    def number(self, item: T) -> int:
        position = self._positions.setdefault(item, len(self.listed))
        if position == len(self.listed):
            self.listed.append(item)
        return position
