"""Write a project's sources to a temporary folder, ready for dbt."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.review.sides.project_files import PACKAGES_FOLDER, PROJECT_FILE, ProjectFiles

FORM_VARIABLE = "LINEAGEX_INCREMENTAL"
"""Set in dbt's environment, it has incremental models compile as they do once their table exists."""

_FORM_FOLDER = "lineagex_diff_macros"
# Replaces dbt's macro, which asks whether the table exists, so that we can compile a model in both forms.
_FORM_MACRO = """
{% macro is_incremental() %}
  {{ return(execute and model.config.materialized == 'incremental' and env_var('VARIABLE', '') != '') }}
{% endmacro %}
""".replace("VARIABLE", FORM_VARIABLE)
_OWN_FORM_MACRO = re.compile(rb"(\{%-?\s*macro\s+is_incremental)\b")
_LEFT_OUT = ("on-run-start", "on-run-end", "target-path", "log-path")


def write_copy(sources: ProjectFiles, scratch: Path) -> Path:
    """Returns the copy's folder. Files outside the project, as in `../shared`, keep their relative places."""
    folder = sources.folder
    files = {path: _OWN_FORM_MACRO.sub(rb"\1_replaced", data) for path, data in sources.files.items()}
    files[folder / PROJECT_FILE] = yaml.safe_dump(_settings(sources.settings), sort_keys=False).encode()
    files[folder / _FORM_FOLDER / "is_incremental.sql"] = _FORM_MACRO.encode()
    top = Path(os.path.commonpath([folder, *files]))
    _write_out(files, top, scratch)
    return scratch / folder.relative_to(top)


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
