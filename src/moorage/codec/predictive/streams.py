"""A predictive codec, and the streams that it can make: of the whole array, or of a part that sends alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from moorage.codec import LONGEST_BATCH
from moorage.codec.predictive.payload import MOST_BYTES_AN_ENTRY, read_payload, write_payload
from moorage.codec.predictive.predictor import READINGS, VALUE_LIMIT, Predictor, Rows
from moorage.codec.predictive.range_coder import new_writer, put_bits
from moorage.codec.predictive.symbols import GAP, LITERAL
from moorage.field.fills import SENTINELS

# Values such as 999.9 may stand for a gap. They are sent exactly, so that a reader can still tell.
MARKERS = np.union1d(SENTINELS, SENTINELS.astype(np.float32))
# Stations that have no column are sent as gaps, to keep their group whole, up to this share of a stream.
MOST_ABSENT = 1 / 3

Fields = list[tuple[int, int]]  # plain numbers, each with its count of bits


def can_quantise(values: np.ndarray, ticks_a_unit: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    usable, large = sizes < VALUE_LIMIT / ticks_a_unit, sizes >= np.abs(MARKERS).min()
    if large.any():
        usable[large] &= ~np.isin(values[large], MARKERS)
    return usable


def as_rows(times: np.ndarray, values: np.ndarray, ticks_a_unit: np.ndarray) -> Rows:
    values = np.ascontiguousarray(values)
    usable = can_quantise(values, ticks_a_unit)
    ticks = np.rint(np.where(usable, values, 0) * ticks_a_unit).astype(np.int64)
    kinds = np.where(usable, np.int8(0), np.where(np.isnan(values), np.int8(GAP), np.int8(LITERAL)))
    return Rows(np.array(times), kinds, np.where(usable, ticks, values.view(np.int64)))


def as_values(rows: Rows, ticks_a_unit: np.ndarray) -> np.ndarray:
    exact = np.where(rows.kinds == GAP, np.nan, rows.numbers.view(np.float64))
    return np.where(rows.kinds == 0, rows.numbers / ticks_a_unit, exact)


def starts_of(tables: np.ndarray) -> np.ndarray:
    """Each symbol has one share more than its entry in the table, so that none is impossible."""
    return np.pad(np.cumsum(tables + 1, axis=1), ((0, 0), (1, 0)))


@dataclass(frozen=True, eq=False)
class Grouping:
    """One way to split the stations into groups, in each of which they predict each other."""

    group: np.ndarray  # of each station, from 0
    inputs: np.ndarray
    weights: np.ndarray
    usual_spread: np.ndarray
    tables: np.ndarray

    @cached_property
    def count(self) -> int:
        return int(self.group.max()) + 1

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.tables)


@dataclass(frozen=True, eq=False)
class PredictiveCodec:
    """The arrays are those of `Predictor`."""

    max_error: np.ndarray
    ticks_a_unit: np.ndarray
    step: np.ndarray
    grid: np.ndarray
    centre: np.ndarray
    change_limit: np.ndarray
    epoch: int  # times count from here
    interval: int  # the usual time between snapshots
    groupings: list[Grouping]  # from the whole array as one group, to each station alone
    _streams: dict[tuple, Stream] = field(default_factory=dict, init=False, repr=False)

    def predictor(self, grouping: Grouping) -> Predictor:
        shared = self.step, self.grid, self.centre, self.change_limit
        return Predictor(*shared, grouping.inputs, grouping.weights, grouping.usual_spread, grouping.starts)

    def stream(self, level: int, groups: tuple[int, ...]) -> Stream:
        """The stream of some groups, in ascending order, of the grouping at `level`."""
        if (level, groups) not in self._streams:
            grouping = self.groupings[level]
            stations = np.flatnonzero(np.isin(grouping.group, groups))
            predictor = self.predictor(grouping).of_stations(stations)
            self._streams[level, groups] = Stream(level, groups, stations, predictor)
        return self._streams[level, groups]

    def stream_for(self, stations: list[int]) -> Stream:
        """The stream in which the most of these stations predict each other."""
        for level, grouping in enumerate(self.groupings):
            stream = self.stream(level, tuple(sorted(set(grouping.group[stations].tolist()))))
            if len(stations) >= (1 - MOST_ABSENT) * len(stream.stations):
                break
        return stream


@dataclass(frozen=True, eq=False)
class Stream:
    """The stations that travel in the same packets."""

    level: int
    groups: tuple[int, ...]
    stations: np.ndarray
    predictor: Predictor

    def write(
        self, header: Fields, before: np.ndarray, rows: Rows, first: int, count: int, room: int
    ) -> tuple[bytes, np.ndarray, int]:
        """A payload of at most `count` rows and `room` bytes, the state after it, and its count of rows."""
        entries = len(header) + count * (READINGS + 2 * len(self.stations))
        out = np.empty(MOST_BYTES_AN_ENTRY * entries, np.uint8)
        while count:
            coder, state = new_writer(), before.copy()
            for value, bits in header:
                put_bits(coder, out, value, bits)
            count, length = write_payload(coder, out, self.predictor, state, rows, first, count, room)
            if length:
                return out[:length].tobytes(), state, count
        return b"", before, 0

    def read(self, coder: np.ndarray, payload: bytes, before: np.ndarray) -> tuple[Rows, np.ndarray, int]:
        """The rows, the state after them, and the payload's length, which is 0 for bytes that are not one."""
        state, scratch = before.copy(), Rows.empty(LONGEST_BATCH, len(self.stations))
        count, length = read_payload(coder, payload, self.predictor, state, scratch)
        times, kinds, numbers = scratch
        return Rows(times[:count].copy(), kinds[:count].copy(), numbers[:count].copy()), state, length
