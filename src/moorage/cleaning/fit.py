"""Fitting a block of rows: predict each value, weigh it against that, refit to the result, and repeat.

This is expectation maximisation for `Model`. With patterns, it is the iterative EOF filling of Beckers and
Rixen (2003), with each coefficient shrunk by its share of noise, and with neighbours to supply what the
patterns miss.
"""

from __future__ import annotations

import numpy as np

from moorage.cleaning import chain, rows
from moorage.cleaning.model import Cells, Model
from moorage.cleaning.start import first_guess
from moorage.linalg.quantiles import some_of

LONGEST_MEMORY = np.float32(0.9)  # the most autocorrelation that is allowed for in a coefficient's noise
FEWEST_VALUES = 16  # in each row, for a selection of snapshots to stand for them all
VALUES_A_COEFFICIENT = 3  # with fewer, a fit's own residuals do not show its error
LANE_MULTIPLE = 16  # a loop is vectorised only for whole registers
PREFERENCE = 3  # the power of their variances, by which two estimates are weighed
SUSPECT = 0.5  # a value with less trust than this


class Fit:
    """Some rows, with NaN for gaps, and the present estimate of their true values."""

    def __init__(self, values: np.ndarray, model: Model, cells: Cells) -> None:
        self.values, self.model, self.cells = values, model, cells
        self.fitted, self._residuals, self.trust, self.repaired = np.empty((4, *values.shape), np.float32)
        self.fitted[:] = cells.centre[:, None]
        self.prediction = np.empty((len(values), chain.PARTS, values.shape[1]), np.float32)
        self._sums = np.empty((len(rows.SUMS), len(values)), np.float32)
        self.present, self.trusted, self.unknown, self.means = self._sums
        self.judge()

    def judge(self, both_axes: bool = False) -> None:
        """The expectation step: new `prediction`, `trust` and `repaired`, and their sums by row."""
        model = self.model
        rows.standardise(self.values, self.fitted, self.cells.scale, self._residuals)
        along_time = model.along_time and not both_axes
        by_row, self._step_error = self._parameters(along_time)
        if along_time:
            self._predict_along_time(by_row, join=False)
        else:
            by_snapshot = np.ones((len(by_row), self.values.shape[1]), np.float32)
            chain.predict(self._residuals, by_row, by_snapshot, self._volatility(), self.prediction)
        if both_axes:
            self._predict_along_time(self._parameters(along_time=True)[0], join=True)
        self._blend(by_row[chain.ODDS], np.ones(len(self.values), bool))

    def acquit(self, values: np.ndarray, changed: np.ndarray) -> None:
        """Trust all of `values`, which has more gaps in the `changed` rows, and fill those as predicted."""
        self.values = values
        self._blend(np.zeros(len(values), np.float32), changed | (self.trusted < self.present))

    def refit(self, rank: int) -> float:
        """The maximisation step: new `fitted` and `cells`. Returns the relative change in a step's error."""
        model = self.model
        leverage = self._project(rank)
        scale, across, along = found = np.empty((3, len(self.values)), np.float32)
        estimate = (self.values, self.repaired, self.fitted, self.trust, self._sums, leverage)
        rows.measure(*estimate, model.spread, model.negligible, found)
        self.cells = Cells(self.means.copy(), scale, across, along)
        return float(
            np.abs(np.log(self._parameters(model.along_time)[1] / self._step_error)).sum() / len(scale)
        )

    def departures(self, snapshots: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Each value minus its prediction, and that in standard deviations of the prediction."""
        scale, parts = self.cells.scale[:, None], self.prediction[:, :, snapshots]
        departure = self.values[:, snapshots] - self.fitted[:, snapshots] - scale * parts[:, chain.MEAN]
        variance = parts[:, chain.UNEXPLAINED] + parts[:, chain.EXTRA] + (self.model.negligible / scale) ** 2
        return departure, departure / (scale * np.sqrt(variance))

    def guess_variance(self) -> np.ndarray:
        """Of each value's prediction."""
        return self.prediction[:, chain.UNEXPLAINED] * self.cells.scale[:, None] ** 2

    def combine(self, repaired: np.ndarray, variance: np.ndarray) -> None:
        """Average in another estimate, with most of the weight on whichever has the smaller variance.

        Patterns are regressions on levels, and across a short gap they add more noise than they explain.
        """
        ratio = np.minimum(variance / (self.guess_variance() + chain.TINY), 1 / np.finfo(np.float32).eps)
        self.repaired += (repaired - self.repaired) / (1 + ratio**PREFERENCE)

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
        return not self.model.odds or self.predicts_within(2 * limit)

    def predicts_within(self, error: float) -> bool:
        """Whether most rows are predicted that well by a single neighbour."""
        return bool(2 * np.count_nonzero(self._step_error > error) < len(self.values))

    def _project(self, rank: int) -> np.ndarray:
        """Fit the leading patterns to `repaired`, and return each row's leverage on its own fit."""
        centre, known = self.means[:, None], self.values.shape[1] - self.unknown
        if not rank:
            self.fitted[:] = centre
            return 1 / (known + 1)
        patterns, strengths = self.model.patterns[:, :rank], self.model.strengths[:rank]
        anomalies = self.repaired - centre
        coefficients = anomalies @ patterns
        left = (np.vecdot(anomalies, anomalies) - np.vecdot(coefficients, coefficients)).clip(chain.TINY)
        noise = left / np.maximum(known - rank, 1)
        noise = np.where(known < VALUES_A_COEFFICIENT * rank, np.maximum(noise, self.cells.scale**2), noise)
        memory = np.minimum(self.cells.along, LONGEST_MEMORY)
        shrink = strengths / (strengths + (noise * (1 + memory) / (1 - memory))[:, None])
        np.matmul(coefficients * shrink, patterns.T, out=self.fitted)
        self.fitted += centre
        # A row has a say in its coefficients, and, in a small network, in the patterns themselves.
        in_patterns = (
            np.vecdot(shrink * coefficients, coefficients / (strengths + chain.TINY)) / self.model.cells
        )
        return (1 + shrink.sum(axis=1)) / (known + 1) + in_patterns

    def _parameters(self, along_time: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each row's parameters in the chain, and the error of a prediction from its best neighbour."""
        model, cells = self.model, self.cells
        by_row, step_error = np.empty((3, len(cells.scale)), np.float32), np.empty_like(cells.scale)
        link = cells.along if along_time else cells.across
        least_odds = model.settings.least_odds
        rows.parameters(
            cells.scale, link, along_time, model.odds, least_odds, model.negligible, by_row, step_error
        )
        return by_row, step_error

    def _predict_along_time(self, by_row: np.ndarray, join: bool) -> None:
        count, snapshots = self.values.shape
        lanes = -(-count // LANE_MULTIPLE) * LANE_MULTIPLE
        residuals, by_lane = (
            np.zeros((snapshots, lanes), np.float32),
            np.zeros((len(by_row), lanes), np.float32),
        )
        residuals[:, :count], by_lane[:, :count] = self._residuals.T, by_row
        by_snapshot = np.ones((len(by_row), snapshots), np.float32)
        by_snapshot[chain.LINK, 0] = 0
        prediction = np.empty((snapshots, chain.PARTS, lanes), np.float32)
        chain.predict(residuals, by_snapshot, by_lane, self._volatility(), prediction)
        chain.transpose(prediction, join, self.prediction)

    def _blend(self, odds: np.ndarray, wanted: np.ndarray) -> None:
        outputs = (self.trust, self.repaired, self._sums)
        rows.blend(self.values, self.fitted, self.cells.scale, odds, self.prediction, wanted, *outputs)

    def _volatility(self) -> np.float32:
        return np.float32(self.model.settings.volatility)


def fit_to_neighbours(values: np.ndarray, model: Model) -> Fit:
    """A fit with no patterns. Scales and links are settled on a few snapshots, which is much quicker."""
    settings, some = model.settings, values
    if not model.along_time and values.shape[1] > 2 * settings.settling_snapshots:
        some = values.take(some_of(values.shape[1], settings.settling_snapshots), axis=1)
        if np.isnan(some).sum(axis=1, dtype=np.int16).max() > some.shape[1] - FEWEST_VALUES:
            some = values
    glimpse = some if some is values else some[:, ::2].copy()
    fit = Fit(some, model, first_guess(glimpse, model, values.shape[1]))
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
    bridged = (fit.repaired.copy(), fit.guess_variance()) if model.along_time and not model.odds else None
    ranks, rounds, settled = [most], settings.filling_rounds, settings.settled_gaps
    if model.odds:
        rounds, settled = settings.pattern_rounds, settings.settled
        # Unless neighbours have exposed the faults, the strongest patterns must, before the others enter.
        if not fit.predicts_within(settings.close_prediction * model.anomaly):
            ranks = sorted({most // 4, most})
    for rank in ranks:
        for _ in range(rounds):
            change = fit.refit(rank)
            fit.judge(both_axes=not model.odds)
            if change < settled or fit.is_accurate():
                break
    if bridged:
        fit.combine(*bridged)
    return fit
