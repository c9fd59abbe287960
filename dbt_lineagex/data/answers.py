"""Answers to questions about a lineage. `--format json` prints them as they are.

Each is flat: a graph is a list whose entries refer to each other, so no chain is too long for JSON.
"""

from typing import Literal

from dbt_lineagex.data.base import Whole
from dbt_lineagex.data.grain import KeyBasis, UniqueKey
from dbt_lineagex.data.lineage import Certainty, ClauseKind, EdgeKind, NodeKind, ReaderKind
from dbt_lineagex.data.wording import some_names

Effect = Literal["value", "rows", "order", "named", "possible"]
"""How a change arrives.

- `value`: a column is computed from something that changed.
- `rows`: which rows exist may change, and with them any value.
- `order`: only the order of the rows may change.
- `named`: the SQL names the column but uses it for nothing, so only dropping or renaming it matters.
- `possible`: the way here passes through something unknown.
"""

Way = Literal["copy", "derived", "hashed", "aggregated", "possible"]
"""`possible` is by way of a Python model, which may do anything with the values, or nothing."""


def full_name(node: str, column: str, field: str = "") -> str:
    """`schema.table.column`, with a column that has dots of its own in quotes. Without one, the node."""
    if field:
        return f"{full_name(node, column)}.{field}"
    if "." in column:
        return f'{node}."{column}"'
    return f"{node}.{column}" if column else node


class ColumnName(Whole, frozen=True, order=True, omit_defaults=True):
    node: str
    column: str
    field: str = ""
    """The path of a nested field, if only that is meant."""

    def __str__(self) -> str:
        return full_name(self.node, self.column, self.field)


class Gap(Whole, frozen=True):
    """Why an answer may be incomplete. `node` is empty if the cause belongs to none."""

    node: str
    code: str
    message: str


class NewerFile(Whole, frozen=True):
    """A file of the project that has changed since the lineage was made, and so is not in the answer."""

    path: str
    change: Literal["edited", "added", "deleted"]


def newer_files_note(files: tuple[NewerFile, ...], most: int = 10) -> str:
    """On one line, for an error or for standard error."""
    names = some_names((f"{file.path!r} ({file.change})" for file in files), most)
    return f"The lineage is out of date, as these files are newer: {names}."


class NamedBy(Whole, frozen=True):
    """A column, and a test, config key or constraint that names it."""

    node: str
    column: str
    id: str
    name: str
    kind: ReaderKind
    path: str


class TraceInput(Whole, frozen=True):
    step: int
    """A position in the trace's `steps`."""
    kind: EdgeKind
    functions: tuple[str, ...] = ()


class TraceStep(Whole, frozen=True):
    """A column of a node, or an expression inside the node's SQL."""

    node: str
    name: str
    is_column: bool
    formula: str = ""
    """As its author wrote it. Empty for a source, and for a plain copy under the same name."""
    branches: bool = False
    """Its inputs are alternatives: the sides of a UNION, or several writes."""
    block: str = ""
    """The CTE or subquery that holds the formula."""
    line: int = 0
    """Within the node's compiled SQL."""
    status: str = ""
    """Of a column: `traced`, `constant`, `root` or `unknown`."""
    reason: str = ""
    """A diagnostic code, if the column is unknown or only guessed."""
    inputs: tuple[TraceInput, ...] = ()
    path: str = ""
    file_line: int = 0
    """In the author's file, `path`; that of the call, if a macro made it. 0 if it has none, as a source."""
    possible: bool = False
    """It stands for a Python model's code: any of its inputs may be read, or none."""
    routines: tuple[str, ...] = ()
    """The procedures, functions, triggers or tasks that hold its formula, or that copy it."""
    field: str = ""
    """Of a column, the only nested field that counts here."""


class TraceClause(Whole, frozen=True):
    node: str
    kind: ClauseKind
    text: str
    block: str = ""
    line: int = 0
    sources: tuple[ColumnName, ...] = ()
    keys: tuple[str, ...] = ()
    """What it groups or sorts by, where its text has positions or ALL in place of names."""
    path: str = ""
    file_line: int = 0
    to_one: bool | None = None
    """Of a join, whether it is known to match at most one row."""
    rests_on: tuple[KeyBasis, ...] = ()


class TraceGrain(Whole, frozen=True):
    node: str
    keys: tuple[UniqueKey, ...]


class Trace(Whole, frozen=True):
    node: str
    column: str
    steps: tuple[TraceStep, ...]
    """The traced columns come first. A step that several others use is listed once."""
    sources: tuple[ColumnName, ...]
    """The columns of sources, seeds and base tables that its values come from."""
    clauses: tuple[TraceClause, ...]
    """What decides its rows, in its own node and in all that is upstream, nearest first."""
    row_columns: tuple[ColumnName, ...]
    """Every column whose values can change which rows it has."""
    may_be_incomplete: bool = False
    gaps: tuple[Gap, ...] = ()
    newer_files: tuple[NewerFile, ...] = ()
    traced: tuple[ColumnName, ...] = ()
    """There are several for a node, a file or a selector. `node` and `column` are then the first."""
    named_by: tuple[NamedBy, ...] = ()
    """The tests, config keys and constraints that name the traced columns."""
    grains: tuple[TraceGrain, ...] = ()
    """Of its own node and of all that is upstream, where a key is known."""


