"""One side as `dbt build` would leave it, found out without building: each result stands in for its table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from dbt_lineagex.data.hashes import text_hash
from dbt_lineagex.data.project import Declaration
from dbt_lineagex.data.traversal import deepest_first
from dbt_lineagex.review.dry_run.plan import Graph
from dbt_lineagex.review.dry_run.refusal import Refusal, words_in
from dbt_lineagex.review.dry_run.warehouse import Columns, Warehouse
from dbt_lineagex.review.sides.run_marks import with_valid_times
from dbt_lineagex.sql.query_text import DottedName, QueryText, with_ctes

_LONGEST_QUERY = 1_000_000
"""In characters, with a CTE counted at each mention, since many engines plan it anew there."""


@dataclass(frozen=True)
class TrialQuery:
    body: str
    ctes: Mapping[str, str] = field(default_factory=dict)
    """Those that stand in for tables, each after those that it reads."""
    size: int = 0


@dataclass(frozen=True)
class Outcome:
    """It has columns, or a refusal, or else the reason why the engine wasn't asked."""

    columns: Columns | None = None
    refusal: Refusal | None = None
    """Its line is one of the node's compiled SQL, or 0."""
    unchecked: str = ""
    query: TrialQuery = TrialQuery("")
    may_be_stale: bool = False
    """The cause of its failure may be a parent's table that is missing or out of date."""


class NotChecked(Exception):
    """The message says why."""


