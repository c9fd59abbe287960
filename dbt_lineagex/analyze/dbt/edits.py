"""Analyse only what the edits of a dbt project reach, and keep the rest of its last lineage.

A node's result depends on its own declaration and on its parents, so an edit reaches its descendants. Some
nodes also depend on their readers (`_is_shaped_by_readers`), and an edit reaches those upstream too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineagex.analyze.assemble import assemble
from dbt_lineagex.analyze.dbt.bound_readers import bound_readers, with_readers
from dbt_lineagex.analyze.dbt.models import Models
from dbt_lineagex.analyze.dbt.namespace import DbtNamespace
from dbt_lineagex.analyze.dbt.semantic_nodes import with_semantic_nodes_finished
from dbt_lineagex.analyze.dbt.sql_headers import with_header_functions
from dbt_lineagex.analyze.node_spec import NodeSpec
from dbt_lineagex.analyze.relation_names import node_ids
from dbt_lineagex.analyze.scheduler import Progress
from dbt_lineagex.analyze.user_functions import list_functions
from dbt_lineagex.cache.store import Cache, digest
from dbt_lineagex.data.base import Data
from dbt_lineagex.data.lineage import SEMANTIC_KINDS, Lineage, Node
from dbt_lineagex.data.project import Name, Project, ReaderDeclaration
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.sql.dialects import traits_of


class Digests(Data, frozen=True):
    """Of a project's relations and readers, each by its id."""

    namespace: bytes
    nodes: dict[str, bytes]
    readers: dict[str, bytes]


class Update(NamedTuple):
    kept: Lineage
    """The last lineage, less what the edits reach."""
    reached: Lineage
    """Those nodes and readers as they are now, and all the functions."""

    def joined(self, reached: Lineage) -> Lineage:
        """What is kept, with `reached` in the form that it is to have there."""
        nodes = sorted((*self.kept.nodes, *reached.nodes), key=lambda node: node.id)
        lineage = replace(self.kept, nodes=tuple(nodes), functions=reached.functions)
        return with_readers(lineage, self.kept.tests_and_other_readers + reached.tests_and_other_readers)


