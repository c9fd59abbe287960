"""Write a project's sources to a temporary folder, ready for dbt."""

from __future__ import annotations

import dataclasses
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PACKAGES_FOLDER, PROJECT_FILE
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.text import parse_yaml, read_bytes
from dbt_lineagex.review.sides.dbt_program import Dbt, DbtFailed
from dbt_lineagex.review.sides.dbt_session import DbtSession
from dbt_lineagex.review.sides.project_files import ProjectFiles

_FORM_FOLDER = "lineagex_diff_macros"
# Replaces dbt's macro, which asks whether the table exists, so that we can compile a model in both forms.
# Our plugin defines the name for the second form.
_FORM_MACRO = """
{% macro is_incremental() %}
  {{ return(execute and model.config.materialized == 'incremental' and lineagex_incremental is defined) }}
{% endmacro %}
"""
_OWN_FORM_MACRO = re.compile(rb"(\{%-?\s*macro\s+is_incremental)\b")
_REPLACED = "is_incremental_replaced"
_ORIGINAL_FILE = "lineagex_original_project.yml"
_LEFT_OUT = ("on-run-start", "on-run-end", "target-path", "log-path")


class Copies:
    """The sides' copies, and the dbt that runs on one of them. That of the head goes on to the dry run."""

    def __init__(self, dbt: Dbt, scratch: Path) -> None:
        self.dbt = dbt
        self._scratch = scratch
        self._folders: dict[str, Path] = {}
        self._session: DbtSession | None = None

    def __enter__(self) -> Copies:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._end_session(at_once=kind is KeyboardInterrupt)

    def start(self, copy: Path, *command: str) -> DbtSession:
        """Only one dbt runs at a time, since DuckDB lets only one open its file."""
        self._end_session()
        self._session = DbtSession(self.dbt, copy, *command)
        return self._session

    def running_on(self, copy: Path) -> DbtSession | None:
        session = self._session
        return session if session and session.copy == copy and session.is_running else None

    def _end_session(self, *, at_once: bool = False) -> None:
        session, self._session = self._session, None
        if session:
            session.close(at_once=at_once)

    def of(self, sources: ProjectFiles, *, install: bool) -> Path:
        """With `install` dbt fetches the packages."""
        if sources.label not in self._folders:
            copy = write_copy(sources, Path(tempfile.mkdtemp(dir=self._scratch)).resolve())
            try:
                self.dbt.run(copy, "deps") if install else write_packages(sources, copy)
            except DbtFailed as failure:
                raise InputError(cant_compile(sources, failure)) from None
            self._folders[sources.label] = copy
        return self._folders[sources.label]


def cant_compile(sources: ProjectFiles, failure: DbtFailed) -> str:
    lines = str(failure).splitlines()
    if "UnicodeDecodeError" in str(failure):  # dbt's traceback doesn't say of which file.
        others = (
            path for path, data in sources.files.items() if data.decode(errors="ignore").encode() != data
        )
        names = (os.path.relpath(path, sources.folder) for path in others)
        lines = [f"{name} isn't saved as UTF-8, which is all that dbt reads" for name in names] or lines
    return "\n  ".join((f"dbt can't compile {sources.label}:", *lines))


def write_copy(sources: ProjectFiles, scratch: Path) -> Path:
    """Returns the copy's folder. Files outside the project, as in `../shared`, keep their relative places."""
    folder = sources.folder
    files = {path: _OWN_FORM_MACRO.sub(rb"\1_replaced", data) for path, data in sources.files.items()}
    files[folder / _ORIGINAL_FILE] = files[folder / PROJECT_FILE]
    files[folder / PROJECT_FILE] = yaml.safe_dump(_settings(sources.settings), sort_keys=False).encode()
    files[folder / _FORM_FOLDER / "is_incremental.sql"] = _FORM_MACRO.encode()
    top = Path(os.path.commonpath([folder, *files]))
    _write_out(files, top, scratch)
    return scratch / folder.relative_to(top)


def make_incremental(copy: Path) -> None:
    """For a dbt without our plugin: from now on, incremental models compile as if their table existed."""
    macro = _FORM_MACRO.replace("lineagex_incremental is defined", "true")
    _write_out({copy / _FORM_FOLDER / "is_incremental.sql": macro.encode()}, copy, copy)


def as_before_copying(run: Run) -> Run:
    """If it is a copy's run: with the project's own hooks, flags and macros in place of the copy's."""
    if not (run.project_file and (original := run.project_file.folder / _ORIGINAL_FILE).is_file()):
        return run
    content = parse_yaml(read_bytes(original), PROJECT_FILE)
    macros = {}
    for key, macro in run.manifest.macros.items():
        if key.endswith(_REPLACED):
            code = macro.macro_sql.replace(_REPLACED, "is_incremental")
            macros[key.removesuffix("_replaced")] = replace(macro, macro_sql=code)
        elif not macro.original_file_path.startswith(_FORM_FOLDER):
            macros[key] = macro
    project_file = dataclasses.replace(run.project_file, content=content)
    return dataclasses.replace(run, manifest=replace(run.manifest, macros=macros), project_file=project_file)


def write_packages(sources: ProjectFiles, copy: Path) -> None:
    _write_out(sources.installed | sources.local, sources.folder, copy)


def _write_out(files: Mapping[Path, bytes], top: Path, scratch: Path) -> None:
    """Copy files that lie below `top` to the same places below `scratch`."""
    try:
        for path, content in files.items():
            copy = scratch / path.relative_to(top)
            if ".." in path.parts:
                raise InputError(f"{path} leads out of its folder; the commit that holds it is damaged.")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    except OSError as error:
        raise InputError(f"Can't write to the temporary folder {scratch}: {error.strerror}.") from None


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in _LEFT_OUT}
    macros = kept.get("macro-paths", ["macros"])
    kept["macro-paths"] = [*macros, _FORM_FOLDER] if isinstance(macros, list) else macros
    kept["packages-install-path"] = PACKAGES_FOLDER
    if isinstance(flags := kept.get("flags"), dict):
        # dbt warns of a selection that matches nothing, as ours may.
        kept["flags"] = {key: value for key, value in flags.items() if not str(key).startswith("warn_error")}
    return kept
