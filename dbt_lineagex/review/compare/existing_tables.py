"""What a build does to an incremental model's, a snapshot's or a seed's table, once the columns differ.

The table is taken to be what the base builds.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_lineagex.data.edges import Key, is_star_copy
from dbt_lineagex.data.lineage import About, Lineage, Node
from dbt_lineagex.data.project import Project, StoredColumn, table_of
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.align import made_only
from dbt_lineagex.review.compare.compare import judged
from dbt_lineagex.review.findings import Break, Diff, FullRefresh
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.mentions import names_in
from dbt_lineagex.sql.traits import Traits

_STRING = re.compile(r"(text|string|n?(var)?char(acter)?( varying)?)(\(.*\))?", re.I)
"""dbt widens such a column by itself."""
_BY_HAND = "the table must be altered or dropped by hand"


@dataclass(frozen=True)
class TableChange:
    stored: tuple[StoredColumn, ...]
    added: tuple[StoredColumn, ...]
    removed: tuple[str, ...]
    retyped: tuple[tuple[StoredColumn, str], ...]
    """Each stored column with its new type."""
    unconvertible: frozenset[tuple[str, str]]
    """The engine stores no value of the first type in a column of the second."""

    @classmethod
    def between(
        cls,
        stored: Sequence[StoredColumn],
        given: Sequence[StoredColumn],
        refuses: Callable[[str, str], bool] = lambda *_: False,
    ) -> TableChange:
        old, new = ({column.name.lower(): column for column in side} for side in (stored, given))
        pairs = ((old[name], new[name].type) for name in old if name in new)
        retyped = [(column, to) for column, to in pairs if not _same_type(column.type, to)]
        casts = (cast for column, to in retyped for cast in ((column.type, to), (to, column.type)))
        return cls(
            tuple(stored),
            tuple(column for name, column in new.items() if name not in old),
            tuple(column.name for name, column in old.items() if name not in new),
            tuple(retyped),
            frozenset(cast for cast in casts if refuses(*cast)),
        )

    def left_by_build(self, about: About) -> tuple[StoredColumn, ...] | None:
        """The table's columns after a build without a full refresh, if they are not those of its SQL."""
        mode = _mode(about)
        if mode == "ignore" and (self.added or self.retyped):
            return self.stored
        if mode in ("append_new_columns", "snapshot") and self.retyped:
            return (*self.stored, *self.added)
        return None


def kept_tables(diff: Diff, base: Lineage, head: Lineage) -> set[str]:
    """The dbt ids of the nodes that are built into the table which the base has left."""
    moved = diff.moved_nodes
    old, new = (_by_builder(side) for side in (base, head))
    return {
        k for k in old.keys() & new.keys() if new[k].id not in moved and _is_kept(old[k].about, new[k].about)
    }


def _by_builder(lineage: Lineage) -> dict[str, Node]:
    return {node.about.dbt_ids[0]: node for node in lineage.nodes if node.about.dbt_ids}


def _is_kept(old: About, new: About) -> bool:
    if new.settings.get("full_refresh") == "true" and new.materialization != "snapshot":
        return False
    if new.materialization == "incremental":
        return old.materialization in ("incremental", "table")
    return old.materialization == new.materialization in ("snapshot", "seed", "materialized_view")


def until_refreshed(nodes: Sequence[Node]) -> str:
    """The end of a break's message, with the remedy."""
    names = ", ".join(node.id for node in nodes)
    if all(can_refresh(node.about) for node in nodes):
        return f"it builds once {names} is rebuilt with --full-refresh"
    return f"dbt never rebuilds {names}, so {_BY_HAND}"


def with_existing_tables(
    diff: Diff, base: Lineage, head: Lineage, project: Project, typed: Mapping[str, TableChange]
) -> Diff:
    """`typed` has what an engine has found, by dbt id. Other tables are compared by their columns' names."""
    changed = {change.id for change in diff.nodes_changed}
    ids = {key: node.id for key, node in _by_builder(head).items()}
    keys = sorted(key for key in kept_tables(diff, base, head) if key in typed or ids[key] in changed)
    if not keys:
        return diff
    earlier, index = _by_builder(made_only(base)), Index(made_only(head))
    refreshes, notes, breaks = [], [], []
    for key in keys:
        old, node = earlier[key], index.nodes[ids[key]]
        table = _Table(old, node, typed.get(key) or _by_names(old, node), index, project)
        found = list(table.breaks())
        breaks += found
        reason = "; ".join(table.shortfalls()) or ("the build fails" if found else "")
        if reason and can_refresh(node.about):
            refreshes.append(FullRefresh(node.id, reason))
        elif reason and not found:
            notes.append(f"In {node.id}, {reason}. dbt never rebuilds it, so {_BY_HAND}.")
    return judged(replace(diff, full_refresh=tuple(refreshes), notes=(*diff.notes, *notes)), breaks)


