"""OpenLineage events, made of its client's classes. No transport is made, so nothing is sent anywhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any

import attr
import msgspec
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.generated import column_lineage_dataset as facet
from openlineage.client.generated import schema_dataset, sql_job
from openlineage.client.uuid import generate_static_uuid

from dbt_lineagex.data.answers import EdgeRow
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Lineage, Node
from dbt_lineagex.data.version import __version__

_PRODUCER = f"pkg:pypi/dbt-lineagex@{__version__}"
_DIRECT = ("identity", "transformation", "aggregation")
"""OpenLineage counts a condition or a window's key as INDIRECT, like a filter."""

Hashed = Container[tuple[Key, Key]]
"""The source and target of each edge that hides its value."""


def event_lines(
    lineage: Lineage, rows: Iterable[EdgeRow], hashed: Hashed, namespace: str, time: datetime
) -> Iterator[str]:
    """A START and a COMPLETE event, each a line of JSON, for each relation that is built from something."""
    events = _Events(lineage, hashed, namespace, time)
    by_node = defaultdict(list)
    for row in rows:
        by_node[row.target_node].append(row)
    for node in lineage.nodes:
        if (node.tables or node.sql_hash) and node.kind not in SEMANTIC_KINDS:
            # The client would parse the same producer and time again for every event and facet.
            with attr.validators.disabled():
                end = events.of(node, by_node[node.id])
                start = _start_of(end)
            yield from (msgspec.json.encode(_plain(event)).decode() for event in (start, end))


def _start_of(end: RunEvent) -> RunEvent:
    """The same run, job and datasets, without the facets."""
    return RunEvent(
        eventType=RunState.START,
        eventTime=end.eventTime,
        producer=_PRODUCER,
        run=end.run,
        job=Job(end.job.namespace, end.job.name),
        inputs=end.inputs,
        outputs=[OutputDataset(one.namespace, one.name) for one in end.outputs or ()],
    )


def _plain(part: Any) -> Any:
    """What the client's `Serde` makes of an event. That copies it thrice, which takes seconds."""
    kind = part.__class__
    if kind is list:
        return list(map(_plain, part))
    if kind is dict:
        return {key: _plain(item) for key, item in part.items()}
    if not (names := _field_names(kind)):
        return part
    plain = {}
    for name in names:
        if (value := getattr(part, name)) is not None:
            plain[name] = value if type(value) is str else value and _plain(value)
    return plain


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(attr.fields_dict(kind)) if attr.has(kind) else ()


class _Events:
    def __init__(self, lineage: Lineage, hashed: Hashed, namespace: str, time: datetime) -> None:
        self._hashed = hashed
        self._namespace, self._time = namespace, time
        self._jobs = lineage.project or "dbt-lineagex"
        self._names = {node.id: _dataset_name(node) for node in lineage.nodes}

    def of(self, node: Node, rows: list[EdgeRow]) -> RunEvent:
        name = node.identity
        jobs = node.about.project or self._jobs
        sql = {"sql": sql_job.SQLJobFacet(query=node.sql, producer=_PRODUCER)} if node.sql else {}
        fields = [
            schema_dataset.SchemaDatasetFacetFields(c.name, c.type or None, c.description or None)
            for c in node.columns
        ]
        facets = {
            "schema": schema_dataset.SchemaDatasetFacet(fields, producer=_PRODUCER),
            "columnLineage": self._column_lineage(rows),
        }
        return RunEvent(
            eventType=RunState.COMPLETE,
            eventTime=self._time.isoformat(),
            producer=_PRODUCER,
            run=Run(str(generate_static_uuid(self._time, f"{jobs}/{name}".encode()))),
            job=Job(jobs, name, facets={**sql}),
            inputs=[InputDataset(self._namespace, self._names[table]) for table in node.tables],
            outputs=[OutputDataset(self._namespace, self._names[node.id], facets=facets)],
        )

    def _column_lineage(self, rows: list[EdgeRow]) -> facet.ColumnLineageDatasetFacet:
        ways: dict[tuple[str, str, str], list[facet.Transformation]] = defaultdict(list)
        for row in rows:
            type_ = "DIRECT" if row.kind in _DIRECT else "INDIRECT"
            description = "possible" if row.certainty == "possible" else row.formula or None
            edge = (row.source_node, row.source_column), (row.target_node, row.target_column)
            masking = True if row.direct and edge in self._hashed else None
            way = facet.Transformation(type_, row.kind.upper(), description, masking)
            ways[row.target_column, row.source_node, row.source_column].append(way)
        inputs = defaultdict(list)
        for (target, node, column), some in ways.items():
            inputs[target].append(facet.InputField(self._namespace, self._names[node], column, some))
        of_rows = inputs.pop("", [])
        fields = {column: facet.Fields(some) for column, some in inputs.items()}
        return facet.ColumnLineageDatasetFacet(fields, of_rows, producer=_PRODUCER)


def _dataset_name(node: Node) -> str:
    if node.id in node.about.dbt_ids:
        return node.id  # An ephemeral model whose name a table has too.
    return node.relation_name
