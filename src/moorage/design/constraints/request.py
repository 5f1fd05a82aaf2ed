"""From a design back to the keywords of `moorage.fit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.design.positions import degrees_near
from moorage.errors import InputError
from moorage.field.grid import Grid
from moorage.methods import METHODS

if TYPE_CHECKING:
    from moorage.design.design import Design

ANY_DISTANCE_KM = 20_000  # positions that were accepted once need no second check


def request(design: Design, as_it_stands: bool = False) -> dict[str, Any]:
    """The keywords with which `moorage.fit` gives this design again from its record.

    Areas come back as maps and places as tables, so no file but the record is needed.

    Args:
        as_it_stands: Place nothing, and take all the sensors as existing. A reduced design always does.
    """
    grid, about, siting = design.grid, design.provenance, design.siting
    if design.own_method is None and design.method not in METHODS:  # a file must not choose what is run
        raise InputError(f"a saved design does not hold the code of your own method {design.method}")
    keywords = {key: about[key] for key in ("sensors", "seed", "weights", "options")}
    keywords["method"] = design.method if design.own_method is None else design.own_method
    if about["weights"] == "map":
        keywords["weights"] = _map_of(design.weights, np.ones(len(design.weights)), grid)

    makers = {
        "target": lambda: _map_of(siting.target, design.weights, grid),
        "index": lambda: _map_of(siting.index, grid.areas(), grid),
        "outage": lambda: siting.outage,
        "instrument_noise": lambda: _by_variable(siting.instrument_std, grid),
    }
    sensors = design.sensors
    if as_it_stands or "reduce" in about:
        keywords["sensors"] = 0
    else:
        sensors = sensors[: len(siting.fixed)]
        makers |= {
            "candidates": lambda: _places(_candidates(design), grid),
            "exclude": lambda: grid.site_map(~np.asarray(siting.allowed)),
            "min_spacing_km": lambda: siting.min_spacing_km,
            "cost": lambda: grid.site_map(np.asarray(siting.cost)).where(np.isfinite),
            "budget": lambda: siting.budget,
        }
    keywords |= {name: make() for name, make in makers.items() if name in about["constraints"]}
    if len(sensors):
        keywords["existing"] = _places(sensors, grid)
    return keywords | ({"snap_km": ANY_DISTANCE_KM} if keywords.keys() & {"existing", "candidates"} else {})


def _places(table: pd.DataFrame, grid: Grid) -> pd.DataFrame | list[str]:
    stations = () if grid.station_names is None else grid.station_names
    by_name = table["lat"].isna().any() or set(table.index) <= set(stations)
    return list(table.index) if by_name else table[["lat", "lon"]]


def _candidates(design: Design) -> pd.DataFrame:
    grid, siting = design.grid, design.siting
    assert siting.candidate_points is not None
    sites = grid.sites[siting.candidates]
    lat, lon = degrees_near(siting.candidate_points, grid.positions(sites)[1])
    names = zip(design.provenance["candidate_names"], grid.site_ids(sites), strict=True)
    return pd.DataFrame({"lat": lat, "lon": lon}, [name or default for name, default in names])


def _map_of(weights: Any, per: np.ndarray, grid: Grid) -> xr.DataArray:
    """The map that gives these `weights` by cell, once it is multiplied by `per` and each layer rescaled."""
    ratio = np.divide(weights, per, out=np.zeros(len(per)), where=per > 0)
    values = np.zeros(grid.site.max() + 1)
    for layer in np.argsort(-np.bincount(grid.layer), kind="stable"):
        sites, own = grid.site[grid.layer == layer], ratio[grid.layer == layer]
        known = values[sites] > 0
        factor = values[sites][known].sum() / own[known].sum() if own[known].any() else 1.0
        values[sites[~known]] = factor * own[~known]
    return grid.site_map(values[grid.sites] / values.max())


def _by_variable(std: Any, grid: Grid) -> dict[str, float]:
    layers, rows = np.unique(grid.layer, return_index=True)
    return {grid.layers[layer][0]: float(std[row]) for layer, row in zip(layers, rows, strict=True)}
