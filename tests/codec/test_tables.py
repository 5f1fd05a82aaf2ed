"""Ids, times and units; models and packets as files; the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_ocean import ocean
from simulated_stations import CODEC_FIXTURES, assert_within

import moorage
from moorage import InputError, codec
from moorage.cli import main
from moorage.data.readings import as_table
from moorage.data.tables import read_table, write_table


def run(*words):
    return main([str(word) for word in words])


def test_columns_are_matched_by_id_and_an_absent_one_is_a_gap(model, later):
    packets = codec.encode(model, later)
    assert codec.encode(model, later.iloc[:, ::-1]) == packets
    assert codec.encode(model, later.rename(columns=str.upper)) == packets
    assert codec.encode(model, later.reset_index()) == packets
    assert codec.encode(model, later.set_axis(later.index.astype(str))) == packets
    assert codec.encode(model, later.tz_localize("UTC").tz_convert("Asia/Tokyo")) == packets
    decoded = codec.decode(model, codec.encode(model, later.drop(columns="s4")))
    assert_within(decoded, later.assign(s4=np.nan), 0.1)


def test_several_variables_of_a_real_buoy(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    buoy = [real_data / "archives" / "44013.txt", "--var", "WTMP,PRES"]
    assert run("codec", "train", *buoy, "--max-error", 0.04, "--out", "model.json") == 0
    assert run("codec", "encode", "model.json", *buoy, "--out", "sent.bin") == 0
    assert run("codec", "decode", "model.json", "sent.bin", "--out", "decoded.csv") == 0
    assert_within(read_table("decoded.csv"), as_table(buoy[0], ["WTMP", "PRES"]).sort_index(), 0.04)


def test_stated_units_are_converted_to_the_models(past, later):
    model = codec.train(past.add_suffix(" [degC]"), max_error=0.1)
    decoded = codec.decode(model, codec.encode(model, later.add_suffix(" [K]") + 273.15))
    assert_within(decoded, later.add_suffix(" [degC]"), 0.1)


@pytest.mark.parametrize(
    "times",
    [
        xr.date_range("1850-02-30", periods=400, freq="D", calendar="360_day", use_cftime=True),
        pd.date_range("1500-01-31", periods=400, freq="ME", unit="s"),
        pd.Index(1600 + np.arange(400)),
        pd.Index(-3 + np.arange(400) / 12),
    ],
)
def test_each_kind_of_time_is_kept(later, times):
    table = later.set_axis(times)
    model = codec.train(table.iloc[:50], max_error=0.1)
    assert_within(codec.decode(model, codec.encode(model, table)), table, 0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(extra=1.0), "no station extra"),
        (lambda table: table.rename(columns={"s1": "s0"}), "two columns hold station s0"),
        (lambda table: table.iloc[[0, 1, 1]], "duplicate times"),
        (lambda table: table.iloc[:0], "no readings"),
        (lambda table: table.assign(s1="high"), "s1 are not all numbers"),
        (lambda table: table.reset_index(drop=True), "timed by whole numbers"),
        (lambda table: table.add_suffix(" [K]"), "states units"),
        (lambda table: table.to_numpy()[:, :4], "a column for each of the model's 6 stations"),
        (lambda table: table.to_xarray(), "choose one of the file's variables"),
    ],
)
def test_readings_that_do_not_fit_the_model(model, later, change, message):
    with pytest.raises(InputError, match=message):
        codec.encode(model, change(later))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs --max-error"),
        ({"max_error": 0}, "maximum error is 0"),
        ({"max_error": np.nan}, "maximum error is nan"),
        ({"max_error": "0.1"}, "must be a number"),
        ({"max_error": 0.1, "k": 3}, "takes no k"),
        ({"method": "ssae", "max_error": 0.1}, "takes no max_error"),
        ({"method": "pca", "k": 6}, "from 1 to 5"),
        ({"method": "zip"}, "no codec 'zip'"),
    ],
)
def test_options_that_make_no_sense(past, options, message):
    with pytest.raises(InputError, match=message):
        codec.train(past, **options)


def test_a_model_file_that_is_changed_cut_or_newer(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    text = path.read_text()
    assert codec.load(path).id == model.id
    for content, message in [
        (text.replace('"s1"', '"s9"'), "has been changed"),
        (text[:-50], "cut short"),
        (json.dumps(json.loads(text) | {"version": 3}), "format version 3"),
        (json.dumps(json.loads(text) | {"version": 1}), "has been changed"),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            codec.load(path)


@pytest.mark.parametrize(("method", "tolerance"), [("predictive", 0), ("ssae_cs", 1e-3)])
def test_version_1_files_give_the_same_numbers_on_every_machine(method, tolerance):
    model = codec.load(CODEC_FIXTURES / f"{method}_v1.json")
    expected = pd.read_csv(CODEC_FIXTURES / f"{method}_v1.csv", index_col=0, parse_dates=True)
    assert_within(codec.decode(model, CODEC_FIXTURES / f"{method}_v1.hex"), expected, tolerance)


def test_version_1_packets_are_still_what_the_encoder_writes():
    packets = codec.encode(
        CODEC_FIXTURES / "predictive_v1.json", CODEC_FIXTURES / "readings.csv", key_interval=16
    )
    assert packets == codec.read_packets(CODEC_FIXTURES / "predictive_v1.hex")
    assert packets == codec.read_packets(CODEC_FIXTURES / "predictive_v1.bin")


@pytest.fixture(scope="module")
def design():
    return moorage.fit(ocean(), sensors=4, method="qr")


def test_sample_encode_decode_reconstruct_in_python(design):
    readings = design.sample(ocean())
    model = codec.train(readings, max_error=0.001)
    decoded = codec.decode(model, codec.encode(model, readings.T))
    assert decoded.attrs["units"] == readings.attrs["units"]
    xr.testing.assert_allclose(design.reconstruct(decoded), design.reconstruct(readings), atol=0.02)


def test_sample_encode_decode_reconstruct_on_the_command_line(design, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design.save("design.nc")
    ocean().to_netcdf("later.nc")
    assert run("sample", "design.nc", "later.nc", "--out", "readings.csv") == 0
    assert run("codec", "train", "readings.csv", "--max-error", 0.001, "--out", "model.json") == 0
    assert run("codec", "encode", "model.json", "readings.csv", "--out", "packets.bin") == 0
    assert run("codec", "decode", "model.json", "packets.bin", "--out", "decoded.csv") == 0
    assert_within(read_table("decoded.csv"), read_table("readings.csv"), 0.001)
    for name in ("readings", "decoded"):
        assert run("reconstruct", "design.nc", f"{name}.csv", "--out", f"{name}.nc") == 0
    xr.testing.assert_allclose(xr.load_dataset("decoded.nc"), xr.load_dataset("readings.nc"), atol=0.02)


def test_append_and_damage_on_the_command_line(model, later, packets, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    for part in (later.iloc[:1], later.iloc[1:2], later.iloc[2:]):
        write_table(part, "new.csv")
        assert (
            run(
                "codec",
                "encode",
                "model.json",
                "new.csv",
                "--out",
                "sent.bin",
                "--append",
                "--key-interval",
                32,
            )
            == 0
        )
    assert codec.read_packets("sent.bin") == list(packets)
    assert run("codec", "encode", "model.json", "new.csv", "--out", "sent.bin") == 1

    Path("sent.bin").write_bytes(Path("sent.bin").read_bytes()[:-1])
    assert run("codec", "decode", "model.json", "sent.bin", "--out", "out.csv") == 1
    assert "packet 400 is damaged" in capsys.readouterr().err
    assert not Path("out.csv").exists()
    assert run("codec", "decode", "model.json", "sent.bin", "--out", "out.csv", "--skip-damaged") == 0
    assert_within(read_table("out.csv"), later.iloc[:-1], 0.1)
