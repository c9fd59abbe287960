"""Where sqlglot's parser falls short of T-SQL."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import TokenType, exp
from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.grammar import Grammar
from dbt_lineagex.sql.parser.shared_workarounds import ChainedCalls, CommonWorkarounds
from dbt_lineagex.sql.parser.triggers import word
from dbt_lineagex.sql.parser.versions import TSqlBackports
from dbt_lineagex.sql.parser.workarounds import (
    adjoining,
    closing_bracket,
    rewrites,
    skips,
    token_at,
    workaround,
)

_COMPOUND: dict[TokenType, type[exp.Binary]] = {
    TokenType.PLUS: exp.Add,
    TokenType.DASH: exp.Sub,
    TokenType.STAR: exp.Mul,
    TokenType.SLASH: exp.Div,
    TokenType.MOD: exp.Mod,
    TokenType.AMP: exp.BitwiseAnd,
    TokenType.PIPE: exp.BitwiseOr,
    TokenType.CARET: exp.BitwiseXor,
}
_LOCK_HINTS = "TABLOCK|TABLOCKX|ROWLOCK|PAGLOCK|HOLDLOCK|UPDLOCK"


@rewrites("select a + £1.50, $2 from t", re.compile(r"[$£€¥]\d*"))
def _money(tokens: list[Token], at: int) -> None:
    """sqlglot takes the sign for a name, and may cut the amount in pieces."""
    pieces = adjoining(tokens, at, lambda token: token.token_type in (TokenType.DOT, TokenType.NUMBER))
    if amount := "".join(token.text for token in pieces)[1:].rstrip("."):
        tokens[at : at + len(pieces)] = [token_at(pieces[0], TokenType.NUMBER, amount, end=pieces[-1].end)]


@rewrites("update top (5) percent t set a = b", "INSERT|UPDATE|DELETE|MERGE TOP (")
def _top(tokens: list[Token], at: int) -> None:
    end = closing_bracket(tokens, at + 2) + 1
    del tokens[at + 1 : end + (end < len(tokens) and word(tokens[end]) == "PERCENT")]


@rewrites("insert into t with (tablock) (a) select x from u", f"WITH ( {_LOCK_HINTS}")
def _lock_hints(tokens: list[Token], at: int) -> None:
    del tokens[at : closing_bracket(tokens, at + 1) + 1]


class TSqlWorkarounds(ChainedCalls, TSqlBackports, CommonWorkarounds):
    money = _money
    top = _top
    lock_hints = _lock_hints
    culture = skips("USING string", "select try_parse(a as date using 'en-GB') from t", before=")")

    @workaround("update t set a += b")
    def _parse_update_assignment(self) -> exp.Expr | None:
        """It is `a = a + b`."""
        start = self._index
        column = self._parse_column()
        operator = _COMPOUND.get(self._curr.token_type)
        if not (column and operator and self._next.token_type is TokenType.EQ):
            self._retreat(start)
            return super()._parse_update_assignment()
        self._advance(2)
        return exp.EQ(
            this=column, expression=operator(this=column.copy(), expression=self._parse_disjunction())
        )

    @workaround("delete from t output deleted.a from t join u on a = x where y > 0")
    def _parse_delete(self, *args: Any, **kwargs: Any) -> exp.Delete:
        delete = super()._parse_delete(*args, **kwargs)
        if self._match(TokenType.FROM):
            delete.set("using", [self._parse_table(joins=True)])
        delete.set("where", delete.args.get("where") or self._parse_where())
        return delete

    @workaround("update t set a = b output inserted.a into s.log (a) output inserted.b")
    def _parse_returning(self) -> exp.Returning | None:
        """The second OUTPUT goes to the client."""
        if not self._match(TokenType.RETURNING):
            return None
        items = self._parse_csv(self._parse_expression)
        into = (
            self._parse_schema(self._parse_table_parts(schema=True)) if self._match(TokenType.INTO) else None
        )
        self._parse_returning()
        return self.expression(exp.Returning(expressions=items, into=into))


GRAMMAR = Grammar("tsql", TSqlWorkarounds)
