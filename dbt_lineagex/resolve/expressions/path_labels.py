"""The path that an access reads in a struct or JSON value. Positions in arrays are left out of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from sqlglot import exp

_POSITIONS = (exp.Slice, exp.Neg, exp.JSONPathRoot, exp.JSONPathSubscript, exp.JSONPathSlice)


def path_of(keys: Iterable[exp.Expr]) -> tuple[str, bool]:
    """`'{k,l}'`, `'$.k[0].l'` and `'k', 'l'` are all `k.l`.

    A computed key or a wildcard ends the path. The flag says whether it is whole.
    """
    names = [name for key in keys for name in _names(key)]
    known = [name for name in takewhile(lambda name: name is not None, names) if name]
    return ".".join(name for name in known if not name.lstrip("-").isdigit()), None not in names


def _names(key: exp.Expr) -> Iterator[str | None]:
    if isinstance(key, exp.Array) and isinstance(key.parent, (exp.JSONExtract, exp.JSONExtractScalar)):
        yield None  # DuckDB's list of paths. Only after Postgres's `#>` is an array one path.
    elif isinstance(key, (exp.JSONPath, exp.Array)):
        yield from (name for part in key.expressions for name in _names(part))
    elif isinstance(key, exp.JSONPathKey):
        yield key.this if isinstance(key.this, str) else None
    elif isinstance(key, exp.JSONPathSubscript) and isinstance(key.this, str):
        yield key.this
    elif isinstance(key, exp.Identifier):
        yield key.name
    elif key.is_string:
        yield from _spelled(key.name)
    elif not (key.is_int or isinstance(key, _POSITIONS)):
        yield None


def _spelled(text: str) -> Iterator[str | None]:
    """A key, or a path in a notation that sqlglot has left as text."""
    if text.startswith(("{", "/")):
        yield from (name.strip('" ') for name in re.split("[,/]", text.strip("{}")))
    elif text == "$" or text.startswith(("$.", "$[", "lax ", "strict ")):
        plain = re.sub(r"\[(\d+|\*)\]", "", text.partition("$")[2]).split(".")[1:]
        yield from (name if name.isidentifier() else None for name in plain)
        if not text.partition("$")[2].startswith(".") and text != "$":
            yield None
    else:
        yield text
