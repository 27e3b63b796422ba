"""Runs the targets under caps on time and memory, in a process of its own.

    python -m tests.fuzz.runner CASES [TARGET...]     cases 0 to CASES - 1
    python -m tests.fuzz.runner FIRST:STOP [TARGET...]

Each line of output is a JSON object for one target. If the process dies, the last line on standard
error names the case.
"""

import faulthandler
import json
import logging
import os
import random
import resource
import sys
import tempfile
import traceback
import warnings

import tidemine as tm
from tests.fuzz import mutation
from tests.fuzz.targets import TARGETS

MEMORY = 3 * 2**30
SECONDS = 60
"""For one case, which may have to compile a kernel."""


class Change:
    """The choices and mutations of one case. One sample in ten is left as it is."""

    def __init__(self, seed):
        self._random, self.made = random.Random(seed), []
        self.choice = self._random.choice

    def _apply(self, mutate, sample, untouched):
        self.made.append(mutate(self._random, sample) if self._random.random() < 0.9 else untouched)
        return self.made[-1]

    def text(self, sample):
        return self._apply(mutation.text, sample, sample)

    def binary(self, sample):
        return self._apply(mutation.binary, sample, sample)

    def saved(self, sample):
        return self._apply(mutation.saved, sample, sample.encode())


def run(name, cases):
    read, refused, faults = 0, 0, {}
    for case in cases:
        print(f"{name} {case}", file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        change = Change(f"{name} {case}")
        try:
            TARGETS[name](change)
            read += 1
        except tm.TidemineError:
            refused += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "tidemine" in frame.filename][-1:] or frames[-1:]
            place = f"{type(error).__name__} at {own[0].filename}:{own[0].lineno}"
            faults.setdefault(place, f"case {case}: {error!s:.200}; input {change.made!r:.400}")
    return {"target": name, "read": read, "refused": refused, "faults": faults}


def main(cases, *names):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)
    logging.getLogger("tidemine").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in names or TARGETS:
            print(json.dumps(run(name, range(*map(int, cases.split(":"))))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
