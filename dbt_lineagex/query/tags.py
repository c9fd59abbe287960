"""Follow the values of tagged columns to everywhere they end up."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from enum import IntEnum

from dbt_lineagex.data.answers import ColumnName, Tagged, TagPlace, TagSource, TagUse, Way
from dbt_lineagex.data.edges import REFERENCED, Key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import About, Column, EdgeKind, Input, Node
from dbt_lineagex.query.gaps import downstream_gaps
from dbt_lineagex.query.index import Index
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.dialects.function_table import FunctionTable, function_table

_MOST_LISTED = 10


class _Hiding(IntEnum):
    """How well a value is hidden.

    Along one path the best counts: `upper(md5(email))` is hashed. Of several paths the worst counts:
    `md5(email) || email` is not.
    """

    COPY = 0
    DERIVED = 1
    COLLECTED = 2
    """By an aggregate that keeps values, such as `max` or `string_agg`."""
    HASHED = 3
    SUMMARISED = 4
    DECIDING = 5
    """They only decide a condition, or partition or order a window."""


_WAYS: tuple[Way, ...] = ("copy", "derived", "aggregated", "hashed", "aggregated", "derived")
_BY_KIND = {
    "identity": _Hiding.COPY,
    "transformation": _Hiding.DERIVED,
    "aggregation": _Hiding.COLLECTED,
    "conditional": _Hiding.DECIDING,
    "window": _Hiding.DECIDING,
}
_OFF = ("", "false", "no", "none", "0")


def tags_of(item: Column | About) -> set[str]:
    """Its tags and its `meta` keys that aren't switched off, in lower case."""
    keys = [key for key, value in item.meta.items() if str(value).lower() not in _OFF]
    return {name.lower() for name in (*item.tags, *keys)}


def tagged_columns(index: Index) -> dict[str, list[Key]]:
    """The columns that have each tag or `meta` key."""
    found = defaultdict(list)
    for node in index.lineage.nodes:
        for column in node.columns:
            if column.tags or column.meta:
                for tag in sorted(tags_of(column)):
                    found[tag].append((node.id, column.name))
    return dict(found)


def tagged(index: Index, tag: str) -> Tagged:
    origins = _origins(index, tag)
    places = flow(index, origins)
    holders = [*origins, *((place.node, place.column) for place in places)]
    gaps = downstream_gaps(index, {node for node, _ in holders})
    columns = tuple(ColumnName(*key) for key in origins)
    return Tagged(tag, columns, places, _row_uses(index, holders), bool(gaps), gaps)


def flow(index: Index, origins: Collection[Key]) -> tuple[TagPlace, ...]:
    """Every column that the values of these end up in, the most exposed first."""
    edges = _DirectEdges(index)
    stops = set(origins)
    arrivals: dict[Key, list[tuple[_Hiding, int, Key]]] = defaultdict(list)
    for origin in origins:
        for key, (hiding, distance) in _follow(origin, edges, stops).items():
            if key != origin:
                arrivals[key].append((hiding, distance, origin))
    places = []
    for key in sorted(arrivals, key=lambda key: (min(arrivals[key])[:2], key)):
        ways = sorted(arrivals[key])
        sources = tuple(TagSource(*origin, _WAYS[hiding], distance) for hiding, distance, origin in ways)
        places.append(TagPlace(*key, sources[0].way, ways[0][0] < _Hiding.HASHED, key in stops, sources))
    return tuple(places)


def _origins(index: Index, tag: str) -> list[Key]:
    """A `key=value` picks among the columns with that `meta` key. A node's tag counts if no column has it."""
    by_tag = tagged_columns(index)
    if tag.lower() in by_tag:
        return by_tag[tag.lower()]
    name, _, value = tag.lower().partition("=")
    found = [key for key in by_tag.get(name, ()) if value in _meta_values(index.column(key), name)]
    nodes = [node for node in index.lineage.nodes if tag.lower() in tags_of(node.about)]
    if found := found or [(node.id, column.name) for node in nodes for column in node.columns]:
        return found
    raise InputError(f"No column has the tag or meta key {tag!r}. {_advice(name, by_tag)}")


