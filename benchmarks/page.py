"""Measure the page of one or more lineages in Chromium: its size, and how soon it opens and answers.

python -m benchmarks.page target/lineage
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from playwright.sync_api import Browser

from dbt_lineagex.data.collector import collector_paused
from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.inputs.lineage_file import read_lineage
from dbt_lineagex.outputs.page import render_page
from dbt_lineagex.query.impact import impact
from dbt_lineagex.query.index import Index, edges_of
from tests.support.browser import running_browser

# Resolves with the time since navigation began, once the selector matches and that frame is painted.
_WATCH = """
window.painted = (selector) => new Promise((done) => {
  const look = () => document.querySelector(selector)
    ? setTimeout(() => done(performance.now()))
    : requestAnimationFrame(look);
  requestAnimationFrame(look);
});
window.opened = painted("main");
"""
_TRACE = """async (column) => {
  const start = performance.now();
  location.hash = `column=${encodeURIComponent(column)}`;
  return await painted(".canvas:has(.wire) .row[aria-current]") - start;
}"""
_SEARCH = """async (text) => {
  const start = performance.now();
  document.execCommand("insertText", false, text);
  return await painted(".results mark") - start;
}"""


def most_used_columns(lineage: Lineage) -> dict[str, str]:
    """By the edges that leave it, and by all that it reaches among the 200 with the most edges."""
    uses = Counter((edge.node, edge.column) for node in lineage.nodes for edge, _ in edges_of(node))
    busiest = [key for key, _ in uses.most_common(200)]
    index = Index(lineage)
    widest = max(busiest, key=lambda key: impact(index, [key]).totals.columns)
    return {"most edges": ".".join(busiest[0]), "widest reach": ".".join(widest)}


def pack(lineage: Lineage, page: Path) -> float:
    with collector_paused():
        start = time.perf_counter()
        content = b"".join(render_page(lineage))
        elapsed = time.perf_counter() - start
    page.write_bytes(content)
    return elapsed * 1000


def visit(browser: Browser, page: Path, column: str) -> dict[str, float]:
    """In a new tab with nothing cached: open the page, trace the column, then search for its name."""
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        tab = context.new_page()
        tab.add_init_script(_WATCH)
        tab.goto(page.as_uri())
        times = {"open": tab.evaluate("opened"), "trace": tab.evaluate(_TRACE, column)}
        tab.keyboard.press("/")
        tab.get_by_role("combobox", name="Search").wait_for()
        return times | {"first search": tab.evaluate(_SEARCH, column.rpartition(".")[2])}


def report(browser: Browser, path: Path, runs: int) -> None:
    lineage = read_lineage(path)
    print(f"{path}: {len(lineage.nodes):,} nodes, {sum(len(n.columns) for n in lineage.nodes):,} columns")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "index.html"
        packing = statistics.median(pack(lineage, page) for _ in range(runs))
        print(f"  {page.stat().st_size / 1e6:.2f} MB, packed in {packing:.0f} ms")
        for label, column in most_used_columns(lineage).items():
            visits = [visit(browser, page, column) for _ in range(runs)]
            medians = {step: statistics.median(each[step] for each in visits) for step in visits[0]}
            print(f"  {label}, {column}:", ", ".join(f"{step} {ms:.0f} ms" for step, ms in medians.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lineages", nargs="+", type=Path, help="folders that hold a lineage.json")
    parser.add_argument("--runs", type=int, default=5, help="each figure is the median of this many")
    arguments = parser.parse_args()
    with running_browser() as browser:
        for path in arguments.lineages:
            report(browser, path, arguments.runs)


if __name__ == "__main__":
    main()
