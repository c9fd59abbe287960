"""The Jinja in the names of sources, from their YAML. No manifest has an identifier's, and old ones none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.project import Declaration
from dbt_lineagex.inputs.dbt.config import names_as_written
from dbt_lineagex.inputs.dbt.project_file import as_mapping
from dbt_lineagex.inputs.text import parse_yaml
from dbt_lineagex.review.sides.project_files import ProjectFiles
from dbt_lineagex.review.sides.side import Side


def source_names(sources: ProjectFiles) -> dict[str, dict[str, str]]:
    """As settings, by `source.table`."""
    found: dict[str, dict[str, str]] = {}
    for path, text in sorted(sources.files.items()):
        if path.suffix in (".yml", ".yaml") and b"sources" in text and b"{" in text:
            with suppress(InputError):  # dbt has read the project, so it ignores this file.
                found.update(_in_file(parse_yaml(text, path.name)))
    return found


def _in_file(content: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    for source in _entries(content.get("sources")):
        shared = names_as_written(database=source.get("database"), schema=source.get("schema"))
        for table in _entries(source.get("tables")):
            if settings := shared | names_as_written(identifier=table.get("identifier")):
                yield f"{source.get('name')}.{table.get('name')}", settings


def _entries(listed: Any) -> Iterator[Mapping[str, Any]]:
    return map(as_mapping, listed if isinstance(listed, list) else ())


def with_source_names(base: Side, head: Side) -> tuple[Side, Side]:
    """Only if both sides have them, since the difference would otherwise look like an edit."""
    if base.source_names is None or head.source_names is None:
        return base, head
    return _with_settings(base, base.source_names), _with_settings(head, head.source_names)


def _with_settings(side: Side, names: dict[str, dict[str, str]]) -> Side:
    def completed(node: Declaration) -> Declaration:
        added = names.get(node.key.split(".", 2)[-1]) if node.kind == "source" else None
        return (
            replace(node, about=replace(node.about, settings=node.about.settings | added)) if added else node
        )

    declarations = tuple(map(completed, side.project.declarations))
    return replace(side, project=replace(side.project, declarations=declarations))
