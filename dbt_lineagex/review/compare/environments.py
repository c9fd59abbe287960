"""Tell a relation that was moved from one that another target builds elsewhere."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from dbt_lineagex.data.lineage import Node
from dbt_lineagex.sql.traits import Traits

_Place = tuple[str, str]


class Environments:
    """Pairs the schemas of two dbt targets, as when the base is in `prod` and the head in `dev_ann`.

    If any model has the same schema on both sides, they are one target, and `moves` is empty.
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
        """Whether the two are the same relation, apart from the difference between the targets."""
        if self._key(old.name) != self._key(new.name):
            return False
        if self._place(new) in (self._place(old), self.moves.get(self._place(old))):
            return True
        return bool(self.moves) and new.kind not in ("model", "seed") and old.schema == new.schema

    def unplaced(self, sql: str) -> str:
        """SQL without the qualifiers that differ between the targets."""
        parts = {part for move in self.moves.items() for place in move for part in place if part}
        names = "|".join(map(re.escape, parts))
        return re.sub(rf"""(?<!\w)["`\[]?(?:{names})["`\]]?\.""", "", sql, flags=re.I) if names else sql

    def notes(self) -> list[str]:
        moves = ", ".join(f"{dotted(*old)} as {dotted(*new)}" for old, new in self.moves.items())
        note = f"The base is from another target, so its schemas were taken as the head's: {moves}."
        return [note] if moves else []

    def _place(self, node: Node) -> _Place:
        return self._key(node.database), self._key(node.schema)


def dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))
