"""One dbt command, and the SQL that it compiled, as a plain run of the same target would have it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt_lineagex.inputs.dbt.artefacts import Manifest, ManifestNode
from dbt_lineagex.inputs.dbt.compile_inputs import CompileInputs
from dbt_lineagex.inputs.dbt.manifest_index import ManifestIndex
from dbt_lineagex.inputs.dbt.project_file import ProjectFile, package_folders
from dbt_lineagex.sql.names import DOTTED_NAME

_FAILED = ("error", "fail", "runtime error")

_SELECT_ALL = rf"\(select \* from ({DOTTED_NAME}) where "
# The second form is that of the adapters whose SQL has no LIMIT.
_EMPTY = re.compile(
    rf"{_SELECT_ALL}(?:false limit 0\)|1 ?= ?0\)(?= +(?:AS )?_dbt_))(?: +(?:AS )?_dbt_[\w$]+)?"
)
_BARE_EMPTY = re.compile(rf"{_SELECT_ALL}1=0\)")
"""dbt-sqlserver's has no alias to tell it from a subquery of the author's."""
# `'...'`, `timestamp '...'`, `to_timestamp_tz('...')` or `cast('...' as datetime2(6))`
_TIME = r"(?:[\w ]*'[^'\n]+'|\w+\('[^'\n]+'(?:[^()\n]|\(\d+\))*\))"
_SAMPLE = re.compile(
    rf"{_SELECT_ALL}([^\n]{{1,200}}?) >= {_TIME}(?: (?:and|AND) \2 < {_TIME})?\)"
    r"(?: +(?:AS )?_dbt_et_filter_subq_[\w$]*)?"
)


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    project_dir: Path | None = None
    project_file: ProjectFile | None = None
    target_dir: Path | None = None
    """Where dbt wrote its artefacts and `compiled/`."""
    statuses: Mapping[str, str] | None = None
    """The outcome for each node that it ran. None if it ran none, like `compile`, or if that isn't known."""
    variables: Mapping[str, Any] | None = None
    sampled: bool = False
    emptied: bool = False
    deferred: Mapping[str, str] = field(default_factory=dict)
    """The relation that each node has in the environment deferred to."""
    states: tuple[Path, ...] = ()
    """Other manifests of the project, such as that of `--state`, which may have SQL that this one lacks."""

    @cached_property
    def package_folders(self) -> dict[str, Path]:
        return package_folders(self.project_dir) if self.project_dir else {}

    def built(self) -> set[str]:
        return {k for k, status in (self.statuses or {}).items() if status not in (*_FAILED, "skipped")}

    def failed(self) -> set[str]:
        return {key for key, status in (self.statuses or {}).items() if status in _FAILED}

    def doubtful(self, index: ManifestIndex) -> set[str]:
        """Nodes whose compiled SQL built nothing: it failed, or is left over in a manifest that is reused."""
        if self.statuses is None:
            return set()

        def with_pasted(keys: set[str]) -> set[str]:
            nodes = (index.nodes[key] for key in keys & index.nodes.keys())
            return keys.union(*map(index.ephemeral_parents, nodes))

        tables = {key for key, node in index.nodes.items() if not node.is_ephemeral}
        return (tables | with_pasted(self.failed())) - with_pasted(self.built())

    def plain_sql(self, sql: str, node: ManifestNode, index: ManifestIndex) -> str:
        """Undo what `--empty`, `--sample` and `--defer` did to each `ref`."""
        # Whatever the flag: a manifest that is reused keeps the wrapper in its ephemeral models.
        sql, wrappers = _EMPTY.subn(r"\1", sql)
        may_be_bare = not wrappers and "1=0)" in sql
        if may_be_bare and (self.emptied or not CompileInputs(index).calls("1=0", node)):
            sql = _BARE_EMPTY.sub(lambda found: found[0] if found[1] == node.relation_name else found[1], sql)
        if self.sampled and not node.is_microbatch:
            sql = _SAMPLE.sub(r"\1", sql)
        return rename(sql, self.deferrals(sql, node, index)) if self.deferred else sql

    def deferrals(self, sql: str, node: ManifestNode, index: ManifestIndex) -> dict[str, str]:
        """The other environment's name -> this one's, for the parents that the SQL reads there."""
        return {
            self.deferred[key]: parent.relation_name
            for key, parent in index.parents(node).items()
            if key in self.deferred and parent.relation_name and not names(sql, parent.relation_name)
        }


def names(sql: str, relation: str) -> bool:
    return rename(sql, {relation: ""}) != sql


def rename(sql: str, new_names: Mapping[str, str]) -> str:
    """Replace whole relation names, as dbt writes them."""
    present = [re.escape(old) for old in new_names if old in sql]
    if not present:
        return sql
    return re.sub(rf"(?<![\w$.])(?:{'|'.join(present)})(?![\w$])", lambda found: new_names[found[0]], sql)
