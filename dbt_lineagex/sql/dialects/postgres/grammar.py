"""The PostgreSQL that sqlglot's grammar lacks. This parser is slower, so it gets only what that refuses."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.grammar.interpreted import interpreted

if TYPE_CHECKING:
    from sqlglot.parsers.postgres import PostgresParser
else:
    PostgresParser = interpreted("sqlglot.parsers.postgres").PostgresParser

_TAKE_A_QUERY = (TokenType.ARRAY, TokenType.EXISTS, TokenType.ALL, TokenType.ANY, TokenType.SOME)


class FullerParser(PostgresParser):
    """It builds sqlglot's own nodes. The `j` of `USING (a) AS j` is the Join's `meta["using_alias"]`."""

    def _parse_join(
        self,
        skip_join_token: bool = False,
        parse_bracket: bool = False,
        alias_tokens: Collection[TokenType] | None = None,
    ) -> exp.Join | None:
        if self._match(TokenType.COMMA):
            return self.expression(exp.Join(this=self._parse_table(alias_tokens=alias_tokens)))
        start = self._index
        method, side, kind = (token and token.text.upper() for token in self._parse_join_parts())
        if not self._match(TokenType.JOIN):
            self._retreat(start)
            return None
        right = self._parse_table(alias_tokens=alias_tokens)
        join = self.expression(exp.Join(this=right, method=method, side=side, kind=kind))
        if not method and kind != "CROSS":
            self._parse_join_condition(join)
        return join

    def _parse_join_condition(self, join: exp.Join) -> None:
        """Joins that come before it belong to the right side, as in `a JOIN b JOIN c ON ... ON ...`."""
        while not self._match_set((TokenType.ON, TokenType.USING)):
            nested = None if self._match(TokenType.COMMA, advance=False) else self._parse_join()
            if not nested:
                return self.raise_error("Expected ON or USING")
            join.this.append("joins", nested)
        if self._prev.token_type == TokenType.ON:
            return join.set("on", self._parse_disjunction())
        join.set("using", self._parse_using_identifiers())
        if self._match(TokenType.ALIAS):
            join.meta["using_alias"] = self._parse_id_var()
        return None

    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if self._match_text_seq("LATERAL", "ROWS", "FROM", advance=False):
            self._advance()  # A function sees its neighbours without the word.
        if self._match_pair(TokenType.ONLY, TokenType.L_PAREN):
            table = self._parse_table_parts()
            self._match_r_paren()
            if table:
                table.set("alias", self._parse_table_alias())
            return table
        return super()._parse_table(*args, **kwargs)

    def _parse_wrapped_select(self, table: bool = False) -> exp.Expr | None:
        """Joins in brackets may start with any FROM item, such as a LATERAL or an UNNEST."""
        inside = super()._parse_wrapped_select(table)
        if table and inside:
            for join in self._parse_joins():
                inside.append("joins", join)
        return inside

    def _parse_derived_table_values(self, allow_value_synonym: bool = False) -> exp.Values | None:
        """`(VALUES ... ORDER BY 1)` and `(VALUES ... UNION ...)` are left to be read as subqueries."""
        parse = super()._parse_derived_table_values
        if self._match(TokenType.L_PAREN, advance=False):
            return self._try_parse(lambda: parse(allow_value_synonym))
        return parse(allow_value_synonym)

    def _parse_select_query(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """`IN (VALUES ... LIMIT 1)`"""
        query = super()._parse_select_query(*args, **kwargs)
        return self._parse_query_modifiers(query) if isinstance(query, exp.Values) else query

    def _parse_function_args(self, alias: bool = False) -> list[exp.Expr]:
        """`array((SELECT ...) LIMIT 1)` holds one query, with clauses of its own."""
        takes_query = self._tokens[self._index - 2].token_type in _TAKE_A_QUERY
        query = self._try_parse(self._parse_whole_query) if takes_query else None
        return [query] if query else super()._parse_function_args(alias)

    def _parse_whole_query(self) -> exp.Expr | None:
        query = self._parse_wrapped_select()
        return query if self._match(TokenType.R_PAREN, advance=False) else None

    def _parse_statement(self) -> exp.Expr | None:
        """Only a SELECT can hold the WITH of `WITH ... VALUES`."""
        statement = super()._parse_statement()
        return self._values_to_select(statement) if isinstance(statement, exp.Values) else statement

    def _parse_unary(self) -> exp.Expr | None:
        if self._curr and self._curr.token_type == TokenType.PARAMETER and self._curr.text == "@":
            self._advance()  # The absolute value, which sqlglot takes for a variable.
            return self.expression(exp.Abs(this=self._parse_term()))
        return super()._parse_unary()

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """Any type's name may stand before a string, as in `box '(1,1),(0,0)'`."""
        if not self._match_pair(TokenType.VAR, TokenType.STRING, advance=False):
            return super()._parse_type(*args, **kwargs)
        type_ = exp.DataType(this=exp.DType.USERDEFINED, kind=self._parse_id_var())
        return self._parse_column_ops(exp.Cast(this=self._parse_string(), to=type_))

    def _parse_cte(self) -> Any:
        """Each CTE may have its own SEARCH and CYCLE, which become its `meta["options"]`."""
        cte = super()._parse_cte()
        while cte and (option := self._parse_recursive_with_search()):
            cte.meta.setdefault("options", []).append(option)
        return cte

    def _parse_recursive_with_search(self) -> exp.RecursiveWithSearch | None:
        """They may name several columns."""
        self._match_text_seq("SEARCH")
        if not self._match_texts(self.RECURSIVE_CTE_SEARCH_KIND):
            return None
        kind = self._prev.text.upper()
        self._match_text_seq("FIRST", "BY")
        return exp.RecursiveWithSearch(
            kind=kind,
            this=exp.Tuple(expressions=self._parse_csv(self._parse_id_var)),
            expression=self._match_text_seq("SET") and self._parse_id_var(),
            to=self._match_text_seq("TO") and self._parse_bitwise(),
            default=self._match(TokenType.DEFAULT) and self._parse_bitwise(),
            using=self._match_text_seq("USING") and self._parse_id_var(),
        )

    def _parse_types(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """`'{0}'::oid[]` and `a::bit varying(3)`"""
        found = super()._parse_types(*args, **kwargs)
        if isinstance(found, exp.DataType) and found.is_type("bit") and self._match_text_seq("VARYING"):
            length = self._parse_wrapped_csv(self._parse_number) if self._curr.text == "(" else None
            found = exp.DataType(this=exp.DType.USERDEFINED, kind="varbit", expressions=length)
        while isinstance(found, exp.DataType) and self._match_pair(TokenType.L_BRACKET, TokenType.R_BRACKET):
            found = exp.DataType(this=exp.DType.ARRAY, expressions=[found], nested=True)
        return found

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        """`a IS NOT NFC NORMALIZED` and `a IS DOCUMENT`"""
        start = self._index
        self._match(TokenType.NOT)
        self._match_texts(("NFC", "NFD", "NFKC", "NFKD"))
        if not self._match_texts(("NORMALIZED", "DOCUMENT")):
            self._retreat(start)
            return super()._parse_is(this)
        test = " ".join(token.text.upper() for token in self._tokens[start : self._index])
        return self.expression(exp.Is(this=this, expression=exp.var(test)))

    def _parse_star_op(self, *keywords: str) -> None:
        """In `SELECT t.* EXCEPT SELECT ...` the word is the set operator: a star has no modifiers."""

    def _parse_ordered(self, *args: Any, **kwargs: Any) -> exp.Ordered | None:
        """`ORDER BY a USING >`"""
        ordered = super()._parse_ordered(*args, **kwargs)
        if ordered and self._match(TokenType.USING):
            descending = self._match(TokenType.GT)
            if not descending and not self._match(TokenType.LT):
                self.raise_error("Expected < or >")
            nulls_first = descending
            if self._match_text_seq("NULLS") and self._match_texts(("FIRST", "LAST")):
                nulls_first = self._prev.text.upper() == "FIRST"
            ordered.set("desc", descending or None)
            ordered.set("nulls_first", nulls_first)
        return ordered
