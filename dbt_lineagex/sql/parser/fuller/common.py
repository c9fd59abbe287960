"""What the stock parsers of several dialects lack."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.grammar.interpreted import Parser

Builder = Callable[..., exp.Expr]

_UNIT_IS_A_VALUE = "DATE_TRUNC DATETRUNC DATE_DIFF DATEDIFF DATE_ADD DATE_SUB DATE_BIN TIME_BUCKET"
_LOSSY = {
    **dict.fromkeys(("postgres", "duckdb", "trino", "athena"), _UNIT_IS_A_VALUE),
    **dict.fromkeys(("redshift", "spark", "databricks"), "DATE_TRUNC TRUNC"),
    "snowflake": "SEARCH",
}
"""Functions whose node drops an argument, or makes a word of it."""


def keeping_columns(functions: Mapping[str, Builder], grammar: str) -> dict[str, Builder]:
    lossy = [name for name in _LOSSY.get(grammar, "").split() if name in functions]
    return {**functions, **{name: _keeping_columns(name, functions[name]) for name in lossy}}


def _keeping_columns(name: str, build: Builder) -> Builder:
    """The stock node wherever it loses nothing, so that a fingerprint doesn't depend on the parser."""
    takes_dialect = "dialect" in signature(build).parameters

    def keep(args: list[exp.Expr], dialect: Any) -> exp.Expr:
        copies = [argument.copy() for argument in args]
        built = build(copies, dialect=dialect) if takes_dialect else build(copies)
        named = {column for argument in args for column in argument.find_all(exp.Column)}
        if named <= set(built.find_all(exp.Column)):
            return built
        return exp.Anonymous(this=name, expressions=args)

    return keep


class Common(Parser):
    def _parse_field(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """Before `.f()` the stock parser strips every column down to a name, unless the call is hidden."""
        before = [token.token_type for token in self._tokens[max(self._index - 2, 0) : self._index]]
        field = super()._parse_field(*args, **kwargs)
        chained = before in ([TokenType.R_PAREN, TokenType.DOT], [TokenType.R_BRACKET, TokenType.DOT])
        return exp.Paren(this=field) if chained and isinstance(field, exp.Func) else field

    def _parse_column_ops(self, this: exp.Expr | None) -> exp.Expr | None:
        link = result = super()._parse_column_ops(this)
        while isinstance(link, exp.Expr) and link is not this:
            if type(link) is exp.Dot and type(link.expression) is exp.Paren:
                link.set("expression", link.expression.this)
            link = link.this
        return result

    def _parse_escape(self, this: exp.Expr | None) -> exp.Expr | None:
        """LIKE's escape character may be any expression."""
        if not self._match(TokenType.ESCAPE):
            return this
        return self.expression(exp.Escape(this=this, expression=self._parse_bitwise()))

    def _parse_placeholder(self) -> exp.Expr | None:
        """`TABLESAMPLE (${share} PERCENT)`"""
        is_size = self._next.token_type in (TokenType.PERCENT, TokenType.ROWS)
        if is_size and self._curr.text.startswith("${") and self._match(TokenType.VAR):
            return exp.Placeholder(this=self._prev.text)
        return super()._parse_placeholder()

    def _parse_lambda(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """In `jsonb_agg(a -> 'k' ORDER BY b)` the stock parser sees a lambda, and stops after it."""
        this = super()._parse_lambda(*args, **kwargs)
        return self._parse_order(this) if isinstance(this, exp.Lambda) else this

    def _parse_date_part(self) -> exp.Expr:
        """PostgreSQL's `date_part(unit, at)`, where the unit is any expression."""
        if self._curr.token_type is TokenType.STRING or type(self.dialect).__name__ != "Postgres":
            return super()._parse_date_part()  # type: ignore[misc, no-any-return]
        return exp.Anonymous(this="date_part", expressions=self._parse_csv(self._parse_disjunction))

    def _parse_json_column_def(self) -> exp.JSONColumnDef:
        """How a column of JSON_TABLE meets errors says nothing about where it comes from."""
        column = super()._parse_json_column_def()
        while self._curr and self._curr.token_type not in (TokenType.COMMA, TokenType.R_PAREN):
            self._advance()
        return column

    def _parse_field_def(self) -> exp.Expr | None:
        """An INSERT's list may hold `t.a`, `a.field` and `a[1]`."""
        if self._next.token_type in (TokenType.DOT, TokenType.L_BRACKET):
            return self._parse_column()
        return super()._parse_field_def()
