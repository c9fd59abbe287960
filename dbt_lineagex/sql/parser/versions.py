"""What differs between the releases of sqlglot that we support: nodes, methods and syntax."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from sqlglot import TokenType, exp
from sqlglot._version import __version__
from sqlglot.tokenizer_core import Token

from dbt_lineagex.sql.parser.interpreted import ParserLayer
from dbt_lineagex.sql.parser.workarounds import closing_bracket, repairs, rewrites, token_at, workaround

Member = TypeVar("Member")

MINOR = int(__version__.split(".")[1])
"""The 8 of 30.8.0."""


def _meta_get(node: exp.Expr, key: str) -> Any:
    return node._meta.get(key) if node._meta else None


meta_get: Callable[[Any, str], Any] = getattr(exp.Expression, "meta_get", _meta_get)
"""One value of a node's `meta`, or None. Reading `node.meta` would give each node a dict of its own."""


class _Absent:
    """In place of a class of node that this release lacks. It parses such a call as `exp.Anonymous`."""


DynamicIdentifier: type[Any] = getattr(exp, "DynamicIdentifier", _Absent)
Stack: type[Any] = getattr(exp, "Stack", _Absent)
_CALL_NODES = {
    "identifier": DynamicIdentifier,
    "stack": Stack,
    "from_json": getattr(exp, "FromJson", _Absent),
}


def call_arguments(name: str, node: exp.Expr) -> list[exp.Expr]:
    """The arguments of a call that only newer releases have a node for. Empty if it is any other node."""
    if type(node) is _CALL_NODES[name]:
        return list(node.iter_expressions())
    return node.expressions if type(node) is exp.Anonymous and node.name.lower() == name else []


class _Unneeded:
    """Takes itself out of its class, so that sqlglot's own method is used."""

    def __set_name__(self, owner: type, name: str) -> None:
        delattr(owner, name)


def until(minor: int) -> Callable[[Member], Member]:
    """For a workaround that sqlglot doesn't need from release 30.`minor` on."""
    return _only_if(minor > MINOR)


def since(minor: int) -> Callable[[Member], Member]:
    return _only_if(minor <= MINOR)


def _only_if(needed: bool) -> Callable[[Any], Any]:
    return lambda member: member if needed else _Unneeded()


def merge_by_name(tokens: list[Token], at: int) -> None:
    """After THEN, `INSERT BY NAME` becomes `INSERT *`, and `UPDATE BY NAME` becomes `UPDATE SET *`."""
    verb, by, name = tokens[at + 1 : at + 4]
    keyword = [token_at(by, TokenType.SET, "SET")] if verb.token_type is TokenType.UPDATE else []
    tokens[at + 2 : at + 4] = [*keyword, token_at(name, TokenType.STAR, "*")]


def _orders_an_argument(tree: exp.Expr) -> bool:
    """A union's ORDER BY or LIMIT has been taken for that of the call around it."""
    return any(isinstance(node.this, exp.SetOperation) for node in tree.find_all(exp.Order, exp.Limit))


class _GroupingBackport(ParserLayer):
    @until(19)
    @workaround(
        "select a from t group by cube (a) union (select x from u)",
        re.compile("(?i)CUBE|ROLLUP|GROUPING SETS"),
    )
    def _parse_csv(self, parse_method: Callable[[], Any], sep: TokenType = TokenType.COMMA) -> list[Any]:
        """After a CUBE, older releases look for another key without a comma, and find `union (...)`."""

        def grouping() -> Any:
            return self._parse_grouping_sets() or self._parse_cube_or_rollup() or parse_method()

        return super()._parse_csv(
            grouping if self._prev.token_type is TokenType.GROUP_BY else parse_method, sep
        )


