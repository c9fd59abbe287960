"""What the parser, the script reader or the resolver drops is a change. Everyday rewrites are none."""

from random import Random

import duckdb
import pytest
from msgspec.structs import replace

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.project import Script
from dbt_lineagex.outputs.redaction import Redactor
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import every_dialect
from tests.diff.one_token_edits import side_of
from tests.diff.queries import tables_sql
from tests.diff.support import commit, diff_of, run_diff, side, write

# Each is a dialect and a query over raw.t and raw.u, with `«old→new»` for the edit.
DROPPED_FROM_QUERIES = """
postgres select now() + interval '1 day« → ago»' as a
postgres select r.«net→gross» as a from json_to_record('{}') r(«net→gross» int)
postgres select r.a from json_to_record('{}') r(a «int→text»)
postgres select x from raw.t group by «→distinct» rollup(x), rollup(x)
mysql select x, y from raw.t group by «x, y→y, x» with rollup
clickhouse select x, y from raw.t group by «x, y→y, x» with rollup
spark select grouping_id() as a from raw.t group by «x, y→y, x» with cube
spark select grouping_id() as a from raw.t group by «x, y→y, x» grouping sets (x, y)
postgres select x from raw.t «group by x→» having count(*) > 1 «→group by x»
snowflake select x from raw.t «where y > 1→» qualify rank() over (order by y) = 1 «→where y > 1»
postgres select x from raw.t for update «→skip locked»
postgres select * from «a→b».f(1) as r(a)
postgres select «coalesce→nvl»(x, 0) as a from raw.t
postgres select x from raw.t where x «=→==» 1
postgres select x from raw.t where «x > any(array[1])→any(array[1]) < x»
postgres with c as «→materialized» (select x from raw.t) select x from c
postgres with d as (delete from raw.u where x = «1→2») select x from raw.t
postgres select now() + interval '1 day« → ago»' as a, now() + interval '1 day« ago→ »' as b
duckdb select a from read_csv('a.csv', «header→normalize_names» = true)
duckdb select a from read_csv('a.csv', delim = '«,→;»', quote = '«;→,»')
duckdb select x::varchar«→(1)» as a from raw.t
duckdb select «x→x and true» as a from raw.t
duckdb select count(«*→null») as a from raw.t
duckdb select count(«*→distinct 1») as a from raw.t
duckdb select x from raw.t where x > 1« → and 1 = 0»
duckdb select x from raw.t where x > 1« → or 1 = 1»
duckdb select case when x > 1 then 2« → else 0» end as a from raw.t
postgres select 1 as a from raw.t «→having 1 = 1»
duckdb select x from raw.t where «x > y→y > x»
postgres select * from raw.t join raw.u «using (x, y, z)→on t.x = u.x and t.y = u.y and t.z = u.z»
bigquery select cast(x as «numeric→bignumeric») as a from raw.t
bigquery select «cast(x as string)→x::string» as a from raw.t
databricks select * except (st.«a→b») from (select named_struct('a', x, 'b', y) as st from raw.t)
clickhouse select tuple(x as «k→j») as a from raw.t
postgres select x from raw.t «q→order»
snowflake select cast(x as «timestamp→datetime») as a from raw.t
snowflake select x from raw.t order by x« → nulls last»
mysql select «→sql_calc_found_rows» x from raw.t
mysql select x from raw.t /*!80000 where x > «1→2» */
mysql select t.x from raw.t «join→straight_join» raw.u on t.x = u.x
mysql select @n := @n + 1 as a from raw.t, (select @n := «0→1») init
sqlite select x from raw.t where «x = y→y = x»
tsql select x from raw.t option (maxrecursion «10→20»)
tsql select t.x from raw.t «with (nolock)→» join raw.u «→with (nolock)» on t.x = u.x
tsql select x from raw.t where x > 1«→ and true»
oracle select /*+ «full→index»(t) */ x from raw.t
flink select x from raw.t /*+ OPTIONS('scan.startup.mode' = '«earliest→latest»-offset') */
clickhouse select t.x from raw.t «→global» join raw.u on t.x = u.x
clickhouse select x from raw.t format «CSV→TSV»
bigquery select «x | y & 1→(x | y) & 1» as a from raw.t
bigquery select «k→x | y» & 1 as a from (select x, y, x | y as k from raw.t)
oracle select «x || y + 1→x || (y + 1)» as a from raw.t
oracle select x from «(select x, y, rownum r from raw.t) where r→raw.t where rownum» < 5 and y > 1
snowflake select «r from (select seq4() r, y from raw.t)→seq4() r from raw.t» where y > 1
bigquery select struct(x as «k→K») as a from raw.t
bigquery select struct(«t.x→t.X») as a from raw.t
bigquery select struct<«k→K» int64>(x) as a from raw.t
bigquery select array(select as struct x as «k→K» from raw.t) as a
bigquery select k, v from raw.t unpivot (v for k in («x→X», y))
databricks select to_json(struct(*)) as a from (select x as «k→K» from raw.t)
databricks select arrays_zip(«k→j», y) as a from (select x as «k→j», y from raw.t)
clickhouse select cast((x, y) as Tuple(«k→K» Int8, b Int8)) as a from raw.t
snowflake select x[0].«k→K» as a from raw.t
redshift select t.x.«k→K» as a from raw.t
oracle select json_object(«x→X») as a from raw.t
postgres select xmlforest(«k→j») as a from (select x as «k→j» from raw.t) q
postgres select xmlelement(name a, xmlattributes(«k→j»)) as a from (select x as «k→j» from raw.t) q
tsql select j.k as a from raw.t cross apply openjson(x) with («k→K» int) j
tsql select (select «a→b».x from raw.t «a→b» for xml auto) as a
tsql with «c→d» as (select x from raw.t) select x from «c→d» for xml auto
tsql select (select t.x, a.y from raw.t join raw.u «a→A» on 1 = 1 for json auto) as a
tsql select (select «x→X» from raw.t for xml path) as a
"""

