import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import fit_matrix, low_rank
from scipy.linalg import qr
from scipy.optimize import linprog

from moorage.linalg.pivots import pivots
from moorage.linalg.pursuit import basis_pursuit
from moorage.linalg.svd import View, leading_modes

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 8), st.integers(1, 30))
def test_basis_pursuit_finds_the_linear_programme_s_optimum(seed, rows, columns):
    rng = np.random.default_rng(seed)
    atoms = rng.normal(size=(rows, columns))
    atoms[:, -1] = atoms[:, 0]
    targets = np.vstack([rng.normal(size=columns) @ atoms.T, atoms[:, 0], np.zeros(rows)])
    for solution, target in zip(basis_pursuit(atoms, targets), targets, strict=True):
        best = linprog(np.ones(2 * columns), A_eq=np.hstack([atoms, -atoms]), b_eq=target).fun
        np.testing.assert_allclose(atoms @ solution, target, atol=1e-8)
        assert np.abs(solution).sum() == pytest.approx(best, abs=1e-6)


@given(seeds, st.integers(1, 10))
def test_pivots_are_lapack_s(seed, count):
    rows = np.random.default_rng(seed).normal(size=(50, count))
    assert pivots(rows, count) == list(qr(rows.T, pivoting=True)[2][:count])


@pytest.mark.parametrize("snapshots", [200, 1500])
@pytest.mark.parametrize("centred", [False, True])
def test_leading_modes_are_the_svd_s(snapshots, centred):
    data = low_rank(300, snapshots, rank=8) + np.float32(273)
    values = data.astype(float)
    expected = np.linalg.svd(values - centred * values.mean(axis=1, keepdims=True), full_matrices=False)[0]
    found = leading_modes(data, 6, View(centred)).patterns
    np.testing.assert_allclose(np.abs(found.T @ expected[:, :6]), np.eye(6), atol=1e-4)


def test_modes_stop_at_the_rank():
    assert leading_modes(low_rank(rank=3, noise=0), 10, View()).patterns.shape[1] == 4


@pytest.mark.parametrize("method", ["qr", "mcc_rss"])
def test_a_long_record_needs_no_snapshots_squared_memory(method, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    data, options = low_rank(64, 8000), {"max_iter": 2} if method == "mcc_rss" else {}
    fit_matrix(method, data[:, :50].copy(), **options)
    tracemalloc.start()
    fit_matrix(method, data, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2
