"""Problems, returned as data."""

from typing import Literal, NamedTuple, get_args

from dbt_lineagex.data.base import Data

Severity = Literal["error", "warning", "note"]

CodeClass = Literal[
    # Some of the node's code was not read, so it may read more than its edges show.
    "unread",
    # It may even read a table that is no known parent.
    "reads_any_table",
    # The message may quote SQL.
    "quotes_sql",
    # Two accounts of the project disagree. `check` lists these as warnings, and not as unchecked.
    "conflict",
    # The SQL doesn't compute the column, so its unknown lineage hides no read.
    "not_computed",
    # Only the catalog or the YAML has the column.
    "only_described",
    # The cause is in the warehouse or the adapter, and not in the SQL.
    "environment",
]


class CodeInfo(NamedTuple):
    severity: Severity
    meaning: str
    classes: tuple[CodeClass, ...] = ()


CODES = {
    # The statement will not run.
    "missing_column": CodeInfo("error", "the SQL names a column that its relation doesn't have"),
    "missing_relation": CodeInfo("error", "the SQL names a relation or alias that isn't there"),
    "ambiguous_column": CodeInfo("error", "more than one relation has a column of this name"),
    "width_mismatch": CodeInfo("error", "two column lists that must match differ in length"),
    "ungrouped_column": CodeInfo("error", "a column is neither in GROUP BY nor inside an aggregate"),
    "misplaced_aggregate": CodeInfo("error", "an aggregate or a window function stands where none can"),
    # The statement may be fine, but its lineage is incomplete.
    "parse_error": CodeInfo(
        "warning", "the SQL could not be parsed", ("unread", "reads_any_table", "quotes_sql")
    ),
    "too_large": CodeInfo(
        "warning", "the statement is past a limit on size or nesting", ("unread", "reads_any_table")
    ),
    "unsupported": CodeInfo(
        "warning",
        "the SQL uses a construct that is not understood",
        ("unread", "reads_any_table", "quotes_sql"),
    ),
    "unknown_function": CodeInfo(
        "warning", "a function that is not traced may read any data", ("unread", "reads_any_table")
    ),
    "internal_error": CodeInfo(
        "warning", "resolving the SQL failed unexpectedly", ("unread", "reads_any_table", "quotes_sql")
    ),
    "unexpanded_star": CodeInfo("warning", "a star covers a relation whose columns are not all known"),
    "unattributed_column": CodeInfo("warning", "the name may belong to any of several undescribed relations"),
    "quoted_case": CodeInfo(
        "warning", "the SQL runs only on an account that ignores the case of quoted names", ("conflict",)
    ),
    "undefined_relation": CodeInfo("note", "nothing defines this relation, so its columns are guessed"),
    "cycle": CodeInfo("warning", "the relation depends on itself through others", ("conflict",)),
    "redefined": CodeInfo(
        "warning", "two files define the relation differently, and only the later one counts", ("conflict",)
    ),
    "dropped_column": CodeInfo(
        "note",
        "a later statement drops the column, which is listed because it was read",
        ("conflict", "not_computed"),
    ),
    "no_catalog": CodeInfo(
        "warning", "the catalog could not be read, so columns are inferred", ("environment",)
    ),
    "unknown_dialect": CodeInfo(
        "warning", "the dbt adapter has no dialect here, so its SQL is read as ANSI SQL", ("environment",)
    ),
    "not_compiled": CodeInfo("note", "the model has not been compiled yet", ("unread",)),
    "stale": CodeInfo("note", "the model has changed since it was last compiled"),
    "uncompiled_test": CodeInfo("note", "the test has not been compiled yet", ("unread",)),
    "arguments_only": CodeInfo("note", "the test has not been compiled, so only its arguments were read"),
    "python_model": CodeInfo("note", "a Python model has no SQL to read", ("unread",)),
    # The table, the SQL and the YAML disagree.
    "table_only": CodeInfo(
        "note",
        "the table has this column, but its SQL doesn't make it",
        ("conflict", "not_computed", "only_described"),
    ),
    "table_only_read": CodeInfo(
        "warning", "the SQL reads a column that its relation's SQL doesn't make", ("conflict", "environment")
    ),
    "documented_only": CodeInfo(
        "note",
        "the YAML describes a column that the relation doesn't have",
        ("conflict", "not_computed", "only_described"),
    ),
    "stray_config": CodeInfo(
        "note",
        "config names a column that the relation doesn't have, and dbt builds all the same",
        ("conflict",),
    ),
    "duplicate_column": CodeInfo("note", "two output columns have the same name", ("conflict",)),
    # Results don't fit together.
    "built_twice": CodeInfo("warning", "two projects build the relation", ("conflict",)),
    "ambiguous_relation": CodeInfo(
        "warning", "the name fits several relations, so it is joined to none", ("conflict",)
    ),
    "not_joined": CodeInfo(
        "warning", "a relation or a whole result is not joined, though it may be meant to be", ("conflict",)
    ),
}
"""An unknown column's `reason` is one of these too."""

CLASSES: dict[CodeClass, frozenset[str]] = {
    name: frozenset(code for code, entry in CODES.items() if name in entry.classes)
    for name in get_args(CodeClass)
}
"""The codes of each class. The page gets a copy, so nothing else needs a list of codes."""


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
    return Diagnostic(code, CODES[code].severity, message, path, line, column, line, subject)
