"""The result: what lineage.json holds. Lines count from 1 within a node's `sql`; 0 is "no line"."""

from typing import Any, Literal, get_args

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.grain import FanOut, Join, UniqueKey
from dbt_lineagex.data.traversal import reachable

FORMAT_VERSION = 1

STATED_SOURCES = "lineagex_from"
"""The key of a column's `meta` under which a Python model's author lists its sources."""

DirectKind = Literal["identity", "transformation", "aggregation", "conditional", "window"]
ReferencedKind = Literal["filter", "join", "group_by", "sort"]
EdgeKind = Literal[DirectKind, ReferencedKind]
Certainty = Literal["certain", "guessed", "ambiguous", "possible"]
"""No edge is stored as `possible`. Those into a Python model are worked out when they are asked for."""
Status = Literal["traced", "constant", "root", "unknown"]
Presence = Literal["both", "sql", "table", "documented", "guessed"]
SemanticKind = Literal["semantic_model", "time_spine", "metric", "saved_query"]
NodeKind = Literal["model", "source", "seed", "snapshot", "table", "view", "query", "external", SemanticKind]
SEMANTIC_KINDS = frozenset(get_args(SemanticKind))
"""The nodes of dbt's semantic layer. They are no relations, and their SQL is written from YAML, never run."""
ReaderKind = Literal["data_test", "unit_test", "config", "constraint", "template"]
"""A template is a hook, an analysis, or the Jinja of a model that its compiled SQL doesn't show."""
Freshness = Literal["current", "stale", "uncompiled"]
ClauseKind = Literal[
    "where",
    "join",
    "group_by",
    "having",
    "qualify",
    "distinct",
    "order_by",
    "limit",
    "sample",
    "set_operation",
    "table_function",
    "as_of",
    "connect_by",
    "pivot",
    "match_recognize",
    "write",
]
Span = tuple[int, int]
"""A stretch of text: the offset of its first character, and of the one after its last."""


class Route(Data, frozen=True, order=True):
    """A path inside an edge's source, and the path that it fills in the column. Empty is the whole value."""

    reads: str = ""
    fills: str = ""
    keeps_fields: bool = False
    """The fields below `reads` arrive as the same fields below `fills`. If not, each may be in any."""
    hashed: bool = False
    steers: bool = False
    """It is only tested or compared. Both are said only where an edge has other routes beside this."""


class Edge(Data, frozen=True):
    """One hop upstream, to a column of the node with this id.

    A direct source has one edge; a referenced source has one per kind.
    """

    node: str
    column: str
    kind: EdgeKind
    paths: tuple[str, ...] = ()
    """The struct or JSON paths read inside the source column."""
    certainty: Certainty = "certain"
    routes: tuple[Route, ...] = ()
    """Without them, an `identity` keeps its source's fields, and any other fills the whole column."""
    routines: tuple[str, ...] = ()
    """The procedures, functions, triggers and tasks whose statements make it."""


class Input(Data, frozen=True):
    """What a step reads: an earlier step of the same node, or else a column upstream."""

    step: int = -1
    node: str = ""
    column: str = ""
    kind: DirectKind = "identity"
    functions: tuple[str, ...] = ()
    """The functions around it within the step, outermost first, as spelled but in lower case."""
    spelling: str = ""
    """Only in files without `spans`: how the step's text names it (`b.x`), where that isn't plain."""
    spans: tuple[Span, ...] | None = None
    """Where the step's text names it. None where the text is only its name, or isn't the author's."""
    tested: bool = False
    """It is only tested or compared, as in `a IS NULL`, `count(a)` and `min_by(x, a)`, whatever its kind."""


class Step(Data, frozen=True):
    """One expression as its author wrote it. Steps are shared, so a formula never grows exponentially."""

    name: str
    text: str = ""
    block: str = ""
    """The CTE or subquery that holds it; empty for the outermost query."""
    line: int = 0
    end_line: int = 0
    inputs: tuple[Input, ...] = ()
    role: Literal["expression", "combination", "table_function"] = "expression"
    """A combination has no formula of its own: its inputs are the branches of a UNION or of writes."""
    calls: tuple[str, ...] = ()
    """Functions that the user declares or the parser doesn't know, in lower case, qualified as written."""
    cased_functions: tuple[str, ...] = ()
    """Its functions that aren't typed in lower case, as typed. Only in dialects that don't fold names."""
    file_line: int = 0
    """Its line in a dbt model's own file; that of the call, if a macro made it."""
    path: str = ""
    """That file, where the step is taken over from a view."""


class Clause(Data, frozen=True):
    """Something that decides which rows exist, or their order."""

    kind: ClauseKind
    text: str = ""
    block: str = ""
    line: int = 0
    end_line: int = 0
    variant: str = ""
    """A join's type (`left`), or a set operation's (`union all`)."""
    sources: tuple[Edge, ...] = ()
    fingerprint: str = ""
    """Equal for clauses that say the same, wherever they stand."""
    local: bool = False
    """It is in a subquery of some columns' expressions, and decides their values, not the node's rows."""
    calls: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """What it groups or sorts by, where its text has positions or ALL in place of names."""
    file_line: int = 0
    """With `path`, as for a step."""
    path: str = ""
    join: Join | None = None
    """Of a join, how many rows it is known to match."""


