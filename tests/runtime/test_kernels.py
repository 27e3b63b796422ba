"""The kernel cache leans on Numba's internals, so it is tested in fresh processes."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from tidemine.runtime.kernels import inlined

@inlined
def step():
    return {}
"""
INTRINSIC = """
from numba import types
from tidemine.runtime.intrinsics import replaces

def step(): ...

@replaces(step, types.int64)
def _(call):
    return call.context.get_constant(types.int64, {})
"""
CALLER = """
from callee import step
from tidemine.runtime.kernels import kernel

@kernel
def read(values):
    return values[step()]
"""
SCRIPT = """
import numpy, caller
print(caller.read(numpy.arange(9)[:3]), sum(caller.read.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def run(step, script=SCRIPT, callee=CALLEE, **settings):
        (tmp_path / "callee.py").write_text(callee.format(step))
        plain = {"TIDEMINE_CACHE": str(tmp_path / "cache"), "TIDEMINE_BOUNDSCHECK": ""}
        command, env = [sys.executable, "-Bc", script], os.environ | plain | settings
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_the_cache_is_used_until_a_callee_or_the_mode_changes(run):
    assert run(1).stdout.split() == ["1", "0"]
    assert run(1).stdout.split() == ["1", "1"]
    assert run(5).stdout.split() == ["5", "0"]
    assert "IndexError" in run(5, TIDEMINE_BOUNDSCHECK="1").stderr


def test_a_changed_intrinsic_compiles_its_callers_again(run):
    assert [run(step, callee=INTRINSIC).stdout for step in (1, 2)] == ["1 0\n", "2 0\n"]


def test_with_nowhere_to_write_kernels_compile_and_say_how_to_keep_them(run, tmp_path):
    script = "import tidemine.data.sets as s; print(s.Sets.from_lists([[2, 1]]).item_counts)"
    done = run(1, script, TIDEMINE_CACHE=str(tmp_path / "caller.py" / "cache"))
    assert done.stdout == "[1 1]\n"
    assert done.stderr.count("\n") == done.stderr.count("set TIDEMINE_CACHE") == 1
