"""Where sqlglot's parser falls short of MySQL."""

from __future__ import annotations

from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.triggers import word
from dbt_lineagex.sql.parser.versions import TableQueryBackport
from dbt_lineagex.sql.parser.workarounds import rewrites, skips

_MODIFIERS = "LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE"


class Workarounds(TableQueryBackport, CommonWorkarounds):
    deleted_star = skips(". *", "delete t.* from t join u on a = x", after="DELETE any")
    qualified_star = skips(". *", "delete t.t.* from t join u on a = x", after="DELETE any . any")
    character_set = skips("USING string", "select convert(a using 'utf8'), b from t", before=")")

    @rewrites("update low_priority ignore t set a = b", f"INSERT|REPLACE|UPDATE|DELETE {_MODIFIERS} not[=|.]")
    @staticmethod
    def modifiers(tokens: list[Token], at: int) -> None:
        while at + 1 < len(tokens) and word(tokens[at + 1]) in _MODIFIERS.split("|"):
            del tokens[at + 1]
