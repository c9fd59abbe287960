"""Fill the holes that dbt's faults leave in a side, so that the rest of the branch can be reviewed."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.data.project import Declaration
from dbt_lineagex.data.wording import some_names
from dbt_lineagex.inputs.dbt.run import rename
from dbt_lineagex.outputs.terminal import file_place
from dbt_lineagex.review.sides.side import Fault, Side


def with_stand_ins(base: Side | Lineage, head: Side) -> tuple[Side | Lineage, Side]:
    """A missing relation gets the name that it had, and a model that didn't compile the other side's SQL."""
    earlier = {(each.key, each.target) for each in base.faults} if isinstance(base, Side) else set()
    shared = [each for each in head.faults if (each.key, each.target) in earlier]
    if fatal := [each for each in shared if not each.key.startswith("test.")]:
        said = "".join(f"\n  {file_place(each.path, each.line, 0)}: {each.message}" for each in fatal)
        raise InputError(f"dbt can't compile the base or the head, for the same reasons:{said}")
    # The lineage is whole without a test's SQL, so such a test only goes unchecked.
    paths = some_names({each.path for each in shared if not each.target})
    notes = [f"On both sides dbt can't compile tests in {paths}, so they weren't checked."] if paths else []
    faults = tuple(each for each in head.faults if each not in shared)
    head = replace(head, faults=faults, notes=(*head.notes, *notes))
    return _filled(base, head) if isinstance(base, Side) else base, _filled(head, base)


def _filled(side: Side, other: Side | Lineage) -> Side:
    if not side.faults:
        return side
    known = dict(_relations(other, like=side))
    names = {each.stand_in: name for each in side.faults if (name := _name_of(each, known))}
    twins = other.project.by_dbt_id() if isinstance(other, Side) else {}
    moved = {known[key]: name for key, name in side.relations.items() if key in known}
    uncompiled = side.uncompiled

    def filled(own: Declaration) -> Declaration:
        if own.key not in uncompiled:
            return replace(own, sql=own.sql and rename(own.sql, names))
        twin = twins.get(own.key) or replace(own, sql=None)
        return replace(own, sql=twin.sql and rename(twin.sql, moved), inlined=twin.inlined)

    # A test that has always led nowhere is no news, and a saved base doesn't tell of it.
    fatal = {each.target for each in side.faults if each.certain}
    faults = (one for one in side.faults if not one.target or one.target in fatal or one.stand_in in names)
    return replace(
        side,
        project=replace(side.project, declarations=tuple(map(filled, side.project.declarations))),
        incremental={key: rename(sql, names) for key, sql in side.incremental.items()},
        faults=tuple(faults),
    )


def _name_of(fault: Fault, relations: dict[str, str]) -> str | None:
    """`stg` is `model.shop.stg`, or else its last version. `source:a.b` is `source.shop.a.b`."""
    kind, _, target = fault.target.rpartition(":")
    names = {
        key.split(".", 2)[-1]: name
        for key, name in relations.items()
        if key.startswith("source.") == (kind == "source")
    }
    versions = [name for short, name in sorted(names.items()) if short.startswith(f"{target}.v")]
    return names.get(target) or (versions[-1] if versions else None)


def _relations(side: Side | Lineage, like: Side) -> Iterator[tuple[str, str]]:
    """Each dbt node's name in SQL. Where dbt's own spelling isn't kept, it is quoted like the others."""
    example = next(iter(like.relations.values()), '"')
    quote = example[0] if example[0] in '"`' else ""
    if isinstance(side, Side):
        names = {d.key: (d.name.database, d.name.schema, d.name.table) for d in side.project.declarations}
    else:
        names = {key: (n.database, n.schema, n.name) for n in side.nodes for key in n.about.dbt_ids}
    for key, parts in names.items():
        spelled = side.relations.get(key) if isinstance(side, Side) else None
        yield key, spelled or ".".join(f"{quote}{part}{quote}" for part in parts if part)