@dataclass(frozen=True)
class _Table:
    old: Node
    node: Node
    change: TableChange
    index: Index
    project: Project

    @property
    def traits(self) -> Traits:
        return traits_of(self.index.lineage.dialect)

    def shortfalls(self) -> Iterator[str]:
        """How the table differs from its SQL after a build without a full refresh."""
        mode, change = _mode(self.node.about), self.change
        if mode == "seed" and self.traits.seed_load == "replace":
            return
        if change.added and mode in ("ignore", "fail", "seed", "materialized_view"):
            yield f"the table doesn't gain {', '.join(column.name for column in change.added)}"
        if change.removed and mode not in ("sync_all_columns", "snapshot"):
            yield f"the table keeps {', '.join(change.removed)}"
        if mode != "sync_all_columns":
            yield from (f"{old.name} stays {old.type} and doesn't become {to}" for old, to in change.retyped)

    def breaks(self) -> Iterator[Break]:
        remedy = until_refreshed([self.node])
        for fault in self._faults():
            yield Break(self.node.id, "existing_table", f"{fault}; {remedy}", self.node.about.path)
        for column in self.change.added:
            for reader, path, line in self._readers((self.node.id, column.name)):
                message = (
                    f"it reads {column.name}, which the table of {self.node.id} doesn't have yet; {remedy}"
                )
                yield Break(reader, "existing_table", message, path, line)

    def _faults(self) -> Iterator[str]:
        mode, change, settings = _mode(self.node.about), self.change, self.node.about.settings
        if mode == "fail":
            added = (f"{column.name} is new" for column in change.added)
            retyped = (f"{old.name} was {old.type} and is {to}" for old, to in change.retyped)
            if causes := [*added, *(f"{name} is gone" for name in change.removed), *retyped]:
                yield f"its on_schema_change is fail, and {', '.join(causes)}"
            return
        if mode == "seed" and self.traits.seed_load != "replace":
            if self.traits.seed_load == "by_name" and change.added:
                yield f"its table doesn't have {', '.join(column.name for column in change.added)}"
            elif self.traits.seed_load == "by_position" and len(change.added) != len(change.removed):
                yield "its file and its table differ in their number of columns"
        if mode == "ignore" and change.removed:
            yield f"its table has {', '.join(change.removed)}, which its SQL no longer makes"
        for old, to in change.retyped:
            # To change a column's type, dbt copies the old values into a new column.
            if ((old.type, to) if mode == "sync_all_columns" else (to, old.type)) in change.unconvertible:
                yield f"its table has {old.name} as {old.type}, and its SQL makes {to}"
        if mode in ("ignore", "snapshot"):
            syntax = self.traits.syntax
            keys = {name.lower() for name in names_in(settings.get("unique_key", "").strip("[]"), syntax)}
            new_keys = (column.name for column in change.added if column.name.lower() in keys)
            yield from (f"its unique_key has {name}, which its table doesn't have" for name in new_keys)
        if mode == "snapshot" and _gains_meta_column(self.old.about.settings, settings):
            yield "its table lacks a column that dbt now needs to keep its history"

    def _readers(self, column: Key) -> Iterator[tuple[str, str, int]]:
        """What names a new column before it is there, also where a star would have copied it."""
        index = self.index

        def copies(key: Key) -> list[Key]:
            ends = (end for end, _ in index.links[key] if end[1])
            return [end for end in ends if is_star_copy(index.column(end))]

        if self.node.about.materialization != "incremental":
            return
        # Where dbt adds the column, it does so after it has run the model's own query.
        is_added = _mode(self.node.about) != "ignore"
        files = self.project.by_dbt_id()
        for key in [column] if is_added else reachable([column], copies):
            readers = (
                index.nodes[each] for each in index.namers[key] if each == self.node.id or not is_added
            )
            for reader in (each for each in readers if each.kind in ("model", "snapshot")):
                line = next(read.line for read in reader.reads if (read.node, read.column) == key)
                file = files[reader.about.dbt_ids[0]]
                place = SourceMap(reader.sql, reader.about.path, template=file.template).position(line)
                yield reader.id, place.path, place.line + file.lines_above
            if not is_added:
                yield from ((test.id, test.path, 0) for test in index.lineage.tests if key in test.columns)


def _mode(about: About) -> str:
    """An incremental model's `on_schema_change`. Any other table goes by its materialization."""
    if about.materialization != "incremental":
        return about.materialization
    mode = about.settings.get("on_schema_change")
    return mode if mode in ("fail", "append_new_columns", "sync_all_columns") else "ignore"


def can_refresh(about: About) -> bool:
    return about.materialization != "snapshot" and about.settings.get("full_refresh") != "false"


def _by_names(old: Node, new: Node) -> TableChange:
    if not all(node.complete and node.resolved for node in (old, new)):
        return TableChange.between((), ())
    stored, given = ([StoredColumn(each.name) for each in table_of(node).columns] for node in (old, new))
    return TableChange.between(stored, given)


def _same_type(one: str, other: str) -> bool:
    return one == other or bool(_STRING.fullmatch(one) and _STRING.fullmatch(other))


def _gains_meta_column(old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    renames = old.get("snapshot_meta_column_names") != new.get("snapshot_meta_column_names")
    return renames or old.get("hard_deletes") != new.get("hard_deletes") == "new_record"
