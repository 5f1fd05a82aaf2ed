"""A method's estimate, as a labelled CF dataset."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
import xarray as xr

from moorage.field.grid import Grid
from moorage.methods.base import Estimate

# A larger result comes back as a Dask array, made a slice of snapshots at a time.
EAGER_VALUES = 2**25
CHUNK_VALUES = 2**23
_KEPT_ATTRS = ("units", "long_name", "standard_name")


def label_estimate(estimate: Estimate, grid: Grid, times: np.ndarray, channels: list[str]) -> xr.Dataset:
    mean, std = _maps(estimate, grid, len(times))
    dims = (grid.time_dim, *grid.space_dims)
    variables = {}
    for index, (name, source_attrs) in enumerate(grid.variables.items()):
        attrs = {key: source_attrs[key] for key in _KEPT_ATTRS if key in source_attrs}
        if std is None:
            variables[name] = xr.Variable(dims, mean[:, index], attrs)
            continue
        variables[name] = xr.Variable(dims, mean[:, index], {**attrs, "ancillary_variables": f"{name}_std"})
        std_attrs = {**attrs, "long_name": f"standard deviation of the error in {name}"}
        if "standard_name" in attrs:
            std_attrs["standard_name"] = f"{attrs['standard_name']} standard_error"
        variables[f"{name}_std"] = xr.Variable(dims, std[:, index], std_attrs)
    variables = {name: variable.transpose(*grid.sizes) for name, variable in variables.items()}
    variables |= _indices(estimate, grid)
    sensor_dim = grid.sensor_dim
    flagged_attrs = {"long_name": "reading set aside because the others contradict it"}
    variables["flagged"] = xr.Variable((grid.time_dim, sensor_dim), estimate.flagged, flagged_attrs)
    coords = {**grid.coords.coords, grid.time_dim: times, sensor_dim: np.array(channels, dtype=object)}
    return xr.Dataset(
        variables, coords, {"Conventions": "CF-1.8", "source": "rebuilt from sensors by moorage"}
    )


def _indices(estimate: Estimate, grid: Grid) -> dict[str, xr.Variable]:
    """`<name>_index` and `<name>_index_std`, by time and by depth if there are several."""
    if not estimate.index:
        return {}
    series = np.full((2, len(estimate.flagged), len(grid.layers)), np.nan)
    for layer, pair in estimate.index.items():
        series[:, :, layer] = pair
    series = series.reshape(
        *series.shape[:2], len(grid.variables), *(grid.sizes[dim] for dim in grid.layer_dims)
    )
    variables = {}
    for position, (name, attrs) in enumerate(grid.variables.items()):
        units = {"units": attrs["units"]} if "units" in attrs else {}
        titles = {
            "index": f"area mean of {name}",
            "index_std": f"standard deviation of the error in {name}_index",
        }
        for values, (suffix, title) in zip(series[:, :, position], titles.items(), strict=True):
            variables[f"{name}_{suffix}"] = xr.Variable(
                (grid.time_dim, *grid.layer_dims), values, {"long_name": title, **units}
            )
    return variables


def _maps(estimate: Estimate, grid: Grid, count: int) -> tuple[Any, Any]:
    """Mean and standard deviation as (time, variable, *space) arrays."""

    def maps(span: slice) -> tuple[np.ndarray, np.ndarray | None]:
        mean, std = estimate.fields(span)
        return grid.spread(mean), None if std is None else grid.spread(std)

    shape = (len(grid.variables), *grid.space_shape)
    if count * prod(shape) <= EAGER_VALUES:
        return maps(slice(0, count))

    import dask
    import dask.array as da

    step = max(1, CHUNK_VALUES // prod(shape))
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    make = dask.delayed(maps, pure=False)
    pieces = [(make(span), (span.stop - span.start, *shape)) for span in spans]

    def joined(part: int) -> Any:
        return da.concatenate([da.from_delayed(piece[part], size, np.float32) for piece, size in pieces])

    return joined(0), None if estimate.fields(slice(0, 1))[1] is None else joined(1)
