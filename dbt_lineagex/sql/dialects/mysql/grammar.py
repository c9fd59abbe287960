"""Where sqlglot's parser falls short of MySQL."""

from __future__ import annotations

from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.grammar import Grammar
from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.triggers import word
from dbt_lineagex.sql.parser.versions import TableQueryBackport
from dbt_lineagex.sql.parser.workarounds import rewrites, skips

_MODIFIERS = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE")


@rewrites(
    "update low_priority ignore t set a = b", f"INSERT|REPLACE|UPDATE|DELETE {'|'.join(_MODIFIERS)} !=|."
)
def _modifiers(tokens: list[Token], at: int) -> None:
    while at + 1 < len(tokens) and word(tokens[at + 1]) in _MODIFIERS:
        del tokens[at + 1]


@rewrites("delete t.* from t join u on a = x", "DELETE any . *", "DELETE any . any . *")
def _deleted_star(tokens: list[Token], at: int) -> None:
    star = at + 3 if word(tokens[at + 3]) == "*" else at + 5
    del tokens[star - 1 : star + 1]


class MySqlWorkarounds(TableQueryBackport, CommonWorkarounds):
    modifiers = _modifiers
    deleted_star = _deleted_star
    character_set = skips("USING string", "select convert(a using 'utf8'), b from t", before=")")


GRAMMAR = Grammar("mysql", MySqlWorkarounds)
