"""Tell from the review of an edited project whether the edit is a pure rename."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from dbt_lineagex.data.answers import full_name
from dbt_lineagex.data.project import Declaration
from dbt_lineagex.edit.rename.plan import RenamePlan
from dbt_lineagex.inputs.text import with_plain_newlines
from dbt_lineagex.outputs.terminal import file_place
from dbt_lineagex.review.findings import Diff, FieldChange, NodeChange
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.parse import Parsed

_BY_STAR = ", as a star shows both keys of a join that can no longer be USING; list its columns first"


def faults_of(diff: Diff, plan: RenamePlan) -> list[str]:
    """Whatever else the edit would do. A table that is there already is no fault of the edit."""
    breaks = [each for each in diff.breaks if each.code != "existing_table"]
    if breaks:
        return [
            f"{file_place(one.path, one.line) or one.node} would not build: {one.message}" for one in breaks
        ]
    faults = [fault for change in diff.nodes_changed for fault in _of_node(change, plan)]
    faults += (f"{node.id} would be added or removed" for node in (*diff.nodes_added, *diff.nodes_removed))
    faults += (f"{change.field} would change" for change in diff.project_changes)
    # A test's id and name are made of its column's name, so a review may see it go and another come.
    added = Counter((each.kind, each.node) for each in diff.guards if each.change == "added")
    removed = Counter((each.kind, each.node) for each in diff.guards if each.change == "removed")
    faults += (f"{node} would lose a {kind}" for kind, node in removed - added)
    renamed = {c.id for c in diff.nodes_changed for column in c.columns if column.change == "renamed"}
    missed = (node for node in plan.trail.nodes if node not in renamed)
    return faults or [f"the review doesn't find the column renamed in {node}" for node in missed]


def _of_node(change: NodeChange, plan: RenamePlan) -> Iterator[str]:
    node = change.id
    if change.opaque:
        yield f"{node} can't be shown to stay the same: {change.opaque}"
    changes = {column.change for column in change.columns}
    has_using = any(one.sql.references.using_joins for one in plan.statements if one.sql.owner == node)
    for column in change.columns:
        name = full_name(node, column.column)
        if column.change == "added":
            cause = _BY_STAR if has_using and "removed" not in changes else ""
            yield f"{node} would gain a column {column.column}{cause}"
        elif column.change == "removed":
            yield f"{node} would lose its column {column.column}"
        elif set(column.aspects) - {"kind"}:  # A FULL JOIN's key is a copy, and its `coalesce` is not.
            yield f"the values of {name} would change"
        elif node not in plan.trail.nodes or column.column.lower() != plan.new_name.lower():
            yield f"{name} would be renamed too"
    if change.rows or change.dependencies_added or change.dependencies_removed:
        yield f"the rows of {node} would change"
    for field in change.fields:
        if not _only_follows(field, plan):
            yield f"the {field.field} of {node} would change"


def _only_follows(field: FieldChange, plan: RenamePlan) -> bool:
    """Whether a setting differs in nothing but the name."""
    new_name = re.compile(rf"(?<![\w$]){plan.new_name}(?![\w$])", re.IGNORECASE)
    before, after = (
        new_name.sub("\0", plan.trail.word.sub("\0", text)) for text in (field.before, field.after)
    )
    return before == after


def stuck_in(head: Side, plan: RenamePlan) -> set[str]:
    """The nodes and tests where a macro, or a package's file, didn't follow the rename."""
    compiled: dict[str, list[str]] = {}
    for each in (*head.project.declarations, *head.project.test_queries):
        compiled[each.key] = list(filter(None, (each.sql, head.incremental.get(each.key))))

    def words(sql: str) -> list[str]:
        parsed = plan.trail.code.parse(with_plain_newlines(sql))
        return [token.text.lower() for token in parsed.tokens] if isinstance(parsed, Parsed) else [sql]

    return {
        each.sql.owner
        for each in plan.statements
        if (each.out_of_reach or each.arguments)
        and words(each.expected) not in map(words, compiled.get(_dbt_id(each.sql.owner, plan), ()))
    }


def as_if_followed(head: Side, base: Side, plan: RenamePlan, stuck: Collection[str]) -> Side:
    """The head as it will be once the user has edited what we couldn't."""
    keys = {_dbt_id(owner, plan) for owner in stuck}
    expected = {each.sql.parsed.sql: each.expected for each in plan.statements}
    before = {each.key: each.sql or "" for each in (*base.project.declarations, *base.project.test_queries)}

    def renamed(sql: str) -> str:
        return expected.get(with_plain_newlines(sql), sql)

    def followed(each: Declaration) -> Declaration:
        return replace(each, sql=renamed(before[each.key])) if each.key in keys else each

    project = replace(
        head.project,
        declarations=tuple(map(followed, head.project.declarations)),
        readers=tuple(replace(one, query=one.query and followed(one.query)) for one in head.project.readers),
    )
    forms = {key: renamed(sql) for key, sql in base.incremental.items() if key in keys}
    return replace(head, project=project, incremental=head.incremental | forms)


def _dbt_id(owner: str, plan: RenamePlan) -> str:
    node = plan.trail.code.index.nodes.get(owner)
    return node.identity if node else owner
