"""A resolved relation as plain data: only the steps and clauses that feed it, in a fixed order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from dbt_lineagex.data.diagnostics import diagnose
from dbt_lineagex.data.edges import merge
from dbt_lineagex.data.lineage import Clause, Column, Edge, Route, Status
from dbt_lineagex.data.resolution import Remainder, Resolution
from dbt_lineagex.data.routes import LENGTH, with_routes
from dbt_lineagex.data.traversal import Numbering, deepest_first
from dbt_lineagex.resolve.bindings import first_reads
from dbt_lineagex.resolve.core.excerpts import Place
from dbt_lineagex.resolve.core.members import member
from dbt_lineagex.resolve.core.relations import Field, Relation
from dbt_lineagex.resolve.core.rows import RowClause, Rows, clauses_of
from dbt_lineagex.resolve.core.scope import Walk
from dbt_lineagex.resolve.core.terms import digest
from dbt_lineagex.resolve.core.types import shape_of
from dbt_lineagex.resolve.core.values import Mention, PendingStep, Value
from dbt_lineagex.resolve.from_items.aliases import distinctly_named
from dbt_lineagex.resolve.keys.fan_outs import FanOuts
from dbt_lineagex.resolve.keys.output_keys import flag_keys, output_keys
from dbt_lineagex.resolve.nested_result import Routes, built_fields, plainest
from dbt_lineagex.resolve.steps import KIND_NAMES, Steps, user_calls


def resolution_of(relation: Relation, walk: Walk) -> Resolution:
    steps = Steps(walk, relation.fields)
    routes = Routes(walk.functions)
    fields = _distinctly_named(relation.fields, walk)
    fan_outs = FanOuts(relation.rows, fields, walk)
    clauses = _Clauses(walk, routes, fan_outs)
    own = clauses.add([relation.rows], local=False)
    columns = [_column(field, steps, clauses, routes) for field in fields]
    diagnostics = list(walk.diagnostics)
    if relation.rest:
        tables = tuple(table for rest in relation.rest for table in rest.tables)
        message = (
            f"`*` covers {', '.join(tables)}, whose columns are not all known"
            if tables
            else "a function or struct is expanded, and its columns are not all known"
        )
        diagnostics.append(diagnose("unexpanded_star", message, subject=tables))
    rows = [relation.rows.fingerprint, *(rest.term.exact for rest in relation.rest)]
    rival = len(relation.rest) > 1
    is_understood = all(found.code != "unsupported" for found in diagnostics)
    return Resolution(
        columns=tuple(columns),
        complete=not relation.rest,
        remainders=tuple(
            Remainder(table, tuple(sorted(rest.excluded)), rival)
            for rest in relation.rest
            for table in rest.tables
        ),
        tables=tuple(sorted(walk.tables)),
        referenced=clauses.references(own),
        steps=steps.listed(),
        clauses=tuple(clauses.listed),
        rows=digest(" ".join(rows)),
        reads=first_reads(walk.mentions),
        diagnostics=tuple(sorted(diagnostics, key=lambda found: (found.line, found.column))),
        shapes=tuple(
            (field.name, shape_of(type_))
            for field in fields
            if (type_ := field.value.term.type) and not type_.text and type_.innermost.fields
        ),
        keys=output_keys(relation.rows.facts, fields) if is_understood else (),
        flag_keys=tuple(flag_keys(relation.rows.facts, fields)) if is_understood else (),
        fan_outs=fan_outs.of_tables(),
    )


def _distinctly_named(fields: Sequence[Field], walk: Walk) -> Sequence[Field]:
    """A query may repeat a name, and a list of columns can't."""
    listed = distinctly_named(fields, walk.traits.duplicate_pattern or "{}_{}", walk)
    for old, new in zip(fields, listed, strict=True) if listed is not fields else ():
        if new is not old:
            message = f"more than one column is named {old.name}; a later one is listed as {new.name}"
            walk.diagnostics[diagnose("duplicate_column", message, subject=(old.name,))] = None
    return listed


