"""Whether a sample's outliers are faults strewn at random, or the field's own extremes.

Faults strike whatever the field is doing. True extremes cluster in space and in time, favour the high or the
low end of the field, or form the long tail of a skewed variable.
"""

import numpy as np

from moorage.cleaning.fit import Fit
from moorage.cleaning.settings import Evidence
from moorage.linalg.gaps import row_quantiles
from moorage.linalg.quantiles import SIGMAS_A_QUARTILE, quantiles, some_of

LEVELS = (0.25, 0.5, 0.75)  # the predictions are split at these quantiles
FEWEST_OUTLIERS = 30  # to show the shape of a tail
SKEW_VALUES, SKEW_LEVELS = 2**13, (0.05, 0.5, 0.95)
MINORITY = 0.1  # noise has at least this share of its outliers on either side
MOST_MAPS = 16  # of the field, by which an event is recognised
CELLS_A_MAP = 6
EXPLAINED = 0.6  # of a snapshot's departures, by those maps, if it is an event


class Outliers:
    """The suspect values of a fit that are further from their prediction than the anomalies are large."""

    def __init__(self, fit: Fit, evidence: Evidence) -> None:
        self._fit, self._evidence = fit, evidence
        self._departure, self._surprise = fit.departures()
        self._suspect, self._present = fit.suspects(), ~np.isnan(fit.values)
        self._far = self._suspect & (np.abs(self._departure) > fit.model.anomaly)
        self._least_size = (
            evidence.scattered_size * SIGMAS_A_QUARTILE * quantiles(np.abs(self._departure), 0.25)[0]
        )

    def are_scattered(self) -> bool:
        """Whether they are many, far out, and as common among good neighbours at any level as overall."""
        least = max(
            self._evidence.scattered_rate,
            self._evidence.independence * self._far.sum() / max(self._present.sum(), 1),
        )
        if self._far.sum() < least * self._present.sum() or self.natural_limit():
            return False
        surprise, size = (
            quantiles(np.abs(part[self._far]), 0.5)[0] for part in (self._surprise, self._departure)
        )
        if surprise < self._evidence.scattered_surprise or size < self._least_size:
            return False
        good = np.pad(~self._suspect, 1, constant_values=True)
        calm = self._present & good[:-2, 1:-1] & good[2:, 1:-1] & good[1:-1, :-2] & good[1:-1, 2:]
        predicted = (self._fit.values - self._departure)[calm]
        level = np.searchsorted(quantiles(predicted, *LEVELS), predicted)
        return bool(calm.any() and (np.bincount(level, self._far[calm]) >= least * np.bincount(level)).all())

    def natural_limit(self) -> float:
        """If they are a long tail on one side, as of rain or blooms: a departure beyond even that. Or 0."""
        evidence, departures = self._evidence, self._departure[self._far]
        rare = len(departures) < evidence.scattered_rate * self._present.sum()
        bottom, middle, top = quantiles(
            self._fit.values.ravel()[some_of(self._far.size, SKEW_VALUES)], *SKEW_LEVELS
        )
        short, long = sorted([middle - bottom, top - middle])
        if len(departures) < FEWEST_OUTLIERS or long < evidence.skew * short or rare:
            return 0.0
        above = np.mean(departures > 0)
        least, median, decile, percentile = quantiles(np.abs(departures), 0.1, 0.5, 0.9, 0.99)
        skewed = max(above, 1 - above) > evidence.one_sided and decile - least > evidence.long_tail * (
            median - least
        )
        return evidence.skewed_margin * percentile if skewed else 0.0

    def noisy_snapshots(self) -> np.ndarray:
        """Snapshots that are mostly outliers, on both sides, in no pattern that the field has."""
        fit, evidence = self._fit, self._evidence
        present, suspect = self._present.sum(axis=0), self._suspect.sum(axis=0)
        usual = quantiles(suspect / np.where(present, present, np.nan), 0.5)[0]
        noisy = (present >= evidence.fewest_cells) & (
            suspect > (usual + (1 - usual) * evidence.noisy_snapshot) * present
        )
        noisy[noisy] = row_quantiles(np.abs(self._departure[:, noisy].T), 0.5) > self._least_size
        if noisy.any():
            departures = np.where(self._suspect, self._departure, 0)[:, noisy]
            above = np.count_nonzero(departures > 0, axis=0) / suspect[noisy]
            patterns = fit.model.patterns[:, : min(MOST_MAPS, len(fit.values) // CELLS_A_MAP)]
            maps = np.linalg.qr((fit.fitted - fit.means[:, None])[:, ~noisy] @ patterns[~noisy])[0]
            explained = np.square(maps.T @ departures).sum(axis=0) / np.square(departures).sum(axis=0)
            noisy[noisy] = (np.minimum(above, 1 - above) > MINORITY) & (explained < EXPLAINED)
        return noisy
