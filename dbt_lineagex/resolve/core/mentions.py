"""The places where a statement names a column or a function. The walk notes each as it gets there."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from sqlglot import exp

from dbt_lineagex.data.references import MentionRole
from dbt_lineagex.resolve.core.values import Value

NameSource = Value | exp.Expr | None
"""What gives a column its name: a table's column, an alias in the SQL, or (None) the engine.

In `select a, b as c, b + 1 from t` those are t's column `a`, the identifier `c`, and None.
"""


class Mention(Struct, frozen=True, eq=False):
    role: MentionRole
    name: str
    """A column's stored name. A function's is in lower case, and qualified as written."""
    parts: Sequence[exp.Expr]
    """A column's qualifiers and its name, or a function's call."""
    value: Value | None = None
    named_by: NameSource = None
    may_be_users: bool = False
    """It is a function that the parser doesn't know, or that the user has declared."""
