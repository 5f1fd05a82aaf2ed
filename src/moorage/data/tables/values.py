"""A table's columns of numbers, with their units and positions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moorage.data.tables.cells import plain_text, to_numbers
from moorage.data.tables.heading import Heading
from moorage.errors import InputError
from moorage.field.axes import is_station_name
from moorage.field.names import PMEL_COMPANION
from moorage.field.times.text import looks_dated
from moorage.field.units import quantity, split_units

_FLAGS = re.compile(r"(.*[ _.])?(qc|flags?|quality|qartod)([ _].*)?", re.IGNORECASE)
_DATE_PART = re.compile(r"year|month|week|day|doy|hour|minute", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"#|record|index|row|Unnamed: 0", re.IGNORECASE)
_NUMERIC = r"^\W*\d|\d[.,]\d"
_WITH_UNITS = r"^\s*([-+−]?[\d.,]+)\s*(\D.*?)\s*$"


NO_NUMBERS = "the table has no column of numbers beside its times; check its separator"


@dataclass(frozen=True)
class Table:
    times: np.ndarray  # in the file's order
    time_name: str | None
    columns: dict[str, np.ndarray]  # by heading, with any stated units as "name [units]"
    flags: dict[str, np.ndarray]  # the columns of quality codes
    texts: list[str]  # the headings of columns that hold no number
    stations: np.ndarray | None  # whose each row is, if a column says
    positions: dict[str, tuple[float, float]]  # by heading, from rows labelled lat and lon
    error: float | dict[str, float] | None = None


def station_columns(heading: Heading) -> list[int]:
    """The columns whose names suggest that they say whose row this is."""
    return [
        column
        for column, name in enumerate(heading.names)
        if is_station_name(name.removesuffix(" ()")) or name.lower() in ("id", "name")
    ]


def take_values(body: pd.DataFrame, times: pd.Index, heading: Heading, separator: str) -> Table:
    keys = [
        c for c in station_columns(heading) if c in body and _holds_names(body[c], heading.names[c], times)
    ]
    columns, flags, texts = _columns(body.drop(columns=keys), heading, separator)
    stations, positions = None, {}
    if keys and heading.time is not None:
        codes, names = pd.factorize(body[keys[0]].fillna(""))
        stations = np.array([plain_text(name) for name in names], object)[codes]
    if heading.positions.keys() == {"lat", "lon"}:
        lat, lon = (to_numbers(pd.Series(heading.positions[a], name=a), separator)[0] for a in ("lat", "lon"))
        positions = {
            name: (y, x) for name, y, x in zip(heading.names, lat.tolist(), lon.tolist(), strict=False)
        }
    return Table(times.to_numpy(), times.name, columns, flags, texts, stations, positions)


def _holds_names(cells: pd.Series, title: str, times: pd.Index) -> bool:
    """A column headed "Buoy" may name each row's buoy, or hold the readings of a station called that."""
    values, faulty = to_numbers(cells, separator=";")
    if faulty.mean() > 0.5 or title.lower().endswith(("id", "name")):
        return True
    return times.has_duplicates and not (values % 1 > 0).any()


def _counts_up(cells: pd.Series) -> bool:
    return bool((pd.to_numeric(cells, errors="coerce").diff().iloc[1:] == 1).mean() > 0.5) or len(cells) == 1


def _columns(
    body: pd.DataFrame, heading: Heading, separator: str
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], list[str]]:
    """The columns of readings, those of quality codes, and the headings of those of text."""
    columns: dict[str, np.ndarray] = {}
    flags: dict[str, np.ndarray] = {}
    texts: list[str] = []
    names, common_units = dict(enumerate(heading.names)), _units_column(body, heading)
    for position, cells in body.items():
        name = names.get(position, "")
        if (position == 0 and not name) or (_ROW_NUMBER.fullmatch(name) and _counts_up(cells)):
            continue
        values, units = _numbers(cells.rename(name), separator)
        if values is None or (not name and np.isnan(values).all()):
            texts += [name] * (values is None and not _FLAGS.fullmatch(name))
            continue
        bare = re.sub(r"\s*[(\[].*", "", name)
        is_flag = _FLAGS.fullmatch(bare) or PMEL_COMPANION.fullmatch(bare)
        if (
            heading.time is not None
            and (is_flag or _DATE_PART.fullmatch(name))
            and not (values % 1 > 0).any()
        ):
            flags |= {bare: values} if is_flag else {}
            continue
        if not name:
            raise InputError(
                f"line {cells.first_valid_index()} has a value in column {position + 1}, which has no name; "
                "name the column, or check for decimal commas in a file that commas split"
            )
        if (units or common_units) and not split_units(name)[1]:
            name += f" [{units or common_units}]"
        if name in columns:
            raise InputError(f"two columns are named {name}; rename or delete one")
        columns[name] = values
    return columns, flags, texts


def _numbers(cells: pd.Series, separator: str) -> tuple[np.ndarray | None, str | None]:
    """A column's numbers, or None if it holds remarks or flags; and any units written in its cells."""
    if cells.dtype.kind in "fiub":
        return None if cells.dtype.kind == "b" else cells.to_numpy(float), None
    values, faulty = to_numbers(cells, separator)
    if not faulty.any():
        return values, None
    texts = cells[faulty].astype(str)
    parts = texts.str.extract(_WITH_UNITS)
    if parts[1].nunique(dropna=False) == 1 and quantity(units := parts[1].iloc[0]):
        values[faulty], still_faulty = to_numbers(parts[0].rename(cells.name), separator)
        if not still_faulty.any():
            return values, units
    elif np.isnan(values).all() and (texts.str.contains(_NUMERIC).mean() < 0.5 or looks_dated(texts.iloc[0])):
        return None, None
    raise InputError(
        f"'{texts.iloc[0]}' on line {texts.index[0]}, column {cells.name}, is not a number; correct it"
    )


def _units_column(body: pd.DataFrame, heading: Heading) -> str | None:
    named = [column for column, name in enumerate(heading.names) if name.lower() in ("unit", "units")]
    stated = [str(units) for units in body[named[0]].dropna().unique()] if named else []
    if len(stated) > 1:
        raise InputError(f"the rows are in different units ({', '.join(stated[:5])}); convert them to one")
    return stated[0] if stated and quantity(stated[0]) else None
