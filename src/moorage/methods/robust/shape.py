"""Choosing a variable's bounds and transform from a sample of its record."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from moorage.blocks.passes import spread_sample, take_rows
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.errors import InputError
from moorage.gaussian.transform import Transform
from moorage.methods.base import Problem

logger = logging.getLogger(__name__)

SAMPLE_CELLS, SAMPLE_SNAPSHOTS = 192, 512  # of each layer
PILE_WIDTH = 0.002  # of the range of the values
PILE_SHARE, PILE_COUNT = 0.0005, 12  # of the values, that a pile holds at least
PILE_HEIGHT = 3  # times the values in each such width beside it
STRAY_SHARE = 0.001  # of the values, that may lie beyond a bound
WITHIN_REACH = 3.0  # standard deviations from some cell's mean; a bound further off never binds
LOG_SHIFT = 0.25  # of the mean, so that zeros have a logarithm and the smallest values no great weight
LEAST_VARIATION = 0.2  # the standard deviation over the mean, below which a logarithm changes little
LEAST_LOG_GAIN = 0.05  # in held-out log density, for each value
HELD_OUT_SHARE = 0.2
TAIL_FREEDOM = 5.0  # of Student's t, so that false values do not choose the transform


def choose_transform(
    problem: Problem,
    layer: np.ndarray,
    transform: str | None,
    bounds: tuple[float | None, float | None] | None,
) -> Transform:
    """`transform` and `bounds` are the user's, or None to have them chosen."""
    chosen, rng = Transform.none(int(layer.max()) + 1), np.random.default_rng(0)
    present = np.flatnonzero(np.bincount(layer))
    rows = np.sort(
        np.concatenate([spread_sample(np.flatnonzero(layer == at), SAMPLE_CELLS, rng) for at in present])
    )
    snapshots = spread_sample(np.arange(len(problem.clock)), SAMPLE_SNAPSHOTS, rng)
    sample = take_rows(problem.data, rows)[:, snapshots]
    terms = Cycle.of(problem.clock).terms(problem.clock[snapshots])
    for index in present:
        own = sample[layer[rows] == index]
        values = np.sort(own, axis=None)[: np.count_nonzero(np.isfinite(own))]
        if not len(values):
            continue
        physical = (-np.inf, np.inf) if problem.limits is None else problem.limits[index]
        lower, upper = _bound(values, physical[0]), -_bound(-values[::-1], -physical[1])
        positive = np.searchsorted(values, 0) <= STRAY_SHARE * len(values) and values.mean() > 0
        if transform == "log" and not positive:
            raise InputError(
                f"the transform 'log' needs values of 0 or more, but the field has {values[0]:.4g}"
            )
        shift = LOG_SHIFT * float(values.mean())
        open_to_log = positive and not -np.inf < physical[0] < 0 and values[-1] < upper
        if transform == "log" or (transform is None and open_to_log and _log_fits_better(own, terms, shift)):
            chosen.log_shift[index], lower = shift, max(lower, 0.0)
            logger.info("layer %d is skewed, and is modelled as log(x + %.3g)", index, shift)
        if bounds is not None:
            lower, upper = (
                -np.inf if bounds[0] is None else bounds[0],
                np.inf if bounds[1] is None else bounds[1],
            )
            if not lower <= np.median(values) <= upper:
                raise InputError(f"most of the field lies outside the bounds {bounds}; check their units")
        chosen.lower[index], chosen.upper[index] = lower, upper
    return chosen


def binding(transform: Transform, modes: Modes) -> Transform:
    """Without the bounds that no cell comes near, or that some cell's mean breaks."""
    if not transform.is_bounded:
        return transform
    reach = WITHIN_REACH * modes.scale * np.sqrt(modes.variance)
    lower, upper = transform.lower.copy(), transform.upper.copy()
    for index in np.flatnonzero(~transform.logged):
        own = modes.layer == index
        for sign, bound in ((1, lower), (-1, upper)):
            margin = sign * (modes.offset[own] - bound[index])
            if (
                not (margin < reach[own] + WITHIN_REACH * modes.scale[own]).any()
                or (margin < -modes.scale[own]).any()
            ):
                bound[index] = -sign * np.inf
    return replace(transform, lower=lower, upper=upper)


def _bound(ascending: np.ndarray, physical: float) -> float:
    """The lower bound: where the values pile up, or else a physical limit that they keep to."""
    strays = int(STRAY_SHARE * len(ascending))
    width = PILE_WIDTH * (ascending[-1 - strays] - ascending[strays])
    for least in ascending[[0, strays]]:
        start, stop = (
            np.searchsorted(ascending, least - width),
            np.searchsorted(ascending, least + width, "right"),
        )
        if stop < len(ascending):
            beside = np.searchsorted(ascending, ascending[stop] + 2 * width, "right") - stop
            if stop - start >= max(PILE_SHARE * len(ascending), PILE_COUNT, PILE_HEIGHT * beside):
                return float(max(ascending[start], physical) if least >= physical else ascending[start])
    return float(physical) if ascending[strays] >= physical else -np.inf


def _log_fits_better(rows: np.ndarray, terms: np.ndarray, shift: float) -> bool:
    """Each cell's mean and spread are learnt from the early snapshots, and judged on the last."""
    if np.nanstd(rows) < LEAST_VARIATION * shift / LOG_SHIFT:
        return False
    early = int((1 - HELD_OUT_SHARE) * rows.shape[1])
    rows = rows[np.isfinite(rows[:, :early]).sum(axis=1) > 2].astype(float).clip(0)
    logs = np.log(rows + shift)
    gain = _held_out_density(logs, terms, early) - logs[:, early:] - _held_out_density(rows, terms, early)
    return bool(np.isfinite(gain).any() and np.nanmean(gain) > LEAST_LOG_GAIN)


def _held_out_density(rows: np.ndarray, terms: np.ndarray, early: int) -> np.ndarray:
    centred = rows - np.nanmean(rows[:, :early], axis=1, keepdims=True)
    known = terms[:early]
    cycle = np.linalg.solve(
        known.T @ known + np.eye(known.shape[1]), known.T @ np.nan_to_num(centred[:, :early]).T
    )
    anomalies = centred - (terms @ cycle).T
    spread = np.nanmean(np.abs(anomalies[:, :early]), axis=1, keepdims=True).clip(1e-30)
    scaled = anomalies[:, early:] / spread
    return -np.log(spread) - (TAIL_FREEDOM + 1) / 2 * np.log1p(scaled**2 / TAIL_FREEDOM)
