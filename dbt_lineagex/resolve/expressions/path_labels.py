"""The label of a path into a struct or JSON value. Positions and computed keys are left out of it."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp


def chain_label(chain: Sequence[exp.Expr]) -> str:
    """`a -> 'k' ->> 'l'` is `k.l`."""
    return ".".join(filter(None, map(path_label, chain)))


def path_label(access: exp.Expr) -> str:
    return keys_label(access.expression, *access.expressions)


def keys_label(*keys: exp.Expr | None) -> str:
    """`'{k,l}'`, `'$.k.l'` and `'k', 'l'` are all `k.l`."""
    names = []
    for key in filter(None, keys):
        if isinstance(key, exp.JSONPath):
            return ".".join(part.name for part in key.expressions if isinstance(part, exp.JSONPathKey))
        if isinstance(key, exp.Identifier) or key.is_string:
            names.append(key.name.removeprefix("$.").strip("{}").replace(",", "."))
    return ".".join(names)
