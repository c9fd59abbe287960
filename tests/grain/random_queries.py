"""Random views over small random tables. Each has the integer columns a, b and c."""

from __future__ import annotations

import random
from typing import NamedTuple

COLUMNS = "abc"
TABLES = {
    "plain": "a int, b int, c int",
    "keyed": "a int primary key, b int, c int",
    "nullable": "a int unique, b int, c int",
    "paired": "a int, b int, c int, unique (a, b)",
    "twice": "a int unique, b int unique, c int",
}
_SHAPES = "plain plain plain plain group group totals distinct on number number qualify one unnest"
_FLAGS = (
    "({} = 1)::int",
    "case when {} = 1 then 1 else 0 end",
    "case when {} = 1 then 0 else 1 end",
    "case when {} <= 2 then 1 end",
    "if({} < 2, 1, null)",
)
_JOINS = ("join", "join", "left join", "left join", "right join", "full join")


class Block(NamedTuple):
    """A FROM clause and its WHERE."""

    items: list[str]
    joins: list[tuple[str, str]]
    """What stands before and after each item but the first."""
    where: str

    def sql(self, *, numbered: bool = False) -> str:
        """Each join is on a line of its own. If `numbered`, the rows of the item `t0` have a number `n0`."""
        lines = []
        for at, (item, (before, after)) in enumerate(
            zip(self.items, [("from", ""), *self.joins], strict=True)
        ):
            source = f"(select *, row_number() over () as n{at} from {item} as i)" if numbered else item
            lines.append(f"{before} {source} as t{at} {after}")
        return "\n".join([*lines, self.where])


