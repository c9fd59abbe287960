"""Functions, and other statements that build no node: they can change data without changing any lineage."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.query.traversal import reachable
from dbt_lineagex.review.findings import VERDICTS, Diff, Verdict
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.script.split import StatementText, split

_NO_DATA = re.compile(
    r"(comment|grant|revoke|analy[sz]e|vacuum|begin|commit|start|end|show|explain|describe|use|open"
    r"|set search_path|(create|drop) (unique )?index|create schema|alter .* owner to)\b"
)
"""Statements that change no value, or none that the lineage doesn't show."""
_NAME = r"""(?:if (?:not )?exists )?(?:only )?(?:(?:"[^"]*"|`[^`]*`|\w+) \. )*("[^"]*"|`[^`]*`|\w+)"""
_FUNCTION = re.compile(rf"create (?:\w+ ){{0,4}}?(?:function|macro|script) {_NAME}")
_TABLE = re.compile(rf"(?:create|alter|drop) (?:\w+ ){{0,3}}?(?:table|view) {_NAME}")
_AROUND_QUERY = re.compile(
    r"""(?: \((?: (?:"[^"]*"|`[^`]*`|\w+) ,)* (?:"[^"]*"|`[^`]*`|\w+) \))?"""
    r"(.*?) as (?:\( )*(?:select|with|values|from|table)\b"
)
"""After a name: a plain list of columns, which lineage covers, then the options, then the query."""
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*"|`[^`]*`|\$(\w*)\$.*?\$\2\$)|(\w+|\S)""", re.DOTALL
)


class Statement(NamedTuple):
    text: str
    place: str
    function: str = ""
    table: str = ""
    """The bare name of what it defines, in lower case, as for `function`."""
    is_new: bool = False


def differing_statements(
    base: Side | Lineage, head: Side, before: Lineage, after: Lineage
) -> list[Statement]:
    """Those that only one side has. A saved lineage doesn't keep them."""
    if isinstance(base, Lineage):
        return []
    old, new = list(_statements(base, before)), list(_statements(head, after))
    surplus = Counter(each.text for each in new)
    surplus.subtract(each.text for each in old)
    return [each._replace(is_new=surplus[each.text] > 0) for each in (*old, *new) if surplus[each.text]]


def callers(statements: Sequence[Statement], head: Lineage) -> dict[str, str]:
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


def with_statements(diff: Diff, statements: Sequence[Statement]) -> Diff:
    """With a note and a verdict for each, unless it defines a relation whose change is already shown."""
    shown = {_bare(node.id) for node in (*diff.nodes_added, *diff.nodes_removed)}
    shown.update(_bare(change.id) for change in diff.nodes_changed)
    others = [each for each in statements if each.table not in shown]
    verdicts: list[Verdict] = ["additive" if each.function and each.is_new else "changes" for each in others]
    notes = (f"{each.place} differs, and lineage doesn't show what it does." for each in others)
    verdict = max([diff.verdict, *verdicts], key=VERDICTS.index)
    return replace(diff, verdict=verdict, notes=(*notes, *diff.notes))


def _statements(side: Side, lineage: Lineage) -> Iterator[Statement]:
    for name, code in side.functions.items():
        yield Statement(f"{name} {code}", f"The function {name}", _bare(name))
    starting: dict[tuple[str, int], list[str]] = defaultdict(list)
    for node in lineage.nodes:
        for each in node.statements:
            starting[each.path, each.line].append(node.sql)
    for script in side.project.scripts:
        pieces = split(script.text, traits_of(lineage.dialect))
        pieces_on = Counter(piece.line for piece in pieces)
        for piece in pieces:
            if _NO_DATA.match(text := _tokens(piece.text)):
                continue
            place = f"The statement at {script.path}:{piece.line}"
            if _is_traced(piece, pieces_on[piece.line], starting[script.path, piece.line]):
                yield from _storage(text, place)
            elif function := _FUNCTION.match(text):
                # Its body may be in a language where case and indentation count.
                yield Statement(piece.text.strip(), place, _bare(function[1]))
            else:
                yield Statement(text, place, table=_bare(table[1]) if (table := _TABLE.match(text)) else "")


def _is_traced(piece: StatementText, on_its_line: int, nodes_sql: Sequence[str]) -> bool:
    """Whether it is part of one of the nodes that have a statement on its line."""
    return any(on_its_line == 1 or piece.text.strip() in sql for sql in nodes_sql)


def _storage(text: str, place: str) -> Iterator[Statement]:
    """What CREATE ... AS says around its query, such as an engine that merges rows, or WITH NO DATA."""
    table = _TABLE.match(text)
    if table and (around := _AROUND_QUERY.match(text, table.end())):
        options = around[1] + (" with no data" if text.endswith(" with no data") else "")
        if options:
            yield Statement(_bare(table[1]) + options, place, table=_bare(table[1]))


def _tokens(sql: str) -> str:
    """Without comments, layout, or the case of what isn't quoted."""
    return " ".join(filter(None, (quoted or bare.lower() for quoted, _, bare in _TOKEN.findall(sql))))


def _bare(name: str) -> str:
    return name.rpartition(".")[2].strip('"`').lower()
