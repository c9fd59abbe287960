"""Which node each relation becomes. Those that have had the same name in turn share one."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import PurePosixPath

import msgspec

from dbt_lineagex.analyze.relation_names import NameKey, name_key, node_ids
from dbt_lineagex.analyze.scripts.schema_objects import SchemaObject
from dbt_lineagex.data.project import Name
from dbt_lineagex.sql.traits import Traits


class Ids:
    def __init__(self, relations: Iterable[SchemaObject], traits: Traits) -> None:
        self._key = partial(name_key, traits=traits)
        namesakes: dict[NameKey, list[SchemaObject]] = {}
        for relation in relations:
            namesakes.setdefault(self._key(relation.name), []).append(relation)
        own = {one: name for group in namesakes.values() for one, name in _told_apart(group)}
        # Of several spellings of a name, a definition's counts, and then the last.
        spellings = {self._key(own[one]): own[one] for one in sorted(own, key=lambda one: bool(one.create))}
        ids = node_ids(spellings.values())
        self._by_key = {key: ids[name] for key, name in spellings.items()}
        self.names = {node: name for name, node in ids.items()}
        self.given = {relation: self._by_key[self._key(name)] for relation, name in own.items()}

    def of(self, relation: SchemaObject) -> str:
        """A relation that is first met while resolving gets its short id, which may prove to collide."""
        if relation not in self.given:
            name = relation.name
            self.given[relation] = self._by_key.get(self._key(name)) or node_ids([name])[name]
        return self.given[relation]


def _told_apart(namesakes: list[SchemaObject]) -> list[tuple[SchemaObject, Name]]:
    """A temporary table belongs to its file, and a bare query isn't the table that it is named after."""
    owners = [_owner(relation) for relation in namesakes]
    if len(set(owners)) == 1:
        return [(relation, relation.name) for relation in namesakes]
    return [
        (relation, msgspec.structs.replace(relation.name, table=relation.name.table + owner))
        for relation, owner in zip(namesakes, owners, strict=True)
    ]


def _owner(relation: SchemaObject) -> str:
    if relation.site is None or not (relation.temporary or relation.kind == "query"):
        return ""
    path = PurePosixPath(relation.site.path)
    return "_query" if relation.kind == "query" else f"@{path.parent / path.stem}".replace(".", "_")