class Reached(Whole, frozen=True):
    """A column that a change reaches, or a node if `column` is empty."""

    node: str
    column: str
    effect: Effect
    distance: int
    """The fewest hops from the change that have this effect."""
    reason: str
    via: ColumnName
    """The last hop's start: a column, or a whole node."""
    fields: tuple[str, ...] = ()
    """The nested fields that change, if the column's others don't."""


class ReachedConsumer(Whole, frozen=True):
    """A test, config key, constraint or exposure that a change reaches."""

    id: str
    name: str
    type: str
    effect: Effect
    distance: int
    reason: str
    via: ColumnName


class ImpactTotals(Whole, frozen=True):
    nodes: int
    columns: int
    value_changes: int
    """The columns with that effect."""
    row_changes: int
    """The nodes with that effect."""
    tests: int
    exposures: int
    other_readers: int = 0


class ImpactAnswer(Whole, frozen=True):
    changed: tuple[ColumnName, ...]
    totals: ImpactTotals
    nodes: tuple[Reached, ...]
    """Each with its widest effect: rows before values. All lists are sorted by distance."""
    columns: tuple[Reached, ...]
    """Those whose values change, and all the others of a node whose rows do or may."""
    tests: tuple[ReachedConsumer, ...]
    exposures: tuple[ReachedConsumer, ...]
    selector: str
    """What `dbt build -s` takes for the changed and the reached models."""
    may_be_incomplete: bool = False
    gaps: tuple[Gap, ...] = ()
    newer_files: tuple[NewerFile, ...] = ()
    other_readers: tuple[ReachedConsumer, ...] = ()
    """Unit tests, config keys and constraints. The `type` of each says which."""


class Defect(Whole, frozen=True):
    """What is wrong with a node, a test or an exposure, and where."""

    node: str
    code: str
    message: str
    path: str = ""
    line: int = 0
    column: int = 0


class CheckFinding(Defect, frozen=True):
    subject: str = ""
    """The column or relation that it is about."""


class Check(Whole, frozen=True):
    errors: tuple[CheckFinding, ...]
    """What will not build."""
    warnings: tuple[CheckFinding, ...]
    unchecked: tuple[CheckFinding, ...]
    """What could not be checked, and why."""
    nodes_checked: int
    newer_files: tuple[NewerFile, ...] = ()


class TagSource(Whole, frozen=True):
    """A tagged column whose values arrive somewhere, by the most exposed of its paths there."""

    node: str
    column: str
    way: Way
    distance: int
    steered: bool = False
    field: str = ""


class TagPlace(Whole, frozen=True):
    """A column that tagged values end up in, or steer."""

    node: str
    column: str
    way: Way
    """The most exposed way in which any of them arrives."""
    readable: bool
    """The values may be read from it: `lower()` and `max()` keep them, `md5()` and `count()` don't."""
    has_tag: bool
    sources: tuple[TagSource, ...]
    """The nearest tagged columns upstream, the most exposed first."""
    steered: bool = False
    """They only steer it, as a window's key or a condition does, and none of them is in it."""
    field: str = ""
    """The nested field that they are in, if not anywhere in the column."""


class TagUse(Whole, frozen=True):
    """Tagged values that decide a node's rows without ending up in it."""

    node: str
    kinds: tuple[EdgeKind, ...]
    via: ColumnName


class Tagged(Whole, frozen=True):
    tag: str
    columns: tuple[ColumnName, ...]
    """Those that have the tag."""
    places: tuple[TagPlace, ...]
    row_uses: tuple[TagUse, ...]
    may_be_incomplete: bool = False
    gaps: tuple[Gap, ...] = ()
    newer_files: tuple[NewerFile, ...] = ()
    places_elsewhere: int = 0
    """How many more there are outside of a selection."""
    named_by: tuple[NamedBy, ...] = ()
    """Those that name a column with the tag, or one that its values can be read from."""


class UnusedColumns(Whole, frozen=True):
    node: str
    kind: NodeKind
    columns: tuple[str, ...]
    of: int
    """How many columns the node has."""


class Unused(Whole, frozen=True):
    unused: tuple[UnusedColumns, ...]
    final: tuple[UnusedColumns, ...]
    """In nodes that nothing in the project reads. Someone outside it may."""
    may_be_incomplete: bool = False
    gaps: tuple[Gap, ...] = ()
    newer_files: tuple[NewerFile, ...] = ()
    fields: tuple[ColumnName, ...] = ()
    """The nested fields that nothing reads, of columns whose other fields are read."""


class EdgeRow(Whole, frozen=True):
    """One edge, for a spreadsheet. `target_column` is empty for an edge to the target's rows."""

    source_node: str
    source_column: str
    target_node: str
    target_column: str
    kind: EdgeKind
    direct: bool
    certainty: Certainty
    formula: str
    """A direct edge's expression with its CTEs written out; otherwise the clause."""


class CountedEdgeRow(EdgeRow, frozen=True):
    downstream_columns: int
    """How many columns the source column's values reach, at any distance."""
    downstream_nodes: int
    """How many nodes read the source node, at any distance."""
