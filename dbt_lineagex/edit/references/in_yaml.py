"""Where a project's YAML names the column: docs, tests, unit tests, config, constraints and metrics."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import yaml

from dbt_lineagex.data.answers import Gap
from dbt_lineagex.data.layout import PROJECT_FILE
from dbt_lineagex.data.lineage import STATED_SOURCES, Node, Span
from dbt_lineagex.edit.patch import SavedFile
from dbt_lineagex.edit.references.fragment_words import ValueForm, config_form, in_value, is_hook
from dbt_lineagex.edit.references.trail import Occurrence, OccurrenceKind, Trail
from dbt_lineagex.edit.yaml_tree import Written, written_tree
from dbt_lineagex.inputs.dbt.data_tests import OF_BOTH, OF_NONE, OF_OTHER, OF_TESTED
from dbt_lineagex.inputs.dbt.ref_calls import ref_arguments
from dbt_lineagex.inputs.dbt.semantic.one_spec import SECTIONS

_KINDS = {"models": "model", "seeds": "seed", "snapshots": "snapshot"}
_SAYS_COLUMN = re.compile(r"col|field|key|partition|order_by|group_by", re.IGNORECASE)
"""In the name of a custom test's argument."""
_TEST_CONFIG = ("where", "fail_calc")


def in_yaml(trail: Trail) -> list[Occurrence]:
    """An anchor or a fixture may serve several models. It can be edited only if all have this column."""
    by_place: dict[tuple[SavedFile, Span], list[Occurrence]] = defaultdict(list)
    for file in trail.code.files(".yml", ".yaml"):
        if trail.word.search(file.text) or "fixture" in file.text:  # A fixture may be in a file of its own.
            for found in _YamlFile(trail, file).occurrences():
                by_place[found.file, found.span].append(found)
    occurrences = []
    for shared in by_place.values():
        other = next((one.node for one in shared if one.node not in trail.nodes), "")
        if ours := next((one for one in shared if one.node in trail.nodes), None):
            occurrences.append(ours._replace(doubt=f"it serves {other} too") if other else ours)
    return occurrences


