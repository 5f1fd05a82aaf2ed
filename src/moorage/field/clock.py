"""Dates as plain numbers, so that methods need know nothing of calendars."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

DAYS_IN_YEAR = 365.2425


@dataclass(frozen=True)
class Clock:
    """When each snapshot was taken. Undated snapshots have NaN in `years` and `day_phase`."""

    years: np.ndarray  # decimal years; the fraction is the season
    day_phase: np.ndarray  # fraction of the day, 0 to 1
    step_days: float  # the training record's usual step; NaN when undated

    def __len__(self) -> int:
        return len(self.years)

    def __getitem__(self, index: Any) -> Clock:
        return Clock(self.years[index], self.day_phase[index], self.step_days)

    @property
    def dated(self) -> bool:
        return bool(np.isfinite(self.years).all())

    @property
    def steps(self) -> np.ndarray:
        """Each snapshot's number, counting the steps that were skipped. Undated ones follow each other."""
        if not (self.dated and self.step_days > 0):
            return np.arange(len(self))
        gaps = np.diff(self.years, prepend=self.years[:1]) * DAYS_IN_YEAR / self.step_days
        return np.cumsum(np.rint(np.abs(gaps)).clip(1).astype(int)) - 1

    @classmethod
    def undated(cls, count: int) -> Clock:
        return cls(np.full(count, np.nan), np.full(count, np.nan), float("nan"))

    @classmethod
    def monthly(cls, count: int, first_year: int = 2000) -> Clock:
        return cls(first_year + (np.arange(count) + 0.5) / 12, np.zeros(count), DAYS_IN_YEAR / 12)


def is_monthly(step_days: float) -> bool:
    return 27.5 <= step_days <= 31.5


def has_dates(times: np.ndarray) -> bool:
    """Whether `times` holds NumPy or cftime dates, and not counters."""
    return times.dtype.kind == "M" or (times.size > 0 and hasattr(times.flat[0], "calendar"))


def clock_of(times: np.ndarray, step_days: float | None = None) -> Clock:
    """The clock of a time axis. Later data passes the training record's `step_days`."""
    if not has_dates(times):
        return Clock.undated(len(times))
    year, month, days, year_length = _calendar_parts(times)
    years = year + days / year_length
    if step_days is None:
        steps = np.diff(np.unique(years)) * year_length.mean()
        step_days = float(np.median(steps)) if steps.size else float("nan")
    if is_monthly(step_days):
        # Products stamp a monthly mean on the first, middle or last day: all mean the same month.
        years = year + (month - 0.5) / 12
    return Clock(years, days % 1, step_days)


def _calendar_parts(times: np.ndarray) -> tuple[np.ndarray, ...]:
    """Year, month, days since 1 January, and the year's length in days."""
    if times.dtype.kind == "M":
        start, day = times.astype("datetime64[Y]"), np.timedelta64(1, "D")
        month = times.astype("datetime64[M]").astype(int) % 12 + 1
        length = ((start + 1).astype("datetime64[D]") - start.astype("datetime64[D]")) / day
        return start.astype(int) + 1970, month, (times - start) / day, length
    lengths = {"360_day": 360, "noleap": 365, "all_leap": 366}
    parts = [
        (
            t.year,
            t.month,
            t.dayofyr - 1 + (t.hour + t.minute / 60 + t.second / 3600) / 24,
            lengths.get(t.calendar, 365 + (t.replace(month=2, day=1).daysinmonth == 29)),
        )
        for t in times
    ]
    return tuple(np.array(parts, dtype=float).T)
