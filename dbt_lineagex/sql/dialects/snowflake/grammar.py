"""Where sqlglot's parser falls short of Snowflake."""

from __future__ import annotations

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.workarounds import lossy_calls


class Workarounds(CommonWorkarounds):
    search = lossy_calls("select search(a, 'word', b) from t", "SEARCH (")
