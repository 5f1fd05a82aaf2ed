from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matrices import awkward_field, fit_matrix, low_rank, problem_of, rebuilt

import moorage
from moorage.field.clock import Clock, clock_of
from moorage.methods import find_method, parse_options
from moorage.methods.regression import find_scaling

WITH_SENSORS = ["qr", "pod", "rs", "sr", "random_regression", "mcc_rss", "mse_rss"]
ALL = [*WITH_SENSORS, "climatology"]


def pysensors_choice(data, count):
    import pysensors

    basis = pysensors.basis.SVD(count, algorithm="arpack", random_state=0)
    return (
        pysensors.SSPOR(basis, n_sensors=count).fit(data.T.astype(float), quiet=True).get_selected_sensors()
    )


def test_qr_picks_the_sensors_that_pysensors_picks():
    data = low_rank(rank=12) + np.float32(273)
    np.testing.assert_array_equal(fit_matrix("qr", data, 8).sensors, pysensors_choice(data, 8))


def test_qr_matches_pysensors_on_real_data(real_data):
    values = xr.load_dataset(real_data / "ersst_v3b_npac.nc").sst.values
    flat = values.reshape(len(values), -1)
    data = np.ascontiguousarray(flat[:, np.isfinite(flat[0])].T, np.float32)
    np.testing.assert_array_equal(fit_matrix("qr", data, 10).sensors, pysensors_choice(data, 10))


def test_each_qr_sensor_beyond_the_modes_adds_most_to_the_determinant():
    data = low_rank(40, 30)
    sensors = list(fit_matrix("qr", data, 7, modes=3).sensors)
    modes = np.linalg.svd(data.astype(float))[0][:, :3]
    for count in range(3, 7):
        trials = {cell: modes[[*sensors[:count], cell]] for cell in range(40) if cell not in sensors[:count]}
        assert sensors[count] == max(trials, key=lambda cell: np.linalg.det(trials[cell].T @ trials[cell]))


@pytest.mark.parametrize("method", ["qr", "rs", "pod"])
def test_modal_methods_are_least_squares_on_the_svd(method):
    data, test = np.hsplit(low_rank(snapshots=80, noise=0.2).astype(float), [60])
    model = fit_matrix(method, data.astype("f"), 6, modes=4)
    mean = data.mean(axis=1, keepdims=True) * (method == "pod")
    modes = np.linalg.svd(data - mean)[0][:, :4]
    expected = mean + modes @ np.linalg.lstsq(modes[model.sensors], (test - mean)[model.sensors])[0]
    np.testing.assert_allclose(rebuilt(model, test[model.sensors]), expected, atol=1e-3)


def test_qr_can_remove_the_mean_first():
    data = low_rank(rank=12)
    anomalies = data - data.mean(axis=1, keepdims=True)
    model = fit_matrix("qr", data, 8, mean="removed")
    np.testing.assert_array_equal(model.sensors, pysensors_choice(anomalies, 8))
    np.testing.assert_allclose(model.offset, data.mean(axis=1), rtol=1e-6)


def test_random_regression_is_equation_28_on_normalised_data():
    data, test = np.hsplit(low_rank(snapshots=80, noise=0.2), [60])
    model, zero = fit_matrix("random_regression", data), find_scaling(data).zero
    X = data.astype(float) - zero
    Y = X[model.sensors]
    expected = zero + X @ Y.T @ np.linalg.pinv(Y @ Y.T) @ (test[model.sensors] - zero)
    np.testing.assert_allclose(rebuilt(model, test[model.sensors]), expected, atol=1e-3)


def test_sr_recognises_a_training_snapshot():
    data = np.random.default_rng(0).normal(size=(100, 30)).astype("f")
    model = fit_matrix("sr", data, 20)
    np.testing.assert_allclose(rebuilt(model, data[model.sensors]), data, atol=1e-4)


