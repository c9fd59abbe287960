"""The ways in which dialects differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Precedence = Literal["column", "alias", "never"]
"""Which wins when a bare name may be an input column or a select alias. `never` sees no aliases."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NILADIC = words(
    "current_catalog current_date current_role current_schema current_time current_timestamp current_user"
    " localtime localtimestamp session_user system_user user"
)


@dataclass(frozen=True)
class Traits:
    name: str
    grammar: str
    """sqlglot's name for the dialect, or ours for a grammar in this package."""

    fold: Literal["lower", "upper", "keep"] = "keep"
    """What becomes of an unquoted name."""
    exact_columns: bool = False
    """Column names, aliases and CTE names that differ in case once folded are different names."""
    exact_tables: bool = False
    max_name_bytes: int = 0
    has_databases: bool = True
    default_schema: str = "public"
    system_schemas: Mapping[str, str] = field(default_factory=dict)
    """The schema of unqualified system tables, by the lower-case prefix of their names."""

    pseudo_columns: frozenset[str] = NILADIC
    """Names that have no source, unless a relation has a column of that name."""
    alias_in_select: Precedence = "never"
    alias_in_where: Precedence = "never"
    alias_in_group: Precedence = "column"
    alias_in_having: Precedence = "column"
    alias_in_qualify: Precedence = "column"
    alias_in_join: Precedence = "never"
    alias_in_subqueries: bool = False
    """A subquery in the select list sees the earlier aliases, although other items don't."""
    grouped_first: bool = False
    """In HAVING a column that is grouped by wins over an alias."""
    alias_in_aggregates: bool = False
    """Where an alias wins over a column, it does so even in an aggregate's arguments."""
    alias_in_order: Precedence = "column"
    """Inside an ORDER BY expression. A key that is a bare name always takes the alias first."""
    alias_qualifier: str = ""
    """A qualifier that makes a name mean a select alias."""
    group_ordinals: bool = True
    whole_row: bool = False
    """A relation's alias is a value."""
    dotted_fields: bool = False
    """`a.b` may be field b of column a."""
    properties: frozenset[str] = frozenset()
    """Those of built-in types: `a.lat` shows that an undescribed table has a column a."""
    packages: tuple[str, ...] = ()
    """Prefixes of the built-in packages, whose functions need no brackets and so look like columns."""
    using_in_place: bool = False
    """Under a star a USING key keeps its place on the left, and doesn't move to the front."""
    using_follows_table: bool = False
    """USING keys come in their table's order, and a RIGHT JOIN's star starts with its right side."""
    semi_join_columns: bool = False
    """The side of a SEMI or ANTI join that only filters can still be read."""
    implicit_recursion: bool = False
    """A CTE can read itself without RECURSIVE."""
    forward_ctes: bool = False
    """A CTE can read a later one without RECURSIVE."""
    quoted_strings: bool = False
    """A double-quoted name that no relation has is a string."""
    first_match: bool = False
    """A name that several relations have means the first, and is no error."""
    duplicate_pattern: str = ""
    """How a subquery's later columns of one name are renamed, given the name and a count."""
    qualifies_duplicates: bool = False
    """A star over a join calls a later column of the same name `alias.name`."""
    intersect_first: bool = True
    """INTERSECT binds tighter than UNION and EXCEPT."""
    json_arrow: bool = False
    """`->` is a JSON operator, even where it looks like a lambda."""
    method_calls: bool = False
    """`a.f()` is `f(a)`."""
    identifier_clause: bool = False
    """`IDENTIFIER('a')` is a name."""
    except_patterns: bool = False
    """A string in a star's EXCEPT is a regular expression."""
    in_table: bool = False
    """`a IN t` may name a table."""
    columns_per_item: bool = False
    """An item with COLUMNS(...) in it is repeated for each column. Otherwise they are all its arguments."""
    word_arguments: Mapping[str, int] = field(default_factory=dict)
    """The position of a bare word such as a date part, in calls where sqlglot takes it for a column."""
    dollar_columns: bool = False
    """`$1` is the first column."""
    loose_comma: bool = False
    """A comma in FROM binds looser than JOIN, so ON and USING don't see what stands before it."""
    implicit_lateral: bool = False
    """A subquery in FROM sees the items before it without LATERAL."""
    file_readers: tuple[str, ...] = ()
    """Prefixes of the table functions that read a file, which is then a relation of its own."""
    one_row_tables: frozenset[str] = frozenset(("dual",))
    target_in_from: bool = False
    """UPDATE and DELETE may name their target again in FROM or USING, and mean the same rows."""
    sequential_assignments: bool = False
    """In an UPDATE of one table, an assignment reads the values that earlier ones have set."""
    output_into_table: bool = False
    """What a write returns INTO goes to a table, and not to variables."""
    partitions_are_columns: bool = False
    """An INSERT's PARTITION clause names columns, and not partitions."""
    short_inserts: bool = False
    """An INSERT without a column list may fill just the first columns."""
    path_unnest: bool = False
    """`FROM t, t.items` unnests a column."""
    unnest_structs: bool = False
    """An unnested array of structs gives one column per field."""
    generators: bool = False
    """In a select list, `explode` and its like give several columns with names of their own."""
    unnest_in_select: bool = False
    """In a select list, `unnest` of a struct gives one column per field."""
    measures_last: bool = False
    """MATCH_RECOGNIZE's ALL ROWS lists the input as it is, and then the measures."""
    unpivot_value_first: bool = False
    pivot_names: Literal["plain", "quoted", "identifiers"] = "plain"
    """A value `'a b'` gives the column `a b`, or `'a b'`; or `-1` gives `minus_1`."""
    infers_aggregates: bool = False
    """In a grouped query, an unknown function of a column that is no key must be an aggregate."""
    emitting_scripts: bool = False
    """In a select list, a call of a script gives the columns that its own EMITS declares."""
    unnamed: Literal["postgres", "text", "upper_text", "packed_text", "numbered", "duckdb", "spark"] = "text"
    """How an output without an alias is named."""
    unnamed_pattern: str = "_col{0}"
    assigns_aliases: bool = False
    """The select item `name = a` is `a AS name`."""
    counts_unnamed: bool = False
    """The number in such a name counts only the outputs without one."""
    values_pattern: str = "col{0}"
    """Both patterns are formatted with the position from 0, then from 1."""
    table_functions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The output columns of built-in table functions. None listed means one, named after the alias,
    and `-` means none."""

    def stored(self, name: str, quoted: bool) -> str:
        """An identifier as the warehouse stores it: `Orders` is `orders` in Postgres."""
        if not quoted and self.fold == "lower":
            # PostgreSQL folds only ASCII letters.
            name = name.lower() if name.isascii() else name.encode().lower().decode()
        elif not quoted and self.fold == "upper":
            name = name.upper()
        if self.max_name_bytes and len(name) * 4 > self.max_name_bytes:
            name = name.encode()[: self.max_name_bytes].decode(errors="ignore")
        return name

    def column_key(self, stored: str) -> str:
        """Equal for stored names that mean the same column."""
        return stored if self.exact_columns else stored.lower()

    def table_key(self, stored: str) -> str:
        return stored if self.exact_tables else stored.lower()
