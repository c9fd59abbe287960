"""Which relations are in the result: those that are there in the end, and all that these were made from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from dbt_lineagex.analyze.scripts.relations import Relation
from dbt_lineagex.analyze.scripts.resolve import Filling, Resolver
from dbt_lineagex.data.edges import upstream_columns
from dbt_lineagex.sql.script.actions import DeclaredColumn


@dataclass
class Survivor:
    """One node: the relations that have had its name."""

    main: Relation
    fillings: list[Filling] = field(default_factory=list)
    former: dict[tuple[Relation, str], DeclaredColumn] = field(default_factory=dict)
    """Columns that were read, then dropped or replaced with their relation; by their relation and key."""


def find_survivors(resolver: Resolver) -> dict[str, Survivor]:
    fillings: dict[Relation, list[Filling]] = {}
    for filling in resolver.fillings():
        fillings.setdefault(filling.target.relation, []).append(filling)
    gone = _cascaded(resolver)
    lasting = [one for one in (*resolver.timeline.created, *fillings) if not one.end and one not in gone]
    # Jobs often each declare the table that they share, and all of them fill it.
    shared = [one for one in fillings if one.end == "overridden" and one not in resolver.definitions]
    search = _Search(resolver, fillings)
    for relation in (*lasting, *shared):
        search.keep(relation)
    return search.run()


class _Search:
    def __init__(self, resolver: Resolver, fillings: dict[Relation, list[Filling]]) -> None:
        self.resolver = resolver
        self.traits = resolver.traits
        self.fillings = fillings
        self.survivors: dict[str, Survivor] = {}
        self.kept: set[Relation] = set()
        self.pending: list[Filling] = []

    def keep(self, relation: Relation) -> None:
        if relation not in self.kept:
            self.kept.add(relation)
            survivor = self.survivors.setdefault(self.resolver.ids.of(relation), Survivor(relation))
            survivor.fillings += self.fillings.get(relation, ())
            self.pending += self.fillings.get(relation, ())

    def run(self) -> dict[str, Survivor]:
        while self.pending:
            filling = self.pending.pop()
            read: dict[str, list[str]] = {node: [] for node in filling.resolution.tables}
            for node, column in dict.fromkeys(upstream_columns(filling.resolution)):
                read.setdefault(node, []).append(column)
            for node, columns in read.items():
                self._read(filling, node, columns)
        return self.survivors

    def _read(self, reader: Filling, node: str, columns: list[str]) -> None:
        version, key = reader.seen[node], self.traits.column_key
        relation = version.relation
        # A view reads whatever has the name now. A table keeps what it was given then.
        stores = reader.target.relation.kind != "view"
        if stores or node not in self.survivors:
            self.keep(relation)
        survivor = self.survivors[node]
        now = self.resolver.table(survivor.main.latest)
        if version == survivor.main.latest and not now.complete:
            return
        listed = {key(column.name) for column in now.columns}
        for name in columns:
            last_name, stays = version.fate(name, self.traits)
            if key(last_name) not in listed or (stores and not (stays and relation is survivor.main)):
                self.keep(relation)
                then = (one for one in self.resolver.shape(version).columns if key(one.name) == key(name))
                survivor.former[relation, key(last_name)] = replace(
                    next(then, DeclaredColumn(name)), name=last_name
                )


def _cascaded(resolver: Resolver) -> set[Relation]:
    """The views that DROP ... CASCADE took along, directly or through other views."""
    readers: dict[Relation, list[Relation]] = {}
    for view, definition in resolver.definitions.items():
        for version in definition.seen.values() if view.kind.endswith("view") else ():
            readers.setdefault(version.relation, []).append(view)
    gone: set[Relation] = set()
    pending = list(resolver.timeline.cascades)
    for drop, relation in pending:
        for view in readers.get(relation, ()):
            if view not in gone and resolver.definitions[view].site.precedes(drop):
                gone.add(view)
                pending.append((drop, view))
    return gone
