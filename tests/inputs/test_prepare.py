"""The repairs that every field gets, and what they mean for a fit."""

import numpy as np
import pytest
import xarray as xr
from simulated_ocean import centred_on_greenwich, curvilinear, ocean, unstructured

import moorage
from moorage.field.prepare import prepare
from moorage.field.units import convert, split_units, to_celsius


def chosen(field, sensors=5):
    return list(moorage.fit(field, sensors=sensors).sensors.index)


@pytest.mark.parametrize("fill", [999, 999.9, -999, -1000, -9999, 1e20, -9.96921e36, np.inf])
@pytest.mark.parametrize("offset", [0, 273.15])
@pytest.mark.parametrize("lazy", [False, True])
def test_fill_values_become_gaps_and_the_users_array_stays(field, fill, offset, lazy):
    clean = field + offset
    clean[7, 0, 0] = np.nan
    stored = clean.fillna(fill)
    before = stored.copy()
    np.testing.assert_array_equal(prepare(stored.chunk(lat=2, lon=1) if lazy else stored), clean)
    xr.testing.assert_identical(stored, before)


def test_a_fill_value_in_the_attributes_is_honoured(field):
    np.testing.assert_array_equal(prepare(field.fillna(-5).assign_attrs(_FillValue=-5)), field)


@pytest.mark.parametrize("attrs", [{"units": "hPa"}, {}])
def test_999_hectopascals_is_data(field, attrs):
    pressure = (990 + field).round().drop_attrs().assign_attrs(attrs)
    pressure[:, 0, 0] = 999
    np.testing.assert_array_equal(prepare(pressure.fillna(-999)), pressure)


def test_999_in_a_field_that_ranges_over_it_is_data_unless_it_stands_out(field):
    depth = field.copy(data=np.random.default_rng(0).integers(0, 1200, field.shape) + 0.0)
    depth = depth.where(field.notnull())
    assert (depth == 999).any()
    np.testing.assert_array_equal(prepare(depth), depth)
    np.testing.assert_array_equal(
        prepare(depth.where(field.lat > 10, 999)), depth.where((field.lat > 10) & (depth != 999))
    )


def test_wild_faults_and_fahrenheit_are_left_for_the_method(field):
    wild = field * 1.8 + 32 + 50 * np.random.default_rng(0).standard_cauchy(field.shape)
    assert prepare(wild) is wild


def test_fill_values_are_never_learnt(field, design):
    assert chosen(field[:96].fillna(999)) == list(design.sensors.index)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.sortby("lat", ascending=False),
        lambda f: f.transpose("lon", "time", "lat"),
        lambda f: f[::-1].expand_dims(zlev=[0.0]),
        lambda f: f.rename(lat="latitude", lon="longitude", time="valid_time"),
        lambda f: f.assign_coords(time=f.time.dt.strftime("%Y-%m-%d").values),
        centred_on_greenwich,
        curvilinear,
        lambda f: curvilinear(f).rename(TLAT="nav_lat", TLONG="nav_lon"),
    ],
)
def test_the_layout_does_not_change_the_sensors(field, design, change):
    assert chosen(change(field[:96])) == list(design.sensors.index)


@pytest.mark.parametrize("name", ["timestep", "time_step", "step"])
def test_a_counter_of_steps_is_time_and_not_depth(field, name):
    counted = field.assign_coords(time=6 * np.arange(len(field)))
    assert chosen(counted.rename(time=name)) == chosen(counted)


def test_an_unstructured_grid_gives_the_regular_ones_sensors(field):
    layouts = (field, unstructured(field), field.stack(cell=("lat", "lon")))
    assert (
        len({tuple(moorage.fit(layout, sensors=5, weights="equal").sensors.index) for layout in layouts}) == 1
    )


@pytest.mark.parametrize("dropped", [["time"], ["lat", "lon"], ["time", "lat", "lon"]])
def test_a_field_needs_neither_dates_nor_positions(field, dropped):
    bare = field.drop_vars(dropped).rename(lat="y", lon="x")
    design = moorage.fit(bare[:96], sensors=8)
    rebuilt = design.reconstruct(design.sample(bare[96:]))["sst"]
    assert np.nanstd(rebuilt.values - field[96:].values) < 0.15


@pytest.mark.parametrize(
    "times",
    [
        xr.date_range("2000-01-01", periods=120, freq="D"),
        xr.date_range("2000-01-01", periods=120, freq="7D"),
        xr.date_range("1900-01-01", periods=120, freq="YS"),
        xr.date_range("2000-01-01", periods=120, freq="MS", calendar="360_day"),
        np.arange(1900, 2020),
    ],
)
def test_any_time_step_is_rebuilt_on_its_own_times(times):
    field = ocean(times)
    design = moorage.fit(field[:96], sensors=8)
    rebuilt = design.reconstruct(design.sample(field[96:]))["sst"]
    xr.testing.assert_equal(rebuilt.time, field.time[96:])
    assert (rebuilt - field).std() < 0.15


def test_units():
    assert convert(212, "°F", "kelvin") == pytest.approx(373.15)
    assert convert(1013, "mbar", "Pa") == pytest.approx(101300)
    assert convert(35, "1", "PSU") == 35
    with pytest.raises(moorage.InputError, match="psu cannot be converted to degC"):
        convert(35, "psu", "degC")
    assert split_units("TEMPERATURE ( C )") == ("TEMPERATURE", "C")
    assert split_units("Buoy (north)") == ("Buoy (north)", None)


def test_to_celsius_converts_only_temperatures(field):
    kelvin = (field + 273.15).assign_attrs(units="K").chunk()
    assert to_celsius(kelvin).chunks
    xr.testing.assert_allclose(to_celsius(kelvin), field, atol=1e-4)
    assert to_celsius(salt := field.assign_attrs(units="psu")) is salt
