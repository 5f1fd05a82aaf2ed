"""Design format 1, which moorage 0.1 wrote: the checks that it allows, and its migration."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from moorage.design.constraints.brief import free_siting
from moorage.design.positions import degrees_near, stencils
from moorage.design.store.file import Contents
from moorage.field.grid import Grid
from moorage.gaussian.covariance import Locality
from moorage.gaussian.errors import GRID_REPRESENTATION, STATION_REPRESENTATION
from moorage.gaussian.learning import Record, Tuning
from moorage.gaussian.settings import DEFAULT_MODEL
from moorage.gaussian.transform import Transform
from moorage.methods.stored import GAUSSIAN, names, unpack_modes
from moorage.methods.stored.names import pack, unpack

Arrays = dict[str, np.ndarray]

BLOCK_BYTES = 4096  # what a disk or a file system loses at a time
CHANCE_ZEROS = 7  # bytes beside a lost block that may be zero anyway: all but one of a number's
ROUNDING = 1e-5  # relative; a covariance that is less symmetric than this is damaged

_KINDS = {"robust": GAUSSIAN, "sr": "library", "climatology": "seasonal"}  # the other methods' are linear
# By group of the present format: the name in format 1, and the name now.
_RECORD = {"cells": "cell_index", "weights": "error_weight", "usual_readings": "usual_reading"}
_CONSTRAINTS = {
    "model.siting.site": "cell_site",
    "model.siting.existing": "existing_site",
    "model.siting.existing_points": "existing_position",
    "model.siting.allowed": "allowed",
    "model.siting.points": "site_position",
    "model.siting.min_spacing_km": "min_spacing_km",
    "model.siting.cost": "cost",
    "model.siting.budget": "budget",
    "model.siting.target": "target_weight",
    "model.siting.index": "index_weight",
    "model.siting.outage": "outage",
    "model.siting.instrument_std": "instrument_noise",
}
_MODEL = {
    "model.sensors": "channel_cell",
    "model.gain": "gain",
    "model.offset": "offset",
    "model.mean": "mean",
    "model.covariance": "channel_covariance",
    "model.library": "anomalies",
    "model.medians": "medians",
    "model.modes.offset": "mean",
    "model.modes.layer": "layer",
    "model.modes.scale": "anomaly_scale",
    "model.modes.loadings": "loadings",
    "model.modes.scores": "amplitudes",
    "model.modes.shifts": "shift_modes",
    "model.modes.unresolved": "unresolved_variance",
    "model.modes.clock.years": "year",
    "model.modes.clock.day_phase": "time_of_day",
    "model.modes.clock.step_days": "step_days",
    "model.modes.cell_distrust": "cell_distrust",
    "model.modes.snapshot_distrust": "snapshot_distrust",
    "model.prior.cycle.yearly": "yearly_harmonics",
    "model.prior.cycle.daily": "daily_harmonics",
    "model.prior.cycle.start": "trend_start",
    "model.prior.cycle.end": "trend_end",
    "model.prior.coefficients": "mean_coefficients",
    "model.prior.covariance": "mode_covariance",
    "model.prior.nugget": "nugget",
    "model.tuning.ridge": "harmonic_ridge",
    "model.tuning.seasonality": "seasonal_share",
    "model.sites": "planned_site",
    "model.expected_error": "expected_error",
    "model.loss": "loss",
}


def check(path: Path, contents: Contents) -> None:
    """Format 1 has no checksum, so look for a lost block and for what no design can hold."""
    old = contents.arrays("arrays")
    if _has_lost_block(np.fromfile(path, np.uint8)):
        raise ValueError("a whole block of it is zeros")
    if not np.isclose(old["weights"].sum(), 1) or len(np.unique(old["cells"])) < len(old["cells"]):
        raise ValueError("its cells or their weights are impossible")
    sound = [np.count_nonzero(old["model.sensors"] == 0) <= 1]
    for name in old.keys() & {"model.covariance", "model.prior.covariance"}:
        lopsided = np.abs(old[name] - old[name].swapaxes(-1, -2))
        sound.append(lopsided.max(initial=0) <= ROUNDING * old[name].max(initial=0))
    if "model.modes.scale" in old:
        scale, layer = old["model.modes.scale"], old["model.modes.layer"]
        by_layer = np.zeros(layer.max() + 1, scale.dtype)
        by_layer[layer] = scale
        sound += [(scale == by_layer[layer]).all(), (np.diff(old["model.siting.site"]) >= 0).all()]
    if not all(sound):
        raise ValueError("its model contradicts itself")


def _has_lost_block(data: np.ndarray) -> bool:
    """A design has long runs of zeros of its own, but they do not begin and end with a block."""
    blocks = data[: len(data) - len(data) % BLOCK_BYTES].reshape(-1, BLOCK_BYTES)
    edges = np.flatnonzero(np.diff(~blocks.any(axis=1), prepend=False, append=False)) * BLOCK_BYTES
    return any(
        data[max(start - CHANCE_ZEROS - 1, 0) : start].any() and data[stop : stop + CHANCE_ZEROS + 1].any()
        for start, stop in edges.reshape(-1, 2)
    )


def migrated(contents: Contents, grid_of: Callable[[Contents], Grid]) -> Contents:
    old, method = contents.arrays("arrays"), contents.attrs["method"]
    record, constraints, model = (
        {new: old[name] for name, new in table.items() if name in old}
        for table in (_RECORD, _CONSTRAINTS, _MODEL)
    )
    history = {k.removeprefix("model.history."): v for k, v in old.items() if k.startswith("model.history.")}
    groups = {
        "grid": contents.groups["grid"],
        "record": _variables(record) | {"time": contents.groups["arrays"]["times"]},
        "history": _variables(history),
        "removed": _variables({"id": np.empty(0, str), "lat": np.empty(0), "lon": np.empty(0)}),
    }
    grid, provenance = grid_of(Contents(contents.attrs, groups)), json.loads(contents.attrs["provenance"])
    constraints["cell_site"] = free_siting(grid).site
    if method == "robust":
        slots = _rank_existing(model, constraints, grid)
        provenance["existing_names"] = [provenance["existing_names"][slot] for slot in slots]
        # The stored errors are those of perfect readings, unless the plan stated a noise.
        constraints.setdefault("instrument_noise", np.zeros(len(grid.cells)))
        model |= _new_parts(model, old, grid) | {"existing_order": slots}
    attrs = contents.attrs | {"model": _KINDS.get(method, "linear"), "provenance": json.dumps(provenance)}
    return Contents(attrs, groups | {"constraints": _variables(constraints), "model": _variables(model)})


def _rank_existing(model: Arrays, constraints: Arrays, grid: Grid) -> np.ndarray:
    """Put the existing sensors in rank order, read at their true places. Return where each one stood."""
    if "existing_site" not in constraints:
        return np.empty(0, int)
    given = constraints["existing_site"].tolist()
    slots = np.array([given.index(site) for site in model["planned_site"][: len(given)]], int)
    sites, points = (constraints[name][slots] for name in ("existing_site", "existing_position"))
    neighbours, weights = stencils(grid, sites, *degrees_near(points, grid.positions(grid.sites[sites])[1]))
    constraints |= {
        "existing_site": sites,
        "existing_position": points,
        "existing_neighbours": neighbours,
        "existing_weights": weights,
    }
    return slots


def _new_parts(model: Arrays, old: Arrays, grid: Grid) -> dict[str, Any]:
    """What format 1 lacked. Memory in time is learnt now, from the amplitudes that it kept."""
    modes, count = unpack_modes(model), len(model["loss"])
    layers = int(modes.layer.max()) + 1
    tuning = Tuning(**unpack(model, names.TUNING))
    dynamics = Record.of(modes, count, DEFAULT_MODEL).dynamics(tuning, model["mode_covariance"].mean(axis=0))
    added = (
        pack(dynamics, names.DYNAMICS)
        | pack(Locality(), names.LOCALITY)
        | pack(Transform.none(layers), names.TRANSFORM)
    )
    slope, excess = old["model.cell_calibration.slope"], old["model.cell_calibration.excess"]
    return {name: stored.values for name, stored in added.items()} | {
        "variance_factor": np.full(layers, slope),
        "unseen_variance_factor": np.full(layers, (slope + excess) / slope),
        "representation_error": GRID_REPRESENTATION if grid.station_names is None else STATION_REPRESENTATION,
        "ideal_error": model["expected_error"][count],
    }


def _variables(arrays: dict[str, Any]) -> dict[str, xr.Variable]:
    return {
        name: xr.Variable([f"axis{axis}" for axis in range(np.ndim(values))], values)
        for name, values in arrays.items()
    }
