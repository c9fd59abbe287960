"""The keys that a dbt project declares: by tests, by constraints and by `unique_key`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.data.grain import KeyBasis, UniqueKey
from dbt_lineagex.inputs.dbt.artefacts import Manifest, ManifestColumn, ManifestNode
from dbt_lineagex.inputs.dbt.config import texts_in
from dbt_lineagex.inputs.dbt.config_keys import snapshot_of, strategy_of
from dbt_lineagex.inputs.dbt.constraints import enforced_constraints
from dbt_lineagex.inputs.dbt.data_tests import tested_relation
from dbt_lineagex.sql.names import is_identifier, unquote
from dbt_lineagex.sql.traits import Traits

# For each test, whether it lets rows with a null repeat. The last three are dbt_constraints' and
# dbt_expectations'.
_UNIQUE_TESTS = {
    "unique": True,
    "unique_combination_of_columns": False,
    "primary_key": False,
    "unique_key": True,
    "expect_column_values_to_be_unique": True,
    "expect_compound_columns_to_be_unique": True,
}
_COLUMN_ARGUMENTS = ("combination_of_columns", "column_list", "column_names", "column_name")
_STRICT = {"severity": "error", "error_if": "!=0", "fail_calc": "count(*)", "enabled": "true", "where": ""}
"""With any other config, a build may pass although there are duplicates."""


class DeclaredKeys:
    def __init__(self, manifest: Manifest, relations: Mapping[str, ManifestNode], traits: Traits) -> None:
        self._adapter = manifest.metadata.adapter_type or ""
        self._traits = traits
        self._tested: defaultdict[str, list[UniqueKey]] = defaultdict(list)
        self._not_null: defaultdict[str, set[str]] = defaultdict(set)
        for test in manifest.nodes.values():
            if test.test_metadata and test.test_metadata.name in (*_UNIQUE_TESTS, "not_null"):
                self._add_test(test, tested_relation(test, relations))

    def of(
        self, key: str, node: ManifestNode, constrained: Sequence[ManifestColumn]
    ) -> tuple[UniqueKey, ...]:
        keys, not_null = sorted(self._tested.get(key, ()), key=_basis), set(self._not_null.get(key, ()))
        for kind, names in enforced_constraints(node, constrained):
            columns = self._names(names)
            if kind in ("primary_key", "not_null"):
                not_null.update(columns)
            if kind in ("primary_key", "unique") and columns and not self._traits.primary_key_only_sorts:
                keys.append(
                    UniqueKey(columns, columns, (KeyBasis("constraint", name=kind.replace("_", " ")),))
                )
        keys += self._of_unique_key(node)
        return tuple(
            replace(one, nullable=tuple(n for n in one.nullable if n not in not_null)) for one in keys
        )

    def replaced_by(self, node: ManifestNode) -> tuple[str, ...]:
        """The `unique_key` of a delete+insert, which inserts as many rows for a value as its query gives."""
        return self._unique_key(node, "delete+insert")

    def _add_test(self, test: ManifestNode, tested: str) -> None:
        assert test.test_metadata
        name, given = test.test_metadata.name, {"column_name": test.column_name, **test.test_metadata.kwargs}
        if given.get("row_condition") or any(
            _differs(getattr(test.config, k), v) for k, v in _STRICT.items()
        ):
            return
        columns = self._names(texts_in(next(filter(None, map(given.get, _COLUMN_ARGUMENTS)), ())))
        if name == "not_null":
            self._not_null[tested].update(columns)
        elif columns:
            nullable = columns if _UNIQUE_TESTS[name] else ()
            self._tested[tested].append(UniqueKey(columns, nullable, (KeyBasis("test", name=test.name),)))

    def _of_unique_key(self, node: ManifestNode) -> Iterator[UniqueKey]:
        """A null matches no row that is there, and so is inserted again."""
        basis = (KeyBasis("unique_key"),)
        if merged := self._unique_key(node, "merge"):
            yield UniqueKey(merged, merged, basis)
        if (snapshot := snapshot_of(node)) and (own := self._names(snapshot.unique_key)):
            meta = dict(snapshot.meta_columns)
            for usual in ("dbt_valid_from", "dbt_valid_to"):
                yield UniqueKey((*own, self._traits.stored(*unquote(meta[usual]))), own, basis)

    def _unique_key(self, node: ManifestNode, strategy: str) -> tuple[str, ...]:
        if node.config.materialized != "incremental":
            return ()
        # Predicates hide some of the table's rows from the match.
        sees_all = not (node.config.incremental_predicates or node.config.predicates)
        is_used = strategy_of(node.config.incremental_strategy, self._adapter) == strategy
        return self._names(texts_in(node.config.unique_key)) if sees_all and is_used else ()

    def _names(self, texts: Iterable[str]) -> tuple[str, ...]:
        """As the warehouse stores them. None if any is an expression."""
        names = [name.strip() for text in texts for name in text.split(",")]
        if not all(map(is_identifier, names)):
            return ()
        return tuple(dict.fromkeys(self._traits.stored(*unquote(name)) for name in names))


def _differs(value: object, usual: str) -> bool:
    return value is not None and str(value).lower().replace(" ", "").replace(">0", "!=0") != usual


def _basis(key: UniqueKey) -> tuple[KeyBasis, ...]:
    return key.rests_on
