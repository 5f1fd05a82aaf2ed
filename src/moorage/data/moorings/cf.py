"""Moorings in NetCDF: CF's time series in all their layouts, and the archives that stand near them.

OceanSITES, IMOS, Copernicus in situ, ERDDAP and PMEL all lay a variable along a dimension of samples, and
label its values with a time, a position, a depth and a name. Each label is brought to the variable's shape.
"""

from __future__ import annotations

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.flags import Limits, flags_of, numbers
from moorage.data.moorings.netcdf import Contents, open_contents
from moorage.data.moorings.roles import (
    depth_names,
    label_names,
    measured_names,
    place_in_attributes,
    position_name,
    station_names,
    time_name,
)
from moorage.data.request import Request
from moorage.data.series import Series
from moorage.data.series.rows import split_rows
from moorage.data.sources import OtherKindError
from moorage.errors import InputError
from moorage.field.axes import is_depth
from moorage.field.levels import in_metres
from moorage.field.names import position_id
from moorage.field.prepare import read_dates
from moorage.field.times import is_julian_day
from moorage.field.units import quantity

MOST_STATIONS = 2000  # a file of more stations than this on one time axis stays on disk, as a grid does
_NAME_ATTRS = ("platform_code", "site_code", "station_id", "station_name", "station", "wmo_platform_code")
_BINS = "HEIGHT_ABOVE_SENSOR"
_KEPT_ATTRS = ("units", "standard_name", "long_name")


def holds_moorings(path: Path, several: bool, depth_asked: bool) -> bool:
    """Whether a NetCDF file is one mooring's, or holds series that fit no grid, by its header alone.

    several: whether it is one of several files, which may then hold different stations.
    """
    with open_contents(path) as file:
        time, is_series = time_name(file), "timeseries" in str(file.attrs.get("featureType")).lower()
        if time is None or file.parents:
            return time is not None
        measured = measured_names(file, time)
        if len(file.dims(time)) > 1 or not measured:
            return is_series
        maps = [name for name in file.variables if file.is_numeric(name) and len(file.dims(name)) > 1]
        wide = {dim for dim, size in file.sizes.items() if size > 1} - {*file.dims(time)}
        spans = [wide.intersection(file.dims(name)) for name in measured]
        lat, lon = (position_name(file, axis, {}) for axis in ("latitude", "longitude"))
        if lat is None or lon is None:  # then levels may be the sites, as in planning a string of thermistors
            return all((depth_asked or is_series) and is_depth(dim, None) for dim in set().union(*spans))
        along = (
            wide
            & {*file.dims(lat), *file.dims(lon)}
            & {d for name in measured + maps for d in file.dims(name)}
        )
        if not along:
            return is_series or max(map(len, spans)) <= 1
        own_depths = any(wide.intersection(file.dims(name)) == along for name in depth_names(file))
        return (
            is_series and prod(file.sizes[dim] for dim in along) <= MOST_STATIONS and (several or own_depths)
        )


def read_file(path: Path, request: Request) -> list[Series]:
    with open_contents(path) as file:
        return read_contents(file, request, path.name.rpartition(".")[0] or path.name, str(path))


def read_contents(file: Contents, request: Request, fallback_name: str, source: str) -> list[Series]:
    """A series for each wanted variable at each station and depth."""
    if re.match("trajectory|swath", str(file.attrs.get("featureType")), re.IGNORECASE):
        raise OtherKindError("it holds a trajectory, and moorage needs places that stay fixed")
    if (time := time_name(file)) is None:
        raise OtherKindError("it has no time axis; name one 'time'")
    names = measured_names(file, time) + [name for name in request.names.values() if name in file.variables]
    offered = {
        name: {k: str(v) for k, v in file.variables[name].items() if k in _KEPT_ATTRS} for name in names
    }
    declared = next(filter(None, (str(file.attrs.get(key, "")).strip() for key in _NAME_ATTRS)), None)
    blank = Series(declared or fallback_name, np.empty(0), np.empty(0), named=bool(declared), source=source)
    return [
        series
        for name, key in request.choose(offered, "the file's").items()
        for series in _series(file, name, time, replace(blank, variable=key, attrs=offered[name]))
    ]


