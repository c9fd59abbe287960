"""Which edits of plain SQL draw the warning that a join may duplicate rows, and what it says."""

import pytest
from click.testing import CliRunner

from dbt_lineagex.cli.main import main
from dbt_lineagex.data.project import Project, Script
from dbt_lineagex.review.reviewer import review
from dbt_lineagex.review.sides.side import Side
from tests.diff.support import commit, edit, run_diff, write

SCRIPT = """
create table orders (id int primary key, customer int, amount int, status text);
create table customers (id int primary key, name text);
create table tags (id int, tag text);
create view totals as select customer, sum(amount) as spent from orders group by customer;
create view copy as select * from totals;
create view wide as select o.id, o.amount, t.spent
    from orders o
    left join copy t on t.customer = o.customer;
create view latest as
    with ranked as (select *, row_number() over (partition by customer order by id) as rn from orders)
    select c.id, r.amount from customers c join ranked r on r.customer = c.id where r.rn = 1;
create view named as select o.id, c.name from orders o join customers c on c.id = o.customer;
create view listed as select c.name, o.amount from customers c left join orders o on o.customer = c.id;
create view tagged as select o.amount, t.tag from orders o join tags t on t.id = o.id;
create view big as select o.id, o.amount from orders o where o.amount > 9;
create view report as select sum(amount) as total, max(amount) as most, count(distinct id) as ids from wide;
create view doubled as select total * 2 as twice, most from report;
create view once as select sum(amount) as total from (select distinct id, amount from wide) as d;
create view visits as select id as customer, count(*) as n from tags group by id;
create view summary as select customer, t.spent, v.n from totals t left join visits v using (customer);
create table loaded (id int, amount int);
insert into loaded select id, amount from orders x;
"""


def review_of(*edits, more=""):
    edited = base = SCRIPT + more
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert edited.count(old) == 1
        edited = edited.replace(old, new)
    sides = (
        Project("duckdb", scripts=(Script("a.sql", text),), target_schema="s") for text in (base, edited)
    )
    return review(*map(Side, sides)).diff


@pytest.mark.parametrize(
    ("edits", "warned"),
    [
        (("group by customer", "group by customer, status"), "wide<totals"),
        (("group by customer", "group by rollup (customer)"), "wide<totals"),
        (("select customer, sum", "select customer % 2 as customer, sum"), "wide<totals"),
        (("select customer, sum", "select customer::boolean as customer, sum"), "wide<totals"),
        (("* from totals", "* from totals union all select 1, 1"), "wide<copy"),
        (("* from totals", "totals.* from totals, tags"), "copy wide<copy"),
        (("join copy t on", "join (select customer, amount as spent from orders) t on"), "wide<wide"),
        (("t.customer = o.customer", "t.customer >= o.customer"), "wide<wide"),
        (("partition by customer", "partition by customer, status"), "latest<latest"),
        (("row_number()", "rank()"), "latest<latest"),
        ((" where r.rn = 1", ""), "latest<latest"),
        (("(id int primary key, name", "(id int, name"), "listed<customers named<customers"),
        (("o where o.amount", "o left join tags using (id) where o.amount"), "big"),
        (("o where o.amount", "o, unnest([1, 2]) where o.amount"), "big"),
        (("orders o where", "tags t join orders o on o.id = t.id where"), "big"),
        (("from orders group", "from orders join tags using (id) group"), "totals"),
        (("orders x", "orders x join tags using (id)"), "loaded"),
        (("c.name from orders o", "c.name from orders o join tags t on t.id = o.id"), "named"),
    ],
)
def test_an_edit_draws_a_warning_in_these_nodes_with_these_causes(edits, warned):
    diff = review_of(*edits)
    found = ("<".join((one.node, *(cause.node for cause in one.causes))) for one in diff.duplications)
    assert (" ".join(sorted(found)).replace("s.", ""), diff.verdict) == (warned, "changes")


