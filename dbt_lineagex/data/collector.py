"""Keep memory management out of work that makes many objects and is done with them only at its end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def leave_to_collector(*objects: object) -> None:
    """Tie these into a cycle. Freeing a lineage takes a tenth of a warm run, and a command exits first."""
    cycle = list(objects)
    cycle.append(cycle)