class _Layout:
    """Brings other variables to the shape (samples or 1, columns) of one measured variable."""

    def __init__(self, file: Contents, name: str, time: str) -> None:
        self.file, dims = file, file.dims(name)
        placed = {dim for other in label_names(file) for dim in file.dims(other)}
        timed = [dim for dim in dims if dim in file.parents] or [d for d in file.dims(time) if d in dims]
        if not timed:
            raise InputError(f"{name} does not vary in time; choose another variable")
        self.sample = max(reversed(timed), key=lambda dim: dim not in placed)
        self.dims = (self.sample, *(dim for dim in dims if dim != self.sample))
        self.instances = file.instances(self.sample)

    def reaches(self, name: str) -> bool:
        return all(
            dim in (*self.dims, *self.instances) or self.file.sizes[dim] == 1 for dim in self.file.dims(name)
        )

    def spread(self, values: np.ndarray, dims: tuple[str, ...]) -> np.ndarray:
        own: list[str] = []
        for dim in dims:
            if dim in self.instances:
                values = values.take(self.instances[dim], axis=len(own))
            elif dim not in self.dims and self.file.sizes[dim] == 1:
                values = values.take(0, axis=len(own))
                continue
            # Copernicus gives a position for each time, on dimensions of their own.
            own.append(dim if dim in self.dims else self.sample)
        values = np.asarray(values).transpose([own.index(dim) for dim in self.dims if dim in own])
        shape = [self.file.sizes[dim] for dim in self.dims]
        values = values.reshape(
            [size if dim in own else 1 for dim, size in zip(self.dims, shape, strict=True)]
        )
        return np.broadcast_to(values, (len(values), *shape[1:])).reshape(len(values), prod(shape[1:]))

    def read(self, name: str) -> np.ndarray:
        return self.spread(self.file.read(name), self.file.dims(name))

    def condemned(self, name: str) -> np.ndarray:
        """Where a variable's quality flags say that it is bad."""
        bad = np.zeros((1, 1), bool)
        for flag, scheme in flags_of(name, self.file.variables).items():
            if self.reaches(flag) and self.file.is_numeric(flag):
                bad = bad | scheme.condemns(self.read(flag))
        return bad


def _series(file: Contents, name: str, time: str, blank: Series) -> list[Series]:
    layout = _Layout(file, name, time)
    values, condemned = layout.read(name), layout.condemned(name) | layout.condemned(time)
    values = values.astype(np.result_type(values, np.float32), copy=False)
    if limits := Limits.of(file.variables[name], file.dtype(name)):
        unflagged = np.where(condemned, np.float32(np.nan), values)  # a logger on deck shows no stale range
        values = np.where(condemned, values, limits.apply(unflagged, name))
    stamps, labels = layout.read(time), _labels(layout, name)
    if is_julian_day(file.variables[time]) and "time2" in file.variables:
        stamps = stamps + layout.read("time2") / 86_400_000
    if "station" not in labels and "lat" in labels and _count_places(labels) > 1 and not blank.named:
        labels["station"] = _position_ids(labels)
    if values.shape[1] > 1 and not any(map(_tells_columns_apart, labels.values())):
        raise OtherKindError(
            f"{name} varies along {', '.join(layout.dims[1:])}, which gives neither depths nor names; "
            "label it, or pick along it with xarray"
        )
    several = "station" in labels and len(set(labels["station"][0])) > 1
    blank = replace(blank, typed=several and "lat" not in labels)
    condemned, found = np.broadcast_to(condemned, values.shape), []
    for column in range(values.shape[1]):
        if column == 0 or len(file.dims(time)) > 1:
            rows, times, bounds = _times(layout, time, stamps[:, column])
        own = {key: label[rows if len(label) > 1 else slice(None), column] for key, label in labels.items()}
        series = replace(blank, times=times, values=values[rows, column], bounds=bounds)
        if len(times):
            found += split_rows(series.without(condemned[rows, column]), **own)
    return found


def _tells_columns_apart(label: np.ndarray) -> bool:
    return bool(((label != label[:, :1]) & ~(pd.isna(label) & pd.isna(label[:, :1]))).any())


