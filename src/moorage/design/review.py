"""What a `robust` design can say about itself. `Design` offers these as its methods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design.constraints.brief import without
from moorage.field.area import distance_km, unit_vectors
from moorage.gaussian.planned import planned_std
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
    model = design.robust_model("a map of alternatives")
    rises = firmness.alternatives(
        goal_of(model.prior, design.weights, model.siting), model.plan, design.grid.points()
    )
    dim = design.grid.sensor_dim
    maps = xr.concat([design.grid.site_map(rise) for rise in rises], dim)
    return maps.assign_coords({dim: design.sensors.index.to_numpy(object)}).rename("error_rise")


def stability(design: Design, draws: int = 20) -> pd.DataFrame:
    """Where each new sensor goes when the training years are resampled, and what that array loses.

    `regret` is the relative rise in expected error of a draw's whole array, judged on all the years.
    """
    from scipy.optimize import linear_sum_assignment

    model, grid = design.robust_model("stability"), design.grid
    new = design.sensors[~design.sensors["existing"]]
    lat, lon = grid.positions(grid.sites)
    own = model.plan.sites[len(model.siting.fixed) : len(design.sensors)]
    rows: list[tuple[Any, ...]] = []
    arrays = firmness.resampled_arrays(
        goal_of(model.prior, design.weights, model.siting),
        model.plan,
        model.relearnt,
        design.weights,
        draws,
        design.provenance["seed"],
    )
    for draw, (sites, regret) in enumerate(arrays):
        moved = distance_km(unit_vectors(lat[own], lon[own])[:, None], unit_vectors(lat[sites], lon[sites]))
        moved[own[:, None] == sites] = 0
        for mine, other in zip(*linear_sum_assignment(np.nan_to_num(moved, nan=1.0)), strict=True):
            rows.append(
                (draw, new.index[mine], lat[sites[other]], lon[sites[other]], moved[mine, other], regret)
            )
    return pd.DataFrame(rows, columns=["draw", "sensor", "lat", "lon", "moved_km", "regret"])
