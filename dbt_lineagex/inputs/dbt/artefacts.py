"""The few fields of dbt's artefacts that lineage needs. The decoder skips the rest unread.

The names are dbt's, on disk and in memory alike, so the hook converts its live manifest to the same types.
"""

import hashlib
from typing import Any

import msgspec


class Part(msgspec.Struct, frozen=True, gc=False):
    """A piece of an artefact. Every field has a default, as every version of dbt lacks some."""


def _empty() -> Any:
    return msgspec.field(default_factory=dict)


def project_id(name: str) -> str:
    return hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()


class Metadata(Part, frozen=True):
    dbt_schema_version: str = ""
    adapter_type: str | None = None
    project_name: str | None = None
    project_id: str | None = None
    invocation_id: str | None = None
    generated_at: str | None = None


class DependsOn(Part, frozen=True):
    nodes: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()


class Contract(Part, frozen=True):
    enforced: bool | None = None


class Checksum(Part, frozen=True):
    name: str = ""
    checksum: str = ""


class Labelled(Part, frozen=True):
    tags: tuple[str, ...] | str | None = None
    meta: dict[Any, Any] | None = None


class Config(Labelled, frozen=True):
    materialized: str | None = None
    incremental_strategy: str | None = None
    incremental_predicates: Any = None
    predicates: Any = None
    delimiter: str | None = None
    quote_columns: Any = None
    enabled: Any = None
    where: Any = None
    fail_calc: Any = None
    severity: Any = None
    error_if: Any = None
    type: Any = None
    contract: Contract | None = None
    unique_key: Any = None
    updated_at: Any = None
    hard_deletes: Any = None
    snapshot_meta_column_names: Any = None


class Constraint(Part, frozen=True):
    type: Any = None
    columns: tuple[str, ...] | None = None
    expression: str | None = None
    to: str | None = None
    to_columns: tuple[str, ...] | None = None


class ManifestColumn(Labelled, frozen=True):
    name: str = ""
    description: str | None = None
    data_type: str | None = None
    quote: bool | None = None
    constraints: tuple[Constraint, ...] = ()
    granularity: Any = None
    config: Labelled | None = None


class CustomGranularity(Part, frozen=True):
    name: str = ""
    column_name: str | None = None


class TimeSpineConfig(Part, frozen=True):
    standard_granularity_column: str = ""
    custom_granularities: tuple[CustomGranularity, ...] = ()


class GenericTest(Part, frozen=True):
    name: str = ""
    namespace: str | None = None
    kwargs: dict[str, Any] = _empty()


class RelationName(Part, frozen=True):
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    relation_name: str | None = None


class ManifestEntry(RelationName, frozen=True):
    name: str = ""
    package_name: str = ""
    original_file_path: str = ""
    description: str | None = None
    tags: tuple[str, ...] | str | None = None
    meta: dict[Any, Any] | None = None
    config: Config = Config()
    depends_on: DependsOn = DependsOn()


class ManifestNode(ManifestEntry, frozen=True):
    """A model, seed, snapshot, source or test. Its columns are in `Manifest.configured`."""

    resource_type: str = ""
    fqn: tuple[str, ...] = ()
    version: str | int | float | None = None
    language: str = "sql"
    checksum: Checksum = Checksum()
    raw_code: str = ""
    compiled_code: str | None = None
    unrendered_config: dict[str, Any] = _empty()
    root_path: str | None = None
    patch_path: str | None = None
    """The YAML file that describes it, as `package://path`."""
    source_name: str = ""
    identifier: str | None = None
    deferred: bool = False
    """Before dbt 1.8, `--defer` replaces a node with the other environment's and sets this."""
    defer_relation: RelationName | None = None
    test_metadata: GenericTest | None = None
    column_name: str | None = None
    attached_node: str | None = None
    latest_version: str | int | float | None = None
    constraints: tuple[Constraint, ...] = ()
    freshness: Any = None
    loaded_at_field: str | None = None
    loaded_at_query: str | None = None
    time_spine: TimeSpineConfig | None = None

    @property
    def is_ephemeral(self) -> bool:
        return self.config.materialized == "ephemeral"

    @property
    def is_microbatch(self) -> bool:
        return self.config.materialized == "incremental" and self.config.incremental_strategy == "microbatch"

    @property
    def is_injected(self) -> bool:
        """It is of another project. dbt-loom passes that one's seeds and snapshots off as models too."""
        has_code = self.original_file_path or self.raw_code or self.compiled_code
        return self.resource_type == "model" and not has_code

    @property
    def hides_code(self) -> bool:
        """dbt v2 leaves the code out of the manifest, so only the checksum tells an edit."""
        return self.raw_code == "--placeholder--"

    @property
    def has_query(self) -> bool:
        return self.resource_type in ("model", "snapshot") and self.language == "sql" and not self.is_injected


class Fixture(Part, frozen=True):
    input: str = ""
    rows: Any = None
    """A list of mappings, or else text in this `format`."""
    format: Any = None


class UnitTest(ManifestEntry, frozen=True):
    given: tuple[Fixture, ...] = ()
    expect: Fixture = Fixture()
    overrides: Any = None
    version: str | int | float | None = None


