"""A worker process: resolve a share of the models, and send their cache entries as they are made."""

from __future__ import annotations

import gc
import sys

import msgspec

from dbt_lineagex.analyze.cache import Cache
from dbt_lineagex.analyze.dbt.models import Models
from dbt_lineagex.analyze.dbt.namespace import DbtNamespace
from dbt_lineagex.analyze.dbt.workers import Share, send
from dbt_lineagex.data.project import Project
from dbt_lineagex.sql.dialects import traits_of

_MODELS_PER_BATCH = 8


def main() -> None:
    gc.disable()
    share = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Share)
    project = msgspec.msgpack.decode(share.project, type=Project)
    namespace, cache = DbtNamespace(project, traits_of(project.dialect), {}), Cache()
    models = Models(namespace, cache, sql_only=share.sql_only, old_names={})
    if not share.sql_only:
        # A table nearly always has the columns that its SQL makes, so others' models needn't be resolved.
        for node in models.waiting.keys() - set(share.nodes):
            if namespace.specs[node].listed.complete:
                del models.waiting[node]
    for start in range(0, len(share.nodes), _MODELS_PER_BATCH):
        for node in share.nodes[start : start + _MODELS_PER_BATCH]:
            models.resolve(node)
        send(sys.stdout.buffer, cache.take())
