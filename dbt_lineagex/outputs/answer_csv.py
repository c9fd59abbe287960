"""Answers as CSV."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import structs

from dbt_lineagex.data.answers import Check, CheckFinding, CountedEdgeRow, ImpactAnswer, Tagged, Trace, Unused
from dbt_lineagex.outputs.spreadsheet import Cell, to_csv


def edges_csv(rows: Iterable[CountedEdgeRow]) -> str:
    return to_csv(CountedEdgeRow.__struct_fields__, map(structs.astuple, rows))


def trace_csv(trace: Trace) -> str:
    """One row per step. `inputs` has the numbers of the steps that it reads."""
    header = ("step", "node", "name", "is_column", "formula", "block", "line", "status", "reason", "inputs")
    rows = (
        (
            *(number, step.node, step.name, step.is_column, step.formula, step.block, step.line or None),
            *(step.status, step.reason, " ".join(dict.fromkeys(str(read.step) for read in step.inputs))),
        )
        for number, step in enumerate(trace.steps)
    )
    return to_csv(header, rows)


def impact_csv(impact: ImpactAnswer) -> str:
    rows: list[tuple[Cell, ...]] = []
    for kind, reached in (("node", impact.nodes), ("column", impact.columns)):
        rows += [(kind, one.node, one.column, one.effect, one.distance, one.reason) for one in reached]
    for kind, consumers in (("test", impact.tests), ("exposure", impact.exposures)):
        rows += [(kind, one.id, None, one.effect, one.distance, one.reason) for one in consumers]
    return to_csv(("type", "id", "column", "effect", "distance", "reason"), rows)


def check_csv(check: Check) -> str:
    groups = (("error", check.errors), ("warning", check.warnings), ("unchecked", check.unchecked))
    rows = ((severity, *structs.astuple(finding)) for severity, findings in groups for finding in findings)
    return to_csv(("severity", *CheckFinding.__struct_fields__), rows)


def tagged_csv(tagged: Tagged) -> str:
    """One row per place and tagged source."""
    rows = (
        (place.node, place.column, source.way, place.has_tag, source.node, source.column, source.distance)
        for place in tagged.places
        for source in place.sources
    )
    return to_csv(("node", "column", "way", "has_tag", "source_node", "source_column", "distance"), rows)


def unused_csv(unused: Unused) -> str:
    rows = (
        (group.node, column, group.kind, final)
        for final, groups in ((False, unused.unused), (True, unused.final))
        for group in groups
        for column in group.columns
    )
    return to_csv(("node", "column", "kind", "final"), rows)
