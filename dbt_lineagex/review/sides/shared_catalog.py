"""Give both sides the same knowledge of the warehouse, so that only their own code sets them apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.data.project import Declaration, Name, Project, StoredColumn, StoredTable


def with_catalog(project: Project, donors: Sequence[Project]) -> Project:
    """The project, with each relation's columns from the first of the `donors` whose catalog has them."""
    tables: dict[Name, StoredTable] = {}
    # A catalog may be from another target, where the same dbt node is in another schema.
    by_node: dict[tuple[str, str], StoredTable] = {}
    for donor in reversed(donors):
        listed = {table.name: table for table in donor.catalog}
        tables.update(listed)
        by_node.update(
            {(d.key, d.name.table): listed[d.name] for d in donor.declarations if d.name in listed}
        )
    for each in project.declarations:
        if table := by_node.get((each.key, each.name.table)):
            tables[each.name] = replace(table, name=each.name)
    return replace(project, catalog=tuple(tables.values()))


def with_same_roots(base: Project, head: Project) -> tuple[Project, Project]:
    """Give a source the columns that either side documents, and an unchanged seed the header of either."""
    before, after = (side.by_dbt_id() for side in (base, head))
    for key in before.keys() & after.keys():
        old, new = before[key], after[key]
        if old.kind == new.kind == "source":
            order = list(dict.fromkeys(column.name for column in (*new.documented, *old.documented)))
            before[key], after[key] = _documenting(old, new, order), _documenting(new, old, order)
        elif old.kind == new.kind == "seed" and old.about.checksum == new.about.checksum:
            header = new.header or old.header
            before[key], after[key] = replace(old, header=header), replace(new, header=header)
    base = replace(base, declarations=tuple(before.values()))
    return base, replace(head, declarations=tuple(after.values()))


def as_declared(project: Project, *, contracts: bool) -> Project:
    """Without the catalog's entries for seeds and contracted models, as it may show the other side's."""
    own = {
        each.name
        for each in project.declarations
        if each.header or (contracts and each.sql and "contract" in each.about.settings)
    }
    return replace(project, catalog=tuple(table for table in project.catalog if table.name not in own))


def _documenting(own: Declaration, other: Declaration, order: Iterable[str]) -> Declaration:
    columns = {column.name: replace(column, tags=(), meta={}, fields=()) for column in other.documented}
    columns.update({column.name: column for column in own.documented})
    return replace(own, documented=tuple(columns[name] for name in order))


def with_catalog_of(head: Project, base: Lineage) -> Project:
    """The head, with the catalog that the saved base was analysed with. The base's can't be changed.

    A column that has reached the warehouse since is added only if the head's SQL names it.
    """
    nodes = base.by_dbt_id()
    live = {table.name: table for table in head.catalog}
    tables = dict(live)
    for each in head.declarations:
        node = nodes.get(each.key)
        if node is None or node.name != each.name.table:
            continue
        tables.pop(each.name, None)
        if columns := _stored_columns(node):
            known = {column.name for column in columns}
            newer = [c for c in live[each.name].columns if c.name not in known] if each.name in live else []
            tables[each.name] = StoredTable(each.name, (*columns, *_named(newer, each.key, head)))
    return as_declared(replace(head, catalog=tuple(tables.values())), contracts=False)


def _stored_columns(node: Node) -> list[StoredColumn]:
    stored = [column for column in node.columns if column.presence in ("both", "table")]
    # Without a catalog, too, a model's columns have the presence `both`. But then they have no types.
    from_catalog = node.complete and all(column.type for column in stored)
    return [StoredColumn(column.name, column.type) for column in stored] if from_catalog else []


def _named(columns: Sequence[StoredColumn], key: str, project: Project) -> list[StoredColumn]:
    """Those that its readers may name. Any word counts, as a name may be in a string: `columns('a')`."""
    if not columns:
        return []
    readers = (each.sql or "" for each in project.declarations if key in each.depends_on)
    words = set(re.findall(r"\w+", " ".join(readers).lower()))
    return [column for column in columns if set(re.findall(r"\w+", column.name.lower())) <= words]
