"""What dbt_project.yml says about the build, and manifest.json leaves out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.layout import PACKAGES_FOLDER, PROJECT_FILE
from dbt_lineagex.inputs.text import parse_yaml, read_bytes

PROJECT_HOOKS = ("on-run-start", "on-run-end")

_ONLY_WORDS = frozenset(
    (
        *("name", "version", "config-version", "require-dbt-version", "query-comment", "dbt-cloud"),
        *("clean-targets", "target-path", "log-path", "packages-install-path"),
    )
)
_IN_THE_MANIFEST = frozenset(
    (
        *("models", "seeds", "snapshots", "sources", "tests", "data_tests", "unit_tests", "functions"),
        *("analyses", "exposures", "metrics", "semantic-models", "saved-queries", "profile"),
    )
)
_FLAGS_FOR_THE_CONSOLE = (
    *("send_anonymous_usage_stats", "use_colors", "printer_width", "log_", "debug", "quiet", "print"),
    *("partial_parse", "static_parser", "use_experimental_parser", "version_check", "write_json"),
)
"""By how their names start."""
_ENV_VAR = re.compile(r"""\{\{\s*env_var\(\s*["'](\w+)["']\s*(?:,\s*["']([^"']*)["']\s*)?\)\s*\}\}""")


@dataclass(frozen=True)
class ProjectFile:
    folder: Path
    content: Mapping[str, Any]
    variables: Mapping[str, Any]
    """With those of the command line on top."""

    @classmethod
    def read(cls, folder: Path, variables: Mapping[str, Any]) -> ProjectFile | None:
        content = _read_if_valid(folder / PROJECT_FILE)
        return None if content is None else cls(folder, content, variables)

    def settings(self) -> Iterator[tuple[str, Any]]:
        """All that isn't compared in another way, or known to change no build."""
        for key, value in self.content.items():
            if key == "flags" and isinstance(value, Mapping):
                flags = (flag for flag in value if not str(flag).startswith(_FLAGS_FOR_THE_CONSOLE))
                yield from ((f"flags.{flag}", value[flag]) for flag in flags)
            elif key not in (*_ONLY_WORDS, *_IN_THE_MANIFEST, *PROJECT_HOOKS, "vars"):  # noqa: SIM102
                if not str(key).endswith("-paths"):
                    yield str(key), value
        yield "catalogs.yml", _read_if_valid(self.folder / "catalogs.yml")

    def search_orders(self) -> dict[str, list[str]]:
        """The packages in which `adapter.dispatch` looks for the macros of each namespace."""
        entries = self.content.get("dispatch")
        return {
            str(entry.get("macro_namespace")): list(map(str, entry["search_order"]))
            for entry in (entries if isinstance(entries, list) else ())
            if isinstance(entry, Mapping) and isinstance(entry.get("search_order"), list)
        }

    def defaults_of(self, package: str) -> Mapping[str, Any] | None:
        """The vars in a package's own file. None if it isn't installed."""
        if (content := self._packages.get(package)) is None:
            return None
        variables = as_mapping(content.get("vars"))
        return {**variables, **as_mapping(variables.get(package))}

    @cached_property
    def _packages(self) -> dict[str, Mapping[str, Any]]:
        found = installed_packages(self.folder)
        return {str(content.get("name")): content for folder, content in found if folder != self.folder}


def installed_packages(root: Path) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """The folder and the dbt_project.yml of the project, and then of each package that it has installed."""
    own = _read_if_valid(root / PROJECT_FILE)
    named = with_env_vars(str((own or {}).get("packages-install-path") or PACKAGES_FOLDER))
    shelf = root / (PACKAGES_FOLDER if "{{" in named else named)
    packages = ((folder, _read_if_valid(folder / PROJECT_FILE)) for folder in sorted(shelf.glob("*")))
    return ((folder, content) for folder, content in ((root, own), *packages) if content is not None)


def package_folders(root: Path) -> dict[str, Path]:
    """By name, for the project too. A package's folder need not be named after it."""
    return {str(settings.get("name")): folder for folder, settings in installed_packages(root)}


def with_env_vars(setting: str) -> str:
    """Only dbt can render any other Jinja, so that stays."""
    return _ENV_VAR.sub(lambda call: os.environ.get(call[1], call[2] or ""), setting)


def as_mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _read_if_valid(path: Path) -> Mapping[str, Any] | None:
    with suppress(InputError):
        return parse_yaml(read_bytes(path), str(path))
    return None
