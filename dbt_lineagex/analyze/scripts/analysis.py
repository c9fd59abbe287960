"""Plain SQL: read the statements, follow their DDL, resolve them, and add them up by relation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.analyze.scripts.contributions import ScriptResolver
from dbt_lineagex.analyze.scripts.ids import Ids
from dbt_lineagex.analyze.scripts.kept_nodes import KeptNode, kept_nodes
from dbt_lineagex.analyze.scripts.script_actions import read_scripts
from dbt_lineagex.analyze.scripts.specs import ScriptSpecs
from dbt_lineagex.analyze.scripts.timeline import Timeline
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.project import Project
from dbt_lineagex.sql.traits import Traits


def analyze_scripts(
    project: Project, traits: Traits, old_names: Mapping[Key, str], progress: Progress | None
) -> tuple[list[NodeSpec], list[Diagnostic]]:
    """A spec for each node, and the diagnostics that belong to none."""
    timeline = Timeline(project, traits)
    timeline.follow(read_scripts(project, traits))
    ids = Ids(timeline.created, traits)
    while True:
        resolver = ScriptResolver(timeline, ids, project.functions, old_names)
        resolver.run(progress)
        # Only resolving tells which undefined relations are read, and one of them may take another's id.
        tried, ids = ids, Ids(ids.given, traits)
        if ids.given == tried.given:
            break
    resolver.ids = ids
    nodes = kept_nodes(resolver)
    others = [*timeline.diagnostics, *resolver.diagnostics, *_lost_failures(resolver, nodes.values())]
    specs = ScriptSpecs(resolver, nodes, DeclaredFunctions(project.functions)).specs()
    return specs, sorted(others, key=lambda found: (found.path, found.line))


def _lost_failures(resolver: ScriptResolver, nodes: Iterable[KeptNode]) -> Iterator[Diagnostic]:
    """A statement that couldn't be read is reported even if its relation is not in the result."""
    kept = {id(contribution) for node in nodes for contribution in node.contributions}
    for contribution in resolver.contributions():
        if contribution.resolution.failure and id(contribution) not in kept:
            yield from map(contribution.site.locate, contribution.resolution.diagnostics)
