"""Indices of a rebuilt field: the mean of an area, or a weighted sum such as heat content."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from moorage.design.constraints.brief import shares
from moorage.design.constraints.regions import values_at_sites
from moorage.errors import InputError
from moorage.field.grid import Grid
from moorage.methods.base import Estimate

if TYPE_CHECKING:
    from moorage.design.design import Design

SUMMED_VALUES = 2**23  # that a method without indices of its own rebuilds at a time
_NAME = re.compile(r"\w[^/\x00-\x1f]*(?<! )")
Series = tuple[np.ndarray, np.ndarray | None]


def index_weights(grid: Grid, given: Any, name: str) -> tuple[np.ndarray, bool]:
    """Weights by cell, and whether they sum over the levels. Otherwise each layer has an index of its own.

    An area, or a mask of 0 and 1, gives its area-weighted mean. Any other weights are summed as they are.
    Those with depth alone are applied to each level's area-weighted mean. A mask over depth must be boolean.
    """
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".nc", ".nc4"):
        given = xr.load_dataarray(given) if grid.layer_dims else given  # its weights may vary with depth
    over_levels = isinstance(given, xr.DataArray) and bool(set(given.dims) & set(grid.layer_dims))
    if over_levels:
        values, by_place = _by_level(grid, given, name), not set(given.dims) <= set(grid.layer_dims)
    else:
        values, by_place = np.nan_to_num(values_at_sites(given, grid, name)[grid.site]), True
    if not values.any():
        raise InputError(f"the index {name} covers no cell of the field; check its coordinates")
    if over_levels and given.dtype == bool:
        return values * grid.areas() / (values @ grid.areas()), True
    if by_place and (over_levels or not np.isin(values, (0, 1)).all()):
        return values, over_levels
    means = shares((values != 0) * grid.areas(), grid, name)
    return values * means / np.bincount(grid.layer, means).clip(1e-300)[grid.layer], over_levels


def _by_level(grid: Grid, given: xr.DataArray, name: str) -> np.ndarray:
    dims = [dim for dim in grid.layer_dims if dim in given.dims]
    for dim in dims:
        if dim in given.coords and dim in grid.coords:
            levels = grid.coords[dim].values
            if not np.isin(given[dim].values.astype(levels.dtype), levels).all():
                raise InputError(
                    f"the index {name} has a {dim} that is not among the design's, {levels.tolist()}"
                )
            given = given.assign_coords({dim: given[dim].astype(levels.dtype)}).reindex(
                {dim: levels}, fill_value=given.dtype.type(0)
            )
        elif given.sizes[dim] != grid.sizes[dim]:
            raise InputError(
                f"the index {name} needs a weight for each of the {grid.sizes[dim]} levels of {dim}"
            )
    values = np.zeros(len(grid.cells))
    for layer, (_, position) in enumerate(grid.layers):
        level, rows = given.isel({dim: position[dim] for dim in dims}, drop=True), grid.layer == layer
        if level.ndim == 0:
            values[rows] = level.item()
        elif level.notnull().any():
            values[rows] = values_at_sites(level, grid, name)[grid.site[rows]]
    return np.nan_to_num(values)


def label_indices(design: Design, estimate: Estimate, indices: Mapping[str, Any]) -> dict[str, xr.Variable]:
    """The design's own as `<name>_index`, and those asked for under their names, each with its `_std`."""
    grid = design.grid
    variables: dict[str, xr.Variable] = {}
    if not isinstance(indices, Mapping):
        raise InputError('indices must map names to areas or weights, as in {"nino34": "nino34"}')
    for name in indices:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(f"an index cannot be named {name!r}, which NetCDF does not allow; use a word")
    levels = len(grid.layers) // len(grid.variables)
    for position, (variable, attrs) in enumerate(grid.variables.items()):
        layers, units = range(position * levels, (position + 1) * levels), attrs.get("units")
        if estimate.index:
            series: list[Series | None] = [estimate.index.get(layer) for layer in layers]
            variables |= _labelled(
                f"{variable}_index", f"area mean of {variable}", series, grid, estimate, units
            )
        for name, given in indices.items():
            weights, over_levels = index_weights(grid, given, name)
            parts = (
                [np.isin(grid.layer, layers)] if over_levels else [grid.layer == layer for layer in layers]
            )
            series = [
                weighted_sum(estimate, weights * part) if weights[part].any() else None for part in parts
            ]
            is_mean = all(np.isclose(weights[part].sum(), (0, 1)).any() for part in parts)
            label = name if len(grid.variables) == 1 else f"{name}_{variable}"
            title = f"the index {name} of {variable}"
            more = _labelled(label, title, series, grid, estimate, units if is_mean else None, over_levels)
            if twice := more.keys() & variables.keys():
                raise InputError(f"the index {name} would give the result a second {twice.pop()}; rename it")
            variables |= more
    return variables


def weighted_sum(estimate: Estimate, weights: np.ndarray) -> Series:
    if estimate.weighted_sum is not None:
        return estimate.weighted_sum(weights)
    count, step = len(estimate.flagged), max(1, SUMMED_VALUES // len(weights))
    spans = (slice(start, min(start + step, count)) for start in range(0, count, step))
    return np.concatenate([estimate.fields(span)[0] @ weights for span in spans]), None


def _labelled(
    name: str,
    title: str,
    series: list[Any],
    grid: Grid,
    estimate: Estimate,
    units: str | None,
    over_levels: bool = False,
) -> dict[str, xr.Variable]:
    """`series` has a (mean, standard deviation) for each level, or None where the index does not reach."""
    dims, count = () if over_levels else grid.layer_dims, len(estimate.flagged)
    titles = {name: title, f"{name}_std": f"standard deviation of the error in {name}"}
    variables = {}
    for part, (label, long_name) in enumerate(titles.items()):
        if any(pair is not None and pair[part] is None for pair in series):
            continue
        values = np.column_stack([np.full(count, np.nan) if pair is None else pair[part] for pair in series])
        attrs = {"long_name": long_name} | ({"units": units} if units else {})
        variables[label] = xr.Variable(
            (grid.time_dim, *dims), values.reshape(count, *(grid.sizes[dim] for dim in dims)), attrs
        )
    return variables
