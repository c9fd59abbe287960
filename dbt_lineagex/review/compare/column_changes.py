"""How one node's columns differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Column, Node, Step
from dbt_lineagex.query.index import sources_of
from dbt_lineagex.review.compare.links import links
from dbt_lineagex.review.compare.renamed_nodes import Renames
from dbt_lineagex.review.findings import Aspect, ColumnChange, ColumnState, FieldChange, FormulaStep
from dbt_lineagex.sql.normalise import normalised, one_line
from dbt_lineagex.sql.syntax import ANY_SYNTAX


def column_changes(old: Node, new: Node, renames: Renames) -> Iterator[ColumnChange]:
    before, after = _numbered(old.columns), _numbered(new.columns)
    for key, column in after.items():
        if key not in before:
            yield ColumnChange(column.name, "added", after=_state(new, column))
            continue
        former = renames.get((new.id, column.name))
        aspects = tuple(_aspects(old, before[key], new, column))
        if aspects or former:
            was = _state(old, before[key], _texts(new, column), former)
            now = _state(new, column, _texts(old, before[key]))
            yield ColumnChange(column.name, "renamed" if former else "changed", aspects, was, now)
    for key, column in before.items():
        if key not in after:
            yield ColumnChange(column.name, "removed", before=_state(old, column))


def changed_fields(before: Column, after: Column) -> list[str]:
    """The paths that differ in a struct which both sides build. Empty where any of them may.

    A reader may take fields by position, so they must keep theirs.
    """
    old, new = (
        {field.path: field.formula for field in side.fields if field.formula} for side in (before, after)
    )
    if not old or list(new)[: len(old)] != list(old):
        return []
    return [path for path, formula in new.items() if old.get(path) != formula]


def order_change(old: Node, new: Node) -> Iterator[FieldChange]:
    """Order matters to whatever reads by position: an INSERT, a UNION, an export."""
    before, after = _numbered(old.columns), _numbered(new.columns)
    if [key for key in before if key in after] != [key for key in after if key in before]:
        yield FieldChange("column_order", *(", ".join(name for name, _ in side) for side in (before, after)))


def _numbered(columns: Iterable[Column]) -> dict[tuple[str, int], Column]:
    """`select a, b, a` has the keys (a, 0), (b, 0) and (a, 1)."""
    seen: Counter[str] = Counter()
    found = {}
    for column in columns:
        found[column.name, seen[column.name]] = column
        seen[column.name] += 1
    return found


def is_same_formula(old: Node, before: Column, new: Node, after: Column) -> bool:
    """A formula says which scan of a table it reads, and a further join to that table renumbers them.

    That join is reported as a change of rows. Then the steps decide, unless they leave out a window or CTE.
    """
    if before.formula == after.formula:
        return True
    was, now = (Counter(t for c in node.clauses if c.join for t in c.join.tables) for node in (old, new))
    if all(was[table] == now[table] for table in set(old.tables).intersection(new.tables)):
        return False
    steps = _steps(old, before), _steps(new, after)
    has_window = any(read.kind == "window" for step in steps[1] for read in step.inputs)
    texts = [[one_line(step.text, ANY_SYNTAX) for step in side] for side in steps]
    return texts[0] == texts[1] and before.direct == after.direct and not (has_window or after.clauses)


def _aspects(old: Node, before: Column, new: Node, after: Column) -> Iterator[Aspect]:
    if not is_same_formula(old, before, new, after):
        yield "formula"
    # A new filter changes the context of every aggregate. That is reported once, as a change of rows.
    elif before.context != after.context and (
        old.rows == new.rows or _texts(old, before) != _texts(new, after)
    ):
        yield "context"
    # Without a contract, a dbt model's type is only what the warehouse or the YAML says of it.
    declared = not new.about.dbt_ids or "contract" in new.about.settings or new.kind in SEMANTIC_KINDS
    if declared and before.type and after.type and normalised(before.type) != normalised(after.type):
        yield "type"
    edges = sources_of(old, before), sources_of(new, after)
    if edges[0] == edges[1] and before.status == after.status:
        return
    was, now = (links(new.id, ((edge, after.name) for edge in side)) for side in edges)
    kept = [(was[ends], now[ends]) for ends in was.keys() & now.keys()]
    if was.keys() != now.keys():
        yield "sources"
    if any(a.direct == b.direct and a.kinds != b.kinds for a, b in kept):
        yield "kind"
    if any(a.direct != b.direct for a, b in kept):
        yield "directness"
    one_is_unknown = (before.status == "unknown") != (after.status == "unknown")
    if one_is_unknown or any(a.certainty != b.certainty for a, b in kept):
        yield "confidence"


def _state(
    node: Node, column: Column, others: set[str] | None = None, name: str | None = None
) -> ColumnState:
    """`others` are the texts of the steps on the other side, if the column is there."""
    steps = tuple(
        FormulaStep(step.name, step.text, step.block, step.line, normalised(step.text) not in (others or ()))
        for step in _steps(node, column)
    )
    return ColumnState(
        name or column.name, column.status, column.type, steps, column.direct, column.referenced
    )


def _steps(node: Node, column: Column) -> list[Step]:
    return [step for step in node.steps_of(column) if step.text]


def _texts(node: Node, column: Column) -> set[str]:
    return {normalised(step.text) for step in _steps(node, column)}
