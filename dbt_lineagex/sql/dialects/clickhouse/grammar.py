"""Where sqlglot's parser falls short of ClickHouse."""

from __future__ import annotations

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.workarounds import workaround


class Workarounds(CommonWorkarounds):
    @workaround("select columns(a, b) from t")
    def _parse_columns(self) -> exp.Expr:
        if self._next.token_type is not TokenType.COMMA:
            return super()._parse_columns()  # type: ignore[misc, no-any-return]
        names = [exp.Literal.string(name.name) for name in self._parse_csv(self._parse_id_var)]
        return exp.Columns(this=exp.Array(expressions=names))

    @workaround("select * except strict (a) from t", "EXCEPT|REPLACE STRICT")
    def _parse_star_op(self, *keywords: str) -> list[exp.Expr] | None:
        if self._curr.text.upper() in keywords and self._next.text.upper() == "STRICT":
            self._advance()
            keywords = ("STRICT",)
        return super()._parse_star_op(*keywords)

    @workaround("select * apply sum apply toString from t")
    def _parse_alias(self, this: exp.Expr | None, explicit: bool = False) -> exp.Expr | None:
        """APPLY needs no brackets. Without a function after it, it is an alias."""
        while self._match_pair(TokenType.APPLY, TokenType.VAR):
            this = exp.Apply(this=this, expression=exp.var(self._prev.text))
        return super()._parse_alias(this, explicit)

    def _parse_expression(self) -> exp.Expr | None:
        """Nor does one that follows `APPLY(f)`."""
        this = super()._parse_expression()
        return self._parse_alias(this) if self._match(TokenType.APPLY, advance=False) else this
