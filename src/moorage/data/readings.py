"""The one reader of readings: mooring files, a DataFrame or xarray's objects, as series or as a table."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.moorings import cf, read_pieces
from moorage.data.moorings.netcdf import Contents
from moorage.data.request import Request, Var
from moorage.data.series import Series, as_frame
from moorage.data.series.joining import join
from moorage.data.tables import parse_text
from moorage.data.tables.heading import position_axis
from moorage.data.tables.layouts import series_of
from moorage.data.tables.stated_error import errors_by_column
from moorage.errors import InputError
from moorage.field.axes import find_time_dim, is_station_name, is_time_name, lat_lon_names
from moorage.field.clock import has_dates
from moorage.field.levels import depths_of, single_depth
from moorage.field.prepare import read_dates, with_dates
from moorage.field.units import split_units


def as_table(readings: Any, var: Var = None, calendar: str | None = None) -> pd.DataFrame:
    """Readings as floats by time, with a column for each instrument. Undeclared fill values stay.

    readings: a file, folder, glob or list of mooring files; a DataFrame or Series; a DataArray or Dataset.
    var: the variable or variables, for files that hold several.
    calendar: a model calendar, such as "360_day", to read a table's dates in if they all fit it.
    A column is headed by its station, or by `station:variable_depth` where a station has several instruments,
    and then by any `[units]`. `attrs` holds the "units" and the "error" that the readings state.
    """
    table = as_frame(read_series(readings, Request.of(var, calendar=calendar, otherwise="all")))
    if units := getattr(readings, "attrs", {}).get("units"):
        table.attrs["units"] = str(units)
    return table


def are_paths(readings: Any) -> bool:
    names = readings if isinstance(readings, list | tuple) and readings else [readings]
    return all(isinstance(name, str | os.PathLike) for name in names)


def read_series(readings: Any, request: Request) -> list[Series]:
    """A series for each instrument. The columns of one table keep the order of its rows."""
    readings = list(readings) if isinstance(readings, Iterator) else readings  # as Path.glob gives them
    if are_paths(readings):
        pieces = read_pieces(readings, request)
        one_table = all(
            piece.times is pieces[0].times and (piece.heading or not piece.station) for piece in pieces
        )
        return pieces if one_table else join(pieces)
    if isinstance(readings, xr.Dataset) and len(readings.variables) - len(readings.coords) == 1:
        (only,) = readings.data_vars.values()
        readings = only if only.ndim <= 2 and len(only.coords) == len(readings.coords) else readings
    if isinstance(readings, xr.Dataset) and any(name in request.columns for name in readings.data_vars):
        return [  # a variable a sensor
            series
            for name, array in readings.data_vars.items()
            for series in _from_array(array.expand_dims(sensor=[name]), request)
        ]
    if isinstance(readings, xr.DataArray) and readings.ndim == 3 and not _is_gridded(readings):
        readings = with_dates(readings).to_dataset(name=readings.name or "value")
    if isinstance(readings, xr.Dataset):
        return join(cf.read_contents(Contents.of(readings), request, "station", "the readings"))
    if isinstance(readings, pd.Series | pd.DataFrame) and readings.index.nlevels > 1:
        readings = readings.reset_index()
    if isinstance(readings, pd.DataFrame) and _has_a_row_a_reading(readings, request):
        return _from_rows(readings, request)
    if isinstance(readings, pd.Series):  # one sensor's column, or one time's row
        is_column = isinstance(readings.name, str) or (
            readings.name is None and readings.index.dtype.kind != "O"
        )
        readings = readings.to_frame() if is_column else readings.to_frame().T
    if isinstance(readings, xr.DataArray):
        return _from_array(readings, request)
    if isinstance(readings, pd.DataFrame):
        return _from_frame(readings, request)
    raise InputError(
        "readings must be mooring files, or a DataArray or DataFrame with a column for each sensor id, "
        f"not {type(readings).__name__}"
    )


def _is_gridded(array: xr.DataArray) -> bool:
    return (
        len({dim for name in lat_lon_names(array) or () for dim in array[name].dims if array.sizes[dim] > 1})
        > 1
    )


def _has_a_row_a_reading(table: pd.DataFrame, request: Request) -> bool:
    kinds = {str(name): dtype.kind for name, dtype in table.dtypes.items() if name not in request.columns}
    named = any(is_station_name(name) and kind != "f" for name, kind in kinds.items())
    return named or (bool(request.like) and {"lat", "lon"} <= set(map(position_axis, kinds)))


def _from_rows(table: pd.DataFrame, request: Request) -> list[Series]:
    """As its CSV would be read."""
    index = has_dates(table.index.to_numpy()) or is_time_name(table.index.name)
    text = table.to_csv(index=index, index_label="time" if index else None, lineterminator="\n")
    found = series_of(parse_text(text, request.calendar), Path("readings"), request)
    stated = {"units": table.attrs.get("units")}
    return join([one if one.units else replace(one, attrs={**one.attrs, **stated}) for one in found])


def _from_array(array: xr.DataArray, request: Request) -> list[Series]:
    array = with_dates(array)
    time = find_time_dim(array) or (
        str(array.dims[0]) if array.ndim == 2 and not _is_gridded(array) else None
    )
    if array.ndim == 1 and time and (label := next(filter(is_station_name, array.coords), None)):
        array = array.expand_dims(str(label))
    others, coords = [dim for dim in array.dims if dim != time], array.coords.variables
    position = lat_lon_names(array) if len(coords) > 2 else None
    if len(others) != 1 or (request.like and others[0] not in coords and not position):
        raise InputError(
            f"readings need a time dimension and one of sensor ids, not {dict(array.sizes)}; "
            "for a whole field, call design.sample first"
        )
    values = np.atleast_2d(array.values.T if array.dims[-1] == time else array.values)
    times = coords[time].values if time in coords else np.arange(len(values))
    labels = coords[others[0]].values if others[0] in coords else range(values.shape[1])
    places = np.full((values.shape[1], 3), np.nan)
    if position and all(set(coords[name].dims) <= {others[0]} for name in position):
        places[:, 0], places[:, 1] = (coords[name].values for name in position)
    if len(coords) > 2:
        depths = depths_of(array, others[0])
        places[:, 2] = np.array(single_depth(array), float) if depths is None else depths
    return _columns(values, times, time, [str(label) for label in labels], array.attrs, request, places)


def _from_frame(table: pd.DataFrame, request: Request) -> list[Series]:
    attrs = table.attrs
    if not has_dates(table.index.to_numpy()) and not is_time_name(table.index.name):
        timed = [
            name
            for name, dtype in table.dtypes.items()
            if is_time_name(name) or dtype.kind == "M" or str(name).lower().startswith(("time ", "date "))
        ]
        table = table.set_index(timed[0]) if timed else table
    index = table.index
    if getattr(index, "tz", None) is not None:
        whole_days = len(index) > 1 and index.is_normalized
        index = index.tz_localize(None) if whole_days else index.tz_convert(None)
    times = read_dates((index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index).to_numpy(), {})
    try:
        values = table.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        texts = [str(column) for column, dtype in table.dtypes.items() if dtype.kind not in "fiu"]
        raise InputError(f"the readings of {', '.join(texts)} are not all numbers; correct them") from error
    places = np.full((values.shape[1], 3), np.nan)
    found = _columns(values, times, index.name, [str(name) for name in table.columns], attrs, request, places)
    if isinstance(index, pd.PeriodIndex):  # it says what span each row stands for
        bounds = np.column_stack([times, (index + 1).to_timestamp()])
        found = [replace(one, bounds=bounds) for one in found]
    return found


def _columns(
    values: np.ndarray,
    times: np.ndarray,
    time_name: Any,
    headings: list[str],
    attrs: dict,
    request: Request,
    places: np.ndarray,
) -> list[Series]:
    """`places` holds each column's latitude, longitude and depth."""
    if not len(times):
        raise InputError("there are no readings: the table is empty, with no rows")
    if not headings:
        return [Series("", times, np.full(len(times), np.nan), time_name=time_name)]
    variable, errors = next(iter(request.keys), "value"), errors_by_column(attrs.get("error"), headings)
    found = []
    rows = zip(headings, values.T.astype(float), places.tolist(), errors, strict=True)
    for heading, column, (lat, lon, depth), error in rows:
        name, units = (heading, None) if heading in request.columns else split_units(heading.strip())
        about = {"units": units or attrs.get("units")}
        source = {"typed": True, "heading": heading, "time_name": time_name}
        found.append(Series(name, times, column, variable, about, lat, lon, depth, error, **source))
    return found
