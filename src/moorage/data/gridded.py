"""One NetCDF file or Zarr store: its variables, each with its dates, and no value read."""

import logging
import warnings
from collections.abc import Hashable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.flags import LIMIT_ATTRS, Limits, Scheme, flags_of
from moorage.data.integrity import check_netcdf
from moorage.data.sources import is_zarr, naming
from moorage.data.zarr_store import FORMAT_ATTR, FORMAT_VERSION
from moorage.errors import InputError
from moorage.field.axes import find_time_dim, is_time, is_time_name, position_names, time_dim
from moorage.field.clock import has_dates
from moorage.field.lazy import Stored
from moorage.field.names import field_names, find_variable
from moorage.field.prepare import read_dates, with_dates, with_true_positions
from moorage.field.times import is_julian_day

logger = logging.getLogger(__name__)

_SCHEME = "moorage_flag_scheme"
_PACKING = ("scale_factor", "add_offset", "_FillValue", "_Unsigned")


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
    """The variable, with its time as a dimension or, in a file of one snapshot, as a scalar.

    Its quality flags come along as coordinates, so that they are cut as it is. `stored` takes them off.
    """
    field = dataset[name]
    if terms := _formula_terms(field):
        field = field.drop_vars(terms)
    schemes = flags_of(name, {str(key): variable.attrs for key, variable in dataset.variables.items()})
    flags = {
        flag: _tagged(own, scheme)
        for flag, scheme in schemes.items()
        if set((own := dataset.variables[flag]).dims) <= set(field.dims) and own.dtype.kind in "fiu"
    }
    field = _with_time(field.assign_coords(flags) if flags else field, dataset)
    return _with_station_names(with_true_positions(_stamped_within_bounds(field, dataset)))


def stored(field: xr.DataArray, path: Path, quiet: bool = False) -> Stored:
    """A `dated_variable`'s values on disk, with all that the file declares to be no data."""
    flags = [
        (coord, coord.attrs[_SCHEME]) for coord in field.coords.variables.values() if _SCHEME in coord.attrs
    ]
    packing = {key: value for key, value in field.encoding.items() if key in _PACKING}
    limits = Limits.of(packing | field.attrs, np.dtype(field.encoding.get("dtype", field.dtype)))
    screen = partial(_screened, flags, limits, field.name, path, quiet) if flags or limits else None
    return Stored(field.variable, str(path), screen)


def without_flags(field: xr.DataArray) -> xr.DataArray:
    """The field without what `stored` applies. Limits would go stale once values are unpacked."""
    flags = [name for name, coord in field.coords.variables.items() if _SCHEME in coord.attrs]
    if not flags and not field.attrs.keys() & {*LIMIT_ATTRS}:
        return field
    field = field.drop_vars(flags).copy(deep=False)
    field.attrs = {key: value for key, value in field.attrs.items() if key not in LIMIT_ATTRS}
    return field


def _screened(
    flags: list[tuple[xr.Variable, Scheme]],
    limits: Limits | None,
    name: Hashable,
    path: Path,
    quiet: bool,
    values: np.ndarray,
    window: dict[Hashable, slice],
) -> np.ndarray:
    for flag, scheme in flags:
        codes = flag.isel(window, missing_dims="ignore").compute().set_dims(list(window)).values
        if count := np.count_nonzero(bad := scheme.condemns(codes) & ~np.isnan(values)):
            tell = logger.info if quiet else warnings.warn
            tell(f"{count:,} values are flagged bad in {path.name}, and are read as gaps")
            values = np.where(bad, np.float32(np.nan), values)
    with naming(path):
        return limits.apply(values, name) if limits else values


def _formula_terms(field: xr.DataArray) -> set[str]:
    """The sea level, the bathymetry and whatever else a sigma coordinate's formula brings along."""
    coords = field.coords.variables
    formulas = {
        name: c.encoding["formula_terms"] for name, c in coords.items() if "formula_terms" in c.encoding
    }
    return {
        word for text in formulas.values() for word in text.split() if word in coords and word not in formulas
    }


def _tagged(flag: xr.Variable, scheme: Scheme) -> xr.Variable:
    tagged = flag.copy(deep=False)
    tagged.attrs = {_SCHEME: scheme}
    return tagged


def _with_time(field: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    """A file of one snapshot may keep its time beside the variable, or only in its attributes."""
    time = find_time_dim(field)
    if time is not None and "time2" in dataset.variables and is_julian_day(field[time].attrs):
        days = field[time].values + dataset["time2"].values / 86_400_000
        return field.drop_vars("time2", errors="ignore").assign_coords(
            {time: (time, days, field[time].attrs)}
        )
    if time is not None and (field.sizes[time] > 1 or not _start_month(dataset)):
        return field
    stamps = [c for key, c in dataset.coords.variables.items() if c.size == 1 and is_time_name(key)]
    stated = _start_month(dataset) or _middle_of_coverage(dataset)
    if stamps and (stated is None or _gives_date(stamps[0])):
        return field if time else field.assign_coords(time=stamps[0].to_base_variable().squeeze())
    if stated is None:
        return field
    date = np.datetime64(stated, "ns")
    return field.assign_coords({time: [date]} if time else {"time": date})


def _gives_date(stamp: xr.Variable) -> bool:
    try:
        return has_dates(read_dates(stamp.values.ravel(), stamp.attrs))
    except InputError:
        return False


def _middle_of_coverage(dataset: xr.Dataset) -> str | None:
    """A satellite's month starts with an orbit on the day before, so its start would name the wrong one."""
    for keys in (("time_coverage_start", "time_coverage_end"), ("start_time", "stop_time")):
        texts = [str(dataset.attrs.get(key, dataset.attrs.get(keys[0]))) for key in keys]
        start, end = (pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True) for text in texts)
        if not pd.isna(start) and not pd.isna(end):
            middle = (start + (end - start) / 2).tz_localize(None)
            return str(middle.floor("D" if end - start > pd.Timedelta(hours=20) else "s"))
    return None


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
