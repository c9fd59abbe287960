"""A project's files as dbt parsed them, which may be long before the lineage is built."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineagex.data.base import DAMAGED
from dbt_lineagex.data.layout import FOLDERS, PROJECT_FILE
from dbt_lineagex.inputs.dbt.artefacts import Checksum, ManifestNode, Metadata, Part
from dbt_lineagex.inputs.dbt.compiled_files import modified
from dbt_lineagex.inputs.dbt.documentation import path_of, yaml_path
from dbt_lineagex.inputs.dbt.project_file import installed_packages
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.file_stamps import FileStamps, Stamp, file_checksum, listed, relative, stamps_of

_YAML = (".yml", ".yaml")
_SUFFIXES = {
    "model-paths": (".sql", ".py", *_YAML),
    "macro-paths": (".sql", *_YAML),
    "seed-paths": (".csv", *_YAML),
    "snapshot-paths": (".sql", *_YAML),
    "test-paths": (".sql", ".csv", *_YAML),
    "function-paths": (".sql", ".py", *_YAML),
}
"""Analyses and docs blocks are left out, as they change no answer."""


class _File(Part, frozen=True):
    checksum: Checksum = Checksum()


class _StateCheck(Part, frozen=True):
    project_hashes: dict[str, Checksum] = {}  # noqa: RUF012 - msgspec copies an empty default


class _PartialParse(Part, frozen=True):
    """dbt's own cache, and its only record of what a YAML file held."""

    metadata: Metadata = Metadata()
    files: dict[str, _File] = {}  # noqa: RUF012
    state_check: _StateCheck = _StateCheck()


def parsed_stamps(run: Run, earlier: Mapping[str, Stamp]) -> FileStamps | None:
    """A file that has changed since dbt read it gets the stamp of what dbt read. None without the project."""
    return _ParsedFiles(run, run.project_dir).stamps(earlier) if run.project_dir else None


