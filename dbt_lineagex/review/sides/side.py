"""One side of a review, from the artefacts that dbt wrote for it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from dbt_lineagex.data.base import Data
from dbt_lineagex.data.project import Project, ReaderDeclaration
from dbt_lineagex.inputs.dbt.artefact_files import read_catalog
from dbt_lineagex.inputs.dbt.catalog_tables import tables_in
from dbt_lineagex.inputs.dbt.compile_inputs import CompileInputs
from dbt_lineagex.inputs.dbt.folder import ProjectFolder
from dbt_lineagex.inputs.dbt.history import History
from dbt_lineagex.inputs.dbt.manifest_index import ManifestIndex
from dbt_lineagex.inputs.dbt.run import Run
from dbt_lineagex.inputs.dbt.settings import Settings
from dbt_lineagex.inputs.dbt.state import NOTHING
from dbt_lineagex.inputs.text import decode, read_bytes
from dbt_lineagex.review.sides.copy import as_before_copying
from dbt_lineagex.review.sides.run_marks import without_run_marks
from dbt_lineagex.review.sides.slim_run import unseen_variables, with_base
from dbt_lineagex.sql.names import unquote


class Fault(Data, frozen=True):
    """Something that dbt refuses to compile."""

    key: str
    """The node's dbt id. Empty if dbt gave up on the whole project."""
    message: str
    path: str = ""
    line: int = 0
    certain: bool = True
    """Whether it is sure to fail a build."""
    target: str = ""
    """For a `ref` or `source` that leads nowhere, what it names, as a selector would."""
    stand_in: str = ""
    """What the node's SQL has in that target's place."""


class Unanswered(Data, frozen=True):
    """A node that asked about a parent, and couldn't be told just what a build would find."""

    asker: str
    relation: str
    got: Literal["stored", "nothing", "no_types", "stored_rows", "no_table"]
    """The warehouse's columns, none to go by, or the right names without all their types.

    Or, as with `dbt_utils.get_column_values`, the warehouse's rows, or word that there is no such table.
    """


class Side(Data, frozen=True):
    project: Project
    incremental: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Each incremental model's SQL for when its table exists, by dbt id. `project` has the full refresh."""
    test_lines: dict[str, int] = {}  # noqa: RUF012 - msgspec copies an empty default
    """The line of each generic test in its YAML file."""
    relations: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Each node's name, as the SQL spells it."""
    disabled: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """A hash of each disabled model's file, by its path. Only a side that the review compiles has them."""
    source_names: dict[str, dict[str, str]] | None = None
    """Likewise the Jinja in each source's name, as settings, by `source.table`."""
    faults: tuple[Fault, ...] = ()
    unanswered: tuple[Unanswered, ...] = ()
    notes: tuple[str, ...] = ()
    include_sql: bool | None = None
    """Its `lineagex_include_sql`, if that is set."""

    @property
    def refusal(self) -> Fault | None:
        """If there is one, the side has nothing else."""
        return next((each for each in self.faults if not each.key), None)

    @property
    def uncompiled(self) -> set[str]:
        """The nodes that dbt failed to compile, whose SQL here is only a stand-in."""
        return {each.key for each in self.faults if not each.target}

    @property
    def incremental_models(self) -> set[str]:
        declarations = self.project.declarations
        return {d.key for d in declarations if d.sql and d.about.materialization == "incremental"}


def read_side(
    manifest: Path, catalog: Path | None, project_dir: Path | None, base: Path | None = None
) -> Side:
    """Without `project_dir` no file of the project is read, as whatever is on disk may be another commit.

    The `base` manifest has the SQL of the unmodified nodes that this one lacks.
    """
    run, settings = read_run(manifest, project_dir)
    return side_of(with_base(run, base) if base else run, settings, manifest, catalog, project_dir)


def side_of(
    run: Run, settings: Settings, manifest: Path, catalog: Path | None, project_dir: Path | None
) -> Side:
    index = ManifestIndex(run.manifest)
    history = History(NOTHING, run, index)
    sql = _plain_sql(history, run, index)
    index.require_sql(sql, manifest)
    tables = tables_in(read_catalog(catalog), index.names, index.traits) if catalog else {}
    project = index.project(
        sql, tables, test_sql=_test_sql(run, index), project_dir=project_dir, project_file=run.project_file
    )
    return Side(
        project,
        test_lines=dict(_test_lines(index, project.readers, project_dir)) if project_dir else {},
        relations={key: node.relation_name for key, node in index.nodes.items() if node.relation_name},
        unanswered=tuple(_unanswered(run, index)),
        notes=tuple(unseen_variables(history.borrowed, index)),
        include_sql=settings.include_sql,
    )


def sql_of(run: Run) -> dict[str, str]:
    index = ManifestIndex(run.manifest)
    return _plain_sql(History(NOTHING, run, index), run, index)


def read_run(manifest: Path, project_dir: Path | None) -> tuple[Run, Settings]:
    run, settings = ProjectFolder(project_dir or manifest.parent).last_run(manifest)
    nodes = {key: replace(node, root_path=None) for key, node in run.manifest.nodes.items()}
    return as_before_copying(dataclasses.replace(run, manifest=replace(run.manifest, nodes=nodes))), settings


def _plain_sql(history: History, run: Run, index: ManifestIndex) -> dict[str, str]:
    return {
        key: without_run_marks(each.sql, index.nodes[key], history.borrowed.get(key, run.manifest.metadata))
        for key, each in history.state().compiled.items()
    }


def _unanswered(run: Run, index: ManifestIndex) -> Iterator[Unanswered]:
    """Artefacts don't tell who asked for what. A model that was built asked when its parents were ready."""
    inputs, built = CompileInputs(index), run.built()
    models = {key: node for key, node in index.nodes.items() if node.has_query}
    tests = {key: test for key, test in index.data_tests.needing_sql().items() if test.compiled_code}
    for key, node in (models | tests).items():
        if key not in built and inputs.calls("get_columns_in_relation", node):
            parents = index.parents(node).keys() - run.manifest.sources.keys()
            yield from (Unanswered(key, parent, "stored") for parent in sorted(parents))


def _test_sql(run: Run, index: ManifestIndex) -> dict[str, str]:
    tests = ((key, node) for key, node in run.manifest.nodes.items() if node.resource_type == "test")
    return {key: run.plain_sql(node.compiled_code, node, index) for key, node in tests if node.compiled_code}


def _test_lines(
    index: ManifestIndex, readers: Iterable[ReaderDeclaration], folder: Path
) -> Iterator[tuple[str, int]]:
    """The first line that names a test's column, after the one that names its model."""
    texts = cache(lambda path: decode(read_bytes(folder / path)) if (folder / path).is_file() else "")
    for test, fragments in ((each.reader, each.fragments) for each in readers):
        if test.kind != "data_test" or not (test.type and test.node and fragments):
            continue
        text, name = texts(test.path), re.escape(index.nodes[test.node].name)
        model = re.search(rf"name:\s*[\"']?{name}\b", text)
        word = re.compile(rf"(?<!\w){re.escape(unquote(fragments[0].text)[0])}(?!\w)")
        if model and (column := word.search(text, model.end())):
            yield test.id, text.count("\n", 0, column.start()) + 1
