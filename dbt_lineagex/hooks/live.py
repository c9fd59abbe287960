"""From dbt's objects in memory to the job that `build` also runs."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from dbt.clients.jinja import get_rendered
from dbt.context.base import generate_base_context

from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.hooks.adapter_catalog import AdapterCatalog
from dbt_lineagex.hooks.log import say
from dbt_lineagex.inputs.dbt.artefact_files import read_run_results
from dbt_lineagex.inputs.dbt.artefacts import CONFIGURED_RESOURCES, Configured, Manifest, Metadata
from dbt_lineagex.inputs.dbt.config import as_json
from dbt_lineagex.inputs.dbt.folder import BUILDING_COMMANDS, state_manifests
from dbt_lineagex.inputs.dbt.project_file import ProjectFile
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.dbt.settings import Settings

if TYPE_CHECKING:
    from dbt_lineagex.jobs.publish import Job

T = TypeVar("T")

_STATE_FLAGS = ("defer_state", "state")


def after_dbt(manifest: Any, config: Any, results: Any) -> Job | None:
    """None if the hook is switched off. `results` is None if dbt didn't give the macro any."""
    settings = settings_of(config)
    if not settings.enabled:
        return None
    with collector_paused():
        run = run_of(manifest, config, settings)
        run = replace(run, statuses=_statuses(run, config.args.which, results))
        return job_of(run, manifest, config, settings)


def job_of(run: Run, live: Any, config: Any, settings: Settings, *, compiled_files: bool = False) -> Job:
    """The job that writes the three files. It needs nothing more of dbt."""
    from dbt_lineagex.jobs.build import after_run

    return collector_paused()(
        after_run(
            run,
            target=f"{config.profile_name}.{config.target_name}",
            out=settings.out(*_folders(config)),
            look_up=AdapterCatalog(live, config, run).look_up,
            include_sql=settings.include_sql is not False,
            compiled_files=compiled_files,
        )
    )


def write_and_tell(job: Job) -> None:
    from dbt_lineagex.outputs.terminal import safe

    published = job(lambda line: say(f"lineagex: {safe(line)}"))
    for line in (*published.warnings, published.summary):
        say(safe(line))


def settings_of(config: Any) -> Settings:
    return Settings.of(config.project_name, config.vars.to_dict(), config.cli_vars, partial(_render, config))


def run_of(live: Any, config: Any, settings: Settings) -> Run:
    manifest = _converted(live, config)
    project_dir, target_dir = _folders(config)
    return Run(
        manifest,
        project_dir=project_dir,
        target_dir=target_dir,
        project_file=ProjectFile.read(project_dir, settings.variables),
        variables=settings.variables,
        sampled=bool(getattr(config.args, "sample", None)),
        emptied=bool(getattr(config.args, "empty", False)),
        deferred=manifest.deferred_relations() if getattr(config.args, "defer", False) else {},
        states=state_manifests(project_dir, *(getattr(config.args, flag, None) for flag in _STATE_FLAGS)),
    )


def _converted(live: Any, config: Any) -> Manifest:
    """Read only the attributes that we need: dbt's own serialising takes seconds on a large project."""
    parts = {name: getattr(live, name, {}) for name in Manifest.__struct_fields__ if name != "read_from"}
    parts["nodes"] = {key: _fields(node) for key, node in live.nodes.items()}
    for name in ("semantic_models", "metrics", "saved_queries"):
        parts[name] = {key: definition.to_dict(omit_none=True) for key, definition in parts[name].items()}
    parts["metadata"] = Metadata(
        adapter_type=config.credentials.type,
        project_name=config.project_name,
        invocation_id=_invocation_id(live),
        generated_at=live.metadata.generated_at.isoformat(),
    )
    manifest = msgspec.convert(SimpleNamespace(**parts), Manifest, from_attributes=True)
    resources = (getattr(live, name, {}) for name in CONFIGURED_RESOURCES)
    configured = {key: _configured(each) for part in resources for key, each in part.items()}
    manifest = _plain(manifest, Manifest)
    manifest.configured.update(_plain(configured, dict[str, Configured]))
    return manifest


def _plain(value: object, shape: type[T]) -> T:
    """Some values are still of dbt's classes, such as its subclasses of str. Encoding leaves plain data."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value, enc_hook=str), type=shape)


def _fields(node: Any) -> dict[str, Any]:
    """Asking an object for each attribute that it lacks is slow, and most nodes lack most of them."""
    return {**vars(node), "config": vars(node.config) | getattr(node.config, "_extra", {})}


def _configured(resource: Any) -> dict[str, Any]:
    fields = vars(resource)
    present = (name for name in Configured.__struct_fields__ if fields.get(name) and name != "columns")
    columns = {name: _column(column) for name, column in fields.get("columns", {}).items()}
    return {**{name: _as_on_disk(fields[name]) for name in present}, "columns": columns}


def _column(column: Any) -> dict[str, Any]:
    """There are too many for `to_dict`. dbt keeps the keys that it doesn't know under `_extra`."""
    fields = dict(vars(column))
    if (config := fields.get("config")) is not None:
        fields["config"] = _column(config)
    fields.update(fields.pop("_extra", {}))
    return fields


def _as_on_disk(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict(omit_none=True)
    if isinstance(value, dict):
        return {str(key): _as_on_disk(item) for key, item in value.items()}
    return [_as_on_disk(item) for item in value] if isinstance(value, list) else as_json(value)


def _invocation_id(live: Any) -> str:
    # A manifest that an orchestrator reuses still has the id of the command that parsed it.
    return str(type(live.metadata)().invocation_id)


def _statuses(run: Run, command: str, results: Any) -> dict[str, str] | None:
    if command not in BUILDING_COMMANDS:
        return None
    if results is not None:
        return {result.node.unique_id: str(result.status) for result in results}
    invocation = run.manifest.metadata.invocation_id
    stored = run.target_dir and read_run_results(run.target_dir / "run_results.json", invocation)
    return stored.statuses() if stored else None


def _folders(config: Any) -> tuple[Path, Path]:
    project_dir = Path(config.project_root)
    return project_dir, project_dir / config.target_path


def _render(config: Any, text: str) -> str:
    context = {**generate_base_context(config.cli_vars), "target": config.to_target_dict()}
    return str(get_rendered(text, context))
