"""What the encoder and the decoder both know: the next readings' likely values, and how sure that is."""

from __future__ import annotations

from math import isqrt
from typing import NamedTuple

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.codec.predictive.symbols import (
    GAP,
    LITERAL,
    REPEAT,
    join_delay,
    join_residual,
    split_delay,
    split_residual,
)

# Values are whole numbers of ticks, and a tick is under a hundredth of the maximum error.
# These limits keep each weighted sum within 64 bits.
VALUE_LIMIT = 1 << 44
FEATURE_LIMIT = 1 << 36
WEIGHT_LIMIT = 1 << 20
WEIGHT_SHIFT = 14

ONE = 256  # a spread is a mean size of residuals, in 1/256 of a step
SPREAD_LIMIT = 1 << 30
SPREAD_EDGES = np.array([isqrt(1 << power) for power in range(6, 45)])  # half an octave apart
SPREAD_CLASSES = len(SPREAD_EDGES) + 1

# Rows of the probability tables. Readings have one for each spread class in each of four situations:
# read last time, missed once, missed for longer, and in a key frame.
LONG_GAP, KEY = 2, 3
TIME_ROW = 4 * SPREAD_CLASSES  # then one for key frames
MORE_ROW = TIME_ROW + 2  # for a packet's first snapshot, then one for the others
REMAINDER_ROW = MORE_ROW + 2  # after a reading on its station's grid, then one after a reading off it
TABLE_ROWS = REMAINDER_ROW + 2

# A state has a row a station, and then a row for the clock. An age of 0 means that a key frame is next.
VALUE, CHANGE, SPREAD, MISSED, LAST_LITERAL, OFF_GRID = range(6)
AGE, LAST_TIME, INTERVAL, LAST_INTERVAL = range(4)

# A frame is one snapshot as it is sent. Its entries are whether the packet holds another snapshot, the time,
# a residual for each station, and then a remainder for each station. An entry with no table is not sent.
MORE, TIME, READINGS = range(3)
TABLE, SYMBOL, BITS = range(3)
NOT_SENT = -1


class Predictor(NamedTuple):
    """Arrays have a row a station. `weights`, `usual_spread` and `change_limit` lead with (delta, key)."""

    step: np.ndarray  # of the quantiser, in ticks; odd
    grid: np.ndarray  # the step of a fixed grid that values are rounded to first, in ticks; or 0
    centre: np.ndarray  # a usual value, on the grid if there is one
    change_limit: np.ndarray  # features are clipped, so that a spike does not spread to other stations
    inputs: np.ndarray  # the features that each station is predicted from
    weights: np.ndarray
    usual_spread: np.ndarray
    starts: np.ndarray  # for each table, the first share of each symbol and then 2²⁴

    def start(self, time: int, interval: int) -> np.ndarray:
        """The state before a key frame."""
        state = np.zeros((len(self.step) + 1, OFF_GRID + 1), np.int64)
        state[:-1, VALUE], state[:-1, SPREAD] = self.centre, self.usual_spread[0]
        state[-1, LAST_TIME], state[-1, INTERVAL] = time, interval
        return state

    def of_stations(self, stations: np.ndarray) -> Predictor:
        """The predictor of some stations, which must take their inputs from each other alone."""
        total, count = len(self.step), len(stations)
        kind, station = np.divmod(self.inputs[stations], total)
        return Predictor(
            self.step[stations],
            self.grid[stations],
            self.centre[stations],
            self.change_limit.take(stations, axis=1),
            kind * count + np.where(kind < 3, np.searchsorted(stations, station), 0),
            self.weights.take(stations, axis=1),
            self.usual_spread.take(stations, axis=1),
            self.starts,
        )


class Rows(NamedTuple):
    """Snapshots as integers. A reading's kind is 0 (in ticks), GAP, or LITERAL (a float's bits)."""

    times: np.ndarray
    kinds: np.ndarray
    numbers: np.ndarray

    @classmethod
    def empty(cls, rows: int, stations: int) -> Rows:
        shape = rows, stations
        return cls(np.empty(rows, np.int64), np.empty(shape, np.int8), np.empty(shape, np.int64))


@compiled
def new_workspace(stations: int) -> tuple[np.ndarray, np.ndarray]:
    """A frame, and the features: each station's change now, its last change and its level, then a zero."""
    return np.zeros((READINGS + 2 * stations, 3), np.int64), np.zeros(3 * stations + 1, np.int64)