class Edits:
    def __init__(self, project: Project, cache: Cache, progress: Progress | None) -> None:
        self.project = project
        self._cache = cache
        self._progress = progress
        self._ids: dict[Name, str] = {}
        self._namespace = DbtNamespace(project, traits_of(project.dialect), self._ids)
        self._models = Models(self._namespace, cache, sql_only=False, old_names={})
        self._readers: dict[str, list[ReaderDeclaration]] = defaultdict(list)
        for declared in project.readers:
            self._readers[declared.reader.id].append(declared)
        readers = {key: digest(tuple(declared)) for key, declared in self._readers.items()}
        self.digests = Digests(self._namespace.digest(), self._models.digests(), readers)

    def uncovered(self) -> Project:
        """The parts of the project that `digests` don't cover. After an edit of these, nothing is kept."""
        if self.project.scripts:
            return self.project
        return replace(self.project, declarations=(), catalog=(), readers=())

    def update(self, last: Lineage, before: Digests) -> Update | None:
        """`last` may be a sketch. None if all must be analysed: relations come or go, or form a cycle."""
        earlier = {node.id: node for node in last.nodes}
        if before.namespace != self.digests.namespace or not before.nodes.keys() <= earlier.keys():
            return None
        if _has_cycle(last.nodes):
            return None
        edited = [node for node, now in self.digests.nodes.items() if now != before.nodes[node]]
        reached = self._reached(edited, earlier)
        stale = self._stale_readers(last, before, reached)
        readers = [declared for key in stale for declared in self._readers.get(key, ())]
        # These are as they were, but what is reached needs more of them than a sketch has.
        beside = {node for declared in readers for node in self._named_by(declared)}
        beside.update(use.node for function in last.functions for use in function.uses)
        beside.update(self._models.with_header())
        specs = self._specs({*reached, *beside}, earlier)
        if specs is None:
            return None
        traits = self._namespace.traits
        nodes = with_semantic_nodes_finished(assemble(specs, traits))
        known = earlier | {node.id: node for node in nodes}
        now = Lineage(
            last.format_version,
            last.generator,
            last.dialect,
            nodes=tuple(node for node in nodes if node.id in reached),
            functions=list_functions(with_header_functions(self.project, specs), nodes, traits),
        )
        kept = replace(last, nodes=tuple(node for node in last.nodes if node.id not in reached))
        return Update(
            with_readers(kept, (one for one in last.tests_and_other_readers if one.id not in stale)),
            with_readers(now, bound_readers(readers, self._models, list(known.values()), self._cache)),
        )

    def _reached(self, edited: list[str], earlier: dict[str, Node]) -> set[str]:
        """Only resolving tells what an edited model reads now, so this resolves them as it goes."""
        children = defaultdict(list)
        for node in earlier.values():
            for parent in (*node.tables, *node.also_depends_on):
                children[parent].append(node.id)

        def shaped(reader: Node | NodeSpec, parents: Iterable[str]) -> list[str]:
            if reader.freshness == "uncompiled":  # It names no column.
                return []
            return [one for one in parents if one in earlier and _is_shaped_by_readers(earlier[one])]

        def neighbours(node: str) -> list[str]:
            return children[node] + shaped(earlier[node], earlier[node].tables)

        reached: set[str] = set()
        while edited:
            reached.update(reachable(edited, neighbours))
            self._models.resolve(sorted(reached), self._progress)
            specs = map(self._models.spec, reached & self.digests.nodes.keys())
            edited = [
                one for spec in specs for one in shaped(spec, spec.resolution.tables) if one not in reached
            ]
        return reached

    def _stale_readers(self, last: Lineage, before: Digests, reached: set[str]) -> set[str]:
        """The ids of those that are new, edited or gone, and of those that name a node that is reached."""
        stale = {key for key, _ in before.readers.items() ^ self.digests.readers.items()}
        stale.update(one.id for one in last.tests_and_other_readers if not reached.isdisjoint(one.nodes))
        declared = self.project.readers
        return stale.union(one.reader.id for one in declared if not reached.isdisjoint(self._named_by(one)))

    def _named_by(self, declared: ReaderDeclaration) -> Iterator[str]:
        keys = [declared.reader.node, *declared.reader.nodes, *(one.key for one in declared.fragments)]
        if declared.query:
            keys += (*declared.query.depends_on, *(key for _, key in declared.query.inlined))
        return filter(None, map(self._namespace.ids.get, keys))

    def _specs(self, wanted: set[str], earlier: dict[str, Node]) -> list[NodeSpec] | None:
        """Of these nodes and their parents. None unless the relations are still those of `earlier`."""
        self._models.resolve(sorted(wanted), None)
        specs = {spec.id: spec for spec in self._models.specs()}
        # A test may name a relation that only some other model's SQL makes known.
        for node in earlier.values():
            if node.kind == "external" and node.id not in self._namespace.undeclared:
                self._namespace.add_undeclared(_name_of(node))
        is_new = any(one.id not in earlier or one.name != _name_of(earlier[one.id]) for one in specs.values())
        is_gone = not wanted <= specs.keys()
        if is_new or is_gone or node_ids(self._ids) != self._ids or _has_cycle(specs.values()):
            return None
        parents = {parent for node in wanted for parent in specs[node].resolution.tables}
        return [specs[node] for node in wanted | parents]


def _is_shaped_by_readers(node: Node) -> bool:
    """An incomplete node gains the columns that they name, and an external one is there only while read.

    A node of the semantic layer is not, but its readers need it whole, to take over its errors.
    """
    return not node.complete or node.kind == "external" or node.kind in SEMANTIC_KINDS


def _name_of(node: Node) -> Name:
    return Name(node.database, node.schema, node.name)


def _has_cycle(nodes: Iterable[Node | NodeSpec]) -> bool:
    """The columns in a cycle depend on where it is entered."""
    return any(found.code == "cycle" for node in nodes for found in node.diagnostics)
