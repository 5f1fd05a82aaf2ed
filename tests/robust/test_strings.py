"""Moorings with instruments at several depths, whose errors and faults may run down the whole string."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from simulated_fields import coverage, eddies, error, living_ocean, moored

import moorage
from moorage.gaussian.planning.planned import PlannedReadings

DEPTH = xr.DataArray([1.0, 10.0, 25.0], dims="depth", name="depth", attrs={"units": "m"})
TOP = living_ocean(600)
LEVELS = len(DEPTH)


def mixed_layer(top):
    return xr.concat([top] * LEVELS, DEPTH).transpose("time", ...)


def down_the_string(readings, of):
    """The same values at every depth of `of`, which are the readings of a mixed layer."""
    return of.copy(data=np.repeat(readings.values, LEVELS, axis=1))


TRAIN, TEST = mixed_layer(TOP[:456]), mixed_layer(TOP[456:])


@pytest.fixture(scope="module")
def design():
    return moorage.fit(TRAIN, 12)


@pytest.fixture(scope="module")
def surface(design):
    """The same moorings with their top instruments alone."""
    return moorage.fit(TOP[:456], 0, existing=design.sensors[["lat", "lon"]].reset_index(names="name"))


@pytest.fixture(scope="module")
def at_surface(surface):
    return moored(surface.sample(TOP[456:]), 0.4)


@pytest.fixture(scope="module")
def readings(design, at_surface):
    return down_the_string(at_surface, design.sample(TEST))


@pytest.fixture(scope="module")
def unlike():
    """A design whose levels are the less alike the further apart they are, and the record that it learnt."""
    other = living_ocean(600, seed=5)
    field = xr.concat([np.cos(turn) * TOP + np.sin(turn) * other for turn in (0, 0.4, 1.3)], DEPTH)
    return moorage.fit(field.transpose("time", ...), 5), field


def test_depths_that_agree_in_their_error_are_not_taken_for_perfect(design, readings, surface, at_surface):
    out, alone = design.reconstruct(readings), surface.reconstruct(at_surface)
    assert float(out["reading_error"].median()) == pytest.approx(0.4, rel=0.25)
    assert error(out, TEST) < 1.05 * error(alone, TOP[456:])
    assert 0.92 < coverage(out, TEST) < 0.99


def test_errors_that_are_each_instruments_own_average_out(design, readings):
    out = design.reconstruct(moored(design.sample(TEST), 0.4))
    assert error(out, TEST) < 0.9 * error(design.reconstruct(readings), TEST)
    assert coverage(out, TEST) > 0.92


def test_a_plan_promises_little_more_for_instruments_that_repeat_each_other(design, surface):
    deep, top = (plan.expected_error["error"] for plan in (design, surface))
    assert deep[12] / deep[0] == pytest.approx(top[12] / top[0], rel=0.1)


@pytest.mark.parametrize("instruments", [[4], [3, 4, 5]], ids=["one instrument", "the whole mooring"])
def test_a_spike_is_set_aside(design, readings, instruments):
    spiked = readings.copy()
    spiked[70, instruments] += 5
    assert np.argwhere(design.reconstruct(spiked)["flagged"].values).tolist() == [
        [70, at] for at in instruments
    ]


def test_a_spike_that_only_the_other_depths_can_show(design, readings):
    lone = readings.where(xr.DataArray(np.arange(readings.shape[1]) < LEVELS, dims="sensor"))
    lone[70, 1] += 2
    assert np.argwhere(design.reconstruct(lone)["flagged"].values).tolist() == [[70, 1]]


def test_a_bias_of_the_whole_mooring_is_named(design, readings):
    biased = readings.copy()
    biased[50:, 3:6] += 3
    assert np.flatnonzero(design.reconstruct(biased)["status"] == "biased").tolist() == [3, 4, 5]


def test_layers_are_as_alike_as_the_records_changes(unlike):
    design, field = unlike
    changes = (field.groupby("time.month") - field.groupby("time.month").mean()).diff("time")
    patterns = design.model.prior.layer_patterns
    expected = np.corrcoef(changes.transpose("depth", ...).values.reshape(LEVELS, -1))
    np.testing.assert_allclose(patterns @ patterns.T, expected, atol=0.05)


@given(deep=st.floats(0, 1))
def test_the_errors_correlation_is_one(unlike, deep):
    correlation = unlike[0].model.array.error_correlation.varying(deep)
    np.testing.assert_allclose(correlation.diagonal(), 1)
    assert np.linalg.eigvalsh(correlation).min() > -1e-9


def test_a_search_sees_the_same_string_by_both_of_its_routes(unlike):
    planned = PlannedReadings(unlike[0].model.array, None)
    for string, block in zip(
        np.arange(len(planned)).reshape(-1, LEVELS), planned.within(LEVELS), strict=True
    ):
        np.testing.assert_allclose(block, planned.between(string, string), rtol=1e-5)


def test_tao_is_rebuilt_as_well_from_a_mixed_layer_as_from_its_surface(real_data):
    field = moorage.open_field(real_data / "cobe_sst2_tpac.nc", region=(-12, 12, 130, -80)).load()
    train, test = field.sel(time=slice("1992")), field.sel(time=slice("1993", "1997"))
    daily = pd.read_csv(real_data / "tao_sst_daily.csv", index_col=0, parse_dates=True)["1993":"1997"]
    daily = daily.iloc[:, ::3].dropna(axis=1, how="all")
    sites = (
        pd.read_csv(real_data / "tao_positions.csv", index_col=0).loc[daily.columns].reset_index(names="name")
    )
    alone = moorage.evaluate(moorage.fit(train, 0, existing=sites), test, daily)
    design = moorage.fit(mixed_layer(train), 0, existing=sites)
    strings = daily[design.channels["sensor"]].set_axis(design.channels.index, axis=1)
    scores = moorage.evaluate(design, mixed_layer(test), strings)
    assert scores["rmse"].max() < 1.05 * alone["rmse"].item()
    assert scores["coverage"].min() > 0.92


@pytest.fixture(scope="module")
def eddying():
    """Maps of a short record of eddies that fill the mixed layer, with the mean of one column."""
    field = mixed_layer(eddies())
    design = moorage.fit(field[:-10], 6)
    assert design.model.prior.locality.kernel_share
    column = xr.zeros_like(field[0].drop_vars("time"))
    column[:, 3, 4] = 1 / LEVELS
    return design.reconstruct(design.sample(field[-10:]), indices={"column": column}, members=400)


def test_the_error_of_a_mixed_layers_mean_does_not_average_out_over_its_levels(eddying):
    np.testing.assert_allclose(eddying["column_std"], eddying["u_std"][:, 0, 3, 4], rtol=0.1)


def test_members_agree_with_the_error_of_a_sum_over_depth(eddying):
    spread = eddying["u_members"][..., 3, 4].mean("depth").std("member")
    assert float((spread / eddying["column_std"]).mean()) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("value", [4.0, np.nan], ids=["constant", "empty"])
def test_a_level_that_never_varies_changes_nothing_at_the_others(value):
    field = mixed_layer(TOP[:240]).copy()
    field[:, 1] = value
    errors = []
    for levels in (field, field[:, ::2]):
        design = moorage.fit(levels[:200], 4)
        out = design.reconstruct(moored(design.sample(levels[200:]), 0.3))
        errors.append(error(out, field[200:, ::2]))
    assert errors[0] == pytest.approx(errors[1], rel=0.01)
