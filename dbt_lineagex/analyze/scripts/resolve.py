"""Resolve every statement, each after the definitions that it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
from sqlglot import exp

from dbt_lineagex.analyze.functions import Declarations
from dbt_lineagex.analyze.scripts.ids import Ids
from dbt_lineagex.analyze.scripts.relations import Relation, Site, Version
from dbt_lineagex.analyze.scripts.shapes import Shape, changed, copied, distinct, of_query
from dbt_lineagex.analyze.scripts.timeline import Timeline
from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.resolution import Resolution, Table, TableColumn
from dbt_lineagex.resolve.statement import resolve_query, resolve_writes
from dbt_lineagex.sql.parser.limits import too_large
from dbt_lineagex.sql.script.actions import Create, DeclaredColumn, LikeTable, NameParts, Write
from dbt_lineagex.sql.script.cursor import problem_at
from dbt_lineagex.sql.traits import Traits


@dataclass(frozen=True)
class Filling:
    """What one statement does to one relation."""

    site: Site
    target: Version
    resolution: Resolution
    seen: Mapping[str, Version]
    """The relations as the statement saw them, by their ids."""
    defines: bool = False


@dataclass
class _Catalog:
    """The relations as one statement sees them. It notes those whose columns aren't worked out yet."""

    resolver: Resolver
    site: Site
    making: Relation | None = None
    undeclared: Relation | None = None
    """An INSERT's target that nothing declares. What other statements say of it gives no positions."""
    target: NameParts = ()
    inserts: bool = False
    written: dict[str, Version] = field(default_factory=dict)
    """The target by its id, which it shares with a table that it reads and later replaces."""
    seen: dict[str, Version] = field(default_factory=dict)
    awaited: list[Relation] = field(default_factory=list)

    def version(self, parts: tuple[str, ...]) -> Version:
        names, excluded = self.resolver.timeline.names, self.making
        target = self.target
        if self.inserts and (len(target) > 2) != (len(parts) > 2) and not self.site.session.database:
            # `INSERT INTO s.t SELECT * FROM prod.s.t` copies from another database, whichever this is.
            excluded = names.find(target, self.site)[1].relation
        version = names.find(parts, self.site, excluded)[1]
        if version.relation not in self.resolver.first_shapes and version.relation is not self.undeclared:
            self.awaited.append(version.relation)
        return version

    def table(self, parts: tuple[str, ...]) -> Table:
        version = self.version(parts)
        node = self.resolver.ids.of(version.relation)
        if parts == self.target:
            self.written[node] = version
        if parts != self.target or node not in self.seen:
            self.seen[node] = version
        relation = version.relation
        table = Table(node, complete=False) if relation is self.undeclared else self.resolver.table(version)
        is_missing = _is_missing(relation, self.resolver.traits)
        return msgspec.structs.replace(table, missing=True) if is_missing else table

    def function_columns(self, name: str) -> tuple[str, ...] | None:
        return self.resolver.functions.columns(name)

    def aggregates(self, name: str) -> bool:
        return self.resolver.functions.aggregates(name)


