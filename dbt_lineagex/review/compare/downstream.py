"""What a branch reaches and breaks in other projects. Each side is joined with them, as `combine` would."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.join.merging import merged
from dbt_lineagex.analyze.join.results import joined
from dbt_lineagex.analyze.join.side_by_side import (
    Result,
    built_by,
    name_and_file,
    side_by_side,
    without_nodes,
)
from dbt_lineagex.data.diagnostics import CLASSES
from dbt_lineagex.data.lineage import Exposure, Lineage, Reader
from dbt_lineagex.data.renaming import renamed
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.gaps import downstream_gaps
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.align import align, made_only
from dbt_lineagex.review.compare.breaks import broken_attached, broken_nodes, broken_readers
from dbt_lineagex.review.compare.compare import judged
from dbt_lineagex.review.compare.downstream_relations import ReadRelations
from dbt_lineagex.review.compare.grain.inflated import followed
from dbt_lineagex.review.compare.reach import impacts
from dbt_lineagex.review.compare.renamed_nodes import Renames
from dbt_lineagex.review.compare.tagged import new_arrivals
from dbt_lineagex.review.findings import Break, Diff


def with_downstream(
    diff: Diff, base: Lineage, head: Lineage, renames: Renames, results: Sequence[Result]
) -> tuple[Diff, Lineage]:
    """The review and its head, with the other projects' nodes as `project:id`. The selector is kept."""
    # A renamed column keeps its old name here, since the other projects still read it by that.
    base, head = (_with_dialects(side) for side in (align(base, head, {}), head))
    others = _without_own(joined(results), base)
    read = ReadRelations(base, head, others, diff)
    before, after = Index(_joined(base, others, read.in_base)), Index(_joined(head, others, read.in_head))
    theirs = after.nodes.keys() - {node.id for node in head.nodes}
    breaks = _breaks(before, after, read.lost, theirs)

    aligned = Index(renamed(before.lineage, {}, {(node, old): new for (node, new), old in renames.items()}))
    reached = tuple(impacts(aligned, after, diff.nodes_changed, diff.nodes_removed))
    affected = {*(one.id for one in diff.nodes_changed), *(r.node for one in reached for r in one.reaches)}
    unbroken = theirs - {one.node for one in breaks}
    gaps = (gap for gap in downstream_gaps(after, affected & after.nodes.keys()) if gap.node in unbroken)
    notes = [*read.notes, *_unrelated(others, after, theirs)]
    notes += (f"More may be affected in {gap.node}: {gap.message}." for gap in gaps)
    arrivals = (one for one in new_arrivals(aligned, after) if one.node in theirs)
    diff = replace(diff, impacts=reached, tagged=(*diff.tagged, *arrivals), notes=(*diff.notes, *notes))
    duplications = tuple(followed(each, after, diff.unproved_tests) for each in diff.duplications)
    return judged(replace(diff, duplications=duplications), breaks), after.lineage


def _with_dialects(side: Lineage) -> Lineage:
    return replace(side, nodes=tuple(replace(node, dialect=side.dialect) for node in side.nodes))


def _without_own(others: Lineage, base: Lineage) -> Lineage:
    """A combined result often has the project under review in it too."""
    built = built_by(base, base.project)
    if base.project:
        is_there = not built.isdisjoint(built_by(others, base.project))
        own = {node.id for node in others.nodes if is_there and node.about.project == base.project}
    else:  # Plain SQL has no name, and the other result may be of more folders than are reviewed.
        own = {
            node.id
            for node in others.nodes
            if node.kind in ("table", "view") and name_and_file(node) in built
        }
    if not own:
        return others
    rest = without_nodes(others, base.project, own)
    return replace(rest, projects=tuple(name for name in others.projects if built_by(rest, name)))


def _joined(side: Lineage, others: Lineage, kept: Mapping[str, str]) -> Lineage:
    """A column that only a model's table still has will be gone once the model is rebuilt."""
    made = {(node.id, column.name) for node in made_only(side).nodes for column in node.columns}
    unmade = {
        (node.id, column.name)
        for node in side.nodes
        for column in node.columns
        # The table alone has a snapshot's own columns, such as dbt_valid_from, and they stay.
        if (node.id, column.name) not in made
        and (node.kind != "snapshot" or column.reason in CLASSES["only_described"])
    }
    whole = merged(side_by_side([side, others]), kept, unmade)
    nodes = tuple(sorted(whole.nodes, key=lambda node: node.id))
    return replace(whole, nodes=nodes, project=side.project, dialect=side.dialect, sql_included=True)


def _breaks(before: Index, after: Index, lost: Mapping[str, str], theirs: set[str]) -> list[Break]:
    old, new = (Index(made_only(side.lineage)) for side in (before, after))
    projects = {node: after.nodes[node].about.project for node in theirs}
    projects |= {one.id: one.project for one in after.lineage.tests_and_other_readers if one.project}
    found = (*broken_nodes(before, after), *_of_lost(after, lost), *broken_attached(old, new, {}))
    return [replace(one, project=projects[one.node]) for one in found if one.node in projects]


def _of_lost(after: Index, lost: Mapping[str, str]) -> Iterator[Break]:
    for node, what in lost.items():
        message = f"it reads {after.nodes[node].relation_name}, which is no longer {what}"
        yield from (replace(one, message=message) for one in broken_readers(after, [node]))
        yield from (Break(test.id, "missing_relation", message, test.path) for test in after.attached[node])


def _unrelated(others: Lineage, after: Index, theirs: set[str]) -> Iterator[str]:
    """That nothing breaks in a project proves nothing if it wasn't joined."""
    reached = reachable(sorted(after.nodes.keys() - theirs), lambda n: [one.id for one in after.readers[n]])
    related = {after.nodes[node].about.project for node in reached if node in theirs}
    dependants: list[Reader | Exposure] = [*after.lineage.tests, *after.lineage.exposures]
    related.update(one.project for one in dependants if not theirs.issuperset(one.nodes))
    for name in others.projects:
        if name not in related:
            yield f"{name} reads none of this project's relations, so nothing was checked there."
