"""Problems, returned as data."""

from typing import Literal

from dbt_lineagex.data.base import Data

Severity = Literal["error", "warning", "note"]

CODES: dict[str, tuple[Severity, str]] = {
    # The statement will not run.
    "missing_column": ("error", "the SQL names a column that its relation doesn't have"),
    "missing_relation": ("error", "the SQL names a relation or alias that isn't there"),
    "ambiguous_column": ("error", "more than one relation has a column of this name"),
    "width_mismatch": ("error", "two column lists that must match differ in length"),
    # The statement may be fine, but its lineage is incomplete.
    "parse_error": ("warning", "the SQL could not be parsed"),
    "too_large": ("warning", "the statement is past a limit on size or nesting"),
    "unsupported": ("warning", "the SQL uses a construct that is not understood"),
    "internal_error": ("warning", "resolving the SQL failed unexpectedly"),
    "unexpanded_star": ("warning", "a star covers a relation whose columns are not all known"),
    "unattributed_column": ("warning", "the name may belong to any of several undescribed relations"),
    "undefined_relation": ("note", "nothing defines this relation, so its columns are guessed"),
    "cycle": ("warning", "the relation depends on itself through others"),
    "redefined": ("warning", "two files define the relation differently, and only the later one counts"),
    "dropped_column": ("note", "a later statement drops the column, which is listed because it was read"),
    "no_catalog": ("warning", "the catalog could not be read, so columns are inferred"),
    "unknown_dialect": ("warning", "the dbt adapter has no dialect here, so its SQL is read as ANSI SQL"),
    "not_compiled": ("note", "the model has not been compiled yet"),
    "stale": ("note", "the model has changed since it was last compiled"),
    "python_model": ("note", "a Python model has no SQL to read"),
    # The table, the SQL and the YAML disagree.
    "table_only": ("note", "the table has this column, but its SQL doesn't make it"),
    "table_only_read": ("warning", "the SQL reads a column that its relation's SQL doesn't make"),
    "documented_only": ("note", "the YAML describes a column that the relation doesn't have"),
    "duplicate_column": ("note", "two output columns have the same name"),
}
"""Each code's severity and meaning. An unknown column's `reason` is one of these too."""


class Diagnostic(Data, frozen=True):
    """A problem, with its place in the author's file and in the node's `sql` (0 when it has none)."""

    code: str
    severity: Severity
    message: str
    path: str = ""
    line: int = 0
    column: int = 0
    sql_line: int = 0
    subject: tuple[str, ...] = ()
    """The names that it is about. For a column: the ids of the nodes searched, then the column's name."""


def diagnose(
    code: str, message: str, *, path: str = "", line: int = 0, column: int = 0, subject: tuple[str, ...] = ()
) -> Diagnostic:
    """A diagnostic with its code's severity, at a line of the SQL in hand."""
    return Diagnostic(code, CODES[code][0], message, path, line, column, line, subject)
