"""A resource's configuration as settings: text by name, the same from a live manifest as from its JSON.

Every key counts, whether or not we know it, unless it is listed here as only words or as a default.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.project import DocumentedColumn, ReaderDeclaration
from dbt_lineagex.data.setting_names import (
    AS_WRITTEN,
    BY_PROFILE,
    BY_RUN,
    HOOKS,
    PLACES,
    TEST_SQL,
    column_setting,
)
from dbt_lineagex.inputs.dbt.artefacts import Configured, ManifestColumn, ManifestFunction, ManifestNode
from dbt_lineagex.inputs.dbt.namer import split_relation
from dbt_lineagex.inputs.dbt.project_file import as_mapping
from dbt_lineagex.sql.jinja import arguments, jinja_tokens

ONLY_WORDS = frozenset(("description", "docs", "meta", "tags"))
"""A review sees a tag that is removed, and the `meta` that a build reads, all the same."""

_COMPARED_APART = ONLY_WORDS | {"materialized", "contract", *HOOKS}
_SEMANTIC_LAYER = {"dimension", "entity", "granularity"}
_APART_IN_A_COLUMN = (
    ONLY_WORDS | _SEMANTIC_LAYER | {"name", "doc_blocks", "data_type", "config", "constraints"}
)
_WORDS_INSIDE = ("description", "warn_unenforced", "warn_unsupported", "compiled_body")
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "enabled": (True,),
    "access": ("protected",),
    "on_schema_change": ("ignore",),
    "on_configuration_change": ("apply",),
    "lookback": (1,),
    "delimiter": (",",),
    "invalidate_hard_deletes": (False,),
    "severity": ("ERROR", "Error", "error"),
    "fail_calc": ("count(*)",),
    "warn_if": ("!= 0",),
    "error_if": ("!= 0",),
    "store_failures": (False,),
    "store_failures_as": ("ephemeral",),
    "schema": ("dbt_test__audit",),
    "type": ("scalar",),
    "snowflake": ({"quote_args": True},),
    "static_analysis": ("baseline", "strict", "on"),
    "schema_origin": ("remote",),
}
"""What some versions of dbt fill in, and others leave out."""
_A_REVIEWS_OWN = ("name", "type", "path", "version", "relation", "materialization", "column_order")
"""It lists these among a node's settings, so a key of the same name gets a prefix."""
_BY_ENVIRONMENT = BY_RUN | BY_PROFILE
_to_json = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode
_GENERATED_ALIAS = re.compile(r".*_[0-9a-f]{32}")


class Configuration(Data, frozen=True, array_like=True):
    settings: dict[str, str]
    build_inputs: tuple[str, ...]
    readers: tuple[ReaderDeclaration, ...] = ()
    """Its config keys, hooks and Jinja that name columns."""
    documented: tuple[DocumentedColumn, ...] = ()
    constrained: tuple[ManifestColumn, ...] = ()
    """Those of its columns that a contract or a constraint names."""


def as_json(value: Any) -> Any:
    """A live manifest still has YAML's dates and non-string keys."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 63:
        return str(value)  # Neither MessagePack nor JavaScript has such a number.
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # JSON has none. This is the word that dbt writes into its manifest.
    return msgspec.to_builtins(value, enc_hook=str)


def texts_in(value: Any, inside: Sequence[str] = (), *, whole: bool = False) -> Iterator[str]:
    """The strings in lists of any depth. A mapping gives what it has under `inside`, or else its keys.

    With `whole` it gives its values beside its keys.
    """
    if isinstance(value, str):
        yield from filter(None, [value.strip()])
    elif isinstance(value, Mapping):
        items = [value.get(key) for key in inside] or [*value, *(value.values() if whole else ())]
        yield from texts_in(items, inside, whole=whole)
    elif isinstance(value, list | tuple):
        for item in filter(None, value):
            yield from texts_in(item, inside, whole=whole)


def as_text(value: Any) -> str:
    value = as_json(value)
    return value if isinstance(value, str) else _to_json(value)


def relation_settings(node: ManifestNode, written: Configured) -> dict[str, str]:
    """Of a model, seed, snapshot or source, and of its columns."""
    # dbt has moved these under `config`, one version after another.
    values = {
        "access": written.access,
        "freshness": written.freshness,
        "loaded_at_field": written.loaded_at_field,
        "loaded_at_query": written.loaded_at_query,
        "external": _without_words(written.external),
    }
    values = dict(_set(values)) | _config(written, node.raw_code) | _constraints(written.constraints)
    contract = as_mapping(written.config.get("contract"))
    if contract.get("enforced"):
        values["contract"] = "enforced"
    if contract.get("alias_types") is False:
        values["contract.alias_types"] = False
    if node.resource_type == "source":
        values |= _location(node, written)
        values |= names_as_written(database=written.unrendered_database, schema=written.unrendered_schema)
    makes_types = not values.keys().isdisjoint(("contract", "external", "plugin"))
    for name, column in written.columns.items():
        values.update((column_setting(name, key), value) for key, value in _column(column, makes_types))
    return _texts(values)


def names_as_written(**names: Any) -> dict[str, str]:
    """Those parts of a source's name whose Jinja may give another in another target or run."""
    with_jinja = ((part, text) for part, text in names.items() if isinstance(text, str) and "{" in text)
    return {part + AS_WRITTEN: text for part, text in with_jinja if _may_differ(jinja_tokens(text))}


