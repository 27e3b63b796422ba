"""Driving the explorer in headless Chromium, for the tests, the benchmark and the screenshots."""

import contextlib
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTLED = """() => {
  const seen = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.offsetParent);
  return seen(".card").length && !seen(".skeleton, [aria-busy=true], .chart:not(:has(svg))").length;
}"""


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        yield browser
        browser.close()


@contextlib.contextmanager
def explorer(source, folder):
    """The address of ``tidemine explore`` on a free port, in a process of its own."""
    command = [sys.executable, "-m", "tidemine", "explore", source, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def settle(page):
    """Wait until every table and picture is drawn. A first call may have to compile."""
    page.wait_for_function(_SETTLED, timeout=180_000)
