"""The words for a join that may duplicate rows."""

from __future__ import annotations

from collections.abc import Iterator

from dbt_lineagex.data.lineage import SEMANTIC_KINDS
from dbt_lineagex.data.wording import one_row_per
from dbt_lineagex.outputs.terminal import file_place
from dbt_lineagex.query.index import grouped
from dbt_lineagex.review.findings import ClauseState, Diff, Duplication, DuplicationCause
from dbt_lineagex.review.report.sentences import Code, Words, listed

_LONGEST_CLAUSE = 160


def duplication_words(found: Duplication) -> list[Words]:
    """A headline, and then its details."""
    what = (
        "this new join isn't known to be to one" if found.is_new else "this join was to one, and no longer is"
    )
    headline = [*_place(found.node, found.path, found.line), f": {what}", *_clause(": ", found.join)]
    return [headline, *map(_cause, found.causes), *_effects(found)]


def unproved_words(diff: Diff) -> Iterator[Words]:
    """The tests that no join's warning has named."""
    named = {name for each in diff.duplications for name in each.tests}
    for test in (each for each in diff.unproved_tests if each.name not in named):
        yield [
            Code(test.name),
            ": the SQL of ",
            Code(test.node),
            f" no longer guarantees {one_row_per(test.columns)}",
        ]


def _cause(cause: DuplicationCause) -> Words:
    words = ["caused in ", *_place(cause.node, cause.path, cause.line), f": {cause.summary}"]
    before = _clause("; was ", cause.before)
    after = _clause("; is now " if before else ": ", cause.after)
    return words if before[1:] == after[1:] else [*words, *before, *after]


def _effects(found: Duplication) -> Iterator[Words]:
    if found.lost_keys:
        yield [Code(found.node), f" no longer has {one_row_per(found.lost_keys[0])} for certain"]
    # The semantic layer's ids are `metric:revenue` and the like, and it holds no rows of its own.
    kinds = grouped((reach.node.partition(":")[0], reach) for reach in found.inflated)
    relations = [reach for reach in found.inflated if reach.node.partition(":")[0] not in SEMANTIC_KINDS]
    named = {
        "would repeat rows of ": [reach.node for reach in relations if reach.rows],
        "would inflate ": [f"{reach.node}.{column}" for reach in relations for column in reach.columns],
        "would inflate the metric{} ": [one.node.partition(":")[2] for one in kinds["metric"] if one.columns],
        "reaches the exposure{} ": [exposure.split(".", 2)[-1] for exposure in found.exposures],
        "the SQL no longer guarantees the test{} ": list(found.tests),
    }
    for words, names in named.items():
        if names:
            yield [words.format("s" if names[1:] else ""), *listed([Code(name)] for name in names)]


def _place(node: str, path: str, line: int) -> Words:
    return [Code(node), " at ", Code(file_place(path, line))] if path else [Code(node)]


def _clause(lead: str, state: ClauseState | None) -> Words:
    """A join's text may hold a whole subquery, and its end has the condition."""
    text, half = " ".join(state.text.split()) if state else "", _LONGEST_CLAUSE // 2
    return (
        [lead, Code(text if len(text) <= _LONGEST_CLAUSE else f"{text[:half]} … {text[-half:]}")]
        if text
        else []
    )
