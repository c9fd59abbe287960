"""Where sqlglot's parser falls short of Oracle."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp
from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.shared_workarounds import ChainedCalls, CommonWorkarounds, SearchAndCycle
from dbt_lineagex.sql.parser.workarounds import rewrites, skips, workaround


class Workarounds(ChainedCalls, SearchAndCycle, CommonWorkarounds):
    character_set = skips("USING CHAR_CS|NCHAR_CS", "select translate(a using nchar_cs) from t", before=")")
    large_result = skips("RETURNING BLOB|CLOB", "select json_array(a, b returning clob) from t", before=")")

    @rewrites("insert into t (a) select x from u log errors into e reject limit 5", "LOG ERRORS INTO|REJECT")
    @staticmethod
    def error_log(tokens: list[Token], at: int) -> None:
        del tokens[at:]

    @workaround("select a from t where b is not nan", "IS NAN|INFINITE", "IS NOT NAN|INFINITE")
    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        """sqlglot takes NAN and INFINITE for columns."""
        start = self._index
        negated = self._match(TokenType.NOT)
        if not self._match_texts(("NAN", "INFINITE")):
            self._retreat(start)
            return super()._parse_is(this)
        test = exp.Is(this=this, expression=exp.var(self._prev.text.upper()))
        return exp.Not(this=test) if negated else test

    @workaround("select a + :1 from t")
    def _parse_placeholder(self) -> exp.Expr | None:
        if self._match_pair(TokenType.COLON, TokenType.NUMBER):
            return exp.Placeholder(this=self._prev.text)
        return super()._parse_placeholder()

    @workaround("select a, x from t partition by (b) right join u on a = x")
    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        table = super()._parse_table(*args, **kwargs)
        if isinstance(table, exp.Table) and self._match(TokenType.PARTITION_BY):
            table.set("partition_by", self._parse_wrapped_csv(self._parse_disjunction))
        return table

    @workaround("merge into t using u on (a = x) when matched then update set b = y delete where c > 0")
    def _parse_when_matched(self) -> exp.Whens:
        """An UPDATE's `DELETE WHERE` is a branch of its own."""
        whens = super()._parse_when_matched()
        if self._match_text_seq("DELETE", "WHERE"):
            delete = exp.When(matched=True, condition=self._parse_disjunction(), then=exp.var("DELETE"))
            later = super()._parse_when_matched().expressions if self._curr else []
            for when in (delete, *later):
                whens.append("expressions", when)
        return whens
