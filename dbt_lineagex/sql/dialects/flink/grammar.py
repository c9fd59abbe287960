"""Flink SQL, from 1.14 to 2.x. CREATE TABLE is in `create_table.py`."""

from __future__ import annotations

from typing import Any, ClassVar

from sqlglot import TokenType, exp, tokens
from sqlglot.dialects.dialect import Dialect

from dbt_lineagex.sql.dialects.flink.create_table import FlinkTableParser
from dbt_lineagex.sql.parser.strict import Parser, keywords
from dbt_lineagex.sql.parser.strict_values import TIME_UNITS, ValueParser, functions, special_syntax
from dbt_lineagex.sql.parser.versions import TableQueryBackport

_JSON_FUNCTIONS = "JSON_ARRAY JSON_ARRAYAGG JSON_EXISTS JSON_OBJECT JSON_OBJECTAGG JSON_QUERY JSON_VALUE"
_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_TABLE_KEYS = (TokenType.PARTITION_BY, TokenType.ORDER_BY)
_ROWS_PER_MATCH = (
    *("ONE ROW PER MATCH", "ALL ROWS PER MATCH SHOW EMPTY MATCHES", "ALL ROWS PER MATCH OMIT EMPTY MATCHES"),
    *("ALL ROWS PER MATCH WITH UNMATCHED ROWS", "ALL ROWS PER MATCH"),
)


