"""What a dry run starts from: each side's nodes and their parents, and which of them the branch edits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_lineagex.data.lineage import BuildInputs, Lineage
from dbt_lineagex.data.project import Declaration, Name
from dbt_lineagex.data.traversal import deepest_first, reachable
from dbt_lineagex.query.index import grouped
from dbt_lineagex.review.compare.existing_tables import kept_tables
from dbt_lineagex.review.findings import Diff
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.normalise import normalised
from dbt_lineagex.sql.query_text import DottedName, QueryText

_BUILT = ("model", "seed", "snapshot")
_NOT_IN_A_TESTS_SQL = ("severity", "warn_if", "error_if", "tags", "store_failures")


class Graph:
    """One side's nodes, by their dbt ids."""

    def __init__(
        self,
        declarations: Iterable[Declaration],
        lineage: Lineage,
        incremental: Mapping[str, str],
        also: Iterable[Declaration] = (),
    ) -> None:
        """Its SQL may call a node by the name that it has in `also`."""
        self.declarations = {each.key: each for each in declarations if each.kind in (*_BUILT, "source")}
        self.incremental = incremental
        """Each incremental model's second form."""
        self.traits = traits_of(lineage.dialect)
        self.syntax = self.traits.syntax
        self.of_other_config: set[str] = set()
        """The seeds and snapshots that dbt knows only as the other side has them."""
        self._nodes = lineage.by_dbt_id()
        self.parents = self._parents(lineage)
        """Also those that a model names without a `ref`. Tests have theirs too."""
        named = (each for each in (*self.declarations.values(), *also) if each.key in self.declarations)
        tables = [each for each in named if each.about.materialization != "ephemeral"]
        tables.sort(key=lambda each: each.kind == "source")
        self._by_name = grouped(((d.name.schema.lower(), d.name.table.lower()), d) for d in tables)

    def _parents(self, lineage: Lineage) -> defaultdict[str, list[str]]:
        keys = {node.id: node.about.dbt_ids[0] for node in self._nodes.values()}
        reads = {key: (*node.tables, *node.also_depends_on) for key, node in self._nodes.items()}
        reads |= {test.id: test.nodes for test in lineage.tests}
        pairs = {(child, keys.get(node, "")) for child, nodes in reads.items() for node in nodes}
        return grouped(sorted(pair for pair in pairs if pair[0] != pair[1] and pair[1] in self.declarations))

    def same_sql(self, one: str | None, other: str | None) -> bool:
        return one == other or normalised(one or "", self.syntax) == normalised(other or "", self.syntax)

    def made_columns(self, key: str) -> set[str]:
        """Those that our resolver finds in its SQL, in lower case."""
        columns = self._nodes[key].columns if self.declarations[key].sql else ()
        return {column.name.lower() for column in columns if column.presence in ("sql", "both")}

    def label(self, key: str) -> str:
        """What the review calls it."""
        return self._nodes[key].id if key in self._nodes else key

    def keeps_rows(self, key: str) -> bool:
        return self.declarations[key].about.materialization in ("incremental", "snapshot")

    def key_of(self, name: DottedName) -> str:
        """The node that a name means, if any."""
        *database, schema, table = name.parts
        for each in self._by_name.get((schema, table), ()):
            if not (database and each.name.database) or database[-1] == each.name.database.lower():
                return each.key
        return ""

    def tables_in(self, text: QueryText) -> dict[str, str]:
        """The nodes that a query reads, each with its name as written."""
        tables = ((self.key_of(name), name) for name in text.dotted_names if name.is_table)
        return {key: text.sql[name.start : name.end] for key, name in tables if key}


@dataclass(frozen=True)
class Plan:
    base: Graph
    head: Graph
    edited: Collection[str]
    """Models, seeds, snapshots and data tests."""
    order: list[str]
    """The edited nodes and all below them, parents first. Most will turn out to need no check."""
    tests: list[str]
    base_tests: Mapping[str, str | None]
    """Those that the base has too, each with its SQL there. None stands for the same SQL."""
    kept_tables: Collection[str]
    """The nodes that are built into the table which the base has left."""
    build_inputs: BuildInputs
    reconfigured: Collection[str]
    """The nodes that are new, or have other config or other macros behind it."""


