"""Time axes: numbers to dates, their order, and their repeats."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from moorage.errors import InputError

# As Ferret, GFDL's models and the IRI's library spell them.
_CALENDARS = {"360": "360_day", "thirty_day_months": "360_day", "360d": "360_day", "365": "noleap"}
_CALENDARS |= {
    "no_leap": "noleap",
    "365_days": "noleap",
    "366": "all_leap",
    "none": "standard",
    "": "standard",
}
_MONTHS_SINCE = re.compile(r"(month|year)s? since (\d+)(?:-(\d+))?(?:-(\d+))?", re.IGNORECASE)
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMED_ORIGIN = re.compile(rf"(\d\d?)[- ]({'|'.join(_MONTH_NAMES)})[a-z]*[- ](\d{{1,4}})", re.IGNORECASE)
_JULIAN_DAY_OF_1970 = 2440588  # in PMEL's EPIC convention, whose days start at midnight


def is_julian_day(attrs: Mapping[str, Any]) -> bool:
    return str(attrs.get("units", "")).lower().strip() == "true julian day"


def decode_times(values: np.ndarray, attrs: Mapping[str, Any]) -> np.ndarray:
    """Dates, where CF units or the digits themselves (YYYYMM, YYYYMMDD) give them; else `values`."""
    if values.dtype.kind not in "fiu" or not values.size:
        return values
    units = str(attrs.get("units", "")).strip()
    if " since " not in units.lower() and not is_julian_day(attrs):
        return _from_digits(np.floor(values) if " as %Y" in units else values)
    if not np.isfinite(values).all():
        raise InputError("the time axis has missing values; drop those snapshots")
    if is_julian_day(attrs):
        milliseconds = np.round((values.astype(float) - _JULIAN_DAY_OF_1970) * 86_400_000)
        return milliseconds.astype(np.int64).astype("datetime64[ms]").astype("datetime64[ns]")
    calendar = str(attrs.get("calendar", attrs.get("calendar_type", "standard"))).lower().strip()
    calendar = _CALENDARS.get(calendar, calendar)
    step, origin = re.split(" since ", units, maxsplit=1, flags=re.IGNORECASE)
    origin = _NAMED_ORIGIN.sub(
        lambda m: f"{int(m[3]):04}-{_MONTH_NAMES.index(m[2].lower()) + 1}-{m[1]}", origin
    )
    if step.lower() in ("week", "weeks"):
        step, values = "days", values * 7.0
    units = f"{step.lower()} since {origin.strip()}"
    if (match := _MONTHS_SINCE.match(units)) and (calendar != "360_day" or match[1] == "year"):
        first = (max(int(match[2]), 1) - 1970) * 12 + int(match[3] or 1) - 1
        months = first + values.astype(float) * (12 if match[1] == "year" else 1)
        return _from_months(months, first_day=int(match[4] or 1))
    if re.match(r"0+-", origin) and calendar in ("standard", "gregorian", "julian"):
        calendar = "proleptic_gregorian"  # which has the year 0 that climatologies and MATLAB count from

    import xarray as xr

    encoded = xr.Variable("time", values, {"units": units, "calendar": calendar})
    try:
        with warnings.catch_warnings(action="ignore"):  # that it falls back on cftime
            return xr.coders.CFDatetimeCoder().decode(encoded).values
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"times in '{units}' ({calendar} calendar) are not dates; correct the time axis's units"
        ) from error


def from_parts(year: np.ndarray, month: np.ndarray, day: Any, *clock: Any) -> np.ndarray:
    """Dates from whole numbers, and any of hours, minutes and seconds. NaT where they make none."""
    seconds = sum(part * size for part, size in zip(clock, (3600, 60, 1), strict=False))
    whole = (
        np.isfinite(year + month + day + seconds) & (month >= 1) & (month <= 12) & (abs(year - 1970) < 290)
    )
    months = np.where(whole, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    days = months + np.where(whole, day - 1, 0).astype(np.int64).astype("timedelta64[D]")
    whole &= (days.astype("datetime64[M]") == months) & (seconds >= 0) & (seconds <= 86400)
    dates = days + np.where(whole, seconds * 1e9, 0).astype(np.int64).astype("timedelta64[ns]")
    return np.where(whole, dates, np.datetime64("NaT"))


def are_years(times: np.ndarray) -> bool:
    return times.dtype.kind in "fiu" and times.size > 0 and bool(times.min() >= 1500 and times.max() <= 2500)


def as_dates(times: np.ndarray) -> np.ndarray:
    """Whole or decimal years as dates; any other times as they are."""
    return _from_months((times.astype(float) - 1970) * 12) if are_years(times) else times


def time_order(times: np.ndarray, what: str = "the field") -> np.ndarray | None:
    """The indices that sort `times`, or None if they are sorted. Repeated or missing times are an error."""
    if pd.isna(times).any():
        raise InputError(f"some times are missing in {what}; give each snapshot a time, or drop it")
    try:
        if (times[1:] > times[:-1]).all():
            return None
        order = np.argsort(times, kind="stable")
    except TypeError as error:
        raise InputError(f"the times in {what} mix calendars; convert them to one") from error
    ordered = times[order]
    repeated = pd.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    if repeated.size:
        raise InputError(f"duplicate times in {what}: {list_times(repeated)}; give each row its own time")
    return order


def list_times(times: np.ndarray) -> str:
    return ", ".join(map(show_time, times[:5])) + (f" and {len(times) - 5:,} more" if len(times) > 5 else "")


def show_time(time: Any) -> str:
    return str(pd.Timestamp(time) if isinstance(time, np.datetime64) else time).removesuffix(" 00:00:00")


def _from_digits(values: np.ndarray) -> np.ndarray:
    for layout, scale in (("%Y%m", 1e2), ("%Y%m%d", 1e4), ("%Y%m%d%H", 1e6), ("%Y%m%d%H%M", 1e8)):
        if 1700 * scale < values.min() and values.max() < 2260 * scale and not (values % 1).any():
            dates = pd.to_datetime(values.astype(np.int64).astype(str), format=layout, errors="coerce")
            return values if dates.hasnans else dates.to_numpy("datetime64[ns]")
    return values


def _from_months(months: np.ndarray, first_day: int = 1) -> np.ndarray:
    """Dates from months since January 1970. A fraction is that share of its month."""
    whole = np.floor(months + 1e-3)  # a twelfth of a year is seldom stored exactly
    start = whole.astype(np.int64).astype("datetime64[M]")
    length = ((start + 1).astype("datetime64[D]") - start.astype("datetime64[D]")).astype(float)
    days = np.minimum(first_day - 1, length - 1) + (months - whole).clip(0) * length
    dates = start.astype("datetime64[s]") + np.round(days * 24).astype("timedelta64[h]")
    in_nanosecond_range = np.abs(months).max() < 280 * 12
    return dates.astype("datetime64[ns]") if in_nanosecond_range else dates
