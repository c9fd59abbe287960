"""Two sides -> a review."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_lineagex.analyze.join.side_by_side import Result
from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.data.project import Declaration, Project
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.outputs.redaction import general_message
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.align import find_renames
from dbt_lineagex.review.compare.breaks import contract_breaks
from dbt_lineagex.review.compare.compare import Background, compare, judged
from dbt_lineagex.review.compare.compile_faults import refused, with_faults
from dbt_lineagex.review.compare.doubts import without_doubtful_breaks
from dbt_lineagex.review.compare.downstream import with_downstream
from dbt_lineagex.review.compare.existing_tables import with_existing_tables
from dbt_lineagex.review.compare.incremental_forms import both_forms, form_code, same_form
from dbt_lineagex.review.compare.reach import with_broken_selected
from dbt_lineagex.review.compare.renamed_nodes import Renames
from dbt_lineagex.review.compare.untraced import (
    callers,
    differing_statements,
    reordered,
    routine_targets,
    unsaved_statements,
    with_statements,
)
from dbt_lineagex.review.dry_run.engine_breaks import EngineBreaks
from dbt_lineagex.review.dry_run.plan import plan
from dbt_lineagex.review.dry_run.run import DryRunner
from dbt_lineagex.review.findings import Diff, worst
from dbt_lineagex.review.sides.disabled import edited_while_disabled
from dbt_lineagex.review.sides.edited import with_edits_verbatim
from dbt_lineagex.review.sides.saved.comparable import Base, comparable_base
from dbt_lineagex.review.sides.saved.same_sql import lasting_name
from dbt_lineagex.review.sides.shared_catalog import as_declared, with_catalog_of, with_same_roots
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.review.sides.source_names import with_source_names

_UNSEEN_FORM = "its file changed, and only one of its two forms could be compared"
_HIDDEN_EDIT = "its SQL changed, and the base has neither that SQL nor fingerprints that can be compared"
_DISABLED = "{} differs. It is disabled here, but another target or var may enable it."
_UNCOMPILED = "dbt can't compile it on one side"


@dataclass(frozen=True)
class Review:
    diff: Diff
    head: Lineage


def review(
    base: Side | Lineage,
    head: Side,
    *,
    saved: bool = False,
    include_sql: bool = True,
    engine: DryRunner | None = None,
    downstream: Sequence[Result] = (),
    cache: Cache | None = None,
) -> Review:
    """A `saved` base wasn't compiled together with the head."""
    if head.refusal:
        shown = base if isinstance(base, Lineage) else analyze(base.project)
        return Review(refused(head.refusal, include_sql=include_sql), shown)
    if isinstance(base, Lineage):
        head = replace(
            head,
            project=replace(with_catalog_of(head.project, base), routines_included=base.routines_included),
        )
    else:
        projects = [as_declared(each, contracts=True) for each in with_same_roots(base.project, head.project)]
        base, head = with_source_names(replace(base, project=projects[0]), replace(head, project=projects[1]))
    base, head = with_edits_verbatim(base, head)
    return _Reviewer(base, head, saved, include_sql, engine, downstream, cache or Cache()).review()


