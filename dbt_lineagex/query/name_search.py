"""Find the column or node that someone means: `orders.total`, `ORDERS`, `model.shop.orders`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from dbt_lineagex.data.answers import NewerFile, full_name, newer_files_note
from dbt_lineagex.data.edges import FieldKey, Key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Node
from dbt_lineagex.data.renaming import qualified
from dbt_lineagex.query.field_paths import may_have
from dbt_lineagex.query.index import ROWS, Index, grouped
from dbt_lineagex.sql.names import split_name

_MOST_LISTED = 10
_SELECTOR_MARKS = frozenset("+*,/")

# A full name wins over a short one, which wins over the name of a column alone. A model, a metric
# and a semantic model often share a short name, and then win in that order.
_EXACT, _FULL, _SHORT, _BARE, _METRIC, _SEMANTIC = range(6)


class NameSearch:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._nodes: dict[str, dict[str, int]] = defaultdict(dict)
        for node in index.lineage.nodes:
            for name, rank in names_of(node):
                if name:
                    self._nodes[name.casefold()].setdefault(node.id, rank)

    def column(self, text: str) -> Key:
        return self._one(text, self.matches(text, nodes=False), "column")

    def column_or_node(self, text: str) -> Key:
        """A node comes back with the column `ROWS`."""
        return self._one(text, self.matches(text, nodes=True), "column or node")

    def field(self, text: str) -> FieldKey | None:
        """`orders.address.city`. None if the name doesn't go on from that of a node's column."""
        name = _unquoted(text)
        for dot in reversed([*re.finditer(r"\.", name)][1:]):
            start, path = name[: dot.start()], name[dot.end() :]
            if path and _SELECTOR_MARKS.isdisjoint(path) and (columns := self.matches(start, nodes=False)):
                key = self._one(start, columns, "column")
                if may_have(self._index, (*key, path)):
                    return (*key, path)
                known = [(*key, field.path) for field in self._index.column(key).fields]
                advice = f" Its known fields:{_listed(known)}" if known else ""
                raise InputError(f"{full_name(*key)} has no field {path!r}.{advice}")
        return None

    def matches(self, text: str, *, nodes: bool = True) -> list[Key]:
        """All that the name fits best, which may be nothing."""
        ranked: dict[tuple[int, bool], list[Key]] = defaultdict(list)
        for name in dict.fromkeys((text, _unquoted(text))):
            for node, rank in self._ranked_nodes(name):
                if nodes:
                    ranked[rank, False].append((node, ROWS))
                elif self._index.nodes[node].kind == "metric" and (value := self._columns_of([node])):
                    ranked[rank, False] += value
            for node, rank, wanted in self._splits(name):
                for column in self._index.nodes[node].columns:
                    if column.name.casefold() == wanted.casefold():
                        ranked[rank, column.name != wanted].append((node, column.name))
            if ranked:
                return ranked[min(ranked)]
        bare = _unquoted(text).casefold()
        found = [key for key in self._columns_of(self._index.nodes) if key[1].casefold() == bare]
        return [key for key in found if self._index.nodes[key[0]].kind not in SEMANTIC_KINDS] or found

    def _ranked_nodes(self, name: str) -> Iterator[tuple[str, int]]:
        for node, rank in self._nodes.get(name.casefold(), {}).items():
            yield node, _EXACT if node == name else rank

    def _splits(self, name: str) -> Iterator[tuple[str, int, str]]:
        """Each way to cut the name into a node and a column, either of which may hold dots."""
        for dot in re.finditer(r"\.", name):
            for node, rank in self._ranked_nodes(name[: dot.start()]):
                yield node, rank, name[dot.end() :]

    def _columns_of(self, nodes: Iterable[str]) -> list[Key]:
        return [(node, column) for node in nodes for column in self._index.columns(node)]

    def _one(self, text: str, found: list[Key], what: str) -> Key:
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{text!r} could be any of these; name one exactly:{_listed(found)}")
        raise self.not_found(text, what)

    def not_found(self, text: str, what: str = "column or node") -> InputError:
        name = _unquoted(text)
        if named := [node for node, _ in self._ranked_nodes(name)]:
            columns = self._columns_of(named)
            choice = (
                f"; name one of its columns:{_listed(columns)}" if columns else ", and has no known columns."
            )
            return InputError(f"{text!r} is a node{choice}")
        nearest = self._nearest(name, with_nodes=what != "column")
        advice = f" The nearest names:{_listed(nearest)}" if nearest else ""
        return InputError(f"No {what} is called {text!r}.{advice}")

    def _nearest(self, name: str, *, with_nodes: bool) -> list[Key]:
        owner, _, column = name.casefold().rpartition(".")
        owners = self._nodes.get(owner) or self._close_nodes(owner)
        nearest = [(node, ROWS) for node in self._close_nodes(name.casefold())] if with_nodes else []
        if found := _closest(column, self._columns_of(owners)) + nearest:
            return found[:5]
        if owner in self._nodes:
            return self._columns_of(owners)
        return _closest(column, self._columns_of(self._index.nodes))[:5]

    def _close_nodes(self, name: str) -> list[str]:
        from difflib import get_close_matches

        # Comparing with every spelling of every node is slow, and a longer name can't be close.
        names = [known for known in self._nodes if known.count(".") == name.count(".")]
        close = get_close_matches(name, names, n=3, cutoff=0.75) if name else []
        return list(dict.fromkeys(node for known in close for node in self._nodes[known]))


@contextmanager
def noting_newer_files(newer: Callable[[], tuple[NewerFile, ...]]) -> Iterator[None]:
    """A name that isn't found may be in a file that the lineage hasn't seen."""
    try:
        yield
    except InputError as error:
        if files := newer():
            raise InputError(f"{error}\n{newer_files_note(files)}") from None
        raise


def names_of(node: Node) -> Iterator[tuple[str, int]]:
    """Each way to name it, with that name's rank."""
    for name in (
        node.id,
        qualified(node),
        node.id.removeprefix(f"{node.about.project}:"),
        *node.about.dbt_ids,
    ):
        yield name, _FULL
    if node.kind in SEMANTIC_KINDS:
        yield node.name.partition(":")[2], _METRIC if node.kind == "metric" else _SEMANTIC
        return
    if node.database:
        yield f"{node.database}.{node.schema}.{node.name}", _FULL
    yield f"{node.schema}.{node.name}", _SHORT
    yield node.name, _SHORT
    for dbt_id in node.about.dbt_ids:
        # dbt's name may differ from the table's: `model.shop.orders.v2`, `source.shop.raw.orders`.
        kind, _, in_package = dbt_id.partition(".")
        name = in_package.partition(".")[2]
        yield in_package, _SHORT
        yield name, _SHORT
        yield name.partition(".")[2 if kind == "source" else 0], _BARE


def _unquoted(text: str) -> str:
    return ".".join(part for part, _ in split_name(text))


def _closest(name: str, keys: list[Key]) -> list[Key]:
    from difflib import get_close_matches

    by_name = grouped((key[1].casefold(), key) for key in keys)
    close = get_close_matches(name, by_name, n=5) + [known for known in by_name if name and name in known]
    return [key for known in dict.fromkeys(close) for key in by_name[known]]


def _listed(keys: Sequence[Key | FieldKey]) -> str:
    names = [full_name(*key) for key in keys[:_MOST_LISTED]]
    more = [f"and {len(keys) - _MOST_LISTED:,} more"] if len(keys) > _MOST_LISTED else []
    return "".join(f"\n  {name if name.isprintable() else repr(name)}" for name in names + more)
