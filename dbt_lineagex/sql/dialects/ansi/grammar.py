"""sqlglot's own dialect, which accepts much of every other."""

from __future__ import annotations

from dbt_lineagex.sql.parser.grammar import Grammar
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.versions import TableQueryBackport


class AnsiWorkarounds(TableQueryBackport, CommonWorkarounds):
    pass


GRAMMAR = Grammar("", AnsiWorkarounds)
