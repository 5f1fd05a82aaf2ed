"""Checks and repairs that every field gets, whether it came from `open_field` or from xarray."""

import re
import warnings
from functools import partial

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.axes import (
    LAT_ATTRS,
    LON_ATTRS,
    Axes,
    find_time_dim,
    is_time,
    is_time_name,
    lat_lon_names,
    time_dim,
)
from moorage.field.clock import has_dates
from moorage.field.fills import without_fills
from moorage.field.lazy import Stored, as_dask, is_from_file
from moorage.field.times import decode_times, time_order
from moorage.field.units import convert, quantity

EAGER_BYTES = 2**28  # a larger field that is still on disk is read in chunks
_PACKING = {"_FillValue", "missing_value", "scale_factor", "add_offset"}


def prepare(field: xr.DataArray) -> xr.DataArray:
    """The field with sorted, unique dates and with fill values as NaN. A lazy field stays lazy."""
    return clean_values(prepare_axes(field))


def prepare_axes(field: xr.DataArray, keep_layers: bool = False) -> xr.DataArray:
    """The field with a sorted time axis, and with no other dimension of length one but those of its sites."""
    if field.dtype.kind not in "fiub":
        raise InputError(f"{field.name or 'the field'} holds {field.dtype}, not real numbers; choose another")
    if stacked := [dim for dim, index in field.indexes.items() if index.nlevels > 1 and dim in field.dims]:
        field = field.reset_index(stacked)
    field = with_true_positions(with_dates(field))
    axes = Axes.of(field)
    time = axes.time or time_dim(field)  # which raises
    if not keep_layers and (single := [dim for dim in axes.layers if field.sizes[dim] == 1]):
        field = field.squeeze(single)
    field = _with_fixed_positions(field, time, axes.lat_lon or ())
    if time in field.coords and (order := time_order(field.coords.variables[time].values)) is not None:
        field = field.isel({time: order})
    return field


def with_dates(field: xr.DataArray) -> xr.DataArray:
    """The field with a time dimension, labelled with dates if it has them in any form."""
    time, coords = find_time_dim(field), field.coords.variables
    if time is None:
        scalars = [name for name, c in coords.items() if not c.ndim and (is_time(c) or is_time_name(name))]
        if not scalars:
            return field
        time = str(min(scalars, key=lambda name: len(str(name))))  # time, not forecast_reference_time
        return with_dates(field.expand_dims(time))
    others = [name for name, coord in coords.items() if coord.dims == (time,) and is_time(coord)]
    for name in [time] * (time in coords) + others:
        values = coords[name].values
        dates = read_dates(values, coords[name].attrs)
        if has_dates(dates):
            return field if name == time and dates is values else field.assign_coords({time: dates})
    return field


def with_true_positions(field: xr.DataArray) -> xr.DataArray:
    """The field with its own latitudes and longitudes in degrees, and its cells' areas marked as such."""
    declared = field.encoding | field.attrs
    coords, names = field.coords.variables, lat_lon_names(field)
    area = re.search(r"area:\s*(\S+)", str(declared.get("cell_measures")))
    if area and area[1] in coords and coords[area[1]].attrs.get("standard_name") != "cell_area":
        field = field.assign_coords(
            {area[1]: field[area[1]].assign_attrs(standard_name="cell_area").variable}
        )
    if names is None:
        return _unprojected(field)
    if "coordinates" in declared and (rivals := set(lat_lon_names(field.drop_encoding()) or ()) - set(names)):
        field = field.drop_vars(rivals)  # such as POP's TLAT, beside a velocity's own ULAT
    # ICON gives positions in radians, and so does MPAS, often without saying so.
    for name, units in zip(names, ("degrees_north", "degrees_east"), strict=True):
        coord = coords[name]
        stated = str(coord.attrs.get("units", "")).lower()
        if stated.startswith("rad") or (not stated and name.endswith("Cell") and abs(coord).max() < 6.3):
            degrees = np.degrees(coord.values.astype(float))
            field = field.assign_coords({name: (coord.dims, degrees, coord.attrs | {"units": units})})
    return field


