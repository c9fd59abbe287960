"""A review for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from dbt_lineagex.outputs.terminal import Style, paint
from dbt_lineagex.review.findings import Diff, Verdict
from dbt_lineagex.review.report import sentences
from dbt_lineagex.review.report.duplication_words import duplication_words, unproved_words
from dbt_lineagex.review.report.sections import Finding, code_lines, sections
from dbt_lineagex.review.report.sentences import Code, Words

_VERDICTS: dict[Verdict, Style] = {"none": "green", "additive": "green", "changes": "yellow", "breaks": "red"}
_SIGNS: dict[str, Style] = {"+": "green", "-": "red", " ": "dim"}
_CHANGES: dict[str, tuple[str, Style]] = {
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
}


def text_lines(diff: Diff) -> Iterator[str]:
    """The most serious findings come last, so that they are on the screen when a long review ends."""
    yield f"Changes {_sentence(sentences.sides(diff))}"
    for section in sections(diff):
        sign, style = _CHANGES[section.change]
        yield ""
        yield f"{paint(sign, style)} {paint(section.node, 'bold')}  {paint(section.path, 'dim')}".rstrip()
        for finding in section.findings:
            yield from _finding(finding)
    yield from _list("Changed as a result", "dim", sentences.effect_words(diff))
    yield from _list("The whole project", "yellow", map(sentences.field_words, diff.project_changes))
    yield from _list("Guards", "yellow", sentences.guard_words(diff.guards))
    yield from _list("Dry run", "bold", sentences.dry_run_words(diff))
    yield from _list("Notes", "bold", ([note] for note in diff.notes))
    yield from _list("Tagged data reaches somewhere new", "magenta", sentences.tag_words(diff.tagged))
    yield from _list("Needs --full-refresh", "yellow", sentences.refresh_words(diff))
    yield from _list("Tests that may now fail", "yellow", unproved_words(diff))
    yield from _detailed_list("May duplicate rows", "red", map(duplication_words, diff.duplications))
    yield from _list("Will not build", "red", map(sentences.break_words, diff.breaks))
    yield ""
    if diff.selector:
        yield f"Rebuild with: {paint(sentences.rebuild_command(diff))}"
    yield f"Verdict: {paint(diff.verdict, _VERDICTS[diff.verdict])} ({sentences.totals(diff)})"


def _finding(finding: Finding) -> Iterator[str]:
    yield f"    {_sentence(finding.words)}"
    for sign, line in code_lines(finding):
        yield "      " + paint(f"{sign} {line}", _SIGNS[sign])
    for words in sentences.reach_words(finding.impact):
        yield f"      {_sentence(words)}"


def _list(title: str, style: Style, items: Iterable[Words]) -> Iterator[str]:
    return _detailed_list(title, style, ([words] for words in items))


def _detailed_list(title: str, style: Style, items: Iterable[Sequence[Words]]) -> Iterator[str]:
    """Each item is a headline and its details."""
    if lines := [
        " " * (6 if at else 4) + _sentence(words) for item in items for at, words in enumerate(item)
    ]:
        yield from ("", paint(title, style), *lines)


def _sentence(words: Words) -> str:
    return "".join(paint(word, "cyan" if isinstance(word, Code) else "") for word in words)
