import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_ocean import ocean, with_depths

import moorage
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.quantities import whole_variables
from moorage.scoring.scorer import positions_in, rebuild, score
from moorage.scoring.scores import skill

SPACE = ("lat", "lon")


@pytest.fixture(scope="module")
def design():
    return moorage.fit(ocean()[:96], sensors=3)


@pytest.fixture(params=["in memory", "lazy, in small slices"])
def later(request, monkeypatch):
    field = ocean()[96:]
    field = field.where(np.random.default_rng(0).random(field.shape) > 0.1)
    if request.param == "in memory":
        return field
    monkeypatch.setattr("moorage.scoring.scorer.SCORED_VALUES", 500)
    return field.chunk(time=7)


def test_scores_match_their_definitions(design, later):
    usual = climatology(ocean()[:96])
    found = score(
        design, later, rebuild(design, later), maps=True, usual=no_sensors(usual, later.time.values)
    )
    rebuilt = design.reconstruct(design.sample(later))
    error = rebuilt["sst"] - later
    within = abs(error) <= 1.96 * rebuilt["sst_std"]
    normal = ocean()[:96].groupby("time.month").median().sel(month=later["time.month"]).drop_vars("month")
    expected = {
        "rmse": (error**2).weighted(np.cos(np.radians(later.lat))).mean(SPACE) ** 0.5,
        "rel_error": ((error**2).sum(SPACE) / (later**2).sum(SPACE)) ** 0.5,
        "coverage": within.sum(SPACE) / error.count(SPACE),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found.snapshots[name], values, rtol=1e-4)
    assert found.table()["rmse"].item() == pytest.approx(
        float((expected["rmse"] ** 2).mean() ** 0.5), rel=1e-4
    )
    by_cell = {
        "bias": error.mean("time"),
        "rmse": (error**2).mean("time") ** 0.5,
        "coverage": within.sum("time") / error.count("time"),
        "anomaly_correlation": xr.corr(later - normal, rebuilt["sst"] - normal, "time"),
    }
    for name, values in by_cell.items():
        np.testing.assert_allclose(found.cells[name], values, atol=1e-4)


def test_a_cell_area_coordinate_sets_the_weights():
    field = ocean()
    areas = xr.where(field.lon > 200, 50.0, 1.0) * xr.ones_like(field.lat)
    field = field.assign_coords(cell_area=areas.assign_attrs(standard_name="cell_area"))
    design, later = moorage.fit(field[:96], 1), field[96:].copy()
    later += 1.0 * (field.lon > 200)  # so that the error is largest in the large cells
    squared = (design.reconstruct(design.sample(later))["sst"] - later) ** 2
    by_area, by_latitude = (
        float(squared.weighted(w).mean() ** 0.5) for w in (areas, np.cos(np.radians(field.lat)))
    )
    assert abs(by_area / by_latitude - 1) > 0.05
    in_a_study = score(design, later, rebuild(design, later), scored=whole_variables(design.grid))
    assert in_a_study.table()["rmse"].item() == pytest.approx(by_area, rel=1e-4)
    assert moorage.evaluate(design, later)["rmse"].item() == pytest.approx(by_area, rel=1e-4)


def test_a_whole_variable_pools_its_depths():
    field = with_depths(ocean())
    design, later = moorage.fit(field[:96], 2), field[96:]
    pooled = score(design, later, rebuild(design, later), scored=whole_variables(design.grid)).table()
    by_depth = moorage.evaluate(design, later)["rmse"]
    assert len(by_depth) == 3 and pooled.loc["sst", "rmse"] == pytest.approx((by_depth**2).mean() ** 0.5)


def test_anomalies_in_kelvin_keep_their_zero():
    anomalies = ocean() - ocean().mean("time")
    scores = [
        moorage.evaluate(moorage.fit(field[:96], 2, "qr"), field[96:])["rel_error"].item()
        for field in (anomalies.assign_attrs(units="K"), anomalies.assign_attrs(units="degC"))
    ]
    assert scores[0] == pytest.approx(scores[1])


def test_real_readings_are_scored_where_they_overlap_the_field(design):
    later = ocean()[96:]
    monthly = design.sample(later).to_pandas()[6:]
    monthly += np.random.default_rng(0).normal(0, 0.3, monthly.shape)
    daily = monthly.reindex(pd.date_range("2008-07-01", "2009-12-31"), method="ffill")
    mid_month = later[:18].assign_coords(time=later.time[:18] + np.timedelta64(14, "D"))
    error = design.reconstruct(daily)["sst"][:12] - later[6:18]
    scores = moorage.evaluate(design, mid_month, daily).loc["sst"]
    assert scores["snapshots"] == 12
    assert scores["rmse"] == pytest.approx(
        float((error**2).weighted(np.cos(np.radians(later.lat))).mean() ** 0.5), rel=1e-4
    )
    with pytest.raises(ValueError, match="no time in common"):
        moorage.evaluate(design, later[:4], daily)


@pytest.mark.parametrize(
    ("known", "times", "step_days", "expected"),
    [
        (["2001-03-01", "2001-03-02"], ["2001-03-01T12", "2001-03-02T12", "2001-03-03T12"], 1, [0, 1, -1]),
        (["2001-03-01T12", "2001-03-02T12"], ["2001-02-28", "2001-03-01", "2001-03-02"], 1, [-1, 0, 1]),
        (["2001-01-31", "2001-03-31"], ["2001-01-01", "2001-02-01", "2001-03-01"], 30.4, [0, -1, 1]),
        (["2001-12-31", "2002-12-31"], ["2002-01-01", "2003-01-01"], 365, [1, -1]),
    ],
)
def test_stamps_of_one_time_step_match(known, times, step_days, expected):
    known, times = (np.array(stamps, "datetime64[ns]") for stamps in (known, times))
    assert list(positions_in(known, times, step_days)) == expected


def test_skill_is_the_share_of_squared_error_removed():
    assert list(skill([0, 1, 2, 4], 2)) == [1, 0.75, 0, -3]