class Query(NamedTuple):
    sql: str
    block: Block | None = None


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.relations = list(TABLES)

    def rows(self) -> list[str]:
        """Few values, so that they often repeat and match. Some tables are empty."""
        values = ("null", "0", "1", "1", "2", "3")
        return [", ".join(self.random.choices(values, k=3)) for _ in range(self._one(0, 3, 8, 12, 12))]

    def query(self, depth: int = 2) -> Query:
        if depth and self._maybe(0.08):
            operator = self._one("union", "union all", "intersect", "except", "except all", "intersect all")
            arms = [self._inline(depth), self._inline(depth)]
            if self._maybe(0.5):
                arms = [f"select a, b, {self._one(1, 1, 1, 2, 'null')} as c from ({arm})" for arm in arms]
            return Query(f"({arms[0]}) {operator} ({arms[1]})")
        block = self._block(depth)
        columns = [f"t{at}.{name}" for at in range(len(block.items)) for name in COLUMNS]
        items, quantifier, ending = [self._value(columns) for _ in COLUMNS], "", ""
        match self._one(*_SHAPES.split()):
            case "group":
                kept = self._one(1, 2, 2, 3)
                keys = [*items[:kept], *self.random.sample(columns, self._one(0, 0, 1))]
                items[kept:] = [f"sum({item})::int" for item in items[kept:]]
                ending = f"group by {self._one(', '.join(keys), 'all', ', '.join('123'[:kept]))}"
            case "totals":
                a, b = items[:2] = self.random.sample(columns, 2)
                items[2] = "count(*)::int"
                totals = (f"rollup ({a}, {b})", f"cube ({a}, {b})", f"{a}, rollup ({b})", f"({a}, {b})")
                ending = f"group by {self._one(*totals, f'grouping sets (({a}), ({a}, {b}))')}"
            case "distinct":
                quantifier = "distinct"
            case "on":
                quantifier = f"distinct on ({', '.join(self.random.sample(columns, self._one(1, 2)))})"
            case "number":
                items[2] = self._one("{}::int", "{}", "{}", *_FLAGS).format(self._window(items[:2]))
            case "qualify":
                test = self._one("= 1", "= 2", "<= 1", "<= 2", "< 2", "> 1")
                ending = f"qualify {self._window(items[:2])} {test}"
            case "one":
                items = [f"{self._one('max', 'count')}({item})::int" for item in items]
            case "unnest":
                items[self._one(1, 2)] = self._one("unnest([1, 1, 2])", f"unnest([{columns[0]}, 1])")
        if self._maybe(0.06):
            ending += f" limit {self._one(1, 1, 2)}"
        named = ", ".join(f"{item} as {name}" for item, name in zip(items, COLUMNS, strict=True))
        return Query(f"select {quantifier} {named}\n{block.sql()}\n{ending}", block)

    def _inline(self, depth: int) -> str:
        return self.query(depth - 1).sql.replace("\n", " ")

    def _block(self, depth: int) -> Block:
        items, joins, columns = [self._item(depth)], [], [f"t0.{name}" for name in COLUMNS]
        conditions = []
        for at in range(1, self._one(1, 1, 2, 2, 2, 3)):
            own, item = [f"t{at}.{name}" for name in COLUMNS], self._item(depth)
            match self._one(*["on"] * 7, "using", "cross", "lateral", "unnest"):
                case "using" if at == 1:
                    joins.append((self._one(*_JOINS), f"using ({self._one('a', 'a', 'a, b', 'b')})"))
                    columns.append("a" if "a" in joins[-1][1][6:] else "b")
                case "cross":
                    joins.append(("cross join", ""))
                    conditions += [self._on(columns, own)] * self._maybe(0.8)
                case "lateral":
                    outer, ending = self._one(*columns), self._one("", "limit 1", "group by all")
                    listed = f"x.a, x.b, {self._one('x.c', outer)} as c"
                    item = f"(select {listed} from {item} x where x.b = {outer} {ending})"
                    joins.append((self._one("join lateral", "left join lateral"), "on true"))
                case "unnest":
                    item = f"(select unnest([1, 1, {self._one(*columns)}]) as a, 1 as b, 2 as c)"
                    joins.append(("cross join lateral", ""))
                case _:
                    joins.append((self._one(*_JOINS), f"on {self._on(columns, own)}"))
            items.append(item)
            columns += own
        conditions += [self._condition(columns) for _ in range(self._one(0, 0, 0, 1, 1, 2))]
        return Block(items, joins, f"where {' and '.join(conditions)}" if conditions else "")

    def _item(self, depth: int) -> str:
        if not depth or self._maybe(0.6):
            return self._one(*self.relations)
        inner = self._inline(depth)
        return self._one(f"({inner})", f"(with x as ({inner}) select * from x)")

    def _on(self, left: list[str], right: list[str]) -> str:
        operators = ("=", "=", "=", "=", "=", "=", "is not distinct from", "<=")
        others = left + right * self._maybe(0.05)
        parts = [
            f"{self._value([column], 0.1)} {self._one(*operators)} {self._value(others)}"
            for column in self._one(right[:1], right[:1], right[:2], right[1:2], right)
        ]
        if self._maybe(0.05):
            parts = [f"({right[0]}, {right[1]}) = ({self._value(others)}, {self._value(others)})"]
        parts += [self._condition(left + right)] * self._maybe(0.25)
        return f"({self._one(*[' and '] * 9, ' or ').join(parts)})"

    def _condition(self, columns: list[str]) -> str:
        column, other = self._value(columns, 0.1), self._one(*columns)
        tests = (
            "= 1",
            "= 1",
            "is null",
            "is null",
            "is not null",
            "> 0",
            "in (1)",
            "in (1, 2)",
            "<= 1",
            "= any([1, 2])",
        )
        if self._maybe(0.2):
            return f"{self._one(*(one for one in columns if one.endswith('c')))} = 1"  # It may be a flag.
        others = (f"= {other}", "= (select max(b) from plain)", f"is not distinct from {other}")
        return f"{column} {self._one(*tests, *others)}"

    def _value(self, columns: list[str], computed: float = 0.2) -> str:
        a, b = self._one(*columns), self._one(*columns)
        if not self._maybe(computed):
            return a
        merging = (
            f"({a} / 4)::int",
            f"{a}::boolean::int",
            f"({a} % 2)",
            f"coalesce({a}, 0)",
            f"nullif({a}, 1)",
        )
        if self._maybe(0.2):
            return self._one(f"{a}::bigint", f"{a}::numeric", f"{a}::text::int")
        return self._one(*merging, f"coalesce({a}, {b})", f"({a} + {b})", "(0 + 1)", "(random() * 2)::int")

    def _window(self, values: list[str]) -> str:
        function = self._one("row_number", "row_number", "row_number", "rank")
        partition = self._one(f"partition by {values[0]}", f"partition by {', '.join(values)}", "")
        return f"{function}() over ({partition} order by {values[1]})"

    def _one(self, *options):
        return self.random.choice(options)

    def _maybe(self, chance: float) -> bool:
        return self.random.random() < chance
