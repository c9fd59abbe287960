"""An incremental model has two forms: one for a full refresh, and one for when its table exists."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Node
from dbt_lineagex.review.compare.node_changes import standing_in
from dbt_lineagex.review.compare.row_changes import row_clauses
from dbt_lineagex.review.findings import VERDICTS, Diff, Impact, NodeChange, Reach
from dbt_lineagex.sql.normalise import normalised, normalised_tokens
from dbt_lineagex.sql.syntax import ANY_SYNTAX

T = TypeVar("T")

# Once lines are joined, the end of a `--` comment can't be told.
_JOINED_LINES = replace(ANY_SYNTAX, line_comment="(?!)")

_TAG = re.compile(r"\{#.*?#\}|\{\{-?\s*(.*?)-?\}\}|\{%[-+]?\s*(.*?)[-+]?%\}", re.DOTALL)
_SAME_IN_BOTH_FORMS = re.compile(r"(ref|source|config)\s*\(")


def form_code(template: str) -> list[str]:
    """The parts of a model's file that one form may hide: its Jinja, and the SQL in its `if` blocks."""
    parts, depth, end = [], 0, 0
    for tag in _TAG.finditer(template):
        if depth:
            parts += template[end : tag.start()].split()
        code, end = tag[1] or tag[2] or "", tag.end()
        depth += bool(re.match(r"if\b", code)) - code.startswith("endif")
        if depth or not _SAME_IN_BOTH_FORMS.match(code):
            parts += code.split()
    return parts


def is_incremental(node: Node) -> bool:
    return node.about.materialization == "incremental"


def same_form(old: Node, full: Node, incremental: Node) -> Node:
    """Which of the head's two forms a saved base is in."""
    for form in (full, incremental):
        if _meaning(form) == _meaning(old):
            return form
    return incremental if old.id in old.tables else full


def in_form_of(old: Node, new: Node, template: str) -> Node:
    """The base's node, in the head's form if that is all that sets them apart."""
    same_file = old.about.checksum and old.about.checksum == new.about.checksum
    formulas = [[(column.name, column.formula) for column in node.columns] for node in (old, new)]
    if not (is_incremental(old) and is_incremental(new) and same_file and formulas[0] == formulas[1]):
        return old
    if _extends(old, new, template) or _extends(new, old, template):
        return standing_in(new, old)
    return old


def _extends(longer: Node, shorter: Node, template: str) -> bool:
    """Whether it has all the other's clauses, and more that only the incremental form would."""
    own, others = row_clauses(longer), row_clauses(shorter)
    if not all(
        any(
            a.fingerprint == b.fingerprint or (b.text and normalised(b.text) in normalised(a.text))
            for a in own
        )
        for b in others
    ):
        return False
    if (longer.id in longer.tables) != (shorter.id in shorter.tables):
        return longer.id in longer.tables
    further = {token for clause in own for token in normalised_tokens(clause.text)}
    further -= {token for clause in others for token in normalised_tokens(clause.text)}
    code = " ".join(form_code(template)) if "is_incremental" in template else ""
    conditional = set(normalised_tokens(code, _JOINED_LINES))
    return bool(further) and further <= conditional


def _meaning(node: Node) -> tuple[object, ...]:
    return node.rows, [(column.formula, column.context) for column in node.columns if column.formula]


def both_forms(full: Diff, incremental: Diff) -> Diff:
    """All that either review found."""
    return replace(
        full,
        verdict=max(full.verdict, incremental.verdict, key=VERDICTS.index),
        nodes_changed=tuple(
            sorted(_joined(full.nodes_changed, incremental.nodes_changed, _id, _one_change), key=_id)
        ),
        edges_added=_union(full.edges_added, incremental.edges_added),
        edges_removed=_union(full.edges_removed, incremental.edges_removed),
        edges_changed=_union(full.edges_changed, incremental.edges_changed),
        impacts=_joined(
            full.impacts, incremental.impacts, lambda i: (i.node, i.column, i.change), _one_impact
        ),
        breaks=_joined(full.breaks, incremental.breaks, lambda b: (b.node, b.message), _first),
        tagged=_union(full.tagged, incremental.tagged),
        selector=" ".join(sorted({*full.selector.split(), *incremental.selector.split()})),
        notes=_union(full.notes, incremental.notes),
    )


def _one_change(a: NodeChange, b: NodeChange) -> NodeChange:
    return replace(
        a,
        verdict=max(a.verdict, b.verdict, key=VERDICTS.index),
        fields=_union(a.fields, b.fields),
        dependencies_added=_union(a.dependencies_added, b.dependencies_added),
        dependencies_removed=_union(a.dependencies_removed, b.dependencies_removed),
        columns=_joined(a.columns, b.columns, lambda change: change.column, _first),
        rows=_joined(
            a.rows, b.rows, lambda r: (r.kind, r.before and r.before.text, r.after and r.after.text), _first
        ),
        opaque=a.opaque or b.opaque,
    )


def _one_impact(a: Impact, b: Impact) -> Impact:
    def one_reach(x: Reach, y: Reach) -> Reach:
        return Reach(x.node, _union(x.columns, y.columns), x.rows or y.rows, x.possible or y.possible)

    reaches = _joined(a.reaches, b.reaches, lambda reach: reach.node, one_reach)
    return replace(
        a, reaches=reaches, exposures=_union(a.exposures, b.exposures), tests=_union(a.tests, b.tests)
    )


def _joined(
    first: Iterable[T], second: Iterable[T], key: Callable[[T], Hashable], join: Callable[[T, T], T]
) -> tuple[T, ...]:
    others = {key(item): item for item in second}
    joined = [join(item, others.pop(key(item))) if key(item) in others else item for item in first]
    return (*joined, *others.values())


def _union(first: Iterable[T], second: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _first(a: T, _: T) -> T:
    return a


def _id(change: NodeChange) -> str:
    return change.id
