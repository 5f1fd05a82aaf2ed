"""A table's columns of numbers, with their units and positions."""

import re

import numpy as np
import pandas as pd

from moorage.data.tables.cells import plain_text, to_numbers
from moorage.data.tables.heading import Heading, position_axis
from moorage.errors import InputError
from moorage.field.axes import is_station_name
from moorage.field.dates import looks_dated
from moorage.field.times import time_order
from moorage.field.units import quantity, split_units

_CODES = re.compile(
    r"(.*[ _.])?(qc|flags?|quality)([ _].*)?|year|month|week|day|doy|hour|minute", re.IGNORECASE
)
_ROW_NUMBER = re.compile(r"#|record|index|row|Unnamed: 0", re.IGNORECASE)
_NUMERIC = r"^\W*\d|\d[.,]\d"
_WITH_UNITS = r"^\s*([-+−]?[\d.,]+)\s*(\D.*?)\s*$"


def station_columns(heading: Heading) -> list[int]:
    """The columns whose names suggest that they say whose row this is."""
    return [
        column
        for column, name in enumerate(heading.names)
        if is_station_name(name) or name.lower() in ("id", "name")
    ]


def take_values(body: pd.DataFrame, times: pd.Index, heading: Heading, separator: str) -> pd.DataFrame:
    """A column of floats for each station or variable."""
    keys = [
        c for c in station_columns(heading) if c in body and _holds_names(body[c], heading.names[c], times)
    ]
    table = pd.DataFrame(_columns(body.drop(columns=keys), heading, separator), times)
    if keys and heading.time is not None:
        stations = body[keys[0]].fillna("").map(plain_text)
        several = stations.nunique() > 1 and stations.duplicated().any()
        if several or times.has_duplicates:
            return _a_column_a_station(table, stations.to_numpy())
    if heading.positions.keys() == {"lat", "lon"}:
        lat, lon = (to_numbers(pd.Series(heading.positions[a], name=a), separator)[0] for a in ("lat", "lon"))
        places = zip(heading.names, lat.tolist(), lon.tolist(), strict=False)
        table.attrs = {"positions": {name: (y, x) for name, y, x in places if name in table}}
    return _without_position_columns(table)


def _holds_names(cells: pd.Series, title: str, times: pd.Index) -> bool:
    """A column headed "Buoy" may name each row's buoy, or hold the readings of a station called that."""
    values, faulty = to_numbers(cells, separator=";")
    if faulty.mean() > 0.5 or title.lower().endswith(("id", "name")):
        return True
    return times.has_duplicates and not (values % 1 > 0).any()


def _counts_up(cells: pd.Series) -> bool:
    return bool((pd.to_numeric(cells, errors="coerce").diff().iloc[1:] == 1).mean() > 0.5) or len(cells) == 1


def _columns(body: pd.DataFrame, heading: Heading, separator: str) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    names, common_units = dict(enumerate(heading.names)), _units_column(body, heading)
    for position, cells in body.items():
        name = names.get(position, "")
        if (position == 0 and not name) or (_ROW_NUMBER.fullmatch(name) and _counts_up(cells)):
            continue
        values, units = _numbers(cells.rename(name), separator)
        if values is None or (not name and np.isnan(values).all()):
            continue
        if heading.time is not None and _CODES.fullmatch(name) and not (values % 1 > 0).any():
            continue  # quality flags, or parts of the date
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
    return columns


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


def _a_column_a_station(table: pd.DataFrame, stations: np.ndarray) -> pd.DataFrame:
    """From a row for each time and station. Several variables become `station:variable`."""
    parts = []
    positions: dict[str, tuple[float, float]] = {}
    for station, rows in table.groupby(stations, sort=False):
        time_order(rows.index.to_numpy(), f"the rows of {station}")
        rows = _without_position_columns(rows)
        names = {}
        for column in rows:
            variable, units = split_units(column)
            name = f"{station}:{variable}" if rows.shape[1] > 1 else station
            names[column] = f"{name} [{units}]" if units else name
        positions |= {names[column]: place for column, place in rows.attrs.get("positions", {}).items()}
        parts.append(rows.rename(columns=names))
    wide = pd.concat(parts, axis=1, sort=True)
    wide.attrs = {"positions": positions, "variables": [split_units(column)[0] for column in rows]}
    return wide


def _without_position_columns(table: pd.DataFrame) -> pd.DataFrame:
    """A table with a lat and a lon column is one station's, and its other columns are variables."""
    axes = {position_axis(name): name for name in table if position_axis(name)}
    if axes.keys() != {"lat", "lon"}:
        return table
    place = (float(table[axes["lat"]].median()), float(table[axes["lon"]].median()))
    table = table.drop(columns=list(axes.values()))
    table.attrs = {"positions": dict.fromkeys(table, place), "one_station": True}
    return table
