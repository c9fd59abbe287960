"""The `dbt-lineagex` command. A subcommand's module is imported only when it is run."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.data.version import __version__

_MODULES = {
    **dict.fromkeys(("build", "sql", "combine"), "build"),
    "open": "open",
    **dict.fromkeys(("trace", "impact", "check", "tagged", "unused", "functions"), "questions"),
    "columns": "columns",
    "references": "references",
    "rename": "rename",
    "diff": "diff",
    "document": "document",
    "export": "export",
    "mcp": "mcp",
}
"""Where each command is, as the function `NAME_command`."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"dbt_lineagex.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # As with `| head`. Click ends quietly.
        except InputError as error:
            message = str(error)
        except OSError as error:
            subject = f"{error.filename} can't be used" if error.filename else "Can't finish"
            message = f"{subject}: {error.strerror or error}."
        from dbt_lineagex.sql.secrets import mask

        click.echo(f"lineagex: {mask(message)}", err=True)
        raise click.exceptions.Exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dbt-lineagex")
def main() -> None:
    """Where each column comes from, and what a change to it breaks.

    \b
        dbt-lineagex trace orders.total
        dbt-lineagex diff main

    Most commands read target/lineage, which is written by `build`, by `sql`, or by dbt in a project that
    has the lineagex package.

    Exit status: 0 is fine, 1 is a finding, 2 is unusable input.
    """


def run() -> None:
    """The program. A command is over before the collector would repay its time, at exit least of all."""
    gc.disable()
    try:
        main(prog_name="dbt-lineagex")
    except Exception:
        from dbt_lineagex.sql.installation import sqlglot_fault

        if not (fault := sqlglot_fault()):
            raise
        click.echo(f"lineagex: {fault}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()
        _drop_unwritten_output()


def _drop_unwritten_output() -> None:
    """The failure has been reported. Python would try again at exit, and change the exit status."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
