import json

import numpy as np
import pytest
import xarray as xr
from simulated_ocean import centred_on_greenwich, ocean

import moorage

TRAIN, LATER = ocean()[:96], ocean()[96:]


def area_mean(values):
    return values.weighted(np.cos(np.radians(values["lat"]))).mean(["lat", "lon"])


@pytest.fixture(scope="module")
def design():
    return moorage.fit(TRAIN, sensors=3, target=(0, 20, 190, 210), index=(-10, 5, 150, 170))


def test_scores_match_a_plain_transcription(design):
    scores = moorage.evaluate(design, LATER)
    rebuilt = design.reconstruct(design.sample(LATER))
    error = rebuilt["sst"] - LATER
    index_error = rebuilt["sst_index"] - area_mean(LATER.sel(lat=slice(-10, 5), lon=slice(150, 170)))
    squared = {
        "sst": area_mean(error**2),
        "sst in the target": area_mean(error.sel(lat=slice(0, 20), lon=slice(190, 210)) ** 2),
        "sst index": index_error**2,
    }
    assert dict(scores["rmse"]) == pytest.approx(
        {name: float(v.mean() ** 0.5) for name, v in squared.items()}, rel=1e-3
    )
    relative = np.sqrt((error**2).sum(["lat", "lon"]) / (LATER**2).sum(["lat", "lon"])).mean()
    covered = (abs(error) <= 1.96 * rebuilt["sst_std"]).sum() / error.count()
    unaided = design.reconstruct(design.sample(LATER) * np.nan)["sst"] - LATER
    whole = scores.loc["sst"]
    assert whole["rel_error"] == pytest.approx(float(relative), rel=1e-4)
    assert whole["coverage"] == pytest.approx(float(covered), abs=1e-3)
    assert whole["skill"] == pytest.approx(
        float(1 - squared["sst"].mean() / area_mean(unaided**2).mean()), rel=1e-3
    )
    assert whole["median_error"] == pytest.approx(float(abs(error).median(["lat", "lon"]).median()), rel=0.1)
    assert (whole["snapshots"], whole["in_training"]) == (24, 0)


def test_layout_units_and_slicing_change_nothing(design, monkeypatch):
    expected = moorage.evaluate(design, LATER)
    other = centred_on_greenwich(LATER.isel(lat=slice(None, None, -1)) + 273.15).assign_attrs(units="K")
    monkeypatch.setattr("moorage.scoring.scorer.SCORED_VALUES", 1000)
    scores = moorage.evaluate(design, other.chunk(time=5))
    np.testing.assert_allclose(scores.drop(columns="units"), expected.drop(columns="units"), atol=2e-3)


def test_a_finer_time_step_is_refused(design):
    with pytest.raises(ValueError, match="finer"):
        moorage.evaluate(design, ocean(xr.date_range("2010", periods=90)))


def test_the_command_warns_of_training_snapshots_only(run, plan, sst_file, tmp_path):
    assert "96 of these snapshots" in run("evaluate", plan, sst_file).err
    printed = run("evaluate", plan, sst_file, "--start", 2008, "--out", "scores.json")
    (scores,) = json.loads((tmp_path / "scores.json").read_text())
    assert not printed.err and f"{scores['rmse']:.4g} degC" in printed.out


def test_a_named_index_is_scored_with_its_own_error_bar(design):
    indices = {"nino34": "nino34"}
    rebuilt = design.reconstruct(design.sample(LATER), indices=indices)
    error = rebuilt["nino34"] - area_mean(LATER.sel(lat=slice(-5, 5), lon=slice(190, 240)))
    scores = moorage.evaluate(design, LATER, indices=indices).loc["nino34"]
    assert scores["rmse"] == pytest.approx(float((error**2).mean() ** 0.5), rel=1e-3)
    assert scores["coverage"] == float((abs(error) <= 1.96 * rebuilt["nino34_std"]).mean())
