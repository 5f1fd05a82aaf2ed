"""From a prior and constraints to a ranked array, and the error to expect of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from moorage.errors import InputError
from moorage.gaussian.operator import Operator
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.prior import Prior
from moorage.placement.hedges import hedged_errors, hedged_goal
from moorage.placement.objective import Objective, goal_of, variance_left, with_perfect_readings
from moorage.placement.outages import SCORING_SCENARIOS
from moorage.placement.pool import choose_pool, layered_size
from moorage.placement.search import Rules, Search
from moorage.placement.settings import DEFAULT_SEARCH, SearchSettings
from moorage.placement.siting import Siting

MOST_READINGS = 1000  # sensors × layers; time grows as their cube
FEWEST_FURTHER = 2  # sensors past the array, which show the slope of its error curve


@dataclass(frozen=True)
class Plan:
    siting: Siting
    slots: np.ndarray  # for each existing sensor in rank order, its place in the list that was given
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


def make_plan(
    prior: Prior,
    weights: np.ndarray,
    siting: Siting,
    count: int,
    seed: int,
    settings: SearchSettings = DEFAULT_SEARCH,
) -> Plan:
    """The existing sensors and the best `count` more."""
    goal = goal_of(prior, weights, siting)
    pool = choose_pool(prior, siting, count, seed, settings)
    search = new_search(hedged_goal(goal, weights, siting, count, settings), siting, pool, count, settings)
    return plan_of(goal, siting, search.objective, search.best(np.random.default_rng(seed)), settings)


def new_search(goal: Goal, siting: Siting, pool: np.ndarray, count: int, settings: SearchSettings) -> Search:
    objective = Objective(goal, siting, pool, hedged_errors(count, settings))
    return Search(objective, Rules.of(siting, pool), len(siting.fixed) + count, settings)


def plan_of(
    goal: Goal, siting: Siting, objective: Objective, array: list[int], settings: SearchSettings
) -> Plan:
    """Rank an array from the objective's pool, and see what further sensors would add, at any cost."""
    unlimited = Rules.of(replace(siting, budget=np.inf), objective.pool)
    size = len(array) + max(layered_size(settings.further_sensors, siting, settings), FEWEST_FURTHER)
    extended = Search(objective.without_outages(), unlimited, size, settings).greedy(array).array
    sites, count, fixed = objective.pool[extended], len(array), len(siting.fixed)

    stated = Objective(goal, siting, sites)
    posterior = stated.posterior(count, scenarios=SCORING_SCENARIOS)
    order: list[int] = []
    claimed = [goal.variance]
    for waiting in (list(range(fixed)), list(range(fixed, count))):
        while waiting:  # each time the one that adds most
            order.append(waiting.pop(int(posterior.gains(len(order))[waiting].argmax())))
            claimed.append(posterior.append(order[-1:])[0])
    without = claimed[-1] + (1 - siting.outage) * posterior.losses(list(range(count)))
    further = stated.curve([*order, *range(count, len(sites))])[count:]

    slots = np.array(order[:fixed], int)
    siting, sites = siting.reordered(slots), np.r_[sites[order], sites[count:]]
    perfect = variance_left(goal, with_perfect_readings(siting), sites[:count])
    errors = goal.error(
        np.minimum.accumulate(np.r_[claimed, claimed[-1] + further[1:] - further[0]]), perfect
    )
    loss = (goal.error(without, perfect) - errors[count]).clip(0)
    return Plan(siting, slots, sites, errors, float(goal.error(perfect, perfect)), loss)


def greedy_readings(
    goal: Goal, siting: Siting, count: int, settings: SearchSettings = DEFAULT_SEARCH
) -> Operator:
    """What the existing sensors and a quick choice of `count` more would read."""
    siting, array = replace(siting, outage=0.0), siting.fixed
    if count:
        pool = choose_pool(goal.prior, siting, count, 0, settings.quick())
        search = new_search(goal, siting, pool, count, settings)
        array = pool[search.greedy(search.rules.fixed).array]
    return siting.operator(array, goal.prior.modes.layer)


def check_size(siting: Siting, count: int) -> None:
    readings = (len(siting.fixed) + count) * siting.most_layers
    if readings > MOST_READINGS:
        raise InputError(
            f"robust plans for at most {MOST_READINGS} readings (sensors × layers), not {readings}"
        )
