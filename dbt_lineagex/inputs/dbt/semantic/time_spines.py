"""The models of dates that MetricFlow joins metrics to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dbt_lineagex.inputs.dbt.artefact_files import columns_of, configured
from dbt_lineagex.inputs.dbt.artefacts import Manifest, ManifestNode

GRAINS = (
    *("nanosecond", "microsecond", "millisecond", "second", "minute", "hour"),
    *("day", "week", "month", "quarter", "year"),
)


class TimeSpine(NamedTuple):
    model: str
    """Its dbt id."""
    column: str
    grain: str
    custom: Mapping[str, str]
    """The column of each custom grain, such as `fiscal_year`."""

    @property
    def key(self) -> str:
        """dbt gives it no id of its own, so it gets one in the same form."""
        return f"time_spine.{self.model.partition('.')[2]}"


def time_spines(
    manifest: Manifest, nodes: Mapping[str, ManifestNode], *, by_name: bool
) -> Iterator[TimeSpine]:
    """Before dbt 1.9 a time spine wasn't configured, but known `by_name`. That still works."""
    for key, node in nodes.items():
        if spine := node.time_spine:
            columns = columns_of(manifest, key, configured(manifest, key))
            column = next((one for one in columns if one.name == spine.standard_granularity_column), None)
            custom = {each.name.lower(): each.column_name or each.name for each in spine.custom_granularities}
            grain = (column and column.granularity) or "day"
            yield TimeSpine(key, spine.standard_granularity_column, grain, custom)
        elif by_name and node.resource_type == "model" and node.name == "metricflow_time_spine":
            yield TimeSpine(key, "date_day", "day", {})
