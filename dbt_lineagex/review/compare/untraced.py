"""Functions, and other statements that build no node: they can change data without changing any lineage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.review.findings import Diff, Verdict, worst
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.names import split_name
from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.script.definitions import changes_no_data, definition_in
from dbt_lineagex.sql.script.script_reader import statements_of
from dbt_lineagex.sql.traits import Traits


class Untraced(NamedTuple):
    text: str
    place: str
    function: str = ""
    table: str = ""
    """Both name what it defines, without the schema and in lower case."""
    is_new: bool = False


def differing_statements(base: Side | Lineage, head: Side, before: Lineage, after: Lineage) -> list[Untraced]:
    """Those that only one side has. A saved lineage doesn't keep them."""
    if isinstance(base, Lineage):
        return []
    old, new = list(_statements(base, before)), list(_statements(head, after))
    surplus = Counter(each.text for each in new)
    surplus.subtract(each.text for each in old)
    return [each._replace(is_new=surplus[each.text] > 0) for each in (*old, *new) if surplus[each.text]]


def callers(statements: Sequence[Untraced], head: Lineage) -> dict[str, str]:
    """Why each node that calls such a function counts as changed, by its dbt id or else its id."""
    functions = {each.function for each in statements}
    keys = {node.id: node.about.dbt_ids[0] if node.about.dbt_ids else node.id for node in head.nodes}
    return {
        keys[use.node]: f"it calls {function.name}, which changed"
        for function in head.functions
        if _bare(function.name) in functions
        for use in function.uses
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
    """With a note and a verdict for each, unless it defines a relation whose change is already shown."""
    shown = {_bare(node.id) for node in (*diff.nodes_added, *diff.nodes_removed)}
    shown.update(_bare(change.id) for change in diff.nodes_changed)
    others = [each for each in statements if each.table not in shown]
    verdicts: list[Verdict] = ["additive" if each.function and each.is_new else "changes" for each in others]
    notes = (f"{each.place} differs, and lineage doesn't show what it does." for each in others)
    return replace(diff, verdict=worst(diff.verdict, *verdicts), notes=(*notes, *diff.notes))


def _statements(side: Side, lineage: Lineage) -> Iterator[Untraced]:
    for name, code in side.functions.items():
        yield Untraced(f"{name} {code}", f"The function {name}", _bare(name))
    traced = {(each.path, each.line, each.column) for node in lineage.nodes for each in node.statements}
    traits = traits_of(lineage.dialect)
    for script in side.project.scripts:
        for source, _ in statements_of(script, traits):
            if not changes_no_data(source.text, traits):
                is_traced = (script.path, source.line, source.column) in traced
                place = f"The statement at {script.path}:{source.line}"
                yield from _untraced_part(source.text, is_traced, place, traits)


def _untraced_part(sql: str, traced: bool, place: str, traits: Traits) -> Iterator[Untraced]:
    function, table, options = definition_in(sql, traits)
    if traced:
        if options:
            yield Untraced(f"{table} {options}", place, table=table)
    elif function:
        # Its body may be in a language where case and indentation count.
        yield Untraced(sql, place, function)
    else:
        yield Untraced(normalised(sql, traits.syntax), place, table=table)


def _bare(name: str) -> str:
    return split_name(name)[-1][0].lower()
