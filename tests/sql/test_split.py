import random
import re

import pytest

from dbt_lineagex.sql.dialects import every_dialect, traits_of
from dbt_lineagex.sql.script.script_reader import read_statement
from dbt_lineagex.sql.script.split import split


def texts(script, dialect="postgres"):
    return [piece.text for piece in split(script, traits_of(dialect))]


@pytest.mark.parametrize(
    ("dialect", "statement"),
    [
        ("postgres", "select 'a;''b', \"c;\" /* ; /* ; */ ; */ -- ;\n, 1"),
        ("postgres", r"select E'a\';', 'b\', a$b$c, $1"),
        ("postgres", "create function f() returns int as $f$ select $$;$$; 'x $f$ language sql"),
        ("postgres", "create function f() returns int as 'begin;\nselect 1;\nend' language sql"),
        (
            "postgres",
            "create function f() returns int begin atomic select case when a then 1 end; select 2; end",
        ),
        ("postgres", "create rule r as on insert to t do also (insert into a values (1); notify t)"),
        ("postgres", "select a\n/\nb, \ngo\nfrom t"),
        ("postgres", "select '{{1,2},{3,4}}'::int[]"),
        ("mysql", "select 'a\\';', \"b;\", `c;` # ;\n, 1--1"),
        ("mysql", "create definer=`a`@`b` procedure p() begin if a then select 1; end if; begin end; end"),
        ("sqlite", "create trigger t after insert on a begin update b set [x;] = 1; delete from c; end"),
        ("bigquery", "select '''a';\n''', r\"\"\";\"\"\", `p-q.d;` # ;\n, 1"),
        ("bigquery", "create procedure d.p() begin declare x int64; while x do select 1; end while; end"),
        ("snowflake", "select $$;$$, 'a\\';' // ;\n, $1"),
        ("oracle", "select q'[it's;]', nq'!';!' from dual"),
        ("tsql", "select [a;]]b], N';' from t"),
        ("databricks", 'select r\'\\\', "a\\";"'),
    ],
)
def test_a_semicolon_in_a_quote_comment_or_body_ends_nothing(dialect, statement):
    assert texts(f"{statement};\nselect 2", dialect) == [statement, "select 2"]


@pytest.mark.parametrize("separator", ["GO", "go 2", "  Go -- done", "/"])
@pytest.mark.parametrize("dialect", ["postgres", "tsql", "oracle"])
def test_go_and_slash_lines_separate_statements(dialect, separator):
    script = f"select 1\n{separator}\nselect 2;\n{separator}\nselect 3\n{separator}"
    assert texts(script, dialect) == ["select 1", "select 2", "select 3"]


@pytest.mark.parametrize(
    ("dialect", "body", "end"),
    [
        ("tsql", "create or alter procedure p as select 1; create table #t (a int); select 2", "GO"),
        ("oracle", "create or replace package body p is x number; procedure q is begin null; end; end;", "/"),
        ("oracle", "declare x number; begin insert into t values (x); end;", "/"),
        ("exasol", "create python3 scalar script s.f(a int) returns int as\n# it's; python\nreturn 1", "/"),
    ],
)
def test_a_procedure_runs_to_its_closing_line(dialect, body, end):
    assert texts(f"{body}\n{end}\nselect 9", dialect) == [body, "select 9"]


def test_delimiter_changes_what_ends_a_statement():
    script = "DELIMITER $$\ncreate procedure p() begin select ';$$'; end$$\ndelimiter ;\nselect 1;select 2"
    assert texts(script, "mysql") == ["create procedure p() begin select ';$$'; end", "select 1", "select 2"]


@pytest.mark.parametrize(
    ("dialect", "lines"),
    [
        ("postgres", "\\set ON_ERROR_STOP on\n\\echo it's here\n\\copy t from stdin\nit's;\n\\.\n"),
        ("oracle", "SET ECHO OFF\nPROMPT it's here\nREM don't\n@other.sql\n"),
        ("tsql", ":setvar db shop\n"),
        ("sqlite", ".mode csv\n.import 'a.csv t\n"),
    ],
)
def test_lines_for_the_client_are_skipped(dialect, lines):
    assert texts(f"{lines}select 1;\n{lines}select 2", dialect) == ["select 1", "select 2"]


def test_copy_data_is_not_sql_and_backslash_g_ends_a_query():
    script = "COPY t (a) FROM stdin;\nit's; $$\n\\.\nselect 1 \\gset\nselect 2"
    assert texts(script) == ["COPY t (a) FROM stdin", "select 1", "select 2"]


