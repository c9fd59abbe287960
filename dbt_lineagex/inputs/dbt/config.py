"""Configured values in one form, whether they come from a live manifest or from its JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import compress
from operator import attrgetter
from typing import Any

import msgspec

from dbt_lineagex.inputs.dbt.artefacts import Config

_STORAGE = (
    *("schema", "unique_key", "incremental_strategy", "incremental_predicates"),
    *("merge_update_columns", "merge_exclude_columns", "event_time", "lookback", "batch_size", "begin"),
    *("strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes"),
    *("dbt_valid_to_current", "snapshot_meta_column_names", "column_types", "delimiter"),
)
_storage_values = attrgetter(*_STORAGE)
_DEFAULTS = {"lookback": 1, "delimiter": ","}


def as_json(value: Any) -> Any:
    """A live manifest still has YAML's dates and non-string keys."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 63:
        return str(value)  # Neither MessagePack nor JavaScript has such a number.
    return msgspec.to_builtins(value, enc_hook=str)


def as_text(value: Any) -> str:
    value = as_json(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)


def storage_settings(config: Config) -> dict[str, str]:
    """The configuration that decides what a relation stores."""
    settings = {}
    values = _storage_values(config)
    for name, value in compress(zip(_STORAGE, values, strict=True), values):
        if value != _DEFAULTS.get(name) and (value := _without_blanks(as_json(value))):
            settings[name] = as_text(value)
    for name, hooks in (
        ("pre-hook", config.pre_hook or config.stored_pre_hook),
        ("post-hook", config.post_hook or config.stored_post_hook),
        ("sql_header", config.sql_header),
    ):
        if hooks:
            listed = as_json(hooks if isinstance(hooks, list) else [hooks])
            settings[name] = as_text([as_text(h.get("sql") if isinstance(h, dict) else h) for h in listed])
    if config.contract and config.contract.enforced:
        settings["contract"] = "enforced"
    return settings


def _without_blanks(value: Any) -> Any:
    return {key: item for key, item in value.items() if item} if isinstance(value, dict) else value
