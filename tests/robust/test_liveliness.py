"""Error bars that follow how lively the readings show the field to be."""

import numpy as np
import pytest
import xarray as xr
from simulated_fields import coverage, living_ocean, moored, rebuild

import moorage
from moorage.gaussian.algebra import precision_of
from moorage.gaussian.liveliness import squared_surprises
from moorage.gaussian.settings import DEFAULT_MODEL

FIELD = living_ocean(600)
TRAIN, TEST = FIELD[:456], FIELD[456:]
USUAL = TRAIN.groupby("time.month").mean().sel(month=TEST["time"].dt.month, drop=True)


def scaled(times):
    return (USUAL + times * (TEST - USUAL)).transpose(*TEST.dims).rename("sst").assign_attrs(TEST.attrs)


@pytest.fixture(scope="module")
def design():
    return moorage.fit(TRAIN, 12)


def test_a_surprise_is_a_reading_less_its_regression_on_the_others():
    rng = np.random.default_rng(0)
    covariance, values = np.cov(rng.standard_normal((4, 9))), rng.standard_normal((3, 4))
    for one, squares in enumerate(squared_surprises(precision_of(covariance), values).T):
        rest = np.arange(4) != one
        slopes = np.linalg.solve(covariance[rest][:, rest], covariance[rest, one])
        variance = covariance[one, one] - slopes @ covariance[rest, one]
        np.testing.assert_allclose(squares, (values[:, one] - values[:, rest] @ slopes) ** 2 / variance, 1e-5)


@pytest.mark.parametrize("times", [0.7, 1, 1.5])
def test_the_bars_hold_in_calmer_and_livelier_years(design, times):
    """Fixed bars would cover 99.5% of the calm years, and 81% of the lively ones."""
    out = rebuild(design, scaled(times))
    assert 0.92 < coverage(out, scaled(times)) < 0.99
    assert float(out["widening"].mean()) == pytest.approx(times, rel=0.2)


def test_a_stormy_stretch_gets_wider_bars_than_the_rest(design):
    stormy = xr.DataArray(abs(np.arange(len(TEST)) - 70) < 10, {"time": TEST["time"]})
    widening = rebuild(design, scaled(1 + stormy))["widening"]
    assert widening[stormy].mean() > 1.2 * widening[~stormy].mean()


def test_the_readings_own_errors_are_no_liveliness(design):
    out = design.reconstruct(moored(design.sample(TEST), 0.6))
    assert float(out["widening"].mean()) == pytest.approx(1, abs=0.1)


def test_each_level_has_its_own():
    depth = xr.DataArray([5.0, 500.0], dims="depth", name="depth")
    deep = living_ocean(600, seed=4)
    design = moorage.fit(xr.concat([TRAIN, deep[:456]], depth), 12)
    usual, lively = (
        rebuild(design, xr.concat([scaled(times), deep[456:]], depth))["sst_std"].mean(["time", "lat", "lon"])
        for times in (1, 1.5)
    )
    np.testing.assert_allclose(lively / usual, [1.5**DEFAULT_MODEL.level_weight, 1], rtol=0.1)


def test_with_no_memory_no_other_snapshot_has_any_say(design):
    readings = design.sample(scaled(1.5))
    whole, part = (design.reconstruct(some, 0, memory="none") for some in (readings, readings[40:43]))
    xr.testing.assert_allclose(part["sst_std"], whole["sst_std"][40:43])


def test_a_level_that_repeats_another_hides_no_surprise():
    depth = xr.DataArray([1.0, 5.0, 10.0], dims="depth", name="depth")
    design, lively = moorage.fit(xr.concat([TRAIN] * 3, depth), 12), xr.concat([scaled(1.5)] * 3, depth)
    out = rebuild(design, lively)
    assert float(out["widening"].mean()) == pytest.approx(1.5, rel=0.2)
    assert coverage(out, lively) > 0.92
