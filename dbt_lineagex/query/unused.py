"""Find the columns that no model, test, config, constraint or exposure reads."""

from __future__ import annotations

from collections.abc import Iterator

from dbt_lineagex.data.answers import ColumnName, Gap, Unused, UnusedColumns
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Node
from dbt_lineagex.query.field_paths import may_name
from dbt_lineagex.query.gaps import (
    doubt,
    failed_joins,
    hidden_reads,
    in_order,
    lost_statements,
    unknown_readers,
)
from dbt_lineagex.query.index import Index, edges_of
from dbt_lineagex.query.readers import nodes_read_whole, reader_gaps


def unused(index: Index) -> Unused:
    """A column that something may read is not listed."""
    read, wholly_read = _read_columns(index), _wholly_read(index)
    inner: list[UnusedColumns] = []
    final: list[UnusedColumns] = []
    fields: list[ColumnName] = []
    gaps: list[Gap | None] = [*lost_statements(index), *failed_joins(index), *unknown_readers(index)]
    for node in index.lineage.nodes:
        names = tuple(column.name for column in node.columns if (node.id, column.name) not in read)
        # Any metric or dimension may be asked for from outside the project.
        gaps += reader_gaps(index.attached[node.id]) if names else ()
        nested = list(_unread_fields(index, node, read))
        if not (names or nested) or node.id in wholly_read or node.kind in SEMANTIC_KINDS:
            continue
        if node.about.project not in ("", *index.lineage.projects):
            continue  # It is a model of another project, whose readers there are not known.
        readers = index.readers[node.id]
        if doubts := [doubt(reader) for reader in readers if _may_read_any(reader, node)]:
            gaps += doubts
            continue
        fields += nested
        if names:
            is_final = _is_result(node) and all(reader is node for reader in readers)
            (final if is_final else inner).append(UnusedColumns(node.id, node.kind, names, len(node.columns)))
    found = in_order(gaps)
    return Unused(tuple(inner), tuple(final), bool(found), found, fields=tuple(fields))


def _read_columns(index: Index) -> set[Key]:
    read = {key for reader in index.lineage.tests_and_other_readers for key in reader.columns}
    for node in index.lineage.nodes:
        # A column that reads itself, as in `SET n = n + 1`, isn't used by that.
        read.update((e.node, e.column) for e, name in edges_of(node) if e.column != name or e.node != node.id)
        read.update((named.node, named.column) for named in node.reads if named.node != node.id)
    return read


def _unread_fields(index: Index, node: Node, read: set[Key]) -> Iterator[ColumnName]:
    """Of the columns that are read. What a test or a config key names counts as read whole."""
    for column in (column for column in node.columns if column.fields):
        key = node.id, column.name
        if key not in read or any(key in reader.columns for reader in index.attached[node.id]):
            continue
        namers = [index.nodes[namer] for namer in index.namers[key] if namer != node.id]
        for path in (field.path for field in column.fields):
            if not (any(index.onward((*key, path))) or any(may_name(namer, path) for namer in namers)):
                yield ColumnName(*key, path)


def _wholly_read(index: Index) -> set[str]:
    """The nodes that something depends on without saying which columns it reads."""
    nodes = {node for exposure in index.lineage.exposures for node in exposure.nodes}
    nodes.update(parent for node in index.lineage.nodes for parent in node.also_depends_on)
    return nodes.union(*map(nodes_read_whole, index.lineage.tests_and_other_readers))


def _may_read_any(reader: Node, node: Node) -> bool:
    """Its SQL wasn't all read, or it has a star over columns that aren't all known.

    Those may be a function's, as in `(f(t)).*`. No column of the result then shows that it reads all of t.
    """
    of_function = any(found.code == "unexpanded_star" and not found.subject for found in reader.diagnostics)
    return bool(hidden_reads(reader)) or not (reader.complete or (node.complete and not of_function))


def _is_result(node: Node) -> bool:
    """Whether the project builds it, and something outside the project could read it."""
    built = node.kind in ("model", "snapshot") or bool(node.tables or node.sql_hash)
    return built and node.about.materialization != "ephemeral"
