"""Scripts -> drafts: read the statements, follow them, resolve them, and add them up by relation."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.functions import Declarations
from dbt_lineagex.analyze.scripts.drafter import Drafter
from dbt_lineagex.analyze.scripts.ids import Ids
from dbt_lineagex.analyze.scripts.resolve import Resolver
from dbt_lineagex.analyze.scripts.script_actions import read_scripts
from dbt_lineagex.analyze.scripts.survivors import find_survivors
from dbt_lineagex.analyze.scripts.timeline import Timeline
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.project import Project
from dbt_lineagex.sql.traits import Traits


def analyze_scripts(
    project: Project,
    traits: Traits,
    *,
    old_names: Mapping[tuple[str, str], str],
    progress: Callable[[int, int], None] | None = None,
) -> tuple[list[Draft], tuple[Diagnostic, ...]]:
    """A draft for each node, and the diagnostics that belong to none."""
    timeline = Timeline(project, traits)
    timeline.follow(read_scripts(project, traits))
    ids = Ids(timeline.created, timeline.names)
    while True:
        resolver = Resolver(timeline, ids, Declarations(project.functions), old_names)
        resolver.run(progress)
        # Only resolving tells which undefined relations are read, and one of them may take another's id.
        tried, ids = ids, Ids(ids.given, timeline.names)
        if ids.given == tried.given:
            break
    resolver.ids = ids
    drafter = Drafter(resolver, find_survivors(resolver))
    unplaced = [*timeline.diagnostics, *resolver.diagnostics, *drafter.orphaned()]
    return drafter.drafts(), tuple(sorted(unplaced, key=lambda found: (found.path, found.line)))