def _unprojected(field: xr.DataArray) -> xr.DataArray:
    """Latitudes and longitudes from rotated or projected axes, if a CF grid mapping comes with them."""
    coords = field.coords.variables
    mapping = next((coord.attrs for coord in coords.values() if "grid_mapping_name" in coord.attrs), None)
    x, y = (
        next((c for c in coords.values() if c.ndim == 1 and c.attrs.get("standard_name") in names), None)
        for names in (
            ("projection_x_coordinate", "grid_longitude"),
            ("projection_y_coordinate", "grid_latitude"),
        )
    )
    if mapping is None or x is None or y is None or x.dims == y.dims:
        return field
    import pyproj

    try:
        system = pyproj.CRS.from_cf(mapping)
    except (pyproj.exceptions.CRSError, KeyError) as error:
        warnings.warn(f"the grid mapping gives no positions ({error}), so the cells have none", stacklevel=2)
        return field
    metres = convert(1.0, x.attrs["units"], "m") if quantity(x.attrs.get("units")) == "length" else 1.0
    to_degrees = pyproj.Transformer.from_crs(system, system.source_crs or system.geodetic_crs, always_xy=True)
    lon, lat = to_degrees.transform(
        *np.meshgrid(metres * x.values.astype(float), metres * y.values.astype(float))
    )
    suffix = "_true" if {"lat", "lon"} & {*coords, *field.dims} else ""
    return field.assign_coords(
        {
            f"{name}{suffix}": ((*y.dims, *x.dims), np.where(np.isfinite(degrees), degrees, np.nan), attrs)
            for name, degrees, attrs in (("lat", lat, LAT_ATTRS), ("lon", lon, LON_ATTRS))
        }
    )


def unpacked(field: xr.DataArray) -> xr.DataArray:
    """The field with any scale, offset and declared fill value in its attributes applied."""
    if not _PACKING & field.attrs.keys():
        return field
    raw = xr.Dataset({"values": field.variable})
    decoded = xr.decode_cf(raw, decode_times=False, decode_timedelta=False, decode_coords=False)
    return xr.DataArray(decoded["values"].variable, field.coords, name=field.name)


def clean_values(field: xr.DataArray) -> xr.DataArray:
    """The field unpacked, with NaN for fill values and infinities."""
    field = unpacked(field)
    if field.nbytes > EAGER_BYTES and is_from_file(field.variable):
        stored = Stored(field.variable, str(field.encoding.get("source", "the field's file")))
        field = field.copy(deep=False, data=as_dask([stored], field.dims, time_dim(field)))
    values, units, time = field.data, field.attrs.get("units"), find_time_dim(field)
    repair = partial(without_fills, units=units, time_axis=field.dims.index(time) if time else 0)
    if field.chunks is None:
        cleaned = repair(values) if values.dtype.kind != "b" else values.astype(np.float32)
    else:
        dtype = np.result_type(values.dtype, np.float32)
        cleaned = values.astype(dtype).map_blocks(repair, meta=np.empty((0,) * values.ndim, dtype))
    return field if cleaned is values else field.copy(deep=False, data=cleaned)


def read_dates(values: np.ndarray, attrs: dict) -> np.ndarray:
    if values.dtype.kind in "OUT" and values.size and not has_dates(values):  # text, or Python's own dates
        from moorage.field.times.text import dates_if_any

        return dates_if_any(values)
    return decode_times(values, attrs)


def _with_fixed_positions(field: xr.DataArray, time: str, positions: tuple[str, ...]) -> xr.DataArray:
    """Joining files can repeat the positions for every snapshot."""
    for name in positions:
        coord = field.coords.variables[name]
        if time in coord.dims and coord.size:
            first = coord.isel({time: 0}).compute()
            if not first.equals(coord.isel({time: -1})):
                raise InputError(f"{name} changes with time; moorage needs places that stay fixed")
            field = field.assign_coords({name: first})
    return field
