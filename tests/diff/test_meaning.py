"""Which edits of a query change its meaning, and which don't."""

import duckdb
import pytest

from tests.diff.support import diff_of

SAME = {
    "layout and comments": ("select x+1 as a from raw.t", "-- why\nselect  x + 1  as a /* b */\nfrom raw.t"),
    "letter case": ("select sum(x) as a from raw.t", "SELECT SUM(X) AS A FROM RAW.T"),
    "qualified names": ("select x from raw.t where y > 0", "select q.x from raw.t as q where q.y > 0"),
    "reordered CTEs": (
        "with a as (select x from raw.t), b as (select y from raw.u) select x, y from a join b on x = y",
        "with q as (select y from raw.u), p as (select x from raw.t) select x, y from p join q on x = y",
    ),
    "an expression moved into a CTE": (
        "select (x + 1) * 2 as a from raw.t where y > 0",
        "with c as (select x + 1 as b from raw.t where y > 0) select b * 2 as a from c",
    ),
    "an aggregate moved into a CTE": (
        "select y, coalesce(sum(x), 0) as a from raw.t group by y",
        "with c as (select y, sum(x) as s from raw.t group by 1) select y, coalesce(s, 0) as a from c",
    ),
    "a window over groups moved out of their block": (
        "select y, rank() over (order by sum(x)) as r, sum(sum(x)) over () as a from raw.t group by y",
        "with c as (select y, sum(x) as s from raw.t group by y)"
        " select y, rank() over (order by s) as r, sum(s) over () as a from c",
    ),
    "a star written out": ("select * from raw.t", "select x, y, z from raw.t"),
    "redundant parentheses": ("select x + y * 2 as a from raw.t", "select (x) + (y * 2) as a from raw.t"),
}

