"""Report a name that nothing in scope has."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import Term
from dbt_lineagex.resolve.core.values import Value, unknown_value


def missing_value(parts: Sequence[exp.Expr], scope: Scope, relation: Relation | None, at: int) -> Value:
    """`relation` is the one that its qualifier means, and `at` the part that should have been a column."""
    walk = scope.walk
    names = [walk.name(part) for part in parts]
    if len(parts) == 1 and walk.traits.quoted_strings and parts[0].args.get("quoted"):
        return Value(Term(repr(names[0])))  # SQLite takes `"a"` for a string where there is no such column.
    if any("${" in name for name in names):
        code = "unsupported"
        walk.unsupported(f"the variable in {'.'.join(names)}", parts[0])
    elif len(parts) > 1 and names[0].lower() == walk.traits.alias_qualifier:
        code = "missing_column"
        walk.report(code, f"the select list has no column {names[1]}", parts[0], (names[1],))
    elif len(parts) > 1 and relation is None:
        code = "missing_relation"
        walk.report(code, f"{'.'.join(names)} names {names[0]}, which is not in FROM", parts[0], (names[0],))
    else:
        code = "missing_column"
        searched = [relation] if relation else scope.sources.parts
        tables = _tables_behind(searched)
        where = f" in {' or '.join(tables)}" if tables else ""
        walk.report(code, f"there is no column {names[at]}{where}", parts[0], (*tables, names[at]))
    return unknown_value(code, ".".join(names))


def _tables_behind(relations: Sequence[Relation]) -> list[str]:
    """The tables that these relations are, or that they select `*` from."""
    values = (field.value for relation in relations for field in relation.fields)
    return sorted({table for value in values if value.step is None for table, _, _ in value.direct})
