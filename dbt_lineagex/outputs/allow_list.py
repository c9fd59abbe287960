"""The fields that may be published, each by what it can hold. One that isn't listed is never written.

plain      our own numbers, flags and words, or other listed types
name       a name; `words` and `meta` are the user's prose. Secrets in all of these are masked.
sql        a whole statement; an `excerpt` is part of one. Both are masked, and left out with the SQL.
message    masked, and put in general words where the SQL is left out; a `setting` is hashed then
input      a macro, a var or the like: always a hash, of its masked text
telltale   a hash or a position. Beside a secret it would let a reader test guesses, so it is left out there.
"""

from __future__ import annotations


def _fields(**names: str) -> dict[str, str]:
    return {name: content for content, listed in names.items() for name in listed.split()}


ALLOWED = {
    # lineage.json, from which output.json, the page and the exports are made.
    "Lineage": _fields(
        plain="format_version generator versions dialect sql_included nodes tests other_readers"
        " exposures functions metrics_included routines_included diagnostics build_inputs",
        name="project projects",
    ),
    "Node": _fields(
        plain="kind about freshness columns complete referenced sql_hash tokens_hash resolved statements"
        " steps clauses reads diagnostics dialect grain fan_outs",
        name="id database schema name tables also_depends_on excluded query_keys",
        sql="sql",
        telltale="rows",
    ),
    "About": _fields(
        plain="checksum",
        name="dbt_ids project package path yaml_paths materialization version selector tags build_inputs",
        words="description",
        meta="meta",
        setting="settings",
    ),
    "Column": _fields(
        plain="status direct referenced reason step clauses presence fields",
        name="name tags computed_from",
        words="type description",
        meta="meta",
        telltale="formula context",
    ),
    "Edge": _fields(plain="kind certainty", name="node column routines", excerpt="paths routes"),
    "Route": _fields(plain="keeps_fields hashed steers", excerpt="reads fills"),
    "NestedField": _fields(name="path tags", words="type description", meta="meta", telltale="formula"),
    "Step": _fields(
        plain="line end_line file_line inputs role",
        name="name block calls cased_functions path",
        excerpt="text",
    ),
    "Input": _fields(plain="step kind tested", name="node column functions spelling", excerpt="spans"),
    "Clause": _fields(
        plain="kind line end_line file_line variant sources local join",
        name="block calls path",
        excerpt="text keys",
        telltale="fingerprint",
    ),
    "UniqueKey": _fields(plain="rests_on", name="columns nullable"),
    "KeyBasis": _fields(plain="kind", name="node name"),
    "Join": _fields(plain="to_one from_one rests_on fan_out costs_key absorbed", name="tables"),
    "FanOut": _fields(plain="rows", name="table columns"),
    "Read": _fields(plain="line", name="node column", telltale="offset"),
    "Statement": _fields(plain="line sql_line column", name="path routine"),
    "Diagnostic": _fields(
        plain="code severity line sql_line", name="path subject", message="message", telltale="column"
    ),
    "Reader": _fields(
        plain="kind complete diagnostics",
        name="id name type project path node nodes columns build_inputs",
        setting="settings",
    ),
    "Exposure": _fields(
        name="id name type project package path tags nodes", words="label description url owner"
    ),
    "Function": _fields(
        plain="declared kind line uses temporary",
        name="name language result_columns parameters path",
        sql="body",
        words="implementation jar signatures",
    ),
    "BuildInputs": _fields(plain="items has_project_file", name="project_wide"),
    "BuildInput": _fields(plain="is_jinja", name="name uses", input="text"),
    "Use": _fields(plain="clauses", name="node columns path"),
    # lineage_diff.json, from which diff.html and the printed review are made.
    "Diff": _fields(
        plain="format_version versions sql_included verdict base_commit head_commit nodes_added nodes_removed"
        " nodes_changed edges_added edges_removed edges_changed impacts breaks tagged"
        " full_refresh dry_run guards project_changes duplications unproved_tests",
        words="base_ref head_ref selector notes",
    ),
    "NodeChange": _fields(
        plain="verdict fields columns rows",
        name="id path dependencies_added dependencies_removed caused_by",
        words="opaque",
        sql="sql_before",
    ),
    "GuardChange": _fields(plain="kind change fields", name="name node column path"),
    "FieldChange": _fields(name="field", setting="before after"),
    "ColumnChange": _fields(plain="change aspects before after", name="column"),
    "ColumnState": _fields(plain="status direct referenced", name="name", words="type", excerpt="steps"),
    "FormulaStep": _fields(plain="line differs", name="name block", excerpt="text"),
    "RowChange": _fields(plain="kind change before after"),
    "ClauseState": _fields(plain="variant line", name="block", excerpt="text"),
    "Link": _fields(plain="kinds direct certainty", name="source_node source_column node column"),
    "LinkChange": _fields(plain="before after"),
    "Impact": _fields(plain="change reaches abridged", name="node column exposures tests other_readers"),
    "Reach": _fields(plain="rows possible", name="node columns"),
    "Break": _fields(plain="code line", name="node project path", message="message", telltale="column"),
    "Duplication": _fields(
        plain="join line is_new causes inflated", name="node path lost_keys exposures tests"
    ),
    "DuplicationCause": _fields(plain="line before after", name="node path", words="summary"),
    "UnprovedTest": _fields(name="name node columns"),
    "DryRun": _fields(plain="adapter unchecked skipped", name="checked"),
    "Unchecked": _fields(name="node", words="reason"),
    "FullRefresh": _fields(name="node", words="reason"),
    "TagArrival": _fields(plain="hashed has_tag", name="tag source_node source_column node column"),
}
"""By the type's name, then the field's, what it holds."""

SETTINGS_WITHOUT_SQL = frozenset(
    (
        *("type", "materialization", "version", "path", "relation", "column_order", "contract", "schema"),
        *("incremental_strategy", "lookback", "batch_size", "begin", "strategy", "hard_deletes"),
        *("invalidate_hard_deletes", "snapshot_meta_column_names", "column_types", "delimiter"),
        *("name", "alias", "database", "on_schema_change", "full_refresh", "data_type", "access", "group"),
        *("severity", "tags", "limit", "warn_if", "error_if"),
    )
)
COLUMN_SETTINGS = frozenset(
    (
        "unique_key",
        "updated_at",
        "event_time",
        "check_cols",
        "merge_update_columns",
        "merge_exclude_columns",
        "arguments.column_name",
    )
)
"""These name columns, or else hold SQL. Any other setting is taken for SQL."""
FIXTURES = frozenset(("given", "expect", "overrides"))
"""A unit test's rows may be real data. Like hooks, they are published only as a hash, even with SQL."""
