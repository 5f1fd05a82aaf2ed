"""Lost, repeated, reordered, padded and damaged packets, in both versions of the format."""

from binascii import crc_hqx

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_stations import CODEC_FIXTURES, assert_within, stations

from moorage import InputError, codec

pytestmark = pytest.mark.filterwarnings("ignore:.*snapshots are decoded")


@pytest.fixture(scope="module", params=[1, 2], ids=["version 1", "version 2"])
def link(request, model, later):
    """A model, 400 rows, and a packet for each row, with a key frame every 32."""
    if request.param == 1:
        model, later = codec.load(CODEC_FIXTURES / "predictive_v1.json"), later.iloc[:, :4]
    return model, later, tuple(codec.encode(model, later, key_interval=32))


def assert_refused(model, packets, place, altered):
    with pytest.raises(codec.PacketError, match=f"packet {place + 1} is damaged"):
        codec.decode(model, [*packets[:place], altered])


def test_each_packet_is_decoded_as_it_arrives(link):
    model, table, packets = link
    decoder = codec.Decoder(model)
    for place, packet in enumerate(packets[:40]):
        assert_within(decoder.decode(packet), table.iloc[[place]], 0.1)
    assert decoder.decode(packets[:40]).empty


@given(st.sets(st.integers(1, 399), max_size=30))
def test_a_loss_spoils_nothing_beyond_the_next_key_frame(link, lost):
    model, table, packets = link
    decoded = codec.decode(model, [packet for place, packet in enumerate(packets) if place not in lost])
    sound = [row for row in range(400) if not lost & set(range(row - row % 32, row + 1))]
    assert_within(decoded, table.iloc[sound], 0.1)


def test_a_loss_is_reported(link):
    model, _, packets = link
    with pytest.warns(UserWarning, match="0 damaged packets, and 21 that follow"):
        codec.decode(model, packets[:10] + packets[11:])


def test_an_outage_that_brings_the_counter_round_gives_no_wrong_rows(link):
    model, table, packets = link
    decoded = codec.decode(model, packets[:10] + packets[250:], skip_damaged=True)
    assert_within(decoded, table.iloc[np.r_[:10, 256:400]], 0.1)


@given(st.integers(0, 2**32), st.sampled_from([3, 60, 10**6]))
def test_repeats_and_any_order_change_nothing(link, seed, delay):
    model, _, packets = link
    rng = np.random.default_rng(seed)
    sent = np.r_[:400, rng.integers(400, size=100)]
    arrived = [packets[place] for place in sent[np.argsort(sent + rng.uniform(0, delay, len(sent)))]]
    assert codec.decode(model, arrived).equals(codec.decode(model, packets))


def test_lost_packets_count_when_they_are_resent_at_the_end(link):
    model = link[0]
    table = stations(3000, len(model.max_error), seed=2)
    packets = codec.encode(model, table, key_interval=32)
    lost = np.random.default_rng(0).random(len(packets)) < 0.05
    order = [*np.flatnonzero(~lost), *np.flatnonzero(lost)[::-1]]
    assert_within(codec.decode(model, [packets[place] for place in order]), table, 0.1)


@pytest.mark.parametrize("batch", [1, None])
def test_the_defaults_deliver_85_percent_of_the_rows_when_5_percent_of_packets_are_lost(model, batch):
    packets = codec.encode(model, stations(20_000), batch=batch)
    lost = np.random.default_rng(0).permutation(len(packets)) < 0.05 * len(packets)
    arrived = [packet for packet, gone in zip(packets, lost, strict=True) if not gone]
    assert len(codec.decode(model, arrived)) >= 0.85 * 20_000


def test_a_late_packet_releases_those_that_waited(link):
    model, table, packets = link
    decoder = codec.Decoder(model)
    decoder.decode(packets[:5] + packets[6:])
    assert decoder.waiting == 26
    assert_within(decoder.decode(packets[5]), table.iloc[5:32], 0.1)
    assert decoder.waiting == 0


