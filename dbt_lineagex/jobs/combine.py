"""Join the results of several projects, and write them as one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from dbt_lineagex.analyze.join.results import combined
from dbt_lineagex.analyze.join.side_by_side import Result
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.jobs.output_folder import LINEAGE_FILE, USUAL_FOLDER, includes_sql, lineage_file
from dbt_lineagex.jobs.publish import write
from dbt_lineagex.jobs.receipt import Published
from dbt_lineagex.outputs.redaction import Redactor

_USUAL_NAMES = ("", "target", "lineage", LINEAGE_FILE)
_OUT_BESIDE = Path("target/combined")


def combine(paths: Sequence[Path], out: Path | None, say: Callable[[str], None]) -> Published:
    """A project's own result is never written over, as a combined one can't give it back."""
    results = [read_result(path) for path in paths]
    own = {_file(path) for path, result in zip(paths, results, strict=True) if not result.lineage.projects}
    out = out or (_OUT_BESIDE if _file(USUAL_FOLDER) in own else USUAL_FOLDER)
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder for the output.")
    if _file(out) in own:
        raise InputError(f"{out} holds one of the results to combine; name another folder with --out.")
    lineage = combined(results)
    include_sql = includes_sql(out, None)
    if lineage.sql_included and not include_sql:
        say(f"all SQL is left out, since the project's var or the earlier result in {out} says so")
    return write(Redactor(lineage.dialect, include_sql=include_sql).lineage(lineage), out)


def read_result(path: Path) -> Result:
    """`jobs/target/lineage` and `jobs.json` are both called `jobs`."""
    name = next((part for part in reversed(_file(path).parts[1:]) if part not in _USUAL_NAMES), "")
    return Result(open_lineage(path), name.removesuffix(".json").removesuffix(".lineage"))


def _file(path: Path) -> Path:
    return lineage_file(path).resolve()
