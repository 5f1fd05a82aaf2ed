"""Scoring a design on a field: read its sensors there, rebuild the field, and compare."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from moorage.data.tables import write_table
from moorage.design.sample import on_design_grid
from moorage.design.spans import align_readings
from moorage.errors import InputError
from moorage.field.clock import clock_of, has_dates
from moorage.field.grid import Grid
from moorage.field.matrix import LOAD_VALUES
from moorage.field.times import as_dates
from moorage.files import atomic_path
from moorage.methods.base import Estimate
from moorage.progress import track
from moorage.scoring.metrics import score_snapshots, skill, summarise

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field

_SCORED_VALUES = 2**23
_MEDIAN_CELLS = 400


@dataclass(frozen=True)
class Quantity:
    """Something that gets its own scores: a layer, the target's part of a layer, or the index."""

    name: str
    units: str
    layer: int
    rows: np.ndarray | slice
    weights: np.ndarray
    is_goal: bool  # whether the sensors were placed for it
    is_index: bool = False


def evaluate(design: Design, field: Field) -> pd.DataFrame:
    """How well `design` rebuilds `field` from what its sensors would have read there.

    There is a row for each variable and depth, and for the design's target and index. `rmse` and
    `median_error` are weighted as the design was, `rel_error` is ‖error‖ / ‖field‖, and `coverage` is the
    share of values within the 95% error bars. `skill` is the share of `rmse_no_sensors`² that the readings
    remove. `in_training` counts the snapshots that the design learnt from, which flatter it.
    """
    truth, time = on_design_grid(design, field), design.grid.time_dim
    scores, unaided = [], []
    for part in _loaded_parts(truth, time):
        readings, times = _readings(design, part)
        values, clock = cell_values(design.grid, part), clock_of(times, design.step_days)
        scores.append(score_estimate(design, values, design.model.estimate(readings, clock)))
        unaided.append(score_estimate(design, values, design.model.estimate(readings * np.nan, clock)))
    table = summarise_scores(pd.concat(scores))
    if not table["snapshots"].any():
        raise InputError("the field has no value at any of the design's cells; check the file and its dates")
    table["rmse_no_sensors"] = summarise_scores(pd.concat(unaided))["rmse"]
    table["skill"] = skill(table["rmse"], table["rmse_no_sensors"])
    table["in_training"] = _count_shared(truth[time].values, design.times)
    table.insert(0, "units", [quantity.units for quantity in quantities(design)])
    return table


def write_scores(scores: pd.DataFrame, path: Path) -> None:
    """`evaluate`'s table as JSON if `path` ends in `.json`, and otherwise as CSV."""
    if path.suffix.lower() != ".json":
        return write_table(scores, path)
    with atomic_path(path) as draft:
        scores.reset_index().to_json(draft, orient="records", indent=1)


def quantities(design: Design) -> list[Quantity]:
    grid = design.grid
    siting = getattr(design.model, "siting", None)
    target, index = (None, None) if siting is None else (siting.target, siting.index)
    found = []
    for layer, (variable, _) in enumerate(grid.layers):
        rows = slice(None) if len(grid.layers) == 1 else np.flatnonzero(grid.layer == layer)
        name, units = grid.layer_label(layer), str(grid.variables[variable].get("units", ""))
        if design.weights[rows].any():
            found.append(
                Quantity(name, units, layer, rows, design.weights[rows], target is None and index is None)
            )
        if target is not None and target[rows].any():
            inside = np.flatnonzero((grid.layer == layer) & (target > 0))
            found.append(Quantity(f"{name} in the target", units, layer, inside, target[inside], True))
        if index is not None and index[rows].any():
            inside = np.flatnonzero((grid.layer == layer) & (index != 0))
            found.append(Quantity(f"{name} index", units, layer, inside, index[inside], True, is_index=True))
    return found


def cell_values(grid: Grid, field: xr.Dataset) -> np.ndarray:
    """A field that lies on `grid`, as (snapshots, the grid's cells)."""
    maps = [field[name].transpose(grid.time_dim, *grid.space_dims).values for name in grid.variables]
    together = maps[0] if len(maps) == 1 else np.stack(maps, axis=1)
    return together.reshape(len(together), -1).take(grid.cells, axis=1)


