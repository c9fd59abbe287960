"""Resolve the scripts' statements: first the definitions, which decide the columns, then the writes."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace
from sqlglot import exp

from dbt_lineagex.analyze.column_lists import distinct, readable_columns, table_columns
from dbt_lineagex.analyze.engine import Engine, failed
from dbt_lineagex.analyze.node_spec import ColumnList
from dbt_lineagex.analyze.queries import Query
from dbt_lineagex.analyze.relation_keys import for_readers, grain
from dbt_lineagex.analyze.relation_names import short_id
from dbt_lineagex.analyze.scheduler import Progress, with_progress
from dbt_lineagex.analyze.scripts.assigned_variables import Task, Variables
from dbt_lineagex.analyze.scripts.ddl_columns import DeclaredColumns, altered, copied, moved_last, of_query
from dbt_lineagex.analyze.scripts.evaluations import (
    for_routine_node,
    for_trigger_table,
    with_tables_behind_variables,
)
from dbt_lineagex.analyze.scripts.schema_objects import SchemaObject, Site, Version
from dbt_lineagex.analyze.scripts.script_keys import ScriptKeys
from dbt_lineagex.analyze.scripts.timeline import Timeline
from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.edges import Key, upstream_columns
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.sql.parse import Parsed
from dbt_lineagex.sql.script.actions import Create, DeclaredColumn, Evaluate, LikeTable, NameParts, Write
from dbt_lineagex.sql.script.cursor import problem_at


@dataclass(frozen=True, eq=False)
class Contribution:
    """What one statement puts into one relation."""

    site: Site
    target: Version
    resolution: Resolution
    seen: Mapping[str, Version]
    """The relations as the statement saw them, by their ids."""


@dataclass
class _Names:
    """What the names in one statement mean."""

    site: Site
    creating: SchemaObject | None = None
    target: NameParts = ()
    inserted: SchemaObject | None = None
    """The target, if the statement is an INSERT or a MERGE."""
    versions: dict[NameParts, Version] = field(default_factory=dict)


class ScriptResolver:
    def __init__(
        self, timeline: Timeline, ids: dict[SchemaObject, str], old_names: Mapping[Key, str], cache: Cache
    ) -> None:
        self.timeline = timeline
        self.traits = timeline.traits
        self.ids = ids
        self.definitions: dict[SchemaObject, Contribution] = {}
        self.writes: list[Contribution] = []
        self.diagnostics: list[Diagnostic] = []
        self.keys = ScriptKeys(timeline)
        self._old_names = old_names
        self._engine = Engine(self._task, self.traits, timeline.project.functions, cache)
        self._environment = digest((self.traits.name, *timeline.project.functions))
        self._columns: dict[SchemaObject, dict[int, DeclaredColumns]] = {}
        """By the number of changes that ALTER has made, as are the tables."""
        self._tables: dict[SchemaObject, dict[int, Table]] = {}
        self._inserts: dict[SchemaObject, list[tuple[Site, Write]]] = {}
        self._variables = Variables(timeline.routines, self._evaluate, self._table_named)
        self._behind_variables: dict[str, Version] = {}
        """The relations that values were assigned from, by their ids."""

    def run(self, progress: Progress | None) -> ScriptResolver:
        for site, write in self.timeline.writes:
            if (target := self._names_in(write, site).inserted) and target.lacks_columns:
                self._inserts.setdefault(target, []).append((site, write))
        definitions = ([relation] for relation in self.timeline.created)
        writes = (self._add_write(write, site) for site, write in self.timeline.writes)
        evaluations = (self._add_evaluation(one, site) for site, one in self.timeline.routines.evaluations)
        for task in with_progress([*definitions, *writes, *evaluations], progress):
            self._engine.run(task)
        return self

    def contributions(self) -> list[Contribution]:
        return [*self.definitions.values(), *self.writes]

    def columns(self, version: Version) -> DeclaredColumns:
        relation, changes = version
        if relation not in self._columns:
            self._set_columns(relation, ColumnList())
        known = self._columns[relation]
        if changes not in known:
            known[changes] = altered(known[0], relation.changes[:changes], self.traits)
        return known[changes]

    def _task(self, relation: SchemaObject) -> Iterator[SchemaObject]:
        if relation in self._inserts:
            yield from self._infer_columns(relation)
        elif relation.site and relation.create:
            yield from self._create(relation, relation.create, relation.site)

    def _create(self, relation: SchemaObject, create: Create, site: Site) -> Iterator[SchemaObject]:
        names = _Names(site, creating=relation)
        declared = yield from self._declared(create, names)
        adds = create.kind == "table" and self.traits.syntax.adds_query_columns

        def take(resolution: Resolution) -> None:
            self._set_columns(relation, of_query(declared.columns, resolution, adds, self.traits))
            self.definitions[relation] = self._contribution(
                site, Version(relation, 0), resolution, self._seen(names)
            )

        if create.failure:
            take(failed(create.failure))
        elif create.query:
            renamed = () if adds else [column.name for column in declared.columns]
            parsed = yield from self._variables.given_to(create.query, site)
            key = digest(
                (self._environment, self._id(relation), site.path, parsed.sql, renamed, parsed.verbatim)
            )
            query = Query(
                parsed.sql, renamed, parsed=parsed, script=site.path, key=b"" if parsed.variables else key
            )
            yield from self._engine.query(query, partial(self._find, names), take)
        else:
            self._set_columns(relation, declared)

    def _declared(self, create: Create, names: _Names) -> Generator[SchemaObject, None, DeclaredColumns]:
        columns: list[DeclaredColumn] = []
        complete = bool(create.columns)
        for item in create.columns:
            if not isinstance(item, LikeTable):
                columns.append(item)
                continue
            version = self._version(names, item.name)
            yield version.relation
            if self._is_missing(version.relation):
                message = f"there is no table {'.'.join(item.name)}"
                problem = problem_at(names.site.statement.text, item.offset, "missing_relation", message)
                self.diagnostics.append(names.site.locate(problem))
            other = self.columns(version.relation.latest if item.inherits else version)
            columns += copied(other.columns, item, self.traits)
            complete = complete and other.complete
        return ColumnList(distinct(columns, self.traits), complete)

    def _infer_columns(self, relation: SchemaObject) -> Iterator[SchemaObject]:
        """A table that nothing declares has at least the columns that are inserted into it."""
        columns = []
        for site, write in self._inserts[relation]:
            found = yield from self._resolve(write, self._names_in(write, site))
            inserted = found.get(self._id(relation), Resolution()).columns
            columns += [DeclaredColumn(column.name, column.type) for column in inserted]
        self._set_columns(relation, ColumnList(distinct(columns, self.traits)))

    def _add_write(self, write: Write, site: Site) -> Iterator[SchemaObject]:
        names = self._names_in(write, site)
        found = yield from self._resolve(write, names)
        seen = self._seen(names)
        # The target shares its id with a table that the statement reads, if it later takes that one's name.
        targets = dict(seen)
        if target := names.versions.get(write.target):
            targets[self._id(target.relation)] = target
        for node, resolution in found.items():
            if node in targets:
                yield targets[node].relation
                self.writes.append(self._contribution(site, targets[node], resolution, seen))
            else:
                self.diagnostics += map(site.locate, resolution.diagnostics)

    def _resolve(self, write: Write, names: _Names) -> Generator[SchemaObject, None, dict[str, Resolution]]:
        """By the target's id, which is empty if the statement is too broken to tell."""
        find = partial(self._find, names)
        statement = write.statement and (yield from self._variables.given_to(write.statement, names.site))
        found = (
            (yield from self._engine.writes(statement, find, names.site.path)) if statement else write.failure
        )
        if isinstance(found, Diagnostic):
            return {find(write.target)[0].id if write.target else "": failed(found)}
        return found or {}

    def _contribution(
        self, site: Site, target: Version, found: Resolution, seen: Mapping[str, Version]
    ) -> Contribution:
        """With the relations that it reads through variables."""
        if site.statement.point and site.statement.point.variables:
            found = with_tables_behind_variables(found)
            behind = {node: self._behind_variables[node] for node in found.tables if node not in seen}
            seen = {**behind, **seen}
        return Contribution(site, target, found, seen)

    def _evaluate(self, query: Parsed, site: Site) -> Task[Resolution]:
        names, found = _Names(site), list[Resolution]()
        yield from self._engine.query(
            Query(query.sql, parsed=query, script=site.path), partial(self._find, names), found.append
        )
        self._behind_variables.update(self._seen(names))
        return found[-1]

    def _table_named(self, parts: NameParts, site: Site) -> Task[Table]:
        version = self._version(_Names(site), parts)
        self._behind_variables[self._id(version.relation)] = version
        yield version.relation
        return self._table(version)

    def _add_evaluation(self, evaluation: Evaluate, site: Site) -> Iterator[SchemaObject]:
        if evaluation.query is None:
            self.diagnostics += [site.locate(evaluation.failure)] if evaluation.failure else []
            return
        resolution = yield from self._variables.resolution(site, evaluation.query)
        seen = {node: self._behind_variables[node] for node in resolution.tables}
        for assignment in (one for one in evaluation.assignments if one.variable.is_trigger_row):
            for place, trigger in self.timeline.routines.triggers(site.routine):
                table = yield from self._table_named(trigger.table, place)
                name = self.traits.stored(assignment.member, False)
                if assignment.member and (written := for_trigger_table(assignment, resolution, table, name)):
                    self.writes.append(
                        self._contribution(site, self._behind_variables[table.id], written, seen)
                    )
        own = for_routine_node(evaluation, resolution)
        if own.diagnostics or own.tables or any(upstream_columns(own)):
            self.writes.append(self._contribution(site, self._routine_node(site, own).latest, own, seen))

    def _routine_node(self, site: Site, added: Resolution) -> SchemaObject:
        """With these further columns."""
        node = self.timeline.routine_node(site)
        if node not in self._columns:
            self._id(node)
            self._set_columns(node, ColumnList((), complete=True))
        listed, new = self.columns(node.latest), (DeclaredColumn(c.name, c.type) for c in added.columns)
        self._set_columns(
            node,
            ColumnList(distinct([*listed.columns, *new], self.traits), listed.complete and added.complete),
        )
        return node

    def _names_in(self, write: Write, site: Site) -> _Names:
        names = _Names(site, target=write.target)
        if write.target and write.statement and isinstance(write.statement.tree, (exp.Insert, exp.Merge)):
            names.inserted = self.timeline.names.find(write.target, site)[1].relation
        return names

    def _version(self, names: _Names, parts: NameParts) -> Version:
        if trigger := self.timeline.routines.transition_table(parts, names.site):
            return self.timeline.names.find(trigger[1].table, trigger[0])[1]
        excluded = names.creating
        if names.inserted and (len(names.target) > 2) != (len(parts) > 2) and not names.site.session.database:
            # `INSERT INTO s.t SELECT * FROM prod.s.t` copies from another database, whichever this is.
            excluded = names.inserted
        return self.timeline.names.find(parts, names.site, excluded)[1]

    def _find(self, names: _Names, parts: NameParts) -> tuple[Table, SchemaObject | None]:
        if shards := self.timeline.names.shards(parts, names.site, names.creating):
            return Table(".".join(parts), shards=shards), None
        if parts not in names.versions:
            names.versions[parts] = self._version(names, parts)
        version = names.versions[parts]
        relation = version.relation
        if relation is names.inserted and relation.lacks_columns:
            # The columns that other statements insert have no known order, so they give this one none.
            return Table(self._id(relation), complete=False, missing=self._is_missing(relation)), None
        if self.timeline.routines.transition_table(parts, names.site):
            # In `UPDATE t ... FROM inserted`, that is not the target under another name.
            return replace(self._table(version), identity=parts[0].lower()), relation
        return self._table(version), relation

    def _seen(self, names: _Names) -> dict[str, Version]:
        """An id that the target shares with a relation that is read stands for the one that is read."""
        target_first = sorted(names.versions.items(), key=lambda item: item[0] != names.target)
        return {self._id(version.relation): version for _, version in target_first}

    def _table(self, version: Version) -> Table:
        relation, changes = version
        node, listed = self._id(relation), self.columns(version)
        tables = self._tables[relation]
        if changes not in tables:
            final = {c.name: version.final_name(c.name, self.traits)[0] for c in listed.columns}
            called = {name: self._old_names.get((node, last), last) for name, last in final.items()}
            identities = {name: other for name, other in called.items() if other != name}
            columns = table_columns(listed, identities, {c.name: c.shape for c in listed.columns if c.shape})
            identity = self._old_names.get((node, ""), "")
            keys = self.keys.declared(version, listed)
            if relation in self.definitions and self.keys.is_rebuilt(version):
                made = self.definitions[relation].resolution
                keys += made.keys + made.flag_keys
            tables[changes] = Table(
                node,
                columns,
                listed.complete,
                identity,
                self._is_missing(relation),
                for_readers(grain(keys, final, self.traits), node),
                self.keys.lists_constraints(version),
            )
        return tables[changes]

    def _set_columns(self, relation: SchemaObject, made: DeclaredColumns) -> None:
        if relation.create and relation.create.last_columns:
            made = moved_last(made, relation.create.last_columns, self.traits)
        stored = relation.stored.columns if relation.stored else ()
        listed = ColumnList(
            tuple(DeclaredColumn(c.name, c.type, c.generated, c.hidden) for c in stored), bool(stored)
        )
        self._columns[relation] = {0: readable_columns(made, listed, self.traits, sql_only=True)}
        self._tables[relation] = {}

    def _id(self, relation: SchemaObject) -> str:
        return self.ids.setdefault(relation, short_id(relation.name))

    def _is_missing(self, relation: SchemaObject) -> bool:
        return not relation.is_declared and relation.name.database in self.traits.syntax.empty_databases
