"""What a review must find that is in the project, but not in its lineage."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Project
from dbt_lineagex.review.compare.align import made_only
from dbt_lineagex.review.findings import Break, Diff
from dbt_lineagex.review.sides.side import Side


def contract_breaks(diff: Diff, project: Project, head: Lineage) -> Iterator[Break]:
    """dbt refuses a model with an enforced contract unless it has just the columns in its YAML."""
    touched = {each.id for each in diff.nodes_added} | {each.id for each in diff.nodes_changed}
    promised = {d.key: d.documented for d in project.declarations if d.about.settings.get("contract")}
    for node in made_only(head).nodes if promised else ():
        key = node.about.dbt_ids[0] if node.about.dbt_ids else ""
        if node.id in touched and key in promised and node.complete and node.resolved:
            wanted, made = {c.name.lower() for c in promised[key]}, {c.name.lower() for c in node.columns}
            for name in sorted(wanted ^ made):
                fault = "has the column {}, and its SQL doesn't" if name in wanted else "lacks its column {}"
                yield Break(node.id, "contract", f"its contract {fault.format(name)}", node.about.path)


def located(diff: Diff, head: Side) -> Diff:
    """With the line of each broken test in its YAML file."""
    breaks = (replace(each, line=each.line or head.test_lines.get(each.node, 0)) for each in diff.breaks)
    return replace(diff, breaks=tuple(breaks))
