"""Which node each relation becomes. Those that have had the same name in turn share one."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath

import msgspec

from dbt_lineagex.analyze.naming import node_ids
from dbt_lineagex.analyze.scripts.namespace import Key, Namespace
from dbt_lineagex.analyze.scripts.relations import Relation
from dbt_lineagex.data.project import Name


class Ids:
    def __init__(self, relations: Iterable[Relation], namespace: Namespace) -> None:
        self._key = namespace.key
        namesakes: dict[Key, list[Relation]] = {}
        for relation in relations:
            namesakes.setdefault(self._key(relation.name), []).append(relation)
        own = {one: name for group in namesakes.values() for one, name in _told_apart(group)}
        # Of several spellings of a name, a definition's counts, and then the last.
        spellings = {self._key(own[one]): own[one] for one in sorted(own, key=lambda one: bool(one.create))}
        ids = node_ids(spellings.values())
        self._by_key = {key: ids[name] for key, name in spellings.items()}
        self.names = {node: name for name, node in ids.items()}
        self.given = {relation: self._by_key[self._key(name)] for relation, name in own.items()}

    def of(self, relation: Relation) -> str:
        """One that is first met while resolving gets an id that holds unless it turns out to collide."""
        if relation not in self.given:
            name = relation.name
            self.given[relation] = self._by_key.get(self._key(name)) or node_ids([name])[name]
        return self.given[relation]


def _told_apart(namesakes: list[Relation]) -> list[tuple[Relation, Name]]:
    """A temporary table belongs to its file, and a bare query isn't the table that it is named after."""
    owners = [_owner(relation) for relation in namesakes]
    if len(set(owners)) == 1:
        return [(relation, relation.name) for relation in namesakes]
    return [
        (relation, msgspec.structs.replace(relation.name, table=relation.name.table + owner))
        for relation, owner in zip(namesakes, owners, strict=True)
    ]


def _owner(relation: Relation) -> str:
    if relation.site is None or not (relation.temporary or relation.kind == "query"):
        return ""
    path = PurePosixPath(relation.site.path)
    return "_query" if relation.kind == "query" else f"@{path.parent / path.stem}".replace(".", "_")
