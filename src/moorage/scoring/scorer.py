"""The one scorer. `evaluate`, `compare`, the report's test and a study all end in `score_together`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.cluster import active_client
from moorage.blocks.threads import serial_blas
from moorage.design.reconstruct import estimate
from moorage.design.sample import on_design_grid
from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.field.clock import DAYS_IN_YEAR, Clock, clock_of, has_dates, is_monthly
from moorage.field.conform import matching_variables
from moorage.field.matrix import LOAD_VALUES
from moorage.field.times import as_dates, show_time
from moorage.field.units import convert, is_absolute_temperature
from moorage.progress import track
from moorage.scoring.quantities import Quantity, quantities
from moorage.scoring.scores import CellSums, Interval, interval_of, snapshot_scores, summarise

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.grid import Grid
    from moorage.field.layout import Field
    from moorage.methods.base import Estimate

SCORED_VALUES = 2**21  # rebuilt at a time: enough to keep BLAS busy, and few enough to stay in cache
COARSER = 1.5  # a field whose step is more than this many of the design's holds means of several
WHOLE_SPAN = 0.85  # of a span that a field must cover to give its mean; February is 0.9 of July
Name = TypeVar("Name")


@dataclass(frozen=True)
class Rebuilt:
    """An estimate of the field, and the time of each of its snapshots."""

    estimate: Estimate
    times: np.ndarray
    onto: Callable[[np.ndarray], np.ndarray] | None = None  # takes values to another design's cells and units
    means: Clock | None = None  # their middles and length, if the snapshots are means over several steps

    def at(self, snapshots: np.ndarray) -> tuple[np.ndarray, Interval]:
        """The mean and the 95% interval at some snapshots, which need not be neighbours."""
        runs = np.split(snapshots, np.flatnonzero(np.diff(snapshots) != 1) + 1)
        pieces = [self._over(slice(run[0], run[-1] + 1)) for run in runs]
        arrays = pieces[0] if len(runs) == 1 else [np.concatenate(part) for part in zip(*pieces, strict=True)]
        mean, *ends = map(self.onto, arrays) if self.onto else arrays
        return mean, ends or None

    def index_stds(self, scored: Sequence[Quantity], cells: int) -> dict[str, np.ndarray]:
        """Each index's standard deviation, if the method states one and the cells are its own."""
        stds = {}
        for quantity in scored:
            if quantity.is_index and self.estimate.weighted_sum and not self.onto:
                weights = np.zeros(cells)
                weights[quantity.rows] = quantity.weights
                stds[quantity.name] = self.estimate.weighted_sum(weights)[1]
        return stds

    def _over(self, span: slice) -> list[np.ndarray]:
        if self.estimate.with_interval:
            mean, _, *ends = self.estimate.with_interval(span)
            return [mean, *ends]
        mean, std = self.estimate.fields(span)
        return [mean, *(interval_of(mean, std) or ())]


@dataclass(frozen=True)
class Scores:
    """How one estimate fared."""

    times: np.ndarray  # of the snapshots that were scored
    snapshots: pd.DataFrame  # by quantity and snapshot: rel_error, rmse, coverage and median_error
    cells: xr.Dataset | None  # maps of bias, rmse, coverage and anomaly_correlation, if asked for

    def table(self) -> pd.DataFrame:
        """A row for each quantity."""
        rows = {name: summarise(part) for name, part in self.snapshots.groupby("quantity", sort=False)}
        return pd.DataFrame(rows.values(), pd.Index(list(rows), name="quantity"))


def loaded_if_small(field: Field) -> Field:
    """A field that will be read more than once is read now, if it is small enough to hold."""
    if not isinstance(field, xr.DataArray | xr.Dataset):
        raise InputError(f"the field must be an xarray DataArray or Dataset, not {type(field).__name__}")
    return field.compute() if field.nbytes <= 4 * LOAD_VALUES and not active_client() else field


def rebuild(design: Design, field: Field, readings: Any = None, **options: Any) -> Rebuilt:
    """The design's estimate from `readings`, or else from its samples of `field`.

    The whole period is estimated at once, since each snapshot draws on its neighbours in time.
    `options` are those of `Design.reconstruct` that bear on the estimate.
    """
    with serial_blas():
        found = estimate(design, design.sample(field) if readings is None else readings, **options)
    rebuilt = Rebuilt(found.estimate, found.times, means=found.clock if found.steps > 1 else None)
    if readings is not None:
        _check_step(design, field, rebuilt)
    return rebuilt


def score(design: Design, field: Field, rebuilt: Rebuilt, **options: Any) -> Scores:
    """`score_together` for one estimate."""
    return score_together(design, field, {"": rebuilt}, **options)[""]


