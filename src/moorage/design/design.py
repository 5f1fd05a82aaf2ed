"""`Design`: where the sensors go, and how their readings become a field."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design import review
from moorage.design.constraints import Brief
from moorage.design.positions import degrees_near
from moorage.design.reconstruct import reconstruct
from moorage.design.reduce import lost_skill, reduce
from moorage.design.sample import sample
from moorage.errors import InputError
from moorage.field.clock import clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field
from moorage.methods.base import GaussianModel, Model
from moorage.placement.siting import Siting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Design:
    """The result of `moorage.fit`."""

    method: str
    model: Model
    grid: Grid
    times: np.ndarray  # of the training snapshots
    weights: np.ndarray  # each cell's share of the error, by matrix row
    usual_readings: np.ndarray  # (2, channels) their centre and spread, which give away wrong units
    provenance: dict[str, Any]
    # The sensors that `reduce` cut, by id, in the order of cutting
    removed: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["lat", "lon"], dtype=float))

    @cached_property
    def step_days(self) -> float:
        """The training record's time step; NaN if it has no dates."""
        return clock_of(self.times).step_days

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """A row a sensor, indexed by id: the existing ones and then the new, each best first."""
        model, grid = self.model, self.grid
        gaussian = isinstance(model, GaussianModel)
        sites = grid.sites[model.plan.array] if gaussian else pd.unique(grid.site[model.sensors])
        ids, (lat, lon) = grid.site_ids(sites), grid.positions(sites)
        columns = {"rank": np.arange(1, len(sites) + 1), "lat": lat, "lon": lon}
        if isinstance(model, GaussianModel):
            plan, names = model.plan, self.provenance["existing_names"]
            ids[: len(names)] = [name or default for name, default in zip(names, ids, strict=False)]
            if (points := plan.siting.existing_points) is not None and grid.station_names is None:
                lat[: len(names)], lon[: len(names)] = degrees_near(points, lon[: len(names)])
            columns["expected_error"] = plan.expected_error[1 : len(sites) + 1]
            columns |= {
                "existing": np.arange(len(sites)) < len(names),
                "cost": plan.siting.cost_of(plan.array),
                "loss": plan.loss,
            }
        return pd.DataFrame(columns, pd.Index(ids, name="id", dtype=str))

    @cached_property
    def owners(self) -> np.ndarray:
        """For each channel, its sensor's row in `sensors`."""
        sites, layers = self.grid.site[self.model.sensors], self.grid.layer[self.model.sensors]
        # Two moorings may share a cell, so a sensor also begins where the layers start again.
        begins = (np.diff(sites, prepend=-1) != 0) | (np.diff(layers, prepend=len(self.grid.layers)) <= 0)
        return np.cumsum(begins) - 1

    @cached_property
    def channels(self) -> pd.DataFrame:
        """A row a column of readings: one for each sensor, or `id:layer` for each layer of each sensor."""
        grid, rows = self.grid, self.model.sensors
        sites, layers = grid.site[rows], grid.layer[rows]
        ids = owners = list(self.sensors.index[self.owners])
        if len(grid.layers) > 1:
            ids = [f"{owner}:{grid.layer_label(layer)}" for owner, layer in zip(owners, layers, strict=True)]
        names = [grid.layers[layer][0] for layer in layers]
        columns = {
            "sensor": owners,
            "site": sites,
            "layer": layers,
            "variable": names,
            "units": [grid.variables[name].get("units", "") for name in names],
            "typical": self.usual_readings[0],
            "spread": self.usual_readings[1],
        }
        return pd.DataFrame(columns, pd.Index(ids, name="channel", dtype=str))

    @property
    def history(self) -> pd.DataFrame:
        """A row an iteration of the fit; empty for a method that does not iterate."""
        history = pd.DataFrame(self.model.history)
        return history.set_axis(pd.RangeIndex(1, len(history) + 1, name="iteration"))

    def sample(self, field: Field) -> xr.DataArray:
        """What the sensors would have read in `field`: (time, sensor)."""
        return sample(self, field)

    reconstruct = reconstruct
    reduce = reduce
    lost_skill = lost_skill

    def replan(self, sensors: int | None = None, **constraints: Any) -> Design:
        """Another array for the same learnt field. A constraint that is not named stays; None clears one."""
        model = self.robust_model("replanning")
        count = whole_number(self.provenance["sensors"] if sensors is None else sensors, "sensors")
        brief = Brief(model.siting, self.provenance["constraints"], self.provenance["existing_names"])
        brief = brief.changed(constraints, self.grid, self.weights)
        check_count(count, brief.siting)
        with serial_blas():
            model = model.replanned(self.weights, brief.siting, count, self.provenance["seed"])
        changes = {
            "sensors": count,
            "constraints": brief.phrases,
            "existing_names": ranked_names(model, brief.names),
        }
        return replace(
            self, model=model, usual_readings=usual_readings(model), provenance=self.provenance | changes
        )

    @property
    def has_error_model(self) -> bool:
        return isinstance(self.model, GaussianModel)

    def robust_model(self, purpose: str) -> GaussianModel:
        if not isinstance(self.model, GaussianModel):
            raise InputError(
                f"{purpose} needs a design by the method robust, and this one is by {self.method}"
            )
        return self.model

    @property
    def choices(self) -> dict[str, str]:
        """What the fit chose on held-out blocks of the record, in words."""
        return self.model.choices() if isinstance(self.model, GaussianModel) else {}

    @property
    def ideal_error(self) -> float:
        """The expected RMSE if every reading were perfect."""
        return self.robust_model("the ideal error").plan.ideal_error

    expected_error = property(review.expected_error)
    distrust = property(review.distrust)
    error_map = review.error_map
    constraint_maps = review.constraint_maps
    constraint_costs = review.constraint_costs
    alternatives = review.alternatives
    stability = review.stability

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained NetCDF file, which `moorage.load` reads."""
        from moorage.design.store import save

        save(self, path)

    def plot(self) -> Figure:
        """The ranked sensors on a map."""
        from moorage.plots.plan import plot_design

        return plot_design(self)

    def __repr__(self) -> str:
        count = f"{len(self.sensors)} sensor{'' if len(self.sensors) == 1 else 's'}"
        lines = [
            f"<moorage.Design: {count} for {', '.join(self.grid.variables)} by {self.method}, "
            f"learnt from {len(self.grid.cells):,} cells × {len(self.times):,} snapshots>",
            *(f"{name}: {phrase}" for name, phrase in self.provenance["constraints"].items()),
        ]
        if len(self.sensors):
            table = self.sensors.dropna(axis="columns", how="all").round({"lat": 4, "lon": 4})
            lines.append(table.to_string(max_rows=20, float_format="{:.4g}".format))
        return "\n".join(lines)


def ranked_names(model: Model, names: list[str | None]) -> list[str | None]:
    """The existing sensors' names, in the order in which the model ranked them."""
    return [names[slot] for slot in model.plan.slots] if isinstance(model, GaussianModel) else names


