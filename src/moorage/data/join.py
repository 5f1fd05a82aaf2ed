"""Joining the files of one record along time."""

import warnings
from pathlib import Path

import numpy as np
import xarray as xr

from moorage.data.gridded import as_series, stored, without_flags
from moorage.data.sources import naming
from moorage.errors import InputError
from moorage.field.axes import is_depth, lat_lon_names, time_dim
from moorage.field.lazy import as_array, as_dask
from moorage.field.times import show_time
from moorage.field.units import convert, stated_units

_TOLD_FILES = 3  # the flagged values of further files are counted in the log, and not in warnings


def join_in_time(parts: dict[Path, xr.DataArray], load_values: int = 0) -> xr.DataArray:
    """One field from each file's part of it, in order of time: lazy, if it has over `load_values` values."""
    labels = {file: labels_of(part, file) for file, part in parts.items()}
    first_file, first = next(iter(labels.items()))
    time = time_dim(first)
    if len(parts) > 1:
        _check_alike(labels, time)
    files = [file for file in parts if labels[file].size]
    if not files:
        raise InputError(f"{first_file} holds no values: its shape is {dict(first.sizes)}; fetch it again")
    coords = {
        name: c.compute() for name, c in first.coords.variables.items() if time not in c.dims or c.ndim > 1
    }
    if time in first.coords:
        times = {file: labels[file].coords.variables[time] for file in files}
        files.sort(key=lambda file: times[file].values[0])
        coords[time] = xr.Variable(time, np.concatenate([times[f].values for f in files]), first[time].attrs)
    for name in [
        name for name, coord in coords.items() if time in coord.dims and name != time and len(files) > 1
    ]:
        coords[name] = xr.Variable.concat([labels[file].coords.variables[name] for file in files], time)
    on_disk = [stored(parts[file], file, quiet=place >= _TOLD_FILES) for place, file in enumerate(files)]
    if on_disk[0].screen and parts[files[0]].attrs.keys() & {"valid_range", "valid_min", "valid_max"}:
        with warnings.catch_warnings(action="ignore"):  # flags are counted when the field is read
            on_disk[0].first_snapshot(first.dims, time)  # so that a stale range is refused at once
    attrs = next((labels[f].attrs for f in files if stated_units(labels[f].attrs.get("units"))), first.attrs)
    joined = as_array if sum(part.size for part in parts.values()) <= load_values else as_dask
    return xr.DataArray(joined(on_disk, first.dims, time), coords, first.dims, first.name, attrs)


def labels_of(part: xr.DataArray, file: Path) -> xr.DataArray:
    """The part's dimensions and dates, on a stand-in for its values, so that none is read."""
    with naming(file):
        part = without_flags(part)
        return as_series(part.copy(deep=False, data=np.broadcast_to(np.zeros((), part.dtype), part.shape)))


def _check_alike(labels: dict[Path, xr.DataArray], time: str) -> None:
    first_file, first = next(iter(labels.items()))
    shared = [
        name
        for name, coord in first.coords.variables.items()
        if time not in coord.dims
        and (name in (*first.dims, *(lat_lon_names(first) or ())) or is_depth(name, coord))
    ]
    axes = {name: first[name].values for name in shared}
    owners: dict[object, Path] = {}
    for file, part in labels.items():
        if difference := _difference(first, part, time, axes):
            raise InputError(
                f"{file} and {first_file} differ in {difference}; open only files of one product"
            )
        with naming(file):
            convert(0.0, part.attrs.get("units"), first.attrs.get("units"))
        if time not in part.coords:
            raise InputError(f"{file} has no times, so its place among the other files is unknown; add them")
        for stamp in part.coords.variables[time].values:
            if (owner := owners.setdefault(stamp, file)) != file:
                raise InputError(
                    f"duplicate times: {show_time(stamp)} is in both {owner} and {file}; "
                    "give only one of the two"
                )


def _difference(first: xr.DataArray, other: xr.DataArray, time: str, axes: dict) -> str | None:
    if other.name != first.name:
        return f"their variable ({other.name} and {first.name})"
    if {**first.sizes, time: 0} != {**other.sizes, time: 0}:
        return f"their grids ({dict(other.sizes)} and {dict(first.sizes)})"
    own, theirs = first.coords.variables, other.coords.variables
    if time in own and time in theirs and _calendar(own[time].values) != _calendar(theirs[time].values):
        return "their calendars"
    for name, values in axes.items():
        if name not in theirs or not _close(values, theirs[name].values):
            return f"their {name} coordinates"
    return None


def _calendar(times: np.ndarray) -> object:
    return type(times[0]) if times.dtype.kind == "O" and times.size else times.dtype.kind == "M"


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    if np.array_equal(one, other):
        return True
    numeric = one.dtype.kind in "fiu" and other.dtype.kind in "fiu" and one.shape == other.shape
    return numeric and np.allclose(one, other, rtol=1e-6, atol=1e-5, equal_nan=True)
