"""Patterns and predicates that choose columns by name. Each gives None for one that it can't evaluate."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import exp

NameTest = Callable[[str], object]

_MATCHES = (exp.Like, exp.ILike, exp.SimilarTo, exp.Glob)


def name_test(pattern: exp.Expr, syntax: str) -> NameTest | None:
    """`syntax` is `regexp`, or the key of the operator's node."""
    if not pattern.is_string:
        return None
    text = pattern.name
    if syntax not in ("regexp", "similarto"):
        wildcards = {"%": ".*", "_": "."} if syntax.endswith("like") else {"*": ".*", "?": "."}
        text = "".join(wildcards.get(character) or re.escape(character) for character in text)
    try:
        compiled = re.compile(text, re.IGNORECASE if syntax == "ilike" else 0)
    except re.error:
        return None
    return compiled.search if syntax == "regexp" else compiled.fullmatch


def predicate_test(node: exp.Expr) -> NameTest | None:
    """The left side of each comparison is the name: a lambda's parameter, or a star."""
    node = node.unnest()
    if isinstance(node, exp.Not):
        return _negated(predicate_test(node.this))
    if isinstance(node, (exp.And, exp.Or)):
        left, right = predicate_test(node.this), predicate_test(node.expression)
        combine = all if isinstance(node, exp.And) else any
        return (lambda name: combine((left(name), right(name)))) if left and right else None
    if not isinstance(node.this, (exp.Identifier, exp.Star, exp.Column, exp.Dot)):
        return None
    test: NameTest | None = None
    if isinstance(node, _MATCHES):
        test = name_test(node.expression, node.key)
    elif isinstance(node, (exp.EQ, exp.NEQ, exp.In)):
        names = node.expressions if isinstance(node, exp.In) else [node.expression]
        if names and all(name.is_string for name in names):
            test = {name.name for name in names}.__contains__
    return _negated(test) if isinstance(node, exp.NEQ) or node.args.get("negate") else test


def _negated(test: NameTest | None) -> NameTest | None:
    return (lambda name: not test(name)) if test else None
