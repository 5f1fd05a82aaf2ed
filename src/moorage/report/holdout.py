"""The report's test: plan again from the early part of the record alone, and rebuild the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.design.design import Design
from moorage.design.fit import fit, fit_many
from moorage.errors import InputError
from moorage.field.clock import DAYS_IN_YEAR, is_monthly
from moorage.field.layout import Field, variables_of
from moorage.progress import track
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.quantities import Quantity, quantities
from moorage.scoring.scorer import Rebuilt, Scores, cell_values, rebuild, score_together

HELD_OUT_SHARE = 0.2
FEWEST_SNAPSHOTS = 12
RANDOM_DRAWS = 9
QUICK_CHANNELS = 25
# A larger field is tested on every few sites, so that the test costs one more pass over it and no more.
MOST_VALUES = 2**24
FEWEST_SITES = 2000
SMALL_AREA_POSITIONS = 12
# For Gaussian errors the RMSE is 1.5 times the median error. Far above that, it measures false values.
FAULTY_RATIO = 5


@dataclass(frozen=True)
class Holdout:
    design: Design  # fitted without the held-out snapshots
    scores: dict[str, Scores]  # of the "plan", of "random" sites if it has new ones, and of "none"
    example: tuple[int, np.ndarray, np.ndarray]  # a snapshot of middling skill: true and rebuilt anomalies
    draws: int  # of random sites
    thinned: bool

    @property
    def times(self) -> np.ndarray:
        return self.scores["plan"].times

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: scores.table() for name, scores in self.scores.items()}

    @cached_property
    def quantities(self) -> list[Quantity]:
        """Those that had values in the held-out years."""
        return [one for one in quantities(self.design) if self.tables["plan"].loc[one.name, "snapshots"]]

    @cached_property
    def goals(self) -> list[Quantity]:
        return [one for one in self.quantities if one.is_goal] or self.quantities

    @cached_property
    def faulty(self) -> bool:
        """Whether false values in the held-out years swamp the RMSE."""
        rmse, median = (self._of_goals("none", column) for column in ("rmse", "median_error"))
        return bool(((rmse > FAULTY_RATIO * median) & (median > 0)).any())

    @property
    def measure(self) -> str:
        return "median_error" if self.faulty else "rmse"

    @property
    def coverage(self) -> float:
        """NaN for a method without error bars."""
        return self._of_goals("plan", "coverage").mean() if "coverage" in self.tables["plan"] else np.nan

    @property
    def largest_error(self) -> float:
        return max(map(self.error, self.scores))

    def error(self, name: str) -> float:
        """Of the first goal."""
        return self._of_goals(name, self.measure).iloc[0]

    def gain(self, other: str) -> float:
        """The share by which the plan's error is below another's, over all goals; NaN with no other."""
        if other not in self.scores:
            return np.nan
        own, theirs = (self._of_goals(name, self.measure) for name in ("plan", other))
        return 1 - ((own / theirs.where(theirs > 0)) ** 2).mean() ** 0.5

    def _of_goals(self, name: str, column: str) -> pd.Series:
        return self.tables[name].loc[[goal.name for goal in self.goals], column]


def hold_out(design: Design, field: Field, **request: Any) -> Holdout:
    """Test `fit(field, **request)`, which gave `design`. An `InputError` says why it cannot be done."""
    train, test = split_record(design, field)
    early = fit(train, **request)
    random = [rebuild(other, test) for other in track(_random_arrays(early, train, request), "Testing")]
    return score_test(early, train, test, {"plan": rebuild(early, test)}, random, bool(thinned_sites(design)))


def score_test(
    early: Design,
    train: xr.Dataset,
    test: xr.Dataset,
    arrays: dict[str, Rebuilt],
    random: list[Rebuilt],
    thinned: bool,
) -> Holdout:
    """Set `arrays`, among them `early`'s own as "plan", beside the middle of `random` and no sensors."""
    # A method with no error model may know nothing of the seasons, and would be flattered by its own mean.
    usual = no_sensors(early if early.has_error_model else climatology(train), arrays["plan"].times)
    rebuilt: dict[str | int, Rebuilt] = {**arrays, "none": usual, **dict(enumerate(random))}  # type: ignore[dict-item]
    found = score_together(early, test, rebuilt)
    scores = {name: found[name] for name in arrays}
    if random:
        scores["random"] = _middle_draw([found[draw] for draw in range(len(random))], quantities(early))
    scores["none"] = found["none"]

    at = _middling_snapshot(scores)
    (truth,) = cell_values(early.grid, test.isel({early.grid.time_dim: [at]}))
    mean, normal = (one.at(np.array([at]))[0][0] for one in (arrays["plan"], usual))
    return Holdout(early, scores, (at, truth - normal, mean - normal), len(random), thinned)


