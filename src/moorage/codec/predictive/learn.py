"""Learning a predictive codec from past readings. Floats are fine here: only the rounded result is shared."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.codec.predictive.grids import find_grid
from moorage.codec.predictive.predictor import (
    BITS,
    FEATURE_LIMIT,
    MISSED,
    NOT_SENT,
    ONE,
    READINGS,
    SPREAD_LIMIT,
    SYMBOL,
    TABLE,
    VALUE,
    VALUE_LIMIT,
    WEIGHT_LIMIT,
    WEIGHT_SHIFT,
    Predictor,
    Rows,
    advance,
    choose_tables,
    new_workspace,
)
from moorage.codec.predictive.streams import Grouping, PredictiveCodec, as_rows, can_quantise
from moorage.codec.predictive.symbols import join_residual
from moorage.codec.predictive.tables import learn_tables

NEIGHBOURS = 16
ROUNDS = 2
CHAIN_LENGTH = 32
MOST_VALUES = 500_000  # longer records are sampled evenly
MOST_KEY_FRAMES = 3000
PERIODS = 4
# With a step above this share of a station's standard deviation, decoded values would be mostly predictions,
# which lean to the mean. All stations would then err alike, and no error bar of a map allows for that.
# Such stations are rounded to fixed grids instead, shifted apart so that their errors are unrelated.
COARSE = 0.5
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly over a step
_RIDGES = (1e-5, 1e-3, 0.03, 0.3, 1e3)
RIDGES = [(changes, levels) for changes in _RIDGES for levels in _RIDGES if levels >= changes]


class _Rehearsal(NamedTuple):
    """What happened when the training rows were encoded. The first axis runs over snapshots."""

    rows: np.ndarray
    features: np.ndarray
    changes: np.ndarray  # from the last decoded value to the true one
    known: np.ndarray  # where both of those were readings
    sizes: np.ndarray  # of the residuals
    tables: np.ndarray  # of each entry of the frame
    symbols: np.ndarray


def learn_codec(
    times: np.ndarray, values: np.ndarray, max_error: np.ndarray, moorings: np.ndarray
) -> PredictiveCodec:
    """From integer times, snapshots × stations values with NaN for gaps, and each station's mooring."""
    codec, likeness = _scales(times, values, max_error)
    rows, stations = as_rows(times, values, codec.ticks_a_unit), len(max_error)
    by_count = {group.max(): group for group in (np.zeros(stations, int), moorings, np.arange(stations))}
    return replace(codec, groupings=[_learn(codec, rows, group, likeness) for group in by_count.values()])


def _learn(codec: PredictiveCodec, rows: Rows, group: np.ndarray, likeness: np.ndarray) -> Grouping:
    inputs = _choose_inputs(likeness, group)
    weights, spread = np.zeros((2, *inputs.shape), np.int64), np.full((2, len(group)), ONE)
    grouping = Grouping(group, inputs, weights, spread, np.zeros((0, 0), np.int64))
    predictor, plans = codec.predictor(grouping), _plans(*rows.kinds.shape)

    # The predictor sees decoded values, which depend on the predictor, so the two are settled in turns.
    # Half steps keep them from swinging.
    for key, plan in plans.items():
        for done in range(ROUNDS):
            better = _regress(predictor, _rehearse(predictor, rows, plan, codec.interval), key)
            weights[key] = (weights[key] + better) // 2 if done else better
        spread[key] = _usual_spread(_rehearse(predictor, rows, plan, codec.interval))

    tables, symbols = [], []
    for stations in (np.flatnonzero(group == each) for each in range(grouping.count)):
        own = Rows(rows.times, rows.kinds.take(stations, axis=1), rows.numbers.take(stations, axis=1))
        for plan in plans.values():
            seen = _rehearse(predictor.of_stations(stations), own, plan, codec.interval)
            tables.append(seen.tables.ravel())
            symbols.append(seen.symbols.ravel())
    ratios = (codec.grid / codec.step)[codec.grid > codec.step]
    reach = float(np.median(ratios)) / 2 if len(ratios) else 0
    return replace(grouping, tables=learn_tables(np.concatenate(tables), np.concatenate(symbols), reach))


