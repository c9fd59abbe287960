"""The ways in which dialects differ. Each dialect's values are in its folder under `dialects/`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from dbt_lineagex.sql.syntax import STANDARD_SYNTAX, Syntax

Precedence = Literal["column", "alias", "never"]
"""Which wins when a bare name may be an input column or a select alias. `never` sees no aliases."""

Naming = Literal["function", "text", "upper_text", "packed_text", "printed", "printed_bare", "numbered"]
"""In that order, `Sum(t.a  +  1)` is called `sum`, `Sum(t.a + 1)`, `SUM(T.A + 1)`, `SUM(T.A+1)`,
`sum((t.a + 1))`, `sum((a + 1))`, or after its position."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@cache
def _usual_names(synonyms: str) -> dict[str, str]:
    groups = (group.split(" = ") for group in synonyms.split(", "))
    return {name: group[0] for group in groups for name in group}


NILADIC = words(
    "current_catalog current_date current_role current_schema current_time current_timestamp current_user"
    " localtime localtimestamp session_user system_user user"
)
"""The standard's functions that need no brackets."""


class Traits(Struct, frozen=True, eq=False):
    """Each trait is named for the one behaviour that it controls. No code tests a dialect's name."""

    # The dialect itself

    name: str
    other_names: tuple[str, ...] = ()
    """What dbt adapters and database URLs call it."""
    relative_of: str = ""
    """The dialect whose folder and grammar it shares."""
    parsed_as: str | None = None
    """sqlglot's dialect for it, if that isn't the one of the same name. The generic one has an empty name."""
    inherits_functions_of: tuple[str, ...] = ()
    """The folders whose `functions.txt` its own adds to."""
    syntax: Syntax = STANDARD_SYNTAX

    # Names

    fold: Literal["lower", "upper", "keep"] = "keep"
    """What becomes of an unquoted name."""
    exact_columns: bool = False
    """Column names, aliases and CTE names that differ in case once folded are different names."""
    exact_tables: bool = False
    """The same holds for the names of tables, schemas and databases."""
    exact_functions: Literal["", "users", "most"] = ""
    """Whose names are case-sensitive: the user's functions, or all but those of standard SQL."""
    folds_quoted_tables: bool = False
    """A table's name is folded even when dbt quotes it."""
    may_fold_quoted: bool = False
    """An account can be set to fold quoted names too, as by Snowflake's QUOTED_IDENTIFIERS_IGNORE_CASE."""
    folds_quoted: bool = False
    """It is taken to be set so."""
    dbt_quotes_names: bool = True
    """Its dbt adapter quotes the names of relations and of seeds' columns, unless told not to."""
    max_name_bytes: int = 0
    """A longer name is cut."""
    has_databases: bool = True
    default_schema: str = "public"
    system_schemas: Mapping[str, str] = field(default_factory=dict)
    """The schema of unqualified system tables, by the lower-case prefix of their names."""

    # What a name in an expression can mean

    pseudo_columns: frozenset[str] = NILADIC
    """Names that have no source, unless a relation has a column of that name."""
    whole_row: bool = False
    """A relation's alias is a value."""
    row_hides: Literal["nothing", "aliases", "columns"] = "nothing"
    """What loses to that value by having its name: select aliases and outer columns, or any column too."""
    dotted_fields: bool = False
    """`a.b` may be field b of column a."""
    exact_fields: bool = False
    """It may also be a key of JSON, whose case counts although it has no quotes."""
    field_pattern: str = "_field_{}"
    """The name of a struct's field that is given none, by its position from 1."""
    columns_name_fields: bool = True
    """The fields of `struct(a, t.b)` are called `a` and `b`."""
    tuples_name_fields: bool = False
    """So are those of `(a, t.b)`."""
    fields_by_name: bool = False
    """A UNION, a CASE or a cast pairs up the fields of structs by their names, and not by position."""
    composite_types: bool = False
    """A type of the user's may have fields, which `unnest` gives as columns. `a(t)` may mean `t.a`."""
    properties: frozenset[str] = frozenset()
    """The properties of built-in types: `a.lat` shows that an undescribed table has a column a."""
    packages: tuple[str, ...] = ()
    """Prefixes of the built-in packages, whose functions need no brackets and so look like columns."""
    quoted_strings: bool = False
    """A double-quoted name that no relation has is a string."""
    first_match: bool = False
    """A name that several relations have means the first, and is no error."""
    allows_same_twice: bool = False
    """A name is not ambiguous if all that have it are the same column, as after `SELECT a, *`."""
    retries_outward: bool = False
    """What fails in a subquery is tried in the query around it, as `t.a` is where the inner t has no `a`."""
    identifier_clause: bool = False
    """`IDENTIFIER('a')` is a name."""
    dollar_columns: bool = False
    """`$1` is the first column."""
    in_table: bool = False
    """`a IN t` may name a table."""

    # Where select aliases are seen

    alias_in_select: Precedence = "never"
    alias_in_join: Precedence = "never"
    alias_in_where: Precedence = "never"
    alias_in_group: Precedence = "column"
    alias_in_having: Precedence = "column"
    alias_in_qualify: Precedence = "column"
    alias_in_order: Precedence = "column"
    """Inside an ORDER BY expression. A key that is a bare name always takes the alias first."""
    alias_in_subqueries: bool = False
    """A subquery in the select list sees the earlier aliases, although other items don't."""
    alias_in_aggregates: bool = False
    """Where an alias wins over a column, it does so even in an aggregate's arguments."""
    alias_in_group_expressions: bool = True
    """`GROUP BY x + 1` sees the alias x, and not only `GROUP BY x`."""
    window_alias_wins: bool = False
    """In QUALIFY the alias of a window function wins over a column, although other aliases don't."""
    alias_hides_table: bool = False
    """Where an alias wins, `q.b` is the field of an output `q` that has one, even beside a table `q`."""
    grouped_first: bool = False
    """In HAVING a column that is grouped by wins over an alias."""
    output_settles_group_key: bool = True
    """`SELECT t.id FROM t, u GROUP BY id` means the output, although both tables have an id."""
    forward_aliases: bool = False
    """A select item sees the aliases after it: `SELECT b + 1, a AS b`."""
    aliases_anywhere: bool = False
    """Any expression can be given an alias: `SELECT (a + 1 AS b) * b`."""
    alias_qualifier: str = ""
    """A qualifier that makes a name mean a select alias."""
    group_ordinals: bool = True
    group_all_skips: Literal["nothing", "constants", "dependants"] = "nothing"
    """The subqueries that are no keys of GROUP BY ALL: uncorrelated ones, or any that read only its keys."""

    # What the engine is sure to refuse

    checks_unused: bool = True
    """A mistake is one even in a CTE or a named window that nothing uses."""
    known_grammar: bool = True
    """If not, no mistake in syntax or grouping is certain."""
    omitted_values: bool = False
    """`VALUES (1, , 3)` leaves a value out."""
    clauses_in_any_order: bool = False
    """WHERE may follow GROUP BY or ORDER BY."""
    ungrouped_columns: Literal["refused", "by_key", "by_dependence", "allowed"] = "refused"
    """A grouped key stands for the rest of its table. `by_dependence` follows equalities and views too."""

    # Calls

    json_arrow: bool = False
    """`->` is a JSON operator, even where it looks like a lambda."""
    method_calls: bool = False
    """`a.f()` is `f(a)`."""
    only_class_functions: bool = False
    """Any function of the user's is a class, which sees no table but what it is passed."""
    infers_aggregates: bool = False
    """In a grouped query, an unknown function of a column that is no key must be an aggregate."""
    lossy_text_casts: bool = False
    """A cast to text without a length may cut a value, or give it another collation."""

    # Spellings that mean the same

    synonyms: str = ""
    """Names of one type or function, as in `INT = INTEGER = INT4, COALESCE = IFNULL`."""
    colon_casts: bool = False
    """`a::int` is `CAST(a AS int)`."""
    trailing_commas: bool = False
    """A select list may end with a comma."""
    truth_values: bool = True
    """TRUE and FALSE are conditions."""
    left_collation_wins: bool = False
    """`a = b` compares as the column `a` does, so it may differ from `b = a`."""

    # FROM and joins

    one_row_tables: frozenset[str] = frozenset(("dual",))
    """Built-in tables that are no source."""
    loose_comma: bool = False
    """A comma in FROM binds looser than JOIN, so ON and USING don't see what stands before it."""
    implicit_lateral: bool = False
    """A subquery in FROM sees the items before it without LATERAL."""
    using_in_place: bool = False
    """Under a star a USING key keeps its place on the left, and doesn't move to the front."""
    using_takes_first: bool = False
    """A USING key that a side has twice means the first, and is no error."""
    using_key_wins: bool = False
    """A USING key wins over a further table's column of its name."""
    using_leads_tables: bool = False
    """USING keys move to the front of `t.*` too, and even in a SEMI or ANTI join."""
    using_follows_table: bool = False
    """USING keys come in their table's order, and a RIGHT JOIN's star starts with its right side."""
    semi_join_columns: bool = False
    """The side of a SEMI or ANTI join that only filters can still be read."""
    pads_with_defaults: bool = False
    """An outer join may fill a row that has no match with zeros and empty strings, in place of nulls."""
    primary_key_only_sorts: bool = False
    """Rows may share a primary key."""
    path_unnest: bool = False
    """`FROM t, t.items` unnests a column."""
    unnest_structs: bool = False
    """An unnested array of structs gives one column per field."""
    alias_names_unnest: bool = False
    """In `FROM unnest(a) AS x` the column is called x too."""
    measures_last: bool = False
    """MATCH_RECOGNIZE's ALL ROWS lists the input as it is, and then the measures."""
    unpivot_value_first: bool = False
    """UNPIVOT's value column comes before its name column."""
    pivot_names: Literal["plain", "quoted", "identifiers"] = "plain"
    """A value `'a b'` gives the column `a b`, or `'a b'`; or `-1` gives `minus_1`."""

    # CTEs and set operations

    implicit_recursion: bool = False
    """A CTE can read itself without RECURSIVE."""
    forward_ctes: bool = False
    """A CTE can read a later one without RECURSIVE."""
    intersect_first: bool = True
    """INTERSECT binds tighter than UNION and EXCEPT."""

    # The select list

    assigns_aliases: bool = False
    """The select item `name = a` is `a AS name`."""
    except_patterns: bool = False
    """A string in a star's EXCEPT is a regular expression."""
    columns_per_item: bool = False
    """An item with COLUMNS(...) in it is repeated for each column. Otherwise they are all its arguments."""
    generators: bool = False
    """In a select list, `explode` and its like give several columns with names of their own."""
    unnest_in_select: bool = False
    """In a select list, `unnest` of a struct gives one column per field."""
    emitting_scripts: bool = False
    """In a select list, a call of a script gives the columns that its own EMITS declares."""

    # The names of outputs

    names_as_written: bool = False
    """`select ID` gives a column called `ID`, although the table calls it `id`."""
    unnamed: Naming = "text"
    """How an output without an alias is named."""
    unnamed_pattern: str = "_col{0}"
    values_pattern: str = "col{0}"
    """Both patterns are formatted with the position from 0, then from 1."""
    counts_unnamed: bool = False
    """The number in such a name counts only the outputs without one."""
    duplicate_pattern: str = ""
    """How a subquery's later columns of one name are renamed, given the name and a count."""
    qualifies_duplicates: bool = False
    """A star over a join calls a later column of the same name `alias.name`."""

    # Writes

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
    stores_duplicate_columns: bool = False
    """A table can be made from `SELECT a, a`: the later column is renamed."""
    replacing_drops_views: bool = False
    """When dbt replaces a relation, the views that read it are dropped."""
    seed_load: Literal["by_name", "by_position", "replace"] = "by_name"
    """How dbt loads a seed whose table exists: into the emptied table, or into a new one."""

    @property
    def spreads_elements(self) -> bool:
        """In `FROM unnest(a) AS e`, `e` is the element, and a struct's fields are columns beside it."""
        return self.path_unnest and self.unnest_structs

    @property
    def folder(self) -> str:
        return self.relative_of or self.name

    def relative(self, name: str, *other_names: str, **differences: Any) -> Traits:
        """A dialect so like this one that it needs no folder of its own."""
        return replace(self, name=name, other_names=other_names, relative_of=self.name, **differences)

    def stored(self, name: str, quoted: bool) -> str:
        """An identifier as the warehouse stores it: `Orders` is `orders` in Postgres."""
        quoted = quoted and not self.folds_quoted
        if not quoted and self.fold == "lower":
            # PostgreSQL folds only ASCII letters.
            name = name.lower() if name.isascii() else name.encode().lower().decode()
        elif not quoted and self.fold == "upper":
            name = name.upper()
        if self.max_name_bytes and len(name) * 4 > self.max_name_bytes:
            name = name.encode()[: self.max_name_bytes].decode(errors="ignore")
        return name

    def usual_name(self, name: str) -> str:
        """The first of the synonyms of an upper-case name."""
        return _usual_names(self.synonyms).get(name, name)

    def column_key(self, stored: str) -> str:
        """Equal for stored names that mean the same column."""
        return stored if self.exact_columns else stored.lower()

    def table_key(self, stored: str) -> str:
        return stored if self.exact_tables else stored.lower()
