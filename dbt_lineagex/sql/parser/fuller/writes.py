"""What the stock parsers of T-SQL, Oracle and SQLite lack, which is mostly in their writes."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.grammar.interpreted import Parser

_COMPOUND: dict[TokenType, type[exp.Binary]] = {
    TokenType.PLUS: exp.Add,
    TokenType.DASH: exp.Sub,
    TokenType.STAR: exp.Mul,
    TokenType.SLASH: exp.Div,
    TokenType.MOD: exp.Mod,
    TokenType.AMP: exp.BitwiseAnd,
    TokenType.PIPE: exp.BitwiseOr,
    TokenType.CARET: exp.BitwiseXor,
}


class TSql(Parser):
    def _parse_update_assignment(self) -> exp.Expr | None:
        """`a += 1` is `a = a + 1`."""
        start = self._index
        column = self._parse_column()
        operator = _COMPOUND.get(self._curr.token_type)
        if not (column and operator and self._next.token_type is TokenType.EQ):
            self._retreat(start)
            return super()._parse_update_assignment()
        self._advance(2)
        return exp.EQ(
            this=column, expression=operator(this=column.copy(), expression=self._parse_disjunction())
        )

    def _parse_delete(self) -> exp.Delete:
        """`DELETE FROM t OUTPUT ... FROM t JOIN u ... WHERE ...`"""
        delete = super()._parse_delete()
        if self._match(TokenType.FROM):
            delete.set("using", [self._parse_table(joins=True)])
        delete.set("where", delete.args.get("where") or self._parse_where())
        return delete

    def _parse_returning(self) -> exp.Returning | None:
        """`OUTPUT ... INTO s.t (a, b)`. A further OUTPUT goes to the client."""
        if not self._match(TokenType.RETURNING):
            return None
        items = self._parse_csv(self._parse_expression)
        into = (
            self._parse_schema(self._parse_table_parts(schema=True)) if self._match(TokenType.INTO) else None
        )
        self._parse_returning()
        return self.expression(exp.Returning(expressions=items, into=into))


class Oracle(Parser):
    def _parse_placeholder(self) -> exp.Expr | None:
        """The bind variable `:1`."""
        if self._match_pair(TokenType.COLON, TokenType.NUMBER):
            return exp.Placeholder(this=self._prev.text)
        return super()._parse_placeholder()

    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """`t PARTITION BY (a) RIGHT JOIN u`"""
        table = super()._parse_table(*args, **kwargs)
        if isinstance(table, exp.Table) and self._match(TokenType.PARTITION_BY):
            table.set("partition_by", self._parse_wrapped_csv(self._parse_disjunction))
        return table

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> exp.TableAlias | None:
        """In `UPDATE (SELECT ...) SET` the word is no alias."""
        return None if self._curr.token_type is TokenType.SET else super()._parse_table_alias(*args, **kwargs)

    def _parse_when_matched(self) -> exp.Whens:
        """An UPDATE's `DELETE WHERE` is a branch of its own."""
        whens = super()._parse_when_matched()
        if self._match_text_seq("DELETE", "WHERE"):
            delete = exp.When(matched=True, condition=self._parse_disjunction(), then=exp.var("DELETE"))
            for when in (delete, *super()._parse_when_matched().expressions):
                whens.append("expressions", when)
        return whens


class Sqlite(Parser):
    def _parse_on_conflict(self) -> exp.OnConflict | None:
        """The assignments and conditions of several ON CONFLICT clauses add up."""
        first = super()._parse_on_conflict()
        while first and (other := super()._parse_on_conflict()):
            conditions = filter(None, map(other.args.get, ("index_predicate", "where")))
            for key in (*(other.args.get("conflict_keys") or ()), *conditions):
                first.append("conflict_keys", key)
            for assignment in other.expressions:
                first.append("expressions", assignment)
        return first

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        """A comma is a JOIN like any other, and takes ON and USING."""
        if not self._match(TokenType.COMMA):
            return super()._parse_join(*args, **kwargs)
        join = exp.Join(this=self._parse_table(), kind="CROSS")
        if self._match(TokenType.USING):
            join.set("using", self._parse_using_identifiers())
        elif self._next.text.upper() != "CONFLICT" and self._match(TokenType.ON):
            join.set("on", self._parse_disjunction())
        return join
