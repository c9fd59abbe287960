"""A dbt project: name its relations, and resolve its models with the help of the cache."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dbt_lineagex.analyze.cache import Cache
from dbt_lineagex.analyze.dbt.models import Models
from dbt_lineagex.analyze.dbt.namespace import DbtNamespace
from dbt_lineagex.analyze.dbt.workers import helped
from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.analyze.scheduler import Progress, with_progress
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.project import Project
from dbt_lineagex.sql.traits import Traits


def analyze_models(
    project: Project,
    traits: Traits,
    old_names: Mapping[Key, str],
    progress: Progress | None,
    *,
    cache_folder: Path | None,
    sql_only: bool,
) -> tuple[list[NodeSpec], Mapping[str, str]]:
    """A spec for each node, and the nodes' ids by their dbt ids."""
    path = cache_folder and cache_folder / "models.cache"
    cache = Cache.read(path) if path else Cache()
    namespace = DbtNamespace(project, traits)
    while True:
        models = Models(namespace, cache, sql_only=sql_only, old_names=old_names)
        with helped(project, models.waiting, cache, sql_only) as collect:
            for node in with_progress(list(models.waiting), progress):
                collect()
                models.resolve(node)
        # Only resolving tells which undeclared relations are read, and one of them may take another's id.
        if namespace.ids_are_final():
            break
        namespace = DbtNamespace(project, traits, [spec.name for spec in namespace.undeclared.values()])
    if path:
        cache.save(path, traits)
    return models.specs(), namespace.ids
