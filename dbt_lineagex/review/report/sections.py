"""What a review says of each node that is added, removed or edited, with its SQL before and after."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from textwrap import dedent
from typing import NamedTuple

from dbt_lineagex.data.lineage import Node
from dbt_lineagex.data.wording import CLAUSE_NAMES
from dbt_lineagex.outputs.terminal import counted
from dbt_lineagex.review.findings import (
    ClauseState,
    ColumnChange,
    ColumnState,
    Diff,
    Impact,
    NodeChange,
    RowChange,
)
from dbt_lineagex.review.report.sentences import MOST_LISTED, Code, Words, field_words, listed
from dbt_lineagex.sql.secrets import MASK

_LINES = 40
_CONTEXT = 2


class Finding(NamedTuple):
    words: Words
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    impact: Impact | None = None


class Section(NamedTuple):
    node: str
    change: str
    path: str
    findings: Sequence[Finding]


def sections(diff: Diff) -> Iterator[Section]:
    impacts = {(impact.node, impact.column): impact for impact in diff.impacts}
    for node in diff.nodes_removed:
        gone = Finding([f"{_kind(node)} removed"], impact=impacts.get((node.id, "")))
        yield Section(node.id, "removed", node.about.path, [gone])
    edits = (change for change in diff.nodes_changed if not change.caused_by)
    for change in sorted(edits, key=lambda change: change.verdict == "additive"):
        findings = list(_whole_node(change))
        if findings:
            findings[-1] = findings[-1]._replace(impact=impacts.get((change.id, "")))
        findings += (
            _column(each)._replace(impact=impacts.get((change.id, each.column))) for each in change.columns
        )
        yield Section(change.id, "changed", change.path, findings)
    for node in diff.nodes_added:
        words = [f"new {_kind(node)} with {counted(len(node.columns), 'column')}"]
        words += [", reading ", *listed([Code(table)] for table in node.tables)] if node.tables else []
        yield Section(node.id, "added", node.about.path, [Finding(words)])


def code_lines(finding: Finding) -> list[tuple[str, str]]:
    """A unified diff of its before and after. Each line comes with its sign: `+`, `-` or a space."""
    old, new = (
        [line for text in side for line in _lines_of(text)] for side in (finding.before, finding.after)
    )
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT):
        lines += [(" ", "…")] if group[0][1] else []
        for action, start, end, new_start, new_end in group:
            lines += ((" " if action == "equal" else "-", line) for line in old[start:end])
            lines += (("+", line) for line in new[new_start:new_end] if action != "equal")
    if len(lines) > _LINES:
        lines[_LINES:] = [(" ", f"… {counted(len(lines) - _LINES, 'more line')}")]
    return lines


def _lines_of(sql: str) -> list[str]:
    """Without the indentation that it had in its file."""
    first, _, rest = sql.expandtabs(4).partition("\n")
    return [first, *(f"  {line}".rstrip() for line in dedent(rest).splitlines() if line.strip())]


def _kind(node: Node) -> str:
    return "external relation" if node.kind == "external" else node.kind.replace("_", " ")


def _whole_node(change: NodeChange) -> Iterator[Finding]:
    dependencies = {"now reads ": change.dependencies_added, "no longer reads ": change.dependencies_removed}
    for verb, nodes in dependencies.items():
        if nodes:
            yield Finding([verb, *listed([Code(node)] for node in nodes)])
    fields = {field.field: field for field in change.fields}
    if renamed := fields.pop("name", None):
        fields.pop("path", None)
        moved = fields.pop("relation", None)
        place = [", and its relation ", Code(moved.before), " is now ", Code(moved.after)] if moved else []
        yield Finding(["renamed from ", Code(renamed.before), *place])
    yield from (Finding(field_words(field)) for field in fields.values())
    if change.opaque:
        yield Finding([f"counts as changed: {change.opaque}"])
    yield from map(_rows, change.rows)


def _rows(change: RowChange) -> Finding:
    if change.kind == "other":
        words = "rows: the clauses are the same, but not their relations, order or settings"
        return Finding([words], _clause(change.before, change), _clause(change.after, change))
    name, old, new = CLAUSE_NAMES.get(change.kind, change.kind.replace("_", " ")), change.before, change.after
    words = f"rows: {name} {change.change}"
    if old and new and old.variant != new.variant:
        words += f" from {old.variant or 'plain'} to {new.variant or 'plain'}"
    elif old and new and old.text and old.text == new.text and change.change == "changed":
        return Finding([f"rows: what this {name} reads has changed: ", Code(" ".join(new.text.split()))])
    elif old and new and old.text and (old.text, old.block) == (new.text, new.block):
        return Finding([f"{words}: ", Code(" ".join(new.text.split()))])
    return Finding([words], _clause(old, change), _clause(new, change))


def _clause(state: ClauseState | None, change: RowChange) -> list[str]:
    if state is None or not state.text:
        return []
    place = f"  -- in {state.block or 'the outer query'}" if change.change == "moved" else ""
    return [state.text + place]


def _column(change: ColumnChange) -> Finding:
    old, new = change.before, change.after
    if old and change.change == "renamed":
        return Finding(
            ["column ", Code(old.name), " is now ", Code(change.column), "; its values are the same"]
        )
    aspects = ", ".join("where it is evaluated" if each == "context" else each for each in change.aspects)
    words = ["column ", Code(change.column), f" {change.change}{aspects and ': ' + aspects}"]
    before, after = _formula(old), _formula(new)
    if old and new and "type" in change.aspects:
        before, after = [old.type], [new.type]
    elif old and new and not (before or after):
        before, after = _sources(old), _sources(new)
    elif "sources" in change.aspects and not (before and after):
        before, after = [*before, *_sources(old)], [*after, *_sources(new)]
    elif not (old and new):
        before, after = before or _sources(old), after or _sources(new)
    if before != after:
        return Finding(words, before, after)
    if old and old.steps and change.aspects == ("formula",):
        what = "a masked secret" if any(MASK in line for line in before) else "what it refers to"
        words.append(f" (the text is the same, but not {what})")
    return Finding(words)


def _formula(state: ColumnState | None) -> list[str]:
    steps = [step for step in state.steps if step.differs] if state else []
    return [
        f"{step.text}  -- {step.block}.{step.name}" if step.block else step.text
        for step in steps[:MOST_LISTED]
    ]


def _sources(state: ColumnState | None) -> list[str]:
    edges = (*state.direct, *state.referenced) if state else ()
    return [", ".join(dict.fromkeys(f"{edge.node}.{edge.column}" for edge in edges))] if edges else []