def score_together(
    design: Design,
    field: Field,
    rebuilt: Mapping[Name, Rebuilt],
    scored: Sequence[Quantity] | None = None,
    maps: bool = False,
    usual: Rebuilt | None = None,
) -> dict[Name, Scores]:
    """Score estimates on `design`'s grid against `field`, in one pass, at the times that all of them cover.

    scored: by default, the design's `quantities`.
    maps: whether to score each cell as well.
    usual: what anomalies depart from, for the maps' `anomaly_correlation`.
    """
    grid, scored = design.grid, quantities(design) if scored is None else scored
    truth = on_design_grid(design, field)
    if averaged := next((one for one in rebuilt.values() if one.means), None):
        truth = _averaged_as(averaged, truth, design)
    times = truth[grid.time_dim].values
    places = {name: positions_in(one.times, times, design.step_days) for name, one in rebuilt.items()}
    covered = np.flatnonzero(np.min(list(places.values()), axis=0) >= 0)
    if not len(covered):
        spans = (
            f"{show_time(t[0])} to {show_time(t[-1])}" for t in (times, next(iter(rebuilt.values())).times)
        )
        raise InputError("the field ({}) and the readings ({}) have no time in common".format(*spans))
    if len(covered) < len(times):
        truth, times = truth.isel({grid.time_dim: covered}), times[covered]
    usual_places = None if usual is None else positions_in(usual.times, times, design.step_days)

    parts: dict[Name, dict[str, list[pd.DataFrame]]] = {
        name: {q.name: [] for q in scored} for name in rebuilt
    }
    sums = {name: CellSums(len(grid.cells)) for name in rebuilt if maps}
    stds = {name: one.index_stds(scored, len(grid.cells)) for name, one in rebuilt.items()}
    zeros: dict[str, float] = {}
    for span, true in _slices(grid, truth):
        normal = None if usual is None or usual_places is None else usual.at(usual_places[span])[0]
        for name, one in rebuilt.items():
            at = places[name][covered[span]]
            mean, interval = one.at(at)
            for quantity in scored:
                arrays = _values_of(quantity, true, mean, interval, stds[name].get(quantity.name), at)
                if quantity.name not in zeros and np.isfinite(arrays[0]).any():
                    zeros[quantity.name] = _celsius_zero(arrays[0], quantity.units)
                parts[name][quantity.name].append(snapshot_scores(*arrays, zeros.get(quantity.name, 0.0)))
            if maps:
                sums[name].add(true, mean, interval, normal)
    return {
        name: Scores(times, _joined(parts[name]), _labelled(grid, sums[name]) if maps else None)
        for name in rebuilt
    }


def positions_in(known: np.ndarray, times: np.ndarray, step_days: float) -> np.ndarray:
    """For each of `times`, the one of `known` that stands for the same time step; -1 if there is none."""
    if np.array_equal(known, times):
        return np.arange(len(times))
    known, times = as_dates(known), as_dates(times)
    if not (has_dates(known) and has_dates(times) and np.isfinite(step_days)):
        return pd.Index(known).get_indexer(times)
    own, wanted = (clock_of(part, step_days).years for part in (known, times))
    step = step_days / DAYS_IN_YEAR
    if step > 0.9:  # products stamp a year's mean on any of its days
        own, wanted = np.floor(own), np.floor(wanted)
    elif 0.99 < step_days < 1.01:  # and a day's mean at any of its hours
        own, wanted = (
            years - clock_of(part).day_phase * step for years, part in ((own, known), (wanted, times))
        )
    at = np.searchsorted((own[1:] + own[:-1]) / 2, wanted)
    at[np.abs(own[at] - wanted) > 0.51 * step] = -1
    if len(np.unique(at[at >= 0])) < np.count_nonzero(at >= 0):
        raise InputError(
            f"the field's time step is finer than the design's ({step_days:.3g} days); "
            "average it to that step first"
        )
    return at


def cell_values(grid: Grid, field: xr.Dataset) -> np.ndarray:
    """A field that lies on `grid`, as (snapshots, the grid's cells)."""
    maps = [field[name].transpose(grid.time_dim, *grid.space_dims).values for name in grid.variables]
    together = maps[0] if len(maps) == 1 else np.stack(maps, axis=1)
    return together.reshape(len(together), -1).take(grid.cells, axis=1)