class Macro(Part, frozen=True):
    package_name: str = ""
    original_file_path: str = ""
    macro_sql: str = ""
    depends_on: DependsOn = DependsOn()


class Owner(Part, frozen=True):
    name: str | None = None
    email: tuple[str, ...] | str | None = None


class ManifestExposure(ManifestEntry, frozen=True):
    type: str | None = None
    label: str | None = None
    url: str | None = None
    owner: Owner = Owner()


class Argument(Part, frozen=True):
    name: str = ""
    data_type: str | None = None


class ManifestFunction(ManifestEntry, frozen=True):
    language: str = "sql"
    raw_code: str = ""
    arguments: tuple[Argument, ...] = ()
    returns: Argument = Argument()


Definition = dict[str, Any]
"""A semantic model, metric or saved query. It is kept whole, since even a key that we don't know counts."""


def parents_of(definition: Definition) -> list[str]:
    match definition:
        case {"depends_on": {"nodes": list(nodes)}}:
            return list(map(str, nodes))
    return []


class Configured(Part, frozen=True):
    """A second view of any resource, with every key of its config and its columns, known to us or not."""

    config: dict[str, Any] = _empty()
    unrendered_config: dict[str, Any] = _empty()
    columns: dict[str, dict[str, Any]] = _empty()
    test_metadata: dict[str, Any] | None = None
    meta: Any = None
    access: Any = None
    constraints: Any = None
    # A source's
    unrendered_database: Any = None
    unrendered_schema: Any = None
    source_meta: Any = None
    external: Any = None
    freshness: Any = None
    loaded_at_field: Any = None
    loaded_at_query: Any = None
    # A unit test's
    given: Any = None
    expect: Any = None
    overrides: Any = None
    versions: Any = None
    # A function's
    arguments: Any = None
    returns: Any = None
    overloads: Any = None


CONFIGURED_RESOURCES = ("nodes", "sources", "unit_tests", "functions")


class Manifest(Part, frozen=True):
    metadata: Metadata = Metadata()
    nodes: dict[str, ManifestNode] = _empty()
    sources: dict[str, ManifestNode] = _empty()
    macros: dict[str, Macro] = _empty()
    unit_tests: dict[str, UnitTest] = _empty()
    exposures: dict[str, ManifestExposure] = _empty()
    functions: dict[str, ManifestFunction] = _empty()
    metrics: dict[str, Definition] = _empty()
    semantic_models: dict[str, Definition] = _empty()
    saved_queries: dict[str, Definition] = _empty()
    configured: dict[str, Any] = _empty()
    """No key of dbt's. By dbt id, a `Configured`, perhaps still as JSON: ask `artefact_files.configured`."""
    read_from: str = "dbt's manifest"
    """Nor is this. Its file, to name in an error."""

    @property
    def project_id(self) -> str:
        """The MD5 of the project's name, which is all that dbt records of it before 1.6."""
        name = self.metadata.project_name
        return project_id(name) if name else self.metadata.project_id or ""

    def relation_names(self) -> dict[str, str]:
        return {key: node.relation_name for key, node in self.nodes.items() if node.relation_name}

    def deferred_relations(self) -> dict[str, str]:
        others = {key: node.defer_relation for key, node in self.nodes.items() if node.defer_relation}
        return {key: other.relation_name for key, other in others.items() if other.relation_name}

    def relations(self) -> dict[str, ManifestNode]:
        """Models, seeds, snapshots and sources, by id. dbt's own order changes with partial parsing."""
        built = {k: n for k, n in self.nodes.items() if n.resource_type in ("model", "seed", "snapshot")}
        if injected := {key for key, node in built.items() if node.is_injected}:
            # dbt-loom injects the whole of the other project. Only what this one reads is kept.
            own = (node for node in self.nodes.values() if not node.is_injected)
            readers = (*own, *self.exposures.values())
            unread = injected.difference(*(reader.depends_on.nodes for reader in readers))
            unread = unread.difference(*map(parents_of, self.semantic_models.values()))
            built = {key: node for key, node in built.items() if key not in unread}
        return dict(sorted((built | self.sources).items()))


class CatalogColumn(Part, frozen=True):
    name: str = ""
    type: str = ""
    index: float = 0


class CatalogName(Part, frozen=True):
    database: str | None = None
    schema: str = ""
    name: str = ""
    type: str = ""


class CatalogEntry(Part, frozen=True):
    metadata: CatalogName = CatalogName()
    columns: dict[str, CatalogColumn] = _empty()


class CatalogFile(Part, frozen=True):
    metadata: Metadata = Metadata()
    nodes: dict[str, CatalogEntry] = _empty()
    sources: dict[str, CatalogEntry] = _empty()


class RunResult(Part, frozen=True):
    unique_id: str = ""
    status: str = ""


class RunResults(Part, frozen=True):
    metadata: Metadata = Metadata()
    results: tuple[RunResult, ...] = ()
    args: dict[str, Any] = _empty()

    def statuses(self) -> dict[str, str]:
        return {result.unique_id: result.status for result in self.results}