def plan(
    diff: Diff, base: Side | Lineage, head: Side, lineages: tuple[Lineage, Lineage], saved: bool
) -> Plan:
    before, after = lineages
    new = Graph(_compiled(head), after, head.incremental)
    if isinstance(base, Side):
        old = Graph(base.project.declarations, before, base.incremental, also=new.declarations.values())
    else:
        old = Graph(_declarations(base, new), before, {}, also=new.declarations.values())
    reconfigured = {node.id for node in diff.nodes_added} | {c.id for c in diff.nodes_changed if c.fields}
    found = reconfigured | {change.id for change in diff.nodes_changed} | {each.node for each in diff.breaks}
    built = {key: each for key, each in new.declarations.items() if each.kind in _BUILT}
    edited = {key for key in built if new.label(key) in found or _is_edited(key, old, new, saved)}
    old.of_other_config.update(k for k in edited if _has_other_config(old.declarations.get(k), built[k]))

    base_tests = _unedited_tests(diff, before)
    edited |= {test.id for test in after.tests if test.id not in base_tests or test.id in found}
    if isinstance(base, Side):
        base_tests |= {each.key: each.sql for each in base.project.test_queries}
        singular = () if saved else head.project.test_queries
        edited |= {each.key for each in singular if not new.same_sql(base_tests.get(each.key), each.sql)}

    children = grouped((parent, key) for key, parents in new.parents.items() for parent in parents)
    below = set(reachable(sorted(edited), children.__getitem__))
    order = deepest_first(sorted(below), lambda key: (each for each in new.parents[key] if each in below))
    return Plan(
        old,
        new,
        edited,
        [key for key in order if key in built],
        [test.id for test in after.tests if test.id in below],
        base_tests,
        kept_tables(diff, before, after),
        after.build_inputs or BuildInputs(),
        {key for key in built if new.label(key) in reconfigured},
    )


def _compiled(head: Side) -> Iterator[Declaration]:
    """Where dbt has found a fault, the SQL is only a stand-in."""
    faulty = {each.key for each in head.faults}
    return (replace(each, sql=None) if each.key in faulty else each for each in head.project.declarations)


def _unedited_tests(diff: Diff, base: Lineage) -> dict[str, str | None]:
    """A test keeps its id when its macro or its `where` changes."""
    changes = ((guard.name, field.field) for guard in diff.guards for field in guard.fields)
    edited = {name for name, field in changes if field not in _NOT_IN_A_TESTS_SQL}
    return dict.fromkeys(test.id for test in base.tests if test.name not in edited)


def _is_edited(key: str, base: Graph, head: Graph, saved: bool) -> bool:
    """Even an edit that means nothing, such as a last comma, may be one that the engine refuses."""
    old, new = base.declarations.get(key), head.declarations[key]
    if old is None:
        return True
    if saved:  # Its SQL may name another target's schemas.
        return old.about.checksum != new.about.checksum
    same_form = head.same_sql(base.incremental.get(key), head.incremental.get(key))
    return not (same_form and head.same_sql(old.sql, new.sql))


def _has_other_config(old: Declaration | None, new: Declaration) -> bool:
    return (
        new.kind == "seed" or old is None or (old.kind, old.about.settings) != (new.kind, new.about.settings)
    )


def _declarations(saved: Lineage, head: Graph) -> Iterator[Declaration]:
    """A lineage.json may have no SQL. A model whose file is the same then has the head's."""
    for node in saved.nodes:
        for key in node.about.dbt_ids[:1]:
            twin = head.declarations.get(key)
            same_file = twin and twin.about.checksum == node.about.checksum
            sql = node.sql or (twin.sql if twin and same_file else None)
            name = Name(node.database, node.schema, node.name)
            yield Declaration(key, node.kind, name, node.about, sql)
