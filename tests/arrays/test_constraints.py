import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_fields import rebuild, smooth_field

import moorage
from moorage.cli import main
from moorage.methods import parse_options

FIELD = smooth_field(400)  # 0–26°N, 160–206°E
FIELD[:, 8:, :8] = np.nan
TRAIN, TEST = FIELD[:280], FIELD[280:]
BOX = (FIELD["lat"] <= 6) & (FIELD["lon"] >= 194)


@pytest.fixture(scope="module")
def plain():
    return moorage.fit(TRAIN, 5)


def polygon(west, east, south=-1, north=27):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}


def test_replanning_is_fitting_again_without_the_data(plain, tmp_path):
    constraints = {"existing": [(4, 170)], "min_spacing_km": 700, "target": BOX, "outage": 0.1}
    plain.save(tmp_path / "design.nc")
    replanned = moorage.load(tmp_path / "design.nc").replan(4, **constraints)
    pd.testing.assert_frame_equal(replanned.sensors, moorage.fit(TRAIN, 4, **constraints).sensors)
    assert replanned.replan(outage=0.2).provenance["constraints"].keys() == constraints.keys()
    pd.testing.assert_frame_equal(replanned.replan(5, **dict.fromkeys(constraints)).sensors, plain.sensors)


def test_an_existing_array_is_scored_and_keeps_its_names(plain, tmp_path):
    (tmp_path / "sites.csv").write_text("name,lat,lon\ntwin a,10,180\ntwin b,10,-178\nlone,24,204\n")
    design = plain.replan(0, existing=tmp_path / "sites.csv")
    assert design.sensors["existing"].all()
    assert design.sensors.loc["twin b", "lon"] == 182
    assert design.sensors["loss"].idxmax() == "lone"
    assert set(design.sample(TEST)["sensor"].values) == {"twin a", "twin b", "lone"}


def test_a_point_on_land_snaps_or_is_named(plain):
    coastal = plain.replan(1, existing=[(16.1, 164)])
    assert coastal.sensors.loc["14N_164E", ["lat", "lon"]].tolist() == [16.1, 164]
    np.testing.assert_allclose(coastal.sample(TEST)[:, 0], TEST.sel(lat=14, lon=164))
    inland = pd.DataFrame({"lat": [26], "lon": [160]}, index=["Papa"])
    with pytest.raises(ValueError, match=r"Papa \(26, 160\) is on land.*1,3\d\d km"):
        plain.replan(1, existing=inland)
    assert "Papa" in plain.replan(1, existing=inland, snap_km=1500).sensors.index


@pytest.mark.parametrize(
    "area",
    [
        polygon(170, -170),
        polygon(170, 190),
        polygon(-190, -170),
        {
            "type": "MultiPolygon",
            "coordinates": [polygon(*edges)["coordinates"] for edges in [(170, 180), (-180, -170)]],
        },
        {"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": polygon(170, -170)}]},
        (-1, 27, 170, -170),
        abs(FIELD["lon"] - 180) <= 10,
    ],
)
def test_every_form_of_an_area_over_the_dateline_means_the_same(plain, area, tmp_path):
    if isinstance(area, dict):
        (tmp_path / "area.geojson").write_text(json.dumps(area), encoding="utf-8-sig")
        area = tmp_path / "area.geojson"
    design = plain.replan(exclude=area)
    allowed = design.constraint_maps()["allowed"].sel(lat=0)
    assert allowed["lon"][allowed == 0].values.tolist() == list(range(170, 191, 2))
    assert (abs(design.sensors["lon"] - 180) > 10).all()
    assert rebuild(design, TEST)["sst"].sel(lat=0, lon=180).notnull().all()


def test_a_polygons_edges_are_straight_and_a_null_geometry_is_skipped(plain):
    def closed(area):
        allowed = plain.replan(1, exclude=area).constraint_maps()["allowed"].sel(lat=0)
        return allowed["lon"][allowed == 0].values.tolist()

    features = [{"type": "Feature", "geometry": shape} for shape in (None, polygon(-160, 164))]
    assert closed({"type": "FeatureCollection", "features": features}) == [160, 162, 164, 200, 202, 204, 206]
    with pytest.warns(UserWarning, match="edge of 224° of longitude, which is taken the long way"):
        assert closed(polygon(164, -60)) == [160, 162, 164]


