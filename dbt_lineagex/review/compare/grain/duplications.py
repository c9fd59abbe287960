"""Find the joins that may duplicate rows on the head and didn't on the base."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from dbt_lineagex.data.grain import Join
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Clause, Node
from dbt_lineagex.data.source_map import SourceMap
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.query.index import Index
from dbt_lineagex.review.clause_pairs import paired_joins
from dbt_lineagex.review.compare.column_changes import is_same_formula
from dbt_lineagex.review.compare.grain.causes import Causes, is_readable, proves
from dbt_lineagex.review.compare.grain.inflated import followed, keys_of, sums_of_joined
from dbt_lineagex.review.compare.row_changes import clause_state
from dbt_lineagex.review.findings import Diff, Duplication, NodeChange, Reach, UnprovedTest


def with_duplications(diff: Diff, base: Index, head: Index) -> Diff:
    """The base has the head's names."""
    changes: Mapping[str, NodeChange] = {change.id: change for change in diff.nodes_changed}
    causes, found, unproved = Causes(base, head, changes), list[Duplication](), list[UnprovedTest]()
    one_to_one: list[Duplication] = []
    for new in head.lineage.nodes:
        old = base.nodes.get(new.id)
        if old and new.kind not in SEMANTIC_KINDS and _may_have_lost(old, new):
            found += _duplications(old, new, causes, base)
            one_to_one += _no_longer_one_to_one(old, new, causes, head)
            unproved += _unproved_tests(old, new) if causes.of_keys(new) else ()
    found = [followed(each, head, unproved) for each in found]
    told = {key for each in found for key in keys_of(each.inflated)}
    found += (followed(each, head, unproved) for each in one_to_one if set(keys_of(each.inflated)) - told)
    return replace(diff, duplications=tuple(found), unproved_tests=tuple(unproved))


def _may_have_lost(old: Node, new: Node) -> bool:
    """What a broken model lacks is told as its break."""
    joins = ([clause.join for clause in node.clauses] for node in (old, new))
    return (old.query_keys != new.query_keys or next(joins) != next(joins)) and is_readable(new)


def _duplications(old: Node, new: Node, causes: Causes, base: Index) -> Iterator[Duplication]:
    pairs, lost_keys = paired_joins(old, new), _lost_keys(old, new)

    def duplication(clause: Clause, join: Join) -> Duplication:
        own = Reach(new.id, join.fan_out.columns, join.fan_out.rows or bool(lost_keys))
        place = SourceMap.of(new).place(clause)
        return Duplication(new.id, clause_state(clause), *place, lost_keys=lost_keys, inflated=(own,))

    lost_from_one, is_found = [], False
    for was, now in pairs:
        assert now.join
        if now.join.absorbed:
            continue
        if not (was and was.join):
            if (
                _inflates_old_sum(now.join, old, new)
                or (lost_keys and _costs_key(now.join, old, new, lost_keys))
                or _risks_declared_key(now.join, old, new, base)
            ):
                is_found = True
                yield replace(duplication(now, now.join), is_new=True)
        elif was.join.to_one and not now.join.to_one and not _is_turned_round(was, now):
            if behind := causes.of_join(new, was, now, now.join.tables):
                is_found = True
                yield replace(duplication(now, now.join), causes=behind)
        elif was.join.from_one and not (now.join.from_one or now.join.to_one):
            lost_from_one.append((was, now, now.join))
    # In `from customers join orders`, it is the left side that had one row for each match. That is also
    # lost to any join further left that repeats it, and passes to another join when two change places.
    if not is_found and _count_from_one(new) < _count_from_one(old):
        for was, now, join in lost_from_one:
            if behind := causes.of_join(new, was, now, new.tables):
                yield replace(duplication(now, join), causes=behind)


def _no_longer_one_to_one(old: Node, new: Node, causes: Causes, head: Index) -> Iterator[Duplication]:
    """If `orders` gets finer, `orders join shipping` is still to one, but repeats each order's shipping cost.

    Every look-up repeats what it brings in, so this matters only where that is added up.
    """
    for was, now in paired_joins(old, new):
        assert now.join
        was_one_to_one = was and was.join and was.join.to_one and was.join.from_one
        is_look_up = now.join.to_one and not now.join.from_one
        if was_one_to_one and is_look_up and (behind := causes.of_left_side(new, now.join)):
            place, sums = SourceMap.of(new).place(now), sums_of_joined(new, now.join, head)
            yield Duplication(new.id, clause_state(now), *place, causes=behind, inflated=sums)


def _count_from_one(node: Node) -> int:
    return sum(bool(one.join and one.join.from_one and not one.join.to_one) for one in node.clauses)


def _is_turned_round(was: Clause, now: Clause) -> bool:
    """`a join b` has become `b join a`."""
    assert was.join and now.join
    return now.join.from_one and not was.join.from_one and was.sources == now.sources


def _lost_keys(old: Node, new: Node) -> tuple[tuple[str, ...], ...]:
    """Not those that went with a column."""
    columns = {column.name for column in new.columns}
    return tuple(key for key in old.query_keys if columns.issuperset(key) and not proves(new, key))


def _costs_key(join: Join, old: Node, new: Node, lost_keys: tuple[tuple[str, ...], ...]) -> bool:
    """A join to one repeats rows too, if what it brings in is what the model used to start from."""
    if not join.to_one:
        has_distinct = any(clause.kind == "distinct" for clause in new.clauses)
        return join.fan_out.rows or bool(join.fan_out.columns) or has_distinct
    keyed = (column for column in new.columns if any(column.name in key for key in lost_keys))
    sources = {edge.node for column in keyed for edge in column.direct}
    is_former_start = bool(sources) and sources <= set(join.tables) <= set(old.tables)
    return is_former_start and join.fan_out.rows and not join.from_one


def _risks_declared_key(join: Join, old: Node, new: Node, base: Index) -> bool:
    """A test held for the old SQL, and says nothing of a new join.

    A join to what was upstream already may only have moved here from a parent.
    """
    tested = [{key.columns for key in node.grain if key.declared_by} for node in (old, new)]
    if join.to_one or not join.fan_out.rows or all(proves(new, key) for key in tested[0] & tested[1]):
        return False
    upstream = reachable(old.tables, lambda name: base.nodes[name].tables)
    return not set(join.tables) <= set(upstream) and _count_to_many(new) > _count_to_many(old)


def _count_to_many(node: Node) -> int:
    return sum(bool(one.join and not one.join.to_one) for one in node.clauses)


def _inflates_old_sum(join: Join, old: Node, new: Node) -> bool:
    """A GROUP BY after the join gives the model its key back, but not its totals."""
    before = {column.name: column for column in old.columns if column.name in join.fan_out.columns}
    sums = (column for column in new.columns if column.name in before)
    return join.costs_key and any(is_same_formula(old, before[one.name], new, one) for one in sums)


def _unproved_tests(old: Node, new: Node) -> Iterator[UnprovedTest]:
    for key in new.grain:
        if proves(old, key.columns) and not proves(new, key.columns):
            names = (basis.name for basis in key.declared_by if basis.kind == "test")
            yield from (UnprovedTest(name, new.id, key.columns) for name in names)
