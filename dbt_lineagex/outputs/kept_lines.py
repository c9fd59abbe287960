"""The lines of the last lineage.json or output.json, for the next build to take over."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from dbt_lineagex.data.atomic_write import BUFFER_BYTES
from dbt_lineagex.data.lineage import Node


class KeptLines:
    """They stay on disk until they are asked for, since holding them all takes longer than reading twice."""

    def __init__(self, file: Path, nodes: Iterable[Node]) -> None:
        """After its first line, the file has one for each of `nodes`."""
        self._file = file
        with file.open("rb", buffering=BUFFER_BYTES) as lines:
            spans = pairwise(accumulate(map(len, lines)))
            self._spans = {node.id: span for node, span in zip(nodes, spans, strict=False)}

    def of(self, nodes: Sequence[Node]) -> bytes:
        """Of nodes that follow one another, with commas between them and none after the last."""
        start, end = self._spans[nodes[0].id][0], self._spans[nodes[-1].id][1]
        with self._file.open("rb", buffering=0) as file:
            file.seek(start)
            return file.read(end - start).rstrip(b",\n")
