"""The span of time that each reading stands for: part of a design's step, one step, or a mean of several."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moorage.design.averaging import average_to_step, days_of, later_stamps
from moorage.design.readings import Readings
from moorage.errors import InputError
from moorage.field.clock import DAYS_IN_YEAR, Clock, clock_of, has_dates, is_monthly
from moorage.field.times import are_years, as_dates, show_time
from moorage.gaussian.errors import usual_error
from moorage.gaussian.observations import Array

if TYPE_CHECKING:
    from moorage.design.design import Design

logger = logging.getLogger(__name__)

COARSER = 1.6  # steps; readings that are further apart may be means of several
EVEN = 0.15  # how much the spacing of such means may vary, as a share of it
MEAN_EVIDENCE = (2.0, 0.02)  # the log likelihood by which means must beat snapshots: in all, and a reading
WITHIN_STEP = 0.6  # the variability inside a step, as a share of the anomalies', until readings show it
MOST_FORECAST_STEPS = 100_000


@dataclass(frozen=True)
class Spans:
    """Readings (snapshots, columns), each standing for `steps` of the design's time steps."""

    values: np.ndarray
    times: np.ndarray
    clock: Clock  # of the middle of each span
    steps: int
    sampling_error: np.ndarray  # the standard deviation that a span covered in part adds

    def until(self, end: Any, step_days: float) -> Spans:
        """With empty snapshots up to and including `end`."""
        more = _times_until(self.times, end, self.steps * step_days)
        times = np.concatenate([self.times, more])
        clock = clock_of(times, self.clock.step_days)
        if len(more) and clock.dated:
            clock = replace(
                clock, years=clock.years + (self.clock.years[-1] - clock.years[len(self.times) - 1])
            )
        padding = [(0, len(more)), (0, 0)]
        values = np.pad(self.values, padding, constant_values=np.nan)
        return Spans(values, times, clock, self.steps, np.pad(self.sampling_error, padding))


def spans_of(design: Design, readings: Readings, array: Array | None) -> Spans:
    """`array` is where a Gaussian model is read; other models have no use for a span's length."""
    values, times, step_days, trained = readings.values, readings.times, design.step_days, design.times
    declared = None if readings.bounds is None else _declared_days(readings.bounds)
    if has_dates(trained) and not has_dates(times):
        if not (are_years(times) and (step_days > 0.9 * DAYS_IN_YEAR or not (times % 1).any())):
            raise InputError(
                f"the design needs dates, but the times are numbers such as {show_time(times[0])}; "
                "give a time column of dates, as YYYY-MM-DD"
            )
        times, declared = as_dates(times), DAYS_IN_YEAR
    elif has_dates(times) and are_years(trained) and (np.diff(trained) >= 1).all():
        trained, step_days = as_dates(trained), DAYS_IN_YEAR
    sampling = np.zeros(values.shape)
    if has_dates(trained) and has_dates(times):
        spread = design.usual_readings[1][readings.channel]
        within = None if array is None else WITHIN_STEP * array.anomaly_std()
        values, times, sampling = average_to_step(values, times, trained, step_days, spread, within, declared)
    spans = Spans(values, times, clock_of(times, design.step_days), 1, sampling)
    if array is None or not (spans.clock.dated and design.step_days > 0) or sampling.any():
        return spans
    return _as_means(spans, array, declared, readings.bounds if times is readings.times else None)


def _as_means(snapshots: Spans, array: Array, declared: float | None, bounds: np.ndarray | None) -> Spans:
    """Readings far apart are means if their file says so, or if that fits the climatology better."""
    times, step_days = snapshots.times, snapshots.clock.step_days
    days = declared or _even_spacing(times)
    if not days >= COARSER * step_days:
        return snapshots
    steps = round(days / step_days)
    half = (steps - 1) / 2 * step_days / DAYS_IN_YEAR
    if bounds is not None:
        middles = [clock_of(bounds[:, 0] + (bounds[:, 1] - bounds[:, 0]) / 2, days).years]
    elif is_monthly(days):
        middles = [clock_of(times, days).years]
    elif abs(days / DAYS_IN_YEAR - 1) < EVEN:
        middles = [np.floor(snapshots.clock.years) + 0.5]
    else:  # a mean may be stamped at its start, its middle or its end
        middles = [snapshots.clock.years + shift for shift in (half, 0, -half)]
    means = [
        replace(snapshots, clock=Clock(years, snapshots.clock.day_phase, steps * step_days), steps=steps)
        for years in middles
    ]
    averaged = array.averaged(steps)
    best = max(means, key=lambda spans: _log_likelihood(spans, averaged))
    needed = MEAN_EVIDENCE[0] + MEAN_EVIDENCE[1] * np.isfinite(snapshots.values).sum()
    if not declared and _log_likelihood(best, averaged) < _log_likelihood(snapshots, array) + needed:
        logger.info(
            "readings %d steps apart fit single steps better than means, and are taken as such", steps
        )
        return snapshots
    logger.info("each reading, and so each map, stands for a mean over %d of the design's steps", steps)
    return best


def _even_spacing(times: np.ndarray) -> float:
    """The days between evenly spaced times, of which some may be missing; NaN for any others."""
    if not len(gaps := days_of(np.diff(times))):
        return np.nan
    days = float(np.median(gaps[gaps < (1 + EVEN) * np.quantile(gaps, 0.25, method="lower")]))
    return days if np.mean(np.abs(gaps / days - np.rint(gaps / days).clip(1)) < EVEN) > 0.7 else np.nan


def _log_likelihood(spans: Spans, array: Array) -> float:
    """Under the climatology alone, with heavy tails so that no fault decides."""
    prior = array.prior
    gaussian = prior.transform.forward(spans.values, array.probes.layer)
    anomalies = (gaussian - prior.mean_at(array.operator, spans.clock)) / array.unit(spans.clock)
    variance = array.year_round.diagonal() + usual_error(prior, array.probes) ** 2
    return -float(np.nansum(np.log(variance) / 2 + 3 * np.log1p(anomalies**2 / variance / 5)))


def _declared_days(bounds: np.ndarray) -> float | None:
    return float(np.median(days_of(bounds[:, 1] - bounds[:, 0]))) or None if has_dates(bounds) else None


def _times_until(times: np.ndarray, end: Any, step_days: float) -> np.ndarray:
    """The time steps after `times`, through the whole of the year, month or day that `end` names."""
    dated = has_dates(times)
    try:
        last: Any = pd.Period(str(end)).end_time if dated else float(end)
    except (TypeError, ValueError) as error:
        kind = "a date such as 2010-06" if dated else "a number, as the readings' times are"
        raise InputError(f"until must be {kind}, not {end!r}") from error
    if dated:
        count = (last.year + 1 - clock_of(times[-1:]).years[0]) * (DAYS_IN_YEAR + 1) / step_days + 1
    else:
        step = np.median(np.diff(times)).astype(times.dtype) if len(times) > 1 else 1
        count = (last - times[-1]) // step
    if not count < MOST_FORECAST_STEPS:
        raise InputError(f"until={end} is over {MOST_FORECAST_STEPS:,} time steps past the last reading")
    if times.dtype == "datetime64[ns]" and last.year >= pd.Timestamp.max.year - 1:
        raise InputError(f"until={end} is past the last date that the readings' times can hold")
    if not dated:
        return times[-1] + step * np.arange(1, int(count) + 1)
    more = later_stamps(times, step_days, max(int(count), 0))
    dates = pd.DatetimeIndex(more) if more.dtype.kind == "M" else more
    return more[[date.timetuple()[:6] <= last.timetuple()[:6] for date in dates]]
