"""Find short runs of tokens. What a comment, a string or a quoted name holds is never found.

A trigger is a phrase with one step for each token: `DATE_TRUNC|DATEDIFF ( !string`.

| Step | Matches |
|---|---|
| `SELECT`, `(` | That word, in any case, or that symbol |
| `string`, `number`, `quoted` | Any token of that kind |
| `A|B` | Either |
| `!A|B` | Any other token |
| `any` | Any token |

A trigger may instead be a regular expression for the whole text of one bare token.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby, product
from typing import NamedTuple

from sqlglot.tokenizer_core import Token, TokenType

Trigger = str | re.Pattern[str]

_KINDS = {
    **{kind: "string" for kind in TokenType if kind.name.endswith("STRING")},
    TokenType.IDENTIFIER: "quoted",
    TokenType.NUMBER: "number",
}


def word(token: Token) -> str:
    """What a step is compared with."""
    return _KINDS.get(token.token_type) or token.text.upper()


class _Step(NamedTuple):
    words: frozenset[str]
    wanted: bool

    def is_literal(self) -> bool:
        return self.wanted and self.words.isdisjoint(_KINDS.values())


class _Phrase(NamedTuple):
    steps: list[_Step]
    anchor: int
    """The step to look for first."""
    runs: list[str]
    """Each spelling of its longest run of literal steps. Looking for these only saves time."""


class TokenSearch:
    """One pass over the tokens collects their texts, which rule out nearly every trigger."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._texts = [token.text for token in tokens]
        self._distinct = set(self._texts)
        self._words = set(map(str.upper, self._distinct))

    def has_any(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self._words)

    def find(self, trigger: Trigger) -> list[int]:
        """The index of the first token of each match."""
        tokens = self._tokens
        if not isinstance(trigger, str):
            found = self._indexes(filter(trigger.fullmatch, self._distinct))
            return [i for i in found if tokens[i].token_type not in _KINDS]
        steps, anchor, runs = _phrase(trigger)
        rare = steps[anchor].words
        if not (self.has_any(rare) and any(run in self._line for run in runs)):
            return []
        found = self._indexes(text for text in self._distinct if text.upper() in rare)
        starts = [i - anchor for i in found if 0 <= i - anchor <= len(tokens) - len(steps)]
        for offset, (words, wanted) in enumerate(steps):
            starts = [i for i in starts if (word(tokens[i + offset]) in words) is wanted]
        return starts

    def _indexes(self, texts: Iterable[str]) -> list[int]:
        wanted = set(texts)
        return [i for i, text in enumerate(self._texts) if text in wanted] if wanted else []

    @cached_property
    def _line(self) -> str:
        return " ".join(self._texts).upper()


def rare_words(triggers: Sequence[Trigger]) -> frozenset[str]:
    """None of the triggers matches unless one of these words is there. Empty if that can't be said."""
    phrases = [_phrase(trigger) for trigger in triggers if isinstance(trigger, str)]
    return frozenset().union(
        *(one.steps[one.anchor].words for one in phrases if len(phrases) == len(triggers))
    )


@cache
def _phrase(trigger: str) -> _Phrase:
    steps = []
    for step in trigger.split():
        choices = () if step == "any" else re.split(r"(?<=.)\|(?=.)", step.removeprefix("!"))
        steps.append(_Step(frozenset(choices), wanted=step != "any" and step[0] != "!"))
    runs = [[step.words for step in run] for literal, run in groupby(steps, _Step.is_literal) if literal]
    # A long word is taken to be a rare one.
    rare = max(filter(_Step.is_literal, steps), key=lambda step: min(map(len, step.words)))
    return _Phrase(steps, steps.index(rare), [" ".join(words) for words in product(*max(runs, key=len))])
