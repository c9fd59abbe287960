"""Tell an engine's own functions from its users'.

A dialect's `functions.txt` lists its own, in lower case, and `*` in a name stands for any characters.
For Flink and Exasol that is all of them. For the others it need only be those that sqlglot lacks.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from dbt_lineagex.sql.traits import Traits

_SYSTEM_SCHEMAS = re.compile(
    r"(pg_catalog|information_schema|sys|system|snowflake|dbms_\w+|utl_\w+|syslib|td_sysfnlib"
    r"|safe|net|ml|ai|aead|keys|obj|hll_count|kll_quantiles)\..+"
)


def may_be_built_in(name: str, traits: Traits) -> bool:
    """Where there is no list of the dialect's functions, any unqualified name may be."""
    if "." in name:
        return bool(_SYSTEM_SCHEMAS.fullmatch(name))
    names, patterns = _listed(traits.function_tables)
    return not names or name in names or name in traits.table_functions or bool(patterns.fullmatch(name))


@cache
def _listed(folders: tuple[str, ...]) -> tuple[frozenset[str], re.Pattern[str]]:
    lists = (Path(__file__).parent / folder / "functions.txt" for folder in folders)
    names = frozenset(name for file in lists for name in file.read_text("utf-8").split())
    patterns = (re.escape(name).replace(r"\*", ".*") for name in sorted(names) if "*" in name)
    return names, re.compile("|".join(patterns))
