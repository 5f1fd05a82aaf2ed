"""From a record's modes to the mean and covariance of a `Prior`, for any tuning."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.gaussian.algebra import cholesky
from moorage.gaussian.covariance import Locality
from moorage.gaussian.dynamics import Dynamics, learn_dynamics
from moorage.gaussian.settings import Settings

METRIC_CELLS = 2048  # that stand for the whole field in a mean square
FEWEST_OBSERVED = 10  # EOFs that count as observed, however few the sensors
TREND_RIDGE = 1.0


@dataclass(frozen=True)
class Tuning:
    """What validation chooses on held-out blocks."""

    ridge: float = 0.3  # on the harmonics, times their order to the fourth
    nugget: float = 0.03  # see `Prior`
    seasonality: float = 0.5  # the share of the covariance that comes from the season's own snapshots
    locality: Locality = field(default_factory=Locality)


@dataclass(frozen=True)
class Moments:
    """Of the modes, about the mean that one ridge gives."""

    coefficients: np.ndarray
    scatter: np.ndarray  # (seasons, modes, modes)
    counts: np.ndarray  # of each season's snapshots
    lacking: np.ndarray  # the covariance that the record lacks


@dataclass
class Record:
    """Some snapshots' scores on the modes. The parts of a record share its arrays, which may be long."""

    cycle: Cycle
    table: np.ndarray  # of the whole record: each snapshot's terms of the cycle, and then its scores
    seasons: np.ndarray  # likewise
    all_steps: np.ndarray
    snapshots: np.ndarray  # those of this part
    shifts: int  # how many of the last modes are shifts of a whole layer
    metric: np.ndarray  # an anomaly a in the modes has the mean square a @ metric @ a over the field
    unobserved: float  # the variance of the strongest EOF that the sensors are too few to observe
    settings: Settings
    _moments: dict[float, Moments] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, modes: Modes, sensors: int, settings: Settings) -> Record:
        some = spread_sample(np.arange(len(modes.offset)), METRIC_CELLS, np.random.default_rng(0))
        loadings = modes.loadings[some].astype(float)
        metric, cycle, clock = loadings.T @ loadings / len(some), Cycle.of(modes.clock), modes.clock
        whole = (np.hstack([cycle.terms(clock), modes.scores]), cycle.season(clock), clock.steps)
        record = cls(cycle, *whole, np.arange(len(clock)), modes.shifts, metric, 0.0, settings)
        root, scatter = cholesky(metric), record._scatter(record._regress(Tuning().ridge)).sum(axis=0)
        variances = np.append(np.linalg.eigvalsh(root.T @ scatter @ root)[::-1] / len(clock), 0)
        first = min(max(sensors, FEWEST_OBSERVED), len(variances) - 1)
        record.unobserved = float(variances[first].clip(0))
        return record

    def __len__(self) -> int:
        return len(self.snapshots)

    @property
    def season(self) -> np.ndarray:
        return self.seasons[self.snapshots]

    def part(self, snapshots: np.ndarray) -> Record:
        return replace(self, snapshots=self.snapshots[snapshots])

    def covariance(self, tuning: Tuning, seasons: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(seasons, modes, modes)"""
        moments = self.moments(tuning.ridge)
        window = _window(len(moments.counts), self.settings.season_sharpness)
        mix = tuning.seasonality * window + 1 - tuning.seasonality
        mix /= (mix @ moments.counts)[:, None]
        scatter = moments.scatter.reshape(len(mix), -1)
        liveliness = mix @ (scatter @ self.metric.ravel()) + 1e-30
        mixed = (mix[seasons] @ scatter).reshape(-1, *self.metric.shape)
        for own, share in zip(mixed, (liveliness / liveliness.mean())[seasons], strict=True):
            own += share * moments.lacking
        return mixed

    def anomalies(self, coefficients: np.ndarray) -> np.ndarray:
        """(snapshots, modes) about the mean that has these coefficients."""
        return self.table[self.snapshots] @ _removing(coefficients)

    def dynamics(self, tuning: Tuning, year_round: np.ndarray) -> Dynamics:
        anomalies, steps = (
            self.anomalies(self.moments(tuning.ridge).coefficients),
            self.all_steps[self.snapshots],
        )
        return learn_dynamics(anomalies, steps, year_round, self.metric, self.shifts, self.settings)

    def moments(self, ridge: float) -> Moments:
        if ridge not in self._moments:
            coefficients = self._regress(ridge)
            scatter, counts = (
                self._scatter(coefficients),
                np.bincount(self.season, minlength=self.cycle.seasons),
            )
            lacking = self._lacking(scatter.sum(axis=0) / counts.sum())
            self._moments[ridge] = Moments(coefficients, scatter, counts, lacking)
        return self._moments[ridge]

    @cached_property
    def _products(self) -> np.ndarray:
        """Each season's sums of products of the table's columns, which give the moments for any ridge."""
        parts = (self.table[self.snapshots[self.season == season]] for season in range(self.cycle.seasons))
        return np.stack([part.T @ part for part in parts])

    def _scatter(self, coefficients: np.ndarray) -> np.ndarray:
        removing = _removing(coefficients)
        return removing.T @ self._products @ removing

    def _regress(self, ridge: float) -> np.ndarray:
        products, kept = self._products.sum(axis=0), self.settings.trend_kept
        penalty = np.diag(np.r_[0, TREND_RIDGE, ridge * self.cycle.orders**4.0])
        terms = len(penalty)
        coefficients = np.linalg.solve(products[:terms, :terms] + penalty, products[:terms, terms:])
        coefficients[0] += (1 - kept) * self.table[self.snapshots, 1].mean() * coefficients[1]
        coefficients[1] *= kept
        return coefficients

    def _lacking(self, covariance: np.ndarray) -> np.ndarray:
        """Weak EOFs gain variance, as a record understates them, and each layer may shift as a whole."""
        if self.unobserved < 1e-9:
            return np.zeros_like(covariance)
        damping = np.eye(len(covariance)) + 2 * covariance @ self.metric / self.unobserved
        lacking = self.settings.weak_gain * np.linalg.solve(damping, covariance)
        shifts = np.arange(len(covariance) - self.shifts, len(covariance))
        lacking[shifts, shifts] += self.settings.shift_variance * self.unobserved * self.shifts
        return (lacking + lacking.T) / 2


def _removing(coefficients: np.ndarray) -> np.ndarray:
    """The matrix that turns a record's table into its anomalies."""
    return np.vstack([-coefficients, np.eye(coefficients.shape[1])])


@cache
def _window(seasons: int, sharpness: float) -> np.ndarray:
    """How much each season learns from each other one; 1 on average."""
    phase = 2 * np.pi * np.arange(seasons) / seasons
    window = np.exp(sharpness * np.cos(phase[:, None] - phase))
    return window / window.mean()
