"""What differs between the releases of sqlglot that we support. No other module may care which it has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlglot import exp


def _meta_get(node: exp.Expr, key: str) -> Any:
    return node._meta.get(key) if node._meta else None


meta_get: Callable[[Any, str], Any] = getattr(exp.Expression, "meta_get", _meta_get)
"""One value of a node's `meta`, or None. Reading `node.meta` would give each node a dict of its own."""


class _Absent:
    """In place of a class of node that this release lacks. It parses such a call as `exp.Anonymous`."""


DynamicIdentifier: type[Any] = getattr(exp, "DynamicIdentifier", _Absent)
Stack: type[Any] = getattr(exp, "Stack", _Absent)
_CALL_NODES = {
    "identifier": DynamicIdentifier,
    "stack": Stack,
    "from_json": getattr(exp, "FromJson", _Absent),
}


def call_arguments(name: str, node: exp.Expr) -> list[exp.Expr]:
    """The arguments of a call that only newer releases have a node for. Empty if it is any other node."""
    if type(node) is _CALL_NODES[name]:
        return list(node.iter_expressions())
    return node.expressions if type(node) is exp.Anonymous and node.name.lower() == name else []
