"""Types, literals and calls, as standard SQL has them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlglot import Tokenizer, TokenType, exp

from dbt_lineagex.sql.parser.strict import Parser, StrictParser
from dbt_lineagex.sql.parser.versions import Backports
from dbt_lineagex.sql.traits import words

_TIME_UNITS = """
    MILLENNIUM CENTURY DECADE YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND
    NANOSECOND
"""
TIME_UNITS = frozenset(unit + plural for unit in _TIME_UNITS.split() for plural in ("", "S"))

_TYPE_STARTS = (TokenType.VAR, TokenType.ROW, TokenType.NULL, TokenType.JSON)
_TYPE_ENDINGS = (
    *("WITH TIME ZONE", "WITH LOCAL TIME ZONE", "WITHOUT TIME ZONE"),
    *("CHARACTER SET UTF8", "CHARACTER SET ASCII", "UTF8", "ASCII"),
)
_COMPOUND_TYPES = {"ARRAY": exp.DType.ARRAY, "MULTISET": exp.DType.ARRAY, "MAP": exp.DType.MAP}
_INTERVAL_AMOUNTS = (TokenType.NUMBER, TokenType.DASH, TokenType.L_PAREN, TokenType.VAR, TokenType.IDENTIFIER)
_OPTION_WORDS = words(
    "NULL ABSENT ERROR EMPTY TRUE FALSE UNKNOWN ARRAY OBJECT ON WITH WITHOUT CONDITIONAL UNCONDITIONAL"
    " WRAPPER UNIQUE KEYS FORMAT JSON ENCODING UTF8 OVERFLOW TRUNCATE COUNT"
)

# The resolver tells these apart by their class. Any other call stays anonymous, because sqlglot's
# functions of the same name take other arguments, or would pass a user's function off as a built-in.
_KNOWN_FUNCTIONS = """
    AVG COALESCE COUNT CUME_DIST DENSE_RANK FIRST_VALUE GREATEST GROUPING GROUPING_ID IFNULL LAG LAST_VALUE
    LEAD LEAST MAX MIN NTH_VALUE NTILE NULLIF PERCENT_RANK RANK ROW_NUMBER SUM
"""

CallParser = Callable[[Any], exp.Expr | None]
"""Reads a call's arguments, from after its opening bracket up to its closing one."""


def functions(known: str = "") -> dict[str, Callable[..., exp.Expr]]:
    return {name: Parser.FUNCTIONS[name] for name in f"{_KNOWN_FUNCTIONS} {known}".split()}


def special_syntax(known: str, **own: CallParser) -> dict[str, CallParser]:
    """Parsers for calls with keywords between their brackets: sqlglot's for the known ones, and ours."""

    def checked(syntax: CallParser) -> CallParser:
        return lambda parser: parser.call_with(syntax)

    stock = {name: Parser.FUNCTION_PARSERS[name] for name in known.split()}
    return {name: checked(syntax) for name, syntax in (stock | own).items()}