class _ParsedFiles:
    def __init__(self, run: Run, root: Path) -> None:
        self._run, self._root = run, root
        self._homes: dict[str, str] = {}
        """The folder of each package that is at hand, from the project's root."""
        self._folders: dict[str, tuple[str, ...]] = {}
        for folder, settings in installed_packages(root):
            self._add_package(folder, settings)
        manifest_file = (run.target_dir or root) / "manifest.json"
        self._parsed_at = _time(run.manifest.metadata) or modified(manifest_file)

    def _add_package(self, folder: Path, settings: Mapping[str, Any]) -> None:
        with suppress(ValueError):  # It is on another drive.
            self._homes.setdefault(str(settings.get("name")), relative(folder, self._root))
            for key, suffixes in _SUFFIXES.items():
                entries = settings.get(key, [FOLDERS[key]])
                for entry in entries if isinstance(entries, list) else ():
                    path = relative(folder / str(entry), self._root)
                    self._folders[path] = tuple(sorted({*self._folders.get(path, ()), *suffixes}))

    def stamps(self, earlier: Mapping[str, Stamp]) -> FileStamps:
        root, known = str(self._root), self._in_manifest()
        now = stamps_of(root, {*listed(root, self._folders), *known, "vars.yml"}, earlier)
        files = {}
        for path in sorted({*now, *known}):
            if path in now and self._is_as_parsed(path, now[path], known.get(path, "")):
                files[path] = now[path]
            elif path in known or path in self._cached or path == "vars.yml":
                files[path] = Stamp(known.get(path) or self._cached.get(path, ""))
        return FileStamps(os.path.abspath(root), files, self._folders)

    def _in_manifest(self) -> dict[str, str]:
        """The files that it names, each with its checksum where it has that."""
        manifest = self._run.manifest
        known = {self._path(package, PROJECT_FILE): "" for package in self._homes}
        known |= dict.fromkeys(self._code, "")
        for exposure in manifest.exposures.values():
            known[self._path(exposure.package_name, path_of(exposure))] = ""
        for one in (manifest.semantic_models | manifest.metrics | manifest.saved_queries).values():
            known[self._path(str(one.get("package_name")), str(one.get("original_file_path") or ""))] = ""
        for node in (*manifest.nodes.values(), *manifest.sources.values()):
            if node.resource_type not in ("analysis", "operation"):
                describer = (node.patch_path or "").rpartition("://")[0] or node.package_name
                known.setdefault(self._path(describer, yaml_path(node)), "")
                known[self._path(node.package_name, path_of(node))] = _checksum(node)
        known.pop("", None)
        return known

    def _path(self, package: str, path: str) -> str:
        """From the project's root. Empty for a package that isn't at hand, such as dbt's own."""
        if package not in self._homes or not path:
            return ""
        return posixpath.normpath(posixpath.join(self._homes[package], path.replace("\\", "/")))

    def _is_as_parsed(self, path: str, now: Stamp, checksum: str) -> bool:
        """Where the manifest has a file's code, that decides. Else its time does, and then a checksum."""
        is_older = now.modified / 1e9 <= self._parsed_at
        if checksum == now.digest or (is_older and path not in self._code):
            return True
        try:
            content = (self._root / path).read_bytes()
        except OSError:
            return False
        text = content.decode(errors="replace").replace("\r\n", "\n")
        if not all(code.replace("\r\n", "\n") in text for code in self._code.get(path, ())):
            return False
        if parsed := checksum or (not is_older and self._cached.get(path)):
            return parsed in _checksums(content)
        return path in self._code

    @cached_property
    def _code(self) -> dict[str, list[str]]:
        """That of the model or the macros in each file."""
        manifest = self._run.manifest
        pieces = [
            (one.package_name, one.original_file_path, one.macro_sql) for one in manifest.macros.values()
        ]
        models = (node for node in manifest.nodes.values() if _is_whole_file(node))
        pieces += [(node.package_name, node.original_file_path, node.raw_code) for node in models]
        files: dict[str, list[str]] = {}
        for package, file, code in pieces:
            if path := self._path(package, file):
                files.setdefault(path, []).append(code)
        return files

    @cached_property
    def _cached(self) -> dict[str, str]:
        """The checksums in dbt's cache, unless that is of a later parse than the manifest."""
        with suppress(*DAMAGED):
            content = ((self._run.target_dir or self._root) / "partial_parse.msgpack").read_bytes()
            cache = msgspec.msgpack.decode(content, type=_PartialParse)
            if _time(cache.metadata) <= self._parsed_at:
                files = {
                    f"{name}://{PROJECT_FILE}": one for name, one in cache.state_check.project_hashes.items()
                }
                files |= {key: file.checksum for key, file in cache.files.items()}
                named = ((key.partition("://"), one) for key, one in files.items())
                return {self._path(package, path): one.checksum for (package, _, path), one in named}
        return {}


def _is_whole_file(node: ManifestNode) -> bool:
    """Whether its `raw_code` is all that its file holds."""
    return node.resource_type == "model" and bool(node.raw_code) and not node.hides_code


def _checksum(node: ManifestNode) -> str:
    """A node that YAML defines has no file of its own, and dbt doesn't hash a seed of over 1 MB."""
    if path_of(node).endswith(_YAML):
        return ""
    if _is_whole_file(node):
        return file_checksum(node.raw_code.encode(errors="replace"))
    return node.checksum.checksum if node.checksum.name == "sha256" else ""


def _checksums(content: bytes) -> set[str]:
    """All that some version of dbt makes of a file: it may strip it, read CRLF as LF, or fold white space."""
    plain = content.replace(b"\r\n", b"\n")
    text = content.decode(errors="replace")
    stripped = text.strip().encode()
    forms = (content, plain, plain.strip(), stripped, " ".join(text.split()).encode())
    return {hashlib.sha256(form).hexdigest() for form in forms} | {file_checksum(stripped)}


def _time(metadata: Metadata) -> float:
    """When dbt began to parse; 0 if it doesn't say."""
    try:
        time = msgspec.convert(metadata.generated_at, datetime)
    except msgspec.ValidationError:
        return 0
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()
