"""A dbt project's relations, one for each name however often it is declared, and what a name means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.column_lists import distinct
from dbt_lineagex.analyze.engine import failed
from dbt_lineagex.analyze.node_spec import ColumnList, NodeSpec
from dbt_lineagex.analyze.relation_names import (
    NameKey,
    assumed_name,
    name_key,
    node_ids,
    qualified_name,
    short_id,
)
from dbt_lineagex.cache.store import digest
from dbt_lineagex.data.diagnostics import CODES, diagnose
from dbt_lineagex.data.hashes import sql_hash
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, About
from dbt_lineagex.data.project import (
    Declaration,
    DocumentedColumn,
    Name,
    Project,
    StoredColumn,
    semantic_name,
)
from dbt_lineagex.sql.secrets import mask
from dbt_lineagex.sql.traits import Traits

_BUILDERS_FIRST = ("model", "snapshot", "seed", "source", *sorted(SEMANTIC_KINDS))
_REBUILT = ("view", "table", "ephemeral", "materialized_view", "dynamic_table", "external")


class DbtNamespace:
    """`ids` are those of an earlier try, if any. Each relation that is met is added to them."""

    def __init__(self, project: Project, traits: Traits, ids: dict[Name, str]) -> None:
        self.project = project
        self.traits = traits
        self._stored = {name_key(table.name, traits): table.columns for table in project.catalog}
        groups: dict[NameKey, list[Declaration]] = {}
        ephemeral = []
        for declaration in sorted(project.declarations, key=lambda d: (_BUILDERS_FIRST.index(d.kind), d.key)):
            if declaration.about.materialization == "ephemeral":
                ephemeral.append(declaration)
            else:
                groups.setdefault(name_key(declaration.name, traits), []).append(declaration)
        self._ids = ids
        ids.update(node_ids([*(group[0].name for group in groups.values()), *ids]))
        self._by_key = {key: self._ids[group[0].name] for key, group in groups.items()}
        self._in_any_database: dict[tuple[str, str], list[NameKey]] = {}
        for key in groups:
            self._in_any_database.setdefault(key[1:], []).append(key)

        members = {self._by_key[key]: group for key, group in groups.items()}
        shorts = Counter(map(short_id, [*self._ids, *(declaration.name for declaration in ephemeral)]))
        for declaration in ephemeral:
            short = short_id(declaration.name)
            members[declaration.key if shorts[short] > 1 or short in members else short] = [declaration]
        self.ids = {declaration.key: node for node, group in members.items() for declaration in group}
        """Node ids by dbt id."""
        self._by_file: dict[str, list[str]] = {}
        for declaration in project.declarations:
            for file in declaration.files:
                # The SQL that a partial run keeps has its secrets masked, so all paths are compared so.
                self._by_file.setdefault(mask(file), []).append(declaration.key)
        self.builders = {node: group[0] for node, group in members.items()}
        """The declaration that builds each relation, by node id."""
        self._members = members
        self._specs: dict[str, NodeSpec] = {}
        self.undeclared: dict[str, NodeSpec] = {}
        """The relations that only SQL names."""

    def digest(self) -> bytes:
        """Of all that decides what a name means, and what is known of a relation that nothing declares."""
        undeclared = [item for item in self._stored.items() if item[0] not in self._by_key]
        return digest((self.ids, list(self._by_key.items()), self._by_file, undeclared))

    def digest_of(self, node: str) -> bytes:
        """Of all else that its spec and its query are made of."""
        builder = self.builders[node]
        return digest((self._members[node], self._in_catalog(builder.name), sorted(self.inlined(builder))))

    def spec(self, node: str) -> NodeSpec:
        """As declared, with nothing resolved. After an edit, only a few are asked for."""
        if node not in self._specs:
            self._specs[node] = self._spec(node, self._members[node])
        return self._specs[node]

    def find(self, parts: Sequence[str], reader: Declaration) -> str:
        """The id of the relation that a name in this model's SQL means. It is added if it is new."""
        return self.find_known(parts, reader) or self.add_undeclared(self._full_names(parts, reader)[1])

    def find_known(self, parts: Sequence[str], reader: Declaration) -> str | None:
        if len(parts) == 1 and (
            node := self._ephemeral(parts[0], reader)
            or self._source(parts[0], reader)
            or self._semantic_parent(parts[0], reader)
        ):
            return node
        written, assumed = self._full_names(parts, reader)
        return self._known(written, parts) or self._known(assumed, parts)

    def inlined(self, reader: Declaration) -> frozenset[str]:
        """The CTEs that stand for ephemeral models. One whose own SQL is unknown is read as a CTE."""
        known = ((cte, self.ids[key]) for cte, key in reader.inlined if key in self.ids)
        return frozenset(cte.lower() for cte, node in known if self.builders[node].sql)

    def _full_names(self, parts: Sequence[str], reader: Declaration) -> tuple[Name, Name]:
        database = (self.project.database or reader.name.database) if self.traits.has_databases else ""
        place = database, self.project.target_schema or reader.name.schema
        return qualified_name(parts, *place, self.traits), assumed_name(parts, *place, self.traits)

    def _ephemeral(self, name: str, reader: Declaration) -> str | None:
        keys = (key for cte, key in reader.inlined if cte.lower() == name.lower() and key in self.ids)
        return self.ids.get(next(keys, ""))

    def _source(self, file: str, reader: Declaration) -> str | None:
        """Sources may share a file, as sheets do. The reader's parents must then say which it is."""
        keys = self._by_file.get(mask(file), ()) if self._by_file else ()
        meant = [key for key in keys if key in reader.depends_on] or keys
        return self.ids[meant[0]] if len(meant) == 1 else None

    def _semantic_parent(self, name: str, reader: Declaration) -> str | None:
        """The SQL of a metric or the like names its parents as `model:orders` and `metric:revenue`."""
        parents = reader.depends_on if reader.kind in SEMANTIC_KINDS else ()
        keys = (
            key for key in parents if self.traits.stored(semantic_name(key), True).lower() == name.lower()
        )
        return self.ids.get(next(keys, ""))

    def _known(self, name: Name, parts: Sequence[str]) -> str | None:
        """`s.t` may be declared in another database, since the session's is not always the project's."""
        key = name_key(name, self.traits)
        if key in self._by_key:
            return self._by_key[key]
        others = [other for other in self._in_any_database.get(key[1:], ()) if len(parts) < 3 or not other[0]]
        return self._by_key[others[0]] if len(others) == 1 else None

    def add_undeclared(self, name: Name) -> str:
        node = self._ids.get(name) or short_id(name)
        if node in self.builders or node in self.undeclared:
            node = f"{name.database}.{node}"
        self._ids.setdefault(name, node)
        self._by_key[name_key(name, self.traits)] = node
        self.undeclared[node] = NodeSpec(node, name, "external", listed=self._in_catalog(name))
        return node

    def _in_catalog(self, name: Name) -> ColumnList[StoredColumn]:
        columns = self._stored.get(name_key(name, self.traits), ())
        return ColumnList(columns, complete=bool(columns))

    def _spec(self, node: str, group: Sequence[Declaration]) -> NodeSpec:
        builder = group[0]
        documented = tuple(column for declaration in group for column in declaration.documented)
        stored = self._in_catalog(builder.name)
        is_stored = stored.complete and builder.about.materialization != "ephemeral"
        # A review passes a saved node's columns as a catalog's, which count here only for lack of SQL.
        is_stored = is_stored and not (builder.kind in SEMANTIC_KINDS and builder.sql)
        spec = NodeSpec(
            node,
            builder.name,
            builder.kind,
            builder.about if len(group) == 1 else _merged([declaration.about for declaration in group]),
            sql=builder.sql or "",
            sql_hash=sql_hash(builder.sql or ""),
            template=builder.template and "\n" * builder.lines_above + builder.template,
            statements=builder.statements,
            listed=stored if is_stored else self._in_documentation(builder.header, documented),
            presence="both" if is_stored else "documented",
            documented=documented,
            depends_on=tuple(dict.fromkeys(self.ids[key] for key in builder.depends_on if key in self.ids)),
            freshness=builder.freshness,
            declared_keys=tuple(key for declaration in group for key in declaration.keys),
            is_rebuilt=builder.about.materialization in _REBUILT,
            replaced_by=builder.replaced_by,
        )
        return _unresolved(spec, builder) if spec.is_model else spec

    def _in_documentation(
        self, header: Sequence[str] | None, documented: Iterable[DocumentedColumn]
    ) -> ColumnList[StoredColumn]:
        """A seed's header has all its columns. YAML may have only some, and also fields such as `a.b`."""
        types = documented_types(documented, self.traits)
        names = [name for name in types if "." not in name] if header is None else header
        columns = (StoredColumn(name, types.get(name, "")) for name in names)
        return ColumnList(distinct(columns, self.traits), complete=header is not None)