# Each is a query, a part of it, and what replaces that part.
DIFFERENT = {
    "precedence": ("select (x + y) * 2 as a from raw.t", "(x + y)", "x + y"),
    "a string's case": ("select 'a' || x as a from raw.t", "'a'", "'A'"),
    "spaces in a string": ("select 'a b' || x as a from raw.t", "a b", "a  b"),
    "an integer made decimal": ("select (x * 2)::text as a from raw.t", "2", "2.0"),
    "a cast's type": ("select cast(x / 2.0 as int) as a from raw.t", "int", "numeric(5, 1)"),
    "a string for a number": ("select 1 as a from raw.t", "1", "'1'"),
    "a date part": ("select date_trunc('year', date '2020-05-05') as a from raw.t", "year", "month"),
    "an interval's unit": ("select date '2020-05-05' + interval 1 day as a from raw.t", "day", "month"),
    "a JSON key's case": ("""select '{"k":1,"K":2}'::json ->> 'k' as a from raw.t""", "'k'", "'K'"),
    "a struct's key": ("select {'a': x} as a from raw.t", "'a'", "'b'"),
    "a field's case": ("select struct_pack(k := x) as a from raw.t", "k :=", "K :="),
    "an added field's case": ("select struct_insert({'a': 1}, k := x) as a from raw.t", "k :=", "K :="),
    "a field's case in a type": ("select row(x)::struct(k int) as a from raw.t", "(k", "(K"),
    "the case of a field's column": (
        "select struct_pack(k) a from (select x as k from raw.t)",
        "as k",
        "as K",
    ),
    "a whole row's case": ("select to_json(r) as a from (select x as k from raw.t) r", "as k", "as K"),
    "an UNPIVOT's case": (
        "select k from (select x as a from raw.t) unpivot (v for k in (a))",
        "as a",
        "as A",
    ),
    "LIKE made ILIKE": ("select x from raw.t where 'A' like 'a'", "like", "ilike"),
    "NOT LIKE": ("select x from raw.t where 'a' like 'a'", "like", "not like"),
    "BETWEEN's bounds": ("select x from raw.t where x between 1 and 2", "1 and 2", "2 and 1"),
    "the order of CASE's arms": (
        "select case when x > 0 then 1 when x > 1 then 2 end as a from raw.t",
        "when x > 0 then 1 when x > 1 then 2",
        "when x > 1 then 2 when x > 0 then 1",
    ),
    "an aggregate's filter": ("select count(*) filter (where x > 1) as a from raw.t", "> 1", "> 2"),
    "an aggregate's order": ("select list(x order by x) as a from raw.t", "by x", "by x desc"),
    "count of a column": ("select count(*) as a from raw.t", "*", "x"),
    "an aggregate made a window": ("select count(*) as a from raw.t", "(*)", "(*) over ()"),
    "IGNORE NULLS": (
        "select first_value(x) over (order by x nulls first) a from raw.t",
        "(x)",
        "(x ignore nulls)",
    ),
    "a named window": ("select sum(x) over w as a from raw.t window w as (partition by y)", "by y", "by z"),
    "ROLLUP": ("select x, count(*) as n from raw.t group by x", "by x", "by rollup (x)"),
    "CUBE for ROLLUP": ("select x, y, count(*) as n from raw.t group by rollup (x, y)", "rollup", "cube"),
    "ROLLUP's order": ("select x, y, count(*) as n from raw.t group by rollup (x, y)", "(x, y)", "(y, x)"),
    "a key that isn't selected": ("select x, count(*) as n from raw.t group by x", "by x", "by x, y"),
    "GROUP BY ALL over another key": (
        "select n from (select x, count(*) n from raw.t group by all)",
        "x,",
        "y,",
    ),
    "an unread aggregate": ("select 1 as a from (select x from raw.t)", "select x", "select sum(x)"),
    "an unread unnest": ("select x from (select x, 1 as b from raw.t)", "1 as", "unnest([1, 2]) as"),
    "an unread column under DISTINCT": ("select x from (select distinct x, y from raw.t)", ", y", ""),
    "an unread column under UNION": (
        "select x from (select x, y from raw.t union select 9, 9)",
        ", y",
        ", 1",
    ),
    "DISTINCT ON": ("select distinct on (x) x, y from raw.t order by x, y", "by x, y", "by x, y desc"),
    "QUALIFY": ("select x from raw.t qualify rank() over (order by x) = 1", "= 1", "> 1"),
    "HAVING": ("select x from raw.t group by x having count(*) > 0", "> 0", "> 1"),
    "OFFSET": ("select x from raw.t order by x limit 2", "limit 2", "limit 2 offset 1"),
    "OFFSET for LIMIT": ("select x from raw.t order by x limit 1", "limit", "offset"),
    "the order of the result": ("select x from raw.t order by x", "by x", "by x desc"),
    "the order of sort keys": ("select x, y from raw.t order by x, y", "by x, y", "by y, x"),
    "USING's key": ("select t.z from raw.t join raw.u using (x)", "(x)", "(y)"),
    "a merged key for one side's": (
        "select x from raw.t full join raw.u using (x)",
        "select x",
        "select t.x",
    ),
    "an anti join for a semi join": ("select x from raw.t semi join raw.u using (x)", "semi", "anti"),
    "a condition moved from ON to WHERE": (
        "select t.x from raw.t left join raw.u on t.x = u.x and u.y > 1",
        "and",
        "where",
    ),
    "a cross join that nothing reads": ("select t.x from raw.t", "raw.t", "raw.t, raw.u"),
    "a subquery's outer column for its own": (
        "select (select max(i.x + i.y) from raw.t as i) as a from raw.t as o",
        "i.y",
        "o.y",
    ),
    "a correlation turned round": (
        "select x from raw.t o where exists (select 1 from raw.t i where i.x > o.x)",
        "i.x > o.x",
        "o.x > i.x",
    ),
    "ALL for ANY": ("select x from raw.t where x > any (select x from raw.u where x > 0)", "any", "all"),
    "one of three scans of a table": (
        "select b.z from raw.t a join raw.t b on a.x = b.y join raw.t c on b.x = c.y",
        "select b.z",
        "select c.z",
    ),
    "one CTE read twice": (
        "with c as (select x + 1 as k, y from raw.t) select a.k from c a join c b on a.k = b.y",
        "select a.k",
        "select b.k",
    ),
    "values swapped in one arm": (
        "select x, y from raw.t union all select x, y from raw.u",
        "x, y from raw.u",
        "y, x from raw.u",
    ),
    "UNION BY NAME": ("select x, y from raw.t union all select y, x from raw.u", "all", "all by name"),
    "a row of VALUES": ("select * from (values (1, 2), (3, 4)) v (a, b)", "(1, 2), (3, 4)", "(1, 4), (3, 2)"),
    "a table function's argument": ("select * from range(3) r (a)", "3", "4"),
    "a recursion's end": (
        "with recursive r (n) as (select 1 union all select n + 1 from r where n < 3) select n from r",
        "< 3",
        "< 4",
    ),
    "a recursion's columns swapped": (
        "with recursive r (a, b, n) as (select 1, 2, 0 union select a, b, 1 from r) from r",
        "select a, b",
        "select b, a",
    ),
    "a whole row's key": ("select to_json(r) as a from (select x as k from raw.t) r", "as k", "as j"),
    "a PIVOT's aggregate": ("select * from raw.t pivot (sum(x) for y in (1, 2))", "sum", "count"),
    "UNPIVOT's nulls": (
        "select * from raw.t unpivot (v for k in (x, y))",
        "unpivot",
        "unpivot include nulls",
    ),
    "an UNPIVOT's label": (
        "select k, v from (select x as a, y as b from raw.t) unpivot (v for k in (a, b))",
        "x as a, y as b",
        "x as b, y as a",
    ),
    "a lambda": ("select list_transform([x], lambda e: e + 1) as a from raw.t", "+ 1", "+ 2"),
    "a lambda's parameters": (
        "select list_reduce([x, y], lambda p, q: p - q) a from raw.t",
        "p, q:",
        "q, p:",
    ),
    "a flag from one of two outer joins to one CTE": (
        "with c as (select x, true as hit from raw.u)"
        " select a.hit from raw.t left join c a on a.x = t.x left join c b on b.x = t.z",
        "select a.hit",
        "select b.hit",
    ),
    "a flag from one side of a full self-join": (
        "with c as (select x, y, 1 as hit from raw.u) select a.y, a.hit from c a full join c b on a.x = b.y",
        "a.hit",
        "b.hit",
    ),
    "one of two equal ranges": (
        "select a.i, b.i as j from range(2) a (i), range(2) b (i)",
        "b.i as",
        "a.i as",
    ),
    "one of two equal VALUES": (
        "with v (i) as (values (1), (2)) select a.i, b.i as j from v a, v b",
        "b.i as",
        "a.i as",
    ),
    "one of two equal unions of constants": (
        "with v as (select 1 as i union all select 2) select a.i, b.i as j from v a, v b",
        "b.i as",
        "a.i as",
    ),
    "one of two equal unnests": (
        "select a.i, b.i as j from raw.t, unnest([x, y]) a (i), unnest([x, y]) b (i)",
        "b.i as",
        "a.i as",
    ),
    "one of two equal unnests in select lists": (
        "with v as (select unnest([1, 2]) as i) select a.i, b.i as j from v a, v b",
        "b.i as",
        "a.i as",
    ),
    "an unnest repeated a block later": (
        "select i, unnest([1, 2]) as j from (select unnest([1, 2]) as i)",
        "i, unnest([1, 2]) as j",
        "unnest([1, 2]) as i, i as j",
    ),
    "a count from one side of a self-join": (
        "with c as (select x, count(*) as n from raw.t group by x) select a.n from c a join c b on a.x < b.x",
        "select a.n",
        "select b.n",
    ),
    "a subquery's value from one side of a self-join": (
        "with c as (select x, (select count(*) from raw.u where u.x = t.z) as n from raw.t)"
        " select a.n from c a join c b on a.x < b.x",
        "select a.n",
        "select b.n",
    ),
    "which side of a self-join a subquery follows": (
        "select (select count(*) from raw.u where u.x = a.z) as n from raw.t a join raw.t b on a.x < b.x",
        "= a.z",
        "= b.z",
    ),
    "a lateral subquery's own column for the outer": (
        "select l.v from raw.t o, lateral (select i.y as v from raw.t i where i.x < o.x) l",
        "i.y",
        "o.y",
    ),
    "which of two outer queries a subquery follows": (
        "select (select max((select max(c.x + a.y) from raw.t c)) from raw.t b) as v from raw.t a",
        "a.y",
        "b.y",
    ),
    "a coalesce moved across ROLLUP": (
        "select k as v from (select x, coalesce(x, 0) as k from raw.t) group by rollup (x, k)",
        "k as v",
        "coalesce(x, 0) as v",
    ),
    "a constant moved across ROLLUP": (
        "select k as v from (select 'all' as k from raw.t) group by rollup (k)",
        "k as v",
        "'all' as v",
    ),
    "a window moved across a grouping": (
        "select n as v from (select count(*) over () as n from raw.t) group by n",
        "n as v",
        "count(*) over () as v",
    ),
    "a concat moved across an outer join": (
        "select c as v from raw.t left join (select x, concat(y, 'a') as c, y from raw.u) u on u.x = t.x",
        "c as v",
        "concat(u.y, 'a') as v",
    ),
    "a null test moved across an outer join": (
        "select c as v from raw.t left join (select x, y is null as c, y from raw.u) u on u.x = t.x",
        "c as v",
        "u.y is null as v",
    ),
    "a sample": ("select count(*) as n from raw.t", "raw.t", "raw.t using sample 1 rows"),
    "a star's replacement": ("select * replace (x + 1 as x) from raw.t", "+ 1", "+ 2"),
}


