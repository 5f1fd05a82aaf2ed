"""Moorings in each archive's layout, against the series that the files were written from."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from mooring_files import LAYOUTS, Instrument, deployment, rows_of

from moorage import InputError, open_field
from moorage.data.readings import as_table
from moorage.data.sites import read_sites

pytestmark = pytest.mark.filterwarnings("ignore:.*flagged bad")

PLACES = {"0n140w": (0.0, 220.0), "1.5s80.5e": (-1.5, 80.5), "8n38w": (8.0, 322.0)}
HOURS = list(pd.date_range("2019-12-31", periods=8, freq="7h"))
TEMP = pd.Series([20.5, 20.25, 21.0, 21.75], pd.date_range("2020-01-01", periods=4))
BUOY = Instrument("A", 57.0, 1.0, 3.0, TEMP)


@st.composite
def instruments(draw):
    slots = st.tuples(st.sampled_from(list(PLACES)), st.sampled_from([1.0, 25.0, 120.0]))
    found = []
    for name, depth in draw(st.lists(slots, min_size=1, max_size=5, unique=True)):
        readings = draw(st.dictionaries(st.sampled_from(HOURS), st.integers(8000, 31000), min_size=3))
        found.append(Instrument(name, *PLACES[name], depth, pd.Series(readings).sort_index() / 1000))
    return found


def readings_in(field):
    rows = field.rename("temp").to_dataframe().reset_index().dropna(subset="temp")
    return sorted(
        zip(rows.station, rows.lat, rows.lon, rows.depth, rows.time, rows.temp.round(6), strict=True)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@given(instruments=instruments())
@settings(max_examples=10)
def test_stations_come_back_from_every_layout(tmp_path_factory, layout, instruments):
    layout(instruments, folder := tmp_path_factory.mktemp("archive"))
    rows = rows_of(instruments)
    written = zip(rows.station, rows.latitude, rows.longitude, rows.depth, rows.time, rows.temp, strict=True)
    field = open_field(folder, depth="all")
    assert readings_in(field) == sorted(written)
    assert field.attrs["units"] == "degC"
    places = {name: (lat, lon) for name, lat, lon in read_sites(folder).itertuples()}
    assert places == {instrument.name: PLACES[instrument.name] for instrument in instruments}


@pytest.mark.parametrize("named", [True, False])
def test_two_places_are_never_merged_and_one_place_is_joined(tmp_path, named):
    deployment(tmp_path / "a1.nc", BUOY._replace(temp=TEMP[:2]), named=named)
    deployment(tmp_path / "a2.nc", BUOY._replace(name="a", lat=57.01, temp=TEMP[2:]), named=named)
    deployment(tmp_path / "b.nc", BUOY._replace(lat=37.0, temp=TEMP.shift(9, "D")), named=named)
    field = open_field(tmp_path)
    assert field.lat.values.tolist() == [57, 37]
    np.testing.assert_array_equal(field[:4, 0], TEMP)
    np.testing.assert_array_equal(field[4:, 1], TEMP)


def test_neighbours_that_log_at_once_are_two_stations(tmp_path):
    deployment(tmp_path / "a.nc", BUOY, named=False)
    deployment(tmp_path / "b.nc", BUOY._replace(lat=57.005), named=False)
    assert open_field(tmp_path).station.values.tolist() == ["a", "b"]


def test_deployments_that_overlap_are_averaged_with_a_warning(tmp_path):
    deployment(tmp_path / "a.nc", BUOY._replace(temp=TEMP[:3]))
    deployment(tmp_path / "b.nc", BUOY._replace(temp=TEMP[2:] + 1))
    with pytest.warns(UserWarning, match="A has two values at 2020-01-03"):
        assert open_field(tmp_path).values.ravel().tolist() == [20.5, 20.25, 21.5, 22.75]


def test_a_depth_picks_the_instrument_that_stands_for_it(tmp_path):
    for depth, temp in [(1, TEMP), (95, TEMP[:2] - 5), (98, TEMP[2:] - 5), (103, TEMP - 6)]:
        deployment(tmp_path / f"{depth}.nc", BUOY._replace(depth=depth, temp=temp))
    np.testing.assert_array_equal(open_field(tmp_path, depth=0)[:, 0], TEMP)
    np.testing.assert_array_equal(open_field(tmp_path, depth=96)[:, 0], TEMP - 5)
    assert open_field(tmp_path, depth=[1, 103]).depth.values.tolist() == [1, 103]
    for depth in (None, 30):
        with pytest.raises(InputError, match="1, 95, 98, 103"):
            open_field(tmp_path, depth=depth)


def test_values_flagged_bad_are_gaps_and_are_counted(tmp_path):
    deployment(tmp_path / "a.nc", BUOY, flags=[4, 0, 3, 2])
    with pytest.warns(UserWarning, match="2 values are flagged bad in a.nc"):
        np.testing.assert_array_equal(open_field(tmp_path)[:, 0], [np.nan, 20.25, np.nan, 21.75])


@pytest.mark.parametrize(
    ("flag", "codes"),
    [("temp_qc_agg", [1, 4, 3, 2]), ("TEMP_QC", [1, 3, 2, 0]), ("QT_5025", [1, 5, 2, 3])],
)
def test_a_tables_flags_are_applied_where_their_name_says_what_they_mean(saved, flag, codes):
    name = {"QT_5025": "T_25"}.get(flag, flag[:4])
    table = pd.DataFrame({"latitude": 5.0, "longitude": 6.0, name: TEMP, flag: codes}).rename_axis("time")
    np.testing.assert_array_equal(open_field(saved(table.to_csv()))[:, 0], [20.5, np.nan, 21, 21.75])


def test_a_mooring_file_is_packed_and_has_a_valid_range(saved):
    attrs = {"scale_factor": 0.01, "add_offset": 20.0, "valid_range": np.array([-500, 500], "i2")}
    raw = xr.DataArray(np.array([50, 900, -32767, 100], "i2"), {"time": TEMP.index}, name="temp", attrs=attrs)
    np.testing.assert_array_equal(open_field(saved(raw))[:, 0], [20.5, np.nan, np.nan, 21])


def test_a_drifter_is_refused_and_a_swinging_buoy_is_not(saved):
    def track(step):
        table = pd.DataFrame({"lat": step * np.arange(4), "lon": 179.99 + step * np.arange(4), "temp": TEMP})
        return saved(table.assign(lon=(table.lon + 180) % 360 - 180).rename_axis("time").to_csv())

    assert open_field(track(0.01)).lon.item() == pytest.approx(180.005)
    with pytest.raises(InputError, match="moves by over"):
        open_field(track(1.0))


def test_a_grid_as_a_table_has_a_station_at_each_place(saved):
    rows = [
        f"2022-01-{day}T12:00:00Z,35.0,{lon},{day + lon / 100}" for day in (11, 12) for lon in (-123, -122)
    ]
    field = open_field(
        saved("\n".join(["time,latitude,longitude,sst", "UTC,degrees_north,degrees_east,1e-3", *rows]))
    )
    assert (field.station.values.tolist(), field.attrs["units"]) == (["35N_123W", "35N_122W"], "1e-3")
    np.testing.assert_allclose(field, [[9.77, 9.78], [10.77, 10.78]])


NDBC = {
    "41002.txt": "#YY  MM DD hh mm WDIR WSPD   PRES  WTMP\n#yr  mo dy hr mn degT m/s     hPa  degC\n"
    "1998 03 01 02 00  MM   MM     MM    MM\n1998 03 01 01 00 230  7.5 1017.0  13.2\n"
    "1998 03 01 00 00  99  6.0  999.0  13.1\n",
    "41002h1998.txt.gz": "YY MM DD hh WD   WSPD BAR    WTMP\n98 03 01 00  99  6.0  999.0  13.1\n"
    "98 03 01 01 230  7.5 1017.0  13.2\n98 03 01 02 999 99.0 9999.0 999.0\n",
}


@pytest.mark.parametrize("name", NDBC)
def test_ndbc_text_has_its_own_gap_for_each_column(tmp_path, name):
    (tmp_path / name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(NDBC[name].encode()))
    expected = {"WDIR": [99, 230], "WSPD": [6, 7.5], "PRES": [999, 1017], "WTMP": [13.1, 13.2]}
    for var, values in expected.items():
        table = open_field(tmp_path, var).to_pandas()
        assert list(table.index) == list(pd.date_range("1998-03-01", periods=3, freq="h"))
        np.testing.assert_array_equal(table["41002"], [*values, np.nan])
    with pytest.raises(InputError, match=r"WSPD, .*WTMP"):
        open_field(tmp_path)


def test_pmel_winds_need_both_quality_codes(saved):
    text = """ Location:  2S 110W  1 Jan 2001 to  2 Jan 2001 (2 times, 1 blocks)
 Units: Winds (M/S), W. Dir (Degrees True), -99.9 = missing
 Time: 1200  1 Jan 2001 to 1200  3 Jan 2001 (index 1 to 3, 3 times)
 Depth (M):       -4    -4    -4    -4 QUALITY SOURCE
 YYYYMMDD HHMM  UWND  VWND  WSPD  WDIR SD SD
 20010101 1200  -4.0   3.0   5.0 306.9 22 55
 20010102 1200  -4.1   3.0   5.1 306.2 25 55
 20010103 1200 -99.9 -99.9 -99.9 -99.9 22 55
