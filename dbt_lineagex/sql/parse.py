"""Text -> sqlglot's tokens and tree, within limits that keep the interpreter safe."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.expressions import core
from sqlglot.tokenizer_core import Token, TokenType

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.variables import Holding
from dbt_lineagex.sql.call_names import mark_names
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.parser import syntax_errors
from dbt_lineagex.sql.parser.extents import Extents
from dbt_lineagex.sql.parser.grammar import MISSING_PART, Grammar
from dbt_lineagex.sql.parser.limits import (
    MAX_UNWATCHED_NESTING,
    TOO_MUCH_BACKTRACKING,
    TooMuchBacktracking,
    deep_stack,
    exceeded,
    too_large,
    too_long,
)
from dbt_lineagex.sql.parser.outline import Outline
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.placeholders import tokenize_with_variables
from dbt_lineagex.sql.traits import Traits

_BOM = re.compile(r"(?<!\S)\ufeff")
"""At the start of a model, which dbt may have put after the CTEs of others."""
_OVER_BUDGET = "Maximum number of AST nodes"


class Unparsable(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class _Parts(NamedTuple):
    tokens: list[Token]
    outline: Outline
    tree: exp.Expr


@dataclass(frozen=True)
class Parsed:
    """One statement."""

    sql: str
    traits: Traits
    _parts: Callable[[], _Parts] = field(compare=False)
    variables: Mapping[str, Holding] = field(default_factory=dict)
    """The variables that it may name, in lower case."""
    verbatim: bool = False
    """Its fingerprints must cover every token, which takes a second and slower parse."""

    @cached_property
    def tokens(self) -> list[Token]:
        return self._parts().tokens

    @cached_property
    def outline(self) -> Outline:
        return self._parts().outline

    @cached_property
    def tree(self) -> exp.Expr:
        return self._parts().tree

    def with_tree(self, tree: exp.Expr) -> Parsed:
        return replace(self, _parts=partial(_Parts, self.tokens, self.outline, tree))


@cache
def grammar_of(traits: Traits) -> Grammar:
    """A dialect without a `grammar.py` has just the workarounds that all share."""
    name = f"dbt_lineagex.sql.dialects.{traits.folder}.grammar"
    defined = vars(import_module(name)) if find_spec(name) else {"Workarounds": CommonWorkarounds}
    if "OwnDialect" in defined:
        return Grammar(defined["OwnDialect"])
    return Grammar(traits.name if traits.parsed_as is None else traits.parsed_as, defined["Workarounds"])


@contextmanager
def _quiet() -> Iterator[None]:
    """What sqlglot would log comes back as a diagnostic instead.

    Its self-checks are off too. They are on wherever `unittest` is imported, and reject valid SQL.
    """
    logger = logging.getLogger("sqlglot")
    before = logger.disabled, core.UNITTEST
    logger.disabled, core.UNITTEST = True, False
    try:
        yield
    finally:
        logger.disabled, core.UNITTEST = before


def parse(sql: str, traits: Traits, *, skipped_ctes: frozenset[str] = frozenset()) -> Parsed:
    """Parse one statement, or raise `Unparsable`. CTEs of these lower-case names get an empty body."""
    if problem := too_long(sql):
        raise Unparsable(problem)
    grammar = grammar_of(traits)
    text = _BOM.sub(" ", sql) if traits.syntax.bom_is_space and "\ufeff" in sql else sql
    tokenize = grammar.tokenize
    try:
        with deep_stack(), _quiet():
            tokens = tokenize_with_variables(text, tokenize) if "${" in text else tokenize(text)
            if skipped_ctes:
                tokens = _without_bodies(tokens, skipped_ctes)
            outline = Outline(sql, tokens)
            if problem := exceeded(tokens, outline):
                raise Unparsable(problem)
            mark_names(tokens, grammar.dialect.parser_class.FUNCTION_PARSERS)
            trees = grammar.parse(tokens, sql, watched=outline.depth > MAX_UNWATCHED_NESTING)
    except TokenError as error:
        raise Unparsable(_token_problem(error, sql, traits)) from None
    except ParseError as error:
        raise Unparsable(syntax_errors.in_refused(_grammar_problem(error, traits), outline, traits)) from None
    except MISSING_PART:
        raise Unparsable(syntax_errors.in_refused(syntax_errors.INCOMPLETE, outline, traits)) from None
    except TooMuchBacktracking:
        raise Unparsable(too_large(TOO_MUCH_BACKTRACKING)) from None
    except RecursionError:
        raise Unparsable(too_large()) from None
    statements = [tree for tree in trees if tree is not None and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        found = f"{len(statements)} statements" if statements else "none"
        raise Unparsable(diagnose("parse_error", f"expected one SQL statement, found {found}", line=1))
    return Parsed(sql, traits, partial(_Parts, tokens, outline, statements[0]))


def parse_on_demand(sql: str, traits: Traits) -> Parsed:
    """For SQL that is known to parse. If its lineage is in the cache too, nothing will ask for its tree."""
    return Parsed(sql, traits, cache(lambda: parse(sql, traits)._parts()))


def parse_with_extents(parsed: Parsed) -> tuple[exp.Expr | None, Extents]:
    """The same tree again, and where its nodes stand. No tree if the slower parser runs into a limit."""
    with suppress(ParseError, TooMuchBacktracking, RecursionError, *MISSING_PART), deep_stack(), _quiet():
        trees, extents = grammar_of(parsed.traits).parse_with_extents(parsed.tokens, parsed.sql)
        return next(filter(None, trees), None), extents
    return None, {}


def _without_bodies(tokens: list[Token], ctes: frozenset[str]) -> list[Token]:
    """dbt pastes each ephemeral model into all that read it. It is parsed once, and fails only itself."""
    kinds = [token.token_type for token in tokens]
    kept, done, i = [], 0, 0
    with suppress(ValueError):  # From `index`, when there is no further bracket.
        while True:
            i = kinds.index(TokenType.L_PAREN, i + 1)
            if i >= 2 and kinds[i - 1] is TokenType.ALIAS and tokens[i - 2].text.lower() in ctes:
                opening = tokens[i]
                end = kinds.index(TokenType.R_PAREN, i)
                unclosed = kinds[i + 1 : end].count(TokenType.L_PAREN)
                while unclosed:
                    start, end = end, kinds.index(TokenType.R_PAREN, end + 1)
                    unclosed += kinds[start:end].count(TokenType.L_PAREN) - 1
                at = (opening.line, opening.col, opening.start, opening.end)
                kept += [
                    *tokens[done : i + 1],
                    Token(TokenType.SELECT, "select", *at),
                    Token(TokenType.NULL, "null", *at),
                ]
                done = i = end
    return kept + tokens[done:]


def _token_problem(error: TokenError, sql: str, traits: Traits) -> Diagnostic:
    found = re.search(r"Missing (\S+) from \d+:(\d+)", str(error.__cause__ or error))
    if not found:
        return diagnose("parse_error", "syntax error: a quote or comment is never closed", line=1)
    offset = int(found[2])
    line, column = sql.count("\n", 0, offset) + 1, offset - sql.rfind("\n", 0, offset)
    unclosed = diagnose("parse_error", f"syntax error: no closing {found[1]}", line=line, column=column)
    # sqlglot and our own lexer know a dialect's quotes independently.
    is_sure = any(token.kind == "unclosed" for token in Lexer(sql, traits.syntax).scan(0))
    return syntax_errors.as_certain(unclosed, traits) if is_sure else unclosed


def _grammar_problem(error: ParseError, traits: Traits) -> Diagnostic:
    if _OVER_BUDGET in str(error):
        return too_large(TOO_MUCH_BACKTRACKING)
    detail = error.errors[0] if error.errors else {}
    near = str(detail.get("highlight") or "")
    cause = str(detail.get("description") or error).splitlines()[0]
    if cause.startswith(("Required keyword", "Invalid expression")):
        cause = "incomplete expression" if cause.startswith("Required") else "unexpected text"
    cause = re.sub(r",? (but )?got .*", "", cause).rstrip(".")
    # A string may be a secret, so no message quotes one.
    is_string = any(token.kind == "string" for token in Lexer(near, traits.syntax).scan(0))
    place = "a string" if is_string else f"`{near[:40]}`"
    message = f"syntax error near {place}" if near else "syntax error"
    return diagnose(
        "parse_error",
        f"{message}: {cause[:1].lower()}{cause[1:]}",
        line=detail.get("line") or 1,
        column=max((detail.get("col") or 0) - len(near) + 1, 1),
    )
