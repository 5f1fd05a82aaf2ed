"""The text files of NOAA's National Data Buoy Center: real-time, monthly and historical."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data.request import Request
from moorage.data.series import Series
from moorage.data.series.joining import averaged_repeats
from moorage.data.series.rows import split_rows
from moorage.data.tables import cells
from moorage.errors import InputError
from moorage.field.times import from_parts

_HEAD = 4096  # characters, which hold the two rows of the header
_DATE_COLUMNS = ("YY", "MM", "DD", "hh", "mm", "ss")
_RENAMED = {"YYYY": "YY", "WD": "WDIR", "BAR": "PRES", "BARO": "PRES", "DIR": "WDIR", "SPD": "WSPD"}
# Files from before 2007 have no row of units.
_UNITS = {
    "degree": "WDIR MWD GDR",
    "m/s": "WSPD GST GSP",
    "m": "WVHT DEPTH",
    "s": "DPD APD",
    "hPa": "PRES PTDY",
    "degC": "ATMP WTMP DEWP OTMP",
    "nautical_mile": "VIS",
    "ft": "TIDE",
}
_USUAL_UNITS = {name: units for units, names in _UNITS.items() for name in names.split()}
# A gap is all nines, as wide as its column: so 99 is a direction, and 999 a pressure.
_NINES = {r"PRES|HEIGHT|GTIME|.*RAD.*": [9999], r"W?DIR\d*|MWD|GDR|DEP.*|RH|SPD\d+": [999, 9999]}
_FILE_NAME = re.compile(r"([a-z0-9]{5})([a-z1-9]\d{4}.*|[._].*)", re.IGNORECASE)


def read_text(path: Path, request: Request) -> list[Series]:
    """The file's name gives the station, as in 46097h2019.txt. It holds no position."""
    text = cells.read_text(path)
    header, second = (line.lstrip("# ").split() for line in [*text[:_HEAD].split("\n"), ""][:2])
    names = [_RENAMED.get(name, name) for name in header]
    stated = dict(zip(names, second, strict=False)) if second[:1] == ["yr"] else {}
    offered = {
        own: {"units": units} if (units := _USUAL_UNITS.get(name) or stated.get(name, "").strip("-")) else {}
        for name, own in zip(names, header, strict=True)
        if name not in (*_DATE_COLUMNS, "DEPTH")
    }
    column = dict(zip(header, names, strict=True))
    for own, name in list(column.items()):  # so that one name serves old and new years
        if name != own and name in request.names.values():
            offered[name], column[name] = offered.pop(own), name
    chosen = request.choose(offered)
    wanted = {*_DATE_COLUMNS, "DEPTH", *(column[name] for name in chosen)}
    try:
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+",
            names=names,
            usecols=[name for name in names if name in wanted],
            skiprows=1,
            comment="#",
            na_values=["MM"],
            index_col=False,
        )
        numbers = dict(zip(table.columns, table.to_numpy(float).T, strict=True))
    except ValueError as error:
        raise InputError(f"a row is not as NDBC writes them ({error}); correct it") from error
    year, *rest = (numbers[name] for name in _DATE_COLUMNS if name in numbers)
    times = from_parts(np.where(year < 100, year + 1900, year), *rest)
    if np.isnat(times).any():
        raise InputError(f"row {np.isnat(times).argmax() + 1} of the data has no whole date; correct it")
    depth = _values(numbers, "DEPTH") if "DEPTH" in numbers else None
    match = _FILE_NAME.fullmatch(path.name)
    station = match[1] if match and re.search(r"\d", match[1]) else path.name.partition(".")[0]
    return [
        averaged_repeats(series)
        for name, key in chosen.items()
        for series in split_rows(
            Series(station, times, _values(numbers, column[name]), key, offered[name], source=str(path)),
            depth=depth,
        )
    ]


def _values(numbers: dict[str, np.ndarray], name: str) -> np.ndarray:
    nines = next((own for pattern, own in _NINES.items() if re.fullmatch(pattern, name)), [99, 999, 9999])
    return np.where(np.isin(numbers[name], nines), np.nan, numbers[name])
