"""Real files as their archives publish them, each against a plain reading by netCDF4 or pandas."""

import netCDF4
import numpy as np
import pandas as pd
import pytest

from moorage import InputError, open_field

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def archive(real_data):
    return lambda pattern: next((real_data / "archives").glob(pattern))


def plain(path, name):
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(np.ma.asarray(file[name][...], float), np.nan).squeeze()


def dates(path, name):
    with netCDF4.Dataset(path) as file:
        found = netCDF4.num2date(file[name][:], file[name].units, only_use_cftime_datetimes=False)
    return pd.DatetimeIndex(np.asarray(found)).round("s")


def assert_holds(field, times, values):
    expected, found = (
        pd.Series(np.asarray(values), times).dropna().sort_index(),
        field.squeeze().to_series().dropna(),
    )
    np.testing.assert_array_equal(found.index.values, expected.index.values)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("pattern", "gaps"),
    [
        ("42a01*", {"DIR": 999, "SPD": 99, "GDR": 999}),
        ("44013*", dict.fromkeys(["WDIR", "WVHT", "PRES", "WTMP", "PTDY"], np.nan)),
        ("46097*", {"WDIR": 999, "WSPD": 99, "WVHT": 99, "MWD": 999, "PRES": 9999, "WTMP": 999}),
    ],
)
def test_ndbc(archive, pattern, gaps):
    table = pd.read_csv(archive(pattern), sep=r"\s+", skiprows=[1] * (pattern != "42a01*"), na_values="MM")
    times = pd.to_datetime(table.iloc[:, :5].set_axis(["year", "month", "day", "hour", "minute"], axis=1))
    for var, gap in gaps.items():
        assert_holds(open_field(archive(pattern), var), times, table[var].mask(table[var] == gap))


@pytest.mark.parametrize(
    ("pattern", "flag", "depth", "column"),
    [
        ("GL_*", "TEMP_QC", None, ...),
        ("IR_*", "TEMP_QC", 3, ...),
        ("NO_*", "TEMP_QC", None, 1),
        ("*PH100*", "TEMP_quality_control", 96, ...),
        ("*gridded*", None, 40, 2),
        ("OS_*3216*", None, 1500, ...),
        ("OS_*3220*", None, 50, ...),
    ],
)
def test_a_file_a_mooring(archive, pattern, flag, depth, column):
    path = archive(pattern)
    values = np.where(np.isin(plain(path, flag), [3, 4]) if flag else False, np.nan, plain(path, "TEMP"))
    field = open_field(path, "TEMP", depth)
    assert_holds(field, dates(path, "TIME"), values[:, column])
    assert field.lat.item() == pytest.approx(np.median(plain(path, "LATITUDE")))


def test_ragged_files(archive):
    path = archive("*aggregated*")
    for index, depth in enumerate(plain(path, "NOMINAL_DEPTH")):
        own = plain(path, "instrument_index") == index
        assert_holds(open_field(path, "TEMP", depth), dates(path, "TIME")[own], plain(path, "TEMP")[own])
    field = open_field(path := archive("dsg_*"))
    times, values, owners = (
        dates(path, "time"),
        plain(path, "T_25"),
        np.arange(70).repeat(plain(path, "rowSize").astype(int)),
    )
    for station in range(70):
        assert_holds(field[:, station], times[owners == station], values[owners == station])
    np.testing.assert_array_equal(field.lon, plain(path, "longitude"))


def test_tao(archive, real_data):
    string = open_field(path := archive("t0n140w*"), depth="all")
    np.testing.assert_array_equal(
        string[..., 0], np.where(np.isin(plain(path, "QT_5020"), [1, 2, 3]), plain(path, "T_20"), np.nan)
    )
    derived = pd.read_csv(real_data / "tao_sst_daily.csv", index_col=0, parse_dates=True)
    field = open_field(real_data / "tao").to_pandas()
    assert list(field.index) == list(derived.index)
    np.testing.assert_allclose(field[derived.columns], derived, atol=0.0051)  # the table has two decimals


def test_tables(archive):
    table = pd.read_csv(archive("buoy.csv"), skiprows=[1])
    assert_holds(open_field(archive("buoy.csv")), pd.to_datetime(table.time.str[:-1]), table.wtmp)
    table = pd.read_csv(archive("U23*"), skiprows=1)
    times = pd.to_datetime(table.iloc[:, 1], format="%m/%d/%y %I:%M:%S %p") + pd.Timedelta("8h")
    assert_holds(open_field(archive("U23*"), "RH"), times, table.iloc[:, 3])
    table = pd.read_csv(archive("MX*"), skiprows=2, na_values=" ")
    assert_holds(
        open_field(archive("MX*"), "Temp"),
        pd.to_datetime(table.iloc[:, 0]) - pd.Timedelta("5h"),
        table.iloc[:, 1],
    )
    with pytest.raises(InputError, match="Sea-Bird"):
        open_field(archive("*.cnv"))


@pytest.mark.parametrize(
    ("pattern", "var", "level", "date"),
    [
        ("seaice*", "cdr_seaice_conc", ..., "2021-12-31"),
        ("S2008*", "chlor_a", ..., "2008-01-01"),
        ("ocean_atlas*", "TEMP", ..., "0000-01-16"),
        ("Nordic*", "temp", (slice(None), -1), "2016-02-02"),
        ("*fvcom*", "temp", 0, "2022-07-20"),
    ],
)
def test_grids(archive, pattern, var, level, date):
    field = open_field(archive(pattern), var, 0)
    np.testing.assert_allclose(field.squeeze(), plain(archive(pattern), var)[level], atol=1e-5)
    assert str(field[field.dims[0]].values[0]).startswith(date)