@pytest.fixture(scope="module")
def warehouse():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(
            "create schema raw; create table raw.t (x int, y int, z int); create table raw.u as from raw.t;"
            "insert into raw.t values (1, 2, 1), (1, 3, 2), (2, 1, 3), (3, 1, 4), (3, 1, 6), (null, 2, 5);"
            "insert into raw.u values (1, 1, 1), (2, 3, 2), (5, 1, 3)"
        )
        yield lambda sql: connection.execute(sql).fetchall()


@pytest.mark.parametrize("dialect", ["postgres", "duckdb", "trino"])
@pytest.mark.parametrize("case", SAME)
def test_a_rewrite_is_no_change(case, dialect):
    before, after = SAME[case]
    assert diff_of({"m": before}, {"m": after}, dialect=dialect).verdict == "none"


@pytest.mark.parametrize("case", DIFFERENT)
def test_an_edit_that_changes_the_result_is_a_change(case, warehouse):
    before, old, new = DIFFERENT[case]
    after = before.replace(old, new, 1)
    assert warehouse(before) != warehouse(after)
    assert diff_of({"m": before}, {"m": after}, dialect="duckdb").verdict == "changes"


@pytest.mark.parametrize(("column", "changed"), [("u.y + t.y", []), ("u.y - t.y", ["a"])], ids=str)
def test_joining_a_table_again_changes_the_rows_and_only_the_edited_columns(column, changed):
    query = "select {} as a, u.z from raw.t {} join raw.u on u.x = t.x"
    before, after = query.format("u.y + t.y", ""), query.format(column, "join raw.u v on v.x = t.y")
    [change] = diff_of({"m": before}, {"m": after}).nodes_changed
    assert ([one.column for one in change.columns], {row.change for row in change.rows}) == (
        changed,
        {"added"},
    )


