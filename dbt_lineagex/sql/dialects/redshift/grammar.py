"""Where sqlglot's parser falls short of Redshift."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.shared_workarounds import CommonWorkarounds
from dbt_lineagex.sql.parser.versions import TableQueryBackport
from dbt_lineagex.sql.parser.workarounds import lossy_calls, workaround


class Workarounds(TableQueryBackport, CommonWorkarounds):
    computed_unit = lossy_calls("select date_trunc(a, b) from t", "DATE_TRUNC ( not[string]")

    @workaround("select * exclude a, b from t", "* EXCLUDE not[(]")
    def _parse_star_op(self, *keywords: str) -> None:
        """EXCLUDE belongs to the whole select list, and needs no brackets."""

    @workaround("select e, n from t, t.a[0] as e at n", ". any [ number ] not[,|)|.|::|=|FROM]")
    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """A path with a subscript can only be an array."""
        end = self._index + 1
        while end + 2 < len(self._tokens) and self._tokens[end].token_type is TokenType.DOT:
            end += 2
        if end == self._index + 1 or self._tokens[end].token_type is not TokenType.L_BRACKET:
            return super()._parse_table(*args, **kwargs)
        path = exp.Alias(this=self._parse_column(), alias=self._parse_table_alias())
        return exp.AtIndex(this=path, expression=self._parse_id_var()) if self._match_text_seq("AT") else path

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> exp.TableAlias | None:
        return None if self._curr.text.upper() == "REMOVE" else super()._parse_table_alias(*args, **kwargs)

    @workaround("merge into t using t as s on t.id = s.id remove duplicates")
    def _parse_when_matched(self) -> exp.Whens:
        if not self._match_text_seq("REMOVE", "DUPLICATES"):
            return super()._parse_when_matched()
        update, insert = exp.When(matched=True, then=exp.Update()), exp.When(matched=False, then=exp.Insert())
        return exp.Whens(expressions=[update, insert])

    @workaround("select e, n from t, unnest(a) with offset as s (e, n)")
    def _parse_unnest(self, with_alias: bool = True) -> exp.Unnest | None:
        unnest = super()._parse_unnest(with_alias)
        if unnest and unnest.args.get("offset") and self._match(TokenType.L_PAREN, advance=False):
            element, *position = self._parse_wrapped_id_vars()
            unnest.set("alias", exp.TableAlias(this=unnest.args["offset"], columns=[element]))
            unnest.set("offset", position[0] if position else True)
        return unnest
