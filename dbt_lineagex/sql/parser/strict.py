"""The base of a grammar that is ours from start to end. It reports what sqlglot forgives."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from sqlglot import ErrorLevel, Tokenizer, TokenType, exp
from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.interpreted import interpreted
from dbt_lineagex.sql.parser.limits import Bounded

if TYPE_CHECKING:
    from sqlglot.parser import Parser as Parser
else:
    Parser = interpreted("sqlglot.parser").Parser

T = TypeVar("T")

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "(")
_COUNTS = (TokenType.NUMBER, TokenType.L_PAREN, TokenType.ALL, TokenType.PLACEHOLDER, TokenType.COLON)
_STANDARD_KEYWORDS = """
    <= >= <> != || => ALL AND ANY AS ASC BETWEEN CASE CROSS CUBE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP
    CURRENT_USER DEFAULT DELETE DESC DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FILTER FIRST FOR FROM
    FULL GROUP+BY GROUPING+SETS HAVING IN INNER INSERT INTERSECT INTO IS JOIN JSON LEFT LIKE LIMIT MERGE
    NATURAL NEXT NOT NULL OFFSET ON OR ORDER+BY OUTER OVER PARTITION PARTITION+BY QUALIFY RANGE RECURSIVE
    RIGHT ROLLUP ROW ROWS SELECT SET SOME TABLE THEN TRUE UNION UNIQUE UNKNOWN UPDATE USING VALUES WHEN WHERE
    WINDOW WITH
"""


def keywords(extra: str = "") -> dict[str, TokenType]:
    """Only the engine's own keywords: sqlglot's others, such as GLOB or XOR, are ordinary names here."""
    words = [word.replace("+", " ") for word in f"{_STANDARD_KEYWORDS} {extra}".split()]
    return {word: Tokenizer.KEYWORDS[word] for word in words if word in Tokenizer.KEYWORDS}


class StrictParser(Bounded, Parser):
    """sqlglot's query grammar, with helpers for statements that are read word by word."""

    STATEMENTS: ClassVar[dict[str, Callable[[Any], exp.Expr]]] = {}
    """Those that aren't queries, by their first word, which has been passed."""

    _joins: dict[int, tuple[exp.Join | None, int]]

    def _advance_chunk(self) -> None:
        super()._advance_chunk()
        self._joins = {}

    def fail(self, expected: str) -> NoReturn:
        self.error_level = ErrorLevel.IMMEDIATE  # sqlglot reads a type's text with errors ignored.
        self.raise_error(f"Expected {expected}")
        raise AssertionError("unreachable")

    def need(self, found: T | None, expected: str) -> T:
        return self.fail(expected) if found is None else found

    def take(self, words: str) -> bool:
        """Pass these words, if they are next."""
        return self._match_text_seq(*words.split())

    def sees(self, *choices: str) -> bool:
        return any(self._match_text_seq(*words.split(), advance=False) for words in choices)

    def expect(self, words: str) -> None:
        if not self.take(words):
            self.fail(words)

    def choice(self, words: Collection[str]) -> str:
        """The next word if it is one of these, else nothing."""
        return self._prev.text.upper() if self._match_texts(tuple(words)) else ""

    def name(self) -> exp.Expr:
        return self.need(self._parse_id_var(any_token=False), "a name")

    def names(self) -> list[exp.Expr]:
        return self.wrapped(self.name)

    def string(self) -> exp.Expr:
        if not self._match(TokenType.STRING):
            self.fail("a string")
        return exp.Literal.string(self._prev.text).update_positions(self._prev)

    def value(self) -> exp.Expr:
        return self.need(self._parse_disjunction(), "an expression")

    def query(self) -> exp.Expr:
        return self.need(self._parse_ddl_select(), "a query")

    def wrapped(self, item: Callable[[], T | None]) -> list[T]:
        return self._parse_wrapped_csv(item)

    def table_name(self) -> exp.Table:
        parts = self._parse_csv(self.name, sep=TokenType.DOT)
        if len(parts) > 3:
            self.fail("a name of at most three parts")
        return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))

    def skip_brackets(self) -> str:
        """Pass a bracketed stretch that names no column, and give its text."""
        first, depth = self._curr, 1
        self._match_l_paren()
        while depth:
            if not self._curr:
                self.fail(")")
            depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(self._curr.token_type, 0)
            self._advance()
        return self.text_from(first)

    def text_from(self, first: Token) -> str:
        """As typed up to the last token passed, with one space in place of each gap or comment."""
        start = bisect_left(self._tokens, first.start, key=lambda token: token.start)
        text, end = "", first.start
        for token in self._tokens[start : self._index]:
            text += " " * (token.start > end) + self.sql[token.start : token.end + 1]
            end = token.end + 1
        return text

    def sees_column_list(self) -> bool:
        return self.sees("(") and not self.sees(*(f"( {word}" for word in _QUERY_STARTS))

    def _parse_statement(self) -> exp.Expr | None:
        if not self._curr or self._match(TokenType.SEMICOLON):
            return None
        if word := self.choice(self.STATEMENTS):
            return self.STATEMENTS[word](self)
        return self.query() if self.sees(*_QUERY_STARTS) else self.fail("a statement")

    def _parse_csv(self, parse_method: Callable[[], T | None], sep: TokenType = TokenType.COMMA) -> list[T]:
        items = []
        while (item := parse_method()) is not None:
            items.append(item)
            if not self._match(sep):
                return items
        return self.fail(f"more after {self._prev.text!r}") if items else items

    def _can_parse_limit_or_offset(self) -> bool:
        """sqlglot finds out by parsing it, which doubles the time with each level of nesting."""
        return self.sees("LIMIT", "OFFSET") and self._next.token_type in _COUNTS

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return self._parse_expressions() or self.fail("a column"), None

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        if self._match(TokenType.COMMA):
            return exp.Join(this=self.need(self._parse_table(**kwargs), "a table"))
        # sqlglot reads what follows a join without ON twice, which takes exponential time in a chain of them.
        start = self._index
        if start not in self._joins:
            self._joins[start] = super()._parse_join(*args, **kwargs), self._index
        join, end = self._joins[start]
        self._retreat(end)
        return join