def _column(field: Field, steps: Steps, clauses: _Clauses, routes: Routes) -> Column:
    value = field.value
    status: Status = "unknown" if value.unknown else "traced" if value.direct else "constant"
    local = clauses.add(value.rows, local=True) if value.rows else ()
    return Column(
        field.name,
        status,
        _direct_edges(value, routes),
        clauses.references(local) if local else (),
        value.unknown,
        steps.indexes[value.step] if value.step else -1,
        local,
        digest(value.term.loose),
        digest(value.term.exact) if value.term.placed else "",
        type=value.term.type.text if value.term.type else "",
        fields=built_fields(value),
    )


def _direct_edges(value: Value, routes: Routes) -> tuple[Edge, ...]:
    edges = []
    nested = routes.of(value) if value.nested or value.term.type else {}
    for origin, kind in value.direct.items():
        edge = Edge(origin[0], origin[1], KIND_NAMES[kind], (), origin[2])
        edges.append(with_routes(edge, plainest(nested[origin])) if origin in nested else edge)
    return merge(edges) if len(edges) > 1 else tuple(edges)


class _Clauses:
    def __init__(self, walk: Walk, routes: Routes, fan_outs: FanOuts) -> None:
        self._fan_outs = fan_outs
        self._routes = routes
        self._excerpts = walk.excerpts
        self._has_user_calls = any(mention.maybe_user_defined for mention in walk.mentions)
        self._numbering: Numbering[Clause] = Numbering()
        self._calls: dict[PendingStep, tuple[str, ...]] = {}
        self._described: dict[RowClause, int] = {}
        self.listed = self._numbering.listed

    def add(self, roots: Iterable[Rows], *, local: bool) -> tuple[int, ...]:
        """List the clauses behind these rows, in the order of the text."""
        found = list(clauses_of(roots))
        new = [
            (self._describe(clause, local), clause)
            for clause in reversed(found)
            if clause not in self._described
        ]
        for described, clause in sorted(new, key=lambda pair: pair[0].line):
            self._described[clause] = self._numbering.number(described)
        return tuple(sorted({self._described[clause] for clause in found}))

    def references(self, indexes: Iterable[int]) -> tuple[Edge, ...]:
        return merge(edge for index in indexes for edge in self.listed[index].sources)

    def _all_calls(self, clause: RowClause) -> tuple[str, ...]:
        """A step that feeds only a clause is not stored, so the clause lists its calls too."""
        known, steps = self._calls, [value.step for value in clause.values if value.step]

        def calls(own: Sequence[Mention], earlier: Sequence[PendingStep]) -> tuple[str, ...]:
            return tuple(dict.fromkeys((*user_calls(own), *(call for one in earlier for call in known[one]))))

        for step in deepest_first(steps, lambda step: () if step in known else step.earlier()):
            known[step] = calls(step.calls, step.earlier())
        return calls(clause.calls, steps)

    def _sources(self, clause: RowClause) -> Iterator[Edge]:
        kind, unnests = clause.reference_kind, clause.kind == "table_function"
        for value in clause.values:
            read = member(value, LENGTH) if unnests else value
            nested = self._routes.of(read) if read.nested else {}
            for origin in value.direct:
                edge = Edge(origin[0], origin[1], kind, (), origin[2])
                paths = [Route(route.reads) for route in nested.get(origin, ())]
                yield with_routes(edge, paths) if paths else edge

    def _describe(self, clause: RowClause, local: bool) -> Clause:
        sources = merge(self._sources(clause))
        excerpt = self._excerpts.of(clause.place)
        return Clause(
            clause.kind,
            excerpt.text,
            clause.block,
            excerpt.line,
            excerpt.end_line,
            clause.variant,
            sources,
            clause.fingerprint(exact=False),
            local,
            self._all_calls(clause) if self._has_user_calls else (),
            tuple(map(self._key, clause.keys)) if any(type(key) is Field for key in clause.keys) else (),
            join=self._fan_outs.join(clause),
        )

    def _key(self, key: Field | exp.Expr) -> str:
        """An output goes by its name, unless the engine made that up, as `?column?`."""
        if not isinstance(key, Field):
            return (self._excerpts.column(key) or self._excerpts.of(Place(key))).text
        step = key.value.step
        if key.named_by is None and step and isinstance(step.place, Place):
            return self._excerpts.of(step.place).text
        return key.name