def usual_readings(model: GaussianModel) -> np.ndarray:
    """The mean and standard deviation of each sensor's clean record."""
    prior, operator = model.prior, model.array.operator
    modes, layer = prior.modes, prior.layer_of(operator)
    variance = np.square(operator(modes.loadings)).sum(axis=1) + operator(modes.unresolved)
    return np.stack(
        prior.transform.moments(operator(modes.offset), operator(modes.scale) * np.sqrt(variance), layer)
    )


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {value!r}")
    return int(value)


def check_count(count: int, siting: Siting) -> None:
    """Refuse a request that no array can meet, before the field is learnt."""
    if count + len(siting.fixed) == 0:
        raise InputError("sensors must be at least 1, unless there are existing ones to score")
    free = int(siting.free_sites().sum())
    if count > free and not (free and np.isfinite(siting.budget)):
        limits = {
            "existing": len(siting.fixed),
            "exclude": siting.allowed is not None,
            "min_spacing_km": len(siting.fixed) and siting.min_spacing_km,
            "cost": siting.cost is not None,
            f"budget={siting.budget:g}": np.isfinite(siting.budget),
        }
        named = ", ".join(name for name, is_set in limits.items() if is_set)
        cause = (
            f"only {free} of the {siting.sites} cells are left open by {named}"
            if named
            else f"the field has only {free} cells"
        )
        raise InputError(
            f"{count} sensors were asked for, but {cause}; ask for fewer{', or relax those' if named else ''}"
        )
