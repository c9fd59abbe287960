"""Drafts -> nodes: complete each column list, describe the columns, and note what disagrees."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.guesses import add_guesses
from dbt_lineagex.analyze.shapes import columns_of, readable
from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.edges import rename_upstream
from dbt_lineagex.data.hashes import sql_hash
from dbt_lineagex.data.lineage import Column, Node
from dbt_lineagex.data.project import DocumentedColumn
from dbt_lineagex.data.resolution import Resolution
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.sql.traits import Traits

_NOTHING = Resolution()


def assemble(drafts: Sequence[Draft], traits: Traits) -> tuple[Node, ...]:
    drafts = sorted(drafts, key=lambda draft: draft.id)
    columns: dict[str, list[Column]] = {}
    incomplete = set()
    for draft in drafts:
        columns[draft.id], complete = columns_of(draft, traits)
        if not complete or (draft.filled_by_writes and draft.stored is None):
            incomplete.add(draft.id)
    # In a cycle one model is read before its columns are known.
    unsure = incomplete.union(
        *(d.subject for draft in drafts for d in draft.diagnostics if d.code == "cycle")
    )
    unsure.intersection_update(columns)
    spellings = add_guesses(drafts, columns, unsure, traits) if unsure else {}
    table_only = {
        draft.id: names
        for draft in drafts
        if draft.stored and (names := [c.name for c in columns[draft.id] if c.reason == "table_only"])
    }
    nodes = (
        _node(draft, columns[draft.id], draft.id not in incomplete, table_only, traits) for draft in drafts
    )
    if spellings:
        nodes = (rename_upstream(node, lambda key: (key[0], spellings.get(key, key[1]))) for node in nodes)
    return tuple(nodes)


def _node(
    draft: Draft, columns: list[Column], complete: bool, table_only: Mapping[str, list[str]], traits: Traits
) -> Node:
    resolution = draft.resolution or _NOTHING
    diagnostics = [*draft.diagnostics, *resolution.diagnostics]
    if draft.documented or draft.computed_from:
        diagnostics += _describe(draft, columns, complete, traits)
    if table_only:
        diagnostics += _stale_columns(draft, resolution, table_only)
    source_map = SourceMap(draft.sql, draft.about.path, draft.statements, draft.template)
    return Node(
        draft.id,
        draft.kind,
        draft.name.database,
        draft.name.schema,
        draft.name.table,
        about=draft.about,
        freshness=draft.freshness,
        columns=tuple(columns),
        complete=complete,
        tables=resolution.tables,
        also_depends_on=tuple(sorted(set(draft.depends_on).difference(resolution.tables, [draft.id]))),
        referenced=resolution.referenced,
        sql=draft.sql,
        sql_hash=sql_hash(draft.sql),
        resolved=not resolution.failure,
        statements=draft.statements,
        steps=resolution.steps,
        clauses=resolution.clauses,
        rows=resolution.rows,
        reads=resolution.reads,
        diagnostics=tuple(map(source_map.locate, diagnostics)),
    )


def _describe(draft: Draft, columns: list[Column], complete: bool, traits: Traits) -> list[Diagnostic]:
    """Put the YAML's descriptions on the columns, and report those that find none."""
    positions = {column.name.lower(): i for i, column in enumerate(columns)}
    positions |= {column.name: i for i, column in enumerate(columns)}
    strays = []
    for documented in draft.documented:
        name = documented.name.strip('"`')
        position = positions.get(name.lower())
        if len(positions) > len(columns):  # Some names are not in lower case, and may differ only in that.
            position = positions.get(traits.stored(name, documented.quoted), position)
        if position is not None:
            columns[position] = _described(columns[position], documented)
        elif (root := positions.get(name.partition(".")[0].lower())) is not None:
            # A struct's field: its tags hold for the column that carries it.
            columns[root] = _described(
                columns[root], DocumentedColumn(name, tags=documented.tags, meta=documented.meta)
            )
        elif complete and (readable(draft) or draft.resolution is None):
            strays.append((name, documented.path))
    for name, sources in draft.computed_from:
        if name in positions:
            columns[positions[name]] = structs.replace(columns[positions[name]], computed_from=sources)
    return [
        diagnose(
            "documented_only",
            f"the YAML describes {name}, but there is no such column",
            path=path,
            subject=(draft.id, name),
        )
        for name, path in strays
    ]


def _described(column: Column, documented: DocumentedColumn) -> Column:
    if not (documented.tags or documented.meta or documented.type or column.description):
        return structs.replace(column, description=documented.description)
    return structs.replace(
        column,
        description=column.description or documented.description,
        type=column.type or documented.type,
        tags=tuple(dict.fromkeys(column.tags + documented.tags)) if column.tags else documented.tags,
        meta=documented.meta | column.meta if column.meta else documented.meta,
    )


def _stale_columns(
    draft: Draft, resolution: Resolution, table_only: Mapping[str, list[str]]
) -> Iterator[Diagnostic]:
    for name in table_only.get(draft.id, ()):
        yield diagnose(
            "table_only", f"the table has {name}, but its SQL doesn't make it", subject=(draft.id, name)
        )
    if any(table in table_only for table in resolution.tables):
        for read in resolution.reads:
            if read.column in table_only.get(read.node, ()):
                message = f"it reads {read.node}.{read.column}, which that table has but its SQL doesn't make"
                subject = (read.node, read.column)
                yield diagnose(
                    "table_only_read", message, line=read.line, column=read.offset, subject=subject
                )