def score_estimate(design: Design, truth: np.ndarray, estimate: Estimate) -> pd.DataFrame:
    """Scores for each quantity and snapshot of `truth`, which is (snapshots, cells)."""
    parts = {}
    for quantity, arrays in _by_quantity(design, truth, estimate):
        weights = np.ones(1) if quantity.is_index else quantity.weights
        true, mean, *std = (
            xr.DataArray(values, dims=("time", "cell"), attrs={"units": quantity.units}) for values in arrays
        )
        scores = score_snapshots(true, mean, std[0] if std else None, xr.DataArray(weights, dims="cell"))
        columns = {name: values.values for name, values in scores.items()}
        parts[quantity.name] = pd.DataFrame(
            columns | {"median_error": _median_error(true.values, mean.values, weights)}
        )
    return pd.concat(parts, names=["quantity", "snapshot"])


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each quantity of `score_estimate`."""
    rows = {}
    for name, part in scores.groupby("quantity", sort=False):
        figures = summarise(part) | {"median_error": part["median_error"].median()}  # type: ignore[arg-type]
        rows[name] = {"snapshots": part["rmse"].count(), "rmse": figures["rmse"], **figures}
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="quantity"))


def _loaded_parts(field: xr.Dataset, time: str) -> Iterator[xr.Dataset]:
    """A few snapshots at a time. Whole chunks are read where they fit, so that each is unpacked once."""
    count, first = field.sizes[time], next(iter(field.values()))
    snapshot = len(field) * first.size // count
    step = max(2, _SCORED_VALUES // snapshot)
    chunk = max(first.chunksizes.get(time, (1,)))
    read = max(step, min(chunk * -(-step // chunk), LOAD_VALUES // snapshot))
    for start in track(range(0, count, read), "Scoring"):
        loaded = field.isel({time: slice(start, start + read)}).compute()
        for at in range(0, loaded.sizes[time], step):
            yield loaded.isel({time: slice(at, at + step)})


def _by_quantity(
    design: Design, truth: np.ndarray, estimate: Estimate
) -> Iterator[tuple[Quantity, list[np.ndarray]]]:
    """Each quantity's truth, estimate and, if there is one, standard deviation: (snapshots, cells)."""
    mean, std = estimate.fields(slice(0, len(truth)))
    for quantity in quantities(design):
        if quantity.is_index:
            # Over the cells that have a value, on both sides, so that a gap is no error.
            present = np.isfinite(truth[:, quantity.rows]) * quantity.weights
            with np.errstate(invalid="ignore"):
                series = [np.nansum(v[:, quantity.rows] * present, 1) / present.sum(1) for v in (truth, mean)]
            series += estimate.index.get(quantity.layer, ())[1:]
            yield quantity, [values[:, None] for values in series]
        else:
            yield quantity, [values[:, quantity.rows] for values in (truth, mean, std) if values is not None]


def _median_error(truth: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each snapshot's median absolute error, over cells picked in proportion to their weights."""
    count = min(_MEDIAN_CELLS, len(weights))
    picks = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count)
    return pd.DataFrame(np.abs(mean[:, picks] - truth[:, picks])).median(axis=1).to_numpy()


def _readings(design: Design, part: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    readings, times = align_readings(design, design.sample(part))
    if len(times) != part.sizes[design.grid.time_dim]:
        raise InputError(
            f"the field's time step is finer than the design's ({design.step_days:.3g} days); "
            "average it to that step first"
        )
    return readings, times


def _count_shared(times: np.ndarray, training: np.ndarray) -> int:
    """How many of `times` lie within the training record. Counters, unlike dates, tell nothing."""
    times, training = as_dates(times), as_dates(training)
    if not (has_dates(times) and has_dates(training)):
        return 0
    known = clock_of(training)
    years = clock_of(times, known.step_days).years
    return int(np.count_nonzero((years >= known.years.min()) & (years <= known.years.max())))
