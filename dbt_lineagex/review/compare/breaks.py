"""What built on the base side, or wasn't there, and will not build on the head."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Node, Test
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.findings import Break
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.mentions import table_offset


def broken_nodes(base: Index, head: Index) -> Iterator[Break]:
    for node in head.lineage.nodes:
        known = set(map(_fault, base.nodes[node.id].diagnostics if node.id in base.nodes else ()))
        for found in node.diagnostics:
            if _is_fatal(found, node, head.lineage.dialect) and _fault(found) not in known:
                path = found.path or node.about.path
                yield Break(node.id, found.code, found.message, path, found.line, found.column)


def broken_readers(head: Index, removed: Collection[str]) -> Iterator[Break]:
    """SQL that still names a relation which the project no longer builds."""
    for gone in sorted(head.nodes.keys() & removed):
        for reader in head.readers[gone]:
            message = f"it reads {gone}, which is no longer built"
            place = _mention(reader, head.nodes[gone].name, head.lineage.dialect)
            yield Break(reader.id, "missing_relation", message, *place)


def broken_tests(base: Index, head: Index) -> Iterator[Break]:
    """The indexes must list only the columns that are made."""
    old_tests = {test.id for test in base.lineage.tests}
    for test in head.lineage.tests:
        for key in test.columns:
            if _lacks(head, key) and not (test.id in old_tests and _lacks(base, key)):
                yield _broken_test(test, key)


def _broken_test(test: Test, key: Key) -> Break:
    message = f"the test {test.name} reads {'.'.join(key)}, which isn't there"
    return Break(test.id, "missing_column", message, test.path)


def _lacks(index: Index, key: Key) -> bool:
    node, same = index.nodes.get(key[0]), traits_of(index.lineage.dialect).column_key
    if node is None or not (node.complete and node.resolved):
        return False
    return all(same(column.name) != same(key[1]) for column in node.columns)


def _is_fatal(found: Diagnostic, node: Node, dialect: str) -> bool:
    if found.code == "duplicate_column":
        stored = node.kind != "query" and node.about.materialization != "ephemeral"
        return stored and not traits_of(dialect).stores_duplicate_columns
    return found.severity == "error"


def _fault(found: Diagnostic) -> tuple[str, ...]:
    """Equal for the same fault on either side. A saved lineage words a missing column more mildly."""
    code = "missing_column" if found.code == "table_only_read" else found.code
    return code, found.subject[-1] if found.subject else found.message


def _mention(node: Node, table: str, dialect: str) -> tuple[str, int]:
    """The file and line where a node's SQL reads a table of this name. A dbt model's line isn't known."""
    offset = table_offset(node.sql, table, traits_of(dialect).syntax)
    found = SourceMap.of(node).position(node.sql.count("\n", 0, offset or 0) + 1)
    return found.path, found.line if found.typed else 0
