"""A field gives the same result in memory, from a scratch file and on workers."""

import os
import shutil
import socket
from types import SimpleNamespace
from uuid import uuid4

import dask.array as da
import numpy as np
import psutil
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matrices import awkward_field

import moorage
from moorage.blocks import cluster
from moorage.blocks import passes as blocks
from moorage.blocks.scratch import ScratchMatrix
from moorage.blocks.view import ViewMatrix
from moorage.blocks.workers import WorkerMatrix
from moorage.data.zarr_store import write_zarr
from moorage.field import matrix

METHODS = ["robust", "mcc_rss", "mse_rss", "qr", "random_regression", "climatology"]
FIELD = awkward_field(40, 60, 240)  # three blocks of rows
TOLERANCE = 1e-4  # °C, as docs/how-to/large-fields.md states


def fit(field, method):
    return moorage.fit(field, 5, method, options={"max_iter": 6, "tol": 0} if "rss" in method else None)


@pytest.fixture(scope="module")
def in_memory():
    return {method: fit(FIELD, method) for method in METHODS}


def assert_same(design, expected):
    assert list(design.sensors.index) == list(expected.sensors.index)
    readings = expected.sample(FIELD[:12])
    xr.testing.assert_allclose(design.reconstruct(readings), expected.reconstruct(readings), 0, TOLERANCE)


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(matrix, "LOAD_VALUES", 0)
    monkeypatch.setattr(blocks, "SLAB_VALUES", 1)


@pytest.fixture(scope="module")
def two_workers():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as workers:
        yield workers


@pytest.fixture
def client(two_workers):
    with Client(two_workers) as client:
        client.wait_for_workers(2)
        yield client


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.tuples(st.integers(3, 48), st.integers(2, 12), st.integers(3, 20)), st.integers(0, 99))
def test_a_scratch_file_holds_the_same_matrix_for_any_chunking(
    monkeypatch, everything_is_large, chunks, seed
):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 1)
    monkeypatch.setattr(matrix, "evenly_chunked", lambda values, time_axis: values)
    values, rng = awkward_field().values, np.random.default_rng(seed)
    order = rng.permutation(240) if seed % 2 else np.arange(240)
    flat = values.reshape(48, -1)
    flat[:, 100], flat[2:, 100], flat[:, 101], flat[5, 101] = 7, np.nan, 7, np.nan
    distinct = np.array([len(set(cell[~np.isnan(cell)])) for cell in flat.T])[order]
    valid = order[(distinct > 1) | (order == 100)]
    with matrix.open_matrix(da.from_array(values, chunks), order) as (data, cells, constant, levels):
        assert isinstance(data, ScratchMatrix)
        np.testing.assert_array_equal(cells, valid)
        assert set(constant) == set(order[distinct == 1]) - {100}
        assert levels[constant == 101] == 7
        np.testing.assert_array_equal(blocks.stack_rows(lambda block: (block,), data)[0], flat.T[valid])
        rows = rng.integers(len(valid), size=9)
        np.testing.assert_array_equal(blocks.take_rows(data, rows), flat.T[valid[rows]])


@pytest.mark.parametrize("method", METHODS)
def test_a_large_lazy_field_is_read_once_and_fits_the_same(method, in_memory, everything_is_large):
    reads, lazy = [], FIELD.chunk(time=50, lon=31)
    counted = lazy.data.map_blocks(lambda chunk: reads.append(1) or chunk, meta=lazy.data._meta)
    assert_same(fit(lazy.copy(data=counted), method), in_memory[method])
    assert len(reads) == counted.npartitions


@pytest.mark.parametrize("method", ["robust", "qr"])
def test_a_large_array_is_read_where_it_lies(method, in_memory, everything_is_large):
    with matrix.open_matrix(FIELD.values, np.arange(2400)) as (data, *_):
        assert isinstance(data, ViewMatrix)
    assert_same(fit(FIELD, method), in_memory[method])


def test_opening_a_field_computes_nothing(tmp_path):
    write_zarr(FIELD, tmp_path / "sst.zarr")
    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        field = moorage.open_field(tmp_path / "sst.zarr", "sst")
        assert not tasks
        field[0].load()
    assert tasks


