"""The error bound and the round trip."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from simulated_stations import assert_within, stations

from moorage import InputError, codec

READINGS = st.one_of(st.floats(-40, 40), st.floats(), st.sampled_from([np.nan, 0.0, 999.9, 1e9, -1e12]))


def tables(columns):
    return arrays(float, st.tuples(st.integers(1, 40), st.just(columns)), elements=READINGS)


@given(st.data(), st.integers(1, 5), st.floats(-9, 4), st.integers(1, 12), st.integers(1, 5))
def test_the_bound_holds_whatever_was_trained_on_and_whatever_is_sent(data, columns, power, interval, batch):
    model = codec.train(data.draw(tables(columns)), max_error=10**power)
    values = data.draw(tables(columns))
    decoded = codec.decode(model, codec.encode(model, values, interval, batch))
    np.testing.assert_allclose(decoded.to_numpy(), values, rtol=0, atol=10**power, equal_nan=True)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 5), READINGS), max_size=60), st.floats(-50, 50))
def test_spikes_gaps_and_constants_in_real_looking_readings(model, later, changes, constant):
    table = later.iloc[:100].assign(s2=constant)
    for row, column, value in changes:
        table.iloc[row, column] = value
    assert_within(codec.decode(model, codec.encode(model, table)), table, 0.1)


@given(st.lists(st.integers(-(2**55), 2**55), min_size=1, max_size=40, unique=True), st.integers(0, 11))
def test_any_times_come_back_exactly(model, later, ticks, coarseness):
    times = pd.DatetimeIndex(np.unique(np.array(ticks) // 10**coarseness * 10**coarseness).astype("M8[us]"))
    table = later.iloc[: len(times)].set_axis(times)
    assert_within(codec.decode(model, codec.encode(model, table)), table, 0.1)


@pytest.mark.parametrize("trained_on", [np.nan, 7.0])
def test_a_station_that_was_absent_or_constant_in_training_is_still_cheap(past, later, packets, trained_on):
    model = codec.train(past.assign(s1=trained_on), max_error=0.1)
    sent = codec.encode(model, later, 32)
    assert_within(codec.decode(model, sent), later, 0.1)
    assert sum(map(len, sent)) < sum(map(len, packets)) + 0.75 * len(later)


def test_a_spike_costs_a_few_bytes_and_does_not_spread(model, later, packets):
    spiked = later.copy()
    spiked.iloc[40, 0] = 5000.0
    assert sum(map(len, codec.encode(model, spiked, 32))) < sum(map(len, packets)) + 40


def test_fill_values_arrive_exactly_and_a_run_of_them_is_cheap(model, later, packets):
    sent = codec.encode(model, later.assign(s3=999.9), 32)
    assert (codec.decode(model, sent)["s3"] == 999.9).all()
    assert sum(map(len, sent)) < sum(map(len, packets)) + 1.5 * len(later)


def test_other_stations_and_past_snapshots_both_save_bytes():
    table = stations(1000, 12)

    def size(readings):
        model = codec.train(readings.iloc[:700], max_error=0.05)
        return sum(map(len, codec.encode(model, readings.iloc[700:], batch=32)))

    unrelated = pd.concat([stations(1000, 12, seed).iloc[:, seed] for seed in range(12)], axis=1)
    assert size(table) < 0.7 * size(unrelated)
    assert size(table) < 0.9 * size(table.sample(frac=1, random_state=0).set_axis(table.index))


def test_each_station_can_have_its_own_bound(past, later):
    model = codec.train(past, max_error={"*": 0.5, "s1": 0.001})
    worst = (codec.decode(model, codec.encode(model, later)) - later).abs().max()
    assert worst["s1"] <= 0.001
    assert worst.drop("s1").between(0.2, 0.5).all()
    with pytest.raises(InputError, match="s0 has no maximum error"):
        codec.train(past, max_error={"s1": 0.001})


def test_one_snapshot_at_a_time_gives_the_same_packets(model, later, packets):
    encoder = codec.Encoder(model, key_interval=32)
    assert [encoder.encode_snapshot(row) for _, row in later.iloc[:70].iterrows()] == list(packets[:70])
    assert encoder.encode_snapshot(later.iloc[70].to_dict(), later.index[70]) == packets[70]
    assert encoder.encode_snapshot(later.iloc[71].tolist(), later.index[71]) == packets[71]
    assert encoder.encode(later.iloc[72:]) == list(packets[72:])


@pytest.mark.parametrize("sent", [1, 31, 32, 250])
def test_a_new_process_continues_the_stream(model, later, packets, sent):
    assert codec.Encoder(model, 32, after=packets[:sent]).encode(later.iloc[sent:]) == list(packets[sent:])


def test_rows_without_times_are_counted_on_from_call_to_call(past, later):
    encoder = codec.Encoder(model := codec.train(past.to_numpy(), max_error=0.1))
    sent = [*encoder.encode(later.to_numpy()[:3]), encoder.encode_snapshot(later.to_numpy()[3])]
    assert list(codec.decode(model, sent).index) == [0, 1, 2, 3]


def test_batches_are_fewer_and_smaller_in_all(model, later, packets):
    batched = codec.encode(model, later, batch=24)
    assert len(batched) == 17
    assert sum(map(len, batched)) < sum(map(len, packets)) / 2


@pytest.mark.parametrize(("step", "offset"), [(0.0625, 0.0375), (0.1, 0), (1 / 3, 0.1), (5, 1)])
def test_a_bound_finer_than_the_instruments_step_costs_no_more_than_that_step(step, offset):
    table = (np.rint(stations(1500) / 0.0625) * step + offset).round(4)
    table.iloc[::97] += 0.4 * step  # readings off the grid, such as means of two

    def size(bound):
        model = codec.train(table.iloc[:1000], max_error=bound)
        assert_within(
            codec.decode(model, sent := codec.encode(model, table.iloc[1000:])), table.iloc[1000:], bound
        )
        return sum(map(len, sent))

    assert size(step / 30) < 1.12 * size(0.51 * step)


@given(tables(2), st.floats(-6, -1.6))
def test_the_bound_holds_off_the_grid(past, values, power):
    model = codec.train(np.rint(past.to_numpy()[:, :2] / 0.125) * 0.125, max_error=10**power)
    decoded = codec.decode(model, codec.encode(model, values))
    np.testing.assert_allclose(decoded.to_numpy(), values, rtol=0, atol=10**power, equal_nan=True)


def test_a_coarse_bound_does_not_pull_all_stations_to_their_means():
    shared = stations(3000, 1).to_numpy()
    table = (
        20
        + 0.6 * (shared - shared.mean()) / shared.std()
        + np.random.default_rng(0).normal(0, 0.1, (3000, 30))
    )
    model = codec.train(table[::2], max_error=1.0)
    alone = [codec.encode(model, pd.DataFrame({str(column): table[:, column]})) for column in range(30)]
    errors = codec.decode(model, [packet for own in alone for packet in own]).to_numpy() - table
    assert errors.mean(axis=1).std() < 1 / np.sqrt(3 * 30)  # as if the errors were independent


def test_decoded_readings_state_the_size_of_their_error(past, later):
    """A station that moves by less than its bound has less error than is stated."""
    model = codec.train(past, max_error={"*": 0.2, "s1": 0.01})
    decoded = codec.decode(model, codec.encode(model, later))
    ratios = (decoded - later).std() / pd.Series(decoded.attrs["error"])
    assert ratios.max() < 1.08
    assert ratios["s1"] > 0.92


def test_the_whole_sensorscope_table_with_its_faults(real_data):
    table = pd.read_csv(real_data / "sensorscope_surface_temp_2min.csv", index_col=0, parse_dates=True)
    model = codec.train(table.iloc[:5000], max_error=0.1)  # some stations have not started by then
    assert_within(codec.decode(model, codec.encode(model, table)), table, 0.1)
