"""The description, tags and `meta` that a column takes from the columns that it copies."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dbt_lineagex.data.answers import full_name
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import STATED_SOURCES, Column, Edge, Node
from dbt_lineagex.data.traversal import deepest_first
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.inputs.dbt.project_file import as_mapping
from dbt_lineagex.query.index import Index

_NULL = re.compile(r"null(\s*::.*)?|cast\s*\(\s*null\s+as\s.*", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Labels:
    description: str = ""
    """As its author wrote it, with any Jinja."""
    tags: tuple[str, ...] = ()
    meta: Mapping[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> Labels:
        """dbt 1.10 moved tags and `meta` under `config`, and reads both places."""
        places = entry, as_mapping(entry.get("config"))
        lists = (tags if isinstance(tags, list) else [tags] for one in places if (tags := one.get("tags")))
        description = str(entry.get("description") or "")
        return cls(
            description if description.strip() else "",
            tuple(str(tag) for tags in lists for tag in tags),
            {key: value for one in places for key, value in as_mapping(one.get("meta")).items()},
        )

    def __bool__(self) -> bool:
        return bool(self.description or self.tags or self.meta)

    def __or__(self, other: Labels) -> Labels:
        """These, and what the others add."""
        tags = tuple(dict.fromkeys(self.tags + other.tags))
        return Labels(self.description or other.description, tags, {**other.meta, **self.meta})

    def __sub__(self, other: Labels) -> Labels:
        """What these would add to the others."""
        return Labels(
            "" if other.description else self.description,
            tuple(tag for tag in self.tags if tag not in other.tags),
            {key: value for key, value in self.meta.items() if key not in other.meta},
        )


class Inheritance:
    """Labels pass through a column whether or not they are written there, so one run reaches every copy."""

    def __init__(
        self, index: Index, own: Callable[[Key], Labels], is_current: Callable[[Node], bool]
    ) -> None:
        self._index, self._own, self._is_current = index, own, is_current
        self._labels: dict[Key, Labels] = {}
        self.disagreements: dict[Key, list[str]] = {}

    def labels(self, key: Key) -> Labels:
        """Its own, and those that it inherits."""
        for one in deepest_first([key], lambda one: () if one in self._labels else self.parents(one)):
            if one not in self._labels:
                own = self._own(one)
                self._labels[one] = own | self._inherited(one, own)
        return self._labels[key]

    def parents(self, key: Key) -> list[Key]:
        """The columns whose whole values arrive unchanged. An incremental model's own don't count."""
        node, column = self._index.nodes[key[0]], self._index.column(key)
        # A column that dbt adds, on no line of the SQL: dbt_valid_from may be a copy, but means more.
        is_dbts = node.kind == "snapshot" and column.step >= 0 and not node.steps[column.step].line
        if is_dbts or not self._is_current(node):
            return []
        keys = ((edge.node, edge.column) for edge in column.direct if _copies(edge))
        return [one for one in keys if one != key]

    def _inherited(self, key: Key, own: Labels) -> Labels:
        """Each branch of a UNION brings its tags. A description must be true of them all."""
        parents = {full_name(*one): self._labels.get(one, Labels()) for one in self.parents(key)}
        if not any(parents.values()):
            return Labels()
        meta = {}
        for name in dict.fromkeys(name for one in parents.values() for name in one.meta):
            values = {parent: one.meta[name] for parent, one in parents.items() if name in one.meta}
            if name != STATED_SOURCES and name not in own.meta and self._agree(key, f"meta {name}", values):
                meta[name] = next(iter(values.values()))
        tags = tuple(dict.fromkeys(tag for one in parents.values() for tag in one.tags))
        return Labels("" if own.description else self._description(key, parents), tags, meta)

    def _description(self, key: Key, parents: Mapping[str, Labels]) -> str:
        described = {name: one.description for name, one in parents.items() if one.description}
        if not described or not _is_only_copied(self._index.nodes[key[0]], self._index.column(key)):
            return ""
        if not self._agree(key, "description", {name: _gist(text) for name, text in described.items()}):
            return ""
        if silent := parents.keys() - described.keys():
            message = (
                f"it copies {some_names(described)}, but also {some_names(silent)}, without a description"
            )
            self.disagreements.setdefault(key, []).append(message)
            return ""
        return next(iter(described.values()))

    def _agree(self, key: Key, what: str, values: Mapping[str, Any]) -> bool:
        first, *others = values.values()
        if all(other == first for other in others):
            return True
        self.disagreements.setdefault(key, []).append(
            f"its parents disagree on the {what}: {some_names(values)}"
        )
        return False


def _copies(edge: Edge) -> bool:
    return edge.kind == "identity" and edge.certainty != "ambiguous" and not (edge.paths or edge.routes)


def _is_only_copied(node: Node, column: Column) -> bool:
    """No branch of a UNION computes it or fills it with a constant. NULL says nothing, so it may."""
    steps = node.steps_of(column)
    return (
        column.status == "traced"
        and all(map(_copies, column.direct))
        and all(read.kind == "identity" for step in steps for read in step.inputs)
        and all(step.inputs or _NULL.fullmatch(step.text) for step in steps)
    )


def _gist(description: str) -> str:
    """Equal for texts that differ only in layout, as `{{ doc('id') }}` and `{{doc("id")}}` do."""
    return re.sub(r"""[\s'"]""", "", description)