def _times(layout: _Layout, time: str, stamps: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
    """The rows that have a time, and their dates and bounds. Incomplete layouts pad with missing times."""
    file, attrs = layout.file, layout.file.variables[time]
    known = np.abs(stamps) < 1e30 if stamps.dtype.kind == "f" else ~pd.isna(stamps)
    for index in layout.instances.values():
        known &= index >= 0
    rows = slice(None) if known.all() else known
    bounds = None
    if (edges := attrs.get("bounds", "")) in file.variables and file.dims(edges)[:-1] == (layout.sample,):
        bounds = _dates(file.read(edges)[rows].ravel(), attrs).reshape(-1, 2)
    return rows, _dates(stamps[rows], attrs), bounds


def _dates(stamps: np.ndarray, attrs: Any) -> np.ndarray:
    """Days that are stored as floats miss their seconds by a hair, and instruments would share no times."""
    dates = read_dates(stamps, attrs)
    if dates.dtype != "datetime64[ns]" or stamps.dtype.kind != "f":
        return dates
    ticks = dates.view(np.int64)
    seconds = (ticks + 500_000_000) // 1_000_000_000 * 1_000_000_000
    return np.where(np.abs(ticks - seconds) < 5_000_000, seconds, ticks).view("datetime64[ns]")


def _labels(layout: _Layout, name: str) -> dict[str, np.ndarray]:
    """What `split_rows` needs to know of each value, as far as the file says."""
    file, labels = layout.file, _positions(layout, name)
    if (depth := _depths(layout, name)) is not None:
        labels["depth"] = depth
    for other in label_names(file, layout.dims[1:]):
        if layout.reaches(other) and (names := station_names(file, other)) is not None:
            labels["station"] = layout.spread(names, file.dims(other))
            break
    if layout.instances:
        labels["instrument"] = layout.spread(list(layout.instances.values())[-1], (layout.sample,))
    return labels


def _positions(layout: _Layout, name: str) -> dict[str, np.ndarray]:
    file = layout.file
    lat, lon = (position_name(file, axis, file.variables[name]) for axis in ("latitude", "longitude"))
    if lat and lon and _fits(layout, lat) and _fits(layout, lon):
        along = {*file.dims(lat), *file.dims(lon)}.intersection(layout.dims[1:])
        if sum(file.sizes[dim] > 1 for dim in along) > 1:
            raise OtherKindError(
                "it is a gridded field, and not moorings; open it apart, or sample it with a design"
            )
        degrees = list(np.broadcast_arrays(_decimal(layout.read(lat)), _decimal(layout.read(lon))))
    else:
        degrees = [layout.spread(np.array(stated), ()) for stated in place_in_attributes(file) or ()]
    return dict(zip(("lat", "lon"), degrees, strict=False))


def _depths(layout: _Layout, name: str) -> np.ndarray | None:
    file, attrs = layout.file, layout.file.variables[name]
    own = str(attrs.get("coordinates", "")).split()
    if found := [other for other in depth_names(file) if other != name and layout.reaches(other)]:
        best = max(found, key=lambda other: _depth_rank(layout, other, own))
        depth = in_metres(_decimal(layout.read(best)), best, file.variables[best])
        depth = np.where(layout.condemned(best), np.nan, depth)
    elif (stated := numbers(attrs.get("sensor_depth", file.attrs.get("instrument_nominal_depth")))).size == 1:
        depth = layout.spread(stated[0], ())
    else:
        return None
    # IMOS gives a current profiler's bins as heights above it.
    return depth - layout.read(_BINS) if _BINS in layout.dims and _BINS in file.variables else depth


def _fits(layout: _Layout, name: str) -> bool:
    sizes = [layout.file.sizes[dim] for dim in layout.file.dims(name)]
    return layout.reaches(name) or sizes == [layout.file.sizes[layout.sample]]


def _decimal(values: np.ndarray) -> np.ndarray:
    """A position stored as float32, as the number that was meant: 57.2, and not 57.200001."""
    return values.astype(float).round(5) if values.dtype == np.float32 else values.astype(float)


def _count_places(labels: dict[str, np.ndarray]) -> int:
    """How many places the columns or the instruments stand at."""
    rows = np.unique(labels["instrument"][:, 0], return_index=True)[1] if "instrument" in labels else [0]
    lat, lon = (
        labels[axis][rows if len(labels[axis]) > 1 else [0]].round(3).ravel() for axis in ("lat", "lon")
    )
    return len(set(zip(np.nan_to_num(lat).tolist(), np.nan_to_num(lon).tolist(), strict=True)))


def _position_ids(labels: dict[str, np.ndarray]) -> np.ndarray:
    places, index = np.unique(labels["lat"] + 1j * labels["lon"], return_inverse=True)
    ids = np.array([position_id(place.real, place.imag) for place in places], object)
    return ids[index].reshape(labels["lat"].shape)


def _depth_rank(layout: _Layout, name: str, own: list[str]) -> tuple:
    """The variable's own levels first; then a nominal depth, a measured one, and a pressure."""
    dims, attrs = layout.file.dims(name), layout.file.variables[name]
    levels = sum(dim in layout.dims[1:] and layout.file.sizes[dim] > 1 for dim in dims)
    is_length = quantity(attrs.get("units")) != "pressure"
    return levels, is_length, layout.sample not in dims, name in own, dims == (name,) and name in layout.dims
