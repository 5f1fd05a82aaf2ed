"""The default solver of MCC_RSS."""

from itertools import combinations, product

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matrices import fit_matrix, low_rank, rebuilt
from mcc_transcription import laplacian, planted_field

import moorage
from moorage.methods.subspace.exchange import Selection
from moorage.methods.subspace.outliers import ANNEALING, Filler, anneal, settle
from moorage.study.noise import corrupt


def misfit(scatter, sensors):
    """What least squares on the sensors leaves."""
    cross = scatter[sensors]
    return np.trace(scatter - cross.T @ np.linalg.solve(cross[:, sensors], cross))


def weighed(data):
    fit = settle(data, anneal(data, ANNEALING), 32, ANNEALING, correntropy=True)
    return fit, Filler(fit, ANNEALING.rank, ANNEALING).fill(data, fit.level, fit.loadings)


def spoilt(data, kind, fraction):
    rng = np.random.default_rng(1)
    hit = rng.random(data.shape[1:] if kind == "snapshots" else data.shape) < fraction
    false = {"zero": 0, "gaps": np.nan}.get(kind, rng.uniform(data.min(), data.max(), data.shape))
    return np.where(hit, false, data).astype("f"), np.broadcast_to(hit, data.shape)


@given(st.integers(0, 2**16), st.integers(1, 6), st.integers(1, 8))
def test_no_single_move_improves_on_the_exchanges(seed, count, modes):
    rng = np.random.default_rng(seed)
    loadings, own, cost = rng.normal(size=(15, modes)), rng.uniform(0.01, 1, 15), rng.random(15)
    scatter, selection = loadings @ loadings.T + np.diag(own), Selection(loadings, own, cost)
    for cell in range(count):
        selection.add(cell)
    list(selection.sweeps(tol=1e-12))
    chosen = list(selection.ranked())
    assert selection.loss == pytest.approx(misfit(scatter, chosen) + cost[chosen].sum())
    assert chosen[0] == min(chosen, key=lambda cell: misfit(scatter, [cell]) + cost[cell])
    for slot, cell in product(range(count), set(range(15)) - set(chosen)):
        moved = [*chosen[:slot], cell, *chosen[slot + 1 :]]
        assert misfit(scatter, moved) + cost[moved].sum() > selection.loss - 1e-8


def test_restarts_reach_the_best_array_where_one_descent_can_miss_it():
    missed = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        loadings, own = rng.normal(size=(14, 4)), rng.uniform(0.1, 1, 14)
        scatter, empty = loadings @ loadings.T + np.diag(own), Selection(loadings, own, np.zeros(14))
        best = set(min(combinations(range(14), 3), key=lambda cells: misfit(scatter, list(cells))))
        assert set(empty.best_start(np.arange(3), 1e-9, 99, rng)) == best
        alone = empty.with_sensors(range(3))
        list(alone.sweeps(1e-9))
        missed += set(alone.sensors) != best
    assert missed


def test_sensors_in_a_pool_are_scored_on_all_cells():
    rng = np.random.default_rng(0)
    whole = Selection(rng.normal(size=(90, 5)), rng.uniform(0.1, 1, 90), rng.random(90))
    pooled = whole.within(np.arange(0, 90, 9)).with_sensors([1, 4])
    np.testing.assert_allclose(pooled.gains()[:10], whole.with_sensors([9, 36]).gains()[::9])


def test_planted_sensors_are_found_from_a_random_start():
    for seed in range(3):
        data, planted = planted_field(seed)
        model = fit_matrix("mcc_rss", data, seed=seed, start="random")
        assert set(model.sensors) == set(planted)
        assert model.history["moved"][-1] >= 4


def test_the_weights_reject_outliers_and_nothing_else():
    clean = low_rank(300, 200, noise=0.1)
    data, hit = spoilt(clean, "zero", 0.2)
    np.testing.assert_array_equal(weighed(data)[1].weights < 0.5, hit)
    assert weighed(clean)[1].weights.min() > 0.5


def test_the_map_solves_the_weighted_equation_27():
    data, _ = spoilt(low_rank(200, 150, rank=8, noise=0.1), "zero", 0.2)
    model, (fit, filled) = fit_matrix("mcc_rss", data, 3), weighed(data)
    readings = (filled.anomalies + fit.level[:, None])[model.sensors]
    regressors, found = np.vstack([np.ones(150), readings]), rebuilt(model, readings)
    for cell in set(range(200)) - set(model.sensors):
        root = np.sqrt(filled.weights[cell] * fit.trust)
        slopes = np.linalg.lstsq((regressors * root).T, data[cell] * root)[0]
        np.testing.assert_allclose(found[cell], slopes @ regressors, atol=2e-3)


@pytest.mark.parametrize("kind", ["zero", "uniform", "snapshots", "gaps"])
def test_a_fifth_of_outliers_costs_little(kind):
    clean, test = np.hsplit(low_rank(300, 260, noise=0.1), [200])

    def error(data):
        model = fit_matrix("mcc_rss", data, 6)
        return np.std(rebuilt(model, test[model.sensors]) - test)

    assert error(spoilt(clean, kind, 0.2)[0]) < 1.15 * error(clean) < 0.15


def test_correntropy_sets_noisy_snapshots_aside():
    data = low_rank(300, 200, noise=0.1)
    data[:, ::10] += np.random.default_rng(1).normal(size=(300, 20)).astype("f")
    trust = weighed(data)[0].trust.reshape(20, 10)
    assert trust[:, 0].max() < 0.01 < 0.5 < trust[:, 1:].min()


def test_the_laplacian_favours_cells_that_read_alike_in_similar_snapshots():
    data = low_rank(noise=0.1)

    def roughness(mu):
        readings = data[fit_matrix("mcc_rss", data, mu=mu).sensors]
        return np.trace(readings @ laplacian(data) @ readings.T)

    assert roughness(mu=1e4) < 0.5 * roughness(mu=0)


def test_on_cobe_it_is_accurate_and_outliers_do_little_harm(real_data):
    field = xr.load_dataset(real_data / "cobe_sst2_npac.nc").sst
    train, test = field[:576], field[576:]

    def error(record):
        design = moorage.fit(record, 10, "mcc_rss", weights="equal")
        miss = design.reconstruct(design.sample(test)).sst - test
        return float(np.sqrt((miss**2).sum(["lat", "lon"]) / (test**2).sum(["lat", "lon"])).mean())

    clean = error(train)
    assert clean <= 0.0200
    assert max(error(corrupt(train, kind, 0.2, snr_db=60)) for kind in ("zero", "uniform")) <= 1.6 * clean


def test_a_cell_is_not_chosen_for_the_smoothness_of_its_filled_gaps():
    same_signal = np.tile(low_rank(100, 200, noise=0), (3, 1))
    same_signal += 0.3 * np.random.default_rng(1).normal(size=(300, 200)).astype("f")
    same_signal[:100][np.random.default_rng(0).random((100, 200)) < 0.7] = np.nan
    assert (fit_matrix("mcc_rss", same_signal, 8).sensors < 100).sum() <= 3
