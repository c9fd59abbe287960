"""Project -> lineage."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dbt_lineagex.analyze.assemble import assemble
from dbt_lineagex.analyze.dbt.attachments import attached_exposures
from dbt_lineagex.analyze.dbt.bound_readers import bound_readers, with_readers
from dbt_lineagex.analyze.dbt.models import analyze_models
from dbt_lineagex.analyze.dbt.semantic_nodes import with_semantic_nodes_finished
from dbt_lineagex.analyze.dbt.sql_headers import with_header_functions
from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.analyze.user_functions import list_functions
from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.lineage import FORMAT_VERSION, Lineage, Reader
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.version import __version__, versions
from dbt_lineagex.sql.dialects import traits_of


def analyze(
    project: Project,
    *,
    cache: Cache | Path | None = None,
    progress: Progress | None = None,
    sql_columns_only: bool = False,
    old_names: Mapping[tuple[str, str], str] | None = None,
) -> Lineage:
    """A `cache` that is given as its folder is saved too.

    The last two serve a diff: with `sql_columns_only` a model has just the columns of its SQL, and
    `old_names[node, column]` is what its readers' fingerprints call a renamed column. With an empty
    `column`, it is what they call a renamed node.
    """
    traits = traits_of(project.dialect)
    ids: Mapping[str, str] = {}
    readers: list[Reader] = []
    without_node: list[Diagnostic] = []
    results = cache if isinstance(cache, Cache) else Cache(cache)
    if project.scripts:
        from dbt_lineagex.analyze.scripts.specs import analyze_scripts  # It imports sqlglot.

        specs, without_node = analyze_scripts(project, traits, old_names or {}, progress, results)
        nodes = assemble(specs, traits)
    else:
        specs, models = analyze_models(project, traits, old_names or {}, progress, results, sql_columns_only)
        ids, nodes = models.namespace.ids, with_semantic_nodes_finished(assemble(specs, traits))
        readers = bound_readers(project.readers, models, nodes, results)
        project = with_header_functions(project, specs)
    if results is not cache:
        results.save()
    lineage = Lineage(
        FORMAT_VERSION,
        f"dbt-lineagex {__version__}",
        traits.name,
        project.name,
        metrics_included=bool(project.declarations),
        routines_included=bool(project.scripts) and project.routines_included,
        versions=versions(),
        nodes=nodes,
        exposures=attached_exposures(project.exposures, ids),
        functions=list_functions(project, nodes, traits),
        diagnostics=(*project.diagnostics, *without_node),
        build_inputs=project.build_inputs,
    )
    return lineage if project.scripts else with_readers(lineage, readers)
