"""Read dbt's artefacts from disk, and say what is wrong with one that can't be used."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.inputs.dbt.artefacts import (
    CONFIGURED_RESOURCES,
    CatalogFile,
    Configured,
    Manifest,
    ManifestColumn,
    Metadata,
    Part,
    RunResults,
)
from dbt_lineagex.inputs.text import decode, decode_json, read_bytes

_Artefact = TypeVar("_Artefact", Manifest, CatalogFile, RunResults)

_OLDEST_MANIFEST = 7
_FOR_A_CATALOG = "run `dbt docs generate` to write one, or do without it"
_SCHEMA_URL = re.compile(r"/([a-z_-]+)/v(\d{1,6})\b")


class _Header(Part, frozen=True):
    metadata: Metadata = Metadata()


_Undecoded = msgspec.defstruct(
    "_Undecoded",
    [(name, msgspec.Raw, msgspec.Raw()) for name in Configured.__struct_fields__],
    omit_defaults=True,
    gc=False,
)
_UndecodedResources = msgspec.defstruct(
    "_UndecodedResources",
    [(name, dict[str, _Undecoded], {}) for name in CONFIGURED_RESOURCES],  # type: ignore[valid-type]
)


def configured(manifest: Manifest, key: str) -> Configured:
    """It stays JSON until it is asked for, since the cache mostly has all that is made of it."""
    entry = manifest.configured.get(key, Configured())
    if isinstance(entry, Configured):
        return entry
    given = msgspec.json.encode(entry)
    with _reading(manifest, key):
        try:
            return msgspec.json.decode(given, type=Configured)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(_tidied(given), type=Configured)


def columns_of(manifest: Manifest, key: str, written: Configured) -> list[ManifestColumn]:
    """`written` is what `configured` gives for the key."""
    with _reading(manifest, key):
        try:
            columns = msgspec.convert(written.columns, dict[str, ManifestColumn])
        except msgspec.ValidationError:
            columns = msgspec.convert(_without_nulls(written.columns), dict[str, ManifestColumn])
    return [one if one.name else msgspec.structs.replace(one, name=name) for name, one in columns.items()]


@contextmanager
def _reading(manifest: Manifest, key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = f"{key} in {manifest.read_from} can't be read ({error})"
        raise InputError(f"{cause}; run `dbt compile` again.") from None


def read_manifest(path: Path) -> Manifest:
    manifest = _read(path, Manifest, "manifest", "run `dbt compile` to write one")
    return msgspec.structs.replace(manifest, read_from=str(path))


def read_catalog(path: Path, data: bytes | None = None) -> CatalogFile:
    """`data` is what `catalog_bytes` gave, if the file has been read already."""
    return _read(path, CatalogFile, "catalog", _FOR_A_CATALOG, data)


def catalog_bytes(path: Path) -> bytes:
    return read_bytes(path, _FOR_A_CATALOG)


def read_run_results(path: Path, invocation: str | None) -> RunResults | None:
    """The results of this dbt command, if they are still there. They are optional."""
    try:
        results = _read(path, RunResults, "run-results", "")
    except InputError:
        return None
    return results if results.metadata.invocation_id == invocation else None


def _read(path: Path, shape: type[_Artefact], kind: str, remedy: str, data: bytes | None = None) -> _Artefact:
    data = read_bytes(path, remedy) if data is None else data
    try:
        try:
            artefact = _decoded(data, shape)
        except msgspec.DecodeError:
            data = _tidied(data)
            _check_kind(path, msgspec.json.decode(data, type=_Header).metadata, kind, remedy)
            artefact = _decoded(data, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} isn't a dbt {kind} ({error}); {remedy}.") from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise InputError(f"{path} is cut off or isn't JSON; {remedy}.") from None
    _check_kind(path, artefact.metadata, kind, remedy)
    return artefact


def _decoded(data: bytes, shape: type[_Artefact]) -> _Artefact:
    artefact = decode_json(data, shape)
    if isinstance(artefact, Manifest):
        parts = msgspec.structs.astuple(decode_json(data, _UndecodedResources))
        artefact.configured.clear()
        artefact.configured.update(item for part in parts for item in part.items())
    return artefact


def _check_kind(path: Path, metadata: Metadata, kind: str, remedy: str) -> None:
    found = _SCHEMA_URL.search(metadata.dbt_schema_version)
    if not found:
        raise InputError(f"{path} isn't a dbt {kind}; {remedy}.")
    if found[1] != kind:
        raise InputError(f"{path} is dbt's {found[1]} file, not its {kind}; {remedy}.")
    if kind == "manifest" and int(found[2]) < _OLDEST_MANIFEST:
        raise InputError(f"{path} is a v{found[2]} manifest; run `dbt compile` with dbt 1.3 or later.")


def _tidied(data: bytes) -> bytes:
    """The same JSON without nulls, and without the NaNs and lone surrogates that Python lets dbt write."""
    document = json.loads(decode(data), parse_constant=str)
    return json.dumps(_without_nulls(document), ensure_ascii=False).encode(errors="replace")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    if isinstance(value, dict):
        # What is under `meta` is the user's own, nulls included.
        return {k: v if k == "meta" else _without_nulls(v) for k, v in value.items() if v is not None}
    return value
