"""Packets of version 2, as docs/reference/packets.md specifies them.

    checksum (2) | balance (1) | payload: a header, then snapshots

The header names the stream and a time, so a packet finds its place in any order, among those of any other
moorings. The payload shows where it ends, so padding does no harm.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, lru_cache
from itertools import groupby

import numpy as np

from moorage.codec.link import Damaged, Link, checksum, unpadded
from moorage.codec.predictive.predictor import LAST_TIME, Rows
from moorage.codec.predictive.range_coder import new_reader, take_bits
from moorage.codec.predictive.streams import Fields, PredictiveCodec, Stream
from moorage.codec.predictive.symbols import TIME_UNITS, fold, unfold

VERSION = 2
CHECK_BYTES = 3
UNITS = TIME_UNITS.tolist()
UNIT_BITS = 3
TIME_WIDTHS = (12, 16, 32, 64)
WIDTH_BITS = 2


class Version2:
    def __init__(self, model_id: bytes, codec: PredictiveCodec) -> None:
        self.codec = codec
        self._origin = bytes([VERSION]) + model_id  # stands in for the checksum before a key packet
        self._total = model_id[0]  # of each packet's bytes, modulo 256
        self._stream_fields = cache(self._describe)
        self._header = lru_cache(1)(self._read_header)  # a packet is mostly read as soon as it is placed

    def write(
        self, stream: Stream, before: Link | None, key: bool, rows: Rows, first: int, count: int, room: int
    ) -> tuple[Link, int]:
        before = None if key else before
        time = int(before.state[-1, LAST_TIME] if before else rows.times[first])
        header = [(int(not before), 1), *self._stream_fields(stream), *self._time_fields(time)]
        state = before.state if before else self._start(stream, time)
        payload, state, count = stream.write(header, state, rows, first, count, room - CHECK_BYTES)
        return _link(self._wrap(payload, before), stream, state), count

    def follows(self, packet: bytes) -> list[Hashable]:
        key, stream, time, _ = self._header(packet[CHECK_BYTES:])
        return [] if key else [(stream, time)]

    def read(self, packet: bytes, before: Link | None) -> tuple[Link, Rows] | None:
        payload = packet[CHECK_BYTES:]
        _, stream, time, coder = self._header(payload)
        rows, state, length = stream.read(
            coder.copy(), payload, before.state if before else self._start(stream, time)
        )
        packet = packet[: CHECK_BYTES + length]
        return (
            (_link(packet, stream, state), rows)
            if length and packet == self._wrap(payload[:length], before)
            else None
        )

    def check_alone(self, packet: bytes) -> None:
        if all(sum(each) % 256 != self._total for each in unpadded(packet)):
            raise Damaged("its checksum fails")

    def _wrap(self, payload: bytes, before: Link | None) -> bytes:
        """The checksum ties the packet to the one before. The balance shows damage even without that one."""
        check = checksum((before.packet[:2] if before else self._origin) + payload).to_bytes(2)
        return check + bytes([(self._total - sum(check) - sum(payload)) % 256]) + payload

    def _start(self, stream: Stream, time: int) -> np.ndarray:
        return stream.predictor.start(_wrapped(time - self.codec.interval), self.codec.interval)

    def _describe(self, stream: Stream) -> Fields:
        """The grouping, and then its groups as runs of consecutive numbers."""
        fields = [(stream.level, _bits_for(len(self.codec.groupings)))]
        if bits := _bits_for(self.codec.groupings[stream.level].count):
            for _, members in groupby(enumerate(stream.groups), lambda pair: pair[1] - pair[0]):
                first, *others = (group for _, group in members)
                fields += [(first, bits), (len(others) > 0, 1), *((last, bits) for last in others[-1:])]
                fields.append(((others or [first])[-1] != stream.groups[-1], 1))
        return [(int(value), bits) for value, bits in fields]

    def _time_fields(self, time: int) -> Fields:
        delay, interval = _wrapped(time - self.codec.epoch), self.codec.interval
        if interval > 0 and delay % interval == 0:
            fields, unit = [(0, 1)], interval
        else:
            unit = next(unit for unit in UNITS if delay % unit == 0)
            fields = [(1, 1), (UNITS.index(unit), UNIT_BITS)]
        folded = fold(delay // unit)
        width = next(width for width in TIME_WIDTHS if folded % 2**64 < 2**width)
        return [*fields, (TIME_WIDTHS.index(width), WIDTH_BITS), (folded, width)]

    def _read_header(self, payload: bytes) -> tuple[bool, Stream, int, np.ndarray]:
        """Whether it is a key packet, its stream, its time, and the range coder at its first frame."""
        coder = new_reader(payload)

        def take(options: int) -> int:
            if (value := take_bits(coder, payload, _bits_for(options))) >= options:
                raise Damaged("its header makes no sense")
            return value

        key, level = take(2), take(len(self.codec.groupings))
        count = self.codec.groupings[level].count
        groups, more = ([], True) if count > 1 else ([0], False)
        while more:
            first = take(count)
            last, more = take(count) if take(2) else first, bool(take(2))
            if last < first or (groups and first <= groups[-1]):
                raise Damaged("its header makes no sense")
            groups += range(first, last + 1)
        unit = UNITS[take(len(UNITS))] if take(2) else self.codec.interval
        delay = unit * unfold(take_bits(coder, payload, TIME_WIDTHS[take(len(TIME_WIDTHS))]))
        return bool(key), self.codec.stream(level, tuple(groups)), _wrapped(self.codec.epoch + delay), coder


def _link(packet: bytes, stream: Stream, state: np.ndarray) -> Link:
    return Link(packet, (stream, int(state[-1, LAST_TIME])), stream, state)


def _bits_for(options: int) -> int:
    return (options - 1).bit_length()


def _wrapped(number: int) -> int:
    """As a signed 64-bit integer. Only times that are floats' bits come near the ends of that range."""
    return (number + 2**63) % 2**64 - 2**63
