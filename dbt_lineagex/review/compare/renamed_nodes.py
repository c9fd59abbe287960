"""Tell a renamed model or view from one that was removed and another that was added.

A wrong pair hides nothing: the two are compared like any node's sides, and their readers follow from that.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher

from msgspec.structs import replace

from dbt_lineagex.data.edges import Key
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.query.index import ROWS, Index, grouped
from dbt_lineagex.review.findings import FieldChange, NodeChange

Renames = Mapping[Key, str]
"""The former name of each renamed column of the head. Under `ROWS` is a renamed node's former identity."""

_SAME, _TAKES_ITS_READERS, _ALIKE = 3, 2, 1
_FEWEST_ALIKE_COLUMNS = 3
_FOLLOW_FROM_A_NAME = ("name", "relation", "path", "alias", "version")


def renamed_nodes(base: Index, head: Index) -> dict[Key, str]:
    """The base must have the head's names, as far as those are known."""
    found = {
        (node.id, ROWS): old.identity
        for node in head.lineage.nodes
        if (old := base.nodes.get(node.id)) and old.about.dbt_ids and node.about.dbt_ids
        if old.identity not in node.about.dbt_ids and node.identity not in old.about.dbt_ids
    }
    removed, added = _only_in(base, head), _only_in(head, base)
    # Thousands may be renamed at once, so only those that share something are tried as pairs.
    by_trait = grouped((trait, new) for new in added for trait in _traits(new, head))
    pairs = [
        (evidence, SequenceMatcher(None, old.id, new.id).ratio(), old, new)
        for old in removed
        for new in {new.id: new for trait in _traits(old, base) for new in by_trait[trait]}.values()
        if (evidence := _evidence(old, new, base, head))[0]
    ]
    pairs.sort(key=lambda pair: pair[:2], reverse=True)
    taken = set()
    # Those that differ may yet turn out the same, once their renamed parents are known.
    for evidence, _, old, new in pairs:
        if evidence[0] == pairs[0][0][0] and old.id not in taken and (new.id, ROWS) not in found:
            found[new.id, ROWS] = old.identity
            taken.add(old.id)
    return found


def name_change(node: Node, renames: Renames) -> Iterator[FieldChange]:
    if former := renames.get((node.id, ROWS)):
        whole = former, node.identity
        short = [name.split(".", 2)[-1] for name in whole]
        yield FieldChange("name", *(short if node.about.dbt_ids and short[0] != short[1] else whole))


def is_only_renamed(change: NodeChange, node: Node) -> bool:
    """Whether its readers get the rows that they did. A table that grows run by run starts anew."""
    fields = {field.field for field in change.fields}
    grows = node.kind == "snapshot" or node.about.materialization == "incremental"
    return "name" in fields and fields.issubset(_FOLLOW_FROM_A_NAME) and not (grows and "relation" in fields)


def with_former_names(head: Lineage, renames: Renames) -> Callable[[str, str], str]:
    """A function that gives a text the former names of the dbt nodes, and of one node's columns."""
    nodes = {
        now: then
        for node in head.nodes
        if node.about.dbt_ids and (former := renames.get((node.id, ROWS)))
        for now, then in zip(node.identity.split(".")[2:], former.split(".")[2:], strict=False)
    }
    columns = grouped((node, (now.lower(), then.lower())) for (node, now), then in renames.items() if now)

    def restored(text: str, node: str) -> str:
        names = dict(columns[node]) | nodes
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text) if names else text

    return restored


def with_former_tables(reader: Node, renames: Renames) -> Node:
    """With its SQL as it would be if it had followed no rename. An ephemeral model's name ends a CTE's."""
    sql = reader.sql
    for table in reader.tables:
        if former := renames.get((table, ROWS)):
            now, then = (name.rpartition(".")[2] for name in (table, former))
            sql = re.sub(rf"(?:\b|(?<=cte__)){re.escape(now)}\b", then.replace("\\", r"\\"), sql)
    return replace(reader, sql=sql)


def _only_in(side: Index, other: Index) -> list[Node]:
    """A table that no query makes holds data of its own, which a new name leaves behind."""
    nodes = (node for node in side.lineage.nodes if node.id not in other.nodes)
    made = (node for node in nodes if node.kind in ("model", "seed", "snapshot", "view") or node.rows)
    return [node for node in made if node.about.path]


def _traits(node: Node, side: Index) -> set[object]:
    traits: set[object] = {node.about.checksum, node.rows, *(reader.id for reader in side.readers[node.id])}
    return {(node.kind, trait) for trait in {*traits, _parents(node)} if trait}


def _evidence(old: Node, new: Node, base: Index, head: Index) -> tuple[int, bool]:
    """How sure it is, and whether the readers went from one to the other, which tells twins apart."""
    readers = {reader.id for reader in base.readers[old.id]} & head.nodes.keys()
    switched = bool(readers) and readers <= {reader.id for reader in head.readers[new.id]}
    before, after = ({(c.name, c.formula, c.context) for c in node.columns} for node in (old, new))
    same_file = old.about.checksum and old.about.checksum == new.about.checksum
    if same_file or (old.rows and (old.rows, before) == (new.rows, after)):
        return _SAME, switched
    names = [{column.name for column in node.columns} for node in (old, new)]
    same_parents = _parents(old) == _parents(new)
    if switched and (same_parents or names[0] == names[1]) and _overlap(*names) >= 0.5:
        return _TAKES_ITS_READERS, switched
    enough = len(before & after) >= _FEWEST_ALIKE_COLUMNS or (old.rows and old.rows == new.rows)
    return _ALIKE if same_parents and enough and _overlap(before, after) > 0.5 else 0, switched


def _parents(node: Node) -> frozenset[str]:
    return frozenset(node.tables) - {node.id}


def _overlap(
    first: set[str] | set[tuple[str, str, str]], second: set[str] | set[tuple[str, str, str]]
) -> float:
    return sum(item in second for item in first) / max(len(first), len(second), 1)
