"""dbt's checksum of a file depends on its line ends, and those depend on who checked it out."""

from __future__ import annotations

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from dbt_lineagex.data.lineage import About, Lineage
from dbt_lineagex.inputs.dbt.project_file import package_folders
from dbt_lineagex.review.sides.side import Side


def with_checksums_of(head: Side, base: Side | Lineage, project_dir: Path) -> Side | Lineage:
    """The base, with the head's checksum for each file that differs only in its line ends."""
    described = base.nodes if isinstance(base, Lineage) else base.project.declarations
    known = {each.about.checksum for each in described}
    folders = package_folders(project_dir)
    same: dict[str, str] = {}
    for about in (each.about for each in head.project.declarations):
        if about.checksum and about.checksum not in known:
            checksums = _checksums(folders.get(about.package, project_dir) / about.path)
            if about.checksum in checksums:  # The file on disk may be newer than a saved head.
                same |= dict.fromkeys(checksums, about.checksum)

    def restated(about: About) -> About:
        return replace(about, checksum=same.get(about.checksum, about.checksum))

    if isinstance(base, Lineage):
        return replace(base, nodes=tuple(replace(node, about=restated(node.about)) for node in base.nodes))
    declarations = (replace(each, about=restated(each.about)) for each in base.project.declarations)
    return replace(base, project=replace(base.project, declarations=tuple(declarations)))


def _checksums(path: Path) -> set[str]:
    """dbt strips a file before it hashes it. We don't, for the large seeds that it leaves to us."""
    with suppress(OSError, ValueError):
        content = path.read_bytes()
        plain = content.replace(b"\r\n", b"\n")
        forms = {content, plain, plain.replace(b"\n", b"\r\n")}
        return {sha256(each).hexdigest() for form in forms for each in (form, form.strip())}
    return set()
