"""The input: relations as a project declares them, with nothing resolved yet."""

from typing import Any, Literal

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.grain import UniqueKey
from dbt_lineagex.data.lineage import (
    About,
    BuildInputs,
    Exposure,
    Freshness,
    Function,
    NestedField,
    Node,
    NodeKind,
    Reader,
    Statement,
)


class Name(Data, frozen=True, array_like=True):
    """A relation's name as the warehouse stores it: unquoted, its case already folded. "" is no part."""

    database: str
    schema: str
    table: str


class StoredColumn(Data, frozen=True, array_like=True):
    name: str
    type: str = ""
    generated: bool = False
    """It takes no position in an INSERT."""
    hidden: bool = False
    """Nor does it then, and a star leaves it out."""


class StoredTable(Data, frozen=True):
    """A catalog's entry, with the columns in the table's order."""

    name: Name
    columns: tuple[StoredColumn, ...]
    is_view: bool = False
    keys: tuple[UniqueKey, ...] = ()
    """Only a saved node has any: no catalog lists them."""


def table_of(node: Node) -> StoredTable:
    """A node of a lineage as a catalog would list it."""
    columns = tuple(StoredColumn(column.name, column.type) for column in node.columns)
    return StoredTable(Name(node.database, node.schema, node.name), columns, keys=node.grain)


class DocumentedColumn(Data, frozen=True, array_like=True):
    """A column as YAML describes it. Unless `quoted`, its name is folded like any bare identifier."""

    name: str
    quoted: bool = False
    type: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    meta: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    path: str = ""
    """The YAML file."""
    fields: tuple[NestedField, ...] = ()
    """Those that the YAML lists as `address.city`."""


META_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


class Snapshot(Data, frozen=True):
    """What dbt makes a snapshot's meta columns of. The expressions are SQL over its query's columns."""

    unique_key: tuple[str, ...] = ()
    updated_at: str = ""
    """Empty if dbt takes the time of the run."""
    meta_columns: tuple[tuple[str, str], ...] = tuple((name, name) for name in META_COLUMNS)
    """The usual name of each, and its name in this table."""


class Declaration(Data, frozen=True):
    """One dbt node. Several may name the same relation, and then become one node."""

    key: str
    """Its dbt id, by which other declarations, tests and exposures refer to it."""
    kind: NodeKind
    name: Name
    about: About = About()
    sql: str | None = None
    """The compiled query. None for sources, seeds, and Python or uncompiled models."""
    template: str = ""
    """The author's file, to turn lines of `sql` into lines of it."""
    lines_above: int = 0
    """The lines of that file above `template`: dbt strips blank ones, and keeps only a snapshot's body."""
    statements: tuple[Statement, ...] = ()
    """In the template's place for the semantic layer: the line of the YAML behind each line of `sql`."""
    not_understood: str = ""
    """Why no SQL could be written for a definition of the semantic layer."""
    language: str = "sql"
    freshness: Freshness = "current"
    depends_on: tuple[str, ...] = ()
    inlined: tuple[tuple[str, str], ...] = ()
    """(CTE name, key) for each ephemeral model that dbt has pasted into `sql`."""
    documented: tuple[DocumentedColumn, ...] = ()
    header: tuple[str, ...] | None = None
    """A seed's columns, from its file, as the warehouse would store them."""
    files: tuple[str, ...] = ()
    """The files that SQL reads in a source's place, as with dbt-duckdb's `external_location`."""
    snapshot: Snapshot | None = None
    keys: tuple[UniqueKey, ...] = ()
    """Those of its tests, its constraints and a merged `unique_key`."""
    replaced_by: tuple[str, ...] = ()
    """The `unique_key` of a delete+insert. It is a key only if the query has one row for each value."""


IfMissing = Literal["error", "warning", "ignore"]
"""What to say of a column that isn't there. It is an error only where dbt is sure to fail."""

FragmentForm = Literal["name", "expression", "ddl", "words", "given", "expect"]
"""A `name` is no SQL, and may have spaces. An `expression` may be a list, with `desc` after an item.
`ddl` is a piece of a statement that can't be parsed alone, and `words` are all those of a template.
The last two are a unit test's SQL fixtures.
"""
WORD_SEPARATOR = "\0"

OWN_RELATION = "dbt_own_relation"
"""What a fragment's SQL calls the relation whose columns it names."""


class Fragment(Data, frozen=True):
    """A value from YAML or `config()` that names columns of one relation."""

    key: str
    """The relation's dbt id."""
    text: str
    form: FragmentForm = "expression"
    if_missing: IfMissing = "error"
    aliases: tuple[str, ...] = ()
    """What an expression may qualify its columns by, such as `DBT_INTERNAL_DEST`."""


class ReaderDeclaration(Data, frozen=True):
    """A test, a config key or a constraint, before its columns are looked up."""

    reader: Reader
    """With dbt ids where a lineage has node ids, and without columns."""
    fragments: tuple[Fragment, ...] = ()
    query: Declaration | None = None
    """A data test's compiled SQL, as the model that it would be."""
    fragments_suffice: bool = False
    """They name all that it reads, so its query needn't be resolved."""


def semantic_name(key: str) -> str:
    """`metric.shop.revenue` is `metric:revenue`, which no `schema.table` can be.

    That is the id of a node of the semantic layer, and how its SQL names a parent in any environment.
    """
    kind, *rest = key.split(".")
    return f"{kind}:{'_'.join(rest[1:] or rest)}"


class Script(Data, frozen=True, gc=True, weakref=True):
    """A file of plain SQL, or a view's definition from a database."""

    path: str
    text: str
    name: str = ""
    """What a bare SELECT in it is called."""
    view: Name | None = None
    """The view that a database gave it for. The text is then a CREATE VIEW, or only the query."""


class Project(Data, frozen=True):
    """Either `declarations` (dbt) or `scripts` (plain SQL), and what is known of the warehouse."""

    dialect: str
    name: str = ""
    database: str = ""
    """Where a name without a database is."""
    target_schema: str = ""
    search_path: tuple[str, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    scripts: tuple[Script, ...] = ()
    catalog: tuple[StoredTable, ...] = ()
    """Entries that nothing declares or reads don't become nodes."""
    readers: tuple[ReaderDeclaration, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    """With declaration keys where a lineage has node ids."""
    functions: tuple[Function, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    build_inputs: BuildInputs | None = None
    verbatim: tuple[str, ...] = ()
    """The dbt ids and the scripts' paths whose fingerprints must cover every token. Only a review asks."""
    routines_included: bool = True
    """A review leaves routines and variables untraced if its saved base did."""

    @property
    def test_queries(self) -> list[Declaration]:
        """The data tests that have been compiled."""
        return [declared.query for declared in self.readers if declared.query]

    def by_dbt_id(self) -> dict[str, Declaration]:
        return {each.key: each for each in self.declarations}
