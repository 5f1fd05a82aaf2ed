"""Loggers that are wrong for a long time: biased, drifting, noisy, or swapped with another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from moorage.gaussian.dynamics import decorrelation
from moorage.gaussian.loggers.residuals import Residuals, leave_one_out, residual_memory

SIGNIFICANT = 3.5  # standard deviations of a long mean of residuals, among ten readings
PER_TENFOLD = 1.4  # more for ten times the readings
LEAST_OFFSET = 0.6  # in units of scale: less is the field's own doing
SLOW_SHARE = 0.3  # of a residual's standard deviation, that even a long mean keeps as the ocean changes
SHORTEST_FAULT = 5  # decorrelation times: anything briefer may be a true event, and is the screen's
BREAKS = 24  # the times at which a fault may begin or end
SPIKE_WINDOW, SPIKE = 11, 3.5  # residuals this far from their running median are left to the screen
NOISY_SCATTER = 2.0  # a variance of residuals beyond which their mean is the less certain
MEDIAN_DEVIATION = 0.674  # of a standard Gaussian
SMOOTHNESS_DOUBT = 4.0  # residuals must change this much more slowly than the model says, to overrule it
DRIFT_DOUBT = 0.25  # of a correction, that stays as an error
NOISY = 2.2  # times the usual scatter of the residuals
MOST_FAULTS = 2  # of one reading
SWAP_FIT = 1.6  # times the usual scatter, that both may have once they have changed places
SWAP_SUSPECTS = 4
SWAP_GAIN = 1.5  # by which a snapshot's squared residuals must fall when two readings change places
SWAP_EVIDENCE = 60.0  # the least such fall in all, counting independent snapshots


@dataclass(frozen=True)
class Fault:
    """From step `start` to before `stop`, a reading is off by `offset` plus `rate` a step, or swapped."""

    kind: Literal["biased", "drifting", "noisy", "swapped"]
    reading: int
    start: float
    stop: float
    offset: float = 0.0
    rate: float = 0.0
    uncertainty: float = 0.0  # the standard deviation of that correction, or of the noise
    partner: int = -1


@dataclass(frozen=True)
class Series:
    """Readings (snapshots, readings), which faults are mended in."""

    anomalies: np.ndarray
    noise: np.ndarray
    steps: np.ndarray
    usual: np.ndarray  # the prior mean, from which the anomalies depart
    scale: np.ndarray  # their unit

    def __getitem__(self, rows: slice | np.ndarray) -> Series:
        return Series(
            self.anomalies[rows], self.noise[rows], self.steps[rows], self.usual[rows], self.scale[rows]
        )

    def mended(self, faults: list[Fault]) -> Series:
        anomalies, noise = self.anomalies.copy(), self.noise.copy()
        for fault in faults:
            during = np.flatnonzero((self.steps >= fault.start) & (self.steps < fault.stop))
            if fault.kind == "swapped":
                pair = [fault.reading, fault.partner]
                usual, scale = self.usual[during][:, pair], self.scale[during][:, pair]
                values = usual + scale * anomalies[during][:, pair]
                anomalies[during[:, None], pair] = (values[:, ::-1] - usual) / scale
                noise[during[:, None], pair] = noise[during][:, pair[::-1]]
                continue
            drift = fault.rate * (self.steps[during] - fault.start) if fault.rate else 0.0
            anomalies[during, fault.reading] -= fault.offset + drift
            noise[during, fault.reading] += fault.uncertainty**2 + (DRIFT_DOUBT * drift) ** 2
        return Series(anomalies, noise, self.steps, self.usual, self.scale)


def find_faults(
    series: Series, covariance: np.ndarray, lagged: np.ndarray, history: np.ndarray, layer: np.ndarray
) -> list[Fault]:
    """The worst fault first, each found with those before it mended.

    `covariance` and `lagged` are those of sound readings, errors included, and `history` is what the
    sensors would have read in the training record.
    """
    faults: list[Fault] = []
    if len(series.steps) < SPIKE_WINDOW:
        return faults

    def residuals_of(mended: Series) -> Residuals:
        return leave_one_out(
            covariance[None], np.zeros(len(mended.steps), int), mended.anomalies, mended.noise
        )

    settled = np.zeros(len(covariance), int)
    residuals = residuals_of(series)
    persistence = np.maximum(residual_memory(covariance, lagged), _smoothness(residuals, series.steps))
    yardstick = _Yardstick(covariance, persistence, history)
    for _ in range(len(covariance)):
        fault = _find_swap(series, residuals, layer, yardstick)
        if fault is None or not _fits(residuals_of(series.mended([fault])), fault, series.steps):
            fault = _find_offset(residuals, series.steps, yardstick, settled < MOST_FAULTS)
            fault = fault or _find_noise(residuals, settled < MOST_FAULTS)
        if fault is None:
            break
        faults.append(fault)
        settled[fault.reading] += 1
        series = series.mended([fault])
        residuals = residuals_of(series)
    return faults


class _Yardstick:
    """How large a mean of sound residuals can be, in units of one residual's standard deviation."""

    def __init__(self, covariance: np.ndarray, persistence: np.ndarray, history: np.ndarray) -> None:
        self.decorrelation = decorrelation(persistence)
        precision = np.linalg.pinv(covariance, hermitian=True)
        scales = np.sqrt(precision.diagonal().clip(1e-30))
        self.partial = precision / scales / scales[:, None]
        self.sums = np.cumsum(history @ precision / scales, axis=0)
        self.lengths = np.unique(np.geomspace(1, max(len(history) // 5, 1), 8).astype(int))
        self.shown = np.array(
            [np.square((self.sums[n:] - self.sums[:-n]) / n).mean(axis=0) for n in self.lengths]
        )

    def variance(self, length: np.ndarray) -> np.ndarray:
        """(lengths, readings). The record may show slower variability than the model's one memory has."""
        modelled = np.minimum(1, self.decorrelation / length[:, None])
        shown = self.shown[(np.searchsorted(self.lengths, length, "right") - 1).clip(0)]
        return np.maximum(modelled, shown) + SLOW_SHARE**2


def _find_offset(
    residuals: Residuals, steps: np.ndarray, yardstick: _Yardstick, open_readings: np.ndarray
) -> Fault | None:
    """The step or the ramp, among all the readings, that is the least likely to be chance."""
    present = ~np.isnan(residuals.miss)
    std = np.sqrt(np.nansum(residuals.std**2, axis=0) / present.sum(axis=0).clip(1)).clip(1e-30)
    surprise = np.nan_to_num(_without_spikes(residuals.miss / std, residuals.doubtful))
    stride = _stride(steps)
    edges = np.unique(np.linspace(0, len(steps), BREAKS + 1).astype(int))
    first, last = (edges[part] for part in np.triu_indices(len(edges), 1))
    row = np.arange(len(steps))
    ramps = (steps - steps[edges[:-1], None]).clip(0)
    shapes = np.vstack([(row >= first[:, None]) & (row < last[:, None]), ramps]).astype(float)

    sums, totals, squares = shapes @ surprise, shapes @ present, shapes**2 @ present + 1e-30
    lasted = stride * totals**2 / squares
    length = stride * shapes.sum(axis=1) ** 2 / np.square(shapes).sum(axis=1).clip(1e-30)
    variance = np.maximum(yardstick.variance(length.clip(1)), yardstick.decorrelation / lasted.clip(1e-30))
    score = np.abs(sums) / totals.clip(1e-30) / np.sqrt(variance)
    score *= (lasted >= SHORTEST_FAULT * yardstick.decorrelation) & open_readings
    score *= np.abs(sums) / totals.clip(1e-30) * std > LEAST_OFFSET
    # Each reading is judged by the shape that fits it best. If most have offsets, that is their way.
    best = np.where(score > 0, sums**2 / squares, -1).argmax(axis=0)
    readings = np.arange(len(std))
    scatter = (np.square(surprise).sum(axis=0) - (sums**2 / squares)[best, readings]) / present.sum(
        axis=0
    ).clip(1)
    score = score[best, readings] / np.sqrt(np.maximum(scatter / NOISY_SCATTER, 1))
    if np.count_nonzero(score) > 4:
        score /= max(1, np.median(score[score > 0]) / 1.5)
    reading = int(score.argmax())
    if score[reading] < SIGNIFICANT + PER_TENFOLD * np.log10(max(len(std) / 10, 1)):
        return None
    shape = best[reading]
    size = std[reading] * sums[shape, reading] / squares[shape, reading]
    uncertainty = 2 * std[reading] * np.sqrt(variance[shape, reading])
    if shape >= len(first):
        start = steps[edges[shape - len(first)]]
        return Fault("drifting", reading, start, np.inf, rate=size, uncertainty=uncertainty)
    span = _sharpen(surprise[:, reading] * std[reading] / size - present[:, reading] / 2, steps)
    return Fault("biased", reading, *span, offset=size, uncertainty=uncertainty)


def _find_noise(residuals: Residuals, open_readings: np.ndarray) -> Fault | None:
    """The reading whose residuals scatter the most, if that is far more than the others' do."""
    judged = np.flatnonzero(np.count_nonzero(~np.isnan(residuals.miss), axis=0) >= 2 * SPIKE_WINDOW)
    surprise = residuals.surprise[:, judged]
    if not ((np.abs(surprise) > NOISY).sum(axis=0) > np.isfinite(surprise).sum(axis=0) / 8).any():
        return None
    scatter = np.nanmedian(np.abs(surprise - np.nanmedian(surprise, axis=0)), axis=0) / MEDIAN_DEVIATION
    worst = int((scatter * open_readings[judged]).argmax())
    if scatter[worst] * open_readings[judged[worst]] < NOISY * max(1, np.median(scatter) * (len(judged) > 2)):
        return None
    noise = np.nanmedian(residuals.std[:, judged[worst]]) * np.sqrt(scatter[worst] ** 2 - 1)
    return (
        Fault("noisy", int(judged[worst]), -np.inf, np.inf, uncertainty=noise)
        if noise > LEAST_OFFSET
        else None
    )


def _find_swap(
    series: Series, residuals: Residuals, layer: np.ndarray, yardstick: _Yardstick
) -> Fault | None:
    """The two readings, and the stretch of time, for which changing places most raises the likelihood."""
    surprise, values = residuals.surprise, series.usual + series.scale * series.anomalies
    misfit, unit = np.nan_to_num(surprise**2).mean(axis=0), series.scale * residuals.std
    best, found = 0.0, None
    for one in [reading for reading in np.argsort(-misfit)[:SWAP_SUSPECTS] if misfit[reading] > 1]:
        # The fall in the squared Mahalanobis distance, when the two move by `mine` and `theirs`.
        mine, theirs = (values - values[:, [one]]) / unit[:, [one]], (values[:, [one]] - values) / unit
        linked = yardstick.partial[one] * ~(residuals.doubtful | residuals.doubtful[:, [one]])
        rise = mine * (mine + 2 * surprise[:, [one]]) + theirs * (theirs + 2 * surprise + 2 * linked * mine)
        gains = -np.nan_to_num(rise) * (layer == layer[one])
        for other in np.argsort(-gains.clip(0).sum(axis=0))[:2]:
            span = _sharpen(np.tanh(gains[:, other]), series.steps)
            during = (series.steps >= span[0]) & (series.steps < span[1]) & ~np.isnan(rise[:, other])
            repeats = np.clip(yardstick.decorrelation[one] / _stride(series.steps), 1, max(during.sum(), 1))
            gain = gains[during, other].sum()
            if during.sum() >= SPIKE_WINDOW and gain > max(
                best, SWAP_GAIN * during.sum(), SWAP_EVIDENCE * repeats
            ):
                best, found = gain, Fault("swapped", int(one), *span, partner=int(other))
    return found


def _fits(residuals: Residuals, swap: Fault, steps: np.ndarray) -> bool:
    """Whether both readings look sound once they have changed places."""
    sizes = np.abs(residuals.surprise[(steps >= swap.start) & (steps < swap.stop)])
    usual = np.clip(np.nanmedian(sizes), MEDIAN_DEVIATION, 1.2 * MEDIAN_DEVIATION)
    return bool(np.nanmedian(sizes[:, [swap.reading, swap.partner]], axis=0).max() < SWAP_FIT * usual)


def _sharpen(gains: np.ndarray, steps: np.ndarray) -> tuple[float, float]:
    """The stretch with the greatest sum of `gains`. One that nearly reaches an end of the record runs on."""
    sums = np.r_[0, np.cumsum(gains)]
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: stop + 1].argmin())
    slack = 0.05 * (sums[stop] - sums[start])
    return (
        -np.inf if sums[start] >= -slack else steps[start],
        np.inf if sums[-1] >= sums[stop] - slack else steps[stop],
    )


def _smoothness(residuals: Residuals, steps: np.ndarray) -> float:
    """The persistence of the array's residuals, as their changes show it: no offset has a part in those."""
    surprise = residuals.surprise
    sizes, changes = (np.abs(part[~np.isnan(part)]) for part in (surprise, np.diff(surprise, axis=0)))
    if not len(changes):
        return 0.0
    size = max(np.median(sizes), MEDIAN_DEVIATION)
    persistence = 1 - SMOOTHNESS_DOUBT * (np.median(changes) / size) ** 2 / 2
    return float(np.clip(persistence, 0, 0.995) ** (1 / _stride(steps)))


def _stride(steps: np.ndarray) -> float:
    return (steps[-1] - steps[0] + 1) / len(steps)


def _without_spikes(surprise: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    surprise = surprise.copy()
    for reading in np.flatnonzero(doubtful.any(axis=0)):
        read = ~np.isnan(surprise[:, reading])
        series = surprise[read, reading]
        windows = sliding_window_view(np.pad(series, SPIKE_WINDOW // 2, "reflect"), SPIKE_WINDOW)
        running = np.median(windows, axis=1)
        surprise[read, reading] = np.where(np.abs(series - running) > SPIKE, running, series)
    return surprise
