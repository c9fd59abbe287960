"""What a name can mean at one point of a statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct, structs
from sqlglot import exp

from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.resolution import Table
from dbt_lineagex.resolve.core.catalog import Catalog
from dbt_lineagex.resolve.core.excerpts import Excerpts, position
from dbt_lineagex.resolve.core.key_facts import ONE_ROW
from dbt_lineagex.resolve.core.relations import Field, Relation, Rest, table_relation
from dbt_lineagex.resolve.core.rows import Rows, scan
from dbt_lineagex.resolve.core.terms import Term
from dbt_lineagex.resolve.core.values import Mention, NameSource, PendingStep, Value
from dbt_lineagex.resolve.core.verbatim import Verbatim
from dbt_lineagex.sql.dialects.function_table import function_table
from dbt_lineagex.sql.parse import Parsed
from dbt_lineagex.sql.traits import Precedence

if TYPE_CHECKING:
    from dbt_lineagex.resolve.keys.joins import JoinMatch


class Walk:
    """One pass over one statement: its surroundings, and what it notes on the way."""

    def __init__(
        self,
        parsed: Parsed,
        catalog: Catalog,
        query: Callable[[exp.Expr, Scope], Relation],
        inlined: frozenset[str] = frozenset(),
    ) -> None:
        self.sql = parsed.sql
        self.outline = parsed.outline
        self.verbatim = Verbatim(parsed) if parsed.verbatim else None
        self.traits = parsed.traits
        self.functions = function_table(parsed.traits)
        self.script_variables = parsed.variables
        self.catalog = catalog
        self.excerpts = Excerpts(parsed)
        self.query = query
        """Resolves any query. It is passed in, so that the rules need not import each other."""
        self.inlined = inlined
        """The lower-case names of the CTEs that the catalog answers for: dbt's ephemeral models."""
        self.diagnostics: dict[Diagnostic, None] = {}
        self.mentions: list[Mention] = []
        self.tables: dict[str, Relation] = {}
        self.key_columns: set[tuple[str, str]] = set()
        """Those of these tables' columns that may be in a primary or unique key."""
        self.writes: list[tuple[Table, Relation]] = []
        self.qualified: dict[int, set[tuple[str, str]]] = {}
        """For a SELECT, by its `id`, the qualifiers and names of its qualified columns."""
        self.subquery_names: dict[int, str] = {}
        """The first column's name of each subquery in an expression, by the id of its node."""
        self.words: set[int] = set()
        """The ids of the column nodes that are only words, such as a date part."""
        self.named_after_text: set[PendingStep] = set()
        self.volatile_calls = 0
        self.outer_reads: list[Sources] = []
        """For each name that a subquery takes from a query around it, that query's FROM."""
        self.sums: dict[int, Rows] = {}
        """The rows that each sum or count adds up, by the id of its call."""
        self.embedded_in: tuple[str, ...] = ()
        """If a call runs this SQL, its text and that of any other such SQL around it."""
        self.parameters: Mapping[str, Value] = {}
        """In a function's body, the arguments, by lower-case names such as `a` and `@a`, and by position.

        In a statement that assigns variables, all that each may hold.
        """
        self.assigned: dict[str, list[Value]] = {}
        """What MySQL's `@v := a` has given each variable, by its lower-case name."""
        self._names: dict[tuple[str, bool], str] = {}

    def name(self, node: str | exp.Expr) -> str:
        """An identifier as the warehouse stores it. A string is such a name already."""
        if type(node) is not exp.Identifier:
            return node if isinstance(node, str) else self.traits.stored(node.name, node.is_string)
        if self.verbatim:
            self.verbatim.note_name(node)
        args = node.args
        written = args["this"], bool(args.get("quoted"))
        return self._names.get(written) or self._names.setdefault(written, self.traits.stored(*written))

    def written_term(self, node: exp.Expr, term: Term) -> Term:
        """A node's term, with all that its rule has left out if the statement is to be taken verbatim."""
        return self.verbatim.term(node, term) if self.verbatim else term

    def written_rows(self, node: exp.Expr, rows: Rows) -> Rows:
        """Likewise for a query or a FROM item."""
        return self.verbatim.rows(node, rows) if self.verbatim else rows

    def cover(self, node: exp.Expr) -> None:
        """Say that fingerprints have a node's meaning, although it has no term of its own."""
        if self.verbatim:
            self.verbatim.cover(node)

    def field(self, name: str | exp.Expr, value: Value, named_by: NameSource = None) -> Field:
        """A name that is a node is an alias, and is noted as a definition."""
        if not isinstance(name, str):
            named_by, name = name, self.name(name)
            self.mentions.append(Mention("definition", name, (named_by,), value, named_by))
        return Field(name, self.traits.column_key(name), value, named_by)

    def unaliased(self, field: Field) -> Field:
        """Note a column that the engine may name after its SQL, as DuckDB names `a = 'x'`."""
        if field.named_by is None and field.value.step:
            self.named_after_text.add(field.value.step)
        return field

    def key(self, node: exp.Expr) -> str:
        return self.traits.column_key(self.name(node))

    def table(self, name: tuple[str, ...], node: exp.Expr) -> Table:
        table = self.catalog.table(name)
        if table.missing:
            self.report(
                "missing_relation",
                f"there is no table {'.'.join(name)}",
                node.parts[0] if isinstance(node, exp.Table) else node,
                (table.id,),
            )
        return table

    def relation(self, table: Table) -> Relation:
        if table.id not in self.tables:
            self.tables[table.id] = table_relation(table, self.traits)
            self.key_columns.update((table.id, name) for name in table.constrained_columns)
        return self.tables[table.id]

    def note_read(self, field: Field, parts: Sequence[exp.Expr]) -> None:
        self.mentions.append(Mention("read", field.name, parts, field.value, field.named_by))

    def passing_on(self) -> NameSource:
        """The latest mention, as what gives its name to a field. None if the engine made that name up."""
        mention = self.mentions[-1]
        return None if mention.named_by is None else mention

    def name_source(self, name: str | exp.Expr, first: int) -> NameSource:
        """`(a)`, and `a::int` in Postgres, are named after `a`. The item's mentions start at `first`."""
        key = self.traits.column_key(name) if isinstance(name, str) else None
        namesakes = (one for one in self.mentions[first:] if self.traits.column_key(one.name) == key)
        return next((one.named_by for one in namesakes), None)

    def report(self, code: str, message: str, node: exp.Expr, subject: tuple[str, ...] = ()) -> None:
        line, column = position(node)
        self.diagnostics[diagnose(code, message, line=line, column=column, subject=subject)] = None

    @contextmanager
    def unless_used(self) -> Iterator[dict[Diagnostic, None]]:
        """Some engines check a CTE or a window only where it is used. There, hold back what is reported."""
        if self.traits.checks_unused:
            yield {}
            return
        outer, self.diagnostics = self.diagnostics, {}
        yield self.diagnostics
        self.diagnostics = outer

    def unsupported(self, what: str, node: exp.Expr) -> None:
        self.report("unsupported", f"{what} is not understood, so lineage through it may be missing", node)

    def expect_only(self, node: exp.Expr, understood: frozenset[str]) -> None:
        """Report any part of a node that its rule doesn't look at."""
        for key, part in node.args.items():
            if part and key not in understood:
                self.unsupported(f"{key.rstrip('_').upper()} in this {node.key.upper()}", node)


