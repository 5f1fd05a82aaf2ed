"""One NetCDF file or Zarr store: its variables, each with its dates, and no value read."""

import warnings
from pathlib import Path

import numpy as np
import xarray as xr

from moorage.data.integrity import check_netcdf
from moorage.data.sources import is_zarr
from moorage.data.zarr_store import FORMAT_ATTR, FORMAT_VERSION
from moorage.errors import InputError
from moorage.field.axes import find_time_dim, is_time, is_time_name, position_names, time_dim
from moorage.field.names import field_names, find_variable
from moorage.field.prepare import in_degrees, with_dates


def open_dataset(path: Path) -> xr.Dataset:
    """The file's contents, with bounds and positions as coordinates and with times still numbers."""
    options: dict = {"engine": "zarr"}
    if not is_zarr(path):
        check_netcdf(path)
        options = {"engine": "netcdf4"}
    try:
        with warnings.catch_warnings(action="ignore"):  # about metadata that is not used here
            dataset = xr.open_dataset(
                path, decode_times=False, decode_timedelta=False, decode_coords="all", cache=False, **options
            )
    except PermissionError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise unreadable(path, error) from error
    if dataset.attrs.get(FORMAT_ATTR, 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer moorage; upgrade moorage to read it")
    labels = [
        name
        for name, variable in dataset.data_vars.variables.items()
        if (variable.ndim <= 1 and (is_time(variable) or is_time_name(name))) or "cf_role" in variable.attrs
    ]
    closer = dataset.close
    dataset = dataset.set_coords([*position_names(dataset), *labels])
    dataset.set_close(closer)
    return dataset


def unreadable(path: Path, error: Exception) -> InputError:
    cause = str(getattr(error, "strerror", None) or error).splitlines()[0]
    return InputError(
        f"{path} is truncated, damaged or not NetCDF, Zarr or CSV ({cause}); fetch or convert it again"
    )


def choose_variable(dataset: xr.Dataset, var: str | None) -> str:
    """The variable of that name or standard name, or the only one."""
    choices = field_names(dataset)
    if var is None and len(choices) == 1:
        return choices[0]
    if not choices:
        raise InputError("there is no numeric variable in it; check that this is the right file")
    if var is None:
        raise InputError(f"there are several variables; choose one with var (--var): {', '.join(choices)}")
    if (name := find_variable(dataset, var)) is None:
        raise InputError(f"there is no variable {var!r}; choose among: {', '.join(choices)}")
    return name


def dated_variable(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """The variable, with its time as a dimension or, in a file of one snapshot, as a scalar."""
    field = dataset[name]
    if find_time_dim(field) is None:
        # IAP files keep their one time beside the variable, and again in their attributes.
        stamps = [c for key, c in dataset.coords.variables.items() if c.size == 1 and is_time_name(key)]
        if stamps:
            field = field.assign_coords(time=stamps[0].to_base_variable().squeeze())
        elif month := _start_month(dataset):
            field = field.assign_coords(time=np.datetime64(month, "ns"))
    return _with_station_names(in_degrees(_stamped_within_bounds(field, dataset)))


def as_series(field: xr.DataArray) -> xr.DataArray:
    """The field with dates along a time dimension, and no other coordinate along it."""
    field = with_dates(field)
    time = find_time_dim(field)
    if time is None:
        raise InputError(
            f"{field.name} has no time axis, only {', '.join(map(str, field.dims))}; name one 'time'"
        )
    extra = [name for name, coord in field.coords.variables.items() if coord.dims == (time,) and name != time]
    return field.drop_vars(extra) if extra else field


def check_month(dataset: xr.Dataset, field: xr.DataArray, month: str) -> None:
    """That an IAP file holds `month` (YYYY-MM), by its time and by its attributes."""
    held = {str(time)[:7] for time in field[time_dim(field)].values} | {_start_month(dataset) or month}
    if held != {month}:
        raise InputError(f"it holds {min(held - {month})}, not {month}: the wrong month; fetch it again")


def _stamped_within_bounds(field: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    """CESM stamps January's mean on 1 February, where its bounds end. Such stamps move to the middle."""
    time = field.coords.variables.get(find_time_dim(field))
    bounds = None if time is None else dataset.variables.get(time.encoding.get("bounds"))
    if time is None or bounds is None or bounds.shape != (time.size, 2) or bounds.dtype.kind not in "fiu":
        return field
    if " since " not in str(time.attrs.get("units")) or not np.array_equal(bounds.values[:, 1], time.values):
        return field
    return field.assign_coords({time.dims[0]: (time.dims, bounds.values.mean(axis=1), time.attrs)})


def _start_month(dataset: xr.Dataset) -> str | None:
    try:
        return "{}-{:02}".format(*(int(float(dataset.attrs[key])) for key in ("StartYear", "StartMonth")))
    except (KeyError, ValueError):
        return None


def _with_station_names(field: xr.DataArray) -> xr.DataArray:
    for name, coord in field.coords.variables.items():
        is_label = coord.attrs.get("cf_role") == "timeseries_id" or (
            name in field.dims and coord.dtype.kind == "S"
        )
        if is_label and coord.ndim == 1:
            labels = [v.decode() if isinstance(v, bytes) else str(v) for v in coord.values]
            return field.drop_vars(name).assign_coords({coord.dims[0]: np.char.strip(labels).astype(object)})
    return field
