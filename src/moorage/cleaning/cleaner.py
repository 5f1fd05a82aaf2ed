"""Cleaning one layer: what is learnt from a sample of its cells, and how any of its rows is then repaired.

A record is presumed sound. It is left exactly as it is, but for its gaps and for faults beyond doubt. Only if
its sample shows outliers strewn at random is every value weighed, and replaced as far as it is suspect.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from moorage.cleaning import rows
from moorage.cleaning.chain import TINY
from moorage.cleaning.episodes import Limits, false_episodes, many_cells_fail
from moorage.cleaning.fit import Fit, fit_block
from moorage.cleaning.learn import LEAST_RATE, learn_to_fill, learn_to_judge
from moorage.cleaning.model import Model
from moorage.cleaning.patches import find_patches, has_patches
from moorage.cleaning.scatter import Outliers
from moorage.cleaning.settings import Evidence, Settings
from moorage.cleaning.survey import NO_PLACEHOLDER, find_false_snapshots, find_placeholder
from moorage.linalg.quantiles import nonzero_sizes, quantiles, some_of

FEWEST_SNAPSHOTS = 4
UNIT_VALUES, UNIT_LEVEL = 2**12, 0.99  # not the median, which in a model's rain may be rounding error
TRUSTED_RANGE = (0.001, 0.999)


@dataclass(frozen=True)
class Repair:
    """Some rows, clean and without gaps, in their layer's unit."""

    values: np.ndarray
    trust: np.ndarray  # the weight of each original value, in every snapshot; 0 in a gap
    guess_variance: np.ndarray  # (rows,) the error that guessing left, summed over the snapshots

    @classmethod
    def of(cls, fit: Fit) -> Repair:
        return cls(fit.repaired, fit.trust, fit.unknown * fit.cells.scale**2)

    @classmethod
    def untouched(cls, values: np.ndarray) -> Repair:
        return cls(values, np.ones_like(values), np.zeros(len(values), np.float32))


