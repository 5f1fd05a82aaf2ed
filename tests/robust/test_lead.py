"""What follows a short record: its last map is a guide at first, and the error bars grow as that fades."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from simulated_fields import coverage, error, rebuild

import moorage
from moorage.gaussian.lead import MOST_KNOWN, Fading, lasting_persistence
from moorage.methods.robust.splits import splits_of
from moorage.report.plan import make_plan
from moorage.report.rebuilt import write_rebuilt_page

MEMORY, LEARNT = 0.97, 48


def slow_eddies(seed=0, days=300):
    """An autoregression of unit variance, which forgets in about a month."""
    values = gaussian_filter(
        np.random.default_rng(seed).standard_normal((days, 36, 36)), (0, 2, 2), mode="wrap"
    )
    values /= values.std()
    for day in range(1, days):
        values[day] = MEMORY * values[day - 1] + np.sqrt(1 - MEMORY**2) * values[day]
    coords = {"time": xr.date_range("2020", periods=days), "lat": np.arange(36) / 4, "lon": np.arange(36) / 4}
    return xr.DataArray(values, coords, name="adt", attrs={"units": "m"})


FIELD = slow_eddies()
SOON, LATE = FIELD[LEARNT : LEARNT + 12], FIELD[200:]


@pytest.fixture(scope="module")
def design():
    return moorage.fit(FIELD[:LEARNT], 10, weights="equal")


@given(persistence=st.floats(0, 0.998), snapshots=st.integers(4, 500))
def test_fading_is_that_of_an_autoregression(persistence, snapshots):
    fading, mean, variance, steps = Fading.after(snapshots, persistence), 1.0, 1 - MOST_KNOWN, []
    for _ in range(200):
        mean, variance = persistence * mean, persistence**2 * variance + 1 - persistence**2
        steps.append((mean, variance))
    (means, variances), lead = np.transpose(steps), np.arange(1, 201)
    np.testing.assert_allclose(fading.carried(lead), means, atol=1e-12)
    np.testing.assert_allclose(fading.growth(lead), variances / variances[: fading.horizon].mean())


@pytest.mark.parametrize(("period", "expected"), [(np.inf, 0.9), (48, 0.82)])
def test_an_oscillation_lasts_less_than_one_step_suggests(period, expected):
    """The autocorrelation is 0.9^τ cos(2πτ / period), whose first lobe sums to 9, or to 4.55."""
    shocks = np.random.default_rng(0).standard_normal((200_000, 2)) @ [1, 1j]
    series = lfilter([1], [1, -0.9 * np.exp(2j * np.pi / period)], shocks).real
    assert lasting_persistence(series[:, None], np.eye(1)) == pytest.approx(expected, abs=0.02)


def test_with_no_readings_it_nearly_matches_the_true_forecast(design):
    unaided = design.reconstruct(design.sample(SOON) * np.nan)
    best = np.sqrt(np.mean(1 - MEMORY ** (2 * np.arange(1, 13))))
    assert error(unaided, SOON) == pytest.approx(best, rel=0.1)
    assert error(rebuild(design, SOON), SOON) < error(unaided, SOON)


def test_the_promise_is_for_the_days_after_the_record(design):
    assert error(rebuild(design, SOON), SOON) == pytest.approx(design.ideal_error, rel=0.25)


@pytest.mark.parametrize("later", [SOON[:3], SOON, LATE])
def test_the_bars_hold_at_any_lead_and_no_logger_is_blamed(design, later):
    out = rebuild(design, later)
    assert 0.9 < coverage(out, later) < 0.99
    assert (out["status"] == "ok").all()
    assert not out["flagged"].any()


def test_the_records_own_maps_are_not_used_inside_it(design):
    out = design.reconstruct(design.sample(FIELD[LEARNT - 1 : LEARNT + 1]) * np.nan)
    inside, after = (error(out.isel(time=[at]), FIELD[[LEARNT - 1 + at]]) for at in (0, 1))
    assert inside > 1.5 * after


def test_a_stated_error_is_not_stretched(design):
    """A reading says as much of its own place at any lead."""
    at_sensor = design.sensors[["lat", "lon"]].iloc[0]
    for later in (SOON, LATE):
        out = design.reconstruct(design.sample(later), reading_error=0.02, memory="none")
        assert float(out["adt_std"].sel(**at_sensor).median()) == pytest.approx(0.02, rel=0.15)


def test_members_and_indices_grow_with_the_bars(design):
    for later in (SOON[:3], LATE[:6]):
        out = design.reconstruct(design.sample(later), members=200, indices={"box": (1, 3, 1, 3)})
        box = out["adt_members"].sel(lat=slice(1, 3), lon=slice(1, 3)).mean(["lat", "lon"])
        for members, std in ((out["adt_members"], out["adt_std"]), (box, out["box_std"])):
            assert float(np.sqrt(members.var("member").mean() / (std**2).mean())) == pytest.approx(1, abs=0.1)


def test_folds_of_few_states_learn_from_one_side_of_their_block(design):
    splits = splits_of(design.model._record, 30)
    assert all(learnt.max() < held.min() or held.max() < learnt.min() for learnt, held in splits)
    assert splits[-1][1][-1] == LEARNT - 1


def test_identical_levels_are_rebuilt_as_well_as_one(design):
    noise = 0.01 * np.random.default_rng(1).standard_normal((3, *FIELD.shape))
    depth = xr.DataArray([5.0, 10.0, 15.0], dims="depth", name="depth")
    field = xr.concat([FIELD + own for own in noise], depth).transpose("time", ...)
    later = field[LEARNT : LEARNT + 12]
    out = rebuild(moorage.fit(field[:LEARNT], 10, weights="equal"), later)
    assert error(out, later) < 1.05 * error(rebuild(design, SOON), SOON)


def test_the_reports_say_how_far_ahead_the_figures_hold(design, tmp_path):
    make_plan(FIELD[:LEARNT], tmp_path / "plan", sensors=3)
    assert "for the 12 days after it" in (tmp_path / "plan" / "report.html").read_text(encoding="utf-8")
    for later, warned in ((SOON, False), (LATE[:12], True)):
        write_rebuilt_page(design, rebuild(design, later), None, tmp_path / "maps.html")
        assert ("unlike the record" in (tmp_path / "maps.html").read_text(encoding="utf-8")) == warned
