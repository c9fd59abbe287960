"""Files, folders and strings of SQL, as scripts."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.project import Name, Script, StoredColumn, StoredTable
from dbt_lineagex.inputs.text import decode, read_bytes, with_plain_newlines
from dbt_lineagex.sql.mentions import quoted_names
from dbt_lineagex.sql.names import split_name, unquote
from dbt_lineagex.sql.traits import Traits

SUFFIXES = (".sql", ".ddl", ".hql")

_STRAY_NULS = 8
_SQL_START = re.compile(
    r"[\s\ufeff(;]*(?:--|/\*|\{[{%#]|\\\w+\s|#\s|(?:select|with|values|from|table|create|replace|insert|update"
    r"|merge|delete|alter|drop|truncate|set|use|open|begin|declare|execute|comment|if)[\s*(])",
    re.IGNORECASE,
)


def is_sql(text: str) -> bool:
    """Whether a string that names no file is SQL, and not a mistyped path or a view's name."""
    if "\n" in text.strip():
        return True
    return not text.lower().endswith(SUFFIXES) and (";" in text or bool(_SQL_START.match(text)))


def inline_script(text: str, position: int) -> Script:
    """A bare SELECT in a list is named after its position, as in LineageX."""
    text = with_plain_newlines(text.removeprefix("\ufeff"))
    return Script(f"<sql {position}>", text, str(position))


def standard_input() -> Script:
    return Script("<stdin>", decode(sys.stdin.buffer.read()), "stdin")


def read_scripts(paths: Iterable[Path], root: Path | None = None) -> list[Script]:
    """Each file once, in an order that doesn't depend on how they were given: `V2` before `V10`."""
    base = root or Path()
    files = sorted((_shown(file, base) for path in paths for file in _files(base / path)), key=_natural)
    unique: dict[Path, Path] = {}
    for file in files:
        unique.setdefault((base / file).resolve(), file)
    return [_script(file, read_bytes(base / file)) for file in unique.values()]


def as_scripts(files: Mapping[Path, bytes]) -> list[Script]:
    """What `read_scripts` gives, for files that have been read already."""
    return [_script(file, files[file]) for file in sorted(files, key=_natural)]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := list(files_under(path, SUFFIXES)):
        return found
    raise InputError(f"{path} holds no .sql file.")


def files_under(top: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} can't be read: {error.strerror}.")

    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        # Hidden names are those of version control, editors' backups and macOS's `._` companions.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        visible = (name for name in names if not name.startswith("."))
        yield from (Path(folder, name) for name in visible if name.lower().endswith(suffixes))


def _shown(file: Path, base: Path) -> Path:
    """Relative where it can be, so that the result is the same in every checkout."""
    absolute, home = Path(os.path.abspath(file)), os.path.abspath(base)
    return absolute.relative_to(home) if absolute.is_relative_to(home) else absolute


def _natural(path: Path) -> tuple[list[list[str]], str]:
    pieces = [re.split(r"(\d+)", part.casefold()) for part in path.parts]
    return [[run.zfill(30) if run.isdigit() else run for run in part] for part in pieces], path.as_posix()


def _script(shown: Path, data: bytes) -> Script:
    text = decode(data)
    if text.rstrip("\0").count("\0", 0, 1024) > _STRAY_NULS:
        raise InputError(
            f"{shown} isn't a text file. Give a database by its URL, and a dump in the plain format."
        )
    # A name that isn't valid Unicode couldn't be written as JSON.
    path = shown.as_posix().encode(errors="replace").decode()
    return Script(path, text, Path(path).stem)


def described_tables(
    tables: Mapping[str, Sequence[str]], schema: str, scripts: Sequence[Script], traits: Traits
) -> list[StoredTable]:
    """LineageX's `input_table_dict`. A name keeps its case only if it is quoted, there or in the SQL."""
    if not tables:
        return []
    quoted_in_sql = {name for script in scripts for name in quoted_names(script.text, traits.syntax)}

    def stored(name: str, quoted: bool) -> str:
        return traits.stored(name, quoted or name in quoted_in_sql)

    described = []
    for table, columns in tables.items():
        parts = [stored(*part) for part in split_name(table) if part[0]] if isinstance(table, str) else []
        if not 0 < len(parts) <= 3 or not _are_names(columns):
            raise InputError(f"input_table_dict must map a table to a list of column names, not {table!r}.")
        name = Name(*["", schema][: 3 - len(parts)], *parts)
        described.append(StoredTable(name, tuple(StoredColumn(stored(*unquote(one))) for one in columns)))
    return described


def _are_names(columns: object) -> bool:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return False
    return all(isinstance(column, str) for column in columns)
