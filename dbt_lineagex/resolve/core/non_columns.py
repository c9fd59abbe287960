"""Names that are no column of any FROM item: variables, pseudo-columns, and those that are missing."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import exp

from dbt_lineagex.data.edges import Kind
from dbt_lineagex.resolve.core.relations import Relation
from dbt_lineagex.resolve.core.scope import Scope
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.resolve.core.values import Value, ValueUse, derive, unknown_value
from dbt_lineagex.resolve.core.variable_values import variable_value
from dbt_lineagex.sql.syntax import VARIABLE


def variable(parts: Sequence[exp.Expr], names: Sequence[str], scope: Scope) -> Value | None:
    """A script's variable, or a template's `${day}`. As a whole select item that may be any columns."""
    if "${" not in names[-1]:
        if scope.walk.traits.syntax.colon_variables and len(names) == 1 and scope.sources.rest:
            return None
        value = variable_value(names[0].lower(), parts[0], scope.walk)
        if value is None or len(names) == 1:
            return value
        # It names a field, or a parameter after its routine.
        qualified = None if value.direct else variable_value(names[1].lower(), parts[0], scope.walk)
        return qualified or derive(
            value.term.member(".".join(names[1:]).lower()),
            [ValueUse(value, Kind.transformation, keeps_fields=False)],
        )
    if len(names) > 1 or not re.fullmatch(VARIABLE, names[0]):
        return None
    column = parts[0].parent
    if column and column.arg_key == "expressions" and isinstance(column.parent, exp.Select):
        return missing_value(parts, scope, None, 0)
    return Value(Term(f"variable {names[0]!r}"))


def pseudo_column(parts: Sequence[exp.Expr], keys: Sequence[str], scope: Scope) -> Value | None:
    """`rownum`, `sequence.nextval`, `dbms_random.value` and `_metadata.file_path`."""
    words, traits, rows = [key.lower() for key in keys], scope.walk.traits, scope.sources.rows
    if len(words) > 1 and words[-2].startswith(traits.packages):
        return Value(apply(".".join(words), [], place=scope.volatile_place()))
    at = -1 if words[-1] in ("nextval", "currval") else 0
    word, part = words[at], parts[at]
    if word not in traits.pseudo_columns or (part.args.get("quoted") and word[0] not in "$_"):
        return None
    if len(words) > 1 and at == 0 and not word.startswith("_"):
        return None
    if word == "level" and not (part.parent_select and part.parent_select.args.get("connect")):
        return None
    if word == "nextval":
        return Value(apply(".".join(keys), [], place=scope.volatile_place()))
    # In WHERE, `rownum` counts only the rows that have passed, unlike a subquery's that WHERE reads.
    in_filter = word == "rownum" and type(part.find_ancestor(exp.Where, exp.Select)) is exp.Where
    return Value(apply(".".join(keys), [], place=rows.fingerprint + " in filter" * in_filter))


def missing_value(parts: Sequence[exp.Expr], scope: Scope, relation: Relation | None, at: int) -> Value:
    """Report it. `relation` is what its qualifier means, and `at` the part that should be a column."""
    walk = scope.walk
    names = [walk.name(part) for part in parts]
    if len(parts) == 1 and walk.traits.quoted_strings and parts[0].args.get("quoted"):
        return Value(Term(repr(names[0])))  # SQLite takes `"a"` for a string where there is no such column.
    if len(parts) > 1 and relation is None and walk.traits.packages and walk.script_variables:
        return Value(Term(f"variable {'.'.join(names)!r}"))  # In PL/SQL it may be any package's.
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
