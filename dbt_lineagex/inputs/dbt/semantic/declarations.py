"""A manifest's semantic models, time spines, metrics and saved queries -> declarations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.data.lineage import About, SemanticKind, Statement
from dbt_lineagex.data.project import Declaration, DocumentedColumn, Name, semantic_name
from dbt_lineagex.inputs.dbt.artefacts import (
    Definition,
    Manifest,
    ManifestColumn,
    ManifestEntry,
    ManifestNode,
    parents_of,
)
from dbt_lineagex.inputs.dbt.documentation import meta_of, path_of, tags_of, yaml_path
from dbt_lineagex.inputs.dbt.semantic.definitions import (
    Element,
    Metric,
    NotUnderstoodError,
    P,
    SavedQuery,
    SemanticModel,
    read,
    without_nulls,
)
from dbt_lineagex.inputs.dbt.semantic.layer import Layer
from dbt_lineagex.inputs.dbt.semantic.metrics import metric_sql
from dbt_lineagex.inputs.dbt.semantic.old_metrics import OldMetric, old_metric_sql
from dbt_lineagex.inputs.dbt.semantic.one_spec import elements_of, with_measures
from dbt_lineagex.inputs.dbt.semantic.other_keys import checksum_of, settings_of, type_of
from dbt_lineagex.inputs.dbt.semantic.places import Places
from dbt_lineagex.inputs.dbt.semantic.saved_queries import saved_query_sql
from dbt_lineagex.inputs.dbt.semantic.select import Select
from dbt_lineagex.inputs.dbt.semantic.time_spines import TimeSpine, time_spines
from dbt_lineagex.sql.traits import Traits


def semantic_declarations(
    manifest: Manifest, relations: Mapping[str, ManifestNode], traits: Traits, project_dir: Path | None
) -> list[Declaration]:
    models, metrics = with_measures(manifest.semantic_models, manifest.metrics)
    spines = list(time_spines(manifest, relations, by_name=bool(models)))
    layer = Layer(list(_readable(models, SemanticModel)), _readable(metrics, Metric), spines)
    declare = _Declarer(layer, relations, traits, Places(project_dir, manifest.metadata.project_name))
    return [
        *map(declare.time_spine, spines),
        *(declare.semantic_model(*each) for each in sorted(models.items())),
        *(declare.metric(*each) for each in sorted(metrics.items())),
        *(declare.saved_query(*each) for each in sorted(without_nulls(manifest.saved_queries).items())),
    ]


def _readable(definitions: Mapping[str, Definition], shape: type[P]) -> Iterator[P]:
    for key, definition in sorted(definitions.items()):
        with suppress(NotUnderstoodError):
            yield read({**definition, "unique_id": key}, shape)


class _Declarer:
    def __init__(
        self, layer: Layer, relations: Mapping[str, ManifestNode], traits: Traits, places: Places
    ) -> None:
        self._layer, self._relations, self._traits, self._places = layer, relations, traits, places

    def time_spine(self, spine: TimeSpine) -> Declaration:
        model, select = self._relations[spine.model], Select(self._traits)
        select.add(table := select.node(spine.model))
        grains = {column: grain for grain, column in spine.custom.items()} | {spine.column: spine.grain}
        sql = select.sql([f"{table}.{column}" for column in sorted(grains)])
        described = replace(model, original_file_path=yaml_path(model))
        line = self._places.of(described, "models", key="time_spine")
        return Declaration(
            spine.key,
            "time_spine",
            Name("", "", semantic_name(spine.key)),
            About((spine.key,), model.package_name, path_of(described)),
            sql,
            statements=_statements(sql, path_of(described), line),
            depends_on=(spine.model,),
            documented=tuple(DocumentedColumn(name, type=f"grain {grain}") for name, grain in grains.items()),
        )

    def semantic_model(self, key: str, definition: Definition) -> Declaration:
        """Its columns are sorted, since their order in the YAML means nothing."""
        resource, parents = _described(definition, ManifestEntry), parents_of(definition)
        model = next((self._relations[parent].name for parent in parents if parent in self._relations), "")
        elements = sorted(elements_of(definition), key=lambda each: str(each[1].get("name")))
        line = self._places.of(resource, "semantic_models") or self._places.of(
            replace(resource, name=model), "models", key="semantic_model"
        )
        lines = [line]

        def write(select: Select) -> str:
            if not (model and read(definition, SemanticModel).elements):
                raise NotUnderstoodError("it has no model, or no columns")
            select.add(table := select.node(parents[0]))
            items = []
            for section, each in elements:
                element = read(each, Element)
                # A name such as `order` can only be parsed behind a dot.
                is_column = element.expr in ("", element.name)
                value = f"{table}.{element.name}" if is_column else select.written(element.expr)
                items.append(select.item(value, element.name))
                own_line = self._places.of_element(resource, model, section, element.name)
                lines.extend([own_line or line] * (1 + value.count("\n")))
            return select.sql(items)

        declaration = self._declare(key, "semantic_model", definition, write, line, lines)
        return replace(declaration, documented=tuple(_documented(*each) for each in elements))

    def metric(self, key: str, definition: Definition) -> Declaration:
        def write(select: Select) -> str:
            if "type_params" in definition:
                return metric_sql(read(definition, Metric), select, self._layer)
            # dbt 1.3 renamed these two.
            old = {"calculation_method": definition.get("type", ""), "expression": definition.get("sql", "")}
            return old_metric_sql(read(old | definition, OldMetric), select)

        # A measure with `create_metric` is a metric too.
        line = self._places.of(_described(definition, ManifestEntry), "metrics", "measures")
        declaration = self._declare(key, "metric", definition, write, line)
        about = declaration.about
        column = DocumentedColumn(str(definition.get("name")), description=about.description)
        return replace(declaration, documented=(column,))

    def saved_query(self, key: str, definition: Definition) -> Declaration:
        def write(select: Select) -> str:
            return saved_query_sql(read(definition, SavedQuery).query_params, select, self._layer)

        line = self._places.of(_described(definition, ManifestEntry), "saved_queries")
        return self._declare(key, "saved_query", definition, write, line)

    def _declare(
        self,
        key: str,
        kind: SemanticKind,
        definition: Definition,
        write: Callable[[Select], str],
        line: int,
        first_lines: Sequence[int] = (),
    ) -> Declaration:
        resource, name, select = (
            _described(definition, ManifestEntry),
            semantic_name(key),
            Select(self._traits),
        )
        about = About(
            dbt_ids=(key,),
            package=resource.package_name,
            path=path_of(resource),
            selector=name,
            settings=settings_of(definition),
            description=resource.description or "",
            tags=tags_of(resource),
            meta=meta_of(resource),
        )
        try:
            sql, parents, reason = write(select), select.parents, ""
        except NotUnderstoodError as error:
            sql, parents, reason = None, set(parents_of(definition)), f"its definition wasn't read: {error}"
            about = replace(about, checksum=checksum_of(definition))
        return Declaration(
            key,
            kind,
            Name("", "", name),
            about,
            sql,
            statements=_statements(sql or "", about.path, line, first_lines),
            not_understood=reason,
            depends_on=tuple(sorted(parents)),
        )


def _statements(sql: str, path: str, line: int, first_lines: Sequence[int] = ()) -> tuple[Statement, ...]:
    """Each line of the SQL is put at the definition's `line`, unless `first_lines` knows better."""
    lines = [*first_lines, *[line] * (sql.count("\n") + 1 - len(first_lines))]
    return tuple(Statement(path, at, number) for number, at in enumerate(lines, 1))


def _described(definition: Definition, shape: type[P]) -> P:
    try:
        return read(definition, shape)
    except NotUnderstoodError:
        return shape()


def _documented(section: str, element: Definition) -> DocumentedColumn:
    column = _described(element, ManifestColumn)
    return DocumentedColumn(
        column.name,
        type=type_of(section, element),
        description=column.description or "",
        meta=meta_of(column),
    )
