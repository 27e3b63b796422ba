"""Run suites and print their tables as Markdown. A suite is a module here with a `run(data)`."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.datasets import Data
from benchmarks.harness import machine

SUITES = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("__main__", "datasets", "harness", "peers")
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("folder", type=Path, help="the data, laid out as docs/benchmarks.md says")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
parser.add_argument("--only", default="", help="a regular expression for the data sets to run")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no suite named {', '.join(unknown)}")

print(machine())
for suite in arguments.suites or SUITES:
    importlib.import_module(f"benchmarks.{suite}").run(Data(arguments.folder, arguments.only))
