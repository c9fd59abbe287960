"""Fingerprints that cover every token, for the SQL that a review finds edited.

A rule makes its term from the parts that it knows, and the parser has dropped others before that. So each
term gets its node's own tokens as well, and the whole text of any child that no rule has read:

    ts + interval '1 day ago'   ->   the usual terms, with `_ + _` and `INTERVAL '1 day ago'`

Only the spellings below add nothing. Their rules capture all that they say, so they may be exchanged.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import structs
from sqlglot import exp

from dbt_lineagex.resolve.core.rows import Rows
from dbt_lineagex.resolve.core.terms import Term, apply
from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.parse import Parsed
from dbt_lineagex.sql.spelling import Spelling, spellings
from dbt_lineagex.sql.traits import words

_COVERED = "_"
"""Stands for one or more children that fingerprints cover already."""

_SIDE = r"((INNER|(LEFT|RIGHT|FULL)( OUTER)?) )?"
_USUAL: dict[type, str] = {
    exp.Select: r"(_ )?SELECT( ALL| DISTINCT)? _( WINDOW _)?",
    exp.With: r"WITH _",
    exp.CTE: r"_ AS (_|\( _ \))",
    exp.Subquery: r"(_ )?\( _ \)( _)?",
    exp.From: r"FROM _",
    exp.Join: rf"(,|CROSS JOIN|NATURAL {_SIDE}JOIN) _|{_SIDE}JOIN _ (ON _|USING \( _ \))",
    exp.Where: r"WHERE _",
    exp.Group: r"GROUP BY (_|ALL)",
    exp.Having: r"HAVING _",
    exp.Qualify: r"QUALIFY _",
    exp.Order: r"(_ )?ORDER BY _",
    exp.Ordered: r"_ ASC",
    exp.Window: r"_ (OVER|AS) (_|\( (_ )?(PARTITION BY _ )?\))",
    exp.Star: r"\*( (EXCEPT|EXCLUDE|REPLACE|RENAME) (_|\( _ \)))*",
    exp.Alias: r"_ AS _",
    exp.TableAlias: r"(AS )?_( \( _ \))?",
    exp.Schema: r"_ \( _ \)",
    exp.Case: r"CASE( _)?( WHEN _)+( ELSE _)? END",
    exp.Cast: r"CAST \( _ AS _ \)",
    exp.Coalesce: r"COALESCE \( _( , _)* \)",
    exp.Not: r"NOT _",
    exp.Is: r"_ IS (NOT )?_",
    exp.In: r"_ (NOT )?IN (_|\( _ \))",
    exp.Between: r"_ (NOT )?BETWEEN _ AND _",
    **dict.fromkeys((exp.Column, exp.Table), r"_( \. _)+"),
    **dict.fromkeys((exp.And, exp.Or), r"_ (AND|OR) _"),
    **dict.fromkeys((exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE), r"_ ([<>]|([<>!] )?=|< >) _"),
    **dict.fromkeys((exp.Union, exp.Intersect, exp.Except), r"_ (UNION|INTERSECT|EXCEPT)( ALL| DISTINCT)? _"),
}
_CLAUSES = ("from_", "joins", "where", "group", "having", "windows", "qualify", "order", "limit", "offset")
"""In their usual order. sqlglot takes them in any, and most engines don't."""
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
"""All engines rank these alike."""
_OPERATORS = (
    *(*_ARITHMETIC, exp.Mod, exp.IntDiv, exp.Pow, exp.DPipe, exp.JSONExtract, exp.JSONExtractScalar),
    *(exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseLeftShift, exp.BitwiseRightShift),
)
_NAMING_FIELDS = (exp.Alias, exp.PropertyEQ, exp.ColumnDef, exp.JSONColumnDef, exp.OpenJSONColumnDef)
"""The case of the name counts in `struct(a as K)`, `struct<K int>` and OPENJSON's `with (K int)`."""
_RESERVED = words(
    "ALL AND ANY AS ASC BETWEEN BY CASE CAST CHECK COLUMN CREATE CROSS DEFAULT DELETE DESC DISTINCT ELSE END"
    " EXCEPT EXISTS FALSE FOR FROM FULL GROUP HAVING IN INNER INSERT INTERSECT INTO IS JOIN LEFT LIKE LIMIT"
    " NOT NULL ON OR ORDER OUTER RIGHT SELECT SET TABLE THEN TO TRUE UNION UPDATE USER USING VALUES WHEN"
    " WHERE WINDOW WITH"
)
"""sqlglot takes these for an alias, and many engines don't."""