# DuckDB and PostgreSQL confirm each.
REWRITES = """
select t.y from raw.t join raw.u «on t.x = u.x→using (x)»
select t.y, u.z from raw.t left join raw.u «on u.y = t.y and u.x = t.x→using (x, y)»
select t.y from raw.t «inner join→join» raw.u on t.x = u.x«→ and true»
select t.y from raw.t «left outer→left» join raw.u on «→1 = 1 and» (t.x = u.x)
select t.y from raw.t«,→ cross join» raw.u
select t.y from raw.t «cross join raw.u→join raw.u on true»
select x from raw.t group by x «→having 1 = 1»
select x from raw.t where «x = 1 or (y = 2 or z = 3)→z = 3 or x = 1 or y = 2»
select x from raw.t where «x = 1 or y = 2 and z = 3→(3 = z and y = 2) or 1 = 0 or x = 1»
select x from raw.t where «x not in (1, 2, y)→not x in (y, 2, 1)»
select x from raw.t«→ where 1 = 1»
select x from raw.t where «→true and» x > 1
select x from raw.t where «x > 1 and y <= z→z >= y and 1 < x»
select x from raw.t where «x != 1→1 <> x»
select x from raw.t where «x is distinct from y→y is distinct from x»
select case when «→1 = 1 and» x > 1 then 2 «→else null» end as a from raw.t
select case x when 1 then 2 «else null→» end as a from raw.t
select x, count(«*→1») as n from raw.t group by «x→1» having «→1 = 1 and» count(«0→*») > 1
select count(«*→1») over (order by x «→asc») as n from raw.t
select sum(x) over «(order by y)→w» as n from raw.t «→window w as (order by y)»
select «all→» x «as→» a from raw.t «→as q» order by «x asc→1»
select «cast(x as integer)→x::int» as a, cast(y as «numeric→decimal»(9, 1)) as b from raw.t
select x from raw.t «union→union distinct» «select y from raw.u→(select y from raw.u)»
select «x = 1 or y = 2→c» or z = 3 as a from «raw.t→(select x = 1 or y = 2 as c, z from raw.t) q»
select x from raw.t where exists (select «1→*» from raw.u where u.x = t.x)
select x from «raw.t→(select x from raw.t) q» group by rollup (x)
"""

