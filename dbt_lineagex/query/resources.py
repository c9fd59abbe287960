"""Nodes, tests and exposures as dbt's selectors see them, and one rule for each method of selection."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple, Protocol

from dbt_lineagex.data.answers import NewerFile
from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.layout import PACKAGES_FOLDER, enclosing_project
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.query.index import ROWS


class Resource(NamedTuple):
    id: str
    kind: str
    dbt_names: Sequence[tuple[str, str, str]]
    """The parts of each of its dbt ids: `("source", "shop", "raw.orders")`."""
    package: str
    paths: Sequence[str]
    """Its own file, then the YAML files that describe it or the other scripts that write to it."""
    reads: Sequence[Key]
    tags: Sequence[str] = ()
    materialization: str = ""
    installed: bool = False
    """It belongs to a package, and its paths start in that package's folder."""


def resources_of(lineage: Lineage) -> Iterator[Resource]:
    def resource(id_: str, kind: str, dbt_ids: Sequence[str], paths: list[str], reads: list[Key]) -> Resource:
        names = list(map(_parts, dbt_ids))
        package = names[0][1] if names else ""
        installed = bool(lineage.project) and package != lineage.project
        return Resource(id_, kind, names, package, paths, reads, installed=installed)

    for node in lineage.nodes:
        about = node.about
        paths = [about.path, *about.yaml_paths, *(statement.path for statement in node.statements)]
        parents = [(parent, ROWS) for parent in (*node.tables, *node.also_depends_on)]
        found = resource(node.id, node.kind, about.dbt_ids, paths, parents)
        yield found._replace(
            package=about.package or found.package, tags=about.tags, materialization=about.materialization
        )
    for one in lineage.exposures:
        shown = [(node, ROWS) for node in one.nodes]
        yield resource(one.id, "exposure", [one.id], [one.path], shown)._replace(tags=one.tags)
    for test in lineage.tests:
        tested = [(node, ROWS) for node in dict.fromkeys((test.node, *test.nodes)) if node]
        yield resource(test.id, "test", [test.id], [test.path], tested)


def _parts(dbt_id: str) -> tuple[str, str, str]:
    kind, _, rest = dbt_id.partition(".")
    package, _, name = rest.partition(".")
    return kind, package, name


def _like(name: str, pattern: str) -> bool:
    return name.casefold() == pattern.casefold() or fnmatchcase(name.casefold(), pattern.casefold())


def _fqn(one: Resource, value: str) -> bool:
    """A dbt id, a name, or the start of `package.folder.name`, with or without the package."""
    if any(".".join(parts).casefold() == value.casefold() for parts in one.dbt_names):
        return True
    names = [name for kind, _, name in one.dbt_names if kind != "source"]
    if not one.dbt_names:
        return _like(one.id, value) or _like(one.id.rpartition(".")[2], value)
    if not names:
        return False
    if one.kind == "test":
        return _like(names[0].partition(".")[0], value)  # A hash follows its name.
    in_package = ".".join([*one.paths[0].split("/")[1:-1], names[0]])
    whole = (f"{one.package}.{in_package}", in_package)
    return (
        _like(names[0], value)
        or _like(one.id, value)
        or any(_like(n, value) or _like(n, f"{value}.*") for n in whole)
    )


def _source(one: Resource, value: str) -> bool:
    """`source`, `source.table` or `package.source.table`."""
    pattern = {0: f"*.{value}.*", 1: f"*.{value}"}.get(value.count("."), value).split(".", 2)
    names = ((package, *name.split(".", 1)) for kind, package, name in one.dbt_names if kind == "source")
    return any(len(parts) == 3 and all(map(_like, parts, pattern)) for parts in names)


def _of_kind(wanted: str, one: Resource, value: str) -> bool:
    """`name` or `package.name`."""
    names = (
        f"{package}.{name}" if "." in value else name
        for kind, package, name in one.dbt_names
        if kind == wanted
    )
    return any(_like(name, value) for name in names)


def _file(one: Resource, value: str) -> bool:
    """A file's name, with or without its suffix."""
    names = [posixpath.basename(path) for path in one.paths if path]
    return any(_like(name, value) or _like(posixpath.splitext(name)[0], value) for name in names)


def _package(one: Resource, value: str) -> bool:
    return bool(one.package) and (not one.installed if value == "this" else _like(one.package, value))


METHODS: dict[str, Callable[[Resource, str], bool]] = {
    "fqn": _fqn,
    "file": _file,
    "package": _package,
    "source": _source,
    "tag": lambda one, value: any(_like(tag, value) for tag in one.tags),
    "resource_type": lambda one, value: value in (one.kind, *(kind for kind, _, _ in one.dbt_names)),
    "config.materialized": lambda one, value: bool(value) and one.materialization == value,
    **{kind: partial(_of_kind, kind) for kind in ("exposure", "metric", "semantic_model", "saved_query")},
}


class ProjectOnDisk(Protocol):
    """The files that a lineage was made from."""

    @property
    def root(self) -> str: ...

    @property
    def packages_folder(self) -> str: ...

    def newer(self) -> tuple[NewerFile, ...]: ...


def by_path(text: str, resources: Sequence[Resource], files: ProjectOnDisk | None) -> list[Resource]:
    """A file, a folder or a pattern, from the current folder or else from the project's.

    A path within a package counts where the project has no such path, since answers print it that way.
    """
    for path in _from_root(text, files.root if files else None) if text else ():
        for packages in (files.packages_folder if files else PACKAGES_FOLDER, ""):
            if found := [one for one in resources if _is_in(path, one, packages)]:
                return found
    return []


def _is_in(wanted: str, one: Resource, packages: str) -> bool:
    home = f"{packages}/{one.package}/" if packages and one.installed else ""
    paths = [home + path for path in one.paths if path]
    patterns = {wanted, f"{wanted}/*", wanted.replace("**/", "")}
    return any(
        wanted in (".", path) or path.startswith(f"{wanted}/") or any(fnmatchcase(path, p) for p in patterns)
        for path in paths
    )


def _from_root(text: str, root: str | None) -> Iterator[str]:
    """What the path may be, as the lineage spells paths."""
    text = os.path.expanduser(text.replace("\\", "/"))
    root = root or str(enclosing_project(text) or ".")
    # dbt_packages may link to a local package, so links are followed only if nothing is found without.
    for absolute in (os.path.abspath, os.path.realpath):
        with suppress(ValueError):
            yield os.path.relpath(absolute(text), absolute(root)).replace(os.sep, "/")
    yield posixpath.normpath(text)
    yield os.path.abspath(text).replace(os.sep, "/")  # A script outside of the folder that `sql` ran in.
