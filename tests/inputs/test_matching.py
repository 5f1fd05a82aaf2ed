"""Which of a design's sensors and levels each mooring's instruments are taken for."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from mooring_files import Instrument, deployment, erddap_csv, pmel_netcdf
from simulated_ocean import ocean, with_depths

import moorage
from moorage import InputError
from moorage.data.readings import as_table
from moorage.data.tables import read_table, write_table
from moorage.design.readings import read_readings


@pytest.fixture
def table(design, field):
    return design.sample(field[96:100]).to_pandas().astype(float)


def moorings(design, table, north=0.0, prefix=""):
    places = design.sensors
    return [Instrument(prefix + id, places.lat[id] + north, places.lon[id], 1.0, table[id]) for id in table]


@pytest.mark.parametrize("layout", [pmel_netcdf, erddap_csv])
@pytest.mark.parametrize("prefix", ["", "buoy at "])
def test_moorings_are_matched_by_name_or_else_by_position(design, table, tmp_path, layout, prefix):
    stranger = Instrument("stranger", -40.0, 20.0, 1.0, table.iloc[:, 0] - 9)
    layout([stranger, *moorings(design, table, 0.75, prefix)], tmp_path)
    with pytest.warns(UserWarning, match="design lacks: stranger"):
        readings = read_readings(design, tmp_path)
    np.testing.assert_allclose(readings.values, table)
    np.testing.assert_allclose(readings.lat, design.sensors.lat + 0.75)


def test_a_mooring_in_the_next_cell_is_no_sensor(design, table, tmp_path):
    pmel_netcdf(moorings(design, table.iloc[:, :1], 3.0, "near "), tmp_path)
    with pytest.raises(InputError, match=r"none of the moorings \(near "):
        read_readings(design, tmp_path)


def test_a_deep_instrument_never_stands_for_the_surface(design, table, tmp_path):
    top, other, *_ = moorings(design, table)
    deep = [mooring._replace(depth=80.0, temp=mooring.temp - 9) for mooring in (top, other)]
    pmel_netcdf([top._replace(depth=5.0), *deep], tmp_path)
    with pytest.warns(UserWarning, match=rf"no instrument at the design's depths: {other.name} \(at 80 m\)"):
        values = read_readings(design, tmp_path).values
    np.testing.assert_allclose(values[:, 0], top.temp)
    assert np.isnan(values[:, 1:]).all()


def test_instruments_between_levels_are_further_columns(tmp_path):
    field = with_depths(ocean(), (10.0, 50.0, 100.0))
    design = moorage.fit(field[:96], sensors=1)
    (name, place), series = next(design.sensors.iterrows()), design.sample(field[96:99]).to_pandas()
    depths = {10: 0, 40: 1, 100: 2, 500: 2}
    string = [
        Instrument(name, place.lat, place.lon, depth, series.iloc[:, at]) for depth, at in depths.items()
    ]
    (folder := tmp_path / "files").mkdir()
    pmel_netcdf(string, folder)
    write_table(as_table(folder), tmp_path / "decoded.csv")
    for source in (folder, tmp_path / "decoded.csv", moorage.open_field(folder, depth="all")):
        readings = read_readings(design, source)
        np.testing.assert_array_equal(readings.depth, [10, np.nan, 100, 40])
        assert readings.channel.tolist() == [0, 1, 2, 1]
        np.testing.assert_allclose(readings.values[:, [0, 3, 2]], series, rtol=1e-6)


def test_the_designs_variable_is_found_by_what_it_measures(design, table, tmp_path):
    rows = [f"{time:%Y %m %d} 00 00 3.0 {value:.4f}" for time, value in table.iloc[:, 0].items()]
    path = tmp_path / f"{table.columns[0]}.txt"
    path.write_text("\n".join(["YYYY MM DD hh mm ATMP WTMP", *rows]))
    np.testing.assert_allclose(read_readings(design, path).values[:, 0], table.iloc[:, 0], atol=1e-4)
    assert (read_readings(design, path, "ATMP", "degC").values[:, 0] == 3).all()


def test_time_bounds_come_along(design, table, tmp_path):
    deployment(tmp_path / "a.nc", moorings(design, table)[0])
    data = xr.load_dataset(tmp_path / "a.nc", decode_times=False)
    data["TIME_bnds"] = (("TIME", "two"), data.TIME.values[:, None] + [0, 28])
    data.TIME.attrs["bounds"] = "TIME_bnds"
    data.to_netcdf(tmp_path / "a.nc")
    bounds = read_readings(design, tmp_path).bounds
    assert list(bounds[:, 1]) == list((table.index + pd.Timedelta("28D")).values)


@pytest.mark.parametrize("by_column", [False, True])
def test_a_stated_error_survives_a_file_and_a_change_of_units(design, table, tmp_path, by_column):
    fahrenheit = (table * 1.8 + 32).add_suffix(" [degF]")
    fahrenheit.attrs["error"] = {table.columns[1]: 0.18} if by_column else 0.18
    write_table(fahrenheit, tmp_path / "t.csv")
    expected = [np.nan, 0.1, np.nan, np.nan, np.nan] if by_column else [0.1] * 5
    for source in (fahrenheit, tmp_path / "t.csv", read_table(tmp_path / "t.csv")):
        np.testing.assert_allclose(read_readings(design, source).stated_error, expected)


def test_unknown_columns_may_be_passed_over(design, table):
    np.testing.assert_array_equal(
        read_readings(design, table.assign(x=1.0), ignore_unknown=True).values, table
    )


def test_an_anomaly_is_the_same_in_kelvin_and_celsius(field):
    anomaly = (field - field.mean("time")).assign_attrs(units="K")
    design = moorage.fit(anomaly, sensors=2, method="qr")
    readings = design.sample(anomaly)
    np.testing.assert_allclose(read_readings(design, readings.assign_attrs(units="degC")).values, readings)


def test_a_sensor_may_be_called_as_if_it_stated_units(field, saved):
    sites = {"North": (30, 200), "South (F)": (0, 180)}
    design = moorage.fit(field[:96], sensors=0, existing=sites)
    table = design.sample(field[96:]).to_pandas().astype(float)
    for source in (table, saved(table.to_csv()), saved("# units: degC\n" + table.to_csv(), "stated.csv")):
        np.testing.assert_allclose(read_readings(design, source).values, table)


def test_a_forecast_does_not_change_how_a_stated_error_counts(design, field):
    monthly = design.sample(field[96:120]).to_pandas().astype(float)
    monthly += np.random.default_rng(0).normal(0, 0.5, monthly.shape)  # the moorings' own error
    weekly = monthly.reindex(pd.date_range(monthly.index[0], periods=100, freq="7D"), method="ffill")
    weekly.attrs["error"] = 0.2
    alone, carried_on = design.reconstruct(weekly), design.reconstruct(weekly, until="2019-12")
    assert carried_on.sizes["time"] > len(weekly)
    xr.testing.assert_allclose(carried_on.sel(time=alone.time), alone, atol=1e-4)
