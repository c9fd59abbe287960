"""Follow the values of tagged columns to everywhere they end up."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import IntEnum
from functools import cache

from dbt_lineagex.data.answers import ColumnName, Tagged, TagPlace, TagSource, TagUse, Way
from dbt_lineagex.data.edges import REFERENCED, FieldKey, Key, field_key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import STATED_SOURCES, About, Column, EdgeKind, Input, NestedField, Route
from dbt_lineagex.data.routes import inside
from dbt_lineagex.data.traversal import T
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.query.gaps import downstream_gaps, in_order, unknown_readers
from dbt_lineagex.query.index import ROWS, Index, grouped, step_readers
from dbt_lineagex.query.python_models import may_come_from_any
from dbt_lineagex.query.readers import named_by
from dbt_lineagex.sql.dialects import stored_traits
from dbt_lineagex.sql.dialects.function_table import FunctionTraits, function_table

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
    POSSIBLE = 3
    """A Python model may pass it on as it is."""
    HASHED = 4
    SUMMARISED = 5
    STEERS_AGGREGATE = 6
    """As in `count(email)` and `min_by(x, email)`. From here on, none of the value arrives."""
    STEERS = 7
    """It is only tested, is a window's key, or picks a subquery's rows."""


_WAYS: tuple[Way, ...] = (
    "copy",
    "derived",
    "aggregated",
    "possible",
    "hashed",
    "aggregated",
    "aggregated",
    "derived",
)
_BY_KIND = {
    "identity": _Hiding.COPY,
    "transformation": _Hiding.DERIVED,
    "aggregation": _Hiding.COLLECTED,
    "conditional": _Hiding.STEERS,
    "window": _Hiding.STEERS,
}
_OFF = ("", "false", "no", "none", "0")


def tags_of(item: Column | NestedField | About) -> set[str]:
    """Its tags and its `meta` keys that aren't switched off, in lower case."""
    keys = [key for key, value in item.meta.items() if str(value).lower() not in _OFF]
    return {name.lower() for name in (*item.tags, *keys)} - {STATED_SOURCES}


def tagged_columns(index: Index) -> dict[str, list[Key]]:
    """The columns that have each tag or `meta` key, themselves or in a nested field."""
    return {tag: list(dict.fromkeys(key[:2] for key in keys)) for tag, keys in tagged_fields(index).items()}


def tagged_fields(index: Index) -> dict[str, list[FieldKey]]:
    return grouped((tag, key) for key, item in _labelled(index) for tag in sorted(tags_of(item)))


def _labelled(index: Index) -> Iterator[tuple[FieldKey, Column | NestedField]]:
    for node in index.lineage.nodes:
        for column in node.columns:
            if column.tags or column.meta:
                yield (node.id, column.name, ""), column
            for field in column.fields:
                yield (node.id, column.name, field.path), field


def tagged(index: Index, tag: str) -> Tagged:
    origins = _origins(index, tag)
    places = flow(index, origins)
    holders = [*origins, *((place.node, place.column, place.field) for place in places)]
    gaps = in_order([*downstream_gaps(index, {node for node, _, _ in holders}), *unknown_readers(index)])
    columns = tuple(ColumnName(*key) for key in origins)
    readable = ((place.node, place.column) for place in places if place.readable)
    readers = named_by(index, [*(key[:2] for key in origins), *readable])
    return Tagged(tag, columns, places, _row_uses(index, holders), bool(gaps), gaps, named_by=readers)


def flow(index: Index, origins: Iterable[Key | FieldKey]) -> tuple[TagPlace, ...]:
    """Every column or field that the values of these end up in or steer, the most exposed first."""
    edges, starts = _direct_edges(index), [*map(field_key, origins)]
    has_tag = covered_by(starts)
    arrivals: dict[FieldKey, list[tuple[_Hiding, int, FieldKey]]] = defaultdict(list)
    for origin in starts:
        for key, (hiding, distance) in _least_hidden(origin, edges, has_tag).items():
            if key != origin:
                arrivals[key].append((hiding, distance, origin))
    places = []
    for key in sorted(arrivals, key=lambda key: (min(arrivals[key])[:2], key)):
        ways = sorted(arrivals[key])
        sources = tuple(
            TagSource(*origin[:2], _WAYS[hiding], distance, hiding >= _Hiding.STEERS_AGGREGATE, origin[2])
            for hiding, distance, origin in ways
        )
        readable, first = ways[0][0] < _Hiding.HASHED, sources[0]
        places.append(TagPlace(*key[:2], first.way, readable, has_tag(key), sources, first.steered, key[2]))
    return tuple(places)


def hashed_edges(index: Index) -> set[tuple[Key, Key]]:
    """Each source and target between which the value goes only through a hash."""
    after = _direct_edges(index)
    found = set()
    for node in index.lineage.nodes:
        functions = function_table(stored_traits(node.dialect or index.lineage.dialect))
        called = {name for step in node.steps for read in step.inputs for name in read.functions}
        if not any(functions.get(name).hashes for name in called):
            continue
        for source in {(edge.node, edge.column) for column in node.columns for edge in column.direct}:
            ways = grouped((key[:2], hiding) for key, hiding in after((*source, "")) if key[0] == node.id)
            found |= {(source, target) for target, some in ways.items() if min(some) == _Hiding.HASHED}
    return found


