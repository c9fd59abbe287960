"""Which of this project's relations the downstream projects read, on each side of a review."""

from __future__ import annotations

from collections import Counter

from dbt_lineagex.analyze.join.matching import ambiguity, near_miss
from dbt_lineagex.analyze.join.same_relation import (
    Relations,
    injected_ids,
    is_built,
    is_relation,
)
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.review.findings import Diff


class ReadRelations:
    """`in_base` and `in_head` have this project's node for each downstream node that stands in for one."""

    def __init__(self, base: Lineage, head: Lineage, downstream: Lineage, diff: Diff) -> None:
        self.in_base: dict[str, str] = {}
        self.in_head: dict[str, str] = {}
        self.lost: dict[str, str] = {}
        """For each that only the base has: what it no longer is."""
        self.notes: list[str] = []
        self._old, self._new = _offered(base), _offered(head)
        self._before, self._after = Relations(self._old.values()), Relations(self._new.values())
        self._moved = diff.moved_nodes
        stand_ins = [node for node in downstream.nodes if is_relation(node) and not is_built(node)]
        unjoined = [node for node in stand_ins if not self._join(node)]
        self._join_by_name(unjoined, stand_ins, _source_schemas(base))
        for node in stand_ins:
            old, new = self._old.get(self.in_base.get(node.id, "")), self._still_there(node)
            if old and new and injected_ids(node) and _is_public(old) and not _is_public(new):
                self.lost[node.id] = "public"
            elif new:
                self.in_head[node.id] = new.id
            elif old:
                self.lost[node.id] = "built"
            elif miss := near_miss(node, self._before.namesakes(node)):
                self.notes.append(f"{miss}.")

    def _join(self, node: Node) -> bool:
        found = self._before.meant_by(node)
        if len(found) == 1:
            self.in_base[node.id] = found[0].id
        elif found:
            self.notes.append(f"{ambiguity(node, found)}.")
        return bool(found)

    def _join_by_name(self, unjoined: list[Node], stand_ins: list[Node], elsewhere: set[str]) -> None:
        """The review was compiled for `dev_ann`, and a source without a dbt id names `analytics.orders`.

        So a model's name alone must do, unless the schema is one of this project's own sources.
        """
        joined = (
            self._old[self.in_base[n.id]] for n in stand_ins if n.id in self.in_base and not injected_ids(n)
        )
        if any(node.kind == "model" for node in joined):
            return  # It is the target that they read.
        pairs = [
            (node, model)
            for node in unjoined
            if not injected_ids(node) and node.schema.lower() not in elsewhere
            for model in self._before.namesakes(node)
            if model.about.dbt_ids and _could_be(node, model)
        ]
        uses = Counter(one.id for pair in pairs for one in pair)
        for node, model in pairs:
            names = f"{node.relation_name}, which {node.about.project} reads,"
            if uses[node.id] == uses[model.id] == 1:
                self.in_base[node.id] = model.id
                self.notes.append(f"{names} is taken to be {model.id} in another target, by its name.")
            else:
                self.notes.append(f"{names} may be {model.id} in another target, and was not checked.")

    def _still_there(self, node: Node) -> Node | None:
        """A `ref` follows a model to a new schema or alias. A name doesn't."""
        old = self._old.get(self.in_base.get(node.id, ""))
        if old and set(injected_ids(node)) & set(old.about.dbt_ids):
            found = self._after.with_dbt_id_of(node)
        elif old and (new := self._new.get(old.id)) and new.id not in self._moved:
            found = [new]
        else:
            found = self._after.meant_by(node) or (self._after.meant_by(old) if old else [])
        return found[0] if len(found) == 1 else None


def _offered(side: Lineage) -> dict[str, Node]:
    return {
        n.id: n
        for n in side.nodes
        if is_relation(n) and (is_built(n) or (n.about.path and n.kind == "table"))
    }


def _is_public(model: Node) -> bool:
    return model.about.settings.get("access") == "public"


def _source_schemas(base: Lineage) -> set[str]:
    return {node.schema.lower() for node in base.nodes if node.kind == "source"}


def _could_be(stand_in: Node, model: Node) -> bool:
    """Most of the columns that it is known to have are the model's. The two may be of different ages."""
    own = {column.name.lower() for column in model.columns}
    shared = sum(column.name.lower() in own for column in stand_in.columns)
    return not model.complete or 2 * shared >= len(stand_in.columns)
