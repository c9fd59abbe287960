"""Bind tests, config, constraints and templates to the columns that they read, and report missing ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.dbt.models import Models
from dbt_lineagex.cache.store import Cache
from dbt_lineagex.cache.workers import helped
from dbt_lineagex.data.diagnostics import CLASSES, Diagnostic, diagnose
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Lineage, Node, Reader, ReaderKind
from dbt_lineagex.data.project import Declaration, Fragment, ReaderDeclaration
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.sql.secrets import holds_secret
from dbt_lineagex.sql.traits import Traits

_OF_A_COLUMN = {
    "missing_column": "which isn't there",
    "stray_config": "which isn't there; dbt builds all the same",
    "table_only_read": "which that table has but its SQL doesn't make",
}
_SUBJECTS: dict[ReaderKind, str] = {
    "data_test": "the test {name}",
    "unit_test": "the unit test {name}",
    "config": "its {type}",
    "constraint": "its {type} constraint",
}


def bound_readers(
    declared: Sequence[ReaderDeclaration], models: Models, nodes: Sequence[Node], cache: Cache
) -> list[Reader]:
    """A config key or a template that turns out to name no column is left out."""
    binder = _Binder(models, nodes)
    return [
        one
        for one in helped(binder.bind, declared, cache)
        if one.kind not in ("config", "template") or one.columns or one.diagnostics or not one.complete
    ]


def with_readers(lineage: Lineage, readers: Iterable[Reader]) -> Lineage:
    ordered = sorted(readers, key=lambda reader: reader.id)
    tests = tuple(reader for reader in ordered if reader.kind == "data_test")
    others = tuple(reader for reader in ordered if reader.kind != "data_test")
    return replace(lineage, tests=tests, other_readers=others)


class _Binder:
    def __init__(self, models: Models, nodes: Sequence[Node]) -> None:
        self._models = models
        self._ids = models.namespace.ids
        self._nodes = {node.id: node for node in nodes}
        self._table_only = {d.subject for node in nodes for d in node.diagnostics if d.code == "table_only"}

    def bind(self, declared: ReaderDeclaration) -> Reader:
        reader = declared.reader
        if reader.kind == "template":
            return self._template(reader, declared.fragments)
        nodes = {self._ids[key] for key in reader.nodes if key in self._ids}
        columns: list[Key] = []
        diagnostics, complete = list(reader.diagnostics), reader.complete
        in_sql: set[str] = set()
        if declared.query and not declared.fragments_suffice:
            resolution = self._models.resolve_test(declared.query)
            if not (resolution.failure and complete):
                in_sql = self._nodes.keys() & resolution.tables
                columns += (key for key in _needed(resolution) if key[0] in in_sql)
                diagnostics += _faults(resolution, declared.query, self._models.namespace.traits)
                # A test that only asks the warehouse for a relation's columns compiles to constants.
                nodes, complete = nodes | in_sql, nodes <= in_sql and not resolution.failure
        for fragment in declared.fragments:
            node = self._ids.get(fragment.key)
            if node and (node not in in_sql or fragment.if_missing == "ignore"):
                named, faults = self._fragment(fragment, node, self._ids.get(reader.node, ""))
                columns += ((node, column) for column in named)
                diagnostics += faults
        diagnostics += (
            diagnose("table_only_read", "", subject=key) for key in columns if key in self._table_only
        )
        columns += filter(None, map(_column_of, diagnostics))
        return replace(
            reader,
            node=self._ids.get(reader.node, ""),
            nodes=tuple(sorted(nodes)),
            columns=tuple(dict.fromkeys(columns)),
            complete=complete,
            diagnostics=tuple(
                dict.fromkeys(_worded(found, reader) for found in diagnostics if self._is_sure(found))
            ),
        )

    def _template(self, reader: Reader, fragments: Iterable[Fragment]) -> Reader:
        """A word may be a column's name by chance, so nothing is reported of it."""
        own = self._ids.get(reader.node, "")
        placed = ((self._ids[each.key], each) for each in fragments if each.key in self._ids)
        columns = {(node, name) for node, each in placed for name in self._fragment(each, node, own)[0]}
        if reader.type == "Jinja" and own:
            # What the rendered SQL names is the node's own read.
            columns -= {(read.node, read.column) for read in self._nodes[own].reads}
        nodes = tuple(sorted({node for node, _ in columns}))
        return replace(reader, node=own, nodes=nodes, columns=tuple(sorted(columns)))

    def _is_sure(self, found: Diagnostic) -> bool:
        """The table of a Python model, or of an edited one, may gain the column when it is next built."""
        nodes = (self._nodes[node] for node in found.subject[:-1] if node in self._nodes)
        return found.code not in _OF_A_COLUMN or all(n.resolved and n.freshness == "current" for n in nodes)

    def _fragment(self, fragment: Fragment, node: str, tested: str) -> tuple[Sequence[str], list[Diagnostic]]:
        named = self._models.fragments.named(fragment, self._models.table(node))
        if fragment.if_missing == "ignore" and fragment.form not in ("given", "expect"):
            return named.columns, []
        code = "missing_column" if fragment.if_missing == "error" else "stray_config"
        faults = [diagnose(code, "", subject=(node, name)) for name in named.missing]
        if fragment.form in ("given", "expect") and fragment.if_missing == "error":
            faults += self._lacking_in_fixture(fragment, self._nodes[node], self._nodes[tested])
        return named.columns, [*faults, *named.unread]

    def _lacking_in_fixture(self, fragment: Fragment, node: Node, tested: Node) -> Iterator[Diagnostic]:
        """Expected SQL needs all the model's columns, and given SQL all that the model names."""
        fixture = self._models.fragments.fixture(fragment)
        if not (fixture.complete and tested.resolved and tested.freshness == "current"):
            return
        if fragment.form == "expect":
            needed = [c.name for c in tested.columns if tested.complete and c.presence in ("both", "sql")]
        else:
            needed = [read.column for read in tested.reads if read.node == node.id and node.complete]
        supplied = {column.name.lower() for column in fixture.columns}
        for name in (name for name in needed if name.lower() not in supplied):
            message = f"the SQL of its `{fragment.form}` for {node.id} has no column {name}"
            yield diagnose("missing_column", message, subject=(name,))


