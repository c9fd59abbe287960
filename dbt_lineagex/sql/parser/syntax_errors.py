"""Syntax errors that are certain. That our parser refuses a statement proves nothing: it may lack a rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, takewhile

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.sql.parser.outline import Outline, Segment
from dbt_lineagex.sql.traits import Traits

_ENDS_A_LIST = {T.FROM, T.WHERE, T.GROUP_BY, T.HAVING, T.ORDER_BY, T.UNION, T.R_PAREN, T.SEMICOLON, None}
_STARTS_NO_VALUE = {*_ENDS_A_LIST, T.AND, T.OR, T.COMMA, T.THEN}
_NEEDS_A_VALUE = {
    *(T.FROM, T.JOIN, T.ON, T.WHERE, T.GROUP_BY, T.HAVING, T.ORDER_BY, T.UNION),
    *(T.AND, T.OR, T.WHEN, T.THEN, T.ELSE, T.EQ, T.NEQ, T.PLUS, T.DASH, T.SLASH, T.DPIPE),
}
_BEFORE_A_NAME = {T.DOT, T.ALIAS, T.COLON, T.L_PAREN, T.WITH, T.EQ}
"""After these a keyword or operator may be just a name: `t.on`, `a(+)`, `with (ansi_nulls = on)`."""
_NAMES = {T.VAR, T.IDENTIFIER}
_PLACES = {"join": 0, "where": 1, "group_by": 2, "having": 2, "order_by": 3, "limit": 4}
"""Oracle takes HAVING before GROUP BY too."""

INCOMPLETE = diagnose("parse_error", "syntax error: incomplete expression", line=1)


def as_certain(problem: Diagnostic, traits: Traits) -> Diagnostic:
    return replace(problem, severity="error") if traits.known_grammar else problem


def in_refused(problem: Diagnostic, outline: Outline, traits: Traits) -> Diagnostic:
    """The parser's problem: as an error, with its cause, if the tokens show a mistake too."""
    tokens = outline.tokens
    forgiven = (cause for _, cause in _forgiven(outline, traits))
    mistakes = chain(forgiven, _unpaired(tokens), _cut_short(tokens), _missing_commas(outline))
    if problem.code != "parse_error" or not (mistake := next(mistakes, None)):
        return problem
    where = problem.message.partition(": ")[0]
    return as_certain(replace(problem, message=f"{where}: {mistake}"), traits)


def in_accepted(outline: Outline, traits: Traits) -> Diagnostic | None:
    if not (traits.known_grammar and (mistake := next(_forgiven(outline, traits), None))):
        return None
    token, cause = mistake
    column = token.col - (token.end - token.start)
    return as_certain(
        diagnose("parse_error", f"syntax error: {cause}", line=token.line, column=column), traits
    )


def lacks_a_part(tree: exp.Expr) -> bool:
    """sqlglot builds some nodes without checking them, as for `lateral s.` or `unpivot t on a into`."""
    for node in tree.walk():
        required = (node.args.get(key) for key, is_required in node.arg_types.items() if is_required)
        items = (item for part in node.args.values() if isinstance(part, list) for item in part)
        if any(part is None or part is False for part in chain(required, items)):
            return True
    return False


def _forgiven(outline: Outline, traits: Traits) -> Iterator[tuple[Token, str]]:
    """sqlglot passes over a comma with nothing beside it, and takes clauses in any order."""
    return chain(_stray_commas(outline.tokens, traits), _misplaced_clauses(outline, traits))


def _kind(tokens: Sequence[Token], i: int) -> T | None:
    return tokens[i].token_type if 0 <= i < len(tokens) else None


def _stray_commas(tokens: Sequence[Token], traits: Traits) -> Iterator[tuple[Token, str]]:
    comma = T.COMMA
    for i in [i for i, token in enumerate(tokens) if token.token_type is comma]:
        if _kind(tokens, i - 1) in (comma, T.SELECT) and not traits.omitted_values:
            yield tokens[i], "nothing stands before a comma"
        elif not traits.trailing_commas and _kind(tokens, i + 1) in (*_ENDS_A_LIST, T.SELECT):
            # Spark reserves no word, so `select a, from from t` reads a column called `from`.
            is_name = _kind(tokens, i + 1) is T.FROM and _kind(tokens, i + 2) in (T.FROM, comma, T.ALIAS)
            if not is_name:
                yield tokens[i], "nothing follows a comma"


