"""Give the base side the head's names, so that one node or column goes by one name on both."""

from __future__ import annotations

from msgspec.structs import replace

from dbt_lineagex.data.diagnostics import CLASSES
from dbt_lineagex.data.edges import Key, is_star_copy
from dbt_lineagex.data.lineage import Lineage, Node
from dbt_lineagex.data.renaming import renamed
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.index import ROWS, Index, grouped
from dbt_lineagex.review.compare.renamed_nodes import Renames, renamed_nodes
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.traits import Traits


def align(base: Lineage, head: Lineage, renames: Renames) -> Lineage:
    traits = traits_of(head.dialect)
    ids = _head_ids(base, head, renames, traits)
    spelled = {(n.id, traits.column_key(c.name)): c.name for n in head.nodes for c in n.columns}
    spelled.update({(node, traits.column_key(old)): new for (node, new), old in renames.items() if new})
    names = {
        (node.id, column.name): name
        for node in base.nodes
        for column in node.columns
        if (name := spelled.get((ids[node.id], traits.column_key(column.name)), column.name)) != column.name
    }
    moved = {old: new for old, new in ids.items() if old != new}
    return renamed(base, moved, names) if moved or names else base


def find_renames(base: Lineage, head: Lineage, known: Renames) -> dict[Key, str]:
    """Renames that aren't `known` yet: of nodes, and where one lost a column and gained one just like it."""
    before, after = Index(made_only(align(base, head, known))), Index(made_only(head))
    found = {key: name for key, name in renamed_nodes(before, after).items() if key not in known}
    for node in after.lineage.nodes:
        old_columns = before.nodes[node.id].columns if node.id in before.nodes else ()
        old_names, new_names = {c.name for c in old_columns}, {c.name for c in node.columns}
        gone = [c for c in old_columns if c.name not in new_names and c.formula and c.status != "unknown"]
        for column in (c for c in node.columns if c.name not in old_names and c.status != "unknown"):
            twin = next((c for c in gone if (c.formula, c.context) == (column.formula, column.context)), None)
            if twin and (node.id, column.name) not in known:
                gone.remove(twin)
                found[node.id, column.name] = twin.name
    return found | _passed_on(found, before, after)


def _passed_on(renames: Renames, before: Index, after: Index) -> dict[Key, str]:
    """The copies that go by a renamed column's name on both sides, as under `select *`, are renamed too."""
    found: dict[Key, str] = {}
    pending = [(key, old) for key, old in renames.items() if key[1]]
    while pending:
        (node, new), old = pending.pop()
        was_copied_to = {
            key[0] for key, edge in before.links[node, old] if (key[1], edge.kind) == (old, "identity")
        }
        for key, edge in after.links[node, new]:
            reader = key[0]
            follows = (
                (key[1], edge.kind) == (new, "identity") and reader in was_copied_to and key not in found
            )
            if follows and old not in after.columns(reader) and new not in before.columns(reader):
                found[key] = old
                pending.append((key, old))
    return found


def made_only(lineage: Lineage) -> Lineage:
    """Without the columns that only a model's table or YAML has, and without their copies under a `*`."""
    unmade = [
        (node.id, column.name)
        for node in lineage.nodes
        for column in node.columns
        if column.reason in CLASSES["only_described"]
        or (column.presence == "table" and node.kind in ("model", "snapshot"))
    ]
    if not unmade:
        return lineage
    copies = grouped(
        ((column.direct[0].node, column.direct[0].column), (node.id, column.name))
        for node in lineage.nodes
        for column in filter(is_star_copy, node.columns)
    )
    dropped = set(reachable(unmade, lambda key: copies[key]))
    nodes = (
        replace(node, columns=tuple(c for c in node.columns if (node.id, c.name) not in dropped))
        for node in lineage.nodes
    )
    return replace(lineage, nodes=tuple(nodes))


def _head_ids(base: Lineage, head: Lineage, renames: Renames, traits: Traits) -> dict[str, str]:
    """Each base node's id in the head. A dbt id matches first, since it survives a new schema or alias."""
    by_dbt_id = {key: node.id for node in head.nodes for key in node.about.dbt_ids}
    by_relation = {_relation(node, traits): node.id for node in head.nodes}
    by_id = {traits.table_key(node.id): node.id for node in head.nodes}
    by_former = {former: node for (node, column), former in renames.items() if column == ROWS}
    candidates = [
        *((n.id, by_former.get(n.identity)) for n in base.nodes),
        *((n.id, by_dbt_id.get(key)) for n in base.nodes for key in n.about.dbt_ids[:1]),
        *((n.id, by_dbt_id.get(key)) for n in base.nodes for key in n.about.dbt_ids[1:]),
        *((n.id, by_relation.get(_relation(n, traits))) for n in base.nodes),
        *((n.id, by_id.get(traits.table_key(n.id))) for n in base.nodes),
    ]
    ids: dict[str, str] = {}
    free = {node.id for node in head.nodes}
    for old, new in candidates:
        if old not in ids and new in free:
            ids[old] = new
            free.remove(new)
    taken = {node.id for node in head.nodes}
    return {n.id: ids.get(n.id) or (f"{n.id} (removed)" if n.id in taken else n.id) for n in base.nodes}


def _relation(node: Node, traits: Traits) -> tuple[str, ...]:
    return tuple(map(traits.table_key, (node.database, node.schema, node.name)))
