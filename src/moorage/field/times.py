"""Time axes: numbers to dates, their order, and their repeats."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from moorage.errors import InputError

_CALENDARS = {"360": "360_day", "365": "noleap", "366": "all_leap", "no_leap": "noleap"}
_MONTHS_SINCE = re.compile(r"(month|year)s? since (\d+)(?:-(\d+))?(?:-(\d+))?", re.IGNORECASE)


def decode_times(values: np.ndarray, attrs: Mapping[str, Any]) -> np.ndarray:
    """Dates, where CF units or the digits themselves (YYYYMM, YYYYMMDD) give them; else `values`."""
    if values.dtype.kind not in "fiu" or not values.size:
        return values
    units = str(attrs.get("units", "")).strip()
    if " since " not in units.lower():
        return _from_digits(np.floor(values) if " as %Y" in units else values)
    calendar = str(attrs.get("calendar", "standard")).lower()
    calendar = _CALENDARS.get(calendar, calendar)
    if not np.isfinite(values).all():
        raise InputError("the time axis has missing values; drop those snapshots")
    if (match := _MONTHS_SINCE.match(units)) and (calendar != "360_day" or match[1].lower() == "year"):
        first = (int(match[2]) - 1970) * 12 + int(match[3] or 1) - 1
        months = first + values.astype(float) * (12 if match[1].lower() == "year" else 1)
        return _from_months(months, first_day=int(match[4] or 1))

    import xarray as xr

    encoded = xr.Variable("time", values, {"units": units, "calendar": calendar})
    try:
        with warnings.catch_warnings(action="ignore"):  # that it falls back on cftime
            return xr.coders.CFDatetimeCoder().decode(encoded).values
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"times in '{units}' ({calendar} calendar) are not dates; correct the time axis's units"
        ) from error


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
        more = f" and {repeated.size - 5} more" if repeated.size > 5 else ""
        listed = ", ".join(show_time(time) for time in repeated[:5])
        raise InputError(f"duplicate times in {what}: {listed}{more}; keep one of each")
    return order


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
