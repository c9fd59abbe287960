"""Where the name of a call stands in the text.

sqlglot gives most calls a position, but not those with a grammar of their own, such as
`trim(both 'x' from a)`, and it builds one kind of node from `listagg` and `group_concat`. It does
copy a `sqlglot.meta` comment from the name's token into the node's `meta`, so we add such comments.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dbt_lineagex.data.lineage import Span
from dbt_lineagex.sql.parser.versions import meta_get


def mark_names(tokens: Sequence[Token], functions: Container[str]) -> None:
    """Have the parser note where it reads the name of any of these upper-case functions."""
    bracket, name = TokenType.L_PAREN, None
    for token in tokens:
        if token.comments:
            token.comments = []  # The author's own could hold such orders to sqlglot.
        if token.token_type is bracket and name and name.text.upper() in functions:
            name.comments = [f"sqlglot.meta name_span={name.start}:{name.end + 1}"]
        name = token


def name_span(node: exp.Expr) -> Span | None:
    """Of an identifier, or of a call's name. None for an operator, and for a node that sqlglot adds."""
    if (start := meta_get(node, "start")) is not None:
        return start, node.meta["end"] + 1
    if marked := meta_get(node, "name_span"):
        start, end = marked.split(":")
        return int(start), int(end)
    if type(node.parent) is exp.IgnoreNulls:
        return name_span(node.parent)  # Spark's `first(a, true)` is parsed as `first(a) IGNORE NULLS`.
    return None
