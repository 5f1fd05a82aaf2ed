"""Each thing that `robust` learns, on a simulated ocean that has it."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from simulated_events import awkward_variable
from simulated_fields import coverage, eddies, error, living_ocean, rebuild, smooth_field

import moorage
from moorage.errors import InputError


def unaided(design, field):
    return design.reconstruct(design.sample(field) * np.nan)


def test_the_daily_cycle_is_learnt():
    field = living_ocean(24 * 20, "h", memory=0.3, daily=2.0)
    usual = unaided(moorage.fit(field[:384], 3), field[384:])["sst"].mean(["lat", "lon"])
    by_hour = usual.groupby("time.hour").mean()
    np.testing.assert_allclose(
        by_hour - by_hour.mean(), 2 * np.cos(2 * np.pi * (np.arange(24) - 14) / 24), atol=0.3
    )


def test_each_season_has_its_own_covariance():
    field = living_ocean(720, seasonal=0.6, memory=0.3)
    out, test = rebuild(moorage.fit(field[:600], 4), field[600:]), field[600:]
    winter, summer = (test["time"].dt.month.isin(months).values for months in ([12, 1, 2], [6, 7, 8]))
    assert out["sst_std"][winter].mean() > 1.5 * out["sst_std"][summer].mean()
    assert coverage(out.isel(time=winter), test[winter]) > 0.9


def test_a_shift_of_the_whole_field_that_the_record_never_had_is_followed():
    """No pattern of this record moves the field's mean, so only the covariance added to it can."""
    field = living_ocean(300)
    anomalies = field - field.groupby("time.month").mean().sel(month=field["time"].dt.month, drop=True)
    field = (field - anomalies.mean(["lat", "lon"])).rename("sst")
    design = moorage.fit(field[:240], 8, weights="equal")
    shift = rebuild(design, field[240:] + 0.5)["sst"] - rebuild(design, field[240:])["sst"]
    assert shift.mean() > 0.25


def test_a_trend_is_not_extrapolated():
    field = living_ocean(240, trend=6.0)
    design, year = moorage.fit(field, 3), field[-12:]
    soon, late = (
        unaided(design, year.assign_coords(time=xr.date_range(start, periods=12, freq="MS")))[
            "sst"
        ].values.mean()
        for start in ("2020-01-01", "2100-01-01")  # both after the last map has faded
    )
    assert soon > field.mean() + 0.3
    assert late == pytest.approx(soon, abs=0.01)


def test_validation_is_on_snapshots_that_its_folds_never_saw():
    """In noise, sensors foretell nothing. Only a fold that learnt from its own block would think so."""
    field = smooth_field(40, (12, 12), patterns=0, noise=1.0).assign_coords(time=np.arange(40))
    field = field.copy(data=np.random.default_rng(0).standard_normal(field.shape)).drop_vars(["lat", "lon"])
    design = moorage.fit(field[:30], 15, instrument_noise=0, options={"clean": False})
    assert design.sensors["expected_error"].iloc[-1] > error(rebuild(design, field[30:]), field[30:]) > 0.9


def test_a_short_record_of_eddies_is_blended_with_distance():
    field = eddies()
    design, test = moorage.fit(field[:60], 20), field[60:]
    out = rebuild(design, test)
    plain = replace(design.model.prior, locality=type(design.model.prior.locality)())
    assert error(out, test) < 0.9 * error(unaided(design, test), test)
    assert error(out, test) < 0.9 * error(
        rebuild(replace(design, model=replace(design.model, prior=plain)), test), test
    )
    assert 0.9 < coverage(out, test) < 0.99
    assert "km" in design.choices["local structure"]


def anomalies_of(field):
    return field - field.groupby("time.month").mean().sel(month=field["time"].dt.month, drop=True)


def test_a_skewed_field_gets_a_logarithm_and_its_peaks_are_covered():
    field = np.exp(anomalies_of(living_ocean(360))).rename("chl").assign_attrs(units="mg m-3")
    design, test = moorage.fit(field[:288], 10), field[288:]
    out = design.reconstruct(design.sample(test), members=3)
    assert design.choices["transform"].startswith("log")
    assert min(out["chl"].min(), out["chl_lower"].min(), out["chl_members"].min()) >= 0
    assert (out["chl_upper"] - out["chl"]).mean() > 1.2 * (out["chl"] - out["chl_lower"]).mean()
    assert 0.92 < coverage(out, test) < 0.98
    assert coverage(out, test.where(test > test.quantile(0.95))) > 0.85
    assert error(out, test) < error(
        rebuild(moorage.fit(field[:288], 10, options={"transform": "none"}), test), test
    )


@pytest.mark.parametrize("ends", [(0, 100), (-1.8, None), (0, None)])
def test_where_values_pile_up_is_a_bound(ends):
    field = (50 * anomalies_of(living_ocean(240)) + 40).clip(*ends).rename("x").assign_attrs(units="")
    design = moorage.fit(field[:192], 6)
    out = design.reconstruct(design.sample(field[192:]), members=40, indices={"all": (-90, 90, 0, 359)})
    means = out[["x", "x_members"]].weighted(out["cell_area"]).mean(["lat", "lon"])
    np.testing.assert_allclose(out["all"], means["x"], atol=1e-3)
    for members, std in ((out["x_members"], out["x_std"]), (means["x_members"], out["all_std"])):
        assert float(np.sqrt(members.var("member", ddof=1).mean() / (std**2).mean())) == pytest.approx(
            1, abs=0.05
        )
    for name in ("x", "x_lower", "x_upper", "x_members"):
        assert np.float32(ends[0]) <= out[name].min()
        assert out[name].max() <= (ends[1] or np.inf)
    assert (out["status"] == "ok").all()


def test_showers_are_not_cleaned_away_under_a_logarithm():
    field = awkward_variable("showers", 200, (12, 16))
    design = moorage.fit(field[:160], 4, options={"transform": "log"})
    assert design.distrust["cell"].mean() < 0.02
    assert coverage(rebuild(design, field[160:]), field[160:]) > 0.9


def test_a_records_mere_extremes_are_no_bounds():
    field = living_ocean(240).round(1)
    design = moorage.fit(field, 6)
    assert design.choices["bounds"] == "none"
    assert "sst_lower" not in rebuild(design, field[:3])


def test_bounds_can_be_given():
    field = living_ocean(120)
    assert rebuild(moorage.fit(field, 4, options={"bounds": (14, None)}), field)["sst"].min() == 14


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": (5, 1)}, "lower, upper"),
        ({"bounds": (270, None)}, "outside the bounds"),
        ({"transform": "log"}, "0 or more"),
        ({"transform": "sqrt"}, "log, none"),
        ({"clean": "no"}, "true or false"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        moorage.fit(living_ocean(24) - 20, 2, options=options)


def test_each_level_is_calibrated_on_its_own():
    """The deep level is small, and half of it is heavy-tailed noise that no sensor foretells."""
    top = living_ocean(360)
    noise = np.random.default_rng(3).standard_t(4, top.shape)
    field = xr.concat(
        [top, 10 + 0.05 * (top + noise)], xr.DataArray([5.0, 500.0], dims="depth", name="depth")
    )
    field = field.transpose("time", ...).rename("temp")
    out, test = rebuild(moorage.fit(field[:300], 8), field[300:]), field[300:]
    for level in range(2):
        assert 0.92 < coverage(out.isel(depth=level), test.isel(depth=level)) < 0.98