def test_settings(written: Configured, code: str) -> dict[str, str]:
    """Of a data test or a unit test."""
    values = _config(written, code) | dict(_set({"tags": written.config.get("tags")}))
    if isinstance(tags := values.get("tags"), str):
        values["tags"] = [tags]
    if _GENERATED_ALIAS.fullmatch(str(values.get("alias"))):
        del values["alias"]
    if written.test_metadata:
        given = as_mapping(written.test_metadata.get("kwargs"))
        values |= {f"arguments.{key}": value for key, value in given.items() if key != "model"}
        values["namespace"] = written.test_metadata.get("namespace")
        if (
            isinstance(accepted := given.get("values"), list)
            and written.test_metadata.get("name") == "accepted_values"
        ):
            values["arguments.values"] = sorted(accepted, key=as_text)
    else:
        values[TEST_SQL] = code or None
    fixtures = {"given": written.given, "expect": written.expect, "overrides": written.overrides}
    values |= dict(_set(fixtures | {"versions": written.versions}))
    return _texts({name: value for name, value in values.items() if value is not None})


def function_settings(function: ManifestFunction, written: Configured) -> dict[str, str]:
    signature = {"arguments": written.arguments, "returns": written.returns, "overloads": written.overloads}
    return _texts(_config(written, function.raw_code) | dict(_set(_without_words(signature))))


def meta_settings(written: Configured, keys: Collection[str] | None) -> dict[str, str]:
    """These keys of its `meta` and of its columns', or all of them."""

    def of(*places: Any) -> Iterator[tuple[str, Any]]:
        meta = {key: value for place in places for key, value in as_mapping(place).items()}
        return ((f"meta.{key}", value) for key, value in meta.items() if keys is None or key in keys)

    values = dict(of(written.source_meta, written.meta, written.config.get("meta")))
    for name, column in written.columns.items():
        found = of(column.get("meta"), as_mapping(column.get("config")).get("meta"))
        values.update((column_setting(name, key), value) for key, value in found)
    return _texts(values)


def _config(written: Configured, code: str) -> dict[str, Any]:
    config = written.config
    values = dict(_set(config, _COMPARED_APART))
    if "snowflake_ignore_case" in as_mapping(values.get("quoting")):
        # dbt v2 fills in the adapter's defaults.
        del values["quoting"]
        values.update(_set({"quoting": written.unrendered_config.get("quoting")}))
    for name in HOOKS:
        if given := config.get(name):
            hooks = [
                h if isinstance(h, dict) else {"sql": h}
                for h in (given if isinstance(given, list) else [given])
            ]
            values[name] = [as_text(hook.get("sql")) for hook in hooks]
            if not all(inside := [hook.get("transaction", True) for hook in hooks]):
                values[f"{name}.transaction"] = inside
    for name, text in _by_environment(written, code):
        values[name + AS_WRITTEN] = text
        if name in PLACES:
            # The relation says it too, and before dbt 1.8 a deferred node has the other target's.
            values.pop(name, None)
    return values


