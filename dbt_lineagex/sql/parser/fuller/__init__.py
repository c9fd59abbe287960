"""Valid SQL that sqlglot refuses, or takes for something else without a word.

A fuller parser extends a stock one and builds sqlglot's own nodes. It can't be compiled and is
slower, so it gets only what the stock one has refused, or what holds one of its known traps.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from sqlglot.errors import ParseError

from dbt_lineagex.sql.parser.fuller.retokens import interval_columns, retokenized, with_plain_names

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.dialects.dialect import Dialect
    from sqlglot.tokenizer_core import Token

_CHAINED_CALL = r"[)\]]\s*\.\s*\w+\s*\("
_COMPUTED_UNIT = r"date_?(?:trunc|diff|part|add)\s*\(\s*[^'\s]"
_COMPUTED_TRUNCATION = r"date_trunc\s*\(\s*[^'\s]"
_OPEN_SLICE = r"\[\s*:"
_TRAPS: dict[str, tuple[str, ...]] = {
    "postgres": (
        _COMPUTED_UNIT,
        r"date_?(?:bin|diff|add|sub)",
        _OPEN_SLICE,
        r"@(?<![\w'@<^%]@)(?![@>?])",
        "@@@",
        "<%",
        r"bit\s+varying",
        r"is\s+(?:not\s+)?(?:document|normalized)",
        r"_(?<=\d_)\d{3}\b",
    ),
    "redshift": (_COMPUTED_TRUNCATION, r"\*\s*exclude\s+[^(\s]", r"\.\w+\[\d+\]\s*(?:as\s|\w)"),
    "duckdb": (
        _CHAINED_CALL,
        _COMPUTED_UNIT,
        _OPEN_SLICE,
        "date_sub",
        "time_bucket",
        r"then\s+\w+\s+by\s+name",
    ),
    "snowflake": (r"search(?<!\wsearch)\s*\(",),
    "bigquery": (r"\|>", _CHAINED_CALL),
    **dict.fromkeys(("trino", "athena"), (_COMPUTED_UNIT,)),
    **dict.fromkeys(("spark", "databricks"), (_COMPUTED_TRUNCATION, r"trunc(?<!\wtrunc)\s*\(")),
    **dict.fromkeys(("tsql", "fabric"), (_CHAINED_CALL, r"[$£€¥]\.?\d")),
    "oracle": (_CHAINED_CALL, r"returning\s+[bc]lob"),
}
"""Patterns in lower-case text. They may match too much, which costs only time.

Each is searched by itself: one that starts with a literal is found far faster than an alternation.
"""

_EXTENSIONS = {
    "postgres": "dialects.postgres.grammar.FullerParser",
    "redshift": "parser.fuller.others.Redshift",
    "duckdb": "parser.fuller.others.DuckDb",
    "bigquery": "parser.fuller.bigquery.BigQuery",
    "clickhouse": "parser.fuller.others.ClickHouse",
    "spark": "parser.fuller.others.Spark",
    "databricks": "parser.fuller.others.Spark",
    "tsql": "parser.fuller.writes.TSql",
    "fabric": "parser.fuller.writes.TSql",
    "oracle": "parser.fuller.writes.Oracle",
    "sqlite": "parser.fuller.writes.Sqlite",
}


def has_trap(sql: str, grammar: str) -> bool:
    text = sql.lower()
    if "interval" in text and interval_columns(grammar).search(text):
        return True
    return any(re.search(trap, text) for trap in _TRAPS.get(grammar, ()))


def parse_fully(tokens: list[Token], sql: str, dialect: Dialect, grammar: str) -> list[exp.Expr | None]:
    from dbt_lineagex.sql.parser.fuller.noise import without_noise
    from dbt_lineagex.sql.parser.limits import budget

    def parse(words: list[Token]) -> list[exp.Expr | None]:
        parser = _parser(dialect.parser_class, grammar)(dialect=dialect, max_nodes=budget(tokens))
        trees: list[exp.Expr | None] = parser.parse(words, sql)
        return trees

    meant = retokenized(without_noise(tokens, sql), sql, grammar)
    try:
        return parse(meant)
    except ParseError:
        if plain := with_plain_names(meant, sql, grammar):
            with suppress(ParseError):
                return parse(plain)
        raise


@cache
def _parser(stock: type, grammar: str) -> type:
    from dbt_lineagex.sql.parser.fuller.calls import Calls
    from dbt_lineagex.sql.parser.fuller.common import Common, keeping_columns
    from dbt_lineagex.sql.parser.grammar.bounded import Bounded
    from dbt_lineagex.sql.parser.grammar.interpreted import interpreted

    base = getattr(interpreted(stock.__module__), stock.__name__)
    bases = [Common, base]
    if grammar in _EXTENSIONS:
        module, _, name = _EXTENSIONS[grammar].rpartition(".")
        extension = getattr(import_module(f"dbt_lineagex.sql.{module}"), name)
        bases = [Common, extension] if issubclass(extension, base) else [extension, *bases]
    return type("Fuller", (Bounded, Calls, *bases), {"FUNCTIONS": keeping_columns(base.FUNCTIONS, grammar)})
