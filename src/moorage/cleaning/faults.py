"""What false values look like in one record: a histogram of them, and the snapshots that they favour."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from moorage.cleaning.kernels import BINS, SURELY_FALSE, bin_values
from moorage.cleaning.survey import REPEATED, explain_spike, false_snapshots

FIRST_RATE, LEAST_RATE = 0.2, 1e-4  # the share of false values assumed at first, and at least
WIDEST_EVENT = 8  # times the usual scale of the residuals
FALSE_SNAPSHOT_ODDS = 1e9
SURVEYED_VALUES = 2**15


@dataclass(frozen=True)
class FaultModel:
    low: np.float32  # where the histogram starts
    width: np.float32  # of a bin
    rates: np.ndarray  # (BINS,) the share of all values that are false and in each bin
    placeholder: np.ndarray  # (BINS,) bins that hold a stand-in for "no data"
    floor: np.float32  # a level that the field often rests on, or minus infinity
    snapshot_odds: np.ndarray  # how much likelier than usual a false value is in each snapshot
    snapshot_spread: np.ndarray  # how much larger than usual its residuals are
    patterns: np.ndarray  # (snapshots, 1 + rank) of the good values, orthonormal; the first is constant
    strengths: np.ndarray  # the mean square of a cell's coefficient on each pattern
    least_scale: float
    cells: int  # in the sample
    usual_spread: float = 0.0  # of a cell about its median, once that is known
    trusting: bool = False  # every value present is good

    @classmethod
    def first_guess(cls, sample: np.ndarray) -> FaultModel:
        some = sample.ravel()[:: sample.size // SURVEYED_VALUES | 1]
        some = some[np.isfinite(some)]
        low, high = np.quantile(some, [0.002, 0.998]) if some.size else (0, 1)
        span = max(high - low, 1e-4 * abs(high)) or 1.0
        # Values that were rounded coarsely get a bin for each level, and rounding is not a fault.
        levels = np.unique(some)
        rounding = float(np.median(np.diff(levels))) if 1 < len(levels) < min(BINS, some.size / 20) else 0.0
        width = np.float32(max(1.1 * span / (BINS - 2), rounding))
        low = np.float32(low - 11.5 * width)
        ones = np.ones(sample.shape[1], np.float32)
        surveyed = np.ascontiguousarray(sample[:: max(1, len(sample) // 64)])
        placeholder, floor_bin = explain_spike(bin_values(surveyed, low, width))
        return cls(
            low=low,
            width=width,
            rates=np.full(BINS, FIRST_RATE / BINS),
            placeholder=placeholder,
            floor=np.float32(low + floor_bin * width),
            snapshot_odds=np.where(
                false_snapshots(surveyed, floor_bin > 0), FALSE_SNAPSHOT_ODDS, ones
            ).astype(np.float32),
            snapshot_spread=ones,
            patterns=ones[:, None],
            strengths=ones[:1],
            least_scale=max(2e-3 * float(width), rounding / 2),
            cells=len(sample),
        )

    @property
    def rank(self) -> int:
        return len(self.strengths) - 1

    @property
    def rate(self) -> float:
        return float(self.rates.sum())

    def odds(self) -> np.ndarray:
        """By bin, and then for a gap: the density of false values over the share of good ones."""
        if self.trusting:
            return np.append(np.zeros(BINS), SURELY_FALSE).astype(np.float32)
        density = self.rates / self.width / max(1 - self.rate, 0.2)
        return np.append(np.where(self.placeholder, SURELY_FALSE, density), SURELY_FALSE).astype(np.float32)

    def repeated(self) -> np.ndarray:
        """By bin, and then for a gap: whether one common false value lies there."""
        return np.append((self.rates > REPEATED) | self.placeholder, False) & (not self.trusting)

    def with_patterns(self, basis: np.ndarray, strengths: np.ndarray) -> FaultModel:
        constant = np.full((len(basis), 1), len(basis) ** -0.5, np.float32)
        return replace(
            self, patterns=np.hstack([constant, basis]), strengths=np.append(np.float32(1), strengths)
        )

    def with_tallies(self, by_bin: np.ndarray, by_snapshot: np.ndarray, least_rate: float) -> FaultModel:
        hits, chances = by_bin
        # Where a false value could seldom have stood out, assume the usual rate.
        prior = 0.01 * chances.max() + 1
        usual = np.median(hits / (chances + prior))
        rates = np.maximum((hits + prior * usual) / (chances + prior), least_rate / BINS)

        # Pseudo-counts keep a snapshot of a few stations near the record's own figures.
        present, trusted, squares, noisiness = by_snapshot.astype(float)
        overall = np.clip(1 - trusted.sum() / max(present.sum(), 1), LEAST_RATE, 0.9)
        share = ((present - trusted + 20 * overall) / (present + 20)).clip(overall / 4, 0.999)
        odds = share / (1 - share) * (1 - overall) / overall
        # A surprise in the field's own patterns is an event, such as a heatwave: the fit must catch up.
        odds = np.where(noisiness >= 0, odds, np.minimum(odds, 1 / odds) / 4)
        odds[self.snapshot_odds >= FALSE_SNAPSHOT_ODDS] = FALSE_SNAPSHOT_ODDS
        spread = np.sqrt((squares + 10) / (trusted + 10)).clip(0.6, 2.5)
        spread = np.where(
            noisiness >= 0, spread, np.maximum(spread, np.minimum(2 * self.snapshot_spread, WIDEST_EVENT))
        )
        return replace(
            self,
            rates=rates,
            snapshot_odds=odds.astype(np.float32),
            snapshot_spread=spread.astype(np.float32),
        )