@pytest.mark.parametrize(
    "edits",
    [
        ("left join copy", "join copy"),
        ("group by customer", "group by all"),
        ("group by customer", "group by customer, abs(customer)"),
        ("orders group by customer", "orders where status = 'paid' group by customer, status"),
        ("copy t on t.customer = o.customer", "copy t using (customer)"),
        ("orders o join customers c on c.id", "orders o, customers c where c.id"),
        ("orders o join customers c on", "customers c join orders o on"),
        ("customers c left join orders o", "orders o right join customers c"),
        ("c.id where r.rn = 1", "c.id and r.rn == 1"),
        ("o where o.amount", "o join customers c on c.id = o.customer where o.amount"),
        ("o where o.amount", "o semi join tags using (id) where o.amount"),
        ("o.id, o.amount from orders o where", "o.amount from orders o where"),
        ("tags t on t.id = o.id", "tags t on t.id = o.id join tags u on u.id = o.id"),
        ("select customer, sum", "select customer as who, sum", "t.customer = o", "t.who = o"),
        ("from orders group", "from orders join customers c on c.id = customer group"),
        ("sum(amount) as spent from orders", "count(tag) as spent from orders join tags using (id)"),
        ("o where o.amount", "o left join tags t on t.id = o.id where t.id is null and o.amount"),
        ("t.customer = o.customer", "(t.customer, t.spent) = (o.customer, o.amount)"),
        ("r.rn = 1", "r.rn in (1)"),
        ("select customer, sum", "select customer::bigint as customer, sum"),
        ("c.id = o.customer", "c.id::text = o.customer::text"),
        ("group by customer", "group by nothing"),
        ("group by customer", "group by ("),
    ],
)
def test_an_edit_draws_no_warning(edits):
    assert review_of(*edits).duplications == ()


def test_a_join_that_was_one_to_one_inflates_only_the_sums_of_what_it_brings_in():
    sums = "create view sums as select sum(spent) as spent, sum(n) as visits from summary;"
    _, found = review_of("group by customer", "group by customer, status", more=sums).duplications
    assert (found.node, [cause.node for cause in found.causes]) == ("s.summary", ["s.totals"])
    assert [(one.node, one.columns, one.rows) for one in found.inflated] == [
        ("s.summary", (), False),
        ("s.sums", ("visits",), False),
    ]


def test_a_cause_names_the_finer_grain():
    [found] = review_of(
        "spent from orders group by customer", "spent, status from orders group by all"
    ).duplications
    assert found.causes[0].summary.endswith("have one row per customer, only one row per customer, status")


def test_a_cause_names_the_row_number_and_not_the_filter_that_reads_it():
    [found] = review_of("partition by customer", "partition by customer, status").duplications
    assert found.causes[0].summary == "its row_number() changed"


def test_a_new_join_is_not_taken_for_an_old_one_with_the_same_condition():
    both = """
        create view both_ways as with counted as (select id, count(*) as n from tags group by id)
        select o.id, n from orders o left join counted on counted.id = o.id;
    """
    diff = review_of("left join counted", "left join tags on tags.id = o.id left join\ncounted", more=both)
    [found], [change] = diff.duplications, diff.nodes_changed
    assert found.is_new
    assert [found.join.text, *(row.after.text for row in change.rows)] == [
        "left join tags on tags.id = o.id"
    ] * 2


def test_only_what_adds_up_the_repeated_rows_is_inflated():
    [found] = review_of("group by customer", "group by customer, status").duplications
    assert (found.path, found.line, found.lost_keys, found.causes[0].line) == ("a.sql", 9, (("id",),), 5)
    assert [(one.node, one.columns, one.rows) for one in found.inflated] == [
        ("s.wide", (), True),
        ("s.report", ("total",), False),
        ("s.doubled", ("twice",), False),
    ]


@pytest.mark.parametrize(
    "change",
    [["group by customer", "group by customer, status"], ["(id int primary key, name", "(id int, name"]],
)
@pytest.mark.parametrize("options", [[], ["--no-sql"]])
def test_a_saved_base_has_its_keys(tmp_path, monkeypatch, change, options):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"sql/a.sql": SCRIPT})
    CliRunner().invoke(
        main, ["sql", "sql", "--dialect", "duckdb", "--out", "base", *options], catch_exceptions=False
    )
    edit(tmp_path, {"sql/a.sql": change})
    done = run_diff(tmp_path, "--base", "base", "--sql", "sql", "--dialect", "duckdb")
    assert "this join was to one, and no longer is" in done.stdout, done.output


