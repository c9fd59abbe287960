"""`lineagex()`: the lineage of plain SQL, called as LineageX is."""

from __future__ import annotations

import html
import os
import sys
import webbrowser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.jobs.output_folder import PAGE, includes_sql
from dbt_lineagex.jobs.publish import analyze_and_write
from dbt_lineagex.jobs.sql import SqlOptions, read_project
from dbt_lineagex.jobs.stamp_file import script_stamps, write_stamps
from dbt_lineagex.outputs.json_files import output_dict
from dbt_lineagex.outputs.lineagex_keys import WithLineagexKeys
from dbt_lineagex.outputs.terminal import safe
from dbt_lineagex.sql.installation import explaining_sqlglot

StrPath = str | os.PathLike[str]


class _ArgumentError(InputError, ValueError):
    """Code written for LineageX expects a ValueError."""


@dataclass(frozen=True)
class SqlLineage:
    """What `lineagex()` returns."""

    output_dict: dict[str, Any] = field(repr=False)
    """The content of output.json. It also answers to LineageX's keys, such as `v` for `public.v`."""
    _page: Path = field(repr=False)
    _summary: str = field(repr=False)

    def __repr__(self) -> str:
        return self._summary

    def show(self) -> None:
        """Show the page in the notebook's output cell or, outside of a notebook, in the browser."""
        if not find_spec("IPython") or import_module("IPython").get_ipython() is None:
            self.show_tab()
            return
        # In a frame of its own, the page's styles and keys don't meet the notebook's.
        page = html.escape(self._page.read_text(encoding="utf-8"))
        frame = f'<iframe title="Lineage" srcdoc="{page}" style="width:100%;height:800px;border:0"></iframe>'
        import_module("IPython.display").display({"text/html": frame, "text/plain": self._summary}, raw=True)

    def show_tab(self) -> None:
        """Open the page in a new tab of the browser."""
        webbrowser.open_new_tab(self._page.as_uri())


def lineagex(
    sql: StrPath | Sequence[StrPath] | None = None,
    target_schema: str | None = "",
    conn_string: str | None = None,
    search_path_schema: str | None = "",
    dialect: str | None = None,
    input_table_dict: Mapping[str, Sequence[str]] | None = None,
    *,
    output_dir: StrPath | None = None,
) -> SqlLineage:
    """Trace plain SQL, and write output.json, lineage.json and index.html. None of the SQL is run.

    Args:
        sql: A file, a folder, SQL itself or, with a connection, the names of views and schemas;
            or a list of these.
        target_schema: Where unqualified names are created. By default, the first of the search path.
        conn_string: The SQLAlchemy URL of a database to read tables' columns from.
        search_path_schema: Where unqualified names are looked for, separated by commas. By default,
            the target schema, else the connection's, else `public`.
        dialect: By default the connection's, else `postgres`.
        input_table_dict: The column names of tables that the SQL doesn't define.
        output_dir: By default, the working directory.

    Raises:
        InputError: The input is unusable. A problem in the SQL is only a warning, on standard error.
    """
    if not isinstance(input_table_dict or {}, Mapping):
        raise _ArgumentError("input_table_dict must map each table to a list of its column names.")
    options = SqlOptions(
        _text(dialect, "dialect") or None,
        _text(conn_string, "conn_string") or None,
        _text(target_schema, "target_schema"),
        _text(search_path_schema, "search_path_schema", "one string, with commas between the schemas"),
        input_table_dict or {},
    )
    out = Path(output_dir or ".")
    with collector_paused(), explaining_sqlglot():
        inputs = _inputs(sql)
        stamps = script_stamps(inputs, out)
        project = read_project(inputs, options)
        lineage, published, *_ = analyze_and_write(
            project, out, include_sql=includes_sql(out, None), say=_warn
        )
    write_stamps(stamps, out)
    for warning in published.warnings:
        print(safe(warning), file=sys.stderr)
    schemas = project.target_schema, *project.search_path
    return SqlLineage(
        WithLineagexKeys(output_dict(lineage), schemas), (out / PAGE).resolve(), published.summary
    )


def _warn(line: str) -> None:
    print(f"lineagex: {safe(line)}", file=sys.stderr)


def _text(value: object, name: str, wanted: str = "a string") -> str:
    if value is not None and not isinstance(value, str):
        raise _ArgumentError(f"{name} must be {wanted}, not a {type(value).__name__}.")
    return value or ""


def _inputs(sql: object) -> list[str | Path]:
    given = list(sql) if isinstance(sql, (list, tuple)) else [sql]
    if not sql or not all(isinstance(one, (str, os.PathLike)) for one in given):
        raise _ArgumentError("sql must be a path, SQL, names of views or schemas, or a list of these.")
    return [one if isinstance(one, str) else Path(one) for one in given]
