"""From moving a slider to the redrawn table, in headless Chromium, on Complete Journey."""

import tempfile
from pathlib import Path

import numpy as np

import tidemine as tm
from benchmarks.datasets import JOURNEY, Data, journey
from benchmarks.harness import duration, markdown
from scripts import browsing

SWEEPS = {"Journey by category": (7, 0.3), "Journey by product": (1, 0.015)}
"""The first and last support, in percent: from a handful of rules to the last below a million."""

MILLIONS = {"Journey by category": 0.2, "Journey by product": 0.01}

_MOVE = """([selector, step]) => new Promise((done) => {
  const control = document.querySelector(selector);
  const started = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done((performance.now() - started) / 1000)));
  }).observe(document.querySelector(".rows"), { childList: true });
  if (!step) return control.click();
  control.stepUp(step);
  control.dispatchEvent(new Event("input"));
})"""
_STALLS = """() => {
  window.longest = 0;
  new PerformanceObserver((tasks) => {
    for (const task of tasks.getEntries()) longest = Math.max(longest, task.duration / 1000);
  }).observe({ type: "longtask" });
}"""


def run(data: Data) -> None:
    moves, large = [], []
    for name in filter(data.wants, SWEEPS):
        with tempfile.TemporaryDirectory() as folder, browsing.chromium() as browser:
            roles = {"basket": "basket_id", "item": JOURNEY[name], "customer": "household_id"}
            tm.Warehouse.create(
                Path(folder, "journey.tm"), **roles, time="transaction_timestamp", every="week"
            ).append(journey(JOURNEY[name]))
            with browsing.explorer("journey.tm", folder) as url:
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                # Each sweep has its own confidences, so that no answer has been seen before.
                for show, confidence in (("highlights", 10), ("all", 15)):
                    times = _sweep(
                        page, f"{url}?show={show}&confidence={confidence}", *SWEEPS[name]
                    )
                    ranks = np.percentile(times, [50, 95, 100])
                    moves.append([name, show, str(len(times)), *map(duration, ranks)])
                large.append([name, *_millions(page, f"{url}?show=all&support={MILLIONS[name]}")])
    print("\n### From a slider to the table\n")
    print(markdown(["Warehouse", "Rows", "Moves", "Median", "95th percentile", "Slowest"], moves))
    print("\n### Millions of rules\n")
    print(markdown(["Warehouse", "Answer", "Sort by lift", "Next page", "Longest stall"], large))


def _sweep(page, url: str, first: float, last: float) -> list[float]:
    """Down the support slider, with a move of confidence between any two of its moves."""
    page.goto(f"{url}&support={first}")
    browsing.settle(page)
    times, step = [], 4
    while float(page.get_by_label("Support in percent").input_value()) > last:
        for move in (("[name=support]", -1), ("[name=confidence]", step)):
            times.append(page.evaluate(_MOVE, move))
        step = -step
    return times


def _millions(page, url: str) -> list[str]:
    page.goto(url)
    browsing.settle(page)
    page.evaluate(_STALLS)
    times = []
    for button in ("[name=sort-lift]", "[aria-label='Next page']"):
        times.append(page.evaluate(_MOVE, (button, 0)))
        browsing.settle(page)
    return [page.inner_text("h1"), *map(duration, [*times, page.evaluate("longest")])]
