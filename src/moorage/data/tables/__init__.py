"""Reading and writing CSV tables: a time column, and a column for each station or sensor."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.sources import PathLike, naming
from moorage.data.tables import cells
from moorage.data.tables.heading import Heading, find_heading
from moorage.data.tables.times import take_times
from moorage.data.tables.values import station_columns, take_values
from moorage.errors import InputError
from moorage.field.fills import may_hold_fills, without_fills
from moorage.field.units import split_units
from moorage.files import atomic_path

HEAD_LINES = 300  # the header is among these
_NA_VALUES = sorted({form for text in cells.MISSING for form in (text, text.upper(), text.title())} | {"NaN"})


def read_table(
    path: PathLike, calendar: str | None = None, fills: bool = True, times_alone: bool = False
) -> pd.DataFrame:
    """A table's numbers, indexed by its times in the file's order. Stated units stay in the columns' names.

    calendar: a model calendar, such as "360_day", to read the dates in if they all fit it.
    fills: whether 999.9 and its like become NaN.
    times_alone: whether a table may have no column but its times.
    Latitudes and longitudes, as rows or as columns, go to `attrs["positions"]`: {column: (lat, lon)}.
    """
    with naming(path):
        text = cells.read_text(Path(path).expanduser())
        separator = cells.find_separator(text)
        head = cells.split_rows(text, separator, HEAD_LINES)
        if not any(head):
            raise InputError("the table has no header and no rows; export it again")
        heading = find_heading(head)
        body, times = take_times(_read_body(text, separator, head, heading), heading, calendar)
        table = take_values(body, times, heading, separator)
        if not table.shape[1] and not (times_alone and len(heading.names) == 1):
            raise InputError("the table has no column of numbers beside its times; check its separator")
    if not fills or not may_hold_fills(table.to_numpy()):
        return table
    # Each column is judged alone, since one may hold pressures and the next temperatures.
    values = table.to_numpy().T
    columns = [
        without_fills(column, split_units(name)[1]) for name, column in zip(table, values, strict=True)
    ]
    repaired = pd.DataFrame(np.transpose(columns), table.index, table.columns)
    repaired.attrs = table.attrs
    return repaired


def write_table(
    table: pd.DataFrame, path: PathLike, index: bool = True, float_format: str | None = None
) -> None:
    """Write a plain CSV, in which no text can pass for a spreadsheet formula."""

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
    with atomic_path(path) as draft:
        table.to_csv(draft, index=index, float_format=float_format, lineterminator="\n")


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
