"""Compare two lineages."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Lineage, Node
from dbt_lineagex.query.gaps import downstream_gaps
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.align import align, made_only
from dbt_lineagex.review.compare.breaks import broken_attached, broken_nodes, broken_readers
from dbt_lineagex.review.compare.configuration import ConfigComparison, is_new_function
from dbt_lineagex.review.compare.effects import with_causes
from dbt_lineagex.review.compare.environments import Environments
from dbt_lineagex.review.compare.grain.duplications import with_duplications
from dbt_lineagex.review.compare.guards import APPLIED_BY_A_BUILD, guard_kind, node_guards, test_guards
from dbt_lineagex.review.compare.incremental_forms import in_form_of
from dbt_lineagex.review.compare.links import with_links
from dbt_lineagex.review.compare.node_changes import comparable, is_only_broken, node_change, standing_in
from dbt_lineagex.review.compare.reach import impacts, to_rebuild
from dbt_lineagex.review.compare.renamed_nodes import Renames
from dbt_lineagex.review.compare.tagged import new_arrivals
from dbt_lineagex.review.findings import DIFF_FORMAT_VERSION, Break, Diff, GuardChange, worst
from dbt_lineagex.sql.dialects import traits_of


@dataclass(frozen=True)
class Background:
    """What is known of the sides beside their lineage. The keys are dbt ids."""

    saved: bool
    """The base was compiled earlier: perhaps for another target, or in the other incremental form."""
    templates: Mapping[str, str]
    """The text of each model's file in the head."""
    unseen: Mapping[str, str]
    """The nodes that count as changed even if their lineage is the same, each with the reason."""
    missing: Collection[str] = ()
    """The selectors of what the head's `ref` and `source` calls don't find."""


def compare(base: Lineage, head: Lineage, renames: Renames, background: Background) -> Diff:
    """The head must have been analysed with `renames`, so that a new name alone changes no fingerprint."""
    base = align(base, head, renames)
    before, after = Index(base), Index(head)
    old, new = Index(made_only(base)), Index(made_only(head))
    removed = [node for node in base.nodes if _is_gone(node, after.nodes.get(node.id), background)]
    added = [node for node in head.nodes if node.id not in before.nodes]
    gone = {node.id for node in removed}
    kept = sorted(old.nodes.keys() - gone)
    pairs = [comparable(old.nodes[node], new.nodes[node]) for node in kept]
    environments = Environments(pairs if background.saved else (), traits_of(head.dialect))
    configuration = ConfigComparison(base, head, renames, environments)
    changes = {}
    guards: list[GuardChange] = []
    old_nodes, new_nodes = [], []
    for was, now in pairs:
        key = now.identity
        settings = configuration.of_node(was, now)
        guards += node_guards(before.nodes[now.id], after.nodes[now.id], settings)
        settings = [each for each in settings if not guard_kind(each)]
        if is_only_broken(was, now, gone, environments):
            was = standing_in(now, was)
        compared = in_form_of(was, now, background.templates.get(key, "")) if background.saved else was
        if change := node_change(
            compared, now, settings, renames, environments, background.unseen.get(key, "")
        ):
            changes[change.id] = change
            old_nodes.append(was)
            new_nodes.append(now)
    pairs = list(zip(old_nodes, new_nodes, strict=True))
    changes = {change.id: change for change in with_causes(changes, pairs, environments)}
    reached = tuple(impacts(before, after, changes.values(), removed))
    broken = [*broken_nodes(before, after), *broken_readers(after, gone), *broken_attached(old, new, renames)]
    touched = [*(node.id for node in added), *(each.node for each in broken)]
    touched += (each.node for each in guards if each.kind in APPLIED_BY_A_BUILD)
    guards += [*test_guards(base, head, configuration, renames, guards)]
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
        guards=tuple(guards),
        project_changes=tuple(configuration.of_project()),
        selector=" ".join(
            [
                *configuration.functions_to_rebuild(),
                *to_rebuild(after, touched, changes.values(), reached).split(),
            ]
        ),
        notes=(
            *environments.notes(),
            *_metrics_note(base),
            *configuration.notes(),
            *(f"More may be affected{gap.node and ' in ' + gap.node}: {gap.message}." for gap in gaps),
        ),
    )
    diff = with_links(diff, old_nodes + removed, new_nodes + added)
    return judged(with_duplications(diff, before, after), broken)


def judged(diff: Diff, breaks: Iterable[Break] = ()) -> Diff:
    """With these further breaks, and the verdict that all its findings come to."""
    found = sorted({*diff.breaks, *breaks}, key=lambda b: (b.path, b.line, b.column, b.node, b.message))
    verdicts = [diff.verdict, *(change.verdict for change in diff.nodes_changed)]
    verdicts += ["additive"] if diff.nodes_added else []
    verdicts += ["changes"] if diff.nodes_removed or diff.duplications else []
    verdicts += ("additive" if each.change == "added" else "changes" for each in diff.guards)
    verdicts += ("additive" if is_new_function(each) else "changes" for each in diff.project_changes)
    broken = {each.node for each in found}
    return replace(
        diff,
        verdict="breaks" if found else worst(*verdicts),
        breaks=tuple(found),
        nodes_changed=tuple(
            replace(c, verdict="breaks") if c.id in broken else c for c in diff.nodes_changed
        ),
    )


def _metrics_note(base: Lineage) -> list[str]:
    borrowed = not base.metrics_included and any(node.kind in SEMANTIC_KINDS for node in base.nodes)
    note = "The base was saved without its metrics, so a change to their definitions is not seen."
    return [note] if borrowed else []


def _is_gone(old: Node, new: Node | None, background: Background) -> bool:
    """A deleted model that something still reads is still a node of the head, but one without a file."""
    if new is None:
        return True
    # SQL may go on reading a source by its name.
    is_needed = old.kind != "source" or old.about.selector in background.missing
    return bool(is_needed and old.about.path and not new.about.path)
