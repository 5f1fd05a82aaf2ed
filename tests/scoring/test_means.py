"""Readings that are means over several of a design's steps, or whose step changes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_fields import living_ocean

import moorage
from moorage.errors import InputError

FIELD = living_ocean(360)
TEST = FIELD[240:]


@pytest.fixture(scope="module")
def design():
    return moorage.fit(FIELD[:240], 6, weights="equal")


def means_of(array, span):
    return array.resample(time=span).mean()


@pytest.mark.parametrize("span", ["YS", "YE", "QS", "QE"])
def test_means_are_scored_against_the_fields_means_over_the_same_spans(design, span):
    readings, truth = means_of(design.sample(TEST), span), means_of(TEST, span)
    wanted = float(np.sqrt(((design.reconstruct(readings)["sst"] - truth) ** 2).mean()))
    usual = means_of(design.reconstruct(design.sample(TEST) * np.nan)["sst"], span)
    unaided = float(np.sqrt(((usual - truth) ** 2).mean()))
    for field, given in ((FIELD, readings), (truth, readings), (truth, None)):
        scores = moorage.evaluate(design, field, given).iloc[0]
        assert scores["snapshots"] == len(truth)
        assert scores["rmse"] == pytest.approx(wanted, rel=1e-3)
        assert scores["rmse_no_sensors"] == pytest.approx(unaided, rel=0.01)
    table = moorage.compare({"all": design, "cut": design.reduce(remove=3)}, FIELD, readings)
    assert table["rmse"]["all"] == pytest.approx(wanted, rel=1e-3)


def test_a_span_that_the_field_covers_in_part_is_not_scored(design):
    readings = means_of(design.sample(TEST), "YS")
    assert moorage.evaluate(design, TEST[5:-4], readings)["snapshots"].iloc[0] == 8
    with pytest.raises(InputError, match="covers none of those spans"):
        moorage.evaluate(design, TEST[:6], readings)


def test_yearly_means_with_years_missing_are_still_means(design):
    out = design.reconstruct(means_of(design.sample(TEST), "YS")[[0, 1, 4, 5, 9]])
    assert "over 12 " in out["sst"].attrs["comment"]


def test_monthly_means_stay_whole_months_when_a_daily_logger_follows(design):
    monthly = design.sample(TEST).to_pandas()
    daily = monthly.reindex(pd.date_range("2001", "2001-12-31"), method="ffill")
    alone = design.reconstruct(monthly[:"2000"], memory="past")
    joined = design.reconstruct(pd.concat([monthly[:"2000"], daily]), memory="past")
    for name in ("sst", "sst_std"):
        xr.testing.assert_allclose(joined[name][:12], alone[name], atol=1e-4)


def test_a_forecast_past_the_last_date_that_numpy_holds_is_refused(design):
    readings = design.sample(TEST[:2])
    with pytest.raises(InputError, match="past the last date"):
        design.reconstruct(readings.assign_coords(time=readings.time.astype("M8[ns]")), until="2400")


@pytest.fixture(scope="module")
def daily():
    field = living_ocean(1100, "D", memory=0.95)
    return moorage.fit(field[:731], 4, weights="equal"), field.sel(time="1982")


def test_a_few_hourly_readings_among_daily_ones_are_averaged(daily):
    design, field = daily
    days = design.sample(field).to_pandas()
    hours = days.reindex(pd.date_range("1982-12-29", periods=72, freq="h"), method="ffill")
    joined = design.reconstruct(pd.concat([days[:-3], hours]))
    xr.testing.assert_allclose(joined["sst"], design.reconstruct(days)["sst"], atol=0.02)


def test_monthly_means_on_a_daily_design_are_scored_by_calendar_month(daily):
    design, field = daily
    readings = means_of(design.sample(field), "MS").to_pandas().to_period("M")
    error = design.reconstruct(readings)["sst"] - means_of(field, "MS")
    found = moorage.evaluate(design, field, readings)["rmse"].iloc[0]
    assert found == pytest.approx(float(np.sqrt((error**2).mean())), rel=1e-3)
