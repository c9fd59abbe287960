"""Project -> lineage."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from dbt_lineagex.analyze.assemble import assemble
from dbt_lineagex.analyze.dbt.attachments import attached_exposures, attached_tests
from dbt_lineagex.analyze.dbt.cache import Cache
from dbt_lineagex.analyze.dbt.directory import Directory
from dbt_lineagex.analyze.dbt.models import Models
from dbt_lineagex.analyze.dbt.workers import helped
from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.functions import list_functions
from dbt_lineagex.data.collector import collector_paused, leave_to_collector
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.lineage import FORMAT_VERSION, Lineage
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.version import __version__, versions
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.traits import Traits

Progress = Callable[[int, int], None]


def analyze(
    project: Project,
    *,
    cache: Path | None = None,
    progress: Progress | None = None,
    sql_columns_only: bool = False,
    old_names: Mapping[tuple[str, str], str] | None = None,
) -> Lineage:
    """`cache` is a folder. The last two serve a diff: with `sql_columns_only` a model has just the columns
    of its SQL, and `old_names[node, column]` is what its readers' fingerprints call a renamed column.
    """
    traits = traits_of(project.dialect)
    ids: Mapping[str, str] = {}
    unplaced: tuple[Diagnostic, ...] = ()
    with collector_paused():
        if project.scripts:
            from dbt_lineagex.analyze.scripts.drafts import analyze_scripts

            drafts, unplaced = analyze_scripts(project, traits, old_names=old_names or {}, progress=progress)
        else:
            drafts, ids = _analyze_models(project, traits, cache, progress, sql_columns_only, old_names or {})
        nodes = assemble(drafts, traits)
        leave_to_collector(project, drafts, nodes)
    return Lineage(
        FORMAT_VERSION,
        f"dbt-lineagex {__version__}",
        traits.name,
        project.name,
        versions=versions(),
        nodes=nodes,
        tests=attached_tests(project.tests, ids, nodes),
        exposures=attached_exposures(project.exposures, ids),
        functions=list_functions(project, nodes),
        diagnostics=(*project.diagnostics, *unplaced),
    )


def _analyze_models(
    project: Project,
    traits: Traits,
    folder: Path | None,
    progress: Progress | None,
    sql_only: bool,
    old_names: Mapping[tuple[str, str], str],
) -> tuple[list[Draft], Mapping[str, str]]:
    path = folder and folder / "models.cache"
    cache = Cache.read(path) if path else Cache()
    by_node: dict[str, dict[str, str]] = {}
    for (node, column), old in old_names.items():
        by_node.setdefault(node, {})[column] = old
    directory = Directory(project, traits)
    while True:
        models = Models(directory, traits, cache, sql_only=sql_only, old_names=by_node)
        with helped(project, models.uncached(), cache, sql_only) as collect:
            _resolve_all(models, collect, progress)
        if directory.ids_are_final():
            break
        directory = Directory(project, traits, directory.undeclared.values())
    if path:
        cache.save(path, models.keys.values())
    return models.drafts(), directory.ids


def _resolve_all(models: Models, collect: Callable[[], None], progress: Progress | None) -> None:
    for node in sorted(models.keys):
        collect()
        models.resolve([node])
        if progress:
            progress(len(models.keys) - len(models.waiting), len(models.keys))