def _plans(rows: int, stations: int) -> dict[int, np.ndarray]:
    """The rows to rehearse on, as chains × places: for key frames (1), and for deltas (0)."""
    length = min(CHAIN_LENGTH, rows)
    chains = min(-(-rows // length), max(16, MOST_VALUES // (stations * length)))
    runs = np.linspace(0, rows - length, chains).astype(np.int64)[:, None] + np.arange(length)
    keys = np.linspace(0, rows - 1, min(rows, MOST_KEY_FRAMES, runs.size)).astype(np.int64).reshape(-1, 1)
    return {1: keys, 0: runs} if length > 1 else {1: keys}


def _scales(
    times: np.ndarray, values: np.ndarray, max_error: np.ndarray
) -> tuple[PredictiveCodec, np.ndarray]:
    """A codec that lacks only its groupings, and how alike each two stations move."""
    grids = [find_grid(column, bound) for column, bound in zip(values.T, max_error, strict=True)]
    ticks_a_unit, grid, on_grid = np.array(grids).T
    # Half a tick goes in rounding a value to ticks, and half a tick is left as a margin.
    step = 2 * np.floor(max_error * ticks_a_unit).astype(np.int64) - 1
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # stations with no readings
        ticks = np.where(can_quantise(values, ticks_a_unit), values, np.nan) * ticks_a_unit
        centre = np.nanmedian(ticks, axis=0)
        centre = np.where(np.isnan(centre), np.nanmedian(centre / ticks_a_unit) * ticks_a_unit, centre)
        centre = np.where(grid > 0, on_grid + np.rint((centre - on_grid) / grid) * grid, centre)
        coarse = (grid == 0) & (step > COARSE * np.nanstd(ticks, axis=0))
        shifts = GOLDEN_RATIO * (np.arange(len(step)) + np.nan_to_num(centre[0])) % 1 - 0.5
        grid, centre = np.where(coarse, step, grid), centre + coarse * np.rint(step * shifts)
        changes = np.diff(ticks, axis=0, prepend=np.nan)
        reach = [np.nanquantile(np.abs(moves), 0.99, axis=0) for moves in (changes, ticks - centre)]
    change_limit = np.minimum(2 * np.nan_to_num(reach) + 2 * step, FEATURE_LIMIT).astype(np.int64)
    changes = np.nan_to_num(changes).clip(-change_limit[0], change_limit[0])
    changes /= np.linalg.norm(changes, axis=0) + 1
    intervals, counts = np.unique(np.diff(times), return_counts=True)
    codec = PredictiveCodec(
        max_error=max_error,
        ticks_a_unit=ticks_a_unit,
        step=step,
        grid=grid.astype(np.int64),
        centre=np.nan_to_num(centre).clip(-VALUE_LIMIT, VALUE_LIMIT).astype(np.int64),
        change_limit=change_limit,
        epoch=int(times.max()),
        interval=int(intervals[counts.argmax()]) if len(counts) else 0,
        groupings=[],
    )
    return codec, np.abs(changes.T @ changes) + 2 * np.eye(len(step))


def _choose_inputs(likeness: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each station, the features of those in its group that move most like it."""
    stations = len(group)
    count = min(NEIGHBOURS, np.bincount(group).max())
    inputs = np.full((stations, 3 * count), 3 * stations)  # the feature that is always zero
    for station in range(stations):
        members = np.flatnonzero(group == group[station])
        order = members[np.argsort(-likeness[station, members], kind="stable")]
        earlier = order[order < station][:count]
        chosen = np.concatenate([earlier, stations + order[:count], 2 * stations + order[:count]])
        inputs[station, : len(chosen)] = chosen
    return inputs


def _rehearse(predictor: Predictor, rows: Rows, plan: np.ndarray, interval: int) -> _Rehearsal:
    """Encode the rows in `plan`. Key frames are reported only if there is nothing else."""
    reported, stations = (plan[:, 1:] if plan.shape[1] > 1 else plan).ravel(), len(predictor.step)
    entries = READINGS + 2 * stations
    widths = 3 * stations + 1, stations, stations, stations, entries, entries
    seen = _Rehearsal(reported, *(np.empty((len(reported), width), np.int64) for width in widths))
    _record(predictor, predictor.start(0, interval), rows, plan, seen)
    return seen._replace(known=seen.known > 0)


@compiled
def _record(predictor: Predictor, start: np.ndarray, rows: Rows, plan: np.ndarray, seen: _Rehearsal) -> None:
    stations, kept = len(predictor.step), 0
    frame, features = new_workspace(stations)
    for chain in range(len(plan)):
        state = start.copy()
        for place in range(plan.shape[1]):
            row = plan[chain, place]
            for j in range(stations):
                seen.known[kept, j] = not rows.kinds[row, j] and not state[j, MISSED]
                seen.changes[kept, j] = seen.known[kept, j] * (rows.numbers[row, j] - state[j, VALUE])
            choose_tables(predictor, state, place > 0, frame)
            advance(predictor, state, frame, features, rows, row, True)
            for j in range(stations):
                seen.sizes[kept, j] = abs(
                    join_residual(frame[READINGS + j, SYMBOL], frame[READINGS + j, BITS])
                )
                if rows.kinds[row, j]:
                    frame[READINGS + stations + j, TABLE] = NOT_SENT
            for entry in range(len(frame)):
                seen.tables[kept, entry], seen.symbols[kept, entry] = (
                    frame[entry, TABLE],
                    frame[entry, SYMBOL],
                )
            for feature in range(len(features)):
                seen.features[kept, feature] = features[feature]
            kept += place > 0 or plan.shape[1] == 1


def _regress(predictor: Predictor, seen: _Rehearsal, key: int) -> np.ndarray:
    """Ridge regression for each station, under the one penalty that best predicts held-out periods.

    Levels have a penalty of their own: how stations stand to each other can change with the season.
    """
    stations, width = predictor.inputs.shape
    periods = np.array_split(np.argsort(seen.rows), PERIODS)
    features = [seen.features[period].T.astype(float, order="C") for period in periods]
    moments = np.empty((PERIODS, stations, width + 1, width + 1))  # of the features, then the target
    for station, inputs in enumerate(predictor.inputs):
        limit = predictor.change_limit[key, station]
        target = seen.changes[:, station].clip(-limit, limit)
        for index, period in enumerate(periods):
            table = np.vstack([features[index][inputs], target[period]]) * seen.known[period, station]
            moments[index, station] = table @ table.T
    whole = moments.sum(axis=0)
    is_level = predictor.inputs >= 2 * stations
    strength = np.einsum("sff->sf", whole)[:, :-1] + 1

    def solve(sums: np.ndarray, ridge: tuple[float, float]) -> np.ndarray:
        penalty = (np.where(is_level, ridge[1], ridge[0]) * strength)[..., None] * np.eye(width)
        return np.linalg.solve(sums[..., :-1, :-1] + penalty, sums[..., :-1, -1:])[..., 0]

    def held_out_bits(ridge: tuple[float, float]) -> float:
        misfit = np.insert(solve(whole - moments, ridge), width, -1, axis=-1)[..., None]
        return np.log2(np.abs(misfit.mT @ moments @ misfit) + 1).sum()

    weights = solve(whole, min(RIDGES, key=held_out_bits))
    return np.rint(weights * (1 << WEIGHT_SHIFT)).clip(-WEIGHT_LIMIT, WEIGHT_LIMIT).astype(np.int64)


def _usual_spread(seen: _Rehearsal) -> np.ndarray:
    """Each station's mean residual, spikes aside. A station that was never read takes the others' median."""
    spreads = np.full(seen.sizes.shape[1], np.nan)
    for station, (sizes, known) in enumerate(zip(seen.sizes.T, seen.known.T, strict=True)):
        if known.any():
            spreads[station] = sizes[known].clip(0, 4 * np.quantile(sizes[known], 0.9) + 4).mean()
    fallback = 1.0 if np.isnan(spreads).all() else np.nanmedian(spreads)
    return (ONE * np.where(np.isnan(spreads), fallback, spreads)).clip(8, SPREAD_LIMIT)