def _averaged_as(rebuilt: Rebuilt, truth: xr.Dataset, design: Design) -> xr.Dataset:
    """The field's means over the spans that `rebuilt` stands for, with its stamps."""
    time, means = design.grid.time_dim, rebuilt.means
    assert means is not None
    times = as_dates(truth[time].values)
    clock, days = clock_of(times), means.step_days
    if not clock.dated:
        return truth
    if clock.step_days * COARSER < days:
        years = clock_of(times, days).years if is_monthly(days) else clock.years  # months are unequal
        at = np.searchsorted((means.years[1:] + means.years[:-1]) / 2, years)
        at[np.abs(means.years[at] - years) * DAYS_IN_YEAR > days / 2] = -1
        at[np.bincount(at + 1)[at + 1] * clock.step_days < WHOLE_SPAN * days] = -1
    else:  # it holds such means already; but only a month or a year is known by any of its days
        known = is_monthly(days) or days > 0.9 * DAYS_IN_YEAR
        at = positions_in(rebuilt.times, times, days if known else design.step_days)
    if (at < 0).all():
        raise InputError(
            f"the readings are means over {days:.0f} days, from {show_time(rebuilt.times[0])} on, and the "
            "field covers none of those spans"
        )
    spans = truth.isel({time: at >= 0}).assign_coords({time: at[at >= 0]}).groupby(time).mean()
    return spans.assign_coords({time: rebuilt.times[spans[time].values]})


def _check_step(design: Design, field: Field, rebuilt: Rebuilt) -> None:
    """A month's mean is no truth for one day's estimate."""
    variable = next(iter(matching_variables(design.grid, field).values()))
    step_days = clock_of(variable[time_dim(variable)].values).step_days
    if step_days > COARSER * np.fmax(design.step_days, (rebuilt.means or clock_of(rebuilt.times)).step_days):
        raise InputError(
            f"the field's time step ({step_days:.3g} days) is coarser than the design's "
            f"({design.step_days:.3g} days), so readings cannot be scored on it; fit on that step"
        )


def _slices(grid: Grid, field: xr.Dataset) -> Iterator[tuple[slice, np.ndarray]]:
    """A few snapshots at a time. Whole chunks are read where they fit, so that each is unpacked once."""
    time = grid.time_dim
    count, first = field.sizes[time], next(iter(field.values()))
    snapshot = len(field) * first.size // count
    step = max(2, SCORED_VALUES // snapshot)
    chunk = max(first.chunksizes.get(time, (1,)))
    read = max(step, min(chunk * -(-step // chunk), LOAD_VALUES // snapshot))
    for start in track(range(0, count, read), "Scoring"):
        loaded = field.isel({time: slice(start, start + read)}).compute()
        for at in range(0, loaded.sizes[time], step):
            values = cell_values(grid, loaded.isel({time: slice(at, at + step)}))
            yield slice(start + at, start + at + len(values)), values


def _values_of(
    quantity: Quantity,
    truth: np.ndarray,
    mean: np.ndarray,
    interval: Interval,
    std: np.ndarray | None,
    at: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, Interval, np.ndarray]:
    """A quantity's truth, estimate, interval and weights. `std` is an index's, of which `at` are wanted."""
    rows, weights = quantity.rows, quantity.weights
    if not quantity.is_index:
        return truth[:, rows], mean[:, rows], interval and [end[:, rows] for end in interval], weights
    # Over the cells that have a value, on both sides, so that a gap is no error.
    present = np.isfinite(truth[:, rows] - mean[:, rows])
    with np.errstate(invalid="ignore"):
        share = present @ np.abs(weights) / np.abs(weights).sum()
        true, rebuilt = (
            (np.where(present, values[:, rows], 0) @ weights / share)[:, None] for values in (truth, mean)
        )
    return true, rebuilt, interval_of(rebuilt, None if std is None else std[at, None]), np.ones(1)


def _celsius_zero(values: np.ndarray, units: str) -> float:
    """0 °C in these units, if the values are temperatures."""
    sample = xr.DataArray(values, dims=("time", "cell"), attrs={"units": units})
    return convert(0.0, "degC", units) if is_absolute_temperature(sample) else 0.0


def _joined(parts: dict[str, list[pd.DataFrame]]) -> pd.DataFrame:
    by_name = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    return pd.concat(by_name, names=["quantity", "snapshot"])


def _labelled(grid: Grid, sums: CellSums) -> xr.Dataset:
    units = {attrs.get("units") for attrs in grid.variables.values()}
    attrs = {"units": units.pop()} if len(units) == 1 and None not in units else {}
    return xr.Dataset(
        {
            name: grid.to_map(values, name, **(attrs if name in ("bias", "rmse") else {}))
            for name, values in sums.scores().items()
        }
    )