def test_two_moorings_may_share_a_cell(plain):
    design = plain.replan(0, existing=[(10, 180), (10.4, 180.5)])
    assert set(design.sensors.index) == {"10N_180W", "10.4N_179.5W"}
    read = design.sample(TEST).sel(sensor="10.4N_179.5W")
    np.testing.assert_allclose(read, TEST.interp(lat=10.4, lon=180.5), atol=1e-3)


STOPS = pd.DataFrame({"lat": [1.3, 5.5, 12.2, 24.9], "lon": [163.1, 199.5, 181.7, 190.4]}, index=list("abcd"))


@pytest.mark.parametrize("form", ["table", "dict", "columns", "csv", "files", "folder", "stations", "pairs"])
def test_every_form_of_places_means_the_same(plain, form, tmp_path):
    STOPS.rename_axis("name").to_csv(tmp_path / "stops.csv")
    moorings = xr.DataArray(
        TEST.values[:3, 0, :4],
        {"time": TEST["time"][:3], "station": STOPS.index.to_numpy(object)},
        name="sst",
    ).assign_coords({axis: ("station", STOPS[axis]) for axis in STOPS})
    (tmp_path / "buoys").mkdir()
    for name in STOPS.index:
        moorings.sel(station=[name]).to_netcdf(tmp_path / f"buoys/{name}.nc")
    given = {
        "table": STOPS.rename(columns={"lat": "Latitude", "lon": "Longitude"}),
        "dict": {name: (lat, lon - 360) for name, lat, lon in STOPS.itertuples()},
        "columns": STOPS.reset_index(names="name").to_dict("list"),
        "csv": tmp_path / "stops.csv",
        "files": [str(file) for file in tmp_path.glob("buoys/*")],
        "folder": f"{tmp_path}/buoys/",
        "stations": moorings,
        "pairs": STOPS.to_numpy(),
    }[form]
    table = plain.replan(4, candidates=given).sensors.sort_values("lat")
    np.testing.assert_allclose(table[["lat", "lon"]], STOPS, atol=1e-4)
    by_position = ["1.3N_163.1E", "5.5N_160.5W", "12.2N_178.3W", "24.9N_169.6W"]
    assert list(table.index) == (by_position if form == "pairs" else list("abcd"))
    assert not table["existing"].any()


def test_candidates_stay_through_a_replan_and_are_read_where_they_are(plain):
    design = plain.replan(2, candidates=STOPS).replan(3, existing=STOPS[:1])
    assert sorted(design.sensors.index) == list("abcd")
    read = design.sample(TEST).sel(sensor="b")
    np.testing.assert_allclose(read, TEST.interp(lat=5.5, lon=199.5), atol=1e-3)
    assert list(design.replan(5, existing=None, candidates=None).sensors.index) == list(plain.sensors.index)


def test_stations_with_no_positions_are_given_by_name():
    field = (
        TRAIN[:60, 0, :6]
        .drop_vars(["lat", "lon"])
        .rename(lon="station")
        .assign_coords(station=list("uvwxyz"))
    )
    design = moorage.fit(field, 2, existing=["w"], candidates=["w", "u", "z"])
    assert sorted(design.sensors.index) == ["u", "w", "z"]
    pd.testing.assert_frame_equal(moorage.fit(field, **design.request()).sensors, design.sensors)


def test_a_design_gives_back_the_request_that_made_it(tmp_path):
    deep = (0.5 * FIELD).where(FIELD["lon"] > 180)
    field = xr.concat([FIELD.where(FIELD["lon"] < 200), deep], pd.Index([5.0, 100.0], name="depth"))
    field = field.transpose("time", ...)[:60]
    ramp = 1 + FIELD["lon"] / 10 - 16
    asked = {
        "existing": STOPS[:1],
        "candidates": STOPS,
        "exclude": (20, 30, 160, 210),
        "cost": ramp,
        "budget": 9,
    }
    asked |= {"target": ramp**2, "index": BOX, "outage": 0.1, "instrument_noise": 0.1, "min_spacing_km": 90}
    moorage.fit(field, 2, weights=ramp, seed=3, options={"bounds": (0, None)}, **asked).save(
        tmp_path / "design.nc"
    )
    design = moorage.load(tmp_path / "design.nc")
    again = moorage.fit(field, **design.request())
    pd.testing.assert_frame_equal(again.sensors, design.sensors)
    np.testing.assert_allclose([again.weights, again.siting.target], [design.weights, design.siting.target])
    standing = moorage.fit(field, **design.request(as_it_stands=True)).sensors
    assert standing["existing"].all() and set(standing.index) == set(design.sensors.index)


