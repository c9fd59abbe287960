"""The sentences of a review, whatever it is then printed as."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized

from dbt_lineagex.data.setting_names import HOOKS
from dbt_lineagex.outputs.published_settings import is_hash
from dbt_lineagex.outputs.terminal import counted, file_place
from dbt_lineagex.query.index import grouped
from dbt_lineagex.review.findings import (
    Break,
    Diff,
    FieldChange,
    GuardChange,
    Impact,
    NodeChange,
    Reach,
    TagArrival,
)

_READER_ID = re.compile(r"(test(?=.*\.[0-9a-f]{10}$)|unit_test|exposure)\.\w+\.(.+?)(?:\.[0-9a-f]{10})?")
"""Without its hash, a test's id could be the name of a table in a database called `test`."""
MOST_LISTED = 8


class Code(str):
    """The user's own text, within a sentence of ours."""

    __slots__ = ()


Words = Sequence[str]


def sides(diff: Diff) -> Words:
    def side(ref: str, commit: str) -> Words:
        return [Code(ref), f" ({commit[:7]})"] if commit and not commit.startswith(ref) else [Code(ref)]

    head = side(diff.head_ref, diff.head_commit) if diff.head_ref else ["the working tree"]
    return ["from ", *side(diff.base_ref, diff.base_commit), " to ", *head]


def totals(diff: Diff) -> str:
    broken = len({each.node for each in diff.breaks})
    nodes: dict[str, Sized] = {
        "changed": [change for change in diff.nodes_changed if not change.caused_by],
        "changed as a result": [change for change in diff.nodes_changed if change.caused_by],
        "added": diff.nodes_added,
        "removed": diff.nodes_removed,
    }
    parts = [f"{counted(len(found), 'node')} {change}" for change, found in nodes.items() if found]
    parts += ["the project's setup changed"] if diff.project_changes else []
    for change, some in grouped((each.change, each) for each in diff.guards).items():
        parts.append(f"{counted(len(some), 'guard')} {change}")
    parts += [f"{broken:,} will not build"] if broken else []
    parts += [f"{counted(len(diff.duplications), 'join')} may duplicate rows"] if diff.duplications else []
    exposures = {exposure for impact in diff.impacts for exposure in impact.exposures}
    parts += [f"{counted(len(exposures), 'exposure')} reached"] if exposures else []
    return ", ".join(parts) or ("nothing changed" if diff.verdict == "none" else "see the notes")


def break_words(found: Break) -> Words:
    place = file_place(found.path, found.line, found.column)
    return [*_named(found.node), *([" at ", Code(place)] if found.path else []), f": {found.message}"]


def _named(node: str) -> Words:
    """A test by its name, without the project and the hash that dbt's id has."""
    if found := _READER_ID.fullmatch(node):
        return [f"the {found[1].replace('_', ' ')} ", Code(found[2])]
    return [Code(node)]


def effect_words(diff: Diff) -> Iterator[Words]:
    """A line for each change that nodes only inherit, such as a column that their stars pass on."""
    effects = (change for change in diff.nodes_changed if change.caused_by)
    inherited = ((words, [Code(change.id)]) for change in effects for words in _inherited(change))
    return ([*words, " in ", *listed(nodes)] for words, nodes in grouped(inherited).items())


def _inherited(change: NodeChange) -> Iterator[tuple[str, ...]]:
    for column in change.columns:
        if column.before and column.change == "renamed":
            yield "column ", Code(column.before.name), " is now ", Code(column.column)
        else:
            yield "column ", Code(column.column), f" {column.change}"
    if change.rows:
        yield ("rows changed",)
    if change.fields and not change.columns:
        yield ("column order changed",)


def rebuild_command(diff: Diff) -> str:
    return f"dbt build -s {diff.selector}{' --full-refresh' if diff.full_refresh else ''}"


def refresh_words(diff: Diff) -> Iterator[Words]:
    return ([Code(each.node), f": without it, {each.reason}"] for each in diff.full_refresh)


