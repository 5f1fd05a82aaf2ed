"""`Design`: where the sensors go, and how their readings become a field."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design import learnt, review
from moorage.design.constraints.brief import Brief, check_count, free_siting
from moorage.design.constraints.request import request
from moorage.design.constraints.values import whole_number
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
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from moorage.methods import Method


def _none_removed() -> pd.DataFrame:
    return pd.DataFrame({"lat": [], "lon": []}, pd.Index([], name="id", dtype=str), dtype=float)


@dataclass(frozen=True, repr=False, eq=False)
class Design:
    """The result of `moorage.fit`: the sensors, and the model that rebuilds the field from their readings.

    Attributes:
        provenance: The source, selection, options, seed, constraints and version that it was made with.
        removed: The sensors that `reduce` cut, by id, in the order of cutting.
    """

    method: str
    model: Model
    grid: Grid
    times: np.ndarray  # of the training snapshots
    weights: np.ndarray  # each cell's share of the error, by matrix row
    usual_readings: np.ndarray  # (2, channels) their centre and spread, which give away wrong units
    provenance: dict[str, Any]
    removed: pd.DataFrame = field(default_factory=_none_removed)
    given_siting: Siting | None = None  # for a model that has no plan to keep its constraints in
    own_method: Method | None = None  # a user's; it is never stored

    @cached_property
    def siting(self) -> Siting:
        """The constraints, as arrays."""
        if isinstance(self.model, GaussianModel):
            return self.model.siting
        return self.given_siting or free_siting(self.grid)

    @cached_property
    def step_days(self) -> float:
        """The training record's time step; NaN if it has no dates."""
        return clock_of(self.times).step_days

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """A row a sensor, indexed by id: the existing ones and then the new, each best first.

        An id is the name of a mooring, candidate or station, or else a position such as `1.5S_132.5W`.
        The columns are `rank`, `lat` and `lon`. With an error model they are also `expected_error` (the
        RMSE left with this sensor and those above it), `existing`, `cost`, and `loss` (the rise in error
        if it alone is lost).
        """
        grid, siting, array = self.grid, self.siting, self._array
        sites, count = grid.sites[siting.cell_of(array)], len(array)
        lat, lon = grid.positions(sites)
        existing, candidate = np.arange(count) < len(siting.fixed), siting.candidate_of(array)
        if grid.station_names is None and (off_centre := existing | (candidate >= 0)).any():
            lat[off_centre], lon[off_centre] = degrees_near(
                siting.points_of(array)[off_centre], lon[off_centre]
            )
        names = self.provenance["existing_names"] + [
            None if at < 0 else self.provenance["candidate_names"][at] for at in candidate[~existing]
        ]
        unnamed = iter(grid.site_ids(sites[[not name for name in names]]))
        ids = [name or next(unnamed) for name in names]
        columns = {"rank": np.arange(1, count + 1), "lat": lat, "lon": lon}
        if isinstance(self.model, GaussianModel):
            plan = self.model.plan
            columns["expected_error"] = plan.expected_error[1 : count + 1]
            columns |= {"existing": existing, "cost": siting.cost_of(array), "loss": plan.loss}
        elif existing.any():
            columns["existing"] = existing
        return pd.DataFrame(columns, pd.Index(_distinct(ids), name="id", dtype=str))

    @property
    def _array(self) -> np.ndarray:
        """Where each sensor stands, as `Siting` numbers the sites and the candidates."""
        if isinstance(self.model, GaussianModel):
            return self.model.plan.array
        siting = self.siting
        array = siting.site[self.model.sensors[np.diff(self.owners, prepend=-1) > 0]]
        if siting.candidates is not None:  # the first that is open in each new sensor's cell
            free, new = np.flatnonzero(siting.free_sites()), array[len(siting.fixed) :]
            new[:] = free[(new[:, None] == siting.cell_of(free)).argmax(axis=1)] if len(new) else new
        return array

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
    request = request

    def replan(self, sensors: int | None = None, **constraints: Any) -> Design:
        """Another array for the same learnt field, which needs no data.

        Args:
            sensors: How many new ones; by default, as many as before.
            **constraints: Those of `moorage.fit`. One that is not named stays, and None lifts one.

        Examples:
            >>> east = design.replan(2, exclude=(-5, 5, 150, 220))
            >>> bool((east.sensors["lon"] > 220).all())
            True
        """
        model = self.robust_model("replanning")
        count = whole_number(self.provenance["sensors"] if sensors is None else sensors, "sensors")
        brief = Brief.of(model.siting, self.provenance).changed(constraints, self.grid, self.weights)
        check_count(count, brief.siting)
        with serial_blas():
            model = model.replanned(self.weights, brief.siting, count, self.provenance["seed"])
        # The result is no longer a cut, but a mooring that was cut stays gone unless it is chosen again.
        provenance = {key: value for key, value in self.provenance.items() if key != "reduce"}
        provenance |= {"sensors": count, **brief.provenance(rank_order(model))}
        design = Design(
            self.method, model, self.grid, self.times, self.weights, usual_readings(model), provenance
        )
        if len(self.removed) and "existing" not in constraints:
            return replace(design, removed=self.removed.drop(design.sensors.index, errors="ignore"))
        return design

    @property
    def has_error_model(self) -> bool:
        """Whether it has `expected_error`, `error_map`, `replan` and `reduce`, as one by `robust` does."""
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
    climatology = learnt.climatology
    eofs = learnt.eofs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained NetCDF file, which `moorage.load` reads."""
        from moorage.design.store import save

        save(self, path)

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the ranked sensors over the typical field, on `ax` or a new figure, which it returns."""
        from moorage.design.pictures import plot_design

        return plot_design(self, ax)

    def _repr_html_(self) -> str:
        from moorage.design.pictures import design_html

        return design_html(self)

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


def rank_order(model: Model) -> np.ndarray | None:
    """The order into which the model put the existing sensors, if it ranks them."""
    return model.plan.slots if isinstance(model, GaussianModel) else None


def usual_readings(model: GaussianModel) -> np.ndarray:
    """The mean and standard deviation of each sensor's clean record."""
    prior, operator = model.prior, model.array.operator
    modes, layer = prior.modes, prior.layer_of(operator)
    variance = np.square(operator(modes.loadings)).sum(axis=1) + operator(modes.unresolved)
    return np.stack(
        prior.transform.moments(operator(modes.offset), operator(modes.scale) * np.sqrt(variance), layer)
    )


def _distinct(ids: list[str]) -> list[str]:
    """A new sensor whose name an existing one has already gains a number."""
    taken: dict[str, None] = {}
    for name in ids:
        taken[next(own for own in (name, f"{name}_{len(taken) + 1}") if own not in taken)] = None
    return list(taken)
