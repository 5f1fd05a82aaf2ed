import numpy as np
import pytest
import xarray as xr
from simulated_fields import rebuild, rmse, smooth_field

import moorage
from moorage.study.noise import corrupt

FIELD = smooth_field(420, (24, 40))
TRAIN, TEST = FIELD[:300], FIELD[300:]


@pytest.fixture(scope="module")
def clean():
    return moorage.fit(TRAIN, 6)


def test_clean_data_is_trusted(clean):
    assert clean.distrust["cell"].mean() < 0.002


@pytest.mark.parametrize("kind", ["zero", "uniform", "missing"])
def test_scattered_faults_do_not_hurt(clean, kind):
    design = moorage.fit(corrupt(TRAIN, kind, 0.4, snr_db=60), 6)
    assert rmse(design, TEST) < 1.08 * rmse(clean, TEST)
    assert design.distrust["cell"].mean() == pytest.approx(0 if kind == "missing" else 0.4, abs=0.05)


@pytest.mark.parametrize("kind", ["stuck", "drift", "patch", "snapshots", "fahrenheit"])
def test_lasting_faults_do_not_hurt(clean, kind):
    # Keeping every true event is worth up to a quarter more error from the faults that most resemble one.
    cost = 1.25 if kind in ("drift", "patch") else 1.15
    assert rmse(moorage.fit(corrupt(TRAIN, kind, 0.1), 6), TEST) < cost * rmse(clean, TEST)


def test_a_short_record_survives_faults():
    plain, spoilt = (moorage.fit(part, 6) for part in (TRAIN[:42], corrupt(TRAIN[:42], "uniform", 0.4)))
    assert rmse(spoilt, TEST) < 1.25 * rmse(plain, TEST)


def test_distrust_names_the_cell_and_the_snapshot():
    spoilt = TRAIN.copy()
    spoilt[100:160, 7, 9] = spoilt[100:160, 7, 9] * 1.8 + 32
    spoilt[20] = np.random.default_rng(0).uniform(10, 30, spoilt.shape[1:])
    distrust = moorage.fit(spoilt, 6).distrust
    assert distrust["cell"][7, 9] == pytest.approx(0.2, abs=0.02)
    assert np.sort(distrust["cell"].values.ravel())[-2] < 0.03
    assert np.flatnonzero(distrust["snapshot"] > 0.1).tolist() == [20]


@pytest.mark.parametrize("spoil", [lambda month: 0 * month, lambda month: 1.8 * month + 32])
def test_months_filled_with_zero_or_in_another_unit_are_dropped(clean, spoil):
    spoilt = TRAIN.copy()
    spoilt[::17] = spoil(spoilt[::17])
    design = moorage.fit(spoilt, 6)
    assert design.distrust["snapshot"][::17].min() > 0.95
    assert rmse(design, TEST) < 1.05 * rmse(clean, TEST)


def test_zeros_among_anomalies_are_found():
    anomalies = (FIELD - FIELD.mean("time")).assign_attrs(units="m s-1")
    plain, spoilt = (
        moorage.fit(part, 6) for part in (anomalies[:300], corrupt(anomalies[:300], "zero", 0.4))
    )
    assert rmse(spoilt, anomalies[300:]) < 1.1 * rmse(plain, anomalies[300:])


@pytest.mark.parametrize("floor", [16.0, 22.0])
def test_a_floor_such_as_ice_or_no_rain_is_true(floor):
    assert moorage.fit(TRAIN.clip(min=floor), 6).distrust["cell"].mean() < 0.01


def test_a_true_extreme_is_trusted():
    event = TRAIN.copy()
    event[150:156] += 4 * np.exp(-(((event["lon"] - 200) / 24) ** 2) - ((event["lat"] - 20) / 16) ** 2)
    assert moorage.fit(event, 6).distrust["snapshot"][150:156].max() < 0.05


def test_cells_in_no_order_are_not_taken_for_neighbours(clean):
    order = np.random.default_rng(0).permutation(FIELD[0].size)
    shuffled = xr.DataArray(
        FIELD.values.reshape(len(FIELD), -1)[:, order], {"time": FIELD["time"]}, ("time", "station"), "sst"
    )
    design = moorage.fit(corrupt(shuffled[:300], "uniform", 0.2), 6)
    assert rmse(design, shuffled[300:]) < 1.1 * rmse(clean, TEST)


@pytest.mark.parametrize(("patterns", "sensors"), [(3, 3), (5, 10), (14, 14)])
def test_a_noise_free_field_is_rebuilt_almost_exactly(patterns, sensors):
    field = smooth_field(200, patterns=patterns, noise=0)
    design = moorage.fit(field[:150], sensors)
    assert rmse(design, field[150:]) < 0.01  # the anomalies are about 0.7
    assert not rebuild(design, field[150:])["flagged"].any()


def test_a_rough_undated_noise_free_field_is_rebuilt_almost_exactly():
    rng = np.random.default_rng(0)
    field = xr.DataArray(
        rng.standard_normal((160, 6)) @ rng.standard_normal((6, 300)), dims=("time", "cell"), name="x"
    )
    assert rmse(moorage.fit(field[:120], 6), field[120:]) < 0.002


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_the_size_of_the_unit_does_not_matter(clean, factor):
    design = moorage.fit((TRAIN * factor).assign_attrs(units="1"), 6)
    assert list(design.sensors.index) == list(clean.sensors.index)
    np.testing.assert_allclose(
        design.sensors["expected_error"], factor * clean.sensors["expected_error"], rtol=1e-4
    )


def test_a_constant_field_is_that_constant():
    field = xr.full_like(TRAIN[:36], 7.25)
    assert (rebuild(moorage.fit(field, 3), field)["sst"] == 7.25).all()


def test_coarse_rounding_is_not_a_fault():
    assert moorage.fit(TRAIN.round(), 6).distrust["cell"].mean() < 0.002


def test_a_lake_is_not_repaired_into_the_sea_around_it():
    field = FIELD[:200].copy()
    field[:, 3, 4] -= 15
    out = rebuild(moorage.fit(corrupt(field[:150], "uniform", 0.3), 6), field[150:])
    assert abs(out["sst"] - field[150:])[:, 3, 4].mean() < 0.5


def test_a_cell_that_was_seen_once_has_a_wide_error_bar():
    spoilt = TRAIN.copy()
    spoilt[1:, 5, 5] = np.nan
    out = rebuild(moorage.fit(spoilt, 6), TEST).isel(lat=5, lon=5)
    assert (abs(out["sst"] - TEST[:, 5, 5]) < 1.96 * out["sst_std"]).mean() > 0.9
