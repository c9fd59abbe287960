"""A relation's grain: the keys that are declared for it, and those of its query that hold for all of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.data.grain import KeyBasis, UniqueKey
from dbt_lineagex.sql.traits import Traits


def keys_of(spec: NodeSpec) -> Iterator[UniqueKey]:
    yield from spec.declared_keys
    yield from spec.resolution.flag_keys if spec.is_rebuilt else ()
    for key in spec.resolution.keys:
        if spec.is_rebuilt:
            yield key
        elif spec.replaced_by and set(key.columns) <= set(spec.replaced_by):
            yield UniqueKey(spec.replaced_by, spec.replaced_by, (KeyBasis("unique_key"),))


def grain(keys: Iterable[UniqueKey], columns: Iterable[str], traits: Traits) -> tuple[UniqueKey, ...]:
    """One key for each set of columns, spelled as in `columns`, with all that it rests on."""
    if not (keys := list(keys)):
        return ()
    spelled = {traits.column_key(name): name for name in columns}

    def names(written: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(spelled.get(traits.column_key(name), name) for name in written)

    merged: dict[frozenset[str], UniqueKey] = {}
    for key in keys:
        own, nullable = names(key.columns), names(key.nullable)
        first = merged.get(frozenset(own), UniqueKey(own, nullable))
        rests_on = tuple(dict.fromkeys(first.rests_on + key.rests_on))
        merged[frozenset(own)] = UniqueKey(first.columns, min(first.nullable, nullable, key=len), rests_on)
    return tuple(sorted(merged.values(), key=lambda key: len(key.columns)))


def for_readers(keys: Iterable[UniqueKey], node: str) -> tuple[UniqueKey, ...]:
    """What is the node's own is upstream to them."""
    return tuple(
        replace(key, rests_on=tuple(one if one.node else replace(one, node=node) for one in key.rests_on))
        for key in keys
    )
