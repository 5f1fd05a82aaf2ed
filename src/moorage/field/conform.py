"""Bringing another field to a grid's variables, levels and cells."""

from math import prod
from typing import Any

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.align import Match, has_same_sites, match_sites
from moorage.field.axes import Axes, time_dim
from moorage.field.grid import Grid
from moorage.field.levels import SURFACE_METRES, depths_of, find_level, nearest_level, single_depth
from moorage.field.names import find_variable
from moorage.field.prepare import clean_values, prepare_axes, unpacked
from moorage.field.select import keep_where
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
    axes = Axes.of(variable)
    same_dims = {*axes.sites, *axes.layers} == set(grid.space_dims)
    own, theirs = grid.layer_dims, grid.layer_dims if same_dims else axes.layers
    depth, their_depth = single_depth(grid.coords), single_depth(variable)
    if not own and len(theirs) == 1:
        if depth is not None:
            return variable.isel({theirs[0]: find_level(variable, theirs[0], depth)})
        if (level := grid.coords.coords.get(theirs[0])) is not None and depths_of(
            variable, theirs[0]
        ) is None:
            labels = variable[theirs[0]].values  # sigma, or a level's number
            return variable.isel({theirs[0]: _same_label(labels, level.values)})
    if depth is not None and their_depth is not None and max(abs(depth), abs(their_depth)) > SURFACE_METRES:
        nearest_level(np.array([their_depth]), depth)  # raises if it is another level
    if len(own) != len(theirs):
        raise InputError(
            f"the design has levels along {', '.join(own) or 'no dimension'} and the field along "
            f"{', '.join(theirs) or 'none'}; choose the design's depths (--depth)"
        )
    for own_dim, dim in zip(own, theirs, strict=True):
        wanted = grid.coords[own_dim].values if own_dim in grid.coords else np.arange(grid.sizes[own_dim])
        if not np.array_equal(wanted, labels := variable[dim].values):
            depths = depths_of(grid.coords, own_dim)
            if depths is None:
                variable = variable.isel({dim: [_same_label(labels, label) for label in wanted]})
            else:
                variable = variable.isel({dim: [find_level(variable, dim, depth) for depth in depths]})
        variable = variable if dim == own_dim else variable.rename({dim: own_dim})
    return variable


def _same_label(labels: np.ndarray, label: Any) -> int:
    """The index of a level that has no depth in metres."""
    for index, own in enumerate(labels):
        if np.array_equal(own, label):
            return index
    raise InputError("the field lacks the design's levels, which are not depths; give one on the same levels")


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
