"""Some engines name a column after its SQL. With SQL left out, only a real column may keep such a name."""

import pytest
from click.testing import CliRunner

from dbt_lineagex.cli.main import main

ITEM = "case when b = 'MARK' then 1 end"
TABLES = "create table t (a int, b varchar(9)); create table u (x int);"
EVERYWHERE = [
    f"create view v as select a as x from t union all select {ITEM} from t",
    f"create view v as select (select {ITEM} from t) as x",
    f"create view v (x) as select {ITEM} from t union all select a from t",
    f"create view v as with q (x) as (select {ITEM} from t) select x from q",
    f"create view v as select 1 as x union all select * from (select {ITEM} from t union select 2) q",
    f"insert into u select {ITEM} from t",
]
TWICE = f"select {ITEM}, {ITEM} from t"
PIVOT = "select * from t pivot (sum(a) for b in ('MARK'))"
CASES = [
    *((dialect, sql) for dialect in ("duckdb", "snowflake", "mysql", "databricks") for sql in EVERYWHERE),
    ("duckdb", f"insert into u by name select {ITEM} from t"),
    ("duckdb", f"create view v (x, y) as select * from ({TWICE}) union all select 1, 2"),
    ("duckdb", f"create view v (x) as select columns(*) + 1 from (select {ITEM} from t)"),
    ("duckdb", f"create view v (x) as from (select {ITEM} from t) natural full join (select {ITEM} from t)"),
    ("duckdb", f"create view v (x) as {PIVOT} union all select 1"),
    ("bigquery", f"create view v (x) as {PIVOT} union all select 1"),
    ("clickhouse", "create view v as select 1 as y union all select * apply(abs) from (select 'MARK')"),
]


def published(sql, dialect, out):
    arguments = ["sql", TABLES + sql, "--dialect", dialect, "--no-sql", "--out", str(out)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return result.output + (out / "lineage.json").read_text()


@pytest.mark.parametrize(("dialect", "sql"), CASES)
def test_sql_that_names_no_column_is_not_published(dialect, sql, tmp_path):
    text = published(sql, dialect, tmp_path)

    assert "unnamed" in text
    assert "MARK" not in text.upper()


def test_the_step_of_a_column_has_the_columns_name(tmp_path):
    text = published(f"create view v as select * from (select {ITEM} from t)", "duckdb", tmp_path)

    assert "MARK" in text
    assert "unnamed" not in text