@pytest.mark.parametrize("method", WITH_SENSORS)
def test_absent_readings_are_inferred_and_none_gives_the_mean(method):
    data = low_rank(noise=0)
    model = fit_matrix(method, data, 10)
    readings = data[model.sensors].copy()
    readings[2, :] = readings[5, ::2] = readings[:, 0] = np.nan
    field = rebuilt(model, readings)
    np.testing.assert_allclose(field[:, 0], data.mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(field[:, 1:], data[:, 1:], atol=0.02)


def _gappy():
    data = low_rank()
    data[np.random.default_rng(0).random(data.shape) < 0.4] = np.nan
    data[:, 7], data[:, 0] = np.nan, 15
    return data


HARD_CASES = {
    "gaps": (_gappy(), 5),
    "constant cells": (np.vstack([np.full((100, 60), np.float32(-1.8)), low_rank(20)]), 5),
    "constant field": (np.full((30, 20), np.float32(4)), 3),
    "all zero": (np.zeros((30, 20), "f"), 3),
    "more sensors than snapshots": (low_rank(snapshots=4), 9),
    "one snapshot": (low_rank(snapshots=1), 2),
    "a sensor in every cell": (low_rank(7), 7),
    "one cell": (low_rank(1), 1),
    "long record": (low_rank(9, 1500), 3),
    "tiny values": (low_rank() * np.float32(1e-12), 5),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("method", "options"),
    [(method, {}) for method in WITH_SENSORS]
    + [(method, {"solver": "printed", "max_iter": 10}) for method in ("mcc_rss", "mse_rss")],
)
@pytest.mark.parametrize("case", HARD_CASES)
def test_hard_cases_give_distinct_sensors_and_a_sane_field(method, options, case):
    data, count = HARD_CASES[case]
    model = fit_matrix(method, data, count, **options)
    assert len(set(model.sensors)) == count
    field = rebuilt(model, data[model.sensors, :40])
    assert np.isfinite(field).all()
    if method not in ("rs", "pod"):  # a square system at random sensors can be as bad as it likes
        assert np.nanmedian(np.abs(field - data[:, :40])) <= 0.3 * np.nanmax(np.abs(data))


@pytest.mark.parametrize("method", ALL)
def test_a_sweep_gives_what_lone_fits_give(method):
    data, requests = low_rank(noise=0.2), [(3, 0), (40, 0), (3, 1)]
    given = {"max_iter": 5} if "rss" in method else {}
    swept = find_method(method).load().sweep(problem_of(data), requests, parse_options(method, given))
    for (count, seed), model in zip(requests, swept, strict=True):
        alone = fit_matrix(method, data, count, seed, **given)
        for field in fields(model):
            np.testing.assert_equal(getattr(model, field.name), getattr(alone, field.name))


@pytest.mark.parametrize("method", ALL)
def test_a_saved_design_rebuilds_the_same_field(method, tmp_path):
    field = awkward_field()
    design = moorage.fit(field, 4, method)
    design.save(tmp_path / "design.nc")
    readings = design.sample(field)
    xr.testing.assert_equal(
        moorage.load(tmp_path / "design.nc").reconstruct(readings), design.reconstruct(readings)
    )


def test_climatology_is_the_monthly_median_and_has_no_sensors():
    field = awkward_field()
    design = moorage.fit(field, 10, "climatology")
    expected = field.groupby("time.month").median().sel(month=field.time.dt.month)
    assert len(design.sensors) == 0
    result = design.reconstruct(design.sample(field)).sst
    np.testing.assert_allclose(result.where(expected.notnull()), expected, rtol=1e-6)


@pytest.mark.parametrize("step", ["D", "6h"])
def test_climatology_follows_the_season_smoothly_at_short_steps(step):
    clock = clock_of(pd.date_range("2001", "2003", freq=step).values)
    data = np.sin(2 * np.pi * clock.years)[None].astype("f")
    model = fit_matrix("climatology", data, clock=clock)
    assert np.abs(rebuilt(model, data[:0], clock) - data).max() < 0.06


@pytest.mark.parametrize(
    "clock", [Clock.undated(60), clock_of(pd.date_range("1950", periods=60, freq="YS").values)]
)
def test_climatology_without_seasons_is_the_median(clock):
    data = low_rank()
    field = rebuilt(fit_matrix("climatology", data, clock=clock), data[:0, :12], Clock.monthly(12))
    np.testing.assert_allclose(field, np.tile(np.median(data, axis=1)[:, None], 12), rtol=1e-6)
