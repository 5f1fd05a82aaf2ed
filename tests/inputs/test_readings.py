"""Readings as loggers and people give them, against the design's own clean sample."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_ocean import ocean

import moorage
from moorage import InputError
from moorage.data.tables import write_table
from moorage.design.readings import read_readings
from moorage.design.spans import spans_of


def align_readings(design, readings, units=None):
    """The values and times that a method without an error model is given."""
    spans = spans_of(design, read_readings(design, readings, units=units), None)
    return spans.values, spans.times


@pytest.fixture
def table(design, field):
    return design.sample(field[96:]).to_pandas().astype(float)


def assert_reads_as(design, readings, table, **options):
    values, times = align_readings(design, readings, **options)
    np.testing.assert_allclose(values, table, atol=1e-4)
    assert list(times) == list(table.index.values)


def test_columns_are_matched_by_id_and_rows_by_date(design, table, saved):
    shuffled = table.iloc[::-1, ::-1]
    for readings in (
        shuffled,
        shuffled.reset_index(),
        xr.DataArray(shuffled).T,
        saved(shuffled.to_csv(sep=";", decimal=",")),
    ):
        assert_reads_as(design, readings, table)


def test_output_carries_the_readings_own_dates(design, table):
    table.index = table.index + pd.DateOffset(years=30, days=9)
    assert list(design.reconstruct(table).time.values) == list(table.index.values)


def test_an_absent_sensor_is_a_gap_that_widens_the_error_bars(design, table):
    first = table.columns[0]
    whole, absent, empty = map(
        design.reconstruct, (table, table.drop(columns=first), table.assign(**{first: np.nan}))
    )
    xr.testing.assert_identical(absent, empty)
    assert absent.sst_std.mean() > whole.sst_std.mean()


def test_with_no_readings_the_field_is_the_climatology(design, table, field, saved):
    climatology = field[:96].groupby("time.month").mean().values
    for nothing in (table * np.nan, saved(table[[]].to_csv())):
        assert np.nanstd(design.reconstruct(nothing).sst.values[:12] - climatology) < 0.3


def test_a_design_with_no_sensors_takes_a_table_of_dates(field, tmp_path):
    design = moorage.fit(field, method="climatology")
    write_table(design.sample(field[:3]).to_pandas(), tmp_path / "dates.csv")
    xr.testing.assert_allclose(
        design.reconstruct(tmp_path / "dates.csv"), design.reconstruct(design.sample(field[:3]))
    )


def test_unknown_columns_duplicate_times_and_undated_rows_are_named(design, table):
    with pytest.raises(InputError, match="unknown sensor column buoy9"):
        design.reconstruct(table.assign(buoy9=1.0))
    with pytest.raises(InputError, match=r"duplicate times.*2008-02-01"):
        design.reconstruct(table.iloc[[0, 1, 1]])
    with pytest.raises(InputError, match="needs dates"):
        design.reconstruct(table.reset_index(drop=True))


def test_stated_units_are_converted(design, table, saved):
    kelvin = table + 273.15
    assert_reads_as(design, xr.DataArray(kelvin, attrs={"units": "K"}), table)
    assert_reads_as(design, saved(kelvin.add_suffix(" [K]").to_csv()), table)
    assert_reads_as(design, table * 1.8 + 32, table, units="degF")
    with pytest.raises(InputError, match="psu cannot be converted"):
        align_readings(design, table, units="psu")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t + 273.15, "look like kelvin"),
        (lambda t: xr.DataArray(t + 273.15, attrs={"units": "degC"}), "look like kelvin"),
        (lambda t: t.iloc[:1, :1] + 273.15, "look like kelvin"),
        (lambda t: t + np.array([273.15, 0, 0, 0, 0]), r"readings of .* look like kelvin"),
        (lambda t: pd.concat([t[:20], t[20:] + 273.15]), "row 21 .* look like kelvin"),
        (lambda t: t * 1.8 + 32, "look like degrees Fahrenheit"),
        (lambda t: t * 100, "look like hundredths"),
    ],
)
def test_unstated_units_are_an_error(design, table, change, message):
    with pytest.raises(InputError, match=message):
        design.reconstruct(change(table))


def test_faulty_readings_are_no_unit_error(design, table):
    table.iloc[3, 1] += 273.15
    table.iloc[:, 2] = 300.0
    table.iloc[:, 3] += 50
    assert_reads_as(design, table, table)
    assert_reads_as(design, table[3:4], table[3:4])


@pytest.mark.parametrize("fill", [999.9, -999, 1e20, np.inf])
def test_fill_values_are_gaps(design, table, fill):
    table.iloc[2, 1] = table.iloc[:, 4] = np.nan
    assert_reads_as(design, table.fillna(fill), table)


@pytest.mark.parametrize("step", ["10min", "D", "7D"])
def test_a_logger_is_averaged_to_months_without_its_spikes(design, table, step):
    logger = table[:4].reindex(pd.date_range("2008-01-01", "2008-04-30", freq=step), method="ffill")
    logger += np.random.default_rng(0).normal(0, 0.3, logger.shape)
    assert_reads_as(design, logger, logger.resample("MS").mean())
    faulty = logger.copy()
    faulty.iloc[1, 0], faulty.iloc[2, 1] = 85, -999
    logger.iloc[1, 0] = logger.iloc[2, 1] = np.nan
    assert_reads_as(design, faulty, logger.resample("MS").mean())


@pytest.mark.parametrize(
    ("first", "step", "rule"),
    [
        ("2000-01-01 12:00", "D", "D"),
        ("2000-01-01", "6h", "6h"),
        ("2000-01-03", "7D", "7D"),
        ("2000-01-31", "ME", "ME"),
        ("1950-01-01", "YS", "YS"),
    ],
)
def test_other_steps_are_averaged_and_stamped_as_the_training_record_is(first, step, rule):
    times = pd.date_range(first, periods=43, freq=step)
    design = moorage.fit(ocean(times[:40]), sensors=2, method="qr")
    starts = {"6h": times, "ME": times.to_period("M").to_timestamp()}.get(step, times.normalize())
    hours = pd.date_range(starts[40], starts[42], freq="h", inclusive="left")
    logger = pd.DataFrame(
        np.random.default_rng(0).normal(25, 0.3, (len(hours), 2)), hours, design.sensors.index
    )
    expected = logger.resample(rule).mean()
    assert_reads_as(design, logger, expected.set_axis(times[40:42]))


@pytest.mark.parametrize(("days", "hour"), [(7, 12), (5, 12), (8, 0)])
def test_periods_stamped_at_their_middle_are_averaged_about_the_stamp(days, hour):
    daily = ocean(pd.date_range(f"2000-01-01 {hour}:00", periods=44 * days))
    means = daily.coarsen(time=days).mean()
    design = moorage.fit(means[:40], sensors=2, method="qr")
    logger = design.sample(daily[40 * days :]).to_pandas()
    assert_reads_as(design, logger, design.sample(means[40:]).to_pandas())


def test_periods_stamped_at_midnight_say_which_days_they_take():
    daily = ocean(pd.date_range("2000-01-01", periods=44 * 7))
    means = daily.resample(time="7D").mean()
    design = moorage.fit(means[:40], sensors=2, method="qr")
    logger = design.sample(daily[280:]).to_pandas()
    with pytest.warns(UserWarning, match="7 days that start at its time"):
        assert_reads_as(design, logger, design.sample(means[40:]).to_pandas())


def logger_of(table, start, end, step="h"):
    return table.reindex(pd.date_range(start, end, freq=step), method="ffill")


def test_a_month_that_a_logger_barely_reached_is_left_out(design, table):
    logger, expected = logger_of(table, "2008-01-30", "2008-05-01"), table[1:4].copy()
    logger.iloc[logger.index >= "2008-04-03", 0] = expected.iloc[2, 0] = np.nan
    with pytest.warns(UserWarning, match="2008-01-01, 2008-04-01, 2008-05-01.*left out"):
        assert_reads_as(design, logger, expected)


def test_a_short_record_is_used_with_a_warning(design, table):
    with pytest.warns(UserWarning, match="stand for the whole step"):
        assert_reads_as(design, logger_of(table, "2008-01-14", "2008-01-16"), table[:1])


def test_a_monthly_sample_counts_beside_a_logger(design, table):
    logger = logger_of(table, "2008-01-01", "2008-03-31")
    logger.iloc[~logger.index.isin(table.index), 0] = np.nan
    assert_reads_as(design, logger, table[:3])


def test_readings_count_for_the_time_that_they_cover(design, table):
    storm = logger_of(table, "2008-01-01", "2008-01-03 23:59", "min") + 0.1
    logger = pd.concat([storm, logger_of(table, "2008-01-04", "2008-01-31 23:00")])
    np.testing.assert_allclose(align_readings(design, logger)[0], table[:1] + 0.1 * 3 / 31, atol=1e-3)


def test_local_midnights_keep_their_months(design, table, saved):
    local = table.tz_localize("Australia/Sydney")
    assert_reads_as(design, local, table)
    assert_reads_as(design, saved(local.to_csv()), table)


def test_quality_flags_are_not_sensors(design, table, saved):
    rows = table.stack().rename("temp").reset_index().assign(temp_qc=1)
    assert_reads_as(design, saved(rows.to_csv(index=False)), table)


def test_one_row_of_a_table(design, table):
    assert_reads_as(design, table.iloc[3], table[3:4])


@pytest.mark.parametrize(
    "times",
    [
        xr.date_range("2000-01-30", periods=60, freq="30D", calendar="360_day"),
        np.arange(1950, 2010),
        np.arange(60),
    ],
)
def test_a_sample_survives_a_plain_csv(tmp_path, times):
    design = moorage.fit(ocean(times), sensors=3, method="qr")
    readings = design.sample(ocean(times)[-5:])
    write_table(readings.to_pandas(), tmp_path / "readings.csv")
    assert list(pd.read_csv(tmp_path / "readings.csv")) == ["time", *design.sensors.index]
    xr.testing.assert_allclose(design.reconstruct(tmp_path / "readings.csv"), design.reconstruct(readings))


def test_a_real_calendars_logger_serves_a_360_day_design(saved):
    design = moorage.fit(
        ocean(xr.date_range("2000-01-16", periods=36, freq="30D", calendar="360_day")), 2, "qr"
    )
    days = pd.date_range("2020-01-01", "2020-02-29")
    logger = pd.DataFrame(np.random.default_rng(0).normal(25, 0.3, (60, 2)), days, design.sensors.index)
    expected = logger.resample("MS").mean().shift(15, freq="D")
    assert_reads_as(design, saved(logger.to_csv()), expected)


@pytest.mark.parametrize(("units", "scale", "offset"), [("K", 1, 273.15), ("degF", 1.8, 32), ("degC", 1, 0)])
def test_stated_units_are_converted_for_a_design_that_states_none(field, units, scale, offset):
    design = moorage.fit(field[:96].drop_attrs(), sensors=2, method="qr")
    table = design.sample(field[96:]).to_pandas().astype(float)
    assert_reads_as(design, table * scale + offset, table, units=units)


def test_stated_units_apply_to_the_variable_that_they_measure(field):
    both = xr.Dataset({"temp": field, "salt": (34 + field / 30).assign_attrs(units="psu")})
    design = moorage.fit(both, sensors=2)
    table = design.sample(both).to_pandas().astype(float)
    assert_reads_as(design, table + 273.15 * table.columns.str.endswith("temp"), table, units="K")
