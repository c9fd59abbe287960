"""The folder that people publish: its files, and whether they may hold SQL."""

from __future__ import annotations

import re
from pathlib import Path

OUTPUT_FILE, LINEAGE_FILE, PAGE = "output.json", "lineage.json", "index.html"
DIFF_FILE, DIFF_PAGE = "lineage_diff.json", "diff.html"


def state_folder(out: Path) -> Path:
    """Beside the output folder and not in it, since that is what people publish."""
    out = out if out.name not in ("", "..") else out.resolve()
    return out.with_name(f"{out.name}.state")


def includes_sql(out: Path, flag: bool | None, *settings: bool | None) -> bool:
    """The one decision. A flag counts first, then the var, and then how the folder was last written.

    `settings` are all the places where the var may be set. One that turns SQL off is enough.
    """
    given = [setting for setting in settings if setting is not None]
    if flag is not None:
        return flag
    return all(given) if given else not _says(out / LINEAGE_FILE, rb'"sql_included":\s*false')


def may_hold_sql(file: Path) -> bool:
    """Whether this lineage.json or lineage_diff.json does. Files that have no `versions` always kept some."""
    return file.exists() and not (_says(file, rb'"sql_included":\s*false') and _says(file, rb'"versions":'))


def remove_review_with_sql(out: Path) -> bool:
    """For when SQL has been turned off since the last review. True if there was one."""
    found = may_hold_sql(out / DIFF_FILE) or ((out / DIFF_PAGE).exists() and not (out / DIFF_FILE).exists())
    for name in (DIFF_PAGE, DIFF_FILE) if found else ():
        (out / name).unlink(missing_ok=True)
    return found


def _says(file: Path, key: bytes) -> bool:
    try:
        with file.open("rb") as opened:
            return bool(
                re.search(key, opened.read(4096))
            )  # These keys come first, and the file may be large.
    except OSError:
        return False
