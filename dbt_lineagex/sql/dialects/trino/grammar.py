"""Where sqlglot's parser falls short of Trino."""

from __future__ import annotations

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.versions import TableQueryBackport
from dbt_lineagex.sql.parser.workarounds import lossy_calls


class Workarounds(TableQueryBackport, CommonWorkarounds):
    computed_unit = lossy_calls(
        "select date_trunc(a, b) from t", "DATE_TRUNC|DATE_DIFF|DATE_ADD ( not[string]"
    )