def dry_run_words(diff: Diff) -> Iterator[Words]:
    """What the engine checked, and then what it didn't, by reason."""
    run = diff.dry_run
    if run.skipped and diff.verdict != "none":
        yield [f"not checked by an engine: {run.skipped}"]
    if run.checked:
        tests = sum(node.startswith("test.") and node.count(".") > 1 for node in run.checked)
        counts = {"node": len(run.checked) - tests, "data test": tests}
        yield [f"{run.adapter} checked " + " and ".join(counted(n, noun) for noun, n in counts.items() if n)]
    for reason, nodes in grouped((each.reason, _named(each.node)) for each in run.unchecked).items():
        yield ["not checked: ", *listed(nodes), f" ({reason})"]


def guard_words(guards: Iterable[GuardChange]) -> Iterator[Words]:
    """New ones come last."""
    for guard in sorted(guards, key=lambda guard: guard.change == "added"):
        name = [" ", Code(guard.name)] if guard.name else []
        place = [" on ", Code(".".join(filter(None, (guard.node, guard.column))))] if guard.node else []
        is_gone = (guard.kind, guard.change) == ("test", "removed")
        words = [guard.kind, *name, *place, " removed or disabled" if is_gone else f" {guard.change}"]
        for position, field in enumerate(guard.fields):
            words += ["; " if position else ": ", *field_words(field)]
        yield words


def field_words(field: FieldChange) -> Words:
    name = field.field.replace("column_order", "column order")
    if field.before == field.after:
        return [f"{name}: a masked secret changed"]
    if name in HOOKS or is_hash(field.before) or is_hash(field.after):
        return [name, " changed" if field.before and field.after else " added" if field.after else " removed"]
    before, after = (Code(value) if value else "unset" for value in (field.before, field.after))
    return [f"{name}: was ", before, ", is now ", after]


def tag_words(arrivals: Iterable[TagArrival]) -> Iterator[Words]:
    tags = defaultdict(list)
    for each in arrivals:
        place, source = f"{each.node}.{each.column}", f"{each.source_node}.{each.source_column}"
        tags[each.hashed, place, source].append([Code(each.tag)])
    for (hashed, place, source), names in sorted(tags.items()):
        form = ", hashed" if hashed else ", unhashed"
        yield [Code(place), " carries ", Code(source), ", tagged ", *listed(names), form]


def reach_words(impact: Impact | None) -> Iterator[Words]:
    if impact is None:
        return
    verb = "fed " if impact.change == "removed" else "reaches "
    if impact.reaches:
        onward = [", and what follows from there"] if impact.abridged else []
        yield [verb, *listed(map(_reach, impact.reaches)), *onward]
    elif impact.change == "removed" and impact.column and impact.tests:
        names = listed([Code(test.split(".")[2])] for test in impact.tests)
        yield [verb, "the test " if len(impact.tests) == 1 else "the tests ", *names]
    elif not (impact.exposures or impact.other_readers):
        yield ["no other node read it" if impact.change == "removed" else "reaches nothing downstream"]
    if impact.exposures:
        names = listed([Code(exposure.split(".", 2)[-1])] for exposure in impact.exposures)
        yield [verb, "the exposure " if len(impact.exposures) == 1 else "the exposures ", *names]
    if impact.other_readers:
        yield [verb, *listed(map(_reader, impact.other_readers))]


def _reader(reader: str) -> Words:
    """From the id of a unit test, or from that of a node and a key."""
    owner, _, key = reader.split(".", 2)[-1].rpartition(":")
    return ["the ", Code(key), " of ", Code(owner)] if owner else ["the unit test ", Code(key)]


def _reach(reach: Reach) -> Words:
    if reach.rows or (reach.possible and not reach.columns):
        return [Code(reach.node), " (rows)" if reach.rows else " (possibly)"]
    if len(reach.columns) == 1:
        return [Code(f"{reach.node}.{reach.columns[0]}")]
    return [Code(reach.node), f" ({len(reach.columns):,} columns)" if reach.columns else ""]


def listed(items: Iterable[Words]) -> Words:
    every = list(items)
    words = [word for item in every[:MOST_LISTED] for word in (", ", *item)][1:]
    return [*words, f" and {len(every) - MOST_LISTED:,} more"] if len(every) > MOST_LISTED else words
