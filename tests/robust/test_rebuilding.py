from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from simulated_fields import coverage, rebuild, rmse, smooth_field

import moorage
from moorage.study.noise import corrupt, corrupt_readings

FIELD = smooth_field(540)
TRAIN, TEST = FIELD[:360], FIELD[360:]


@pytest.fixture(scope="module")
def design():
    return moorage.fit(TRAIN, 10)


@pytest.mark.parametrize("faults", [0, 0.4])
def test_error_bars_cover(faults):
    design = moorage.fit(corrupt(TRAIN, "uniform", faults), 10)
    assert 0.92 < coverage(rebuild(design, TEST), TEST) < 0.99


def test_the_expected_error_falls_with_each_sensor_and_comes_true():
    design = moorage.fit(TRAIN, 10, instrument_noise=0)
    errors = design.expected_error["error"]
    assert (errors.diff().dropna() < 0).all()
    readings = design.sample(TEST)
    for count in (3, 6, 10):
        actual = np.sqrt(((design.reconstruct(readings[:, :count])["sst"] - TEST) ** 2).mean())
        assert actual == pytest.approx(errors[count], rel=0.25)


def test_a_missing_reading_widens_every_error_bar(design):
    whole, short = rebuild(design, TEST), design.reconstruct(design.sample(TEST)[:, 1:])
    assert short["sst_std"].mean() > 1.02 * whole["sst_std"].mean()
    # Each bar does so for a field of given liveliness, which the missing reading also told of.
    prior = design.model.prior
    prior = replace(prior, calibration=replace(prior.calibration, surprise=None))
    given = replace(design, model=replace(design.model, prior=prior))
    whole, short = rebuild(given, TEST), given.reconstruct(design.sample(TEST)[:, 1:])
    assert (short["sst_std"] >= whole["sst_std"] - 1e-5).all()


def test_with_no_reading_it_gives_the_climatology(design):
    out = design.reconstruct(design.sample(TEST) * np.nan)
    monthly = TRAIN.groupby("time.month").mean().sel(month=TEST["time"].dt.month)
    assert abs(out["sst"] - monthly).mean() < 0.1  # its cycle is shrunk, and it has a slight trend
    assert coverage(out, TEST) > 0.92


def test_a_spiked_reading_is_set_aside(design):
    readings = design.sample(TEST)
    spiked = corrupt_readings(readings, spiked=1)
    out, bad = design.reconstruct(spiked), abs(spiked - readings).values > 1
    assert out["flagged"].values[bad].mean() > 0.95
    assert out["flagged"].values[~bad].mean() < 0.01
    xr.testing.assert_allclose(out["sst"], design.reconstruct(spiked.where(~out["flagged"].values))["sst"])


def test_impossible_readings_cannot_outvote_the_rest(design):
    readings = design.sample(TEST)
    readings[0, :6] = 0
    assert design.reconstruct(readings)["flagged"][0].values.tolist() == [True] * 6 + [False] * 4


def test_an_extreme_that_the_sensors_agree_on_is_kept(design):
    monthly = TRAIN.groupby("time.month").mean().sel(month=TEST["time"].dt.month, drop=True)
    extreme = (monthly + 3 * (TEST - monthly)).rename("sst")
    assert rebuild(design, extreme)["flagged"].mean() < 0.03


def test_sensors_beyond_the_snapshots_still_lower_the_error():
    errors = [rmse(moorage.fit(TRAIN[:12], count), TEST) for count in (6, 30)]
    assert errors[1] < errors[0]


def test_too_short_a_record_is_refused():
    with pytest.raises(ValueError, match="at least 4 snapshots"):
        moorage.fit(TRAIN[:2], 2)


def test_cobe_benchmark(real_data):
    field = xr.load_dataset(real_data / "cobe_sst2_npac.nc")["sst"]
    train, test, errors = field[:576], field[576:], []
    for record in (train, corrupt(train, "zero", 0.4, snr_db=60), corrupt(train, "drift", 0.1)):
        design = moorage.fit(record, weights="equal")
        out = rebuild(design, test)
        errors.append(
            float(
                np.sqrt(((out["sst"] - test) ** 2).sum(["lat", "lon"]) / (test**2).sum(["lat", "lon"])).mean()
            )
        )
        assert 0.92 < coverage(out, test) < 0.98
        assert not rebuild(design, field.sel(time=slice("1997-05", "1998-05")))["flagged"].any()
    assert errors[0] < 0.0185
    assert errors[1] < 1.05 * errors[0]
    assert errors[2] < 1.15 * errors[0]


def test_more_sensors_than_snapshots_do_not_promise_a_perfect_field():
    design = moorage.fit(TRAIN[:4], 5)
    assert design.sensors["expected_error"].iloc[-1] > 0.7 * rmse(design, TEST)
