"""The post-hook for `fal flow run`, whose dbt is too old for plugins."""

from __future__ import annotations

import atexit
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.hooks.log import after_the_run


def fal_hook(script_globals: Mapping[str, Any]) -> None:
    """Write the lineage when the flow ends. Call it as `fal_hook(globals())` in a fal post-hook script."""
    flow = getattr(script_globals.get("ref"), "__self__", None)
    if flow is None:
        raise InputError("fal_hook needs the globals() of a script that fal runs.")
    # fal runs the script after every model, on several threads; `setdefault` lets only the first through.
    token = object()
    if vars(flow).setdefault("_lineagex", token) is token:
        atexit.register(_after_flow, flow)


def _after_flow(flow: Any) -> None:
    with after_the_run():
        from dbt_lineagex.hooks.live import job_of, run_of, settings_of, write_and_tell

        manifest, config = flow._manifest.native_manifest, flow._config
        settings = settings_of(config)
        if not settings.enabled:
            return
        # Python starts no threads once it is exiting.
        config.args.single_threaded = True
        statuses = {model.unique_id: str(model.status) for model in flow.models}
        run = replace(run_of(manifest, config, settings), statuses=statuses)
        write_and_tell(job_of(run, manifest, config, settings, compiled_files=True))