def documented_types(documented: Iterable[DocumentedColumn], traits: Traits) -> dict[str, str]:
    return {traits.stored(column.name, column.quoted): column.type for column in documented}


def _unresolved(model: NodeSpec, builder: Declaration) -> NodeSpec:
    """A model stays so unless it has SQL to resolve."""
    code = "not_compiled" if builder.language == "sql" else "python_model"
    code = "unsupported" if model.kind in SEMANTIC_KINDS else code
    resolution = failed(diagnose(code, builder.not_understood or CODES[code].meaning))
    notes = (diagnose("stale", CODES["stale"].meaning),) if model.freshness == "stale" else ()
    parents = tuple(sorted(model.depends_on))
    return replace(model, resolution=replace(resolution, tables=parents), diagnostics=notes)


def _merged(abouts: Sequence[About]) -> About:
    """The first is the builder's. The others fill in what it leaves open."""
    paths = dict.fromkeys(path for about in abouts for path in (about.path, *about.yaml_paths))
    return replace(
        abouts[0],
        yaml_paths=tuple(
            path for path in paths if path.endswith((".yml", ".yaml")) and path != abouts[0].path
        ),
        dbt_ids=tuple(dbt_id for about in abouts for dbt_id in about.dbt_ids),
        description=next((about.description for about in abouts if about.description), ""),
        tags=tuple(dict.fromkeys(tag for about in abouts for tag in about.tags)),
        settings={key: value for about in reversed(abouts) for key, value in about.settings.items()},
        meta={key: value for about in reversed(abouts) for key, value in about.meta.items()},
    )
