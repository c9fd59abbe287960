"""The grain and the joins of single queries. `k` has the key `id`, `n` a nullable one, and `p` none."""

import pytest
from msgspec.structs import replace

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.project import Project, Script

TABLES = """
create table k (id int primary key, a int, b int);
create table n (id int unique, a int, b int);
create table p (id int, a int, b int);
create table f (a int, is_current boolean, primary key (a, is_current));
create table typed (word varchar(99) primary key, price numeric(9, 2) unique, at timestamp unique);
create view flagged as select a, row_number() over (partition by a order by b) = 1 as is_latest from p;
"""
NUMBERED = "(select *, row_number() over (partition by a order by b) as rn from p)"


def node_of(sql, dialect="duckdb", name="v"):
    """A review takes SQL verbatim, and must find the keys that a build does."""
    project = Project(dialect, scripts=(Script("a.sql", f"{TABLES} {sql}"),), target_schema="public")
    built, reviewed = (
        next(node for node in analyze(replace(project, verbatim=paths)).nodes if node.name.lower() == name)
        for paths in ((), ("a.sql",))
    )
    assert (built.grain, [c.join for c in built.clauses]) == (
        reviewed.grain,
        [c.join for c in reviewed.clauses],
    )
    return built


def written(node):
    """`a b | c?` is two keys, and rows with a null in `c` may repeat. `-` is at most one row."""
    keys = (" ".join(name + "?" * (name in key.nullable) for name in key.columns) for key in node.grain)
    return " | ".join(sorted(key or "-" for key in keys)).lower()


@pytest.mark.parametrize(
    ("sql", "grain"),
    [
        ("select id, id as again, a from k where a > 0 order by b limit 5", "again | id"),
        ("select * from n", "id?"),
        ("select * from n where id is not null", "id"),
        ("select a from k", ""),
        ("select id::boolean as id from k", ""),
        ("select id::bigint as wide, cast(id as varchar) as word from k", "wide | word"),
        ("select id::text as id from n", "id?"),
        ("select try_cast(id as tinyint) as x, id::float as y from k", ""),
        ("select (id / 2)::int as id from k", ""),
        ("select a::text as a, count(*) from p group by p.a", "a"),
        ("select c.id from (select id::text as id from k) c join k on c.id = k.id::text", "id"),
        ("select a, b, count(*) from p group by 1, 2", "a b"),
        ("select a + 1 as x, sum(b) from p group by all", "x"),
        ("select a, abs(a) as x, 1 as y from p group by all", "a"),
        ("select a from p group by a, b", ""),
        ("select a from p where b = 1 group by a, b", "a"),
        ("select a from p where b in (1) group by a, b", "a"),
        ("select a from p where b in (1, 2) group by a, b", ""),
        ("select a from p where b in (select 1 from k) group by a, b", ""),
        ("select a from f where is_current", "a"),
        ("select a from f where is_current is true", "a"),
        ("select a from f where not is_current", "a"),
        ("select a from f where is_current is false", "a"),
        ("select a from f where is_current is not true", ""),
        ("select a from f where is_current or a > 0", ""),
        ("select k.id from k left join p on p.a = k.a where p.a is null", "id"),
        ("select a from p where b = any([1, 2]) group by a, b", ""),
        ("select a from p where b = (select max(b) from p) group by a, b", "a"),
        ("select a from p where b = (select max(id) from k where k.b = p.b) group by a, b", ""),
        ("select id, a from k group by id, a", "id"),
        ("select a, b from p group by rollup (a, b)", ""),
        ("select id from k group by grouping sets ((id), (id, a))", ""),
        ("select distinct a, b from p", "a b"),
        ("select distinct on (a) a, b from p", "a"),
        ("select max(a) from p", "-"),
        ("select a from p limit 1", "-"),
        ("select a from p limit 1 percent", ""),
        (f"select a, rn from {NUMBERED}", "a rn"),
        (f"select a, b from {NUMBERED} where rn = 1", "a"),
        (f"select a, b from {NUMBERED} where rn <= 1", "a"),
        (f"select a, b from {NUMBERED} where rn <= 2", ""),
        (f"select a from (select a, rn = 1 as is_latest from {NUMBERED}) where is_latest", "a"),
        (f"select a from (select a, case when rn = 1 then 1 else 0 end f from {NUMBERED}) where f = 1", "a"),
        (f"select a from (select a, case when rn = 1 then 0 else 1 end f from {NUMBERED}) where f = 1", ""),
        (f"select a from (select a, if(rn = 1, true, false) as f from {NUMBERED}) where f", "a"),
        (f"select a from (select a, (rn = 1)::int as f from {NUMBERED}) where f = 1", "a"),
        ("select a from flagged where is_latest", "a"),
        ("select a from flagged where is_latest = true", "a"),
        ("select a from flagged where not is_latest", ""),
        ("select a, is_latest from flagged", ""),
        ("select k.id from k left join flagged f using (a) where f.is_latest", "id"),
        ("select f.a from flagged f join flagged g using (a) where g.is_latest", ""),
        ("select a, 1 as x from p union select b, 1 from p", "a"),
        ("select a, 1 as x from p union select b, 2 from p", "a x"),
        ("select distinct * from (select a, 1 as x from p union all select b, 1 from p)", "a"),
        ("select a, b from p qualify row_number() over (partition by a order by b) = 1", "a"),
        ("select a, b from p qualify rank() over (partition by a order by b) = 1", ""),
        ("select a from p union select b from p", "a"),
        ("select id from k union all select id from k", ""),
        ("select id, unnest([1, 2]) from k", ""),
        ("select * replace (unnest([1, 2]) as a) from k", ""),
        ("select k.id from k, unnest([1, 2])", ""),
        ("select k.id from k left join n on n.id = k.a", "id"),
        ("select k.id from k, n where n.id = k.a", "id"),
        ("select k.id from k join n on n.id is not distinct from k.a", ""),
        ("select k.id from k join k as other on other.a = k.id", ""),
        ("select k.id, other.id as oid from k join k as other using (a)", "id oid"),
        ("select n.id from k join n using (id)", "id"),
        ("select id from k full join n using (id)", "id?"),
        ("select k.id from k right join n on n.id = k.a", "id?"),
        ("select k.id, k.a, count(*) from p join k on k.id = p.a group by 1, 2", "id"),
        ("select p.a, k.b, count(*) from p left join k on k.id = p.a group by 1, 2", "a"),
        ("with recursive r as (select id from k union all select id from r) select id from r", ""),
    ],
)
def test_a_query_has_its_grain(sql, grain):
    assert written(node_of(f"create view v as {sql}")) == grain


