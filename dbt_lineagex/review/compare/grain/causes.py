"""The edits that cost a join its key: in the join's own node, or in any node upstream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from dbt_lineagex.data.grain import Join, KeyBasis, UniqueKey
from dbt_lineagex.data.lineage import Clause, Node
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.data.wording import CLAUSE_NAMES, one_row_per
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.compare.row_changes import clause_state
from dbt_lineagex.review.findings import DuplicationCause, NodeChange, RowChange

_LIKELIEST_FIRST = ("group_by", "distinct", "qualify", "set_operation", "limit", "table_function", "join")


def is_readable(node: Node) -> bool:
    return node.resolved and all(found.severity != "error" for found in node.diagnostics)


def proves(node: Node, columns: tuple[str, ...]) -> bool:
    """Whether its SQL guarantees one row for each value of these."""
    return any(set(key) <= set(columns) for key in node.query_keys)


class Causes:
    def __init__(self, base: Index, head: Index, changes: Mapping[str, NodeChange]) -> None:
        self._base, self._head, self._changes = base, head, changes

    def of_join(
        self, node: Node, was: Clause, now: Clause, tables: Sequence[str]
    ) -> tuple[DuplicationCause, ...]:
        """`tables` are those of the side that had one row for each match. There may be no cause to name."""
        bases = was.join.rests_on if was.join else ()
        parents = [table for table in tables if table != node.id]
        if any(self._lost(parent, bases) for parent in parents):
            return tuple(self._upstream(parents, bases))
        if not all(is_readable(self._head.nodes[parent]) for parent in parents):
            return ()
        edits = self._edits(node, bases)
        of_join = [edit for edit in edits if edit.after == clause_state(now) and _is_rewritten(edit)]
        return tuple(self._edited(node, bases, of_join or edits, ""))

    def of_left_side(self, node: Node, join: Join) -> tuple[DuplicationCause, ...]:
        """The edits upstream that cost the tables before a join their keys."""
        return tuple(
            self._upstream((table for table in node.tables if table not in (node.id, *join.tables)), ())
        )

    def of_keys(self, node: Node) -> bool:
        """Whether an edit explains that its SQL proves fewer keys, rather than a parent that is broken."""
        parents = [table for table in node.tables if table != node.id]
        is_edited = node.id in self._changes and all(is_readable(self._head.nodes[one]) for one in parents)
        return is_edited or any(self._upstream(parents, ()))

    def _upstream(self, tables: Iterable[str], bases: Sequence[KeyBasis]) -> Iterator[DuplicationCause]:
        """A loss is passed on from node to node, and its cause is where it starts."""

        def losers(nodes: Iterable[str]) -> list[str]:
            return [node for node in nodes if self._lost(node, bases)]

        def parents(name: str) -> list[str]:
            return losers(table for table in self._head.nodes[name].tables if table != name)

        for name in reachable(losers(tables), parents):
            node, key = self._head.nodes[name], self._lost(name, bases)[0]
            loss = f", so it is no longer known to have {one_row_per(key.columns)}"
            if finer := next((other for other in node.grain if _implies(key, other)), None):
                loss += f", only {one_row_per(finer.columns)}"
            if not is_readable(node):
                continue
            was_proved, is_proved = (proves(one, key.columns) for one in (self._base.nodes[name], node))
            if key.declared_by and (is_proved or not was_proved):
                yield self._undeclared(node, key.declared_by[0], loss)
                # A branch that makes a model finer has to drop its test too.
                edits = [edit for edit in self._edits(node, ()) if edit.kind in _LIKELIEST_FIRST]
                if edits and not is_proved and _is_rewritten(edits[0]):
                    yield from self._edited(node, (), edits, "")
            elif not parents(name):
                yield from self._edited(node, key.rests_on, self._edits(node, key.rests_on), loss)

    def _lost(self, name: str, bases: Sequence[KeyBasis]) -> list[UniqueKey]:
        """The keys that a node had and lacks. With `bases`, only those that rested on any of them."""
        if name not in self._base.nodes:
            return []
        kept = self._head.nodes[name].grain
        return [
            key
            for key in self._base.nodes[name].grain
            if not any(_implies(other, key) for other in kept)
            and (not bases or any(KeyBasis(b.kind, b.node or name, b.name) in bases for b in key.rests_on))
        ]

    def _undeclared(self, node: Node, basis: KeyBasis, loss: str) -> DuplicationCause:
        if basis.kind == "test":
            paths = (test.path for test in self._base.attached[node.id] if test.name == basis.name)
            return DuplicationCause(
                node.id, f"its test {basis.name} is gone or weaker{loss}", next(paths, "")
            )
        what = (
            f"{basis.name} constraint is gone" if basis.kind == "constraint" else "unique_key no longer holds"
        )
        return DuplicationCause(node.id, f"its {what}{loss}", node.about.path)

    def _edits(self, node: Node, bases: Sequence[KeyBasis]) -> list[RowChange]:
        """Its edited clauses that may bear on a key, the likeliest first."""
        rows = self._changes[node.id].rows if node.id in self._changes else ()
        blocks = {basis.name for basis in bases if not basis.node}

        def unlikeliness(edit: RowChange) -> tuple[bool, int]:
            state = edit.before or edit.after
            rank = (*_LIKELIEST_FIRST, edit.kind).index(edit.kind)
            return not (state and state.block in blocks), rank

        edits = (edit for edit in rows if edit.change != "moved" and edit.kind not in ("order_by", "other"))
        return sorted(edits, key=unlikeliness)

    def _edited(
        self, node: Node, bases: Sequence[KeyBasis], edits: Sequence[RowChange], loss: str
    ) -> Iterator[DuplicationCause]:
        change = self._changes.get(node.id)
        fields = {field.field: field for field in change.fields} if change else {}
        if edits:
            edit, name = edits[0], CLAUSE_NAMES.get(edits[0].kind, edits[0].kind.replace("_", " "))
            if not _is_rewritten(edit) and any(basis.kind == "row_number" for basis in bases):
                name = "row_number()"
            what = {"added": f"it has a new {name}", "removed": f"its {name} is gone"}.get(edit.change)
            clauses = (one for one in node.clauses if clause_state(one) == edit.after)
            place = next(map(SourceMap.of(node).place, clauses), (node.about.path, 0))
            yield DuplicationCause(
                node.id, (what or f"its {name} changed") + loss, *place, edit.before, edit.after
            )
        elif loss and "materialization" in fields:
            yield DuplicationCause(
                node.id, f"it is now {fields['materialization'].after}{loss}", node.about.path
            )
        elif change and (loss or change.opaque):
            yield DuplicationCause(node.id, f"it was edited{loss}", node.about.path)
        else:
            # The key behind a flag is in no grain, so the node that makes the flag seems to have lost none.
            makers = {basis.node for basis in bases if basis.kind == "row_number"} & self._changes.keys()
            for maker in filter(is_readable, map(self._head.nodes.__getitem__, sorted(makers))):
                yield DuplicationCause(maker.id, "its row_number() or its flag changed", maker.about.path)


def _implies(key: UniqueKey, other: UniqueKey) -> bool:
    return set(key.columns) <= set(other.columns)


def _is_rewritten(edit: RowChange) -> bool:
    """A clause also counts as changed if only what it reads has."""
    return not (edit.before and edit.after and edit.before.text == edit.after.text)
