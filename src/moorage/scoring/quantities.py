"""What gets scores of its own: a variable, a layer, a target area or an index."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from moorage.design.indices import index_weights
from moorage.errors import InputError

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
    kind: Literal["layer", "target", "index"] = "layer"

    @property
    def is_layer(self) -> bool:
        return self.kind == "layer"

    @property
    def is_index(self) -> bool:
        """Whether the weighted sum of the rows is scored, and not each of them."""
        return self.kind == "index"


def quantities(design: Design, indices: Mapping[str, Any] | None = None) -> list[Quantity]:
    """Each layer, weighted as the design was, with the design's target and index in it; then `indices`."""
    grid = design.grid
    target, index = design.siting.target, design.siting.index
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
            found.append(
                Quantity(f"{name} in the target", units, layer, inside, target[inside], kind="target")
            )
        if index is not None and index[rows].any():
            inside = np.flatnonzero((grid.layer == layer) & (index != 0))
            found.append(
                Quantity(
                    f"{name} index", units, layer, inside, index[inside] / index[inside].sum(), kind="index"
                )
            )
    return found + named_indices(grid, indices)


def named_indices(grid: Grid, indices: Mapping[str, Any] | None) -> list[Quantity]:
    """`indices` are as for `Design.reconstruct`. With several layers, each is named for its own too."""
    if not isinstance(indices, Mapping | None):
        raise InputError('indices must map names to areas or weights, as in {"nino34": "nino34"}')
    found, depths = [], len(grid.layers) // len(grid.variables)
    for name, given in (indices or {}).items():
        if name in map(grid.layer_label, range(len(grid.layers))):
            raise InputError(f"an index cannot be named {name}, as the field is; rename it")
        weights, over_levels = index_weights(grid, given, name)
        span = depths if over_levels else 1
        for layer in range(0, len(grid.layers), span):
            variable, rows = (
                grid.layers[layer][0],
                np.flatnonzero((grid.layer // span == layer // span) & (weights != 0)),
            )
            label = (
                name
                if span == len(grid.layers)
                else f"{name}_{variable if over_levels else grid.layer_label(layer)}"
            )
            units = _units(grid, variable) if np.isclose(weights[rows].sum(), 1) else ""
            if len(rows):
                found.append(Quantity(label, units, layer, rows, weights[rows], is_goal=False, kind="index"))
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
