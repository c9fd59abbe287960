"""What only a node's own file can tell. It isn't always at hand, as with downloaded artefacts."""

from __future__ import annotations

import csv
import hashlib
import io
import os
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from string import ascii_lowercase

from dbt_lineagex.inputs.dbt.artefacts import ManifestNode
from dbt_lineagex.inputs.dbt.project_file import package_folders
from dbt_lineagex.inputs.text import decode
from dbt_lineagex.sql.traits import Traits

_HEADER_BYTES = 1 << 18


class NodeFiles:
    def __init__(self, project_dir: Path | None) -> None:
        self._root = project_dir
        self._packages = package_folders(project_dir) if project_dir else {}

    def seed_header(self, seed: ManifestNode, traits: Traits) -> tuple[str, ...] | None:
        quoted = seed.config.quote_columns
        if quoted is None:
            quoted = traits.dbt_quotes_names
        head = self._content(seed, _HEADER_BYTES)
        if not head:
            return None
        # A character cut in two at the end would make the whole look like another encoding.
        text = decode(head if b"\0" in head else head[: head.rfind(b"\n") + 1] or head)
        try:
            names = next(csv.reader(io.StringIO(text), delimiter=(seed.config.delimiter or ",")[0]), [])
        except (csv.Error, ValueError):
            return None
        return (
            tuple(traits.stored(name if quoted else name.strip(), bool(quoted)) for name in _as_loaded(names))
            or None
        )

    def seed_checksum(self, node: ManifestNode) -> str:
        """dbt's own, except for a seed over 1 MB, of which it records only the path."""
        if node.checksum.name != "path":
            return node.checksum.checksum
        content = self._content(node, -1)
        return hashlib.sha256(content).hexdigest() if content else ""

    def lines_above(self, node: ManifestNode) -> int:
        """How many lines its file has before its `raw_code`; 0 if the file has been edited since."""
        if not (node.has_query and self._root):
            return 0
        content = self._content(node, -1).replace(b"\r\n", b"\n")
        start = content.find(node.raw_code.encode(errors="replace").replace(b"\r\n", b"\n"))
        above = content[: max(start, 0)]
        return above.count(b"\n") if node.resource_type == "snapshot" or not above.strip() else 0

    def _content(self, node: ManifestNode, size: int) -> bytes:
        # The project may have moved since dbt recorded where it was.
        recorded = Path(node.root_path) if node.root_path else None
        for folder in filter(None, (self._packages.get(node.package_name, self._root), recorded)):
            path = os.path.join(folder, node.original_file_path.replace("\\", "/"))
            with suppress(OSError, ValueError):
                if os.path.isfile(path):
                    with open(path, "rb", buffering=0) as file:
                        return file.read(size)
        return b""


def _as_loaded(header: list[str]) -> list[str]:
    """dbt names a blank cell after its position (`c`, and `aa` after `z`), and numbers a repeated name."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = cell or ascii_lowercase[position % 26] * (position // 26 + 1)
        choices = chain([name], (f"{name}_{number}" for number in count(2)))
        names[next(choice for choice in choices if choice not in names)] = None
    return list(names)
