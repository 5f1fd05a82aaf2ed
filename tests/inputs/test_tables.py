"""Tables as people save them, each against the numbers that it was written from."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from moorage import InputError, open_field
from moorage.data.sites import read_sites
from moorage.data.tables import read_table, write_table

CLEAN = "time,a,b\n2020-01-12,1.5,-2.25\n2020-01-13,,3.5\n2020-01-14,1013.25,4.0\n"
VALUES = [[1.5, -2.25], [np.nan, 3.5], [1013.25, 4.0]]
DATES = pd.date_range("2020-01-12", periods=3)


def dates_as(layout):
    return re.sub(r"2020-01-(\d\d)", layout, CLEAN)


FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1013", "1.013"),
    "quoted thousands": CLEAN.replace("1013.25", '"1,013.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "title": "Moorings, 2020\nExported,2021-05-01\n\n" + CLEAN,
    "comments": "# by the logger\n#" + CLEAN + "# end\n",
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing commas": CLEAN.replace("\n", ",,,\n"),
    "total": CLEAN + "Total,1014.75,5.25\n",
    "remarks": CLEAN.replace("\n", ",ok\n").replace("b,ok", "b,remarks"),
    "marks for missing": CLEAN.replace(",,", ",#N/A,"),
    "fill value": CLEAN.replace(",,", ",-999,"),
    "typographic minus": CLEAN.replace("-2.25", "−2.25"),
    "time last": "\n".join(",".join([*row.split(",")[1:], row.split(",")[0]]) for row in CLEAN.split()),
    "row numbers": pd.DataFrame(
        {"time": DATES, **dict(zip("ab", np.transpose(VALUES), strict=True))}
    ).to_csv(),
    "day first": dates_as(r"\1/01/2020"),
    "month first": dates_as(r"1/\1/2020 12:00 AM"),
    "dots": dates_as(r"\1.01.2020"),
    "month name": dates_as(r"\1 Jan 2020"),
    "digits": dates_as(r"202001\1"),
    "time zone": dates_as(r"2020-01-\1T02:00:00+02:00"),
    "midnight as 24:00": CLEAN.replace("01-13", "01-12 24:00"),
    "date and time apart": dates_as(r"2020-01-\1,00:00").replace("time", "date,time"),
    "date in parts": dates_as(r"2020,1,\1").replace("time", "Year,Month,Day"),
    "a row a reading": pd.DataFrame(VALUES, DATES.rename("time"), pd.Index(["a", "b"], name="station"))
    .stack()
    .to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(saved, form):
    table = read_table(saved(FORMS[form]))
    assert list(table) == ["a", "b"]
    assert list(table.index) == list(DATES)
    np.testing.assert_array_equal(table, VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,a\n01/02/2020,1\n01/03/2020,2\n", "'01/02/2020' on line 2 is ambiguous"),
        ('time,a\n2020-01-01,"1,234"\n', "'1,234' in column a is ambiguous"),
        (CLEAN.replace("3.5", "about 3"), "'about 3' on line 3, column b"),
        (CLEAN.replace("01-13", "13-45"), "'2020-13-45' on line 3 is not a date"),
        (CLEAN.replace("2020-01-12", "yesterday"), "'yesterday' on line 2 is not a date"),
        (CLEAN.replace("2020-01-13", ""), "line 3 has values but no time"),
        (CLEAN.replace(".", ","), "line 2 has a value in column 4, which has no name"),
        ("time,a,b\n2020-01-01,1,~2.5\n2020-01-02,2,~3.5\n", "'~2.5' on line 2, column b"),
        (dates_as(r"20-01-\1"), "the year may come first or last"),
        (CLEAN.replace("b", "a"), "two columns are named a"),
        (CLEAN.partition("\n")[2], "add a header"),
        ("time,a,b\n", "no rows"),
        ("", "is empty"),
        ("<html><body>404</body></html>", "HTML page"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("a,b", "a [K],b (K)"),
        CLEAN.replace("a,b\n", "a,b\nUTC,K,K\n"),
        "# units: K\n" + CLEAN,
        CLEAN.replace("a,b", '"a\n(K)","b\n(K)"'),
        re.sub(r"(\.\d+)", r"\1 K", CLEAN),
        CLEAN.replace("\n", ",K\n").replace("b,K", "b,units"),
    ],
)
def test_ways_to_state_units(saved, text):
    field = open_field(saved(text))
    assert (list(field.station.values), field.attrs["units"]) == (["a", "b"], "K")


NAMES = st.text("=+-@'\"<b>/,;1xé ", min_size=1, max_size=6).filter(lambda name: name == name.strip())
TIMES = [
    pd.date_range("2020-01-01", periods=4, freq="90min", name="time"),
    xr.date_range("2001-02-28", periods=4, calendar="360_day", name="time"),
    pd.Index([1948, 1949, 1950, 1951], name="time"),
    pd.Index([0.5, 1.5, 2.5, 3.5], name="time"),
]


@given(names=st.lists(NAMES, min_size=1, max_size=4, unique=True), times=st.sampled_from(TIMES))
def test_a_written_table_reads_back_and_holds_no_formula(tmp_path_factory, names, times):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4, len(names))), times, names)
    write_table(table, path)
    back = read_table(path)
    assert (list(back), list(back.index)) == (names, list(times))
    np.testing.assert_allclose(back, table, rtol=1e-12)
    assert not any(name[0] in "=@" for name in pd.read_csv(path))


def test_text_cells_stay_text_but_negative_numbers_stay_numbers(tmp_path):
    write_table(
        pd.DataFrame({"note": ["@x"], "lat": [-5.0]}, pd.Index(["=1+1"], name="id")), tmp_path / "s.csv"
    )
    assert (tmp_path / "s.csv").read_text() == "id,note,lat\n'=1+1,'@x,-5.0\n"


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nA,-5.5,-170.25\n=B,10,160\n",
        "Moorings\n\nLongitude (°E);Latitude (°N);Station;Depth\n-170,25;-5,5;A;10\n160;10;'=B;20\n;;;\n",
        "id\tlat\tlon\nA\t5°30'S\t170°15'W\n=B\t10N\t160 E\n",
    ],
)
def test_site_lists(saved, text):
    assert read_sites(saved(text)).to_dict("index") == {
        "A": {"lat": -5.5, "lon": -170.25},
        "=B": {"lat": 10, "lon": 160},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,lat,lon\nA,160,10\n", "'160' on line 2.*swapped"),
        ("A,1,2\n", "header"),
        ("name,lat,lon\nA,1,2\nA,3,4", "named A"),
    ],
)
def test_a_faulty_site_list_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_sites(saved(text))


def test_stations_are_placed_by_a_second_file_or_by_rows(saved):
    sites = saved("name,lat,lon\nc,0,0\nB,20,-170\na,10,160\n", "sites.csv")
    placed = open_field(saved(CLEAN), stations=sites)
    assert (list(placed.lat), list(placed.lon)) == ([10, 20], [160, -170])
    xr.testing.assert_equal(open_field(saved(CLEAN.replace("b\n", "b\nlat,10,20\nlon,160,-170\n"))), placed)
    assert list(open_field(saved(CLEAN), stations=sites, region=(0, 30, 170, 200)).station) == ["b"]
    with pytest.raises(InputError, match="no position for d"):
        open_field(saved(CLEAN.replace("b", "d")), stations=sites)


@pytest.mark.parametrize("name", ["Buoy", "index"])
def test_a_station_may_have_the_name_of_a_label_column(saved, name):
    field = open_field(saved(CLEAN.replace(",a,", f",{name},")))
    np.testing.assert_array_equal(field.sel(station=[name, "b"]), VALUES)


def test_a_row_a_reading_with_several_variables(saved):
    path = saved(
        "time,buoy,temp,salt,lat,lon\n2020-01-01,7,1,30,5,6\n2020-01-01,8,2,31,7,8\n2020-01-02,7,3,32,5,6\n"
    )
    salt = open_field(path, var="salt")
    np.testing.assert_array_equal(salt, [[30, 31], [32, np.nan]])
    assert (list(salt.station.values), list(salt.lat)) == (["7", "8"], [5, 7])
    with pytest.raises(InputError, match="temp, salt"):
        open_field(path)


def test_station_tables_join_in_time(saved):
    later = saved("time,b,c\n2020-01-15,7,8\n", "later.csv")
    field = open_field([later, saved(CLEAN)])
    np.testing.assert_array_equal(field.sel(station="b"), [-2.25, 3.5, 4, 7])
    with pytest.raises(InputError, match=r"duplicate times.*2020-01-12"):
        open_field(saved(CLEAN.replace("01-13", "01-12")))


@pytest.mark.parametrize("name", ["berlin_airT_hourly.csv", "sensorscope_surface_temp_2min.csv"])
def test_real_station_tables_read_as_pandas_reads_them(real_data, name):
    plain = pd.read_csv(real_data / name, index_col=0, parse_dates=True)
    pd.testing.assert_frame_equal(read_table(real_data / name), plain)


def test_lighthouse_files_read_as_published(real_data):
    field = open_field(real_data / "lighthouses", var="temperature")
    assert list(field.station.values) == ["Bonilla_Island", "Chrome_Island", "Egg_Island"]
    assert (field.attrs["units"], field.lat.values[2]) == ("degC", 51.2498)
    assert field.sel(station="Egg_Island", time="1970-03-11") == 8.1
    assert field.max() < 25
    with pytest.raises(InputError, match="SALINITY, TEMPERATURE"):
        open_field(real_data / "lighthouses")


@pytest.mark.parametrize(
    "header", ["date,temperature,salinity", "date,T [degC],S [psu]", "date,temp,oxygen,lat,lon"]
)
def test_one_stations_variables_are_not_taken_for_stations(saved, header):
    place = ",50.1,-144.9" * header.endswith("lon")
    path = saved(f"{header}\n2020-01-01,8.5,31.5{place}\n2020-01-02,8.25,31.25{place}\n", "papa.csv")
    with pytest.raises(InputError, match="choose one of this station's variables"):
        open_field(path)
    assert open_field(path, header.split(",")[1]).sel(station="papa").values.tolist() == [8.5, 8.25]


def test_flags_and_parts_of_the_date_are_not_stations(saved):
    rows = ["date,hour,doy,a,a_qc,Flag Point", "2020-01-01,0,1,8.5,1,9.5", "2020-01-01,13,1,8.25,4,9"]
    field = open_field(saved("\n".join(rows)))
    assert field.to_pandas().to_dict("list") == {"a": [8.5, 8.25], "Flag Point": [9.5, 9]}
    assert field.time.dt.hour.values.tolist() == [0, 13]


def test_an_empty_column_names_no_sites(saved):
    assert read_sites(saved("name,lat,lon\n,50,-145\n,32,144\n"))["lat"].to_dict() == {0: 50, 1: 32}


@pytest.mark.parametrize(
    ("heading", "cells", "first"),
    [
        ("time", ["23/04/29", "23/04/30", "23/05/01"], "2023-04-29"),
        ("time", ["29/04/23", "30/04/23", "01/05/23"], "2023-04-29"),
        ("time", ["13/04/23 23:00", "14/04/23 00:00", "14/04/23 01:00"], "2023-04-13 23:00"),
        ("date (yy/mm/dd)", ["23/04/13", "23/04/14"], "2023-04-13"),
        ("time (UTC+09:30)", ["2023-04-13 10:00", "2023-04-13 11:00"], "2023-04-13 00:30"),
        ("time (Europe/Oslo)", ["2023-04-13 10:00", "2023-04-13 11:00"], "2023-04-13 08:00"),
        ("'time'", ["'2023-04-13 10:00'", "'2023-04-13 11:00'"], "2023-04-13 10:00"),
        ("time", ["23/04/13", "23/04/14"], "the year may come first or last"),
        ("time (CST)", ["2023-04-13 10:00", "2023-04-13 11:00"], "CST may be one of several"),
    ],
)
def test_times_are_right_or_their_doubt_is_named(saved, heading, cells, first):
    path = saved(f"{heading},a\n" + "".join(f"{cell},1.5\n" for cell in cells))
    if first[0].isdigit():
        assert read_table(path).index[0] == pd.Timestamp(first)
    else:
        with pytest.raises(InputError, match=first):
            read_table(path)


@pytest.mark.parametrize("north", ["North", "North (C)", "North [degC]"])
def test_a_letter_in_a_stations_name_is_no_unit(saved, north):
    field = open_field(saved(f"time,{north},South (F)\n2020-01-01,14.5,15.5\n2020-01-02,14.25,15.75\n"))
    assert field.sel(station="South (F)").values.tolist() == [15.5, 15.75]
    mixed = open_field(saved("time,North (C),South (F)\n2020-01-01,14.5,59\n"))
    assert mixed.sel(station="South").item() == pytest.approx(15)


def test_a_name_in_two_cases_is_one_station(saved):
    rows = "time,station,temp\n2020-01-01,Papa,1\n2020-01-01,KEO,2\n2020-01-02,PAPA,3\n"
    field = open_field([saved(rows), saved("time,papa\n2020-01-03,4\n", "later.csv")], "temp")
    assert field.sel(station="Papa").values.tolist() == [1, 3, 4]


def test_a_column_of_errors_is_named(saved):
    with pytest.warns(UserWarning, match="c in .*table.csv holds text"):
        assert list(open_field(saved(CLEAN.replace("\n", ",ERR\n").replace("b,ERR", "b,c"))).station) == [
            "a",
            "b",
        ]


@given(names=st.lists(NAMES, min_size=2, max_size=3, unique=True))
def test_errors_by_column_read_back(tmp_path_factory, names):
    table = pd.DataFrame(1.5, DATES.rename("time"), names)
    table.attrs["error"] = {name: 0.01 * (place + 1) for place, name in enumerate(names)}
    write_table(table, path := tmp_path_factory.getbasetemp() / "errors.csv")
    assert read_table(path).attrs == table.attrs
