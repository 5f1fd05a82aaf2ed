import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pages import in_chromium, text_of
from simulated_ocean import curvilinear, ocean, unstructured, with_depths

import moorage
from moorage.report.page import percent
from moorage.report.plan import make_plan, write_plan

NAMES = ["=1+1", "<b>x</b>", "$a^$", *(f"buoy {number}" for number in range(9))]


def stations():
    values = ocean().isel(lat=[0, 3, 7, 10], lon=[0, 6, 12]).values.reshape(120, -1)
    return xr.DataArray(
        values, {"time": ocean().time, "station": NAMES}, name="temp", attrs={"units": "degC"}
    )


@pytest.mark.parametrize(
    "field", [ocean(), curvilinear(ocean()), stations()], ids=["dateline", "curvilinear", "stations"]
)
def test_the_page_loads_offline_and_fits_wide_and_narrow(tmp_path, field):
    design = make_plan(field, tmp_path, sensors=3, existing=NAMES[:3] if "station" in field.dims else None)
    seen = in_chromium(tmp_path)
    assert len(seen) == 2
    for page in seen.values():
        assert (page["overflow"], page["requests"]) == (0, 0)
        assert len(page["pictures"]) >= 5 and all(page["pictures"])
        assert page["sensors"] == list(design.sensors.index)


def test_the_page_gives_the_designs_own_numbers(plan):
    text, design = text_of(plan), moorage.load(plan / "design.nc")
    early = moorage.evaluate(moorage.fit(ocean()[:72], 4), ocean()[72:96])
    assert len(design.times) == 96
    assert f"{design.sensors['expected_error'].iloc[-1]:#.3g} °C expected error with real moorings" in text
    assert f"perfect readings would give {design.ideal_error:#.3g} °C" in text
    assert all(f"{name.capitalize()} {phrase}" in text for name, phrase in design.choices.items())
    assert (
        f"2006-01 to 2007-12, which was kept from the fit, the error was {early['rmse'].item():#.3g} °C"
        in text
    )


def test_the_page_shows_constraints_and_their_costs(tmp_path):
    field = ocean()
    existing = pd.DataFrame({"lat": [0, 30], "lon": [160, -160]}, pd.Index(["west", "north"], name="name"))
    limits = {"exclude": field.lat > 30, "cost": 1 + (field.lon - 150) / 30, "budget": 4, "index": "nino34"}
    design = make_plan(field, tmp_path, sensors=3, existing=existing, outage=0.1, **limits)
    text = text_of(tmp_path)
    for name, row in design.constraint_costs().iterrows():
        assert f"{name} {row['description']} {row['error_without']:#.3g} {row['error_with']:#.3g}" in text
    planned = design.sensors["expected_error"].iloc[-1]
    for name, row in design.sensors.query("existing").iterrows():
        assert re.search(
            f"{name} [^a-z]* {row['expected_error']:#.3g} °C {percent(row['loss'] / planned)}", text
        )
    assert "sst index" in text and "What each further sum buys" in text


def test_names_stay_text_and_unplaced_stations_have_no_geometry(tmp_path):
    make_plan(stations(), tmp_path, sensors=0, existing=NAMES[:2])
    assert "<b>x</b>" not in (tmp_path / "report.html").read_text() and "<b>x</b>" in text_of(tmp_path)
    assert set(pd.read_csv(tmp_path / "sensors.csv")["id"]) == {"'=1+1", "<b>x</b>"}
    features = json.loads((tmp_path / "sensors.geojson").read_text())["features"]
    assert {feature["id"]: feature["geometry"] for feature in features} == dict.fromkeys(NAMES[:2])


def test_a_short_record_says_that_it_is_untested(tmp_path):
    make_plan(ocean()[:6], tmp_path, sensors=2)
    assert "not tested on held-out years: the record has 6 snapshots" in text_of(tmp_path)


@pytest.mark.parametrize(
    "field",
    [
        unstructured(ocean()),
        ocean().drop_vars(["lat", "lon", "time"]).rename(lat="y", lon="x"),
        ocean(xr.date_range("2000", periods=60, freq="MS", calendar="360_day", use_cftime=True)),
        ocean().isel(lat=[2]),
        xr.full_like(ocean(), 3.0),
    ],
    ids=["mesh", "unlabelled", "360_day", "section", "constant"],
)
def test_odd_fields_get_a_whole_page(tmp_path, field):
    make_plan(field, tmp_path, sensors=2)
    text = text_of(tmp_path)
    assert "Planned sites" in text and not re.search(r"\b(nan|inf|None)\b", text)


def headline_of(folder):
    return text_of(folder).partition("Where the sensors")[0]


def test_a_sound_plan_has_no_doubt_in_its_headline(plan):
    assert not re.search("contradicts|too short|not tested|too narrow|Do not rely", headline_of(plan))


def test_the_headline_says_when_the_test_contradicts_it(tmp_path):
    """The held-out years have noise of 0.5 °C that the plan's promise knows nothing of."""
    field = ocean()
    field[96:] += np.random.default_rng(0).normal(0, 0.5, field[96:].shape).astype("float32")
    write_plan(moorage.fit(ocean(), 8), tmp_path, field)
    assert re.search(r"but the test points to 0\.[5-7]\d+ °C.*test contradicts", headline_of(tmp_path))


def test_the_headline_says_when_the_record_is_too_short(tmp_path):
    make_plan(ocean(xr.date_range("2005-04-01", periods=91)), tmp_path, sensors=3)
    assert "too short to say. It covers 91 days" in headline_of(tmp_path)


def test_a_replan_is_tested_as_a_first_plan_with_its_constraints_is(tmp_path, plan):
    field = ocean()[:96]
    limits = {
        "existing": {"west": (1.0, 161.0)},
        "exclude": field.lat > 30,
        "cost": 1 + (field.lon - 150) / 30,
        "budget": 5,
        "min_spacing_km": 900,
        "target": (0, 20, 190, 210),
        "index": "nino4",
        "instrument_noise": 0.1,
    }
    write_plan(moorage.load(plan / "design.nc").replan(3, **limits), tmp_path / "again")
    make_plan(field, tmp_path / "first", sensors=3, **limits)
    again, first = (
        re.search("RMSE of Planned.*?With no sensors", text_of(tmp_path / n))[0] for n in ("again", "first")
    )
    assert again == first


def test_a_replan_without_its_record_says_so_and_takes_it_when_given(tmp_path):
    design = moorage.fit(ocean()[:96], 4).replan(2)
    write_plan(design, tmp_path)
    assert "not tested on held-out years: a design does not hold its record" in headline_of(tmp_path)
    write_plan(design, tmp_path, ocean())
    assert "In a test with perfect readings on 2006-01 to 2007-12" in headline_of(tmp_path)


def test_depths_get_a_section_and_a_profile_and_a_region_is_not_global(tmp_path):
    field = with_depths(ocean()).assign_attrs(long_name="Monthly Means of Global Sea Temperature")
    make_plan(field, tmp_path, sensors=2)
    text = text_of(tmp_path)
    assert "Sensor plan: Sea Temperature 10°S to 40°N, 150°E to 145°W" in text and "Global" not in text
    assert "through the water column" in text and "The RMSE at each level" in text


def test_plot_marks_each_sensor_where_it_stands(plan):
    design = moorage.load(plan / "design.nc")
    labels = design.plot().axes[0].texts
    assert [label.get_text() for label in labels] == ["1", "2", "3", "4"]
    np.testing.assert_allclose(
        [np.mod(label.get_position(), 360) for label in labels], design.sensors[["lon", "lat"]] % 360
    )
