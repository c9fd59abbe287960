"""Give relations whose columns are not all known the ones that their readers name, marked as guessed."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from dbt_lineagex.analyze.draft import Draft
from dbt_lineagex.analyze.shapes import readable, through_star
from dbt_lineagex.data.lineage import Column, Edge, Read
from dbt_lineagex.data.resolution import Remainder
from dbt_lineagex.sql.traits import Traits


def add_guesses(
    drafts: Sequence[Draft], columns: Mapping[str, list[Column]], incomplete: set[str], traits: Traits
) -> dict[tuple[str, str], str]:
    """Extend `columns`. Returns the listed spelling of each guess that some reader spells otherwise."""
    by_id = {draft.id: draft for draft in drafts}
    listed = {node: {traits.column_key(c.name): c.name for c in columns[node]} for node in incomplete}
    stars: dict[str, list[tuple[str, Remainder]]] = {}
    for draft in drafts:
        for remainder in draft.resolution.remainders if draft.resolution and draft.id in incomplete else ():
            stars.setdefault(remainder.node, []).append((draft.id, remainder))

    spellings = {}
    wanted = deque(named for draft in drafts for named in _named(draft, columns[draft.id], incomplete))
    while wanted:
        node, name = wanted.popleft()
        key = traits.column_key(name)
        if key in listed[node]:
            if listed[node][key] != name:
                spellings[node, name] = listed[node][key]
            continue
        column = _guess(by_id[node], name, traits)
        listed[node][key] = name
        columns[node].append(column)
        wanted += ((edge.node, name) for edge in column.direct if edge.node in incomplete)
        # A name that one reader knows also passes through the others' stars.
        passing = stars.get(node, ())
        wanted += ((reader, name) for reader, star in passing if not star.rival and key not in star.excluded)
    return spellings


def _guess(draft: Draft, name: str, traits: Traits) -> Column:
    resolution = readable(draft)
    if resolution is None or resolution.complete:
        reason = draft.resolution.failure if draft.resolution else ""
        if resolution and not draft.filled_by_writes:
            reason = "cycle"
        return Column(name, "unknown" if reason else "root", reason=reason, presence="guessed")
    return through_star(resolution, name, traits, "guessed")


def _named(draft: Draft, columns: Sequence[Column], incomplete: set[str]) -> Iterator[tuple[str, str]]:
    """The columns of incomplete relations that it names, in the order of its text."""
    resolution = draft.resolution
    if resolution is None or incomplete.isdisjoint(resolution.tables):
        return
    reads = sorted(resolution.reads, key=lambda read: (read.line, read.offset))
    edges = [edge for column in columns for edge in (*column.direct, *column.referenced)]
    sources: list[Read | Edge] = [*reads, *edges, *resolution.referenced]
    for source in sources:
        if source.node in incomplete:
            yield source.node, source.column
