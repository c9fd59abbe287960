"""A dbt project's relations: one per name, however many declarations it has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import structs

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.naming import node_ids, short_id
from dbt_lineagex.data.lineage import About
from dbt_lineagex.data.project import Declaration, Name, Project
from dbt_lineagex.sql.secrets import mask
from dbt_lineagex.sql.traits import Traits

_BUILDERS_FIRST = ("model", "snapshot", "seed", "source")

Key = tuple[str, str, str]


class Directory:
    """`undeclared` are relations that only SQL names. They take part in giving out ids."""

    def __init__(self, project: Project, traits: Traits, undeclared: Iterable[Name] = ()) -> None:
        self._project = project
        self._traits = traits
        self._stored = {self._key(table.name): table.columns for table in project.catalog}
        groups: dict[Key, list[Declaration]] = {}
        ephemeral = []
        for declaration in sorted(project.declarations, key=lambda d: (_BUILDERS_FIRST.index(d.kind), d.key)):
            if declaration.about.materialization == "ephemeral":
                ephemeral.append(declaration)
            else:
                groups.setdefault(self._key(declaration.name), []).append(declaration)
        names = {key: group[0].name for key, group in groups.items()}
        self._ids = node_ids([*names.values(), *undeclared])
        self._by_key = {key: self._ids[name] for key, name in names.items()}
        self._by_table: dict[str, list[tuple[Key, str]]] = {}
        for key, node in self._by_key.items():
            self._by_table.setdefault(key[2], []).append((key, node))

        members = {self._by_key[key]: group for key, group in groups.items()}
        shorts = [short_id(declaration.name) for declaration in ephemeral]
        taken = {*map(short_id, self._ids), *members}
        for declaration, short in zip(ephemeral, shorts, strict=True):
            members[declaration.key if short in taken or shorts.count(short) > 1 else short] = [declaration]
        self.ids = {declaration.key: node for node, group in members.items() for declaration in group}
        """Node ids by dbt id."""
        self._by_file: dict[str, list[str]] = {}
        for declaration in project.declarations:
            if declaration.file:
                # The last known SQL of a partial run has its secrets masked.
                self._by_file.setdefault(mask(declaration.file), []).append(declaration.key)
        self.builders = {node: group[0] for node, group in members.items()}
        self.drafts = {node: self._draft(node, group) for node, group in members.items()}
        self.undeclared: dict[Key, Name] = {}

    def find(self, parts: Sequence[str], reader: Declaration) -> str:
        """The id of the relation that a name in this model's SQL means. It is added if it is new."""
        if len(parts) == 1:
            for cte, model in reader.inlined:
                if cte.lower() == parts[0].lower() and model in self.ids:
                    return self.ids[model]
            if source := self._source_in(parts[0], reader):
                return source
        database = self._project.database or reader.name.database
        schema = self._system_schema(parts[-1]) or self._project.target_schema or reader.name.schema
        database = (".".join(parts[:-2]) or database) if self._traits.has_databases else ""
        name = Name(database, parts[-2] if len(parts) > 1 else schema, parts[-1])
        key = self._key(name)
        return self._by_key.get(key) or self._only_match(key, len(parts)) or self._add(key, name, parts)

    def ids_are_final(self) -> bool:
        """False if an undeclared relation collides with another, so that both need their database."""
        declared = [builder.name for builder in self.builders.values()]
        shorts = [short_id(name) for name in self.undeclared.values() if name not in self._ids]
        return len(set(shorts)) == len(shorts) and {*shorts}.isdisjoint(
            map(short_id, [*declared, *self._ids])
        )

    def _key(self, name: Name) -> Key:
        fold = self._traits.table_key
        return fold(name.database), fold(name.schema), fold(name.table)

    def _source_in(self, file: str, reader: Declaration) -> str | None:
        """Sources may share a file, as sheets do. The reader's parents must then say which it is."""
        keys = self._by_file.get(mask(file), ()) if self._by_file else ()
        meant = [key for key in keys if key in reader.depends_on] or keys
        return self.ids[meant[0]] if len(meant) == 1 else None

    def _system_schema(self, table: str) -> str:
        schemas = self._traits.system_schemas
        return next((schema for prefix, schema in schemas.items() if table.lower().startswith(prefix)), "")

    def _only_match(self, key: Key, given: int) -> str | None:
        """Where the name leaves out the database, the session's is not always the project's."""
        namesakes = self._by_table.get(key[2], ())
        matches = [node for other, node in namesakes if other[1] == key[1] and (given < 3 or not other[0])]
        return matches[0] if len(matches) == 1 else None

    def _add(self, key: Key, name: Name, parts: Sequence[str]) -> str:
        is_file = len(parts) == 1 and any(character in parts[0] for character in "./")
        if is_file:
            name = Name("", "", parts[0])
        node = self._ids.get(name) or short_id(name)
        if node in self.drafts:
            node = f"{name.database}.{node}"
        self._by_key[key] = node
        self.undeclared[key] = name
        self.drafts[node] = Draft(node, name, "external", stored=self._stored.get(key))
        return node

    def _draft(self, node: str, group: Sequence[Declaration]) -> Draft:
        builder = group[0]
        is_stored = builder.about.materialization != "ephemeral"
        return Draft(
            node,
            builder.name,
            builder.kind,
            builder.about if len(group) == 1 else _merged([declaration.about for declaration in group]),
            sql=builder.sql or "",
            template=builder.template,
            stored=(self._stored.get(self._key(builder.name)) or None) if is_stored else None,
            header=builder.header,
            documented=tuple(column for declaration in group for column in declaration.documented),
            depends_on=tuple(dict.fromkeys(self.ids[key] for key in builder.depends_on if key in self.ids)),
            freshness=builder.freshness,
        )


def _merged(abouts: Sequence[About]) -> About:
    """The builder's word counts, and the others fill in what it leaves open."""
    return structs.replace(
        abouts[0],
        dbt_ids=tuple(dbt_id for about in abouts for dbt_id in about.dbt_ids),
        description=next((about.description for about in abouts if about.description), ""),
        tags=tuple(dict.fromkeys(tag for about in abouts for tag in about.tags)),
        meta={key: value for about in reversed(abouts) for key, value in about.meta.items()},
    )
