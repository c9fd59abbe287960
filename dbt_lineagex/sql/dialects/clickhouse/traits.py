from dbt_lineagex.sql.syntax import Syntax, escaped
from dbt_lineagex.sql.traits import NILADIC, Traits, words

CLICKHOUSE = Traits(
    "clickhouse",
    function_tables=("clickhouse",),
    syntax=Syntax(
        strings=(escaped("'"),),
        dollar_quotes=True,
        line_comment="--|#[ !]",
        nested_comments=True,
        optional_types=True,
        inline_indexes=True,
        as_copies_table=True,
        comment_after_query=True,
    ),
    exact_columns=True,
    exact_tables=True,
    has_databases=False,
    default_schema="default",
    pseudo_columns=NILADIC
    | words("_part _part_index _part_offset _partition_id _sample_factor _table _file _path _shard_num"),
    dotted_fields=True,
    first_match=True,
    in_table=True,
    alias_in_select="alias",
    alias_in_join="column",
    alias_in_where="alias",
    alias_in_group="alias",
    alias_in_having="alias",
    alias_in_qualify="alias",
    alias_in_order="alias",
    alias_in_aggregates=True,
    forward_aliases=True,
    aliases_anywhere=True,
    using_in_place=True,
    semi_join_columns=True,
    except_patterns=True,
    values_pattern="c{1}",
    qualifies_duplicates=True,
)

DIALECTS = [CLICKHOUSE]