def test_without_sql_the_warning_quotes_none(tmp_path):
    commit(tmp_path, {"sql/a.sql": SCRIPT})
    edit(tmp_path, {"sql/a.sql": ["group by customer", "group by customer, status || 'hush'"]})
    done = run_diff(tmp_path, "main", "--sql", "sql", "--dialect", "duckdb", "--no-sql")
    stored = (tmp_path / "target/lineage/lineage_diff.json").read_text()
    assert "wide at sql/a.sql:9: this join was to one, and no longer is\n" in done.stdout
    assert [text for text in ("hush", "left join") if text in stored + done.stdout] == []


def test_trace_shows_grains_and_joins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"a.sql": SCRIPT})
    CliRunner().invoke(main, ["sql", "a.sql", "--dialect", "duckdb"], catch_exceptions=False)
    wide, tagged = (
        CliRunner().invoke(main, ["trace", f"{name}.amount", "--rows"]).stdout for name in ("wide", "tagged")
    )
    assert "      to one, by GROUP BY in public.totals\n" in wide
    assert "  public.wide\n    one row per id, by the primary key constraint of public.orders\n" in wide
    assert "      not known to be to one\n" in tagged


FLAGGED = """
create view flagged as select *, row_number() over (partition by id order by tag) = 1 as is_latest from tags;
create view passed as select id, tag, is_latest as is_current from flagged;
create view picked as select id, tag from passed where is_current;
create view by_view as select o.id, p.tag from orders o left join picked p using (id);
create view by_on as select o.id, f.tag from orders o left join flagged f on f.id = o.id and f.is_latest;
create view known as select id, true as is_known from tags union select customer, true from orders;
create view marked as select o.id, is_known from orders o left join known using (id);
"""


@pytest.mark.parametrize(
    ("edits", "warned"),
    [
        ((" where is_current", ""), "by_view<picked"),
        ((" and f.is_latest", ""), "by_on<by_on"),
        (("partition by id", "partition by id, tag"), "by_on<flagged by_view<flagged"),
        (("= 1 as is_latest", "<= 2 as is_latest"), "by_on<flagged by_view<flagged"),
        (("= 1 as is_latest", "< 2 as is_latest"), ""),
        (("tags union", "tags union all"), "marked<known"),
    ],
)
def test_a_flag_or_a_constant_column_hides_no_duplicates(edits, warned):
    found = review_of(*edits, more=FLAGGED).duplications
    named = ("<".join((one.node, *(cause.node for cause in one.causes))) for one in found)
    assert " ".join(sorted(named)).replace("s.", "") == warned


@pytest.mark.parametrize(
    ("query", "warns"),
    [
        ("select distinct o.id, o.amount from {}", False),
        ("with j as (select o.id, spent from {}) select distinct id from j where spent > 0", False),
        ("select name from customers c where exists (select 1 from {} where o.customer = c.id)", False),
        ("select id in (select o.customer from {}) as has_ordered from customers", False),
        ("select distinct o.id, spent from {}", True),
        ("select distinct o.id, count(*) over () as n from {}", True),
        ("select distinct o.id from {} group by 1 having count(*) = 1", True),
        ("select name from customers where exists (select 1 from {} having count(*) > 9)", True),
        ("select name from customers where id in (select row_number() over () from {})", True),
        ("with j as (select o.id from {}) select id from j where id in (select id from j)", True),
    ],
)
def test_repeats_that_distinct_or_exists_absorbs_draw_no_warning(query, warns):
    more = f"create view v as {query.format('orders o join totals t on t.customer = o.customer')};"
    found = review_of("group by customer", "group by customer, status", more=more).duplications
    assert any(one.node == "s.v" for one in found) is warns