class Read(Data, frozen=True, array_like=True):
    """An upstream column that the SQL names, where it first does."""

    node: str
    column: str
    line: int
    offset: int
    """The position within the line, from 1."""


class NestedField(Data, frozen=True):
    """A field inside a column, which YAML describes or the node's SQL builds."""

    path: str
    type: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    meta: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    formula: str = ""
    """A fingerprint of all that makes this field, if the node's SQL builds it."""


class Column(Data, frozen=True):
    name: str
    status: Status
    direct: tuple[Edge, ...] = ()
    referenced: tuple[Edge, ...] = ()
    """Only its own, from subqueries in its expression. The node's apply as well."""
    reason: str = ""
    """Why it is unknown: a diagnostic code."""
    step: int = -1
    """Its last step. None (-1) with a direct source means that a star copies it."""
    clauses: tuple[int, ...] = ()
    """The local clauses that apply to it."""
    formula: str = ""
    """A fingerprint of its expression, whatever the aliases, layout and CTE boundaries."""
    context: str = ""
    """A fingerprint that adds where the expression is evaluated; empty where that can't matter.

    It covers the rows that an aggregate or window sees, and the side of an outer join that a
    null-absorbing expression is on. Two columns mean the same if `formula`, `context` and their
    nodes' `rows` are all equal.
    """
    presence: Presence = "both"
    """`sql` or `table` where the other list is known and lacks it, `documented` where only YAML or a
    seed's header says so, `guessed` where only its readers do."""
    type: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    meta: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    computed_from: tuple[str, ...] = ()
    """For a generated column, the columns of its own table that it is made from."""
    fields: tuple[NestedField, ...] = ()


class Statement(Data, frozen=True):
    """Where a stretch of a node's `sql`, from `sql_line` on, stands in the author's files."""

    path: str
    line: int
    sql_line: int
    column: int = 1
    routine: str = ""
    """The procedure, function, trigger or task that it is in."""


class About(Data, frozen=True):
    """What the project says of a relation, beside its SQL."""

    dbt_ids: tuple[str, ...] = ()
    """The builder's id comes first."""
    package: str = ""
    path: str = ""
    materialization: str = ""
    """dbt's word for it; for plain SQL `table`, `view` or `materialized_view`."""
    version: str = ""
    selector: str = ""
    """What `dbt build -s` takes to select just this node."""
    checksum: str = ""
    """Of the author's file: a seed's data, or a model's code before it is compiled."""
    settings: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Its config and its columns', less defaults and mere words. A hook is published as a hash."""
    build_inputs: tuple[str, ...] = ()
    """The names of those behind its hooks, materialization and strategy."""
    description: str = ""
    tags: tuple[str, ...] = ()
    meta: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    yaml_paths: tuple[str, ...] = ()
    """The YAML files that describe it, beside its `path`."""
    project: str = ""
    """The project that it is of. Set in a combined result, and for a model of another dbt project."""


