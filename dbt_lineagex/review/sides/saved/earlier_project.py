"""Put a dbt project together again from its saved lineage, and resolve that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from statistics import mode
from typing import cast

from msgspec.structs import replace

from dbt_lineagex.analyze.dbt.sql_headers import HEADER_SETTINGS
from dbt_lineagex.data.grain import UniqueKey
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Lineage, Node, NodeKind
from dbt_lineagex.data.project import Declaration, DocumentedColumn, Project, table_of
from dbt_lineagex.data.traversal import deepest_first
from dbt_lineagex.inputs.dbt.namer import files_of
from dbt_lineagex.review.sides.saved.same_sql import lasting_name, unchanged_sql, with_secrets_of
from dbt_lineagex.review.sides.shared_catalog import with_catalog
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of


def models_resolved_again(
    saved: Lineage, head: Side, analyze: Callable[[Project], Lineage]
) -> dict[str, Node]:
    """By their lasting names. A model whose SQL can't be had is missing; its readers see its columns."""
    earlier = _EarlierProject(saved, head)
    sql = {node.id: earlier.sql_of(node) for node in saved.nodes}
    lost = [node for node in saved.nodes if node.sql_hash and not sql[node.id]]
    gone = [node for node in saved.nodes if lasting_name(node) not in earlier.declared and node.complete]
    declarations = [one for node in saved.nodes for one in earlier.declarations(node, sql[node.id])]
    if not saved.metrics_included:
        declarations += _borrowed_metrics(earlier.declared, {each.key for each in declarations})
    built = [node for node in saved.nodes if node.sql_hash and node.kind not in SEMANTIC_KINDS]
    project = replace(
        head.project,
        database=mode(node.database for node in built or saved.nodes),
        declarations=tuple(declarations),
        readers=(),
        exposures=(),
    )
    first, last = (replace(project, catalog=tuple(map(table_of, nodes))) for nodes in (lost, gone))
    nodes = {
        lasting_name(node): node for node in analyze(with_catalog(project, [first, head.project, last])).nodes
    }
    return {name: nodes[name] for name in nodes.keys() - set(map(lasting_name, lost))}


def _borrowed_metrics(head: Mapping[str, Declaration], in_base: set[str]) -> Iterator[Declaration]:
    """A base that didn't record its semantic layer gets the head's, as far as it has the models for that.

    The metrics are then no additions, and a change to a model still reaches or breaks them.
    """
    semantic = {key: each for key, each in head.items() if each.kind in SEMANTIC_KINDS}
    known = set(in_base)
    for key in deepest_first(semantic, lambda key: semantic.keys() & semantic[key].depends_on):
        if known.issuperset(semantic[key].depends_on):
            known.add(key)
            yield semantic[key]


def _declared_keys(node: Node, *, has_sql: bool) -> tuple[UniqueKey, ...]:
    """Without its SQL, the keys that the SQL proved must be declared too."""
    if not has_sql:
        return node.grain
    return tuple(replace(key, rests_on=key.declared_by) for key in node.grain if key.declared_by)


class _EarlierProject:
    """What lineage.json doesn't keep, such as a model's template, is taken to be as it is on the head."""

    def __init__(self, saved: Lineage, head: Side) -> None:
        self.declared = head.project.by_dbt_id()
        self._unchanged = unchanged_sql(saved, head)
        self._traits = traits_of(saved.dialect)
        self._has_keys = any(node.grain for node in saved.nodes)
        """A release that saved none is taken to have declared the head's."""
        self._keys = {node.id: node.about.dbt_ids[0] for node in saved.nodes if node.about.dbt_ids}
        ephemeral = (node for node in saved.nodes if node.about.materialization == "ephemeral")
        self._ctes = {f"__dbt__cte__{node.name}": lasting_name(node) for node in ephemeral}

    def sql_of(self, node: Node) -> str:
        """The head's if it is the same, since that is neither masked nor left out."""
        name = lasting_name(node)
        edited = self.declared[name].sql if name in self.declared else None
        return self._unchanged.get(name) or with_secrets_of(edited or "", node.sql, self._traits)

    def declarations(self, node: Node, sql: str) -> Iterator[Declaration]:
        """One for each dbt id, the builder's first."""
        table = table_of(node)
        parents = {*node.tables, *node.also_depends_on} - {node.id}
        in_yaml = tuple(
            DocumentedColumn(c.name, quoted=True) for c in node.columns if c.presence == "documented"
        )
        for key in node.about.dbt_ids:
            kind = "source" if node.kind == "source" else cast("NodeKind", key.partition(".")[0])
            twin = self.declared.get(key) or Declaration(key, kind, table.name, documented=in_yaml)
            is_other_seed = kind == "seed" and twin.about.checksum != node.about.checksum
            inlined = {cte: model for cte, model in self._ctes.items() if cte in sql} | dict(twin.inlined)
            # A header is saved only as a hash.
            header = {name: text for name, text in twin.about.settings.items() if name in HEADER_SETTINGS}
            yield replace(
                twin,
                name=table.name,
                about=replace(node.about, dbt_ids=(key,), settings=node.about.settings | header),
                sql=sql if sql and kind != "source" else None,
                freshness=node.freshness,
                depends_on=tuple(sorted(self._keys[parent] for parent in parents if parent in self._keys)),
                inlined=tuple(inlined.items()),
                keys=_declared_keys(node, has_sql=bool(sql)) if self._has_keys else twin.keys,
                replaced_by=() if self._has_keys else twin.replaced_by,
                files=files_of(node.about.settings.get("external_location")) or twin.files,
                header=(tuple(column.name for column in table.columns) or None)
                if is_other_seed
                else twin.header,
            )
