"""Tell a relation that was moved from one that another target builds elsewhere."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from dbt_lineagex.data.lineage import Node
from dbt_lineagex.sql.traits import Traits

_Place = tuple[str, str]


class Environments:
    """Where the head's target keeps what the base's keeps in each schema.

    They are two targets only if no model stands in the same schema on both sides.
    """

    def __init__(self, pairs: Iterable[tuple[Node, Node]], traits: Traits) -> None:
        self._key = traits.table_key
        moves: dict[_Place, Counter[_Place]] = defaultdict(Counter)
        stayed = False
        for old, new in pairs:
            if old.about.dbt_ids and new.about.dbt_ids and "source" not in (old.kind, new.kind):
                moves[self._place(old)][self._place(new)] += 1
                stayed = stayed or (new.kind == "model" and self._place(old) == self._place(new))
        usual = {old: counts.most_common(1)[0][0] for old, counts in sorted(moves.items())}
        self.moves = {} if stayed else {old: new for old, new in usual.items() if old != new}

    def expects(self, old: Node, new: Node) -> bool:
        """Whether the head has this node where its target would have the base's."""
        if self._key(old.name) != self._key(new.name):
            return False
        if self._place(new) in (self._place(old), self.moves.get(self._place(old))):
            return True
        return bool(self.moves) and new.kind not in ("model", "seed") and old.schema == new.schema

    def unplaced(self, sql: str) -> str:
        """SQL without the qualifiers that differ between the targets."""
        parts = {part for move in self.moves.items() for place in move for part in place if part}
        if not parts:
            return sql
        return re.sub(
            rf"""(?<!\w)["`\[]?(?:{"|".join(map(re.escape, parts))})["`\]]?\.""", "", sql, flags=re.I
        )

    def notes(self) -> list[str]:
        moves = ", ".join(f"{dotted(*old)} as {dotted(*new)}" for old, new in self.moves.items())
        return (
            [f"The base is from another target, so its schemas were taken as the head's: {moves}."]
            if moves
            else []
        )

    def _place(self, node: Node) -> _Place:
        return self._key(node.database), self._key(node.schema)


def dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))