def test_the_command_line_takes_candidates_and_the_methods_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAIN[:40].to_netcdf("sst.nc")
    line = "fit sst.nc --sensors 2 --candidates 1.3,163.1 --candidates -0.5,-160.5 --existing 10,180"
    assert main(f"{line} --option clean=false --option bounds=0, --option transform=log".split()) == 0
    design = moorage.load("plan/design.nc")
    assert set(design.sensors.index) == {"10N_180W", "1.3N_163.1E", "0.5S_160.5W"}
    assert design.provenance["options"] == {
        "modes": None,
        "clean": False,
        "transform": "log",
        "bounds": [0, None],
    }


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("bounds", "-2,", (-2, None)),
        ("bounds", "none,1e2", (None, 100)),
        ("bounds", [0, "1e2"], (0, 100)),
        ("transform", "None", "none"),
        ("modes", "none", None),
    ],
)
def test_an_option_means_what_its_text_says(name, written, meant):
    assert getattr(parse_options("robust", {name: written}), name) == meant


def test_a_study_can_read_the_constraints_without_the_heavy_libraries():
    code = """
import sys, moorage
asked = moorage.Constraints(existing="tao/", candidates=["a", "b"], index="nino3", budget="1e3")
print(asked.files(), asked.budget, [name for name in ("numpy", "pandas") if name in sys.modules])
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed == "{'existing': ['tao/']} 1000.0 []\n"


def test_a_target_lowers_the_error_there(plain):
    errors = [
        ((rebuild(d, TEST)["sst"] - TEST).where(BOX) ** 2).mean() for d in (plain.replan(target=BOX), plain)
    ]
    assert errors[0] < 0.6**2 * errors[1]


def test_an_index_has_an_error_bar_that_counts_covariance(plain):
    out, area = rebuild(plain.replan(2, index=BOX), TEST), np.cos(np.radians(FIELD["lat"])) * BOX
    np.testing.assert_allclose(out["sst_index"], out["sst"].weighted(area).mean(["lat", "lon"]), atol=1e-4)
    misses = (out["sst_index"] - TEST.weighted(area).mean(["lat", "lon"])) / out["sst_index_std"]
    assert 0.75 < np.sqrt((misses**2).mean()) < 1.15


def test_planning_for_outages_pays_when_they_come(plain):
    def error_with_half_down(design):
        readings = design.sample(TEST)
        return np.mean(
            [
                ((design.reconstruct(readings[:, list(up)])["sst"] - TEST) ** 2).mean()
                for up in combinations(range(4), 2)
            ]
        )

    assert error_with_half_down(plain.replan(4, outage=0.5)) < error_with_half_down(plain.replan(4))


def test_stated_instrument_noise_is_allowed_for(plain):
    design = plain.replan(instrument_noise=0.6)
    readings = design.sample(TEST)
    noisy = readings + np.random.default_rng(0).normal(0, 0.6, readings.shape)
    aware, unaware = design.reconstruct(noisy), design.reconstruct(noisy, reading_error=0)
    assert ((aware["sst"] - TEST) ** 2).mean() < 0.9 * ((unaware["sst"] - TEST) ** 2).mean()
    assert 0.92 < (abs(aware["sst"] - TEST) < 1.96 * aware["sst_std"]).sum() / TEST.count() < 0.985


def test_a_budget_bounds_the_cost_curve(plain):
    design = plain.replan(20, cost=1 + FIELD["lat"] / 10, budget=6)
    assert design.sensors["cost"].tolist() == pytest.approx(list(1 + design.sensors["lat"] / 10))
    assert 5 < design.expected_error.loc[len(design.sensors), "cost"] <= 6
    costs = design.constraint_costs().loc["budget"]
    assert (
        costs["error_without"]
        < costs["error_with"]
        == pytest.approx(design.sensors["expected_error"].iloc[-1])
    )


def test_units_do_not_decide_a_plan_for_two_variables():
    salt = smooth_field(400, seed=1).where(FIELD.notnull()).assign_attrs(units="1")
    fields = [xr.Dataset({"sst": FIELD, "salt": salt * factor + 30}) for factor in (1 / 8, 1024)]
    small, large = (moorage.fit(field.isel(time=slice(280)), 5) for field in fields)
    assert list(small.sensors.index) == list(large.sensors.index)
    later = fields[0].isel(time=slice(280, None))
    out = rebuild(small, later)
    assert out["flagged"].shape == (120, 10)
    for name in ("sst", "salt"):
        assert (
            0.92
            < (abs(out[name] - later[name]) < 1.96 * out[f"{name}_std"]).sum() / later[name].count()
            < 0.99
        )


def test_a_site_measures_the_depths_that_it_has():
    deep = (0.5 * FIELD).where(FIELD["lon"] > 180)
    field = xr.concat([FIELD, deep], pd.Index([5.0, 100.0], name="depth")).transpose("time", ...)
    design = moorage.fit(field[:280], 3, existing=[(2, 162)])
    assert list(design.channels.index[:2]) == ["2N_162E:sst_5", f"{design.sensors.index[1]}:sst_5"]
    assert (rebuild(design, field[280:])["sst"].isnull() == field[280:].isnull()).all()


def test_alternatives_agree_with_moving_the_sensor(plain):
    design = plain.replan(exclude=BOX)
    rises, sites = design.alternatives(), list(design.sensors[["lat", "lon"]].itertuples(index=False))
    assert rises[0].sel(lat=sites[0].lat, lon=sites[0].lon) == pytest.approx(0, abs=1e-6)
    assert rises.min() > -1e-3
    assert rises.where(BOX).isnull().all()
    moved = plain.replan(0, existing=[(26, 190), *sites[1:]])
    ratio = moved.sensors["expected_error"].iloc[-1] / design.sensors["expected_error"].iloc[-1]
    assert rises[0].sel(lat=26, lon=190) == pytest.approx(ratio - 1, abs=0.06)


def test_a_longer_record_makes_a_firmer_plan():
    """On average: one field may happen to have two arrays that are nearly as good as each other."""
    fields = [smooth_field(400, seed=seed).where(FIELD[0].notnull().values) for seed in range(4)]
    long, short = (
        pd.concat([moorage.fit(field[:months], 5).stability(8) for field in fields]) for months in (280, 24)
    )
    assert len(long) == 4 * 8 * 5
    assert -0.02 < long["regret"].mean() < short["regret"].mean()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "qr", "exclude": BOX}, "qr cannot honour exclude"),
        ({"exlude": BOX}, "unknown argument 'exlude'; did you mean exclude"),
        ({"exclude": FIELD["lat"] > -1}, "5 sensors.*only 0 of the 288.*exclude"),
        ({"budget": 0.5}, "budget=0.5"),
        ({"min_spacing_km": 4000}, "room was found for only 2"),
        ({"outage": 1}, "outage must be.*below 1"),
        ({"cost": FIELD["lat"] - 5}, "not negative"),
        ({"target": (-60, -50, 0, 10)}, "target covers no cell"),
        ({"existing": [(180, 10)]}, r"\(180, 10\) is not a \(lat, lon\)"),
        ({"existing": [(10, 180), (10, -180)]}, "two existing sensors are named '10N_180W'"),
        ({"existing": 3}, "existing must give places"),
        ({"candidates": [(10, 180), (12, 180)]}, "5 sensors.*only 2 candidates"),
        ({"candidates": {"far": (-40, 20)}}, r"candidate far \(-40, 20\) is on land or outside"),
        ({"candidates": []}, "lists no place"),
        ({"target": (0, 10, 160)}, r"target must be.*\(south, north, west, east\)"),
        ({"budget": True}, "budget must be a number"),
        ({"exclude": {"type": "Point", "coordinates": [0, 0]}}, "Point has no area"),
        ({"sensors": 0}, "at least 1"),
    ],
)
def test_a_conflict_is_an_error_that_names_it(arguments, message):
    with pytest.raises(ValueError, match=message):
        moorage.fit(TRAIN[:40], **{"sensors": 5, **arguments})
