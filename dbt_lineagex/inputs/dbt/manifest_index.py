"""A manifest and the warehouse's tables -> a project."""

from __future__ import annotations

import re
from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import About, Freshness, NodeKind
from dbt_lineagex.data.project import Declaration, Name, Project, ReaderDeclaration, StoredTable
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.inputs.dbt.artefacts import Manifest, ManifestNode
from dbt_lineagex.inputs.dbt.build_inputs import BuildInputFinder
from dbt_lineagex.inputs.dbt.config import Configuration
from dbt_lineagex.inputs.dbt.config_keys import snapshot_of
from dbt_lineagex.inputs.dbt.configurations import Configurations
from dbt_lineagex.inputs.dbt.constraints import constraint_readers
from dbt_lineagex.inputs.dbt.data_tests import DataTests
from dbt_lineagex.inputs.dbt.declared_keys import DeclaredKeys
from dbt_lineagex.inputs.dbt.dependants import exposures_of, functions_of
from dbt_lineagex.inputs.dbt.documentation import about, path_of, selectors
from dbt_lineagex.inputs.dbt.injected import injected_root
from dbt_lineagex.inputs.dbt.namer import Namer, files_of
from dbt_lineagex.inputs.dbt.node_files import NodeFiles
from dbt_lineagex.inputs.dbt.project_file import ProjectFile
from dbt_lineagex.inputs.dbt.unit_tests import unit_tests_of
from dbt_lineagex.sql.dialects import find_traits, traits_of
from dbt_lineagex.sql.traits import Traits

# dbt-oracle has its own, as Oracle's names can't start with an underscore.
_CTE_NAMES = ("__dbt__cte__{}", "dbt__cte__{}__")
_PASTED_CTE = re.compile(r"(dbt__cte__[\w$]+) as \(")