def unreadable(*shape):
    def fail(chunk):
        raise AssertionError("the field was read")

    values = da.zeros(shape, dtype="f", chunks=(-1, 1000, -1)).map_blocks(fail, meta=np.empty((0, 0, 0), "f"))
    coords = {"lat": np.linspace(-80, 80, shape[1]), "lon": np.linspace(0, 359, shape[2])}
    return xr.DataArray(values, coords, ("time", "lat", "lon"))


def test_sr_refuses_a_large_field_before_reading_it():
    with pytest.raises(moorage.InputError, match=r"sr cannot scale.* 4\.0 GB"):
        moorage.fit(unreadable(1000, 1000, 1000), method="sr")


def test_too_many_cells_are_refused_with_their_size():
    with pytest.raises(moorage.InputError, match="40,000,000,000 cells needs about"):
        moorage.fit(unreadable(10, 200_000, 200_000))


def test_too_little_scratch_space_is_refused_before_reading(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**6))
    with pytest.raises(moorage.InputError, match=r"GiB of scratch space.*TMPDIR"):
        moorage.fit(unreadable(1000, 500, 1000), method="qr")


@pytest.mark.parametrize("method", METHODS)
def test_two_worker_processes_fit_the_same(method, in_memory, client):
    chunks = {"time": 7} if method in METHODS[::2] else {"lat": 13, "lon": 31}
    assert_same(fit(FIELD.chunk(chunks), method), in_memory[method])


def test_passes_run_on_the_workers_and_read_nothing_again(client, tmp_path):
    def read(chunk):
        (tmp_path / uuid4().hex).touch()
        return chunk

    def processes(data):
        return set(blocks.stack_rows(lambda block: (np.array([os.getpid()]),), data)[0].tolist())

    values = FIELD.chunk(time=60).data
    with matrix.open_matrix(values.map_blocks(read, meta=values._meta), np.arange(2400)) as (data, *_):
        assert processes(data) <= set(client.run(os.getpid).values())
        reads = set(tmp_path.iterdir())
        processes(data)
        assert set(tmp_path.iterdir()) == reads


def test_a_worker_killed_in_the_middle_of_a_fit_changes_nothing(in_memory, client, monkeypatch):
    passes, run = [], WorkerMatrix.run

    def run_and_kill(self, job, take):
        passes.append(job)
        if len(passes) == 9:
            (address, *_) = client.who_has(self._futures[:1])[self._futures[0].key]
            psutil.Process(client.run(os.getpid, workers=[address])[address]).kill()
        run(self, job, take)

    monkeypatch.setattr(WorkerMatrix, "run", run_and_kill)
    design = fit(FIELD.chunk(time=60), "mcc_rss")
    assert len(passes) > 12
    assert_same(design, in_memory["mcc_rss"])
    np.testing.assert_allclose(design.history.objective, in_memory["mcc_rss"].history.objective, rtol=1e-6)


def test_constant_cells_are_left_out_wherever_the_matrix_is_kept(client):
    values = FIELD.values[:20].copy()
    values[:, 20, 30:33] = 0
    order = np.arange(2400)
    with (
        matrix.open_matrix(values, order) as (_, *here),
        matrix.open_matrix(da.from_array(values, 7), order) as (_, *there),
    ):
        assert {1230, 1231, 1232} <= set(here[1]) - set(here[0])
        np.testing.assert_equal(there, here)


def test_a_disk_that_fills_is_named(everything_is_large):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (FIELD.nbytes // 4, limits[1]))
    try:
        with pytest.raises(OSError, match=r"is full; set TMPDIR"):
            moorage.fit(FIELD.chunk(time=50), method="qr")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_address_reaches_the_workers(two_workers):
    assert cluster.active_client() is None
    with cluster.use_scheduler(two_workers.scheduler_address):
        assert cluster.active_client().scheduler.address == two_workers.scheduler_address
    assert cluster.active_client() is None


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(OSError, match="no Dask scheduler answers"), cluster.use_scheduler(address):
            pass


def test_constraints_and_several_variables_work_out_of_core(request):
    field = xr.Dataset({"sst": FIELD, "other": 0.1 * FIELD.roll(time=5)})
    constraints = {"exclude": FIELD["lat"] > FIELD["lat"].median(), "min_spacing_km": 300, "outage": 0.1}
    expected = moorage.fit(field, 4, **constraints)
    request.getfixturevalue("everything_is_large")
    design = moorage.fit(field.chunk(time=50, lon=31), 4, **constraints)
    assert design.sensors.equals(expected.sensors)
