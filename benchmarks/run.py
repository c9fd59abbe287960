"""Every figure of docs/performance.md: whole processes, timed side by side.

python -m benchmarks.run [--runs N] [SECTION...]
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import hook, page, plain_sql, review
from benchmarks.timing import Command, Rounds, peak_megabytes
from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.data.traversal import reachable
from dbt_lineagex.inputs.lineage_file import read_lineage
from dbt_lineagex.jobs.publish import publish, state_folder
from tests.support.browser import running_browser
from tests.support.dbt import ROOT, program
from tests.support.shapes import SHAPES

SHARED = ROOT.parent / "shared"
WORK = ROOT / "target" / "bench"

FLOOR = """
import gc; gc.disable()
import json, sys, sqlglot
for node in json.load(open(sys.argv[1]))["nodes"].values():
    if node["resource_type"] == "model":
        sqlglot.parse_one(node["compiled_code"], dialect="postgres")
"""

ON_ONE_CORE = """
import os
from dbt_lineagex.cli.main import run
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
run()
"""


def project(copies: int) -> Path:
    """The six PostgreSQL projects of the corpus, this many times over."""
    folder = WORK / f"copies-{copies}"
    if not (folder / "truth.json").exists():
        if not SHARED.exists():
            sys.exit(
                f"This section needs the corpus in {SHARED}. `hook`, `review`, `sql` and `shapes` don't."
            )
        merge = [sys.executable, SHARED / "tools/merge_projects.py", "--copies", str(copies), "--out", folder]
        subprocess.run([*merge, *sorted(SHARED.glob("corpus/postgres-*"))], check=True)
    return folder


def build(
    folder: Path, manifest: str = "manifest.json", before: Callable[[], object] = lambda: None
) -> Command:
    inputs = ["--manifest", folder / manifest, "--catalog", folder / "catalog.json"]
    return Command([program("dbt-lineagex"), "build", *inputs, "--out", folder / "out"], before)


def floor(folder: Path) -> Command:
    return Command([sys.executable, "-c", FLOOR, folder / "manifest.json"])


def cold(folder: Path) -> Command:
    def forget() -> None:
        for path in (folder / "out", state_folder(folder / "out")):
            shutil.rmtree(path, ignore_errors=True)

    return build(folder, before=forget)


def with_edits(folder: Path) -> tuple[str, str]:
    """Two manifests. In the first, the model of median length has one more filter.

    In the second, the model with the most descendants has one more column too.
    """
    manifest = json.loads((folder / "manifest.json").read_bytes())
    models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]

    def edit(model: dict, query: str, name: str) -> str:
        model["compiled_code"] = query.format(model["compiled_code"])
        (folder / name).write_text(json.dumps(manifest))
        return name

    children = manifest["child_map"]
    median = sorted(models, key=lambda node: len(node["compiled_code"]))[len(models) // 2]
    most_read = max(
        models, key=lambda node: len(reachable([node["unique_id"]], lambda key: children.get(key, ())))
    )
    return (
        edit(median, "select * from (\n{}\n) as edited where 1 = 1", "edited.json"),
        edit(most_read, "select *, 1 as added from (\n{}\n) as edited", "widened.json"),
    )


def speed(runs: int) -> None:
    folder = project(2)
    filtered, widened = with_edits(folder)
    commands = {
        "The floor": floor(folder),
        "Cold": cold(folder),
        "Nothing changed": build(folder),
        "One model changed": build(folder, filtered),
        "A column added far upstream": build(folder, widened),
    }
    rounds = Rounds(commands, runs)
    for name, command in commands.items():
        print(f"{name}: {rounds.compared(name, 'The floor')} the floor, {peak_megabytes(command)} MB")


def scale(runs: int) -> None:
    commands = {"once": cold(project(2)), "ten times": cold(project(20))}
    time_taken = Rounds(commands, min(runs, 3)).compared("ten times", "once")
    print(f"Ten times the project, cold: {time_taken} the time, {peak_megabytes(commands['ten times'])} MB")


def environment(name: str, *packages: str | Path) -> Path:
    venv, uv = WORK / name, ROOT / ".venvs/uv/bin/uv"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", venv, *packages], check=True)
    return venv


def gains(runs: int) -> None:
    """What the other cores save on a cold build."""
    usual = cold(project(2))
    commands = {
        "Cold": usual,
        "On one core": Command([sys.executable, "-c", ON_ONE_CORE, *usual.arguments[1:]], usual.before),
    }
    rounds = Rounds(commands, runs)
    for name, command in commands.items():
        print(f"{name}: {rounds.compared(name, 'Cold')} the cold build, {peak_megabytes(command)} MB")


def peer(runs: int) -> None:
    """dbt-colibri, with the last sqlglot that it is right with. One run, as it is long."""
    folder, venv = project(2), environment("colibri", "dbt-colibri==0.3.7", "sqlglot[c]==30.0.3")
    inputs = ["--manifest", folder / "manifest.json", "--catalog", folder / "catalog.json"]
    command = Command(
        [venv / "bin/colibri", "generate", "--disable-telemetry", *inputs, "--output-dir", venv / "out"]
    )
    start = time.perf_counter()
    memory = peak_megabytes(command)
    print(f"dbt-colibri 0.3.7: {time.perf_counter() - start:.1f} s, {memory} MB")


def built(copies: int) -> Path:
    build(project(copies)).run()
    return project(copies) / "out"


def questions(runs: int) -> None:
    out = built(2)
    lineage = read_lineage(out)
    widest = page.most_used_columns(lineage)["widest reach"]
    node, column = max(
        ((n, c) for n in lineage.nodes for c in n.columns), key=lambda pair: len(pair[1].direct)
    )
    asked: Sequence[Sequence[str]] = (
        ("trace", f"{node.id}.{column.name}"),
        ("impact", widest),
        ("check",),
        ("unused",),
        *(("export", form) for form in ("csv", "mermaid", "graphml", "openlineage")),
    )
    commands = {
        " ".join(words): Command([program("dbt-lineagex"), *words, "--lineage", out]) for words in asked
    }
    rounds = Rounds({"The floor": floor(out.parent), **commands}, runs)
    for name in commands:
        print(f"{name}: {rounds.compared(name, 'The floor')} the floor")


def pages(runs: int) -> None:
    with running_browser() as browser:
        for copies in (2, 20):
            page.report(browser, built(copies), min(runs, 3))


def shapes(runs: int) -> None:
    """In this process, so that start-up doesn't hide the growth."""
    for shape, size in SHAPES.items():
        seconds = []
        for extreme in (shape(10), shape(size // 2), shape(size)):
            with collector_paused():
                start = time.perf_counter()
                publish(extreme, WORK / "shapes", cache=False)
                seconds.append(time.perf_counter() - start)
        print(f"{shape.__name__}: {seconds[2]:.2f} s at {size:,}, {seconds[1]:.2f} s at half that")


def in_dbt(runs: int) -> None:
    hook.report(WORK / "hook", runs)


def in_review(runs: int) -> None:
    review.report(WORK / "review", runs)


def scripts(runs: int) -> None:
    plain_sql.report(WORK / "sql", runs)


SECTIONS = {"speed": speed, "gains": gains, "scale": scale, "peer": peer, "hook": in_dbt}
SECTIONS |= {"review": in_review, "sql": scripts, "questions": questions, "page": pages, "shapes": shapes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all"
    )
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}")
    for name in arguments.sections or SECTIONS:
        print(f"== {name}", flush=True)
        SECTIONS[name](arguments.runs)


if __name__ == "__main__":
    main()
