"""What a `robust` design can say about itself. `Design` offers these as its methods."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design.constraints.brief import without
from moorage.design.constraints.values import whole_number
from moorage.design.positions import degrees_near
from moorage.field.area import distance_km, unit_vectors
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.planning.planned import planned_std
from moorage.placement import firmness
from moorage.placement.objective import goal_of

if TYPE_CHECKING:
    from moorage.design.design import Design


def expected_error(design: Design) -> pd.DataFrame:
    """The expected RMSE and the total cost with the first 0, 1, 2... sensors, and with some further ones."""
    plan = design.robust_model("the expected error").plan
    columns = {"error": plan.expected_error, "cost": np.r_[0, np.cumsum(plan.siting.cost_of(plan.sites))]}
    return pd.DataFrame(columns).rename_axis("sensors")


def error_map(design: Design) -> xr.DataArray:
    """Each cell's expected RMSE with every sensor working."""
    model = design.robust_model("an error map")
    std = planned_std(model.array, model.siting.instrument_std)
    units = {attrs.get("units") for attrs in design.grid.variables.values()}
    attrs = {"units": units.pop()} if len(units) == 1 and None not in units else {}
    return design.grid.to_map(std, "expected_error", long_name="expected error", **attrs)


def distrust(design: Design) -> xr.Dataset:
    """The share of the training values that were distrusted, for each `cell` and each `snapshot`."""
    modes, time = design.robust_model("distrust").prior.modes, design.grid.time_dim
    snapshot = xr.DataArray(modes.snapshot_distrust, {time: design.times}, time)
    return xr.Dataset({"cell": design.grid.to_map(modes.cell_distrust, "cell"), "snapshot": snapshot})


def constraint_maps(design: Design) -> xr.Dataset:
    """Those of `allowed`, `cost` and `target` that were set, as maps."""
    siting = design.robust_model("a constraint map").siting
    focus = [np.bincount(siting.site, part) for part in (siting.target, siting.index) if part is not None]
    maps = {
        "allowed": siting.allowed,
        "cost": None if siting.cost is None else np.where(np.isfinite(siting.cost), siting.cost, np.nan),
        "target": sum(part / part.max() for part in focus).clip(0, 1) if focus else None,  # type: ignore[union-attr]
    }
    return xr.Dataset(
        {name: design.grid.site_map(values) for name, values in maps.items() if values is not None}
    )


def constraint_costs(design: Design) -> pd.DataFrame:
    """The expected error with each constraint, and that of the best array when it alone is lifted.

    For `existing`, as many sensors are placed freely. For `target` and `index`, both errors are the whole
    field's: they show what the focus costs elsewhere.
    """
    model, rows = design.robust_model("the cost of constraints"), {}
    with serial_blas():
        for name, phrase in design.provenance["constraints"].items():
            count = design.provenance["sensors"] + (len(model.siting.fixed) if name == "existing" else 0)
            # Prices only bind through the budget.
            looser = without(model.siting, "budget" if name == "cost" else name)
            rows[name] = (
                phrase,
                *firmness.errors_when_lifted(
                    model.prior, model.plan, design.weights, looser, count, design.provenance["seed"]
                ),
            )
    return pd.DataFrame(
        list(rows.values()),
        pd.Index(list(rows), name="constraint"),
        ["description", "error_without", "error_with"],
    )


def alternatives(design: Design) -> xr.DataArray:
    """The relative rise in expected error if a sensor stood at another site; NaN where it may not."""
    model, grid = design.robust_model("a map of alternatives"), design.grid
    with serial_blas():
        rises = firmness.alternatives(_goal(design), model.plan, grid.points())
    maps = xr.concat(
        [grid.site_map(rise) for rise in rises],
        grid.sensor_dim,
        coords="minimal",
        compat="override",
        join="override",
    )
    return maps.assign_coords({grid.sensor_dim: design.sensors.index.to_numpy(object)}).rename("error_rise")


def stability(design: Design, draws: int = 20) -> pd.DataFrame:
    """Where each new sensor goes when the training years are resampled, and what that array loses.

    `regret` is the relative rise in expected error of a draw's whole array, judged on all the years.
    """
    model, new = design.robust_model("stability"), design.sensors[~design.sensors["existing"]]
    own, seed = model.plan.array[len(model.siting.fixed) :], design.provenance["seed"]
    with serial_blas():
        arrays = firmness.resampled_arrays(
            _goal(design), model.plan, model.relearnt, design.weights, whole_number(draws, "draws"), seed
        )
    rows: list[tuple[Any, ...]] = []
    for draw, (sites, regret) in enumerate(arrays):
        lat, lon = _positions(design, sites)
        moved = distance_km(unit_vectors(*_positions(design, own))[:, None], unit_vectors(lat, lon))
        moved[own[:, None] == sites] = 0
        rows += [
            (draw, new.index[mine], lat[other], lon[other], moved[mine, other], regret)
            for mine, other in sorted(_nearest_pairs(moved).items())
        ]
    return pd.DataFrame(rows, columns=["draw", "sensor", "lat", "lon", "moved_km", "regret"])


def random_array(design: Design, draws: int = 25, seed: int = 0) -> Design:
    """The design with its new sensors at random free sites: the median of `draws` by expected error.

    It is for rebuilding alone, and its own expected errors are not made anew.
    """
    model = design.robust_model("random sites")
    with serial_blas():
        sites = firmness.typical_random_array(_goal(design), model.plan, draws, seed)
    return replace(design, model=model.with_sites(sites))


def _goal(design: Design) -> Goal:
    model = design.robust_model("a goal")
    return goal_of(model.prior, design.weights, model.siting)


def _positions(design: Design, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes of new sensors."""
    grid, siting = design.grid, design.siting
    lat, lon = grid.positions(grid.sites[siting.cell_of(sites)])
    if siting.candidate_points is None or grid.station_names is not None:
        return lat, lon
    return degrees_near(siting.candidate_points[siting.candidate_of(sites)], lon)


def _nearest_pairs(distance: np.ndarray) -> dict[int, int]:
    """Match rows to columns, the closest pair first. Pairs of unknown distance come last."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in zip(*np.unravel_index(distance.argsort(None, "stable"), distance.shape), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
            if len(pairs) == min(distance.shape):
                break
    return pairs
