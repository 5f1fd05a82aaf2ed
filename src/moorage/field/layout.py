"""A labelled field, split into its matrix and its labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from moorage.blocks.passes import Matrix
from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.field.grid import Grid
from moorage.field.matrix import open_matrix
from moorage.field.names import field_names
from moorage.field.prepare import prepare

Field = xr.DataArray | xr.Dataset


def variables_of(field: Field) -> dict[str, xr.DataArray]:
    """The field's variables by name, each checked and repaired."""
    if isinstance(field, xr.DataArray):
        return {str(field.name or "field"): prepare(field)}
    if not isinstance(field, xr.Dataset) or not field_names(field):
        raise InputError("the field must be an xarray DataArray, or a Dataset with a numeric variable")
    # Unless asked, xarray leaves cell areas and the grid mapping among the data variables.
    said = (str(v.attrs.get(key, "")) for v in field.values() for key in ("cell_measures", "grid_mapping"))
    field = field.set_coords([name for text in said for name in text.split() if name in field.data_vars])
    field = field[field_names(field)]
    if len({frozenset(variable.dims) for variable in field.values()}) > 1:
        listed = "; ".join(f"{name} {variable.dims}" for name, variable in field.items())
        raise InputError(f"the variables must share their dimensions, so choose among: {listed}")
    return {str(name): prepare(variable) for name, variable in field.items()}


@contextmanager
def split_field(field: Field) -> Iterator[tuple[Matrix, Grid, np.ndarray]]:
    """Yield the matrix of valid cells by snapshots, its grid, and its times."""
    variables = variables_of(field)
    first = next(iter(variables.values()))
    time = time_dim(first)
    coords = {
        name: coord.variable.compute() for name, coord in first.coords.items() if time not in coord.dims
    }
    grid = Grid(
        coords=xr.Dataset(coords=coords),
        variables={name: dict(variable.attrs) for name, variable in variables.items()},
        sizes={str(dim): 0 if dim == time else size for dim, size in first.sizes.items()},
        time_dim=time,
        cells=np.empty(0, int),
    )
    if first.size == 0 or not grid.site_dims:
        raise InputError(f"the field needs snapshots of several places, but its shape is {dict(first.sizes)}")
    arrays: list[Any] = [variable.transpose(time, *grid.space_dims).data for variable in variables.values()]
    values = arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1)
    with open_matrix(values, grid.canonical_order()) as (data, cells, constant_cells, constant_values):
        if not len(cells):
            source = field.encoding.get("source", "the field")
            raise InputError(f"{source} has no values: every cell is missing; check the region and the mask")
        grid = replace(grid, cells=cells, constant_cells=constant_cells, constant_values=constant_values)
        yield data, grid, first[time].values
