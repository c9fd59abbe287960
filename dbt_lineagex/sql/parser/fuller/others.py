"""The few gaps in the stock parsers of Redshift, DuckDB, ClickHouse and Spark."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.grammar.interpreted import Parser


class Redshift(Parser):
    def _parse_star_op(self, *keywords: str) -> None:
        """EXCLUDE belongs to the whole select list, and needs no brackets."""

    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """A path with a subscript, `t.a[0].b AS e AT n`, can only be an array."""
        end = self._index + 1
        while end + 2 < len(self._tokens) and self._tokens[end].token_type is TokenType.DOT:
            end += 2
        if end == self._index + 1 or self._tokens[end].token_type is not TokenType.L_BRACKET:
            return super()._parse_table(*args, **kwargs)
        path = exp.Alias(this=self._parse_column(), alias=self._parse_table_alias())
        return exp.AtIndex(this=path, expression=self._parse_id_var()) if self._match_text_seq("AT") else path

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> exp.TableAlias | None:
        return None if self._curr.text.upper() == "REMOVE" else super()._parse_table_alias(*args, **kwargs)

    def _parse_when_matched(self) -> exp.Whens:
        if not self._match_text_seq("REMOVE", "DUPLICATES"):
            return super()._parse_when_matched()
        update, insert = exp.When(matched=True, then=exp.Update()), exp.When(matched=False, then=exp.Insert())
        return exp.Whens(expressions=[update, insert])

    def _parse_unnest(self, with_alias: bool = True) -> exp.Unnest | None:
        """`UNNEST(a) WITH OFFSET AS u (element, position)`"""
        unnest = super()._parse_unnest(with_alias)
        if unnest and unnest.args.get("offset") and self._match(TokenType.L_PAREN, advance=False):
            element, *position = self._parse_wrapped_id_vars()
            unnest.set("alias", exp.TableAlias(this=unnest.args["offset"], columns=[element]))
            unnest.set("offset", position[0] if position else True)
        return unnest


class DuckDb(Parser):
    def _parse_simplified_pivot(self, is_unpivot: bool | None = None) -> exp.Pivot:
        self._in_pivot = True
        pivot = super()._parse_simplified_pivot(is_unpivot)
        self._in_pivot = False
        return pivot

    _in_pivot = False

    def _parse_in(self, this: exp.Expr | None, alias: bool = False) -> exp.In:
        """`PIVOT t ON k IN (1 AS one)`"""
        return super()._parse_in(this, alias or self._in_pivot)

    def _parse_when_matched(self) -> exp.Whens:
        """`INSERT BY NAME` and `UPDATE BY NAME` are what other dialects write as `ALL BY NAME`."""
        tokens = self._tokens
        for i in reversed(range(self._index, len(tokens) - 1)):
            if (
                tokens[i].token_type in (TokenType.INSERT, TokenType.UPDATE)
                and tokens[i + 1].text.upper() == "BY"
            ):
                tokens.insert(i + 1, type(tokens[i])(TokenType.ALL, "ALL"))
        self._tokens_size = len(tokens)
        return super()._parse_when_matched()


class ClickHouse(Parser):
    def _parse_columns(self) -> exp.Expr:
        """`COLUMNS(a, b)`"""
        if self._next.token_type is not TokenType.COMMA:
            return super()._parse_columns()  # type: ignore[misc, no-any-return]
        names = [exp.Literal.string(name.name) for name in self._parse_csv(self._parse_id_var)]
        return exp.Columns(this=exp.Array(expressions=names))

    def _parse_star_op(self, *keywords: str) -> list[exp.Expr] | None:
        """`EXCEPT STRICT (a)`"""
        if self._curr.text.upper() in keywords and self._next.text.upper() == "STRICT":
            self._advance()
            keywords = ("STRICT",)
        return super()._parse_star_op(*keywords)

    def _parse_expression(self) -> exp.Expr | None:
        """`* APPLY f`, without brackets."""
        this = super()._parse_expression()
        while self._match(TokenType.APPLY):
            this = exp.Apply(this=this, expression=self._parse_var(any_token=True))
        return this


class Spark(Parser):
    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
        """`GROUP BY window(at, '1 hour')` is a call, and not the start of a WINDOW clause."""
        for token, following in zip(
            self._tokens[self._index :], self._tokens[self._index + 1 :], strict=False
        ):
            if token.token_type is TokenType.WINDOW and following.token_type is TokenType.L_PAREN:
                token.token_type = TokenType.VAR
        return super()._parse_group(skip_group_by_token)
