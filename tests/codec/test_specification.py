"""The manual's packet format and its test vectors, against a port that knows nothing else."""

import codec_port as port
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_stations import CODEC_FIXTURES, assert_within

from moorage import codec

MODEL = CODEC_FIXTURES / "predictive_v2.json"
# The stream of each part of the vectors: its columns, its rows and its settings.
PARTS = [
    (slice(None), slice(0, 20), {"batch": 3, "key_interval": 9}),
    (slice(0, 3), slice(20, 60), {}),
    (slice(3, 5), slice(20, 60), {"batch": 1}),
    (slice(5, 6), slice(20, 60), {"max_bytes": 20}),
    ([0, 3, 5], slice(60, 70), {"batch": 2}),
    ([1, 2, 4], slice(60, 70), {}),
]


def table_in(name):
    return pd.read_csv(CODEC_FIXTURES / name, index_col=0, parse_dates=True)


def decoded_by_the_port(packets):
    rows = {}
    for time, readings in port.decode(port.load(MODEL), packets):
        rows.setdefault(time, {}).update(readings)
    table = pd.DataFrame.from_dict(rows, "index").sort_index().reindex(columns=range(6))
    return table.set_axis(pd.to_datetime(table.index, unit="us")).set_axis(
        table_in("readings_v2.csv").columns, axis=1
    )


def test_the_vectors_are_what_the_encoder_writes_and_both_decoders_read():
    readings, expected = table_in("readings_v2.csv"), table_in("predictive_v2.csv")
    packets = codec.read_packets(CODEC_FIXTURES / "predictive_v2.hex")
    parts = (codec.encode(MODEL, readings.iloc[rows, columns], **how) for columns, rows, how in PARTS)
    assert [packet for part in parts for packet in part] == packets
    assert_within(codec.decode(MODEL, packets), expected, 0)
    assert_within(decoded_by_the_port(packet + bytes(5) for packet in packets), expected, 0)
    assert_within(expected, readings, 0.01)


@pytest.mark.parametrize(("level", "group", "columns"), [(0, 0, slice(None)), (1, 0, slice(3)), (2, 4, [4])])
def test_the_port_encodes_the_same_bytes(level, group, columns):
    readings = table_in("readings_v2.csv")
    times, rows = readings.index.as_unit("us").asi8.tolist(), readings.to_numpy().tolist()
    packet = port.encode_key_packet(port.load(MODEL), level, group, times, rows)
    assert [packet] == codec.encode(MODEL, readings.iloc[:, columns], batch=100)


@given(st.integers(0, 2**32), st.sets(st.integers(0, 5), min_size=1), st.integers(1, 6))
def test_the_port_decodes_any_stream_to_the_same_bits(seed, columns, batch):
    rng = np.random.default_rng(seed)
    table = table_in("readings_v2.csv").iloc[:12, sorted(columns)]
    table += rng.standard_cauchy(table.shape) ** 5 * (rng.random(table.shape) < 0.3)
    table.index += pd.to_timedelta(np.sort(rng.integers(9, size=12) * 10 ** rng.integers(15, size=12)), "us")
    packets = codec.encode(MODEL, table, key_interval=8, batch=batch)
    assert_within(decoded_by_the_port(packets), codec.decode(MODEL, packets), 0)
