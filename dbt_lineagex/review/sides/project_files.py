"""Gather the files that dbt would read, with the packages in place."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import FOLDERS, PACKAGES_FOLDER, PROJECT_FILE
from dbt_lineagex.inputs.dbt.project_file import with_env_vars
from dbt_lineagex.inputs.text import decode, parse_yaml
from dbt_lineagex.review.sides.git.trees import Tree

_PACKAGE_FILES = ("packages.yml", "dependencies.yml")
LOCK_FILE = "package-lock.yml"
LOOM_FILE = "dbt_loom.config.yml"
_TOP_FILES = (
    PROJECT_FILE,
    *_PACKAGE_FILES,
    LOCK_FILE,
    LOOM_FILE,
    "selectors.yml",
    "catalogs.yml",
    "vars.yml",
    ".dbtignore",
)
_SUFFIXES = {".sql", ".py", ".js", ".yml", ".yaml", ".csv", ".md", ".jinja", ".jinja2", ".j2"}


@dataclass(frozen=True)
class ProjectFiles:
    """One side's project. Files go by their absolute paths in the working tree."""

    label: str
    folder: Path
    settings: dict[str, Any]
    """dbt_project.yml."""
    files: dict[Path, bytes]
    """The files of the project and of its local packages."""
    local: dict[Path, bytes]
    """The local packages' files again, at the paths where dbt installs them."""
    installed: dict[Path, bytes]
    """The files of the remote packages, as `dbt deps` last left them."""
    wanted: tuple[str, ...]
    """The entries for remote packages in packages.yml. `locked` has those in the lock file."""
    locked: tuple[str, ...]

    @property
    def models(self) -> set[Path]:
        """The files of the project's own models, without their YAML."""
        folders = [
            _place(self.folder, each) for each in _listed(self.settings.get("model-paths", ["models"]))
        ]
        starts = tuple(os.path.join(folder, "") for folder in folders)
        return {
            path for path in self.files if path.suffix in (".sql", ".py") and str(path).startswith(starts)
        }


def gather(tree: Tree, folder: Path) -> ProjectFiles | None:
    """The project in this folder, if the tree has one there."""
    if tree.read(folder / PROJECT_FILE) is None:
        return None
    settings = _mapping(tree, folder / PROJECT_FILE)
    files, local = _own_files(tree, folder), {}
    packages, wanted = _packages(tree, folder)
    for name, home in packages.items():
        own = _own_files(tree, home)
        files.update(own)
        local.update(_moved(own, home, folder / PACKAGES_FOLDER / name))
    locked = _remote(_mapping(tree, folder / LOCK_FILE).get("packages"))
    installed = _installed(tree, folder, settings, skip=set(packages)) if wanted else {}
    return ProjectFiles(tree.label, folder, settings, files, local, installed, tuple(wanted), tuple(locked))


def _own_files(tree: Tree, folder: Path) -> dict[Path, bytes]:
    settings = _mapping(tree, folder / PROJECT_FILE)
    files = {folder / name: data for name in _TOP_FILES if (data := tree.read(folder / name)) is not None}
    for key, default in FOLDERS.items():
        for entry in _listed(settings.get(key, [default] if default else [])):
            files.update(tree.files(_place(folder, entry), lambda path: path.suffix.lower() in _SUFFIXES))
    # git may store a file with other line ends than it checks out, and that is no change.
    return {path: data.replace(b"\r\n", b"\n") for path, data in files.items()}


def _packages(tree: Tree, folder: Path) -> tuple[dict[str, Path], list[str]]:
    """The folder of each local package, nested ones included, and the entries for remote packages."""
    local: dict[str, Path] = {}
    wanted: list[str] = []
    homes = [folder]
    for home in homes:
        entries = [
            each for name in _PACKAGE_FILES for each in _listed(_mapping(tree, home / name).get("packages"))
        ]
        wanted += _remote(entries)
        for entry in filter(_is_local, entries):
            # dbt takes a local path from the root project, even in a package's own list.
            package = _place(folder, entry["local"])
            name = _mapping(tree, package / PROJECT_FILE).get("name")
            if not isinstance(name, str) or not name.isidentifier():
                raise InputError(f"In {tree.label} there is no dbt project at {package}, a local package.")
            if package not in homes:
                local[name] = package
                homes.append(package)
    return local, wanted


def _installed(tree: Tree, folder: Path, settings: dict[str, Any], skip: set[str]) -> dict[Path, bytes]:
    shelf = _place(folder, settings.get("packages-install-path", PACKAGES_FOLDER))
    files: dict[Path, bytes] = {}
    for name in tree.names(shelf):
        if name not in skip and tree.read(shelf / name / PROJECT_FILE) is not None:
            files |= _moved(_own_files(tree, shelf / name), shelf / name, folder / PACKAGES_FOLDER / name)
    return files


def _moved(files: dict[Path, bytes], old: Path, new: Path) -> dict[Path, bytes]:
    return {new / path.relative_to(old): data for path, data in files.items() if path.is_relative_to(old)}


def _is_local(entry: object) -> bool:
    return isinstance(entry, dict) and "local" in entry


def _remote(entries: object) -> list[str]:
    return sorted(yaml.safe_dump(entry) for entry in _listed(entries) if not _is_local(entry))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _place(folder: Path, setting: object) -> Path:
    text = with_env_vars(str(setting))
    if "{{" in text:
        raise InputError(
            f"The path {text!r} in {folder} needs dbt to render it; use a plain path or env_var(),"
            " or compile both sides yourself and pass `--base` and `--manifest`."
        )
    return Path(os.path.normpath(folder / text))


def _mapping(tree: Tree, path: Path) -> dict[str, Any]:
    return parse_yaml(decode(tree.read(path) or b""), f"In {tree.label}, {path}")
