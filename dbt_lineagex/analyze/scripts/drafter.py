"""A surviving relation and the statements that fill it -> the draft of its node."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.scripts.merge import merged
from dbt_lineagex.analyze.scripts.relations import Relation, Site
from dbt_lineagex.analyze.scripts.resolve import Filling, Resolver
from dbt_lineagex.analyze.scripts.survivors import Survivor
from dbt_lineagex.analyze.shapes import through_star
from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.edges import Key, rename_upstream
from dbt_lineagex.data.lineage import About, Column, Input, NodeKind, Statement, Step
from dbt_lineagex.data.project import DocumentedColumn, StoredColumn
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.resolve.core.terms import digest
from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.script.actions import DeclaredColumn

_KINDS: dict[str, NodeKind] = {
    "table": "table",
    "view": "view",
    "materialized_view": "view",
    "query": "query",
}


class Drafter:
    def __init__(self, resolver: Resolver, survivors: Mapping[str, Survivor]) -> None:
        self.resolver = resolver
        self.survivors = survivors
        self.traits = resolver.traits
        self.key = resolver.traits.column_key
        self.listed = {node: self._listed(survivor) for node, survivor in survivors.items()}
        self.truncations: dict[Relation, list[Site]] = {}
        for site, truncate in resolver.timeline.truncations:
            if found := resolver.timeline.names.known(truncate.name, site):
                self.truncations.setdefault(found[1].relation, []).append(site)

    def drafts(self) -> list[Draft]:
        cycles = self._cycles()
        return [self._draft(node, cycles.get(node, ())) for node in self.survivors]

    def orphaned(self) -> Iterator[Diagnostic]:
        """A statement that couldn't be read is reported even if its relation is gone: it may be why."""
        kept = {id(filling) for survivor in self.survivors.values() for filling in survivor.fillings}
        for filling in self.resolver.fillings():
            if filling.resolution.failure and id(filling) not in kept:
                yield from map(filling.site.located, filling.resolution.diagnostics)

    def _draft(self, node: str, cycle: Sequence[Diagnostic]) -> Draft:
        main, parts = self.survivors[node].main, self._parts(node)
        sql, statements = _joined([site for site, _ in parts])
        shifted = [(one.sql_line - 1, part) for one, (_, part) in zip(statements, parts, strict=True)]
        resolution = merged(shifted, self.traits) if parts else Resolution()
        failure = next((part.failure for _, part in parts if part.failure), "")
        resolution = self._with_formulas(node, resolution, self._columns(node, resolution, failure))
        complete = self._is_complete(node)
        if complete:
            resolution = replace(resolution, complete=True, remainders=())
        draft = Draft(
            node,
            self.resolver.ids.names[node],
            _KINDS[main.kind] if main.create or main.stored or parts else "external",
            _about(main, parts[0][0] if parts else None),
            sql,
            tuple(statements),
            resolution=resolution,
            filled_by_writes=not complete,
            diagnostics=(*cycle, *self._dropped(node)),
        )
        return _unread(draft, resolution.columns, complete) if resolution.failure else draft

    def _cycles(self) -> dict[str, list[Diagnostic]]:
        """Only definitions count. Tables that fill each other by writes have complete lineage."""
        reads = {
            node: [
                other
                for other in definition.resolution.tables
                if definition.seen[other].relation is self.survivors[other].main
                or (
                    other == node
                    and survivor.main.kind != "table"
                    and not definition.seen[other].relation.site
                )
            ]
            for node, survivor in self.survivors.items()
            if (definition := self.resolver.definitions.get(survivor.main))
        }
        groups = [{node} for node in reads if node in reads[node]]
        if self.resolver.cyclic:
            import networkx

            graph: networkx.DiGraph[str] = networkx.DiGraph(reads)
            groups += (one for one in networkx.strongly_connected_components(graph) if len(one) > 1)
        cycles: dict[str, list[Diagnostic]] = {}
        for group in groups:
            for node in group:
                other = min(group.intersection(reads[node]))
                message = "it reads itself" if other == node else f"it reads {other}, which depends on it"
                site = self.resolver.definitions[self.survivors[node].main].site
                cycles.setdefault(node, []).append(site.located(diagnose("cycle", message, subject=(other,))))
        return cycles

    def _dropped(self, node: str) -> Iterator[Diagnostic]:
        kept = {column.name for column in self.resolver.shape(self.survivors[node].main.latest).columns}
        former = {column.name for column in self.survivors[node].former.values()}
        for column in self.listed[node].values():
            if column.name in former - kept:
                message = f"{column.name} is read, but isn't among its columns in the end"
                yield diagnose("dropped_column", message, subject=(node, column.name))

    def _listed(self, survivor: Survivor) -> dict[str, DeclaredColumn]:
        """The columns that it has in the end, then those that it had when they were read."""
        listed = {
            self.key(column.name): column for column in self.resolver.shape(survivor.main.latest).columns
        }
        for (_, key), column in survivor.former.items():
            listed.setdefault(key, column)
        return listed

    def _parts(self, node: str) -> list[tuple[Site, Resolution]]:
        survivor = self.survivors[node]
        parts = [(filling.site, self._as_of_the_end(filling, node)) for filling in survivor.fillings]
        if parts:
            parts += [(site, Resolution(rows="truncate")) for site in self.truncations.get(survivor.main, ())]
        return sorted(parts, key=lambda part: (part[0].script, part[0].index))

    def _as_of_the_end(self, filling: Filling, node: str) -> Resolution:
        """With every column, read or written, under its last name."""

        def last_name(read: Key) -> Key:
            source, column = read
            name = filling.seen[source].fate(column, self.traits)[0]
            listed = self.listed[source].get(self.key(name))
            return source, listed.name if listed else name

        resolution = filling.resolution
        seen = filling.seen.items()
        if any(one != self.survivors[source].main.latest for source, one in seen if source in self.survivors):
            resolution = rename_upstream(resolution, last_name)
        survivor, target = self.survivors[node], filling.target
        current = target.relation is survivor.main or (
            target.relation.end == "overridden" and not filling.defines
        )
        columns = []
        for column in resolution.columns:
            name, stays = target.fate(column.name, self.traits)
            if (current and stays) or (target.relation, self.key(name)) in survivor.former:
                columns.append(replace(column, name=name))
        # A star can't pass on unlisted columns of a relation whose successor lists all of its own.
        remainders = tuple(one for one in resolution.remainders if not self._is_complete(one.node))
        return replace(resolution, columns=tuple(columns), remainders=remainders)

    def _is_complete(self, node: str) -> bool:
        return self.resolver.shape(self.survivors[node].main.latest).complete

    def _columns(self, node: str, resolution: Resolution, failure: str) -> tuple[Column, ...]:
        """A statement that couldn't be read may have filled any of them."""
        filled = {self.key(column.name): column for column in resolution.columns}
        listed = self.listed[node]
        columns = []
        for key in {**listed, **filled}:
            declared = listed.get(key) or DeclaredColumn(filled[key].name)
            column = filled.get(key) or (
                Column(declared.name, "root")
                if resolution.complete or not resolution.remainders
                else through_star(resolution, declared.name, self.traits, "both")
            )
            made_from = (listed.get(self.key(name)) for name in declared.computed_from)
            column = replace(
                column,
                name=declared.name,
                type=declared.type or column.type,
                description=declared.description,
                computed_from=tuple(
                    dict.fromkeys(one.name for one in made_from if one and one is not declared)
                ),
            )
            columns.append(replace(column, status="unknown", reason=failure) if failure else column)
        return tuple(columns)

    def _with_formulas(self, node: str, resolution: Resolution, columns: Sequence[Column]) -> Resolution:
        """Give each generated column its expression as a step. It is on no line of the node's SQL."""
        steps, described = list(resolution.steps), []
        for column in columns:
            declared = self.listed[node].get(self.key(column.name))
            if declared and declared.expression and column.status != "traced":
                inputs = (
                    Input(node=node, column=name, kind="transformation") for name in column.computed_from
                )
                steps.append(
                    Step(column.name, declared.expression, inputs=tuple(inputs), calls=declared.calls)
                )
                formula = digest(normalised(declared.expression, self.traits.syntax))
                column = replace(column, step=len(steps) - 1, formula=formula)
            described.append(column)
        return replace(resolution, columns=tuple(described), steps=tuple(steps))


def _about(relation: Relation, first_write: Site | None) -> About:
    site = relation.site or first_write
    known = relation.kind != "query" and (relation.create or relation.stored)
    return About(
        path=site.path if site else "",
        materialization=relation.kind if known else "",
        description=relation.description,
    )


def _unread(draft: Draft, columns: Sequence[Column], complete: bool) -> Draft:
    """Without a readable statement, the columns are only what the DDL or the catalog says."""
    return replace(
        draft,
        stored=tuple(StoredColumn(column.name, column.type) for column in columns) if complete else None,
        documented=tuple(DocumentedColumn(one.name, True, one.type, one.description) for one in columns),
    )


def _joined(sites: Sequence[Site]) -> tuple[str, list[Statement]]:
    """The statements as one script, and where each stands in it."""
    texts, statements, line = [], [], 1
    for site in sites:
        text = site.piece.text
        statements.append(Statement(site.path, site.piece.line, line, site.piece.column))
        if site is not sites[-1]:
            text += "\n;\n\n" if re.search(r"--|#|//", text.rpartition("\n")[2]) else ";\n\n"
        texts.append(text)
        line += text.count("\n")
    return "".join(texts), statements
