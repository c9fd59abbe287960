"""The operators that extensions define, such as `<#>`. sqlglot cuts them into others."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import TokenType, exp
from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.interpreted import ParserLayer
from dbt_lineagex.sql.parser.workarounds import token_at, workaround
from dbt_lineagex.sql.traits import words

_OPERATOR = re.compile(r"(?:(?!--|/\*)[-+*/<>=~!@#%^&|?])+")
_STOCK_OPERATORS = words(
    "+ - * / % ^ < > = <= >= <> != == => <=> <-> & | # ~ << >> || |/ ||/ !! && &< &> -|- @> <@ @@ ^@"
    " ~* !~ !~* ~~ ~~* !~~ !~~* -> ->> #> #>> #- ? ?| ?& @?"
)
_BEFORE_PARAMETER = re.compile(r"(?:[<>!]?=|<>|[<>])(?:%s\b|%\(\w+\)s|\?|(?<!<)@\w)")
"""In `a=%s` the operator ends where the client's parameter begins."""
_OPERAND_ENDS = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING, TokenType.R_PAREN)


class UserOperators(ParserLayer):
    @workaround("select a <#> b from t where a @@@ b and a <% b", "@", "< %", "<< %")
    def parse(self, raw_tokens: list[Token], sql: str) -> list[exp.Expr | None]:
        return super().parse(list(_with_operator_calls(raw_tokens, sql)), sql)


def _with_operator_calls(tokens: list[Token], sql: str) -> Iterator[Token]:
    """`a <#> b` becomes `a OPERATOR(<#>) b`."""
    done = -1
    for before, token in zip([*tokens[:1], *tokens], tokens, strict=False):
        if token.start <= done:
            continue
        is_inside = before.end + 1 == token.start and _OPERATOR.match(sql, before.end, token.start)
        is_in_call = before.token_type in (TokenType.DOT, TokenType.L_PAREN)  # As in OPERATOR(s.<#>).
        name = "" if is_inside or is_in_call else _operator_at(sql, token.start)
        if (
            not name
            or name in _STOCK_OPERATORS
            or (name[0] == "@" and before.token_type not in _OPERAND_ENDS)
        ):
            yield token
            continue
        done = token.start + len(name) - 1
        yield token_at(token, TokenType.OPERATOR, "OPERATOR", end=done)
        yield token_at(token, TokenType.L_PAREN, "(", end=done)
        yield token_at(token, TokenType.VAR, name, end=done)
        yield token_at(token, TokenType.R_PAREN, ")", end=done)


def _operator_at(sql: str, start: int) -> str:
    """As PostgreSQL cuts it: in `a*-1` the sign isn't part of it."""
    match = _OPERATOR.match(sql, start)
    if not match or _BEFORE_PARAMETER.match(sql, start):
        return ""
    return match[0] if re.search(r"[~!@#%^&|?]", match[0]) else match[0].rstrip("+-")