def _unpaired(tokens: Sequence[Token]) -> Iterator[str]:
    kinds = [token.token_type for token in tokens]
    if unclosed := kinds.count(T.L_PAREN) - kinds.count(T.R_PAREN):
        yield "a bracket is never closed" if unclosed > 0 else "a bracket closes nothing"
    cases = sum(kind is T.CASE and before not in (T.DOT, T.ALIAS) for before, kind in pairwise(kinds))
    if cases > kinds.count(T.END):
        yield "a CASE has no END"


def _cut_short(tokens: Sequence[Token]) -> Iterator[str]:
    """`where and a`, `a + from t`"""
    for i, token in enumerate(tokens):
        needs_value = token.token_type in _NEEDS_A_VALUE and _kind(tokens, i - 1) not in _BEFORE_A_NAME
        # DuckDB's queries may start with FROM, and ClickHouse has the function `and(a, b)`.
        starts_value = (token.token_type, _kind(tokens, i + 1)) == (T.UNION, T.FROM) or (
            _kind(tokens, i + 1) in (T.AND, T.OR) and _kind(tokens, i + 2) is T.L_PAREN
        )
        if needs_value and _kind(tokens, i + 1) in _STARTS_NO_VALUE and not starts_value:
            yield f"nothing follows {token.text.upper()}"


def _missing_commas(outline: Outline) -> Iterator[str]:
    """`select a as x b as y`, and `with a as (...) b as (select ...)`."""
    tokens = outline.tokens
    for i, token in enumerate(tokens):
        before, *after = (_kind(tokens, i + offset) for offset in (-2, 1, 2, 3))
        if token.token_type is not T.ALIAS:
            continue
        starts_cte = _kind(tokens, i - 1) in _NAMES and after[:2] == [T.L_PAREN, T.SELECT]
        if starts_cte and before is T.R_PAREN:
            yield "a comma is missing between two CTEs"
        next_item = after[1] in _NAMES and after[2] in (T.ALIAS, T.COMMA, T.DOT, T.FROM)
        if (
            after[0] in _NAMES
            and next_item
            and (item := outline.segment_at(token.start))
            and item.kind == "item"
        ):
            kinds = [earlier.token_type for earlier in tokens[item.first : i]]
            if kinds.count(T.L_PAREN) == kinds.count(T.R_PAREN):
                yield "a comma is missing after an alias"


def _misplaced_clauses(outline: Outline, traits: Traits) -> Iterator[tuple[Token, str]]:
    """`group by a where b`, `where a where b`. After `|>` any clause may follow any other."""
    if traits.clauses_in_any_order or "|>" in outline.sql:
        return
    for block in outline.blocks():
        of_select = block[0].kind in ("item", "quantifier")
        own = takewhile(lambda segment: segment.kind != "set_operation", block if of_select else ())
        clauses = [(each.kind, word) for each in own if (word := _keyword_of(each, outline.tokens))]
        for (before, earlier), (kind, word) in pairwise(clauses):
            if _PLACES[kind] < _PLACES[before] or kind == before == "where":
                yield word, f"{word.text.upper()} can't follow {earlier.text.upper()}"


def _keyword_of(clause: Segment, tokens: Sequence[Token]) -> Token | None:
    """None where the word may be a name, as in `payload:where` or `order by limit`."""
    i = clause.first
    if clause.kind not in _PLACES or _kind(tokens, i - 1) in (*_BEFORE_A_NAME, T.PARAMETER):
        return None
    if clause.kind == "join":
        i = next((j for j in range(i, min(i + 3, clause.last)) if _kind(tokens, j) is T.JOIN), -1)
        return tokens[i] if i >= 0 and _kind(tokens, i + 1) in _NAMES else None
    is_count = (_kind(tokens, i), _kind(tokens, i + 1)) == (T.LIMIT, T.NUMBER)
    return tokens[i] if clause.kind != "limit" or is_count else None
