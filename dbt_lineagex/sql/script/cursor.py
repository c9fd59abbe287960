"""Step through the tokens of DDL.

sqlglot gives up on a whole CREATE or ALTER for one storage option that it doesn't know. Lineage needs
only the names, the column list and the query, so these are picked out here and the rest is stepped over.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import islice

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.sql.lexer import Lexer, Token
from dbt_lineagex.sql.names import stored_name
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.script.actions import NameParts, Problem
from dbt_lineagex.sql.traits import Traits

HEAD_TOKENS = 24
"""Enough to tell most statements apart, and the name of their target."""

_LONGEST_EXCERPT = 60
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_GENERIC_TYPES = ("ARRAY", "STRUCT", "MAP", "ROW", "MULTISET", "RANGE", "UNIONTYPE", "STRUCTURED")


def problem_at(sql: str, offset: int, code: str, message: str) -> Diagnostic:
    line, column = sql.count("\n", 0, offset) + 1, offset - sql.rfind("\n", 0, offset)
    return diagnose(code, message, line=line, column=column)


def phrases(text: str) -> tuple[str, ...]:
    """For `Cursor.at` and `Cursor.take`, from a list such as `VIEW, FOREIGN TABLE`."""
    return tuple(text.split(", "))


def blank(text: str) -> str:
    """As many spaces and line breaks, so that what follows keeps its line and column."""
    return re.sub(r"[^\n]", " ", text)


class Cursor:
    def __init__(self, sql: str, traits: Traits, tokens: list[Token] | None = None, index: int = 0) -> None:
        """The last of the tokens is of the kind `end`."""
        self.sql = sql
        self.traits = traits
        self.syntax = traits.syntax
        self.tokens = tokens or list(Lexer(sql, self.syntax).scan(0))
        self.index = index

    @classmethod
    def head(cls, sql: str, traits: Traits) -> Cursor:
        """A cursor over only the first tokens, which saves lexing what the parser will read anyway."""
        *tokens, last = islice(Lexer(sql, traits.syntax).scan(0), HEAD_TOKENS)
        return cls(sql, traits, [*tokens, Token("end", "", last.start, last.start)])

    def whole(self) -> Cursor:
        """A cursor at the start of the statement, over all of its tokens."""
        has_all = self.tokens[0].start == 0 and self.tokens[-1].start == len(self.sql)
        return Cursor(self.sql, self.traits, self.tokens if has_all else None)

    def copy(self) -> Cursor:
        """A cursor to look ahead with."""
        return Cursor(self.sql, self.traits, self.tokens, self.index)

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]

    @property
    def word(self) -> str:
        return self.tokens[self.index].word

    @property
    def done(self) -> bool:
        return self.index == len(self.tokens) - 1

    def word_after_brackets(self, ahead: int = 0) -> str:
        """SELECT, if `((SELECT` comes next."""
        while self.peek(ahead).word == "(":
            ahead += 1
        return self.peek(ahead).word

    def at(self, *phrases: str) -> str:
        """The first of these phrases that comes next, if any does."""
        word = self.word or " "
        for phrase in phrases:
            if phrase.startswith(word) and all(self.peek(n).word == w for n, w in enumerate(phrase.split())):
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        """Likewise, and step over it."""
        if phrase := self.at(*phrases):
            self.index += len(phrase.split())
        return phrase

    def holds(self, *phrases: str) -> bool:
        """Whether one of these phrases stands anywhere in the rest."""
        rest = " ".join(token.word for token in self.tokens[self.index :])
        return any(f" {phrase} " in f" {rest} " for phrase in phrases)

    def error(self, expected: str) -> Unparsable:
        token = self.peek()
        # A string may be a secret, so no message quotes one.
        near = "a string" if token.kind == "string" else f"`{self.sql[token.start : token.end][:40]}`"
        place = f"near {near}" if token.end > token.start else "at the end"
        message = f"syntax error {place}: expected {expected}"
        return Unparsable(problem_at(self.sql, token.start, "parse_error", message))

    def unsupported(self, message: str) -> Diagnostic:
        """At the next token."""
        return problem_at(self.sql, self.peek().start, "unsupported", message)

    def untraced(self, what: str = "") -> Problem:
        """Say that the statement may move data in a way that we don't follow."""
        message = f"{what or self._excerpt()} is not traced"
        return Problem(diagnose("unsupported", message, line=1, column=1))

    def _excerpt(self) -> str:
        """The first three words, short of any string or comment."""
        end = 0
        for token in self.tokens:
            is_next = not self.sql[end : token.start].strip() and token.kind in ("word", "name", "symbol")
            if not is_next or token.end > _LONGEST_EXCERPT or len(self.sql[: token.end].split()) > 3:
                break
            end = token.end
        words = " ".join(self.sql[:end].split())
        return "this statement" if not end else f"`{words}`" if end == len(self.sql) else f"`{words}` ..."

    def skip(self) -> None:
        """Step over one token, or one pair of brackets with all that is in it."""
        awaited: list[str] = []
        while True:
            word, previous = self.word, self.tokens[self.index - 1].word
            if self.done:
                if awaited:
                    raise self.error(f"`{awaited[-1]}`")
                return
            if word in _CLOSERS:
                awaited.append(_CLOSERS[word])
            elif word == "<" and previous in _GENERIC_TYPES and awaited[-1:] in ([], [">"]):
                awaited.append(">")
            elif awaited and word == awaited[-1]:
                awaited.pop()
            elif word in _CLOSERS.values():
                raise self.error(f"`{awaited[-1]}`" if awaited else "no closing bracket")
            self.index += 1
            if not awaited:
                return

    def skip_to(self, words: Collection[str] = ()) -> str:
        """Step to the first of these words outside of brackets, or the end, and return the text passed."""
        first = self.index
        while not self.done and self.word not in words:
            self.skip()
        return self.text_since(first)

    def text_since(self, first: int) -> str:
        start, end = self.tokens[first].start, self.tokens[self.index - 1].end
        return self.sql[start:end] if self.index > first else ""

    def part(self, first: int, last: int) -> Cursor:
        end = self.tokens[last]._replace(kind="end", word="")
        return Cursor(self.sql, self.traits, [*self.tokens[first:last], end])

    def items(self) -> Iterator[Cursor]:
        """The rest, cut at the commas outside of brackets."""
        while not self.done:
            first = self.index
            self.skip_to((",",))
            yield self.part(first, self.index)
            self.take(",")

    def bracketed(self) -> Cursor:
        """Step over a pair of brackets, and return what is in it."""
        first = self.index
        self.skip()
        return self.part(first + 1, self.index - 1)

    def listed(self) -> Iterator[Cursor]:
        """The items of the brackets that come next or, without brackets, the rest as one item."""
        return self.bracketed().items() if self.word == "(" else iter([self])

    def string_start(self) -> int:
        """The offset of the first character inside the string that comes next."""
        token = self.peek(self.peek().kind == "word")
        if token.kind != "string":
            raise self.error("a string")
        text = self.sql[token.start : token.end]
        is_tripled = self.syntax.triple_quotes and text.startswith(text[0] * 3)
        return token.start + (text.index("$", 1) + 1 if text[0] == "$" else 3 if is_tripled else 1)

    def string(self) -> str:
        if self.peek().kind == "word" and self.peek(1).kind == "string":
            self.index += 1  # A prefix, as in N'...'.
        if self.peek().kind != "string":
            raise self.error("a string")
        text = self.unquoted(self.peek())
        self.index += 1
        prefix, is_dollar_quoted = self.tokens[self.index - 2].word, self.sql[self.peek(-1).start] == "$"
        if (self.syntax.backslash_escapes or prefix == "E") and prefix != "R" and not is_dollar_quoted:
            return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)
        return text

    def unquoted(self, token: Token) -> str:
        """What is inside a string or a quoted name."""
        text = self.sql[token.start : token.end]
        if text[0] == "'" and self.sql[token.start - 1 : token.start] in ("q", "Q") and self.traits.packages:
            return text[2:-2]  # Oracle's q'[it's]'.
        if text[0] == "$":
            return text.split("$", 2)[2].rsplit("$", 2)[0]
        if self.syntax.triple_quotes and len(text) > 5 and text[:3] == text[0] * 3:
            return text[3:-3]
        return text[1:-1].replace(text[-1] * 2, text[-1])

    def identifier(self) -> str:
        """One name, as the warehouse stores it."""
        token = self.peek()
        if token.kind in ("name", "string"):
            self.index += 1
            return self.traits.stored(self.unquoted(token), True)
        if token.kind != "word":
            raise self.error("a name")
        first = self.index
        self.index += 1
        # BigQuery's projects have hyphens in their names.
        while self.word == "-" and self.peek().start == self.tokens[self.index - 1].end:
            self.index = min(self.index + 2, len(self.tokens) - 1)
        return self.traits.stored(self.text_since(first), False)

    def name(self) -> NameParts:
        """A dotted name. The schema is empty in T-SQL's `shop..orders`."""
        if self.at("IDENTIFIER (") and (self.traits.identifier_clause or self.peek(2).kind == "string"):
            self.skip()
            parts = list(stored_name(self.bracketed()._joined_strings(), self.traits))
        else:
            parts = [self.identifier()]
            while self.take("."):
                parts.append("" if self.word == "." else self.identifier())
        if self.syntax.dotted_quoted_names:
            return tuple(piece for part in parts for piece in part.split("."))
        return tuple(parts)

    def _joined_strings(self) -> str:
        """The value of the rest, as in `'s' || '.t'` or `concat('s', '.t')`."""
        if self.done:
            raise self.error("a name")
        text = ""
        while not self.done:
            if self.peek().kind == "string":
                text += self.string()
            elif not self.take("||", "|", "CONCAT (", "(", ",", ")"):
                raise Unparsable(self.unsupported("a name that is computed at run time is not traced"))
        return text

    def parse(self, start: int, end: int) -> Parsed:
        """Parse a stretch of the statement, with the positions that it has in the whole."""
        return parse(blank(self.sql[:start]) + self.sql[start:end], self.traits)