@compiled
def choose_tables(predictor: Predictor, state: np.ndarray, continued: bool, frame: np.ndarray) -> None:
    """The table for each entry of the next frame. `continued`: it does not open a packet."""
    stations, key = len(predictor.step), int(state[-1, AGE] == 0)
    usual, grid = predictor.usual_spread[key], predictor.grid
    frame[MORE, TABLE], frame[TIME, TABLE] = MORE_ROW + continued, TIME_ROW + key
    # Weather stirs all stations at once, so the others' unrest counts as much as a station's own.
    unrest = 0
    for j in range(stations):
        unrest += min(state[j, SPREAD] * ONE // usual[j], 8 * ONE)
    unrest //= stations
    for j in range(stations):
        spread = usual[j] if key else (state[j, SPREAD] + usual[j] * unrest // ONE) // 2
        table = (KEY if key else state[j, MISSED]) * SPREAD_CLASSES
        for edge in range(len(SPREAD_EDGES)):
            table += SPREAD_EDGES[edge] < spread
        frame[READINGS + j, TABLE] = table
        frame[READINGS + stations + j, TABLE] = REMAINDER_ROW + state[j, OFF_GRID] if grid[j] else NOT_SENT


@compiled
def advance(
    predictor: Predictor,
    state: np.ndarray,
    frame: np.ndarray,
    features: np.ndarray,
    rows: Rows,
    row: int,
    writing: bool,
) -> None:
    """Turn a row into a frame if `writing`, else a frame into a row. The state moves on alike in both.

    The stations are predicted in turn, each with the help of those before it. A gap takes its prediction.
    """
    step, grid, centre, change_limit, inputs, weights, _, _ = predictor
    times, kinds, numbers = rows
    stations, key = len(step), int(state[-1, AGE] == 0)
    for j in range(stations):
        features[stations + j] = state[j, CHANGE]
        features[2 * stations + j] = _clip(state[j, VALUE] - centre[j], change_limit[1, j])

    for j in range(stations):
        total = 1 << (WEIGHT_SHIFT - 1)
        for place in range(inputs.shape[1]):
            total += weights[key, j, place] * features[np.uint64(inputs[j, place])]
        value = state[j, VALUE] + (total >> WEIGHT_SHIFT)
        coarse, fine = READINGS + j, READINGS + stations + j

        kind = kinds[row, j] if writing else frame[coarse, SYMBOL]
        if kind < GAP:
            if grid[j]:
                value = centre[j] + _steps(value - centre[j], grid[j]) * grid[j]
            unit = grid[j] or step[j]
            if writing:
                frame[coarse, SYMBOL], frame[coarse, BITS] = split_residual(
                    _steps(numbers[row, j] - value, unit)
                )
            residual = join_residual(frame[coarse, SYMBOL], frame[coarse, BITS])
            value += residual * unit
            if grid[j]:
                if writing:
                    remainder = _steps(numbers[row, j] - value, step[j])
                    frame[fine, SYMBOL], frame[fine, BITS] = split_residual(remainder)
                value += join_residual(frame[fine, SYMBOL], frame[fine, BITS]) * step[j]
                state[j, OFF_GRID] = frame[fine, SYMBOL] != 0
            if not key and not state[j, MISSED]:
                size = min(abs(residual) * ONE, 16 * state[j, SPREAD] + 4 * ONE, SPREAD_LIMIT)
                state[j, SPREAD] += (size - state[j, SPREAD]) >> 2
            state[j, MISSED] = 0
        else:
            if writing:
                repeated = kind == LITERAL and numbers[row, j] == state[j, LAST_LITERAL]
                frame[coarse, SYMBOL], frame[coarse, BITS] = REPEAT if repeated else kind, numbers[row, j]
            if frame[coarse, SYMBOL] == LITERAL:
                state[j, LAST_LITERAL] = frame[coarse, BITS]
            state[j, MISSED] = min(state[j, MISSED] + 1 + key, LONG_GAP)

        features[j] = _clip(value - state[j, VALUE], change_limit[key, j])
        state[j, VALUE], state[j, CHANGE] = _clip(value, 2 * VALUE_LIMIT), 0 if key else features[j]
        if not writing:
            kinds[row, j] = 0 if kind < GAP else min(kind, LITERAL)
            numbers[row, j] = state[j, VALUE] if kind < GAP else state[j, LAST_LITERAL]

    expected = state[-1, LAST_TIME] + state[-1, INTERVAL]
    if writing:
        frame[TIME, SYMBOL], frame[TIME, BITS] = split_delay(times[row] - expected)
    else:
        times[row] = expected + join_delay(frame[TIME, SYMBOL], frame[TIME, BITS])
    if not key:
        interval = times[row] - state[-1, LAST_TIME]
        if interval == state[-1, LAST_INTERVAL]:  # one late snapshot does not change the rhythm; two alike do
            state[-1, INTERVAL] = interval
        state[-1, LAST_INTERVAL] = interval
    state[-1, LAST_TIME] = times[row]
    state[-1, AGE] += 1


@compiled
def _steps(distance: int, step: int) -> int:
    """The nearest whole number of steps."""
    return (distance + step // 2) // step


@compiled
def _clip(value: int, limit: int) -> int:
    return max(-limit, min(value, limit))
