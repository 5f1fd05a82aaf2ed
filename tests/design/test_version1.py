"""Designs of simulated fields, and their output, as moorage 0.1.0 wrote them. Never regenerate them."""

import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import moorage

FIXTURES = Path(__file__).parent / "fixtures"
EVERY = sorted(file.name.removesuffix("_v1.nc") for file in FIXTURES.glob("*_v1.nc"))


def released(name):
    return moorage.load(FIXTURES / f"{name}_v1.nc"), xr.load_dataset(FIXTURES / f"{name}_v1_output.nc")


def stored(name, group):
    return xr.load_dataset(FIXTURES / f"{name}_v1.nc", group=group)


@pytest.mark.parametrize("name", EVERY)
def test_its_sensors_stay_and_it_saves_as_the_present_format(name, tmp_path):
    (design, then), table = released(name), stored(name, "sensors").to_dataframe()
    columns = [column for column in table if name != "moorings" or column not in ("lat", "lon")]
    pd.testing.assert_frame_equal(design.sensors[columns], table[columns], check_index_type=False)
    design.save(tmp_path / "design.nc")
    again = moorage.load(tmp_path / "design.nc")
    xr.testing.assert_identical(again.reconstruct(then["readings"]), design.reconstruct(then["readings"]))


@pytest.mark.parametrize("name", ["qr", "sr", "mcc_rss", "climatology"])
def test_a_method_without_an_error_model_rebuilds_what_it_did(name):
    design, then = released(name)
    xr.testing.assert_allclose(design.reconstruct(then["readings"]), then.drop_vars("readings"), atol=1e-3)


@pytest.mark.parametrize("name", ["depths", "stations", "index"])
def test_robust_rebuilds_what_it_did_from_perfect_readings(name):
    design, then = released(name)
    now, (variable,) = design.reconstruct(then["readings"], 0, memory="none"), design.grid.variables
    means = [key for key in then if key in (variable, f"{variable}_index", "flagged")]
    xr.testing.assert_allclose(now[means], then[means], atol=1e-3)
    xr.testing.assert_allclose(design.error_map(), then["error_map"], atol=1e-3)
    # At snapshot 1 a sensor is down, and the old error bar at its own cell was not the posterior's.
    variances = (out[f"{variable}_std"][[0, 2, 3]] ** 2 for out in (now, then))
    xr.testing.assert_allclose(*variances, atol=1e-5)


def test_robust_rebuilds_what_it_did_from_noisy_readings():
    """Its calibration scaled the stated noise along with the field's variance, and now spares it."""
    design, then = released("robust")
    arrays = stored("robust", "arrays")
    slope, excess = (arrays[f"model.cell_calibration.{name}"].item() for name in ("slope", "excess"))
    noise = 0.05 * np.sqrt(slope)
    now = design.reconstruct(then["readings"], noise, memory="none")
    means = ["sst", "sst_index", "flagged"]
    xr.testing.assert_allclose(now[means], then[means], atol=1e-3)
    # The old excess also acted on the variance that the noise adds. It capped a sensor's own cell.
    added = now["sst_std"] ** 2 - design.reconstruct(then["readings"], 0, memory="none")["sst_std"] ** 2
    variance, unread = now["sst_std"] ** 2 + excess / slope * added, then["sst_std"] > 0.051
    xr.testing.assert_allclose(variance.where(unread), then["sst_std"].where(unread) ** 2, atol=1e-5)


def test_moorings_are_read_where_they_really_are():
    design, then = released("moorings")
    places = design.sensors.loc[["west", "north", "centred"], ["lat", "lon"]]
    np.testing.assert_allclose(places, [[0.3, 160.4], [5.2, 166.9], [2, 164]])
    ramp = (then["sst"] * 0 + 3 * then["lat"] + then["lon"]).assign_attrs(units="degC")
    read = design.sample(ramp).sel(sensor=places.index.to_numpy(object))[0]
    np.testing.assert_allclose(read, 3 * places["lat"] + places["lon"], atol=1e-3)


def test_it_gains_memory_forecasts_and_members():
    design, then = released("depths")
    out = design.reconstruct(then["readings"], until="1982-08", members=3)
    assert out["temp_members"].shape == (3, 6, 2, 4, 5)
    assert (out["status"] == "ok").all()
    assert out["temp_std"][-1].mean() > out["temp_std"][0].mean()


def test_it_can_be_replanned_and_reduced():
    design = moorage.load(FIXTURES / "robust_v1.nc").replan(1)
    assert design.sensors["existing"].tolist() == [True, False]
    assert design.sensors.index[0] == "buoy"
    moorings = moorage.load(FIXTURES / "moorings_v1.nc")
    assert "west" in moorings.reduce(remove=2, keep="west").sensors.index
    assert moorings.replan().ideal_error < moorings.replan().sensors["expected_error"].iloc[-1]


@pytest.mark.parametrize(
    "name", ["weights", "cells", "model.sensors", "model.modes.scale", "model.prior.covariance"]
)
def test_a_few_zeroed_values_are_refused_where_they_can_be_told(name, tmp_path):
    path = shutil.copy(FIXTURES / "robust_v1.nc", tmp_path)
    with netCDF4.Dataset(path, "a") as file:
        file["arrays"][name][..., 1:3] = 0
    with pytest.raises(moorage.InputError, match=r"robust_v1\.nc is damaged"):
        moorage.load(path)
