"""A review: what lineage_diff.json holds.

The base is the side that is compared against, and the head is the side under review. A moved node or a
renamed column has its head name everywhere, even in a change's `before`. What was removed has its base name.
"""

from typing import Literal

from dbt_lineagex.data.answers import Defect
from dbt_lineagex.data.base import Whole
from dbt_lineagex.data.lineage import Certainty, ClauseKind, Edge, EdgeKind, Node, Status

DIFF_FORMAT_VERSION = 1

Verdict = Literal["none", "additive", "changes", "breaks"]
VERDICTS: tuple[Verdict, ...] = ("none", "additive", "changes", "breaks")
"""From the best to the worst."""


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=VERDICTS.index)


Aspect = Literal["formula", "context", "sources", "kind", "directness", "confidence", "type"]
"""`context` is the same expression evaluated elsewhere: over other rows, or across an outer join."""


class FieldChange(Whole, frozen=True):
    field: str
    """`type`, `materialization`, `version`, `relation`, `path`, `column_order`, `name` for a renamed node,
    or the name of a setting or a build input."""
    before: str
    after: str


class FormulaStep(Whole, frozen=True):
    """One expression on the way to a column. `line` counts within that side's compiled SQL."""

    name: str
    text: str
    block: str = ""
    line: int = 0
    differs: bool = False
    """The other side has no step with this text."""


class ColumnState(Whole, frozen=True):
    """A column on one side."""

    name: str
    status: Status
    type: str = ""
    steps: tuple[FormulaStep, ...] = ()
    """The last step comes first. There are none for a plain copy under a star, or without SQL text."""
    direct: tuple[Edge, ...] = ()
    referenced: tuple[Edge, ...] = ()


class ColumnChange(Whole, frozen=True):
    column: str
    change: Literal["added", "removed", "renamed", "changed"]
    aspects: tuple[Aspect, ...] = ()
    """What differs in a `changed` column."""
    before: ColumnState | None = None
    after: ColumnState | None = None


class ClauseState(Whole, frozen=True):
    """A row clause on one side. `line` counts within that side's compiled SQL."""

    text: str
    variant: str = ""
    block: str = ""
    line: int = 0


class RowChange(Whole, frozen=True):
    """A clause that differs. `other` is a change that no one clause shows, such as a new FROM."""

    kind: ClauseKind | Literal["other"]
    change: Literal["added", "removed", "changed", "moved"]
    before: ClauseState | None = None
    after: ClauseState | None = None


class NodeChange(Whole, frozen=True):
    id: str
    verdict: Verdict
    path: str = ""
    fields: tuple[FieldChange, ...] = ()
    dependencies_added: tuple[str, ...] = ()
    dependencies_removed: tuple[str, ...] = ()
    columns: tuple[ColumnChange, ...] = ()
    rows: tuple[RowChange, ...] = ()
    opaque: str = ""
    """Why it counts as changed although its lineage can't show how: a seed's data, unreadable SQL."""
    sql_before: str = ""
    caused_by: tuple[str, ...] = ()
    """Nobody edited this node: it changes because these parents do."""


class Link(Whole, frozen=True):
    """All the edges from one column to another, or to a node's rows if `column` is empty."""

    source_node: str
    source_column: str
    node: str
    column: str
    kinds: tuple[EdgeKind, ...]
    direct: bool
    certainty: Certainty = "certain"


class LinkChange(Whole, frozen=True):
    before: Link
    after: Link


class Reach(Whole, frozen=True):
    """What is affected in one node."""

    node: str
    columns: tuple[str, ...] = ()
    rows: bool = False
    """Its rows are affected, and with them every column."""
    possible: bool = False
    """It may be affected, through lineage that is unknown. If no field is set, only its rows' order is."""


class Impact(Whole, frozen=True):
    """What one change reaches. `column` is empty for a change to a whole node or to its rows.

    For `removed` these are the consumers that it had on the base side.
    """

    node: str
    column: str
    change: Literal["changed", "rows", "removed"]
    reaches: tuple[Reach, ...] = ()
    exposures: tuple[str, ...] = ()
    """Their dbt ids. So are `tests`."""
    tests: tuple[str, ...] = ()
    abridged: bool = False
    """In a very large review, it ends where it meets an earlier impact, which has the rest."""
    other_readers: tuple[str, ...] = ()
    """The ids of the unit tests, config keys and constraints."""


class Break(Defect, frozen=True):
    """Something that will not build. `node` is a node's id, or a test's or an exposure's dbt id."""

    project: str = ""
    """Set if it is in a downstream project, where `path` then is too."""


