"""Tuning and calibration on held-out blocks of the training record.

Each fold places sensors of its own, so the errors include the optimism of having chosen the sites.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.cleaning.modes import Modes
from moorage.gaussian.prior import Prior, Record, Tuning
from moorage.placement.objective import Goal, Objective, instrument_variance
from moorage.placement.search import Search, choose_pool
from moorage.placement.siting import Siting

FOLDS = 5
# Later years surprise more than held-out blocks do, and most after a short record of m snapshots:
# held-out variances are multiplied by 1.15 + 10 / m.
NOVELTY, SHORT_NOVELTY = 1.15, 10
MOST_OPTIMISM = 20  # held-out over claimed variance
PILOT_SITES = 384
CHOICES = {
    "ridge": (1e-4, 0.3, 3.0, 30.0),
    "nugget": (1e-8, 1e-3, 0.01, 0.03, 0.1, 0.3),
    "seasonality": (0.0, 0.5, 0.8),
}


@dataclass(frozen=True)
class Calibration:
    """True variance = `slope` × the model's claim + `excess` × its claim with every sensor up."""

    slope: float
    excess: float

    @property
    def inflation(self) -> float:
        """The most that any claim is raised by."""
        return max(self.slope, self.slope + self.excess)

    @classmethod
    def between(cls, ratios: np.ndarray, left: float) -> Calibration:
        """From true over claimed variance with no sensor and with all, which claim to leave `left` of it."""
        bare, sensed = map(float, ratios)
        slope = max((bare - sensed * left) / (1 - left) if left < 0.9 else bare, 0.2)
        return cls(slope, max(sensed, 0.3 * slope) - slope)


class Fold:
    def __init__(
        self,
        modes: Modes,
        record: Record,
        held: np.ndarray,
        goal: Goal,
        siting: Siting,
        pool: np.ndarray,
        count: int,
    ) -> None:
        self.record = record.part(~held)
        by_season = np.flatnonzero(held)[np.argsort(record.season[held], kind="stable")]
        self.scores, self.terms = record.scores[by_season], record.terms[by_season]
        self.counts = np.bincount(record.season[held], minlength=record.cycle.seasons)
        objective = Objective(modes, self.record.prior(Tuning()), goal, siting, pool)
        array = Search(objective, siting).fill(list(range(len(siting.fixed))), len(siting.fixed) + count)
        rows = siting.rows_of(pool[array])
        self.loadings = modes.loadings[rows].astype(float)
        self.noise = modes.unresolved[rows] + instrument_variance(modes, siting, rows)

    def errors(self, tuning: Tuning) -> tuple[Prior, np.ndarray, np.ndarray, np.ndarray]:
        """The prior, each season's gain, and the held-out errors before and after the readings."""
        prior = self.record.prior(tuning)
        cross = self.loadings @ prior.covariance
        gain = np.linalg.solve(cross @ self.loadings.T + np.diag(self.noise + prior.nugget), cross)
        bare = self.scores - self.terms @ prior.coefficients
        readings, stops = bare @ self.loadings.T, np.cumsum(self.counts)
        seen = [
            readings[stop - count : stop] @ own
            for count, stop, own in zip(self.counts, stops, gain, strict=True)
        ]
        return prior, gain, bare, bare - np.concatenate(seen)

    def score(self, tuning: Tuning, goal: Goal) -> float:
        _, gain, _, sensed = self.errors(tuning)
        through_noise = ((gain @ goal.form) * gain).sum(axis=2).mean(axis=0) @ self.noise
        return float(((sensed @ goal.form) * sensed).sum() + len(sensed) * through_noise)

    def covariances(self, tuning: Tuning) -> np.ndarray:
        """[true, claimed][no sensor, all]: the modes' error covariance, summed over the snapshots."""
        prior, gain, bare, sensed = self.errors(tuning)
        count = self.counts.astype(float)
        across = gain.swapaxes(1, 2)
        posterior = prior.covariance - across @ (self.loadings @ prior.covariance)
        through_noise = np.tensordot(count, (across * self.noise) @ gain, 1)
        true = [bare.T @ bare, sensed.T @ sensed + through_noise]
        return np.array([true, [np.tensordot(count, prior.covariance, 1), np.tensordot(count, posterior, 1)]])


class Validation:
    """The best tuning for a goal, and how far the model's claims about its error can be believed."""

    def __init__(
        self, modes: Modes, record: Record, goal: Goal, siting: Siting, count: int, rng: np.random.Generator
    ) -> None:
        loose = replace(siting, outage=0.0)
        pool = choose_pool(modes, loose, max(siting.affordable(PILOT_SITES), 2 * count), rng)
        block = np.arange(len(modes.scores)) * min(FOLDS, len(modes.scores)) // len(modes.scores)
        folds = [
            Fold(modes, record, block == index, goal, loose, pool, count) for index in range(block[-1] + 1)
        ]

        self.tuning = Tuning()
        scores: dict[Tuning, float] = {}
        for name in CHOICES if record.cycle.seasons > 1 else ["nugget"]:
            trials = [replace(self.tuning, **{name: value}) for value in CHOICES[name]]
            scores |= {
                trial: sum(fold.score(trial, goal) for fold in folds)
                for trial in trials
                if trial not in scores
            }
            self.tuning = min(trials, key=scores.__getitem__)
        # A record with fewer snapshots than sensors seems pinned down exactly. A nugget keeps it modest.
        for nugget in (value for value in CHOICES["nugget"] if value >= self.tuning.nugget):
            self.tuning = replace(self.tuning, nugget=nugget)
            self._covariances = np.sum([fold.covariances(self.tuning) for fold in folds], axis=0) / len(block)
            true, claimed = np.einsum("aij,ij->a", self._covariances[:, 1], goal.form) + goal.floor
            if true <= MOST_OPTIMISM * claimed + 1e-6:
                break
        # Guessed values are easier to predict than the true ones would have been.
        self._covariances[0] *= (NOVELTY + SHORT_NOVELTY / len(block)) * (1 + modes.guessed)
        self._modes, self._cells = modes, spread_sample(np.arange(len(modes.offset)), PILOT_SITES, rng)

    def of_goal(self, goal: Goal) -> Calibration:
        true, claimed = np.einsum("abij,ij->ab", self._covariances, goal.form).clip(0) + goal.floor + 1e-12
        return Calibration.between(true / claimed, claimed[1] / claimed[0])

    def of_cells(self) -> Calibration:
        """Every cell counts alike here, since each one's error bar has to hold."""
        loadings = self._modes.loadings[self._cells].astype(float)
        variances = (
            ((loadings @ self._covariances) * loadings).sum(axis=-1).clip(0)
            + self._modes.unresolved[self._cells]
            + 1e-12
        )
        # A cell that hardly varies has an erratic ratio, and no error to speak of.
        true, claimed = variances[..., variances[1, 0] >= 0.01 * variances[1, 0].mean()]
        ratios = (true / claimed).mean(axis=1)
        return Calibration.between(ratios, claimed[1].sum() / claimed[0].sum())
