"""No sensors: each cell's median for the month. The floor that any sensor must beat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from moorage.blocks.passes import stack_rows
from moorage.field.clock import Clock, is_monthly
from moorage.linalg.gaps import row_quantiles
from moorage.methods.base import Estimate, Model, Problem

MONTHS, LONGEST_MONTH_DAYS = 12, 31


@dataclass(frozen=True)
class Options:
    """There are none."""


@dataclass(frozen=True, kw_only=True)
class SeasonalModel(Model):
    medians: np.ndarray  # (cells, 13): one a month, then that of the whole record, for undated snapshots

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        shares = _month_shares(clock)
        return Estimate(lambda span: (shares[span] @ self.medians.T, None), np.zeros(readings.shape, bool))


def fit(problem: Problem, options: Options) -> SeasonalModel:
    months = np.floor(problem.clock.years % 1 * MONTHS)
    groups = [np.flatnonzero(months == month) for month in range(MONTHS)]
    (medians,) = stack_rows(_monthly_medians, problem.data, groups=groups)
    return SeasonalModel(sensors=np.empty(0, int), medians=medians)


def sweep(problem: Problem, requests: Sequence[tuple[int, int]], options: Options) -> Iterator[SeasonalModel]:
    yield from repeat(fit(problem, options), len(requests))


def _month_shares(clock: Clock) -> np.ndarray:
    """Each snapshot as a blend of the medians. Steps shorter than a month move smoothly between them."""
    shares = np.zeros((len(clock), MONTHS + 1), np.float32)
    dated = np.isfinite(clock.years)
    position = clock.years[dated] % 1 * MONTHS
    smooth = clock.step_days < LONGEST_MONTH_DAYS and not is_monthly(clock.step_days)
    before, fraction = np.divmod(position - 0.5 if smooth else np.floor(position), 1)
    shares[dated, before.astype(int) % MONTHS] = 1 - fraction
    shares[dated, (before.astype(int) + 1) % MONTHS] = fraction
    shares[~dated, MONTHS] = 1
    return shares


def _monthly_medians(block: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray]:
    monthly = np.column_stack([row_quantiles(block[:, group], 0.5) for group in groups])
    overall = row_quantiles(block, 0.5)
    return (np.column_stack([_bridged(monthly, overall), overall]).astype(np.float32),)


def _bridged(monthly: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """A month that was never seen takes the mean of the nearest that were."""
    for _ in range(MONTHS // 2):
        if not np.isnan(monthly).any():
            break
        before, after = np.roll(monthly, 1, axis=1), np.roll(monthly, -1, axis=1)
        monthly = np.where(np.isnan(monthly), (np.fmin(before, after) + np.fmax(before, after)) / 2, monthly)
    return np.where(np.isnan(monthly), overall[:, None], monthly)
