"""Answer macros such as `dbt_utils.star` with the columns that a side's own SQL gives a relation.

The warehouse may hold the base's columns, the branch's, or nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.cache.store import Cache
from dbt_lineagex.data.lineage import Node
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.review.sides.compile_log import UNKNOWN_TYPE, AnswerColumn, Answers, CompileOutcome
from dbt_lineagex.review.sides.side import Unanswered
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.type_names import cast_type, differ_in_family


class OwnColumns:
    """The columns of the nodes that were asked about, as they will be once this side is built."""

    def __init__(self, project: Project, compiled: Mapping[str, CompileOutcome], cache: Cache) -> None:
        self._traits = traits_of(project.dialect)
        self._compiled = compiled
        self._sql = {each.key: each.sql or "" for each in project.declarations}
        self._stored = {key: one for each in compiled.values() for key, one in each.questions.items()}
        self._types = {
            (table.name.schema, table.name.table, self._traits.column_key(column.name)): column.type
            for table in project.catalog
            for column in table.columns
        }
        lineage = analyze(self._ancestors(project), cache=cache, sql_columns_only=True)
        self._nodes = {node.id: node for node in lineage.nodes}
        self._columns = {(node.id, column.name): column for node in lineage.nodes for column in node.columns}
        self._known = {
            node.about.dbt_ids[0]: node
            for node in lineage.nodes
            if node.kind in ("model", "snapshot", "seed") and node.complete and node.resolved
        }

    def answers(self) -> Answers:
        """Only where the warehouse's answer is wrong, as each costs another round of compiling."""
        answers = {}
        for key in sorted(self._stored.keys() & self._known.keys()):
            answer = tuple(self._answer(self._known[key], self._stored[key]))
            if answer != tuple(AnswerColumn(name, stored=True) for name, _ in self._stored[key]):
                answers[key] = answer
        return answers

    def unanswered(self) -> Iterator[Unanswered]:
        for asker, compiled in sorted(self._compiled.items()):
            for key, stored in compiled.questions.items():
                if key in self._known:
                    if compiled.used_unknown_type:
                        # Most macros only cast to a type. One that goes by it may pick the wrong columns.
                        only_cast = UNKNOWN_TYPE in self._sql.get(asker, "")
                        yield Unanswered(asker, key, "no_types" if only_cast else "nothing")
                elif not (stored and key.startswith("source.")):
                    yield Unanswered(asker, key, "stored" if stored else "nothing")

    def _ancestors(self, project: Project) -> Project:
        """Without what the catalog and the YAML say of built nodes, as that may be true of another branch."""
        declared = project.by_dbt_id()
        keys = reachable(sorted(self._stored.keys() & declared.keys()), lambda key: declared[key].depends_on)
        failed = {key for key, each in self._compiled.items() if each.error}
        built = {each.name for each in project.declarations if each.kind != "source"}
        declarations = (
            replace(each, documented=(), sql=None if each.key in failed else each.sql)
            for each in map(declared.__getitem__, keys)
        )
        return Project(
            project.dialect,
            database=project.database,
            declarations=tuple(declarations),
            catalog=tuple(table for table in project.catalog if table.name not in built),
            functions=project.functions,
        )

    def _answer(self, node: Node, stored: Sequence[tuple[str, str]]) -> Iterator[AnswerColumn]:
        same = self._traits.column_key
        in_warehouse = {same(name): (name, type_) for name, type_ in stored}
        for column in node.columns:
            name, stored_type = in_warehouse.get(same(column.name), (column.name, ""))
            copies = reachable([(node.id, column.name)], self._copied_from)
            stated = next(filter(None, map(self._stated_type, copies)), "")
            if stored_type and not differ_in_family(stated, stored_type, self._traits):
                yield AnswerColumn(name, stored=True)
            else:
                yield AnswerColumn(name, stated or next(filter(None, map(self._type_in_catalog, copies)), ""))

    def _copied_from(self, key: tuple[str, str]) -> list[tuple[str, str]]:
        column = self._columns[key]
        is_copy = all(edge.kind == "identity" and not edge.paths for edge in column.direct)
        return [(edge.node, edge.column) for edge in column.direct] if is_copy else []

    def _stated_type(self, key: tuple[str, str]) -> str:
        """A source column's type, or the one that a model's column is cast to, perhaps in a CTE."""
        column, steps = self._columns[key], self._nodes[key[0]].steps
        if column.type or column.step < 0:
            return column.type

        def copied(step: int) -> list[int]:
            return [each.step for each in steps[step].inputs if each.step >= 0 and each.kind == "identity"]

        casts = (cast_type(steps[step].text, self._traits) for step in reachable([column.step], copied))
        types = set(filter(None, casts))
        return types.pop() if len(types) == 1 else ""

    def _type_in_catalog(self, key: tuple[str, str]) -> str:
        node = self._nodes[key[0]]
        return self._types.get((node.schema, node.name, self._traits.column_key(key[1])), "")
