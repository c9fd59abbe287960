"""The answers of `impact`, `tagged`, `unused` and `functions`, for a terminal."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from dbt_lineagex.data.answers import (
    Effect,
    Gap,
    ImpactAnswer,
    NamedBy,
    NewerFile,
    Reached,
    ReachedConsumer,
    Tagged,
    TagPlace,
    Unused,
    UnusedColumns,
    full_name,
)
from dbt_lineagex.data.lineage import Function, Use
from dbt_lineagex.outputs.terminal import Style, counted, file_place, paint, table

_MOST_GAPS = 10
_MOST_READERS = 20
_MOST_FILES = 20
_MOST_SUBJECTS = 5
READER_NOUNS = {
    "data_test": "test",
    "unit_test": "unit test",
    "config": "config key",
    "constraint": "constraint",
    "template": "template",
}
_NODE_HEADINGS: dict[Effect, str] = {
    "rows": "Rows change in {}, and with them every column",
    "order": "Only the order of the rows changes in {}",
    "named": "Dropping or renaming it also breaks {}",
    "possible": "It may also reach {}",
}


def section(title: str, style: Style = "bold") -> tuple[str, str]:
    return "", paint(title, style)


def gap_lines(gaps: Sequence[Gap]) -> Iterator[str]:
    if gaps:
        yield from section("This answer may be incomplete", "yellow")
        yield from table([(paint(gap.node, "cyan"), paint(gap.message)) for gap in gaps[:_MOST_GAPS]], "  ")
        yield from more_line(len(gaps) - _MOST_GAPS)


def named_by_lines(readers: Sequence[NamedBy]) -> Iterator[str]:
    if readers:
        yield from section("Named by")
        rows = [
            (paint(READER_NOUNS[r.kind], "dim"), paint(r.name, "cyan"), paint(full_name(r.node, r.column)))
            for r in readers[:_MOST_READERS]
        ]
        yield from table(rows, "  ")
        yield from more_line(len(readers) - _MOST_READERS)


def newer_file_lines(files: Sequence[NewerFile]) -> Iterator[str]:
    if files:
        are = "are" if files[1:] else "is"
        yield from section(
            f"Out of date: {counted(len(files), 'file')} {are} newer than the lineage", "yellow"
        )
        yield from table(
            [(paint(file.change, "dim"), paint(file.path)) for file in files[:_MOST_FILES]], "  "
        )
        yield from more_line(len(files) - _MOST_FILES)
        yield paint(
            "Run `dbt compile` (then `dbt-lineagex build`, if you have no hook),"
            " or `dbt-lineagex sql` for plain SQL.",
            "dim",
        )


def more_line(number: int) -> Iterator[str]:
    if number > 0:
        yield paint(f"  and {number:,} more, which --format json lists", "dim")


def _series(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else items[0]


def impact_lines(impact: ImpactAnswer) -> Iterator[str]:
    whole = {changed.node for changed in impact.changed if not changed.column}
    names = [paint(str(one), "cyan") for one in impact.changed if not one.column or one.node not in whole]
    if len(names) > _MOST_SUBJECTS + 1:
        names[_MOST_SUBJECTS:] = [f"{len(names) - _MOST_SUBJECTS:,} more"]
    subject = f"{_series(names)} {'reach' if names[1:] else 'reaches'}"
    totals = impact.totals
    counts = {
        "node": totals.nodes,
        "column": totals.columns,
        "test": totals.tests,
        "exposure": totals.exposures,
    }
    counts |= Counter(READER_NOUNS[reader.type] for reader in impact.other_readers)
    if any(counts.values()):
        yield f"{subject} {_series([counted(number, noun) for noun, number in counts.items()])}."
        yield paint("The number before each is its distance.", "dim")
    else:
        yield f"{subject} nothing{' that is known' if impact.may_be_incomplete else ''}."
    values = [column for column in impact.columns if column.effect == "value"]
    yield from _reached_lines(f"Values change in {counted(len(values), 'column')}", values)
    for effect, heading in _NODE_HEADINGS.items():
        nodes = [node for node in impact.nodes if node.effect == effect]
        yield from _reached_lines(heading.format(counted(len(nodes), "node")), nodes)
    # A node with a sure value change isn't listed as possible, so its other columns are.
    sure = {column.node for column in values}
    maybe = [column for column in impact.columns if column.effect == "possible" and column.node in sure]
    yield from _reached_lines(f"Values may change in {counted(len(maybe), 'more column')}", maybe)
    yield from _reached_lines(counted(totals.tests, "test"), impact.tests)
    for kind, noun in READER_NOUNS.items():
        readers = [reader for reader in impact.other_readers if reader.type == kind]
        yield from _reached_lines(counted(len(readers), noun), readers)
    yield from _reached_lines(counted(totals.exposures, "exposure"), impact.exposures)
    yield from gap_lines(impact.gaps)
    yield from newer_file_lines(impact.newer_files)


def _reached_lines(title: str, reached: Sequence[Reached | ReachedConsumer]) -> Iterator[str]:
    if reached:
        yield from section(title)
        digits = len(str(max(one.distance for one in reached)))
        names = [_reached_name(one) if isinstance(one, Reached) else one.name for one in reached]
        rows = [
            (paint(f"{one.distance:>{digits}}", "dim"), paint(name, "cyan"), paint(one.reason))
            for one, name in zip(reached, names, strict=True)
        ]
        yield from table(rows, "  ")


def _reached_name(reached: Reached) -> str:
    """`m.address.city`, and with several fields `m.address.{city, zip}`."""
    fields = f"{{{', '.join(reached.fields)}}}" if reached.fields[1:] else "".join(reached.fields)
    return full_name(reached.node, reached.column, fields)


def tagged_lines(tagged: Tagged) -> Iterator[str]:
    yield paint(f"{counted(len(tagged.columns), 'column')} tagged {tagged.tag}", "bold")
    yield from (f"  {paint(str(column), 'green')}" for column in tagged.columns)
    carrying = [place for place in tagged.places if not place.steered]
    for has_tag, which in ((False, "without"), (True, "with")):
        if places := [place for place in carrying if place.has_tag == has_tag]:
            ways = ", ".join(f"{n:,} {way}" for way, n in Counter(place.way for place in places).items())
            columns = counted(len(places), "column")
            yield from section(f"The values end up in {columns} {which} the tag: {ways}")
            yield from table([_place_cells(place, len(tagged.columns) > 1) for place in places], "  ")
    if not carrying:
        where = " of the selection" if tagged.places_elsewhere else ""
        yield from section(f"The values end up in no other column{where}.", "")
    if steered := [place for place in tagged.places if place.steered]:
        yield from section(f"They only steer {counted(len(steered), 'column')}, and don't end up there")
        yield from table([_place_cells(place, len(tagged.columns) > 1) for place in steered], "  ")
    if uses := tagged.row_uses:
        yield from section(f"They decide the rows of {counted(len({use.node for use in uses}), 'node')}")
        rows = [(paint(use.node, "cyan"), paint(f"{', '.join(use.kinds)} on {use.via}")) for use in uses]
        yield from table(rows, "  ")
    yield from named_by_lines(tagged.named_by)
    if tagged.places_elsewhere:
        yield from section(
            f"They reach {counted(tagged.places_elsewhere, 'column')} outside of the selection.", "dim"
        )
    yield from gap_lines(tagged.gaps)
    yield from newer_file_lines(tagged.newer_files)


def _place_cells(place: TagPlace, with_sources: bool) -> tuple[str, ...]:
    first, *others = place.sources
    source = f"from {full_name(first.node, first.column, first.field)}" + (
        f" and {len(others):,} more" if others else ""
    )
    notes = [source] * with_sources + ["keeps the values"] * (place.readable and place.way == "aggregated")
    return (
        paint("steered" if place.steered else place.way, "red" if place.readable else "green"),
        paint(full_name(place.node, place.column, place.field), "cyan"),
        paint(", ".join(notes), "dim"),
    )


def unused_lines(unused: Unused) -> Iterator[str]:
    if unused.unused:
        yield paint(f"Nothing reads {_total(unused.unused)}", "bold")
        yield from _unused_lines(unused.unused)
    else:
        yield paint(f"No column is unused{' outside the final nodes' if unused.final else ''}.", "green")
    if unused.fields:
        yield from section(f"Nothing reads {counted(len(unused.fields), 'nested field')}")
        yield from (f"  {paint(str(field), 'cyan')}" for field in unused.fields)
    if unused.final:
        yield from section(f"In final nodes, which someone outside may read: {_total(unused.final)}")
        yield from _unused_lines(unused.final)
    yield from gap_lines(unused.gaps)
    yield from newer_file_lines(unused.newer_files)


def _total(groups: Sequence[UnusedColumns]) -> str:
    columns = sum(len(group.columns) for group in groups)
    return f"{counted(columns, 'column')} of {counted(len(groups), 'node')}"


def _unused_lines(groups: Sequence[UnusedColumns]) -> Iterator[str]:
    wrapper = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False)
    for group in groups:
        yield f"  {paint(group.node, 'cyan')}  {paint(f'({len(group.columns):,} of {group.of:,})', 'dim')}"
        yield from (f"    {line}" for line in wrapper.wrap(paint(", ".join(group.columns))))


def function_lines(functions: Sequence[Function]) -> Iterator[str]:
    for function in functions:
        facts = [function.kind.replace("_", " "), function.language]
        if not function.declared and not function.implementation:
            facts.append("called, but not declared in the project")
        yield f"{paint(function.name, 'bold')}  {paint(', '.join(filter(None, facts)), 'dim')}".rstrip()
        rows = [[paint(label, "dim"), paint(text)] for label, text in _function_facts(function) if text]
        yield from table(rows, indent="  ")
        yield ""
    yield counted(len(functions), "user-defined function") + "."


def _function_facts(function: Function) -> Iterator[tuple[str, str]]:
    yield "declared", file_place(function.path, function.line)
    yield "class", function.implementation
    yield "jar", function.jar + (" (not read)" if function.jar and not function.kind else "")
    for signature in function.signatures:
        yield "signature", signature
    yield "columns", ", ".join(function.result_columns)
    for use in function.uses:
        yield "used by", _use(use)
    if function.declared and not function.uses:
        yield "used by", "nothing"


def _use(use: Use) -> str:
    clauses = ", ".join(kind.replace("_", " ") for kind in use.clauses)
    places = "; ".join(filter(None, (", ".join(use.columns), clauses and f"in {clauses}")))
    return f"{use.node}{use.path and f' ({use.path})'}{places and ': '}{places}"
