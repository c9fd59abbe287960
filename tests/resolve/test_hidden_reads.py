"""SQL in a string, and statements about a whole table, read columns that the query itself doesn't name."""

import pytest

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.query.index import Index
from dbt_lineagex.query.unused import unused
from tests.diff.support import side


@pytest.mark.parametrize(
    ("dialect", "sql", "unread", "is_sure"),
    [
        ("postgres", "select query_to_xml('select x from raw.t where y > 0', true, true, '')", "z", True),
        ("postgres", "select pg_catalog.table_to_xml('raw.t'::regclass, true, true, '')", "", True),
        ("postgres", "select word from ts_stat($$select to_tsvector(x) from raw.t$$)", "y z", True),
        ("postgres", "select a from connectby('raw.t', 'x', 'y', '1', 0) c (a int, b int, c int)", "", False),
        ("postgres", "select query_to_xml(current_setting('my.query'), true, true, '')", "x y z", False),
        ("postgres", "select schema_to_xml('raw', true, true, '')", "x y z", False),
        ("postgres", "select x from raw.t where where", "x y z", False),
        ("duckdb", "summarize raw.t", "", False),
        ("duckdb", "select min from (summarize with c as (from raw.t) select x from c)", "", False),
        ("duckdb", "select bin from histogram(raw.t, x)", "", False),
        ("duckdb", "select histogram(x) from raw.t", "y z", True),
        ("clickhouse", "select dictGet('raw.t', 'x', 1)", "", False),
        ("tsql", "select rank from containstable(raw.t, x, 'a') c", "", False),
        ("oracle", """select dbms_xmlgen.getxml('select "x" from "raw"."t"') from dual""", "y z", True),
        ("snowflake", """select * from table(to_query('select "x" from "raw"."t"'))""", "y z", True),
    ],
)
def test_unused_leaves_them_out_or_says_that_it_cant_tell(dialect, sql, unread, is_sure):
    answer = unused(Index(analyze(side({"m": sql}, {"t": "x y z"}, dialect).project)))
    assert [name for node in answer.unused for name in node.columns] == unread.split()
    assert answer.may_be_incomplete is not is_sure
