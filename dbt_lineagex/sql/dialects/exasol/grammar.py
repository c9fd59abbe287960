"""Exasol's queries and writes."""

from __future__ import annotations

from typing import Any, ClassVar

from sqlglot import TokenType, exp, tokens
from sqlglot.dialects.dialect import Dialect

from dbt_lineagex.sql.parser.strict import Parser, keywords
from dbt_lineagex.sql.parser.strict_values import ValueParser, functions, special_syntax


class _ExasolParser(ValueParser):
    STATEMENTS: ClassVar = {
        "DELETE": lambda self: self._delete(),
        "INSERT": lambda self: self._insert(),
        "MERGE": lambda self: self._parse_merge(),
        "UPDATE": lambda self: self._preferring(self._parse_update()),
    }
    FUNCTIONS = functions(known="NVL NVL2")
    FUNCTION_PARSERS = special_syntax(
        "CAST DECODE EXTRACT POSITION SUBSTRING TRIM",
        CONVERT=lambda self: self._convert(),
        GROUP_CONCAT=ValueParser.call_with_options,
        JSON_EXTRACT=ValueParser.call_with_options,
        JSON_VALUE=ValueParser.call_with_options,
        LISTAGG=ValueParser.call_with_options,
    )
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        "CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"],
        "CONNECT_BY_ROOT": lambda self: self.expression(exp.ConnectByRoot(this=self._parse_unary())),
        "IF": lambda self: self._if(),
        "PRIOR": lambda self: self.expression(exp.Prior(this=self._parse_unary())),
    }
    QUERY_MODIFIER_PARSERS: ClassVar = {
        **Parser.QUERY_MODIFIER_PARSERS,
        TokenType.ORDER_SIBLINGS_BY: Parser.QUERY_MODIFIER_PARSERS[TokenType.ORDER_BY],
    }

    def _convert(self) -> exp.Expr:
        kind = self.data_type()
        self.expect(",")
        return exp.Cast(this=self.value(), to=kind)

    def _if(self) -> exp.Expr:
        condition = self.value()
        self.expect("THEN")
        branch = exp.If(this=condition, true=self.value())
        otherwise = self.value() if self.take("ELSE") else None
        self.expect("ENDIF")
        return exp.Case(ifs=[branch], default=otherwise)

    def _parse_connect_with_prior(self) -> exp.Expr | None:
        return self._parse_disjunction()  # PRIOR is an operator in every clause.

    def _parse_alias(self, this: exp.Expr | None, explicit: bool = False) -> exp.Expr | None:
        if this and self.take("EMITS"):
            return exp.Aliases(this=this, expressions=self.wrapped(self._typed_name))
        return super()._parse_alias(this, explicit)

    def _typed_name(self) -> exp.Expr:
        name = self.name()
        self.data_type()
        return name

    def _parse_table(self, *args: Any, **options: Any) -> exp.Expr | None:
        self.take("TABLE")
        return self._import() if self.sees("( IMPORT") else super()._parse_table(*args, **options)

    def _import(self) -> exp.Table:
        """Rows from outside the database: their sources are unknown, and without INTO so are their names."""
        start = self._index
        statement = exp.Command(this="IMPORT").update_positions(self._next)
        listed = self.take("( IMPORT INTO") and self.sees("(") and not self.sees("( LIKE")
        columns = self.wrapped(self._typed_name) if listed else []
        self._retreat(start)
        self.skip_brackets()
        alias = self._parse_table_alias() or exp.TableAlias()
        alias.set("columns", alias.columns or columns)
        return exp.Table(this=statement, alias=alias)

    def _parse_derived_table_values(self, *args: Any, **kwargs: Any) -> exp.Values | None:
        wrapped = self.take("( VALUES BETWEEN")
        if not wrapped and not self.take("VALUES BETWEEN"):
            return super()._parse_derived_table_values()
        first = self._prev
        self.need(self._parse_bitwise(), "a number")
        self.expect("AND")
        self.value()
        if self.take("WITH STEP"):
            self.value()
        numbers = exp.var(self.text_from(first))
        if wrapped:
            self.expect(")")
        alias = self._parse_table_alias() or exp.TableAlias()
        if not alias.columns:
            alias.set("columns", [exp.to_identifier("RANGE_VALUE")])
        return exp.Values(expressions=[exp.Tuple(expressions=[numbers])], alias=alias)

    def _parse_prewhere(self, skip_where_token: bool = False) -> exp.PreWhere | None:
        """PREFERRING keeps the best rows. It is held as sqlglot's other filter, PREWHERE."""
        if not self.take("PREFERRING"):
            return None
        best = exp.Anonymous(this="PREFERRING").update_positions(self._prev)
        best.set("expressions", [*self._preference(), *self._parse_partition_by()])
        return exp.PreWhere(this=best)

    def _preferring(self, write: exp.Expr) -> exp.Expr:
        """An UPDATE or DELETE has room for one filter only."""
        if best := self._parse_prewhere():
            where = write.args.get("where")
            write.set(
                "where",
                exp.Where(this=exp.And(this=where.this, expression=best.this) if where else best.this),
            )
        return write

    def _preference(self) -> list[exp.Expr]:
        terms: list[exp.Expr] = []
        while not terms or self.take("PLUS") or self.take("PRIOR TO"):
            if self.take("INVERSE") or self.sees("( HIGH", "( LOW", "( INVERSE"):
                terms += [exp.var(self._prev.text.upper()), *self._parse_wrapped(self._preference)]
            else:
                terms += [exp.var(self.choice(("HIGH", "LOW")) or "TRUE"), self.value()]
        return terms

    def _insert(self) -> exp.Insert:
        self.expect("INTO")
        table = self.table_name()
        if self.take("AS") or self._curr.token_type in (TokenType.VAR, TokenType.IDENTIFIER):
            table.set("alias", exp.TableAlias(this=self.name()))
        target = exp.Schema(this=table, expressions=self.names()) if self.sees_column_list() else table
        if self.take("DEFAULT VALUES"):
            return exp.Insert(this=target, default=True)
        return exp.Insert(this=target, expression=self.query())

    def _delete(self) -> exp.Expr:
        self.take("*")
        return self._preferring(self._parse_delete())

    def _parse_when_matched(self) -> exp.Whens:
        whens = []
        while self.sees("WHEN", "DELETE"):
            whens.append(self._when())
        return exp.Whens(expressions=whens or self.fail("WHEN"))

    def _when(self) -> exp.When:
        """Each action has its condition after it, and a DELETE may follow an UPDATE in the same branch."""
        action: exp.Expr
        if self.take("WHEN MATCHED THEN DELETE") or self.take("DELETE"):
            action = exp.var("DELETE")
        elif self.take("WHEN MATCHED THEN UPDATE SET"):
            action = exp.Update(expressions=self._parse_csv(self._parse_update_assignment))
        else:
            self.expect("WHEN NOT MATCHED THEN INSERT")
            columns = self._parse_value() if self.sees("(") else None
            self.expect("VALUES")
            action = exp.Insert(this=columns, expression=self.need(self._parse_value(), "values"))
        condition = self.value() if self.take("WHERE") else None
        return exp.When(matched=not isinstance(action, exp.Insert), then=action, condition=condition)


class OwnDialect(Dialect):
    SUPPORTS_COLUMN_JOIN_MARKS = True
    NULL_ORDERING = "nulls_are_last"
    Parser = _ExasolParser

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar = ['"', ("[", "]")]
        VAR_SINGLE_TOKENS: ClassVar = {"#"}
        NESTED_COMMENTS = False
        COMMANDS: ClassVar = set()
        TOKENS_PRECEDING_HINT: ClassVar = set()
        KEYWORDS: ClassVar = {
            **keywords("CONNECT+BY START+WITH"),
            "(+)": TokenType.JOIN_MARKER,
            "^=": TokenType.NEQ,
            "MINUS": TokenType.EXCEPT,
            "ORDER SIBLINGS BY": TokenType.ORDER_SIBLINGS_BY,
            "PREFERRING": TokenType.PREWHERE,
            "REGEXP_LIKE": TokenType.RLIKE,
        }
