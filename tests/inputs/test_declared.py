"""What gridded files declare of their depths, positions, times, units and gaps."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_ocean import curvilinear, ocean, with_depths

import moorage
from moorage import InputError, open_field
from moorage.field.fills import without_fills
from moorage.field.units import convert


@pytest.fixture
def short():
    return ocean()[:6]


@pytest.mark.parametrize(
    ("levels", "attrs"),
    [
        ([500, 10000, 50000], {"units": "centimeters"}),
        ([0.005, 0.1, 0.5], {"units": "km"}),
        ([5, 101, 504], {"units": "decibars"}),
        ([-5, -100, -500], {"units": "m", "positive": "up"}),
    ],
)
def test_depth_is_metres_below_the_surface(short, saved, levels, attrs):
    deep = with_depths(short, (5.0, 100.0, 500.0))
    path = saved(deep.assign_coords(depth=("depth", levels, attrs)).rename(depth="lev"))
    for index, depth in [(0, 0), (0, 5), (1, 100), (2, 500)]:
        np.testing.assert_array_equal(open_field(path, depth=depth), deep[:, index])
    design = moorage.fit(deep[:, 1:], sensors=1)
    np.testing.assert_array_equal(design.sample(open_field(path, depth="all")), design.sample(deep))


@pytest.mark.parametrize(
    ("name", "levels", "top"),
    [
        ("s_rho", ("s_rho", [-0.9, -0.5, -0.1], {"standard_name": "ocean_s_coordinate_g2"}), 2),
        ("s_rho", None, 2),
        ("siglay", (("siglay", "lat"), np.outer([-0.1, -0.5, -0.9], np.ones(11))), 0),
        ("lev", ("lev", [1, 2, 3]), 0),
        ("z", None, 0),
    ],
)
def test_levels_without_depths_give_the_top_or_a_reason(short, saved, name, levels, top):
    deep = with_depths(short, (5.0, 100.0, 500.0)).drop_vars("depth").rename(depth=name)
    path = saved(deep if levels is None else deep.assign_coords({name: levels}))
    np.testing.assert_array_equal(open_field(path, depth=0), deep[:, top])
    with pytest.raises(InputError, match="not depths in metres"):
        open_field(path, depth=1)
    with pytest.raises(InputError, match="0 for the top one"):
        open_field(path)


def test_a_variables_own_coordinates_and_areas_count(short, saved):
    pop = curvilinear(short)
    areas = np.random.default_rng(0).uniform(1, 9, pop.shape[1:])
    data = pop.assign_coords(ULAT=pop.TLAT + 2.5, ULONG=pop.TLONG + 2.5).to_dataset()
    data["weights"] = (pop.dims[1:], areas)
    data.sst.attrs["cell_measures"], data.sst.encoding["coordinates"] = "area: weights", "ULONG ULAT"
    data["other"] = data.weights * 0
    path = saved(data)
    for field in (open_field(path), xr.load_dataset(path)):
        design = moorage.fit(field, sensors=1, method="qr")
        assert design.sensors.lat.item() % 5 == 2.5
        own = areas.ravel()[design.grid.site]
        np.testing.assert_allclose(design.weights / design.weights.sum(), own / own.sum())


def test_rotated_degrees_are_never_taken_for_geographic_ones(short, saved):
    axes = {"lat": ("lat", short.lat.values - 20, {"standard_name": "grid_latitude"})}
    axes["lon"] = ("lon", short.lon.values - 180, {"standard_name": "grid_longitude"})
    rotated = short.assign_coords(axes)
    assert moorage.fit(rotated, sensors=1, method="qr").sensors.lat.isna().all()
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    data = rotated.assign_attrs(grid_mapping="pole").to_dataset()
    data["pole"] = ((), 0, {"grid_mapping_name": "rotated_latitude_longitude", **pole})
    origin = open_field(saved(data)).sel(lat=0, lon=0)
    assert (origin.lat_true, origin.lon_true) == pytest.approx((90 - 39.25, 180 - 162))


@pytest.mark.parametrize(
    ("values", "attrs", "last"),
    [
        ([15, 45], {"units": "days since 0001-01-01", "calendar": "THIRTY_DAY_MONTHS"}, "0001-02-16"),
        ([366, 1096.485], {"units": "hour since 0000-01-01 00:00:00"}, "0000-02-15"),
        ([0, 2], {"units": "weeks since 1990-01-01"}, "1990-01-15"),
        ([0, 13], {"units": "months since 1-Jan-1960"}, "1961-02-01"),
        ([0, 31], {"units": "DAYS since 15-JAN-1901 00:00:00"}, "1901-02-15"),
    ],
)
def test_other_spellings_of_time(short, saved, values, attrs, last):
    times = open_field(saved(short[:2].assign_coords(time=("time", values, attrs)))).time.values
    assert str(times[-1])[:10] == last


def test_a_file_a_month_with_its_time_in_its_attributes(short, saved, tmp_path):
    for month, start in enumerate(pd.date_range("2019-12-31 18:00", periods=3, freq="ME")):
        span = {
            "time_coverage_start": f"{start:%FT%TZ}",
            "time_coverage_end": f"{start + pd.Timedelta('30D'):%FT%TZ}",
        }
        saved(short[month].drop_vars("time").to_dataset().assign_attrs(span), f"{9 - month}.nc")
    field = open_field(tmp_path)
    assert field.time.dt.month.values.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(field, short[:3])


@pytest.mark.parametrize(
    ("gap", "attrs"),
    [
        (-32767, {}),
        (5000, {"valid_range": np.array([-200, 4000], "i2")}),
        (5000, {"valid_max": np.int16(4000)}),
        (5000, {"valid_range": np.array([-5, 40], "f4")}),
        (251, {"flag_values": np.array([251, 254], "i2"), "flag_meanings": "pole_hole land"}),
    ],
)
def test_declared_gaps_in_packed_integers(short, saved, gap, attrs):
    packed = (100 * short).round().fillna(gap).astype("i2").assign_attrs(scale_factor=0.01, **attrs)
    np.testing.assert_allclose(open_field(saved(packed)), short, atol=0.006)


def test_a_range_that_would_blank_most_of_the_field_is_an_error(short, saved):
    with pytest.raises(InputError, match=r"field\.nc.*valid_range of sst"):
        open_field(saved(short.assign_attrs(valid_range=[270.0, 310.0])))


def test_a_grids_quality_flags_are_cut_with_it_and_applied(short, saved):
    bad = (short.lat == 10) & (short.time.dt.month == 2) & short.notnull()
    flags = xr.where(bad, 4, 1).astype("i1").transpose(*short.dims)
    flags.attrs = {"flag_values": [1, 4], "flag_meanings": "PASS FAIL"}
    path = saved(xr.Dataset({"sst": short.assign_attrs(ancillary_variables="quality"), "quality": flags}))
    with pytest.warns(
        UserWarning, match=f"{bad.sel(lon=slice(150, 160)).sum().item()} values are flagged bad"
    ):
        field = open_field(path, region=(5, 20, 150, 160)).load()
    np.testing.assert_array_equal(field, short.where(~bad).sel(lat=slice(5, 20), lon=slice(150, 160)))


@pytest.mark.parametrize("fill", [99, -9.99, -9.999, 85, -127, 0])
def test_one_value_far_from_the_rest_is_a_gap(fill):
    clean = np.random.default_rng(0).normal(26, 1, 200).round(2)
    clean[::9] = np.nan
    np.testing.assert_array_equal(without_fills(np.nan_to_num(clean, nan=fill), "degC"), clean)


def test_values_that_pile_up_in_nature_are_data():
    rng = np.random.default_rng(0)
    under_ice, rain = np.r_[[-1.8] * 50, rng.normal(12, 1, 50)], np.r_[[0.0] * 90, 5.2, 5.3, 5.4]
    frost, humidity = rng.normal(0, 8, 9000).round(2), np.r_[rng.integers(60, 99, 99), [99] * 30] + 0.0
    assert -9.99 in frost
    for values, units in [(under_ice, "degC"), (rain, "mm"), (frost, "degC"), (humidity, "%")]:
        assert without_fills(values, units) is values


@pytest.mark.parametrize("land", [0.0, 3.5])
def test_land_stored_as_a_constant_changes_no_plan(field, design, land):
    other = moorage.fit(field[:96].fillna(land), sensors=5)
    pd.testing.assert_frame_equal(other.sensors, design.sensors)


@pytest.mark.parametrize("first_states", [True, False])
def test_a_file_in_kelvin_that_states_no_units(short, saved, first_states):
    parts = [short[:3], short[3:]]
    parts[first_states] = (parts[first_states] + 273.15).drop_attrs()
    field = open_field([saved(parts[0], "a.nc"), saved(parts[1], "b.nc")])
    np.testing.assert_allclose(field, short, atol=1e-4)


def test_anomalies_in_kelvin_and_celsius_join_as_they_are(short, saved):
    anomaly = short - short.mean("time")
    paths = [
        saved(anomaly[:3].assign_attrs(units="degC"), "a.nc"),
        saved(anomaly[3:].assign_attrs(units="K")),
    ]
    np.testing.assert_allclose(open_field(paths), anomaly)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("psu", "g/kg", 35.16504),
        ("km", "meters", 35e3),
        ("decibars", "Pa", 35e4),
        ("m.s-1", "centimeter/s", 3500),
        ("meter second-1", "m/s", 35),
        ("mg m-3", "mg/m^3", 35),
        ("ug/L", "kg m-3", 35e-6),
        ("mS cm-1", "S/m", 3.5),
    ],
)
def test_conversions(source, target, expected):
    assert convert(35, source, target) == pytest.approx(expected)