def _advice(name: str, known: Collection[str]) -> str:
    if near := get_close_matches(name, known, n=5):
        return f"The nearest: {', '.join(near)}."
    if not known:
        return "No column has any; set them in dbt's YAML."
    more = f" and {len(known) - _MOST_LISTED} more" if len(known) > _MOST_LISTED else ""
    return f"Columns have: {', '.join(sorted(known)[:_MOST_LISTED])}{more}."


def _meta_values(column: Column, name: str) -> Iterator[str]:
    for key, value in column.meta.items():
        if key.lower() == name:
            yield from (str(one).lower() for one in (value if isinstance(value, list) else [value]))


def _follow(origin: Key, edges: _DirectEdges, stops: Collection[Key]) -> dict[Key, tuple[_Hiding, int]]:
    """The least hiding at each column, and its distance. Other tagged columns are followed separately."""
    best = {origin: (_Hiding.COPY, 0)}
    queue = deque([origin])
    while queue:
        key = queue.popleft()
        hiding, distance = best[key]
        for target, added in edges.after(key):
            arrival = (max(hiding, added), distance + 1)
            if target not in best or arrival < best[target]:
                best[target] = arrival
                if target not in stops:
                    queue.append(target)
    return best


class _DirectEdges:
    """How well each direct edge hides a value, on the most revealing path through its node's steps."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._functions = function_table(stored_traits(index.lineage.dialect))
        self._after: dict[Key, list[tuple[Key, _Hiding]]] = {}
        self._users: dict[str, dict[Key | int, list[tuple[int, _Hiding]]]] = {}

    def after(self, source: Key) -> list[tuple[Key, _Hiding]]:
        if source not in self._after:
            links = [(key, kind) for key, kind in self._index.links(source) if kind not in REFERENCED]
            hidings = {node: self._hiding_at_steps(node, source) for node in {key[0] for key, _ in links}}
            self._after[source] = [
                (key, hidings[key[0]].get(self._index.column(key).step, _BY_KIND[kind]))
                for key, kind in links
            ]
        return self._after[source]

    def _hiding_at_steps(self, node: str, source: Key) -> dict[int, _Hiding]:
        if node not in self._users:
            self._users[node] = _users(self._index.nodes[node], self._functions)
        users = self._users[node]
        hidings: dict[int, _Hiding] = {}
        queue = deque(users.get(source, ()))
        while queue:
            step, hiding = queue.popleft()
            if step not in hidings or hiding < hidings[step]:
                hidings[step] = hiding
                queue.extend((user, max(hiding, added)) for user, added in users.get(step, ()))
        return hidings


def _users(node: Node, functions: FunctionTable) -> dict[Key | int, list[tuple[int, _Hiding]]]:
    """For each upstream column and each step, the steps that read it and how well they hide it."""
    users: dict[Key | int, list[tuple[int, _Hiding]]] = defaultdict(list)
    for position, step in enumerate(node.steps):
        for read in step.inputs:
            users[read.step if read.step >= 0 else (read.node, read.column)].append(
                (position, _hiding_of(read, functions))
            )
    return users


def _hiding_of(read: Input, functions: FunctionTable) -> _Hiding:
    """Only built-ins count: a user's function may be called `hash_email` and do anything."""
    hiding = _BY_KIND[read.kind]
    for function in map(functions.get, read.functions):
        if function.hashes:
            hiding = max(hiding, _Hiding.HASHED)
        elif read.kind == "aggregation" and function.summarises:
            hiding = max(hiding, _Hiding.SUMMARISED)
    return hiding


def _row_uses(index: Index, holders: Iterable[Key]) -> tuple[TagUse, ...]:
    kinds: dict[tuple[str, Key], set[EdgeKind]] = defaultdict(set)
    for key in holders:
        for (node, _), kind in index.links(key):
            if kind in REFERENCED:
                kinds[node, key].add(kind)
    return tuple(
        TagUse(node, tuple(sorted(kinds[node, key])), ColumnName(*key)) for node, key in sorted(kinds)
    )
