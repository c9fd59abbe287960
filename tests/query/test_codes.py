"""The table of diagnostic codes, held against the documentation."""

import re
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex import LineageGraph
from dbt_lineagex.data.diagnostics import CODES, diagnose
from tests.support.questions import small

DOCS = Path(__file__).parents[2] / "docs" / "lineage.md"


def test_the_docs_list_every_code_with_its_severity_its_group_in_check_and_its_meaning():
    one_of_each = tuple(diagnose(code, code) for code in CODES)
    check = LineageGraph(replace(small({}), diagnostics=one_of_each)).check()
    groups = {"Will not build": check.errors, "Warnings": check.warnings, "Not checked": check.unchecked}
    group_of = {finding.code: title for title, findings in groups.items() for finding in findings}
    rows = re.findall(r"(?m)^\| `(\w+)` \| (error|warning|note) \| (.+) \| (.+) \|$", DOCS.read_text("utf-8"))
    assert rows == [
        (code, info.severity, group_of[code], info.meaning[0].upper() + info.meaning[1:])
        for code, info in CODES.items()
    ]
