"""Reading SQL text without a parser: its layout, and the names in it."""

import pytest

from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.mentions import names_in, table_offset
from dbt_lineagex.sql.names import search_path, split_name
from dbt_lineagex.sql.normalise import normalised, one_line


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("postgres", " a -- it's\n  + /* b /* c */ d */ 'e  -- f'\n", "a + 'e  -- f'"),
        ("postgres", "$x$a  b$x$  ||  '\\'  ||  'c  d'", "$x$a  b$x$ || '\\' || 'c  d'"),
        ("postgres", "a  #  b", "a # b"),
        ("bigquery", "a # note\n+ 'it\\'s  so'", "a + 'it\\'s  so'"),
        ("snowflake", "a // note\n+ b", "a + b"),
        ("tsql", "[a  -- b]  + c", "[a  -- b] + c"),
    ],
)
def test_one_line_follows_the_dialects_quotes_and_comments(dialect, text, expected):
    assert one_line(text, traits_of(dialect).syntax) == expected


def test_only_comments_layout_and_the_case_of_bare_words_are_normalised():
    assert normalised("Sum( a ) -- it's\n+ 'b'") == normalised("sum(A)+'b'")
    assert len({normalised(text) for text in ("'b'", "'B'", '"b"', '"B"', "b")}) == 5


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('"a.b".c', [("a.b", True), ("c", False)]),
        ('"a""b".`c``d`.[e]]f]', [('a"b', True), ("c`d", True), ("e]f", True)]),
        ('sales . "Order Lines" ', [("sales", False), ("Order Lines", True)]),
        ("shop..orders", [("shop", False), ("", False), ("orders", False)]),
        ("t.[0] total", [("t", False), ("[0] total", False)]),
    ],
)
def test_a_dotted_name_is_split_outside_of_its_quotes(text, parts):
    assert split_name(text) == parts


def test_a_search_path_is_folded_and_has_no_schema_for_the_user():
    assert search_path('"$user", Sales, shop."A,b"', traits_of("postgres")) == ("sales", "A,b")


def test_comments_and_strings_mention_no_name():
    syntax = traits_of("mysql").syntax
    assert list(names_in("`a b` > \"c\" /* d */ or e = 'f\\'g'", syntax)) == ["a b", "or", "e"]
    sql = "select 'from t' -- from t\nfrom s.`T`"
    assert table_offset(sql, "t", syntax) == sql.index("`T`")
