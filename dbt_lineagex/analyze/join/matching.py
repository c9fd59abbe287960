"""Find the node that each source or external table stands in for, and say where that fails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbt_lineagex.analyze.join.same_relation import (
    Relations,
    injected_ids,
    is_built,
    is_relation,
    is_same_relation,
)
from dbt_lineagex.data.diagnostics import Diagnostic, diagnose
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.sql.dialects import stored_traits


class Matching:
    """Of the nodes of one relation, the one that builds it is kept, or else the one that knows most."""

    def __init__(self, lineages: Sequence[Lineage]) -> None:
        self.kept: dict[str, str] = {}
        """For each node that only stands in for another, that one's id."""
        self.problems: dict[str, list[Diagnostic]] = defaultdict(list)
        self._result = {node.id: number for number, one in enumerate(lineages) for node in one.nodes}
        self._projects = {name for lineage in lineages for name in lineage.projects}
        self._relations = Relations()
        nodes = sorted((node for one in lineages for node in one.nodes if is_relation(node)), key=_best_first)
        for node in nodes:
            if is_built(node):
                self._add_built(node)
            else:
                self._add_stand_in(node)
        self._undo_ambiguous({node.id: node for node in nodes})

    def _are_apart(self, one: Node, other: Node) -> bool:
        """A result has already told its own nodes apart."""
        return self._result[one.id] != self._result[other.id]

    def _add_built(self, node: Node) -> None:
        for other in self._relations.namesakes(node):
            if self._are_apart(node, other) and is_same_relation(node, other):
                message = f"both {other.about.project} and {node.about.project} build {node.relation_name}"
                self._report(node, "built_twice", message)
        self._relations.add(node)

    def _add_stand_in(self, node: Node) -> None:
        found = self._relations.meant_by(node, lambda other: self._are_apart(node, other))
        if len(found) == 1:
            self.kept[node.id] = found[0].id
            return
        if found:
            self._report(node, "ambiguous_relation", ambiguity(node, found))
        elif injected_ids(node) and node.about.project in self._projects:
            message = (
                f"{injected_ids(node)[0]} is read, but the result of {node.about.project} doesn't have it"
            )
            self._report(node, "not_joined", message)
        else:
            others = (other for other in self._relations.namesakes(node) if self._are_apart(node, other))
            if message := near_miss(node, others):
                self._report(node, "not_joined", message)
        self._relations.add(node)

    def _undo_ambiguous(self, nodes: dict[str, Node]) -> None:
        """A name without a database can't be both `dev.shop.orders` and `prod.shop.orders`."""
        stand_ins = defaultdict(list)
        for node, kept in self.kept.items():
            if nodes[node].database and not nodes[kept].database:
                stand_ins[kept].append(nodes[node])
        for kept, found in stand_ins.items():
            if len({node.database.lower() for node in found}) > 1:
                self._report(nodes[kept], "ambiguous_relation", ambiguity(nodes[kept], found))
                for stand_in in found:
                    del self.kept[stand_in.id]

    def _report(self, node: Node, code: str, message: str) -> None:
        self.problems[node.id].append(diagnose(code, message, path=node.about.path))


def _best_first(node: Node) -> tuple[object, ...]:
    return not is_built(node), not injected_ids(node), not node.database, not node.complete, node.id


def ambiguity(node: Node, found: Iterable[Node]) -> str:
    return f"{_described(node)} may be {' or '.join(map(_described, found))}, so it is joined to neither"


def near_miss(node: Node, namesakes: Iterable[Node]) -> str:
    """Why it isn't a relation that another project builds, if it may have been meant to be."""
    for other in filter(is_built, namesakes):
        if node.schema.lower() != other.schema.lower():
            part = "schema" if _has_assumed_schema(node) or _has_assumed_schema(other) else ""
        elif node.database and other.database and node.database.lower() != other.database.lower():
            part = "database"
        else:
            part = "letter case"
        if part:
            return f"{_described(node)} is not joined to {_described(other)}, since the {part} differs"
    return ""


def _has_assumed_schema(node: Node) -> bool:
    """Plain SQL that names no schema is put into the default one."""
    return not node.about.dbt_ids and node.schema.lower() in (
        "public",
        stored_traits(node.dialect).default_schema,
    )


def _described(node: Node) -> str:
    return f"{node.relation_name} of {node.about.project or 'this project'}"
