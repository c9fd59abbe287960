"""What a model is compiled from, to tell when its last compiled SQL is out of date."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

from dbt_lineagex.data.hashes import text_hash
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.inputs.dbt.artefacts import Macro, ManifestNode
from dbt_lineagex.inputs.dbt.config import as_text
from dbt_lineagex.inputs.dbt.manifest_index import ManifestIndex

_QUOTED_WORD = re.compile(r"""['"]([\w.-]+)(?=['"])""")


def variable_digests(variables: Mapping[str, Any]) -> dict[str, str]:
    """A digest of each var, as values may be secret. A mapping may be a package's vars, so it is opened."""
    values: dict[str, list[str]] = {}
    for name, value in sorted(variables.items(), key=lambda item: str(item[0])):
        for inner, item in [(name, value), *(value.items() if isinstance(value, Mapping) else ())]:
            values.setdefault(str(inner), []).append(as_text(item))
    return {name: text_hash(*texts) for name, texts in sorted(values.items())}


class CompileInputs:
    def __init__(self, index: ManifestIndex) -> None:
        self._index = index
        # dbt's own macros would make every model stale at each upgrade.
        built_in = ("dbt", f"dbt_{index.adapter}")
        self._macros = {k: m for k, m in index.manifest.macros.items() if m.package_name not in built_in}
        self._reached = cache(self._reach)
        self._macro_digest = cache(
            lambda keys: text_hash(*(macro.macro_sql for macro in self._reached(keys)))
        )

    def macros(self, node: ManifestNode) -> tuple[str, ...]:
        """The macros that it calls. dbt learns of some only by compiling, so these are kept with the SQL."""
        called = {key for model in self._index.with_pasted(node) for key in model.depends_on.macros}
        return tuple(sorted(key for key in called if key in self._macros))

    def digest(self, node: ManifestNode, macros: tuple[str, ...]) -> str:
        code = [
            text
            for m in self._index.with_pasted(node)
            for text in (m.checksum.checksum if m.hides_code else m.raw_code, m.config.materialized or "")
        ]
        test_filter = [str(node.config.where)] if node.config.where else []
        return text_hash(*code, *test_filter, *sorted(self._index.parents(node)), self._macro_digest(macros))

    def uses_any(self, variables: Collection[str], node: ManifestNode, macros: tuple[str, ...]) -> bool:
        """A var's name may be handed to a macro that looks it up, so any quoted mention counts."""
        if any(model.hides_code for model in self._index.with_pasted(node)):
            return bool(variables)
        text = "\n".join(self._code(node, macros))
        return "var" in text and any(word in variables for word in _QUOTED_WORD.findall(text))

    def calls(self, name: str, node: ManifestNode) -> bool:
        """Whether its code, or that of a macro that it reaches, has this name."""
        return any(name in code for code in self._code(node, self.macros(node)))

    def files(self, node: ManifestNode) -> set[tuple[str, str]]:
        """The package and path of each file that goes into its SQL."""
        macros = self._reached(self.macros(node))
        parts: list[ManifestNode | Macro] = [*self._index.with_pasted(node), *macros]
        return {(part.package_name, part.original_file_path) for part in parts}

    def _code(self, node: ManifestNode, macros: tuple[str, ...]) -> Iterator[str]:
        yield from (model.raw_code for model in self._index.with_pasted(node))
        yield from (macro.macro_sql for macro in self._reached(macros))

    def _reach(self, keys: tuple[str, ...]) -> list[Macro]:
        own = self._macros.keys()
        found = reachable(own & keys, lambda key: own & self._macros[key].depends_on.macros)
        return [self._macros[key] for key in sorted(found)]