class Resolver:
    def __init__(
        self,
        timeline: Timeline,
        ids: Ids,
        functions: Declarations,
        old_names: Mapping[tuple[str, str], str],
    ) -> None:
        self.timeline = timeline
        self.traits = timeline.traits
        self.ids = ids
        self.functions = functions
        self.old_names = old_names
        self.first_shapes: dict[Relation, Shape] = {}
        """Each relation's columns before any ALTER."""
        self.definitions: dict[Relation, Filling] = {}
        self.writes: list[Filling] = []
        self.cyclic: list[Relation] = []
        """Those that read a relation which was itself waiting for them."""
        self.diagnostics: list[Diagnostic] = []
        self._tables: dict[Version, Table] = {}
        self._inserts: dict[Relation, list[tuple[Site, Write]]] = {}

    def run(self, progress: Callable[[int, int], None] | None = None) -> None:
        timeline = self.timeline
        for site, write in timeline.writes:
            if target := self._catalog(site, write).undeclared:
                self._inserts.setdefault(target, []).append((site, write))
        total = len(timeline.created) + len(timeline.writes)
        for done, relation in enumerate(timeline.created, 1):
            self.settle(relation)
            if progress:
                progress(done, total)
        for relation in self.cyclic:
            self._attempt(relation, ())
        self._tables.clear()
        for done, (site, write) in enumerate(timeline.writes, len(timeline.created) + 1):
            self._add_write(site, write)
            if progress:
                progress(done, total)

    def shape(self, version: Version) -> Shape:
        first = self.first_shapes.get(version.relation, Shape())
        return changed(first, version.relation.changes[: version.changes], self.traits)

    def table(self, version: Version) -> Table:
        if version in self._tables:
            return self._tables[version]
        node, shape = self.ids.of(version.relation), self.shape(version)
        columns = tuple(
            TableColumn(
                column.name, column.type, self._identity(node, version, column), not column.insertable
            )
            for column in shape.columns
        )
        table = Table(node, columns, shape.complete)
        if version.relation in self.first_shapes:
            self._tables[version] = table
        return table

    def _identity(self, node: str, version: Version, column: DeclaredColumn) -> str:
        last_name = version.fate(column.name, self.traits)[0]
        identity = self.old_names.get((node, last_name), last_name)
        return "" if identity == column.name else identity

    def settle(self, first: Relation) -> None:
        """Work out a relation's columns, depth first but with a stack of our own: chains can be long.

        Only the resolver knows which names are CTEs, so a statement is simply tried, and tried again
        once the relations that it asked for are settled.
        """
        stack: list[Relation] = [first]
        begun: set[Relation] = set()
        while stack:
            relation = stack[-1]
            begun.add(relation)
            awaited = [] if relation in self.first_shapes else self._attempt(relation, begun)
            if awaited:
                stack += awaited
            else:
                begun.discard(stack.pop())

    def _attempt(self, relation: Relation, begun: set[Relation] | tuple[()]) -> list[Relation]:
        """Settle the relation, or else return those that must be settled before."""
        filling = None
        if relation.site and relation.create:
            catalogs = [_Catalog(self, relation.site, making=relation)]
            shape, filling = self._define(relation, relation.create, catalogs[0])
        else:
            shape, catalogs = self._infer(relation)
        awaited = dict.fromkeys(other for catalog in catalogs for other in catalog.awaited)
        if unstarted := [other for other in awaited if other not in begun]:
            return unstarted
        if not shape.complete and relation.stored:
            shape = Shape(distinct((*_stored_columns(relation), *shape.columns), self.traits), True)
        self.first_shapes[relation] = shape
        if filling:
            self.definitions[relation] = filling
            if awaited and begun:
                self.cyclic.append(relation)
        return []

    def _define(self, relation: Relation, create: Create, catalog: _Catalog) -> tuple[Shape, Filling | None]:
        declared = self._declared(create, catalog)
        adds = create.kind == "table" and self.traits.syntax.adds_query_columns
        if create.failure:
            resolution = _failure(create.failure)
        elif (query := create.query) is None:
            return declared, None
        else:
            names = () if adds else tuple(column.name for column in declared.columns)
            resolution = _guarded(lambda: {"": resolve_query(query, query.tree, catalog, names)})[""]
        columns = of_query(
            declared.columns, resolution.columns, adds or bool(resolution.failure), self.traits
        )
        filling = Filling(catalog.site, Version(relation, 0), resolution, catalog.seen, defines=True)
        return Shape(columns, resolution.complete and not resolution.failure), filling

    def _declared(self, create: Create, catalog: _Catalog) -> Shape:
        columns: list[DeclaredColumn] = []
        complete = bool(create.columns)
        for item in create.columns:
            if isinstance(item, LikeTable):
                version = catalog.version(item.name)
                if _is_missing(version.relation, self.traits):
                    self._report_missing(item, catalog.site)
                other = self.shape(version.relation.latest if item.inherits else version)
                columns += copied(other.columns, item, self.traits)
                complete = complete and other.complete
            else:
                columns.append(item)
        return Shape(distinct(columns, self.traits), complete)

    def _report_missing(self, like: LikeTable, site: Site) -> None:
        message = f"there is no table {'.'.join(like.name)}"
        problem = site.located(problem_at(site.piece.text, like.offset, "missing_relation", message))
        if problem not in self.diagnostics:  # A definition may be tried several times.
            self.diagnostics.append(problem)

    def _infer(self, relation: Relation) -> tuple[Shape, list[_Catalog]]:
        """A table that nothing declares has at least the columns that are inserted into it."""
        catalogs, columns = [], []
        for site, write in self._inserts.get(relation, ()):
            catalogs.append(catalog := self._catalog(site, write))
            resolution = self._resolve_write(write, catalog).get(self.ids.of(relation), Resolution())
            columns += [DeclaredColumn(column.name, column.type) for column in resolution.columns]
        return Shape(distinct(columns, self.traits)), catalogs

    def _catalog(self, site: Site, write: Write) -> _Catalog:
        inserts = write.statement and isinstance(write.statement.tree, (exp.Insert, exp.Merge))
        if not (inserts and write.target):
            return _Catalog(self, site, target=write.target)
        target = self.timeline.names.find(write.target, site)[1].relation
        undeclared = None if target.create or target.stored else target
        return _Catalog(self, site, undeclared=undeclared, target=write.target, inserts=True)

    def _resolve_write(self, write: Write, catalog: _Catalog) -> dict[str, Resolution]:
        """By the target's id, which is empty if the statement failed before it could be told."""
        if statement := write.statement:
            found = _guarded(lambda: resolve_writes(statement, catalog))
        else:
            assert write.failure
            found = {"": _failure(write.failure)}
        if "" in found and write.target:
            found[catalog.table(write.target).id] = found.pop("")
        return found

    def _add_write(self, site: Site, write: Write) -> None:
        while True:
            catalog = self._catalog(site, write)
            found = self._resolve_write(write, catalog)
            if not catalog.awaited:
                break
            for relation in catalog.awaited:
                self.settle(relation)
        for node, resolution in found.items():
            if target := catalog.written.get(node) or catalog.seen.get(node):
                self.settle(target.relation)
                self.writes.append(Filling(site, target, resolution, catalog.seen))
            else:
                self.diagnostics += map(site.located, resolution.diagnostics)

    def fillings(self) -> Iterator[Filling]:
        yield from self.definitions.values()
        yield from self.writes


def _is_missing(relation: Relation, traits: Traits) -> bool:
    return (
        not (relation.create or relation.stored) and relation.name.database in traits.syntax.empty_databases
    )


def _stored_columns(relation: Relation) -> list[DeclaredColumn]:
    columns = relation.stored.columns if relation.stored else ()
    return [DeclaredColumn(column.name, column.type, insertable=not column.generated) for column in columns]


def _failure(diagnostic: Diagnostic) -> Resolution:
    return Resolution(complete=False, diagnostics=(diagnostic,), failure=diagnostic.code)


def _guarded(resolve: Callable[[], dict[str, Resolution]]) -> dict[str, Resolution]:
    try:
        return resolve()
    except RecursionError:
        return {"": _failure(too_large())}
    except Exception as error:  # noqa: BLE001 - one statement mustn't cost the others
        return {"": _failure(diagnose("internal_error", f"resolving the SQL failed: {error!r}", line=1))}
