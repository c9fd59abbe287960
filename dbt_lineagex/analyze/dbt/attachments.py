"""Hang dbt's tests and exposures on the nodes and columns that they depend on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from msgspec import structs

from dbt_lineagex.data.lineage import Exposure, Node, Test


def attached_tests(tests: Iterable[Test], ids: Mapping[str, str], nodes: Sequence[Node]) -> tuple[Test, ...]:
    by_id = {node.id: node for node in nodes}
    return tuple(
        structs.replace(
            test,
            node=ids.get(test.node, ""),
            nodes=_node_ids(test.nodes, ids),
            columns=tuple(
                (ids[key], _listed_name(by_id[ids[key]], name)) for key, name in test.columns if key in ids
            ),
        )
        for test in sorted(tests, key=lambda test: test.id)
    )


def attached_exposures(exposures: Iterable[Exposure], ids: Mapping[str, str]) -> tuple[Exposure, ...]:
    ordered = sorted(exposures, key=lambda exposure: exposure.id)
    return tuple(structs.replace(exposure, nodes=_node_ids(exposure.nodes, ids)) for exposure in ordered)


def _node_ids(keys: Iterable[str], ids: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(sorted({ids[key] for key in keys if key in ids}))


def _listed_name(node: Node, written: str) -> str:
    """YAML names a column in any letter case. One that the node lacks keeps its name, for `check`."""
    name, names = written.strip('"`'), [column.name for column in node.columns]
    return name if name in names else next((other for other in names if other.lower() == name.lower()), name)
