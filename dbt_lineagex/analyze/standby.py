"""A copy of this process that imports sqlglot while this one reads the manifest, and then resolves for it.

After an edit there is so little to resolve that the import would take ten times as long. The copy knows
nothing of the project, and asks for each table. If it fails, or once there is enough work for
`cache/workers.py`, this process imports sqlglot after all.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from dbt_lineagex.analyze.queries import Query, RecordingCatalog
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.cache.forks import end, forked, spare_cores
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.traits import Traits


class _Line:
    """One end of a connection between the two processes."""

    def __init__(self, reading: int, writing: int) -> None:
        self._incoming, self._outgoing = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def send(self, message: object) -> None:
        pickle.dump(message, self._outgoing)
        self._outgoing.flush()

    def ask(self, message: object) -> Any:
        self.send(message)
        return self.receive()

    def close(self) -> None:
        with self._incoming, suppress(OSError):  # What is still unsent has no reader.
            self._outgoing.close()


_lines: list[_Line] = []
"""To the copy, while there is one. It stands in for an import, so like that it serves the whole process."""


@contextmanager
def resolver_on_standby() -> Iterator[None]:
    with ExitStack() as standby:
        if spare_cores() and "sqlglot" not in sys.modules:
            with suppress(OSError):  # No more files, or no more processes.
                _start(standby)
                os.register_at_fork(before=standby.close)  # Workers can't share the line.
        yield


def expect_dialect(traits: Traits) -> None:
    """Have the copy load it. This must come before any query."""
    for line in _lines:
        with suppress(OSError):
            line.send(traits.name)


def ask_standby(
    query: Query, catalog: RecordingCatalog[Any], functions: DeclaredFunctions
) -> Resolution | Diagnostic | None:
    """As `resolved`. None if there is no copy to ask."""
    for line in _lines:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            answer = line.ask((query, functions))
            while not isinstance(answer, Resolution | Diagnostic):
                answer = line.ask(catalog.table(answer))
            return answer
    return None


def _start(standby: ExitStack) -> None:
    (we_read, it_writes), (it_reads, we_write) = os.pipe(), os.pipe()
    ours, theirs = _Line(we_read, we_write), _Line(it_reads, it_writes)
    standby.callback(ours.close)
    with closing(theirs):
        standby.callback(end, forked(lambda: _serve(theirs, ours)))
    _lines.append(ours)
    standby.callback(_lines.clear)


def _serve(line: _Line, other_end: _Line) -> None:
    """Until the line breaks, as it does when the first process is gone."""
    other_end.close()
    from dbt_lineagex.analyze.resolving import resolved

    def answer(query: Query, functions: DeclaredFunctions) -> Resolution | Diagnostic:
        catalog = RecordingCatalog[None](lambda parts: (line.ask(parts), None), functions, query.script)
        return resolved(query, traits, catalog)

    traits = traits_of(line.receive())
    answer(Query("select 1"), DeclaredFunctions(()))  # The first query loads the dialect's grammar.
    gc.freeze()
    gc.enable()
    while True:
        line.send(answer(*line.receive()))
