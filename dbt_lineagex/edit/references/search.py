"""Every place in a project's files that names a column."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.data.answers import ColumnName, Gap, NewerFile
from dbt_lineagex.data.base import Whole
from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Lineage
from dbt_lineagex.edit.references.in_code import (
    BY_MACRO,
    in_column_list,
    in_config_calls,
    in_sql,
    in_unresolved_code,
)
from dbt_lineagex.edit.references.in_yaml import in_yaml
from dbt_lineagex.edit.references.project_code import ProjectCode, own_files
from dbt_lineagex.edit.references.trail import Occurrence, OccurrenceKind, Trail
from dbt_lineagex.inputs.dbt.artefacts import project_id
from dbt_lineagex.inputs.dbt.state import read_state, state_files
from dbt_lineagex.inputs.file_stamps import FileStamps
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.jobs.output_folder import lineage_file, state_folder
from dbt_lineagex.jobs.stamp_file import stamps_for
from dbt_lineagex.query.gaps import hidden_reads
from dbt_lineagex.query.index import Index, grouped
from dbt_lineagex.query.name_search import NameSearch, noting_newer_files
from dbt_lineagex.sql.secrets import mask


class FileReference(Whole, frozen=True, order=True):
    path: str
    line: int
    column: int
    text: str
    """The whole line."""
    kind: OccurrenceKind
    node: str
    """The node or test whose SQL it is in, or that its YAML is about. Empty if it belongs to none."""
    by_macro: bool
    """A macro makes the mention, and this is the macro's call."""
    note: str
    """Why it may be another column, or can't be edited."""


class ColumnReferences(Whole, frozen=True):
    column: ColumnName
    passed_on_by: tuple[str, ...]
    """The nodes that have it under the same name. Their mentions count too."""
    references: tuple[FileReference, ...]
    gaps: tuple[Gap, ...]
    newer_files: tuple[NewerFile, ...]


def column_references(lineage_path: Path, column: str) -> ColumnReferences:
    """From the lineage in this folder or file, and its project's files as they are now. No dbt is run."""
    lineage, stamps = lineage_with_files(lineage_path)
    if not lineage.sql_included:
        raise InputError("This lineage was written without its SQL; make it again with --include-sql.")
    root, newer = Path(stamps.root), stamps.newer()
    with noting_newer_files(lambda: newer):
        node, name = find_column(lineage, column)
    is_dbt = any(each.about.dbt_ids for each in lineage.nodes)
    paths = own_files(root) if is_dbt else [root / path for path in stamps.files]
    code = ProjectCode(lineage, root, paths, test_sql=_last_test_sql(lineage, lineage_path.resolve()))
    trail = Trail(code, name)
    trail.start_in(code.index.nodes[node])
    trail.follow()
    found = [*in_sql(trail), *outside_sql(trail)]
    passed_on_by = tuple(sorted(trail.nodes.keys() - {node}))
    return ColumnReferences(ColumnName(node, name), passed_on_by, listed(found, root), gaps_of(trail), newer)


def lineage_with_files(path: Path) -> tuple[Lineage, FileStamps]:
    lineage = open_lineage(path)
    if stamps := stamps_for(path, lineage):
        return lineage, stamps
    raise InputError(f"The files that {path} was made from aren't here; run this in their project.")


def _last_test_sql(lineage: Lineage, path: Path) -> dict[str, str]:
    out = lineage_file(path).parent
    states = map(read_state, reversed(state_files(project_id(lineage.project), state_folder(out))))
    return {key: known.sql for state in states for key, known in state.tests.items()}


def find_column(lineage: Lineage, text: str) -> tuple[str, str]:
    index = Index(lineage)
    node, name = NameSearch(index).column(text)
    if index.nodes[node].kind not in SEMANTIC_KINDS:
        return node, name
    # A metric often has the name of a model, or of a column.
    relations = tuple(each for each in lineage.nodes if each.kind not in SEMANTIC_KINDS)
    names = NameSearch(Index(replace(lineage, nodes=relations)))
    if names.matches(text):
        return names.column(text)
    raise InputError(f"{text!r} is a part of the semantic layer; name a column of a model or a table.")


def outside_sql(trail: Trail) -> list[Occurrence]:
    found = [one for node in trail.nodes.values() for one in in_column_list(trail, node)]
    found += (*in_config_calls(trail), *in_yaml(trail))
    found += in_unresolved_code(trail, found)
    return [*found, *_of_other_readers(trail, [*found, *in_sql(trail)])]


def _of_other_readers(trail: Trail, found: Sequence[Occurrence]) -> Iterator[Occurrence]:
    """Whatever the lineage knows to name the column, in a way that none of the searches has seen."""
    code, kinds = trail.code, {(one.node, one.kind) for one in found}
    by_file = grouped((one.file, one) for one in found)
    readers = [(node, reader) for node in trail.nodes for reader in code.index.attached[node]]
    for node, reader in readers:
        names_it = any(table == node and trail.is_name(name) for table, name in reader.columns)
        package = reader.id.partition(".")[2].partition(".")[0]
        file = code.file(code.path(reader.path, package))
        if not (names_it and file):
            continue
        if reader.kind == "template":
            # A hook or an analysis may have the name from a macro. The trail's hooks were searched in YAML.
            owners = (one.about for one in trail.nodes.values() if code.file_of(one) is file)
            is_in_yaml = any(trail.word.search(one.settings.get(reader.type, "")) for one in owners)
            is_in_file = any(one.kind == "code" for one in by_file[file])
            if reader.type != "Jinja" and not (is_in_yaml or is_in_file):
                yield Occurrence(file, (0, 0), node, "code", doubt=f"the {reader.name} may name it")
        elif not (by_file[file] or (node, reader.kind.removeprefix("data_")) in kinds):
            doubt = f"the {reader.name} names it in this file, perhaps here"
            words = trail.word.finditer(file.text)
            yield from (Occurrence(file, word.span(), node, "code", doubt=doubt) for word in words)


def gaps_of(trail: Trail) -> tuple[Gap, ...]:
    """A Python model is searched as text, and so is no gap."""
    hidden = filter(None, map(hidden_reads, trail.concerned()))
    gaps = {gap.node: gap for gap in hidden if gap.code != "python_model"} | trail.code.unread
    return tuple(gaps[node] for node in sorted(gaps))


def listed(occurrences: Iterable[Occurrence], root: Path) -> tuple[FileReference, ...]:
    """One for each place, in the order of the files."""
    places: dict[tuple[Path, int], FileReference] = {}
    for one in occurrences:
        line, column = one.file.position(one.span[0])
        path, text = Path(os.path.relpath(one.file.path, root)).as_posix(), mask(one.file.line(line))
        found = FileReference(path, line, column, text, one.kind, one.node, one.doubt == BY_MACRO, one.doubt)
        places.setdefault((one.file.path, one.span[0]), found)
    return tuple(sorted(places.values()))