def _by_environment(written: Configured, code: str) -> Iterator[tuple[str, str]]:
    """The Jinja of each key whose value may be another in another target or run."""
    for name, value in written.unrendered_config.items():
        if name not in ONLY_WORDS and "hook" not in name and "{" in repr(value)[1:]:  # noqa: SIM102
            if _may_differ(jinja_tokens(text := _strings_of(value))):
                yield name, text
    may_have_one = "config" in code and any(word in code for word in (*_BY_ENVIRONMENT, "var"))
    tokens = jinja_tokens(code) if may_have_one else ()
    for position, token in enumerate(tokens):
        if token == "config" and tokens[position + 1 : position + 2] == ("(",):
            for name, *value in arguments(tokens, position + 1):
                if value[:1] == ["="] and name not in ONLY_WORDS and _may_differ(value):
                    yield name.replace("_hook", "-hook"), f"{{{{ {' '.join(value[1:])} }}}}"


def _may_differ(tokens: Sequence[str]) -> bool:
    """A var's own value is compared, but not the other arm of `'table' if var('big') else 'view'`."""
    return not _BY_ENVIRONMENT.isdisjoint(tokens) or ("var" in tokens and "if" in tokens)


def _strings_of(value: Any) -> str:
    """Unlike JSON, it leaves the quotes of Jinja as they are."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(sorted(f"{key}: {_strings_of(item)}" for key, item in value.items())) + " }"
    return f"[{', '.join(map(_strings_of, value))}]" if isinstance(value, list) else str(value)


def _location(source: ManifestNode, written: Configured) -> dict[str, Any]:
    """dbt-duckdb reads `meta` as config. It fills other keys into the location, or hands all to a plugin."""
    places = (written.source_meta, written.meta, written.config.get("meta"), written.config)
    given = {key: value for place in places for key, value in as_mapping(place).items()}
    if "plugin" in given:
        return dict(_set(given, _COMPARED_APART))
    if source.relation_name and not split_relation(source.relation_name):
        return {"external_location": source.relation_name}
    return dict(_set({"external_location": given.get("external_location")}))


def _column(column: Mapping[str, Any], makes_types: bool) -> Iterator[tuple[str, Any]]:
    """A `data_type` is only words, unless the table is made from it."""
    yield from _set(column, _APART_IN_A_COLUMN)
    if config := column.get("config"):
        yield from _set(as_mapping(config), ONLY_WORDS)
    if constraints := column.get("constraints"):
        yield from _constraints(constraints).items()
    if makes_types and column.get("data_type"):
        yield "data_type", str(column["data_type"]).lower()


def _constraints(listed: Any) -> dict[str, Any]:
    """By their type, as in `constraints.not_null`."""
    by_type: dict[str, list[Any]] = {}
    for constraint in map(as_mapping, listed if isinstance(listed, list) else ()):
        details = dict(_set(constraint, ("type", *_WORDS_INSIDE)))
        by_type.setdefault(f"constraints.{constraint.get('type')}", []).append(details)
    return {name: sorted(each, key=as_text) if any(each) else "set" for name, each in by_type.items()}


def _set(values: Mapping[str, Any], but: Collection[str] = ()) -> Iterator[tuple[str, Any]]:
    """Those that aren't blank or a default. `false` is a value, as in `full_refresh: false`."""
    for name, value in values.items():
        if value is None or name in but or value in _DEFAULTS.get(name, ()):
            continue
        kept = _without_nulls(value) if value else value
        if kept or not isinstance(kept, (dict, list)):
            yield name, kept


def _without_nulls(value: Any) -> Any:
    """An empty list stays: `grants: {select: []}` revokes."""
    if isinstance(value, dict):
        items = ((key, _without_nulls(item)) for key, item in value.items())
        return {key: item for key, item in items if item is not None and item != {}}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _without_words(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_words(item) for key, item in value.items() if key not in _WORDS_INSIDE}
    return [_without_words(item) for item in value] if isinstance(value, list) else value


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    named = ((f"config.{name}" if name in _A_REVIEWS_OWN else name, value) for name, value in values.items())
    return dict(sorted((name, as_text(value) or '""') for name, value in named))