@pytest.mark.parametrize(
    ("dialect", "before", "after", "verdict"),
    [
        ("bigquery", "ds.f(x)", "ds.F(x)", "changes"),
        ("bigquery", "safe.ds.f(x)", "safe.DS.f(x)", "changes"),
        ("bigquery", "ds.left(x, 1)", "ds.LEFT(x, 1)", "changes"),
        ("bigquery", "net_price(x)", "NET_PRICE(x)", "changes"),
        (
            "bigquery",
            "net.host(x) || safe.log(bit_count(x))",
            "NET.HOST(x) || SAFE.LOG(BIT_COUNT(x))",
            "none",
        ),
        ("clickhouse", "toDate(x)", "todate(x)", "changes"),
        ("clickhouse", "sum(x)", "SUM(x)", "none"),
        ("postgres", "ds.f(x)", "DS.F(x)", "none"),
    ],
)
def test_the_case_of_a_functions_name_counts_where_the_engine_minds_it(dialect, before, after, verdict):
    sides = ({"m": f"select {call} as a from raw.t"} for call in (before, after))
    assert diff_of(*sides, dialect=dialect).verdict == verdict


@pytest.mark.parametrize(("second", "verdict"), [("s.nextval", "changes"), ("(a)", "none")])
def test_two_numbers_from_a_sequence_are_not_one_that_is_used_twice(second, verdict):
    sides = ({"m": f"select s.nextval as a, {b} as b from raw.t"} for b in ("a", second))
    assert diff_of(*sides, dialect="snowflake").verdict == verdict
