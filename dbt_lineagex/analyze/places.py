"""Turn a line of a node's SQL into a line of its author's file."""

from __future__ import annotations

import re

from msgspec import structs

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.data.diagnostics import Diagnostic

_RENDERED = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}")
_LONGEST_COMPARED = 4000


def placed(diagnostics: list[Diagnostic], draft: Draft) -> tuple[Diagnostic, ...]:
    if not diagnostics:
        return ()
    positioned = draft.template and any(found.sql_line and not found.path for found in diagnostics)
    lines = _template_lines(draft.sql, draft.template) if positioned else {}
    return tuple(found if found.path else _placed(found, draft, lines) for found in diagnostics)


def _placed(found: Diagnostic, draft: Draft, lines: dict[int, tuple[int, bool]]) -> Diagnostic:
    if draft.statements:
        before = [statement for statement in draft.statements if statement.sql_line <= found.sql_line]
        statement = before[-1] if before else draft.statements[0]
        line = statement.line + max(found.sql_line - statement.sql_line, 0)
        return structs.replace(found, path=statement.path, line=line)
    line, verbatim = lines.get(found.sql_line, (found.sql_line, True))
    return structs.replace(found, path=draft.about.path, line=line, column=found.column if verbatim else 0)


def _template_lines(sql: str, template: str) -> dict[int, tuple[int, bool]]:
    """For each line of compiled SQL, the template's line that made it, and whether Jinja left it alone."""
    from difflib import SequenceMatcher

    compiled, written = sql.split("\n"), template.split("\n")
    if max(len(compiled), len(written)) > _LONGEST_COMPARED:
        return {}
    # Blank lines are everywhere in compiled SQL, and would match anything.
    left = [line.strip() or f"blank {i}" for i, line in enumerate(compiled)]
    matcher = SequenceMatcher(None, left, [line.strip() for line in written], autojunk=False)
    lines = {}
    for tag, start, end, written_start, written_end in matcher.get_opcodes():
        candidates = range(written_start, written_end)
        for i in range(start, end):
            if tag == "equal":
                source = written_start + i - start
            else:
                source = _likeliest(compiled[i], written, candidates, written_start + i - start)
            lines[i + 1] = (source + 1, compiled[i] == written[source])
    return lines


def _likeliest(line: str, written: list[str], candidates: range, parallel: int) -> int:
    """The line whose plain text is all there, else one with Jinja, which can make any text."""

    def fit(i: int) -> tuple[int, bool, int]:
        pieces = [piece.strip() for piece in _RENDERED.split(written[i])]
        shared = sum(map(len, pieces)) if all(piece in line for piece in pieces) else -1
        return shared, "{{" in written[i] and "config(" not in written[i], -abs(i - parallel)

    return max(candidates[:200], key=fit, default=min(candidates.start, len(written) - 1))