def test_tsql_needs_no_semicolons():
    statements = [
        "set nocount on",
        "if exists (select 1 from t)",
        "drop table if exists x",
        "else",
        "begin",
        "create table x (a int references t on delete set null)",
        "end",
        "insert x select 1 union all select case when a = 1 then 1 else 2 end from t with (nolock)",
        "select a from t order by a offset 1 rows fetch next 1 rows only",
        "insert into x values (1)",
        "select 2",
        "update x set a = 1 from x inner merge join t on 1 = 1",
        "set @a = 1",
        "alter table x drop column a",
        "alter table x add foreign key (b) references t on update set null on delete cascade",
        "drop table x",
        "with c (a) as (select 1) insert into x select a from c",
        "grant select, update on x to u with grant option",
        "create view v as with c as (select 1 a) select a from c",
        "merge x using t on 1 = 1 when matched then update set a = 1 when not matched then insert values (1)",
    ]
    assert texts("\n".join(statements), "tsql") == statements


@pytest.mark.parametrize("opening", ["EXECUTE STATEMENT SET BEGIN", "BEGIN STATEMENT SET;"])
def test_a_statement_set_gives_its_inserts(opening):
    inserts = ["insert into a select 1", "insert into b select 2"]
    assert texts(f"{opening}\n{inserts[0]};\n{inserts[1]};\nEND;", "flink")[1:3] == inserts


@pytest.mark.parametrize("opener", ["'", '"', "$$", "$tag$", "/*"])
@pytest.mark.parametrize("later", ["select 'a', \"b\" from t", "select '', '%' from t", "select 1"])
def test_an_unclosed_quote_costs_only_its_statement(opener, later):
    pieces = split(f"select 'x';\nselect {opener}oops\nfrom t;\n{later};\n{later};", traits_of("postgres"))
    assert [(piece.line, piece.flaw) for piece in pieces] == [(1, ""), (2, "unclosed"), (4, ""), (5, "")]


def test_a_missing_semicolon_before_create_costs_nothing():
    assert texts("create view a as select 1\n\ncreate view b as select 2") == [
        "create view a as select 1",
        "create view b as select 2",
    ]


def test_a_file_of_comments_has_no_statements():
    assert texts("-- one\n/* two; */\n;;\n") == []


FRAGMENTS = re.split(
    " +",
    "' '' \" ` [ ] $$ $a$ /* */ /*!50001 -- # // \\ \\. ; ; ; ( ) , . < > {{ = - q'[ ''' E' é @v \n \n \n"
    " GO / DELIMITER begin end case create table view procedure function as select from with insert"
    " into update set alter add drop column rename to like comment on is use exec declare array t a"
    " copy\tt\tfrom\tstdin create\ttable\tt( alter\ttable\tt create\tview\tv\tas",
)


def check_random_scripts(seed, count):
    """Each piece is a stretch of the script at its stated place, in order, and reading it never raises."""
    chance = random.Random(seed)
    dialects = sorted(traits.name for traits in every_dialect())
    for _ in range(count):
        script = "".join(chance.choice(FRAGMENTS) + chance.choice(("", " ", " ")) for _ in range(40))
        traits = traits_of(chance.choice(dialects))
        line_starts = [0, *(offset + 1 for offset, char in enumerate(script) if char == "\n")]
        done = 0
        for piece in split(script, traits):
            start = line_starts[piece.line - 1] + piece.column - 1
            assert start >= done and piece.text, (traits.name, script)
            assert "/*!" in script or script.startswith(piece.text, start), (traits.name, script)
            done = start + len(piece.text)
            read_statement(piece, traits)


def test_random_scripts_split_into_their_own_text():
    check_random_scripts(seed=1, count=2000)


@pytest.mark.parametrize("following", ["  insert into k select 1", "with c as (select 1) select * from c"])
def test_a_verb_that_begins_a_line_ends_ddl_without_a_semicolon(following):
    assert texts(f"truncate k\n{following};") == ["truncate k", following.strip()]


@pytest.mark.parametrize(
    "statement",
    [
        "alter publication p\n  drop table t",
        "grant\n  select on t to u",
        "create policy p on t for\n  select using (true)",
        "create table t as\n  with d as (\n  delete from u returning a)\n  select a from d",
        "create table t (\n  select 1)",
    ],
)
def test_a_verb_that_belongs_to_the_statement_does_not_end_it(statement):
    assert texts(f"{statement};") == [statement]
