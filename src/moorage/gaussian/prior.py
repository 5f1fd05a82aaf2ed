"""What to expect of the modes before any reading: a mean by date, and a covariance by season."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from moorage.cleaning.cycle import Cycle
from moorage.cleaning.modes import Modes
from moorage.field.clock import Clock

# These three were set on forward splits inside training records.
WEAK_GAIN = 1.5  # the variance added to the weakest patterns, as a multiple of their own
SHIFT_VARIANCE = 8.0  # of a whole layer's shift, as a multiple of the strongest unpinned pattern's
TREND_KEPT = 0.3  # most of a fitted trend tends to be slow variability, which will not last
SEASON_SHARPNESS = 2.0  # of the von Mises window over neighbouring seasons


@dataclass(frozen=True)
class Tuning:
    """The three settings that `validate` chooses on held-out blocks."""

    ridge: float = 0.3  # on the harmonics, times their order to the fourth
    nugget: float = 0.03  # variance added to each reading, as a share of the anomalies'
    seasonality: float = 0.5  # the share of the covariance that comes from the season's own snapshots


@dataclass(frozen=True)
class Prior:
    cycle: Cycle
    coefficients: np.ndarray  # (terms, modes)
    covariance: np.ndarray  # (seasons, modes, modes)
    nugget: float

    def mean(self, clock: Clock) -> np.ndarray:
        return self.cycle.terms(clock) @ self.coefficients


@dataclass
class Record:
    """Some snapshots' scores, from which a prior is made for any tuning."""

    cycle: Cycle
    scores: np.ndarray
    terms: np.ndarray
    season: np.ndarray
    shifts: int  # how many of the last modes are shifts of a whole layer
    metric: np.ndarray  # an anomaly a in the modes has the mean square a @ metric @ a over the field
    unpinned: float  # the variance of the strongest pattern that the sensors are too few to pin down
    _moments: dict[float, tuple[np.ndarray, ...]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, modes: Modes, metric: np.ndarray, sensors: int) -> Record:
        cycle, shifts = Cycle.of(modes.clock), modes.shifts
        record = cls(
            cycle, modes.scores, cycle.terms(modes.clock), cycle.season(modes.clock), shifts, metric, 0.0
        )
        _, scatter, totals, _ = record._regress(Tuning().ridge)
        variances = np.sort(np.linalg.eigvals(scatter.sum(axis=0) @ metric).real)[::-1] / totals.sum()
        return replace(
            record, unpinned=float(np.append(variances, 0)[min(max(sensors, 10), len(variances))].clip(0))
        )

    def part(self, snapshots: np.ndarray) -> Record:
        return replace(
            self, scores=self.scores[snapshots], terms=self.terms[snapshots], season=self.season[snapshots]
        )

    def prior(self, tuning: Tuning) -> Prior:
        if tuning.ridge not in self._moments:
            self._moments[tuning.ridge] = self._regress(tuning.ridge)
        coefficients, scatter, totals, unseen = self._moments[tuning.ridge]
        mix = tuning.seasonality * _window(len(totals)) + 1 - tuning.seasonality
        covariance = (mix / (mix @ totals)[:, None]) @ scatter.reshape(len(totals), -1)
        return Prior(self.cycle, coefficients, covariance.reshape(scatter.shape) + unseen, tuning.nugget)

    def _regress(self, ridge: float) -> tuple[np.ndarray, ...]:
        """The mean's coefficients, each season's scatter about it and its snapshots, and `_unseen`."""
        terms = self.terms
        penalty = np.diag(np.r_[0, 1, ridge * self.cycle.orders**4.0])
        coefficients = np.linalg.solve(terms.T @ terms + penalty, terms.T @ self.scores)
        coefficients[0] += (1 - TREND_KEPT) * terms[:, 1].mean() * coefficients[1]
        coefficients[1] *= TREND_KEPT
        anomalies = self.scores - terms @ coefficients
        parts = [anomalies[self.season == season] for season in range(self.cycle.seasons)]
        totals = np.bincount(self.season, minlength=self.cycle.seasons)
        scatter = np.stack([part.T @ part for part in parts])
        return coefficients, scatter, totals, self._unseen(scatter.sum(axis=0) / totals.sum())

    def _unseen(self, covariance: np.ndarray) -> np.ndarray:
        """Covariance that later years will have and the record lacks; none for a field of few patterns.

        Weak patterns gain some, as a record understates them, and each layer may shift as a whole.
        """
        if self.unpinned < 1e-9:
            return np.zeros_like(covariance)
        damping = np.eye(len(covariance)) + 2 * covariance @ self.metric / self.unpinned
        unseen = WEAK_GAIN * np.linalg.solve(damping, covariance)
        shifts = np.arange(len(covariance) - self.shifts, len(covariance))
        unseen[shifts, shifts] += SHIFT_VARIANCE * self.unpinned * self.shifts
        return (unseen + unseen.T) / 2


@cache
def _window(seasons: int) -> np.ndarray:
    """How much each season learns from each other one; 1 on average."""
    phase = 2 * np.pi * np.arange(seasons) / seasons
    window = np.exp(SEASON_SHARPNESS * np.cos(phase[:, None] - phase))
    return window / window.mean()
