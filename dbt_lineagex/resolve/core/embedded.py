"""SQL that a call runs: a query in a string, or a function's body. It gets a walk of its own.

Its steps keep their text, but it has no place in the statement, so all that it says is put at the call.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache

from sqlglot import exp

from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.resolve.core.catalog import Catalog
from dbt_lineagex.resolve.core.scope import Scope, Walk
from dbt_lineagex.resolve.core.values import Mention, Value, unknown_value
from dbt_lineagex.sql.parse import Parsed, Unparsable, parse
from dbt_lineagex.sql.traits import Traits

_MOST_EMBEDDED = 2000
"""In one statement. Functions that each call the next twice would otherwise never finish."""


@lru_cache(maxsize=256)
def embedded_query(sql: str, *dialects: Traits) -> Parsed | None:
    """As the first of these dialects that takes it for a query reads it."""
    for traits in dialects:
        with suppress(Unparsable):
            parsed = parse(sql, traits)
            if isinstance(parsed.tree, (exp.Query, exp.Values)) and not parsed.tree.find(exp.DML, exp.Into):
                return parsed
    return None


def can_embed(parsed: Parsed, walk: Walk) -> bool:
    """Not a function within itself."""
    return parsed.sql not in walk.embedded_in and walk.excerpts.embeddings < _MOST_EMBEDDED


@contextmanager
def embedding(
    parsed: Parsed,
    call: exp.Expr,
    name: str,
    outer: Walk,
    *,
    catalog: Catalog | None = None,
    parameters: Mapping[str, Value] | None = None,
) -> Iterator[Scope]:
    """The scope in which to resolve it. Afterwards the outer walk has what it read and what was wrong."""
    walk = Walk(parsed, catalog or outer.catalog, outer.query)
    walk.excerpts, walk.tables, walk.key_columns = outer.excerpts, outer.tables, outer.key_columns
    walk.named_after_text = outer.named_after_text
    walk.embedded_in, walk.parameters = (*outer.embedded_in, parsed.sql), parameters or {}
    outer.excerpts.embed(parsed, call)
    yield Scope(walk, block=name)
    for mention in walk.mentions:
        if mention.role in ("read", "using_key") and mention.value and mention.value.step is None:
            unplaced = exp.Identifier(this=mention.name)
            unplaced.parent = call
            outer.mentions.append(Mention("read", mention.name, (unplaced,), mention.value))
    for found in walk.diagnostics:
        code = found.code if _holds_for_caller(found, walk) else "unsupported"
        where = "" if found.subject == (name,) else f"in {name}: "
        outer.report(code, where + found.message, call, found.subject)


def _holds_for_caller(found: Diagnostic, walk: Walk) -> bool:
    """Such SQL may see names that we don't, so its only sure error is a column that a table lacks."""
    is_of_a_table = any(table in walk.tables for table in found.subject[:1])
    return found.severity != "error" or (found.code == "missing_column" and is_of_a_table)


def unread(name: str, call: exp.Expr, walk: Walk) -> Value:
    """Report a function that may read anything, and give a value that stands for what it does read."""
    walk.report("unknown_function", f"what the function {name} reads is not known", call, (name,))
    return unknown_value("unknown_function", name)
