"""Picking a region and a time span, from the coordinates alone."""

import re
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.axes import lat_lon_names, time_dim
from moorage.field.clock import has_dates
from moorage.field.times import show_time

Region: TypeAlias = tuple[float, float, float, float]

EDGE_DEGREES = 1e-4  # a region includes its edges, even as float32 stores them


def parse_region(region: Any) -> Region:
    try:
        south, north, west, east = map(float, region.split(",") if isinstance(region, str) else region)
    except (TypeError, ValueError) as error:
        raise InputError(f"region must be four numbers (south, north, west, east), not {region!r}") from error
    if not (-90 <= south <= north <= 90 and abs(west) <= 720 and abs(east) <= 720):
        raise InputError(
            f"region {region} is not (south, north, west, east), with south below north; check the order"
        )
    return south, north, west, east


def in_region(lat: np.ndarray, lon: np.ndarray, region: Region) -> np.ndarray:
    """Which points lie in the box, which runs eastward from its west edge."""
    south, north, west, east = region
    width = 360 if east - west >= 360 else (east - west) % 360
    between = (lat >= south - EDGE_DEGREES) & (lat <= north + EDGE_DEGREES)
    return between & (_east_of(lon, west) <= width + 2 * EDGE_DEGREES)


def window(field: xr.DataArray, region: Region) -> dict[Hashable, slice]:
    """The smallest plain slices that hold the region: what is cheap to read from a file."""
    inside = _inside(field, region)
    spans = {dim: _occupied(inside, dim) for dim in inside.dims}
    return {dim: slice(index[0], index[-1] + 1) for dim, index in spans.items()}


def select_region(field: xr.DataArray, region: Region) -> xr.DataArray:
    """The cells in the region. A box over the grid's seam comes back in one piece."""
    inside = _inside(field, region)
    lon_name = (lat_lon_names(field) or ("", ""))[1]
    lon = field.coords.variables[lon_name]
    for dim in inside.dims:
        index = _occupied(inside, dim)
        is_axis = inside.ndim > 1 and lon.dims == (dim,)
        if is_axis and region[3] - region[2] < 360:
            index = _from_west_to_east(lon.values, index, west=region[2])
        elif lon.ndim > 1 and (gaps := np.diff(index)).max(initial=1) > 1:
            index = np.roll(index, -1 - int(gaps.argmax()))
        if not np.array_equal(index, np.arange(field.sizes[dim])):
            field, inside = field.isel({dim: index}), inside.isel({dim: index})
            field = _past_the_seam(field, lon_name) if is_axis else field
    return field if inside.values.all() else keep_where(field, inside)


def keep_where(field: xr.DataArray, keep: xr.Variable) -> xr.DataArray:
    return field.copy(deep=False, data=field.variable.where(keep).transpose(*field.dims).data)


def parse_span(span: Any) -> tuple[Any, Any]:
    """(start, end) from a pair, a slice, "1950/1990", or one year or month."""
    if isinstance(span, slice):
        return span.start, span.stop
    parts = span.split("/") if isinstance(span, str) else span if isinstance(span, list | tuple) else [span]
    if len(parts) not in (1, 2):
        raise InputError(f"time must be a start and an end, such as ('1950', '1990-06'), not {span!r}")
    return parts[0] if parts[0] != "" else None, parts[-1] if parts[-1] != "" else None


def select_time(field: xr.DataArray, span: tuple[Any, Any]) -> xr.DataArray:
    """The snapshots from the start to the end, both included: an end of "1990" runs to December."""
    dim = time_dim(field)
    times = field[dim].values
    label = _iso_date if has_dates(times) else float
    asked = f"the time span {span[0] or 'from the start'} to {span[1] or 'the end'}"
    held = f"the record runs from {show_time(times[0])} to {show_time(times[-1])}"
    try:
        ends = [None if end is None else label(end) for end in span]
        picked = field.assign_coords({dim: times} if dim not in field.coords else {}).sel({dim: slice(*ends)})
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"cannot read {asked}; {held}: write it likewise") from error
    if not picked.sizes[dim]:
        raise InputError(f"no snapshot lies in {asked}; {held}")
    return picked


def _iso_date(end: Any) -> str:
    """Left to guess, pandas takes 200801 for 1 August 2020, and 01/02/2008 for 2 January."""
    text = str(end).strip()
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        return "-".join(filter(None, compact.groups()))
    if re.match(r"\d\d?[-/.]\d", text):
        raise ValueError(f"the year does not come first in {text}")
    return text.zfill(4)


def _inside(field: xr.DataArray, region: Region) -> xr.Variable:
    names = lat_lon_names(field)
    if names is None:
        raise InputError("a region needs latitudes and longitudes, and there are none; leave region out")
    lat, lon = (field.coords.variables[name].to_base_variable().astype(float) for name in names)
    inside = xr.apply_ufunc(in_region, lat, lon, kwargs={"region": region})
    if not inside.values.any():
        y, x = (f"{np.nanmin(axis.values):g} to {np.nanmax(axis.values):g}" for axis in (lat, lon))
        box = ", ".join(f"{edge:g}" for edge in region)
        raise InputError(
            f"the region ({box}) is empty: the data covers latitudes {y} and longitudes {x}; "
            "give (south, north, west, east) inside that"
        )
    return inside


def _occupied(inside: xr.Variable, dim: Hashable) -> np.ndarray:
    return np.flatnonzero(inside.any([other for other in inside.dims if other != dim]))


def _from_west_to_east(lon: np.ndarray, index: np.ndarray, west: float) -> np.ndarray:
    """`index` in eastward order, unless it runs steadily westward. 0° and 360° count once."""
    distance = _east_of(lon[index].astype(float), west).round(4)
    return index if (np.diff(distance) < 0).all() else index[np.unique(distance, return_index=True)[1]]


def _past_the_seam(field: xr.DataArray, name: str) -> xr.DataArray:
    """Longitudes that run on without a jump: 170 to 190, or -20 to 20."""
    lon = field.coords.variables[name]
    values = np.unwrap(lon.values.astype(float), period=360)
    if np.array_equal(values, lon.values):
        return field
    values -= 360 * (values.max() >= 360) - 360 * (values.min() < -180)
    attrs = {key: value for key, value in lon.attrs.items() if not key.endswith(("range", "_min", "_max"))}
    return field.assign_coords({name: (lon.dims, values.astype(np.result_type(lon.dtype, np.int16)), attrs)})


def _east_of(lon: np.ndarray, west: float) -> np.ndarray:
    return (lon - west + EDGE_DEGREES) % 360
