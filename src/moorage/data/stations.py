"""Station tables as a field: (time, station), with positions where they are known."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.sites import read_sites
from moorage.data.sources import PathLike, naming
from moorage.data.tables import read_table
from moorage.data.tables.cells import index_of
from moorage.errors import InputError
from moorage.field.axes import site_dims
from moorage.field.times import time_order
from moorage.field.units import cf_spelling, convert, quantity, same_units, split_units

_MEASURES = dict.fromkeys(["temperature", "temp", "sst"], "temperature")
_MEASURES |= dict.fromkeys(["salinity", "sal", "psal", "sss"], "salinity")


def open_stations(files: list[Path], var: str | None) -> xr.DataArray:
    """Tables with a column a station, or with a file a station and a column a variable, which `var` picks."""
    parts, units = [], None
    positions: dict[str, tuple[float, float]] = {}
    for file in files:
        table = read_table(file)
        attrs, table.attrs = table.attrs, {}  # pandas would copy them at every step
        with naming(file):
            _check_times(table)
            columns = _stations_in(list(table), file, var, attrs.get("one_station", False))
            if len(attrs.get("variables", ())) > 1 and len(columns) == table.shape[1]:
                raise InputError(f"choose a variable with var (--var): {', '.join(attrs['variables'])}")
            part = table[list(columns.values())].set_axis(list(columns), axis=1)
            stated = {station: split_units(column)[1] for station, column in columns.items()}
            units = units or next(filter(None, stated.values()), None)
            for station in [station for station in part if not same_units(stated[station], units)]:
                part[station] = convert(part[station], stated[station], units)
        places = attrs.get("positions", {})
        positions |= {station: places[column] for station, column in columns.items() if column in places}
        parts.append(part)

    joined = parts[0] if len(parts) == 1 else _joined(parts)
    coords: dict = {"time": joined.index.to_numpy(), "station": joined.columns.to_numpy(object)}
    name = "value" if var is None else split_units(var)[0]
    field = xr.DataArray(
        joined.to_numpy(copy=True),
        coords,
        ("time", "station"),
        name,
        {"units": cf_spelling(units)} if units else {},
    )
    if len(positions) < joined.shape[1]:
        return field
    return _with_positions(field, "station", *np.array([positions[station] for station in joined]).T)


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Files may add times, stations, or both."""
    by_stations: dict[tuple, list[pd.DataFrame]] = {}
    for part in parts:
        by_stations.setdefault(tuple(part), []).append(part)
    pieces: dict[str, list[pd.Series]] = {}
    for alike in by_stations.values():
        for station, series in pd.concat(alike).items():
            pieces.setdefault(station, []).append(series)
    columns = {station: pd.concat(series) for station, series in pieces.items()}
    for station, column in columns.items():
        time_order(column.index.to_numpy(), f"the files that hold {station}")
    return pd.DataFrame(columns)


def place_stations(field: xr.DataArray, path: PathLike) -> xr.DataArray:
    """The field with each station's position from a list of sites."""
    dims, sites = site_dims(field), read_sites(path)
    if len(dims) != 1 or dims[0] not in field.coords:
        raise InputError(f"it has no named stations to place with {path}; leave stations out")
    if isinstance(sites.index, pd.RangeIndex):
        raise InputError(f"{path} names no stations; add a name column")
    names = field[dims[0]].values.astype(str)
    rows = index_of(names, sites.index.to_numpy())
    if (rows < 0).any():
        raise InputError(
            f"{path} gives no position for {', '.join(names[rows < 0][:10])}; add a line for each"
        )
    return _with_positions(field, dims[0], sites["lat"].to_numpy()[rows], sites["lon"].to_numpy()[rows])


def _with_positions(field: xr.DataArray, dim: str, lat: np.ndarray, lon: np.ndarray) -> xr.DataArray:
    return field.assign_coords(
        lat=(dim, lat, {"standard_name": "latitude", "units": "degrees_north"}),
        lon=(dim, lon, {"standard_name": "longitude", "units": "degrees_east"}),
    )


def _check_times(table: pd.DataFrame) -> None:
    times = table.index.to_numpy()
    serial = times.dtype.kind in "fiu" and 20_000 < times.min() <= times.max() < 60_000
    if serial and re.search("time|date", str(table.index.name).lower()):
        raise InputError(
            f"times such as {times[0]} look like a spreadsheet's serial dates; write them as YYYY-MM-DD, "
            "or name the column 'step' if they only count"
        )
    time_order(times, "the table")


def _stations_in(columns: list[str], file: Path, var: str | None, one_station: bool) -> dict[str, str]:
    """Each station's name, and its column."""
    names = {column: split_units(column)[0] for column in columns}
    one_station = one_station or _are_variables(columns)
    if var is not None:
        wanted = split_units(var)[0].casefold()
        halves = {column: name.rpartition(":") for column, name in names.items()}
        # The columns of a table with a row a reading are named station:variable.
        layers = {
            station: c for c, (station, _, own) in halves.items() if station and own.casefold() == wanted
        }
        if layers:
            return layers
        matches = [column for column, name in names.items() if name.casefold() == wanted]
        if not matches and one_station:
            matches = [column for column, name in names.items() if wanted in name.casefold()]
        if len(matches) == 1:
            return {_station_name(file): matches[0]}
    if one_station and var is None and len(names) == 1:
        return {_station_name(file): columns[0]}
    if one_station:
        raise InputError(
            f"choose one of this station's variables with var (--var): {', '.join(names.values())}"
        )
    if len(set(names.values())) < len(names):
        raise InputError("two columns differ only in their units; delete one")
    return {name: column for column, name in names.items()}


def _are_variables(columns: list[str]) -> bool:
    """Whether their units or names show that the columns measure different things."""
    parts = [split_units(column) for column in columns if ":" not in column]
    return len({quantity(units) or _MEASURES.get(name.lower()) for name, units in parts} - {None}) > 1


def _station_name(file: Path) -> str:
    """From "Egg_Island_-_Daily_Temperature.csv", "Egg_Island"."""
    return re.split(r"[_ ]-[_ ]", file.stem)[0]
