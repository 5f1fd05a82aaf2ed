"""Moorings that each send their own stream, in packets that fit a modem."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_stations import CODEC_FIXTURES, assert_within, stations

from moorage import InputError, codec
from moorage.cli import main
from moorage.data.tables import read_table, write_table


@pytest.fixture(scope="module")
def array():
    """Four moorings far apart, with three depths each."""
    moorings = [stations(1200, 3, seed).set_axis([10, 50, 100], axis=1) for seed in range(4)]
    return pd.concat([each.rename(columns=f"m{n}:{{}}m".format) for n, each in enumerate(moorings)], axis=1)


@pytest.fixture(scope="module")
def array_model(array):
    return codec.train(array.iloc[:600], max_error=0.02)


def size(packets):
    return sum(map(len, packets))


def test_separate_streams_decode_to_one_table(array, array_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    array_model.save("model.json")
    sent = array.iloc[600:].copy()
    sent.iloc[:100, :3] = np.nan
    for n in range(4):
        write_table(sent.filter(like=f"m{n}:").dropna(), "own.csv")
        assert main(["codec", "encode", "model.json", "own.csv", "--out", f"{n}.bin"]) == 0
    assert (
        main(["codec", "decode", "model.json", "3.bin", "0.bin", "2.bin", "1.bin", "--out", "all.csv"]) == 0
    )
    assert_within(read_table("all.csv"), sent, 0.02)


@given(st.lists(st.integers(0, 5), min_size=12, max_size=12), st.integers(0, 2**32))
def test_any_split_of_the_stations_in_any_order(array, array_model, owners, seed):
    sent = array.iloc[600:630]
    streams = [sent.loc[:, np.equal(owners, owner)] for owner in set(owners)]
    packets = [packet for own in streams for packet in codec.encode(array_model, own, batch=1)]
    np.random.default_rng(seed).shuffle(packets)
    assert_within(codec.decode(array_model, packets), sent, 0.02)


def test_a_mooring_costs_what_it_would_with_a_model_of_its_own(array, array_model):
    own = array.filter(like="m2:")
    shared = size(codec.encode(array_model, own.iloc[600:]))
    assert shared < 1.05 * size(codec.encode(codec.train(own.iloc[:600], max_error=0.02), own.iloc[600:]))
    assert shared < 0.9 * sum(size(codec.encode(array_model, own.iloc[600:][[depth]])) for depth in own)


def test_two_instruments_under_one_name_are_not_mixed(model, later):
    packets = codec.encode(model, later[["s0"]]) + codec.encode(model, later[["s0"]].iloc[7:9] + 1)
    with pytest.raises(codec.PacketError, match="two different readings for s0 at 2020-01-17 23:00"):
        codec.decode(model, packets)
    with pytest.warns(UserWarning, match="2 such readings are left out"):
        assert np.flatnonzero(codec.decode(model, packets, True)["s0"].isna()).tolist() == [7, 8]


@given(st.integers(24, 340), st.sampled_from([None, 1, 50]))
def test_no_packet_is_longer_than_max_bytes(array, array_model, limit, batch):
    sent = array.iloc[600:700].copy()
    sent.iloc[20] = 1e300 * np.arange(1, 13)  # a snapshot of over 100 bytes
    packets = codec.encode(array_model, sent, batch=batch, max_bytes=limit)
    assert max(map(len, packets)) <= limit
    assert_within(codec.decode(array_model, packets[::-1]), sent, 0.02)


def test_by_default_packets_are_full_and_each_stands_alone(array, array_model):
    packets = codec.encode(array_model, array)
    assert all(325 <= len(packet) <= 340 for packet in packets[:-1])
    assert_within(pd.concat(codec.decode(array_model, packet) for packet in packets), array, 0.02)


def test_a_limit_that_nothing_fits_is_an_error(model, later):
    with pytest.raises(InputError, match=r"s0 at 2020-01-17 16:00.* does not fit in 5 bytes"):
        codec.encode(model, later, max_bytes=5)
    with pytest.raises(InputError, match="train a new model"):
        codec.encode(CODEC_FIXTURES / "predictive_v1.json", later.iloc[:, :4], max_bytes=10)


@pytest.mark.parametrize("version", [1, 2])
def test_overlapping_appends_send_each_reading_once(model, later, tmp_path, version):
    if version == 1:
        model, later = codec.load(CODEC_FIXTURES / "predictive_v1.json"), later.iloc[:, :4]
    path = tmp_path / "sent.bin"
    for part in (later.iloc[100:200], later.iloc[150:300, :2], later.iloc[:250], later):
        codec.append(model, part, path, batch=1)
    assert_within(codec.decode(model, path), later, 0.1)
    decoder = codec.Decoder(model)
    assert sum(decoder.decode(packet).count().sum() for packet in codec.read_packets(path)) == later.size
    assert codec.append(model, later, path) == []


def test_an_append_that_contradicts_the_file_changes_nothing(model, past, later, tmp_path):
    codec.append(model, later.iloc[:50], path := tmp_path / "sent.hex")
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"s0 at 2020-01-19 08:00.* was sent as"):
        codec.append(model, later.iloc[40:] + 1, path)
    with pytest.raises(InputError, match="use the model that began it"):
        codec.append(codec.train(past, max_error=0.3), later, path)
    assert path.read_bytes() == before


def test_appends_at_once_lose_nothing(model, later, tmp_path):
    model.save(tmp_path / "model.json")
    write_table(later.iloc[:60], tmp_path / "table.csv")
    script = """if True:
        import sys, pandas
        from moorage import codec
        table, model = pandas.read_csv("table.csv", index_col=0, parse_dates=True), codec.load("model.json")
        codec.decode(model, codec.encode(model, table))
        print(flush=True), input()
        for row in range(int(sys.argv[1]), 60, 2):
            codec.append(model, table.iloc[[row]], "sent.bin")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    with (
        subprocess.Popen([sys.executable, "-c", script, "0"], **pipes) as even,
        subprocess.Popen([sys.executable, "-c", script, "1"], **pipes) as odd,
    ):
        even.stdout.readline(), odd.stdout.readline()  # both are ready, and start together
        for process in (even, odd):
            process.stdin.write(b"\n")
            process.stdin.flush()
    assert_within(codec.decode(model, tmp_path / "sent.bin"), later.iloc[:60], 0.1)
