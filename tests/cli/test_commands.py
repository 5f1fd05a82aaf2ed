import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_ocean import ocean, with_depths
from study_folder import StudyFolder

import moorage
from moorage.methods import METHODS


def run_chain(run, field, *options):
    """fit, sample, reconstruct and evaluate; returns the rebuilt field and the scores."""
    run("fit", field, *options, "--out", "plan")
    run("sample", "plan/design.nc", field, "--out", "readings.csv")
    run("reconstruct", "plan/design.nc", "readings.csv", "--out", "field.nc")
    run("evaluate", "plan/design.nc", field, "--out", "scores.csv")
    return xr.load_dataset("field.nc"), pd.read_csv("scores.csv", index_col=0)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_goes_from_a_file_to_scores(run, sst_file, method):
    rebuilt, scores = run_chain(run, sst_file, "--method", method, "--sensors", 4, "--weights", "equal")
    error = float(np.sqrt(((rebuilt["sst"] - ocean()) ** 2).mean()))
    assert scores.loc["sst", "rmse"] == pytest.approx(error, rel=1e-3, abs=1e-4)
    sensors = pd.read_csv("plan/sensors.csv")
    assert len(sensors) == (0 if method == "climatology" else 4) and sensors["expected_error"].notna().all()
    assert "No sensors" in Path("plan/report.html").read_text()


@pytest.mark.parametrize(
    "name",
    [
        "cobe_sst2_npac.nc",
        "ersst_v3b_npac.nc",
        "ersst_v5_global.nc",
        "tos_O1_2001-2002.nc",
        "FOSI.SST.eastern_pacific.nc",
        "berlin_airT_hourly.csv",
        "sensorscope_surface_temp_2min.csv",
    ],
)
def test_real_files_need_no_options(run, real_data, name):
    _, scores = run_chain(run, real_data / name)
    assert scores["skill"].item() > 0.3
    assert "not tested" not in Path("plan/report.html").read_text()


def test_the_three_doors_give_the_same_sensors(run, tmp_path, sst_file):
    run("fit", sst_file, "--sensors", 5, "--seed", 3, "--min-spacing-km", 1500)
    design = moorage.fit(xr.open_dataset(sst_file)["sst"], sensors=5, seed=3, min_spacing_km=1500)
    study = StudyFolder(tmp_path / "study")
    methods = [{"name": "robust", "constraints": {"min_spacing_km": 1500}}]
    datasets = {"ocean": {"path": str(sst_file)}}
    study.run(
        {
            "name": "study",
            "seed": 3,
            "sensors": 5,
            "datasets": datasets,
            "methods": methods,
            "plans": ["robust"],
        }
    )
    for table in (tmp_path / "plan/sensors.csv", study.result("plans/ocean/robust/sensors.csv")):
        assert list(pd.read_csv(table)["id"]) == list(design.sensors.index)