class Source(Struct, frozen=True, eq=False):
    """A FROM item. Its name is its alias, or the parts of its table's name, as keys."""

    name: tuple[str, ...]
    relation: Relation
    schema: str = ""
    """The schema that its table was found in, if the SQL names none."""
    in_one_quote: bool = False
    """Its table's whole path is one quoted name, as BigQuery allows, so its last part hides no column."""


class Sources(Struct, frozen=True, eq=False):
    """A FROM clause, or a part of one."""

    rows: Rows
    named: Sequence[Source] = ()
    """The items that a qualified name such as `t.a` can mean."""
    parts: Sequence[Relation] = ()
    """The relations that bare names and `*` see. The two sides of a USING join are one here."""
    joins: Sequence[JoinMatch] = ()
    """Those that made it, each of which has all the earlier ones on its left."""

    @classmethod
    def of(cls, relation: Relation, name: tuple[str, ...] = ()) -> Sources:
        return cls(relation.rows, (Source(name, relation),) if name else (), (relation,))

    @property
    def rest(self) -> list[Rest]:
        return [rest for part in self.parts for rest in part.rest]

    def fields_named(self, key: str) -> Sequence[Field]:
        if len(self.parts) == 1:
            return self.parts[0].named(key)
        return [field for part in self.parts for field in part.named(key)]

    def using_keys(self, key: str) -> list[Field]:
        """The fields of this name that USING has merged, which belong to none of the items."""
        owned = [field.named_by for source in self.named for field in source.relation.named(key)]
        others = (one for one in self.fields_named(key) if one.named_by not in owned)
        return [
            one for one in others if isinstance(one.named_by, Mention) and one.named_by.role == "using_key"
        ]

    def relation_named(self, qualifier: Sequence[str]) -> Relation | None:
        """`t`, `s.t` and `db.s.t` all match each other, but the closest match wins."""
        loose = None
        for source in self.named:
            shared = min(len(source.name), len(qualifier))
            if source.name[-shared:] == tuple(qualifier[-shared:]):
                if len(source.name) == len(qualifier):
                    return source.relation
                if len(source.name) > 1 or qualifier[-2] == source.schema:
                    loose = loose or source.relation
        return loose

    def flattened(self) -> Relation:
        """All that `*` gives."""
        if len(self.parts) == 1:
            return self.parts[0].with_rows(self.rows)
        fields: list[Field] = []
        gap = None
        for part in self.parts:
            if part.rest and gap is None:
                gap = len(fields) + part.gap
            fields += part.fields
        return Relation(fields, self.rows, self.rest, gap=gap)

    def with_rows(self, rows: Rows) -> Sources:
        return Sources(rows, self.named, self.parts)

    def map_terms(self, change: Callable[[Term], Term]) -> Sources:
        relations = {*self.parts, *(source.relation for source in self.named)}
        changed = {relation: relation.map_terms(change) for relation in relations}
        named = [structs.replace(source, relation=changed[source.relation]) for source in self.named]
        return Sources(self.rows, named, [changed[part] for part in self.parts])


