"""Make a saved lineage.json comparable with the head.

Fingerprints of different versions are never compared, and a node with a secret was published without any.
An edited model needs verbatim ones. So the saved SQL is resolved again.
Where that was left out, its hash tells whether it is the head's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.data.nested_fields import described_fields
from dbt_lineagex.data.project import Declaration, Project
from dbt_lineagex.data.version import versions
from dbt_lineagex.outputs.redaction import published_checksum
from dbt_lineagex.review.clause_pairs import paired_joins
from dbt_lineagex.review.sides.saved.earlier_project import models_resolved_again
from dbt_lineagex.review.sides.saved.earlier_statements import statements_resolved_again
from dbt_lineagex.review.sides.saved.same_sql import has_same_tokens, lasting_name, unchanged_sql
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.secrets import holds_secret
from dbt_lineagex.sql.traits import Traits


class Base(NamedTuple):
    lineage: Lineage
    hidden_edits: Sequence[Node] = ()
    """Nodes whose SQL differs from the head's, in a way that can't be worked out from what was saved."""
    masked: Sequence[Node] = ()
    """Nodes in which a change of nothing but a secret can't be seen."""


def comparable_base(saved: Lineage, head: Side, analyze: Callable[[Project], Lineage]) -> Base:
    traits, declared = traits_of(saved.dialect), head.project.by_dbt_id()
    saved = replace(saved, nodes=tuple(_unredacted(node, declared, traits) for node in saved.nodes))
    same_versions = saved.versions == versions()
    verbatim = set(head.project.verbatim)

    def is_comparable(node: Node) -> bool:
        is_verbatim = bool(verbatim) if node.statements else lasting_name(node) in verbatim
        return same_versions and bool(node.rows) and not is_verbatim

    incomparable = {node.id for node in saved.nodes if node.sql_hash and not is_comparable(node)}
    if not incomparable and saved.sql_included:
        return Base(saved)

    now = {lasting_name(node): node for node in analyze(head.project).nodes}
    edited = [] if saved.sql_included else _edited(saved, head, now)
    if not incomparable:
        return Base(saved, edited)
    if head.project.scripts:
        again = statements_resolved_again(saved, now, head.project.functions, analyze)
    else:
        again = models_resolved_again(saved, head, analyze)
    hidden_edits = [node for node in edited if node.id not in incomparable]
    for node in saved.nodes:
        name = lasting_name(node)
        if name in again:
            again[name] = _described_as(node, again[name])
        elif node.id in incomparable:
            hidden_edits.append(node)
            again[name] = _with_fingerprints_of(now.get(name, node), node)
        elif _is_needed(node, saved, again):
            again[name] = node
    nodes = tuple(sorted(again.values(), key=lambda node: node.id))
    return Base(replace(saved, nodes=nodes), hidden_edits, [n for n in nodes if holds_secret(n.sql, traits)])


def _edited(saved: Lineage, head: Side, now: Mapping[str, Node]) -> list[Node]:
    """Saved fingerprints don't cover every token, so without the SQL only its hashes can show no change."""
    traits, unchanged = traits_of(saved.dialect), unchanged_sql(saved, head, has_same_tokens)

    def is_same(old: Node, new: Node) -> bool:
        # The head's manifest may hold only the other form of an incremental model.
        in_other_form = (
            old.about.materialization == "incremental" and lasting_name(old) not in head.incremental
        )
        same_file = in_other_form and old.about.checksum == new.about.checksum
        return same_file or lasting_name(old) in unchanged or has_same_tokens(old, new.sql, traits)

    twins = ((node, now.get(lasting_name(node))) for node in saved.nodes if node.sql_hash)
    return [old for old, new in twins if new and not is_same(old, new)]


def _unredacted(node: Node, declared: Mapping[str, Declaration], traits: Traits) -> Node:
    """With the head's checksum, if that would be published as the saved one was."""
    twin = declared.get(lasting_name(node))
    if twin and node.about.checksum == published_checksum(twin, traits):
        return replace(node, about=replace(node.about, checksum=twin.about.checksum))
    return node


def _is_needed(node: Node, saved: Lineage, again: Mapping[str, Node]) -> bool:
    """A relation that nothing defines is a node only while some SQL is taken to read it."""
    readers = (other for other in saved.nodes if node.id in other.tables)
    return node.kind != "external" or any(
        lasting_name(reader) not in again or node.id in again[lasting_name(reader)].tables
        for reader in readers
    )


def _described_as(saved: Node, node: Node) -> Node:
    """The node as it is resolved now, with what its project said of it then."""
    then = {column.name: column for column in saved.columns}
    columns = []
    for column in node.columns:
        old = then.pop(column.name, column)
        fields = described_fields(column.fields, old.fields)
        columns.append(replace(column, type=old.type, tags=old.tags, meta=old.meta, fields=fields))
    # A node whose SQL can't be had may have been the only one to name these.
    columns += (column for column in then.values() if column.presence == "guessed" and not column.direct)
    return replace(node, about=saved.about, statements=saved.statements, columns=tuple(columns))


def _with_fingerprints_of(twin: Node, node: Node) -> Node:
    """So that only its columns, edges, keys and joins are compared."""
    now = {column.name: column for column in twin.columns}
    columns = []
    for column in node.columns:
        new = now.get(column.name)
        columns.append(
            replace(column, formula=new.formula if new else "", context=new.context if new else "")
        )
    joins = {id(now): was and was.join for was, now in paired_joins(node, twin)}
    clauses = tuple(replace(clause, join=joins.get(id(clause))) for clause in twin.clauses)
    return replace(node, columns=tuple(columns), rows=twin.rows, clauses=clauses)