def _needed(test: Resolution) -> Iterator[Key]:
    """Only a test's rows count, so it doesn't need what a star merely returns, unless UNION pairs that up."""
    yield from ((read.node, read.column) for read in sorted(test.reads, key=lambda r: (r.line, r.offset)))
    yield from ((edge.node, edge.column) for clause in test.clauses for edge in clause.sources)
    is_paired = any(clause.kind == "set_operation" for clause in test.clauses)
    returned = (column for column in test.columns if is_paired or column.step >= 0)
    yield from ((edge.node, edge.column) for column in returned for edge in column.direct)


def _faults(test: Resolution, query: Declaration, traits: Traits) -> Iterator[Diagnostic]:
    """Only a singular test has lines of its own."""
    source_map = SourceMap(query.sql or "", query.about.path, template=query.template)
    for found in test.diagnostics:
        if found.severity == "error" or found.code in CLASSES["unread"]:
            found = source_map.locate(found) if query.template else replace(found, line=0, column=0)
            # A position beside a secret would tell its length.
            yield replace(
                found, sql_line=0, column=0 if holds_secret(query.sql or "", traits) else found.column
            )


def _column_of(found: Diagnostic) -> Key | None:
    """The column that it is about, if that can be of only one node."""
    is_about_one = found.code in _OF_A_COLUMN and len(found.subject) == 2
    return (found.subject[0], found.subject[1]) if is_about_one else None


def _worded(found: Diagnostic, reader: Reader) -> Diagnostic:
    """So that it says by itself who reads what."""
    pattern = _SUBJECTS["config" if reader.type == "contract" else reader.kind]
    subject = pattern.format(name=reader.name, type=reader.type)
    if key := _column_of(found):
        node, name = key
        # A CSV header may have a stray space or an empty cell, which only quotes show.
        shown = name if name and name == name.strip() else f'"{name}"'
        return replace(found, message=f"{subject} reads {node}.{shown}, {_OF_A_COLUMN[found.code]}")
    return replace(found, message=f"{subject}: {found.message}")