@pytest.mark.parametrize(
    ("dialect", "sql", "grain"),
    [
        ("tsql", "select top 1 a from p", "-"),
        ("postgres", "select id::varchar(1) as x, id::numeric(2, -1) as y from k", ""),
        ("postgres", "select word::text, price::int, at::date from typed", "word"),
        ("tsql", "select cast(word as varchar) as word from typed", ""),
        ("tsql", "select cast(id as varchar(20)) as id from k", "id"),
        ("tsql", "select top 1 with ties a from p order by a", ""),
        ("postgres", "select a from p order by a fetch first 1 row only", "-"),
        ("postgres", "select a from p order by a fetch first 1 row with ties", ""),
        ("postgres", "select id, generate_series(1, a) from k", ""),
        ("mysql", "select a from p group by a with rollup", ""),
        ("clickhouse", "select a from p limit 1 by b", ""),
        ("clickhouse", "select id from k", ""),
        ("databricks", "select id from k group by id, window(a, '1 hour', '5 minutes')", ""),
        ("databricks", "select id from k lateral view explode(array(1, 2)) e as x", ""),
        ("bigquery", "select id from k where a in unnest([1, 2])", "id"),
        ("oracle", "select n.id from k, n where k.a = n.id(+)", ""),
        ("oracle", "select id from k connect by prior id = a", ""),
        # What dbt_utils.deduplicate writes for these engines.
        ("duckdb", f"select distinct d.* from p as d natural join {NUMBERED} as r where r.rn = 1", "a"),
        ("postgres", "select distinct on (a) * from p order by a, b", "a"),
    ],
)
def test_a_dialects_query_has_its_grain(dialect, sql, grain):
    assert written(node_of(f"create view v as {sql}", dialect)) == grain