class ManifestIndex:
    """A project's relations and their names: all that a manifest says, but for the compiled SQL."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.adapter = manifest.metadata.adapter_type or ""
        self.traits: Traits = find_traits(self.adapter) or traits_of("ansi")
        self.nodes = manifest.relations()
        namer = Namer(self.traits, self.nodes.values())
        self.names = {key: namer.name(node) for key, node in self.nodes.items()}
        self.roots = manifest.sources.keys() | {key for key, node in self.nodes.items() if node.is_injected}
        """What the project reads and doesn't build."""
        self.data_tests = DataTests(manifest, self.nodes)
        self._ephemeral = {key for key, node in self.nodes.items() if node.is_ephemeral}

    def require_sql(self, compiled: Collection[str], path: Path) -> None:
        if not compiled and any(node.has_query for node in self.nodes.values()):
            raise InputError(f"{path} has no compiled SQL; run `dbt compile` first.")

    def project(
        self,
        sql: Mapping[str, str],
        tables: Mapping[Name, StoredTable],
        *,
        test_sql: Mapping[str, str] | None = None,
        stale: Collection[str] = (),
        project_dir: Path | None = None,
        project_file: ProjectFile | None = None,
        diagnostics: Iterable[Diagnostic] = (),
        cache: Cache | None = None,
    ) -> Project:
        cache = cache or Cache()
        selector, finder = selectors(self.nodes), BuildInputFinder(self.manifest, project_file, cache)
        configurations = Configurations(self.manifest, self.nodes, finder, self.traits, cache)
        configuration = configurations.of_relations(
            {key: tables.get(name) for key, name in self.names.items()}
        )
        declared, files = DeclaredKeys(self.manifest, self.nodes, self.traits), NodeFiles(project_dir)
        declarations = tuple(
            injected_root(key, self.names[key], node.package_name)
            if node.is_injected
            else Declaration(
                key=key,
                kind=cast("NodeKind", "source" if key in self.manifest.sources else node.resource_type),
                name=self.names[key],
                about=about(key, node, selector[key], files.seed_checksum(node), configuration[key]),
                sql=sql.get(key) if node.has_query else None,
                template=node.raw_code,
                lines_above=files.lines_above(node),
                language=node.language,
                freshness=_freshness(node, key in sql, key in stale),
                depends_on=tuple(sorted(self.nodes.keys() & node.depends_on.nodes)),
                inlined=self.inlined(node, sql.get(key, "")),
                documented=configuration[key].documented,
                header=files.seed_header(node, self.traits) if node.resource_type == "seed" else None,
                files=files_of(node.relation_name),
                snapshot=snapshot_of(node),
                keys=declared.of(key, node, configuration[key].constrained),
                replaced_by=declared.replaced_by(node),
            )
            for key, node in self.nodes.items()
        )
        return Project(
            dialect=self.traits.name,
            name=self.manifest.metadata.project_name or "",
            database=self._usual_database,
            declarations=(*declarations, *self._semantic_layer(project_dir)),
            catalog=tuple(
                tables[name] for name in sorted(tables, key=lambda n: (n.database, n.schema, n.table))
            ),
            readers=tuple(self._readers(test_sql or {}, configurations, configuration)),
            exposures=exposures_of(self.manifest),
            functions=functions_of(self.manifest),
            diagnostics=(*self._dialect_warnings(), *diagnostics),
            build_inputs=finder.build_inputs(),
        )

    def _semantic_layer(self, project_dir: Path | None) -> list[Declaration]:
        """Most projects have none, and needn't import its dozen modules."""
        parts = self.manifest.semantic_models, self.manifest.metrics, self.manifest.saved_queries
        if not (any(parts) or any(node.time_spine for node in self.nodes.values())):
            return []
        from dbt_lineagex.inputs.dbt.semantic.declarations import semantic_declarations

        return semantic_declarations(self.manifest, self.nodes, self.traits, project_dir)

    def _readers(
        self,
        test_sql: Mapping[str, str],
        configurations: Configurations,
        of_relations: Mapping[str, Configuration],
    ) -> Iterator[ReaderDeclaration]:
        queries = {key: self._test_query(key, sql) for key, sql in test_sql.items()}
        tests = chain(
            self.data_tests.declarations(queries), unit_tests_of(self.manifest.unit_tests, self.nodes)
        )
        for key, test in tests:
            yield replace(test, reader=configurations.with_test_configuration(key, test.reader))
        for key, configuration in of_relations.items():
            yield from configuration.readers
            yield from constraint_readers(key, configuration.constrained, self.nodes, self.adapter)
        yield from configurations.templates.of_no_relation()

    def _test_query(self, key: str, sql: str) -> Declaration:
        test = self.manifest.nodes[key]
        return Declaration(
            key=key,
            kind="model",
            name=Name(self._usual_database, "dbt_test", key),
            about=About(dbt_ids=(key,), path=path_of(test)),
            sql=sql,
            template="" if test.test_metadata else test.raw_code,
            depends_on=tuple(sorted(key for key in test.depends_on.nodes if key in self.nodes)),
            inlined=self.inlined(test, sql),
        )

    def places(self) -> list[str]:
        """The databases and schemas that it builds in."""
        built = (name for key, name in self.names.items() if key not in self.roots)
        return sorted({f"{name.database}.{name.schema}" for name in built})

    def ephemeral_parents(self, node: ManifestNode) -> list[str]:
        """The ephemeral models that dbt pastes into this one, theirs included."""
        ephemeral = self._ephemeral.intersection
        if not (own := ephemeral(node.depends_on.nodes)):
            return []
        return sorted(reachable(own, lambda key: ephemeral(self.nodes[key].depends_on.nodes)))

    def with_pasted(self, node: ManifestNode) -> list[ManifestNode]:
        """All whose code is in its compiled SQL."""
        return [node, *(self.nodes[key] for key in self.ephemeral_parents(node))]

    def parents(self, node: ManifestNode) -> dict[str, ManifestNode]:
        """The relations that its compiled SQL names: its own parents, and its ephemeral parents'."""
        keys = [key for model in self.with_pasted(node) for key in model.depends_on.nodes]
        return {key: self.nodes[key] for key in keys if key in self.nodes and key not in self._ephemeral}

    def inlined(self, node: ManifestNode, sql: str) -> tuple[tuple[str, str], ...]:
        """The CTEs that are ephemeral models. Stale SQL may have some that the node no longer depends on."""
        if "dbt__cte__" not in sql:
            return ()
        models = ChainMap(self._by_cte(self.ephemeral_parents(node)), self._all_by_cte)
        # A pattern that starts with a literal is found far faster, so the prefix is tried afterwards.
        ctes = (prefix + name for name in _PASTED_CTE.findall(sql) for prefix in ("__", ""))
        return tuple({cte: models[cte] for cte in ctes if cte in models}.items())

    @cached_property
    def _all_by_cte(self) -> dict[str, str]:
        return self._by_cte(sorted(self._ephemeral))

    def _by_cte(self, keys: list[str]) -> dict[str, str]:
        # The CTE is named after the alias in later versions of dbt, and after the model in earlier ones.
        names = {self.nodes[key].name: key for key in keys} | {self.nodes[key].alias: key for key in keys}
        return {pattern.format(name): key for name, key in names.items() for pattern in _CTE_NAMES}

    @cached_property
    def _usual_database(self) -> str:
        built = Counter(name.database for key, name in self.names.items() if key not in self.roots)
        return built.most_common(1)[0][0] if built else ""

    def _dialect_warnings(self) -> list[Diagnostic]:
        if find_traits(self.adapter):
            return []
        message = f"the dialect of adapter {self.adapter!r} isn't known, so the SQL is read as ANSI SQL"
        return [diagnose("unknown_dialect", message)]


def _freshness(node: ManifestNode, compiled: bool, stale: bool) -> Freshness:
    if node.has_query and not compiled:
        return "uncompiled"
    return "stale" if stale else "current"
