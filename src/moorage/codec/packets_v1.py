"""Packets of version 1: those of the paper's methods, and of predictive models of that version.

    key packet    241 | counter | model id (4) | payload | checksum (2)
    delta packet  counter | payload | checksum (2)

A delta packet's checksum starts from that of the packet before it. With the counter, those 24 bits are all
that says where it belongs, so in a long record a stranger matches now and then.
"""

from __future__ import annotations

from binascii import crc_hqx
from collections.abc import Hashable
from typing import Any

from moorage.codec.link import ALL_ONES, Damaged, Link, Receiver, checksum, unpadded
from moorage.codec.paper.payloads import is_whole
from moorage.codec.paper.wire import SnapshotCodec
from moorage.codec.predictive.predictor import Rows
from moorage.codec.predictive.range_coder import new_reader
from moorage.codec.predictive.streams import PredictiveCodec, Stream
from moorage.errors import InputError

COUNTS = 240  # counters run below this; a first byte from here up marks a key packet
KEY_MARK = COUNTS + 1
KEY_HEADER, CHECK_BYTES = 6, 2
WINDOW = COUNTS // 2  # packets that arrive this near each other are taken to be neighbours if they match
WITNESSES = 8  # further apart, this many of the packets that would follow must decode too

# A step of the CRC leaves a low byte that shows which byte went in, so the step can be undone.
_UNDO = {crc_hqx(bytes([byte]), 0) & 0xFF: (byte, crc_hqx(bytes([byte]), 0) >> 8) for byte in range(256)}


class Version1:
    def __init__(self, model_id: bytes, codec: PredictiveCodec | SnapshotCodec) -> None:
        self.model_id, self.codec = model_id, codec
        self._stream: Stream | None = None
        self._start: Any = None
        if isinstance(codec, PredictiveCodec):
            self._stream = codec.stream(0, (0,))
            self._start = self._stream.predictor.start(codec.epoch, codec.interval)

    def write(
        self, stream: Stream, before: Link | None, key: bool, rows: Rows, first: int, count: int, room: int
    ) -> tuple[Link, int]:
        state = before.state if before and not key else self._start
        room -= (KEY_HEADER if key else 1) + CHECK_BYTES
        payload, state, count = stream.write([], state, rows, first, count, room)
        return self.wrap(payload, before, key, state), count

    def wrap(self, payload: bytes, before: Link | None, key: bool = True, state: Any = None) -> Link:
        counter = (_address(before.packet)[0] + 1) % COUNTS if before else 0
        body = (bytes([KEY_MARK, counter]) + self.model_id if key else bytes([counter])) + payload
        packet = body + checksum(
            body, _address(before.packet)[1] if before and not key else ALL_ONES
        ).to_bytes(2)
        return Link(packet, _address(packet), self._stream, state)

    def follows(self, packet: bytes) -> list[Hashable]:
        if len(packet) <= 1 + CHECK_BYTES:
            raise Damaged("it is too short")
        if packet[0] >= COUNTS:
            return []
        if packet[2:KEY_HEADER] == self.model_id or not self._stream:
            raise Damaged("it is a key frame with a wrong first byte")
        return [((packet[0] - 1) % COUNTS, _first_checksum(each)) for each in unpadded(packet)]

    def read(self, packet: bytes, before: Link | None) -> tuple[Link, Any] | None:
        start, header = (_address(before.packet)[1], 1) if before else (ALL_ONES, KEY_HEADER)
        for each in unpadded(packet):
            if len(each) <= header + CHECK_BYTES or not _passes(each, start):
                continue
            if not before:
                self._check_origin(each)
            payload = each[header:-CHECK_BYTES]
            if isinstance(self.codec, SnapshotCodec):
                if is_whole(self.codec, payload):
                    return Link(each, _address(each), None, None), payload
            elif self._stream:
                state = before.state if before else self._start
                rows, state, length = self._stream.read(new_reader(payload), payload, state)
                if length == len(payload):
                    return Link(each, _address(each), self._stream, state), rows
        return None

    def check_alone(self, packet: bytes) -> None:
        """A delta packet shows nothing by itself."""

    def _check_origin(self, packet: bytes) -> None:
        if packet[0] != KEY_MARK:
            raise InputError(f"a packet has format version {packet[0] - COUNTS}, which is not this model's")
        if packet[2:KEY_HEADER] != self.model_id:
            raise InputError(
                f"a packet was encoded with model {packet[2:KEY_HEADER].hex()}, not this one "
                f"({self.model_id.hex()}); decode it with the model that encoded it"
            )


class WaryReceiver(Receiver):
    """Believes a match between packets that arrived far apart only when all else has been tried."""

    def __init__(self, form: Version1) -> None:
        super().__init__(form)
        self._distant: list[tuple[bytes, Link]] = []
        self._suspects: list[tuple[bytes, Link]] = []  # each came right after that link, as if to follow it
        self._offered: set[Hashable] = set()  # the addresses of packets that wait

    def settle(self) -> None:
        while self._distant:
            packet, before = self._distant.pop()
            if packet in self.waiting and (found := self.form.read(packet, before)):
                if found[0].packet in before.followers:
                    del self.waiting[packet]
                elif not before.followers and self._is_witnessed(found[0], WITNESSES):
                    self._release(self._accept(*found, before, self.waiting.pop(packet)))
        while self._suspects:
            packet, before = self._suspects.pop()
            explained = before.followers or self._offered.intersection(self.form.follows(packet))
            if packet in self.waiting and not explained:
                self.damaged.append((self.waiting.pop(packet), "its checksum fails"))

    def _follow(self, packet: bytes, arrival: int, before: Link) -> tuple[Link, Any] | None:
        if abs(arrival - before.arrival) <= WINDOW:
            return self.form.read(packet, before)
        self._distant.append((packet, before))
        return None

    def _hold(self, packet: bytes, addresses: list[Hashable]) -> None:
        super()._hold(packet, addresses)
        self._offered.update(_address(each) for each in unpadded(packet))
        for before in self.latest.values():
            counter, start = _address(before.packet)
            expected = bytes([(counter + 1) % COUNTS])
            as_if_next = packet.startswith(expected) or _passes(expected + packet[1:], start)
            if before.arrival == self.arrivals - 1 and as_if_next:
                self._suspects.append((packet, before))

    def _is_witnessed(self, link: Link, count: int) -> bool:
        """Whether the packets that wait for this one decode after it. In a wrong state, few payloads do."""
        waiting = [packet for packet in self._wanted.get(link.address, ()) if packet in self.waiting]
        readings = (self.form.read(packet, link) for packet in waiting)
        return not (count and waiting) or any(
            found and self._is_witnessed(found[0], count - 1) for found in readings
        )


def _address(packet: bytes) -> tuple[int, int]:
    """The counter and the checksum."""
    return int.from_bytes(packet[1:2] if packet[:1] >= bytes([COUNTS]) else packet[:1]), int.from_bytes(
        packet[-2:]
    )


def _passes(packet: bytes, start: int) -> bool:
    return checksum(packet[:-CHECK_BYTES], start) == int.from_bytes(packet[-CHECK_BYTES:])


def _first_checksum(packet: bytes) -> int:
    """The start from which the packet's checksum passes."""
    state = int.from_bytes(packet[-CHECK_BYTES:]) ^ ALL_ONES
    for byte in reversed(packet[:-CHECK_BYTES]):
        entered, high = _UNDO[state & 0xFF]
        state = (entered ^ byte) << 8 | (state >> 8) ^ high
    return state
