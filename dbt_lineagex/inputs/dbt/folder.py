"""The last run of a project, as far as the files that it left tell."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PROJECT_FILE
from dbt_lineagex.inputs.dbt.artefact_files import read_manifest, read_run_results
from dbt_lineagex.inputs.dbt.artefacts import Manifest, project_id
from dbt_lineagex.inputs.dbt.project_file import ProjectFile, as_mapping
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.dbt.settings import Settings
from dbt_lineagex.inputs.text import parse_yaml, read_bytes

BUILDING_COMMANDS = ("run", "build", "seed", "snapshot", "clone", "retry")


class ProjectFolder:
    """A folder that may hold a dbt_project.yml. Artefacts can do without one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = _read_yaml(path / PROJECT_FILE)
        self._name = str(self._file.get("name", ""))
        # From dbt 1.12 on, a project may keep its vars in a file of their own.
        self._variables = as_mapping(_read_yaml(path / "vars.yml").get("vars") or self._file.get("vars"))

    @property
    def target_dir(self) -> Path:
        given = os.environ.get("DBT_ENGINE_TARGET_PATH") or os.environ.get("DBT_TARGET_PATH")
        in_file = str(self._file.get("target-path") or "")
        return self.path / (given or (in_file if in_file and "{{" not in in_file else "target"))

    @property
    def out(self) -> Path:
        """Where the hook writes, as far as the project's files and the environment say."""
        return self.settings({}).out(self.path, self.target_dir)

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """With these vars from the command line. Jinja in a value can't be rendered here."""
        return Settings.of(self._name, self._variables, given, render=lambda _: None)

    def last_run(self, manifest_path: Path) -> tuple[Run, Settings]:
        manifest = read_manifest(manifest_path)
        is_ours = project_id(self._name) == manifest.project_id
        if is_ours:
            # dbt records the name only from 1.6 on.
            metadata = msgspec.structs.replace(manifest.metadata, project_name=self._name)
            manifest = msgspec.structs.replace(manifest, metadata=metadata)
        results = read_run_results(
            manifest_path.with_name("run_results.json"), manifest.metadata.invocation_id
        )
        args = results.args if results else {}
        in_file = self._variables if is_ours else {}
        # Artefacts from somewhere else have no say in where files are written here.
        given = {k: v for k, v in as_mapping(args.get("vars")).items() if is_ours or k != "lineagex_out"}
        settings = Settings.of(self._name, in_file, given, render=lambda _: None)
        states = state_manifests(self.path, args.get("defer_state"), args.get("state"))
        run = Run(
            manifest,
            project_dir=self.path if is_ours else None,
            project_file=ProjectFile(self.path, self._file, settings.variables) if is_ours else None,
            target_dir=manifest_path.parent,
            variables=settings.variables if is_ours else None,
            sampled=bool(args.get("sample")),
            emptied=bool(args.get("empty")),
            deferred=_deferred(manifest, states) if args.get("defer") else manifest.deferred_relations(),
            states=states,
        )
        if results and args.get("which") in BUILDING_COMMANDS:
            run = replace(run, statuses=results.statuses())
        return run, settings


def state_manifests(project_dir: Path, *folders: object) -> tuple[Path, ...]:
    """In the folders that `--defer-state` and `--state` name, if they were given."""
    return tuple(project_dir / each / "manifest.json" for each in folders if isinstance(each, str | Path))


def _deferred(manifest: Manifest, states: Sequence[Path]) -> dict[str, str]:
    """dbt leaves the other environment's names out of manifest.json, so they are read from its own."""
    with suppress(InputError, ValueError, IndexError):
        return read_manifest(states[0]).relation_names()
    return manifest.deferred_relations()


def _read_yaml(path: Path) -> Mapping[str, Any]:
    return parse_yaml(read_bytes(path), str(path)) if path.is_file() else {}
