"""sqlglot's own dialect, which accepts much of every other."""

from __future__ import annotations

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds, top_of_write
from dbt_lineagex.sql.parser.versions import TableQueryBackport


class Workarounds(TableQueryBackport, CommonWorkarounds):
    top = top_of_write