class _FlinkParser(TableQueryBackport, FlinkTableParser):
    STATEMENTS: ClassVar = {
        "CREATE": FlinkTableParser.create_table,
        "DELETE": lambda self: self._parse_delete(),
        "INSERT": lambda self: self._insert(),
        "UPDATE": lambda self: self._parse_update(),
    }
    FUNC_TOKENS = Parser.FUNC_TOKENS | {TokenType.NEXT}
    FUNCTIONS = functions()
    FUNCTION_PARSERS = special_syntax(
        "CAST CEIL EXTRACT FLOOR OVERLAY SUBSTRING TRIM TRY_CAST",
        CEILING=Parser.FUNCTION_PARSERS["CEIL"],
        POSITION=lambda self: self._position(),
        TIMESTAMPADD=lambda self: self._call_with_unit(),
        TIMESTAMPDIFF=lambda self: self._call_with_unit(),
        **dict.fromkeys(_JSON_FUNCTIONS.split(), ValueParser.call_with_options),
    )
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: Parser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("ANY", "CASE", "IF")
    }

    def _insert(self) -> exp.Insert:
        overwrite = self.take("OVERWRITE")
        if not overwrite:
            self.expect("INTO")
        self.take("TABLE")
        table = self.table_name()
        partition = self._parse_partition()
        columns = self.names() if self.sees_column_list() else []
        table.set("partition", partition or self._parse_partition())
        target = exp.Schema(this=table, expressions=columns) if columns else table
        insert = exp.Insert(this=target, overwrite=overwrite, expression=self.query())
        if self.take("ON CONFLICT DO") and not self.choice(("ERROR", "NOTHING", "DEDUPLICATE")):
            self.fail("ERROR, NOTHING or DEDUPLICATE")
        return insert

    def _call_with_unit(self) -> exp.Expr:
        name = self._tokens[self._index - 2].text.upper()
        unit = self.need(self._parse_var(any_token=True, upper=True), "a unit of time")
        self.expect(",")
        return exp.Anonymous(this=name, expressions=[unit, *self._parse_function_args()])

    def _position(self) -> exp.Expr:
        sought = self._parse_bitwise()
        self.expect("IN")
        return exp.StrPosition(
            substr=sought, this=self._parse_bitwise(), position=self.take("FROM") and self.value()
        )

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if self._next.token_type == TokenType.STRING and self.choice(("_UTF8", "_UTF16", "_LATIN1")):
            return self.string()
        word = self._next.token_type == TokenType.L_BRACKET and self.choice(("ARRAY", "MAP", "MULTISET"))
        if not word:
            return super()._parse_type()
        self._advance()
        items = self._parse_csv(self._parse_disjunction)
        self.expect("]")
        if word != "MAP":
            return self._parse_column_ops(exp.Array(expressions=items))
        keys, values = exp.Array(expressions=items[::2]), exp.Array(expressions=items[1::2])
        return self._parse_column_ops(exp.Map(keys=keys, values=values))

    def _parse_value(self, values: bool = True) -> exp.Tuple | None:
        if values and self.sees("ROW ("):
            self._advance()
        return super()._parse_value(values)

    def _parse_paren(self) -> exp.Expr | None:
        inner = super()._parse_paren()
        # `(a - b) DAY` is an interval, and not a difference with the alias DAY.
        if isinstance(inner, exp.Paren) and isinstance(inner.this, exp.Sub) and self.sees(*TIME_UNITS):
            return exp.Interval(this=inner, unit=self.time_span())
        return inner

    def _parse_lambda(self, alias: bool = False) -> exp.Expr | None:
        """One argument of a call, which for a table function may be a table or a model."""
        if self._next.token_type == TokenType.FARROW:
            name = exp.var(self._curr.text)
            self._advance(2)
            return exp.Kwarg(this=name, expression=self.need(self._parse_lambda(), "an argument"))
        if self.sees("MODEL") and self._next.token_type in _NAMES:
            self._advance()
            return exp.var(f"MODEL {self.table_name().name}")
        if self.take("DEFAULT"):
            return exp.var("DEFAULT")
        argument = self._table_argument() if self.take("TABLE") else super()._parse_lambda(alias)
        if isinstance(argument, exp.Table | exp.Subquery) and self._curr.token_type in _TABLE_KEYS:
            return self._keyed(argument)
        return argument

    def _table_argument(self) -> exp.Expr:
        if self.sees("(") and not self.sees_column_list():
            query = self.need(self._parse_paren(), "a query")
            query.meta["is_table"] = True  # Without the word TABLE, a subquery is one value.
            return query
        return self._parse_wrapped(self.table_name, optional=True)

    def _keyed(self, table: exp.Expr) -> exp.Expr:
        """`t PARTITION BY (a, b) ORDER BY c`, held as a window over the table."""
        partition = self._keys() if self._match(TokenType.PARTITION_BY) else []
        order = self._keys() if self._match(TokenType.ORDER_BY) else []
        return exp.Window(this=table, partition_by=partition, order=order and exp.Order(expressions=order))

    def _keys(self) -> list[exp.Expr]:
        def key() -> exp.Expr:
            column = self.need(self._parse_column(), "a column")
            while self.choice(("ASC", "DESC", "NULLS", "FIRST", "LAST")):
                pass
            return column

        if self.sees("("):
            return self.wrapped(key)
        # Without brackets, a comma starts another key only where a bare name follows it.
        keys = [key()]
        while self.sees(",") and self._bare_name_follows():
            self._advance()
            keys.append(key())
        return keys

    def _bare_name_follows(self) -> bool:
        following = [token.token_type for token in self._tokens[self._index + 1 : self._index + 3]]
        return following[1:] == [TokenType.COMMA] and following[0] in _NAMES

    def _parse_table(self, *args: Any, **options: Any) -> exp.Expr | None:
        table: exp.Expr | None
        if self.take("TABLE ("):
            table = self._parse_table_parts()
            self.expect(")")
            assert table
            table.set("alias", self._parse_table_alias())
        else:
            table = super()._parse_table(*args, **options)
        if table and self.take("MATCH_RECOGNIZE"):
            # Here it belongs to one table, which may be joined. In sqlglot it belongs to a SELECT.
            match = self._match_recognize()
            rows = exp.Select(expressions=[exp.Star()], from_=exp.From(this=table), match=match)
            table = exp.Subquery(this=rows, alias=self._parse_table_alias())
        if table and options.get("joins"):
            for join in self._parse_joins():
                table.append("joins", join)
        return table

    def _parse_version(self) -> exp.Version | None:
        if not self.take("FOR SYSTEM_TIME AS OF"):
            return None
        return exp.Version(
            this="SYSTEM_TIME", expression=self.need(self._parse_bitwise(), "a time"), kind="AS OF"
        )

    def _parse_match_recognize(self, table: Any = None) -> Any:
        """It is left for `_parse_table`, since sqlglot's lacks WITHIN."""
        return table

    def _parse_lateral(self) -> exp.Lateral | None:
        if not any(self.take(f"{start} TABLE (") for start in ("LATERAL", "CROSS APPLY", "OUTER APPLY")):
            return super()._parse_lateral()
        call = self.need(self._parse_column(), "a function")
        self.expect(")")
        return exp.Lateral(this=call, alias=self._parse_table_alias())

    def _match_recognize(self) -> exp.MatchRecognize:
        self.expect("(")
        match = exp.MatchRecognize(partition_by=self._parse_partition_by(), order=self._parse_order())
        if self.take("MEASURES"):
            match.set("measures", self._parse_csv(self._parse_match_recognize_measure))
        match.set("rows", next((exp.var(words) for words in _ROWS_PER_MATCH if self.take(words)), None))
        if self.take("AFTER MATCH SKIP"):
            match.set("after", self._skip())
        self.expect("PATTERN")
        pattern = self.skip_brackets()[1:-1]
        if self.take("WITHIN"):
            first = self._prev
            self.value()
            pattern += f" {self.text_from(first)}"
        match.set("pattern", exp.var(" ".join(pattern.split()) or "()"))
        if self.take("SUBSET"):
            self._parse_csv(self.value)
        self.expect("DEFINE")
        match.set("define", self._parse_csv(self._parse_name_as_expression))
        self.expect(")")
        return match

    def _skip(self) -> exp.Var:
        first = self._curr
        if not (self.take("PAST LAST ROW") or self.take("TO NEXT ROW")):
            self.expect("TO")
            self.choice(("FIRST", "LAST"))
            self.name()
        return exp.var(f"AFTER MATCH SKIP {self.text_from(first).upper()}")


class OwnDialect(Dialect):
    Parser = _FlinkParser

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar = ["`", '"']
        COMMENTS: ClassVar = ["--", "//", ("/*", "*/")]
        NESTED_COMMENTS = False
        HEX_STRINGS: ClassVar = [("x'", "'"), ("X'", "'")]
        UNICODE_STRINGS: ClassVar = [("u&'", "'"), ("U&'", "'")]
        BYTE_STRINGS: ClassVar = [("e'", "'"), ("E'", "'")]
        COMMANDS: ClassVar = set()
        TOKENS_PRECEDING_HINT: ClassVar = set()
        KEYWORDS: ClassVar = {
            **keywords("APPLY LATERAL ORDINALITY OVERLAPS PIVOT SIMILAR+TO TABLESAMPLE UNNEST UNPIVOT"),
            "MATCH_RECOGNIZE": TokenType.MATCH_RECOGNIZE,
            "MINUS": TokenType.EXCEPT,
        }
