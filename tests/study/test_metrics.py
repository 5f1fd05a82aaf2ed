import numpy as np
import pytest
import xarray as xr

from moorage.errors import InputError
from moorage.scoring import metrics
from moorage.scoring.metrics import score_cells, score_snapshots, skill, summarise


@pytest.fixture(params=["in memory", "lazy, in small slices"])
def fields(request, monkeypatch):
    """The truth, an estimate with its dimensions in another order, and its standard deviation."""
    random = np.random.default_rng(0)
    coords = {"time": np.arange(30), "lat": np.arange(0.0, 80, 10), "lon": np.arange(5.0)}
    truth = xr.DataArray(random.normal(15, 3, (30, 8, 5)), coords, tuple(coords), attrs={"units": "degC"})
    truth = truth.where(random.random(truth.shape) > 0.1)
    estimate = (truth.fillna(0) + random.normal(0.5, 1, truth.shape)).transpose("lon", "time", "lat")
    fields = truth, estimate, xr.ones_like(truth)
    if request.param == "in memory":
        return fields
    monkeypatch.setattr(metrics, "_LOADED_VALUES", 500)
    monkeypatch.setattr(metrics, "_CACHED_VALUES", 200)
    return [field.chunk(time=7) for field in fields]


def test_snapshot_scores_match_their_definitions(fields):
    truth, estimate, _ = fields
    error, space = estimate - truth, ("lat", "lon")
    scores = score_snapshots(*fields)
    squared = (error**2).weighted(np.cos(np.radians(truth.lat))).mean(space)
    np.testing.assert_allclose(scores["rel_error"], np.sqrt((error**2).sum(space) / (truth**2).sum(space)))
    np.testing.assert_allclose(scores["rmse"], np.sqrt(squared))
    np.testing.assert_allclose(scores["coverage"], (abs(error) <= 1.96).sum(space) / error.count(space))
    assert summarise(scores)["rmse"] == pytest.approx(float(np.sqrt(squared.mean())))


def test_cell_scores_match_their_definitions(fields):
    truth, estimate, _ = fields
    usual = xr.zeros_like(truth) + np.sin(truth.time)
    maps, error = score_cells(*fields, usual), (estimate - truth).transpose(*truth.dims)
    np.testing.assert_allclose(maps["bias"], error.mean("time"))
    np.testing.assert_allclose(maps["coverage"], (abs(error) <= 1.96).sum("time") / error.count("time"))
    np.testing.assert_allclose(maps["anomaly_correlation"], xr.corr(truth - usual, estimate - usual, "time"))
    np.testing.assert_allclose(score_cells(*fields)["anomaly_correlation"], xr.corr(truth, estimate, "time"))


def test_kelvin_scores_as_celsius(fields):
    kelvin = [(field + 273.15).assign_attrs(units="K") for field in fields[:2]]
    np.testing.assert_allclose(score_snapshots(*kelvin)["rel_error"], score_snapshots(*fields)["rel_error"])


def test_anomalies_in_kelvin_keep_their_zero(fields):
    anomalies = [field.assign_attrs(units="K") for field in fields[:2]]
    np.testing.assert_allclose(
        score_snapshots(*anomalies)["rel_error"], score_snapshots(*fields)["rel_error"]
    )


def test_fields_of_other_shapes_are_refused(fields):
    with pytest.raises(InputError, match="shape"):
        score_snapshots(fields[0], fields[1].isel(time=slice(5)))


def test_skill_is_the_share_of_squared_error_removed():
    assert list(skill([0, 1, 2, 4], 2)) == [1, 0.75, 0, -3]
