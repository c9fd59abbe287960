"""The dbt plugin. dbt loads it on every command, so it imports only what dbt already has.

The package's `on-run-end` macro hands over the run. The work waits until dbt has run every node and
hook: by then `compile` has compiled everything, and nothing done here can touch the run's connections.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from dbt_lineagex.hooks.log import after_the_run, harmless

if TYPE_CHECKING:
    from dbt_lineagex.jobs.publish import Job

_COMMANDS = ("run", "build", "seed", "snapshot", "clone", "retry", "compile", "generate")
_PACKAGE_MACRO = "macro.lineagex.hook"


class _Command:
    """One dbt command in progress."""

    current: _Command | None = None

    def __init__(self, context: click.Context) -> None:
        self.context = context
        self.resolver: Any = None
        self.results: Any = None
        self.has_begun = False
        self.job: Job | None = None

    @classmethod
    def watch(cls) -> _Command:
        # The macro is rendered on a worker thread under `compile`, where click has no context.
        context = click.get_current_context(silent=True)
        if cls.current is None or (context and cls.current.context is not context):
            cls.current = cls(context or click.get_current_context())
            cls.current.context.call_on_close(cls.current.finish)
        return cls.current

    def on_event(self, event: Any) -> None:
        """After `EndRunResult`, dbt has closed its connections and only has its artefacts left to write."""
        if event.info.name == "EndRunResult" and not self.has_begun:
            with after_the_run():
                if job := self._begin():
                    from dbt_lineagex.hooks.head_start import with_head_start

                    self.job = with_head_start(job)

    def finish(self) -> None:
        _Command.current = None
        with after_the_run():
            if job := self.job if self.has_begun else self._begin():
                from dbt_lineagex.hooks.live import write_and_tell

                write_and_tell(job)

    def _begin(self) -> Job | None:
        self.has_begun = True
        if self.resolver is not None:
            manifest, config = self.resolver.manifest, self.resolver.config
        else:
            # dbt skips the macro under `compile --select`, `--fail-fast` and an empty selection.
            manifest, config = self.context.obj.get("manifest"), self.context.obj.get("runtime_config")
            aborted = type(sys.exc_info()[1]).__name__ in ("ExceptionExit", "KeyboardInterrupt")
            if aborted or manifest is None or _PACKAGE_MACRO not in manifest.macros:
                return None
        if config.args.which not in _COMMANDS or getattr(config.args, "inline", None):
            return None
        from dbt_lineagex.hooks.live import after_dbt

        return after_dbt(manifest, config, self.results)


def _receive(resolver: Any, results: Any) -> str:
    """What the macro calls. `resolver` is dbt's `ref`, which holds the live manifest and configuration."""
    with harmless():
        command = _Command.watch()
        command.resolver, command.results = resolver, results
        # Only a command that builds gives results. Before 1.8, dbt has its events elsewhere.
        if results:
            with suppress(ImportError):
                events = import_module("dbt_common.events.event_manager_client").get_event_manager()
                events.callbacks.append(command.on_event)
    return ""


def _offer_to_macros() -> None:
    base: Any = import_module("dbt.context.base")
    modules = base.get_context_modules
    if "lineagex" not in modules():
        base.get_context_modules = wraps(modules)(lambda: {**modules(), "lineagex": _receive})


def _plugins() -> list[type]:
    try:
        from dbt.plugins.manager import dbtPlugin
    except ImportError:
        return []

    class Lineagex(dbtPlugin):
        def initialize(self) -> None:
            # If this fails the macro says so, and only in a project that has the package.
            with harmless(debug=True):
                _offer_to_macros()
                if click.get_current_context(silent=True):
                    _Command.watch()

    return [Lineagex]


plugins = _plugins()
