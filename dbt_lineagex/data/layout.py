"""Where a dbt project keeps its files."""

import os
from pathlib import Path

PROJECT_FILE = "dbt_project.yml"
PACKAGES_FOLDER = "dbt_packages"
"""The default. A review's copy of the project has its packages there, whatever the project says."""

FOLDERS = {
    "model-paths": "models",
    "macro-paths": "macros",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "test-paths": "tests",
    "analysis-paths": "analyses",
    "function-paths": "functions",
    "docs-paths": "",
}
"""The settings that name folders, each with its default."""


def enclosing_project(path: str | Path = ".") -> Path | None:
    """The nearest folder with a dbt_project.yml, at this path or above it."""
    start = Path(os.path.abspath(path))
    return next((folder for folder in (start, *start.parents) if os.path.isfile(folder / PROJECT_FILE)), None)
