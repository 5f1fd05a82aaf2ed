"""From a prior and constraints to a ranked array, and the error to expect of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from moorage.errors import InputError
from moorage.gaussian.goal import Goal
from moorage.gaussian.operator import Operator
from moorage.gaussian.prior import Prior
from moorage.placement.objective import Objective
from moorage.placement.search import POOL_SITES, Search, choose_pool
from moorage.placement.siting import Siting

FURTHER_SENSORS = 10  # the error curve runs this far past the array
MOST_CHANNELS = 1000
PILOT_SITES = 384  # among which a validation fold places its sensors


@dataclass(frozen=True)
class Plan:
    siting: Siting
    slots: np.ndarray  # for each existing sensor in rank order, its place in `siting.existing`
    sites: np.ndarray  # the existing sensors, then the new, then further ones that could be bought
    expected_error: np.ndarray  # of the goal, with the first 0, 1, 2... of `sites`
    ideal_error: float  # the same for the whole array, if its readings were perfect
    loss: np.ndarray  # the rise in expected error without each sensor

    @property
    def array(self) -> np.ndarray:
        """The sites that have a sensor."""
        return self.sites[: len(self.loss)]

    @property
    def history(self) -> dict[str, np.ndarray]:
        count = len(self.loss)
        return {"sensors": np.arange(1, count + 1), "objective": self.expected_error[1 : count + 1] ** 2}


def make_plan(prior: Prior, weights: np.ndarray, siting: Siting, count: int, seed: int) -> Plan:
    goal = goal_of(prior, weights, siting)
    search = new_search(goal, siting, count, seed)
    array = search.best_array(count, np.random.default_rng(seed))
    further = search.without_outages().fill(
        array, len(array) + max(2, siting.affordable(FURTHER_SENSORS)), budgeted=False
    )
    objective = search.objective
    claimed = np.array([objective.variance(further[:size]) for size in range(len(further) + 1)])
    claimed = np.minimum.accumulate(claimed)  # sampled outages could otherwise make it waver
    without = np.array([objective.variance(array, lost=slot) for slot in range(len(array))])

    slots = np.array(array[: len(siting.fixed)], int)
    ranked = siting.reordered(slots)
    perfect = perfect_variance(goal, ranked, objective.pool[array])
    errors = goal.error(claimed, perfect)
    loss = (goal.error(without, perfect) - errors[len(array)]).clip(0)
    return Plan(ranked, slots, objective.pool[further], errors, float(goal.error(perfect, perfect)), loss)


def goal_of(prior: Prior, weights: np.ndarray, siting: Siting) -> Goal:
    """The field or its target, or the index; with both, the mean of their variances."""
    field = weights if siting.target is None and siting.index is None else siting.target
    return Goal(prior, field, siting.index)


def perfect_variance(goal: Goal, siting: Siting, sites: np.ndarray) -> float:
    """What perfect readings at `sites`, the existing ones first, would leave of the goal's variance."""
    ideal = replace(siting, outage=0.0, instrument_std=np.broadcast_to(0.0, len(siting.site)))
    return Objective(goal, ideal, sites).variance(range(len(sites)))


def greedy_readings(goal: Goal, siting: Siting, count: int) -> Operator:
    """What the existing sensors and a quick choice of `count` more would read."""
    loose, fixed = replace(siting, outage=0.0), len(siting.fixed)
    size = max(siting.affordable(PILOT_SITES), 2 * count)
    pool = choose_pool(goal.prior.modes, loose, size, np.random.default_rng(0)) if count else siting.fixed
    array = Search(Objective(goal, loose, pool), siting).fill(list(range(fixed)), fixed + count)
    return siting.operator(pool[array], goal.prior.modes.layer)


def check_size(siting: Siting, count: int) -> None:
    channels = (len(siting.fixed) + count) * siting.most_layers
    if channels > MOST_CHANNELS:
        raise InputError(
            f"robust plans for at most {MOST_CHANNELS} readings (sensors × layers), not {channels}"
        )


def new_search(goal: Goal, siting: Siting, count: int, seed: int) -> Search:
    size = max(siting.affordable(POOL_SITES), 4 * count)
    pool = choose_pool(goal.prior.modes, siting, size, np.random.default_rng(seed))
    return Search(Objective(goal, siting, pool), siting)
