"""Review, and write lineage_diff.json and diff.html."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dbt_lineagex.data.files import replace_files
from dbt_lineagex.inputs.lineage_file import leaves_sql_out
from dbt_lineagex.outputs.page import render_page
from dbt_lineagex.outputs.redact import without_sql
from dbt_lineagex.review.findings import Diff
from dbt_lineagex.review.report.redact import diff_without_sql
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.load import Request, load_sides

DIFF_FILE, PAGE_FILE = "lineage_diff.json", "diff.html"


def run_diff(request: Request, out: Path, say: Callable[[str], None]) -> Diff:
    sides = load_sides(request, say)
    found = review(sides.base, sides.head, saved=request.base is not None)
    diff = replace(
        found.diff,
        base_ref=request.base.as_posix() if request.base else request.refs[0],
        base_commit=sides.commits[0],
        head_ref=request.manifest.as_posix() if request.manifest else "".join(request.refs[1:]),
        head_commit=sides.commits[1],
    )
    stored, head = diff, found.head
    if leaves_sql_out(out):
        stored, head = diff_without_sql(diff, head), without_sql(head)
    replace_files(
        out, {DIFF_FILE: [msgspec.json.encode(stored), b"\n"], PAGE_FILE: render_page(head, stored)}
    )
    return diff
