"""The statements that dbt runs ahead of a model's query, in the same script."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.data.project import Declaration, Project
from dbt_lineagex.sql.secrets import mask
from dbt_lineagex.sql.traits import Traits

if TYPE_CHECKING:
    from dbt_lineagex.analyze.queries import Resolve
    from dbt_lineagex.data.resolution import Resolution
    from dbt_lineagex.resolve.core.catalog import Catalog
    from dbt_lineagex.sql.parse import Parsed

HEADER_SETTINGS = ("sql_header", "partition_by")
"""The settings that a header is made from."""

_MAX_PARTITION = "_dbt_max_partition"


def sql_headers(project: Project, traits: Traits) -> dict[str, str]:
    """By dbt id. An ephemeral model is pasted into its readers, so it sees what they declare."""
    headers: dict[str, list[str]] = {}
    for model in project.declarations:
        written = [mask(text, traits) for text in _setting(model, "sql_header") or ()]
        declared = _declares_max_partition(model, project.dialect)
        if written or declared:
            headers.setdefault(model.key, []).extend(written + [_max_partition(model)] * declared)
            for _, key in model.inlined:
                # With its source, the ephemeral model would read its own reader.
                headers.setdefault(key, []).extend(written + [f"declare {_MAX_PARTITION} date"] * declared)
    return {key: "\n;\n".join(dict.fromkeys(texts)) for key, texts in headers.items()}


def with_header_functions(project: Project, specs: Iterable[NodeSpec]) -> Project:
    """With the functions that these models' headers declare."""
    ordered = sorted(specs, key=lambda spec: spec.id)
    declared = (replace(one, path=spec.about.path) for spec in ordered for one in spec.resolution.functions)
    return replace(project, functions=(*project.functions, *declared))


def context_of(header: str) -> Callable[[Parsed, Catalog, Resolve], Resolution] | None:
    """For the engine, which calls it only if the cache lacks the result."""
    return partial(_resolve_after, header) if header else None


def _resolve_after(header: str, query: Parsed, catalog: Catalog, resolve: Resolve) -> Resolution:
    from dbt_lineagex.analyze.dbt.after_header import after_header  # It imports sqlglot.

    return after_header(header, query, catalog, resolve)


def _declares_max_partition(model: Declaration, adapter: str) -> bool:
    """dbt-bigquery's incremental materialization does, and a project's own may be a copy of that."""
    if adapter != "bigquery" or model.about.materialization in ("view", "table", "ephemeral"):
        return False
    return any(_MAX_PARTITION in text for text in (model.sql or "", *model.about.settings.values()))


def _max_partition(model: Declaration) -> str:
    """A table that is partitioned by the time of ingestion has no column for it."""
    match _setting(model, "partition_by"):
        case {"field": str(field), **others} if not others.get("time_ingestion_partitioning"):
            table = ".".join(filter(None, (model.name.database, model.name.schema, model.name.table)))
            return f"declare {_MAX_PARTITION} default (select max({field}) from `{table}`)"
    return f"declare {_MAX_PARTITION} date"


def _setting(model: Declaration, name: str) -> Any:
    """None if it is not set, or if a saved lineage has only its hash."""
    text = model.about.settings.get(name, "")
    return json.loads(text) if text.startswith(("[", '{"')) else None
