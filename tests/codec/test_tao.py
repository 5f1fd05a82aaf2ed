"""The TAO moorings, each with its own stream, from the buoys over a poor link to a map with error bars."""

import numpy as np
import pandas as pd
import pytest
from simulated_stations import assert_within

import moorage
from moorage import codec
from moorage.cli import main
from moorage.data.tables import read_table


@pytest.fixture(scope="module")
def tao(real_data):
    """A design that has learnt up to 1997, the later analysis, and the daily readings before and after."""
    field = moorage.open_field(real_data / "cobe_sst2_tpac.nc", region=(-12, 12, 130, -80))
    design = moorage.fit(field.sel(time=slice("1997")), 0, existing=real_data / "tao_positions.csv")
    daily = pd.read_csv(real_data / "tao_sst_daily.csv", index_col=0, parse_dates=True)
    return design, field.sel(time=slice("1998", "2009")), daily[:"1997"], daily["1998":"2009"]


def coverage(design, readings, truth):
    rebuilt = design.reconstruct(readings)
    misses = np.abs(rebuilt["sst"].to_numpy() - truth.to_numpy()) / rebuilt["sst_std"].to_numpy()
    return np.mean(misses[np.isfinite(misses)] <= 1.96)


@pytest.fixture(scope="module")
def uncompressed(tao):
    design, truth, _, later = tao
    return coverage(design, later, truth)


@pytest.mark.parametrize("bound", [0.02, 1.0])
def test_the_whole_chain_with_lost_packets_resent_out_of_order(tao, uncompressed, tmp_path, bound):
    design, truth, past, later = tao
    codec.train(past, max_error=bound).save(path := tmp_path / "model.json")
    model, rng, resent = codec.load(path), np.random.default_rng(0), []
    for name in later:
        packets = codec.encode(model, later[[name]], max_bytes=340)
        assert max(map(len, packets)) <= 340
        resent += (lost := [packet for packet in packets if rng.random() < 0.05])
        codec.write_packets(
            [each.ljust(340, b"\0") for each in packets if each not in lost], tmp_path / f"{name}.bin"
        )
    assert len(resent) >= 10
    delivered = codec.decode(model, tmp_path.glob("*.bin"))
    assert 0.85 <= delivered.count().sum() / later.count().sum() < 1

    rng.shuffle(resent)
    codec.write_packets(resent, tmp_path / "resent.bin")
    words = ["codec", "decode", path, *tmp_path.glob("*.bin"), "--out", tmp_path / "decoded.csv"]
    assert main(list(map(str, words))) == 0
    assert_within(read_table(tmp_path / "decoded.csv"), later, bound)
    assert coverage(design, tmp_path / "decoded.csv", truth) == pytest.approx(uncompressed, abs=0.02)
