"""Dates written as text."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from moorage.errors import InputError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOOKS_DATED = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(\D.*)?|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}|\d{{8}}[T ]\d.*"
    rf"|(\w+,? )?(\d\d?(st|nd|rd|th|\.)?[- /]?|\d{{4}}[- /])?{_MONTH}([- /,]*\d.*)|\d{{4}}[- ]{_MONTH}",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)(?!\d)")
_ISO = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?)?")
_ZONED_MIDNIGHT = re.compile(r"[T ]00:00(:00(\.0+)?)? ?[+-]\d\d(:?\d\d)?$")
_WAY_OUT = "write dates as YYYY-MM-DD"


def looks_dated(cell: str) -> bool:
    return bool(_LOOKS_DATED.fullmatch(cell))


def dates_if_any(labels: np.ndarray) -> np.ndarray:
    """Labels as dates if they all look like dates; else as they are."""
    texts = pd.Series([str(label) for label in labels], dtype=object)
    return parse_dates(texts) if texts.map(looks_dated).all() else labels


def parse_dates(texts: pd.Series, calendar: str | None = None, heading: str = "") -> np.ndarray:
    """Dates in UTC, unless all are local midnights, which stand for their days.

    `texts` is indexed by line. `calendar` is a model calendar that the dates may be in.
    """
    if calendar is not None and (dates := _in_calendar(texts, calendar)) is not None:
        return dates
    if re.match(r"\d\d-\d\d?-\d\d(?!\d)", texts.iloc[0]):
        raise InputError(f"'{texts.iloc[0]}' is ambiguous: the year may come first or last; {_WAY_OUT}")
    if match := _YEAR_LAST.match(texts.iloc[0]):
        parsed = _year_last(texts, match[1], "%Y" if len(match[2]) == 4 else "%y", heading.lower())
    else:
        parsed = _year_first(texts)
    if not parsed.hasnans:
        if len(texts) > 1 and _ZONED_MIDNIGHT.search(texts.iloc[0]):
            local = texts.str.replace(_ZONED_MIDNIGHT, "", regex=True)
            if not local.str.contains(":").any():  # in UTC, 1 February could fall in January
                return parse_dates(local, heading=heading)
        return parsed.dt.tz_localize(None).to_numpy()
    if (late := texts.str.contains("[T ]24:00")).any():  # some loggers end each day so
        early = parse_dates(texts.str.replace("[T ]24:00", " 00:00", regex=True), heading=heading)
        return early + late.to_numpy() * np.timedelta64(1, "D")
    if any(re.match(r"\d{4}-02-30", text) for text in texts[parsed.isna()]):
        # One 30 February among real dates is a slip; a 360-day record has the 29th too, or only 30ths.
        dates = _in_calendar(texts, "360_day")
        days = set() if dates is None else {(date.month, date.day) for date in dates}
        if dates is not None and ((2, 29) in days or {day for _, day in days} == {30}):
            return dates
    line = parsed.isna().idxmax()
    raise InputError(f"'{texts[line]}' on line {line} is not a date; {_WAY_OUT}")


def _parse(texts: pd.Series, layout: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts, format=layout, errors="coerce", utc=True)


def _year_first(texts: pd.Series) -> pd.Series:
    parsed = _parse(texts, "ISO8601")
    if parsed.hasnans:  # month names, 12-hour clocks, named zones
        rest = texts[parsed.isna()]
        rest = rest[rest.map(looks_dated) & ~rest.str.match(_YEAR_LAST.pattern)]
        # In "Jan-20" the number may be a day or a year.
        rest = rest[rest.str.contains(r"\d{4}|\d\D+\d")]
        with warnings.catch_warnings(action="ignore"):
            layout = guess_datetime_format(rest.iloc[0]) if len(rest) else None
        named = _parse(rest, layout or "mixed")  # one layout is ten times as quick as many
        named = _parse(rest, "mixed") if named.hasnans else named
        parsed = pd.concat([parsed.drop(rest.index), named]).reindex(texts.index)
    return parsed


def _year_last(texts: pd.Series, mark: str, year: str, heading: str) -> pd.Series:
    parts = texts.str.extract(r"([\d/.-]+)[T, ]*(.*)")
    codes, clocks = pd.factorize(parts[1].fillna(""))
    offsets = _parse("2000-01-01 " + pd.Series(clocks, dtype=object), "mixed") - pd.Timestamp(
        "2000", tz="UTC"
    )

    def read(*order: str) -> pd.Series:
        return _parse(parts[0], mark.join(order)) + offsets.to_numpy()[codes]

    day_first, month_first = read("%d", "%m", year), read("%m", "%d", year)
    if re.search("mm.dd.yy", heading):
        return month_first
    best = min(day_first, month_first, key=lambda dates: dates.isna().sum())
    # Nobody puts the month first, or a short year first, between dots.
    settled = mark == "." or re.search("dd.mm.yy", heading)
    if year == "%y" and not settled and not (year_first := read("%y", "%m", "%d")).hasnans:
        if (
            best.hasnans
            or re.search("yy.mm.dd", heading)
            or all(_runs_better(year_first, d) for d in (day_first, month_first))
        ):
            return year_first
        if not best.equals(year_first) and not any(
            _runs_better(d, year_first) for d in (day_first, month_first)
        ):
            raise InputError(f"'{texts.iloc[0]}' is ambiguous: the year may come first or last; {_WAY_OUT}")
    if day_first.isna().sum() != month_first.isna().sum():
        return best
    if settled or day_first.hasnans or day_first.equals(month_first):
        return day_first
    line = (day_first != month_first).idxmax()
    raise InputError(f"'{texts[line]}' on line {line} is ambiguous: day or month may come first; {_WAY_OUT}")


def _runs_better(dates: pd.Series, other: pd.Series) -> bool:
    """Whether the rows settle an order: the other makes no dates, or leaps about where this one runs on."""
    if dates.hasnans or other.hasnans:
        return not dates.hasnans
    steps, others = (own.diff().dropna().dt.total_seconds() / 86400 for own in (dates, other))
    if others.abs().sum() < 5 * steps.abs().sum() or not len(steps):
        return False
    # Days of one month could be one day of several years, unless hours run through them.
    return bool((others.min() < 0 < others.max()) or steps.abs().median() < 1)


def _in_calendar(texts: pd.Series, calendar: str) -> np.ndarray | None:
    import cftime

    matches = [_ISO.fullmatch(text) for text in texts]
    if not all(matches):
        return None
    kind: Any = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    try:
        return np.array(
            [kind(int(m[1]), int(m[2]), int(m[3] or 1), *map(int, m.groups("0")[3:])) for m in matches if m]
        )
    except ValueError:
        return None
