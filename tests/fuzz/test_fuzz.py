"""Whatever a parser is given, it reads it or raises a TidemineError: no crash, and no hang.

``TIDEMINE_FUZZ=5000 pytest tests/fuzz`` runs that many cases of each target.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.targets import TARGETS

CASES = os.environ.get("TIDEMINE_FUZZ", "100")


@pytest.fixture(scope="module")
def outcomes():
    command = [sys.executable, "-m", "tests.fuzz.runner", CASES]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-3000:]
    return {each["target"]: each for each in map(json.loads, ran.stdout.splitlines())}


@pytest.mark.parametrize("name", TARGETS)
def test_only_tidemine_errors_come_out(outcomes, name):
    assert outcomes[name]["faults"] == {}
    assert outcomes[name]["read"] > 0 < outcomes[name]["refused"]
