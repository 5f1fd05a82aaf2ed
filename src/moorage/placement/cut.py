"""Cutting an array: the best sensors to keep, and the order in which to give up the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moorage.gaussian.planning.goal import Goal
from moorage.placement.objective import Objective, with_perfect_readings
from moorage.placement.plan import Plan, plan_of
from moorage.placement.pool import choose_pool
from moorage.placement.search import Rules, Search, price_weights
from moorage.placement.settings import DEFAULT_SEARCH, SearchSettings
from moorage.placement.siting import affordable


class Cut(NamedTuple):
    """Sensors are named by their rank in the whole array, from 0, as are the `slots` of the new plan."""

    plan: Plan
    removed: list[int]  # in the order of cutting
    errors: np.ndarray  # to expect after each of those


def cut_array(
    goal: Goal, whole: Plan, rules: Rules, size: int, seed: int, settings: SearchSettings = DEFAULT_SEARCH
) -> Cut:
    """The best array of at most `size` of the plan's sensors. The pool of the `rules` is the plan's array."""
    objective, everyone = Objective(goal, whole.siting, whole.array), list(range(len(whole.array)))
    free = [sensor for sensor in everyone if sensor not in rules.fixed]
    starts = []
    for power in settings.price_powers if rules.is_priced else (0.0,):
        staying = list(everyone)
        for sensor in _cheapest_first(objective, free, rules.cost, power):
            if len(staying) <= size and affordable(rules.cost[staying].sum(), rules.budget):
                break
            staying.remove(sensor)
        starts.append(rules.fixed + [sensor for sensor in staying if sensor not in rules.fixed])
    kept = sorted(Search(objective, rules, size, settings).best(np.random.default_rng(seed), starts))
    removed = list(
        _cheapest_first(objective, [sensor for sensor in free if sensor not in kept], rules.cost, 1.0)
    )
    plan = _plan_of_kept(goal, whole, np.array(kept), seed, settings)

    order = kept + removed[::-1]
    claimed, perfect = (
        Objective(goal, siting, whole.array).curve(order)[len(kept) : -1][::-1]
        for siting in (whole.siting, with_perfect_readings(whole.siting))
    )
    # Sampled outages differ a little between arrays, so the curve is tied to the two plans at its ends.
    first, last = whole.expected_error[len(everyone)], plan.expected_error[len(kept)]
    errors = np.maximum.accumulate(goal.error(claimed, perfect)).clip(first, last)
    errors[-1:] = last
    return Cut(plan, removed, errors)


def _cheapest_first(
    objective: Objective, sensors: list[int], cost: np.ndarray, price_power: float
) -> Iterator[int]:
    """Take these from the whole array one by one, each time the one that loses least for what it saves."""
    posterior, left = objective.posterior(len(cost), range(len(cost))), list(sensors)
    while left:
        sensor = left.pop(int((posterior.losses(left) / price_weights(cost, price_power)[left]).argmin()))
        posterior.remove(sensor)
        yield sensor


def _plan_of_kept(goal: Goal, whole: Plan, kept: np.ndarray, seed: int, settings: SearchSettings) -> Plan:
    existing = kept[kept < len(whole.siting.fixed)]
    siting, sites = whole.siting.reordered(existing), whole.array[kept]
    others = choose_pool(goal.prior, siting, len(kept) - len(existing), seed, settings)
    pool = np.r_[sites, np.setdiff1d(others[len(existing) :], sites)]
    plan = plan_of(goal, siting, Objective(goal, siting, pool), list(range(len(kept))), settings)
    return replace(plan, slots=existing[plan.slots])
