"""Functions, and all of a script that is no query or write: they can change data without any lineage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.data.project import Script
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.index import grouped
from dbt_lineagex.review.findings import Diff, Verdict, worst
from dbt_lineagex.review.sides.saved.same_sql import was_made_from
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.names import split_name
from dbt_lineagex.sql.script.passages import Passage, passages
from dbt_lineagex.sql.secrets import mask

_DIFFERS = "{} differs, and lineage doesn't show what it does."
_MOVED = "{} now runs after other statements or commands than it did."
_NOT_SAVED = "A saved lineage has no statements but those that fill its nodes, so no others were compared."
_NO_ROUTINES = "The base was saved before routines and variables were traced, so they were not compared."


class Untraced(NamedTuple):
    passage: Passage
    place: str
    path: str = ""
    after: int = 0
    """A hash of what comes before it in its script and may bear on it, such as SET, IF and COMMIT."""
    change: Literal["gone", "new", "in_new_script", "moved"] = "gone"


def differing_statements(base: Side | Lineage, head: Side, before: Lineage, after: Lineage) -> list[Untraced]:
    """The passages that only one side has, and those that now run at another point."""
    if isinstance(base, Lineage):
        old, new = _saved_passages(base, after)
    else:
        old, new = list(_passages(base, before)), list(_passages(head, after))
    shared = {each.passage.text for each in old} & {each.passage.text for each in new}
    old, new = list(_placed(old, shared)), list(_placed(new, shared))
    surplus = Counter(each.passage.text for each in new)
    surplus.subtract(each.passage.text for each in old)
    old_paths = {each.path for each in old}
    found = [each for each in old if surplus[each.passage.text] < 0]
    found += (
        each._replace(change="new" if each.path in old_paths else "in_new_script")
        for each in _unmatched(new, old)
        if surplus[each.passage.text] > 0
    )
    lost = {each.passage.text for each in _unmatched(old, new)}
    moved = (each._replace(change="moved") for each in _unmatched(new, old) if each.passage.text in lost)
    return [*(each for each in found if each.passage.role != "traced"), *moved]


def _placed(statements: Iterable[Untraced], shared: Container[str]) -> Iterator[Untraced]:
    """With `after` set. A passage that only one side has moves nothing: it is a finding of its own."""
    for _, in_script in groupby(statements, attrgetter("path")):
        after = 0
        for each in in_script:
            yield each if each.passage.role == "harmless_if_new" else each._replace(after=after)
            if each.passage.role in ("session", "other") and each.passage.text in shared:
                after = hash((after, each.passage.text))


def _unmatched(these: Sequence[Untraced], others: Sequence[Untraced]) -> Iterator[Untraced]:
    """Those that the other side doesn't have at the same point."""
    left = Counter((each.passage.text, each.after) for each in others)
    for each in these:
        left[each.passage.text, each.after] -= 1
        if left[each.passage.text, each.after] < 0:
            yield each


def callers(statements: Sequence[Untraced], head: Lineage) -> dict[str, str]:
    """Why each node that calls such a function counts as changed, by its dbt id or else its id."""
    functions = {each.passage.function for each in statements if each.change != "moved"}
    keys = {node.id: node.identity for node in head.nodes}
    return {
        keys[use.node]: f"it calls {function.name}, which changed"
        for function in head.functions
        if _bare(function.name) in functions
        for use in function.uses
    }


def routine_targets(statements: Sequence[Untraced], head: Lineage) -> dict[str, str]:
    """Why each node counts as changed that a routine writes, if its conditions or variables are edited."""
    edited = {each.passage.routine for each in statements if not each.passage.table} - {""}
    return {
        node.id: f"{statement.routine}, which fills it, changed"
        for node in head.nodes
        for statement in node.statements
        if statement.routine in edited
    }


def reordered(base: Lineage, head: Lineage) -> dict[str, str]:
    """The stored nodes that now read a table before a statement that used to write it first, or after."""
    old, new = _later_writes(base), _later_writes(head)
    return {
        node: f"it now runs at another point among the statements that write {table}"
        for (node, table), later in new.items()
        if later != (earlier := old.get((node, table), later)) and len(later) == len(earlier)
    }