@pytest.mark.parametrize(
    ("join", "is_to_one"),
    [
        ("join k on k.id = p.a", True),
        ("join k on k.id = p.a + 1 and k.b > 0", True),
        ("join k using (id)", True),
        ("natural join k", True),
        (", k where k.id = p.a", True),
        ("join k on k.id = 5", True),
        ("join k on k.id = k.a", False),
        ("join k on k.id % 2 = p.a", False),
        ("join k on k.id = p.a or k.id = p.b", False),
        ("join k on k.id >= p.a", False),
        ("join k on k.id is not distinct from p.a", True),
        ("join n on n.id is not distinct from p.a", False),
        ("cross join (select max(a) from p)", True),
        (f"left join {NUMBERED} as r on r.a = p.a and r.rn = 1", True),
        (f"left join {NUMBERED} as r on r.a = p.a where r.rn = 1", True),
        (f"left join {NUMBERED} as r on r.a = p.a", False),
        ("left join lateral (select b from p as o where o.a = p.a limit 1) on true", True),
        ("join undescribed u using (a) join k on k.id = u.x", True),
        ("join k on (k.id, k.b) = (p.a, p.b)", True),
        ("left join f on f.a = p.a and f.is_current", True),
        ("left join p as o on o.a = p.a where o.a is null", True),
        ("left join k on k.a = p.a where k.id is null", True),
        ("left join p as o on o.a = p.a where o.b is null", False),
        ("left join p as o on o.a is not distinct from p.a where o.a is null", False),
        ("left join p as o on o.a = p.a where o.a is null or o.b > 0", False),
        ("semi join p as o using (a)", True),
        ("asof join p as o on o.a = p.a and o.b <= p.b", True),
    ],
)
def test_a_join_is_to_one_if_it_settles_a_key(join, is_to_one):
    *_, found = [
        one.join for one in node_of(f"create view v as select p.a from p {join}").clauses if one.join
    ]
    assert found.to_one is is_to_one


@pytest.mark.parametrize(
    ("script", "grain"),
    [
        ("create table v (a int, b int, c int unique, primary key (a, b))", "a b | c?"),
        ("create table v (a int, b int); alter table v add constraint u unique (a, b)", "a? b?"),
        ("create table v (a int primary key); alter table v rename column a to b", "b"),
        ("create table v (a int, b int, unique (a, b)); alter table v drop column b", ""),
        ("create table v (a int, constraint u unique (a)); alter table v drop constraint u", ""),
        ("create table v (a int, constraint u unique (a)); alter table v drop constraint other", "a?"),
        ("create table v (a int primary key); alter table v drop constraint v_pkey", ""),
        ("create table v (a int foreign key references k (id))", ""),
        ("create table v (like k)", ""),
        ("create table v as select distinct a from p; delete from v where a = 1", "a"),
        ("create table v as select distinct a from p; insert into v values (1)", ""),
        ("create table v as select distinct a from p; update v set a = 1", ""),
        ("create table v (a int); insert into v select distinct a from p", ""),
    ],
)
def test_a_table_has_the_keys_that_its_script_leaves_it(script, grain):
    assert written(node_of(script, "postgres")) == grain


def test_a_key_names_what_it_rests_on_however_far_upstream():
    script = """
        create view totals as with c as (select a, sum(b) as b from p group by a) select * from c;
        create view copy as select * from totals;
        create view v as select k.id, copy.b from k join copy using (a)
    """
    node = node_of(script)
    [key], [join] = node.grain, [clause.join for clause in node.clauses]
    assert [(one.kind, one.node, one.name) for one in (*key.rests_on, *join.rests_on)] == [
        ("constraint", "public.k", "primary key"),
        ("group_by", "public.totals", "c"),
    ]


@pytest.mark.parametrize("key", ["", "primary key"])
def test_a_distinct_of_hundreds_of_columns_has_its_least_key(key):
    names = [f"c{number}" for number in range(350)]
    columns = ", ".join(f"{name} int {key * (name == 'c200')}" for name in names)
    node = node_of(f"create table wide ({columns}); create view v as select distinct * from wide")

    assert [list(one.columns) for one in node.grain] == [["c200"] if key else names]
