"""A table's times, from one column or several."""

import re

import numpy as np
import pandas as pd

from moorage.data.tables.cells import is_number
from moorage.data.tables.heading import Heading
from moorage.errors import InputError
from moorage.field.times import decode_times
from moorage.field.times.text import looks_dated, parse_dates

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg|min|max|count|std)\b.*", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d\d.*")
# Abbreviations that name one zone only: CST, IST and BST do not.
_ZONE_HOURS = {
    "HST": -10,
    "AKST": -9,
    "AKDT": -8,
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "EST": -5,
    "EDT": -4,
}
_ZONE_HOURS |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "AWST": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def take_times(body: pd.DataFrame, heading: Heading, calendar: str | None) -> tuple[pd.DataFrame, pd.Index]:
    """The rows of data without their time columns, and their times. `body` is indexed by line."""
    body = body[body.notna().any(axis=1)]
    if heading.time is not None:
        texts = pd.Series([_stripped(cell) for cell in body[heading.time].tolist()], body.index, dtype=object)
        body = body.drop(columns=heading.time).drop(_footnotes(texts, body))
    if not len(body):
        raise InputError("the table has a header but no rows of data; export it again")
    if heading.time is None:
        return body, pd.RangeIndex(len(body))
    texts, name = texts[body.index], dict(enumerate(heading.names)).get(heading.time) or "time"
    if (texts == "").any():
        raise InputError(f"line {(texts == '').idxmax()} has values but no time; give it one, or delete it")
    if is_number(texts.iloc[0]):
        return _numbered_times(body, texts, heading, name)

    clocks = [column for column, first in body.iloc[0].items() if _CLOCK.fullmatch(str(first))]
    if clocks:  # the time of day has a column of its own
        texts, body = (
            texts + " " + body[clocks[0]].map(_stripped).astype(object),
            body.drop(columns=clocks[0]),
        )
    elif not texts.str.contains(":", regex=False).any():
        texts += _time_of_day(body, heading)
    times = parse_dates(texts, calendar, name)
    if times.dtype.kind == "M" and not re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?\d*)$", texts.iloc[0]):
        times = _in_utc(
            times,
            " ".join(
                heading.names[column] for column in (heading.time, *clocks[:1]) if column < len(heading.names)
            ),
        )
    if times.dtype.kind == "O":
        import xarray as xr

        return body, xr.CFTimeIndex(times, name=name)
    return body, pd.DatetimeIndex(times, name=name)


def _in_utc(times: np.ndarray, heading: str) -> np.ndarray:
    """Local times in UTC, by a zone in their heading. Local midnights stand for their days, and stay."""
    if (times == times.astype("datetime64[D]")).all():
        return times
    if offset := re.search(r"(?:GMT|UTC) ?([+−-])(\d\d?):?(\d\d)?", heading):
        minutes = (60 * int(offset[2]) + int(offset[3] or 0)) * (1 if offset[1] == "+" else -1)
        return times - np.timedelta64(minutes, "m")
    if place := re.search(
        r"\b(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[\w/]+", heading
    ):
        try:
            local = pd.DatetimeIndex(times).tz_localize(place[0], ambiguous="infer")
        except (ValueError, KeyError) as error:
            raise InputError(
                f"the times do not fit the zone {place[0]} ({error}); write them in UTC"
            ) from error
        return local.tz_convert(None).to_numpy()
    if (short := re.search(r"(?<![A-Za-z])(?!GMT)[A-Z]{1,2}[SDE]T(?![A-Za-z])", heading)) is None:
        return times
    if short[0] not in _ZONE_HOURS:
        raise InputError(
            f"the time zone {short[0]} may be one of several; "
            "write its offset in the heading, as in 'time (UTC-06:00)'"
        )
    return times - np.timedelta64(_ZONE_HOURS[short[0]], "h")


def _time_of_day(body: pd.DataFrame, heading: Heading) -> pd.Series | str:
    """From columns of whole hours and minutes, as text to follow a date."""
    columns = {name.lower(): body[i] for i, name in enumerate(heading.names) if i in body}
    if "hour" not in columns:
        return ""
    pairs = zip(columns["hour"], columns.get("minute", [0] * len(body)), strict=True)
    texts = [f" {hour}:{minute}".replace(".0", "") for hour, minute in pairs]
    return pd.Series([re.sub(r"\b(\d)\b", r"0\1", text) for text in texts], body.index, dtype=object)


def _stripped(cell: object) -> str:
    return cell.strip() if isinstance(cell, str) else ""


def _footnotes(texts: pd.Series, body: pd.DataFrame) -> list[int]:
    """The lines that hold a total, a remark or a repeated header, and not a snapshot."""
    odd = texts[[not text[:1].isdigit() for text in texts.tolist()]]
    odd = odd[[not looks_dated(text) and not is_number(text) for text in odd.tolist()]]
    return [
        line
        for (line, text), row in zip(odd.items(), body.loc[odd.index].to_numpy(object), strict=True)
        if _SUMMARY.fullmatch(text) or not any(is_number(str(cell)) for cell in row)
    ]


def _numbered_times(
    body: pd.DataFrame, texts: pd.Series, heading: Heading, name: str
) -> tuple[pd.DataFrame, pd.Index]:
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    if numbers.hasnans:
        line = numbers.isna().idxmax()
        raise InputError(f"'{texts[line]}' on line {line} is not a time like the others; correct it")
    if (numbers % 1 == 0).all():
        numbers = numbers.astype("int64")
    parts = {title.lower(): i for i, title in enumerate(heading.names) if title.lower() in _DATE_PARTS}
    if {"year", "month"} <= parts.keys():
        columns = {part: numbers if i == heading.time else body[i] for part, i in parts.items()}
        dates = pd.to_datetime(pd.DataFrame({"day": 1, **columns}), errors="coerce")
        if dates.hasnans:
            line = dates.isna().idxmax()
            raise InputError(f"the {', '.join(parts)} on line {line} make no date; correct them")
        return body.drop(columns=list(parts.values()), errors="ignore"), pd.DatetimeIndex(dates, name="time")
    stated = re.search(r"[a-z]+ since [^\])]+", name)  # as in "time (days since 1950-01-01)"
    times = decode_times(numbers.to_numpy(), {"units": stated[0] if stated else ""})
    if (
        times.dtype.kind in "iuf"
        and 20_000 < times.min() <= times.max() < 60_000
        and re.search("time|date", name.lower())
    ):
        raise InputError(
            f"times such as {times[0]} look like a spreadsheet's serial dates; write them as YYYY-MM-DD, "
            "or name the column 'step' if they only count"
        )
    if times.dtype.kind in "iuf" and 6e8 < times.min() <= times.max() < 4e9:  # seconds since 1970
        times = pd.to_datetime(times, unit="s").to_numpy()
    return body, pd.Index(times, name="time" if stated else name)
