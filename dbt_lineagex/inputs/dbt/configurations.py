"""What each node's config, columns and Jinja amount to. That is slow to work out, so it is cached."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import starmap

from msgspec.structs import replace

from dbt_lineagex.cache.store import Cache
from dbt_lineagex.cache.workers import helped
from dbt_lineagex.data.lineage import NestedField, Reader
from dbt_lineagex.data.project import DocumentedColumn, StoredTable
from dbt_lineagex.data.setting_names import AS_WRITTEN, split_setting
from dbt_lineagex.inputs.dbt.artefact_files import columns_of, configured
from dbt_lineagex.inputs.dbt.artefacts import Manifest, ManifestNode
from dbt_lineagex.inputs.dbt.build_inputs import BuildInputFinder
from dbt_lineagex.inputs.dbt.config import Configuration
from dbt_lineagex.inputs.dbt.config_keys import config_readers
from dbt_lineagex.inputs.dbt.constraints import constrained
from dbt_lineagex.inputs.dbt.documentation import documented_columns
from dbt_lineagex.inputs.dbt.templates import Templates
from dbt_lineagex.sql.secrets import any_secret, mask_setting
from dbt_lineagex.sql.traits import Traits


class Configurations:
    def __init__(
        self,
        manifest: Manifest,
        relations: Mapping[str, ManifestNode],
        finder: BuildInputFinder,
        traits: Traits,
        cache: Cache,
    ) -> None:
        self._manifest = manifest
        self._relations = relations
        self._finder = finder
        self._traits = traits
        self._cache = cache
        self.templates = Templates(manifest, relations, traits.syntax)
        self._read_in_batches = {
            key for node in relations.values() if node.is_microbatch for key in node.depends_on.nodes
        }

    def of_relations(self, tables: Mapping[str, StoredTable | None]) -> dict[str, Configuration]:
        keys = [key for key, node in self._relations.items() if not node.is_injected]
        found = zip(
            keys, helped(lambda key: self._of_relation(key, tables[key]), keys, self._cache), strict=True
        )
        return {key: self._finder.followed(key, self._relations[key], one) for key, one in found}

    def with_test_configuration(self, key: str, test: Reader) -> Reader:
        """A data test or a unit test, by its key in the manifest."""
        node, package = self._manifest.nodes.get(key), key.partition(".")[2].partition(".")[0]
        code = node.raw_code if node else ""
        found = self._cache.remembered(
            ("test config", self._finder.environment, key, code, self._manifest.configured.get(key)),
            Configuration,
            lambda: self._finder.of_test(configured(self._manifest, key), code, package),
            _has_secret_setting,
        )
        self._finder.follow(found.build_inputs, package)
        return replace(test, settings=found.settings, build_inputs=found.build_inputs)

    def _of_relation(self, key: str, table: StoredTable | None) -> Configuration:
        node = replace(self._relations[key], compiled_code=None)  # It has no say here.
        parents = [parent for parent in node.depends_on.nodes if parent in self._relations]
        is_batched = key in self._read_in_batches
        stored = table.columns if table and self._traits.dotted_fields else ()
        dotted = [column.name for column in stored if "." in column.name]

        def work() -> Configuration:
            written, adapter = configured(self._manifest, key), self._manifest.metadata.adapter_type or ""
            readers = (
                *config_readers(key, node, written.config, adapter, is_batched),
                *self.templates.of_relation(key, node, written.config),
            )
            columns = columns_of(self._manifest, key, written)
            return replace(
                self._finder.of_relation(node, written),
                readers=readers,
                documented=documented_columns(node, columns, dotted, self._traits),
                constrained=constrained(node, columns),
            )

        def is_secret(found: Configuration) -> bool:
            """A template's words have lost the context that tells a secret, so their sources are searched."""
            code = self.templates.code_behind(node)
            return (
                _has_secret_setting(found)
                or _has_secret_column(found.documented)
                or any(self._cache.holds_secret(one, self._traits) for one in code)
            )

        inputs = self._finder.environment, key, node, self._manifest.configured.get(key), parents
        return self._cache.remembered(("config", *inputs, is_batched, dotted), Configuration, work, is_secret)


def _has_secret_setting(found: Configuration) -> bool:
    return any(starmap(_is_secret, found.settings.items()))


def _has_secret_column(columns: Sequence[DocumentedColumn]) -> bool:
    described: list[DocumentedColumn | NestedField] = [*columns]
    described += (field for column in columns for field in column.fields)
    texts = [text for one in described for text in (one.description, one.type, *one.tags) if text]
    metas = [one.meta for one in described if one.meta]
    return any_secret([*(column.name for column in columns), *texts], metas)


@lru_cache(maxsize=4096)  # Most nodes share theirs with many others.
def _is_secret(name: str, text: str) -> bool:
    return mask_setting(text, split_setting(name)[1].removesuffix(AS_WRITTEN)) != text
