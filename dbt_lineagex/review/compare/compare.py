"""Compare two lineages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.query.gaps import downstream_gaps
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.align import Renames, align, made_only
from dbt_lineagex.review.compare.breaks import broken_nodes, broken_readers, broken_tests
from dbt_lineagex.review.compare.environments import Environments
from dbt_lineagex.review.compare.incremental_forms import in_form_of
from dbt_lineagex.review.compare.links import links_of
from dbt_lineagex.review.compare.node_changes import comparable, is_only_broken, node_change, standing_in
from dbt_lineagex.review.compare.reach import impacts, to_rebuild
from dbt_lineagex.review.compare.tagged import new_arrivals
from dbt_lineagex.review.findings import DIFF_FORMAT_VERSION, VERDICTS, Break, Diff, LinkChange, NodeChange
from dbt_lineagex.sql.dialects import traits_of


@dataclass(frozen=True)
class Background:
    """What is known of the sides beside their lineage. Nodes go by their dbt ids."""

    saved: bool = False
    """The base wasn't compiled with the head, so it may be of another target or in another form."""
    templates: Mapping[str, str] = field(default_factory=dict)
    """The head's model files."""
    unseen: Mapping[str, str] = field(default_factory=dict)
    """Why a node counts as changed although its SQL may not be."""


def compare(base: Lineage, head: Lineage, renames: Renames, background: Background) -> Diff:
    """The head's fingerprints must use the former names in `renames`."""
    base = align(base, head, renames)
    before, after = Index(base), Index(head)
    old, new = Index(made_only(base)), Index(made_only(head))
    removed = [node for node in base.nodes if _is_gone(node, after.nodes.get(node.id))]
    added = [node for node in head.nodes if node.id not in before.nodes]
    gone = {node.id for node in removed}
    kept = sorted(old.nodes.keys() - gone)
    pairs = [comparable(old.nodes[node], new.nodes[node]) for node in kept]
    environments = Environments(pairs if background.saved else (), traits_of(head.dialect))
    pairs = [(standing_in(b, a) if is_only_broken(a, b, gone, environments) else a, b) for a, b in pairs]
    changes = {change.id: change for change in _changes(pairs, renames, environments, background)}
    reached = tuple(impacts(before, after, changes.values(), removed))
    broken = [*broken_nodes(before, after), *broken_readers(after, gone)]
    touched = [*(node.id for node in added), *(each.node for each in broken)]
    affected = {*changes, *(reach.node for impact in reached for reach in impact.reaches)}
    gaps = downstream_gaps(after, affected & after.nodes.keys()) if affected else ()
    diff = Diff(
        format_version=DIFF_FORMAT_VERSION,
        base_ref="",
        base_commit="",
        verdict="none",
        nodes_added=tuple(added),
        nodes_removed=tuple(removed),
        nodes_changed=tuple(changes.values()),
        impacts=reached,
        tagged=tuple(new_arrivals(before, after)) if changes or added else (),
        selector=to_rebuild(after, touched, changes.values(), reached),
        notes=(
            *environments.notes(),
            *(f"More may be affected{gap.node and ' in ' + gap.node}: {gap.message}." for gap in gaps),
        ),
    )
    differing = [pair for pair in pairs if pair[1].id in changes]
    diff = _with_links(diff, [*differing, *((None, n) for n in added), *((n, None) for n in removed)])
    return judged(diff, [*broken, *broken_tests(old, new)])


def judged(diff: Diff, breaks: Iterable[Break] = ()) -> Diff:
    """With these further breaks, and the verdict that all its findings come to."""
    found = sorted({*diff.breaks, *breaks}, key=lambda b: (b.path, b.line, b.column, b.node, b.message))
    verdicts = [diff.verdict, *(change.verdict for change in diff.nodes_changed)]
    verdicts += ["additive"] if diff.nodes_added else []
    verdicts += ["changes"] if diff.nodes_removed else []
    broken = {each.node for each in found}
    return replace(
        diff,
        verdict="breaks" if found else max(verdicts, key=VERDICTS.index),
        breaks=tuple(found),
        nodes_changed=tuple(
            replace(c, verdict="breaks") if c.id in broken else c for c in diff.nodes_changed
        ),
    )


def _changes(
    pairs: Iterable[tuple[Node, Node]], renames: Renames, environments: Environments, background: Background
) -> Iterator[NodeChange]:
    for old, new in pairs:
        key = new.about.dbt_ids[0] if new.about.dbt_ids else new.id
        alike = in_form_of(old, new, background.templates.get(key, "")) if background.saved else old
        if change := node_change(alike, new, renames, environments, background.unseen.get(key, "")):
            yield change


def _is_gone(old: Node, new: Node | None) -> bool:
    """A relation that is still read stays in the graph after its definition has gone."""
    return new is None or bool(old.kind != "source" and old.about.path and not new.about.path)


def _with_links(diff: Diff, pairs: Iterable[tuple[Node | None, Node | None]]) -> Diff:
    added, removed, changed = [], [], []
    for old, new in pairs:
        before, after = links_of(old), links_of(new)
        added += [link for ends, link in after.items() if ends not in before]
        removed += [link for ends, link in before.items() if ends not in after]
        changed += [
            LinkChange(before[ends], link) for ends, link in after.items() if before.get(ends, link) != link
        ]
    return replace(diff, edges_added=tuple(added), edges_removed=tuple(removed), edges_changed=tuple(changed))