def covered_by(keys: Iterable[FieldKey]) -> Callable[[FieldKey], bool]:
    """Tells whether a column or a field is one of these, or inside one."""
    paths = dict(grouped((key[:2], key[2]) for key in keys))
    return lambda key: any(inside(key[2], path) is not None for path in paths.get(key[:2], ()))


def _origins(index: Index, tag: str) -> list[FieldKey]:
    """A `key=value` picks among the columns with that `meta` key. A node's tag counts if no column has it."""
    by_tag = tagged_fields(index)
    if tag.lower() in by_tag:
        return by_tag[tag.lower()]
    name, _, value = tag.lower().partition("=")
    with_key = ((key, item) for key, item in _labelled(index) if name in tags_of(item))
    found = [key for key, item in with_key if value in _meta_values(item, name)]
    nodes = [node for node in index.lineage.nodes if tag.lower() in tags_of(node.about)]
    if found := found or [(node.id, column.name, "") for node in nodes for column in node.columns]:
        return found
    raise InputError(f"No column has the tag or meta key {tag!r}. {_advice(name, by_tag)}")


def _advice(name: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    if near := get_close_matches(name, known, n=5):
        return f"The nearest: {', '.join(near)}."
    if not known:
        return "No column has any; set them in dbt's YAML."
    return f"Columns have: {some_names(known, _MOST_LISTED)}."


def _meta_values(column: Column | NestedField, name: str) -> Iterator[str]:
    for key, value in column.meta.items():
        if key.lower() == name:
            yield from (str(one).lower() for one in (value if isinstance(value, list) else [value]))


def _least_hidden(
    start: T, after: Callable[[T], Iterable[tuple[T, _Hiding]]], stops: Callable[[T], bool] | None = None
) -> dict[T, tuple[_Hiding, int]]:
    """For each column or step that a value gets to, the hiding and the length of its most revealing path.

    It goes no further where it `stops`: other tagged columns are followed separately.
    """
    best = {start: (_Hiding.COPY, 0)}
    queue = deque([start])
    while queue:
        item = queue.popleft()
        hiding, distance = best[item]
        for target, added in after(item):
            arrival = (max(hiding, added), distance + 1)
            if target not in best or arrival < best[target]:
                best[target] = arrival
                if not (stops and stops(target)):
                    queue.append(target)
    return best


def _direct_edges(index: Index) -> Callable[[FieldKey], list[tuple[FieldKey, _Hiding]]]:
    """Gives the columns that a column feeds, and how well the steps on the way to each hide it."""
    functions = cache(lambda dialect: function_table(stored_traits(dialect)))
    readers = cache(lambda node: step_readers(index.nodes[node]))
    hiding = cache(lambda read, dialect: _hiding_of(read, map(functions(dialect).get, read.functions)))

    @cache
    def at_steps(node: str, source: Key | int) -> dict[Key | int, tuple[_Hiding, int]]:
        steps, dialect = readers(node), index.nodes[node].dialect or index.lineage.dialect
        return _least_hidden(source, lambda item: [(i, hiding(read, dialect)) for i, read in steps[item]])

    @cache
    def in_python(parent: str) -> list[tuple[FieldKey, _Hiding]]:
        readers = (node for node in index.readers[parent] if not node.resolved and node.id != parent)
        return [
            ((n.id, c.name, ""), _Hiding.POSSIBLE) for n in readers for c in n.columns if may_come_from_any(c)
        ]

    def on_route(source: Key, target: Key, kind: EdgeKind, route: Route) -> _Hiding:
        if kind in REFERENCED or route.steers:
            return _Hiding.STEERS
        least = at_steps(target[0], source).get(index.column(target).step, (_BY_KIND[kind], 0))[0]
        return max(least, _Hiding.HASHED) if route.hashed else least

    @cache
    def after(source: FieldKey) -> list[tuple[FieldKey, _Hiding]]:
        return [
            (key, on_route(source[:2], key[:2], kind, route))
            for key, kind, route in index.onward(source)
            if key[1] != ROWS
        ] + in_python(source[0])

    return after


def _hiding_of(read: Input, around: Iterable[FunctionTraits]) -> _Hiding:
    """Only built-ins count: a user's function may be called `hash_email` and do anything."""
    if read.tested:
        return _Hiding.STEERS_AGGREGATE if read.kind == "aggregation" else _Hiding.STEERS
    hiding = _BY_KIND[read.kind]
    for function in around:
        if function.hashes:
            hiding = max(hiding, _Hiding.HASHED)
        elif read.kind == "aggregation" and function.summarises:
            hiding = max(hiding, _Hiding.SUMMARISED)
    return hiding


def _row_uses(index: Index, holders: Iterable[FieldKey]) -> tuple[TagUse, ...]:
    kinds: dict[tuple[str, FieldKey], set[EdgeKind]] = defaultdict(set)
    for key in holders:
        for (node, column, _), kind, _ in index.onward(key):
            if column == ROWS:
                kinds[node, key].add(kind)
    return tuple(
        TagUse(node, tuple(sorted(kinds[node, key])), ColumnName(*key)) for node, key in sorted(kinds)
    )
