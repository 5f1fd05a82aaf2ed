"""Compiled loops are never stale, need no writable folder, and round alike whether fresh or cached."""

import os
import shutil
import subprocess
import sys

import pytest

from moorage.blocks import compiled

CALLEE = """
import numpy as np
from moorage.blocks.compiled import compiled
FACTOR = np.float32({})

@compiled
def total(values):
    found, squares = np.float32(0), np.float32(0)
    for t in range(len(values)):
        found += values[t]
        squares += values[t] * values[t]
    return FACTOR * found, squares
"""
CALLER = """
import numpy as np
from moorage.blocks.compiled import compiled
from moorage.callee import total

@compiled
def first(values):
    return total(values)[0]

print(float(first(np.arange(1001, dtype="f") ** 0.5)), sum(first.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "moorage"
    (folder / "blocks").mkdir(parents=True)
    shutil.copy(compiled.__file__, folder / "blocks")
    for name, text in {"__init__": "", "callee": CALLEE.format(1), "caller": CALLER}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, **variables):
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "PYTHONPATH")}
    command = [sys.executable, "-B", "-m", "moorage.caller"]
    value, hits = subprocess.check_output(command, cwd=package.parent, env=env | variables, text=True).split()
    return float(value), int(hits)


def test_the_cache_is_used_until_a_file_that_a_kernel_calls_is_edited(package):
    fresh, hits = run(package)
    assert (hits, run(package)) == (0, (fresh, 1))
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(package) == (2 * fresh, 0)


def test_kernels_run_where_no_folder_can_be_written(package):
    # A file in a folder's place stops even root.
    (blocked := package / "__pycache__").touch()
    value, _ = run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert value == pytest.approx(sum(t**0.5 for t in range(1001)), rel=1e-5)
