import signal
import subprocess
import sys
from math import prod
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matrices import awkward_field

import moorage
from moorage.blocks.chunks import even_chunks
from moorage.data.zarr_store import write_field, write_zarr

FIELD = awkward_field()

# Writes a field of several chunks, and meets its fault after the first of them.
WRITER = """
import os, resource, signal, sys
import dask.array as da, numpy as np, xarray as xr
from moorage.data.zarr_store import write_field

made = []
def make(chunk):
    made.append(1)
    if len(made) == 2 and sys.argv[2] == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if len(made) == 2:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    return chunk + np.random.default_rng(0).random(chunk.shape, "f")

values = da.zeros((3, 2048, 2048), dtype="f", chunks=(1, -1, -1))
values = values.map_blocks(make, meta=values._meta)
write_field(xr.DataArray(values, dims=("time", "y", "x"), name="sst"), sys.argv[1])
"""


@pytest.mark.parametrize("name", ["sst.zarr", "sst.nc"])
@pytest.mark.parametrize("chunks", [None, {"time": (1, 40, 7)}, {"lat": 5}])
def test_a_field_comes_back_as_it_was_written(tmp_path, name, chunks):
    write_field(FIELD * 0, tmp_path / name)
    write_field(FIELD.chunk(chunks) if chunks else FIELD, tmp_path / name)
    xr.testing.assert_equal(moorage.open_field(tmp_path / name, "sst").reindex_like(FIELD), FIELD)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["sst.zarr", "sst.nc"])
def test_a_rebuilt_field_keeps_its_flags_and_sensor_names(tmp_path, name):
    design = moorage.fit(FIELD, 3, "qr")
    result = design.reconstruct(design.sample(FIELD))
    write_field(result.chunk(time=20), tmp_path / name)
    xr.testing.assert_equal(xr.load_dataset(tmp_path / name), result)


@pytest.mark.parametrize(("name", "fault"), [("sst.zarr", "kill"), ("sst.zarr", "full"), ("sst.nc", "full")])
def test_a_kill_or_a_full_disk_leaves_the_old_store_and_no_new_one(tmp_path, name, fault):
    write_field(FIELD, tmp_path / name)
    run = subprocess.run(
        [sys.executable, "-c", WRITER, tmp_path / name, fault], capture_output=True, text=True
    )
    assert run.returncode == -signal.SIGKILL if fault == "kill" else "OSError" in run.stderr
    xr.testing.assert_equal(xr.load_dataset(tmp_path / name).sst, FIELD)
    left = [path for path in tmp_path.iterdir() if path.name != name]
    assert len(left) == (fault == "kill")
    for draft in left:
        with pytest.raises((OSError, ValueError)):
            moorage.open_field(draft / name, "sst")


def test_a_folder_that_is_not_a_store_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("three years of work")
    with pytest.raises(moorage.InputError, match="not a Zarr store"):
        write_zarr(FIELD, tmp_path)
    assert (tmp_path / "thesis.tex").exists()


def test_a_version_1_store_still_opens():
    field = moorage.open_field(Path(__file__).with_name("field_v1.zarr"), "sst")
    np.testing.assert_array_equal(field, np.arange(12).reshape(3, 2, 2))


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=2, max_size=4), st.integers(1, 5000)
)
def test_even_chunks_stay_near_their_size(axes, values):
    shape, chunks = zip(*axes, strict=True)
    result = even_chunks(da.empty(shape, chunks=chunks), 0, values)
    assert all(1 <= size <= whole for size, whole in zip(result, shape, strict=True))
    assert prod(result) <= 2 * values
