"""Regions, time spans and calendars, and the files that must be refused."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st
from simulated_ocean import centred_on_greenwich, curvilinear, ocean, unstructured

from moorage import InputError, open_field
from moorage.data.integrity import check_netcdf
from moorage.field.select import select_region, window

GLOBE = ocean(lon=np.arange(0.0, 360, 10))[:1].fillna(0)


def cells_of(field, lat="lat", lon="lon"):
    table = field.to_dataframe().reset_index().dropna()
    return sorted(zip(table[lat], table[lon] % 360, table["sst"], strict=True))


@given(west=st.integers(-36, 71), width=st.integers(2, 70), signed=st.booleans())
def test_a_box_holds_the_same_cells_in_any_convention(west, width, signed):
    west, east = 5 * west, 5 * (west + width)
    wanted = [lon % 360 for lon in range(west, east + 1) if lon % 10 == 0]
    expected = cells_of(GLOBE.sel(lat=[0, 5, 10], lon=wanted))
    box = (0, 10, west, (east + 180) % 360 - 180 if signed else east % 360)
    assume(box[3] - box[2] < 360)  # which means the whole globe
    for layout in (GLOBE, centred_on_greenwich(GLOBE)):
        picked = select_region(layout.isel(window(layout, box)), box)
        assert cells_of(picked) == expected
        assert (np.diff(picked.lon) == 10).all()
    assert cells_of(select_region(curvilinear(GLOBE), box), "TLAT", "TLONG") == expected
    assert cells_of(select_region(unstructured(GLOBE), box)) == expected


def test_edges_count_though_float32_cannot_hold_them(saved):
    stored = ocean(lon=np.arange(100.1, 102, 0.1).astype(np.float32))
    assert open_field(saved(stored), region=(0, 5, 100.3, 100.7)).sizes["lon"] == 5


@pytest.mark.parametrize(
    ("values", "attrs", "first", "last"),
    [
        (
            np.arange(24) + 0.5,
            {"units": "months since 1960-01-01", "calendar": "360"},
            "1960-01-16",
            "1961-12-16",
        ),
        (np.arange(24) + 0.5, {"units": "months since 1960-01-01"}, "1960-01-16", "1961-12-16"),
        (np.arange(24), {"units": "years since 1900-07-01"}, "1900-07-01", "1923-07-01"),
        (np.arange(24) * 7, {"units": "days since 1-1-1", "calendar": "noleap"}, "0001-01-01", "0001-06-11"),
        (np.r_[199001:199013, 199101:199113].astype("f4"), {}, "1990-01-01", "1991-12-01"),
        (np.arange(1948, 1972), {}, "1948", "1971"),
    ],
)
def test_time_axes(field, saved, values, attrs, first, last):
    times = open_field(saved(field[:24].assign_coords(time=("time", values, attrs)))).time.values
    assert (str(times[0])[:10], str(times[-1])[:10]) == (first, last)


@pytest.mark.parametrize(
    "span", [("2001", "2002"), "2001/2002", (2001, 2002), slice("2001-01", "2002-12-01")]
)
@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_a_time_span_includes_its_ends(saved, span, calendar):
    field = ocean(xr.date_range("2000-01-01", periods=48, freq="MS", calendar=calendar))
    xr.testing.assert_equal(open_field(saved(field), time=span), field[12:36])


def test_a_time_span_of_integer_years(saved):
    assert list(open_field(saved(ocean(np.arange(1950, 1960))), time=("1957", None)).time) == [
        1957,
        1958,
        1959,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"var": None}, "choose one .*: sst, error"),
        ({"var": "salt"}, "no variable 'salt'; choose among: sst, error"),
        ({"region": (50, 60, 0, 10)}, "region .* is empty"),
        ({"time": ("1950", "1960")}, "runs from 2000-01-01 to 2009-12-01"),
        ({"time": ("soon", None)}, "cannot read the time span"),
        ({"depth": 200}, "no depth axis"),
        ({"units": "K"}, "states its units as degC"),
    ],
)
def test_a_wrong_choice_names_the_file_and_the_way_out(field, saved, options, message):
    path = saved(xr.Dataset({"sst": field, "error": field / 10}))
    with pytest.raises(InputError, match=f"field.nc.*{message}"):
        open_field(path, **{"var": "sst", **options})


def test_duplicate_times_are_named(field, saved):
    with pytest.raises(InputError, match=r"duplicate times.*2000-03-01, 2000-05-01"):
        open_field(saved(field[[0, 2, 4, 1, 2, 4]]))
    with pytest.raises(InputError, match=r"duplicate times.*2000-04-01.*a\.nc.*b\.nc"):
        open_field([saved(field[:4], "a.nc"), saved(field[3:], "b.nc")])


def test_files_on_different_grids_are_not_joined(field, saved):
    with pytest.raises(InputError, match=r"b\.nc.*lat coordinates"):
        open_field([saved(field[:4], "a.nc"), saved(field[4:, ::-1], "b.nc")])


@pytest.mark.parametrize(
    "layout", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]
)
@pytest.mark.parametrize("records", [None, 3])
def test_a_truncated_file_is_refused_wherever_it_is_cut(tmp_path, layout, records):
    path = tmp_path / "cut.nc"
    with netCDF4.Dataset(path, "w", format=layout) as file:
        file.title = "odd length"
        file.createDimension("time", records)
        file.createDimension("x", 5)
        file.createVariable("flag", "i1", ("time", "x"))[:3] = 1
        file.createVariable("sst", "f4", ("time", "x"))[:3] = 20
    whole = path.read_bytes()
    check_netcdf(path)
    for length in (len(whole) - 1, len(whole) // 2, 30):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.nc is truncated"):
            open_field(path, "sst")


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n<!DOCTYPE html><p>Sign in", "an HTML page"), ("", "empty"), ("hello", "not NetCDF")],
)
def test_a_file_that_is_not_netcdf(saved, text, message):
    with pytest.raises(InputError, match=f"sst.nc is .*{message}"):
        open_field(saved(text, "sst.nc"))


def test_a_spoilt_chunk_names_its_file_when_it_is_read(field, saved):
    path = saved(field, encoding={"sst": {"zlib": True}})
    whole = path.read_bytes()
    path.write_bytes(whole[:30_000] + bytes(100) + whole[30_100:])
    with pytest.raises(InputError, match=r"field\.nc is damaged"):
        open_field(path).load()


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"sst_\*\.nc"):
        open_field(tmp_path / "sst_*.nc")