class ValueParser(Backports, StrictParser):
    SUPPORTS_NTH_VALUE_FROM_MODIFIER = True
    NO_PAREN_IF_COMMANDS = False

    def call_with(self, syntax: CallParser) -> exp.Expr:
        name = self._tokens[self._index - 2]
        call = self.need(syntax(self), "an argument")
        if not self.sees(")"):
            self.fail(")")
        return self.expression(call, name)

    def call_with_options(self) -> exp.Expr:
        """As in `JSON_VALUE(a, '$.b' RETURNING INT DEFAULT c ON ERROR)`."""
        name = self._tokens[self._index - 2].text.upper()
        arguments = [part for argument in self._parse_csv(self._argument_with_options) for part in argument]
        return exp.Anonymous(this=name, expressions=arguments)

    def _argument_with_options(self) -> list[exp.Expr] | None:
        if self.sees("KEY") and not self.sees("KEY VALUE", "KEY ,", "KEY )", "KEY :", "KEY ."):
            self._advance()
        parts = [] if self.sees("NULL ON", "ABSENT ON") or not (first := self._parse_lambda()) else [first]
        while self._curr and not self.sees(",", ")"):
            if self.take("RETURNING"):
                parts.append(self.data_type())
            elif self.choice(("VALUE", ":", "DEFAULT", "SEPARATOR")):
                parts.append(self.value())
            elif self._curr.token_type == TokenType.STRING:
                parts.append(self.string())
            elif self.choice(_OPTION_WORDS):
                parts.append(exp.var(self._prev.text.upper()))
            else:
                self.fail(")")
        return parts or None

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """A typed literal or an operand. Unlike sqlglot's, it never first tries a call as a type."""
        if self._curr.token_type == TokenType.VAR:
            word, is_literal = self._curr.text.upper(), self._next.token_type == TokenType.STRING
            if word == "INTERVAL" and (is_literal or self._next.token_type in _INTERVAL_AMOUNTS):
                return self._interval()
            if word in ("DATE", "TIME", "TIMESTAMP") and (is_literal or self.sees(f"{word} WITH LOCAL")):
                return exp.Cast(to=self.data_type(), this=self.string())
        return self._parse_atom() or self._parse_column()

    def _parse_case(self) -> exp.Expr:
        subject, branches = self._parse_disjunction(), []
        while self.take("WHEN"):
            choices = self._parse_csv(self.value) if subject else [self.value()]
            self.expect("THEN")
            condition = exp.Tuple(expressions=choices) if len(choices) > 1 else choices[0]
            branches.append(exp.If(this=condition, true=self.value()))
        case = exp.Case(this=subject, ifs=branches or self.fail("WHEN"))
        case.set("default", self.value() if self.take("ELSE") else None)
        self.expect("END")
        return case

    def _interval(self) -> exp.Interval:
        self._advance()
        amount = self.need(self._parse_unary(), "an amount")
        return exp.Interval(this=amount, unit=self.time_span())

    def time_span(self) -> exp.Expr:
        """`DAY`, or `DAY(3) TO SECOND(6)`."""
        first = self._time_unit()
        return exp.IntervalSpan(this=first, expression=self._time_unit()) if self.take("TO") else first

    def _time_unit(self) -> exp.Var:
        unit = self.choice(TIME_UNITS) or self.fail("a unit of time")
        if self.sees("("):
            self.skip_brackets()
        return exp.var(unit.removesuffix("S"))

    def data_type(self) -> exp.Expr:
        return self.need(self._parse_types(), "a type")

    def _parse_types(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        first = self._curr
        if not self._match_set(_TYPE_STARTS):
            return None
        kind = self._compound_type(first.text.upper()) or self._simple_type(first.text.upper())
        while True:
            if self.choice(("ARRAY", "MULTISET")):
                kind = exp.DataType(this=exp.DType.ARRAY, expressions=[kind], nested=True)
            elif not (self.take("NOT NULL") or self.take("NULL")):
                return kind

    def _compound_type(self, word: str) -> exp.DataType | None:
        parts: list[exp.Expr]
        if word == "ROW" and self.sees("("):
            return exp.DataType(this=exp.DType.STRUCT, expressions=self.wrapped(self._field), nested=True)
        if word in _COMPOUND_TYPES and self.take("<"):
            parts = self._parse_csv(self.data_type)
        elif word in ("ROW", "STRUCTURED") and self.take("<"):
            if word == "STRUCTURED":
                self.string()
                self.take(",")
            parts = [] if self.sees(">") else self._parse_csv(self._field)
        else:
            return None
        self.expect(">")
        return exp.DataType(this=_COMPOUND_TYPES.get(word, exp.DType.STRUCT), expressions=parts, nested=True)

    def _field(self) -> exp.ColumnDef:
        field = exp.ColumnDef(this=self.need(self._parse_id_var(), "a field"), kind=self.data_type())
        if self.take("COMMENT") or self._curr.token_type == TokenType.STRING:
            self.string()
        return field

    def _simple_type(self, word: str) -> exp.DataType:
        first = self._prev
        if word == "INTERVAL":
            return exp.DataType(this=exp.Interval(unit=self.time_span()))
        self.choice(("PRECISION", "VARYING", "VARCHAR"))
        self.take("LARGE OBJECT")
        if self.sees("("):
            self.skip_brackets()
        any(self.take(ending) for ending in _TYPE_ENDINGS)
        token = Tokenizer.KEYWORDS.get(word)
        if self._prev is first and token and token.name in exp.DType.__members__:
            return exp.DataType(this=exp.DType[token.name])
        # Only the text of a plain type is ever used, and it keeps `DECIMAL(9)` and `DECIMAL(5)` apart.
        return exp.DataType(this=exp.DType.USERDEFINED, kind=self.text_from(first).upper())
