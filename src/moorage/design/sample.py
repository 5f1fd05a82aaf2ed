"""A later field, seen through a design: what its sensors would have read, or the whole of it on its grid."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from moorage.data.gridded import field_names, open_dataset
from moorage.data.sources import Paths, find_files, text_format
from moorage.design.positions import operator_of
from moorage.errors import InputError
from moorage.field.align import match_sites
from moorage.field.axes import time_dim
from moorage.field.conform import matching_variables, name_in, on_grid
from moorage.field.fills import without_fills
from moorage.field.lazy import is_from_file
from moorage.field.units import convert

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field


def sample(design: Design, field: Field) -> xr.DataArray:
    """(time, sensor), in the design's units, at the sensors' true positions.

    Only the parts of the field that hold a sensor are read.
    """
    grid, channels = design.grid, design.channels
    variables = matching_variables(grid, field)
    first = next(iter(variables.values()))
    times = first[time_dim(first)].values
    operator = operator_of(design)
    rows, weights = operator.dense()
    at_cells = np.full((len(times), len(rows)), np.nan, np.result_type(first.dtype, np.float32))
    covered, sites, layers = np.zeros(len(rows), bool), grid.site[rows], grid.layer[rows]
    for name, variable in variables.items():
        columns = np.flatnonzero([grid.layers[layer][0] == name for layer in layers])
        if not columns.size:
            continue
        match = match_sites(variable, grid, sites[columns])
        levels = {
            dim: np.array([grid.layers[layer][1][dim] for layer in layers[columns]])
            for dim in grid.layer_dims
        }
        picked = without_fills(_points(variable, match.index | levels), variable.attrs.get("units"))
        typical = channels["typical"][channels["variable"] == name].median()
        picked = convert(picked, variable.attrs.get("units"), grid.variables[name].get("units"), typical)
        at_cells[:, columns] = np.where(match.found, picked, np.nan)
        covered[columns] = match.found
    with np.errstate(invalid="ignore"):
        values = (np.nan_to_num(at_cells) @ weights.T / (np.isfinite(at_cells) @ weights.T)).astype(
            at_cells.dtype
        )
    found = weights @ covered > 0
    if not found.all():
        outside = ", ".join(dict.fromkeys(channels["sensor"][~found]))
        if not found.any():
            raise InputError(
                f"the field covers none of the design's sensors ({outside}); check the file and its region"
            )
        warnings.warn(f"the field does not cover {outside}, whose readings are left empty", stacklevel=3)

    name, attrs = "readings", {}
    if len(variables) == 1:
        ((name, own),) = grid.variables.items()
        attrs = {key: own[key] for key in ("units", "long_name", "standard_name") if key in own}
    coords = {grid.time_dim: times, "sensor": channels.index.to_numpy(object)}
    if grid.located:
        coords |= {
            axis: ("sensor", design.sensors[axis][channels["sensor"]].to_numpy()) for axis in ("lat", "lon")
        }
    return xr.DataArray(values, coords, (grid.time_dim, "sensor"), name, attrs)


def on_design_grid(design: Design, field: Field) -> xr.Dataset:
    """The field with the design's names, cells and units; NaN where it does not reach. It stays lazy."""
    grid = design.grid
    variables = {name: on_grid(grid, name, found) for name, found in matching_variables(grid, field).items()}
    return xr.Dataset(variables).assign_coords(grid.coords.coords)


def open_later(design: Design, paths: Paths, var: Any = None, depth: Any = None, **options: Any) -> Field:
    """Open later files with the design's variables, under its names. `options` are `open_field`'s."""
    from moorage.data.open import open_field

    files, own = find_files(paths), list(design.grid.variables)
    if var is None and len(own) > 1:
        var = own
    elif var is None and text_format(files[0]):
        var = None if own[0] == "value" else own[0]
    elif var is None:
        with open_dataset(files[0]) as dataset:
            var = name_in(dataset, design.grid, own[0]) if len(field_names(dataset)) > 1 else None
    field = open_field(paths, var, "all" if depth is None else depth, **options)
    if isinstance(field, xr.Dataset) and len(field.data_vars) == len(own) and not set(own) & set(field):
        return field.rename(dict(zip(field, own, strict=True)))
    return field


def _points(variable: xr.DataArray, index: dict[str, np.ndarray]) -> np.ndarray:
    """The series at some points: (time, point)."""
    time = time_dim(variable)
    if is_from_file(variable.variable):
        points = [dict(zip(index, point, strict=True)) for point in zip(*index.values(), strict=True)]
        return np.stack([variable.variable.isel(point).values for point in points], axis=1)
    values = variable.variable.transpose(*index, time).data
    picked = (
        values[tuple(index.values())] if variable.chunks is None else values.vindex[tuple(index.values())]
    )
    return np.asarray(picked).T
