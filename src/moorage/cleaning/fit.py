"""Fitting a block of rows: predict each value, weigh it against that, refit to the result, and repeat.

This is expectation maximisation for `Model`. With patterns, it is the iterative EOF filling of Beckers and
Rixen (2003), with each coefficient shrunk by its share of noise, and with neighbours to supply what the
patterns miss.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from moorage.cleaning import chain, rows
from moorage.cleaning.model import Cells, Model
from moorage.cleaning.quantiles import some_of
from moorage.cleaning.start import first_guess

TIGHTEST_LINK = np.float32(0.9998)  # single precision cannot resolve 1 - ρ² for a tighter one
LONGEST_MEMORY = np.float32(0.9)  # the most autocorrelation that is allowed for in a coefficient's noise
MOST_LEVERAGE = np.float32(0.6)
LEAST_VARYING = np.float32(0.05)  # share of a cell's record
FEWEST_PAIRS = 2  # to measure a link by
FEWEST_VALUES = 16  # in each row, for a selection of snapshots to stand for them all
PRIOR_VALUES = np.float32(2)  # the weight of the layer's spread in the scale of a cell that was seldom seen
SELDOM = 0.3  # of the usual count of values
VALUES_A_COEFFICIENT = 3  # with fewer, a fit's own residuals do not show its error
LEAST_SCALE = 0.1  # of a negligible error
LANE_MULTIPLE = 16  # a loop is vectorised only for whole registers
SUSPECT = 0.5  # a value with less trust than this


class Fit:
    """Some rows, with NaN for gaps, and the present estimate of their true values."""

    def __init__(self, values: np.ndarray, model: Model, cells: Cells) -> None:
        self.values, self.model, self.cells = values, model, cells
        self.fitted, self._residuals, self.trust, self.repaired = np.empty((4, *values.shape), np.float32)
        self.fitted[:] = cells.centre[:, None]
        self.prediction = np.empty((len(values), chain.PARTS, values.shape[1]), np.float32)
        self.judge()

    def judge(self, both_axes: bool = False) -> None:
        """The expectation step: new `prediction`, `trust` and `repaired`, and their sums by row."""
        model, cells = self.model, self.cells
        rows.standardise(self.values, self.fitted, cells.scale, self._residuals)
        odds = cells.scale * np.float32(model.odds)
        if model.odds:
            odds = np.maximum(odds, model.settings.least_odds * cells.scale / self._step_error())
        if model.along_time and not both_axes:
            self.prediction[:] = self._predict_along_time(odds)
        else:
            by_row = np.stack([np.minimum(cells.across, TIGHTEST_LINK), odds, self._noise()])
            by_row[chain.LINK, 0] = 0
            by_snapshot = np.ones((len(by_row), self.values.shape[1]), np.float32)
            chain.predict(self._residuals, by_row, by_snapshot, self._volatility(), self.prediction)
        if both_axes:
            _add_axis(self.prediction, self._predict_along_time(odds))
        self._blend(odds)

    def acquit(self, values: np.ndarray) -> None:
        """Trust all of `values`, which are the fit's own with more gaps, and fill those as predicted."""
        self.values = values
        self._blend(np.zeros(len(values), np.float32))

    def _blend(self, odds: np.ndarray) -> None:
        cells, sums = self.cells, np.empty((4, len(odds)), np.float32)
        rows.blend(
            self.values, self.fitted, cells.scale, odds, self.prediction, self.trust, self.repaired, sums
        )
        self.present, self.trusted, self.unknown, totals = sums
        self.cells = replace(cells, centre=totals / self.values.shape[1])

    def refit(self, rank: int) -> float:
        """The maximisation step: new `fitted` and `cells`. Returns the relative change in a step's error."""
        model, before = self.model, self._step_error()
        known = self.values.shape[1] - self.unknown
        freedom = self._project(rank, known)
        residuals = np.subtract(self.repaired, self.fitted, out=self._residuals)
        steps_along, pairs_along, all_pairs = self._squared_steps(0, 1)
        # The scale is that of the times when a cell varies, and does not rest on a floor.
        varying = np.maximum((pairs_along + 1) / (all_pairs + 1), LEAST_VARYING)
        own = np.sqrt(np.vecdot(residuals, residuals) / (known * varying + chain.TINY))
        # Residuals understate the error of a fit that was made from the same values.
        leverage = np.minimum(freedom / (known + 1) + (freedom - 1) / model.cells, MOST_LEVERAGE)
        # A cell that was seldom seen may vary as much as any other, whatever its few values say.
        seldom = self.trusted <= SELDOM * self.trusted.mean()
        prior = seldom * np.float32(model.spread**2) * PRIOR_VALUES / (PRIOR_VALUES + self.trusted)
        scale = np.maximum(np.sqrt((own / (1 - leverage)) ** 2 + prior), LEAST_SCALE * model.negligible)
        residuals /= (size := scale * (1 - leverage))[:, None]
        steps_across, pairs_across, _ = self._squared_steps(1, 0)
        across, along = (
            _correlation(steps_across, pairs_across),
            _correlation(steps_along / size**2, pairs_along),
        )
        self.cells = Cells(self.cells.centre, scale, across, along)
        return float(np.abs(np.log(self._step_error() / before)).mean())

    def departures(self, snapshots: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Each value minus its prediction, and that in standard deviations of the prediction."""
        scale, parts = self.cells.scale[:, None], self.prediction[:, :, snapshots]
        departure = self.values[:, snapshots] - self.fitted[:, snapshots] - scale * parts[:, chain.MEAN]
        variance = parts[:, chain.UNEXPLAINED] + parts[:, chain.EXTRA] + self._noise()[:, None]
        return departure, departure / (scale * np.sqrt(variance))

    def suspects(self) -> np.ndarray:
        return (self.trust < SUSPECT) & ~np.isnan(self.values)

    def doubt(self) -> float:
        """The share of the values present that are held to be false."""
        return float(1 - self.trusted.sum() / max(self.present.sum(), 1))

    def is_accurate(self) -> bool:
        """Whether the guesses are good enough, and, if values are being judged, the predictions too."""
        limit = self.model.settings.tolerance * self.model.anomaly
        guesses = (self.values.shape[1] - self.trusted).sum()
        if self.unknown @ self.cells.scale**2 > limit**2 * np.sqrt(guesses * self.values.size):
            return False
        return not self.model.odds or bool(np.mean(self._step_error() > 2 * limit) < SUSPECT)

    def _project(self, rank: int, known: np.ndarray) -> np.ndarray:
        """Fit the leading patterns to `repaired`, and return the degrees of freedom that each row spent."""
        centre = self.cells.centre[:, None]
        if not rank:
            self.fitted[:] = centre
            return np.ones(len(centre), np.float32)
        patterns, strengths = self.model.patterns[:, :rank], self.model.strengths[:rank]
        anomalies = np.subtract(self.repaired, centre, out=self._residuals)
        coefficients = anomalies @ patterns
        left = (np.vecdot(anomalies, anomalies) - np.vecdot(coefficients, coefficients)).clip(chain.TINY)
        noise = left / np.maximum(known - rank, 1)
        noise = np.where(known < VALUES_A_COEFFICIENT * rank, np.maximum(noise, self.cells.scale**2), noise)
        memory = np.minimum(self.cells.along, LONGEST_MEMORY)
        shrink = strengths / (strengths + (noise * (1 + memory) / (1 - memory))[:, None])
        np.matmul(coefficients * shrink, patterns.T, out=self.fitted)
        self.fitted += centre
        return 1 + shrink.sum(axis=1)

    def _squared_steps(self, rows_back: int, snapshots_back: int) -> np.ndarray:
        sums = np.zeros((3, len(self.values)), np.float32)
        rows.squared_steps(self.values, self._residuals, self.trust, rows_back, snapshots_back, sums)
        return sums

    def _predict_along_time(self, odds: np.ndarray) -> np.ndarray:
        count, snapshots = self.values.shape
        lanes = -(-count // LANE_MULTIPLE) * LANE_MULTIPLE
        residuals = np.zeros((snapshots, lanes), np.float32)
        residuals[:, :count] = self._residuals.T
        by_row = np.zeros((3, lanes), np.float32)
        by_row[:, :count] = np.minimum(self.cells.along, TIGHTEST_LINK), odds, self._noise()
        by_snapshot = np.ones((len(by_row), snapshots), np.float32)
        by_snapshot[chain.LINK, 0] = 0
        prediction = np.empty((snapshots, chain.PARTS, lanes), np.float32)
        chain.predict(residuals, by_snapshot, by_row, self._volatility(), prediction)
        return prediction.T[:count]

    def _step_error(self) -> np.ndarray:
        """For each row, the error of predicting a value from its best single neighbour."""
        cells = self.cells
        link = (
            cells.along
            if self.model.along_time
            else np.maximum(cells.across, np.append(cells.across[1:], chain.ZERO))
        )
        return np.sqrt(cells.scale**2 * (1 - link**2) + self.model.negligible**2)

    def _noise(self) -> np.ndarray:
        return (self.model.negligible / self.cells.scale) ** 2

    def _volatility(self) -> np.float32:
        return np.float32(self.model.settings.volatility)


def _correlation(squared_steps: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Of standardised values: 1 - ½ their mean squared difference."""
    return np.maximum(1 - squared_steps / (2 * pairs + chain.TINY), 0) * (pairs > FEWEST_PAIRS)


def _add_axis(prediction: np.ndarray, other: np.ndarray) -> None:
    """Improve a prediction's mean by that from the other axis, as `chain` joins two sides."""
    first, second = prediction[:, chain.UNEXPLAINED], np.ascontiguousarray(other[:, chain.UNEXPLAINED])
    total = first + second - first * second
    prediction[:, chain.MEAN] = (prediction[:, chain.MEAN] * second + other[:, chain.MEAN] * first) / total
    prediction[:, chain.UNEXPLAINED] = first * second / total


def fit_to_neighbours(values: np.ndarray, model: Model) -> Fit:
    """A fit with no patterns. Scales and links are settled on a few snapshots, which is much quicker."""
    settings, some = model.settings, values
    if not model.along_time and values.shape[1] > 2 * settings.settling_snapshots:
        some = values.take(some_of(values.shape[1], settings.settling_snapshots), axis=1)
        if np.isnan(some).sum(axis=1).max() > some.shape[1] - FEWEST_VALUES:
            some = values
    fit = Fit(some, model, first_guess(some, model))
    for _ in range(settings.settling_rounds - 1):
        if fit.refit(rank=0) < settings.settled:
            break
        fit.judge()
    else:
        fit.refit(rank=0)
    return Fit(values, model, fit.cells)


def fit_block(values: np.ndarray, model: Model) -> Fit:
    """A fit with as many rounds and patterns as these rows need."""
    settings, most = model.settings, len(model.strengths)
    fit = fit_to_neighbours(values, model)
    if fit.is_accurate() and not model.needs_patterns:
        return fit
    if model.odds:
        ranks, rounds, settled = sorted({most // 4, most}), settings.pattern_rounds, settings.settled
    else:
        ranks, rounds, settled = [most], settings.filling_rounds, settings.settled_gaps
    for rank in ranks:
        for _ in range(rounds):
            change = fit.refit(rank)
            fit.judge(both_axes=not model.odds)
            if rank == most and fit.is_accurate():
                return fit
            if change < settled or fit.is_accurate():
                break
    return fit
