"""Write the JSON Schemas of the stored formats from their types: `python -m scripts.schemas`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.review.findings import Diff

FOLDER = Path(__file__).parent.parent / "schemas"
FORMATS = {"lineage": Lineage, "lineage_diff": Diff}


def schema(name: str) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(FORMATS[name])}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in FORMATS:
        (FOLDER / f"{name}.schema.json").write_text(json.dumps(schema(name), indent=1) + "\n")
