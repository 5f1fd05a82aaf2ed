"""Averaging frequent readings to the time step that a design was learnt on."""

import warnings

import numpy as np
import pandas as pd

from moorage.field.clock import DAYS_IN_YEAR
from moorage.field.times import show_time

DAY_SECONDS = 86400
FINER = 0.75  # readings whose usual step is below this share of the design's are averaged
SPIKE = 8.0  # a spike is this many upper-quartile deviations from its period's median
COVERED = 0.25  # readings that span less than this share of a period do not stand for its mean


def average_to_step(
    values: np.ndarray, times: np.ndarray, trained: np.ndarray, step_days: float, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A mean for each of the design's periods that has readings, stamped as the training record is.

    `times` are sorted dates, and `trained` are the training record's. Readings that are not finer than it
    come back as they are. `spread` is each column's natural variability: no smaller deviation is a spike.
    """
    if len(times) < 2 or not np.median(_days(np.diff(times))) < FINER * step_days:
        return values, times
    months = round(step_days * 12 / DAYS_IN_YEAR)
    if months and abs(step_days / (months * DAYS_IN_YEAR / 12) - 1) < 0.06:
        periods, stamps = _by_months(times, trained, months)
    else:
        periods, stamps = _by_days(times, trained)
    if len(stamps) == len(times):
        return values, times
    days = _days(times - times[0])
    # A logger that speeds up for a storm must not make the storm its month.
    steps = pd.Series(np.diff(days, append=np.nan)).rolling(15, center=True, min_periods=1).median()
    kept = _without_spikes(values, periods, spread)
    weights = steps.to_numpy()[:, None] * ~np.isnan(kept)
    sums, totals = (pd.DataFrame(part).groupby(periods).sum() for part in (kept * weights, weights))
    means = (sums / totals).to_numpy(copy=True)

    brief = _spans(days, ~np.isnan(values), periods) < COVERED * step_days
    if not brief.any():
        return means, stamps
    listed = ", ".join(show_time(stamp) for stamp in stamps[brief.any(axis=1)][:5])
    problem = f"some readings span under a quarter of the design's time step (at {listed})"
    if not (usable := ~brief & ~np.isnan(means)).any():
        warnings.warn(f"{problem}; there are no others, so they stand for the whole step", stacklevel=5)
        return means, stamps
    warnings.warn(f"{problem}, and are left out", stacklevel=5)
    reached = usable.any(axis=1) | ~brief.any(axis=1)
    return np.where(usable, means, np.nan)[reached], stamps[reached]


def _spans(days: np.ndarray, known: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """(period, sensor): from its first reading to one usual step past its last; NaN if unknown."""
    read = pd.DataFrame(np.where(known, days[:, None], np.nan))
    usual = (read - read.ffill().shift()).median()
    return (read.groupby(periods).max() - read.groupby(periods).min() + usual).to_numpy()


def _without_spikes(values: np.ndarray, periods: np.ndarray, spread: np.ndarray) -> np.ndarray:
    deviation = pd.DataFrame(
        np.abs(values - pd.DataFrame(values).groupby(periods).transform("median").to_numpy())
    )
    in_period = deviation.groupby(periods).transform("median").to_numpy()
    usual = np.fmax(in_period, deviation.quantile(0.75, interpolation="lower").to_numpy())
    return np.where(deviation > np.fmax(SPIKE * usual, spread), np.nan, values)


def _by_months(times: np.ndarray, trained: np.ndarray, months: int) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's period, and each period's stamp, for a step of whole months."""
    month, (own_month,) = _month_numbers(times), _month_numbers(trained[-1:])
    day = np.median(_days(trained[-48:] - _month_starts(_month_numbers(trained[-48:]), trained)))
    # A mean over several months is stamped in its first, middle or last; years run from January.
    lead = own_month % 12 if months % 12 == 0 else 0 if day < 1 else months - 1 if day >= 27 else months // 2
    periods = (month - (own_month - lead)) // months
    stamped = np.unique(periods) * months + own_month
    starts, ends = _month_starts(stamped, times), _month_starts(stamped + 1, times)
    last_day = _days(ends - starts) - 1
    return periods, _later(starts, last_day + day % 1 if day >= 27 else np.full(len(starts), day))


def _by_days(times: np.ndarray, trained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for any other step. Periods start at midnight, or at the stamp if they are under a day."""
    step = np.round(np.median(_days(np.diff(trained))) * DAY_SECONDS)
    month = _month_numbers(trained[-1:])
    stamp = np.round(_days(trained[-1:] - _month_starts(month, trained)) * DAY_SECONDS)
    start = stamp - stamp % DAY_SECONDS if step >= DAY_SECONDS else stamp
    origin = _month_starts(month, times)
    periods = (np.round(_days(times - origin) * DAY_SECONDS) - start) // step
    return periods, _later(origin, (np.unique(periods) * step + stamp) / DAY_SECONDS)


def _days(spans: np.ndarray) -> np.ndarray:
    return spans.astype("timedelta64[us]") / np.timedelta64(1, "D")


def _later(dates: np.ndarray, days: np.ndarray) -> np.ndarray:
    spans = np.round(days * DAY_SECONDS).astype("timedelta64[s]")
    return dates + (spans if dates.dtype.kind == "M" else spans.astype(object))


def _month_numbers(times: np.ndarray) -> np.ndarray:
    """Months since January 1970."""
    if times.dtype.kind == "M":
        return times.astype("datetime64[M]").astype(np.int64)
    return np.array([(time.year - 1970) * 12 + time.month - 1 for time in times])


def _month_starts(months: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The first moment of each month, in the calendar of `like`."""
    if like.dtype.kind == "M":
        return months.astype("datetime64[M]").astype(np.result_type(like.dtype, "datetime64[s]"))
    midnight = like[0].replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return np.array(
        [midnight.replace(year=1970 + month // 12, month=month % 12 + 1) for month in months.tolist()]
    )
