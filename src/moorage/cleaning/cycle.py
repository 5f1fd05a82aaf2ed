"""What the calendar can say about a record: its yearly and daily cycles, its trend, and its seasons."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.field.clock import DAYS_IN_YEAR, Clock

SEASONS = 6


@dataclass(frozen=True)
class Cycle:
    yearly: int  # harmonics of the year
    daily: int  # harmonics of the day
    start: float  # of the record, in years; NaN when undated
    end: float

    @classmethod
    def of(cls, clock: Clock) -> Cycle:
        """The harmonics that a record is long and fine enough to show."""
        if not clock.dated or not clock.step_days > 0:
            return cls(0, 0, np.nan, np.nan)
        start, end = float(clock.years.min()), float(clock.years.max())
        days = (end - start) * DAYS_IN_YEAR + clock.step_days

        def orders(period: float, most: int) -> int:
            return min(most, int(period / clock.step_days / 2 + 0.05)) if days > 1.4 * period else 0

        return cls(orders(DAYS_IN_YEAR, 6), orders(1, 4), start, end)

    @property
    def orders(self) -> np.ndarray:
        """The order of each column of `harmonics`."""
        return np.tile(np.r_[1 : self.yearly + 1, 1 : self.daily + 1], 2)

    def harmonics(self, clock: Clock) -> np.ndarray:
        turns = np.hstack(
            [
                np.outer(clock.years % 1, np.r_[1 : self.yearly + 1]),
                np.outer(clock.day_phase, np.r_[1 : self.daily + 1]),
            ]
        )
        return np.nan_to_num(np.hstack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]))

    def progress(self, clock: Clock) -> np.ndarray:
        """From -1 at the record's start to 1 at its end, and no further: a trend is never extrapolated."""
        return np.nan_to_num(2 * (clock.years - self.start) / (self.end - self.start) - 1).clip(-1, 1)

    def terms(self, clock: Clock) -> np.ndarray:
        """The regressors of the mean: a constant, the trend, and the harmonics."""
        return np.column_stack([np.ones(len(clock)), self.progress(clock), self.harmonics(clock)])

    def damping(self, steps: int, step_days: float) -> np.ndarray:
        """The share of each of `terms` that is left in a mean over `steps` steps."""
        turns = step_days * np.r_[np.r_[1 : self.yearly + 1] / DAYS_IN_YEAR, 1 : self.daily + 1]
        return np.r_[1, 1, np.tile(np.sinc(steps * turns) / np.sinc(turns), 2)]

    @property
    def seasons(self) -> int:
        return SEASONS if self.yearly or self.daily else 1

    def season(self, clock: Clock) -> np.ndarray:
        """The part of the year; or of the day, for a record too short to show years."""
        phase = clock.years % 1 if self.yearly else clock.day_phase
        return (np.nan_to_num(phase) * self.seasons).astype(int) % self.seasons