TABLES = "create table t (x int, y int);\ncreate table w (x int, y int);\n"
FILL = "insert into w select x, y from t"
SCRIPTS = [
    ("postgres", f"\\i «a→b».sql\n{FILL}", "changes"),
    ("postgres", f"select x from t \\gset «a→b»_\n{FILL}", "changes"),
    ("postgres", "copy t from stdin;\n1\t2«→ »\n\\.\n", "changes"),
    ("postgres", "copy t from stdin;\n1\t-- «a→b»\n\\.\n", "changes"),
    ("postgres", f"«set timezone = 'UTC';→»\n{FILL};\n«→set timezone = 'UTC';»", "changes"),
    ("postgres", f"begin; «→commit;» {FILL}; «commit;→» rollback", "changes"),
    ("postgres", f"«→{FILL};» alter table w alter x type numeric(3, 1); «{FILL}→»", "changes"),
    ("duckdb", "create table c (a, «y→») as select x, y from t", "changes"),
    ("postgres", "create «→unlogged» table c as select x from t", "changes"),
    ("postgres", "create table «→if not exists» c as select x from t", "changes"),
    ("postgres", "create view v as select x from t with «local→cascaded» check option", "changes"),
    ("postgres", "create table c (a int default «1→2, b int»)", "changes"),
    ("postgres", "create table c (a int«→, b int, unique (a)»)", "changes"),
    ("postgres", "create table c as select x from t«;→»\ncreate table d as select x from t", "changes"),
    ("postgres", f"{FILL} returning «x→y»", "changes"),
    ("postgres", "explain analyze delete from t where x = «1→2»", "changes"),
    ("postgres", "grant select on t to «ann→public»", "changes"),
    ("postgres", "alter table t owner to «ann→bob»", "changes"),
    ("postgres", "create «→unique» index i on t (x)", "changes"),
    ("bigquery", f"if true then delete from t where true; «end if;→» {FILL}; «→end if;»", "changes"),
    ("snowflake", f"use warehouse «small→large»; {FILL}", "changes"),
    ("snowflake", "create table c as select $1 as a from @stage/«Path→path»", "changes"),
    ("snowflake", "copy into t from @stage/«Path→path»", "changes"),
    ("tsql", f":setvar day «1→2»\n{FILL}", "changes"),
    ("tsql", f"{FILL}\ngo «→5»\n", "changes"),
    ("tsql", f"{FILL}\n«go→»\ncreate view v as select x from t", "changes"),
    ("oracle", f"define day = «1→2»\n{FILL}", "changes"),
    ("oracle", f"{FILL};\n«→/»\n", "changes"),
    ("mysql", "delimiter «//→;;»\ncreate view v as select x from t«//→;;»\n", "changes"),
    ("sqlite", f".import «a→b».csv t\n{FILL}", "changes"),
    ("postgres", "create table c (a int«→, b int default 2»)", "additive"),
    ("postgres", "«→alter table t add column z int»", "additive"),
    ("postgres", "«→create schema s; create table s.c as select x from t»", "additive"),
    ("postgres", "create table c as select x«→, now() + interval '1 day' as d» from t", "additive"),
    ("tsql", f"{FILL}\ngo\n«→create view v as select x from t\ngo»", "additive"),
    ("postgres", f"\\restrict «abc→xyz»\n«→-- why\n»{FILL}«→;;»", "none"),
    ("postgres", "comment on table t is '«a→b»'; «→analyze t; create index i on t (x)»", "none"),
    ("postgres", "insert into w «→(x, y)» select x, y from t «→where true»", "none"),
    ("postgres", "update t set x = y «→where 1 = 1»", "none"),
    ("oracle", f"rem «a→b»\n{FILL}", "none"),
]


def sides(marked):
    """The text before the edits, and after them."""
    pieces = marked.replace("»", "«").split("«")
    return ["".join(one.split("→")[i] if n % 2 else one for n, one in enumerate(pieces)) for i in (0, 1)]


@pytest.mark.parametrize("case", DROPPED_FROM_QUERIES.strip().splitlines())
def test_an_edit_of_any_token_of_a_model_is_a_change(case):
    dialect, marked = case.split(" ", 1)
    before, after = ({"m": sql} for sql in sides(marked))
    tables = {"t": "x y z X Y Z", "u": "x y z X Y Z"} if dialect in ("snowflake", "oracle") else None
    diff = diff_of(before, after, dialect=dialect, **({"tables": tables} if tables else {}))
    assert diff.verdict in ("changes", "breaks")
    assert not any(
        "pars" in change.opaque or "unexpectedly" in change.opaque for change in diff.nodes_changed
    )


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_everyday_rewrites_give_the_same_rows_and_are_no_change(dialect, request):
    pairs = list(map(sides, REWRITES.strip().splitlines()))
    tables = tables_sql(Random(0))
    if dialect == "postgres":
        server = request.getfixturevalue("postgres")
        connection = server.connect(server.new_database(tables))
    else:
        connection = duckdb.connect(config={"threads": 1}).execute(tables)
    with connection:
        for pair in pairs:
            before, after = (sorted(connection.execute(sql).fetchall(), key=repr) for sql in pair)
            assert before == after, pair

    base, head = ({f"m{n}": pair[i] for n, pair in enumerate(pairs)} for i in (0, 1))
    diff = diff_of(base, head, dialect=dialect)

    assert [pairs[int(change.id.removeprefix("s.m"))] for change in diff.nodes_changed] == []


