"""`open_field`: files to one lazy, labelled field."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.gridded import (
    check_month,
    choose_variable,
    dated_variable,
    find_variable,
    open_dataset,
)
from moorage.data.iap import month_in_name
from moorage.data.join import join_in_time, labels_of
from moorage.data.landmask import mask_land
from moorage.data.moorings.cf import holds_moorings
from moorage.data.sources import PathLike, Paths, find_files, is_table, naming, text_format
from moorage.data.stations import merge_variables, open_stations, place_stations
from moorage.errors import InputError
from moorage.field import select
from moorage.field.align import as_map
from moorage.field.axes import lat_lon_names, time_dim
from moorage.field.levels import Depth, select_depth
from moorage.field.prepare import clean_values, prepare_axes
from moorage.field.units import same_units
from moorage.progress import track


def open_field(
    paths: Paths,
    var: str | Sequence[str] | None = None,
    depth: Depth = None,
    region: Sequence[float] | None = None,
    time: Any = None,
    mask: PathLike | xr.DataArray | None = None,
    *,
    mask_var: str | None = None,
    stations: PathLike | None = None,
    units: str | None = None,
    load_values: int = 0,
) -> Any:
    """Open gridded files, mooring files or station tables as one time-sorted DataArray.

    Grids stay on disk. Moorings come as (time, station), or (time, depth, station), with their positions.
    Fill values, and values that the files flag as bad, are NaN.

    Args:
        paths: a file, a folder, a glob, or a list of them.
        var: the variable, if there are several. A list gives a Dataset.
        depth: a level in metres below the surface, a list of levels, or "all".
        region: (south, north, west, east) in degrees, edges included; it runs eastward from `west`.
        time: (start, end), both included, such as ("1950", "1990-06"). Either may be None.
        mask: a land-sea mask, 1 at sea: a file, a DataArray, or the name of a variable beside the field.
        mask_var: the variable in the mask's file, if there are several.
        stations: a CSV of names, latitudes and longitudes for a station table.
        units: the field's units, if the file does not state them.
        load_values: a grid of up to this many values is read at once, which spares importing Dask.
    """
    paths = list(paths) if isinstance(paths, Iterator) else paths
    files = find_files(paths)
    source = str(files[0]) if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    single = var is None or isinstance(var, str)
    names: list[Any] = [var] if single else list(var or ())
    if not names:
        raise InputError("the list of variables is empty; name at least one")
    box = None if region is None else select.parse_region(region)
    span = None if time is None else select.parse_span(time)
    one_level = depth is not None and not (isinstance(depth, str) and depth == "all")
    are_moorings = bool(text_format(files[0])) or (
        not files[0].is_dir() and holds_moorings(files[0], len(files) > 1, one_level)
    )
    if are_moorings:
        with naming(source):
            fields = [open_stations(paths, name, depth, stations is not None) for name in names]
    elif odd := [file for file in files if is_table(file)]:
        raise InputError(f"{files[0]} and {odd[0]} are different kinds of file; open tables and grids apart")
    else:
        fields = _open_grids(files, names, depth, box, load_values)
    sea = None if mask is None else _open_mask(mask, mask_var, files[0])
    selection = {
        "var": str(fields[0].name) if single else [str(field.name) for field in fields],
        "depth": depth if depth is None or isinstance(depth, str) else np.asarray(depth, float).tolist(),
        "region": box and list(box),
        "time": span and [None if end is None else str(end) for end in span],
        "mask": "a DataArray" if isinstance(mask, xr.DataArray) else mask and str(mask),
        "stations": stations and str(stations),
    }
    provenance = {"source": source, "selection": {k: v for k, v in selection.items() if v is not None}}

    def finish(field: xr.DataArray) -> xr.DataArray:
        if stations is not None:
            field = place_stations(field, stations)
        field = field if are_moorings else prepare_axes(field, keep_layers=True)
        if span is not None:
            field = select.select_time(field, span)
        if box is not None:
            field = select.select_region(field, box)
        if sea is not None:
            field = mask_land(field, sea)
        if units is not None:
            if not same_units(field.attrs.get("units"), units):
                raise InputError(
                    f"it states its units as {field.attrs['units']}, not {units}; leave units out"
                )
            field = field.assign_attrs(units=units)
        field = field if are_moorings else clean_values(field)  # each of those was judged alone
        field.encoding = dict(provenance)
        return field

    with naming(source):
        fields = [finish(field) for field in fields]
        result = fields[0] if single else (merge_variables if are_moorings else _together)(fields)
    result.encoding = provenance
    return result


def open_map(path: PathLike, var: str | None = None) -> xr.DataArray:
    """A mask, a cost map or a map of weights, in memory."""
    files = find_files(path)
    if len(files) > 1 or is_table(files[0]):
        raise InputError(f"{path} is not one NetCDF file or Zarr store, as a map must be")
    with naming(path), open_dataset(files[0]) as dataset:
        # A cost of 999 or 9999 is a usual way to say "far too dear", so only declared fill values go.
        return as_map(dataset[choose_variable(dataset, var)]).load()


def _open_grids(
    files: list[Path], names: list[str | None], depth: Depth, box: select.Region | None, load_values: int
) -> list[xr.DataArray]:
    """One field for each name. Each file must hold one of them at least."""
    parts: list[dict[Path, xr.DataArray]] = [{} for _ in names]
    windows: list[dict] = [{} for _ in names]
    for file in track(files, "Opening files"):
        with naming(file), open_dataset(file) as dataset:
            held = [i for i, name in enumerate(names) if name is not None and find_variable(dataset, name)]
            for i in held or [0]:
                field = dated_variable(dataset, choose_variable(dataset, names[i]))
                field = select_depth(field, depth)
                if "StartYear" in dataset.attrs and (month := month_in_name(file.name)):
                    check_month(dataset, labels_of(field, file), month)
                if box is not None and not parts[i] and lat_lon_names(field):
                    windows[i] = select.window(field, box)
                parts[i][file] = field.isel(windows[i], missing_dims="ignore") if windows[i] else field
    if lacking := [str(name) for name, found in zip(names, parts, strict=True) if not found]:
        with naming(files[0]), open_dataset(files[0]) as dataset:
            choose_variable(dataset, lacking[0])  # raises, with the choices
    return [join_in_time(found, load_values) for found in parts]


def _open_mask(mask: PathLike | xr.DataArray, var: str | None, beside: Path) -> xr.DataArray:
    if isinstance(mask, xr.DataArray):
        return mask
    if isinstance(mask, str) and mask.isidentifier() and not os.path.exists(mask) and not is_table(beside):
        return open_map(beside, mask)
    return open_map(mask, var)


def _together(fields: list[xr.DataArray]) -> xr.Dataset:
    """The variables on the union of their times. They must share a grid."""
    with suppress(ValueError):  # as `align` raises for coordinates that differ
        if len({frozenset(field.dims) for field in fields}) == 1:
            aligned = xr.align(*fields, join="exact", exclude=[time_dim(fields[0])])
            return xr.merge(aligned, join="outer", compat="override").drop_attrs(deep=False)
    listed = "; ".join(f"{field.name} {dict(field.sizes)}" for field in fields)
    raise InputError(f"the variables are not on one grid, so choose among: {listed}")
