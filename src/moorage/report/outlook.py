"""The error to expect of a design: as a map, and against the sensor count."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import Matrix, stack_rows
from moorage.design.design import Design
from moorage.field.clock import clock_of

MOST_SNAPSHOTS = 48
MOST_VALUES = 2**23


@dataclass(frozen=True)
class Outlook:
    curve: pd.DataFrame  # indexed by sensor count from 0; `error` and, from an error model, `cost`
    map: xr.DataArray
    measured_on: int = 0  # training snapshots, for a method that has no error model


def modelled_outlook(design: Design) -> Outlook:
    return Outlook(design.expected_error, design.error_map())


def measured_outlook(design: Design, data: Matrix) -> Outlook:
    """Rebuild some training snapshots from the first 0, 1, 2... sensors."""
    grid, model = design.grid, design.model
    count = int(np.clip(MOST_VALUES // len(grid.cells), 1, min(MOST_SNAPSHOTS, len(design.times))))
    picks = np.sort(
        np.random.default_rng(design.provenance["seed"]).choice(len(design.times), count, replace=False)
    )
    truth = stack_rows(_columns, data, picks=picks)[0].T
    clock, seen = clock_of(design.times)[picks], np.isfinite(truth).sum(axis=0)
    errors = []
    for used in range(len(model.sensors) + 1):
        readings = truth[:, model.sensors].astype(float)
        readings[:, used:] = np.nan
        rebuilt, _ = model.estimate(readings, clock).fields(slice(0, count))
        squared = np.nansum(np.square(rebuilt - truth, dtype=float), axis=0)
        with np.errstate(invalid="ignore"):
            errors.append(np.sqrt(squared @ design.weights / (seen @ design.weights)))
    with np.errstate(invalid="ignore"):
        by_cell = grid.to_map(np.sqrt(squared / seen), "error")
    return Outlook(pd.DataFrame({"error": errors}), by_cell, count)


def _columns(block: np.ndarray, picks: np.ndarray) -> tuple[np.ndarray]:
    return (block[:, picks],)
