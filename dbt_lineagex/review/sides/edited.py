"""Which SQL differs between the sides. Only that is resolved verbatim, which is several times slower."""

from __future__ import annotations

from msgspec.structs import replace

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.review.sides.saved.same_sql import in_other_target, other_qualifiers, unchanged_sql
from dbt_lineagex.review.sides.side import Side


def with_edits_verbatim(base: Side | Lineage, head: Side) -> tuple[Side | Lineage, Side]:
    """A model or script that only one side has counts too, since it may be another one renamed."""
    if isinstance(base, Side):
        edited = _edited_scripts(base, head) | _edited_models(base, head)
        return _verbatim(base, edited), _verbatim(head, edited)
    if not base.sql_included:
        return base, head  # Its fingerprints are all that there is, and the head's must be made like them.
    # Saved statements don't tell which of their scripts are still the same.
    paths = {script.path for script in head.project.scripts}
    keys = {each.key for each in head.project.declarations if each.sql}
    saved_keys = {key for node in base.nodes if node.sql for key in node.about.dbt_ids[:1]}
    return base, _verbatim(head, paths | (keys | saved_keys) - unchanged_sql(base, head).keys())


def _verbatim(side: Side, edited: set[str]) -> Side:
    return replace(side, project=replace(side.project, verbatim=tuple(sorted(edited))))


def _edited_scripts(base: Side, head: Side) -> set[str]:
    old, new = ({(script.path, script.text) for script in side.project.scripts} for side in (base, head))
    return {path for path, _ in old ^ new}


def _edited_models(base: Side, head: Side) -> set[str]:
    old, new = (side.project.by_dbt_id() for side in (base, head))
    qualifiers = other_qualifiers((new[key].name, old[key].name) for key in old if key in new)

    def same(then: str | None, now: str | None) -> bool:
        return then == now or then == in_other_target(now or "", qualifiers)

    def is_edited(key: str) -> bool:
        then, full, incremental = old[key].sql, new[key].sql, head.incremental.get(key)
        if key in base.incremental:
            return not (same(then, full) and same(base.incremental[key], incremental))
        # Saved artefacts may hold either form.
        return not (same(then, full) or (incremental and same(then, incremental)))

    return (old.keys() ^ new.keys()) | set(filter(is_edited, old.keys() & new.keys()))