class Backports(_GroupingBackport):
    """Lets every release read what the others do, into the same tree."""

    @until(20)
    @workaround("update t set a = b = c, b = a or c", "UPDATE")
    def _parse_csv(self, parse_method: Callable[[], Any], sep: TokenType = TokenType.COMMA) -> list[Any]:
        """Older releases read an assignment as a comparison: `(a = b) = c`."""
        assigns = self._prev.token_type is TokenType.SET and parse_method == self._parse_equality
        return super()._parse_csv(self._parse_update_assignment if assigns else parse_method, sep)

    @until(20)
    def _parse_update_assignment(self) -> exp.Expr | None:
        target = self._parse_comparison()
        return (
            exp.EQ(this=target, expression=self._parse_disjunction()) if self._match(TokenType.EQ) else target
        )

    @until(26)
    @workaround(
        "select array(select a from t union (select x from u) order by a limit 5)",
        "UNION|EXCEPT|INTERSECT",
        misread=_orders_an_argument,
    )
    def _parse_set_operations(self, this: exp.Expr | None) -> exp.Expr | None:
        query = super()._parse_set_operations(this)
        return self._parse_query_modifiers(query) if isinstance(query, exp.SetOperation) else query

    @until(13)
    @workaround("select ((select x from u), a) = (1, 2) from t", "( ( SELECT|WITH|VALUES|(")
    def _parse_paren(self) -> exp.Expr | None:
        """Older releases drop what follows a subquery that begins a tuple."""
        if self._match_pair(TokenType.L_PAREN, TokenType.L_PAREN, advance=False):
            after = closing_bracket(self._tokens, self._index + 1) + 1
            if after < len(self._tokens) and self._tokens[after].token_type is TokenType.COMMA:
                return exp.Tuple(expressions=self._parse_wrapped(self._parse_expressions))
        return super()._parse_paren()

    @until(14)
    @workaround("insert into t set a = (select max(x) from u), b = 1")
    def _parse_insert_table(self) -> exp.Expr | None:
        table = super()._parse_insert_table()
        if not self._match(TokenType.SET):
            return table
        pairs = self._parse_csv(self._parse_update_assignment)
        if not all(type(pair) is exp.EQ for pair in pairs):
            self.raise_error("Expected =")
        row = exp.Tuple(expressions=[pair.expression for pair in pairs])
        self._assigned_row = exp.Values(expressions=[row], alias=self._parse_table_alias())
        return exp.Schema(this=table, expressions=[pair.this.this for pair in pairs])

    _assigned_row: exp.Values | None = None

    @until(14)
    def _parse_derived_table_values(self, *args: Any, **kwargs: Any) -> exp.Values | None:
        row, self._assigned_row = self._assigned_row, None
        return row or super()._parse_derived_table_values(*args, **kwargs)

    @until(22)
    @workaround("from u insert into t (a) select x where y > 0")
    def _parse_statement(self) -> exp.Expr | None:
        inserts_later = any(token.token_type is TokenType.INSERT for token in self._tokens[self._index :])
        source = self._parse_from(joins=True) if inserts_later else None
        if not source:
            return super()._parse_statement()
        source.this.set("laterals", list(iter(self._parse_lateral, None)) or None)
        inserts = []
        while self._match(TokenType.INSERT):
            inserts.append(self._parse_insert())
        return exp.MultitableInserts(expressions=inserts, source=source.this)

    @until(12)
    @workaround("select * ilike 'a%' rename a as z from t", "* ILIKE string")
    def _parse_star_ops(self) -> exp.Expr | None:
        token = self._prev
        pattern = self._parse_string() if self._match(TokenType.ILIKE) else None
        star = super()._parse_star_ops()
        if star and pattern:
            star.update_positions(token).set("ilike", pattern)
        return star

    @until(23)
    @workaround("select a from t as of timestamp 1 + 1")
    def _parse_version(self) -> exp.Version | None:
        for kind in ("TIMESTAMP", "SCN"):
            if self._match_text_seq("AS", "OF", kind):
                return exp.Version(this=kind, expression=self._parse_bitwise(), kind="AS OF")
        return super()._parse_version()

    @until(18)
    @workaround(
        "select nth_value(a, 2) from last over (order by b) from t", "FROM FIRST|LAST OVER|IGNORE|RESPECT"
    )
    def _parse_window(self, this: exp.Expr | None, alias: bool = False) -> exp.Expr | None:
        if (
            type(this) is exp.NthValue
            and self._next.text.upper() in ("FIRST", "LAST")
            and self._match(TokenType.FROM)
        ):
            this.set("from_first", self._advance_any() and self._prev.text.upper() == "FIRST")
        return super()._parse_window(this, alias)

    @until(9)
    @workaround("from t |> aggregate sum(b) as c group by a", "|> AGGREGATE")
    def _parse_pipe_syntax_aggregate_group_order_by(
        self, query: exp.Select, group_by_exists: bool = True
    ) -> exp.Select:
        """The keys come before the aggregates."""
        count = len(query.expressions) if group_by_exists else 0
        query = super()._parse_pipe_syntax_aggregate_group_order_by(query, group_by_exists)
        query.set("expressions", query.expressions[count:] + query.expressions[:count])
        return query

    @until(25)
    @rewrites(
        "merge into t using u on a = x when matched then update all by name", "THEN INSERT|UPDATE ALL BY NAME"
    )
    @staticmethod
    def all_by_name(tokens: list[Token], at: int) -> None:
        del tokens[at + 2]
        merge_by_name(tokens, at)

    @until(22)
    @rewrites("select a from t, u where a = x (+)", "( + )")
    @staticmethod
    def join_mark(tokens: list[Token], at: int) -> None:
        tokens[at : at + 3] = [token_at(tokens[at], TokenType.JOIN_MARKER, "(+)", end=tokens[at + 2].end)]

    @until(22)
    def _parse_column(self) -> exp.Expr | None:
        column = super()._parse_column()
        if column and self._match(TokenType.JOIN_MARKER):
            column.set("join_mark", True)
        return column

    @until(23)
    @repairs("select json_value(a, '$.k' returning varchar) from t", "JSON_VALUE (")
    @staticmethod
    def returned_type(tree: exp.Expr) -> None:
        """The type is taken for a column."""
        for call in tree.find_all(exp.JSONValue):
            if type(name := call.args.get("returning")) is exp.Column:
                call.set("returning", exp.var(name.name.upper()))

    @until(16)
    @repairs(
        "select json_extract_path_text(a, 'k', b, true) from t",
        "JSON_EXTRACT_PATH|JSON_EXTRACT_PATH_TEXT|JSONB_EXTRACT_PATH|JSONB_EXTRACT_PATH_TEXT (",
    )
    @staticmethod
    def computed_keys(tree: exp.Expr) -> None:
        """If a key is no literal, the keys after the first are spread over the node's options."""
        for call in tree.find_all(
            exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar
        ):
            if isinstance(call.args.get("only_json_types"), exp.Expr):
                value, first, *others = call.iter_expressions()
                call.args = {"this": value, "expression": first}
                call.set("expressions", others)

    @until(12)
    @repairs("insert into t (a) values (1) on conflict (id) do update set b = 2", "CONFLICT (")
    @staticmethod
    def conflict_keys(tree: exp.Expr) -> None:
        """They are columns that the statement reads, and not just names."""
        for conflict in tree.find_all(exp.OnConflict):
            for key in conflict.args.get("conflict_keys") or ():
                if type(key) is exp.Identifier:
                    key.replace(exp.Column(this=key.copy()))

    @until(23)
    @rewrites("select q'[a]' || b from t", "Q|NQ string")
    @staticmethod
    def q_quote(tokens: list[Token], at: int) -> None:
        """The prefix is taken for a column. With a quote inside, the string still can't be read."""
        if tokens[at].end + 1 == tokens[at + 1].start:
            del tokens[at]

    @since(36)
    @repairs("select y from t, (lateral (select a) p join u on p.a = x)", "LATERAL|UNNEST")
    @staticmethod
    def joined_laterals(tree: exp.Expr) -> None:
        """Newer releases wrap one that begins a chain of joins in a table."""
        for table in list(tree.find_all(exp.Table)):
            if isinstance(item := table.this, (exp.Lateral, exp.Unnest)):
                for key in ("alias", "joins"):
                    item.set(key, table.args.get(key) or item.args.get(key))
                table.replace(item)


class TableQueryBackport(ParserLayer):
    """For the dialects in which `TABLE t` is `SELECT * FROM t`."""

    SUPPORTS_TABLE_QUERY: ClassVar = True

    @until(30)
    @workaround("with w as (table t) select a from (table w) s", "TABLE")
    def _parse_select_query(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if kwargs.get("table") or not self._starts_table_query():
            return super()._parse_select_query(*args, **kwargs)
        self._advance()
        query = exp.Select(expressions=[exp.Star()], from_=exp.From(this=self._parse_table_parts()))
        return self._parse_set_operations(self._parse_query_modifiers(query))

    @until(30)
    def _parse_wrapped_select(self, table: bool = False) -> exp.Expr | None:
        return super()._parse_wrapped_select(table and not self._starts_table_query())

    @until(30)
    def _parse_statement(self) -> exp.Expr | None:
        return self._parse_select() if self._starts_table_query() else super()._parse_statement()

    def _starts_table_query(self) -> bool:
        return self._curr.token_type is TokenType.TABLE and self._next.token_type in self.ID_VAR_TOKENS
