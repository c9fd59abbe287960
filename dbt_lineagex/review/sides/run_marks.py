"""A dbt run's id and time in compiled SQL. They are no change, so a review compares zeros in their place."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

from dbt_lineagex.inputs.dbt.artefacts import ManifestNode, Metadata

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(\.\d{6})?")
_LONGEST_RUN = timedelta(hours=6)


def without_run_marks(sql: str, node: ManifestNode, metadata: Metadata) -> str:
    """The SQL without the run's id and time, which differ from one compile to the next."""
    if metadata.invocation_id:
        sql = sql.replace(metadata.invocation_id, "00000000-0000-0000-0000-000000000000")
    if not (finished := _moment(metadata.generated_at)):
        return sql
    local = finished.replace(tzinfo=timezone.utc).astimezone().replace(tzinfo=None)

    def zeroed(found: re.Match[str]) -> str:
        from_a_clock = (found[2] or "strftime" in node.raw_code) and found[1] not in node.raw_code
        moment = _moment(found[1])
        if from_a_clock and moment and any(end - _LONGEST_RUN <= moment <= end for end in (finished, local)):
            return re.sub(r"\d", "0", found[0])
        return found[0]

    return _TIMESTAMP.sub(zeroed, sql)


def with_valid_times(sql: str) -> str:
    """No engine takes the zeros that stand for the run's time."""
    return sql.replace("0000-00-00 00:", "2000-01-01 00:").replace("0000-00-00T00:", "2000-01-01T00:")


def _moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat((text or "")[:19])
    except ValueError:
        return None
