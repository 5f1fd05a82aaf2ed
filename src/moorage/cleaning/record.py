"""`moorage.clean`: a field with its faults repaired and its gaps filled, and what was distrusted."""

from __future__ import annotations

from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from moorage.blocks.passes import Outputs, Pass, SlabMatrix, reduce_rows
from moorage.cleaning.fit import SUSPECT
from moorage.cleaning.layers import Cleaners
from moorage.cleaning.settings import DEFAULTS
from moorage.field.clock import clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field, split_field, variables_of
from moorage.field.matrix import check_size

# Here the guesses are the result, so they are refined for longer than a fit would notice.
SETTINGS = replace(DEFAULTS, fitting=replace(DEFAULTS.fitting, tolerance=0.03))


def clean(field: Field) -> xr.Dataset:
    """Repair the false values of a record, and fill its gaps.

    A value is kept unless there is strong evidence against it, so a sound record changes only in its gaps.

    Args:
        field: Snapshots of one variable, or a Dataset of several, on a grid or at stations.

    Returns:
        For each variable, `<name>` without faults or gaps, and `<name>_distrust`: 0 where the value was kept
        exactly, 1 where it was replaced, between them for a blend, and NaN where a gap was filled. Cells that
        have no value at all, such as land, stay empty. The result for a field too large to load is lazy.
    """
    check_size(field, "clean", out_of_core=True)
    variables = variables_of(field)
    with split_field(field) as (data, grid, times):
        cleaners = Cleaners.learn(data, clock_of(times), grid.layer, True, None, SETTINGS)
        cleaners.usable_snapshots(least_coverage=0)
        by_row: list[Any]
        if isinstance(data, SlabMatrix):
            from moorage.blocks.spill import spilled

            by_row, (counts,) = spilled(
                data,
                Pass(_clean_block, [grid.layer], {"cleaners": cleaners, "layers": len(grid.layers)}),
                outputs=2,
            )
        else:
            parts, (counts,) = reduce_rows(
                _clean_block, data, grid.layer, cleaners=cleaners, layers=len(grid.layers)
            )
            by_row = [part.T for part in parts]
    values, distrust = _spread(by_row[0], grid, grid.constant_values), _spread(by_row[1], grid, 0.0)

    result = {}
    for index, (name, original) in enumerate(variables.items()):
        dims = (grid.time_dim, *grid.space_dims)
        repaired, doubt = (
            xr.DataArray(part[:, index], original.coords, dims).transpose(*original.dims)
            for part in (values, distrust)
        )
        if original.dtype != repaired.dtype:  # a value that is kept loses no precision
            repaired = original.where(doubt == 0, repaired).fillna(repaired)
        replaced, filled = counts.reshape(len(variables), -1, 2)[index].sum(axis=0).tolist()
        result[name] = repaired.assign_attrs(
            original.attrs,
            ancillary_variables=f"{name}_distrust",
            values_replaced=replaced,
            gaps_filled=filled,
        )
        about = f"share of the original {name} that was replaced; missing where there was none"
        result[f"{name}_distrust"] = doubt.assign_attrs(long_name=about, units="1")
    return xr.Dataset(result)


def _clean_block(block: np.ndarray, layer: np.ndarray, cleaners: Cleaners, layers: int) -> Outputs:
    counts = np.zeros((layers, 2), int)
    values, distrust = np.empty((2, *block.shape), np.float32)
    for index, rows, repair in cleaners.repair(block, layer, np.ones(block.shape[1], bool)):
        kept = repair.trust == 1
        # A guess never goes beyond the values around it, and so never below zero or above full cover.
        bounds = (repair.values[kept].min(), repair.values[kept].max()) if kept.any() else (-np.inf, np.inf)
        values[rows] = np.where(
            kept, block[rows], repair.values.clip(*bounds) * np.float32(cleaners.by_layer[index].unit)
        )
        distrust[rows] = np.where(np.isnan(block[rows]), np.nan, 1 - repair.trust)
        counts[index] = np.count_nonzero(distrust[rows] > SUSPECT), np.count_nonzero(np.isnan(block[rows]))
    return (values, distrust), (counts,)


def _spread(by_row: Any, grid: Grid, constants: np.ndarray | float) -> Any:
    """(snapshots, rows) -> (snapshots, variable, *space), lazily for a Dask array."""
    if isinstance(by_row, np.ndarray):
        return grid.spread(by_row, constants)
    shape = (len(grid.variables), *grid.space_shape)
    return by_row.map_blocks(
        lambda part: grid.spread(part, constants),
        drop_axis=1,
        new_axis=range(1, 1 + len(shape)),
        chunks=(by_row.chunks[0], *shape),
        meta=np.empty((0,) * (1 + len(shape)), np.float32),
        name=f"spread-{uuid4().hex}",
    )
