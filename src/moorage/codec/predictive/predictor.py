"""What the encoder and the decoder both know: the next readings' likely values, and how sure that is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt

import numpy as np

from moorage.codec.predictive import symbols as sym
from moorage.codec.predictive.symbols import Frame
from moorage.field.fills import SENTINELS

# Values are whole numbers of ticks, and a tick is under a hundredth of the maximum error.
# These limits keep each weighted sum within 64 bits.
VALUE_LIMIT = 1 << 44
FEATURE_LIMIT = 1 << 36
WEIGHT_LIMIT = 1 << 20
WEIGHT_SHIFT = 14

# Values such as 999.9 may stand for a gap. They are sent exactly, so that a reader can still tell.
MARKERS = np.union1d(SENTINELS, SENTINELS.astype(np.float32))

ONE = 256  # a spread is a mean size of residuals, in 1/256 of a step
SPREAD_EDGES = np.array([isqrt(1 << power) for power in range(6, 45)])  # half an octave apart
SPREAD_CLASSES = len(SPREAD_EDGES) + 1

# Rows of the probability tables. Readings have one for each spread class in each of four situations:
# read last time, missed once, missed for longer, and in a key frame.
LONG_GAP, KEY = 2, 3
TIME_ROW = 4 * SPREAD_CLASSES  # then one for key frames
MORE_ROW = TIME_ROW + 2  # for a packet's first snapshot, then one for the others
TABLE_ROWS = MORE_ROW + 2


def can_quantise(values: np.ndarray, ticks_a_unit: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    usable, large = sizes < VALUE_LIMIT / ticks_a_unit, sizes >= np.abs(MARKERS).min()
    if large.any():
        usable[large] &= ~np.isin(values[large], MARKERS)
    return usable


class State:
    """What is remembered of each chain, as views of one integer array."""

    def __init__(self, table: np.ndarray) -> None:
        self.table = table
        self.age, self.time, self.interval, self.last_interval = table[:4]  # age 0 means a key frame is next
        by_station = table[4:].reshape(5, -1, table.shape[1])
        self.value, self.change, self.spread, self.missed, self.literal = by_station

    @property
    def key(self) -> bool:
        """Chains that run side by side are all at a key frame, or none is."""
        return not self.age[0]

    def keep(self, chains: np.ndarray) -> State:
        return State(np.ascontiguousarray(self.table[:, chains]))


@dataclass(frozen=True, eq=False)
class Predictor:
    """Arrays have a row a station. `weights`, `usual_spread` and `change_limit` lead with (delta, key)."""

    max_error: np.ndarray
    ticks_a_unit: np.ndarray
    step: np.ndarray  # of the quantiser, in ticks; odd
    centre: np.ndarray
    change_limit: np.ndarray  # features are clipped, so that a spike does not spread to other stations
    inputs: np.ndarray  # the rows of `features` that each station is predicted from
    weights: np.ndarray
    usual_spread: np.ndarray
    tables: np.ndarray  # TABLE_ROWS × ALPHABET frequencies
    epoch: int  # a key frame's time counts from here
    interval: int  # the usual time between snapshots

    def start(self, chains: int) -> State:
        state = State(np.zeros((4 + 5 * len(self.step), chains), np.int64))
        state.time[:], state.interval[:] = self.epoch, self.interval
        state.value[:], state.spread[:] = self.centre[:, None], self.usual_spread[0, :, None]
        return state

    def contexts(self, state: State, continued: np.ndarray) -> np.ndarray:
        """The table row for each symbol of the next frame. `continued`: it does not open a packet."""
        usual = self.usual_spread[int(state.key), :, None]
        rows = np.empty((2 + len(usual), len(continued)), np.int64)
        rows[sym.MORE], rows[sym.TIME] = MORE_ROW + continued, TIME_ROW + state.key
        if state.key:
            rows[sym.READINGS] = KEY * SPREAD_CLASSES + np.searchsorted(SPREAD_EDGES, usual)
        else:
            # Weather stirs all stations at once, so the others' unrest counts as much as a station's own.
            unrest = np.minimum(state.spread * ONE // usual, 8 * ONE).sum(axis=0) // len(usual)
            spread = (state.spread + usual * unrest // ONE) // 2
            rows[sym.READINGS] = state.missed * SPREAD_CLASSES + np.searchsorted(SPREAD_EDGES, spread)
        return rows

    def to_ticks(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (stations × chains) in ticks, and which of them can be quantised."""
        usable = can_quantise(values, self.ticks_a_unit[:, None])
        return np.rint(np.where(usable, values, 0) * self.ticks_a_unit[:, None]).astype(np.int64), usable

    def write(self, state: State, times: np.ndarray, values: np.ndarray) -> tuple[Frame, np.ndarray]:
        """The frame for the next snapshot of each chain, and the features used. Moves `state` on."""
        ticks, usable = self.to_ticks(values)
        rounded_up = ticks + self.step[:, None] // 2
        frame = Frame(*np.zeros((2, 2 + len(values), len(times)), np.int64))
        frame.symbols[sym.TIME], frame.bits[sym.TIME] = sym.split_delays(times - state.time - state.interval)
        residuals, features = self._advance(
            state, times, usable, lambda j, guess: (rounded_up[j] - guess) // self.step[j] * usable[j]
        )
        symbols, bits = sym.split_residuals(residuals)
        literal = ~usable & ~np.isnan(values)
        symbols[~usable] = sym.GAP
        exact = values.view(np.int64)[literal]
        symbols[literal] = np.where(exact == state.literal[literal], sym.REPEAT, sym.LITERAL)
        bits[literal] = state.literal[literal] = exact
        frame.symbols[sym.READINGS], frame.bits[sym.READINGS] = symbols, bits
        return frame, features

    def read(self, state: State, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The times and values in a frame. Moves `state` on, exactly as `write` did."""
        symbols, bits = frame.symbols[sym.READINGS], frame.bits[sym.READINGS]
        times = state.time + state.interval + sym.join_delays(frame.symbols[sym.TIME], frame.bits[sym.TIME])
        residuals, usable = sym.join_residuals(symbols, bits), symbols < sym.GAP
        self._advance(state, times, usable, lambda j, _: residuals[j])
        np.copyto(state.literal, bits, where=symbols == sym.LITERAL)
        unusable = np.where(symbols == sym.GAP, np.nan, state.literal.view(np.float64))
        return times, np.where(usable, state.value / self.ticks_a_unit[:, None], unusable)

    def _advance(
        self,
        state: State,
        times: np.ndarray,
        usable: np.ndarray,
        residual_of: Callable[[int, np.ndarray], np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict the stations in turn, each with the help of those before it. A gap takes its prediction."""
        key, stations = state.key, len(self.step)
        weights, limit = self.weights[int(key)], self.change_limit[int(key)]
        # Each station's change now, its change last time and its last level, then a row of zeros.
        features = np.zeros((3 * stations + 1, len(times)), np.int64)
        change, last_change, level = features[:-1].reshape(3, stations, -1)
        last_change[:] = state.change
        reach = self.change_limit[1, :, None]
        level[:] = (state.value - self.centre[:, None]).clip(-reach, reach)

        residuals = np.empty_like(state.value)
        for j in range(stations):
            total = np.einsum("f,fc->c", weights[j], features[self.inputs[j]])
            expected = (total + (1 << (WEIGHT_SHIFT - 1))) >> WEIGHT_SHIFT
            residuals[j] = residual_of(j, state.value[j] + expected)
            change[j] = expected + residuals[j] * self.step[j]
            state.value[j] += change[j]
            np.maximum(np.minimum(change[j], limit[j]), -limit[j], out=change[j])
        state.value[:] = state.value.clip(-2 * VALUE_LIMIT, 2 * VALUE_LIMIT)

        if not key:
            sizes = np.minimum(np.abs(residuals) * ONE, np.minimum(16 * state.spread + 4 * ONE, 1 << 30))
            state.spread += ((sizes - state.spread) >> 2) * (usable & (state.missed == 0))
            state.change[:] = change
            interval = times - state.time
            # One late snapshot does not change the rhythm; two alike do.
            state.interval[:] = np.where(interval == state.last_interval, interval, state.interval)
            state.last_interval[:] = interval
        state.missed[:] = np.minimum(state.missed + 1 + key, LONG_GAP) * ~usable
        state.time[:] = times
        state.age += 1
        return residuals, features
