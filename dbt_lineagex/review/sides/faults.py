"""What dbt refuses in a side's files: each fault in its words, at its file and line."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from dbt_lineagex.data.layout import PACKAGES_FOLDER
from dbt_lineagex.inputs.text import decode
from dbt_lineagex.review.sides.compile_log import CompileLog, CompileOutcome, Orphan
from dbt_lineagex.review.sides.side import Fault

_OF_THE_FILES = re.compile(r"^\s*(Compilation Error|Parsing Error|Contract Error|Syntax error near)", re.M)
_OF_THE_ENVIRONMENT = re.compile(r"Env var required|dbt deps|Database Error|profiles?\.yml", re.I)
_PATH = re.compile(r"(?<![\w/\\.-])[\w.-]+(?:[/\\][\w.-]+)*\.(?:sql|py|ya?ml|csv|md)\b")
_LINE = re.compile(r"^\s*(?:Syntax error near )?line (\d+)$", re.M)
_PREAMBLE = re.compile(r"Encountered an error:|(Runtime|Compilation|Parsing|Database) Error( in .*\))?")
# After the reason dbt quotes the file, the calling macros, or the value of every var.
_END_OF_REASON = re.compile(r"^\s*(line \d+$|-{5}|> |Vars supplied|Traceback)", re.M)


def is_of_the_environment(compiled: CompileOutcome) -> bool:
    return "Env var required" in compiled.error


def refusal(said: str, copy: Path) -> Fault | None:
    """Why dbt gave up on the whole project, if its files are to blame."""
    # Once dbt has parsed the files, an error may come of what the warehouse holds.
    parsed = (copy / "target" / "manifest.json").is_file()
    of_the_files = "Found a cycle" in said if parsed else _OF_THE_FILES.search(said)
    if not of_the_files or _OF_THE_ENVIRONMENT.search(said):
        return None
    named = (path.replace("\\", "/") for path in _PATH.findall(said))
    path = next((path for path in named if (copy / path).is_file()), "")
    line = _LINE.search(said)
    return Fault("", _reason(said), path, int(line[1]) if line and path else 0)


def faults_in(log: CompileLog, copy: Path, misinformed: Collection[str]) -> Iterator[Fault]:
    """A node that asked the warehouse, or is `misinformed` of a parent's columns, may compile in a build."""
    for orphan in log.orphans:
        yield _orphan_fault(orphan, _text(orphan, copy))
    for key, each in sorted(log.compiled.items()):
        if each.error:
            certain = not (each.asked_more or key in misinformed)
            line = _line_of_name(each.error, _text(each, copy))
            yield Fault(key, _reason(each.error), each.path.replace("\\", "/"), line, certain=certain)


def _orphan_fault(orphan: Orphan, text: str) -> Fault:
    version = orphan.version and f" with version '{orphan.version}'"
    state = "is disabled" if orphan.disabled else "was not found"
    prefix = "" if orphan.kind == "node" else f"{orphan.kind}:"
    return Fault(
        orphan.key,
        f"it depends on a {orphan.kind} named '{orphan.target}'{version} which {state}",
        orphan.path.replace("\\", "/"),
        _line_of_call(orphan, text),
        # Of a data test dbt only warns, and leaves it out.
        certain=not orphan.key.startswith("test."),
        target=prefix + orphan.target + (orphan.version and f".v{orphan.version}"),
        stand_in=orphan.stand_in,
    )


def _reason(said: str) -> str:
    lines = map(str.strip, _END_OF_REASON.split(said)[0].splitlines())
    return " ".join(line for line in lines if line and not _PREAMBLE.fullmatch(line))


def _text(entry: Orphan | CompileOutcome, copy: Path) -> str:
    places = (copy / PACKAGES_FOLDER / entry.package / entry.path, copy / entry.path)
    return next((decode(path.read_bytes()) for path in places if path.is_file()), "")


def _line_of_call(orphan: Orphan, text: str) -> int:
    """dbt keeps no positions. There is no line if a macro makes the call."""
    name = re.escape(orphan.target.rpartition(".")[2])
    call = re.compile(rf"""\b(?:ref|source|metric)\s*\([^()]*["']{name}\\?["']|\bmodel:\s*["']?{name}\b""")
    start = 0
    for anchor in filter(None, orphan.anchors if orphan.path.endswith((".yml", ".yaml")) else ()):
        named = re.compile(rf"""\bname:\s*["']?{re.escape(anchor)}\b""").search(text, start)
        start = named.end() if named else start
    return _line(call.search(text, start) or call.search(text), text)


def _line_of_name(said: str, text: str) -> int:
    """Of the macro or var that dbt names, as in `'cents' is undefined`."""
    name = re.search(r"'(\w+)'(?= is undefined| not found)|(?<=has no attribute )'(\w+)'", said)
    return _line(re.search(rf"\b{name[1] or name[2]}\b", text), text) if name else 0


def _line(found: re.Match[str] | None, text: str) -> int:
    return text.count("\n", 0, found.start()) + 1 if found else 0
