"""Tokens that sqlglot cuts or classifies otherwise than the engine does."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from dbt_lineagex.sql.traits import words

_OPERATOR = re.compile(r"(?:(?!--|/\*)[-+*/<>=~!@#%^&|?])+")
_STOCK_OPERATORS = words(
    "+ - * / % ^ < > = <= >= <> != == => <=> <-> & | # ~ << >> || |/ ||/ !! && &< &> -|- @> <@ @@ ^@"
    " ~* !~ !~* ~~ ~~* !~~ !~~* -> ->> #> #>> #- ? ?| ?& @?"
)
_BEFORE_PARAMETER = re.compile(r"(?:[<>!]?=|<>|[<>])(?:%s\b|%\(\w+\)s|\?|(?<!<)@\w)")
"""In `a=%s` the operator ends where the client's parameter begins."""
_OPERAND_ENDS = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING, TokenType.R_PAREN)
_MONEY = re.compile(r"[$£€¥](?:\d+\.?\d*|\.\d+)(?!\w)")
_GROUPED_DIGITS = re.compile(r"(?=[\d.]*_\d)\d[\d_]*(?:\.[\d_]*)?(?!\w)")

_NEVER_IN_A_QUERY = words("ALTER DESCRIBE DROP GLOB LOCK PARTITIONED_BY REVOKE ROLLBACK UNCACHE")
_NOT_IN_POSTGRES = words("CONNECT_BY_ROOT QUALIFY REGEXP RLIKE XOR")
_KEYWORD_BEFORE = {
    **dict.fromkeys(("CUBE", "IF", "ROLLUP", "VALUES"), TokenType.L_PAREN),
    "INSERT": TokenType.INTO,
}


def interval_columns(grammar: str) -> re.Pattern[str]:
    """Where `interval` is a column's name, but sqlglot takes the next word for a quantity."""
    signs = "|[-+]" if grammar == "postgres" else ""
    return re.compile(
        rf"interval(?<![\w:]interval)(?<!:: interval)\s*(?:\b(?:asc|desc|nulls)\b{signs})", re.I
    )


def retokenized(tokens: list[Token], sql: str, grammar: str) -> list[Token]:
    if starts := {match.start() for match in interval_columns(grammar).finditer(sql)}:
        tokens = [_as_name(token) if token.start in starts else token for token in tokens]
    if grammar in ("postgres", "duckdb"):
        tokens = list(_with_slice_starts(tokens))
    if grammar == "postgres":
        return list(_with_any_operator(list(_with_numbers(tokens, sql, _GROUPED_DIGITS)), sql))
    return list(_with_numbers(tokens, sql, _MONEY)) if grammar in ("tsql", "fabric") else tokens


def with_plain_names(tokens: list[Token], sql: str, grammar: str) -> list[Token] | None:
    """With the words that only sqlglot reserves as names, as in `select rollup, glob`. None without any."""
    names = _NEVER_IN_A_QUERY | _NOT_IN_POSTGRES if grammar == "postgres" else _NEVER_IN_A_QUERY
    plain = {}
    for i, token in enumerate(tokens[1:], 1):
        word = sql[token.start : token.end + 1].upper()
        following = tokens[i + 1].token_type if i + 1 < len(tokens) else None
        if word in names or _KEYWORD_BEFORE.get(word, following) is not following:
            plain[i] = _as_name(token)
    return [plain.get(i, token) for i, token in enumerate(tokens)] if plain else None


def _token(kind: TokenType, text: str, first: Token, end: int) -> Token:
    return Token(kind, text, first.line, first.col, first.start, end)


def _as_name(token: Token) -> Token:
    return _token(TokenType.VAR, token.text, token, token.end)


def _with_slice_starts(tokens: list[Token]) -> Iterator[Token]:
    """`a[:n]` is `a[1:n]`, and holds no bind variable."""
    for i, token in enumerate(tokens):
        if token.token_type is TokenType.COLON and tokens[i - 1].token_type is TokenType.L_BRACKET:
            yield _token(TokenType.NUMBER, "1", token, token.end)
        yield token


def _with_any_operator(tokens: list[Token], sql: str) -> Iterator[Token]:
    """Extensions define operators of their own. `a <#> b` becomes `a OPERATOR(<#>) b`."""
    done = -1
    for i, token in enumerate(tokens):
        if token.start <= done:
            continue
        follows_operand = i > 0 and tokens[i - 1].token_type in _OPERAND_ENDS
        inside = token.start > 0 and _OPERATOR.match(sql, token.start - 1, token.start)
        name = "" if inside else _operator_at(sql, token.start)
        if not name or name in _STOCK_OPERATORS or (name[0] == "@" and not follows_operand):
            yield token
            continue
        if tokens[i - 1].token_type in (TokenType.DOT, TokenType.L_PAREN):
            yield token  # It is inside OPERATOR(...) already.
            continue
        done = token.start + len(name) - 1
        yield _token(TokenType.OPERATOR, "OPERATOR", token, done)
        yield _token(TokenType.L_PAREN, "(", token, done)
        yield _token(TokenType.VAR, name, token, done)
        yield _token(TokenType.R_PAREN, ")", token, done)


def _operator_at(sql: str, start: int) -> str:
    """As PostgreSQL cuts it: in `a*-1` the sign isn't part of it."""
    match = _OPERATOR.match(sql, start)
    if not match or _BEFORE_PARAMETER.match(sql, start):
        return ""
    return match[0] if re.search(r"[~!@#%^&|?]", match[0]) else match[0].rstrip("+-")


def _with_numbers(tokens: list[Token], sql: str, number: re.Pattern[str]) -> Iterator[Token]:
    """T-SQL's `$1.5` and PostgreSQL's `1_000` are each one number."""
    done = -1
    for token in tokens:
        if token.start <= done:
            continue
        if amount := number.match(sql, token.start):
            done = amount.end() - 1
            yield _token(TokenType.NUMBER, re.sub(r"[^\d.]", "", amount[0]), token, done)
        else:
            yield token
