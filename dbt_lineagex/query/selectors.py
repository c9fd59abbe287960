"""Find what a path or a dbt selector means: `models/marts`, `source:shop.orders`, `tag:daily,+orders`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Literal

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.query.index import ROWS, Index, grouped
from dbt_lineagex.query.name_search import NameSearch
from dbt_lineagex.query.resources import METHODS, ProjectOnDisk, Resource, by_path, resources_of
from dbt_lineagex.query.tags import tagged_columns

Direction = Literal["upstream", "downstream", ""]

_CRITERION = re.compile(
    r"(?P<at>@)? (?:(?P<up>\d*)\+)? (?:(?P<method>[\w.]{2,}):)? (?P<value>.*?) (?:\+(?P<down>\d*))?",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_NAME = re.compile(r"[^@+*?\[:/\\]*")
_FILE_SUFFIXES = (".sql", ".py", ".csv", ".yml", ".yaml")


class Selectors:
    """A whole node, a test or an exposure comes back as its id with the column `ROWS`."""

    def __init__(self, index: Index, names: NameSearch, files: ProjectOnDisk | None) -> None:
        self._index, self._names, self._files = index, names, files

    @cached_property
    def resources(self) -> dict[str, Resource]:
        return {resource.id: resource for resource in resources_of(self._index.lineage)}

    def select(self, text: str, *, asked: Direction = "") -> list[Key]:
        """As in dbt, a space means "or" and a comma "and". Each part must match something.

        A question that looks in the direction `asked` needs no `+` on that side, so that is dropped.
        """
        if (" " in text or "," in text) and (whole := self._named(text) or self._in_path(text)):
            return self._nodes_first(whole)
        if not text.split():
            raise self._no_match(text)
        found: list[Key] = []
        for word in text.split():
            parts = word.split(",")
            keys = reduce(_in_both, (self._criterion(part, "" if parts[1:] else asked) for part in parts))
            if not keys:
                raise InputError(f"Nothing matches all the parts of {word!r}.")
            found += self._nodes_first(keys)
        return list(dict.fromkeys(found))

    def read_by(self, keys: Iterable[Key]) -> list[Key]:
        """With what each test or exposure reads in its place."""
        nodes = self._index.nodes
        read = ([key] if key[0] in nodes else self.resources[key[0]].reads for key in keys)
        return list(dict.fromkeys(key for some in read for key in some))

    def _nodes_first(self, keys: list[Key]) -> list[Key]:
        """A YAML file or a tag that has models stands for those, and not for its tests and exposures."""
        nodes = [key for key in keys if key[0] in self._index.nodes]
        return nodes or [key for key in keys if self.resources[key[0]].kind == "exposure"] or keys

    def _criterion(self, text: str, asked: Direction) -> list[Key]:
        if named := self._named(text):  # A name may have any of the signs in it.
            return named
        parts = _CRITERION.fullmatch(text)
        assert parts, "Each of its groups is optional."
        keys = self._matching(parts["method"], parts["value"])
        if not keys:
            raise self._no_match(parts["value"], parts["method"])
        up = None if asked == "upstream" else parts["up"]
        down = None if asked == "downstream" else parts["down"]
        if up is None and down is None and not parts["at"]:
            return keys
        starts = [name for name, column in keys if column == ROWS]
        if not starts:
            raise InputError(f"In {text!r}, `+` and `@` apply to nodes, and not to columns.")
        if parts["at"]:
            related = _within(_within(starts, self._children, ""), self._parents, "")
        else:
            related = _within(starts, self._parents, up) + _within(starts, self._children, down)
        return list(dict.fromkeys([*keys, *((name, ROWS) for name in related)]))

    def _matching(self, method: str | None, value: str) -> list[Key]:
        if method is None and _is_path(value):
            return self._in_path(value) or self._matching("file", value)
        if method is None:
            return self._named(value) or self._matching("fqn", value) or self._in_path(value)
        if method == "path":
            return self._in_path(value)
        if method not in METHODS:
            known = ", ".join(f"{name}:" for name in sorted(["path", *METHODS]))
            advice = " For what a branch has changed, use `diff`." if method == "state" else ""
            raise InputError(f"The lineage can't answer `{method}:`. It knows {known}{advice}")
        columns = tagged_columns(self._index).get(value.lower(), []) if method == "tag" else []
        return [*((one.id, ROWS) for one in self.resources.values() if METHODS[method](one, value)), *columns]

    def _in_path(self, path: str) -> list[Key]:
        found = by_path(path.removeprefix("path:"), list(self.resources.values()), self._files)
        return [(one.id, ROWS) for one in found]

    def _named(self, name: str) -> list[Key]:
        """As in dbt, a name that a model and a source share means the model."""
        keys = self._names.matches(name)
        return [key for key in keys if self._index.nodes[key[0]].kind != "source"] or keys

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        return {one.id: [node for node, _ in one.reads] for one in self.resources.values()}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        return grouped((parent, child) for child, parents in self._parents.items() for parent in parents)

    def _no_match(self, value: str, method: str | None = None) -> InputError:
        if method == "path" or (method is None and _is_path(value)):
            return InputError(
                f"No model, seed, snapshot, source, test or exposure of the lineage is defined in {value!r}."
                + " For what a change to a macro reaches, use `diff`." * ("macro" in value)
            )
        if method is None and _PLAIN_NAME.fullmatch(value):
            return self._names.not_found(value)
        return InputError(
            f"Nothing matches {f'{method}:{value}' if method else value!r}.{self._hint(method)}"
        )

    def _hint(self, method: str | None) -> str:
        resources = self.resources.values()
        choices: dict[str | None, Callable[[], Iterable[str]]] = {
            "tag": lambda: [*(tag for one in resources for tag in one.tags), *tagged_columns(self._index)],
            "package": lambda: (one.package for one in resources),
        }
        of_kind = (name for one in resources for kind, _, name in one.dbt_names if kind == method)
        known = set(choices[method]() if method in choices else of_kind) - {""}
        return f" There are: {some_names(known, 10)}." if known else ""


def _is_path(value: str) -> bool:
    return "/" in value or "\\" in value or value in (".", "..") or value.lower().endswith(_FILE_SUFFIXES)


def _in_both(one: Sequence[Key], other: Sequence[Key]) -> list[Key]:
    """A whole node has each of its columns."""
    pairs = ((one, set(other)), (other, set(one)))
    return list(dict.fromkeys(k for keys, have in pairs for k in keys if k in have or (k[0], ROWS) in have))


def _within(starts: Sequence[str], after: Mapping[str, Sequence[str]], depth: str | None) -> list[str]:
    """The starts, and all within `depth` hops of them: any number if it is empty, and none if None."""
    found, last = dict.fromkeys(starts), list(starts)
    hops = 0
    while last and depth is not None and (not depth or hops < float(depth)):
        last = list(dict.fromkeys(new for old in last for new in after.get(old, ()) if new not in found))
        found.update(dict.fromkeys(last))
        hops += 1
    return list(found)
