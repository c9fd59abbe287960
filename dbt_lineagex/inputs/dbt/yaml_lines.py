"""Where a project's YAML defines things. dbt's manifest has the file, but not the line."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dbt_lineagex.data.traversal import reachable

if TYPE_CHECKING:
    import yaml

Entry = tuple[str, str, str]
"""The outermost entry's name, the key that lists it, and its name: `orders`, `columns`, `id`."""


def yaml_lines(path: Path) -> dict[Entry, dict[str, int]]:
    """The line of each key of each entry that has a name. Empty if the file can't be read."""
    import yaml

    try:
        root = yaml.compose(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (OSError, ValueError, yaml.YAMLError, RecursionError):
        return {}
    lines: dict[Entry, dict[str, int]] = {}
    for outermost in _children(root):
        for section, entry in reachable([outermost], lambda child: _children(child[1])):
            keys = {str(key.value): key.start_mark.line + 1 for key, _ in entry.value}
            lines.setdefault((_name(outermost[1]), section, _name(entry)), keys)
    return lines


def _children(node: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    """The mappings in a mapping's values and lists, each with its key."""
    for key, value in node.value if node and node.tag.endswith(":map") else ():
        items = value.value if value.tag.endswith(":seq") else [value]
        yield from ((str(key.value), item) for item in items if item.tag.endswith(":map"))


def _name(mapping: yaml.Node) -> str:
    return next((str(value.value) for key, value in mapping.value if key.value == "name"), "")