class Node(Data, frozen=True):
    """A relation, or a part of the semantic layer."""

    id: str
    """`schema.table`, with the database in front only where that would collide; or `metric:revenue`."""
    kind: NodeKind
    database: str
    schema: str
    name: str
    about: About = About()
    freshness: Freshness = "current"
    columns: tuple[Column, ...] = ()
    complete: bool = True
    """False if it may have more columns than are listed."""
    tables: tuple[str, ...] = ()
    """The nodes that its SQL reads, itself included; without usable SQL, its declared parents."""
    also_depends_on: tuple[str, ...] = ()
    """Declared parents that the SQL doesn't name."""
    referenced: tuple[Edge, ...] = ()
    sql: str = ""
    sql_hash: str = ""
    """Of the SQL's text, with any secret masked. It stays when the text is left out."""
    tokens_hash: str = ""
    """Only where the text is left out: the same, but whatever its comments, layout and letter case."""
    resolved: bool = True
    """False if it is built by something that could not be read, so only `tables` is known."""
    statements: tuple[Statement, ...] = ()
    """For plain SQL only."""
    steps: tuple[Step, ...] = ()
    clauses: tuple[Clause, ...] = ()
    rows: str = ""
    """A fingerprint of how its rows come about, whatever the aliases, layout and CTE boundaries."""
    reads: tuple[Read, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    excluded: tuple[tuple[str, str], ...] = ()
    """The (node, column) pairs that a star leaves out, where that node's columns are not all known."""
    dialect: str = ""
    """Only in a combined result, whose nodes may each have another."""
    grain: tuple[UniqueKey, ...] = ()
    """Its known keys, the shortest first. It has one row per value of each."""
    query_keys: tuple[tuple[str, ...], ...] = ()
    """The keys that its own SQL guarantees. An incremental model's hold only for the rows of one run."""
    fan_outs: tuple[FanOut, ...] = ()
    """For each of its `tables` whose repeated rows would show in it."""

    @property
    def identity(self) -> str:
        """What its readers' fingerprints call it. A dbt id outlasts a move to another schema."""
        return self.about.dbt_ids[0] if self.about.dbt_ids else self.id

    @property
    def relation_name(self) -> str:
        return ".".join(filter(None, (self.database, self.schema, self.name)))

    def steps_of(self, column: Column) -> list[Step]:
        """Its formula, with the last step first."""

        def inputs(position: int) -> list[int]:
            return [read.step for read in self.steps[position].inputs if read.step >= 0]

        return [self.steps[at] for at in reachable([column.step] if column.step >= 0 else [], inputs)]


class Reader(Data, frozen=True):
    """Something that is no node and names columns: a test, a key of a node's config, or a constraint.

    `node` is what it is attached to, and `nodes` all that it depends on.
    """

    id: str
    """A test's dbt id. For the others, their node's dbt id, a colon and the key."""
    name: str
    type: str = ""
    """The generic test's name, such as `not_null`, the config key, or the type of constraint."""
    path: str = ""
    """The YAML file, or the SQL file of a singular test or of a `config()` call."""
    node: str = ""
    nodes: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    """The (node, column) pairs that it is known to read, including any that the node lacks."""
    settings: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    build_inputs: tuple[str, ...] = ()
    """Both as for a node. Its arguments, SQL and fixtures are settings too."""
    project: str = ""
    """Only in a combined result. So is an exposure's."""
    kind: ReaderKind = "data_test"
    complete: bool = False
    """It reads no other column. If not, it may read any column of a node that `columns` doesn't name."""
    diagnostics: tuple[Diagnostic, ...] = ()


class Exposure(Data, frozen=True):
    id: str
    name: str
    type: str = ""
    label: str = ""
    description: str = ""
    url: str = ""
    owner: str = ""
    package: str = ""
    path: str = ""
    tags: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    project: str = ""


class Use(Data, frozen=True):
    """A node that calls a function: in these columns' formulas, and in these kinds of clause."""

    node: str
    columns: tuple[str, ...] = ()
    clauses: tuple[ClauseKind, ...] = ()
    path: str = ""


class Function(Data, frozen=True):
    """A user-defined function."""

    name: str
    declared: bool = True
    """False if it is only called, and is no built-in of the dialect."""
    kind: str = ""
    """`scalar`, `table`, `aggregate` or `table_aggregate`, where known."""
    language: str = ""
    implementation: str = ""
    """The class behind it."""
    jar: str = ""
    signatures: tuple[str, ...] = ()
    result_columns: tuple[str, ...] = ()
    path: str = ""
    line: int = 0
    uses: tuple[Use, ...] = ()
    parameters: tuple[str, ...] = ()
    """Their names, in lower case."""
    body: str = ""
    """What a function that is written in SQL returns: an expression, a query, or else its statements."""
    temporary: bool = False


class BuildInput(Data, frozen=True):
    """Something that dbt runs or reads while it builds, and that no compiled SQL shows."""

    name: str
    """Such as `macro purge`, `var keep`, `on-run-start`, `function half` or `setting quoting`."""
    text: str | None
    """It is published as a hash. None if it isn't known, as a var isn't to a manifest."""
    is_jinja: bool = False
    uses: tuple[str, ...] = ()
    """The names of other inputs."""


class BuildInputs(Data, frozen=True):
    items: tuple[BuildInput, ...] = ()
    project_wide: tuple[str, ...] = ()
    """The names of those that belong to no one node."""
    has_project_file: bool = False
    """Without dbt_project.yml, its vars and settings are not known."""


class Lineage(Data, frozen=True):
    """Every node, sorted by id. Each edge ends at a listed column of a listed node."""

    format_version: int
    generator: str
    dialect: str
    project: str = ""
    sql_included: bool = True
    metrics_included: bool = False
    """False if it was made by a release that didn't read the semantic layer."""
    routines_included: bool = False
    """True for plain SQL, unless it was traced by a release that didn't read the bodies of routines."""
    versions: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Of what made it: this package, its resolver's code and sqlglot."""
    projects: tuple[str, ...] = ()
    """Those that a combined result was made of."""
    nodes: tuple[Node, ...] = ()
    tests: tuple[Reader, ...] = ()
    """dbt's data tests."""
    other_readers: tuple[Reader, ...] | None = None
    """Unit tests, config and constraints. None for plain SQL, and in a file from before they were known."""
    exposures: tuple[Exposure, ...] = ()
    functions: tuple[Function, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    """Those that belong to no node."""
    build_inputs: BuildInputs | None = None
    """None for plain SQL, and from a release that kept only some settings of nodes, and none of tests."""

    @property
    def tests_and_other_readers(self) -> tuple[Reader, ...]:
        return self.tests + (self.other_readers or ())

    def by_dbt_id(self) -> dict[str, Node]:
        return {key: node for node in self.nodes for key in node.about.dbt_ids}
