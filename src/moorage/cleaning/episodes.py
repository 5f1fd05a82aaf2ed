"""Single faults in a record that is otherwise sound.

An *episode* is a run of suspect values in one cell. The sea relaxes gradually, and moves its neighbours too.
So an episode is false only if it is far beyond what the record's other surprises lead one to expect, and
either

- ends abruptly, in that cell alone, as a spike, an offset or a drift does when the instrument is changed; or
- repeats one value while the neighbours move, as a stuck instrument does.

These are the spike and flat-line tests of moored quality control, with thresholds set by the record itself.
"""

from dataclasses import dataclass

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.cleaning.chain import EXTRA, MEAN, UNEXPLAINED
from moorage.cleaning.fit import SUSPECT, Fit
from moorage.cleaning.settings import Evidence
from moorage.linalg.quantiles import quantiles, some_of

TAIL_LEVELS = (0.8, 0.95)  # the quantiles of the surprises that a power law is drawn through
TAIL_VALUES = 2**13
ABRUPT = 0.6  # of an episode's peak, which it still has at its end
SHARED = 0.25  # of a departure; an adjacent cell whose value is this near lies on the same side of a front
PART = 0.1  # of the peak; a smaller departure merely came before or after the fault
WILD = 16.0  # standard deviations; a gross departure that large is false whatever the tail of the others
STUCK_VALUES = 3  # the fewest in a flat line
STUCK_RANGE = 0.01  # of its peak departure; the most that a flat line varies by


@dataclass(frozen=True)
class Limits:
    """Departures from the prediction, for a whole layer."""

    least: float  # of any fault
    gross: float  # of one that is false even if adjacent cells share it
    alone: float  # the share of any other by which it must stand out from them


def false_episodes(fit: Fit, limits: Limits, evidence: Evidence) -> np.ndarray:
    """Where the values of false episodes are."""
    false = _episodes(fit, limits, evidence.least_surprise)
    if not false.any():
        return false
    false = _episodes(fit, limits, max(evidence.least_surprise, _tail_limit(fit, evidence.tail_chance)))
    # A cell that has failed for long loses the benefit of the doubt.
    if (failed := _failed_cells(fit, false, evidence)).any():
        false[failed] = fit.suspects()[failed]
    return false


def many_cells_fail(fit: Fit, limits: Limits, evidence: Evidence) -> bool:
    """Whether lasting faults are so common that they have made the tail of the surprises their own."""
    false = _episodes(fit, limits, evidence.least_surprise)
    return bool(_failed_cells(fit, false, evidence).mean() > evidence.failed_record)


def _episodes(fit: Fit, limits: Limits, surprise: float) -> np.ndarray:
    false, doubted = np.zeros(fit.values.shape, bool), np.flatnonzero(fit.present - fit.trusted > SUSPECT)
    estimate = (fit.values, fit.fitted, fit.cells.scale, fit.prediction, fit.trust)
    _mark(*estimate, doubted, fit.model.negligible, surprise, limits.least, limits.gross, limits.alone, false)
    return false


def _failed_cells(fit: Fit, false: np.ndarray, evidence: Evidence) -> np.ndarray:
    lasting = np.count_nonzero(false[:, 1:] & false[:, :-1], axis=1)
    return lasting > np.maximum(evidence.failed_cell * fit.present, STUCK_VALUES)


def _tail_limit(fit: Fit, chance: float) -> float:
    """The surprise that is exceeded with that chance, if the tail is Pareto: s ∝ chance^(-1/α)."""
    times = some_of(fit.values.shape[1] - 1, max(1, TAIL_VALUES // len(fit.values)))
    surprise = np.abs(fit.departures(times + 1)[1])
    # Neither a floor nor the middle of an episode shows how the field varies.
    repeats = fit.values[:, times + 1] == fit.values[:, times]
    lasts = (
        (fit.trust[:, times] < SUSPECT)
        & (fit.trust[:, times + 1] < SUSPECT)
        & ~np.isnan(fit.values[:, times])
    )
    lower, upper = quantiles(surprise[~(repeats | lasts)], *TAIL_LEVELS)
    if not lower:
        return np.inf
    common, rare = (1 - level for level in TAIL_LEVELS)
    return float(upper * (rare / chance) ** (np.log(upper / lower) / np.log(common / rare)))


@compiled
def _mark(
    values: np.ndarray,
    fitted: np.ndarray,
    scale: np.ndarray,
    prediction: np.ndarray,
    trust: np.ndarray,
    doubted: np.ndarray,
    negligible: float,
    surprise: float,
    least: float,
    gross: float,
    lead: float,
    false: np.ndarray,
) -> None:
    snapshots = values.shape[1]
    for i in doubted:
        t = 0
        while t < snapshots:
            # One test and not two, since scattered gaps would make the first of them unpredictable.
            if trust[i, t] + (values[i, t] != values[i, t]) >= SUSPECT:
                t += 1
                continue
            # An episode runs across gaps, up to the next trusted value.
            first, last, worst, count = t, t, t, 0
            peak, blatant, wild, low, high = 0.0, False, False, np.inf, -np.inf
            while t < snapshots and trust[i, t] < SUSPECT:
                if values[i, t] == values[i, t]:
                    size = abs(values[i, t] - fitted[i, t] - scale[i] * prediction[i, MEAN, t])
                    variance = scale[i] ** 2 * (prediction[i, UNEXPLAINED, t] + prediction[i, EXTRA, t])
                    error = np.sqrt(variance + negligible**2)
                    # Beside a gross fault, an ordinary value departs from its prediction too.
                    wild |= min(size, abs(values[i, t] - fitted[i, t])) > max(gross, WILD * error)
                    blatant |= size > max(least, surprise * error)
                    worst = t if size > peak else worst
                    peak, low, high = max(peak, size), min(low, values[i, t]), max(high, values[i, t])
                    last, count = t, count + 1
                t += 1
            if not (blatant or wild):
                continue
            stuck = (
                count >= STUCK_VALUES
                and high - low < STUCK_RANGE * peak
                and _is_inside_range(values[i], low, high)
            )
            # One that never ends must have begun abruptly.
            edge = worst if stuck else last if t < snapshots else first
            departure = values[i, edge] - fitted[i, edge] - scale[i] * prediction[i, MEAN, edge]
            abrupt = abs(departure) > min(ABRUPT * peak, gross)
            alone = (wild and abs(departure) > gross) or _stands_out(values, fitted, i, edge, departure, lead)
            if abrupt and alone:
                for at in range(first, last + 1):
                    size = abs(values[i, at] - fitted[i, at] - scale[i] * prediction[i, MEAN, at])
                    false[i, at] = size > (0.0 if stuck else PART * peak)


@compiled
def _stands_out(
    values: np.ndarray, fitted: np.ndarray, i: int, t: int, departure: float, lead: float
) -> bool:
    for j in (i - 1, i + 1):
        if 0 <= j < len(values):
            step = (values[i, t] - fitted[i, t]) - (values[j, t] - fitted[j, t])
            if step / departure < lead or abs(values[i, t] - values[j, t]) < SHARED * abs(departure):
                return False
    between = (
        0 < i < len(values) - 1 and (values[i, t] - values[i - 1, t]) * (values[i + 1, t] - values[i, t]) > 0
    )
    return not between


@compiled
def _is_inside_range(row: np.ndarray, low: float, high: float) -> bool:
    """A flat line at the end of a cell's range is a floor, such as ice."""
    below, above = False, False
    for value in row:
        below |= value < low - (high - low)
        above |= value > high + (high - low)
    return below and above
