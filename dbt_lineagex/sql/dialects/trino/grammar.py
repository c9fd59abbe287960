"""Where sqlglot's parser falls short of Trino."""

from __future__ import annotations

from dbt_lineagex.sql.parser.grammar import Grammar
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.versions import TableQueryBackport
from dbt_lineagex.sql.parser.workarounds import lossy_calls


class TrinoWorkarounds(TableQueryBackport, CommonWorkarounds):
    computed_unit = lossy_calls("select date_trunc(a, b) from t", "DATE_TRUNC|DATE_DIFF|DATE_ADD ( !string")


# sqlglot's Athena passes each query to a Trino parser of its own, which would lack the workarounds.
GRAMMAR = Grammar("trino", TrinoWorkarounds, also_for=("athena",))