GuardKind = Literal["test", "freshness", "tag", "contract", "constraint", "access", "grants"]


class GuardChange(Whole, frozen=True):
    """A change of what protects data, as against what makes it."""

    kind: GuardKind
    name: str
    """A test's name, a tag, or a constraint's type."""
    change: Literal["added", "removed", "changed"]
    node: str = ""
    column: str = ""
    path: str = ""
    fields: tuple[FieldChange, ...] = ()


class TagArrival(Whole, frozen=True):
    """Tagged data in a column that it didn't reach before, or reached only hashed."""

    tag: str
    source_node: str
    source_column: str
    node: str
    column: str
    hashed: bool = False
    has_tag: bool = False
    """The column has the tag itself, so its author knows."""


class DuplicationCause(Whole, frozen=True):
    """An edit that cost a join its key."""

    node: str
    summary: str
    """Such as `its grouping changed, so it is no longer known to have one row per k`."""
    path: str = ""
    line: int = 0
    """In the author's file. 0 if the edit has no line in the head."""
    before: ClauseState | None = None
    after: ClauseState | None = None


class Duplication(Whole, frozen=True):
    """A join that may duplicate rows: it was to one and no longer is, or it is new and costs a key."""

    node: str
    join: ClauseState
    path: str = ""
    line: int = 0
    """In the author's file."""
    is_new: bool = False
    lost_keys: tuple[tuple[str, ...], ...] = ()
    """Those that the node's SQL guaranteed, and no longer does."""
    causes: tuple[DuplicationCause, ...] = ()
    """None where the join itself is the edit."""
    inflated: tuple[Reach, ...] = ()
    """The sums and counts, from this node down to metrics. Here `rows` means that rows are repeated."""
    exposures: tuple[str, ...] = ()
    """Their dbt ids."""
    tests: tuple[str, ...] = ()
    """The names of those of the review's `unproved_tests` that are of these nodes."""


class UnprovedTest(Whole, frozen=True):
    """A test of uniqueness that the base's SQL could not fail, and the head's can."""

    name: str
    node: str
    columns: tuple[str, ...]


class Unchecked(Whole, frozen=True):
    node: str
    reason: str


class DryRun(Whole, frozen=True):
    """What an engine has checked of all that is affected. Tests go by their dbt ids."""

    adapter: str = ""
    checked: tuple[str, ...] = ()
    """Whether it accepted or refused them."""
    unchecked: tuple[Unchecked, ...] = ()
    skipped: str = ""
    """Why there was no dry run at all."""


class FullRefresh(Whole, frozen=True):
    """A table that a build without `--full-refresh` fails on, or leaves unlike its SQL."""

    node: str
    reason: str


class Diff(Whole, frozen=True):
    format_version: int
    base_ref: str
    """As the user gave it: a git ref, or the path of saved artefacts."""
    base_commit: str
    """Empty for saved artefacts."""
    verdict: Verdict
    head_ref: str = ""
    """Empty for the working tree, as is `head_commit`."""
    head_commit: str = ""
    sql_included: bool = True
    versions: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """The versions of the software that made it, as in lineage.json."""
    nodes_added: tuple[Node, ...] = ()
    nodes_removed: tuple[Node, ...] = ()
    nodes_changed: tuple[NodeChange, ...] = ()
    edges_added: tuple[Link, ...] = ()
    edges_removed: tuple[Link, ...] = ()
    edges_changed: tuple[LinkChange, ...] = ()
    impacts: tuple[Impact, ...] = ()
    breaks: tuple[Break, ...] = ()
    tagged: tuple[TagArrival, ...] = ()
    guards: tuple[GuardChange, ...] = ()
    project_changes: tuple[FieldChange, ...] = ()
    """Of what belongs to no one node: `on-run-start`, dbt's functions, settings of dbt_project.yml."""
    selector: str = ""
    """What `dbt build -s` takes to rebuild all that is affected; empty if nothing is, or without dbt."""
    full_refresh: tuple[FullRefresh, ...] = ()
    dry_run: DryRun = DryRun()
    notes: tuple[str, ...] = ()
    """Limits of this comparison that a reviewer should know."""
    duplications: tuple[Duplication, ...] = ()
    unproved_tests: tuple[UnprovedTest, ...] = ()

    @property
    def moved_nodes(self) -> set[str]:
        """Those that are built into another relation than before."""
        return {one.id for one in self.nodes_changed if any(each.field == "relation" for each in one.fields)}
