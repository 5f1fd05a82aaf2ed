"""Readings as real moorings give them: with errors, off the grid, over spans, and from bad loggers."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter1d
from simulated_fields import coverage, error, living_ocean, moored

import moorage
from moorage.errors import InputError

FIELD = living_ocean(600)
TRAIN, TEST = FIELD[:456], FIELD[456:]
MONTH = np.arange(len(TEST))


@pytest.fixture(scope="module")
def design():
    return moorage.fit(TRAIN, 12)


@pytest.fixture(scope="module")
def readings(design):
    return design.sample(TEST)


def spoil(readings, sensor, change):
    spoilt = readings.copy()
    spoilt[:, sensor] = change(readings.values[:, sensor])
    return spoilt


@pytest.mark.parametrize("size", [0.3, 0.6])
def test_the_readings_error_is_found_and_the_bars_hold(design, readings, size):
    out = design.reconstruct(moored(readings, size))
    assert float(out["reading_error"].median()) == pytest.approx(size, rel=0.25)
    # These errors are independent, and the bars allow for the shared ones that real moorings have.
    assert 0.92 < coverage(out, TEST) < 0.99
    assert error(out, TEST) < 0.95 * error(design.reconstruct(moored(readings, size), reading_error=0), TEST)
    assert (out["status"] == "ok").all()


def test_perfect_readings_are_found_out_but_a_few_are_not_trusted(design, readings):
    assert design.reconstruct(readings)["reading_error"].max() < 0.05
    assert design.reconstruct(readings[:1, :2])["reading_error"].min() > 0.1


def test_offsets_are_found_from_an_overlap_with_the_training_years(design):
    offsets = np.linspace(-0.4, 0.4, 12)
    read = design.sample(TRAIN[-60:]) + offsets + 0.2 * np.random.default_rng(0).standard_normal((60, 12))
    np.testing.assert_allclose(design.reconstruct(read)["reading_offset"], offsets, atol=0.1)


def test_coastal_moorings_with_seasons_of_their_own(design, readings):
    summer = np.cos(np.pi * MONTH / 6)[:, None] * (1 + 0.5 * np.random.default_rng(1).standard_normal(12))
    read = moored(readings, 0.3) + summer
    coastal = design.reconstruct(read)
    assert error(coastal, TEST) < 0.6 * error(design.reconstruct(read, reading_error=0.8), TEST)
    assert not design.reconstruct(read[5:8] - 1.5)["flagged"].all()  # one such season is no nonsense
    assert coverage(coastal, TEST) > 0.9


def test_errors_can_be_stated_by_sensor_and_a_plans_is_the_least(design, readings):
    first = design.sensors.index[0]
    assert design.reconstruct(readings, reading_error={first: 0.7})["reading_error"].sel(sensor=first) == 0.7
    noisy = design.replan(instrument_noise=0.2)
    np.testing.assert_allclose(noisy.reconstruct(noisy.sample(TEST))["reading_error"], 0.2)
    with pytest.raises(InputError, match="'nowhere'"):
        design.reconstruct(readings, reading_error={"nowhere": 0.1})


def test_a_plan_promises_what_real_moorings_give(design, readings):
    promised = design.sensors["expected_error"].iloc[-1]
    assert promised > 1.3 * design.ideal_error
    assert error(design.reconstruct(moored(readings, 0.4)), TEST) == pytest.approx(promised, rel=0.25)
    assert error(design.reconstruct(readings), TEST) == pytest.approx(design.ideal_error, rel=0.25)


def test_a_mooring_is_read_at_its_true_position():
    places = {"a": (4.6, 170.5), "b": (3.5, 169.4), "c": (12.0, 183.0)}  # two share a cell
    design = moorage.fit(TRAIN, 0, existing=places)
    true = xr.concat([TEST.interp(lat=lat, lon=lon) for lat, lon in places.values()], "sensor").T
    np.testing.assert_allclose(design.sensors.loc[list(places), ["lat", "lon"]], list(places.values()))
    np.testing.assert_allclose(design.sample(TEST).sel(sensor=list(places)), true, atol=1e-4)
    out = design.reconstruct(design.sample(TEST), reading_error=0)
    np.testing.assert_allclose(out["sst"].interp(lat=4.6, lon=170.5), true[:, 0], atol=2e-3)


def test_readings_that_say_that_a_mooring_moved_are_read_there(design, readings):
    lat, lon = design.sensors[["lat", "lon"]].iloc[0].clip([1, 161], [16, 188]) + 0.9
    moved = spoil(readings, 0, lambda _: TEST.interp(lat=lat, lon=lon).values)
    moved = moved.assign_coords(
        lat=("sensor", [lat, *moved["lat"][1:]]), lon=("sensor", [lon, *moved["lon"][1:]])
    )
    out = design.reconstruct(moved, reading_error=0)
    np.testing.assert_allclose(out["sst"].interp(lat=lat, lon=lon), moved[:, 0], atol=2e-3)


def test_outages_cost_less_with_memory(design, readings):
    gappy = readings.where((MONTH[:, None] // 2 + np.arange(12)) % 3 > 0)
    errors = [error(design.reconstruct(gappy, memory=memory), TEST) for memory in ("both", "past", "none")]
    assert errors[0] < errors[1] < errors[2]
    assert errors[0] < 0.93 * errors[2]


def test_in_real_time_no_later_reading_has_any_say(design, readings):
    read = spoil(moored(readings, 0.3), 1, lambda values: values + 3 * (MONTH > 30) + 9 * (MONTH == 19))
    whole = design.reconstruct(read, memory="past")
    for count in (1, 20, 100):
        early = design.reconstruct(read[:count], memory="past")
        for name in ("sst", "sst_std", "flagged"):
            xr.testing.assert_allclose(early[name], whole[name][:count], atol=1e-5)


def test_a_forecast_beats_persistence_and_fades_to_the_climatology(design, readings):
    ahead, kept = [], []
    for last in range(11, 140, 8):
        until = str(TEST["time"].values[last + 2])[:7]
        out = design.reconstruct(readings[last - 11 : last + 1], until=until, reading_error=0)
        assert out["time"].values[-1] == TEST["time"].values[last + 2]
        usual = design.reconstruct(readings[last : last + 3] * np.nan)["sst"].values
        ahead.append(out["sst"].values[-1] - TEST.values[last + 2])
        kept.append(out["sst"].values[-3] - usual[0] + usual[2] - TEST.values[last + 2])
    assert np.std(ahead) < 0.95 * np.std(kept)
    far = design.reconstruct(readings[:12], until="2029")
    assert far.sizes["time"] == 144
    none = design.reconstruct(readings * np.nan)
    np.testing.assert_allclose(far["sst_std"][-12:], none["sst_std"][-12:], rtol=0.1)


def test_short_gaps_in_smooth_daily_readings_beat_a_straight_line():
    rng = np.random.default_rng(0)
    values = gaussian_filter1d(rng.standard_normal((2500, 6)).cumsum(axis=0), 0.8, axis=0)
    values -= gaussian_filter1d(values, 60, axis=0)
    table = pd.DataFrame(values + 20, pd.date_range("2000", periods=2500, name="time"), list("abcdef"))
    design = moorage.fit(
        xr.DataArray(table[:2000], dims=("time", "station"), name="t"), 0, existing=list("abcdef")
    )
    hidden = (np.arange(500)[:, None] + 2 * np.arange(6)) % 12 < 3
    hidden[:5] = hidden[-5:] = False
    gappy = table[2000:].mask(hidden)
    ours, line = design.reconstruct(gappy)["t"].values, gappy.interpolate().to_numpy()
    assert np.std((ours - values[2000:])[hidden]) < 0.95 * np.std((line - values[2000:])[hidden])


@pytest.mark.parametrize("span", ["YS", "YE", "QS", "2QS"])
def test_means_over_several_steps_are_taken_as_such(design, readings, span):
    truth = TEST.resample(time=span).mean()
    out = design.reconstruct(readings.resample(time=span).mean())
    assert error(out, truth) < error(design.reconstruct(readings), TEST)
    assert coverage(out, truth) > 0.9


def test_every_january_alone_is_not_taken_for_its_year(design, readings):
    assert error(design.reconstruct(readings[::12]), TEST[::12]) < 1.5 * design.ideal_error


def test_one_day_gets_a_wider_error_bar_than_a_month(design, readings):
    days = readings[:2].resample(time="D").ffill()[:31]
    month, day, lone = (
        design.reconstruct(part, reading_error=0)["sst_std"].mean()
        for part in (days, days.where(days["time"].dt.day == 9), days[8:9])
    )
    assert day > 1.3 * month
    assert lone == pytest.approx(day)


def test_a_true_extreme_at_one_sensor_stays_within_the_error_bar(design, readings):
    event = 5 * np.sin(np.pi * (MONTH - 50) / 6).clip(0) * (abs(MONTH - 53) < 3)
    for shape in (event, 4.0 * (abs(MONTH - 53) < 2)):
        read = spoil(readings, 0, lambda values: values - shape)  # noqa: B023
        at_sensor = (
            design.reconstruct(read).sel(**design.sensors[["lat", "lon"]].iloc[0]).isel(time=shape > 0)
        )
        assert (abs(at_sensor["sst"] - read[shape > 0, 0]) <= 3 * at_sensor["sst_std"] + 1e-3).all()


def test_screening_can_be_switched_off(design, readings):
    read = spoil(readings, 0, lambda values: values + 20 * (MONTH == 5))
    assert design.reconstruct(read)["flagged"].sum() == 1
    assert not design.reconstruct(read, screen=False)["flagged"].any()


FAULTS = {
    "biased": lambda values: values + 2,
    "drifting": lambda values: values - 3 * MONTH / len(MONTH),
    "stuck": lambda values: np.where(MONTH > 50, values[50], values),
    "noisy": lambda values: values + 2.5 * np.random.default_rng(0).standard_normal(len(values)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("sensor", [0, 5])
def test_a_bad_logger_is_named_and_costs_no_more_than_losing_it(design, readings, fault, sensor):
    read = spoil(readings, sensor, FAULTS[fault])
    lost = error(design.reconstruct(spoil(readings, sensor, lambda values: values * np.nan)), TEST)
    assert error(design.reconstruct(read), TEST) < 1.1 * lost
    status = moorage.verify(design, read)["status"]
    assert status[status != "ok"].to_dict() == {design.sensors.index[sensor]: fault}


def test_swapped_columns_are_put_back(design, readings):
    swapped = readings.copy(data=readings.values[:, [1, 0, *range(2, 12)]])
    out = design.reconstruct(swapped)
    assert out["status"].values.tolist() == ["swapped"] * 2 + ["ok"] * 10
    xr.testing.assert_allclose(out["sst"], design.reconstruct(readings)["sst"], atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: 0 * values, "zeros"),
        (lambda values: values - values.mean(axis=0), "anomalies"),
        (lambda values: 35 + values / 100, "salinity"),
        (lambda values: 10 * values, "tenths"),
        (lambda values: np.roll(values, 1, axis=1), "shifted"),
        (lambda values: np.roll(values, 6, axis=0), "dates"),
    ],
)
def test_nonsense_is_refused_with_its_cause(design, readings, change, cause):
    with pytest.raises(InputError, match=cause):
        design.reconstruct(readings.copy(data=change(readings.values)))


def test_a_stretch_of_nonsense_is_set_aside_however_well_it_agrees_with_itself(design, readings):
    usual = design.reconstruct(readings * np.nan)["sst"]
    out = design.reconstruct(readings + 9.0 * (abs(MONTH - 70) < 2)[:, None])
    assert out["flagged"][69:72].all()
    assert error(out.isel(time=slice(69, 72)), TEST[69:72]) < float(
        np.sqrt(((usual - TEST)[69:72] ** 2).mean())
    )


def test_verify_covers_withheld_moorings_and_matches_really_withholding_one(design, readings):
    read = moored(readings, 0.3)
    assert 0.92 < moorage.verify(design, read)["coverage"].mean() < 0.98
    row = moorage.verify(design, read, reading_error=0.3).iloc[3]
    out = design.reconstruct(read.drop_isel(sensor=3), reading_error=0.3, memory="none")
    miss = read[:, 3] - out["sst"].sel(**design.sensors[["lat", "lon"]].iloc[3])
    assert (row["rmse"], row["bias"]) == pytest.approx(
        (np.sqrt(np.mean(miss.values**2)), miss.values.mean()), abs=1e-3
    )


def test_indices_and_members_agree_with_the_maps(design, readings):
    weights = (TEST["lat"] - 9).broadcast_like(TEST[0])
    out = design.reconstruct(
        moored(readings, 0.3), members=60, indices={"box": (2, 10, 166, 180), "slope": weights}
    )
    members = out["sst_members"].astype(float)
    inside = out[["sst", "sst_members"]].sel(lat=slice(2, 10), lon=slice(166, 180))
    box = inside.weighted(inside["cell_area"]).mean(["lat", "lon"])
    np.testing.assert_allclose(out["box"], box["sst"], atol=1e-3)
    np.testing.assert_allclose(out["slope"], (out["sst"] * weights).sum(["lat", "lon"]), atol=0.02)
    drawn = {"sst": members, "box": box["sst_members"], "slope": (members * weights).sum(["lat", "lon"])}
    for name, values in drawn.items():
        assert np.sqrt(
            values.var("member", ddof=1).mean() / (out[f"{name}_std"] ** 2).mean()
        ) == pytest.approx(1, abs=0.05)


def test_heat_content_is_a_sum_over_depth():
    depth = xr.DataArray([10.0, 100.0], dims="depth", name="depth", attrs={"units": "m"})
    field = xr.concat([FIELD[:240], living_ocean(240, seed=4) - 8], depth).transpose("time", ...)
    design, thickness = moorage.fit(field[:200], 4), xr.DataArray([55.0, 90.0], {"depth": depth.values})
    out = design.reconstruct(
        design.sample(field[200:]), indices={"upper": thickness, "all": (-90, 90, 0, 359)}
    )
    np.testing.assert_allclose(out["upper"], (out["all"] * thickness).sum("depth"), rtol=1e-5)
    np.testing.assert_allclose(
        out["all"], out["sst"].weighted(out["cell_area"]).mean(["lat", "lon"]), atol=1e-3
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"memory": "future"}, "'both', 'past' or 'none'"),
        ({"until": "soon"}, "a date such as"),
        ({"members": -1}, "whole number"),
        ({"members": 2, "seed": -1}, "seed must be"),
        ({"indices": {"a/b": (0, 9, 160, 170)}}, "cannot be named 'a/b'"),
        ({"indices": {"member": (0, 9, 160, 170)}}, "cannot be named member"),
        ({"indices": dict.fromkeys(["a", "a_std"], (0, 9, 160, 170))}, "a second a_std"),
        ({"indices": {"sst": (0, 9, 160, 170)}}, "cannot be named sst"),
        ({"indices": {"far": (-60, -50, 0, 10)}}, "covers no cell"),
    ],
)
def test_bad_arguments_are_named(design, readings, arguments, cause):
    with pytest.raises(InputError, match=cause):
        design.reconstruct(readings[:3], **arguments)


def test_a_warming_that_goes_on_is_not_taken_for_an_offset_at_every_mooring():
    biases, covered = [], []
    for seed in range(4):
        field = living_ocean(600, trend=1.5, seed=seed)
        design, later = moorage.fit(field[:456], 12), field[456:] + 0.8
        out = design.reconstruct(moored(design.sample(later), 0.35, seed))
        biases.append(float((out["sst"] - later).mean()))
        covered.append(coverage(out, later))
    assert abs(np.mean(biases)) < 0.3
    assert np.mean(covered) > 0.9
