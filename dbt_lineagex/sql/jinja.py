"""SQL with Jinja in it, such as a macro or a hook: what its tags say, and what it is without its layout."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from dbt_lineagex.data.template_map import TAG
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.syntax import ANY_SYNTAX

TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+|[=!<>]=|\S""", re.DOTALL)
_GLUED_STATEMENTS = re.compile(r"(?<=\w)(?:\0\w+\0)+(?=\w)")


@lru_cache(maxsize=4096)
def jinja_tokens(template: str) -> tuple[str, ...]:
    """Of all its tags but comments: `a {{ f("b") }}` gives `{{`, `f`, `(`, `'b'` and `)`."""
    return tuple(token for tag in TAG.finditer(template) for token in _tokens_of(tag[0]))


def between_tags(template: str) -> list[str]:
    """Its SQL, cut at each tag but comments, and with single spaces."""
    cut = TAG.sub(lambda tag: "" if tag[0][1] == "#" else "\0", template)
    return [" ".join(text.split()) for text in cut.split("\0")]


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == "'"


def arguments(tokens: tuple[str, ...], opener: int) -> Iterator[tuple[str, ...]]:
    """The tokens of each argument of the call whose bracket is at this position."""
    depth, start = 0, opener + 1
    for position in range(opener, len(tokens)):
        depth += (tokens[position] in ("(", "[", "{")) - (tokens[position] in (")", "]", "}"))
        if not depth or (depth == 1 and tokens[position] == ","):
            if position > start:
                yield tokens[start:position]
            if not depth:
                return
            start = position + 1


def without_layout(template: str) -> str:
    """Equal for two templates that differ only in comments and layout, of the SQL or of the Jinja.

    Letter case counts, as a macro's text may end up in a string. Saved results hold hashes of this.
    """
    template = template.replace("\r\n", "\n")
    code, text, done, trims = [], "", 0, False
    for tag in TAG.finditer(template):
        before = template[done : tag.start()]
        before = before.lstrip() if trims else before
        text += before.rstrip() if tag[0][2] == "-" else before
        done, trims = tag.end(), tag[0][-3] == "-"
        if tokens := _tokens_of(tag[0]):
            code.append(" ".join(tokens))
            text += _stand_in(len(code), tag["keyword"])
    text += template[done:].lstrip() if trims else template[done:]
    # `a{% if x %}b` may print one word. Elsewhere the space around a statement means nothing.
    text = _GLUED_STATEMENTS.sub(lambda found: found[0].replace("\0", ""), text).replace("\0", " ")
    return "\n".join((_sql_without_layout(text), *code))


def _tokens_of(tag: str) -> list[str]:
    if tag.startswith("{#"):
        return []
    found = TOKEN.findall(tag[2:-2].removeprefix("-").removeprefix("+").rstrip("-+"))
    return [tag[:2], *(f"'{token[1:-1]}'" if token[0] == '"' else token for token in found)]


def _stand_in(number: int, keyword: str | None) -> str:
    """A word for the SQL lexer in a tag's place."""
    word = f"_tag{number}_"
    return word if keyword is None else f" {word} " if keyword in ("else", "elif") else f"\0{word}\0"


def _sql_without_layout(sql: str) -> str:
    tokens = list(Lexer(sql, ANY_SYNTAX).scan(0, comments=True))
    if any(token.kind == "unclosed" for token in tokens):
        return sql  # A quote that another macro closes leaves no telling what is inside a string.

    def is_remark(start: int) -> bool:
        """Not a hint, nor the middle of `s3://logs/*/2024/*/a.csv`."""
        in_path = sql[start] == "/" and sql[start - 1 : start].isalnum()
        return not (in_path or sql.startswith(("/*+", "/*!", "--+"), start))

    kept = (t for t in tokens[:-1] if t.kind != "comment" or not is_remark(t.start))
    return " ".join(sql[token.start : token.end] for token in kept)
