"""Outputs survive a kill, a rival command and a full disk."""

import errno
import signal
import subprocess
import sys

import pytest

from moorage.cli.manners import check_outputs
from moorage.errors import InputError
from moorage.files import atomic_path

WRITER = """
import sys
from moorage.files import atomic_path
with atomic_path(sys.argv[1]) as draft:
    draft.write_text("slow")
    print(flush=True)
    sys.stdin.read()
"""
FULL_DISK = """
import resource, signal, sys
import numpy as np, xarray as xr
from moorage.files import atomic_path
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    with atomic_path(sys.argv[1]) as draft:
        xr.DataArray(np.random.default_rng(0).random(10**5), name="x").to_netcdf(draft)
except OSError as error:
    print(error.errno, error.filename)
"""


def write(path, text):
    with atomic_path(path) as draft:
        draft.write_text(text)


def test_a_killed_writers_draft_is_removed_and_a_live_ones_is_not(tmp_path):
    out, pipes = tmp_path / "a [1].csv", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, out], **pipes) as writer:
        writer.stdout.readline()
        write(out, "quick")
        assert len(list(tmp_path.glob(".*.partial"))) == 1
        writer.kill()
    write(out, "again")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "again"


def test_an_output_that_appears_during_a_command_is_not_overwritten(tmp_path):
    out = tmp_path / "plan" / "design.nc"
    check_outputs([out], [], force=False)
    with pytest.raises(InputError, match=r"another command wrote .*--force"), atomic_path(out) as draft:
        draft.write_text("second")
        out.write_text("first")
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "first"


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on the size of files")
def test_no_room_is_named_as_the_cause_and_the_old_file_stays(tmp_path):
    out = tmp_path / "design.nc"
    out.write_text("old")
    done = subprocess.run([sys.executable, "-c", FULL_DISK, out], capture_output=True, text=True)
    assert done.stdout.strip() == f"{errno.EFBIG} {out}", done.stderr
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"
