"""`moorage.clean`: what it must leave alone, what it must repair, and how well it fills gaps."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from simulated_events import awkward_variable, coastal_events
from simulated_fields import smooth_field

import moorage
from moorage.cleaning.compress import compress
from moorage.cli import main
from moorage.field import matrix
from moorage.field.clock import Clock
from moorage.study.noise import corrupt

FIELD = smooth_field(240, (16, 30)).astype("f")


def stations(days=1500, count=20, seed=0):
    """Daily values in no order of place: a season, three shared signals, and each station's own memory."""
    rng = np.random.default_rng(seed)
    series = lfilter([0.25], [1, -0.97], rng.standard_normal((days, count + 3)), axis=0)
    season = np.cos(2 * np.pi * np.arange(days)[:, None] / 365.25 + rng.uniform(0, 6, count))
    values = 20 + season + series[:, :3] @ rng.standard_normal((3, count)) + 0.5 * series[:, 3:]
    coords = {"time": pd.date_range("2000", periods=days), "station": [f"s{i}" for i in range(count)]}
    return xr.DataArray(values, coords, name="sst")


def rms(values):
    return float(np.sqrt((values**2).mean()))


def assert_untouched(field):
    cleaned = moorage.clean(field)
    xr.testing.assert_equal(cleaned[field.name].where(field.notnull()), field)
    assert cleaned[f"{field.name}_distrust"].max() == 0
    return cleaned[field.name]


@pytest.mark.parametrize("kind", ["upwelling", "plume"])
def test_coastal_events_are_kept_exactly(kind):
    assert_untouched(coastal_events(kind, days=1100, shape=(12, 30))[0])


@pytest.mark.parametrize("kind", ["colour", "rain", "showers", "ice", "front"])
def test_a_skewed_bounded_or_sharp_field_is_kept_exactly_and_filled_within_its_range(kind):
    field = awkward_variable(kind, 300, (15, 40))
    cleaned = assert_untouched(field)
    assert field.min() <= cleaned.min(skipna=False) <= cleaned.max() <= field.max()


@pytest.mark.parametrize(
    ("name", "var"),
    [
        ("cobe_sst2_med", "sst"),
        ("agulhas_currents_daily", "u"),
        ("seine_chlorophyll", "CHL"),
        ("foam_salinity_daily", "so"),
    ],
)
@pytest.mark.skipif("MOORAGE_DATA" not in os.environ, reason="needs the real data")
def test_real_analyses_are_kept_exactly(name, var):
    assert_untouched(xr.load_dataset(Path(os.environ["MOORAGE_DATA"], f"{name}.nc"))[var])


@pytest.mark.parametrize("shape", [(30, 144), (14, 1000), (400, 10), (300, 300)])
@pytest.mark.parametrize("law", ["normal", "uniform", "laplace"])
def test_a_field_of_unrelated_values_is_kept_exactly(shape, law):
    values = getattr(np.random.default_rng(0), law)(size=shape)
    assert_untouched(xr.DataArray(values, dims=("time", "cell"), name="x"))


def test_events_survive_in_a_record_full_of_faults():
    field, events = coastal_events("upwelling", days=1100, shape=(12, 30))
    cleaned = moorage.clean(corrupt(field, "uniform", 0.1))["x"]
    assert rms((cleaned - field).where(events < -1.5)) < 0.15 * rms(events.where(events < -1.5))


def test_a_storm_at_one_station_is_kept_but_a_spike_and_a_wrong_unit_are_not():
    field = stations()
    field[600:640, 3] -= 8 * np.exp(-np.arange(40) / 6)
    spoilt, false = field.copy(), np.zeros(field.shape, bool)
    false[900, 7] = false[200:230, 11] = True
    spoilt[900, 7], spoilt[200:230, 11] = 35, 1.8 * field[200:230, 11] + 32
    cleaned = moorage.clean(spoilt)
    np.testing.assert_array_equal(cleaned["sst_distrust"], false)
    np.testing.assert_array_equal(cleaned["sst"].values[~false], field.values[~false])
    assert abs(cleaned["sst"] - field).max() < 2
    assert cleaned["sst"].values_replaced == 31


def test_single_faults_in_a_sound_grid_are_found_and_nothing_else():
    spoilt, false = FIELD.copy(), np.zeros(FIELD.shape, bool)
    false[50, 3, 4] = false[100:111, 15, 20] = false[200:, 9, 9] = True
    spoilt[50, 3, 4] += 6
    spoilt[100:111, 15, 20] = FIELD[99, 15, 20]
    spoilt[200:, 9, 9] -= 7
    cleaned = moorage.clean(spoilt)
    assert not cleaned["sst_distrust"].values[~false].any()
    assert abs(cleaned["sst"] - FIELD).max() < 0.5


