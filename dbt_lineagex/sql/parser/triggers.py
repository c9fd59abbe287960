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
from functools import cache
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
    offset: int
    words: frozenset[str]
    wanted: bool


class TokenSearch:
    """One pass over the tokens collects their texts, which rule out nearly every trigger."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._texts = {token.text for token in tokens}
        self._words = set(map(str.upper, self._texts))

    def find(self, trigger: Trigger) -> list[int]:
        """The index of the first token of each match."""
        if not isinstance(trigger, str):
            spelled = self._spelled(set(filter(trigger.fullmatch, self._texts)))
            return [i for i in spelled if self._tokens[i].token_type not in _KINDS]
        anchor, steps = _steps(trigger)
        if anchor.words.isdisjoint(self._words):
            return []
        tokens = self._tokens
        spelled = self._spelled({text for text in self._texts if text.upper() in anchor.words})
        starts = [i - anchor.offset for i in spelled if 0 <= i - anchor.offset <= len(tokens) - len(steps)]
        for offset, words, wanted in steps:
            starts = [i for i in starts if (word(tokens[i + offset]) in words) is wanted]
        return starts

    def _spelled(self, texts: set[str]) -> list[int]:
        return [i for i, token in enumerate(self._tokens) if token.text in texts] if texts else []


@cache
def _steps(phrase: str) -> tuple[_Step, list[_Step]]:
    """The step to look for first, and all of them. A long word is taken to be a rare one."""
    steps = []
    for offset, step in enumerate(phrase.split()):
        choices = () if step == "any" else re.split(r"(?<=.)\|(?=.)", step.removeprefix("!"))
        steps.append(_Step(offset, frozenset(choices), wanted=step != "any" and step[0] != "!"))
    literal = [step for step in steps if step.wanted and step.words.isdisjoint(_KINDS.values())]
    return max(literal, key=lambda step: min(map(len, step.words))), steps