@dataclass(frozen=True)
class _Reviewer:
    base: Side | Lineage
    head: Side
    saved: bool
    include_sql: bool
    engine: DryRunner | None
    downstream: Sequence[Result]
    cache: Cache
    """The sides share most of their SQL, and the head is analysed again after each rename."""

    def review(self) -> Review:
        base, head = self.base, self.head
        if isinstance(base, Lineage):
            before, hidden_edits, masked = comparable_base(base, head, self._analyze)
        else:
            before, hidden_edits, masked = Base(self._analyze(base.project))
        project = _in_forms(head, self._saved_forms(before)) if self.saved else head.project
        after, renames = self._following_renames(before, project)
        statements = differing_statements(base, head, before, after)
        templates = {each.key: each.template for each in project.declarations}
        unseen = dict(self._unseen_forms(before)) | callers(statements, after) | reordered(before, after)
        unseen |= routine_targets(statements, after)
        unseen |= {lasting_name(node): _HIDDEN_EDIT for node in hidden_edits}
        unseen |= {key: _UNCOMPILED for s in (base, head) if isinstance(s, Side) for key in s.uncompiled}
        background = Background(self.saved, templates, unseen, {each.target for each in head.faults})
        diff = compare(before, after, renames, background)
        old, incremental = before, after
        if isinstance(base, Side) and (keys := self._in_both_forms()):
            old = self._analyze(_in_forms(base, keys))
            incremental, renames = self._following_renames(old, _in_forms(head, keys))
            diff = both_forms(diff, compare(old, incremental, renames, background))
        diff = self._with_disabled(with_statements(diff, statements))
        diff = judged(diff, contract_breaks(diff, project, after))
        diff = self._as_built(diff, before, after, incremental)
        diff = without_doubtful_breaks(diff, before, after, head, include_sql=self.include_sql)
        diff = with_faults(diff, head.faults, after, include_sql=self.include_sql)
        diff = with_broken_selected(diff, Index(after))
        notes = [*diff.notes, *_partial(diff, before, after), *self._notes(before, after, masked)]
        breaks = (replace(each, line=each.line or head.test_lines.get(each.node, 0)) for each in diff.breaks)
        diff = replace(diff, breaks=tuple(breaks), notes=tuple(dict.fromkeys(notes)))
        if self.downstream:
            joined, shown = with_downstream(diff, before, after, renames, self.downstream)
            if incremental is not after:
                later, _ = with_downstream(diff, old, incremental, renames, self.downstream)
                joined = both_forms(joined, later)
            return Review(joined, shown)
        return Review(diff, after)

    def _with_disabled(self, diff: Diff) -> Diff:
        if self.saved or isinstance(self.base, Lineage):
            return diff
        for path in edited_while_disabled(self.base, self.head):
            verdict = worst(diff.verdict, "changes" if path in self.base.disabled else "additive")
            diff = replace(diff, verdict=verdict, notes=(*diff.notes, _DISABLED.format(path)))
        return diff

    def _as_built(self, diff: Diff, before: Lineage, after: Lineage, incremental: Lineage) -> Diff:
        """With what only a build would show: the engine's word, and the tables that are there already."""
        if self.engine is None:
            return with_existing_tables(diff, before, incremental, self.head.project, {})
        planned = plan(diff, self.base, self.head, (before, after), self.saved)
        results, dry_run = self.engine.check(planned, diff, (after, incremental))
        diff = with_existing_tables(diff, before, incremental, self.head.project, results.tables)
        breaks = EngineBreaks(results, planned, self.head, (after, incremental), include_sql=self.include_sql)
        return replace(breaks.applied_to(diff), dry_run=dry_run)

    def _analyze(self, project: Project, renames: Renames | None = None) -> Lineage:
        lineage = analyze(project, cache=self.cache, sql_columns_only=True, old_names=renames or {})
        if self.include_sql:
            return lineage
        # The review's notes repeat these.
        general = (replace(found, message=general_message(found)) for found in lineage.diagnostics)
        return replace(lineage, diagnostics=tuple(general))

    def _following_renames(self, before: Lineage, project: Project) -> tuple[Lineage, Renames]:
        """Each round can show that a reader's column, too, has only been renamed."""
        renames: Renames = {}
        while True:
            after = self._analyze(project, renames)
            if not (further := find_renames(before, after, renames)):
                return after, renames
            renames = {**renames, **further}

    def _saved_forms(self, before: Lineage) -> set[str]:
        """The models that the saved base has in their incremental form."""
        keys = set(self.head.incremental)
        if not keys:
            return keys
        old = before.by_dbt_id()
        full, incremental = (self._analyze(_in_forms(self.head, each)).by_dbt_id() for each in (set(), keys))
        return {k for k in keys & old.keys() if same_form(old[k], full[k], incremental[k]) is incremental[k]}

    def _in_both_forms(self) -> set[str]:
        """The incremental models whose second form is known on each side that has one."""
        if self.saved or isinstance(self.base, Lineage):
            return set()
        sides = self.base, self.head
        lacking = {key for side in sides for key in side.incremental_models - side.incremental.keys()}
        return {*self.base.incremental, *self.head.incremental} - lacking

    def _unseen_forms(self, before: Lineage) -> Iterator[tuple[str, str]]:
        """The incremental models that may have changed in a form that isn't compared."""
        nodes, before_files, after_files = before.by_dbt_id(), _declared(self.base), _declared(self.head)
        for key in (self.head.incremental_models - self._in_both_forms()) & nodes.keys():
            old, new = before_files.get(key), after_files[key]
            edited = nodes[key].about.checksum != new.about.checksum
            if edited and (old is None or form_code(old.template) != form_code(new.template)):
                yield key, _UNSEEN_FORM

    def _notes(self, before: Lineage, after: Lineage, masked: Sequence[Node]) -> Iterator[str]:
        yield from self.head.notes
        yield from unsaved_statements(self.base, self.head)
        if isinstance(self.base, Side):
            yield from self.base.notes
        if masked:
            names = some_names({node.name for node in masked})
            yield f"The base's secrets are masked, so a change of one is not seen in {names}."
        nodes = (*before.nodes, *after.nodes)
        if seeds := {node.name for node in nodes if node.kind == "seed" and not node.about.checksum}:
            yield f"These seeds have no checksum, so their data is not compared: {some_names(seeds)}."


def _partial(diff: Diff, before: Lineage, after: Lineage) -> Iterator[str]:
    """With models missing from the graph, a change's reach and what it breaks can't be told."""
    old, new = ({n.name for n in side.nodes if n.freshness == "uncompiled"} for side in (before, after))
    if (old or new) and (old != new or diff.verdict != "none"):
        raise InputError(
            f"The {'base' if old else 'head'} has no compiled SQL for {some_names(old or new)};"
            " save its artefacts after a whole `dbt compile`."
        )
    if new:
        yield f"Neither side has compiled SQL for {some_names(new)}, so only their files were compared."


def _declared(side: Side | Lineage) -> Mapping[str, Declaration]:
    return side.project.by_dbt_id() if isinstance(side, Side) else {}


def _in_forms(side: Side, incremental: set[str]) -> Project:
    keys = incremental & side.incremental.keys()
    declarations = (
        replace(d, sql=side.incremental[d.key]) if d.key in keys else d for d in side.project.declarations
    )
    return replace(side.project, declarations=tuple(declarations))
