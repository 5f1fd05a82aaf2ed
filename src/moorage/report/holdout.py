"""The report's test: plan again from the early part of the record alone, and rebuild the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.design.design import Design
from moorage.design.fit import fit, fit_many
from moorage.errors import InputError
from moorage.field.clock import DAYS_IN_YEAR, clock_of, is_monthly
from moorage.field.layout import Field, variables_of
from moorage.methods.base import Model
from moorage.progress import track
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.scorer import Rebuilt, Scores, cell_values, rebuild, score_together

HELD_OUT_SHARE = 0.2
FEWEST_SNAPSHOTS = 12
RANDOM_DRAWS = 9
QUICK_CHANNELS = 25
# A larger field is tested on every few sites, so that the test costs one more pass over it and no more.
MOST_VALUES = 2**24
FEWEST_SITES = 2000
SMALL_AREA_POSITIONS = 12


@dataclass(frozen=True)
class Holdout:
    design: Design  # fitted without the held-out snapshots
    times: np.ndarray  # of those snapshots
    scores: dict[str, Scores]  # of "plan", "random" and "climatology"
    example: tuple[int, np.ndarray, np.ndarray]  # a snapshot of middling skill: true and rebuilt anomalies
    thinned: bool


def hold_out(design: Design, field: Field, **request: Any) -> Holdout:
    """Test `fit(field, **request)`, which gave `design`. An `InputError` says why it cannot be done."""
    time, kept = design.grid.time_dim, training_count(len(design.times), design.step_days)
    sites = thinned_sites(design)
    record = xr.Dataset(variables_of(field)).isel(sites).compute()
    train, test = record.isel({time: slice(kept)}), record.isel({time: slice(kept, None)})

    early = fit(train, **request)
    times = test[time].values
    truth, clock = cell_values(early.grid, test), clock_of(times, early.step_days)
    if np.isnan(truth).all():
        raise InputError("the last fifth of the record has no values")

    rebuilt: dict[Any, Rebuilt] = {
        "plan": rebuild(early, test),
        "climatology": no_sensors(early if early.has_error_model else climatology(train), times),
    }
    if early.provenance["sensors"] and len(early.sensors):
        for draw, model in enumerate(track(_random_arrays(early, train, request), "Testing")):
            rebuilt[draw] = Rebuilt(model.estimate(truth[:, model.sensors], clock), times)
    found = score_together(early, test, rebuilt)
    scores = {"plan": found.pop("plan"), "climatology": found.pop("climatology")}
    if found:
        scores["random"] = sorted(found.values(), key=lambda one: one.table()["rmse"].iloc[0])[
            len(found) // 2
        ]

    at = _middling_snapshot({name: one.snapshots for name, one in scores.items()})
    mean, normal = (
        rebuilt[name].estimate.fields(slice(at, at + 1))[0][0] for name in ("plan", "climatology")
    )
    return Holdout(early, times, scores, (at, truth[at] - normal, mean - normal), bool(sites))


def training_count(snapshots: int, step_days: float) -> int:
    """How many snapshots the test may learn from. It holds out whole years where the record allows."""
    if snapshots < FEWEST_SNAPSHOTS:
        raise InputError(
            f"the record has {snapshots} snapshots, and a test needs {FEWEST_SNAPSHOTS} at least"
        )
    held, year = snapshots * HELD_OUT_SHARE, 12 if is_monthly(step_days) else DAYS_IN_YEAR / step_days
    if held >= 0.75 * year >= 1:
        held = round(held / year) * year
    return snapshots - round(held)


def draw_count(design: Design, most: int) -> int:
    """How often to repeat a random experiment: less often with many readings, which make each one slow."""
    return int(np.clip(most * QUICK_CHANNELS // max(len(design.channels), 1) | 1, 3, most))


def thinned_sites(design: Design) -> dict[str, np.ndarray]:
    """The positions to keep along each dimension; nothing if all of them."""
    grid = design.grid
    wanted = max(
        MOST_VALUES // (len(design.times) * len(grid.layers)), FEWEST_SITES, 20 * len(design.sensors)
    )
    stride = ceil((prod(grid.site_shape) / wanted) ** (1 / max(1, sum(size > 1 for size in grid.site_shape))))
    if stride == 1:
        return {}
    kept = [np.arange(min(stride, size) // 2, size, stride) for size in grid.site_shape]
    for rows, most in _vital_rows(design.model):
        for axis, positions in enumerate(np.unravel_index(grid.site[rows], grid.site_shape)):
            positions = np.unique(positions)
            kept[axis] = np.union1d(kept[axis], positions[:: max(1, len(positions) // most)])
    return dict(zip(grid.site_dims, kept, strict=True))


def _vital_rows(model: Model) -> Iterator[tuple[np.ndarray, int]]:
    """Rows that an even sample could miss, and how many of their positions to keep along each dimension."""
    if (siting := getattr(model, "siting", None)) is not None:
        yield siting.rows_of(siting.fixed), len(siting.site)
        for area in (
            siting.target,
            siting.index,
            None if siting.allowed is None else siting.allowed[siting.site],
        ):
            if area is not None and np.count_nonzero(area) < len(area) / 10:
                yield np.flatnonzero(area), SMALL_AREA_POSITIONS


def _random_arrays(early: Design, train: xr.Dataset, request: dict[str, Any]) -> Iterator[Model]:
    """As many new sensors at random allowed sites: with the same learnt model, or else by regression."""
    model, first = early.model, early.provenance["seed"] + 1
    seeds = range(first, first + draw_count(early, RANDOM_DRAWS))
    if not early.has_error_model:
        requests, weights = [(len(early.sensors), seed) for seed in seeds], request.get("weights", "area")
        yield from (other.model for other in fit_many(train, requests, "random_regression", weights))
        return
    siting = model.siting
    allowed = np.arange(siting.sites) if siting.allowed is None else np.flatnonzero(siting.allowed)
    free, count = np.setdiff1d(allowed, siting.fixed), len(early.sensors) - len(siting.fixed)
    for seed in seeds:
        sites = np.r_[siting.fixed, np.random.default_rng(seed).choice(free, count, replace=False)]
        # The rebuilt values follow from `sensors` alone. Only the error bars do not.
        yield replace(model, sensors=siting.rows_of(sites))


def _middling_snapshot(scores: dict[str, pd.DataFrame]) -> int:
    """The snapshot at which the first quantity's gain over climatology is the median."""
    ratio = scores["plan"]["rmse"] / scores["climatology"]["rmse"]
    ordered = ratio.loc[ratio.index[0][0]].dropna().sort_values()
    return int(ordered.index[len(ordered) // 2]) if len(ordered) else 0
