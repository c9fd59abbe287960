"""The lines of lineage.json or output.json that the next build of the file can take over."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import accumulate, pairwise
from pathlib import Path

from dbt_lineagex.data.atomic_write import BUFFER_BYTES
from dbt_lineagex.data.lineage import Node


class KeptLines:
    """They stay on disk until they are asked for, since holding them all takes longer than reading twice."""

    def __init__(self, file: Path = Path(), nodes: Iterable[Node] = (), kept: Collection[str] = ()) -> None:
        """After its first line, the file has one for each of `nodes`. Those with the ids `kept` hold."""
        self._file = file
        self._spans: dict[str, tuple[int, int]] = {}
        if kept:
            with file.open("rb", buffering=BUFFER_BYTES) as lines:
                spans = zip(nodes, pairwise(accumulate(map(len, lines))), strict=False)
                self._spans = {node.id: span for node, span in spans if node.id in kept}

    def __contains__(self, node: str) -> bool:
        return node in self._spans

    def of(self, nodes: Iterable[Node]) -> dict[str, bytes]:
        """By id, for those of these nodes that keep theirs."""
        spans = {node.id: self._spans[node.id] for node in nodes if node.id in self._spans}
        if not spans:
            return {}
        with self._file.open("rb", buffering=0) as file:

            def line(start: int, end: int) -> bytes:
                file.seek(start)
                return file.read(end - start).rstrip(b",\n")

            return {node: line(*span) for node, span in spans.items()}


NO_LINES = KeptLines()
