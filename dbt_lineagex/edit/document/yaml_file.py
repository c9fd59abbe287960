"""A YAML file that is read as dbt reads it, and changed by naming the values to change."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.edit.document.yaml_edits import REMOVED, YamlEditor, without_removed
from dbt_lineagex.edit.patch import Edit, SavedFile
from dbt_lineagex.edit.yaml_tree import Written, written_tree
from dbt_lineagex.inputs.text import decode, parse_yaml


class YamlFile:
    def __init__(self, saved: SavedFile, name: str) -> None:
        """`name` is its path in the project."""
        self.saved, self.name = saved, name
        self._text = _whole_lines(saved.text)
        self.data = parse_yaml(self._text, name)
        self.wanted = deepcopy(self.data)
        """The data with the changes so far."""

    @cached_property
    def tree(self) -> Written:
        return written_tree(self._text)

    def edits(self) -> list[Edit] | None:
        """None unless the edited file reads as just what is wanted."""
        if self.wanted == self.data:
            return []
        editor = YamlEditor(self._text, self.tree)
        edits = [self._within(edit) for edit in editor.edits(self.data, self.wanted)]
        edited = _whole_lines(decode(self.saved.edited(edits)))
        try:
            return edits if parse_yaml(edited, self.name) == without_removed(self.wanted) else None
        except InputError:
            return None

    def _within(self, edit: Edit) -> Edit:
        """The file's last line may lack its newline."""
        size = len(self.saved.text)
        if edit.start > size:
            return Edit(size, size, "\n" + edit.text.removesuffix("\n"))
        return edit._replace(end=min(edit.end, size))


def _whole_lines(text: str) -> str:
    return text + "\n" if text and not text.endswith("\n") else text


@dataclass(frozen=True)
class YamlPlace:
    """A value in a file, which need not be there yet. `place / "columns" / 0` is one inside it."""

    file: YamlFile
    path: tuple[Any, ...] = ()

    def __truediv__(self, step: Any) -> YamlPlace:
        return YamlPlace(self.file, (*self.path, step))

    @property
    def value(self) -> Any:
        """With the changes so far. None if there is none."""
        value: Any = self.file.wanted
        for step in self.path:
            if isinstance(value, dict):
                value = value.get(step)
            else:
                value = value[step] if isinstance(value, list) and isinstance(step, int) else None
        return value

    def mappings(self) -> list[YamlPlace]:
        """Those in this list."""
        items = self.value if isinstance(self.value, list) else ()
        return [self / at for at, item in enumerate(items) if isinstance(item, dict)]

    def is_shared(self, *, in_part: bool = False) -> bool:
        """Whether an anchor ties it to another place, which would change with it."""
        node, data = self.file.tree, self.file.data
        for step in self.path:
            if node.is_shared:
                break
            if step not in node.children:
                return isinstance(data, dict) and step in data  # It comes from a `<<`.
            node, data = node.children[step], data[step]
        return any(one.is_shared for one in (node.descendants() if in_part else [node]))

    def set(self, value: Any) -> None:
        """Of a mapping's key."""
        YamlPlace(self.file, self.path[:-1])._container(dict)[self.path[-1]] = deepcopy(value)

    def append(self, item: Any) -> YamlPlace:
        self._container(list).append(deepcopy(item))
        return self / (len(self.value) - 1)

    def _container(self, kind: type) -> Any:
        """It is made if it isn't there or is empty."""
        if not isinstance(self.value, kind):
            if self.value:
                wanted = "a list" if kind is list else "a mapping"
                raise InputError(f"In {self.file.name}, `{self.path[-1]}` must be {wanted}; correct it.")
            self.set(kind())
        return self.value

    def remove(self) -> None:
        """Of a list's item. The others keep their positions."""
        YamlPlace(self.file, self.path[:-1]).value[self.path[-1]] = REMOVED
