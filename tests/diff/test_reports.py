"""A review as a person reads it."""

import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from dbt_lineagex.data.lineage import Exposure
from dbt_lineagex.review.findings import Break, Diff
from dbt_lineagex.review.report.markdown import MARKER, markdown
from dbt_lineagex.review.report.sentences import break_words
from dbt_lineagex.review.report.terminal_text import text_lines
from tests.diff.support import diff_of


@pytest.fixture(scope="module")
def diff():
    reader = {"b": "select total,\n  gone\nfrom s.a"}
    found = diff_of(
        {"a": "select x + 1 as total, y as gone, z as old from raw.t where x > 0", **reader},
        {"a": "select x + 2 as total, z as new from raw.t where x > 1", **reader},
        exposures=(Exposure("exposure.p.board", "board", nodes=("model.p.b",)),),
    )
    return replace(found, base_ref="main", base_commit="0123456789")


def test_the_terminal_shows_each_change_before_and_after_with_its_reach(diff):
    text = re.sub(r"\x1b\[\d+m", "", "\n".join(text_lines(diff)))
    assert text.splitlines()[:18] == [
        "Changes from main (0123456) to the working tree",
        "",
        "~ s.a  models/a.sql",
        "    rows: filter changed",
        "      - where x > 0",
        "      + where x > 1",
        "      reaches s.b (rows)",
        "      reaches the exposure board",
        "    column total changed: formula",
        "      - x + 1",
        "      + x + 2",
        "      reaches s.b.total",
        "      reaches the exposure board",
        "    column old is now new; its values are the same",
        "    column gone removed",
        "      - y",
        "      fed s.b.gone",
        "      fed the exposure board",
    ]
    assert "Will not build\n    s.b at models/b.sql:2:3: " in text
    assert text.endswith(
        "dbt build -s a b\nVerdict: breaks (1 node changed, 1 will not build, 1 exposure reached)"
    )


def test_swapped_columns_of_a_union_are_shown_with_both_sides_sources():
    sql = "select x, y from raw.t union all select {} from raw.t"
    comment = markdown(diff_of({"a": sql.format("x, y")}, {"a": sql.format("y, x")}))
    assert "- raw.t.x\n" in comment
    assert "+ raw.t.x, raw.t.y\n" in comment


def test_of_a_long_formula_only_the_lines_around_the_change_are_shown():
    arms = "".join(f"\n    when {n} then {n}" for n in range(100))
    sql = f"select case x{arms}\n    end as a from raw.t"
    comment = markdown(diff_of({"a": sql}, {"a": sql.replace("then 90", "then 0")}))
    shown = [
        " ".join(line.split()) for line in comment.split("```diff\n")[1].split("```")[0].strip().splitlines()
    ]
    assert shown == [
        *("…", "when 88 then 88", "when 89 then 89"),
        *("- when 90 then 90", "+ when 90 then 0"),
        *("when 91 then 91", "when 92 then 92"),
    ]


def test_the_comment_leads_with_what_breaks(diff):
    comment = markdown(diff)
    assert comment.startswith(f"{MARKER}\n### Lineage review: breaks\n")
    assert comment.index("Will not build") < comment.index("```diff\n  - where x > 0\n  + where x > 1\n  ```")


def test_a_huge_review_fits_a_github_comment_and_says_what_it_left_out():
    def models(n):
        return {f"m{i}": f"select x + {n} || '{'é' * 100}' as a, y - {n} as b from raw.t" for i in range(300)}

    comment = markdown(diff_of(models(1), models(2)))
    assert 60_000 < len(comment.encode()) <= 65_536
    left_out = int(re.search(r"Left out, to fit a comment: (\d+) more findings", comment)[1])
    assert left_out + comment.count("\n- column") == 600
    assert comment.count("```") % 2 == 0


def test_users_text_stays_text():
    nasty = "a`b\n```\n<img src=x> [l](http://e.example) @team \x1b[2J"
    base = diff_of({"a": "select 1 as n"}, {"a": f"""select 1 as n, '{nasty}' as "{nasty}" """})
    diff: Diff = replace(
        base, base_ref=nasty, breaks=(Break(nasty, "missing_column", nasty, nasty),), notes=(nasty,)
    )

    html = MarkdownIt().render(markdown(diff))
    assert not re.search("<(img|a) ", html)
    assert "@team" not in re.sub("<code.*?</code>", "", html, flags=re.DOTALL)
    assert not any("\x1b[2J" in line or "\n" in line for line in text_lines(diff))


@pytest.mark.parametrize(
    ("node", "name"),
    [
        ("test.shop.positive_orders_amount.33ba60fb08", "the test positive_orders_amount"),
        ("unit_test.shop.orders.doubles", "the unit test orders.doubles"),
        ("exposure.shop.board", "the exposure board"),
        ("test.main.orders", "test.main.orders"),
    ],
)
def test_a_broken_test_or_exposure_goes_by_its_name(node, name):
    assert "".join(break_words(Break(node, "missing_column", "why", "a.yml", 3))) == f"{name} at a.yml:3: why"
