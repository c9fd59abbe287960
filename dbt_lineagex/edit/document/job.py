"""Work out the patch of `document`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from dbt_lineagex.data.answers import NewerFile
from dbt_lineagex.data.base import Whole
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PROJECT_FILE
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.edit.document.inheritance import Inheritance, Labels
from dbt_lineagex.edit.document.properties import ColumnEntry, Properties
from dbt_lineagex.edit.document.pruning import has_contract, lost_columns, reason_to_keep
from dbt_lineagex.edit.document.yaml_file import YamlPlace
from dbt_lineagex.edit.patch import Patch
from dbt_lineagex.inputs.dbt.folder import ProjectFolder
from dbt_lineagex.inputs.file_stamps import FileStamps
from dbt_lineagex.query.index import ROWS, Index, grouped
from dbt_lineagex.query.name_search import NameSearch
from dbt_lineagex.query.selectors import Selectors

_DBT_VERSION = re.compile(rb'"dbt_version":\s*"(\d+)\.(\d+)')
_JINJA_BUT_DOC = re.compile(r"{%|{{(?!-?\s*doc\s*\()")


class DocumentedCopy(Whole, frozen=True):
    """What a column's entry gains."""

    node: str
    column: str
    path: str
    description: str
    tags: tuple[str, ...]
    meta_keys: tuple[str, ...]


class ColumnNote(Whole, frozen=True):
    node: str
    column: str
    path: str
    message: str = ""


class Documentation(Whole, frozen=True):
    documented: tuple[DocumentedCopy, ...]
    pruned: tuple[ColumnNote, ...]
    left: tuple[ColumnNote, ...]
    """For the user to settle, each with the reason."""
    newer_files: tuple[NewerFile, ...]
    """Without those of YAML, which is read as it is now."""


def document(
    lineage: Lineage, files: FileStamps | None, select: Sequence[str] = (), *, prune: bool = False
) -> tuple[Documentation, Patch]:
    if lineage.projects or not lineage.project:
        raise InputError(
            "`document` edits the YAML of one dbt project, so it needs that project's own lineage."
        )
    if not (files and Path(files.root, PROJECT_FILE).is_file()):
        raise InputError(
            f"The files of {lineage.project} aren't beside this lineage; build it in the project."
        )
    job = _Job(lineage, files, select)
    if prune:
        job.prune()
    job.fill()
    return job.result()


