"""The errors of a design with several depths, as a section and a profile for each variable."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from moorage.design.pictures import Atlas
from moorage.plots.look import with_units
from moorage.plots.svg.charts import Line, profile_figure
from moorage.plots.svg.maps import section_figure


def layer_errors(atlas: Atlas, errors: xr.DataArray) -> np.ndarray:
    """A map of errors as one RMSE for each layer, weighted as the design was."""
    design, grid = atlas.design, atlas.design.grid
    squared = errors.values.ravel()[grid.cells].astype(float) ** 2
    totals, weights = (
        np.bincount(grid.layer, np.nan_to_num(part) * design.weights, len(grid.layers))
        for part in (squared, np.isfinite(squared) * 1.0)
    )
    return np.sqrt(totals / np.where(weights > 0, weights, np.nan))


def by_depth(
    atlas: Atlas, errors: xr.DataArray, label: str, profiles: Mapping[str, tuple[np.ndarray, str]]
) -> list[dict[str, Any]]:
    """For each variable, a `section` of `errors` and a `profile` of each named error by layer and colour."""
    grid = atlas.design.grid
    count = len(grid.layers) // len(grid.variables)
    if len(grid.layer_dims) != 1 or count < 2:
        return []
    depth = (
        grid.coords[grid.layer_dims[0]] if grid.layer_dims[0] in grid.coords else xr.DataArray(range(count))
    )
    levels = depth.values.astype(float) if depth.dtype.kind in "fiu" else np.arange(count, dtype=float)
    order = np.argsort(np.abs(levels))  # from the surface down, whichever way is positive
    level_label = with_units(grid.layer_dims[0], depth.attrs.get("units"))
    by_site = errors.values.reshape(len(grid.variables), count, -1)
    figures = []
    for position, (name, attrs) in enumerate(grid.variables.items()):
        lines = [
            Line(title, values[position * count + order], colour)
            for title, (values, colour) in profiles.items()
        ]
        names = [f"{level:.4g}" for level in levels[order]]
        measure = with_units(f"{label} in {name}", attrs.get("units"))
        figures.append(
            {
                "name": name,
                "section": section_figure(
                    atlas.frame, by_site[position, order], names, measure, level_label, atlas.sensors
                ),
                "profile": profile_figure(
                    levels[order], lines, with_units("RMSE", attrs.get("units")), level_label
                ),
            }
        )
    return figures
