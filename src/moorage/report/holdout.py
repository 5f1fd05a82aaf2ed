"""The report's test: plan again from the early part of the record alone, and rebuild the rest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from moorage.design.design import Design
from moorage.design.fit import fit, fit_many
from moorage.design.review import random_array
from moorage.report.record import Split
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.quantities import Quantity, quantities
from moorage.scoring.scorer import Rebuilt, Scores, cell_values, rebuild, score_together

RANDOM_DRAWS = 9  # that are each rebuilt
RANKED_DRAWS = 25  # that are ranked by their expected error, which is much quicker
QUICK_CHANNELS = 25
# For Gaussian errors the RMSE is 1.5 times the median error. Far above that, it measures false values.
FAULTY_RATIO = 5


@dataclass(frozen=True)
class Holdout:
    design: Design  # fitted without the held-out snapshots
    scores: dict[str, Scores]  # of the "plan", of "random" sites if it has new ones, and of "none"
    example: tuple[int, np.ndarray, np.ndarray]  # a snapshot of middling skill: true and rebuilt anomalies
    draws: int  # of random sites
    split: Split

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


def hold_out(split: Split, request: dict[str, Any]) -> Holdout:
    """Test `fit(record, **request)` on a split of that record."""
    early = fit(split.train, **request)
    count, seed, others = len(early.sensors), early.provenance["seed"] + 1, []
    draws = RANKED_DRAWS if early.has_error_model else draw_count(early, RANDOM_DRAWS)
    if count > len(early.siting.fixed) and early.has_error_model:
        others = [random_array(early, draws, seed)]
    elif count > len(early.siting.fixed):
        requests = [(count, seed + draw) for draw in range(draws)]
        others = list(fit_many(split.train, requests, "random_regression", request.get("weights", "area")))
    random = [rebuild(other, split.test) for other in others]
    return score_test(early, split, {"plan": rebuild(early, split.test)}, random, draws)


def score_test(
    early: Design, split: Split, arrays: dict[str, Rebuilt], random: list[Rebuilt], draws: int
) -> Holdout:
    """Set `arrays`, among them `early`'s own as "plan", beside the middle of `random` and no sensors."""
    train, test = split.train, split.test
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
    return Holdout(early, scores, (at, truth - normal, mean - normal), draws, split)


def _middle_draw(draws: list[Scores], scored: list[Quantity]) -> Scores:
    """The draw whose error in the goals is the median."""
    goals = [quantity.name for quantity in scored if quantity.is_goal]
    errors = pd.DataFrame([draw.table()["rmse"][goals] for draw in draws])
    return draws[np.argsort((errors / errors.mean()).mean(axis=1).to_numpy())[len(draws) // 2]]


def draw_count(design: Design, most: int) -> int:
    """How often to repeat a random experiment: less often with many readings, which make each one slow."""
    return int(np.clip(most * QUICK_CHANNELS // max(len(design.channels), 1) | 1, 3, most))


def _middling_snapshot(scores: dict[str, Scores]) -> int:
    """The snapshot at which the first quantity's gain over no sensors is the median."""
    ratio = scores["plan"].snapshots["rmse"] / scores["none"].snapshots["rmse"]
    ordered = ratio.loc[ratio.index[0][0]].dropna().sort_values()
    return int(ordered.index[len(ordered) // 2]) if len(ordered) else 0
