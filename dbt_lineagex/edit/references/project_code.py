"""A lineage beside its project's files: each statement resolved again, and lined up with its file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.analyze.dbt.fragments import unknown_table
from dbt_lineagex.analyze.user_functions import DeclaredFunctions
from dbt_lineagex.data.answers import Gap
from dbt_lineagex.data.diagnostics import Diagnostic
from dbt_lineagex.data.layout import PACKAGES_FOLDER, PROJECT_FILE
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Function, Lineage, Node, Span, Statement
from dbt_lineagex.data.project import Script
from dbt_lineagex.data.references import References
from dbt_lineagex.data.resolution import Table, TableColumn
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.edit.patch import SavedFile
from dbt_lineagex.inputs.dbt.project_file import package_folders
from dbt_lineagex.inputs.text import with_plain_newlines
from dbt_lineagex.query.index import Index
from dbt_lineagex.resolve.statement import find_references
from dbt_lineagex.review.compare.align import made_only
from dbt_lineagex.review.sides.git.trees import Tree
from dbt_lineagex.review.sides.project_files import gather
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.guard import guarded
from dbt_lineagex.sql.parse import Parsed, parse
from dbt_lineagex.sql.script.actions import Action, Create, Write
from dbt_lineagex.sql.script.script_reader import statements_of

_PASTED_CTE = re.compile(r"(?:__)?dbt__cte__([\w$]+?)(?:__)?\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class FileSql:
    """One statement, or one compiled form of a model or of a singular test."""

    owner: str
    """A node's id, or a test's."""
    parsed: Parsed
    references: References
    file: SavedFile
    source_map: SourceMap
    in_package: bool = False
    names_columns: bool = True
    """Its outputs give the owner's columns their names, as those of an INSERT don't."""
    has_column_list: bool = False
    """A list before the query gives the names, as in `create view v (a, b) as ...`."""

    def offset(self, span: Span) -> int:
        """Where this SQL is in the file. If a macro made it, that is its call."""
        sql, (start, end) = self.parsed.sql, span
        line, column = sql.count("\n", 0, start) + 1, start - sql.rfind("\n", 0, start)
        found = self.source_map.position(line, column, end - start)
        return self.file.offset(found.line, found.column)

    def is_typed(self, span: Span) -> bool:
        return self.file.text.startswith(self.parsed.sql[slice(*span)], self.offset(span))


class ProjectCode:
    """`incremental_forms` and `test_sql` are the compiled SQL that a lineage lacks, by dbt id."""

    def __init__(
        self,
        lineage: Lineage,
        root: Path,
        paths: Iterable[Path],
        incremental_forms: Mapping[str, str] | None = None,
        test_sql: Mapping[str, str] | None = None,
    ) -> None:
        self.index = Index(made_only(lineage))
        self.traits = traits_of(lineage.dialect)
        self.root = root
        self.paths = sorted(paths)
        """The project's own files."""
        self.unread: dict[str, Gap] = {}
        """Why a node, a test or a YAML file that was asked for couldn't be searched."""
        self.file = cache(self._file)
        self.statements = cache(self._statements)
        self._packages = package_folders(root)
        self._incremental_forms = incremental_forms or {}
        self._test_sql = test_sql or {}
        self._singular_tests = {test.id: test for test in lineage.tests if not test.type}
        self._functions = DeclaredFunctions(lineage.functions)

    def in_package(self, node: Node) -> bool:
        return node.about.package not in ("", self.index.lineage.project)

    def path(self, path: str, package: str = "") -> Path:
        """A package that isn't installed gets a folder that doesn't exist."""
        is_own = package in ("", self.index.lineage.project)
        folder = self.root if is_own else self._packages.get(package, self.root / PACKAGES_FOLDER / package)
        return Path(os.path.normpath(folder / path))

    def files(self, *suffixes: str) -> Iterator[SavedFile]:
        """The project's own, whatever the letter case of their suffixes."""
        return filter(None, (self.file(path) for path in self.paths if path.suffix.lower() in suffixes))

    def file_of(self, node: Node) -> SavedFile | None:
        return self.file(self.path(node.about.path, node.about.package))

    def _table(self, node: Node) -> Table:
        """Without the columns that are only guessed from its readers, as they may be another table's."""
        columns = (TableColumn(c.name, c.type) for c in node.columns if c.presence != "guessed")
        return Table(node.id, tuple(columns), node.complete)

    def forms(self, node: Node) -> list[str]:
        return list(filter(None, [node.sql, *map(self._incremental_forms.get, node.about.dbt_ids[:1])]))

    def parse(self, sql: str) -> Parsed | Diagnostic:
        """Without the bodies of the ephemeral models that dbt has pasted in."""
        ctes = frozenset(cte[0].lower() for cte in _PASTED_CTE.finditer(sql))
        return guarded(parse, sql, self.traits, skipped_ctes=ctes)

    def references_in(self, parsed: Parsed, tables: Mapping[str, Node]) -> References | Diagnostic:
        """`tables` are by the names that the SQL may call them, with dots and in lower case."""
        catalog = _Catalog({name: self._table(node) for name, node in tables.items()}, self._functions)
        inlined = frozenset(name for name in tables if _PASTED_CTE.fullmatch(name))
        return guarded(find_references, parsed, parsed.tree, catalog, inlined)

    def _file(self, path: Path) -> SavedFile | None:
        return SavedFile.read(path) if path.is_file() else None

    def _statements(self, owner: str) -> list[FileSql]:
        if owner in self._test_sql and (test := self._singular_tests.get(owner)):
            return self._compiled(owner, [self._test_sql[owner]], test.path, owner.split(".")[1], test.nodes)
        node = self.index.nodes.get(owner)
        if node is None or node.kind in SEMANTIC_KINDS or not node.sql:
            return []
        if node.statements:
            return list(self._in_scripts(node))
        tables = (owner, *node.tables, *node.also_depends_on)
        return self._compiled(owner, self.forms(node), node.about.path, node.about.package, tables)

    def _compiled(
        self, owner: str, forms: Sequence[str], path: str, package: str, tables: Sequence[str]
    ) -> list[FileSql]:
        if not (file := self._existing(owner, self.path(path, package))):
            return []
        node, found = self.index.nodes.get(owner), []
        template = own_part(file.text, node) if node else file.text
        for sql in dict.fromkeys(map(with_plain_newlines, forms)):
            ctes = {cte[0].lower(): cte[1].lower() for cte in _PASTED_CTE.finditer(sql)}
            by_name = self._by_name(tables)
            by_name |= {cte: by_name[name] for cte, name in ctes.items() if name in by_name}
            parsed = self.parse(sql)
            references = parsed if isinstance(parsed, Diagnostic) else self.references_in(parsed, by_name)
            if isinstance(references, Diagnostic):
                self.unread[owner] = Gap(owner, references.code, references.message)
            elif isinstance(parsed, Parsed):
                is_own = file.path == self.path(path)
                source_map = SourceMap(sql, path, template=template)
                found.append(FileSql(owner, parsed, references, file, source_map, not is_own))
        return found

    def script_actions(self, node: Node) -> Iterator[tuple[Action, SavedFile, Statement, str]]:
        """What plain SQL does to the node. Each comes with its statement's file, place and text."""
        for statement in statements_of(Script("", node.sql), self.traits) if node.statements else ():
            place = SourceMap.of(node).position(statement.source.line, statement.source.column)
            start = replace(node.statements[0], path=place.path, line=place.line, column=place.column)
            if file := self._existing(node.id, self.path(place.path)):
                yield from ((action, file, start, statement.source.text) for action in statement.actions)

    def _in_scripts(self, node: Node) -> Iterator[FileSql]:
        tables = self._by_name((*node.tables, node.id))
        for action, file, start, _ in self.script_actions(node):
            if isinstance(action, Create):
                parsed, has_list = action.query, bool(action.columns)
            elif isinstance(action, Write):
                parsed, has_list = action.statement, False
            else:
                continue
            if parsed and isinstance(found := self.references_in(parsed, tables), References):
                yield FileSql(
                    node.id,
                    parsed,
                    found,
                    file,
                    SourceMap(parsed.sql, start.path, [start]),
                    names_columns=isinstance(action, Create) and not has_list,
                    has_column_list=has_list,
                )

    def _existing(self, owner: str, path: Path) -> SavedFile | None:
        if not (file := self.file(path)):
            self.unread[owner] = Gap(owner, "missing_file", f"{os.path.relpath(path, self.root)} isn't there")
        return file

    def _by_name(self, ids: Iterable[str]) -> dict[str, Node]:
        """Of two that share a name, the later one has it."""
        names: dict[str, Node] = {}
        for node in map(self.index.nodes.__getitem__, ids):
            parts = [part.lower() for part in (node.database, node.schema, node.name)]
            names |= {name: node for name in dbt_names(node) if name not in names}
            names |= {".".join(parts[start:]): node for start in range(3)}
        return names


