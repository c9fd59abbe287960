"""What the YAML says about a node and its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec

from dbt_lineagex.data.lineage import About, NestedField
from dbt_lineagex.data.project import DocumentedColumn
from dbt_lineagex.inputs.dbt.artefacts import ManifestColumn, ManifestEntry, ManifestNode
from dbt_lineagex.inputs.dbt.config import Configuration, as_json
from dbt_lineagex.sql.names import unquote
from dbt_lineagex.sql.traits import Traits


def tags_of(thing: ManifestEntry | ManifestColumn) -> tuple[str, ...]:
    """dbt 1.10 moved tags under `config`, and reads both places."""
    places = (thing.tags, thing.config and thing.config.tags)
    if not any(places):
        return ()
    return tuple(sorted({t for tags in places if tags for t in ([tags] if isinstance(tags, str) else tags)}))


def meta_of(thing: ManifestEntry | ManifestColumn) -> dict[str, Any]:
    meta = (thing.meta or {}) | ((thing.config and thing.config.meta) or {})
    # A live manifest still has YAML's dates and non-string keys.
    return as_json(meta) if meta else {}


def path_of(resource: ManifestEntry) -> str:
    return resource.original_file_path.replace("\\", "/")


def yaml_path(node: ManifestNode) -> str:
    """A source has no patch, as its own file is the YAML."""
    return (node.patch_path or "").rpartition("://")[2].replace("\\", "/") or path_of(node)


def about(key: str, node: ManifestNode, selector: str, checksum: str, configuration: Configuration) -> About:
    return About(
        dbt_ids=(key,),
        package=node.package_name,
        path=path_of(node),
        materialization=node.config.materialized or "",
        version="" if node.version is None else str(node.version),
        selector=selector,
        checksum=checksum,
        settings=configuration.settings,
        build_inputs=configuration.build_inputs,
        description=node.description or "",
        tags=tags_of(node),
        meta=meta_of(node),
        yaml_paths=(yaml_path(node),) if node.patch_path else (),
    )


def selectors(nodes: Mapping[str, ManifestNode]) -> dict[str, str]:
    """A node's name, or its full path where the name would select a folder, a package or a twin too."""
    short = {key: _short_selector(node) for key, node in nodes.items()}
    uses = Counter(short.values())
    uses.update({part for n in nodes.values() if n.version is None for part in n.fqn[:-1]})
    return {
        key: short[key] if uses[short[key]] == 1 else _full_selector(node) or short[key]
        for key, node in nodes.items()
    }


def _short_selector(node: ManifestNode) -> str:
    if node.resource_type == "source":
        return f"source:{node.source_name}.{node.name}"
    return node.name if node.version is None else f"{node.name}.v{node.version}"


def _full_selector(node: ManifestNode) -> str:
    if node.resource_type == "source":
        return f"source:{node.package_name}.{node.source_name}.{node.name}"
    return ".".join(node.fqn)


def documented_columns(
    node: ManifestNode, listed: Iterable[ManifestColumn], stored: Collection[str], traits: Traits
) -> tuple[DocumentedColumn, ...]:
    """A struct's field, written `address.city`, is no column. It goes with the column that holds it.

    `stored` are the columns of the node's table that do have a dot in their names.
    """
    columns: dict[str, DocumentedColumn] = {}
    fields = []
    path = yaml_path(node)
    for column in listed:
        name, quoted = unquote(column.name)
        if "." in name and traits.dotted_fields and not (quoted or column.quote or name in stored):
            holder, _, inside = name.partition(".")
            words = column.data_type or "", column.description or ""
            fields.append((holder, NestedField(inside, *words, tags_of(column), meta_of(column))))
        else:
            config = column.config
            labelled = column.tags or column.meta or (config and (config.tags or config.meta))
            columns[name] = DocumentedColumn(
                name=name,
                quoted=quoted or bool(column.quote),
                type=column.data_type or "",
                description=column.description or "",
                tags=tags_of(column) if labelled else (),
                meta=meta_of(column) if labelled else {},
                path=path,
            )
    for name, field in fields:
        described = columns.get(name) or DocumentedColumn(name, path=path)
        columns[name] = msgspec.structs.replace(described, fields=(*described.fields, field))
    return tuple(columns.values())