NO_SOURCES = Sources(scan("one row", ONE_ROW))

AliasLookup = Callable[[str], Field | None]


class CteLookup(Protocol):
    """The CTEs in sight, by key. `Ctes` is the one, and resolves each when it is first asked for."""

    def relation(self, key: str, reader: exp.Table) -> Relation | None: ...

    def query(self, key: str) -> exp.Expr | None: ...

    def expression(self, key: str) -> exp.CTE | None: ...


class SelectNotes:
    """What the expressions of one SELECT turn out to mean for its keys."""

    __slots__ = ("hides_keys", "row_numbers")

    def __init__(self) -> None:
        self.row_numbers: list[list[Term]] = []
        """Each `row_number()` with the terms of its partition, which together are a key."""
        self.hides_keys = False
        """One multiplies the rows, as `unnest(a)` does, or pads them, as Oracle's `(+)` does."""


class Scope(Struct, frozen=True, eq=False):
    walk: Walk
    sources: Sources = NO_SOURCES
    parent: Scope | None = None
    """The query that this one may be correlated with."""
    level: int = 0
    ctes: CteLookup | None = None
    block: str = ""
    aliases: AliasLookup | None = None
    precedence: Precedence = "never"
    windows: Mapping[str, exp.Window] = {}
    variables: frozenset[str] = frozenset()
    """The keys of the variables in MATCH_RECOGNIZE's pattern, which hide columns of their names."""
    any_qualifier: bool = False
    """In MATCH_RECOGNIZE a qualifier is a pattern variable, and all mean the same relation."""
    groups: str = ""
    """A fingerprint of the rows after GROUP BY and HAVING, which are those that a window sees."""
    notes: SelectNotes | None = None

    def volatile_place(self) -> str:
        """Another for each call of `random()` or `nextval`, since two calls aren't one that is used twice."""
        self.walk.volatile_calls += 1
        return f"{self.sources.rows.fingerprint} call {self.walk.volatile_calls}"

    def with_sources(self, sources: Sources) -> Scope:
        return structs.replace(self, sources=sources)

    def with_aliases(self, aliases: AliasLookup | None, precedence: Precedence) -> Scope:
        return structs.replace(self, aliases=aliases, precedence=precedence)

    def inside(self, block: str) -> Scope:
        """Where a CTE or derived table starts: it sees what this query sees, but not its FROM items."""
        return Scope(self.walk, NO_SOURCES, self.parent, self.level, self.ctes, block)

    def nested(self, block: str = "") -> Scope:
        """Where a subquery or LATERAL starts: it sees this query's FROM items too."""
        return Scope(self.walk, NO_SOURCES, self, self.level + 1, self.ctes, block or self.block)
