"""The commands that answer a question from a stored lineage.

They take little longer than their imports, so a format's writer is imported only when it is asked for.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click
from msgspec.structs import asdict

from dbt_lineagex.cli import options
from dbt_lineagex.cli.printing import print_chart, print_json, warn, warn_of_gaps, warn_of_newer_files
from dbt_lineagex.data.answers import Check, ImpactAnswer, Tagged, Trace, Unused
from dbt_lineagex.jobs.load import open_graph
from dbt_lineagex.outputs import answer_text
from dbt_lineagex.outputs.check_text import check_lines
from dbt_lineagex.outputs.project_names import projects_by_id, with_project_columns, with_projects_key
from dbt_lineagex.outputs.terminal import safe, show, write
from dbt_lineagex.outputs.trace_text import trace_lines
from dbt_lineagex.query.graph import LineageGraph
from dbt_lineagex.query.trace import laid_out


@click.command("trace", short_help="Show where a column comes from, formula by formula.")
@click.argument("column", shell_complete=options.complete_column)
@click.option("--rows", is_flag=True, help="Also list the filters, joins and groupings that decide its rows.")
@options.through_views_option
@options.lineage_option
@options.format_option("csv", "mermaid")
def trace_command(column: str, rows: bool, through_views: bool, lineage_path: Path, form: str) -> None:
    """Show the tree from COLUMN back to its sources, with the formula at every step.

    COLUMN can be short (orders.total), in any letter case, or start with a dbt id. A metric, an exposure,
    a model, a path or a dbt selector stands for all of its columns.

    \b
        dbt-lineagex trace orders.total --rows
    """
    graph = _graph(lineage_path, form)
    trace = graph.trace(column, through_views=through_views)
    if form in ("text", "mermaid"):
        trace = laid_out(trace, graph.lineage)
    _print(trace, graph, form, trace_lines(trace, rows=rows))


@click.command("impact", short_help="Show all that a change to a column or node reaches.")
@click.argument(
    "names", metavar="COLUMN_OR_NODE...", nargs=-1, required=True, shell_complete=options.complete_column
)
@options.lineage_option
@options.format_option("csv", "mermaid", "selector")
def impact_command(names: tuple[str, ...], lineage_path: Path, form: str) -> None:
    """List every column, node, test and exposure that a change reaches, with the distance and the reason.

    A name can be short (orders.total), in any letter case, or a dbt id. A path or a dbt selector, such as
    source:shop.orders, stands for all that it selects. To rebuild just what is reached:

    \b
        dbt build -s "$(dbt-lineagex impact orders.total --format selector)"
    """
    graph = _graph(lineage_path, form)
    impact = graph.impact(*names)
    _print(impact, graph, form, answer_text.impact_lines(impact))


@click.command("check", short_help="Find what will not build, with file and line.")
@options.select_option
@options.lineage_option
@options.format_option("csv")
def check_command(select: tuple[str, ...], lineage_path: Path, form: str) -> None:
    """Find what will not build: missing columns, ambiguous names, set operations of unequal width.

    It warns where the SQL, the YAML and the tables disagree, and lists what it could not check.
    It exits 1 on an error.

    \b
        dbt-lineagex check --select models/marts
    """
    graph = _graph(lineage_path, form)
    check = graph.check(select=select)
    _print(check, graph, form, check_lines(check))
    if check.errors:
        raise click.exceptions.Exit(1)


@click.command("tagged", short_help="Show where the values of tagged columns end up.")
@click.argument("tag")
@options.select_option
@options.lineage_option
@options.format_option("csv")
def tagged_command(tag: str, select: tuple[str, ...], lineage_path: Path, form: str) -> None:
    """List where the values of the columns with TAG end up: as a copy, derived, hashed or aggregated.

    TAG is a tag, a meta key, or key=value. The places that lack it themselves come first. Columns that
    the values only steer, as a window's key or a condition does, are listed apart.

    \b
        dbt-lineagex tagged pii --format csv
    """
    graph = _graph(lineage_path, form)
    tagged = graph.tagged(tag, select=select)
    _print(tagged, graph, form, answer_text.tagged_lines(tagged))


@click.command("unused", short_help="List the columns that nothing reads.")
@options.select_option
@options.lineage_option
@options.format_option("csv")
def unused_command(select: tuple[str, ...], lineage_path: Path, form: str) -> None:
    """List the columns that no model, test or exposure reads.

    Those of final models are listed apart, since someone outside the project may read them.

    \b
        dbt-lineagex unused --select models/staging
    """
    graph = _graph(lineage_path, form)
    unused = graph.unused(select=select)
    _print(unused, graph, form, answer_text.unused_lines(unused))


@click.command("functions", short_help="List the user-defined functions and what uses each.")
@options.lineage_option
@options.jar_option
@options.format_option()
def functions_command(lineage_path: Path, jars: tuple[Path, ...], form: str) -> None:
    """List the user-defined functions, with the jobs, models and columns that use each.

    With --jar and no saved lineage, list the functions that the JARs implement.

    \b
        dbt-lineagex functions --jar udfs.jar
    """
    from dbt_lineagex.jobs.udfs import filled_in, functions_in

    if jars and not options.lineage_is_at_hand(lineage_path):
        functions = functions_in(jars)
    else:
        graph = _graph(lineage_path, form)
        functions = filled_in(graph.lineage.functions, jars)
        warn_of_newer_files(graph.newer_files())
    if form == "json":  # With every key, which lineage.json leaves out at its default.
        print_json({"functions": [asdict(one) | {"uses": list(map(asdict, one.uses))} for one in functions]})
    else:
        show(answer_text.function_lines(functions))
    for function in functions:
        if jars and function.implementation and not function.kind and function.language != "python":
            warn(f"{function.name}: the JARs have no Flink function {function.implementation}.")


def _graph(path: Path, form: str) -> LineageGraph:
    """JSON and CSV keep the ids of lineage.json, and name the projects beside them."""
    return open_graph(path, show_projects=form in ("text", "mermaid"))


def _print(
    answer: Trace | ImpactAnswer | Check | Tagged | Unused,
    graph: LineageGraph,
    form: str,
    text: Iterable[str],
) -> None:
    if form == "text":
        show(text)
    elif form == "json":
        print_json(with_projects_key(answer, projects_by_id(graph.lineage)))
    elif form == "csv":
        from dbt_lineagex.outputs.spreadsheet import answer_rows, to_csv

        write(to_csv(with_project_columns(answer_rows(answer), projects_by_id(graph.lineage))))
    elif form == "mermaid" and isinstance(answer, Trace | ImpactAnswer):
        from dbt_lineagex.outputs.mermaid import impact_chart, trace_chart

        print_chart(trace_chart(answer) if isinstance(answer, Trace) else impact_chart(answer))
    elif isinstance(answer, ImpactAnswer) and answer.selector:
        show([safe(answer.selector)])
    else:
        warn("It reaches no dbt model, so there is nothing to select.")
    if form not in ("text", "json") and not isinstance(answer, Check):
        warn_of_gaps(answer.gaps)
    if form not in ("text", "json"):
        warn_of_newer_files(answer.newer_files)
