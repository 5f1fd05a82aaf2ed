"""The part of a design's record that the report's test learns from, and the part that it rebuilds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import xarray as xr

from moorage.blocks.passes import Matrix, row_blocks, take_rows
from moorage.data.open import open_field
from moorage.design.design import Design
from moorage.design.sample import on_design_grid
from moorage.errors import InputError
from moorage.field.clock import DAYS_IN_YEAR, is_monthly
from moorage.field.layout import Field
from moorage.scoring.scorer import positions_in

HELD_OUT_SHARE = 0.2
FEWEST_SNAPSHOTS = 12
# The test must cost less than the fit. So a larger field is tested on every few sites,
MOST_VALUES = 2**21
FEWEST_SITES = 2000
SITES_A_SENSOR = 20
SMALL_AREA_POSITIONS = 12
# and a longer record on runs of snapshots spread through it, which keep its seasons and its memory.
MOST_LEARNT, MOST_HELD_OUT, RUN_LENGTH = 6000, 1000, 100


@dataclass(frozen=True)
class Split:
    train: xr.Dataset
    test: xr.Dataset
    fewer_sites: bool
    fewer_snapshots: bool


def split_matrix(design: Design, data: Matrix) -> Split:
    """From the matrix that the design has just learnt, so that no file is read again."""
    grid, sites, snapshots = design.grid, _thinned_sites(design), np.concatenate(_snapshots(design))
    numbers = xr.Variable(
        ("variable", *grid.space_dims), grid.spread(np.arange(len(grid.cells), dtype=float))
    )
    rows = numbers.isel(sites).values
    places = np.flatnonzero(np.isfinite(rows))
    places = places[np.argsort(rows.ravel()[places])]
    values = np.full((len(snapshots), rows.size), np.nan, np.float32)
    for block in row_blocks(len(places), len(design.times)):
        values[:, places[block]] = take_rows(data, rows.ravel()[places[block]].astype(int))[:, snapshots].T
    values = values.reshape(len(snapshots), *rows.shape)
    variables = {
        name: ((grid.time_dim, *grid.space_dims), values[:, position], attrs)
        for position, (name, attrs) in enumerate(grid.variables.items())
    }
    coords = {**grid.coords.isel(sites, missing_dims="ignore").coords, grid.time_dim: design.times[snapshots]}
    return _split(design, xr.Dataset(variables, coords), bool(sites))


def split_source(design: Design, field: Field | None) -> Split:
    """From `field`, or else from the file that the design was fitted on. An `InputError` says why not."""
    advice = "give the record with --field"
    sites, snapshots = _thinned_sites(design), np.concatenate(_snapshots(design))
    if field is None:
        source, selection = design.provenance["source"], design.provenance["selection"] or {}
        if not source or not os.path.exists(source):
            raise InputError(f"a design does not hold its record, and its file was not found; {advice}")
        try:
            field = open_field(source, **selection)
        except (InputError, OSError) as error:  # whose text, unlike the page, may name folders
            raise InputError(f"{os.path.basename(source)} could not be read as before; {advice}") from error
    record, time = on_design_grid(design, field), design.grid.time_dim
    at = positions_in(record[time].values, design.times, design.step_days)
    if (at < 0).any():
        raise InputError(
            f"the record lacks {np.count_nonzero(at < 0):,} of the snapshots that were learnt; {advice}"
        )
    record = record.isel({time: slice(at.min(), at.max() + 1), **sites}).compute()
    return _split(design, record.isel({time: at[snapshots] - at.min()}), bool(sites))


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


def _split(design: Design, record: xr.Dataset, fewer_sites: bool) -> Split:
    time, learnt = design.grid.time_dim, len(_snapshots(design)[0])
    train, test = record.isel({time: slice(learnt)}), record.isel({time: slice(learnt, None)})
    if all(np.isnan(values.values).all() for values in test.values()):
        raise InputError("the last fifth of the record has no values")
    return Split(train, test, fewer_sites, record.sizes[time] < len(design.times))


def _snapshots(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Those to learn from, and those to hold out."""
    count = len(design.times)
    learnt = training_count(count, design.step_days)
    return _runs(learnt, MOST_LEARNT), learnt + _runs(count - learnt, MOST_HELD_OUT)


def _runs(count: int, most: int) -> np.ndarray:
    """One run from each equal stretch. Its start is random, or runs could all fall in one season."""
    if count <= most:
        return np.arange(count)
    edges = np.linspace(0, count, most // RUN_LENGTH + 1).astype(int)
    starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - RUN_LENGTH, endpoint=True)
    return (starts[:, None] + np.arange(RUN_LENGTH)).ravel()


def _thinned_sites(design: Design) -> dict[str, np.ndarray]:
    """The positions to keep along each dimension; nothing if all of them."""
    grid = design.grid
    wanted = max(
        MOST_VALUES // (len(design.times) * len(grid.layers)),
        FEWEST_SITES,
        SITES_A_SENSOR * len(design.sensors),
    )
    if len(grid.sites) < 2 * wanted:
        return {}
    stride = ceil((len(grid.sites) / wanted) ** (1 / max(1, sum(size > 1 for size in grid.site_shape))))
    kept = [np.arange(min(stride, size) // 2, size, stride) for size in grid.site_shape]
    for rows, most in _vital_rows(design):
        for axis, positions in enumerate(np.unravel_index(grid.site[rows], grid.site_shape)):
            positions = np.unique(positions)
            kept[axis] = np.union1d(kept[axis], positions[:: max(1, len(positions) // most)])
    return dict(zip(grid.site_dims, kept, strict=True))


def _vital_rows(design: Design) -> Iterator[tuple[np.ndarray, int]]:
    """Rows that an even sample could miss, and how many of their positions to keep along each dimension."""
    siting = design.siting
    for named in (siting.existing, siting.candidates):
        if named is not None:
            yield siting.rows_of(named), len(siting.site)
    allowed = None if siting.allowed is None else siting.allowed[siting.site]
    for area in (siting.target, siting.index, allowed):
        if area is not None and np.count_nonzero(area) < len(area) / 10:
            yield np.flatnonzero(area), max(SMALL_AREA_POSITIONS, 2 * design.provenance["sensors"])
