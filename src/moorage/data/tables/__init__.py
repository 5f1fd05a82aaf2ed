"""Reading and writing CSV tables: a time column, and a column for each station or sensor."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from moorage.data.request import Request
from moorage.data.series import Series, as_frame, with_gaps_for_fills
from moorage.data.series.joining import join
from moorage.data.sources import PathLike, naming
from moorage.data.tables import cells
from moorage.data.tables.heading import Heading, find_heading
from moorage.data.tables.layouts import series_of
from moorage.data.tables.stated_error import error_line, take_stated_error
from moorage.data.tables.times import take_times
from moorage.data.tables.values import NO_NUMBERS, Table, station_columns, take_values
from moorage.errors import InputError
from moorage.files import atomic_path

HEAD_LINES = 300  # the header is among these
_QUOTED_DATE = re.compile(r"(?m)(^|[,;\t] *)'\d{1,4}[-/.]\d\d?[-/.]\d[^'\n]*' *([,;\t]|$)")
_NA_VALUES = sorted({form for text in cells.MISSING for form in (text, text.upper(), text.title())} | {"NaN"})


def read_table(
    path: PathLike, calendar: str | None = None, fills: bool = True, times_alone: bool = False
) -> pd.DataFrame:
    """A table's numbers, indexed by its times. Stated units stay in the columns' names.

    calendar: a model calendar, such as "360_day", to read the dates in if they all fit it.
    fills: whether 999.9 and its like become NaN.
    times_alone: whether a table may have no column but its times.
    An error that the table states, in a line `# error: 0.02`, goes to `attrs["error"]`.
    """
    with naming(path):
        series = read_stations(Path(path).expanduser(), Request(calendar=calendar, otherwise="all"))
        if not series[0].station and not times_alone:
            raise InputError(NO_NUMBERS)
        series = series if series[0].heading or not series[0].station else join(series)
    return as_frame(with_gaps_for_fills(series) if fills else series)


def read_stations(path: Path, request: Request) -> list[Series]:
    """A table's series, in any of its layouts."""
    return series_of(parse_table(path, request.calendar), path, request)


def parse_table(path: Path, calendar: str | None = None) -> Table:
    """A table's times and its columns of numbers, before anything is made of their names."""
    return parse_text(cells.read_text(path), calendar)


def parse_text(text: str, calendar: str | None = None) -> Table:
    text, error = take_stated_error(text)
    if _QUOTED_DATE.search(text, endpos=20_000):  # some loggers quote with apostrophes
        text = re.sub(r"'([^'\n]*)'", r'"\1"', text)
    separator = cells.find_separator(text)
    head = cells.split_rows(text, separator, HEAD_LINES)
    if not any(head):
        raise InputError("the table has no header and no rows; export it again")
    heading = find_heading(head)
    body, times = take_times(_read_body(text, separator, head, heading), heading, calendar)
    table = take_values(body, times, heading, separator)
    if not table.columns and len(heading.names) > 1:
        raise InputError(NO_NUMBERS)
    return replace(table, error=error)


def write_table(
    table: pd.DataFrame, path: PathLike, index: bool = True, float_format: str | None = None
) -> None:
    """Write a plain CSV, in which no text can pass for a spreadsheet formula.

    `table.attrs["error"]`, a standard deviation or one by column, becomes a first line `# error:`.
    """
    comment = error_line(table.attrs.get("error"))

    def safe(value: Any) -> Any:
        return cells.csv_safe(value) if isinstance(value, str) else value

    table = table.rename(columns=safe)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiubMm":
            table.isetitem(position, table.iloc[:, position].astype(object).map(safe))
    if table.index.dtype.kind not in "fiubMm":
        table = table.rename(index=safe)
    if float_format is None and (table.dtypes == "float64").all():
        table = table.astype(object)  # the same text, but Python prints floats faster than NumPy
    with atomic_path(path) as draft, open(draft, "w", encoding="utf-8", newline="") as file:
        file.write(comment)
        table.to_csv(file, index=index, float_format=float_format, lineterminator="\n")


def _read_body(text: str, separator: str, head: list[list[str]], heading: Heading) -> pd.DataFrame:
    """The cells below the heading, indexed by line and by column number."""
    rest = "".join(text.split("\n", heading.start)[heading.start :])
    if "\n#" in rest:  # a comment, but not a spreadsheet's #N/A
        rest = re.sub(r"(?m)^#(?![A-Z]+[/!?]).*$", "", rest)
    sample = "\n".join(cell for row in head[heading.start :] for cell in row)
    marks = set(re.findall(r"(?m)^-?\d*([.,])\d+$", sample)) if separator != "," else set()
    # A spare column catches values that the header has no name for.
    width = 1 + max(
        len(heading.names), *(line.count(separator) + 1 for line in cells.first_lines(rest, HEAD_LINES))
    )
    labels = [*station_columns(heading), *([] if heading.time is None else [heading.time])]
    missing: Any = _NA_VALUES
    if station_columns(heading):  # a station may be called NA
        missing = {column: [""] if column in labels else _NA_VALUES for column in range(width)}
    try:
        body = pd.read_csv(
            io.BytesIO(rest.encode()),
            sep=separator,
            decimal="," if marks == {","} else ".",
            names=range(width),
            dtype=dict.fromkeys(labels, object),
            na_values=missing,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        line = re.search(r"(line|row) (\d+)", str(error))
        place = f"near line {int(line[2]) + heading.start}" if line else "below the header"
        raise InputError(f"a row {place} has too many cells, or an open quote; correct it") from error
    body.index = pd.RangeIndex(heading.start + 1, heading.start + 1 + len(body))
    return body