def _later_writes(lineage: Lineage) -> dict[tuple[str, str], list[bool]]:
    """For a table and one that it reads, which of each pair of their statements in one file comes first."""
    nodes = {node.id: node for node in lineage.nodes}

    def behind_view(name: str) -> Sequence[str]:
        return nodes[name].tables if name in nodes and nodes[name].kind == "view" else ()

    return {
        (node.id, table): [
            (write.line, write.column) > (read.line, read.column)
            for read in node.statements
            for write in nodes[table].statements
            if write.path == read.path
        ]
        for node in lineage.nodes
        if node.statements and node.kind != "view"
        for table in reachable(node.tables, behind_view)
        if table != node.id and table in nodes and nodes[table].kind != "view"
    }


def with_statements(diff: Diff, statements: Sequence[Untraced]) -> Diff:
    """With a note and a verdict for each, unless the review shows its change already."""
    is_shown = _Shown(diff)
    edits = [each for each in statements if each.change != "moved" and not is_shown(each)]
    verdict = worst("none", *map(_verdict, edits))
    notes = [_DIFFERS.format(each.place) for each in edits]
    # One statement that moves may move all that follow it, so only the first is named.
    if verdict != "changes" and (moved := next((one for one in statements if one.change == "moved"), None)):
        verdict, notes = "changes", [*notes, _MOVED.format(moved.place)]
    return replace(diff, verdict=worst(diff.verdict, verdict), notes=(*notes, *diff.notes))


def unsaved_statements(base: Side | Lineage, head: Side) -> list[str]:
    if not (isinstance(base, Lineage) and head.project.scripts):
        return []
    return [_NOT_SAVED] if base.routines_included else [_NOT_SAVED, _NO_ROUTINES]


def _verdict(each: Untraced) -> Verdict:
    passage = each.passage
    bears_on_new_script = passage.role == "session" and each.change == "in_new_script"
    is_harmless = bears_on_new_script or passage.function or passage.role == "harmless_if_new"
    return "additive" if is_harmless and each.change != "gone" else "changes"


class _Shown:
    """Tells whether a passage is about a relation or a column whose change the review has."""

    def __init__(self, diff: Diff) -> None:
        changed = (change for change in diff.nodes_changed if change.verdict != "additive")
        self._changed = {_bare(node.id) for node in diff.nodes_removed} | {_bare(one.id) for one in changed}
        fields = (field for change in diff.nodes_changed for field in change.fields)
        self._changed.update(_bare(field.before) for field in fields if field.field == "name")
        self._added = {_bare(node.id) for node in diff.nodes_added}
        self._added_columns = {
            (_bare(change.id), column.column.lower())
            for change in diff.nodes_changed
            for column in change.columns
        }

    def __call__(self, each: Untraced) -> bool:
        table, column = each.passage.table, each.passage.table_column
        is_added = table in self._added or (table, column) in self._added_columns
        return table in self._changed or (is_added and each.change != "gone")


def _passages(side: Side, lineage: Lineage) -> Iterator[Untraced]:
    traced = grouped(
        (each.path, ((each.line, each.column), node.id)) for node in lineage.nodes for each in node.statements
    )
    for script in side.project.scripts:
        for passage in passages(script, dict(traced[script.path]), traits_of(lineage.dialect)):
            yield Untraced(passage, f"The statement at {script.path}:{passage.line}", script.path)


def _saved_passages(saved: Lineage, head: Lineage) -> tuple[list[Untraced], list[Untraced]]:
    """Of the statements that fill an edited node, since those are all that a saved lineage has."""
    traits, nodes = traits_of(saved.dialect), {node.id: node for node in head.nodes}
    pairs = [(old, nodes[old.id]) for old in saved.nodes if old.sql and old.statements and old.id in nodes]

    def of(node: Node) -> Iterator[Untraced]:
        traced = {(each.sql_line, 1): node.id for each in node.statements}
        found = passages(Script("", mask(node.sql, traits)), traced, traits)
        return (Untraced(passage, f"A statement that fills {node.id}") for passage in found)

    edited = [(old, new) for old, new in pairs if not was_made_from(old, new.sql, traits)]
    return [one for old, _ in edited for one in of(old)], [one for _, new in edited for one in of(new)]


def _bare(name: str) -> str:
    return split_name(name)[-1][0].lower()
