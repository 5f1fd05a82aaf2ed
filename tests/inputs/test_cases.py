"""Awkward fields, from the file to the rebuilt map."""

import numpy as np
import pytest
import xarray as xr
from dense_model import dense_variance
from simulated_ocean import ocean

import moorage


def rebuilt(design, later):
    return design.reconstruct(design.sample(later))["sst"]


def test_more_sensors_than_snapshots_are_chosen_on_merit(field):
    """By the design's own model. Which array does best in later years is mostly luck, after six maps."""
    design = moorage.fit(field[:6], sensors=12)
    chosen, variance_left = design.model.sensors.tolist(), dense_variance(design, design.weights)
    sea, rng = np.setdiff1d(np.arange(len(design.weights)), chosen[:6]), np.random.default_rng(0)
    for _ in range(50):
        assert variance_left(chosen) < variance_left(chosen[:6] + rng.choice(sea, 6, replace=False).tolist())


def test_more_sensors_than_cells_gives_both_numbers(field):
    with pytest.raises(moorage.InputError, match=r"500.*148"):
        moorage.fit(field, sensors=500)


def test_land_is_never_chosen_and_stays_empty(field, design):
    assert design.sample(field).notnull().all()
    np.testing.assert_array_equal(rebuilt(design, field).isnull(), field.isnull())


def test_gaps_and_a_missing_month_cost_no_cell(field, saved):
    gappy = field[:96].where(np.random.default_rng(0).random(field[:96].shape) > 0.1)
    gappy[40] = np.nan
    result = rebuilt(moorage.fit(moorage.open_field(saved(gappy)), sensors=8), field[96:])
    np.testing.assert_array_equal(result.isnull(), field[96:].isnull())
    assert (result - field).std() < 0.15


def test_a_constant_cell_is_rebuilt_as_that_constant_and_gets_no_sensor(field):
    field[:, -1, :] = -1.8
    design = moorage.fit(field[:96], sensors=8)
    assert design.sensors["lat"].max() < 40
    np.testing.assert_allclose(rebuilt(design, field[96:])[:, -1], -1.8, atol=1e-4)


def test_small_polar_cells_do_not_attract_the_sensor(field):
    # Two bands vary apart from each other. The polar one varies more, but covers far less of the Earth.
    rng = np.random.default_rng(0)
    lat = np.arange(2.5, 90, 5)
    polar, tropical = 1.5 * rng.normal(size=(120, 1, 1)), rng.normal(size=(120, 1, 1))
    values = (
        polar * (lat[:, None] > 70) + tropical * (lat[:, None] < 20) + 0.05 * rng.normal(size=(120, 18, 14))
    )
    bands = xr.DataArray(values, {"time": field.time, "lat": lat, "lon": field.lon}, field.dims, "sst")
    assert moorage.fit(bands, sensors=1).sensors["lat"].item() < 20
    assert moorage.fit(bands, sensors=1, weights="equal").sensors["lat"].item() > 70


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_the_seasonal_cycle_follows_months_since(field, saved, calendar):
    attrs = {"units": "months since 2000-01-01", "calendar": calendar}
    opened = moorage.open_field(saved(ocean().assign_coords(time=("time", np.arange(120) + 0.5, attrs))))
    design = moorage.fit(opened[:96], sensors=3)
    # With no readings, what is left is the seasonal cycle. The record starts in January, this year in April.
    north = design.reconstruct(design.sample(opened[99:111]) * np.nan)["sst"].sel(lat=40).mean("lon")
    np.testing.assert_allclose(
        north - north.mean(), -4 * np.sin(np.radians(40)) * np.cos(np.arange(3, 15) * np.pi / 6), atol=0.35
    )


def test_station_numbers_are_ids_and_find_their_stations(field):
    numbers, places = [46005, 41001, 51004], [10.0, 20, 30]
    coords = {"time": field.time, "buoy": numbers, "lat": ("buoy", places), "lon": ("buoy", places)}
    buoys = xr.DataArray(field.values[:, 0, :3], coords, ("time", "buoy"))
    design = moorage.fit(buoys, sensors=2)
    moved = buoys[:, ::-1].assign_coords(lat=("buoy", places))
    np.testing.assert_array_equal(design.sample(moved), buoys.sel(buoy=design.sensors.index.astype(int)))