class _Job:
    def __init__(self, lineage: Lineage, files: FileStamps, select: Sequence[str]) -> None:
        self._index, self._root = Index(lineage), Path(files.root)
        newer = files.newer()
        self._newer_code = tuple(file for file in newer if _may_change_columns(file.path))
        self._properties = Properties(lineage, self._root, (file.path for file in newer))
        selectors = Selectors(self._index, NameSearch(self._index), files)
        self._selected = set(selectors.read_by(key for text in select for key in selectors.select(text)))
        self._nodes = [node for node in lineage.nodes if self._properties.is_own(node)]
        self._under_config = _reads_column_config(self._root)
        self._entries = cache(self._entries_of)
        self._documented: list[DocumentedCopy] = []
        self._pruned: list[ColumnNote] = []
        self._left: list[ColumnNote] = []

    def prune(self) -> None:
        """An entry that several versions of a model share goes only if all of them have lost its column."""
        entries = ((node, entry) for node in self._nodes if (entry := self._properties.entry(node)))
        losers = grouped((column, node) for node, entry in entries for column in lost_columns(node, entry))
        for column, nodes in losers.items():
            if not any(self._is_selected((node.id, column.name)) for node in nodes):
                continue
            reasons = [
                "the lineage is out of date" if self._newer_code else "",
                "another version of the model has the column" if len(nodes) < column.versions else "",
                *(reason_to_keep(self._index, node, column, self._properties.code_of) for node in nodes),
            ]
            where = nodes[0].id, column.name, column.place.file.name
            if reason := next(filter(None, reasons), ""):
                self._left.append(
                    ColumnNote(*where, f"there is no such column, but its entry stays, as {reason}")
                )
            else:
                self._pruned.append(ColumnNote(*where))
                column.place.remove()

    def fill(self) -> None:
        """Every gain is worked out first, so that no column inherits what this run has just written."""
        inheritance = Inheritance(self._index, self._own_labels, self._is_current)
        keys = [(node.id, column.name) for node in self._nodes for column in node.columns]
        gains = {key: inheritance.labels(key) - self._own_labels(key) for key in keys}
        for key in filter(self._is_selected, keys):
            for message in inheritance.disagreements.get(key, ()):
                self._leave(key, message)
        sharers = grouped((self._column_entry(key) or key, key) for key in keys)
        for entry, (key, *others) in sharers.items():
            if not any(gains[one] and self._is_selected(one) for one in (key, *others)):
                continue
            if not isinstance(entry, ColumnEntry):
                self._add(key, gains[key])
            elif len(others) + 1 < entry.versions or any(gains[other] != gains[key] for other in others):
                self._leave(key, "the model's versions share its entry, but don't copy the same thing")
            else:
                self._write(key, entry.place, gains[key])

    def result(self) -> tuple[Documentation, Patch]:
        edits = {file: file.edits() for file in self._properties.files.values()}
        failed = {file.name for file, some in edits.items() if some is None}
        message = "its layout is one that can't be edited safely, so it stays as it is"
        answer = Documentation(
            tuple(one for one in self._documented if one.path not in failed),
            tuple(one for one in self._pruned if one.path not in failed),
            (*self._left, *(ColumnNote("", "", path, message) for path in sorted(failed))),
            self._newer_code,
        )
        return answer, Patch.of({file.saved: some for file, some in edits.items() if some})

    def _add(self, key: Key, gain: Labels) -> None:
        node = self._index.nodes[key[0]]
        if has_contract(node):
            return self._leave(key, "a new entry would change the model's contract")
        entry = self._properties.entry(node) or self._properties.new_entry(node)
        if not entry or any("{{" in column.name for column in entry.columns):
            return self._leave(key, "its entry can't be found, as happens where Jinja spells a name")
        if (entry.place / "columns").is_shared():
            return self._leave(key, "a YAML anchor shares the model's columns")
        column = (entry.place / "columns").append(self._properties.new_column(entry, key[1]))
        return self._write(key, column, gain)

    def _write(self, key: Key, column: YamlPlace, gain: Labels) -> None:
        changes = list(self._changes(column, gain))
        if any(place.is_shared() for place, _ in changes):
            self._leave(key, "a YAML anchor shares its entry")
            return
        for place, value in changes:
            place.set(value)
        meta_keys = tuple(map(str, gain.meta))
        self._documented.append(
            DocumentedCopy(*key, column.file.name, gain.description, gain.tags, meta_keys)
        )

    def _changes(self, column: YamlPlace, gain: Labels) -> Iterator[tuple[YamlPlace, Any]]:
        """Tags and `meta` go where the entry has some, or else where the project's dbt wants them."""

        def home(name: str) -> YamlPlace:
            inner, outer = column / "config" / name, column / name
            return inner if inner.value or (self._under_config and name not in column.value) else outer

        if gain.description:
            yield column / "description", gain.description
        if gain.tags:
            tags = home("tags").value or []
            yield home("tags"), [*(tags if isinstance(tags, list) else [tags]), *gain.tags]
        yield from ((home("meta") / name, value) for name, value in gain.meta.items())

    def _leave(self, key: Key, message: str) -> None:
        entry, about = self._column_entry(key), self._index.nodes[key[0]].about
        self._left.append(ColumnNote(*key, entry.place.file.name if entry else about.path, message))

    def _entries_of(self, node_id: str, dbt_id: str) -> dict[str, ColumnEntry]:
        node = self._index.nodes[node_id]
        return self._properties.by_column(node, self._properties.entry(node, dbt_id))

    def _column_entry(self, key: Key) -> ColumnEntry | None:
        return self._entries(key[0], self._index.nodes[key[0]].about.dbt_ids[0]).get(key[1])

    def _own_labels(self, key: Key) -> Labels:
        """A source may name the table of a seed or a model, and describe it too."""
        node, labels = self._index.nodes[key[0]], Labels()
        for dbt_id in node.about.dbt_ids:
            if entry := self._entries(node.id, dbt_id).get(key[1]):
                labels |= Labels.of(entry.place.value)
        if node.about.package != self._index.lineage.project and _JINJA_BUT_DOC.search(labels.description):
            # A package's vars aren't the project's, so this takes the text as dbt rendered it.
            return Labels(self._index.column(key).description) | labels
        return labels

    def _is_selected(self, key: Key) -> bool:
        return not self._selected or key in self._selected or (key[0], ROWS) in self._selected

    def _is_current(self, node: Node) -> bool:
        return node.freshness == "current" and all(file.path != node.about.path for file in self._newer_code)


def _may_change_columns(path: str) -> bool:
    return not path.lower().endswith((".yml", ".yaml")) or Path(path).name in (PROJECT_FILE, "vars.yml")


def _reads_column_config(root: Path) -> bool:
    """dbt 1.10 and later want a column's tags and `meta` under `config`, where earlier ones overlook them."""
    with suppress(OSError), (ProjectFolder(root).target_dir / "manifest.json").open("rb") as manifest:
        if found := _DBT_VERSION.search(manifest.read(4096)):
            return (int(found[1]), int(found[2])) >= (1, 10)
    return False
