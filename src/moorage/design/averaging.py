"""Averaging frequent readings to the time step that a design was learnt on."""

import warnings

import numpy as np
import pandas as pd

from moorage.field.clock import DAYS_IN_YEAR
from moorage.field.times import show_time

DAY_SECONDS = 86400
FINER = 0.75  # readings whose usual step is below this share of the design's are averaged
SPIKE = 8.0  # a spike is this many median deviations from its period's median
SPIKE_SPREADS = 2.0  # and this many standard deviations of the whole record
COVERED = 0.25  # for a model with no error bars, readings that span less of a period do not stand for it
PARTS = 6  # of a period, each about as long as the weather lasts
USUAL_DAYS = (1, 14, 15, 16, 17, 28, 29, 30, 31)  # on which a month's mean is stamped


def average_to_step(
    values: np.ndarray,
    times: np.ndarray,
    trained: np.ndarray,
    step_days: float,
    spread: np.ndarray,
    within: np.ndarray | None = None,
    declared_days: float | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mean for each of the design's periods that has readings, its stamp, and its sampling error.

    `times` are sorted dates, and `trained` are the training record's. Readings that are not finer than it
    come back as they are. `spread` is each column's natural variability: no smaller deviation is a spike.
    `within` is the variability to assume inside a period; None for a model that cannot use an error.
    """
    own_days = _own_step(times, trained, step_days, declared_days)
    as_they_are = values, times, np.zeros(values.shape)
    if not days_of(np.diff(times)).min(initial=min(own_days, step_days)) < FINER * step_days:
        return as_they_are
    months = whole_months(step_days)
    periods, stamps = _by_months(times, trained, months) if months else _by_days(times, trained)
    if len(stamps) == len(times) and not own_days < FINER * step_days:
        return as_they_are
    if not months and step_days > 1.5 and not _usual_day(trained[-1:]) % 1:
        warnings.warn(
            f"each map is of the {step_days:.0f} days that start at its time; if the training record was "
            "stamped at the middle or end of its periods, average the readings in that way first",
            stacklevel=6,
        )
    days = days_of(times - times[0])
    # A logger that speeds up for a storm must not make the storm its month.
    gaps = pd.Series(np.diff(days, prepend=-own_days)).rolling(15, min_periods=1).median().to_numpy()
    lasting = np.minimum(gaps, step_days / 2 if len(stamps) < len(times) else own_days)
    kept = _without_spikes(values, periods, spread)
    present = ~np.isnan(kept)
    weights = lasting[:, None] * present
    starts = np.flatnonzero(np.diff(periods, prepend=periods[0] - 1))
    period = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(periods)))

    def total(by_reading: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.nan_to_num(by_reading.astype(float)), starts)

    with np.errstate(invalid="ignore"):
        means = total(kept * weights) / total(weights)
        variances = total((kept - means[period]) ** 2 * weights) / total(weights)
    part = ((days - days[starts][period]) * PARTS / step_days).astype(int).clip(max=PARTS - 1)
    # A reading that stands for a week reaches beyond its own part.
    covered = (total(weights) / step_days).clip(max=1)
    if not declared_days:
        alone = present & (total(present) == 1)[period] & _by_convention(times, trained, step_days)[:, None]
        covered[total(_in_runs(alone, present, days / step_days)) > 0] = 1
    reached = np.maximum(
        sum(total(present & (part == at)[:, None]) > 0 for at in range(PARTS)) / PARTS, covered
    )
    if within is None:
        means, stamps = _without_brief(means, stamps, (reached < COVERED) & ~np.isnan(means))
        return means, stamps, np.zeros(means.shape)

    # The variability inside a period is learnt from earlier periods alone, so that real time stays causal.
    whole = reached > 0.5
    inside = (np.cumsum(np.where(whole, variances, 0), axis=0) + within**2) / (np.cumsum(whole, axis=0) + 1)
    missed = np.maximum((1 - reached) ** 2, (1 - covered) / total(present).clip(1))
    return means, stamps, np.sqrt(inside * missed) * (covered < 0.9)


def whole_months(step_days: float) -> int:
    """How many months a step is; 0 if it is no whole number of them."""
    months = round(step_days * 12 / DAYS_IN_YEAR)
    return months if months and abs(step_days / (months * DAYS_IN_YEAR / 12) - 1) < 0.06 else 0


def later_stamps(times: np.ndarray, step_days: float, count: int) -> np.ndarray:
    """The `count` time steps that follow `times`, stamped as they are."""
    ahead = np.arange(1, count + 1)
    if not (months := whole_months(step_days)):
        # A step learnt from decimal years is a little off a whole number of minutes, or of days.
        step = round(step_days) if abs(step_days - round(step_days)) < 0.01 * step_days else step_days
        return _later(times[-1:], ahead * round(step * 1440) / 1440 if step * 1440 > 1 else ahead * step)
    return _stamps_in(_month_numbers(times[-1:]) + months * ahead, _usual_day(times), times)


def _own_step(times: np.ndarray, trained: np.ndarray, step_days: float, declared: float | None) -> float:
    """The days that each reading stands for."""
    usual = float(np.median(days_of(np.diff(times)))) if len(times) > 1 else np.inf
    if declared or usual < FINER * step_days or whole_months(step_days) != 1:
        return declared or usual
    alike = len(times) > 1 and np.ptp(_day_of_month(times)) <= 2
    return step_days if alike or _by_convention(times, trained, step_days).all() else 1.0


def _by_convention(times: np.ndarray, trained: np.ndarray, step_days: float) -> np.ndarray:
    """Which stamps may be a step's. A ship's visits fall on any day, but a month's mean does not."""
    if whole_months(step_days) != 1:
        return np.ones(len(times), bool)
    return np.isin(_day_of_month(times), (*USUAL_DAYS, np.floor(_usual_day(trained)) + 1))


def _in_runs(alone: np.ndarray, present: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The `alone` readings that are a step or more from another such, with no reading between.

    They are means for the design's own step, which may stand before, after or beside a logger's readings.
    """
    found = np.zeros(alone.shape, bool)
    for column in np.flatnonzero(alone.sum(axis=0) > 1):
        rows = np.flatnonzero(present[:, column])
        pairs = alone[rows[:-1], column] & alone[rows[1:], column] & (np.diff(steps[rows]) >= FINER)
        found[rows[:-1][pairs], column] = found[rows[1:][pairs], column] = True
    return found


def _day_of_month(times: np.ndarray) -> np.ndarray:
    return np.floor(days_of(times - _month_starts(_month_numbers(times), times))) + 1


def _without_brief(means: np.ndarray, stamps: np.ndarray, brief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not brief.any():
        return means, stamps
    listed = ", ".join(show_time(stamp) for stamp in stamps[brief.any(axis=1)][:5])
    problem = f"some readings span under a quarter of the design's time step (at {listed})"
    if not (usable := ~brief & ~np.isnan(means)).any():
        warnings.warn(f"{problem}; there are no others, so they stand for the whole step", stacklevel=7)
        return means, stamps
    warnings.warn(f"{problem}, and are left out", stacklevel=7)
    reached = usable.any(axis=1) | ~brief.any(axis=1)
    return np.where(usable, means, np.nan)[reached], stamps[reached]


def _without_spikes(values: np.ndarray, periods: np.ndarray, spread: np.ndarray) -> np.ndarray:
    deviation = pd.DataFrame(
        np.abs(values - pd.DataFrame(values).groupby(periods).transform("median").to_numpy())
    )
    usual = deviation.groupby(periods).transform("median").to_numpy()
    return np.where(deviation > np.fmax(SPIKE * usual, SPIKE_SPREADS * spread), np.nan, values)


def _by_months(times: np.ndarray, trained: np.ndarray, months: int) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's period, and each period's stamp, for a step of whole months."""
    month, (own_month,) = _month_numbers(times), _month_numbers(trained[-1:])
    day = _usual_day(trained)
    # A mean over several months is stamped in its first, middle or last; years run from January.
    lead = own_month % 12 if months % 12 == 0 else 0 if day < 1 else months - 1 if day >= 27 else months // 2
    periods = (month - (own_month - lead)) // months
    return periods, _stamps_in(np.unique(periods) * months + own_month, day, times)


def _usual_day(times: np.ndarray) -> float:
    """How many days into their months recent `times` are stamped."""
    return float(np.median(days_of(times[-48:] - _month_starts(_month_numbers(times[-48:]), times))))


def _stamps_in(months: np.ndarray, day: float, like: np.ndarray) -> np.ndarray:
    """That many days into each month; or on its last day, if `day` is near a month's end."""
    starts, ends = _month_starts(months, like), _month_starts(months + 1, like)
    return _later(starts, days_of(ends - starts) - 1 + day % 1 if day >= 27 else np.full(len(starts), day))


def _by_days(times: np.ndarray, trained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for any other step. A period starts at its stamp, unless that is within a day.

    Periods of whole days start at midnight, so such a stamp can only be their middle.
    """
    step = np.round(np.median(days_of(np.diff(trained))) * DAY_SECONDS)
    month = _month_numbers(trained[-1:])
    stamp = np.round(days_of(trained[-1:] - _month_starts(month, trained)) * DAY_SECONDS)
    start = stamp
    if step >= DAY_SECONDS and stamp % DAY_SECONDS:
        start = (stamp - (step - DAY_SECONDS) / 2) // DAY_SECONDS * DAY_SECONDS
    origin = _month_starts(month, times)
    periods = (np.round(days_of(times - origin) * DAY_SECONDS) - start) // step
    return periods, _later(origin, (np.unique(periods) * step + stamp) / DAY_SECONDS)


def days_of(spans: np.ndarray) -> np.ndarray:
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