class Verbatim:
    def __init__(self, parsed: Parsed) -> None:
        self._traits = parsed.traits
        self._parsed = parsed
        self._spellings = spellings(parsed)
        self._covered: set[int] = set()

    def cover(self, node: exp.Expr) -> None:
        """Say that a rule has taken all of a node's meaning into account."""
        self._covered.add(id(node))

    def note_name(self, node: exp.Expr) -> None:
        """Say that a name was looked up or bound. That doesn't cover what the parser dropped beside it."""
        tokens = [str(token) for token in self._spellings.get(id(node), ())]
        is_only_name = "".join(tokens) == node.name.upper() or (len(tokens) == 1 and node.args.get("quoted"))
        if is_only_name and _means_only_its_binding(node, tokens):
            self.cover(node)

    def term(self, node: exp.Expr, term: Term) -> Term:
        if not (text := self._take(node)):
            return term
        written = apply(f"written {text!r}", [term], strict=True)
        # The keys are the same as in a build. A chain that took in these operands would lose the text.
        operator = "" if term.operator in ("and", "or") else term.operator or term.formula
        return structs.replace(written, type=term.type, operator=operator, operands=term.operands)

    def rows(self, node: exp.Expr, rows: Rows) -> Rows:
        text = self._take(node)
        return rows.qualified(text) if text else rows

    def rest(self) -> str:
        """What is left of the statement once it is resolved."""
        tree = self._parsed.tree
        if any(type(node.this) is exp.Parameter for node in tree.find_all(exp.PropertyEQ)):
            # MySQL's `@n := 0` has its effect even in a column that nothing reads.
            return normalised(self._parsed.sql, self._traits.syntax)
        return "" if id(tree) in self._covered else self._take(tree)

    def _take(self, root: exp.Expr) -> str:
        """The text under a node that nothing covers yet. A chain of UNIONs is too long for recursion."""
        nodes = [root]
        texts: dict[int, str] = {}
        for node in nodes:
            parts = self._spellings.get(id(node), ())
            nodes += (part for part in parts if not isinstance(part, str) and id(part) not in self._covered)
        for node in reversed(nodes):
            if text := self._text(node, texts, is_read=node is root):
                texts[id(node)] = text
        self.cover(root)
        return texts.get(id(root), "")

    def _text(self, node: exp.Expr, texts: dict[int, str], *, is_read: bool) -> str:
        """Empty if all its children are covered, and it is spelled in a usual way."""
        spelling = self._spellings.get(id(node), [])
        if type(node) is exp.Select and self._traits.trailing_commas:
            spelling = _without_trailing_comma(spelling, node)
        said = list(_words(spelling, texts))
        while len(said) > 2 and (said[0], said[-1]) == ("(", ")"):
            said = said[1:-1]
        text = " ".join(said)
        if type(node) is exp.Identifier and text and isinstance(node.parent, _NAMING_FIELDS):
            return f"{text} {node.name}"
        if isinstance(node, (exp.Func, exp.DataType)):
            name, bracket, rest = text.partition(" (")
            text = self._traits.usual_name(name) + bracket + rest
        if _may_be_misread(node):
            return f"{text} without brackets"
        if any(id(part) in texts for part in spelling if not isinstance(part, str)):
            return text
        return "" if self._is_usual(node, text, is_read) else text

    def _is_usual(self, node: exp.Expr, text: str, is_read: bool) -> bool:
        # sqlglot reads LATERAL even without the comma before it.
        if type(node) is exp.Identifier or node.args.get("laterals"):
            return False
        if type(node) is exp.Select and not _is_in_order(self._spellings.get(id(node), [])):
            return False
        if type(node) is exp.Literal:
            # `'a'` and `"a"`, where both are strings.
            return is_read and node.is_string and text in (f"'{node.name}'", f'"{node.name}"')
        if text == _COVERED or (type(node) is exp.Cast and text == "_ : : _" and self._traits.colon_casts):
            return True
        return type(node) in _USUAL and re.fullmatch(_USUAL[type(node)], text) is not None


def _may_be_misread(node: exp.Expr) -> bool:
    """sqlglot reads `a | b & c` as `(a | b) & c`, and BigQuery doesn't. So there the brackets count."""
    return isinstance(node, _OPERATORS) and any(
        isinstance(side, _OPERATORS)
        and type(side) is not type(node)
        and not (isinstance(side, _ARITHMETIC) and isinstance(node, _ARITHMETIC))
        for side in (node.this, node.expression)
    )


def _means_only_its_binding(name: exp.Expr, tokens: list[str]) -> bool:
    """Not so the `k` of `tuple(a AS k)`, nor the parts of `* EXCEPT (a.k)` and `SET t.a = 1`."""
    owner = name.parent
    if isinstance(owner, exp.Alias):
        return isinstance(owner.parent, (exp.Select, exp.Star, exp.Join)) and _RESERVED.isdisjoint(tokens)
    if isinstance(owner, exp.TableAlias):
        # No rule looks up the `d` of Oracle's `INSERT INTO t d (d.b)`.
        has_column_list = owner.parent is not None and isinstance(owner.parent.parent, exp.Schema)
        return _RESERVED.isdisjoint(tokens) and not has_column_list
    if isinstance(owner, exp.Column):
        return not (
            owner.table and (isinstance(owner.parent, (exp.Star, exp.Returning)) or _is_assigned(owner))
        )
    return isinstance(owner, (exp.Table, exp.Aliases, exp.Join, exp.Window, exp.Schema))


def _is_assigned(column: exp.Column) -> bool:
    around = column.parent and column.parent.parent
    return (
        column.arg_key == "this"
        and type(column.parent) is exp.EQ
        and isinstance(around, (exp.Update, exp.OnConflict))
    )


def _is_in_order(select: Spelling) -> bool:
    keys = (part.arg_key for part in select if not isinstance(part, str))
    places = [_CLAUSES.index(key) for key in keys if key in _CLAUSES]
    return places == sorted(places)


def _without_trailing_comma(spelling: Spelling, select: exp.Select) -> Spelling:
    last = select.expressions[-1] if select.expressions else None
    return [part for before, part in pairwise(["", *spelling]) if before is not last or part != ","]


def _words(spelling: Spelling, texts: dict[int, str]) -> Iterator[str]:
    """A run of covered children is one word, so that a list may grow. Where one has text, places count."""
    numbered = {part.arg_key for part in spelling if not isinstance(part, str) and id(part) in texts}
    in_run = False
    for part, following in zip(spelling, [*spelling[1:], ""], strict=False):
        if isinstance(part, str):
            goes_on = not isinstance(following, str) and following.index and following.arg_key not in numbered
            if not (part == "," and in_run and goes_on):
                in_run = False
                yield part
        elif part.arg_key in numbered:
            in_run = False
            yield texts.get(id(part), _COVERED)
        elif not in_run:
            in_run = True
            yield _COVERED