@dataclass(frozen=True)
class Cleaner:
    unit: float  # a power of two near the values' size; in this unit, their squares fit in single precision
    placeholder: tuple[float, float]  # the range of a value that stands for "no data"
    false_snapshots: np.ndarray
    coverage: np.ndarray  # the sample's count of values in each snapshot, other than false snapshots
    harmonics: np.ndarray  # (snapshots, terms) of the calendar
    evidence: Evidence
    judge: Model | None = None  # None trusts every value
    limits: Limits | None = None  # of single faults; None if faults are scattered throughout
    filler: Model | None = None  # not needed if they are
    patchy: bool = False

    @classmethod
    def learn(cls, sample: np.ndarray, harmonics: np.ndarray, clean: bool, settings: Settings) -> Cleaner:
        """From a sample of rows, in which most have an adjacent cell beside them."""
        size = quantiles(nonzero_sizes(sample.ravel()[some_of(sample.size, UNIT_VALUES)]), UNIT_LEVEL)[0]
        unit = float(2.0 ** np.round(np.log2(size or 1)))
        none = np.zeros(sample.shape[1], bool)
        self = cls(
            unit,
            NO_PLACEHOLDER,
            none,
            np.count_nonzero(sample == sample, axis=0),
            harmonics,
            settings.evidence,
        )
        if clean and self._covered.sum() >= FEWEST_SNAPSHOTS:
            self = self._without(find_false_snapshots(self._screened(sample), self.evidence))
            self = replace(self, placeholder=find_placeholder(self._judged_part(sample), self.evidence))
            self = self._with_judge(sample, settings)
            if not self.limits:
                return self
        return self._with_filler(sample, settings)

    def repair(self, block: np.ndarray, wanted: np.ndarray) -> Repair:
        """These rows, with the values of the `wanted` snapshots only."""
        values, covered = self._screened(block), self._covered
        if covered.all():
            repair = self._repair_covered(values)
        else:
            part = self._repair_covered(values.compress(covered, axis=1))
            trust = (values == values).astype(np.float32)
            values[:, covered], trust[:, covered] = part.values, part.trust
            rest = self._fill_from_calendar(values, wanted & ~covered)
            repair = Repair(rest.values, trust, part.guess_variance + rest.guess_variance)
        if wanted.all():
            return repair
        # The guesses in the snapshots that are left out do not count.
        guessed = 1 - repair.trust[:, covered | wanted]
        share = guessed @ wanted[covered | wanted] / (guessed.sum(axis=1) + TINY)
        return Repair(repair.values.compress(wanted, axis=1), repair.trust, share * repair.guess_variance)

    def describe(self) -> str:
        """What was decided, in words."""
        if not self.judge:
            return "every value is trusted"
        found = [
            "only clear faults are repaired"
            if self.limits
            else "faults are widespread, so every value is weighed"
        ]
        if self.placeholder != NO_PLACEHOLDER:
            found.append(f"the value {self.unit * np.mean(self.placeholder):.4g} stands for no data")
        if self.false_snapshots.any():
            found.append(f"{self.false_snapshots.sum()} snapshots are false")
        return "; ".join(found)

    def _repair_covered(self, values: np.ndarray) -> Repair:
        if self.judge:
            values = self._without_patches(values)
            fit = fit_block(values, self.judge)
            if not self.limits:
                return Repair.of(fit)
            false = false_episodes(fit, self.limits, self.evidence)
            if false.any():
                values = np.where(false, np.float32(np.nan), values)
            # Where faults were found and guesses are easy, those in hand will do.
            if (false.any() or self.placeholder != NO_PLACEHOLDER) and fit.is_accurate():
                fit.acquit(values, np.asarray(false.any(axis=1)))
                return Repair.of(fit)
            del fit  # on a long record, two fits at once would set the peak of memory
        if self.filler and np.isnan(values.sum()):
            return Repair.of(fit_block(values, self.filler))
        return Repair.untouched(values)

    def _fill_from_calendar(self, values: np.ndarray, wanted: np.ndarray) -> Repair:
        """Snapshots that no cell has: the seasonal cycle, and the anomalies before and after."""
        if not wanted.any():
            return Repair.untouched(values)
        patterns, known = np.linalg.qr(self.harmonics)[0].astype(np.float32), self.judge or self.filler
        assert known
        strengths = np.full(patterns.shape[1], known.spread**2 * len(patterns), np.float32)
        model = replace(known, odds=0.0, along_time=True, anomaly=0.0, patterns=patterns, strengths=strengths)
        return Repair.of(fit_block(values, model))

    def _with_judge(self, sample: np.ndarray, settings: Settings) -> Cleaner:
        fit = learn_to_judge(self._judged_part(sample), self._covered_harmonics(), settings.fitting)
        outliers = Outliers(fit, self.evidence)
        if (noisy := outliers.noisy_snapshots()).any():
            false = np.zeros_like(self.false_snapshots)
            false[self._covered] = noisy
            return self._without(false)._with_judge(sample, settings)
        eager = fit.model
        if outliers.are_scattered():
            return replace(self, judge=eager)
        # Looking for many faults in a rough field whittles it down to its core. Look again, for few.
        if fit.doubt() > self.evidence.runaway:
            few = replace(settings.fitting, first_rate=LEAST_RATE, most_rate=LEAST_RATE)
            fit = learn_to_judge(fit.values, self._covered_harmonics(), few)
            outliers = Outliers(fit, self.evidence)
        evidence, (low, high) = self.evidence, quantiles(fit.repaired, *TRUSTED_RANGE)
        least = evidence.least_departure * fit.model.anomaly
        if natural := outliers.natural_limit():
            limits = Limits(max(least, natural), np.inf, evidence.alone_if_skewed)
        else:
            limits = Limits(least, max(least, evidence.gross_departure * (high - low)), evidence.alone)
        if many_cells_fail(fit, limits, evidence):
            fitting = settings.fitting
            stern = replace(fitting, volatility=fitting.stern_volatility, least_odds=fitting.stern_odds)
            return replace(self, judge=replace(eager, settings=stern))
        patchy = not natural and has_patches(fit.values, fit.model.anomaly, evidence)
        return replace(self, judge=replace(fit.model, needs_patterns=False), limits=limits, patchy=patchy)

    def _with_filler(self, sample: np.ndarray, settings: Settings) -> Cleaner:
        values = self._judged_part(sample)
        if self.judge and self.limits:
            values[false_episodes(fit_block(values, self.judge), self.limits, self.evidence)] = np.nan
        return replace(self, filler=learn_to_fill(values, self._covered_harmonics(), settings.fitting))

    def _without_patches(self, values: np.ndarray) -> np.ndarray:
        if self.patchy and self.judge:
            values[find_patches(values, self.judge.anomaly, self.evidence)] = np.nan
        return values

    def _without(self, false_snapshots: np.ndarray) -> Cleaner:
        false = self.false_snapshots | false_snapshots
        return replace(self, false_snapshots=false, coverage=self.coverage * ~false)

    @property
    def _covered(self) -> np.ndarray:
        return self.coverage > 0

    def _covered_harmonics(self) -> np.ndarray:
        return np.linalg.qr(self.harmonics[self._covered])[0].astype(np.float32)

    def _screened(self, block: np.ndarray) -> np.ndarray:
        """In the layer's unit, with gaps for placeholders and false snapshots."""
        values = np.empty(block.shape, np.float32)
        rows.rescale(block, np.float32(1 / self.unit), *map(np.float32, self.placeholder), values)
        values[:, self.false_snapshots] = np.nan
        return values

    def _judged_part(self, block: np.ndarray) -> np.ndarray:
        values = self._screened(block)
        return values if self._covered.all() else values.compress(self._covered, axis=1)