"""
    np.testing.assert_array_equal(open_field(saved(text, "w.ascii"), "VWND")[:, 0], [3, np.nan, np.nan])


@pytest.mark.parametrize(
    "header",
    [
        '"Plot Title: pier"\n"#","Date Time, GMT-08:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)","Batt, V"',
        'Serial Number:1 --\n\n#,Date Time - GMT -08:00,"Temp, (*F)","Batt, (V)"',
        "#,Date-Time (PST),Ch:1 - Temperature   (°F),Battery (V)",
    ],
)
def test_a_hobo_logger_is_one_station_in_utc(saved, header):
    path = saved(f"{header}\n1,01/20/17 11:00:00 PM,40.1,3.5\n2,01/21/17 12:00:00 AM,40.2,3.5\n", "pier.csv")
    field = open_field(path, "Temp")
    assert field.to_pandas()["pier"].to_dict() == {
        pd.Timestamp("2017-01-21 07:00"): 40.1,
        pd.Timestamp("2017-01-21 08:00"): 40.2,
    }
    assert field.attrs["units"] == "degF"
    with pytest.raises(InputError, match=r"choose one .*Batt"):
        open_field(path)


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("cat.cnv", "* Sea-Bird SBE37 Data File:\n*END*\n21.1 502192800\n", "Sea-Bird"),
        ("cat.txt", "* Sea-Bird SBE39 Data File:\n*END*\n24.1, 08 May 2008, 00:00:00\n", "Sea-Bird"),
        ("sst.grb", "GRIB\0\0\0\2", "GRIB"),
        ("book.xlsx", "PK\3\4\0\0", "spreadsheet"),
    ],
)
def test_other_formats_are_refused_by_name(saved, name, content, format_name):
    with pytest.raises(InputError, match=f"{name}.*{format_name}") as refusal:
        open_field(saved(content, name))
    assert "damaged" not in str(refusal.value)


def test_a_folder_may_mix_formats_and_hold_other_things(tmp_path, saved):
    deployment(tmp_path / "a.nc", BUOY)
    saved(NDBC["41002.txt"], "41002.txt")
    saved("Please acknowledge us.", "README.txt")
    saved("name,lat,lon\nA,57,1\n41002,32,-75\n", "sites.csv")
    with pytest.warns(UserWarning, match="skipped sites.csv"):
        field = open_field(tmp_path, "TEMP", stations=tmp_path / "sites.csv")
    assert field.count("time").to_series().to_dict() == {"41002": 2, "A": 4}


def test_a_file_of_another_kind_is_skipped_in_a_folder_but_refused_by_name(tmp_path, saved):
    deployment(tmp_path / "a.nc", BUOY)
    saved("* Sea-Bird SBE37 Data File:\n*END*\n", "cast.cnv")
    coords = {"time": TEMP.index, "lat": [1.0, 2.0], "lon": [1.0, 2.0]}
    xr.DataArray(np.ones((4, 2, 2)), coords, name="TEMP").to_netcdf(tmp_path / "maps.nc")
    with pytest.warns(UserWarning, match="skipped cast.cnv, maps.nc.*Sea-Bird"):
        pd.testing.assert_frame_equal(as_table(tmp_path), as_table(tmp_path / "a.nc"))
    for name, cause in (("cast.cnv", "Sea-Bird"), ("maps.nc", "gridded")):
        with pytest.raises(InputError, match=cause):
            as_table([tmp_path / "a.nc", tmp_path / name])


def test_a_dataset_reads_as_its_file_does(tmp_path):
    deployment(tmp_path / "a.nc", BUOY, flags=[4, 1, 1, 1])
    pd.testing.assert_frame_equal(as_table(xr.load_dataset(tmp_path / "a.nc")), as_table(tmp_path / "a.nc"))


def test_a_current_profilers_bins_lie_above_it(tmp_path):
    deployment(path := tmp_path / "adcp.nc", BUOY._replace(depth=90.0))
    data = xr.load_dataset(path).drop_vars(["TEMP", "TEMP_QC"])
    data["UCUR"] = (("TIME", "bins"), np.tile([0.1, 0.4], (4, 1)))
    data.to_netcdf(path)
    with pytest.raises(InputError, match="varies along bins, which gives neither depths nor names"):
        open_field(path)
    heights = ("HEIGHT_ABOVE_SENSOR", [10.0, 70.0], {"axis": "Z", "positive": "up", "units": "m"})
    data.rename(bins="HEIGHT_ABOVE_SENSOR").assign_coords(HEIGHT_ABOVE_SENSOR=heights).to_netcdf(path)
    assert (open_field(path, depth=20) == 0.4).all()


def test_a_measured_depth_is_no_string_of_instruments_and_z_may_be_a_station(saved):
    table = pd.DataFrame({"depth": [95.2, 95.9, 96.1, 96.4], "temp": TEMP}).rename_axis("time")
    assert open_field(saved(table.to_csv())).depth == 96
    assert list(as_table(saved(table.to_csv()))) == ["depth", "temp"]
    assert open_field(saved(table.set_axis(["Z", "Y"], axis=1).to_csv())).station.values.tolist() == [
        "Z",
        "Y",
    ]


def test_not_every_mooring_needs_every_variable(tmp_path):
    deployment(tmp_path / "a.nc", BUOY)
    deployment(tmp_path / "b.nc", BUOY._replace(name="B", lat=50.0))
    data = xr.load_dataset(tmp_path / "b.nc")
    data.assign(PSAL=("TIME", [35.0, 35.1, 35.2, 35.3])).to_netcdf(tmp_path / "b.nc")
    with pytest.warns(UserWarning, match="skipped a.nc"):
        both = open_field(tmp_path, ["TEMP", "PSAL"])
    assert (both.lat.values.tolist(), both.PSAL.count("time").values.tolist()) == ([57, 50], [0, 4])
