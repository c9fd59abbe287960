"""The SQL that dbt leaves under `target/compiled`, for what a manifest lacks."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from dbt_lineagex.inputs.dbt.artefacts import ManifestNode
from dbt_lineagex.inputs.dbt.documentation import path_of
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.text import decode


class CompiledFile(NamedTuple):
    sql: str
    written: float


def modified(path: Path) -> float:
    """When the file was last written; 0 if there is none."""
    try:
        return path.stat().st_mtime
    except (OSError, ValueError):
        return 0


def compiled_file(node: ManifestNode, run: Run, since: float = 0) -> CompiledFile | None:
    """The node's file if it was written after `since`. For a microbatch model, its latest batch's."""
    relative = PurePosixPath(node.package_name, path_of(node))
    if run.target_dir is None or relative.is_absolute() or ".." in relative.parts:
        return None
    path = run.target_dir / "compiled" / relative
    with suppress(OSError, ValueError):
        candidates = [path, path / f"{node.name}.sql"]
        if node.is_microbatch:
            candidates = list(path.with_suffix("").iterdir())
        written, latest = max((modified(file), file) for file in candidates if file.is_file())
        if written > since:
            return CompiledFile(decode(latest.read_bytes()), written)
    return None


def last_edit(paths: set[tuple[str, str]], run: Run) -> float:
    """When any of these (package, path) files of the project was last saved."""
    if (root := run.project_dir) is None:
        return 0
    times = (modified(run.package_folders.get(package, root) / path) for package, path in paths)
    return max(times, default=0)
