"""Find short runs of tokens. What a comment, a string or a quoted name holds is never found.

A trigger is a phrase with one step for each token: `DATE_TRUNC|DATEDIFF ( not[string]`.

| Step | Matches |
|---|---|
| `SELECT`, `(` | That word, in any case, or that symbol |
| `string`, `number`, `quoted` | Any token of that kind |
| `A|B` | Either |
| `not[A|B]` | Any other token |
| `any` | Any token |

A trigger may instead be a regular expression for the whole text of one bare token.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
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


def spelling(token: Token) -> str:
    """Its text, in upper case unless that would change its meaning."""
    return token.text if token.token_type in _KINDS else token.text.upper()


class _Step(NamedTuple):
    words: frozenset[str]
    wanted: bool


class _Phrase(NamedTuple):
    trigger: Trigger
    steps: list[_Step]
    anchor: int
    """The step to look for first."""


class TriggerSearch:
    """Looks for many triggers in one pass over the tokens."""

    def __init__(self, triggers: Iterable[Trigger]) -> None:
        self._by_anchor: dict[str, list[_Phrase]] = defaultdict(list)
        self._patterns: list[re.Pattern[str]] = []
        for trigger in dict.fromkeys(triggers):
            if isinstance(trigger, str):
                phrase = _phrase(trigger)
                for text in phrase.steps[phrase.anchor].words:
                    self._by_anchor[text].append(phrase)
            else:
                self._patterns.append(trigger)
        self._anchored_at = lru_cache(10_000)(self._phrases_anchored_at)

    def find(self, tokens: list[Token]) -> dict[Trigger, list[int]]:
        """The triggers that match, each with the index of the first token of every match."""
        found: dict[Trigger, list[int]] = {}
        anchored_at = self._anchored_at
        for i in [i for i, token in enumerate(tokens) if anchored_at(token.text)]:
            for trigger, steps, anchor in anchored_at(tokens[i].text):
                if tokens[i].token_type not in _KINDS and _matches(steps, tokens, i - anchor):
                    found.setdefault(trigger, []).append(i - anchor)
        return found

    def _phrases_anchored_at(self, text: str) -> list[_Phrase]:
        matching = [_Phrase(pattern, [], 0) for pattern in self._patterns if pattern.fullmatch(text)]
        return self._by_anchor.get(text.upper(), []) + matching


def _matches(steps: list[_Step], tokens: list[Token], start: int) -> bool:
    if not 0 <= start <= len(tokens) - len(steps):
        return False
    for at, (words, wanted) in enumerate(steps, start):  # noqa: SIM110 - all() is far slower
        if (word(tokens[at]) in words) is not wanted:
            return False
    return True


def _phrase(trigger: str) -> _Phrase:
    steps = []
    for step in trigger.split():
        negated = re.fullmatch(r"not\[(.+)\]", step)
        choices = () if step == "any" else re.split(r"(?<=.)\|(?=.)", negated[1] if negated else step)
        steps.append(_Step(frozenset(choices), wanted=step != "any" and not negated))
    literal = (step for step in steps if step.wanted and step.words.isdisjoint(_KINDS.values()))
    # A long word is taken to be a rare one.
    rare = max(literal, key=lambda step: min(map(len, step.words)))
    return _Phrase(trigger, steps, steps.index(rare))
