"""A review as a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dbt_lineagex.outputs.terminal import counted, safe
from dbt_lineagex.review.findings import Diff
from dbt_lineagex.review.report import sentences
from dbt_lineagex.review.report.duplication_words import duplication_words, unproved_words
from dbt_lineagex.review.report.sections import Finding, Section, code_lines, sections
from dbt_lineagex.review.report.sentences import Code, Words

MARKER = "<!-- dbt-lineagex diff -->"
"""A workflow looks for this to find the comment that it should update."""

_MOST_BYTES = 65_000
"""GitHub takes 65,536 characters. The rest is room for the line that says what was left out."""
_LONGEST_CODE = 400
_LONGEST_SELECTOR = 8_000
_LONGEST_LIST = 50
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])")
_LINKING = re.compile(r"[@#]|:(?=//)|(?<=www)\.")


def markdown(diff: Diff) -> str:
    """The most serious findings come first, since a very long review is cut off at the end."""
    blocks = [
        f"{MARKER}\n### Lineage review: {diff.verdict}\n\n"
        f"{sentences.totals(diff).capitalize()}, {_sentence(sentences.sides(diff))}.\n",
        *_list("Will not build", map(sentences.break_words, diff.breaks)),
        *_detailed_list("May duplicate rows", map(duplication_words, diff.duplications)),
        *_list("Tests that may now fail", unproved_words(diff)),
        *_list("Needs `--full-refresh`", sentences.refresh_words(diff)),
        *_list("Tagged data reaches somewhere new", sentences.tag_words(diff.tagged)),
        *_list("Guards", sentences.guard_words(diff.guards)),
        *_list("The whole project", map(sentences.field_words, diff.project_changes)),
        *_list("Notes", ([note] for note in diff.notes)),
        *_list("Dry run", sentences.dry_run_words(diff)),
        *_rebuild(diff),
        *(block for section in sections(diff) for block in _section(section)),
        *_list("Changed as a result", sentences.effect_words(diff)),
    ]
    size = 0
    for position, block in enumerate(blocks):
        size += len(block.encode()) + 1
        if size > _MOST_BYTES:
            left = counted(sum(each.startswith("- ") for each in blocks[position:]), "more finding")
            notice = f"\n_Left out, to fit a comment: {left}. See diff.html or lineage_diff.json._"
            blocks[position:] = [notice]
            break
    return "\n".join(blocks) + "\n"


def _list(title: str, items: Iterable[Words]) -> Iterator[str]:
    return _detailed_list(title, ([words] for words in items))


def _detailed_list(title: str, items: Iterable[Sequence[Words]]) -> Iterator[str]:
    """Each item is a headline and its details."""
    lines = ["- " + "\n  - ".join(map(_sentence, item)) for item in items]
    if len(lines) > _LONGEST_LIST:
        lines[_LONGEST_LIST:] = [f"- and {len(lines) - _LONGEST_LIST:,} more, in lineage_diff.json"]
    if lines:
        yield from (f"#### {title}\n", *lines, "")


def _rebuild(diff: Diff) -> Iterator[str]:
    if len(diff.selector) > _LONGEST_SELECTOR:
        yield "The selector for what needs rebuilding is in lineage_diff.json.\n"
    elif diff.selector:
        yield "\n".join(("#### Rebuild\n", *_fenced("sh", [sentences.rebuild_command(diff)]), ""))


def _section(section: Section) -> Iterator[str]:
    path = f" in {_code(section.path)}" if section.path else ""
    yield f"#### {_code(section.node)} {section.change}{path}\n"
    yield from ("\n".join(_finding(finding)) for finding in section.findings)
    yield ""


def _finding(finding: Finding) -> Iterator[str]:
    yield f"- {_sentence(finding.words)}"
    if lines := [f"{sign} {_cut(line)}" for sign, line in code_lines(finding)]:
        yield from (f"  {line}" for line in _fenced("diff", lines))
    for words in sentences.reach_words(finding.impact):
        yield f"  - {_sentence(words)}"


def _fenced(language: str, lines: list[str]) -> list[str]:
    fence = _backticks(" ".join(lines), 3)
    return [fence + language, *map(safe, lines), fence]


def _sentence(words: Words) -> str:
    return "".join(_code(word) if isinstance(word, Code) else _prose(word) for word in words)


def _prose(text: str) -> str:
    """Messages quote users' names, which must not become markup, links or mentions."""
    escaped = _MARKUP.sub(r"\\\g<0>", safe(_cut(text)))
    return _LINKING.sub(r"\g<0><!---->", escaped)


def _code(text: str) -> str:
    quote, pad = _backticks(text, 1), " " if "`" in text else ""
    return f"{quote}{pad}{safe(_cut(text))}{pad}{quote}"


def _backticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CODE else text[:_LONGEST_CODE] + "…"