class _YamlFile:
    """Finds the name wherever it stands for a column, of whatever node."""

    def __init__(self, trail: Trail, file: SavedFile) -> None:
        self._trail, self._file = trail, file
        self._by_dbt_id = trail.code.index.lineage.by_dbt_id()

    def occurrences(self) -> Iterator[Occurrence]:
        try:
            root = written_tree(self._file.text)
        except (yaml.YAMLError, RecursionError):
            name = os.path.relpath(self._file.path, self._trail.code.root)
            self._trail.code.unread[name] = Gap("", "parse_error", f"{name} isn't valid YAML")
            return
        if self._file.path.name == PROJECT_FILE:
            yield from self._project_file(root)
            return
        for section, kind in _KINDS.items():
            for entry in root[section].items:
                yield from self._versions(entry, kind)
        for source in root["sources"].items:
            for table in source["tables"].items:
                for node in self._named(("source",), f"{source['name'].text}.{table['name'].text}"):
                    yield from (*self._config(source, node), *self._relation(table, node))
        for entry in root["semantic_models"].items:
            for node in self._called(entry["model"].text):
                yield from self._elements(entry, node, tuple(SECTIONS))
        for test in root["unit_tests"].items:
            yield from self._unit_test(test)

    def _named(self, kinds: Sequence[str], name: str) -> list[Node]:
        """The node that dbt calls so, or all the versions of that model."""
        pattern = re.compile(rf"(?:{'|'.join(kinds)})\.[^.]+\.{re.escape(name)}(?:\.v[^.]+)?")
        return [node for key, node in self._by_dbt_id.items() if pattern.fullmatch(key)]

    def _called(self, call: str) -> list[Node]:
        """What a `ref` or a `source` may mean."""
        names, version = ref_arguments(call)
        if "source(" in call:
            return self._named(("source",), ".".join(names))
        nodes = self._named(tuple(_KINDS.values()), names[-1]) if names else []
        return [node for node in nodes if version in ("", node.about.version)]

    def _in(
        self, value: Written, node: Node, kind: OccurrenceKind, form: ValueForm = "expression"
    ) -> Iterator[Occurrence]:
        for _, scalar, is_key in value.scalars():
            if not is_key:
                yield from in_value(self._trail, node, kind, form, scalar.text, self._file, scalar.span)

    def _versions(self, entry: Written, kind: str) -> Iterator[Occurrence]:
        versions = {version["v"].text: version for version in entry["versions"].items}
        for node in self._named((kind,), entry["name"].text):
            yield from self._relation(entry, node)
            if version := versions.get(node.about.version):
                yield from self._relation(version, node)

    def _relation(self, entry: Written, node: Node) -> Iterator[Occurrence]:
        yield from (*self._config(entry, node), *self._guards(entry, node))
        for column in entry["columns"].items:
            is_quoted = column["quote"].text.lower() == "true"
            for found in self._in(column["name"], node, "docs", "name"):
                yield found._replace(quoted=found.quoted or is_quoted)
                yield from self._named_after(column, node)
            for key in ("include", "exclude"):
                yield from self._in(column[key], node, "docs", "name")
            yield from (*self._guards(column, node), *self._stated_sources(column, node))
        spine = entry["time_spine"]
        yield from self._in(spine["standard_granularity_column"], node, "metric", "name")
        yield from self._elements(spine, node, ("custom_granularities",), "column_name")
        yield from self._elements(entry["derived_semantics"], node, tuple(SECTIONS))
        yield from self._elements(entry, node, ("metrics",))

    def _config(self, entry: Written, node: Node) -> Iterator[Occurrence]:
        for path, scalar, is_key in (*entry.scalars(), *entry["config"].scalars()):
            if form := config_form(path, scalar.text, is_key=is_key):
                yield from self._in(scalar, node, "config", form)

    def _project_file(self, root: Written) -> Iterator[Occurrence]:
        """In `models: {shop: {marts: {+unique_key: id}}}`, any key may be where the folders end."""
        for path, scalar, is_key in root.scalars():
            if not self._trail.word.search(scalar.text):
                continue
            keys = [key.removeprefix("+") for key in path]
            for at in range(1, len(keys)):
                if form := config_form(keys[at:], scalar.text, is_key=is_key):
                    for node in self._configured(keys[:at], keys[at]):
                        yield from self._in(scalar, node, "config", form)

    def _configured(self, folders: Sequence[str], setting: str) -> Iterator[Node]:
        """The nodes in these folders whose setting has the name."""
        setting = setting.replace("_", "-") if is_hook(setting) else setting
        for key, node in self._by_dbt_id.items():
            own = {f"{key.partition('.')[0]}s", *key.split("."), *node.about.path.split("/")}
            if own.issuperset(folders) and self._trail.word.search(node.about.settings.get(setting, "")):
                yield node

    def _guards(self, entry: Written, node: Node) -> Iterator[Occurrence]:
        """The tests and the constraints of a relation or of a column."""
        for test in (*entry["data_tests"].items, *entry["tests"].items):
            is_under_its_name = len(test.pairs) == 1 and not test["test_name"]
            yield from self._test(next(iter(test.pairs.values())) if is_under_its_name else test, node)
        for constraint in entry["constraints"].items:
            yield from self._in(constraint["columns"], node, "constraint")
            expression = constraint["expression"]
            is_foreign = constraint["type"].text == "foreign_key"
            target = constraint["to"].text or constraint["expression"].text
            for owner in self._called(target) if is_foreign else [node]:
                yield from self._in(constraint["to_columns"], owner, "constraint")
                yield from self._in(expression, owner, "constraint")

    def _test(self, test: Written, node: Node) -> Iterator[Occurrence]:
        given = test.pairs | test["arguments"].pairs
        target = given.get("to") or given.get("compare_model")
        others = self._called(target.text) if target else [node]
        for key in _TEST_CONFIG:
            yield from self._in(test["config"][key], node, "test")
        for name, value in given.items():
            owners = [node] if name in (*OF_TESTED, *_TEST_CONFIG) else []
            owners += others if name in (*OF_OTHER, *OF_BOTH) else []
            for owner in owners:
                yield from self._in(value, owner, "test")
            if not owners and name not in (*OF_NONE, "arguments", "config", "name", "description", "tags"):
                doubt = "" if _SAYS_COLUMN.search(name) else "the test may take it as a column or as text"
                yield from (found._replace(doubt=doubt) for found in self._in(value, node, "test"))

    def _unit_test(self, test: Written) -> Iterator[Occurrence]:
        tested = self._named(("model",), test["model"].text)
        for fixture in (*test["given"].items, test["expect"]):
            call = fixture["input"].text
            for node in self._called(call) if "(" in call else tested:
                yield from self._fixture(fixture, node)

    def _fixture(self, fixture: Written, node: Node) -> Iterator[Occurrence]:
        rows, name = fixture["rows"], fixture["fixture"].text
        form: ValueForm = "query" if fixture["format"].text == "sql" else "csv"
        if rows.text:
            yield from self._in(rows, node, "unit_test", form)
        for path, scalar, is_key in rows.scalars():
            if is_key and not path:
                yield from self._in(scalar, node, "unit_test", "name")
        named = (one for one in self._trail.code.paths if one.stem == name and "fixtures" in one.parts)
        for file in filter(None, map(self._trail.code.file, named)):
            yield from in_value(self._trail, node, "unit_test", form, file.text, file, (0, len(file.text)))

    def _elements(
        self, entry: Written, node: Node, sections: Sequence[str], key: str = "expr"
    ) -> Iterator[Occurrence]:
        """A dimension or the like without an expression reads the column of its own name.

        Metrics and dashboards know it by that name, so it keeps the name and gets an expression.
        """
        for element in (element for section in sections for element in entry[section].items):
            if expression := element[key]:
                yield from self._in(expression, node, "metric")
            elif "metrics" not in sections or element["agg"]:
                insertion = self._pair_after(element["name"], f"{key}: {{}}")
                names = self._in(element["name"], node, "metric", "name")
                yield from (found._replace(insertion=insertion) for found in names)

    def _named_after(self, column: Written, node: Node) -> Iterator[Occurrence]:
        """In the newer spec, a column's dimension or entity has the column's name unless it is given one."""
        for element in filter(None, (column["dimension"], column["entity"])):
            if element["type"] and not element["name"]:
                at, line = element.span[0], f"name: {column['name'].text}"
                insertion = self._pair_after(element["type"], line)
                yield Occurrence(self._file, (at, at), node.id, "metric", insertion=insertion)

    def _pair_after(self, sibling: Written, pair: str) -> tuple[int, str]:
        """Where to insert what, for a mapping to have this pair too."""
        if sibling.in_flow:
            return sibling.end, f", {pair}"
        return f"{self._file.text}\n".index("\n", sibling.end), f"\n{' ' * sibling.key_column}{pair}"

    def _stated_sources(self, column: Written, model: Node) -> Iterator[Occurrence]:
        """The `lineagex_from` of a Python model's column."""
        stated = (column["meta"] or column["config"]["meta"])[STATED_SOURCES]
        parents = [read.node for read in model.reads if self._trail.is_name(read.column)]
        for _, scalar, _ in stated.scalars():
            qualifier, _, name = scalar.text.rpartition(".")
            for parent in map(self._trail.code.index.nodes.__getitem__, parents):
                names = (parent.id, *parent.about.dbt_ids)
                if self._trail.word.fullmatch(name) and any(f"{qualifier}." in f"{one}." for one in names):
                    yield from list(self._in(scalar, parent, "config", "ddl"))[-1:]
