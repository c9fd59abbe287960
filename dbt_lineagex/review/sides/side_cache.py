"""Compile both sides of a review in the same way, and cache the results for the next review."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dbt_lineagex.data.base import DAMAGED
from dbt_lineagex.data.project import Project
from dbt_lineagex.data.version import code_checksum
from dbt_lineagex.review.sides.compile_cache import CompileCache, keep_file
from dbt_lineagex.review.sides.compiler import ProjectRefused, WithCatalog, compile_side
from dbt_lineagex.review.sides.copy import Copies
from dbt_lineagex.review.sides.dbt_session import DbtSession
from dbt_lineagex.review.sides.project_files import ProjectFiles
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.secrets import holds_secret

_ENV_VAR = re.compile(rb"""env_var\(\s*\\?["']+(\w+)""")
_KEPT = 8
_HEAD_SECONDS = 3600


@dataclass(frozen=True)
class Compiler:
    copies: Copies
    catalog: bool
    cache: Path | None
    """Where commits' results are kept."""
    say: Callable[[str], None]
    with_catalog: WithCatalog

    def one(self, head: ProjectFiles, working: ProjectFiles | None) -> Side:
        return self._compile_head(head, _must_install(head, working))

    def pair(self, base: ProjectFiles, head: ProjectFiles, working: ProjectFiles | None) -> tuple[Side, Side]:
        """`working` is the working tree, whose installed packages serve if both sides ask for the same."""
        install = _must_install(base, head, working)
        keys = self._key(base), self._key(head)
        # The head's catalog decides what breaks, so a cached head must be recent, and not the working tree.
        kept = self._kept(keys[1], since=time.time() - _HEAD_SECONDS) if head is not working else None
        known = None if keys[0] == keys[1] else self._kept(keys[0])
        # The head comes last, so that it finds the base's work in the cache and its dbt does the dry run.
        old = known or (None if keys[0] == keys[1] else self._compile(base, install))
        new = kept or (self._compile_head if old else self._compile)(head, install)
        if known and not _agree(known, new):
            old = self._compile(base, install)
        if kept and old and not _agree(old, kept):
            new = self._compile(head, install)
        old = old or new
        if old is not known:
            self._keep(keys[0], old)
        elif self.cache:
            with suppress(OSError):  # It stays among the newest.
                (self.cache / f"{keys[0]}.json").touch()
        if new is not kept and new is not old:
            # Once committed and merged, this head is the next base.
            self._keep(keys[1], new)
        return old, new

    def dbt_on_head(
        self, base: ProjectFiles | None, head: ProjectFiles, working: ProjectFiles | None
    ) -> DbtSession:
        """The one that has compiled it, if that still runs."""
        copy = self.copies.of(head, install=_must_install(base, head, working))
        if session := self.copies.running_on(copy):
            return session
        if cache := self._compile_cache(head):
            cache.put_parse_in(copy)
        return self.copies.start(copy, "--no-write-json", "parse")

    def _compile(self, sources: ProjectFiles, install: bool) -> Side:
        self.say(f"{'installing packages and ' if install else ''}compiling {sources.label}")
        cache = self._compile_cache(sources)
        return compile_side(
            sources, self.copies, self.say, self.with_catalog, cache, install=install, catalog=self.catalog
        )

    def _compile_cache(self, sources: ProjectFiles) -> CompileCache | None:
        return CompileCache(self.cache, self._key(sources, but=sources.models)) if self.cache else None

    def _compile_head(self, sources: ProjectFiles, install: bool) -> Side:
        try:
            return self._compile(sources, install)
        except ProjectRefused as refused:
            return Side(Project("ansi"), faults=(refused.fault,))

    def _key(self, sources: ProjectFiles, but: Collection[Path] = ()) -> str:
        """A digest of all that compiling reads, but for the warehouse and the clock."""
        files, dbt = sources.files | sources.installed, self.copies.dbt
        with suppress(OSError):
            files[dbt.profiles] = (dbt.profiles / "profiles.yml").read_bytes()
        names = {name.decode() for data in files.values() for name in _ENV_VAR.findall(data)}
        env = sorted(item for item in os.environ.items() if item[0] in names or item[0].startswith("DBT_"))
        program = dbt.program
        setup = code_checksum(""), dbt, self.catalog, program, program.stat().st_mtime, env
        digest = hashlib.sha256(ascii(setup).encode())
        for path, data in sorted(files.items()):
            if path not in but:
                digest.update(b"%a %d " % (str(path), len(data)) + data)
        return digest.hexdigest()[:32]

    def _kept(self, key: str, since: float = 0) -> Side | None:
        if self.cache:
            with suppress(*DAMAGED):
                if (path := self.cache / f"{key}.json").stat().st_mtime > since:
                    return msgspec.json.decode(path.read_bytes(), type=Side)
        return None

    def _keep(self, key: str, side: Side) -> None:
        if self.cache and not (side.notes or side.faults or _holds_secret(side)):
            keep_file(self.cache / f"{key}.json", msgspec.json.encode(side), _KEPT)


def _holds_secret(side: Side) -> bool:
    """Such a side isn't cached: the secret must not be stored, and masking it would hide a change of it."""
    traits = traits_of(side.project.dialect)
    declarations = (*side.project.declarations, *side.project.test_queries)
    sql = [
        *side.incremental.values(),
        *(text for one in declarations for text in (one.sql or "", one.template)),
    ]
    bare = tuple(replace(one, sql="", template="") for one in declarations)
    readers = tuple(replace(one, query=None) for one in side.project.readers)
    rest = msgspec.json.encode(replace(side.project, declarations=bare, readers=readers)).decode()
    inputs = side.project.build_inputs.items if side.project.build_inputs else ()
    others = [rest, msgspec.json.encode(side.source_names).decode(), *(each.text or "" for each in inputs)]
    return any(holds_secret(text, traits) for text in sql) or any(map(holds_secret, others))


def _must_install(*projects: ProjectFiles | None) -> bool:
    """Whether `dbt deps` must run, because the installed packages may not be those that a side asks for."""
    sides = [side for side in projects if side]
    wanted, locked = {side.wanted for side in sides}, {side.locked for side in sides if side.locked}
    return any(wanted) and (len(wanted) > 1 or len(locked) > 1 or not all(side.installed for side in sides))


def _agree(kept: Side, fresh: Side) -> bool:
    """Whether unchanged files gave the same SQL. If not, the cache is stale: a macro may read the date."""
    then, now = (side.project.by_dbt_id() for side in (kept, fresh))

    def is_unchanged(key: str) -> bool:
        return key in then and key in now and then[key].template == now[key].template

    return all(
        (old.sql, kept.incremental.get(key)) == (now[key].sql, fresh.incremental.get(key))
        for key, old in then.items()
        if is_unchanged(key) and all(is_unchanged(pasted) for _, pasted in old.inlined)
    )
