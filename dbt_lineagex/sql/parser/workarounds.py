"""How to declare a workaround for valid SQL that sqlglot refuses, or takes for something else.

A dialect's workarounds are the members of one class, which is laid over sqlglot's stock parser to make
the extended parser. That can't be compiled and is slow to load. So it gets only a statement that the
stock parser has refused, or that holds the trigger of a method or a lossy call (see `triggers.py`).
Rewrites and repairs serve either parser.

Each workaround has an example, which the tests run against the tables `t (id, a, b, c)` and `u (id, x, y)`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dbt_lineagex.sql.parser.triggers import Trigger

Method = TypeVar("Method", bound=Callable[..., Any])
Rewrite = Callable[[list[Token], int], None]
"""Changes the tokens in place, given the index at which its trigger begins."""
Repair = Callable[[exp.Expr], None]
"""Changes a statement's tree in place, whichever parser has built it."""


@dataclass(frozen=True)
class Workaround:
    example: str
    triggers: tuple[Trigger, ...] = ()
    """Where the stock parser may misread the SQL. They may match too much, which costs only time."""
    misread: Callable[[exp.Expr], bool] | None = None
    """If a trigger is common in SQL that is read well, this tells from the stock parser's tree."""
    rewrite: Rewrite | None = None
    repair: Repair | None = None
    lossy_functions: tuple[str, ...] = ()


def workaround(
    example: str, *triggers: Trigger, misread: Callable[[exp.Expr], bool] | None = None
) -> Callable[[Method], Method]:
    """For a method that overrides sqlglot's. It needs no trigger if the stock parser refuses the SQL."""

    def declare(method: Method) -> Method:
        vars(method)["workaround"] = Workaround(example, triggers, misread)
        return method

    return declare


def rewrites(example: str, *triggers: Trigger) -> Callable[[Rewrite], Workaround]:
    """For a function that changes the tokens wherever a trigger matches, so these must be exact."""
    return lambda rewrite: Workaround(example, triggers, rewrite=rewrite)


def repairs(example: str, *triggers: Trigger) -> Callable[[Repair], Workaround]:
    """For a function that mends the tree, if a trigger matches."""
    return lambda repair: Workaround(example, triggers, repair=repair)


def skips(phrase: str, example: str, *, after: str = "", before: str = "") -> Workaround:
    """Drop a phrase that says nothing about lineage, wherever it stands between these other steps."""

    def skip(tokens: list[Token], at: int) -> None:
        first = at + len(after.split())
        del tokens[first : first + len(phrase.split())]

    return Workaround(example, (f"{after} {phrase} {before}",), rewrite=skip)


def lossy_calls(example: str, *triggers: str) -> Workaround:
    """For functions whose node drops a column or makes a word of it. Triggers begin with their names."""
    names = tuple(name for trigger in triggers for name in trigger.split()[0].split("|"))
    return Workaround(example, triggers, lossy_functions=names)


def declared_in(layer: type) -> dict[str, Workaround]:
    """The workarounds of a class and of its bases, by `Class.member`."""
    return {
        f"{owner.__name__}.{name}": declared
        for owner in layer.__mro__
        for name, member in vars(owner).items()
        if isinstance(declared := getattr(member, "workaround", member), Workaround)
    }


def closing_bracket(tokens: list[Token], index: int) -> int:
    """The index of the bracket that closes this token, or of the token itself if it opens none."""
    depth = 0
    for at in range(index, len(tokens)):
        kind = tokens[at].token_type
        depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
        if depth <= 0:
            return at
    return len(tokens) - 1


def token_at(place: Token, kind: TokenType, text: str = "", *, end: int = 0) -> Token:
    """A new token where another stands. By default it has that one's text and end."""
    return Token(kind, text or place.text, place.line, place.col, place.start, end or place.end)


def adjoining(tokens: list[Token], at: int, fits: Callable[[Token], object]) -> list[Token]:
    """The token at an index, and those after it that fit and have no space before them."""
    end = at + 1
    while end < len(tokens) and tokens[end].start == tokens[end - 1].end + 1 and fits(tokens[end]):
        end += 1
    return tokens[at:end]
