"""BigQuery's pipes, WITH expressions and table arguments."""

from __future__ import annotations

from typing import Any

from sqlglot import TokenType, exp

from dbt_lineagex.sql.parser.query_forms import BracketedJoins, QueryArguments
from dbt_lineagex.sql.parser.shared_workarounds import ChainedCalls, CommonWorkarounds
from dbt_lineagex.sql.parser.versions import since
from dbt_lineagex.sql.parser.workarounds import repairs, workaround

_STAR_OPERATORS = {"SET": "replace", "DROP": "except_", "RENAME": "rename"}
_INPUT_PARTS = ("expressions", "from_", "joins", "where", "with_")


class Workarounds(BracketedJoins, QueryArguments, ChainedCalls, CommonWorkarounds):
    @workaround("from t |> set a = b |> extend c as d |> drop id", "|>")
    def _parse_pipe_syntax_query(self, query: exp.Query) -> exp.Query | None:
        """Each operator reads the whole result before it. The stock parser adds to one SELECT's clauses."""
        while self._match(TokenType.PIPE_GT):
            select = query if _takes_clauses(query) else _select_from(query)
            assert isinstance(select, exp.Select)
            query = self._parse_pipe_operator(select)
        return query

    def _parse_pipe_operator(self, select: exp.Select) -> exp.Query:
        word = self._curr.text.upper()
        if word in _STAR_OPERATORS:
            self._advance()
            items = self._parse_csv(self._parse_set_item if word == "SET" else self._parse_expression)
            _add_step(select, [exp.Star(**{_STAR_OPERATORS[word]: items})])
        elif self._match_text_seq("EXTEND"):
            _add_step(select, [exp.Star(), *self._parse_expressions()])
        elif self._match(TokenType.ORDER_BY, advance=False):
            select.set("order", self._parse_order())
        elif parse := self.PIPE_SYNTAX_TRANSFORM_PARSERS.get(word):
            return parse(self, select)  # type: ignore[no-any-return]
        elif query := self._parse_pipe_syntax_set_operator(select) or self._parse_pipe_syntax_join(select):
            return query
        else:
            self.raise_error("Expected a pipe operator")
        return select

    def _parse_set_item(self) -> exp.Expr:
        name = self._parse_id_var()
        if not (name and self._match(TokenType.EQ)):
            self.raise_error("Expected a name and =")
        return self.expression(exp.Alias(this=self._parse_disjunction(), alias=name))

    @workaround("select with(v as a + 1, v * b) from t")
    def _parse_primary(self) -> exp.Expr | None:
        """It uses all its expressions, and each hides the variables before it."""
        if not self._match_pair(TokenType.WITH, TokenType.L_PAREN):
            return super()._parse_primary()
        names: list[exp.Expr] = []
        parts = []
        while True:
            name = self._parse_id_var() if self._next.token_type is TokenType.ALIAS else None
            self._match(TokenType.ALIAS)
            body = self._replace_lambda(self._parse_disjunction(), names)
            parts.append(exp.Lambda(this=body, expressions=[one.copy() for one in names]))
            if not (name and self._match(TokenType.COMMA)):
                self._match_r_paren()
                return exp.Coalesce(this=parts[-1], expressions=parts[:-1])
            names.append(name)

    @workaround("select e, n from t, t.a as e with offset n")
    def _parse_table(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """It is an UNNEST without the word."""
        table = super()._parse_table(*args, **kwargs)
        if not (isinstance(table, exp.Table) and table.db and self._match_text_seq("WITH", "OFFSET")):
            return table
        self._match(TokenType.ALIAS)
        counter = self._parse_id_var(any_token=False, tokens=self.UNNEST_OFFSET_ALIAS_TOKENS)
        alias = table.args.get("alias")
        element = exp.TableAlias(columns=[alias.this if alias else table.parts[-1].copy()])
        return exp.Unnest(expressions=[table.to_column().unalias()], alias=element, offset=counter or True)

    @workaround("select a from gap_fill(table t, ts_column => 'a')")
    def _parse_lambda(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        """Any table function may take `TABLE t`."""
        if self._curr.token_type is TokenType.TABLE and self._next.token_type in self.ID_VAR_TOKENS:
            self._advance()
            return self._parse_table_parts()
        return super()._parse_lambda(*args, **kwargs)

    @workaround("select any_value(a having max b + c) from t")
    def _parse_having_max(self, this: exp.Expr | None) -> exp.Expr | None:
        """The key may be any expression."""
        if not (self._match(TokenType.HAVING) and self._match_texts(("MAX", "MIN"))):
            return this
        is_max = self._prev.text.upper() == "MAX"
        return self.expression(exp.HavingMax(this=this, expression=self._parse_disjunction(), max=is_max))

    @since(31)
    @repairs("select a from gap_fill(table t, ts_column => 'a')", "(|,|=> TABLE")
    @staticmethod
    def table_arguments(tree: exp.Expr) -> None:
        """Newer releases wrap the table in a node of its own."""
        for wrapper in [node for node in tree.walk() if node.key == "tableargument"]:
            wrapper.replace(wrapper.this)


def _add_step(select: exp.Select, items: list[exp.Expr]) -> None:
    """The tables' aliases outlive this select list, so it stands among the joins, with any WHERE so far."""
    where = select.args.get("where")
    select.set("where", None)
    select.append("joins", exp.Join(this=exp.Select(expressions=items, where=where), kind="PIPE"))


def _takes_clauses(query: exp.Query) -> bool:
    """It is only `FROM ... [JOIN ...] [WHERE ...]` so far."""
    plain = all(key in _INPUT_PARTS for key, part in query.args.items() if part)
    return plain and isinstance(query, exp.Select) and query.expressions == [exp.Star()]


def _select_from(query: exp.Query) -> exp.Select:
    """A lone table's alias stays in sight."""
    is_alone = all(join.kind == "PIPE" for join in query.args.get("joins") or ())
    source = query.args.get("from_") if is_alone else None
    name = source.this.alias_or_name if source else ""
    with_ = query.args.get("with_")
    query.set("with_", None)
    if query.expressions == [exp.Star()]:
        query.set("expressions", [exp.Star()])  # Unlike FROM's own star, it spreads the fields of elements.
    inner = exp.Subquery(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)) if name else None)
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=inner), with_=with_)
