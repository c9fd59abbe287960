"""Where sqlglot's parser falls short of Trino."""

from __future__ import annotations

from dbt_lineagex.sql.parser.grammar import Grammar
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.workarounds import lossy_calls


class TrinoWorkarounds(CommonWorkarounds):
    computed_unit = lossy_calls("select date_trunc(a, b) from t", "DATE_TRUNC|DATE_DIFF|DATE_ADD ( !string")


GRAMMAR = Grammar("trino", TrinoWorkarounds)
