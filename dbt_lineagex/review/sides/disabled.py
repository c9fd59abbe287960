"""The models that a review's target and vars leave disabled. Another run may build them."""

from __future__ import annotations

import re

from dbt_lineagex.data.hashes import text_hash
from dbt_lineagex.inputs.text import decode
from dbt_lineagex.review.sides.project_files import ProjectFiles
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.jinja import without_layout

_ALWAYS_DISABLED = re.compile(r"\benabled\s*=\s*false\s*[,)]", re.IGNORECASE)


def disabled_models(sources: ProjectFiles, side: Side) -> dict[str, str]:
    """A hash of each model's file that has no node, by its path."""
    built, found = {each.about.path for each in side.project.declarations}, {}
    for file in sources.models:
        path = file.as_posix().removeprefix(f"{sources.folder.as_posix()}/")
        if path not in built and not _ALWAYS_DISABLED.search(code := decode(sources.files[file])):
            found[path] = text_hash(without_layout(code) if file.suffix == ".sql" else code)
    return found


def edited_while_disabled(base: Side, head: Side) -> list[str]:
    """Their paths. A model that one side builds is a finding already."""
    built = {each.about.path for side in (base, head) for each in side.project.declarations}
    return sorted({path for path, _ in base.disabled.items() ^ head.disabled.items()} - built)
