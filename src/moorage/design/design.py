"""`Design`: where the sensors go, and how their readings become a field."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design import review
from moorage.design.constraints import Brief, by_variable
from moorage.design.rebuild import label_estimate
from moorage.design.sample import sample
from moorage.design.spans import align_readings
from moorage.errors import InputError
from moorage.field.clock import clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field
from moorage.methods.base import Model
from moorage.methods.robust.model import RobustModel
from moorage.methods.robust.plan import plan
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

    @cached_property
    def step_days(self) -> float:
        """The training record's time step; NaN if it has no dates."""
        return clock_of(self.times).step_days

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """A row a sensor, indexed by id: the existing ones and then the new, each best first."""
        sites = pd.unique(self.grid.site[self.model.sensors])
        lat, lon = self.grid.positions(sites)
        ids, columns = (
            self.grid.site_ids(sites),
            {"rank": np.arange(1, len(sites) + 1), "lat": lat, "lon": lon},
        )
        if isinstance(model := self.model, RobustModel):
            own, fixed = model.sites[: len(sites)], model.siting.fixed
            names = dict(zip(fixed, self.provenance["existing_names"], strict=True))
            ids = [names.get(site) or default for site, default in zip(own, ids, strict=True)]
            columns["expected_error"] = model.expected_error[1 : len(sites) + 1]
            columns |= {
                "existing": np.isin(own, fixed),
                "cost": model.siting.cost_of(own),
                "loss": model.loss,
            }
        return pd.DataFrame(columns, pd.Index(ids, name="id", dtype=str))

    @cached_property
    def channels(self) -> pd.DataFrame:
        """A row a column of readings: one for each sensor, or `id:layer` for each layer of each sensor."""
        grid, rows = self.grid, self.model.sensors
        sites, layers = grid.site[rows], grid.layer[rows]
        ids = owners = list(self.sensors.index[pd.factorize(sites)[0]])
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

    def reconstruct(
        self,
        readings: Any,
        reading_error: float | Mapping[str, float] | None = None,
        units: str | None = None,
    ) -> xr.Dataset:
        """The field, its standard deviation (`<name>_std`, from `robust`) and `flagged`.

        readings: a DataArray, DataFrame or CSV path, with a column a sensor. Any may be absent.
        reading_error: their standard deviation in the field's units; by default, `instrument_noise`.
        units: those of the readings, if they do not say and differ from the field's.
        """
        std = None
        if reading_error is not None:
            self.robust_model("a reading error")
            std = by_variable(reading_error, self.grid, "reading_error")[self.channels["layer"].to_numpy()]
        values, times = align_readings(self, readings, units)
        with serial_blas():
            estimate = self.model.estimate(values, clock_of(times, self.step_days), std)
            return label_estimate(estimate, self.grid, times, list(self.channels.index))

    def replan(self, sensors: int | None = None, **constraints: Any) -> Design:
        """Another array for the same learnt field. A constraint that is not named stays; None clears one."""
        model = self.robust_model("replanning")
        count = whole_number(self.provenance["sensors"] if sensors is None else sensors, "sensors")
        brief = Brief(model.siting, self.provenance["constraints"], self.provenance["existing_names"])
        brief = brief.changed(constraints, self.grid, self.weights)
        check_count(count, brief.siting)
        with serial_blas():
            model = plan(model.modes, self.weights, brief.siting, count, self.provenance["seed"])
        changes = {"sensors": count, "constraints": brief.phrases, "existing_names": brief.names}
        return replace(
            self, model=model, usual_readings=model.usual_readings(), provenance=self.provenance | changes
        )

    @property
    def has_error_model(self) -> bool:
        return isinstance(self.model, RobustModel)

    def robust_model(self, purpose: str) -> RobustModel:
        if not isinstance(self.model, RobustModel):
            raise InputError(
                f"{purpose} needs a design by the method robust, and this one is by {self.method}"
            )
        return self.model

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