@pytest.mark.parametrize("traits", [one for one in every_dialect() if one.synonyms], ids=lambda one: one.name)
def test_a_dialects_synonyms_are_no_change(traits):
    calls = {"COALESCE": "(x, y)", "POWER": "(x, y)", "CEIL": "(x)", "SUBSTRING": "(x, 1, 2)"}
    base, head = {}, {}
    for usual, *others in (group.split(" = ") for group in traits.synonyms.split(", ")):
        form = f"select {{}}{calls[usual]} as a" if usual in calls else "select cast(x as {}) as a"
        for other in others:
            base[other], head[other] = (
                f"{form.format(name)} from (select 1 as x, 2 as y) q" for name in (usual, other)
            )
    assert [change.id for change in diff_of(base, head, dialect=traits.name).nodes_changed] == []


@pytest.mark.parametrize(("dialect", "marked", "verdict"), SCRIPTS)
def test_all_of_a_script_counts(dialect, marked, verdict):
    before, after = (side_of(TABLES + sql, dialect) for sql in sides(marked))
    assert review(before, after).diff.verdict == verdict


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("\\set n 1\nbegin; set timezone = 'UTC'; create table c as select x from t; commit", "additive"),
        ("\\copy t from 'more.csv'", "changes"),
    ],
)
def test_a_new_files_settings_bear_only_on_itself(script, verdict):
    base = side_of(TABLES, "postgres")
    scripts = (*base.project.scripts, Script("new.sql", script))
    assert review(base, Side(replace(base.project, scripts=scripts))).diff.verdict == verdict


def test_a_dropped_token_changes_only_the_column_that_holds_it():
    before, after = sides("select x, now() + interval '1 day «02→09»:00' as d«→, y» from raw.t")
    readers = {"r": "select d from s.m", "other": "select x from s.m"}
    diff = diff_of({"m": before, **readers}, {"m": after, **readers})
    assert [(c.column, c.change) for c in diff.nodes_changed[0].columns] == [("d", "changed"), ("y", "added")]
    assert diff.selector == "m r"


def test_the_review_says_where_the_difference_is(tmp_path):
    script = "\\set n «1→2»\ncreate table c as\nselect x\nfrom t\nfor update«→ skip locked»\nlimit 1"
    before, after = sides(TABLES + script)
    commit(tmp_path, {"job.sql": before})
    write(tmp_path, {"job.sql": after})
    said = run_diff(tmp_path, "main", "--sql", "job.sql").stdout
    assert "+ for update skip locked" in said
    assert "select x" not in said
    assert "job.sql:3 differs" in said


def saved(base, include_sql):
    return Redactor(base.project.dialect, include_sql=include_sql).lineage(analyze(base.project))


@pytest.mark.parametrize(
    ("marked", "with_sql", "without_sql"),
    [
        ("select x, now() + interval '1 day' as d from raw.t", "none", "none"),
        ("select x, now() + interval '1 day«→ ago»' as d from raw.t", "changes", "changes"),
        ("«select→-- why\nSELECT» x, now() + interval '1 day' as d from raw.t", "none", "none"),
        ("select «x→t.x», now() + interval '1 day' as d from raw.t", "none", "changes"),
    ],
)
@pytest.mark.parametrize("kind", ["model", "script"])
def test_against_a_saved_lineage(kind, marked, with_sql, without_sql):
    if kind == "model":
        base, head = (side({"m": sql, "r": "select d from s.m"}) for sql in sides(marked))
    else:
        script = "create table raw.t (x int); create table m as {}; create view r as select d from m"
        base, head = (side_of(script.format(sql), "postgres") for sql in sides(marked))
    for include_sql, verdict in ((True, with_sql), (False, without_sql)):
        diff = review(saved(base, include_sql), head, saved=True).diff
        assert (diff.verdict, len(diff.nodes_changed)) == (verdict, verdict != "none")


def test_a_saved_lineage_shows_an_edit_around_a_query():
    base, head = (
        side_of(TABLES + sql, "snowflake") for sql in sides("create table c clone t at(offset => -«6→7»)")
    )
    assert review(saved(base, True), head, saved=True).diff.verdict == "changes"
