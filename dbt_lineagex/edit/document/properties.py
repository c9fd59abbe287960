"""Find the entries of nodes and their columns in the YAML as it is now, which dbt may not have read yet."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt_lineagex.data.layout import PROJECT_FILE
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.edit.document.yaml_file import YamlFile, YamlPlace
from dbt_lineagex.edit.names import needs_quotes
from dbt_lineagex.edit.patch import SavedFile
from dbt_lineagex.inputs.dbt.config import texts_in
from dbt_lineagex.inputs.dbt.project_file import package_folders
from dbt_lineagex.query.index import grouped
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.names import unquote

_YAML = (".yml", ".yaml")
_FOLDER_FILE = "_models.yml"


@dataclass(frozen=True)
class ColumnEntry:
    place: YamlPlace
    versions: int = 1
    """How many versions of a model it describes."""

    @property
    def name(self) -> str:
        return unquote(str(self.place.value["name"]))[0]


@dataclass(frozen=True)
class NodeEntry:
    place: YamlPlace
    """The model, or else its version: where a new column goes."""
    columns: tuple[ColumnEntry, ...] = ()


class Properties:
    def __init__(self, lineage: Lineage, root: Path, newer: Iterable[str]) -> None:
        """`newer` are the paths of the files that have changed since dbt read the project."""
        self._lineage, self._root, self._newer = lineage, root, set(newer)
        self._traits = stored_traits(lineage.dialect)
        self._folders = package_folders(root)
        self._entries: dict[tuple[str, str, str], YamlPlace] = {}
        """By package, kind and name."""
        self.files: dict[tuple[str, str], YamlFile] = {}
        """By package and path."""
        for package, path in sorted(self._paths()):
            folder = self._folders.get(package)
            if folder and path.lower().endswith(_YAML) and (folder / path).is_file():
                self._read(package, path)

    def _paths(self) -> set[tuple[str, str]]:
        """The files that dbt has read or will read. A search of the folders would overlook .dbtignore."""
        own = self._lineage.project
        installed = set(self._folders.values()) - {self._root}
        paths = {(own, path) for path in self._newer if installed.isdisjoint((self._root / path).parents)}
        paths.discard((own, PROJECT_FILE))
        for node in self._lineage.nodes:
            packages = {own, *(dbt_id.split(".")[1] for dbt_id in node.about.dbt_ids)}
            paths |= {(one, path) for one in packages for path in (node.about.path, *node.about.yaml_paths)}
            if self.is_own(node) and not node.about.yaml_paths:  # An earlier run may have made it one.
                paths |= {(own, _own_file(node)), (own, _folder_file(node))}
        return paths

    def _read(self, package: str, path: str) -> None:
        file = self.files[package, path] = YamlFile(SavedFile.read(self._folders[package] / path), path)
        for kind in ("model", "seed", "snapshot"):
            for entry in (YamlPlace(file) / f"{kind}s").mappings():
                self._entries.setdefault((package, kind, str(entry.value.get("name"))), entry)
        for source in (YamlPlace(file) / "sources").mappings():
            for table in (source / "tables").mappings():
                name = f"{source.value.get('name')}.{table.value.get('name')}"
                self._entries[package, "source", name] = table

    def is_own(self, node: Node) -> bool:
        """A model, seed or snapshot that is not a package's, where `dbt deps` would undo an edit."""
        is_built = node.kind in ("model", "seed", "snapshot") and bool(node.about.dbt_ids and node.about.path)
        return is_built and node.about.package == self._lineage.project

    def code_of(self, node: Node) -> str:
        """The text of its SQL file, if it has one at hand."""
        path = self._folders.get(node.about.package, self._root) / node.about.path
        return SavedFile.read(path).text if path.suffix.lower() == ".sql" and path.is_file() else ""

    def entry(self, node: Node, dbt_id: str = "") -> NodeEntry | None:
        """That of the model, seed or snapshot that builds the node, unless `dbt_id` names another."""
        kind, package, name = (dbt_id or node.about.dbt_ids[0]).split(".", 2)
        version = node.about.version if kind == "model" else ""
        name = name.removesuffix(f".v{version}") if version else name
        keys = ((package, kind, name), (self._lineage.project, kind, name))
        if not (place := next((self._entries[key] for key in keys if key in self._entries), None)):
            return None
        if not version:
            return NodeEntry(place, tuple(map(ColumnEntry, _named(place))))
        versions = (place / "versions").mappings()
        if not (own := next((one for one in versions if str(one.value.get("v")) == version), None)):
            return None
        users = {column: [one for one in versions if _takes(one, column)] for column in _named(place)}
        taken = (ColumnEntry(column, len(users[column])) for column in users if own in users[column])
        return NodeEntry(own, (*taken, *map(ColumnEntry, _named(own))))

    def by_column(self, node: Node, entry: NodeEntry | None) -> dict[str, ColumnEntry]:
        """An entry may spell a name in another letter case, unless two columns differ only in that."""
        names = grouped((column.name.lower(), column.name) for column in node.columns)
        found = {}
        for one in entry.columns if entry else ():
            if fitting := names[one.name.lower()]:
                is_quoted = one.name != one.place.value["name"] or bool(one.place.value.get("quote"))
                stored = self._traits.stored(one.name, is_quoted)
                found[stored if stored in fitting else fitting[-1]] = one
        return found

    def new_column(self, entry: NodeEntry, name: str) -> dict[str, Any]:
        """In lower case where that names it, unless its neighbours are in capitals."""
        in_capitals = entry.columns and all(one.name.isupper() for one in entry.columns)
        if needs_quotes(name, self._traits):
            return {"name": name, "quote": True}
        return {"name": name.lower() if self._traits.fold == "upper" and not in_capitals else name}

    def new_entry(self, node: Node) -> NodeEntry | None:
        """None if dbt knows of an entry that can't be found here, as Jinja spells its name."""
        if node.about.version or not self._newer.issuperset(node.about.yaml_paths):
            return None
        kind, package, name = node.about.dbt_ids[0].split(".", 2)
        path = self._file_for(node)
        if (package, path) not in self.files:
            self.files[package, path] = YamlFile(SavedFile.new(self._root / path), path)
        root = YamlPlace(self.files[package, path])
        if not root.value:
            (root / "version").set(2)
        if (root / f"{kind}s").is_shared():
            return None
        self._entries[package, kind, name] = (root / f"{kind}s").append({"name": name})
        return self.entry(node)

    def _file_for(self, node: Node) -> str:
        """As its neighbours do, or else the project: a file for each model, or one for the folder."""
        folder = posixpath.dirname(node.about.path)
        beside = [one for one in self._described if posixpath.dirname(one[0]) == folder]
        examples = beside or self._described
        if sum(is_alone for _, is_alone in examples) * 2 > len(examples):
            return _own_file(node)
        above = [one for one in self._described if f"{folder}/".startswith(f"{posixpath.dirname(one[0])}/")]
        shared = Counter(path for path, is_alone in beside or above if not is_alone)
        return max(shared, key=lambda path: (path.count("/"), shared[path]), default=_folder_file(node))

    @cached_property
    def _described(self) -> list[tuple[str, bool]]:
        """For each of the project's entries, its file and whether that is named after it."""
        return [
            (place.file.name, Path(place.file.name).stem.strip("_") == name)
            for (package, kind, name), place in self._entries.items()
            if package == self._lineage.project and kind in ("model", "snapshot")
        ]


def _own_file(node: Node) -> str:
    return posixpath.join(posixpath.dirname(node.about.path), f"{node.about.dbt_ids[0].split('.')[2]}.yml")


def _folder_file(node: Node) -> str:
    name = "_snapshots.yml" if node.kind == "snapshot" else _FOLDER_FILE
    return posixpath.join(posixpath.dirname(node.about.path), name)


def _named(entry: YamlPlace) -> list[YamlPlace]:
    return [column for column in (entry / "columns").mappings() if "name" in column.value]


def _takes(version: YamlPlace, column: YamlPlace) -> bool:
    """Whether a version takes a column's entry from its model: it is included, and not written again."""
    name = column.value["name"]
    rules = (one.value for one in (version / "columns").mappings() if "include" in one.value)
    rule: dict[str, Any] = next(rules, {})
    included = rule.get("include", "all")
    if not (included in ("all", "*") or name in texts_in(included)) or name in texts_in(rule.get("exclude")):
        return False
    return all(own.value["name"] != name for own in _named(version))