def split_record(design: Design, field: Field) -> tuple[xr.Dataset, xr.Dataset]:
    """The early years and the held-out ones, in memory, at `thinned_sites`."""
    time, kept = design.grid.time_dim, training_count(len(design.times), design.step_days)
    record = xr.Dataset(variables_of(field)).isel(thinned_sites(design)).compute()
    train, test = record.isel({time: slice(kept)}), record.isel({time: slice(kept, None)})
    if not any(values.notnull().any() for values in test.values()):
        raise InputError("the last fifth of the record has no values")
    return train, test


def _middle_draw(draws: list[Scores], scored: list[Quantity]) -> Scores:
    """The draw whose error in the goals is the median."""
    goals = [quantity.name for quantity in scored if quantity.is_goal]
    errors = pd.DataFrame([draw.table()["rmse"][goals] for draw in draws])
    return draws[np.argsort((errors / errors.mean()).mean(axis=1).to_numpy())[len(draws) // 2]]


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
    for rows, most in _vital_rows(design):
        for axis, positions in enumerate(np.unravel_index(grid.site[rows], grid.site_shape)):
            positions = np.unique(positions)
            kept[axis] = np.union1d(kept[axis], positions[:: max(1, len(positions) // most)])
    return dict(zip(grid.site_dims, kept, strict=True))


def _vital_rows(design: Design) -> Iterator[tuple[np.ndarray, int]]:
    """Rows that an even sample could miss, and how many of their positions to keep along each dimension."""
    if design.has_error_model:
        siting = design.robust_model("a test").siting
        yield siting.rows_of(siting.fixed), len(siting.site)
        allowed = None if siting.allowed is None else siting.allowed[siting.site]
        for area in (siting.target, siting.index, allowed):
            if area is not None and np.count_nonzero(area) < len(area) / 10:
                yield np.flatnonzero(area), max(SMALL_AREA_POSITIONS, 2 * design.provenance["sensors"])


def _random_arrays(early: Design, train: xr.Dataset, request: dict[str, Any]) -> Iterator[Design]:
    """As many new sensors at random allowed sites: with the same learnt model, or else by regression."""
    first, count = early.provenance["seed"] + 1, len(early.sensors)
    seeds = range(first, first + draw_count(early, RANDOM_DRAWS))
    if not early.has_error_model:
        requests = [(count, seed) for seed in seeds]
        yield from (
            fit_many(train, requests, "random_regression", request.get("weights", "area")) if count else ()
        )
        return
    model = early.robust_model("random sites")
    siting, fixed = model.siting, model.siting.fixed
    free = np.flatnonzero(siting.free_sites())
    for seed in seeds if count > len(fixed) else ():
        sites = np.r_[fixed, np.random.default_rng(seed).choice(free, count - len(fixed), replace=False)]
        yield replace(early, model=model.with_sites(sites))


def _middling_snapshot(scores: dict[str, Scores]) -> int:
    """The snapshot at which the first quantity's gain over no sensors is the median."""
    ratio = scores["plan"].snapshots["rmse"] / scores["none"].snapshots["rmse"]
    ordered = ratio.loc[ratio.index[0][0]].dropna().sort_values()
    return int(ordered.index[len(ordered) // 2]) if len(ordered) else 0
