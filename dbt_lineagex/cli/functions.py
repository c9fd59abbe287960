"""`dbt-lineagex functions`."""

from __future__ import annotations

from pathlib import Path

import click
import msgspec
from click.core import ParameterSource

from dbt_lineagex.cli.options import format_option, jar_option, lineage_option, print_json, warn
from dbt_lineagex.data.lineage import Function
from dbt_lineagex.jobs.load import open_lineage
from dbt_lineagex.jobs.udfs import filled_in, functions_in
from dbt_lineagex.outputs.functions_text import function_lines
from dbt_lineagex.outputs.terminal import show


@click.command("functions", short_help="List the user-defined functions and what uses each.")
@lineage_option
@jar_option
@format_option()
def command(lineage_path: Path, jars: tuple[Path, ...], form: str) -> None:
    """List the user-defined functions, with the jobs, models and columns that use each.

    With --jar and no saved lineage, list the functions that the JARs implement.
    """
    asked = click.get_current_context().get_parameter_source("lineage_path") is not ParameterSource.DEFAULT
    if jars and not asked and not (lineage_path / "lineage.json").exists():
        functions = functions_in(jars)
    else:
        functions = filled_in(open_lineage(lineage_path).functions, jars)
    if form == "json":
        print_json({"functions": [_with_every_key(function) for function in functions]})
    else:
        show(function_lines(functions))
    for function in functions:
        if jars and function.implementation and not function.kind and function.language != "python":
            warn(f"{function.name}: the JARs have no Flink function {function.implementation}.")


def _with_every_key(function: Function) -> dict[str, object]:
    return msgspec.structs.asdict(function) | {"uses": [msgspec.structs.asdict(use) for use in function.uses]}
