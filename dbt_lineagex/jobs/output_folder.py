"""The folder that people publish: its files, and whether they may hold SQL."""

from __future__ import annotations

import os
import re
from pathlib import Path

from dbt_lineagex.inputs.dbt.folder import ProjectFolder

OUTPUT_FILE, LINEAGE_FILE, PAGE = "output.json", "lineage.json", "index.html"
DIFF_FILE, DIFF_PAGE = "lineage_diff.json", "diff.html"
USUAL_FOLDER = Path("target/lineage")
_WITHOUT_SQL = rb'"sql_included":\s*false'


def lineage_file(place: Path) -> Path:
    """Users may name an output folder or the file in it. Neither need exist."""
    return place if os.path.isfile(place) or place.suffix.lower() == ".json" else place / LINEAGE_FILE


def state_folder(out: Path) -> Path:
    """Beside the output folder and not in it, since that is what people publish."""
    out = out if out.name not in ("", "..") else out.resolve()
    return out.with_name(f"{out.name}.state")


def includes_sql(
    out: Path, flag: bool | None, *settings: bool | None, project_dir: Path | None = Path()
) -> bool:
    """The one decision. A flag counts first, then the var, and then how the folder was last written.

    The var is read in `project_dir`, and `settings` are its values elsewhere. One `false` is enough.
    """
    if flag is not None:
        return flag
    in_files = ProjectFolder(project_dir).settings({}).include_sql if project_dir else None
    given = [setting for setting in (*settings, in_files) if setting is not None]
    return all(given) if given else not _says(out / LINEAGE_FILE, _WITHOUT_SQL)


def says_too_much(file: Path, *, include_sql: bool, has_secrets: bool) -> bool:
    """Whether an earlier lineage.json or lineage_diff.json may hold what is now to be kept back.

    One that records no `versions` was written when some SQL and some secrets always got through.
    """
    if not _says(file, rb'"versions":'):
        return file.exists() and (has_secrets or not include_sql)
    return not include_sql and not _says(file, _WITHOUT_SQL)


def _says(file: Path, key: bytes) -> bool:
    try:
        with file.open("rb") as opened:
            # These keys come first, and the file may be large.
            return bool(re.search(key, opened.read(4096)))
    except OSError:
        return False