@pytest.mark.parametrize(("length", "gain"), [(3, 1.0), (90, 0.6)])
def test_gaps_at_stations_are_filled_better_than_by_a_straight_line(length, gain):
    field = stations()
    gaps = np.random.default_rng(1).random((len(field) // length + 1, 20)) < 0.1
    gappy = field.where(~np.repeat(gaps, length, axis=0)[: len(field)])
    line = gappy.to_pandas().interpolate(limit_direction="both").to_numpy()
    assert rms(moorage.clean(gappy)["sst"] - field) < gain * rms(line - field)


def test_missing_months_get_their_season():
    gappy = FIELD.copy()
    gappy[::11] = np.nan
    cleaned = moorage.clean(gappy)
    assert cleaned["sst_distrust"][::11].isnull().all()
    anomalies = FIELD.groupby("time.month") - gappy.groupby("time.month").mean()
    assert rms((cleaned["sst"] - FIELD)[::11]) < 1.1 * rms(anomalies[::11])  # which have no memory here


def test_a_cell_that_is_mostly_guessed_says_so_and_keeps_its_variance():
    data = stations().values.T.astype("f", order="C")
    gappy, rest = data.copy(), (Clock.undated(1500), np.zeros(20, int), 64, 0)
    gappy[5, 450:] = np.nan
    whole, modes = compress(data, *rest), compress(gappy, *rest)
    np.testing.assert_allclose(modes.cell_guessed, 0.7 * (np.arange(20) == 5), atol=1e-6)
    error = modes.offset[5] + modes.scale[5] * modes.scores @ modes.loadings[5] - data[5]
    assert whole.unresolved[5] < 1e-6
    assert 0.5 < modes.scale[5] * np.sqrt(modes.unresolved[5]) / rms(error) < 2


def test_on_a_sound_record_with_gaps_cleaning_changes_no_bit_of_a_fit():
    gappy = corrupt(FIELD, "missing", 0.2)
    on, off = (moorage.fit(gappy, 4, options={"clean": clean}) for clean in (True, False))
    pd.testing.assert_frame_equal(on.sensors, off.sensors, check_exact=True)


def test_variables_depths_land_and_layout_come_back_as_they_were():
    deep = xr.concat([FIELD, FIELD / 2], pd.Index([0.0, 100.0], name="depth")).transpose("lon", "time", ...)
    deep[0], deep[1] = np.nan, 0
    field = xr.Dataset({"temp": deep, "salt": 35 + deep.astype(float) / 7})
    spoilt = field.copy(deep=True)
    spoilt["salt"][5, 60, 1, 8] = 3
    cleaned = moorage.clean(spoilt)
    xr.testing.assert_equal(cleaned["temp"], field["temp"])
    assert cleaned["temp"].units == "degC"
    assert int((cleaned["salt"] != field["salt"]).where(deep.notnull()).sum()) == 1
    assert cleaned["salt_distrust"][5, 60, 1, 8] == cleaned["salt_distrust"].sum() == 1


def test_a_large_lazy_field_gives_the_same_lazily(monkeypatch):
    spoilt = corrupt(smooth_field(240, (40, 60)), "uniform", 0.1)
    expected = moorage.clean(spoilt)
    monkeypatch.setattr(matrix, "LOAD_VALUES", 0)
    monkeypatch.setattr("moorage.blocks.passes.SLAB_VALUES", 1)
    monkeypatch.setattr("moorage.blocks.spill.CHUNK_VALUES", 10**5)
    cleaned = moorage.clean(spoilt.chunk(time=50))
    assert len(cleaned.chunks["time"]) > 1
    xr.testing.assert_identical(cleaned.compute(), expected)


def test_too_short_a_record_is_refused():
    with pytest.raises(moorage.InputError, match="at least 4 snapshots"):
        moorage.clean(FIELD[:3])


@settings(max_examples=40)
@given(st.sampled_from([2, 3, 9, 40]), st.sampled_from([8, 20, 130]), st.integers(0, 10**6))
def test_any_record_comes_back_without_gaps_and_with_its_trusted_values(cells, count, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((count, cells))
    values = [values.cumsum(0), values.cumsum(1).round(), values.clip(0), np.exp(8 * values)][seed % 4]
    values[4:][rng.random((count - 4, cells)) < rng.choice([0.05, 0.5, 0.95])] = rng.choice([np.nan, 0])
    field = xr.DataArray((rng.choice([1e-20, 1, 1e10]) * values).astype("f"), dims=("time", "cell"), name="x")
    cleaned = moorage.clean(field)
    kept = cleaned["x_distrust"].values == 0
    assert np.isfinite(cleaned["x"]).all()
    np.testing.assert_array_equal(cleaned["x"].values[kept], field.values[kept])


def test_the_command_writes_a_table_that_can_be_read_again(tmp_path, capsys):
    table = stations(400).to_pandas().round(3)
    table.iloc[100, 2], table.iloc[50:53, 4] = 45.0, np.nan
    table.to_csv(source := tmp_path / "in.csv")
    assert main(["clean", str(source), "--out", str(tmp_path / "out.csv")]) == 0
    assert "replaced 1 values, filled 3 gaps" in capsys.readouterr().out
    out, distrust = (pd.read_csv(tmp_path / name, index_col=0) for name in ("out.csv", "out_distrust.csv"))
    assert (out.to_numpy() != table.to_numpy()).sum() == 4
    assert distrust.iloc[100, 2] == distrust.sum().sum() == 1
    assert main(["clean", str(source), "--out", str(tmp_path / "out.csv")]) == 1


def test_the_command_writes_what_the_library_returns(tmp_path, capsys):
    (spoilt := corrupt(FIELD, "zero", 0.1)).to_netcdf(source := tmp_path / "in.nc")
    assert main(["clean", str(source), "--out", str(tmp_path / "out.nc")]) == 0
    xr.testing.assert_allclose(xr.load_dataset(tmp_path / "out.nc"), moorage.clean(spoilt))
    assert main(["clean", str(source), "--out", str(tmp_path / "out.csv")]) == 1
    assert "only one variable at stations" in capsys.readouterr().err
