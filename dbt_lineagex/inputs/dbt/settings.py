"""The vars by which a project sets up lineagex."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt_lineagex.data.errors import InputError

_SWITCHES = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off"), False
)


@dataclass(frozen=True)
class Settings:
    """The project's vars with the command line's on top, and how to render Jinja in their values."""

    variables: Mapping[str, Any]
    render: Callable[[str], str | None]
    """None if the value can't be had."""

    @classmethod
    def of(
        cls,
        project: str,
        in_file: Mapping[str, Any],
        given: Mapping[str, Any],
        render: Callable[[str], str | None],
    ) -> Settings:
        variables = dict(in_file)
        for scope in ("lineagex", project):
            if isinstance(scoped := in_file.get(scope), Mapping):
                variables.update(scoped)
        return cls(variables | dict(given), render)

    @property
    def enabled(self) -> bool:
        by_environment = _switch("DBT_LINEAGEX_ENABLED", os.environ.get("DBT_LINEAGEX_ENABLED", ""))
        return by_environment is not False and self._switch("lineagex_enabled") is not False

    @property
    def include_sql(self) -> bool | None:
        """None if it isn't set. One whose value can't be had is off, as published SQL can't be recalled."""
        return False if self._text("lineagex_include_sql") is None else self._switch("lineagex_include_sql")

    def out(self, project_dir: Path, target_dir: Path) -> Path:
        folder = self._text("lineagex_out")
        return project_dir / Path(folder).expanduser() if folder else target_dir / "lineage"

    def _switch(self, name: str) -> bool | None:
        return _switch(name, self._text(name) or "")

    def _text(self, name: str) -> str | None:
        value = self.variables.get(name)
        text = "" if value is None else str(value)
        return self.render(text) if "{{" in text or "{%" in text else text


def _switch(name: str, text: str) -> bool | None:
    word = text.strip().lower()
    if word and word not in _SWITCHES:
        raise InputError(f"{name} is {text!r}; set it to true or false.")
    return _SWITCHES.get(word)
