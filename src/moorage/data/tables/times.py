"""A table's times, from one column or several."""

import re

import pandas as pd

from moorage.data.tables.cells import is_number
from moorage.data.tables.heading import Heading
from moorage.errors import InputError
from moorage.field.dates import looks_dated, parse_dates
from moorage.field.times import decode_times

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg|min|max|count|std)\b.*", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d\d.*")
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
    if times.dtype.kind == "O":
        import xarray as xr

        return body, xr.CFTimeIndex(times, name=name)
    return body, pd.DatetimeIndex(times, name=name)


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
    if times.dtype.kind in "iuf" and 6e8 < times.min() <= times.max() < 4e9:  # seconds since 1970
        times = pd.to_datetime(times, unit="s").to_numpy()
    return body, pd.Index(times, name="time" if stated else name)