def test_a_stream_sent_twice_or_begun_again(link):
    model, table, packets = link
    assert_within(codec.decode(model, packets * 2), table, 0.1)
    assert_within(codec.decode(model, [*packets[:50], *codec.encode(model, table.iloc[45:], 32)]), table, 0.1)


def test_restart_sends_a_key_frame(link):
    model, table, _ = link
    encoder = codec.Encoder(model, key_interval=32)
    encoder.encode(table.iloc[:5])
    encoder.restart()
    assert_within(codec.decode(model, encoder.encode(table.iloc[5:9])), table.iloc[5:9], 0.1)


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
@pytest.mark.parametrize("block", [10, 340])
def test_a_modems_padding_changes_nothing(link, filler, block):
    model, _, packets = link
    padded = [packet + filler * (-len(packet) % block) for packet in packets]
    assert codec.decode(model, padded[::-1]).equals(codec.decode(model, packets))


def test_a_packet_that_stands_alone_may_be_followed_by_anything(model, later):
    packets = [packet + np.random.default_rng(0).bytes(30) for packet in codec.encode(model, later)]
    assert_within(codec.decode(model, packets), later, 0.1)


@pytest.mark.parametrize("place", [0, 1, 7, 32, 33])
def test_every_truncation_and_every_flipped_bit_is_refused(link, place):
    model, _, packets = link
    packet = packets[place]
    for length in range(len(packet)):
        assert_refused(model, packets, place, packet[:length])
    for bit in range(8 * len(packet)):
        assert_refused(model, packets, place, (int.from_bytes(packet) ^ 1 << bit).to_bytes(len(packet)))


@given(st.integers(0, 70), st.binary(min_size=1, max_size=12))
def test_random_damage_is_refused(link, place, noise):
    model, _, packets = link
    packet = packets[place]
    altered = packet[:1] + noise + packet[1 + len(noise) :]
    if not altered.startswith(packet):
        assert_refused(model, packets, place, altered)


@given(st.binary(max_size=40))
def test_arbitrary_payloads_with_sound_checksums_never_crash_the_decoder(model, payload):
    check = (crc_hqx(b"\2" + model.id + payload, 0xFFFF) ^ 0xFFFF).to_bytes(2)
    decoder = codec.Decoder(model, skip_damaged=True)
    decoded = decoder.decode(check + bytes([(model.id[0] - sum(check + payload)) % 256]) + payload)
    assert decoder.refused + decoder.waiting == decoded.empty


def test_a_damaged_packet_can_be_skipped_or_sent_again(link):
    model, table, packets = link
    arrived = [*packets[:10], packets[10][:-1], *packets[11:64]]
    assert_within(codec.decode(model, arrived, skip_damaged=True), table.iloc[np.r_[:10, 32:64]], 0.1)
    decoder = codec.Decoder(model)
    with pytest.raises(codec.PacketError):
        decoder.decode(arrived)
    assert_within(decoder.decode(packets[10:64]), table.iloc[:64], 0.1)


def test_the_wrong_model_is_an_error(past, link):
    other, packets = codec.train(past, max_error=0.2), link[2]
    with pytest.raises(InputError, match=f"a model other than this one \\({other.id.hex()}\\)"):
        codec.decode(other, packets)
    with pytest.raises(InputError, match="no sound key frame of this model"):
        codec.decode(other, packets, skip_damaged=True)


def test_another_encoding_of_the_same_times_does_not_continue_this_one(model, later, packets):
    other = codec.encode(model, later + 0.3, key_interval=32)
    assert_within(codec.decode(model, [*packets[:5], *other[5:20]]), later.iloc[:5], 0.1)


@given(st.lists(st.binary(min_size=1, max_size=9) | st.sampled_from([b"x" * 254, b"y" * 255, b"z" * 70_000])))
def test_packet_files_round_trip(tmp_path_factory, sent):
    for name in ("packets.bin", "packets.hex"):
        codec.write_packets(sent, path := tmp_path_factory.getbasetemp() / name)
        assert codec.read_packets(path) == sent
