"""An instrument's own step. Under a finer bound, most of the quantiser's levels would never occur."""

from typing import NamedTuple

import numpy as np

from moorage.codec.predictive.predictor import FEATURE_LIMIT, VALUE_LIMIT

LEAST_LEVELS = 4  # fewer distinct values lie on some grid by chance
LEAST_USES = 2  # readings for each distinct value; values that never recur show no grid
IN_PHASE = 0.3  # radians: a twentieth of a step
LEAST_GAIN = 0.02  # bits a reading, by which a longer decimal must beat a shorter one
MOST_EXTRA_DIGITS = 4  # of a tick, to make the grid a whole number of them


class Grid(NamedTuple):
    ticks_a_unit: float  # a power of ten, so that decoded values are short decimals
    step: float  # in ticks; 0 if there is no grid worth using
    point: float  # one of the grid's, in ticks


def find_grid(values: np.ndarray, max_error: float) -> Grid:
    """The ticks for one station's readings, and the grid that most of them lie on."""
    ticks_a_unit = 10.0 ** np.ceil(2 - np.log10(max_error))
    best, most_saved = Grid(ticks_a_unit, 0, 0), 0.0
    levels, uses = np.unique(values[np.abs(values) < VALUE_LIMIT / ticks_a_unit], return_counts=True)
    if len(levels) < LEAST_LEVELS or uses.mean() < LEAST_USES:
        return best
    spacing = _spacing(levels, uses)
    if not 2 * max_error <= spacing < FEATURE_LIMIT / ticks_a_unit:
        return best
    # The commonest value of all may be off the grid, such as the end of the instrument's range.
    phases = np.exp(2j * np.pi * levels / spacing)
    commonest = levels[np.argmax(uses * (np.abs(np.angle(phases * phases.sum().conj())) < IN_PHASE))]

    for scale in ticks_a_unit * 10.0 ** np.arange(MOST_EXTRA_DIGITS + 1):
        if max(abs(commonest), spacing) * scale > FEATURE_LIMIT and scale > ticks_a_unit:
            break
        point = np.rint(commonest * scale)
        for digits in range(int(np.log10(spacing * scale)), -1, -1):
            step = np.round(spacing * scale, -digits)
            misses = np.abs((levels * scale - point + step / 2) % step - step / 2)
            misses /= max_error * scale - 1
            saved = _bits_saved(uses[misses < 1].sum() / uses.sum(), step / (2 * max_error * scale))
            # Near misses count against it: a step that is slightly wrong fails beyond the training range.
            saved -= np.average(np.where(misses < 1, misses, 0), weights=uses)
            if saved > most_saved + LEAST_GAIN:
                best, most_saved = Grid(scale, step, point), saved
    return best


def _spacing(levels: np.ndarray, uses: np.ndarray) -> float:
    """The usual distance between neighbouring values, of which the common ones count most."""
    gaps, weights = np.diff(levels), np.minimum(uses[1:], uses[:-1])
    order = np.argsort(gaps)
    median = gaps[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]]
    # A table's rounding moves each value a little. That cancels in the mean over a run of neighbours.
    return float(gaps[np.abs(gaps - median) < median / 4].mean())


def _bits_saved(share: float, levels_a_step: float) -> float:
    """For each reading, if this share lies on the grid: the levels skipped, less saying which do."""
    odds = np.clip([share, 1 - share], 1e-9, 1)
    return float(share * np.log2(levels_a_step) + odds @ np.log2(odds))