def test_the_installed_command_rebuilds_what_the_library_does(tmp_path, plan, sst_file):
    command = Path(sys.executable).with_name("moorage")
    subprocess.run([command, "sample", plan, sst_file, "--start", "2008"], cwd=tmp_path, check=True)
    done = subprocess.run([command, "reconstruct", plan, "readings.csv"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    design = moorage.fit(ocean().sel(time=slice("2007")), sensors=4)
    expected = design.reconstruct(design.sample(ocean().sel(time=slice("2008", None))))
    rebuilt = xr.load_dataset(tmp_path / "field.nc")
    xr.testing.assert_allclose(rebuilt[["sst", "sst_std"]], expected[["sst", "sst_std"]], atol=1e-4)
    assert rebuilt["sst"].attrs["units"] == "degC" and rebuilt.attrs["Conventions"].startswith("CF-")


def test_the_installed_command_rebuilds_lazily_when_large(run, tmp_path, plan, sst_file):
    run("sample", plan, sst_file)
    run("reconstruct", plan, "readings.csv", "--out", "eager.nc")
    code = (
        "import sys, moorage.cli, moorage.design.rebuild as r; r.EAGER_VALUES = r.CHUNK_VALUES = 5000; "
        "sys.exit(moorage.cli.main())"
    )
    for name in ("lazy.nc", "lazy.zarr"):
        subprocess.run(
            [sys.executable, "-c", code, "reconstruct", plan, "readings.csv", "--out", name], check=True
        )
        xr.testing.assert_allclose(xr.load_dataset(name)["sst"], xr.load_dataset("eager.nc")["sst"])


def test_a_logger_in_kelvin_is_averaged_and_its_error_widens_the_bars(run, plan):
    monthly = moorage.load(plan / "design.nc").sample(ocean()).to_pandas().loc["2008"]
    monthly.to_csv("monthly.csv")
    hours = pd.date_range("2008", "2008-12-31 23:00", freq="h", name="time")
    (monthly.reindex(hours, method="ffill") + 273.15).to_csv("logger.csv")
    assert "--units" in run("reconstruct", plan, "logger.csv", status=1).err
    run("reconstruct", plan, "monthly.csv", "--out", "exact.nc")
    run("reconstruct", plan, "logger.csv", "--units", "K", "--out", "logger.nc")
    run("reconstruct", plan, "monthly.csv", "--reading-error", 1, "--out", "rough.nc")
    exact, logger, rough = (xr.load_dataset(f"{name}.nc") for name in ("exact", "logger", "rough"))
    xr.testing.assert_allclose(logger["sst"], exact["sst"], atol=1e-3)
    assert rough["sst_std"].mean() > 1.2 * exact["sst_std"].mean()


def test_later_files_are_read_at_the_designs_variables_depths_and_region(run):
    temp = with_depths(ocean())
    xr.Dataset(
        {"temp": temp, "salt": (35 + temp.roll(time=3) / 50).assign_attrs(units="psu"), "o2": temp}
    ).to_netcdf("ts.nc")
    options = "--var temp,salt --depth 5,100 --region -10,20,170,-150 --sensors 2"
    rebuilt, scores = run_chain(run, "ts.nc", *options.split())
    assert dict(rebuilt["salt"].sizes) == {"time": 120, "depth": 2, "lat": 7, "lon": 9}
    assert list(scores["units"]) == ["degC", "degC", "psu", "psu"]


def test_outputs_take_the_format_that_their_names_ask_for(run, plan, sst_file):
    table = ocean().isel(lat=0).to_pandas().rename(columns="buoy{:g}".format)
    table.to_csv("buoys.csv")
    run("fit", "buoys.csv", "--sensors", 2)
    run("sample", "plan", "buoys.csv", "--out", "readings.nc")
    run("reconstruct", "plan", "readings.nc", "--out", "all.csv")
    run("reconstruct", "plan", "readings.nc", "--out", "maps/")
    written, field = pd.read_csv("all.csv", index_col=0), xr.load_dataset("maps/field.nc")
    assert list(written) == [*table, *(f"{name}_std" for name in table)]
    np.testing.assert_allclose(written, np.hstack([field["value"], field["value_std"]]), rtol=1e-6)
    run("sample", plan, sst_file)
    assert ".nc" in run("reconstruct", plan, "readings.csv", "--out", "grid.csv", status=1).err


def test_geojson_holds_the_tables_sensors_with_standard_longitudes(plan):
    table = pd.read_csv(plan / "sensors.csv")
    assert list(table.columns[:5]) == ["rank", "id", "lat", "lon", "expected_error"]
    assert table["expected_error"].is_monotonic_decreasing and (table["lon"] > 180).any()
    features = json.loads((plan / "sensors.geojson").read_text())["features"]
    assert [feature["properties"] for feature in features] == table.to_dict("records")
    points = [[lon - 360 * (lon >= 180), lat] for lat, lon in zip(table["lat"], table["lon"], strict=True)]
    assert [feature["geometry"]["coordinates"] for feature in features] == points


def test_replan_extends_an_earlier_plan_and_lifts_a_constraint(run, plan):
    run("replan", plan, "--existing", plan / "sensors.csv", "--sensors", 2, "--outage", 0.2, "--out", "more")
    more, before = pd.read_csv("more/sensors.csv"), pd.read_csv(plan / "sensors.csv")
    assert len(more) == 6 and set(more.query("existing")["id"]) == set(before["id"])
    assert "Skill on held-out years" in Path("more/report.html").read_text()
    run("replan", "more", "--without", "existing", "--out", "free")
    free = moorage.load("free/design.nc")
    assert len(free.sensors) == 2 and list(free.provenance["constraints"]) == ["outage"]


def test_fit_runs_on_a_scheduler_and_gives_the_same_sensors(run, plan, sst_file):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run("fit", sst_file, "--end", 2007, "--sensors", 4, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert list(pd.read_csv("plan/sensors.csv")["id"]) == list(pd.read_csv(plan / "sensors.csv")["id"])
