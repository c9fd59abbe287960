"""Read a dialect's table of functions. `common_functions.txt` describes the format and each trait."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from dbt_lineagex.sql.traits import Traits

_FOLDER = Path(__file__).parent
_ROLES = ("scalar", "aggregate", "window", "table")


class FunctionTraits(Struct, frozen=True):
    role: Literal["", "scalar", "aggregate", "window", "table"] = ""
    """Empty where no row gives one."""
    strict: bool = False
    volatile: bool = False
    hashes: bool = False
    summarises: bool = False
    adds_up: bool = False
    tests: bool = False
    picks: bool = False
    scalar_overload: bool = False
    keeps_structure: bool = False
    keeps_fields: bool = False
    collects: bool = False
    compares: bool = False
    maps_elements: bool = False
    builds_row: bool = False
    builds_object: bool = False
    shows_names: bool = False
    counts_rows: bool = False
    concatenates: bool = False
    date_part: int = 0
    conditions: str = ""
    reads_path: bool = False
    takes_lambda: bool = False
    method: bool = False
    time_window: bool = False
    columns: tuple[str, ...] | None = None
    one_column: bool = False
    generates: bool = False
    takes_names: bool = False
    reads_file: int = 0
    runs_query: int = 0
    names_table: tuple[int, ...] = ()
    reads: Literal["", "all", "some"] = ""
    remote: bool = False
    names_server: bool = False
    dialects: tuple[str, ...] = ()
    pivots: bool = False
    passes_table: bool = False
    per_row: bool = False

    @property
    def passes_fields(self) -> bool:
        """Its result has fields of its arguments, each apart from the others."""
        return self.keeps_structure or self.keeps_fields or self.collects or self.maps_elements

    def condition_positions(self, count: int) -> range:
        """Which of so many arguments only choose, from 0."""
        if self.conditions == "odd":
            return range(0, count - 1, 2)
        if self.conditions == "last":
            return range(max(count - 1, 1), count)  # The one argument of `countIf(a)` is what it counts.
        return range(int(self.conditions) - 1, int(self.conditions)) if self.conditions else range(0)


NO_TRAITS = FunctionTraits()


class FunctionTable:
    """Names are in lower case."""

    def __init__(self, traits: Traits) -> None:
        self._own: set[str] = set()
        self._words: dict[str, list[str]] = {}
        self._found: dict[tuple[str, ...], FunctionTraits] = {}
        self._read(_FOLDER / "common_functions.txt", traits.name)
        for folder in (*traits.inherits_functions_of, traits.folder):
            if (file := _FOLDER / folder / "functions.txt").exists():
                self._own.update(self._read(file, traits.name))

    def __iter__(self) -> Iterator[str]:
        """The names that have any trait."""
        return iter(self._words)

    def get(self, *names: str) -> FunctionTraits:
        """The traits of a function that goes by all these names. Where they disagree, the last wins."""
        if names not in self._found:
            words = (word for name in names for word in self._words_of(name))
            self._found[names] = FunctionTraits(**dict(map(_trait, words)))
        return self._found[names]

    def may_be_built_in(self, name: str) -> bool:
        """For a name that the parser doesn't know, qualified as it is written."""
        return name in self._own or bool(self._patterns.fullmatch(name))

    def _read(self, path: Path, dialect: str) -> list[str]:
        listed = []
        for words, names in _rows(path, dialect):
            listed += names
            for name in names if words != ["known"] else ():
                self._words.setdefault(name, []).extend(words)
        return listed

    def _words_of(self, name: str) -> list[str]:
        """`sumifstate` has the traits of `sum`, then those of `-if` and `-state`."""
        stem, added = name, list[str]()
        while stem not in self._words:
            suffix = next((suffix for suffix in self._suffixes if stem.endswith(suffix)), "")
            if not suffix:
                return []
            stem, added = stem.removesuffix(suffix), self._words[f"-{suffix}"] + added
        return self._words[stem] + added if not added or "aggregate" in self._words[stem] else []

    @cached_property
    def _suffixes(self) -> list[str]:
        return sorted((name[1:] for name in self._words if name[0] == "-"), key=len, reverse=True)

    @cached_property
    def _patterns(self) -> re.Pattern[str]:
        """A `*` stays within one part of a name, unless it is all that follows a schema."""
        escaped = (re.escape(name) for name in sorted(self._own) if "*" in name)
        patterns = (one.replace(r"\.\*", r"\..+").replace(r"\*", "[^.]*") for one in escaped)
        return re.compile("|".join(patterns))


@cache
def function_table(traits: Traits) -> FunctionTable:
    return FunctionTable(traits)


def _rows(path: Path, dialect: str) -> Iterator[tuple[list[str], list[str]]]:
    """The traits and the names of each row that is for this dialect."""
    applies = True
    for line in path.read_text("utf-8").replace("\n ", " ").splitlines():
        if line.startswith("["):
            applies = dialect in line.strip("[]").split()
        elif applies and line and not line.startswith("#"):
            words, names = line.split(":")
            yield words.split(), names.split()


def _trait(word: str) -> tuple[str, Any]:
    """A word of a row, as a field of `FunctionTraits` and its value."""
    name, equals, value = word.partition("=")
    if name in _ROLES:
        return "role", name
    if name == "keeps_values":
        return "summarises", False
    if name in ("columns", "dialects"):
        return name, tuple(value.split(",")) if value else ()
    if name in ("date_part", "reads_file", "runs_query"):
        return name, int(value)
    if name == "names_table":
        return name, tuple(map(int, value.split(",")))
    return name, value if equals else True
