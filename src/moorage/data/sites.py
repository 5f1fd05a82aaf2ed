"""Lists of places: stations, or moorings already in the water."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from moorage.data.moorings import list_names, read_moorings
from moorage.data.request import Request
from moorage.data.sources import Paths, find_files, naming, text_format
from moorage.data.tables import cells
from moorage.data.tables.heading import position_axis
from moorage.errors import InputError
from moorage.field.axes import is_time_name

_NAME = re.compile(r"name|.*[ _]name|id|.*[ _]id|station|site|sensor|mooring|buoy|label|code")
_DEGREES = re.compile(r"-|.*(deg|°).*", re.IGNORECASE)
_HEMISPHERE = re.compile(r"([NSEW])?\s*(.*?)\s*([NSEW])?")


def read_sites(paths: Paths) -> pd.DataFrame:
    """`lat` and `lon` in degrees, indexed by name; by row number if the file gives no names.

    paths: a CSV that lists the sites; or moorings' own files, as a file, a folder, a glob or a list.
    `attrs["archive"]` is set for the latter, which nobody has chosen with one field in mind.
    """
    paths = list(paths) if isinstance(paths, Iterator) else paths
    files = find_files(paths, moorings=True)
    if len(files) > 1 or text_format(path := files[0]) != "table":
        return _of_moorings(paths)
    with naming(path):
        titles, table = _cells(cells.read_text(path))
        axes = [position_axis(title) for title in titles]
        columns = {axis: axes.index(axis) for axis in ("lat", "lon")}
        if any(map(is_time_name, (title.split(" ")[0] for title in titles))) and _is_a_record(table, columns):
            return _of_moorings(path)
        sites = pd.DataFrame({axis: _degrees(table[at], axis, titles[at]) for axis, at in columns.items()})
        others = [column for column, axis in enumerate(axes) if axis is None and table[column].any()]
        named = [column for column in others if _NAME.fullmatch(titles[column])]
        named = named or [c for c in others if table[c].is_unique and not table[c].map(cells.is_number).all()]
        if not named:
            return sites
        return sites.set_axis(_names(table[min(named, key=lambda column: titles[column] != "name")]))


def _of_moorings(paths: Paths) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # about values, which are not wanted here
        stations = {series.station: series for series in read_moorings(paths, Request(otherwise="any"))}
    if unplaced := [series for series in stations.values() if not series.placed]:
        raise InputError(
            f"{unplaced[0].source} gives no position for {list_names([s.station for s in unplaced], 10)}; "
            "list the moorings in a CSV with the header name,lat,lon"
        )
    places = [(series.lat, series.lon) for series in stations.values()]
    sites = pd.DataFrame(places, pd.Index(list(stations), name="name", dtype=str), ["lat", "lon"])
    sites.attrs["archive"] = True
    return sites


def _is_a_record(table: pd.DataFrame, columns: dict[str, int]) -> bool:
    """Whether the rows are readings, which come back to the same places, and not a list of sites."""
    return bool(table[list(columns.values())].duplicated().mean() >= 0.5)


def _cells(text: str) -> tuple[list[str], pd.DataFrame]:
    """The header in lower case, and the sites' cells by line and by column number."""
    rows = dict(enumerate(cells.split_rows(text, cells.find_separator(text)), start=1))
    headers = (line for line, row in rows.items() if {"lat", "lon"} <= set(map(position_axis, row)))
    header = next(headers, None)
    if header is None:
        raise InputError("no line names a lat and a lon column; start with the header name,lat,lon")
    titles = [title.lower().lstrip("# ") for title in rows[header]]
    body = {line: row for line, row in rows.items() if line > header and not _is_note(row)}
    if not body:
        raise InputError("the list has a header but no sites; add a line for each")
    if long := [line for line, row in body.items() if len(row) > len(titles)]:
        raise InputError(f"line {long[0]} has more cells than the header; quote any cell that holds a comma")
    return titles, pd.DataFrame([row + [""] * (len(titles) - len(row)) for row in body.values()], list(body))


def _is_note(row: list[str]) -> bool:
    """A blank row, a comment, a total or a row of units."""
    if not row or row[0].startswith("# ") or row[0].lower() == "total":
        return True
    return sum(bool(_DEGREES.fullmatch(cell)) for cell in row) > 1 and not re.search(r"\d", "".join(row))


def _names(texts: pd.Series) -> pd.Index:
    names = pd.Index([cells.plain_text(text) for text in texts], name="name", dtype=str)
    if (names == "").any():
        raise InputError(f"the site on line {texts.index[(names == '').argmax()]} has no name; give it one")
    if names.has_duplicates:
        raise InputError(f"two sites are named {names[names.duplicated()][0]}; rename or delete one")
    return names


def _degrees(texts: pd.Series, axis: str, title: str) -> np.ndarray:
    """Degrees from 12.5, 12.5S, 12°30'S or 12 30 S."""
    limit, hemispheres = (90, "NS") if axis == "lat" else (360, "EW")
    # A column headed "longitude (W)" counts westward.
    usual = hemispheres[1] if re.search(r"[(\[°_ ](s|w|south|west)[)\]]?$", title) else hemispheres[0]
    degrees = []
    for line, text in texts.items():
        match = _HEMISPHERE.fullmatch(cells.tidy_number(text).upper())
        letter, number = (match[1] or match[3], match[2]) if match else (None, "")
        parts = [part for part in re.split(r"[\s°ºO\ufffd'′’\"″:]+", number) if part]
        value = np.nan
        if 0 < len(parts) <= 3 and all(map(cells.is_number, parts)) and (letter or usual) in hemispheres:
            sizes = [abs(float(part.replace(",", "."))) for part in parts]
            if all(size < 60 for size in sizes[1:]):
                value = sum(size / 60**place for place, size in enumerate(sizes))
                value *= -1 if number.startswith("-") or (letter or usual) == hemispheres[1] else 1
        if not abs(value) <= limit:
            raise InputError(
                f"'{text}' on line {line} is not a {axis} in degrees from -{limit} to {limit}; "
                "correct it, and check that lat and lon are not swapped"
            )
        degrees.append(value)
    return np.array(degrees)
