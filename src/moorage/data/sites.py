"""Lists of places: stations, or moorings already in the water."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data.sources import PathLike, naming
from moorage.data.tables import cells
from moorage.data.tables.heading import position_axis
from moorage.errors import InputError

_NAME = re.compile(r"name|.*[ _]name|id|.*[ _]id|station|site|sensor|mooring|buoy|label|code")
_DEGREES = re.compile(r"-|.*(deg|°).*", re.IGNORECASE)
_HEMISPHERE = re.compile(r"([NSEW])?\s*(.*?)\s*([NSEW])?")


def read_sites(path: PathLike) -> pd.DataFrame:
    """`lat` and `lon` in degrees, indexed by name; by row number if the file gives no names."""
    with naming(path):
        titles, table = _cells(cells.read_text(Path(path).expanduser()))
        axes = [position_axis(title) for title in titles]
        columns = {axis: axes.index(axis) for axis in ("lat", "lon")}
        sites = pd.DataFrame({axis: _degrees(table[at], axis, titles[at]) for axis, at in columns.items()})
        others = [column for column, axis in enumerate(axes) if axis is None and table[column].any()]
        named = [column for column in others if _NAME.fullmatch(titles[column])]
        named = named or [c for c in others if table[c].is_unique and not table[c].map(cells.is_number).all()]
        if not named:
            return sites
        return sites.set_axis(_names(table[min(named, key=lambda column: titles[column] != "name")]))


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