@dataclass(frozen=True)
class _Catalog:
    tables: Mapping[str, Table]
    declared: DeclaredFunctions

    def table(self, parts: tuple[str, ...]) -> Table:
        names = (".".join(parts[-length:]).lower() for length in (3, 2))
        known = next((self.tables[name] for name in names if name in self.tables), None)
        return known or unknown_table(parts)

    def functions(self, name: str) -> Sequence[Function]:
        return self.declared.named(name)


def dbt_names(node: Node) -> list[str]:
    """What `ref` or `source` calls it, which may not be its table's name."""
    ids = (key.lower().split(".", 3) for key in node.about.dbt_ids)
    return [parts[3] if parts[0] == "source" else parts[2] for parts in ids]


def own_files(root: Path) -> list[Path]:
    """Those that dbt reads of the project in this folder, without its packages'."""
    project = gather(Tree(), root)
    files = project.files if project else {}
    homes = {path.parent for path in files if path.name == PROJECT_FILE}

    def home_of(path: Path) -> Path:
        return next((folder for folder in path.parents if folder in homes), root)

    return [path for path in files if home_of(path) == root]


def own_part(text: str, node: Node) -> str:
    """A file may hold several snapshots. The text around this one's is left blank, so that positions stay."""
    if node.kind != "snapshot":
        return text
    opener = rf"\{{%-?\s*snapshot\s+{re.escape(dbt_names(node)[0])}\s*-?%\}}"
    block = re.search(rf"{opener}(.*?)\{{%-?\s*endsnapshot", text, re.DOTALL | re.IGNORECASE)
    return re.sub(r".", " ", text[: block.start(1)]) + block[1] if block else text
