"""Resolve a dbt project's models, each after its declared parents and whatever else its SQL reads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import astuple, replace

from dbt_lineagex.analyze.column_lists import YamlColumn, readable_columns, table_columns
from dbt_lineagex.analyze.cycles import find_cycles
from dbt_lineagex.analyze.dbt.fragments import Fragments, unknown_table
from dbt_lineagex.analyze.dbt.namespace import DbtNamespace, documented_types
from dbt_lineagex.analyze.dbt.snapshots import with_meta_columns
from dbt_lineagex.analyze.dbt.sql_headers import context_of, sql_headers
from dbt_lineagex.analyze.dbt.stated_sources import with_stated_sources
from dbt_lineagex.analyze.engine import Engine
from dbt_lineagex.analyze.node_spec import ColumnList, NodeSpec
from dbt_lineagex.analyze.queries import Find, Query
from dbt_lineagex.analyze.relation_keys import for_readers, grain, keys_of
from dbt_lineagex.analyze.relation_names import node_ids, with_final_ids
from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.cache.workers import helped
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.project import Declaration, Name, Project, Snapshot, StoredColumn
from dbt_lineagex.data.resolution import Resolution, Table
from dbt_lineagex.sql.traits import Traits


def analyze_models(
    project: Project,
    traits: Traits,
    old_names: Mapping[Key, str],
    progress: Progress | None,
    cache: Cache,
    sql_only: bool,
) -> tuple[list[NodeSpec], Models]:
    """A spec for each node, and the resolved models, for what reads them."""

    def resolve(ids: dict[Name, str]) -> tuple[list[NodeSpec], Models]:
        namespace = DbtNamespace(project, traits, ids)
        models = Models(namespace, cache, sql_only=sql_only, old_names=old_names)
        models.resolve(sorted(node for node, builder in namespace.builders.items() if builder.sql), progress)
        return models.specs(namespace.builders), models

    return with_final_ids((), node_ids, resolve)


class Models:
    def __init__(
        self, namespace: DbtNamespace, cache: Cache, *, sql_only: bool, old_names: Mapping[Key, str]
    ) -> None:
        self.namespace = namespace
        self._traits = namespace.traits
        self._cache = cache
        self._sql_only = sql_only
        self._verbatim = frozenset(namespace.project.verbatim)
        self._old_names: dict[str, dict[str, str]] = {}
        for (node, column), old_name in old_names.items():
            self._old_names.setdefault(node, {})[column] = old_name
        self._specs: dict[str, NodeSpec] = {}
        """Of the declared nodes that have been asked for."""
        headers = sql_headers(namespace.project, self._traits)
        self._headers = {namespace.ids[key]: text for key, text in headers.items() if key in namespace.ids}
        self._tables: dict[str, Table] = {}
        self._engine = Engine(self._task, self._traits, namespace.project.functions, cache)
        self._environment = digest((self._traits.name, *namespace.project.functions))
        self.fragments = Fragments(self._resolve_at_once, self._traits)

    def digests(self) -> dict[str, bytes]:
        """Of all that each node's result depends on, apart from other nodes."""
        digests = {node: self.namespace.digest_of(node) for node in self.namespace.builders}
        return digests | {node: digest((digests[node], header)) for node, header in self._headers.items()}

    def resolve(self, nodes: Sequence[str], progress: Progress | None) -> None:
        """These, and all that they read."""
        for done, _ in enumerate(helped(lambda node: self._engine.run([node]), nodes, self._cache), 1):
            if progress:
                progress(done, len(nodes))

    def spec(self, node: str) -> NodeSpec:
        if node not in self._specs and node in self.namespace.builders:
            self._specs[node] = self.namespace.spec(node)
        return self._specs.get(node) or self.namespace.undeclared[node]

    def table(self, node: str) -> Table:
        if node not in self._tables:
            self._tables[node] = self._table(self.spec(node))
        return self._tables[node]

    def resolve_test(self, test: Declaration) -> Resolution:
        """A relation that only a test names doesn't become a node."""

        def find(parts: tuple[str, ...]) -> tuple[Table, str | None]:
            node = self.namespace.find_known(parts, test)
            return self.table(node) if node else unknown_table(parts), node

        return self._resolve_at_once(Query(test.sql or "", inlined=self.namespace.inlined(test)), "", find)

    def with_header(self) -> Collection[str]:
        return self._headers.keys()

    def specs(self, nodes: Iterable[str] = ()) -> list[NodeSpec]:
        """Of these and all that have been resolved. An undeclared relation counts only if one reads it."""
        for node in nodes:
            self.spec(node)
        resolved = [spec for spec in self._specs.values() if not spec.resolution.failure]
        # An incremental model reads itself, and that is no cycle.
        reads = {spec.id: set(spec.resolution.tables) - {spec.id} for spec in resolved}
        cycles = find_cycles(reads, {spec.id: spec.depends_on for spec in resolved})
        specs = {table: self.spec(table) for read in reads.values() for table in read} | self._specs
        for node, cycle in cycles.items():
            specs[node] = replace(specs[node], diagnostics=(*specs[node].diagnostics, cycle))
        in_python = [spec for spec in self._specs.values() if spec.resolution.failure == "python_model"]
        return list(
            (specs | {spec.id: self._with_stated_sources(specs[spec.id]) for spec in in_python}).values()
        )

    def _query(self, spec: NodeSpec) -> Query:
        inlined = self.namespace.inlined(self.namespace.builders[spec.id])
        verbatim = not self._verbatim.isdisjoint(spec.about.dbt_ids[:1])
        header = self._headers.get(spec.id, "")
        key = digest(
            (self._environment, spec.id, spec.sql_hash, sorted(inlined), verbatim, header, spec.template)
        )
        return Query(
            spec.sql,
            inlined=inlined,
            verbatim=verbatim,
            in_context=context_of(header),
            template=spec.template,
            key=key,
        )

    def _task(self, node: str) -> Iterator[str]:
        if node not in self.namespace.builders:
            return
        spec = self.spec(node)
        yield from spec.depends_on  # A Python model has no query, but its stated sources need its parents.
        if spec.sql:
            find, take = partial(self._find, node), partial(self._take, node)
            yield from self._engine.query(self._query(spec), find, take)

    def _find(self, reader: str, parts: tuple[str, ...]) -> tuple[Table, str]:
        node = self.namespace.find(parts, self.namespace.builders[reader])
        return self.table(node), node

    def _resolve_at_once(self, query: Query, owner: str, find: Find[str]) -> Resolution:
        """For SQL that builds nothing."""
        header = self._headers.get(owner, "")  # A merge's predicates may name its variables.
        query.in_context = context_of(header)
        query.key = digest((self._environment, "reader", owner, query.sql, sorted(query.inlined), header))
        results: list[Resolution] = []
        self._engine.run(self._engine.query(query, find, results.append))
        return results[0]

    def _table(self, spec: NodeSpec) -> Table:
        types = {} if spec.listed.complete else documented_types(spec.documented, self._traits)
        selected = [StoredColumn(c.name, c.type or types.get(c.name, "")) for c in spec.resolution.columns]
        made = ColumnList(tuple(selected), spec.is_model and spec.resolution.complete)
        readable = readable_columns(made, spec.listed, self._traits, sql_only=self._sql_only)
        old_names = self._old_names.get(spec.id, {})
        identity = old_names.get("") or next(iter(spec.about.dbt_ids), "")
        keys = for_readers(grain(keys_of(spec), (c.name for c in readable.columns), self._traits), spec.id)
        columns = table_columns(readable, old_names, dict(spec.resolution.shapes))
        if not readable.complete and (doubted := self._only_documented(spec)):
            columns = tuple(YamlColumn(*astuple(c)) if c.name in doubted else c for c in columns)
        return Table(
            spec.id,
            columns,
            readable.complete,
            identity,
            keys=keys,
            lists_constraints=not _may_have_keys(spec),
        )

    def _only_documented(self, spec: NodeSpec) -> set[str]:
        """The names that its own YAML gives it, and those that a star brings from a parent's."""
        if not spec.resolution.columns:
            return {column.name for column in spec.listed.columns}
        parents = filter(None, map(self._tables.get, spec.resolution.tables))
        theirs = {(table.id, c.name) for table in parents for c in table.columns if type(c) is YamlColumn}
        named = {(read.node, read.column) for read in spec.resolution.reads}
        copied = ((c.name, {(edge.node, edge.column) for edge in c.direct}) for c in spec.resolution.columns)
        return {name for name, sources in copied if sources and sources <= theirs - named}

    def _take(self, node: str, resolution: Resolution) -> None:
        spec = self.namespace.spec(node)
        if resolution.failure:
            resolution = replace(resolution, tables=spec.resolution.tables)
        else:
            if spec.presence == "documented":
                spec = replace(spec, listed=ColumnList(), presence="both")
            if self._traits.may_fold_quoted and not self._sql_only:
                resolution = _as_stored(resolution, spec)
            if spec.kind == "snapshot":
                config = self.namespace.builders[node].snapshot or Snapshot()
                resolved = replace(spec, resolution=resolution)
                resolution = with_meta_columns(resolved, config, self.fragments, self._traits)
        del self._specs[node]  # It moves to the end, for `find_cycles`.
        self._specs[node] = replace(spec, resolution=resolution)
        self._tables.pop(node, None)

    def _with_stated_sources(self, model: NodeSpec) -> NodeSpec:
        keys = self.namespace.builders[model.id].depends_on
        parents = {key: self.table(self.namespace.ids[key]) for key in keys if key in self.namespace.ids}
        return with_stated_sources(model, parents, self.fragments, self._traits)


def _as_stored(resolution: Resolution, spec: NodeSpec) -> Resolution:
    """A table that has TOTAL where its SQL says "Total" is on an account that folds quoted names."""
    stored = {column.name for column in spec.listed.columns}
    unmade = stored - {column.name for column in resolution.columns}
    columns = (
        replace(c, name=c.name.upper()) if c.name not in stored and c.name.upper() in unmade else c
        for c in resolution.columns
    )
    return replace(resolution, columns=tuple(columns)) if unmade else resolution


def _may_have_keys(spec: NodeSpec) -> bool:
    """dbt gives a table keys only by a contract's constraints, by a hook or by indexes."""
    is_dbts_own = spec.about.materialization in ("view", "ephemeral", "table", "incremental", "seed")
    return not is_dbts_own or not spec.about.settings.keys().isdisjoint(("contract", "post-hook", "indexes"))