class Build:
    def __init__(self, graph: Graph, warehouse: Warehouse, kept: Mapping[str, Columns] | None = None) -> None:
        """`kept` has the columns of the tables that a build leaves as they are, whatever their SQL makes."""
        self._graph = graph
        self._warehouse = warehouse
        self._kept = kept or {}
        self._affected: set[str] = set()
        """The nodes whose tables can't serve, should their SQL give no result."""
        self._current: set[str] = set()
        """The nodes whose outcomes rest on the SQL of their ancestors, and on no table but the sources."""
        self.outcomes: dict[str, Outcome] = {}
        self.unbuilt: set[str] = set()
        """The parents that are not affected, and whose SQL had to stand in for a missing table."""

    def run(self, key: str, *, from_sources: bool = False) -> Outcome:
        """Try a node that the branch affects. Its affected parents must have been run."""
        self._affected.add(key)
        if not from_sources:
            self.outcomes[key] = self._node(key)
        if from_sources or self.outcomes[key].may_be_stale:
            self._catch_up(key)
            self.outcomes[key] = self._node(key)
        return self.outcomes[key]

    def run_sql(
        self, key: str, sql: str, *, this: TrialQuery | None = None, from_sources: bool = False
    ) -> Outcome:
        """Try a test, or a model's other form, in which `this` stands in for the model's own table."""
        if from_sources or (outcome := self._attempt(key, sql, this)).may_be_stale:
            self._catch_up(key)
            return self._attempt(key, sql, this)
        return outcome

    def substitute(self, outcome: Outcome) -> TrialQuery | None:
        """A query that has the columns of this result, and that the engine takes as a CTE.

        Typed nulls keep every query short, however long the chain. They need the types' names to be SQL,
        which those of many drivers are not. The model's own SQL serves then.
        """
        columns = outcome.columns or ()
        options = [outcome.query] if outcome.query.body and outcome.query.size <= _LONGEST_QUERY else []
        # An adapter may list the fields of a struct as columns, and a null of each would make no struct.
        if not any("." in column.name for column in columns):
            options.insert(0, TrialQuery(nulls := self._warehouse.typed_nulls(columns), size=len(nulls)))
        for option in options:
            trial = TrialQuery("select * from lineagex_trial", {**option.ctes, "lineagex_trial": option.body})
            if self._warehouse.describe(self.text(trial)) == columns:
                return option
        return None

    def text(self, query: TrialQuery) -> str:
        return with_ctes(query.ctes, query.body, self._graph.syntax)

    def cant_read_ctes(self, sql: str, refusal: Refusal) -> bool:
        """Whether the refusal comes of reading a CTE in place of a table, as with `ctid` or time travel."""
        text = QueryText(sql, self._graph.syntax)
        tables = self._graph.tables_in(text)
        copies = {
            key: TrialQuery(f"select * from {table}") for key, table in tables.items() if key in self.outcomes
        }
        tried = (self._describe(self._reading(text, each), tables).refusal for each in (copies, {}))
        with_copies, as_it_is = (each and each.message for each in tried)
        return with_copies == refusal.message != as_it_is

    def _catch_up(self, key: str) -> None:
        """The warehouse may lag behind the base, or hold another branch. The ancestors' SQL can't."""

        def pending(child: str) -> list[str]:
            return [parent for parent in self._graph.parents[child] if parent not in self._current]

        for ancestor in deepest_first([key], pending)[:-1]:
            self._current.add(ancestor)
            if self._graph.declarations[ancestor].kind != "source":
                self.outcomes[ancestor] = self._node(ancestor)

    def _node(self, key: str) -> Outcome:
        node = self._graph.declarations[key]
        if key in self._kept:
            return Outcome(self._kept[key])
        if node.kind == "seed":
            return self._seed(node)
        if node.sql is None:
            return Outcome(
                unchecked="it is a Python model" if node.language != "sql" else "it has no compiled SQL"
            )
        outcome = self._attempt(key, node.sql)
        if node.kind == "snapshot" and outcome.columns is not None and key not in self._graph.of_other_config:
            return self.as_snapshot(key, outcome)
        return outcome

    def _seed(self, seed: Declaration) -> Outcome:
        if seed.key in self._graph.of_other_config:
            return Outcome(unchecked="its file is not at hand")
        sql = self._warehouse.seed(seed.key)
        if isinstance(sql, Refusal):
            return Outcome(refusal=sql)
        outcome = self._describe(TrialQuery(sql), {})
        # `column_types` may hold more than a cast takes, such as `not null`.
        return outcome if outcome.columns else Outcome(unchecked="its columns' types can't be cast to")

    def as_snapshot(self, key: str, selected: Outcome, this: TrialQuery | None = None) -> Outcome:
        """Try the query that dbt makes of a snapshot's: for a new table, or for the one that `this` is."""
        source = self.substitute(selected) or selected.query
        sql = self._warehouse.snapshot(key, self.text(source), exists=this is not None)
        if isinstance(sql, Refusal):
            return Outcome(unchecked="dbt's snapshot macros can't be run without its table")
        outcome = self._attempt(key, sql, this)
        return replace(outcome, refusal=outcome.refusal and outcome.refusal._replace(line=0))

    def _attempt(self, key: str, sql: str, this: TrialQuery | None = None) -> Outcome:
        text = QueryText(with_valid_times(sql), self._graph.syntax)
        if text.may_write:
            return Outcome(unchecked="its SQL may write, so it was not sent")
        tables = self._graph.tables_in(text)
        try:
            self._require_parents(key)
            found = {each: this if each == key else self._in_place_of(each, tables[each]) for each in tables}
            substitutes = {each: query for each, query in found.items() if query}
            if substitutes and text.pivots_on_data:
                raise NotChecked("the columns of its PIVOT depend on rows that are not built yet")
            outcome = self._describe(self._reading(text, substitutes), tables)
        except NotChecked as reason:
            return Outcome(unchecked=str(reason))
        if outcome.refusal:
            for parent, table in tables.items():
                seen = (
                    self.outcomes[parent].columns
                    if parent in substitutes.keys() - {key}
                    else self._stored(table)
                )
                if not (parent == key and this) and (fault := self._fault_of(parent, seen, outcome.refusal)):
                    return Outcome(
                        unchecked=f"it reads {self._graph.label(parent)}, {fault}", may_be_stale=True
                    )
        return replace(outcome, may_be_stale=outcome.columns is None)

    def _require_parents(self, key: str) -> None:
        for parent in self._graph.parents[key]:
            if parent in self._affected and self.outcomes[parent].columns is None:
                raise NotChecked("the engine gave no result for a parent")

    def _fault_of(self, parent: str, seen: Columns | None, refusal: Refusal) -> str:
        """How a parent's table may be to blame for a refusal, given the columns that the engine saw."""
        if seen is None:
            return "which this target lacks or may not read"
        lacking = self._graph.made_columns(parent) - {column.name.lower() for column in seen}
        is_stale = parent not in self._affected and lacking & words_in(refusal.message)
        return "whose table is out of date in this target" if is_stale else ""

    def _in_place_of(self, key: str, table: str) -> TrialQuery | None:
        """None where the table itself serves."""
        outcome = self.outcomes.get(key)
        if outcome is None or outcome.columns is None or outcome.columns == (stored := self._stored(table)):
            return None
        if key not in self._affected:
            if stored is None:
                self.unbuilt.add(key)
            elif self._graph.keeps_rows(key) and set(outcome.columns) <= set(stored):
                return None  # Its table may keep columns that its SQL no longer makes.
        if substitute := self.substitute(outcome):
            return substitute
        raise NotChecked(f"the SQL of {self._graph.label(key)} is too long for a CTE, or is refused as one")

    def _stored(self, table: str) -> Columns | None:
        answer = self._warehouse.describe(f"select * from {table}")
        return None if isinstance(answer, Refusal) else answer

    def _reading(self, text: QueryText, substitutes: Mapping[str, TrialQuery]) -> TrialQuery:
        ctes: dict[str, str] = {}
        replaced: dict[DottedName, str] = {}
        size = len(text.sql)
        for name in text.dotted_names:
            if substitute := substitutes.get(key := self._graph.key_of(name)):
                ctes |= {**substitute.ctes, _cte_name(key): substitute.body}
                replaced[name] = _cte_name(key)
                size += substitute.size * name.is_table
        return TrialQuery(text.reading(replaced), ctes, size)

    def _describe(self, query: TrialQuery, tables: Mapping[str, str]) -> Outcome:
        sql = self.text(query)
        answer = self._warehouse.describe(sql)
        if not isinstance(answer, Refusal):
            return Outcome(answer, query=query)
        if answer.is_denied:
            return Outcome(unchecked="it reads something that this target lacks or may not read")
        if answer.is_of_the_warehouse:
            return Outcome(unchecked="the warehouse refused for a limit, a lock or an outage")
        message, lines = answer.message, query.body.count("\n") + 1
        for key in tables:
            message = message.replace(_cte_name(key), self._graph.declarations[key].name.table)
        line = answer.line - (sql.count("\n") + 1 - lines)
        # An unfinished query fails only at the bracket that follows it.
        return Outcome(
            refusal=Refusal(message, min(line, lines) if answer.line and line > 0 else 0), query=query
        )


def _cte_name(key: str) -> str:
    """No model has a CTE of this name, whereas many have one that is named like their parent."""
    return f"lineagex_{text_hash(key)}"
