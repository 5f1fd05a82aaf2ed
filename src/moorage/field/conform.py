"""Bringing another field to a grid's variables, levels and cells."""

from math import prod
from typing import Any

import numpy as np
import xarray as xr

from moorage.data.gridded import find_variable
from moorage.errors import InputError
from moorage.field.align import Match, has_same_sites, match_sites
from moorage.field.axes import is_depth, layer_dims, site_dims, time_dim
from moorage.field.grid import Grid
from moorage.field.prepare import clean_values, prepare_axes, unpacked
from moorage.field.select import SURFACE_METRES, keep_where, nearest_level
from moorage.field.units import in_units


def matching_variables(grid: Grid, field: xr.DataArray | xr.Dataset) -> dict[str, xr.DataArray]:
    """The grid's variables in the field, at the grid's levels. No value is read."""
    if isinstance(field, xr.DataArray) and len(grid.variables) == 1:
        found = dict.fromkeys(grid.variables, field)
    elif isinstance(field, xr.Dataset):
        only = next(iter(field.data_vars)) if len(field.data_vars) == len(grid.variables) == 1 else None
        names = {name: name_in(field, grid, name) or only for name in grid.variables}
        if lacking := [name for name, theirs in names.items() if theirs is None]:
            held = ", ".join(map(str, field))
            raise InputError(f"the field has no {', '.join(lacking)}, only {held}; rename its variables")
        found = {name: field[theirs] for name, theirs in names.items()}
    else:
        kind = "DataArray" if len(grid.variables) == 1 else "Dataset"
        raise InputError(
            f"expected an xarray {kind} of {', '.join(grid.variables)}, not {type(field).__name__}"
        )
    variables = {name: prepare_axes(unpacked(variable)) for name, variable in found.items()}
    return {name: _at_levels(grid, variable) for name, variable in variables.items()}


def name_in(dataset: xr.Dataset, grid: Grid, name: str) -> str | None:
    """What the dataset calls one of the grid's variables."""
    standard_name = grid.variables[name].get("standard_name", name)
    return find_variable(dataset, name) or find_variable(dataset, standard_name)


def on_grid(grid: Grid, name: str, variable: xr.DataArray) -> xr.DataArray:
    """One of `matching_variables` on the grid's cells and in its units; NaN where it does not reach."""
    variable = in_units(clean_values(variable), grid.variables[name].get("units"))
    time, match = time_dim(variable), match_sites(variable, grid, np.arange(prod(grid.site_shape)))
    if not match.found.any():
        raise InputError("the field covers none of the design's cells; check the file and its region")
    if has_same_sites(variable, grid):
        values = variable.variable.transpose(time, *grid.space_dims).data
    else:
        values = _regridded(variable.variable.transpose(time, *grid.layer_dims, *match.index), match, grid)
    dims = (grid.time_dim, *grid.space_dims)
    moved = xr.DataArray(values, {grid.time_dim: variable[time].values}, dims, name, grid.variables[name])
    if not match.found.all():
        moved = keep_where(moved, xr.Variable(grid.site_dims, match.found.reshape(grid.site_shape)))
    return moved.transpose(*grid.sizes)


def _at_levels(grid: Grid, variable: xr.DataArray) -> xr.DataArray:
    same_dims = {*site_dims(variable), *layer_dims(variable)} == set(grid.space_dims)
    own, theirs = grid.layer_dims, grid.layer_dims if same_dims else layer_dims(variable)
    depth, their_depth = _single_depth(grid.coords), _single_depth(variable)
    if not own and depth is not None and len(theirs) == 1:
        return variable.isel({theirs[0]: nearest_level(variable[theirs[0]].values, depth)})
    if depth is not None and their_depth is not None and max(abs(depth), abs(their_depth)) > SURFACE_METRES:
        nearest_level(np.array([their_depth]), depth)  # raises if it is another level
    if len(own) != len(theirs):
        raise InputError(
            f"the design has levels along {', '.join(own) or 'no dimension'} and the field along "
            f"{', '.join(theirs) or 'none'}; choose the design's depths (--depth)"
        )
    for own_dim, dim in zip(own, theirs, strict=True):
        wanted = grid.coords[own_dim].values if own_dim in grid.coords else np.arange(grid.sizes[own_dim])
        if not np.array_equal(wanted, levels := variable[dim].values):
            variable = variable.isel({dim: [nearest_level(levels, level) for level in wanted.tolist()]})
        variable = variable if dim == own_dim else variable.rename({dim: own_dim})
    return variable


def _single_depth(field: xr.DataArray | xr.Dataset) -> float | None:
    for name, coord in field.coords.variables.items():
        if not coord.ndim and coord.dtype.kind in "fiu" and is_depth(name, coord):
            return float(coord.values)
    return None


def _regridded(values: xr.Variable, match: Match, grid: Grid) -> Any:
    """(time, *layers, *their sites) -> (time, *layers, *the grid's sites), by nearest cell."""
    kept = values.ndim - len(match.index)
    cells = np.ravel_multi_index(tuple(match.index.values()), values.shape[kept:]).reshape(grid.site_shape)

    def take(block: np.ndarray) -> np.ndarray:
        return block.reshape(*block.shape[:kept], -1).take(cells, axis=-1)

    if values.chunks is None:
        return take(values.data)
    whole_maps = values.chunk({values.dims[0]: "auto", **dict.fromkeys(match.index, -1)}).data
    return whole_maps.map_blocks(
        take,
        drop_axis=list(range(kept, values.ndim)),
        new_axis=list(range(kept, kept + cells.ndim)),
        chunks=(*whole_maps.chunks[:kept], *cells.shape),
        meta=np.empty((0,) * (kept + cells.ndim), values.dtype),
    )
