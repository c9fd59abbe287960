"""The files on disk as they are now, or as they would be with a commit checked out."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.inputs.text import read_bytes
from dbt_lineagex.review.sides.git.repository import Repository

_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 40


class _Object(NamedTuple):
    repository: Repository
    mode: str
    id: str


class Tree:
    """The working tree. Paths are absolute, and links are followed."""

    label = "the working tree"
    commit = ""

    def read(self, path: Path) -> bytes | None:
        real = self._real(path)
        return self._contents([real])[real] if real and self._is_file(real) else None

    def files(self, path: Path, wanted: Callable[[Path], bool]) -> dict[Path, bytes]:
        """The file at `path`, or the wanted and unhidden ones below it. A key is the link, not its target."""
        every = self._walk(path, self._real(path), ())
        found = {shown: real for shown, real in every if shown == path or wanted(shown)}
        contents = self._contents(list(found.values()))
        return {shown: contents[real] for shown, real in found.items()}

    def names(self, folder: Path) -> list[str]:
        real = self._real(folder)
        return sorted(self._names(real)) if real else []

    def _walk(self, shown: Path, real: Path | None, above: tuple[Path, ...]) -> Iterator[tuple[Path, Path]]:
        if real is None or real in above:
            return
        if self._is_file(real):
            yield shown, real
            return
        for name in sorted(self._names(real)):
            if not name.startswith("."):
                yield from self._walk(shown / name, self._follow(real, [name]), (*above, real))

    def _real(self, path: Path) -> Path | None:
        return self._follow(Path(path.anchor), list(path.parts[1:]))

    def _follow(self, here: Path, parts: list[str]) -> Path | None:
        """`here / parts` with its links resolved, like `realpath`. None if the links form a loop."""
        links = 0
        while parts and links < _MOST_LINKS:
            part, *parts = parts
            here = here.parent if part == ".." else here / part
            if target := self._link(here):
                here, parts, links = here.parent, [*Path(target).parts, *parts], links + 1
        return None if parts else here

    def _link(self, real: Path) -> str:
        return os.readlink(real) if os.path.islink(real) else ""

    def _is_file(self, real: Path) -> bool:
        return os.path.isfile(real)

    def _names(self, real: Path) -> list[str]:
        try:
            return os.listdir(real)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise InputError(f"{real} can't be read: {error.strerror}.") from None

    def _contents(self, reals: list[Path]) -> dict[Path, bytes]:
        return {real: read_bytes(real) for real in reals}


class CommitTree(Tree):
    """The files as they would be after a checkout. Ignored ones, and those outside of git, come from disk."""

    def __init__(self, repository: Repository, commit: str, ref: str) -> None:
        self.commit, self.label = commit, f"{ref} ({commit[:7]})"
        self.borrowed: set[Path] = set()
        """The ignored files that have been read, from the working tree."""
        self._root = repository.root
        self._objects: dict[Path, _Object] = {}
        self._folders: dict[Path, set[str]] = defaultdict(set)
        self._add_commit(repository, commit)
        ignored = (self._root / path for path in repository.ignored())
        self._ignored = {path for path in ignored if path not in self._objects and path not in self._folders}
        for path in self._ignored:
            self._add_to_folders(path)

    def _add_commit(self, repository: Repository, commit: str) -> None:
        for name, mode, object_id in repository.entries(commit):
            self._objects[repository.root / name] = _Object(repository, mode, object_id)
            self._add_to_folders(repository.root / name)

    def _add_to_folders(self, path: Path) -> None:
        while path != self._root and path.name not in self._folders[path.parent]:
            self._folders[path.parent].add(path.name)
            path = path.parent

    def _enter_submodule(self, path: Path, commit: str) -> None:
        submodule = Repository(path)
        if not (path / ".git").exists() or not submodule.find(commit):
            raise InputError(
                f"The submodule {path} lacks commit {commit[:12]}, which {self.label} uses;"
                " run `git submodule update --init`, then `git fetch` inside it."
            )
        del self._objects[path]
        self._add_commit(submodule, commit)

    def _on_disk(self, real: Path) -> bool:
        if real in self._objects:
            return False
        return not real.is_relative_to(self._root) or not self._ignored.isdisjoint((real, *real.parents))

    def _link(self, real: Path) -> str:
        found = self._objects.get(real)
        if found is None:
            return super()._link(real) if self._on_disk(real) else ""
        if found.mode == _SUBMODULE:
            self._enter_submodule(real, found.id)
        return os.fsdecode(found.repository.blobs([found.id])[found.id]) if found.mode == _LINK else ""

    def _is_file(self, real: Path) -> bool:
        return super()._is_file(real) if self._on_disk(real) else real in self._objects

    def _names(self, real: Path) -> list[str]:
        return super()._names(real) if self._on_disk(real) else list(self._folders.get(real, ()))

    def _contents(self, reals: list[Path]) -> dict[Path, bytes]:
        contents = super()._contents([real for real in reals if real not in self._objects])
        self.borrowed.update(real for real in contents if real.is_relative_to(self._root))
        stored = {real: self._objects[real] for real in reals if real in self._objects}
        for repository in {each.repository for each in stored.values()}:
            own = {real: each.id for real, each in stored.items() if each.repository == repository}
            blobs = repository.blobs(list(own.values()))
            contents.update({real: blobs[object_id] for real, object_id in own.items()})
        return contents
