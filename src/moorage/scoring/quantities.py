"""What gets scores of its own: a variable, a layer, a target area or an index."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.grid import Grid


@dataclass(frozen=True)
class Quantity:
    name: str
    units: str
    layer: int  # the first, if it spans several
    rows: np.ndarray | slice
    weights: np.ndarray  # of those rows
    is_goal: bool = True  # whether the sensors were placed for it
    is_index: bool = False  # the weighted mean of the rows is scored, and not each of them


def quantities(design: Design) -> list[Quantity]:
    """Each layer, weighted as the design was, and the design's target and index in each."""
    grid = design.grid
    siting = getattr(design.model, "siting", None)
    target, index = (None, None) if siting is None else (siting.target, siting.index)
    found = []
    for layer, (variable, _) in enumerate(grid.layers):
        rows = _rows(grid.layer == layer)
        name, units = grid.layer_label(layer), _units(grid, variable)
        if design.weights[rows].any():
            found.append(
                Quantity(name, units, layer, rows, design.weights[rows], target is None and index is None)
            )
        if target is not None and target[rows].any():
            inside = np.flatnonzero((grid.layer == layer) & (target > 0))
            found.append(Quantity(f"{name} in the target", units, layer, inside, target[inside]))
        if index is not None and index[rows].any():
            inside = np.flatnonzero((grid.layer == layer) & (index != 0))
            found.append(Quantity(f"{name} index", units, layer, inside, index[inside], is_index=True))
    return found


def whole_variables(grid: Grid) -> list[Quantity]:
    """Each variable at all its depths, weighted by area: a yardstick that no design's settings change."""
    areas, depths = np.nan_to_num(grid.areas()), len(grid.layers) // len(grid.variables)
    found = []
    for position, name in enumerate(grid.variables):
        rows = _rows(grid.layer // depths == position)
        found.append(Quantity(name, _units(grid, name), position * depths, rows, areas[rows]))
    return found


def _rows(chosen: np.ndarray) -> np.ndarray | slice:
    return slice(None) if chosen.all() else np.flatnonzero(chosen)


def _units(grid: Grid, variable: str) -> str:
    return str(grid.variables[variable].get("units", ""))
